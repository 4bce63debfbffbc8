SBX-SECURITY(7)

# NAME

sbx-security - what an sbx sandbox guarantees, and what it does not

# THREAT MODEL

The command is hostile. So is everything that it could write, in this run or an
earlier one. It wants to read secrets, change files, reach the network, act
through other programs, or loosen its next run.

sbx trusts the kernel, bubblewrap, the policy, the caller's environment and your
other programs. It has no privilege. It is no defence against a kernel bug or a
side channel.

This page describes Linux, where bwrap makes the namespaces and mounts the
grants. The guard joins them from outside, and mounts an unreadable _mask_ over
each denied path. Then sbx, started again inside with no privilege, applies the
limits and Landlock, and becomes the command. *sbx*(1) defines the other terms.

# GUARANTEES

These hold within the KNOWN LIMITS.

*It fails closed.*
	Each written restriction is in force, or the command does not start. So it
	is if files keep moving during the launch. A grant that cannot be given
	becomes a smaller one.

*Files.*
	Mounts give each path its access, and Landlock stands behind them. What the
	host mounts during a run stays out, automounts too. A work tree's cache is
	closed to other projects.

*Descriptors.*
	Only the standard streams, pipes and *keep_fds* are passed on. A restricted
	file on stdin becomes a sealed copy, or a pipe if it has over 16 MiB.

*Processes.*
	The command has no capabilities, even as root, and bwrap's PID 1 has nothing
	that it lacks. The host's processes are out of sight. No signal leaves,
	except within sbx's own job on a terminal, as Ctrl-Z needs.

*Network.*
	Unless the mode is "host", the network is the sandbox's own, and no DNS
	query leaves it. The host's Unix sockets are out of reach unless listed.

*Credentials.*
	A value goes only to its hosts, over verified TLS or to loopback. It is
	replaced in the headers of replies, and, if it has 8 bytes, in other
	variables and in arguments.

*Kernel.*
	A seccomp filter refuses typing into the terminal, the keyring, the kernel
	log, bpf, perf events, io_uring, userfaultfd, vsock and crypto sockets, and
	new user namespaces. Debuggers work. 32-bit x86 programs cannot make sockets
	with *socketcall*(2).

*Other runs.*
	The command cannot change sbx, bwrap, a loaded or trusted policy, or the
	store. It cannot move a restricted path, lead a grant elsewhere, or use *sbx
	allow*. It can make a later run refuse, with a message that names the cause.

*sbx's own processes.*
	The guard reads no network input, and can neither make a socket nor run a
	program. If it dies, the run ends. The proxy cannot open or change a file,
	or run a program. If it dies, the network is gone. On macOS, *trace* keeps
	two processes that are not confined.

*The end of a run.*
	When the caller's wait returns, nothing is left inside, git's settings are
	carried back, and the quarantine is settled. What was sent is delivered,
	unless the server stalls for 10 seconds. If the PID is killed, all that
	follows at once.

# KNOWN LIMITS

*What you later run outside.*
	The command may change whatever is writable, such as a Makefile.
	*quarantine* acts only on its list, at the end of the run; an open editor
	may read a file sooner. A file that the command commits is only named.
	*sbx-git*(7) lists what git may still run. Review changes first.

*Changes on the host.*
	A rule is back an instant after you replace its file: tests/bench/README.md
	has the figure. A command that spins on the name can open it in that
	instant. A new match of a pattern needs watch = "all". The guard does not
	see another machine's changes, nor those below an overlay or a draft.

*Allowed hosts.*
	Whatever the command can read, it can send to them. The proxy reads only a
	tunnel's first TLS hello, so a shared server can be asked for another site.
	Behind the host's own proxy, the rule on private addresses is best effort. A
	listed socket gives all that its server gives.

*Credentials.*
	The command can use one at its hosts. A host that repeats it in a body, or
	in another encoding, gives it away. A server may have ways past *requests*
	that sbx does not know.

*Secrets that sbx cannot tell.*
	A secret is known by its name, place or form. Folders that the private home
	shows are not searched. A hard link, a bind mount, a copy or git's history
	is another way to it; *sbx check* warns of links and commits.

*Spared files.*
	A command can commit a guess at a whole denied fixture, and learn at the
	next launch whether it was right. A source file in secrets/ is open if it
	ever was tracked. A new one of a compiled language is closed only by a
	committed line in .gitignore.

*Shared clones.*
	With a read-only git directory, a clone made with --shared can read the
	objects of its hidden source. A command that knows a repository's path and
	one of its commits can plant such a clone.

*An agent's state.*
	A run can leave a hook that the agent runs in that work tree's later
	sandboxes. Any project can read or replace the agent's login.

*Other policies.*
	Only loaded and trusted ones are protected. Keep the rest out of writable
	places.

*A crash.*
	If the guard gets SIGKILL, the status is 137, and the copies of git's config
	and hooks are lost. The next launch settles the quarantine. A held path
	stays until a run holds it again.

*The terminal and resources.*
	The command can read what you type, print what it likes, and use up memory
	and disk. It can change the mode and times of a file that it got as a
	descriptor. It can write to a host FIFO in a read-only folder below a
	writable one, or below /tmp.

*Root.*
	Root reads /etc/shadow unless that is denied, and can leave setuid files.
	Prefer an ordinary user.

*FUSE and network file systems.*
	A second spelling of a name may lead past its mask; sbx tries only the other
	case of ASCII letters. Linux also drops a mask when the server loses its
	file. Keep secrets on a local disk.

*macOS.*
	Apple's mktemp ignores TMPDIR, so the names tmp.\* in your temp folder are
	writable, unless you hide /private/var/folders. A denied folder that you
	make during a run does not cover a folder in it that an any-depth exception
	names.

# OLDER HOSTS

*sbx doctor* says which of these apply. *require_landlock* refuses the first
three.

*Before Linux 7.1*
	The host's sockets are masked as found at launch. One that is bound later,
	or in another network namespace, is in reach if its folder is readable.

*Before Linux 6.12*
	With mode "host", abstract sockets are in reach. On a terminal, kill 0
	reaches the caller's group.

*Before Linux 5.19, or without Landlock*
	A readable host FIFO can be written, and so can a file on stdin. Before 6.2
	that file can be truncated.

*Before bubblewrap 0.12*
	A link that is swapped in during a launch may create a folder outside
	(CVE-2026-87766).

*The reduced tier*
	Before Linux 5.12, with a setuid bwrap, or under a security module, the
	guard may not mount. bwrap then places the masks, slowly, and at most about
	2,900. Also:

	- The run ends when the host replaces a restricted file. The host's new
	  mounts arrive inside.
	- There are no drafts or kept overlays, and other overlays need bubblewrap
	  0.11.
	- The allowlist needs the proxy variables, and no port below 1024 is
	  forwarded.
	- git push -u fails, and so does commit -a beside a tracked, denied file.
	- A link that leads to a restricted path can be replaced, and root can chmod
	  /dev/null.

# NESTING

With nested = true, which *codex* sets, the command may make user namespaces and
mount in them. Nothing that was denied at launch becomes readable in that run.
But:

- Landlock's file rules are off, since they forbid mounting.
- From its own namespace, the command can move or delete a restricted path in a
  writable folder, which exposes it to the next run. A mask that the guard puts
  back does not reach there.
- There, a tracked file's mask reads as zeros, which git may commit. Any other
  mask looks empty.
- fakeroot stops, root keeps CAP_SETFCAP, and an inner sbx shares the outer
  /proc.

# SEE ALSO

*sbx*(1), *sbx-policy*(5), *sbx-git*(7), *bwrap*(1), *landlock*(7)
