SBX-POLICY(5)

# NAME

sbx-policy - the format and meaning of an sbx policy

# DESCRIPTION

A policy is a TOML file that says what a command may do. *sbx*(1) defines the
terms.

```
extends = ["default"]

[filesystem]
write = [{ path = "~/build", create = true }]
deny_write = ["Cargo.lock", "./.github"]
deny = ["*.{sqlite,db}", "!fixture.db"]

[network]
allow = ["example.com", "*.example.org:8443"]

[linux.limits]
memory = "4GiB"
```

An empty policy leaves the system, your home and the environment readable. Only
a private temp folder is writable, and no network, socket, device or process of
the host's is in reach. It blocks no secret, so most policies extend *default*
or *block-secrets*.

Each key below stands with an example, which shows its type. Unless a default is
given, a list is empty, a switch is false, and any other key is unset. One value
may stand for a list of one. An unknown key is an error. A table may also stand
under *linux* or *macos*, for that system only. share/sbx/policy.schema.json is
a schema for editors.

*version* = 1
	The format. 1 is the default, and the only one.

*description* = "Build and test"
	Shown by *sbx list*.

*add_on* = true
	If every *--policy* has this, *default* or the trusted policy is loaded
	first. It is not inherited.

*extends* = ["default", "../base.toml"]
	The policies to load first: names, or files relative to this one.

The layers are *extends*, the file, its tables for this system, each later
*--policy*, and the flags. A later layer adds to lists and replaces other
values. [] clears *read*, *write*, *scratch* or *overlay*. A file loads once,
where it is first named.

A name means _name_.toml in ~/.config/sbx/policies, then in /etc/sbx/policies,
then the built-in. *default*, *block-secrets*, builtin:_name_ and a policy's own
name mean the built-in. No file of yours changes what a built-in extends.

# [filesystem]

A grant covers a path and all below it. The deepest one decides, and on one path
the later layer. See PATHS and ENTRY OPTIONS.

*read* = ["~/notes"]
	Readable.

*write* = ["."]
	Readable and writable.

*hide* = ["~/Documents"]
	Unreadable, but for grants below it. With hide = ["/"], extend *system*.

*scratch* = ["build"]
	An empty, writable folder that is thrown away. Tracked files there look
	deleted.

*overlay* = ["~/.ccache"]
	Writable, and the writes are thrown away. It becomes *read*, with a warning,
	if it cannot be mounted, is another user's, or has a mount below it.

On Linux the sandbox has its own /tmp, /run, /dev, /proc and $XDG_RUNTIME_DIR. A
grant in /tmp or /run names the host's. No rule can lie in /proc or /dev, but
for /dev/shm. sbx opens make's jobserver for the command.

A restriction wins over every grant, and the folders that lead to it cannot be
moved. The loaded policies, sbx and its backend are always write-protected. An
entry that starts with ! is an _exception_. It grants nothing, and cancels
earlier entries of its own file and of those that it extends. In a flag, it
cancels those of every layer.

*deny_write* = ["Cargo.lock"]
	Cannot be changed, moved or deleted.

*deny* = ["\*.key", "!public.key"]
	Cannot be read either.

A missing, restricted path is _held_, so that the command cannot create it. That
takes a path with no wildcards or braces, or in *deny_write* a plain name, which
is held at the project's top. On Linux a socket stands there during the run, or
an empty folder if the name has no dot or ends in /. To create that file
meanwhile, remove the socket, or save by a rename.

*quarantine* = [".vscode/{tasks,launch}.json"]
	Files that programs outside run unasked, from the top of the project and of
	the work tree, with no wildcards. One that is in HEAD stays writable, and is
	named at the end if it has changed. An untracked one is write-protected,
	unless *deny_write* has an exception. A new one is renamed to
	_name_.quarantined at the end, even if it was you who made it. In a draft
	nothing is renamed, and with watch = "none" a missing file is not covered.

*git* = "read-only"
	"commit", the default, protects what git runs: see *sbx-git*(7). "read-only"
	protects the whole git directory, and "write" nothing.

*watch* = "all"
	On Linux a rule is lost when the host replaces its file. With "known", the
	default, the guard puts it back. It also covers editors' copies of a denied
	file, and a named path that the host makes later. "all" adds every later
	match of a pattern. With "none" the guard stays only if it has other work.

	If a rule cannot be put back, as when the project is moved, the run ends
	with status 137. No grant is put back, so a replaced hidden folder is closed
	whole.

