SBX(1)

# NAME

sbx - run a command in the operating system's sandbox, under a TOML policy

# SYNOPSIS

*sbx run* [_flags_] [*--*] _command_ [_argument_...]

*sbx* _policy-file_ [_argument_...]

*sbx* *trace*|*explain*|*check*|*doctor*|*allow*|*draft*|*clean* ...

*sbx* *init*|*trust*|*list*|*show*|*import*|*wrap* ...

# EXAMPLES

Run the tests. The project is writable, its secrets and your home are not
readable, and there is no network:

```
$ sbx run -- make test
```

Run a coding agent, with its key kept outside:

```
$ sbx run -p claude -- claude
```

Install packages with only their registry in reach. Then make that the rule:

```
$ sbx run -p node -p net-npm -- npm install
$ sbx wrap -p node -p net-npm npm
```

Find out why a build fails, and allow what it needs:

```
$ sbx trace --suggest more.toml -- make
$ sbx run -p more.toml -- make
```

# WHAT A REFUSAL LOOKS LIKE

The command meets an ordinary error, and reports it in its own words. *sbx
trace* names the rule. On macOS the error is always "Operation not permitted".
On Linux:

*Permission denied*
	It read a path that a rule denies or hides.

*Read-only file system*
	It wrote where it may not.

*Device or resource busy*
	It removed or renamed a restricted path, or a folder that leads to one. The
	rule is a mount, which cannot be moved.

*No such file or directory*
	It looked in your hidden home, or for a file of the host's in /tmp, /run or
	/dev. Or it tried to create a restricted file.

*Could not resolve host*, *Network is unreachable*, *403 Forbidden*, *Connection reset*
	There is no network, or that host or port is not allowed.

*Connection refused*
	localhost is the sandbox's own. See *--connect*.

*Operation not permitted*
	It made a forbidden system call, often to start a sandbox. See *--nested*.

*Invalid cross-device link*
	It renamed a folder in a draft or an overlay, or moved a file between
	grants. mv copes.

If sbx cannot enforce a restriction, the command does not start. The message
then begins with "sbx:", and gives the cause and a fix.

# DESCRIPTION

sbx checks a policy's paths, and replaces itself with *bwrap*(1) on Linux or
*sandbox-exec*(1) on macOS. The command keeps its arguments, streams, terminal
and exit status. The macOS backend is checked against a model, and has not been
run on a Mac.

These terms serve the whole manual:

*policy*
	What a command may read, write and connect to: see *sbx-policy*(5). Unless
	you name or *trust* one, the built-in *default* applies.

*add-on*
	A policy that adds to *default*, such as *node*. Any other takes its place.

*project*
	Where relative paths start: *--project*, or else the folder of a trusted
	sbx.toml, or else the current folder.

*grant*, *restriction*
	A grant gives a path its access. A restriction takes access away, and wins.

*allowlist*
	The hosts that a run may reach, through sbx's _proxy_.

*guard*
	On Linux, a process outside the sandbox. It places the restrictions,
	_watches_ so as to put one back when you replace its file, and ends the run.
	It and the proxy are the _sidecar_.

*overlay*
	A folder that the command can write to, while the real one stays unchanged.

*draft*
	A named overlay on the project, whose changes you review and apply.

*store*
	Where sbx keeps things between runs. See FILES.

# COMMANDS

Each takes *-h*, *--help*. *sbx --version* prints the version.

## run

Runs the command, or else the policy's *run.command*.

*-c*, *--command* _string_
	Run _string_ with /bin/sh.

*--draft* _name_
	Send every write to the project into that draft.

*--net-log* _file_
	Append each network decision to _file_. See FORMATS.

*--dry-run*
	Print how the sandbox would be built, and change nothing.

*--target* *linux*|*macos*
	The system to plan for, with *--dry-run*, *check* and *explain*.

## trace

Runs the command with every rule enforced. Then it lists on stderr what was
refused, why, and the add-ons and grants that would allow it. That _suggestion_
never lifts a restriction, nor grants all of home. *--suggest* _file_ writes it
as a policy, without the run's flags. A run with no network gets a proxy that
refuses everything, to show the hosts that it wanted.

