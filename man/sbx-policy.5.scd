SBX-POLICY(5)

# NAME

sbx-policy - the format and meaning of an sbx policy

# DESCRIPTION

A policy is a UTF-8 TOML file. Every key is optional, and an unknown one is an
error. One value may stand for a list of one.

An empty policy is the baseline: the system is readable; only a private temp
folder and /dev/shm are writable; there is no network, and no host socket,
device or process in reach; the environment is passed on.

```
version = 1
description = "Build and test"
extends = ["block-secrets"]

[filesystem]
write = [".", { path = "~/.cache/ccache", create = true }]
hide = ["~/Documents"]
deny_write = ["Cargo.lock", "./.github"]
deny = ["*.{sqlite,db}", "!fixture.db"]

[network]
allow = ["example.com", "*.example.org:8443"]

[linux.limits]
memory = "4GiB"
```

*version*
	1, the only format so far. A newer one is refused.

*description*
	Shown by *sbx list*.

*extends*
	Names, or files relative to this one.

Any of the five tables below may also stand under *linux* or *macos*, as in
\[macos.filesystem], to apply on that system only.

A JSON Schema for editors is installed as share/sbx/policy.schema.json.

# LAYERS

The order is *extends*, the file, its tables for this system, later *--policy*
values, and the flags. A file loads once, where it is first named.

Lists append and other values replace. An explicit [] for *read*, *write*,
*scratch* or *overlay* clears what was inherited.

# [filesystem]

## Grants

A grant covers a path and all below it, and the deepest one decides. On the same
path the later layer wins. Within a layer, *write* with *read* is *write*, and
any other pair is an error.

*read*
	Readable, and not writable.

*write*
	Readable and writable.

*hide*
	Unreadable, but for grants below it. With hide = ["/"], extend *system*.

*scratch*
	An empty, writable folder that is thrown away.

*overlay*
	The folder's real contents; writes are thrown away. Before bubblewrap 0.11 it
	becomes *read*, with a warning.

On Linux /tmp, /run, /dev and /proc are the sandbox's own, even under a grant on
/, and so is an empty, writable $XDG_RUNTIME_DIR. A grant at or below /tmp or
/run names the host's. A project there, with its work tree, is readable unless
hidden. No rule can be placed in /proc or /dev, other than in /dev/shm.

## Restrictions

A restriction only ever takes access away, and wins over every grant. A refused
read or write fails with an error.

*deny_write*
	No changing, replacing, moving or deleting.

*deny*
	That, and no reading.

In each list the last entry that covers a path decides, and !_path_ is an
exception. An exception grants nothing. It cancels only earlier entries of its
own file and of the files that this extends; a flag's cancels those of every
layer. An any-depth exception never reopens part of a restricted folder.

Loaded policy files, the folders of named policies, sbx and its backend are
always write-protected. A folder or link that leads to a restricted path cannot
be moved or removed.

## git

*git* is one of these. It applies to the work trees around the project and to
those that a write grant names, with their submodules and linked work trees, but
not to other repositories further down.

"commit"
	The default. Adding and committing work. The hooks, *core.hooksPath*, the
	config and the files that it includes are write-protected, so commands that
	store settings, such as git remote add, fail. A missing hooks folder is made.

"read-only"
	All of the git directory is write-protected.

"write"
	Nothing is protected.

A git directory outside the work tree is opened only if it points back at that
work tree. git add -A fails on a denied file that git does not ignore.

## Paths

Relative paths start at the project: *--project*, or else the current folder.

An entry may use ~, $NAME, ${NAME}, ${NAME:-fallback}, ${project},
${policy_dir}, and ${repo}: the nearest enclosing git work tree that is not home
or above, or else the project. An unset or empty variable is an error.
Substituted text is never a pattern.

The wildcards are \*, ?, [a-z], {a,b} and \*\*; a backslash escapes one. They match
dotfiles and ignore .gitignore. A restriction also covers its own spelling, so
app/[id]/key works. A final / or /\*\* changes nothing.

