#include "e2e/net/lab.h"

Lab::Lab() {
  folder("../lab");
  servers_.emplace(Words{"/usr/bin/python3", source_file("tests/e2e/net/lab.py"), path("../lab")},
                   environment, cwd);
  servers_->await("ready");
}

Process Lab::start_sbx_in_lab(const Words& words) const {
  Words all{"/usr/bin/nsenter",
            "--target",
            std::to_string(servers_->pid()),
            "--user",
            "--mount",
            "--net",
            "--preserve-credentials",
            "/usr/bin/env",
            "--chdir",
            cwd,
            sbx_binary()};
  all.insert(all.end(), words.begin(), words.end());
  return {all, environment, cwd};
}

Process Lab::start_in_lab(const std::string& script) const {
  Words words{"run"};
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"-c", script});
  return start_sbx_in_lab(words);
}

std::string Lab::prints(const std::string& script) const {
  const Result result = in_lab(script);
  INFO(script << "\n" << result.out << result.err);
  CHECK(result.status == 0);
  return result.out;
}

std::string Lab::log(const std::string& server) const { return read("../lab/" + server + ".log"); }