It does not see 32-bit programs, what a scratch folder covers, or most forbidden
system calls. A signal whose handler lacks SA_RESTART can make a traced call
fail with EINTR. On macOS it reads *log*(1), which needs an administrator and
may drop messages.

## explain [_path_...]

Shows the policy as it will apply. Given paths, or *--host* _host_[:_port_], it
gives the verdict for each, the rule behind it, and the line that would change
it.

Inside a sandbox on Linux, with no flag but *--host* and *--json*, it answers
for that sandbox, and gives the line to run outside. It reveals no hidden name.

## check

Reports the policy's errors, and warns of what is doubtful, such as a pattern
that matches nothing. *--strict* fails on warnings too, but never on notes.

## doctor

Tests this machine with real launches, and then tries the policy from inside a
sandbox. It contacts no other machine.

## allow [_host_...]

Adds hosts, *--connect* and *--listen* ports, and *--read* paths to a live run,
on Linux. They hold at once, for that run only. Every restriction holds in an
added folder, even one such as .env that otherwise covers only the project. For
*--write*, and whatever else cannot be added, it prints the line to start again
with.

It picks the one live run of the nearest project, or *--run* _pid_. With nothing
to add, it lists the runs and the hosts that they were refused. A run that could
not use the store cannot be added to. The JVM remembers a refused name for 10
seconds.

## draft list|diff|apply|discard

Runs with the same *--draft* name go on from one another, one at a time. The
project changes only at *apply*. See DRAFTS, and *sbx-git*(7) for repositories.

*sbx draft list* [*--all*] [*--json*]
	Lists this project's drafts, or every project's.

*sbx draft diff* _name_ [_path_...] [*--stat*] [*--json*]
	Compares the draft with the project, and marks conflicts. First come the
	changes that could run outside, such as hooks and new executables. That list
	is only an aid: a Makefile runs outside too. An ignored or large folder
	takes one line until you name it. *--stat* leaves out the unified diff.

*sbx draft apply* _name_ [_path_...] [*--force*|*--skip-conflicts*]
	Writes the changes to the project, and removes the draft once it is empty. A
	text file that both sides changed is merged, if git's index had it as the
	draft found it. Any other such path is a conflict, and so is a switch of
	branch on the host. Then nothing changes, and the status is 1.

	*--force* takes the draft's version, and keeps a copy of yours in the store.
	*--skip-conflicts* leaves the conflicts in the draft. A path that the
	draft's policy could not write now, such as a new .env, always stays there.
	Policy flags replace that policy.

*sbx draft discard* _name_
	Throws the draft away.

## clean

Removes the project's cache and kept overlays from the store, or with *--all*
every project's. Drafts and agents' state stay. So does what a live run uses,
except on macOS.

## init

Writes a starter sbx.toml, or *-o*, *--output* _file_, for the toolchains that
it finds.

## trust [_file_]

Makes the nearest sbx.toml, or _file_, take the place of *default* at and below
its folder. If it or a file that it extends changes, runs are refused until you
trust it again or *--revoke* it. *--list* shows each record. No sandbox can
change a trusted file.

Under any other *-p*, in a wrapper, and in the repository's other work trees,
only what the file takes away applies, as the file now has it. That is *deny*,
*deny_write*, *quarantine*, *hide* of anything but / or home, git = "read-only",
*network.deny*, *env.unset* and *env.unset_secrets*.

## list

Lists the named policies.

## show _name_

Prints a named policy, with its comments.

## import _file_

Prints the JSON settings of sandbox-runtime or Claude Code as a policy. It fails
rather than drop a restriction on files or hosts, and warns of each grant or
tool rule that it leaves out. It adds what those tools always write-protect.

A denyRead of home, or of a folder above home or the project, becomes *hide*,
and any other *deny*. A masked variable becomes a credential. Claude Code's
Read, Edit, Write and WebFetch permissions become rules, and a denied /x means
the project's x too.

## wrap [_flags_] _tool_

