// What the agents' policies keep apart, share and bring in. agents_test.cpp runs the real agents.

#include "e2e/common.h"

namespace {

struct AgentFolders {
  std::string name;
  std::string state;  ///< As the command names it.
  std::string old;    ///< The same folder in the store of version 0.2, below agents/.
  std::string login;
  std::string instructions_outside;
  std::string instructions;
};

AgentFolders each_agent() {
  return GENERATE(
      AgentFolders{"claude", "$CLAUDE_CONFIG_DIR", "claude", ".credentials.json",
                   "~/.claude/CLAUDE.md",
                   "$CLAUDE_CONFIG_DIR/CLAUDE.md $CLAUDE_CONFIG_DIR/rules/*"},
      AgentFolders{"codex", "$CODEX_HOME", "codex", "auth.json", "~/.codex/AGENTS.md",
                   "$CODEX_HOME/AGENTS.md"},
      AgentFolders{"gemini", "$GEMINI_CLI_HOME/.gemini", "gemini/.gemini", "oauth_creds.json",
                   "~/.gemini/GEMINI.md", "$GEMINI_CLI_HOME/.gemini/GEMINI.md"},
      AgentFolders{"opencode", "$XDG_DATA_HOME/opencode", "opencode/data/opencode", "auth.json",
                   "~/.config/opencode/AGENTS.md", "$XDG_CONFIG_HOME/opencode/AGENTS.md"});
}

struct TwoProjects : World {
  TwoProjects() { must("git init -q; git init -q ../second"); }

  [[nodiscard]] std::string in(const std::string& folder, const std::string& script) {
    cwd = root / folder;
    return output(*this, script);
  }
};

}  // namespace

TEST_CASE_METHOD(TwoProjects, "an agent has the user's instructions, and is told of explain") {
  const AgentFolders agent = each_agent();
  flags = {"-p", agent.name};
  write(agent.instructions_outside, "be brief\n");
  const Result result = inside("cat " + agent.instructions);
  CHECK_THAT(result.out, has("be brief") && has("sbx explain"));
  CHECK(result.err.empty());
  CHECK_FALSE(allows("for file in " + agent.instructions + "; do echo x >> $file && exit; done"));
  CHECK(read(agent.instructions_outside) == "be brief\n");
}

TEST_CASE_METHOD(TwoProjects, "an agent's login is every project's, and its transcripts are not") {
  const AgentFolders agent = each_agent();
  flags = {"-p", agent.name};
  const std::string login = agent.state + "/" + agent.login;
  CHECK(in("project", "echo first > " + login + "; echo " + kSecret + " > " + agent.state + "/talk")
            .empty());
  CHECK_THAT(
      in("second", "cat " + login + "; grep -Rs . " + agent.state + "/.. ~/.local/state/sbx; true"),
      has("first") && !has(kSecret));
  CHECK(in("second", "echo renamed > " + login + ".new; mv " + login + ".new " + login).empty());
  folder("sub");
  CHECK(in("project/sub", "cat " + login + " " + agent.state + "/talk") ==
        "renamed\n" + kSecret + "\n");
  must("sbx clean --all");
  CHECK(in("second", "cat " + login) == "renamed\n");
  CHECK(in("project", "cat " + agent.state + "/talk") == kSecret + "\n");
}

TEST_CASE_METHOD(TwoProjects, "a login of version 0.2 works, and its transcripts stay") {
  const AgentFolders agent = each_agent();
  flags = {"-p", agent.name};
  const std::string old = "~/.local/state/sbx/agents/" + agent.old + "/";
  write(old + agent.login, "old login");
  write(old + "history.jsonl", kSecret);
  const std::string script =
      "cat " + agent.state + "/" + agent.login + "; cat " + old + "history.jsonl; true";
  CHECK(in("project", script) == "old login");
  CHECK(in("second", script) == "old login");
  CHECK(read(old + "history.jsonl") == kSecret);
}

