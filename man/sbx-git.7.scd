SBX-GIT(7)

# NAME

sbx-git - how git works inside an sbx sandbox

# DESCRIPTION

git runs hooks and obeys settings. A command that could change those could run
code outside, at your next git command. So by default it gets its own copy of
them. git works as it does outside, and what your git obeys does not change.

*filesystem.git* can make the git directory read-only instead, or unprotected.
To commit from a subfolder, add the add-on *repo*. *sbx*(1) defines the terms.

# WHAT IS PROTECTED

A launch never runs git. It reads the repositories around the project, those
that a write grant or GIT_DIR names, their submodules and linked work trees, and
any that their indexes list. Of those it protects:

- Each config, with all that it includes.
- Each hooks folder, .husky, init.templateDir, and the target of a hook's link.
- A script that a setting or a variable names by a word with a / or a dot.
  Aliases are not covered, nor what a script runs or reads in turn.
- The files that link a work tree or a submodule to its git directory.

A missing hooks folder, config or included file is made, empty, and stays. A
missing ~/.gitconfig is not. What you add during a run is protected from the
next one on.

git worktree prune leaves alone a hidden work tree that was there at launch, but
on macOS not a denied one. Keep any other safe with git worktree lock.

# THE COMMAND'S COPY

The copy of each config and hooks folder lasts for the run. It follows your
changes to each file that the command has not changed. It has no password or
token, so a push needs a credential. At the end, only these are _carried back_
to your config:

- Tracking for a branch that had none, to the branch of the same name on a
  remote that was there at launch.
- The settings of a renamed or deleted branch.
- Sparse checkout.
- A submodule, as .gitmodules had it at launch.

sbx names each other change, with the command that would take it over. That
includes a tracked hook that a checkout changed. A hooks folder itself cannot be
removed.

There is no copy, so that a write fails, of an included file, a single script,
what another restriction covers, or a hooks folder of over 2,000 files or 16
MiB. There is none at all in a draft, so git push -u cannot store its tracking
there. Nor is there with watch = "none", on macOS or in the reduced tier of
*sbx-security*(7), where a token in the config is readable.

# NEW REPOSITORIES

git outside enters the project's repository unasked, and each that an index
lists. If the run has made one of those, its hooks and unknown settings are
quarantined at the end: see *quarantine* in *sbx-policy*(5). Its format,
remotes, tracking and user name stay.

A commondir in a git directory, or a HEAD at the top of a work tree, would send
git to another config. The guard takes each away as it appears. The fifth time,
it ends the run.

With watch = "none" and on macOS, neither a new repository nor such a HEAD is
dealt with.

# RESTRICTED FILES

On Linux, git inside sees a tracked, denied file as unchanged, and passes over
an untracked, restricted one. So status, add -A, commit -a, stash -u and clean
work. This needs git 2.31, and libgit2 does not follow it. Within a second of a
checkout, a launch may wait for that second to pass, and then move the index's
mtime on.

- git cannot change a restricted file, such as a trusted sbx.toml. A merge or
  rebase that must do so stops halfway. A checkout switches all the same, and
  the end of the run names the file and the command that mends it.
- git add -A fails on a denied file that appears during the run, was added
  with -N, or lies in a new repository.
- It also fails, as stash does, on one that shows as modified. That happens with
  a split index, after an edit in the second in which git last looked, or once
  git outside changes its entry.
- git add cannot undo git rm --cached on a denied file.
- A ! line in .gitignore makes git see an untracked, restricted file.
- git warns of a denied folder, and of each tracked file if it has over 10,000.
- A linked work tree with a restricted file, or hooks or a config of its own,
  can be removed only outside.
- A pattern of yours can match a branch in .git, whose commits git gc would
  delete. sbx warns, and the exception "!./.git" avoids it.

# DRAFTS

A draft has its own HEAD, refs and index in each repository. *apply* adds its
objects and removes none. It has your git move each ref from the value that the
draft started with, with no hook, filter or setting of the draft's. The
path .git stands for all of that.

- If you have moved a branch too, or switched to it, it stays. The draft's
  becomes sbx/_name_, and any further one sbx/_name_-_branch_. *apply* prints
  the git merge to run. A file that the draft edited after its commit waits for
  that merge and another *apply*.
- You follow the draft's switch of branch, unless you have committed or switched
  too.
- What it staged is staged, unless you have staged another version. Its stashes
  go on top of yours.
- A commit that would become unreachable is kept as refs/sbx/_id_. No repository
  is removed.
- Its reflogs are dropped, and so are its HEAD and index in your linked work
  trees.

The refs stay in the draft while it is in a merge or rebase, or has damaged
objects. A draft keeps hard links to your objects. If the store is on another
file system it cannot, and git gc can prune a commit that only the draft needs.

# WHAT CAN STILL RUN OUTSIDE

- The hooks and settings of any other repository that the command made, once you
  enter or add it. With a relative core.hooksPath, those of a new work tree too.
- The list of steps of a paused rebase.
- A hook in the git directory below a relative core.hooksPath, at a push into
  it.
- A planted commondir or HEAD, for the instant before the guard takes it away.
- A setting written to git's lock file while your git writes its config. The end
  of the run names it.

# SEE ALSO

*sbx*(1), *sbx-policy*(5), *sbx-security*(7), *sbx-cookbook*(7)
