SBX-SECURITY(7)

# NAME

sbx-security - what an sbx sandbox guarantees, and what it does not

# THREAT MODEL

The command is hostile, and so is everything that it could write in this run or
an earlier one. It wants to read secrets, change files, reach the network, act
through other programs, or loosen its next run.

The kernel, bubblewrap, the policy, the caller's environment and the user's
other programs are trusted. sbx has no privilege, and refuses to run setuid. It
is no defence against a kernel bug or a side channel; for those, use a virtual
machine.

The macOS backend is checked against a model of Seatbelt, and has not been run
on a Mac. The mechanisms named below are Linux's.

# GUARANTEES

*It fails closed.*
	A written restriction is enforced, or the command does not start. A grant
	that cannot be given becomes a smaller one, with a warning.

*Files.*
	Mounts give each path its access. Landlock stands behind them, against host
	FIFOs and files reopened through /proc/self/fd. Other descriptors than pipes
	are closed, and a restricted file on stdin is replaced by a sealed copy.

*Privilege.*
	The command has no capabilities, even as root, and cannot gain any. Root
	therefore cannot write to other users' files, to /proc/sys or to the host's
	device nodes.

*Processes.*
	The host's are not visible, and no signal leaves the sandbox. None of its
	processes outlives it.

*Network.*
	Unless the mode is "host", the sandbox has a network of its own. Host Unix
	sockets are unreachable unless listed, wherever they lie.

*Kernel.*
	A seccomp filter refuses typing into the terminal, the keyring, the kernel
	log, bpf, perf events, io_uring, userfaultfd, vsock and crypto sockets, and
	new user namespaces. Debuggers work. 32-bit x86 programs that use
	socketcall(2) cannot make sockets, since its arguments cannot be filtered.

*Environment.*
	It is filtered before bwrap starts. bwrap gets none of it, and no value
	appears in an argument list.

*The next run.*
	The command cannot change a loaded policy, sbx or bwrap; move a restricted
	path, or a folder or link that leads to one; or lead a grant elsewhere with a
	link. A path that is swapped for a link during the launch stops the launch.

*The sidecar.*
	It runs only for the proxy, forwarded ports, held paths, *trace*,
	*forward_signals* and die_with_parent = false. Before the command starts, it
	gives up opening files, running programs and making Unix sockets. It keeps
	the means to examine files, remove empty folders and connect. If it dies, the
	command gains nothing. On macOS, *trace* also keeps processes that are not
	confined: sbx itself, which reads log messages that hold names of the
	command's choosing, and a shell that runs *log*(1).

# HOW MASKS ARE PLACED

bwrap builds the grants and starts sbx once more, inside. That inner stage
enters a user and a mount namespace of its own, mounts the masks, drops its
capabilities, applies seccomp and Landlock, and becomes the command. bwrap's PID
1 stays in the unmasked namespace; the user namespace and Landlock each keep the
command from tracing it or looking through /proc/1.

Without Landlock, or where the stage may not mount, bwrap places the masks. That
is as safe, but slow for hundreds of paths and refused beyond about 2,900.

# KNOWN LIMITS

*Changes on the host during a run.*
	On Linux, a file that appears after the launch is covered only if it lies in
	a restricted folder. A masked file that the host replaces by rename, as
	editors do, loses its mask. A mount of a file that has since been replaced,
	as in a container, can take no mask, and stops the launch. Deny folders where
	you can. On macOS, a denied folder that the host makes later does not cover
	what lies in a folder inside it that an any-depth exception names.

*Other names for the same data.*
	A hard link or bind mount that already exists is another path. A secret that
	was committed is readable in git's history. *sbx check* warns of links and
	commits.

*FUSE and network file systems.*
	If the server ignores case and Linux does not know it, a second spelling would
	lead past a mask. sbx tries each existing name with its ASCII letters in the
	other case, and refuses to start if that gets past. It tries no other alias,
	such as a short name or another accented letter. Linux also drops a mask when
	the server reports its file as gone or out of reach. Keep secrets on a local
	disk.

*What you later run outside.*
	The command may change whatever is writable: a Makefile, a test, a package's
	scripts, an editor's settings. Protecting git's hooks and config is best
	effort: a command can still plant a nested repository or a commondir file
	whose settings git will obey. Review changes before you run anything on them.

*Policies that were not loaded.*
	Only this run's policy files are protected. Keep others out of writable
	places, or list them in *deny_write*.

*Allowed hosts.*
	Whatever the command can read, it can send to any host that it may reach.
	Only the first TLS hello of a tunnel is read, so a shared server can be asked
	for another site inside TLS. Behind the host's own proxy, which looks names
	up again, the rule on private addresses is best effort. A listed socket gives
	all that its server gives.

*FIFOs inside writable folders.*
	Landlock cannot exempt part of a writable folder. A host FIFO in a read-only
	folder that lies below a writable one, or below /tmp, can be written.

*Inherited files.*
	The mode and times of a file that is passed as a descriptor can be changed.

*The terminal.*
	The command can read what you type and print what it likes, until it ends.

*Resources.*
	Without [limits] it can use up memory and disk. Most limits count for each
	process.

*Root.*
	Root owns the system's files, so it reads /etc/shadow unless that is denied,
	can leave setuid files where it may write, and can change the mode of files
	in /proc. Prefer an ordinary user.

*Killed at the start.*
	If the PID is killed in the instant after bwrap has forked, bwrap's child
	waits for ever, holding the caller's streams. It never starts the command.
	Killing the process group ends it, and so does the sidecar: a caller that
	kills runs as they start should set die_with_parent = false, which has one.

*A crash.*
	If the sidecar itself is killed, a held path's empty folder stays until the
	next run that holds it.

# OLDER HOSTS

*sbx explain* and *sbx doctor* say which of these apply.
*linux.require_landlock* refuses the first three.

*Landlock before Linux 7.1*
	Host sockets are masked as /proc/net/unix lists them at launch. One that is
	bound later, by a relative name, or in another network namespace is
	reachable if its folder is readable.

*Landlock before Linux 6.12*
	With mode "host", abstract sockets are reachable. On a terminal, kill 0
	reaches the caller's process group; without one, the command gets a session
	of its own.

*No Landlock, or before Linux 5.19*
	A readable host FIFO can be written, and so can a file given on stdin. Before
	Linux 6.2 that file can still be truncated.

*AppArmor's restriction (Ubuntu 24.04), or before Linux 5.12*
	The stage cannot mount. A link that leads to a restricted path can be
	replaced, so the next run may not find its target; root can change the mode
	of /dev/null; ports below 1024 cannot be forwarded.

*bubblewrap without --bind-fd*
	The stage checks that each grant is the file that was planned. Nothing is
	weaker.

# NESTING

With nested = true the command may make user namespaces and mount in them. The
masks stay locked in place, and nothing denied becomes readable in that run. But
Landlock's file rules forbid mounting, so they are off, as on a kernel without
them. And from a namespace of its own, a command can move or delete a restricted
path in a writable folder, which exposes it to the next run.

Root keeps CAP_SETFCAP, without which it could not enter a further user
namespace, and an inner sbx shares the outer /proc.

# SEE ALSO

*sbx*(1), *sbx-policy*(5), *bwrap*(1), *landlock*(7), *user_namespaces*(7)