*keep_overlays* = true
	Keep what is written to overlays and their fallbacks, for the project's
	later runs that set this too. Until *sbx clean*, a kept file hides the real
	one, and no pattern covers it. Runs that overlap share the writes, but a
	draft only reads them. They are not flushed, so clean them after a power
	failure. A store on overlayfs, FUSE or a network keeps only fallbacks.

# [home]

A _private home_ hides your files, and shows what your programs need in order to
run as they do outside. *private-home* has the lists, and says what sbx adds by
itself. *--read '~'* shows home again, without the denied secrets. These keys
take braces, and no wildcards.

*hide* = ["~"]
	Folders to hide, unless a grant is on them or above them.

*show* = ["~/.zig", ".zigversion"]
	Paths to show, read-only. A bare name is looked for in each folder above the
	work tree. An entry may have *if_contains*, or *format* and *keep_keys*.

*cache* = ["~/.cache"]
	Where the work tree's own, writable cache stands. It lasts until *sbx
	clean*, unless the run cannot write the whole project. An entry may have
	*env*, and with *if_program* that applies only if PATH has the program.

*shared* = ["~/.config"]
	Folders that are never shown whole.

*installation_marks* = ["pyvenv.cfg"]
	The folder above a program's is shown whole if it has one of these.

*installation_parts* = ["lib"]
	Otherwise these parts of it are, unless it is in a project.

*project_marks* = [".git"]
	A folder with one of these is a project, in which no link is followed.

# [network]

*mode* = "host"
	"none", the default, drops earlier hosts and ports. *allow* switches to
	"allowlist". "host" is all of the host's network, and an error beside *deny*
	or a credential.

*allow* = ["example.com", "\*.example.org", "example.net:22", "192.0.2.0/24"]
	Names, subdomains, addresses and ranges. The ports are 80 and 443, unless
	one or \* is given.

*deny* = ["ads.example.org"]
	Hosts to refuse, on every port unless one is given. It wins over *allow*.

*connect* = [5432]
	Ports of the host's loopback to reach as localhost, which is otherwise the
	sandbox's own.

*listen* = [5173]
	Ports to publish on the host's loopback.

*sockets* = ["/run/postgresql"]
	Unix sockets of the host's to reach, or folders of them.

The proxy speaks HTTP, CONNECT and SOCKS5. sbx sets the usual proxy variables,
and GIT_SSH_COMMAND, which overrides core.sshCommand. Only an allowed name is
looked up, with no search domains. If it leads to a private address, it must be
listed exactly, or its range be allowed; 198.18.0.0/15 counts as public, since
some VPNs answer from it. A loopback, link-local or cloud metadata address must
itself be listed. The proxy takes 8,192 connections, and 64 KiB and 30 seconds
for each step of a handshake. An open stream has no timeout.

On Linux, programs that ignore the variables reach the same hosts over TCP. That
needs the modules nf_tables, nft_chain_nat and nft_redir. /etc/resolv.conf and
/etc/hosts are then sbx's own, the last 16,384 names have fake addresses in
28.255.128.0/18, and ports 53 and 61080 are taken. A refused connection is
accepted and then reset, so nc -z succeeds. The host's own proxy serves only
ports 80 and 443. Where this cannot be had, sbx also sets the proxy for Yarn and
the JVM.

# [credentials]

A _credential_ is a key that the command can use, but not read. Its variable
holds a placeholder, "sbxplaceholder" and 26 digits, after any well-known
prefix. The proxy puts the value in its place, in headers to the listed hosts,
and never in a URL or a body. The table is named for the variable, as in
\[credentials.GH_TOKEN], and replaces an earlier one whole.

*hosts* = ["api.github.com"]
	Required. These are allowed too. Plain HTTP gets the value only on the
	host's loopback: list "localhost:8080", and *connect* to it.

*file* = "~/.config/token"
	Take the value from this file, which is denied, and not from the variable.

*optional* = true
	Without a value, go on, with the hosts closed.

*headers* = ["X-Key"]
	The headers that get the value. The default is Authorization, Api-Key,
	ApiKey, X-Api-Key, X-Api-Token, X-Auth-Token, X-Access-Token,
	X-Goog-Api-Key, Private-Token, Job-Token, Deploy-Token, X-Vault-Token,
	X-NuGet-ApiKey and X-JFrog-Art-Api. A server may quote any other.