Writes a _wrapper_, ~/.local/bin/_tool_ or *-o* _file_, that runs the real tool
under the flags. It fixes the paths of the tool and the policies. Relative paths
in the flags start wherever it is later run. If that is home or above, the
folder stays hidden. Inside a sandbox, the tool runs under that sandbox's rules.

To find the real tool, sbx passes over a wrapper on PATH, and over a script that
gives its own name to *sbx run*.

# POLICY FLAGS

The flags form a last layer on the policies. Their paths start at the current
folder, and expand ~ but no variable. A flag that adds to a list may be
repeated.

*-p*, *--policy* _name_|_file_
	Add a policy. A value that has a / or ends in .toml is a file or a pipe.

*--no-project-policy*
	Leave out the trusted sbx.toml, and its restrictions too.

*--project* _dir_
	The project.

*--net* *none*|*host*
	No network, or all of the host's.

*--allow-host* _host_, *--socket* _path_
	Add to *network.allow* or *network.sockets*.

*--credential* _name_=_host_[,_host_...]
	Keep that variable's value outside, and send it only to these hosts. A host
	with no dot needs its port.

*--env* _name_[=_value_]
	Keep a variable, or set it.

These set the key of the same name in *sbx-policy*(5): *--read*, *--write*,
*--hide*, *--scratch*, *--overlay*, *--deny*, *--deny-write*, *--git*,
*--watch*, *--keep-overlays*, *--connect*, *--listen*, *--timeout*, *--chdir*,
*--nested*, *--forward-signals*, *--shared-proc* and *--bwrap*.

# SCRIPTS AND PROGRAMS

A policy with *run.command* is a program. This MCP server reads one folder:

```
#!/usr/bin/env sbx
extends = ["read-only"]
filesystem.read = [{ path = "~/notes", optional = true }]

[run]
command = ["node", "/opt/notes-server/index.js"]
chdir = "/"
forward_signals = true
```

A script can carry its flags in either of these lines, which are split at
spaces:

```
#!/usr/bin/env -S sbx run -p read-only -- python3
#!/usr/bin/sbx run -p read-only -- /bin/sh
```

A program can give the policy on a pipe. In Go any thread may end, and would
take the sandbox with it, so this one turns *die_with_parent* off:

```
reader, writer, _ := os.Pipe()
writer.WriteString(`extends = ["read-only"]
run.die_with_parent = false`)
writer.Close()
cmd := exec.Command("sbx", "run", "-p", "/dev/fd/3", "--", "ls")
cmd.ExtraFiles = []*os.File{reader}
err := cmd.Run()
```

# DRAFTS

A draft begins at the run that first changes something. Your later changes show
through wherever the draft has not written, though a live run may miss them.
Write grants outside the project stay real, but for a git directory and the rest
of the work tree, which become read-only. Writes to an overlay or a scratch
folder are not in the draft. Inside:

- A folder that was there before cannot be renamed, so git mv fails on it.
- Only files of your user and primary group can be changed.
- Hard links become separate files.
- A file that was only touched conflicts with a later edit on the host.
- A run ends by flushing the store's file system, so that a power cut loses
  nothing.

*apply* keeps modes, times, holes and the host's ACLs. It drops other extended
attributes, special files, and the setuid, setgid and sticky bits. It first
copies all contents to .sbx-apply-_name_, so a full disk changes nothing. If it
is killed, run it again.

# TERMINALS

On Linux, Ctrl-C gives the command's children 5 seconds to clean up. A second
one ends them. To stop a bash loop it needs the guard and ptrace; otherwise add
*|| break*.

Ctrl-Z in an editor or an agent brings the prompt back only if sbx was started
from it, and without *timeout* or *require_landlock*. A script that reads the
terminal after a sandboxed interactive shell needs *set -m*.

# HOSTS

On Linux, sbx needs kernel 5.3, bubblewrap 0.6, and unprivileged user
namespaces. It also uses Landlock, the kernel's own access rules, where it can.
_Run_ says whether its tests have run on that kernel; the other rows are
inferred. *sbx-security*(7) says what is weaker without a feature.

