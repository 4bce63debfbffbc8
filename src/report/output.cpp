#include "report/output.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <string_view>

#include "base/fd.h"
#include "base/json.h"
#include "base/text.h"

namespace sbx {

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text)) throw system_error("write the output");
}

void report(const std::vector<Error>& problems, const std::string& label) {
  for (const Error& problem : problems) write_all(STDERR_FILENO, render(problem, label));
}

Style::Style(int fd) {
  const Environment environment = current_environment();
  colour_ = isatty(fd) == 1 && value_of(environment, "NO_COLOR").empty() &&
            value_of(environment, "TERM") != "dumb";
}

std::string Style::paint(const char* code, std::string_view text) const {
  if (!colour_) return printable(text);
  return std::string("\x1b[") + code + "m" + printable(text) + "\x1b[0m";
}

std::string padded(std::string text, size_t width) {
  const auto columns = static_cast<size_t>(
      std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xC0) != 0x80; }));
  return text.append(columns < width ? width - columns : 1, ' ');
}

std::string short_path(const Plan& plan, const std::string& path) {
  for (const auto& [folder, mark] :
       {std::pair{plan.anchors.project.str(), "."},
        std::pair{plan.anchors.home.value_or(RealPath()).str(), "~"}}) {
    if (folder.size() > 1 && is_within(path, folder)) return mark + path.substr(folder.size());
  }
  return path;
}

std::string path_entry(const Plan& plan, const std::string& path) {
  std::string text = escape_pattern(short_path(plan, path));
  if (text.ends_with(' ')) text.insert(text.size() - 1, "\\");
  return string_literal(text);
}

std::string key_line(const std::string& key, const std::vector<std::string>& entries) {
  constexpr size_t kWidth = 90;
  if (entries.empty()) return "";
  const std::string line = key + " = [" + join(entries, ", ") + "]\n";
  return line.size() <= kWidth ? line : key + " = [\n  " + join(entries, ",\n  ") + ",\n]\n";
}

json::value rule_json(const Rule* rule) {
  if (rule == nullptr) return nullptr;
  return json::object({{"file", rule->position.source->name},
                       {"line", rule->position.line},
                       {"key", rule->key},
                       {"entry", rule->entry}});
}

json::value problems_json(const std::vector<Error>& problems) {
  return json_array(problems, [](const Error& problem) {
    const Position& at = problem.position;
    return json::object({{"file", at.source ? json::value(at.source->name) : json::value()},
                         {"line", at.line},
                         {"column", at.column},
                         {"message", problem.message},
                         {"fix", problem.hint}});
  });
}

std::vector<Error> condensed(const std::vector<Error>& problems) {
  constexpr size_t kMostShown = 20;
  std::map<std::string_view, size_t> counts;
  for (const Error& problem : problems) ++counts[problem.message];

  std::vector<Error> shown;
  size_t left = 0;
  for (const Error& problem : problems) {
    const size_t count = std::exchange(counts[problem.message], 0);
    if (count == 0) continue;
    if (shown.size() == kMostShown) {
      left += count;
      continue;
    }
    shown.push_back(problem);
    if (count > 1) shown.back().message += " (here and in " + std::to_string(count - 1) + " more)";
  }
  if (left > 0) {
    shown.emplace_back(std::to_string(left) + " more are not shown",
                       "`sbx check --json` lists them all");
  }
  return shown;
}

}  // namespace sbx
