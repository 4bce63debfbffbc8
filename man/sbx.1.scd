SBX(1)

# NAME

sbx - run a command in the operating system's sandbox, under a TOML policy

# SYNOPSIS

*sbx run* [_flags_] [*--*] _command_ [_argument_...]

*sbx run* [_flags_] *-c* _string_

*sbx* _policy-file_ [_argument_...]

*sbx* *trace*|*explain*|*check*|*doctor*|*allow*|*draft*|*clean* ...

*sbx* *init*|*trust*|*list*|*show*|*import*|*wrap* ...

# DESCRIPTION

sbx runs one command in a sandbox. A _policy_ says what the command may read,
write and connect to. sbx checks the policy's paths, and then replaces itself
with *bwrap*(1) on Linux or *sandbox-exec*(1) on macOS. The command keeps its
arguments, streams, terminal and exit status. If sbx cannot enforce a
restriction, the command does not start.

Unless you choose a policy, the built-in *default* applies: the project is
writable, secrets are denied, and there is no network. A policy in the current
folder is never used until you name it or *trust* it.

*sbx-cookbook*(7) has recipes. *sbx-policy*(5) describes the format.
*sbx-security*(7) says what is guaranteed, and what is not.

The macOS backend is checked against a model of Seatbelt, the system's sandbox.
It has not been run on a Mac. *sbx doctor* tests it on one.

# TERMS

*project*
	The folder where a policy's relative paths start. It is usually the current
	folder.

*grant*, *restriction*
	A grant gives a path its access. A restriction takes access away, and wins
	over every grant.

*add-on*
	A policy with add_on = true, such as *node* or *net-npm*. If you
	name only add-ons, *default* still applies first. Any other policy takes the
	place of *default*, and blocks no secret unless it extends *default* or
	*block-secrets*.

*mask*
	What the command finds in place of a denied file or folder on Linux. It is
	mounted over the real one, and cannot be opened.

*held path*
	A restricted path that does not exist. sbx keeps the name taken during the
	run, so that the command cannot create it.

*allowlist*
	The hosts that a run may reach. Its connections go through sbx's _proxy_.

*guard*
	A process of sbx's that runs beside the command on Linux, outside the sandbox. It
	places the restrictions, and _watches_: it puts a rule back when something outside
	replaces the file, as an editor does when it saves.

*sidecar*
	Whatever of sbx's stays beside the command: the guard, or the proxy. On macOS one
	starts only for a feature that needs it.

*overlay*
	A folder that the command can write to, while the real one stays unchanged.

*draft*
	A named overlay on the whole project. You review its changes, and then apply
	or discard them.

*store*
	The folder where sbx keeps things between runs, such as drafts. Sandboxes
	cannot read it. See FILES.

# COMMANDS

Each command takes *-h*, *--help*. *sbx --version* prints the version.

## run

Runs the command. Without one, it runs the policy's *run.command*. sbx's own
flags end where the command begins.

*-c*, *--command* _string_
	Run _string_ with /bin/sh.

*--draft* _name_
	Send every write to the project into that draft. See *draft*.

*--net-log* _file_
	Append each network decision to _file_, as a line of JSON. See NETWORK LOG.

*--dry-run*
	Print how the sandbox would be built, and change nothing. On Linux that is
	bwrap's command line, and what sbx does before and after it. On macOS it is
	the Seatbelt profile.

*--target* *linux*|*macos*
	The system to plan for, with *--dry-run*, *check* and *explain*. Paths are
	still resolved on this machine.

## trace

Runs the command as *run* does, with every rule enforced. Afterwards it lists on
stderr what was refused: files, moves, sockets, hosts, devices, user namespaces,
and servers on unpublished ports. A search for a file that does not exist is left
out. Each refusal stands under its cause, followed by your _choices_, such as the
flag that makes an exception.

No system call shows that a program missed a variable or met a limit. So *trace*
always lists the removed variables and the limits in force. It does not list the
other forbidden system calls, nor what a scratch folder covers.

Last comes the _suggestion_: the add-ons and grants that would allow the rest. It
never lifts a restriction. It never grants all of / or home, nor of an existing
~/.config or ~/.local. For a temporary file it names the folder.

If the policy has no network, the command gets a proxy that refuses everything.
That shows which hosts it wanted. 32-bit programs are confined, but not
observed.

