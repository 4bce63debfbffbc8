SBX-POLICY(5)

# NAME

sbx-policy - the format and meaning of an sbx policy

# DESCRIPTION

A policy is a TOML 1.0 file in UTF-8. It says what a sandboxed command may do.
Every key is optional, and an unknown key is an error. One value may stand for a
list of one. An inline table must fit on one line.

An empty policy gives the _baseline_:

- The system and your home are readable.
- Only a private temp folder and /dev/shm are writable.
- There is no network, and no host socket, device or process in reach.
- The environment is passed on.

The baseline blocks no secret, so most policies extend *default* or
*block-secrets*.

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

*add_on*
	If true, the policy is an _add-on_. When every *--policy* is one, *default* or
	the project's trusted policy is loaded first. The key is not inherited through
	*extends*. An add-on from a pipe needs another policy beside it.

*extends*
	The policies to load first: names, or files relative to this one.

Seven tables follow: filesystem, home, network, credentials, env, limits and run. Each
may also stand under *linux* or *macos*, as in \[macos.filesystem]. It then applies
on that system only. An eighth, toolchain, only guides *init* and *trace*.

A JSON Schema for editors is installed as share/sbx/policy.schema.json.

# TERMS

*project*
	The folder where relative paths start. It is *--project*, or else the folder of
	a trusted sbx.toml, or else the current folder.

*work tree*
	A folder that git has checked out. Home and the folders above it never count
	as the project's work tree.

*add-on*
	A policy that adds to *default* instead of taking its place.

*mask*
	What stands in place of a denied file or folder on Linux: a mount that cannot
	be opened.

*guard*
	On Linux, the process outside the sandbox that places the restrictions, and keeps
	them in place.

*sidecar*
	Whatever of sbx's stays beside the command: the guard, or the proxy.

*store*
	Where sbx keeps things between runs: $XDG_STATE_HOME/sbx.

# LAYERS

Policies are stacked in layers. A later layer adds to the lists of an earlier
one, and replaces its other values. The order is:

. the policies in *extends*;
. the file itself;
. its tables for this system;
. each later *--policy*, in the same way;
. the flags.

A file loads once, where it is first named. An explicit [] for *read*, *write*,
*scratch* or *overlay* clears what was inherited.

# NAMES

A name means the first of these that exists:

. _name_.toml in $XDG_CONFIG_HOME/sbx/policies;
. _name_.toml in /etc/sbx/policies;
. the built-in policy.

*default*, *block-secrets* and builtin:_name_ always mean the built-in. The built-ins
extend one another by those names, so no file of yours changes one. Your policy
may extend its own name to get the built-in.

# [filesystem]

## Grants

A grant gives access to a path and to everything below it. Where grants overlap,
the deepest one decides. On the same path, the later layer wins. Within one
layer, *write* with *read* means *write*, and any other pair is an error.

*read*
	Readable, and not writable.

*write*
	Readable and writable.

*hide*
	Unreadable, except for grants below it. With hide = ["/"], extend *system*.

*scratch*
	An empty, writable folder that is thrown away after the run. Files that git
	tracks there look deleted.

*overlay*
	The folder's real contents, and writable. The writes never reach the real
	folder, and are thrown away. See Overlays.

On Linux the sandbox has its own /tmp, /run, /dev and /proc, even under a grant
on /. It also has an empty, writable $XDG_RUNTIME_DIR. A grant at or below /tmp
or /run names the host's. A project in those two, with its work tree, is readable
unless you hide it. No rule can be placed in /proc or /dev, except in /dev/shm.

make's jobserver FIFO, named in MAKEFLAGS, is opened for the command. A rule of
yours that closes it still wins.

## Restrictions

A restriction only takes access away. It wins over every grant, in whatever order
they were written. A refused read or write fails with an error: see WHAT A
REFUSAL LOOKS LIKE in *sbx*(1).

*deny_write*
	The path cannot be changed, replaced, moved or deleted.

*deny*
	The same, and it cannot be read.

An entry that starts with ! is an _exception_. In each list, the last entry that
covers a path decides.

An exception grants nothing. It cancels only earlier entries of its own file, and
of the files that this one extends. An exception in a flag cancels those of every
layer.

The folders and links that lead to a restricted path cannot be moved or removed.
Some files are always write-protected: the loaded policies, trusted policies,
the folders of named policies, sbx itself and its backend.

## Paths

