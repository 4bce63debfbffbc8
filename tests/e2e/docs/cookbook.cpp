#include "e2e/docs/cookbook.h"

#include <fstream>
#include <regex>

namespace {

using Lines = std::vector<std::string>;

std::string block_as_script(const Lines& block) {
  const bool is_file = block.at(0).starts_with("# ");
  std::string script = is_file ? "cat > " + block[0].substr(2) + " <<'END'\n" : "";
  for (const std::string& line : block) {
    script += (line.starts_with("$ ") ? line.substr(2) : line) + "\n";
  }
  return is_file ? script + "END\n" : script;
}

std::map<std::string, std::string> scripts_by_title() {
  const std::regex escaped_backslash(R"(\\\\)");
  std::map<std::string, std::string> scripts;
  std::ifstream page(source_file("man/sbx-cookbook.7.scd"));
  std::string title;
  Lines block;
  bool is_in_block = false;
  for (std::string line; std::getline(page, line);) {
    if (line == "```") {
      if (is_in_block) scripts[title] += block_as_script(block);
      is_in_block = !is_in_block;
      block.clear();
    } else if (is_in_block) {
      block.push_back(std::regex_replace(line, escaped_backslash, R"(\)"));
    } else if (line.starts_with("## ")) {
      title = line.substr(3);
    }
  }
  return scripts;
}

}  // namespace

Words recipe_titles() {
  Words titles;
  for (const auto& [title, script] : scripts_by_title()) titles.push_back(title);
  return titles;
}

std::string recipe(const std::string& title) { return scripts_by_title().at(title); }

Cookbook::Cookbook() {
  environment["PATH"] =
      path("~/.local/bin").string() + ":" + path("~/tools").string() + ":" + environment["PATH"];
  environment["SSL_CERT_FILE"] = path("../mock/ca.crt");
  environment["CURL_CA_BUNDLE"] = path("../mock/ca.crt");
  write(".env", kSecret + "\n");
  write(".gitignore", ".env\n");
  must("git init -q -b work && git add -A && git commit -qm start");
}

void Cookbook::fake(const std::string& tool, const std::string& script) const {
  write_program("~/tools/" + tool, "#!/bin/sh\n" + script + "\n");
}

void Cookbook::make_test_runs(const std::string& script) const {
  write("Makefile", "test:\n\t@sh test.sh\n");
  write("test.sh", script + "\n");
}

std::string Cookbook::cook(const std::string& script) const {
  return beside("../docs/mock_hosts.py", script);
}