On Linux each observed call waits for sbx. A signal can interrupt that
wait if its handler lacks SA_RESTART, as in dash with background jobs. A call
such as stat then fails with EINTR, which it never does under *run*. On OLDER HOSTS
(see *sbx-security*(7)), a refused user namespace may not be named.

On macOS the refusals come from *log*(1). It needs an administrator's account,
and may drop messages under load. So sbx first causes a refusal of its own, and
starts only if it sees that one. It stays as the command's parent, so that the
report comes before the prompt. A custom *profile* cannot be traced.

*--suggest* _file_
	Write the suggestion as a policy. It extends the policies that were traced,
	unless one came from a pipe. It does not hold the run's flags. The file must be
	new, empty or an earlier suggestion, and not one of the traced policies.

## explain [_path_...]

Shows the policy as it will apply: each path's access and rule, the network, the
credentials, the environment and the limits. It also says whether a sidecar runs,
and whether the run is watched. It shows a variable's value only where that
cannot be a secret, as for PATH.

Given paths or hosts, it answers for each one: the verdict, the rule behind it,
and the line that would change it. With *--json* the answer is an array of
{"path", "read", "write", "left_out", "rule"} and {"host", "port", "allowed", "rule"}.
A rule is {"file", "line", "key", "entry"}, or null where no entry applies.

Of a denied file that is shown as a copy, *explain* names each key that the copy
lacks. For any other path, "left_out" is null.

Inside a sandbox on Linux, and with no flag but *--host* and *--json*, it answers for
that sandbox. It gives the *sbx allow* line to run outside, or the flag to start
again with. It names no file that the command cannot see, and does not tell whether
a hidden one exists or is denied. A host's "rule" is null there. The answers count
what *sbx allow* has added, and the overview does not.

*--host* _host_[:_port_]
	A host to ask about. The port defaults to 443. No name is looked up.

## check

Reports every error in the policy. It also warns of what is valid but doubtful:

- a pattern that matches nothing, or an exception that cancels nothing;
- a grant that a restriction voids, or a write grant on a single file;
- a writable folder on PATH, or a writable shell start-up file;
- a socket that gives away the host;
- a restricted file with a second hard link;
- a denied file that git tracks or does not ignore;
- a rule that means less on macOS.

A _note_ is milder advice, and never fails a check. Notes say, for example, that
the policy blocks no secret, or that a link leads out of a restricted folder.

*--strict*
	Fail on warnings too.

*--json*
	Print {"ok", "errors", "warnings", "notes"}. Each problem is {"file", "line",
	"column", "message", "fix"}. This form has every error, where the text stops
	at 20. *explain*, *doctor* and *list* take the flag too.

## doctor

Tests this machine with real launches: the backend, user namespaces, Landlock,
overlays, the store, drafts and watching. Then it tries the policy's paths,
variables, limits and refused hosts from inside a sandbox. It prints what it
expected beside what it saw.

It contacts no other machine, so it does not try the allowed hosts. It makes the
folders that a run would, such as a missing hooks folder, and removes them again.
A run that starts in that same instant can lose its rule on such a folder.

## allow [_host_...]

Adds hosts, ports and folders to a live run, on Linux. They hold at once, and for
that run only. sbx prints the lines that would make them permanent. No restriction
is lifted: if one covers what is asked for, the rule is named. Where something
cannot be added, sbx prints the line that starts the run again with it.

Write hosts as for *network.allow*. They need a run with an allowlist. Ports and
folders need one with a guard, and folders need the full tier.

It picks the one live run of the nearest project at or above the current folder.
If there is none, or there are several, it fails and lists the runs.

With nothing to add it lists every live run: its PID, its project, what was added,
and the 200 hosts that were refused most often.

A program may remember that a name was refused. The JVM does so for 10 seconds.
A run that could not use the store works, but cannot be added to. That happens
with a missing or read-only home, and inside another sandbox.

*--read* _path_
	Show a folder or a file, read-only, at its real path. Every restriction holds in
	it, and is watched. So do those that match at any depth, such as .env, which at a
	launch cover only the project. It must not hold anything that the run can write.
	A sandbox that the command has made already does not get it.

*--write* _path_
	Adds nothing, since a run cannot gain that. It prints the line to start again
	with, and fails.