A restriction that is one name, such as .env or \*.pem, or that starts with \*\*/,
is *any-depth*: it matches throughout the project and the outermost enclosing
work tree that is not home or above. Every other entry, and every grant, is
*anchored*.

A grant's pattern, and on Linux any pattern, covers what exists at launch. The scan for it follows no
link, and enters neither /proc, /sys and /dev nor a denied or hidden folder. A
folder that it cannot list, but that the command could, is restricted whole.

A restriction on a link covers its target. If a pattern found the link, that
holds only for a file, except for a plain name at the project's top. A grant's
wildcard passes over links. A link in the project or in a writable place could
have been planted: an exception never follows it, and a grant that it would lead
to something new is an error.

A missing path that the command could create is *held*, so that it cannot, if an
anchored restriction names it without wildcards or braces. A plain name in
*deny_write* is held at the project's top. On Linux an empty folder stands there
during the run.

An entry may be a table, of *path* and these:

*optional*
	A missing grant, socket or device is skipped instead of being an error; a
	missing restriction is not held; an unset variable drops the entry.

*create*
	For a grant: make the folder.

*fallback_env*
	For an overlay: the name of a variable, which is pointed at a private temp
	folder if the path is missing or overlays are not available.

# [network]

*mode*
	"none", "allowlist" or "host". A non-empty *allow* switches to "allowlist".
	"none" drops the earlier *allow*, *connect* and *listen*. "host" with any
	*deny* is an error.

*allow*, *deny*
	Hosts. example.com is that name on ports 80 and 443; \*.example.com is its
	subdomains only; :_port_ or :\* sets the port. Addresses and CIDR ranges work
	too. *deny* wins, on every port unless it names one.

*connect*
	Ports of the host's loopback that are reachable inside.

*listen*
	Ports inside that are published on the host's loopback. One that is in use is
	an error.

*sockets*
	Host Unix sockets, or folders of them, that may be connected to.

Under an allowlist, the only way out is sbx's proxy, which speaks HTTP, CONNECT
and SOCKS5 on one port. HTTP_PROXY, HTTPS_PROXY and ALL_PROXY name it, in both
cases. NODE_USE_ENV_PROXY is set for Node, and GIT_SSH_COMMAND for git over ssh,
which overrides core.sshCommand. NO_PROXY keeps the sandbox's own loopback
direct. A refusal is a 403 that names the entry that is missing.

A name is looked up only once it is allowed, in /etc/hosts and DNS, with no
search domains. It may lead to a private address only if it is listed exactly or
that range is allowed; to loopback only if that address or localhost is listed;
and to a link-local or cloud metadata address only if that address is listed. A
TLS hello for a refused name closes the tunnel.

The proxy takes 8,192 connections, and 64 KiB for a request's head or a TLS
hello. Each step of a handshake may take 30 seconds; an open stream has no
timeout.

# [env]

For each variable the last layer that matches it decides. Within a layer, *set*
outranks *keep*, and *keep* outranks *unset*.

*inherit*
	If false, only PATH, HOME, USER, LOGNAME, SHELL, TERM, COLORTERM, NO_COLOR,
	PWD, TMPDIR, TZ and the locale are passed on.

*unset*, *keep*
	Names, with wildcards.

*set*
	A table of names and values.

An inherited TMPDIR that the command could not use is replaced.

# [limits]

A limit that cannot bind on this host is an error. A size is bytes, or has a
unit: K, M, G, T and KiB to TiB are powers of 1,024, and KB to TB of 1,000. A
time is seconds, or has units, as in "1.5h" or "1m30s".

*timeout*
	Wall clock. The caller sees SIGALRM, which a shell shows as 142.

*cpu*, *memory*, *file_size*, *open_files*
	For each process. *memory* counts private writable memory, so that runtimes
	which reserve address space still work.

*tmp_size*
	For each of /tmp, /dev/shm and the scratch folders; not for overlays. Needs
	bubblewrap 0.7.