*requests* = ["GET /repos/me/app/\*\*"]
	The only requests to these hosts and ports, while the credential has a
	value. \* stands for any method or within one name, and \*\* for any names.
	The path is normalised first. A request is refused if it is ambiguous,
	overrides its method, or carries another key. Replies lose their cookies.
	What the query or body asks for is not limited.

*url_env* = ["GH_HOST"]
	Variables with the tool's URL. The launch warns if one names another host.

The proxy ends TLS for these hosts, with a certificate authority that lasts for
the run. SSL_CERT_FILE, NODE_EXTRA_CA_CERTS and the like name a file with that
and your roots; *sbx explain* lists them. On Linux the file is
/dev/.sbx/roots.crt, or under *nested* /run/.sbx/roots.crt. To trust a private
root, name it in one of those variables, which outrank a tool's own setting. On
macOS the system's roots are /etc/ssl/cert.pem.

Only HTTP/1.1 and WebSockets pass. Client certificates, pinning and keys that
sign requests do not work. Nor do clients that ignore those variables, such as
the JVM, Debian's wget and Go on macOS.

# [env]

The last layer that matches a name decides. Within one, *set* outranks *keep*,
and that outranks *unset*.

*inherit* = false
	Pass on only PATH, HOME, USER, LOGNAME, SHELL, TERM, COLORTERM, NO_COLOR,
	PWD, TMPDIR, TZ and the locale. The default is true.

*unset* = ["AWS\_\*"]
	Names to remove. A token in git's own variables goes by the name
	GIT_CONFIG_AUTH.

*keep* = ["DATABASE_URL"]
	Names to pass on.

*set* = { CI = "1" }
	Names and values.

*unset_secrets* = true
	Also remove a variable that holds a URL with a password, a private key, or a
	well-known token.

*keep_address* = ["\*\_INDEX_URL"]
	Of these, remove only the login, so that a package manager keeps its
	registry.

# [limits]

A limit that the host cannot enforce is an error. A bare number is seconds or
bytes. K and KiB are 1,024, and KB is 1,000.

*timeout* = "1m30s"
	Time on the clock.

*cpu* = "10m"
	CPU time, for each process.

*memory* = "4GiB"
	Private writable memory, for each process.

*file_size* = "1GiB"
	The largest file.

*open_files* = 1024
	Open files, for each process.

*tmp_size* = "2GiB"
	The size of each of /tmp, /dev/shm and the scratch folders, but not of
	overlays.

*processes* = 500
	Processes and threads in the sandbox. It cannot limit root.

*total_memory* = "8GiB"
	Memory for the whole sandbox, through systemd. The process that exceeds it
	dies alone.

*cores* = 0.5
	CPU for the whole sandbox, through systemd.

# [run]

*command* = ["~/bin/tool", "--quiet"]
	What an executable policy runs.

*chdir* = "src"
	The working folder. The default is the current one.

*keep_fds* = [3]
	Descriptors to pass on, besides 0, 1, 2 and pipes.

*nested* = true
	Let the command make sandboxes. See NESTING in *sbx-security*(7) for the
	price.

*forward_signals* = true
	Pass on TERM, HUP, INT, USR1 and USR2, which otherwise end the sandbox. On
	Linux this needs ptrace, without which a built-in's key yields.

*die_with_parent* = false
	End with the _thread_ that started sbx. The default is true on Linux.

*when_sandboxed* = "inherit"
	Inside a sandbox on Linux, run *command* with none of this policy. The
	default, "refuse", needs a sandbox that allows nesting.

# [toolchain]

This tells *init* and *trace* when to suggest a named add-on. It changes no
sandbox.

*project_files* = ["build.zig"]
	Files at a project's top.

*programs* = ["zig"]
	The toolchain's programs.

*network* = "net-github"
	The add-on for its registry.

# [linux]

*devices* = ["/dev/dri"]
	Host devices to add.

*bwrap* = "/opt/bin/bwrap"
	The bubblewrap to use. The default is the system's, or else one on PATH that
	only root can write.

*require_landlock* = true
	Refuse to run without all of Landlock's isolation.

*shared_proc* = true
	Use the host's /proc where a fresh one is refused. The host's processes then
	show, and ps and kill disagree.