*--connect* _port_, *--listen* _port_
	As for *run*. A process named sbx-proxy stays to forward them, until the run ends.
	The caller does not wait for what it has yet to deliver.

*--run* _pid_
	The run to add to, by the PID that its caller started.

## draft list|diff|apply|discard

*sbx run --draft* _name_ sends every write to the project into a draft, on Linux.
The project does not change. Later runs with that name go on from the draft, one
at a time. Every rule holds in a draft, on the draft's own files too.

A name belongs to one project, and has up to 64 letters, digits, dots, hyphens
and underscores. A draft that is in use cannot be applied or discarded; the
error names the process. DRAFTS has the limits.

*sbx draft list* [*--all*] [*--json*]
	Lists the drafts of the projects at or above the current folder, or with
	*--all* of every project. The JSON is an array of {"name", "project",
	"in_use"}.

*sbx draft diff* _name_ [_path_...] [*--stat*] [*--json*]
	Compares the draft with the project as it is now, even during a run. With
	paths, it shows only what is at or below them. Paths start at the current
	folder.

	First come the changes that could run outside the sandbox: git's config and
	hooks, nested repositories, sbx.toml, the settings of editors, agents and hooks,
	new executables, and links that leave the project. That list is an aid, and is
	not complete. A Makefile runs outside too. Then come the other files, those
	that git ignores on the host, and git's refs with their new commits. A file
	that the host has changed too is marked as merged, or as a conflict.

	An ignored folder takes one line, as does a new or deleted one of over 20 files.
	Name it as a path to see inside. Last comes a unified diff of the text files of
	up to 1 MiB, from the system's *diff*(1). It leaves out ignored files, unless
	they could run outside. Control characters are shown as \\xNN. *--stat* leaves
	the diff out.

	The JSON is an array of {"path", "change", "runs_outside", "conflict",
	"ignored"}, for every file, link, empty folder and ref. A change is "added",
	"modified" or "deleted".

*sbx draft apply* _name_ [_path_...] [*--force*|*--skip-conflicts*]
	Writes the changes to the project, or only those at the given paths. Once
	everything is applied, the draft is removed.

	If both sides have changed a text file, *apply* merges the changes. For that,
	git's index must have had the file as it was at the draft's first run. Any other
	path that both have changed is a conflict, and so is a switch of branch on the
	host. sbx lists the conflicts, changes nothing, and exits with 1.

	*--force* takes the draft's version. It names each of the host's files that it
	overwrites, and keeps a copy in the store. *--skip-conflicts* keeps the host's,
	applies the rest, and leaves the conflicts in the draft. Neither loses a commit:
	see DRAFTS.

	A path is written only if the policy of one of the draft's runs could write it
	now. So a .env that the command made stays in the draft, even with *--force*.
	The rest is applied, and the status is 1. Policy flags on *apply* replace the
	recorded policy. You need them if it came from a pipe.

*sbx draft discard* _name_
	Throws the draft away.

## clean

Removes the work tree's own cache, and the overlays that *keep_overlays* has kept,
and prints the size freed. It acts on the nearest project at or above the current folder, or *--project*. It
touches no draft and no agent's state. What a live run uses stays, and the
status is then 1. On macOS it cannot tell what is in use.

*--all*
	Clean every project.

## init

Writes a starter policy, sbx.toml, for the toolchains that it finds in the
project. The policy keeps downloads between runs. *init* writes the file whole or
not at all, and never overwrites one.

*-o*, *--output* _file_
	Where to write. *wrap* takes it too.

## trust [_file_]

Makes a project's sbx.toml apply without *-p*. _file_ is an sbx.toml or its
folder. The default is the nearest one at or above the current folder. It must
pass *check*. *trust* prints what the policy grants, the warnings of *check*, and the
lines that have changed since it was last trusted. It records it without asking.

From then on, the nearest trusted sbx.toml takes the place of *default*. sbx looks
at and above *--project*, and then at and above the current folder. Add-ons and
flags still add to it. Whenever that file is used, its folder is the project,
unless *--project* names another. An sbx.toml that is not trusted is ignored. On a
terminal, sbx says so in one line.