*processes*
	Processes and threads in the sandbox. It does not bind root.

# [run]

*command*
	For an executable policy: a program and its first arguments. The program may
	start with ~ or a variable.

*chdir*
	The working folder. One that the policy makes unreadable is an error.

*keep_fds*
	Descriptors to pass on. Beyond these and 0 to 2, pipes pass and all else is
	closed. A folder is refused.

*nested*
	Lets the command make sandboxes of its own. See NESTING in *sbx-security*(7).

*forward_signals*
	TERM, HUP, INT, USR1 and USR2 sent to the PID reach the command. Otherwise
	they end the sandbox at once, except that on a terminal INT is left to
	Ctrl-C. On Linux this needs ptrace.

*die_with_parent*
	If true, the default on Linux, the sandbox ends with the _thread_ that
	started it. If false, it lives as long as its own PID.

# [linux]

*devices*
	Host devices to add, such as "/dev/dri".

*bwrap*
	The bubblewrap to use.

*require_landlock*
	Refuse to run wherever Landlock cannot give all of its isolation.

# [macos]

*mach_services*
	More Mach services to allow.

*extra_rules*
	Whole SBPL allow and deny rules, placed before the restrictions.

*profile*
	A whole profile in place of the generated one, with none of sbx's own
	protections. It is an error beside any rule that it would void.

# BUILT-IN POLICIES

None holds a path or needs the sidecar, but for the *net-* ones. One that would
make home writable is refused. Their text is installed in share/sbx/policies.

*block-secrets*
	Denies .env files, keys, credential files, secrets/ and the credential stores
	in home, and unsets secret-looking variables. It spares templates such as
	.env.example, CA bundles, node_modules and site-packages.

*default*
	*block-secrets*, and the project is writable.

*read-only*, *source-only*, *docs-only*
	*block-secrets*, with nothing writable; only source, test and doc folders;
	only doc folders and top-level Markdown.

*strict*
	*default*, with home hidden but for common toolchains, a clean environment,
	and git = "read-only".

*system*
	The least that programs need under hide = ["/"].

*node*, *python*, *rust*, *go*, *cpp*
	Add-ons: the toolchain's folders, and its caches as overlays, which work but
	cannot be poisoned. To download crates or Go modules, ~/.cargo or ~/go must
	exist, and overlays must be available.

*net-npm*, *net-pypi*, *net-crates*, *net-go*, *net-github*
	Add-ons: that service's public hosts.

# LINUX AND MACOS

The macOS backend is checked against a model, and has not been run on a Mac.

[[ *Subject*
:[ *Linux*
:[ *macOS*
|  Restriction patterns
:  cover what exists at launch
:  also cover later files, and ignore case
|  Missing, held path
:  an empty folder
:  it and its missing parents cannot be made
|  Private folders
:  /tmp, /run, /dev, /proc
:  only $TMPDIR, swept by a later run
|  scratch, overlay
:  as written
:  hide and read, with a warning
|  Loopback
:  the sandbox's own
:  the host's: needs connect or listen
|  listen
:  host's loopback only
:  the LAN sees it; only under [macos.network]
|  Own Unix sockets
:  anywhere writable
:  in $TMPDIR
|  Limits
:  all
:  timeout, file_size, open_files
|  Background processes
:  end with the run
:  may outlive it
|  die_with_parent
:  true by default
:  false by default
|  Nesting
:  yes
:  no
|  trace
:  watches system calls
:  reads the system log, as an administrator
|  Restricted paths
:  50,000
:  about 60 kB of names, with no control characters

# LIMITS ON INPUT

These are refused: a file over 1 MiB; TOML nested over 64 deep; *extends* over 16
deep, or in a cycle; over 10,000 entries; an entry over 16 KiB, or with over
1,000 brace expansions; some 300,000 expansions in all; a scan of over 10
million files; over 50,000 separately restricted paths.

# SEE ALSO

*sbx*(1), *sbx-security*(7)
