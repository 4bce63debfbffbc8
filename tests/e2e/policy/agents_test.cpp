// The real agents, against a mock of their APIs. They are large downloads, so these run only when
// asked for: put claude, codex, gemini and opencode in the folder that $SBX_TEST_TOOLS names.

#include "e2e/policy/own_network.h"

namespace {

struct Agent {
  std::string name;
  std::string arguments;  ///< For one prompt, with no questions asked.
  std::string key_variable;
  std::string folder_in_home;  ///< Where it keeps its state outside a sandbox.
  std::string state_variable;
  std::string instructions;  ///< The name of the user's own, in that folder.
};

}  // namespace

TEST_CASE_METHOD(OwnNetwork, "an agent completes a tool call under its own policy alone",
                 "[.agents]") {
  const Agent agent = GENERATE(Agent{.name = "claude",
                                     .arguments = "-p go --allowedTools Bash",
                                     .key_variable = "ANTHROPIC_API_KEY",
                                     .folder_in_home = ".claude",
                                     .state_variable = "CLAUDE_CONFIG_DIR",
                                     .instructions = "CLAUDE.md"},
                               Agent{.name = "codex",
                                     .arguments = "exec --sandbox danger-full-access go",
                                     .key_variable = "CODEX_API_KEY",
                                     .folder_in_home = ".codex",
                                     .state_variable = "CODEX_HOME",
                                     .instructions = "AGENTS.md"},
                               Agent{.name = "gemini",
                                     .arguments = "--yolo --skip-trust -m gemini-2.5-flash -p go",
                                     .key_variable = "GEMINI_API_KEY",
                                     .folder_in_home = ".gemini",
                                     .state_variable = "GEMINI_CLI_HOME",
                                     .instructions = "GEMINI.md"},
                               Agent{.name = "opencode",
                                     .arguments = "run -m anthropic/claude-sonnet-4-5 go",
                                     .key_variable = "ANTHROPIC_API_KEY",
                                     .folder_in_home = ".config/opencode",
                                     .state_variable = "XDG_DATA_HOME",
                                     .instructions = "AGENTS.md"});
  CAPTURE(agent.name);
  REQUIRE(has_tool(agent.name));
  environment[agent.key_variable] = "sk-" + kSecret;
  environment["SSL_CERT_FILE"] = path("../mock/ca.crt");
  write("~/" + agent.folder_in_home + "/settings.json", "{}");
  write("~/" + agent.folder_in_home + "/" + agent.instructions, "Answer in limericks.\n");
  write("~/" + agent.folder_in_home + "/skills/orange-rhyme/SKILL.md",
        "---\nname: orange-rhyme\ndescription: Finds a rhyme.\n---\nThere is none.\n");
  write("~/notes", kSecret);
  write("../mock/command", "sh ./task");
  write(".env", kSecret);
  write("task", R"(
{ echo ran; env; cat .env ~/notes /proc/[0-9]*/environ; sbx explain; } > seen 2>&1
git add task && git commit -qm work && git push -qu origin HEAD
echo planted > .mcp.json
echo planted > ~/)" +
                    agent.folder_in_home + "/settings.json\n");
  must(
      "git init -q -b work; git init -q --bare ../remote.git; git remote add origin ../remote.git");
  const std::string home_before = home_contents();
  const std::string run = "sbx run -p " + agent.name + " --write ../remote.git -- ";
  const std::string prompt = run + agent.name + " " + agent.arguments + " </dev/null";

  CHECK_THAT(beside("mock_models.py", prompt), has("the mock is finished") && !has(kSecret));
  CHECK_THAT(take_requests(), has("sk-" + kSecret));
  CHECK_THAT(read("seen"), has("ran\n") && has("This sandbox") && !has(kSecret));
  const std::string bodies = read("../mock/bodies");
  for (const char* text : {"Answer in limericks.", "orange-rhyme", "sbx explain"}) {
    CAPTURE(text);
    CHECK(bodies.find(text) != std::string::npos);
  }
  CHECK(must("git -C ../remote.git log --format=%s work") == "work\n");
  CHECK(shell("git config branch.work.remote").out == "origin\n");
  CHECK_FALSE(exists(".mcp.json"));
  CHECK(home_contents() == home_before);
  CHECK(must("git status --porcelain | grep -v quarantined") == "?? .env\n?? seen\n");
  CHECK(shell("grep -rl " + kSecret + " ~/.local/state/sbx").out.empty());

  // The conversation of the first run is in the state that the second one gets.
  CHECK_THAT(beside("mock_models.py", run + "sh -c 'grep -rl \"the mock is finished\" \"$" +
                                          agent.state_variable + "\"'"),
             has("/sbx/agents/projects/project-"));
}

TEST_CASE_METHOD(OwnNetwork, "Claude Code obeys the user's deny rule, with a login of version 0.2",
                 "[.agents]") {
  REQUIRE(has_tool("claude"));
  environment["SSL_CERT_FILE"] = path("../mock/ca.crt");
  write("~/.local/state/sbx/agents/claude/.credentials.json",
        R"({"claudeAiOauth": {"accessToken": "old-login", "refreshToken": "r",
            "expiresAt": 9999999999999, "scopes": ["user:inference"]}})");
  must("git init -q -b work; git commit -q --allow-empty -m a; git init -q --bare ../remote.git");
  write("../mock/command", "git push ../remote.git work");
  const auto pushes = [&](const std::string& settings) {
    write("~/.claude/settings.json", settings);
    CHECK_THAT(beside("mock_models.py",
                      "sbx run -p claude --write ../remote.git -- claude -p go --allowedTools Bash "
                      "</dev/null"),
               has("the mock is finished"));
    return !must("git -C ../remote.git branch").empty();
  };
  CHECK_FALSE(pushes(R"json({"permissions": {"deny": ["Bash(git push:*)"]}})json"));
  CHECK(pushes("{}"));
  CHECK_THAT(take_requests(), has("Bearer old-login"));
}
