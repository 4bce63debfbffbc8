SBX(1)

# NAME

sbx - run a command in the operating system's sandbox, under a TOML policy

# SYNOPSIS

*sbx run* [_flags_] [*--*] _command_ [_argument_...]

*sbx run* [_flags_] *-c* _string_

*sbx* _policy-file_ [_argument_...]

*sbx* *trace*|*check*|*explain*|*doctor*|*init*|*import*|*wrap*|*list* ...

# DESCRIPTION

sbx reads a policy, checks its paths, and replaces itself with *bwrap*(1) on
Linux or *sandbox-exec*(1) on macOS. The command keeps its arguments, streams,
terminal and exit status. A restriction is enforced, or the command does not
start.

With no *--policy*, or only add-ons, the built-in *default* applies first: the
project is writable, secrets are denied, and there is no network. A policy in
the current folder is never used unasked. *sbx-policy*(5) describes the format.

The macOS backend is checked against a model of Seatbelt. It has not been run on
a Mac; *sbx doctor* tests it on one.

# COMMANDS

Each takes *-h*, *--help*. *sbx --version* prints the version.

## run

Runs the command, or without one the policy's *run.command*. Flags end at the
command.

*-c*, *--command* _string_
	Run _string_ with /bin/sh.

*--net-log* _file_
	Append each decision of the proxy as a line of JSON.

*--dry-run*
	Print bwrap's command line and the inner stage's steps, or the Seatbelt
	profile. Nothing is changed.

*--target* *linux*|*macos*
	With *--dry-run*, and for *check* and *explain*: the system to plan for.
	Paths are still resolved on this machine.

## trace

As *run*, fully enforced. Afterwards it lists on stderr the files, sockets and
hosts that were refused, each under its rule, and the lines that would allow
them. What a restriction refused is never suggested, nor is all of home or /.
Probes for files that do not exist are left out.

With no network, the command gets a proxy that refuses everything, so that the
names it wanted are seen. 32-bit programs are confined but not observed.

On macOS, refusals come from *log*(1), which needs an administrator's account
and may drop messages under load. sbx first causes a refusal of its own, and
does not start unless it sees that one. It stays as the command's parent, so
that the report comes before the prompt. A custom *profile* cannot be traced.

*--suggest* _file_
	Write the lines as a policy, to layer on with a second *-p*. The file must be
	new, empty or an earlier suggestion.

## check

Reports every error, and warns of what is valid but doubtful: a pattern that
matches nothing, an exception that cancels nothing, a voided grant, a write
grant on a single file, a writable folder on PATH or shell start-up file, a
socket that gives away the host, a restricted file with a second hard link, a
denied file that git tracks or does not ignore, and a rule that means less on
macOS.

*--strict*
	Fail on warnings too.

*--json*
	Print {"ok", "errors", "warnings"}. Each problem is {"file", "line",
	"column", "message", "fix"}. *explain*, *doctor* and *list* take it too.

## explain [_path_...]

Shows the effective policy: each path's access and rule, the network, the
variables removed, the limits, and whether a sidecar runs. With paths or hosts,
it gives each verdict, its rule, and the line that would change it.

With *--json* that is an array of {"path", "read", "write", "rule"} and {"host",
"port", "allowed", "rule"}. A rule is {"file", "line", "key", "entry"}, or null
for the baseline.

*--host* _host_[:_port_]
	A host to ask about. The port defaults to 443. No name is looked up.

## doctor

Checks the backend, user namespaces, Landlock and overlays with real launches.
Then it tries the policy's paths, variables, limits and refused hosts from
inside a sandbox, and prints what was expected beside what was observed. It
changes no file and contacts no other machine, so allowed hosts are not tried.

## init

Writes a starter policy, sbx.toml, for the toolchains that it sees in the
project. It never overwrites.

*-o*, *--output* _file_
	Where to write. *wrap* takes it too.

## import _file_

Prints sandbox-runtime's JSON settings as a policy with the same meaning. Each
setting that is not carried over is named on stderr; if that is a restriction,
nothing is printed.

## wrap [_flags_] _tool_

Writes an executable policy, by default ~/.local/bin/_tool_, that runs the real
tool under the flags. It pins the paths of the tool, of sbx and of the policies.
Relative paths in flags start wherever the wrapper is later run. It replaces
only a file that it wrote, and warns if PATH would not pick the wrapper.

## list

Lists the named policies, with their descriptions and where they come from.

# POLICY FLAGS

The flags are one more layer on top of the policies. Their anchored paths start
at the current folder, and expand ~ but no variable.

*-p*, *--policy* _name_|_file_
	A policy to layer on; repeatable. A value with a / or ending in .toml is a
	file or a pipe. A name is looked for among the built-in policies, then as
	_name_.toml in $XDG_CONFIG_HOME/sbx/policies, then in /etc/sbx/policies.