[[ *Entry*
:< *Matches*
|  .env
:  that name at any depth; in a grant, only at the project's top
|  \*.pem
:  such names at any depth; in a grant, only at the top
|  ./.env
:  only the one at the project's top
|  config/key
:  that path, from the project's top
|  \*\*/config/key
:  that path, at any depth
|  src/\*\*/\*.key
:  such names anywhere below src
|  secrets/
:  the same as secrets
|  secrets/\*\*
:  only the one at the top, as in .gitignore
|  \*.{db,sql}
:  either ending
|  key[0-9], key?
:  one character from the range; any one character
|  ~/.ssh, /etc/x
:  that path in home; that absolute path
|  $DATA/x
:  x in the folder that the variable names
|  ${DATA:-~/data}
:  the variable's value, or else ~/data
|  ${project}
:  the project
|  ${policy_dir}
:  the folder of this policy file
|  ${repo}
:  the nearest work tree around the project, or else the project
|  ${repo_id}
:  a name for that folder which no other has, for use in the store
|  ${git_dir}
:  in a restriction: the git directory that its work trees share
|  !public.pem
:  an exception, in a restriction

An entry that matches a folder covers everything in it.

*Depth*
	A restriction that is one name, or starts with \*\*/, is _any-depth_. It matches
	throughout the project and the outermost work tree around it. Every other
	entry is _anchored_, and so is every grant. For an executable policy that is
	started in /, an any-depth entry matches only in the granted folders. An any-depth exception never
	reopens part of a restricted folder.

	In a restriction, each alternative in braces has its own depth. In
	{x.db,conf/k}, x.db is any-depth and conf/k is anchored. An exception has the
	depth of its whole text.

*Wildcards*
	They match dotfiles, and take no notice of .gitignore. A backslash escapes
	one. A restriction also covers its own spelling, so app/[id]/key works.

	Named classes such as [:digit:] are refused. So is a range that runs backwards,
	unless the class also has single characters, as [user-id] does. A wildcard in
	/proc, /sys or /dev is refused in *hide* and in restrictions.

*Variables*
	An unset or empty variable is an error. So is one that holds a file's contents
	in place of its path. A variable's text is never read as a
	pattern. A restriction that is just one variable, such as "$KUBECONFIG", also
	covers each path in a list with colons. If the value starts with ~/, a
	restriction covers that path in home too. If it is relative, a restriction
	covers it from the current folder too. $GOPATH means the first folder of its
	list.

*When patterns are matched*
	sbx scans the disk at launch. A grant's pattern covers what exists then. On
	Linux so does a restriction's, unless *watch* is "all".

	The scan follows no link. It enters no denied or hidden folder, so
	*--deny ./mnt* gets past a mount that hangs. Nor does it enter /proc, /sys or
	/dev, except /dev/shm.

*What sbx cannot look at*
	It never takes that for missing. A disk error on a path that a rule names stops
	the launch. A folder that the scan cannot list, but that the command could, is
	restricted whole.

	A folder of yours whose mode keeps sbx out stops the launch, since a rule may
	cover a link in it. Change its mode, or deny it by name.

*Links*
	A restriction on a link covers its target. If a pattern found the link, that
	holds only for a file, except for a plain name at the project's top. A pattern
	never follows a link to the system's public programs, libraries and settings,
	and a built-in one never to a folder that has the project in it. *sbx check*
	names such a link. If you wrote the rule, every run names it.

	A restricted folder does not cover the targets of the links in it. Nor does a
	wildcard in the middle of a path pass through a link. Name such a link itself.

	A grant's wildcard passes over links. A link in the project or in a writable
	place may have been planted by a command. So an exception never follows it, and
	a grant that it would lead to something new is an error.

## Held paths

A restricted path may be missing, in a place where the command could create it.
sbx then _holds_ it, so that the command cannot. That takes an anchored entry with
no wildcards or braces. A plain name in *deny_write* is also held, at the
project's top.

On Linux something must stand there during the run, and the guard removes it
afterwards:

- A name with a dot in it is held as a file, unless the entry ends in /. Inside,
  it is listed, but seems missing when opened. On the host it is a socket, which
  git neither lists nor cleans. To create the file on the host meanwhile, save
  it by a rename. If git must create it, as in a checkout, remove the socket just
  before: rm .mcp.json; git checkout other.
- Any other name is held as an empty folder.

## Files that run outside

Editors, agents and hook managers run some of a project's files unasked, such as
.vscode/tasks.json. A lock on one would break every checkout that touches it.

*quarantine*
	A list of such files, by their paths from the top of the project and of the work
	tree. An entry may have braces, but no wildcard, and names a file, never a folder.
	*default* has a list, and *sbx draft diff* reads it too.

[[ *At launch, the file is*
:[ *During the run*
:[ *At the end*
|  tracked, in HEAD
:  writable
:  named, if it has changed
|  there, and not tracked
:  write-protected
:  left alone
|  missing
:  it can be made
:  named if HEAD has its bytes, or else quarantined

To _quarantine_ a file is to rename it in place, to _name_.quarantined, and to print
the mv that undoes that. If that name is taken, a number follows it. A new link on
the way to the file is renamed itself. git's index plays no part.

- sbx cannot tell who wrote a file. One that you make on the host during a run is
  quarantined too, if the command could have made it.
- An exception in *deny_write* lets the command change an untracked one:
  *--deny-write '!./.mcp.json'*.
- If the guard is killed, the next launch does its work.
- In a draft nothing is quarantined. *apply* names these files.
- With watch = "none", nothing is named, and a missing file is not covered.
- On macOS, each that is not tracked is write-protected by name, and held if it is
  missing. Nothing is named.

## Entry options

An entry may be a table, with *path* and any of these options. In a restriction,
*path* may be a list. Caches and Copies of settings, below, have more options.

*optional*
	Skip a missing grant, socket or device, which is otherwise an error. Do not
	hold a missing restriction. Drop the entry if its variable is unset. Drop a
	restriction in /dev or /proc, as with HISTFILE=/dev/null.

*create*
	For a grant: make the folder.

*not_home*
	For a grant: do not give it if the path is home, or holds home. That is an
	error, or a warning if the entry is optional.

*env*
	For a grant other than *hide*: set these variables to the resolved path, if the
	grant is made. The entry must be one path, with no wildcards or braces. In
	"OPTS=--cache={} $OPTS", {} is the path and $OPTS the variable's earlier value.
	If *env.set* sets one of the plain names, sbx sets none of the list.

*fallback_env*
	For an overlay: if the path is missing or there are no overlays, point these
	variables at a private _fallback_ folder. It is written as *env* is, and wins
	over *env*.

*fallback_files*
	A table of the files that a fallback starts with, as in
	{ "config" = "~/.tool/config" }. Each is copied as the command may read it, and
	not at all if the command may write it.

*read_only*
	For an overlay: the names of folders in it that cannot be written or made,
	unless another grant names them. In a fallback, a file holds each name.

*if_contains*
	For an exception: spare only a folder that has a file of this name at launch.

*committed*
	For an exception: spare a file only if it is, byte for byte, what HEAD has at
	that path. The command could have read those bytes with git show anyway. sbx
	proves it at launch by hashing the file, so a forged index does not help.

	It spares only regular files of up to 32 MiB. It spares none that is merely
	staged, or that a filter changes (LFS, git-crypt, CRLF).

	A restricted folder that holds such a file, unless that is empty, can be listed
	and written. The rest of what it holds at launch stays restricted. What is made
	there later does not, even in a watched run. Nor is a spared file judged again
	if it changes. An any-depth exception for a name inside a restricted folder
	counts only once another file has opened that folder.

*if_public*
	With *committed*: spare a file only if it holds no private key or token.

*source_code*
	For an exception, in place of *committed*: spare only source code. That is a
	file with a programming language's extension, or a README.md or build file
	beside one. It must also be committed, or changed after a commit that had it.
	"After" goes by ctime, which no command can set back. An edit that git is told
	to pass over, with skip-worktree or assume-unchanged, does not count.

	A new file counts too, in Go, Rust, Java, Kotlin, Scala, C, C++, C#, Zig or
	Haskell, unless it is a header. It must lie beside committed files of its kind,
	and git must not ignore it, now or at that commit. A new Python or JavaScript
	file is denied until you commit it.

	After git gc, or in a copy of the repository, an uncommitted edit is denied
	until you save it again.

## Overlays

bubblewrap mounts overlays from version 0.11 on. With an older one, sbx mounts
them itself. Before Linux 6.6 it always does, and a process named sbx-layers removes
their writes from the store after the run. See HOSTS in *sbx*(1).

An overlay becomes *read* where neither can mount it. That also happens if the
folder is another user's, if there is a mount below it, or if bwrap is setuid.
Its *fallback_env* then applies. Without one, a warning names the cause.

*keep_overlays*
	If true, the writes to overlays last, in the store. Later runs of the same
	project see them, if they set the key too. The real folder never changes. A
	kept file goes on hiding the real one of the same name, until *sbx clean*.

	Fallback folders then last too. They are also used on macOS, where sbx cannot
	mount, and where the store's file system cannot hold an overlay: overlayfs (as
	in Docker), NFS, SMB, 9p, FUSE, eCryptfs and Ceph. In the last two cases an
	entry with no *fallback_env* is thrown away as usual, with a warning if you
	wrote it.

	Runs that overlap share one overlay, so the tools' own locks work. Gradle's do
	not: it asks for a lock over the loopback, so a second run waits and fails.

	A run cannot join from a draft, or if the other run has ended and left processes
	behind. It then reads what is kept, throws its own writes away, and warns.

	Rules are matched against the real folder. So a pattern does not cover a file
	that exists only in the kept writes.

	fsync does nothing in a kept overlay. Otherwise each run would end by
	flushing the whole file system. After a power failure, *sbx clean* a cache that
	was being written.

	If an earlier run left a link on the way to a path that a rule names, the run
	is refused until *sbx clean*.

## Caches

*cache* = true marks an optional overlay as a tool's cache, which a variable may
have moved anywhere. The entry must be one path.

```
[filesystem]
overlay = [
  { path = "${ZIG_GLOBAL_CACHE_DIR:-~/.cache/zig}", cache = true, fallback_env = "ZIG_GLOBAL_CACHE_DIR" },
]
```

The first of these that holds decides:

. The path needs a variable that is unset: the entry is dropped.
. It lies in the project, and another grant names it or makes it writable: that
  grant applies, so the writes are real.
. It is no folder, or a shared one such as /tmp, home, ~/.cache or the store:
  the fallback.
. A variable has moved it into a hidden folder: the fallback, with a warning.
  Where only home as a whole is hidden, a cache that has kept its name is shown,
  as ~/.local/share/cargo is for ~/.cargo, unless it lies at home's top. So is one
  in ~/.cache.
. No overlay can be mounted: the fallback, or without one a scratch folder.
. Otherwise it is an overlay.

A cache takes four more options:

*registry*
	The host from which the tool fills the cache. Where no overlay can be mounted,
	an empty folder serves only if the run could download into it. That takes a
	network, and either this host or *keep_overlays*. Otherwise the real cache is
	read-only. A kept fallback that has files is always used, and does not see what
	is later fetched outside.

*private*
	The cache holds more than downloads. It is never shown where it is hidden, and
	is left to any grant that makes it writable, or to the work tree's own cache.

*downloads*
	Patterns for the names in a private cache that the own cache starts with. A
	folder is shown read-only, and a file is copied.

*env_file*
	A file of NAME=VALUE lines. It gives the path's variables, where the caller has
	not set them. It is passed over if the command may write it.

## Copies of settings

A file such as ~/.npmrc holds both your registry and your token. With *keep_keys*
in its *deny* entry, the command reads a read-only copy that has only those keys.

```
[[filesystem.deny]]
path = "~/.config/tool/config.yaml"
optional = true
format = "yaml"
keep_keys = ["registry.url", "timeout", "*={true,false}"]
```

*keep_keys*
	Patterns for keys, with wildcards and braces. A key has the names of its
	sections or parents before it, joined by dots, and \* matches dots too. Case is
	ignored, and - is the same as \_. _key_=_word_ keeps only those words of the
	value that match. A pattern that starts with ! leaves out what it matches. The
	last match decides.

*format*
	"npmrc", "ini" (as pip reads it), "properties", "yaml", "json", "xml", "toml" or
	"dotenv". In the last, a value that is not kept becomes "sbxplaceholder". A list's items have the list's key. In XML, keys start below the root element,
	and an element with an attribute named key goes by that attribute's value.

*proxy_keys*
	More keys to keep, except under an allowlist that goes through the host's proxy.

*fallback_env*
	On macOS no file can take another's place. There, these variables name the
	copy. With neither them nor *fallback_files*, the file stays denied, with a
	warning.

*if_secret*
	Deny a file only if, at launch, it has a token or a key to leave out. The entry
	may be a pattern.

*if_denied*
	Deny nothing, and show a copy of each match that another entry denies. The entry
	may be a pattern.

The copy has no comments, and its URLs have no login or query. A value that is
just ${NAME} is kept under any key if the command gets NAME, so a credential can
supply a token. A value that *env.unset_secrets* would remove is left out. Any
other secret under a listed key stays, such as one in a URL's path. *sbx explain* names each key that is left out.

The entries for one file add their keys together, and one of them must give the
format. So an entry of yours needs only the path and the keys to add. With
keep_keys = [] and no format, an entry denies the file but lets another show a
copy.

There is no copy if any *deny* without *keep_keys* covers the file. Nor is there
one of a file that git tracks, behind a planted link, or in a hidden folder
other than home as a whole. A file that is not in its format stays denied, with a
warning. sbx also warns if a kept value needs a variable that it has removed.

## Files in a granted folder

A tool that is given a folder of its own misses your set-up there. The option
*files* brings that in at each launch. It is for a *read* or *write* grant with
*create*, on a folder in the store.

```
[[filesystem.write]]
path = "~/.local/state/sbx/tool"
create = true
env = "TOOL_HOME"
files = [
  { name = "./", link = "~/.tool/{skills,commands}" },
  { name = "tool.json", copy = "~/.tool/tool.json", format = "json", keep_keys = ["*"] },
]
```

Each entry has a *name* in the folder, and one of *link*, *copy*, *seed* and *text*.
Its paths may have braces and wildcards. One that is missing is skipped, and so is
one behind a link that a command could have planted. A restriction still wins.

*link*
	A path or a list. The name becomes a link to the first that exists. If the name
	ends in /, it is a folder, and gets a link to each. A target is shown read-only,
	with the targets of the links directly in it. What a command has put in a link's
	place is renamed to _name_.replaced-_number_.

*adopt*
	With one *link*, into a folder that has a *write* grant. Of the regular files
	that are at the name or at these paths, the newest is moved to the target. So
	several folders can share a file that a tool saves by a rename.

*copy*, *text*
	The file's text. Entries of one name are joined. The file is write-protected,
	unless each has *writable* = true.

*format*, *keep_keys*
	With *copy*: "json" or "toml", and the keys to take, as under Copies of settings.
	${repo} may stand in a key. The settings are laid over those that the file has,
	and one that you have removed since the last launch is taken out. A value stays
	exactly as it is, or is left out if it looks like a secret and no pattern spells
	out its key. The launch names what is left out when that changes, and *explain*
	always does. A deny with *keep_keys* does not stop such a copy. With *text*,
	*format* alone makes the text settings, which a later entry may override.

*seed*
	As *copy* with *format*, but only while the file does not exist. Where several
	paths match, the newest wins.

## Changes during a run

On Linux a rule is a mount on a file. If the host replaces or removes the file,
the rule goes with it. Editors do that when they save, and git does it to its
config. The guard _watches_ for that, and puts such rules back.

*watch* chooses what it covers:

"none"
	Nothing. The guard leaves before the command starts, unless it has work at the
	end, as for the proxy, a held path or a draft.

"known"
	The default. Each path that was restricted, hidden or held at launch, and the
	folders that lead to it. Also the copies that editors put beside a denied file,
	such as .env~ and .env.swp. Also a missing path that a restriction names and that
	the command could not make, such as ~/.aws. Any other file that the command makes
	stays usable.

"all"
	Also every later match of a pattern, even one that the command makes.

If a rule cannot be put back, or the guard dies, the run ends with status 137.
The message names the rule.

- A hooks folder, or a *deny_write* path that a rule spells out, is held once it
  has been gone for 200 ms. A removed denied file, or one of git's, is covered
  when it comes back.
- If the host moves the project itself, its rules cannot be put back.
- A hidden or scratch folder that is replaced is closed whole, without the grants
  inside it.
- No grant is put back. A granted file or an overlay's folder that is replaced
  has only the access of the folder around it, until the next run.
- The guard follows no link that the command could have made. A denied name
  that becomes a link is masked itself. A write-protected name that becomes a
  link to something writable cannot be put back.
- If the kernel loses an event, the guard looks at every rule again. If "all" runs
  out of watches, the message names the fs.inotify sysctl to raise.

There is an instant before a rule is back: see KNOWN LIMITS in *sbx-security*(7).
On macOS, rules go by name, so the key is accepted and needs no process.

## git

git runs hooks and obeys settings. A command that could change those could run
code outside, at your next git command. *git* says how much is protected:

"commit"
	The default. git works inside as it does outside, but the files that git outside
	obeys do not change. The command has its own copy of git's config and hooks.

"read-only"
	All of the git directory is write-protected too.

"write"
	git's files are not protected.

To commit from a subfolder of the work tree, add the *repo* add-on.

The setting covers the work trees around the project, the repositories that a
write grant names, and the one in GIT_DIR. It covers their submodules, their
linked work trees, and any repository that their indexes list. It does not cover
others further down. A git directory outside its work tree is opened only if it
points back at that work tree.

A launch never runs git. It reads git's files to find those that git obeys, and
write-protects them on the host:

- Each config: the repository's, config.worktree, the user's and the system's.
  Also every file that they include, whatever the condition.
- The hooks folder, every core.hooksPath, the target of a hook that is a link,
  .husky, and init.templateDir.
- A script that a setting or one of git's variables runs, such as an fsmonitor, an
  editor, a helper or a filter. Also an executable file that any other setting names.
  The value must name it by a word with a / or a dot. Aliases are not covered, nor a
  filter's settings file, such as pyproject.toml, nor what a script runs in turn.
- The .git, gitdir and commondir files of linked work trees and submodules.
  Also .gitmodules, if it alone leads to a submodule's own .git folder.

If sbx cannot look at one of these, the launch stops and names the folder.

A missing hooks folder, config or included file is made, empty, and stays. git
would stop at a held path there. Such a file blocks the checkout of a branch that
has it, until you remove it. A launch during git worktree remove on the host
can leave such an empty config.worktree behind.

A missing script or optional hooks folder is held. A missing ~/.gitconfig or
~/.config/git/config is made only if it is a link or GIT_CONFIG_GLOBAL names it.
So a command that may write there can create one.

git worktree prune and git gc leave alone a linked work tree that the sandbox
cannot see. It must be one that the setting covers, and exist at launch. Keep any
other safe with git worktree lock. On macOS all this holds for a hidden work tree,
but not for a denied one.

A clone made with --shared can read the objects of its hidden source, and nothing
else there. For that, its git directory must be read-only, the source must be one
of its remotes, and it must name one of the source's commits. Otherwise *sbx
check* gives the *--read* to add.

A command cannot move ${repo}. The .git of each work tree around the project
cannot be renamed, even with git = "write"; the project's own is kept only if the
policy uses ${repo}. If a command could have made the nearest .git, a restriction
with ${repo} covers the outer work trees too. If an exception uses ${repo}, or a
grant other than write = ["${repo}"], the name .git is held between the project
and the work tree's top.

## The command's copy of git's files

Under git = "commit", each config, config.worktree and hooks folder of a repository
is a copy inside, which lasts for the run. It follows the host's changes to each file
that the command has not changed. Inside, .git/config is a link into .git/hooks/.sbx.

The copy has no password or token: no login in a URL, no http.extraHeader, and no
setting whose name says that it is one. The same goes for a git directory that is
read-only. To let the command push, give it a credential.

At the end of the run, these settings are _carried back_ to the host's config:

- Tracking for a branch that had none, to the branch of the same name on a remote that
  was there at launch. git push -u and git switch store that.
- The settings of a branch that was renamed or deleted.
- Sparse checkout.
- A submodule, as .gitmodules had it at launch.

Nothing else is, not even a new remote. sbx names each other change to a config or
a hook, with the command that would take it over. It also names a setting that the
host's config has gained during the run, if that may run a program or send a push
elsewhere.

After a checkout that changes a tracked hook, the host has the old one until you run
that command. The next run's copy starts from the host's. A hooks folder itself cannot
be removed, and so stays on a branch that has none.

These stay locked, so that a write fails:

- An included file, and a single script that a setting or a hook's link names.
- A config or a hooks folder that another restriction covers, in whole or in part.
- A hooks folder of over 2,000 files or 16 MiB.
- All of git's config and hooks in a draft, with watch = "none", on macOS, and where
  the guard may not mount. In the last three, a token in the config is readable.

## New repositories

git outside enters the project's own repository unasked, and each that an index
lists, and their submodules and work trees. If the run has made one of those, its
hooks are quarantined at the end. So is its config, if that has a setting that sbx
does not know to be harmless. A new config then keeps its format, remotes, tracking
and user name. Any other repository in the project is left alone.

Two files would send git to another config, and no mount can hold their names:
commondir in a git directory, and HEAD at the top of a work tree. On Linux the guard
takes each away as it appears. The fifth time, it ends the run.

git worktree remove works on a linked work tree in the project. The guard undoes any
other change to the files that link it to its git directory. One that has its own hooks
folder, config.worktree or restricted file at launch can be removed only outside.

## Denied files and git

On Linux, git inside sees a tracked, denied file as unchanged. It leaves an
untracked one out. So git status, add -A, commit -a and stash work, and never
record a change to such a file. The same goes for tracked files in a denied or
hidden folder, if the command can read the index.

It also leaves out an untracked file that is write-protected or held, so git clean
and git stash -u pass over it. After a commit, sbx names what was left out, but for
denied files at the top of the work tree.

For this, a mask has the size and time that the index expects. Where needed, sbx
also passes git settings for that one repository, through GIT_CONFIG_COUNT:
core.checkStat, core.trustctime and core.excludesFile, and lfs.storage if the git
directory is read-only. That needs git 2.31, and libgit2 does not read them.

If the index was written in the same second as the file, as in a fresh clone, git
would compare the bytes. sbx then waits for that second to pass, and moves the index's
mtime on, unless that would hide a change from git. It never locks the index or changes
a byte of it. In a draft or below an overlay it leaves the mtime too; a draft warns
if that matters.

- git cannot change a denied or write-protected file. A merge or rebase that must
  do so stops halfway. A checkout says "unable to unlink", and switches all the same.
  The end of the run names the file, and the command that mends it.
- git rm --cached works on a denied file, and git add cannot put it back. For a
  file in a denied folder, git add -A does not say so.
- git clean and git stash -u warn that they cannot open a denied folder.
- The file shows as modified with a split index, if it was edited in the second in
  which git last looked at it, or once git outside has changed its entry during the
  run. git add -A and git stash then fail.
- git add -A fails on a denied file that appears during the run, or that was added
  with git add -N. It fails on any denied file in a repository that the run made.
- An any-depth entry also matches in .git. If it hides a branch, git gc may delete
  that branch's commits, so sbx warns. The exception "!./.git" avoids that.
- A ! line in .gitignore outranks sbx's list of untracked files to leave out.
- In a closed folder with over 10,000 tracked files, git prints errors for them.
  It deletes nothing.

# [home]

A _private home_ hides your files, and shows what the same programs need in order
to run as they do outside. The add-on *private-home* has the lists, and most
built-in policies extend it. *--read '~'* shows home again, still without the
secrets that are denied. These keys take braces, and no wildcards. Missing paths
are skipped.

*hide*
	Folders to hide, unless a grant of the policy's is on them or above them. On
	Linux each is an empty, read-only folder. A command that fails gets a note if one
	of its arguments is hidden, and *sbx trace* names each *--read* to add.

*show*
	Paths to show, read-only, where only the private home or the sandbox's own /tmp
	and /run hide them. A bare name is looked for in each folder above the work tree.
	With *if_contains*, only a folder that has that name in it. With *keep_keys* and
	*format*, a file that has anything to leave out is a copy: see Copies of settings.

*cache*
	Where the work tree's _own cache_ stands in place of yours. It is writable, and
	lasts in the store until *sbx clean*. A run that cannot write the whole project,
	such as a draft, or that has no store, gets an empty one that is thrown away. On
	macOS, XDG_CACHE_HOME names it. An entry may have *env*, as a grant does, and with
	*if_program* that applies only if PATH has the program.

*shared*
	Folders that are never shown whole, nor is a folder that has one in it.

*installation_parts*, *installation_marks*, *project_marks*
	Names by which sbx finds what a program belongs to, as described below.

sbx also shows these by itself:

- The project, its work tree and its git directories.
- The command, and the interpreter that its first line names.
- Each folder on PATH. Of one that is shared, or is a project's top, only the
  programs. A program that is a link brings its target.
- The _installation_ of a program or a bin folder, which is the folder above. It is
  shown whole if it has one of *installation_marks*. Otherwise only its
  *installation_parts* are shown, and those only outside any project.
- git's settings, the files that they include, and the hooks, templates and scripts
  that they name. A file with a token is a copy without it. On macOS such a file
  stays hidden, with a warning.

A folder counts as a project if it has one of *project_marks*, or an own cache. A
command could have planted a link there, so sbx does not follow it. A program on
PATH that lies behind such a link fails with the *--read* to add, and no other of
its name runs in its place.

# [network]

*mode*
	"none", "allowlist" or "host". A non-empty *allow* switches to "allowlist".
	"none" drops the earlier *allow*, *connect* and *listen*. "host" gives all of the
	host's network, and is an error beside any *deny*.

*allow*, *deny*
	Lists of hosts, as in the table below. *deny* wins. It covers every port unless
	it names one.

*connect*
	Ports of the host's loopback that are reachable inside, as localhost. It is an
	error to *deny* loopback on such a port.

*listen*
	Ports inside that are published on the host's loopback. A port that is in use
	is an error. If another run has it, the error names that run.

*sockets*
	Unix sockets of the host's that may be connected to, or folders of them.

[[ *Entry*
:< *Allows*
|  example.com
:  that name, on ports 80 and 443
|  \*.example.com
:  its subdomains, but not the name itself
|  example.com:22
:  that port only
|  example.com:\*
:  every port
|  192.0.2.7, [2001:db8::7]:22
:  that address
|  192.0.2.0/24
:  that range of addresses

## The proxy

Under an allowlist, every connection out goes through sbx's proxy. It speaks
HTTP, CONNECT and SOCKS5 on one port. A refusal is a 403 that names the missing
entry. *sbx allow* adds a host or a port while the run goes on.

sbx sets HTTP_PROXY, HTTPS_PROXY and ALL_PROXY, in upper and lower case. NO_PROXY
keeps the sandbox's own loopback direct. It also sets NODE_USE_ENV_PROXY for
Node, and GIT_SSH_COMMAND for git over ssh, which overrides core.sshCommand. You
may replace these with *env.set*, which opens no more than the allowlist.
GIT_SSH_COMMAND is added to even then.

A name is looked up only once it is allowed. sbx uses /etc/hosts and DNS, with no
search domains, and follows a change of name servers in /etc/resolv.conf. The
address that it finds must pass too:

- A private address needs the name listed exactly, or its range allowed.
  198.18.0.0/15 counts as public, since some VPNs answer every name from it.
- A loopback address needs that address or localhost listed.
- A link-local or cloud metadata address needs that very address listed.

A TLS hello for a refused name closes the tunnel.

The proxy takes 8,192 connections, and 64 KiB for a request's head or a TLS
hello. Each step of a handshake may take 30 seconds. An open stream has no
timeout.

## Programs that ignore the proxy

On Linux these reach the allowed hosts too, over TCP. sbx redirects their
connections to the proxy, where the same rules apply. UDP and ping reach nothing
outside.

sbx answers DNS queries itself, and no query leaves the sandbox. An allowed name
gets a _fake address_ in 28.255.128.0/18, and no other kind of record. Any
other name fails at once. The real look-up happens when a connection is made.
After 16,384 names, the address unused for longest is given out again.

- A refused connection is accepted and then reset. So a test that only connects,
  such as nc -z, succeeds for any port.
- A refused name has no port yet, so *trace* and *sbx allow* show it bare. Add
  the port, unless that is 80 or 443.
- The host's own proxy is used only for ports 80 and 443. Any other is dialled
  directly, as it would be outside.
- localhost is always the sandbox's own. So are the machine's name, names
  under .localhost, and the host's other names for loopback, unless they are allowed.
- The command's own servers may use every port but 53 and the proxy's, 61080.
- Inside, /etc/resolv.conf and /etc/hosts are sbx's own. A rule that denies or
  hides them still holds.

This needs the kernel's nf_tables, nft_chain_nat and nft_redir modules. It is not
available before Linux 5.12, or if port 53 is forwarded. The proxy variables still
work there, and *explain* and *doctor* give the cause.

macOS has only the proxy variables. Wherever that is so, sbx also sets Yarn's
proxy variables, and adds proxy properties to JAVA_TOOL_OPTIONS. On macOS the
proxy wants a password. The JDK's own clients send one only if the program
installs an Authenticator.

# [credentials]

A credential is a key that the command can use, but cannot read. Its variable
holds a _placeholder_. The proxy puts the real value in its place, in requests to
the listed hosts and no others.

*The command can still use the key at those hosts*, for all that the key allows.

```
[credentials.GH_TOKEN]
hosts = ["github.com", "api.github.com"]
optional = true
```

The table's name is the variable's. A later credential of the same name replaces
the earlier one whole, but the earlier file stays denied.

*hosts*
	Required. Written as for *network.allow*, but with no ranges. Listing a host
	allows it, and a *deny* still wins. Mode "host" is an error. A later mode "none"
	drops the hosts; in the same layer it is an error.

*file*
	Take the value from this file, without its final line break. Otherwise the
	value is the caller's variable. The file is denied, and no exception cancels
	that. It may not be reached through a link that a command could have planted.

*optional*
	If the value is missing or empty, go on without it. The variable is then unset,
	and its hosts stay closed. Otherwise that is an error, for *check* too.

*headers*
	The only headers that get the value. Without this key, those are Authorization,
	Api-Key, ApiKey, X-Api-Key, X-Api-Token, X-Auth-Token, X-Access-Token,
	X-Goog-Api-Key, Private-Token, Job-Token, Deploy-Token, X-Vault-Token,
	X-NuGet-ApiKey and X-JFrog-Art-Api. Any other keeps the placeholder, since a
	server may quote it in a reply, and *trace* says so.

*requests*
	The only requests that may go to *hosts*, such as "GET /repos/me/app/\*\*". See
	Limiting requests, below.

*url_env*
	Variables from which the tool takes its service's URL. If one names a host that
	is not in *hosts*, the launch warns, and gives the flag that sends the value there.

A value has at most 16 KiB, and no control characters. Spaces around it are
dropped.

The placeholder is "sbxplaceholder" and 26 digits, the same in every run. It
keeps a well-known prefix such as sk- or ghp\_, since some clients check that.
*env.unset* does not remove it, and *env.set* of it is an error. Copies of the
value in other variables and in the command's arguments become the placeholder
too, if the value has 8 bytes or more. Copies in files are not looked for.

The value goes into those headers, Basic authentication included. It never goes
into a URL, a body or a TRACE request, nor into a request whose Host header
names another site. If the server repeats it in a header or a trailer, it becomes
the placeholder again.

Over plain HTTP the value goes only to the host's loopback. For a gateway there,
write hosts = ["localhost:8080"], and also network.connect = [8080]. Any other
server gets the placeholder, and *trace* says so.

To edit requests, the proxy ends TLS for the listed hosts. It signs with a
certificate authority that lives in memory, outside the sandbox, for one run.
One file holds that authority and your usual roots. On Linux it is
/dev/.sbx/roots.crt, or under *nested* /run/.sbx/roots.crt. These variables name it:
SSL_CERT_FILE, NODE_EXTRA_CA_CERTS, REQUESTS_CA_BUNDLE, PIP_CERT, CURL_CA_BUNDLE,
GIT_SSL_CAINFO, CARGO_HTTP_CAINFO, CODEX_CA_CERTIFICATE, AWS_CA_BUNDLE, DENO_CERT
and NIX_SSL_CERT_FILE. They outrank git's sslCAInfo and pip's cert. So name a
private root in one of the variables too, and sbx adds it to the file.

The proxy verifies the real server. It trusts the system's roots, and those that
you name in the same variables or in SSL_CERT_DIR. An intermediate or a TRUSTED
CERTIFICATE serves too. Those files are
write-protected. If the check fails, nothing is sent, and the client gets a 502
with the reason. On macOS the system's roots are /etc/ssl/cert.pem, not the
Keychain.

Streamed replies and WebSockets work. These do not, at a credential's hosts:

- gRPC, and any other protocol over TLS that is not HTTP/1.1;
- client certificates;
- clients that read none of those variables, such as the JVM, Go on macOS, and
  Debian's wget, which needs --ca-certificate "$SSL_CERT_FILE";
- clients that pin certificates, or have a setting of their own for the roots,
  such as npm's cafile, unless you point it at sbx's file;
- keys that sign a request instead of being sent, as AWS's do.

## Limiting requests

An entry of *requests* is a method in capitals, or \*, and a path. In the path, \*
stays within one name, and \*\* stands for any number of names. Case counts, and the
query is not matched. The proxy resolves dots, doubled slashes and needless escapes
in a request's path, judges the result, and sends that.

At such a credential's hosts, each of these gets a 403 that gives the reason, with
or without the placeholder:

- a request that no entry covers, or whose Host header names another site;
- a path that a server could still read as another, such as /a/..%2Fb or /a/..;/b;
- a header or a parameter that overrides the method or the path, such as
  X-HTTP-Method-Override or \_method;
- another key, in an authentication header, a cookie, or a parameter such as
  access_token. Replies lose their Set-Cookie headers;
- a form that is chunked, compressed or over 1 MiB, and so cannot be checked;
- an upgrade to anything but a WebSocket.

A tunnel there that is not HTTPS under the host's own name is closed. No other body
is read. So whatever a listed request can ask for in its body is allowed, as with
GraphQL, or the branch of a git push. The limits hold only while the credential has
a value, and only on the ports that it lists.

# [env]

For each variable, the last layer that matches it decides. Within a layer, *set*
outranks *keep*, and *keep* outranks *unset*.

*inherit*
	If false, pass on only PATH, HOME, USER, LOGNAME, SHELL, TERM, COLORTERM,
	NO_COLOR, PWD, TMPDIR, TZ and the locale.

*unset*, *keep*
	Names to remove, and names to pass on. Both take wildcards.

*set*
	A table of names and values.

*unset_secrets*
	If true, also remove each variable whose value has a URL with a password, a
	private key, or a token with a well-known prefix. *keep* outranks it.

*keep_address*
	Names that *unset_secrets* passes on, without the logins in their URLs. Without
	its registry's address, a package manager would go to the public one.

An inherited TMPDIR that the command could not use is replaced.

git's settings can hold a token, in GIT_CONFIG_VALUE_0, say, or in
GIT_CONFIG_PARAMETERS.
Such a setting is also judged under the name GIT_CONFIG_AUTH, which
*block-secrets* unsets. git's other settings still work.

# [limits]

A limit that cannot be enforced on this host is an error.

A size is a number of bytes, or has a unit. K, M, G, T and KiB to TiB are powers
of 1,024. KB to TB are powers of 1,000. A time is a number of seconds, or has
units, as in "1.5h" or "1m30s".

*timeout*
	Time on the clock, sbx's own scan included. The caller sees SIGALRM, which a
	shell shows as 142.

*cpu*, *memory*, *file_size*, *open_files*
	These count for each process. *memory* counts private writable memory, so
	runtimes that only reserve address space still work.

*tmp_size*
	The size of each of /tmp, /dev/shm and the scratch folders. It does not limit
	overlays. It needs bubblewrap 0.7.

*processes*
	Processes and threads in the whole sandbox. It cannot limit root, and takes
	Linux 5.14.

*total_memory*, *cores*
	Memory, and CPU time in cores such as 2 or 0.5, for the whole sandbox. They need a
	scope of systemd's, with cgroup v2. The process that the kernel kills for memory
	dies alone. The guard stays outside the scope.

# [run]

*command*
	For an executable policy: a program and its first arguments. The program may
	start with ~ or a variable.

*chdir*
	The working folder. It is an error if the policy makes it unreadable.

*keep_fds*
	Descriptors to pass on. 0, 1, 2 and pipes always pass, and all others are
	closed. A folder is refused.

*nested*
	Let the command make sandboxes of its own. That has a price: see NESTING in
	*sbx-security*(7).

*forward_signals*
	Pass TERM, HUP, INT, USR1 and USR2 on to the command when they are sent to the
	run's PID. Otherwise they end the sandbox at once, except that on a terminal
	INT is left to Ctrl-C. On Linux this needs ptrace. Where that cannot be had, a
	built-in's key yields with a warning, and your own stops the launch.

*die_with_parent*
	If true, the sandbox ends with the _thread_ that started it. That is the default
	on Linux. If false, it lives as long as its own PID and its guard.

*when_sandboxed*
	What an executable policy does if it is started inside an sbx sandbox.
	"refuse", the default, is an error unless that sandbox allows nesting.
	"inherit" runs *command* right there, under the outer sandbox's rules. None of
	this policy then applies, not even *env.set* or *chdir*.

	*sbx wrap* writes "inherit". sbx knows that it is inside by the folder /dev/.sbx,
	so no variable can fake it. The key does not apply to a script whose first line
	has *sbx run*. On macOS it is dropped, with a warning.

# [toolchain]

This table tells *sbx init* and *sbx trace* when to suggest a named add-on, whether
it is built in or yours. It changes no sandbox. Both lists take wildcards and
braces.

*project_files*
	*init* picks the add-on if the project's top has a file of one of these names.

*programs*
	The names of the toolchain's programs. If one of them cannot make a folder
	above the add-on's caches, such as ~/.cache, *trace* names the add-on.

*network*
	The add-on that allows the public registry. *init* writes it, as a comment.

# [linux]

*devices*
	Host devices to add, such as "/dev/dri".

*bwrap*
	The bubblewrap to use.

*require_landlock*
	Refuse to run unless Landlock can give all of its isolation. See HOSTS in *sbx*(1).

*shared_proc*
	If true, use the host's /proc where a fresh one is refused, as in Podman. The
	command can then list the host's processes and their arguments. The numbers in
	/proc are not those of the sandbox, so ps and kill disagree.

# [macos]

*mach_services*
	More Mach services to allow. Under an allowlist, Go programs, and probably pip
	from 24.2, need com.apple.trustd.agent to verify TLS. That service makes requests
	of its own, so it is a way past the allowlist. *sbx-cookbook*(7) has this line,
	and others that tools need.

*extra_rules*
	Whole allow and deny rules in SBPL, Seatbelt's language. They are placed before
	the restrictions.

*profile*
	A whole profile, in place of the generated one. It has none of sbx's own
	protections. It is an error beside any rule that it would void.

# BUILT-IN POLICIES

*sbx show* _name_ prints each one, and a copy of it gives the same sandbox,
except behind a link to the project's own folder: see Links, under Paths. The
texts are also in share/sbx/policies. None makes all of home writable.

## Whole policies

*block-secrets*
	Denies .env files, keys, credential files and secrets/. In home it denies the
	credential stores and the logins of coding agents, also where a variable such
	as XDG_CONFIG_HOME has moved them. A store that only a setting names, as git's
	store --file does, needs a *deny* of your own. It unsets variables whose names
	look secret.

	It unsets variables by their values too, and shows the project's .npmrc and
	.yarnrc.yml without their tokens. It denies git-crypt's keys.

	It spares templates such as .env.example, CA bundles, node_modules,
	site-packages and a virtual environment named .env. It spares source code in
	secrets/, and committed files below test, fixture, example and vendor folders.
	Anywhere, it spares a committed file with a doubtful name, such as .envrc,
	.env.test, go.env, secrets.yaml or a certificate. A committed .env, .env.local,
	.env.production, private key or state file stays denied.

*default*
	*block-secrets* and *private-home*, and the project is writable. Its *quarantine*
	lists the settings files of common editors, agents and hook managers.

*read-only*
	The same, and nothing is writable.

*source-only*
	The same, and only source, test and doc folders are writable.

*docs-only*
	The same, and only doc folders and top-level Markdown are writable.

*strict*
	*default*, with a clean environment and git = "read-only".

*system*
	The least that programs need under hide = ["/"].

## Agents

*claude*, *codex*, *gemini*, *opencode*
	Whole policies for Claude Code, Codex, Gemini CLI and opencode. Each is *default*
	and *repo*, with *forward_signals*.
	It allows the agent's hosts, and makes its API keys optional
	credentials. It denies ~/.claude.json, which can hold keys.

An agent's state holds transcripts, and hooks that it runs at its next start. So each
work tree has a folder for it in the store, below agents/projects, and the one that
it uses outside stays untouched. Its login is in agents/logins, and all projects
share it. To log out everywhere, remove the agent's folder there.

Through *files*, the agent has your instructions, skills, commands, permission rules
and MCP servers. Its instructions also tell it of *sbx explain*. *sbx show* _name_
lists what is taken. Gemini CLI's extensions and opencode's plugins are not. Codex
starts no login shell, which would reset PATH, unless you set allow_login_shell.

Claude Code 2.1.358, Codex 0.177.3, Gemini CLI 0.72.0 and opencode 1.19.5 have
each been run against a mock of its service. No real service and no browser login
has been tried. *sbx-cookbook*(7) has a recipe for each.

## Add-ons

*private-home*
	Hides home, other users' homes, /media, and Windows' homes under WSL. It shows
	toolchains, version managers, their download caches, and the root certificates
	that a variable names. See [home].

*dotenv*
	Shows each denied .env file as a read-only copy, for tools that stop at one which
	they cannot read. Only plainly harmless values stay, such as a port or "true". It
	is never a default, since a build could bake a placeholder in.

*repo*
	The whole work tree is writable, from any folder in it.

*protect-settings*
	For locks in place of a quarantine. It write-protects the project files and folders
	that editors, agents and hook managers run unasked, such as .vscode, .claude, .mcp.json and .envrc. Missing ones are held
	at the top of the project and of the work tree. git cannot check out a change
	to one. A work tree in .claude/worktrees stays writable if the run starts at its
	top. To free a file, add *--deny-write '!.vscode/'*.

*ssh*
	The ssh agent's socket, and ~/.ssh's config, known hosts, allowed signers and
	public keys, all read-only. The command can use every key in the agent, but
	can read none. It allows no host. On Linux it hides /etc/ssh/ssh_config.d, whose
	files ssh would refuse inside.

*gpg*
	gpg.conf, the public keys, and the extra socket of a gpg agent that is running.
	Through it the command can sign and decrypt with every key, but can export none.
	GNUPGHOME names a read-only folder in the store. keyboxd is not reached.

*net-npm*, *net-pypi*, *net-crates*, *net-go*, *net-maven*, *net-rubygems*, *net-packagist*, *net-nuget*, *net-github*
	That service's public hosts. Two hosts are left out, because they take anyone's
	data: github-cloud.s3.amazonaws.com (LFS uploads) and storage.googleapis.com
	(large Go modules). Add them with *--allow-host* if you must. Gradle's
	distributions and most of Packagist's packages also need *net-github*.

*node*, *python*, *rust*, *go*, *cpp*, *java*, *ruby*, *php*, *dotnet*
	The toolchain's folders, with its caches as overlays. So the caches work, but
	cannot be poisoned. Add *keep_overlays* to keep downloads between runs.

## Toolchains

The add-ons follow the variables that move a cache, such as CARGO_HOME, GOPATH
and XDG_CACHE_HOME: see Caches. They show these settings as copies without
tokens: see Copies of settings.

[[ *Add-on*
:< *Copies*
|  node
:  .npmrc, pnpm's rc, .yarnrc.yml
|  python
:  pip.conf
|  java
:  settings.xml, gradle.properties
|  ruby
:  Bundler's config, .gemrc
|  php
:  Composer's config.json, and its auth.json with no key
|  dotnet
:  NuGet.Config

*private-home* and *rust* show pip.conf, uv.toml, go's env, mise's settings and cargo's
config.toml without their tokens. .yarnrc and .bunfig.toml stay hidden with home.

- cargo install, go install, pnpm add -g and dotnet tool install -g fail, since
  the program would never reach the host. Run them outside. gem install works as
  bundle install does: the gem lasts only with *keep_overlays*, and only inside.
- Yarn 4 with its global cache needs *keep_overlays*. Otherwise .pnp.cjs names
  files that are gone in the next run.
- On Linux, pnpm uses the store in its home. For another, export
  npm_config_store_dir. If there is none yet, it makes .pnpm-store in the project.
  The first install outside then asks to reinstall.
- Maven's own <localRepository> is read-only unless you grant it. Java takes home
  from the password file, not from HOME.

# LINUX AND MACOS

The macOS backend is checked against a model. It has not been run on a Mac.

[[ *Subject*
:[ *Linux*
:[ *macOS*
|  Restriction patterns
:  cover what exists at launch, unless watch is "all"
:  also cover later files, and ignore case
|  Held path
:  seems missing, or is an empty folder
:  it and its missing parents cannot be made
|  git's config and hooks
:  the command has a copy
:  write-protected
|  quarantine
:  renamed or named at the end
:  write-protected, unless tracked
|  Private folders
:  /tmp, /run, /dev, /proc
:  only $TMPDIR, swept by a later run
|  mktemp
:  writes to the private /tmp
:  shares the names tmp.\* in your temp folder
|  scratch, overlay
:  as written
:  hide and read, with a warning
|  Drafts, sbx allow
:  yes
:  refused
|  sbx explain, inside a sandbox
:  answers for that sandbox
:  answers for its flags
|  Allowlist
:  for every program
:  for those that use the proxy variables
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

sbx refuses:

- a policy file over 1 MiB, or TOML nested over 64 deep;
- *extends* over 16 deep, or in a cycle;
- over 10,000 entries, or an entry over 16 KiB;
- over 1,000 brace expansions in one entry, or some 300,000 in all;
- a scan of over 10 million files;
- a git config over 64 MiB;
- over 50,000 separately restricted paths.

Each restricted path takes a mount, and so does each writable folder that leads
to one. Together they must fit in the sysctl fs.mount-max, usually 100,000.

# SEE ALSO

*sbx*(1), *sbx-cookbook*(7), *sbx-security*(7)