Under any other *-p*, in a wrapper, and in the repository's other work trees, only
what the file takes away applies. That is *deny*, *deny_write*, *hide* of
anything but / or home, git = "read-only", *network.deny*, *env.unset* and
*env.unset_secrets*, in the file and in the files that it extends. These apply as
the files now have them, so a change stops no such run, unless they no longer load.

The record has the path and the text of the file, and of every file that it
extends. Built-in policies are not recorded, and a pipe cannot be trusted. If one
of the files changes or goes missing, runs are refused until you trust it again
or revoke it. sbx does not fall back to *default*, which may allow more.

Every trusted file is write-protected in every sandbox. So git inside cannot
change one: a pull stops, and a checkout leaves the old file.

*--revoke*
	Forget the policy.

*--list*
	List each policy as trusted, changed or missing. With *--json*, print an array
	of {"path", "state"}.

## list

Lists the named policies, with their descriptions and where they come from.

## show _name_

Prints the text of a named policy. It takes no file's path.

## import _file_

Prints the JSON settings of sandbox-runtime or Claude Code as a policy.

It never drops a restriction on files or hosts. If it cannot express one, it
prints nothing and exits with 1. So it does for an unknown or misplaced key that
may be a restriction, and for a file with no known key. A grant that it leaves
out gets a warning. Settings that are false or empty, or concern only the other
tool, are passed over.

- denyRead of home, or of a folder above home or the current folder, becomes
  *hide*. Any other becomes *deny*, with exceptions for what is allowed inside.
- Credential files are denied. A masked variable becomes an optional credential,
  or is unset with a warning if it needs extracting or decoding.
- $ and braces in a path stay plain text, as they are there. In a restriction that
  gets a warning.
- allowUnixSockets, and rules in /proc and /dev, apply on macOS only.
- The shell, git, editor and agent settings that sandbox-runtime always
  write-protects are added to *deny_write*.
- For Claude Code the project is writable, and ./.claude is not. Its Read, Edit,
  Write and WebFetch permissions become rules, and so do its ignorePatterns. A
  denied /x means both /x and the project's x. A negated rule is left out.
- Claude Code's rules about tools, and its "ask" rules, are named in one warning.
  No sandbox can enforce them.

## wrap [_flags_] _tool_

Writes a _wrapper_: an executable policy that runs the real tool under the flags.
It goes to ~/.local/bin/_tool_, unless *-o* names another file. *wrap* replaces only
a file that it wrote, and warns if PATH would not pick the wrapper.

The wrapper fixes the paths of the tool, of sbx and of the policies. So it does not
use a project's trusted policy. Relative paths in the flags start wherever the
wrapper is later run.

# POLICY FLAGS

The flags form one more layer, on top of the policies. Their relative paths
start at the current folder. They expand ~, but no variable. A flag that adds to
a list may be repeated. *sbx-policy*(5) explains each key.

*-p*, *--policy* _name_|_file_
	Add a policy. A value that has a / or ends in .toml is a file or a pipe. Any
	other is a name: see NAMES in *sbx-policy*(5).

*--read*, *--write*, *--hide*, *--scratch*, *--overlay* _path_
	Add a grant.

*--deny*, *--deny-write* _path_
	Add a restriction. !_path_ is an exception to the restrictions of every layer.

*--git* *read-only*|*commit*|*write*
	What git may change.

*--watch* *none*|*known*|*all*
	Which rules the guard keeps in place. The default is *known*.

*--keep-overlays*
	Keep what is written to overlays, for later runs.

*--net* *none*|*host*
	No network, or all of the host's.

*--allow-host* _host_
	Add a host to the allowlist.

*--connect* _port_
	Reach that port of the host's loopback.

*--listen* _port_
	Publish that port on the host's loopback.

*--socket* _path_
	Reach that Unix socket of the host's.

*--credential* _name_=_host_[,_host_...]
	Keep the value of the variable _name_ outside, and send it only to these hosts.
	Repeating a name adds hosts. A host with no dot needs its port, so that a key
	typed here by mistake is refused and not shown.

*--env* _name_[=_value_]
	Keep a variable, or set it.

*--timeout* _duration_
	End the run after this long.

*--no-project-policy*
	Leave out the project's trusted sbx.toml, and its restrictions too.

*--nested*
	Let the command make sandboxes of its own.

*--forward-signals*
	Pass signals on to the command.

