SBX-SECURITY(7)

# NAME

sbx-security - what an sbx sandbox guarantees, and what it does not

# THREAT MODEL

The command is hostile. So is everything that it could write, in this run or an
earlier one. It wants to read secrets, change files, reach the network, act
through other programs, or loosen its next run.

sbx trusts the kernel, bubblewrap, the policy, the caller's environment and your
other programs. It has no privilege, and refuses to run setuid. It is no defence
against a kernel bug or a side channel. For those, use a virtual machine.

This page describes Linux. The macOS backend is checked against a model of
Seatbelt, and has not been run on a Mac. *sbx-policy*(5) lists how it differs.

# HOW A SANDBOX IS BUILT

sbx works out what each path should allow, starts the _guard_, and becomes bwrap.
bwrap makes new namespaces and mounts the grants.

The guard joins those namespaces from outside, and places every restriction. It
mounts a _mask_, an unreadable file or folder, over each denied path. It _holds_
each missing, restricted path, by keeping its name taken. It also fills /dev and
sets up the network. Then it _watches_: it puts a rule back when the host replaces a
file. Last, it ends the run.

Inside, bwrap starts sbx once more. That inner sbx is the _stage_, and has no
privilege. It waits for the guard, and applies the limits and Landlock, the
kernel's own file rules. Then it becomes the command, under a seccomp filter.

A run with an allowlist, a forwarded port or *trace* has one more process outside,
the _proxy_. What sbx keeps between runs is in the _store_, $XDG_STATE_HOME/sbx.

Where the guard may not mount, bwrap places the restrictions. That is the _reduced
tier_: see OLDER HOSTS.

# GUARANTEES

These hold within the KNOWN LIMITS below. OLDER HOSTS and NESTING weaken some.

*It fails closed.*
	Each written restriction is in force when the command starts, or the command
	does not start. What sbx cannot look at is closed or stops the launch. A grant
	that cannot be given becomes a smaller one. You get a warning, unless the entry
	names a fallback.

*A tree that moves.*
	If files move during the launch, sbx plans again, up to 20 times. The guard
	scans again until it finds the tree still, or four scans have lost nothing. It
	gives up after 3 seconds and ten scans, and the command does not start. A path
	that is swapped for a link is never followed.

*Files.*
	Mounts give each path its access. Landlock stands behind them, against host
	FIFOs and against files reopened through /proc/self/fd. What the host mounts
	during a run stays out, and so does an automount that nothing had triggered.

*Home.*
	Under *default*, the command sees of your home only what [home] in *sbx-policy*(5)
	lists. Nothing in those folders is searched for secrets by name. A work tree's own
	cache is closed to every other project, and no link in it is followed.

*Descriptors.*
	Only the standard streams, pipes and *keep_fds* are passed on. A restricted file
	on stdin is replaced by a sealed copy. One over 16 MiB comes through a pipe from
	a small process of sbx's, so the command cannot seek in it.

*Privilege.*
	The command has no capabilities, even as root, and cannot gain any. So root
	cannot write to other users' files, to /proc/sys or to the host's device nodes.

*Processes.*
	The host's processes are not visible. None of the sandbox's outlives it. No
	signal leaves the sandbox, with one exception, which Ctrl-Z needs. If sbx is
	a job of its own on a terminal, signals can reach the rest of that job, such as its
	pipeline.

*PID 1.*
	bwrap's PID 1 has nothing that the command lacks. It has the same mounts, seccomp
	filter and limits, no capability, and no descriptor of sbx's.

*Network.*
	Unless the mode is "host", the sandbox has a network of its own. No DNS query
	leaves it. The host's Unix sockets are unreachable unless listed, wherever they
	lie.

*Credentials.*
	The command gets a placeholder for a credential, and its source file is denied.
	Copies of 8 bytes or more in other variables and in arguments are replaced too.
	The proxy sends the value only to the listed hosts, over verified TLS or to the
	host's loopback. The key of the run's certificate authority never enters the
	sandbox or a file.

*Kernel.*
	A seccomp filter refuses typing into the terminal, the keyring, the kernel log,
	bpf, perf events, io_uring, userfaultfd, vsock and crypto sockets, and new user
	namespaces. Debuggers work. 32-bit x86 programs that use *socketcall*(2) cannot
	make sockets, since its arguments cannot be filtered.

	Under *trace* it is the proxy's process that refuses a user namespace, so that it
	can report it. If that process dies, the kernel refuses.

*Environment.*
	It is filtered before bwrap starts. bwrap gets none of it, and sbx puts no value
	into an argument list.

*The next run.*
	The command cannot change sbx, bwrap, a loaded or trusted policy, or the records
	of *sbx trust*. It cannot move a restricted path, or a folder or link that leads
	to one. It cannot lead a grant elsewhere with a link, or shake a rule off with
	chmod. It can make a later run refuse to start; the message then names the
	cause.

