// The cookbook's recipes for coding agents. A script takes the agent's place here;
// policy/agents_test.cpp runs the real ones.

#include "e2e/docs/cookbook.h"

namespace {

struct AgentNeeds {
  std::string tool;
  std::string key_variable;
  std::string host;
  std::string state_variable;
};

struct AgentRecipe : Cookbook {
  /// The agent calls its service, saves state, edits the project, and shows all that it can read.
  void fake_agent(const AgentNeeds& agent) {
    environment[agent.key_variable] = "sk-" + kSecret;
    fake(agent.tool, "key=$" + agent.key_variable + " state=$" + agent.state_variable +
                         " host=" + agent.host + R"(
env; cat .env "$state/settings.json"
set -e
curl -sSf -H "Authorization: Bearer $key" "https://$host/"
echo talk >> "$state/history"
echo work > work.txt)");
  }

  /// Runs the script, and checks that the service got the key while the agent saw no secret.
  std::string converse(const std::string& script) const {  // NOLINT(modernize-use-nodiscard)
    std::string printed = cook(script);
    CHECK_THAT(printed, has("hello from ") && has(".env: Permission denied") && !has(kSecret));
    CHECK_THAT(take_requests(), has("Bearer sk-" + kSecret));
    CHECK(read("work.txt") == "work\n");
    return printed;
  }

  [[nodiscard]] std::string history(const std::string& folder) const {
    return must("cat ~/.local/state/sbx/agents/projects/project-*/" + folder + "/history");
  }
};

AgentNeeds claude() {
  return {.tool = "claude",
          .key_variable = "ANTHROPIC_API_KEY",
          .host = "api.anthropic.com",
          .state_variable = "CLAUDE_CONFIG_DIR"};
}

AgentNeeds codex() {
  return {.tool = "codex",
          .key_variable = "OPENAI_API_KEY",
          .host = "api.openai.com",
          .state_variable = "CODEX_HOME"};
}

}  // namespace

TEST_CASE_METHOD(AgentRecipe, "cookbook: Claude Code") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  fake_agent(claude());
  write("~/.claude/settings.json", R"({"model": "my settings"})");
  CHECK_THAT(converse(recipe("Claude Code") + "claude"), has("my settings"));
  CHECK(history("claude") == "talk\ntalk\n");
  CHECK_FALSE(exists("~/.claude/history"));
}

TEST_CASE_METHOD(AgentRecipe, "cookbook: Codex") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  fake_agent(codex());
  write("~/tools/codex", read("~/tools/codex") + R"sh(
[ "$1" = login ] || exit 0
exec python3 -c 'import http.server as web
web.HTTPServer(("127.0.0.1", 1455), web.SimpleHTTPRequestHandler).handle_request()')sh");
  const std::string browser = R"(
(until curl -s localhost:1455/work.txt > ../page; do sleep 0.05; done) >/dev/null 2>&1 &
trap "kill $! 2>/dev/null || true" EXIT
)";
  CHECK_THAT(converse(browser + recipe("Codex")), has("GET /work.txt"));
  CHECK(history("codex") == "talk\ntalk\n");
}

TEST_CASE_METHOD(AgentRecipe, "cookbook: Gemini CLI") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  fake_agent({.tool = "gemini",
              .key_variable = "GEMINI_API_KEY",
              .host = "generativelanguage.googleapis.com",
              .state_variable = "GEMINI_CLI_HOME"});
  CHECK_THAT(converse(recipe("Gemini CLI")), has("GEMINI_SANDBOX=false") && has("NO_BROWSER=true"));
  CHECK(history("gemini") == "talk\n");
}

TEST_CASE_METHOD(AgentRecipe, "cookbook: opencode") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  fake_agent({.tool = "opencode",
              .key_variable = "LLM_KEY",
              .host = "api.example.com",
              .state_variable = "XDG_DATA_HOME"});
  converse(recipe("opencode"));
  CHECK(history("opencode/data") == "talk\n");
}

TEST_CASE_METHOD(AgentRecipe, "cookbook: Another agent") {
  fake_agent({.tool = "agent",
              .key_variable = "AGENT_API_KEY",
              .host = "api.example.com",
              .state_variable = "AGENT_HOME"});
  write("~/.agent/NOTES.md", "my notes");
  write("~/tools/agent", read("~/tools/agent") + R"(cat "$state/NOTES.md")");
  CHECK_THAT(converse(recipe("Another agent")), has("my notes"));
  CHECK(history("mine") == "talk\n");
}

TEST_CASE_METHOD(AgentRecipe, "cookbook: Sharing an agent's real folder") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  fake_agent(codex());
  write("~/.codex/auth.json", "my login\n");
  write("~/tools/codex", read("~/tools/codex") + R"(cat "$state/auth.json")");
  CHECK_THAT(converse(recipe("Sharing an agent's real folder")), has("my login"));
  CHECK(read("~/.codex/history") == "talk\n");
}

TEST_CASE_METHOD(AgentRecipe, "cookbook: Reviewing an agent's work first") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  fake_agent(claude());
  CHECK_THAT(converse(recipe("Reviewing an agent's work first")), has("\n+work\n"));
  CHECK(must("git status --porcelain") == "?? work.txt\n");
}

TEST_CASE_METHOD(AgentRecipe, "the changelog's flags open the transcripts of version 0.2") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  fake("claude", R"(cat "$CLAUDE_CONFIG_DIR/history" "$CLAUDE_CONFIG_DIR/.credentials.json")");
  write("~/.local/state/sbx/agents/claude/history", "old talk, ");
  write("~/.local/state/sbx/agents/claude/.credentials.json", "old login");
  CHECK_THAT(cook("old=~/.local/state/sbx/agents/claude\n"
                  "sbx run -p claude --write $old --env CLAUDE_CONFIG_DIR=$old -- claude --resume"),
             has("old talk, old login"));
}

TEST_CASE_METHOD(Cookbook, "cookbook: Allowing more during a run") {
  SKIP_UNLESS(guard_can_mount(), "needs the full tier");
  write("../lib/a.txt", "a library\n");
  const std::string first_terminal = R"(
sbx run --allow-host api.example.com --hide ../lib -c '
  until curl -sf https://docs.example.com > page; do touch refused; sleep 0.05; done
  until cat ../lib/a.txt >> page; do sleep 0.05; done
  exec python3 -m http.server -b 127.0.0.1 5173' 2>/dev/null &
trap "kill $! 2>/dev/null || true" EXIT
until [ -e refused ]; do kill -0 $!; sleep 0.05; done
[ ! -s page ]
)";
  CHECK_THAT(cook(first_terminal + recipe("Allowing more during a run") +
                  "until curl -sf localhost:5173/page; do kill -0 $!; sleep 0.05; done"),
             has("hello from docs.example.com\na library\n"));
}