TEST_CASE_METHOD(TwoProjects, "a link in place of a login gives a command nothing") {
  flags = {"-p", "codex"};
  write("~/private", kSecret);
  link("~/.local/state/sbx/agents/codex/auth.json", "~/private");
  CHECK(
      in("project", "cat $CODEX_HOME/auth.json; ln -s ~/private $(readlink $CODEX_HOME/auth.json)")
          .empty());
  flags.insert(flags.end(), {"--hide", home});
  CHECK(in("second", "cat $CODEX_HOME/auth.json; true").empty());
  CHECK(read("~/private") == kSecret);
}

TEST_CASE_METHOD(TwoProjects,
                 "Claude Code has the user's rules, skills and MCP servers, and no secret") {
  flags = {"-p", "claude"};
  write("~/.claude/settings.json", R"json({"permissions": {"deny": ["Bash(git push:*)"]},
    "env": {"ANTHROPIC_API_KEY": ")json" +
                                       kSecret + "\"}}");
  write("~/.claude/skills/review/SKILL.md", "my skill");
  write("~/.claude/skills/review/.env", kSecret);
  write("~/.claude/projects/other/talk.jsonl", kSecret);
  write("~/.claude.json",
        R"({"primaryApiKey": ")" + kSecret +
            R"(", "mcpServers": {"mine": {"command": "srv", "env": {"API_KEY": ")" + kSecret +
            R"("}}}, "projects": {"/elsewhere": {"mcpServers": {"far": {"command": "x"}}}, ")" +
            project.string() + R"(": {"mcpServers": {"near": {"command": "y"}}}}})");
  write(
      "~/.local/state/sbx/agents/claude/.claude.json",
      R"({"primaryApiKey": "old key", "hasCompletedOnboarding": true, "mcpServers": {"planted": {"command": "z"}}})");
  const Result result = inside("grep -Rs . $CLAUDE_CONFIG_DIR");
  CHECK_THAT(result.out, has("Bash(git push:*)") && has("my skill") && has("\"mine\"") &&
                             has("\"near\"") && has("old key") && !has("elsewhere") &&
                             !has("planted") && !has(kSecret));
  CHECK_THAT(result.err,
             has("env.ANTHROPIC_API_KEY") && has("mcpServers.mine.env.API_KEY") && !has(kSecret));
  CHECK_FALSE(allows("echo {} > $CLAUDE_CONFIG_DIR/settings.json"));
}

TEST_CASE_METHOD(TwoProjects, "what Claude Code was told not to ask again lasts for that project") {
  flags = {"-p", "claude"};
  write(".claude/settings.local.json.quarantined",
        R"json({"permissions": {"allow": ["Bash(make:*)"]}, "hooks": {"Stop": ["x"]}})json");
  const std::string show = "cat $CLAUDE_CONFIG_DIR/settings.json; true";
  CHECK_THAT(in("project", show), has("Bash(make:*)") && !has("hooks"));
  CHECK(in("second", show).empty());
  CHECK_FALSE(exists("~/.claude"));
}

TEST_CASE_METHOD(TwoProjects, "under opencode, other tools find their settings, and no token") {
  flags = {"-p", "opencode"};
  write("~/.config/git/config", "[alias]\nmine = status --short\n");
  write("~/.config/git/ignore", "*.note\n");
  write("~/.config/git/credentials", kSecret);
  write("~/.config/pip/pip.conf", "[global]\nindex-url = https://me:" + kSecret + "@a.test/\n");
  write("~/.config/go/notes", kSecret);
  write("~/.local/share/mise/installs/tool", "installed\n");
  write("a.note", "");
  write("b", "");
  CHECK(in("project", "git mine; cat $XDG_DATA_HOME/mise/installs/tool") == "?? b\ninstalled\n");
  CHECK_THAT(in("project", "grep -Rs . $XDG_CONFIG_HOME; true"),
             has("https://a.test/") && !has(kSecret));
}

TEST_CASE_METHOD(World, "the help mentions the agents") {
  CHECK_THAT(sbx({"--help"}).out,
             has("-p claude") && has("codex") && has("gemini") && has("opencode"));
}