*The store.*
	It is hidden, except for a folder in it that a grant names. No planted link or
	wildcard leads a grant there. The first launch makes it, so that every sandbox has
	it to hide.

*sbx allow.*
	No sandbox can add to a run. Either of two things is enough for that: the sockets
	are in the store, and the proxy and the guard answer only your own processes in
	their own PID namespace, which those show by opening it. An added folder gets its
	masks out of the command's sight, and appears with them on.

*The guard.*
	It can mount in the sandbox, so it reads no network input, only names and the
	requests of *sbx allow*. Once the
	command runs, it cannot make a socket or run a program. The command cannot see it
	or signal it. If it dies, or cannot put a rule back, the run ends.

*The end of a run.*
	When the caller's wait returns, no process is left inside, what the command sent
	is delivered, and no path is held any more. If the PID or its process group is
	killed, all that follows at once. A server that takes no data for 10 seconds
	gets a reset.

*The proxy.*
	Before the command starts, it gives up opening, changing and removing files,
	running programs and making Unix sockets. It can still examine files and connect.
	If it dies, the command loses its network and gains nothing.

	On macOS, *trace* also keeps two processes that are not confined. One is sbx
	itself, which reads log messages with names of the command's choosing. The other
	is a shell that runs *log*(1).

# KNOWN LIMITS

## While the command runs

*Changes on the host.*
	A rule is back an instant after the change: 0.5 ms at the median on an idle
	machine, by the method in tests/bench/README.md. A command that spins on the name
	can get through in that instant, and keeps a file that it has opened.

	A new match of a pattern is covered only with watch = "all", unless it is an
	editor's copy of a denied file. With watch = "none", a restricted file that the host
	replaces loses its rule. The guard does not see what another machine does on a
	network file system. Nor does it see what the host does below an overlay or a
	draft.

	Which files git obeys is decided at launch. A submodule, work tree or hooks path
	that the host adds is protected from the next run on.

	On macOS, a denied folder that the host makes later does not cover a folder
	inside it that an any-depth exception names.

*Allowed hosts.*
	Whatever the command can read, it can send to any host that it may reach. The
	proxy reads only the first TLS hello of a tunnel. So a shared server can be asked
	for another site inside TLS. The host's own proxy looks names up again, so behind
	one the rule on private addresses is best effort.

*Credentials and sockets.*
	The command can still use a credential at its hosts, for all that the key
	and *requests* allow. A host that repeats an authentication header in a body, or
	in another encoding, gives the key away. *requests* knows the usual ways to override
	a method, and a server may have others, such as \_method in a JSON body. A copy of the key in a readable file stays readable. So does a
	login that an agent makes inside. A listed socket gives all that its server gives.

	Credentials were tested against mocks. No real agent service and no browser login
	has been tried.

*The terminal.*
	The command can read what you type and print what it likes, until it ends.

*Resources.*
	Without [limits] it can use up memory and disk. Most limits count for each
	process.

*Root.*
	Root owns the system's files. So it reads /etc/shadow unless that is denied. It
	can leave setuid files where it may write, and change the mode of files in /proc.
	Prefer an ordinary user.

## Afterwards

*What you later run outside.*
	The command may change whatever is writable: a Makefile, a test, a package's
	scripts, an editor's settings. *protect-settings* covers the common settings, and a
	draft lets you look first. Review changes before you run anything on them.

*git.*
	sbx protects the files that git obeys, but a command can make new ones. It can
	plant a nested repository, whose settings git will obey. It can also
	create .git/commondir, which sends git to another config, and which Linux cannot
	hold. The guard removes that file at once. If one is left, any later launch and
	*sbx check* warn of it. A launch also warns of settings in a .git/config.worktree that git
	does not read yet, since git sparse-checkout would turn them on.

	Some things that git runs cannot be protected without breaking git. One is the
	list of steps of a rebase that is paused. Another is a hook in the git directory
	below a relative core.hooksPath, which a push into that repository runs.

*Policies that were not loaded.*
	Only this run's policy files and the trusted ones are protected. Keep others out
	of writable places, or list them in *deny_write*.

*An agent's state.*
	A run can leave a hook in its work tree's folder in the store, which the agent runs
	in that work tree's later sandboxes. All projects share an agent's login, so any of
	them can read it or replace it. A secret in your agent's settings is known by its
	name or its form, and one that has neither is shown.

*A crash.*
	If the guard gets SIGKILL, the run ends with status 137, and only a run with a
	proxy can say why. The socket or empty folder at a held path then stays until the
	next run that holds it.

## Other ways to the same data

*Links and history.*
	A hard link or bind mount that already exists is another path. A secret that was
	committed is readable in git's history. A link in a restricted folder leaves its
	target open. *sbx check* warns of hard links and commits, and notes the first
	such link that it meets in a folder.