# [macos]

*mach_services* = ["com.apple.FSEvents"]
	More Mach services. *sbx-cookbook*(7) lists those that tools need.

*extra_rules* = ["(allow ipc-sysv-shm)"]
	Seatbelt rules, placed before the restrictions.

*profile* = "(version 1) (allow default)"
	A whole profile, with none of sbx's protections.

# PATHS

[[ *Entry*
:< *Matches*
|  .env, \*.pem, secrets/
:  that name at any depth; in a grant, only at the top
|  ./.env, config/key, secrets/\*\*
:  that path, from the project's top
|  \*\*/config/key
:  that path, at any depth
|  src/\*\*/\*.{db,sql}, key[0-9], key?
:  as in a shell, dotfiles included
|  ~/.ssh, /etc/x
:  in home; absolute
|  $DATA/x, ${DATA:-~/data}
:  by a variable; an unset one is an error
|  ${project}, ${policy_dir}
:  the project; this file's folder
|  ${repo}, ${repo_id}
:  the nearest work tree, or the project; a unique name for it
|  ${git_dir}
:  in a restriction, the shared git directory

"Any depth" means throughout the project and the outermost work tree around it,
never home. For an executable policy that starts in /, it means in the granted
folders. Each alternative in braces has its own depth. A folder covers all that
is in it, and an any-depth exception never reopens part of one. A backslash
escapes a wildcard, and a restriction also covers its own spelling. One that is
just a variable covers each path of a list with colons.

Patterns are matched at launch. The scan follows no link and enters no denied
folder, so *--deny ./mnt* gets past a mount that hangs. What it cannot look at
is closed, or stops the launch.

A restriction on a link covers its target. If a pattern found the link, that
holds only for a file, or for a plain name at the project's top, and never for
the system's public files. A restricted folder does not cover the targets of its
links, and a wildcard does not pass through one: name such a link itself. A link
in a writable place may have been planted, so no exception follows it, and a
grant that it would lead elsewhere is an error.

A policy may have 1 MiB and 10,000 entries, scan 10 million files, and restrict
50,000 paths.

# ENTRY OPTIONS

An entry may be a table, with *path* and options. In a restriction, *path* may
be a list.

*optional* = true
	Skip the entry if its variable is unset, and a grant if its path is missing.
	Do not hold a missing restriction.

*create* = true
	Make a granted folder.

*not_home* = true
	Refuse a grant that would hold home.

*env* = ["DIR", "OPTS=--cache={} $OPTS"]
	Set these to the granted path, for which {} stands, unless *env.set* sets
	one of them.

## Of an exception

*if_contains* = "pyvenv.cfg"
	Spare only a folder that has this file.

*committed* = true
	Spare only a file of up to 32 MiB whose bytes HEAD has, since git would show
	them anyway. A restricted folder that holds one can be listed and written,
	and files made there later are open.

*if_public* = true
	With *committed*: only if it holds no private key or token.

*source_code* = true
	Spare only source code that is committed, or saved after a commit that had
	it. A new file of a compiled language counts too, beside committed ones,
	unless git ignores it. After git gc, an edit is denied until you save it
	again.

## Of an overlay

*fallback_env* = "ZIG_CACHE"
	If the path is missing or cannot be an overlay, point these at a private
	_fallback_ folder.

*fallback_files* = { config = "~/.zig/config" }
	What a fallback starts with.

*read_only* = ["bin"]
	Folders in it that cannot be written or made.

*cache* = true
	The overlay is a tool's cache. It is optional, and a variable may have moved
	it. In the project, its writes are real. A shared folder such as /tmp gets
	the fallback. So does a hidden one, unless it lies in ~/.cache, or deeper in
	the private home under its usual name.

*registry* = "ziglang.org"
	The host that fills the cache. Without overlays, the real cache stays
	read-only, unless the run could refill the fallback: it needs this host, or
	a network and *keep_overlays*.

*private* = true
	The cache holds more than downloads, so the work tree's own cache serves in
	its place.

*downloads* = ["repo\*"]
	The names in a private cache that the own one starts with.

*env_file* = "~/.config/go/env"
	NAME=VALUE lines that give the path's unset variables.

## Copies of settings

A denied file, such as ~/.npmrc, can be shown as a read-only copy with only some
keys. Its URLs have no login or query, and a value that looks like a token is
left out. Any other secret under a listed key stays. *sbx explain* names what is
missing. There is no copy of a tracked file, or of one that a plain *deny*
covers too.

*keep_keys* = ["registry.\*", "!\*.token", "\*={true,false}"]
	Patterns for keys, with their parents before them. Case is ignored, - is \_,
	and the last match decides. _key_=_word_ keeps only such words. A value of
	just ${NAME} stays if the command gets NAME. The entries for one file add
	up, so yours needs only the path and more keys.

*format* = "yaml"
	Or "npmrc", "ini", "properties", "json", "xml", "toml" or "dotenv". In XML,
	keys start below the root, and an attribute named key names its element.

*proxy_keys* = ["proxy"]
	More keys, unless sbx's proxy goes through the host's.

*if_secret* = true
	Deny only a file that has something to leave out.

*if_denied* = true
	Deny nothing, and show a copy of what another entry denies.

On macOS the copy lies elsewhere, and *fallback_env* or *fallback_files* must
name it.

## Files in a granted folder

*files* = [{ name = "./", link = "~/.tool/{skills,rules}" }]
	Brings your set-up into a folder that a grant creates in the store, at each
	launch. Each entry has a *name*, and one of *link*, *copy*, *text* and
	*seed*. Missing paths are skipped.

A *link* leads to the first path that exists, which is shown read-only unless
*show* is false. A name that ends in / gets one to each. With *adopt*, the
newest file at the name or at these paths is first moved to the target. What
else a command has put there becomes _name_.replaced-_number_.

*copy* and *text* of one name are joined, and write-protected unless each is
*writable*. With a *format* of "json" or "toml", they are laid over the file's
settings: those of *keep_keys*, but for secrets. *seed* copies only while the
file is missing.

# BUILT-IN POLICIES

*sbx show* _name_ prints each, with comments on its tools. A copy means the same
as the original.

*block-secrets*
	Denies .env files, keys and secrets/ in the project, and the credential
	stores in home. It unsets variables that look secret. It spares templates,
	packages, source code, committed fixtures, and committed files with doubtful
	names, such as .envrc.

*default*
	*block-secrets* and *private-home*, a writable project, and a *quarantine*
	list.

*read-only*, *source-only*, *docs-only*
	The same, but nothing, or only source or doc folders, can be written.

*strict*
	*default*, with a clean environment and a read-only git directory.

*system*
	The least that programs need under hide = ["/"].

*claude*, *codex*, *gemini*, *opencode*
	*default* and *repo*, the agent's hosts, and its keys as credentials. See
	*sbx-cookbook*(7).

The rest are add-ons:

*private-home*
	Hides home, other users' homes and /media, but for toolchains and git's
	settings.

*repo*
	The whole work tree is writable.

*dotenv*
	Each denied .env is a copy with only harmless values. A build could bake its
	placeholders in.

*protect-settings*
	Locks in place of a quarantine, on whole folders. git cannot check out a
	change to one.

*ssh*, *gpg*
	The command can use every key in that agent, and read none.

*node*, *python*, *rust*, *go*, *cpp*, *java*, *ruby*, *php*, *dotnet*
	Settings without tokens, and caches as overlays, so that they work but
	cannot be poisoned.

*net-npm*, *net-pypi*, *net-crates*, *net-go*, *net-maven*, *net-rubygems*, *net-packagist*, *net-nuget*, *net-github*
	That service's public hosts.

# ON MACOS

- Restrictions go by name and ignore case. They cover later files, and need no
  guard. They may have about 60 kB of names.
- git's config and hooks, and untracked files of *quarantine*, are
  write-protected.
- Only $TMPDIR is private, and the command's sockets go there. XDG_CACHE_HOME
  names its own cache.
- *scratch* becomes *hide*, and *overlay* *read*. There are no drafts, nesting
  or *sbx allow*.
- Loopback is the host's, and needs *connect* or *listen*. The LAN sees a
  listener, so that key must stand under \[macos.network].
- Only programs that use the proxy variables reach the allowlist. The proxy
  wants a password, which the JDK sends only with an Authenticator.
- The limits are *timeout*, *file_size* and *open_files*. Background processes
  may outlive the run.

# SEE ALSO

*sbx*(1), *sbx-git*(7), *sbx-cookbook*(7), *sbx-security*(7)