*--project* _dir_
	The project, in place of the current folder.

*--chdir* _dir_
	The command's working folder.

*--bwrap* _path_
	The bubblewrap to use. Otherwise sbx looks in /usr/bin, /bin, /usr/local/bin
	and NixOS's system folder. Then it looks in the PATH folders that only root
	can write, outside the project and every writable place.

# WHAT A REFUSAL LOOKS LIKE

sbx prints nothing when it refuses the command something. The command meets an
ordinary error, and reports that in its own words. Run it again with *sbx trace*
to learn the rule. These are the errors on Linux:

*Permission denied*
	It read a denied or hidden path.

*Read-only file system*
	It wrote to a path that has no write grant, or has a restriction.

*Device or resource busy*
	It tried to remove, rename or replace a restricted path, or a folder or link
	that leads to one. Nothing is really busy: the rule is a mount, and a mount
	cannot be moved. git config and git push -u meet this on .git/config. So does
	rm -rf on a folder with a denied file in it.

*No such file or directory*
	It looked for a file of the host's in /tmp, /run or /dev, which are the
	sandbox's own. Or it tried to create a held file; dash then says "Directory
	nonexistent". A held folder gives "File exists".

*Could not resolve host*, *Network is unreachable*
	There is no network. Or a program that ignores the proxy looked up a name that
	is not on the allowlist. curl may say "Couldn't connect to server".

*403 Forbidden*
	The proxy refused the host. The reply names the entry that is missing. For
	HTTPS, curl says "CONNECT tunnel failed, response 403".

*Connection reset by peer*
	A program that ignores the proxy used a port or an address that is not
	allowed, or the server is down.

*Connection refused*
	It connected to localhost, which is the sandbox's own. See *--connect*.

*Operation not permitted*
	It made a forbidden system call, often to start a sandbox of its own. See
	*--nested*. On macOS, every refused file and connection gives this error.

*Invalid cross-device link*
	It renamed a folder in a draft or an overlay, or a file from one grant to
	another. mv copes by copying.

If sbx refuses to start the command, its message begins with "sbx:" and gives the
cause and a fix. The status is 125.

# SCRIPTS AND WRAPPERS

A policy with *run.command* is a program if it starts with #!/usr/bin/env sbx. A
script can carry its own flags, in either of these forms:

```
#!/usr/bin/env -S sbx run -p read-only -- python3
#!/usr/bin/sbx run -p read-only -- /bin/sh
```

Such a line is split at spaces. Inside, the script is readable and
write-protected.

A wrapper on PATH may have the name of its tool. sbx passes over it to find the
real one. It also passes over a script that gives its own name to *sbx run* as
the command, if a later program has that name.
Inside any sandbox, a wrapper from *sbx wrap* runs the real tool under that
sandbox's rules: see *when_sandboxed* in *sbx-policy*(5).

*sbx run* refuses to make home writable as the project. A wrapper that is started
in home or above it runs with a warning, and that folder stays hidden.

# DRAFTS

At its first run, a draft notes the state of each file in the project. It gets its
own HEAD, refs and index in each repository there, submodules and nested ones too.
Nothing else is copied. Changes to other files on the host show through wherever
the draft has not written, though a live run may not see them.

Write grants outside the project stay real, and *diff* lists them. Two become
read-only instead, with a warning. One is a git directory outside the project, as
for a linked work tree. The other is the rest of the work tree, which *repo* and the
agents' policies grant. Commit after *apply*, or start the draft at the top of the
main work tree.

A draft is refused on macOS, with watch = "all", and wherever *keep_overlays*
cannot keep an overlay (see *sbx-policy*(5)). It is also refused for a project
that is another user's, is an overlay, has a mount below it, or holds the store.
Writes to an overlay or a scratch folder inside the project are not in the draft.

A draft differs from a real folder in these ways:

- A folder that was there before cannot be renamed. mv copes, and git mv fails.
- A file cannot be changed if its owner is not you, or its group is not your
  primary one.
- Hard links become separate files.
- A run ends by flushing the file system that holds the store.
- It is a file system of its own. In a subfolder of a work tree, sbx sets
  GIT_DISCOVERY_ACROSS_FILESYSTEM so that git still finds the repository.