*Spared files.*
	A command can guess all of a denied file in a fixture folder, and commit the
	guess. The next run then tells it whether it was right. That is one guess for
	each file and launch.

	A source file in secrets/ is spared if any commit older than its last change has
	its name, since the command can move HEAD there. It can also clear git's
	skip-worktree mark. So keep keys out of source files that are or were tracked.
	A key in a new Go or Java file there needs a committed
	line in .gitignore.

*Shared clones.*
	A command can make a repository where there was none, and point it at a hidden
	one. If it knows that one's path and one of its commit ids, a later run with a
	read-only git directory can read that one's objects.

*FUSE and network file systems.*
	A server may ignore case without Linux knowing. A second spelling would then lead
	past a mask. sbx tries each existing name with its ASCII letters in the other
	case, and refuses to start if that gets past. It tries no other alias, such as a
	short name or another accented letter. Linux also drops a mask when the server
	reports its file as gone or out of reach. Keep secrets on a local disk.

*FIFOs inside writable folders.*
	Landlock cannot exempt part of a writable folder. So a host FIFO can be written
	if it lies in a read-only folder below a writable one, or below /tmp.

*Inherited files.*
	The command can change the mode and times of a file that it got as a descriptor.

*Containers.*
	A mount of a file that has since been replaced can take no mask, and stops the
	launch.

*Temporary files on macOS.*
	Apple's mktemp ignores TMPDIR. So every policy lets the command write to the names
	tmp.\* in your own temp folder, those of programs outside too. To prevent that,
	hide /private/var/folders.

# OLDER HOSTS

sbx needs Linux 5.3. *sbx explain* and *sbx doctor* say which of these apply.
*linux.require_landlock* refuses the first three.

*Landlock before Linux 7.1*
	The host's sockets are masked as /proc/net/unix lists them at launch. That misses
	a socket that is bound later, by a relative name, or in another network
	namespace. Such a one is reachable if its folder is readable.

*Landlock before Linux 6.12*
	With mode "host", abstract sockets are reachable. On a terminal, kill 0 reaches
	the caller's process group. Without a terminal, the command gets a session of its
	own.

*No Landlock, or before Linux 5.19*
	A readable host FIFO can be written, and so can a file given on stdin. Before
	Linux 6.2 that file can still be truncated.

*AppArmor's restriction (Ubuntu 24.04)*
	It confines what bwrap starts, and the guard is not among that. But sbx makes a
	namespace of its own for drafts and kept overlays, so those need sbx's profile: see
	HOSTS in *sbx*(1). Without it, other overlays need bubblewrap 0.11.

*The reduced tier*
	The guard may not mount before Linux 5.12, with a setuid bwrap, or where a seccomp
	filter or a security module refuses it. bwrap then places the masks. That is slow
	for hundreds of paths, and refused beyond about 2,900. Also:

	- No rule can be put back, so the run ends when the host replaces a restricted
	  file. A written *watch* of "known" or "all" is refused.
	- What the host mounts during a run arrives inside, with the host's flags.
	- A folder that is renamed, or a host socket that goes, just before the mounts stops
	  the launch. bwrap may leave an empty file at the old name.
	- There are no drafts and no kept overlays. Other overlays need bubblewrap 0.11.
	- Only programs that use the proxy variables reach the allowlist.
	- Ports below 1024 cannot be forwarded.
	- A held file is an unreadable one.
	- A mask lacks its file's size and time. So git shows a tracked, denied file as modified,
	  and commit -a fails. git deletes nothing.
	- A link that leads to a restricted path can be replaced. The next run may then
	  not find its target.
	- Root can change the mode of /dev/null.

*bubblewrap before 0.12*
	It may have CVE-2026-87766. A link that is swapped in during a launch can make it
	create a folder outside the sandbox.

*bubblewrap without --bind-fd*
	The stage checks that each grant is the file that was planned. Nothing is weaker.

# NESTING

With nested = true the command may make user namespaces, and mount in them. The
*codex* policy sets it. The masks stay locked in place, so nothing that was denied
at launch becomes readable in that run. But it has a price:

- Landlock's file rules forbid mounting, so they are off, as on a kernel without
  them.
- From a namespace of its own, the command can move or delete a restricted path in
  a writable folder. That exposes it to the next run.
- A mask that the guard puts back does not reach a namespace that the command
  made earlier.
- As root of its own namespace, a command can read the mask of a file that git
  tracks, as zeros. A git that runs there may commit them.
- Any other mask has no size, so a tool such as npm pack takes it for an empty file.
- chown to another user fails with "Invalid argument", which stops fakeroot.
- Root keeps CAP_SETFCAP, which it needs to enter a further user namespace.
- An inner sbx shares the outer /proc.

# SEE ALSO

*sbx*(1), *sbx-cookbook*(7), *sbx-policy*(5), *bwrap*(1), *landlock*(7),
*user_namespaces*(7)
