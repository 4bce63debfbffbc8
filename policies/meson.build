builtin_policies = files('default.toml', 'strict.toml', 'read-only.toml', 'source-only.toml',
  'docs-only.toml', 'block-secrets.toml', 'system.toml', 'node.toml', 'python.toml', 'rust.toml',
  'go.toml', 'cpp.toml', 'net-npm.toml', 'net-pypi.toml', 'net-crates.toml', 'net-go.toml',
  'net-github.toml', 'java.toml', 'net-maven.toml', 'ruby.toml', 'net-rubygems.toml', 'php.toml',
  'net-packagist.toml', 'dotnet.toml', 'net-nuget.toml', 'protect-settings.toml', 'repo.toml',
  'private-home.toml', 'dotenv.toml',
  'ssh.toml', 'gpg.toml', 'claude.toml', 'codex.toml', 'gemini.toml', 'opencode.toml')