- A change of times alone does not count as a change. But the draft then has its
  own copy, which conflicts with a later edit on the host.

*apply* keeps modes, modification times and holes. A file keeps the host's ACL, and
a new one gets its folder's default ACL. *apply* follows no link. It drops other
extended attributes, devices, FIFOs, sockets, and the setuid, setgid and sticky
bits. A path that is too long for the system stays in the draft, and the status is
then 1.

It first copies all contents to .sbx-apply-_name_ in the project, so a full disk
changes nothing. Then it renames each file into place. If it is killed, run it
again.

## Repositories in a draft

*apply* adds the draft's objects to a repository and removes none. It has git move
each ref from the value that the draft started with. The path .git stands for all
of a repository's refs and its index, which are applied together.

- If the host has moved a branch too, or has switched to it, the branch stays. The
  draft's becomes sbx/_name_, and any further one sbx/_name_-_branch_.
- If the draft has switched branch, the host follows, unless it has committed or
  switched too.
- If the host does not end up on the draft's commit, *apply* prints the git merge
  that brings the committed files, and does not write them. One that the draft has
  edited again stays in the draft: merge, and then apply once more.
- Otherwise what the draft has staged is staged, unless the host has staged another
  version.
- A commit that a deleted or rewritten ref would leave unreachable is kept as
  refs/sbx/_id_. So is the draft's value of a tag that both sides have moved.
- The draft's stashes go on top of the host's. Its reflogs are dropped, and so are
  its HEAD and index in a linked work tree that the host has.
- *apply* never removes a repository.

The refs stay in the draft, and the status is 1, if git finds the draft's objects
damaged, or if the draft is in the middle of a merge or a rebase.

*diff* and *apply* run the first git on PATH that the draft's runs could not write.
It never reads the draft's config, hooks, attributes or alternates, and runs no
hook or filter of yours either.

A draft keeps hard links to the objects that it started with, so git gc on the host
frees their room only once the draft is gone. If the store is on another file
system there are no links, and git gc can prune a commit that only the draft needs.

# NETWORK LOG

Each line of *--net-log* is one JSON object, with "host", "port", "protocol",
"allowed", "reason", "rule", "address", "allow_entry" and "time". The time is in
UTC, as 2030-01-31T23:59:59.123Z. Besides the proxy's own protocols, "protocol" may be:

*direct*
	A connection from a program that ignores the proxy.

*dns*
	A refused look-up. Its port is 0.

*forward*, *listen*
	A connection to a port of *--connect* or *--listen*. Its host is localhost.

*credential*
	A request that went on with its placeholder, because it used plain HTTP.

*tls*
	A tunnel that was closed at its TLS handshake. The name was not allowed, a
	credential's server could not be verified, or the client did not accept sbx's
	certificate.

The log is write-protected for the run. If a line cannot be written, sbx warns
once, and the run goes on.

# HOSTS

On Linux, sbx needs bubblewrap 0.6 or later, and unprivileged user namespaces.
*doctor* names each of the causes below. *run* does so where it can tell before the
launch.

*bubblewrap before 0.12*
	It may have CVE-2026-87766. A link that is swapped in during a launch can make
	it create a folder outside the sandbox. Install your system's update.

*Ubuntu 24.04*
	AppArmor refuses user namespaces to programs without a profile. The .deb
	installs one. It lets /usr/bin/sbx, and what that starts, make them, and
	confines nothing else. Or copy bwrap-userns-restrict from the
	apparmor-profiles package to /etc/apparmor.d, and reload AppArmor. That one
	is not enough for drafts and kept overlays.

*Docker*
	Start the container with *--security-opt* set to each of seccomp=unconfined,
	apparmor=unconfined and systempaths=unconfined. Drafts and kept overlays need
	the store on a volume.

*WSL*
	WSL1 has no namespaces. Convert it with wsl --set-version. Keep projects on the
	Linux side. Windows drives ignore case, which masks may not withstand.

# EXIT STATUS

*run* and *trace* exit with the command's status, or with one of these:

