SBX-COOKBOOK(7)

# NAME

sbx-cookbook - recipes for everyday work in an sbx sandbox

# DESCRIPTION

Run each recipe in your project's folder. A line that starts with $ is a
command. A block that starts with a file's name is that file. *sbx*(1) defines
the terms.

When something else fails, write *sbx trace* in place of *sbx run*. It names the
rule that refused, and the flag that would allow it.

The recipes are for Linux. A test runs each one against mock servers, some with
a small script in place of the real tool. No real service and no browser login
has been tried, and nothing has been run on a Mac.

# CODING AGENTS

An agent's policy makes the work tree writable, and allows only the agent's own
hosts. An API key in your environment stays outside.

Your own instructions, skills, commands, rules and MCP servers apply inside, and
the agent cannot change the originals. A setting that looks like a key is left
out, and sbx names it once. An MCP server runs inside too, so it needs its host
allowed.

Log in once inside, and that serves every project. To log out, remove the
agent's folder in the store's agents/logins. Transcripts and all other state are
kept apart for each work tree, in agents/projects.

*sbx show* _agent_ says what is taken over, and which version was tried.

## Claude Code

The second line makes plain *claude* run in the sandbox, with npm in reach.

```
$ sbx run -p claude -- claude
$ sbx wrap -p claude -p node -p net-npm claude
```

## Codex

The browser comes back to port 1455 at the end of a login, so publish it once.

```
$ sbx run -p codex --listen 1455 -- codex login
$ sbx run -p codex -- codex
```

## Gemini CLI

It prints the address to log in at.

```
$ sbx run -p gemini -- gemini
```

## opencode

The policy knows the main providers. Name any other with its key and its host.

```
$ sbx run -p opencode --credential LLM_KEY=api.example.com -- opencode
```

## Another agent

Give it a folder in the store for each work tree, through the variable that
moves its state. *files* brings your own set-up in.

```
# agent.toml
extends = ["default", "repo"]

[[filesystem.write]]
path = "${XDG_STATE_HOME:-~/.local/state}/sbx/agents/projects/${repo_id}/mine"
create = true
env = "AGENT_HOME"
files = [{ name = "./", link = "~/.agent/{NOTES.md,skills}" }]

[credentials.AGENT_API_KEY]
hosts = ["api.example.com"]
```

```
$ sbx run -p agent.toml -- agent
```

## Sharing an agent's real folder

This keeps one login and one history. The price is that a run can leave a hook
there, which the agent later runs outside.

```
$ sbx run -p codex --write ~/.codex --deny '!~/.codex' \\
    --env CODEX_HOME="$HOME/.codex" -- codex
```

## Reviewing an agent's work first

The project changes only at the last line. Use *sbx draft discard* to drop the
work.

```
$ sbx run -p claude --draft fix -- claude
$ sbx draft diff fix
$ sbx draft apply fix
```

## Allowing more during a run

In a second terminal, see what the run was refused. Then add a host, show a
folder, or publish the agent's dev server. Each agent is told to run *sbx
explain*, which gives it the line to ask you for.

```
$ sbx allow
$ sbx allow docs.example.com
$ sbx allow --read ../lib --listen 5173
```

# SECRETS IN THE PROJECT

## Test fixtures

Committed keys and .env files below tests/, testdata/ and the like are readable
already. For another folder, make the same exception. A file that is not
committed stays denied.

```
# sbx.toml
extends = ["default"]

[filesystem]
deny = [{ path = "!./demo/certs", committed = true }]
```

```
$ sbx trust
$ sbx run -- make test
```

## A project that needs its .env

Let the command read the file, but not change it. Other secrets stay denied. The
command can send what it reads to any host that you allow.

```
$ sbx run --deny '!./.env' --deny-write ./.env -- make test
```

# SERVERS

## A dev server

The sandbox has its own localhost. Publish the port to open it in your browser.
Keep this a flag: in the project's policy, the port would stop a second run.

```
$ sbx run -p node --listen 5173 -- npm run dev
```

## A database

Reach one on this machine by its port or its socket, and one elsewhere by its
name. *default* removes DATABASE_URL, since that often holds a password.

```
$ sbx run --connect 5432 --env DATABASE_URL -- make test
$ sbx run --socket /run/postgresql -- psql
$ sbx run --allow-host db.example.com:5432 -- psql -h db.example.com
```

The command gets all that its database account gives, so use a small one.

## A browser

A headless browser needs a writable folder for its profile. Chromium's own
sandbox cannot start inside, so turn it off; sbx still confines it. This one
visits a dev server that runs outside.

```
$ sbx run --connect 5173 --env XDG_CONFIG_HOME=/tmp/config -- \\
    chromium --headless --no-sandbox --dump-dom http://localhost:5173
```

# GIT

## Signing

Sign with an ssh key that is in your ssh agent. Change the settings outside,
since the command has only a copy of them.

```
$ git config gpg.format ssh
$ git config user.signingKey ~/.ssh/id_ed25519.pub
$ sbx run -p ssh -- git commit -S -m "Fix the parser"
```

## Signing with gpg

Start gpg's agent outside. A passphrase is asked for there, so use a graphical
pinentry, or unlock the key first.

```
$ gpgconf --launch gpg-agent
$ sbx run -p gpg -- git commit -S -m "Fix the parser"
```