[[ *Host*
:[ *Run*
:[ *Watch*
:[ *Drafts, overlays*
:[ *Nested*
:[ *Landlock keeps out*
|  Linux 7.1 and later
:  yes
:  yes
:  yes
:  yes
:  files, signals, sockets
|  Debian 13 (6.12)
:  yes
:  yes
:  yes
:  yes
:  files, signals
|  The same, with bwrap-userns-restrict
:  yes
:  yes
:  yes
:  profile
:  files, signals
|  Debian 12 (6.1)
:  yes
:  yes
:  yes
:  yes
:  files
|  Debian 11 (5.10)
:  yes
:  no
:  no
:  yes
:  nothing
|  Ubuntu 25.04 and later
:  no
:  yes
:  profile
:  profile
:  files, signals
|  Ubuntu 24.04 (6.8)
:  no
:  profile
:  profile
:  profile
:  files
|  Ubuntu 22.04, RHEL 9, WSL2
:  no
:  yes
:  yes
:  yes
:  see *doctor*

_Profile_ means an AppArmor profile that lets sbx make user namespaces. The .deb
installs one. An sbx elsewhere prints the commands that load one, and whoever
can replace that file then gets user namespaces.

For Docker, see *sbx-cookbook*(7). Podman needs only *--shared-proc*. In both,
drafts and kept overlays need the store on a volume, as every overlay does
before Linux 6.6.

WSL1 has no namespaces. On WSL2, keep projects on the Linux side, since Windows
drives ignore case. *trace* does not work with mirrored networking.

# FORMATS

With *--json*, *check* prints an object, and the others an array of objects:

*check*
	{"ok", "errors", "warnings", "notes"}. A problem is {"file", "line",
	"column", "message", "fix"}.

*explain* _path_, *explain --host*
	{"path", "read", "write", "left_out", "rule"} or {"host", "port", "allowed",
	"rule"}. "left_out" has the keys that a copy of settings lacks. A rule is
	{"file", "line", "key", "entry"}. Either may be null.

*draft list*
	{"name", "project", "in_use"}.

*draft diff*
	{"path", "change", "runs_outside", "conflict", "ignored"}. A change is
	"added", "modified" or "deleted".

*trust --list*
	{"path", "state"}. A state is "trusted", "changed" or "missing".

*explain* alone, *doctor* and *list* take the flag too.

A line of *--net-log* is {"host", "port", "protocol", "allowed", "reason",
"rule", "address", "allow_entry", "time"}, with a time such as
2030-01-31T23:59:59.123Z. Besides the proxy's own, a protocol is "direct" (past
the proxy variables), "dns" (a refused look-up), "forward" or "listen" (a port),
"credential" (withheld from plain HTTP) or "tls" (a failed handshake).

# EXIT STATUS

*run* and *trace* exit with the command's status, or 128+N for signal N: 142 is
the timeout. 125 means that sbx failed, 1 that bwrap did, 126 that the command
cannot be executed, and 127 that it was not found. The other commands exit with
0, with 1 for a failure, or with 2 for wrong usage.

# FILES

*$XDG_CONFIG_HOME/sbx* (~/.config/sbx), */etc/sbx*
	Named policies, in policies/. The first also has the records of *trust*, in
	trusted.json. No sandbox can write there.

*$XDG_STATE_HOME/sbx* (~/.local/state/sbx)
	The store: drafts, caches, overlays, agents' state and live runs. It is
	hidden from every sandbox, but for a folder in it that a grant names. Two
	folders are yours to empty: overwritten/, from *draft apply --force*, and
	hooks/, the git hooks that commands wrote. A run that keeps nothing works
	without a store.

# ENVIRONMENT

Allowed connections go through the host's own http:// proxy, as *HTTP_PROXY*,
*HTTPS_PROXY*, *ALL_PROXY* and *NO_PROXY* give it. *NO_COLOR* turns colour off.
No variable weakens or skips a sandbox.

# SEE ALSO

*sbx-cookbook*(7), *sbx-policy*(5), *sbx-git*(7), *sbx-security*(7), *bwrap*(1)