[[ *Status*
:< *Meaning*
|  1
:  bwrap itself failed, and said so
|  125
:  sbx failed, and the command did not start
|  126
:  the command cannot be executed
|  127
:  the command was not found
|  128+N
:  signal N ended it; 142 is the timeout

The other commands exit with 0 for success, 1 for a failure, and 2 for wrong
usage.

# CAVEATS

*Ctrl-C in a bash loop*
	On Linux, bwrap reports a signal as an exit status. bash goes on with a loop
	when a child exits with 130 instead of dying of SIGINT. The guard mends
	that with ptrace. Without ptrace or a guard, write *sbx run* ... *|| break*.

*Ctrl-Z in an editor or an agent*
	Such programs stop their own process group. That works if you started sbx from
	the shell's prompt, in a pipeline too. The prompt does not come back if a script or make started
	sbx, or with *limits.timeout* or *linux.require_landlock*.

*Cleaning up after Ctrl-C*
	On Linux the sandbox ends with the command. After Ctrl-C its children first get 5
	seconds to clean up, as pre-commit must. A second Ctrl-C ends them at once.

*A shell inside*
	A shell with job control cannot hand the terminal back to a process group
	outside. An interactive caller takes it back by itself. A script that reads
	the terminal afterwards needs *set -m*.

# FILES

*$XDG_CONFIG_HOME/sbx* (~/.config/sbx)
	Your named policies, in policies/, and the records of *trust*, in trusted.json.
	Every sandbox sees it as write-protected. Records that are damaged or of a
	newer version stop every run, since sbx could not tell what to protect.

*/etc/sbx/policies*
	Named policies for every user.

*$XDG_STATE_HOME/sbx* (~/.local/state/sbx)
	The store, with mode 0700. It holds drafts/, overlays/, overwritten/ (the copies
	that *draft apply --force* makes, which are yours to remove), agents/ (the state
	of coding agents), gnupg/ (for the add-on *gpg*), runs/ and guards/ (the sockets of
	live runs) and a version file. The first launch makes it.

	Every sandbox sees it as hidden. Only a grant that names a folder below it
	opens that folder. So *draft*, *clean* and *keep_overlays* fail inside a sandbox.

	A store that is damaged, newer, another user's, full or read-only gets an error
	with a fix. Nothing in it is removed, and a run that keeps nothing there still
	works.

If either variable is set, the usual place in home is protected too, because a
later run may lack the variable.

# ENVIRONMENT

*HOME*, *XDG_CONFIG_HOME*, *XDG_STATE_HOME*
	What ~ means, and where sbx's files are.

*HTTP_PROXY*, *HTTPS_PROXY*, *ALL_PROXY*, *NO_PROXY*
	The host's own proxy, which allowed connections go through. It must be an
	http:// one. An ALL_PROXY of another kind is refused, unless HTTP_PROXY or
	HTTPS_PROXY can serve in its place.

*NO_COLOR*
	No colour, even on a terminal.

No variable weakens or skips a sandbox.

# EXAMPLES

Find out why a build fails, and allow what it needs:

```
$ sbx trace --suggest more.toml -- make
$ sbx run -p more.toml -- make
```

Install packages, with only their registry in reach. Then make that the rule:

```
$ sbx run -p node -p net-npm -- npm install
$ sbx wrap -p node -p net-npm npm
```

An MCP server that reads one folder. Name this file as the server's command:

```
#!/usr/bin/env sbx
extends = ["read-only"]

[filesystem]
read = [{ path = "~/notes", optional = true }]

[run]
command = ["node", "/opt/notes-server/index.js"]
chdir = "/"
forward_signals = true
```

From a program, put sbx in front of the argument list. The policy can come on a
pipe. In Python:

```
import os, subprocess
reader, writer = os.pipe()
os.write(writer, b'extends = ["read-only"]')
os.close(writer)
subprocess.run(["sbx", "run", "-p", f"/dev/fd/{reader}", "--", "ls"],
               pass_fds=[reader], check=True)
```

In Go any thread may end, and would take the sandbox with it. So turn
*die_with_parent* off:

```
reader, writer, _ := os.Pipe()
writer.WriteString(`extends = ["read-only"]
run.die_with_parent = false`)
writer.Close()
cmd := exec.Command("sbx", "run", "-p", "/dev/fd/3", "--", "ls")
cmd.ExtraFiles = []*os.File{reader}
err := cmd.Run()
```

# SEE ALSO

*sbx-cookbook*(7), *sbx-policy*(5), *sbx-security*(7), *bwrap*(1)