If gpg keeps its public keys in keyboxd, run gpg --export > ~/.gnupg/pubring.gpg
once.

## pre-commit

pre-commit moves unstaged changes into its cache while hooks run. If the run is
killed, they stay in the work tree's own cache. The second line puts the latest
such changes back.

```
$ sbx run -p python -- git commit -m "Fix the parser"
$ sbx run -p python -c \\
    'git apply "$(ls -t "${XDG_CACHE_HOME:-$HOME/.cache}"/pre-commit/patch* | head -1)"'
```

pre-commit run --all-files stops at a tracked file that is denied. List such a
file under "exclude" in its settings.

## Pushing a branch over ssh

Connect once outside first, since known_hosts is read-only inside.

```
$ sbx run -p ssh -p net-github -- git push origin HEAD
```

## Pushing a branch with a token

The token stays outside. The command can still push to every repository that it
opens, so use a token for just this one.

```
$ git config credential.https://github.com.helper \\
    '!f() { echo username=git; echo "password=$GH_TOKEN"; }; f'
$ sbx run --credential GH_TOKEN=github.com -- git push origin HEAD
```

## gh and git push, for one repository

This uses the login that gh has outside. The token stays there, and goes only
into the listed requests. Any other request to these two hosts is refused.

```
# github.toml
add_on = true

[credentials.GH_TOKEN]
hosts = ["github.com", "api.github.com"]
requests = [
  "GET /me/app.git/info/refs",
  "POST /me/app.git/git-*-pack",
  "GET /repos/me/app/**",
  "POST /repos/me/app/pulls",
  "POST /repos/me/app/issues/*/comments",
]

[env]
set = { GH_CONFIG_DIR = "/tmp/gh" }
```

```
$ gh auth setup-git
$ export GH_TOKEN=$(gh auth token)
$ sbx run -p github.toml -- git push origin HEAD
$ sbx run -p github.toml -- gh api repos/me/app/pulls \\
    -f title="Fix the parser" -f head=work -f base=main
```

For an agent, write *-p claude -p github.toml*. The remote must be an https URL
that ends in .git. sbx sees a request's method and path, so these cannot be
limited:

- The branch of a push. The command can overwrite or delete any branch or tag
  that your login can. Protect those on GitHub.
- GraphQL, which *gh pr*, *gh issue* and *gh repo* use. All of it is POST
  /graphql, and to list that would open every repository. Use *gh api*, as
  above.
- What the command writes in a commit or a comment, which others may be able to
  read.

# PACKAGES

## The JVM

Maven needs no proxy settings. Its downloads are kept for this project, and your
real ~/.m2 never changes. So the second run needs no network.

```
$ sbx run -p java -p net-maven --keep-overlays -- mvn package
$ sbx run -p java --keep-overlays -- mvn --offline test
```

## A private registry

Have ~/.npmrc take the token from a variable, and make that a credential. npm
can then log in, and no install script can read the token.

```
# ~/.npmrc
registry=https://npm.example.com/
//npm.example.com/:_authToken=${NPM_TOKEN}
```

```
$ sbx run -p node --credential NPM_TOKEN=npm.example.com \\
    --env npm_config_cafile=/dev/.sbx/roots.crt -- npm install
```

The *--env* is needed only if an npmrc sets cafile. npm would then trust that
file alone, and not sbx's certificate. Under *--nested*, write /run in place of
/dev.

# CONTAINERS AND CI

## Docker

Whoever can use Docker's socket can do anything on the host, so do not pass it
in. Start the services outside, and connect to their ports. Write-protect the
file that describes them, since you will run it outside again.

```
$ docker compose up -d db
$ sbx run --connect 5432 --deny-write ./compose.yaml -- make test
```

## sbx inside a container

The container must let sbx make namespaces and mount /proc. These options weaken
the container's own confinement.

```
$ docker run --rm -v "$PWD:/work" -w /work \\
    --security-opt seccomp=unconfined \\
    --security-opt apparmor=unconfined \\
    --security-opt systempaths=unconfined \\
    my-image sbx run -- make test
```

## CI

Write the policy once, and commit it.

```
$ sbx init
```

This job fails on a doubtful policy, cannot hang, and logs each connection.

```
$ sbx check --strict -p sbx.toml
$ sbx run -p sbx.toml --timeout 30m --net-log ../net.jsonl -- make test
```

A pull request can change sbx.toml. For one from a stranger, take the policy
from your own branch.

# ON A MAC

## Tools that need more

Some tools need more of the system than sbx opens. Keep the lines that you need.
The test only checks that this policy gives a valid profile.

```
# mac.toml
extends = ["default"]

[macos]
mach_services = [
  "com.apple.FSEvents",                     # watchers; shows others' file names
  "com.apple.SystemConfiguration.configd",  # older uv
  "com.apple.trustd.agent",                 # TLS in Go and pip; gets past an allowlist
]
extra_rules = ["(allow ipc-sysv-shm)"]      # a PostgreSQL server

[macos.env]
set = { JAVA_TOOL_OPTIONS = "-Djava.net.preferIPv4Stack=true" }  # --connect
```

```
$ sbx check --strict --target macos -p mac.toml
```

# SEE ALSO

*sbx*(1), *sbx-policy*(5), *sbx-git*(7), *sbx-security*(7)