*--read*, *--write*, *--hide*, *--deny*, *--deny-write* _path_
	Add to that list of [filesystem]; repeatable.

*--net* *none*|*host*
	No network, or all of the host's.

*--allow-host* _host_
	Add to *network.allow*; repeatable.

*--env* _name_[=_value_]
	Keep a variable, or set it; repeatable.

*--timeout* _duration_
	Set *limits.timeout*.

*--project* _dir_
	Where a policy's relative paths start, in place of the current folder.

*--chdir* _dir_
	The command's working folder.

*--bwrap* _path_
	The bubblewrap to use. Otherwise sbx looks in /usr/bin, /bin, /usr/local/bin
	and NixOS's system folder, then in those PATH folders that only root can
	write and that lie outside the project and every writable place.

# SCRIPTS AND WRAPPERS

A policy with *run.command* is a program if it starts with #!/usr/bin/env sbx. A
script can carry its own flags, in either of these forms:

```
#!/usr/bin/env -S sbx run -p read-only -- python3
#!/usr/bin/sbx run -p read-only -- /bin/sh
```

Such a line is split at spaces. The script is readable and write-protected
inside. A wrapper on PATH may have the name of its tool: sbx passes over it to
find the real one, and inside, that name runs the real tool in the same sandbox.

# HOSTS

sbx needs bubblewrap 0.6 or later and unprivileged user namespaces. *run* names
these causes where it can tell before the launch; *doctor* always does.

*Ubuntu 24.04*
	AppArmor refuses user namespaces to programs without a profile. The .deb
	installs one that lets /usr/bin/sbx, and what it starts, make them, and
	confines nothing else. Or copy bwrap-userns-restrict from the
	apparmor-profiles package to /etc/apparmor.d, and reload AppArmor.

*Docker*
	Start the container with *--security-opt* set to each of seccomp=unconfined,
	apparmor=unconfined and systempaths=unconfined.

*WSL*
	WSL1 has no namespaces. Convert it with wsl --set-version. Keep projects on the
	Linux side: Windows drives ignore case, which masks may not withstand.

# EXIT STATUS

*run* and *trace* exit with the command's status, or 128+N for signal N; with
125 for a failure of sbx's own, 126 if the command cannot be executed, and 127
if it is not found. If bwrap itself fails, it says so and exits with 1.

The other commands exit with 0, with 1 for a failed check, and with 2 for wrong
usage.

# CAVEATS

On Linux, bwrap reports a signal as an exit status, and bash goes on with a loop
when a child exits with 130 instead of dying of SIGINT. To stop a bash loop
around sbx with Ctrl-C, write *sbx run* ... *|| break*.

A shell with job control inside cannot hand the terminal back to a process group
outside. An interactive caller takes it back by itself; a script that reads the
terminal afterwards needs *set -m*.

# ENVIRONMENT

*HOME*, *XDG_CONFIG_HOME*
	What ~ means, and where named policies are.

*HTTP_PROXY*, *HTTPS_PROXY*, *NO_PROXY*
	The host's own http:// proxy. Allowed connections go through it.

*NO_COLOR*
	No colour, even on a terminal.

No variable weakens or skips a sandbox.

# EXAMPLES

Find out why a build fails, and allow what it needs:

```
$ sbx trace --suggest more.toml -- make
$ sbx run -p default -p more.toml -- make
```

Install packages, with only their registry in reach; then make that the rule:

```
$ sbx run -p node -p net-npm -- npm install
$ sbx wrap -p node -p net-npm npm
```

A CI job that fails on a doubtful policy, and cannot hang:

```
$ sbx init
$ sbx check --strict -p sbx.toml
$ sbx run -p sbx.toml --timeout 30m -- make test
```

A coding agent, with its own state, its key and its service:

```
# agent.toml
extends = ["default", "net-github"]

[filesystem]
write = [{ path = "~/.agent", create = true }]
deny_write = ["./.mcp.json", "./.github"]

[network]
allow = ["api.example.com"]

[env]
keep = ["AGENT_API_KEY"]
```

An MCP server that reads one folder. Name this file as the server's command:

```
#!/usr/bin/env sbx
extends = ["block-secrets"]

[filesystem]
hide = ["~"]
read = [{ path = "~/notes", optional = true }]

[run]
command = ["node", "/opt/notes-server/index.js"]
chdir = "/"
forward_signals = true
```

From a program, sbx is a prefix to the argument list, and the policy can come on
a pipe. In Python:

```
import os, subprocess
reader, writer = os.pipe()
os.write(writer, b'extends = ["read-only"]')
os.close(writer)
subprocess.run(["sbx", "run", "-p", f"/dev/fd/{reader}", "--", "ls"],
               pass_fds=[reader], check=True)
```

In Go, where any thread may end, and would take the sandbox with it:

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

*sbx-policy*(5), *sbx-security*(7), *bwrap*(1)
