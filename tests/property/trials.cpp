#include "property/trials.h"

#include <algorithm>
#include <cstdlib>

#include "property/generator.h"

namespace {

constexpr size_t kMostFailures = 5;

/// Drops the entries and paths that a disagreement does not need.
class Shrinker {
 public:
  Shrinker(Scenario scenario, const Comparison& compare, const std::string& disagreement)
      : scenario_(std::move(scenario)),
        compare_(compare),
        kind_(disagreement.substr(0, disagreement.find(':') + 1)) {}

  Scenario run() {
    for (int pass = 0; pass < 2; ++pass) {
      shrink(scenario_.flags);
      for (PolicyFile& file : scenario_.files) {
        for (auto& [system, table] : file.tables) shrink(table);
      }
      if (pass == 0) shrink_tree();
    }
    return scenario_;
  }

 private:
  [[nodiscard]] bool still_fails() const {
    return std::ranges::any_of(compare_(scenario_).disagreements,
                               [&](const std::string& line) { return line.starts_with(kind_); });
  }

  void shrink(Table& table) {
    for (const auto& [key, entries] : Table(table)) {
      table.erase(key);
      if (still_fails()) continue;
      std::vector<Entry>& kept = table[key] = entries;
      for (size_t index = kept.size(); index-- > 0 && kept.size() > 1;) {
        const std::vector<Entry> before = kept;
        kept.erase(kept.begin() + std::ptrdiff_t(index));
        if (!still_fails()) kept = before;
      }
    }
  }

  [[nodiscard]] bool needed(const std::string& path) const {
    const auto holds = [&](const std::string& other) { return within(other, path); };
    return holds(scenario_.cwd) || holds(scenario_.project) || holds(kHome) ||
           path.find("/.git/") != std::string::npos ||
           std::ranges::any_of(scenario_.files, holds, &PolicyFile::path);
  }

  void shrink_tree() {
    for (const auto& item : Tree(scenario_.tree)) {
      const std::string& path = item.first;
      if (!scenario_.tree.contains(path) || needed(path)) continue;
      const Scenario before = scenario_;
      std::erase_if(scenario_.tree, [&](const auto& other) { return within(other.first, path); });
      std::erase_if(scenario_.missing, [&](const auto& other) { return within(other, path); });
      if (!still_fails()) scenario_ = before;
    }
  }

  Scenario scenario_;
  const Comparison& compare_;
  std::string kind_;
};

std::string first_lines(const Outcome& outcome) {
  std::string text;
  for (size_t index = 0; index < outcome.disagreements.size() && index < 4; ++index) {
    text += "  " + outcome.disagreements[index] + "\n";
  }
  return text;
}

}  // namespace

uint32_t number_in(const char* name, uint32_t fallback) {
  const char* value = std::getenv(name);
  return value == nullptr ? fallback : uint32_t(std::stoul(value));
}

Trials run_trials(const Comparison& compare) {
  Trials trials;
  const uint32_t first = number_in("SBX_SEED", 1);
  const uint32_t count = number_in("SBX_POLICIES", 200);
  for (size_t failed = 0; trials.policies < count && failed < kMostFailures; ++trials.policies) {
    const auto seed = uint32_t(first + trials.policies);
    const Scenario scenario = generate(seed);
    const Outcome outcome = compare(scenario);
    for (const auto& [name, times] : outcome.counts) trials.counts[name] += times;
    if (outcome.disagreements.empty()) continue;
    ++failed;
    const Scenario small = Shrinker(scenario, compare, outcome.disagreements[0]).run();
    trials.failures += "\nSBX_SEED=" + std::to_string(seed) + " SBX_POLICIES=1\n" +
                       first_lines(outcome) + "Made smaller:\n" + first_lines(compare(small)) +
                       shell_script(small);
  }
  return trials;
}
