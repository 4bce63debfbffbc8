#include "property/kernel_comparison.h"

#include <algorithm>

#include "property/built_scenario.h"
#include "property/model.h"
#include "support/eventually.h"

namespace {

struct Attempt {
  std::string action;
  std::string path;
  std::string text;
  /// Empty where the rules leave it open.
  std::optional<bool> expected;
  char seen = 0;
};

class KernelComparison {
 public:
  explicit KernelComparison(const Scenario& scenario)
      : scenario_(scenario), model_(scenario, System::kLinux), built_(scenario) {}

  Outcome run() {
    const Tree before = built_.snapshot();
    list_attempts();
    Words command{"--", test_program("property/probe")};
    for (const Attempt& attempt : attempts_) {
      command.insert(command.end(), {attempt.action, built_.real(attempt.path), attempt.text});
    }
    const Result result = built_.sbx({"run"}, command);
    if (!model_.error.empty() || (model_.may_refuse && result.status == 125)) {
      ++outcome_.counts["refused"];
      if (result.status != 125 || !result.out.empty()) disagree("started", model_.error);
    } else if (result.status != 0 || result.out.size() != attempts_.size()) {
      disagree("did not start", result.err);
    } else {
      ++outcome_.counts["launched"];
      for (size_t index = 0; index < attempts_.size(); ++index) {
        attempts_[index].seen = result.out[index];
        check(attempts_[index]);
      }
      check_host(before);
      check_explain();
    }
    return outcome_;
  }

 private:
  void disagree(const std::string& kind, const std::string& detail) {
    outcome_.disagreements.push_back(kind + ": " + detail);
  }

  [[nodiscard]] std::string a_name_in(const std::string& folder) const {
    const auto next = model_.tree.upper_bound(folder + "/");
    const bool found = next != model_.tree.end() && parent_of(next->first) == folder;
    return found ? name_of(next->first) : ".";
  }

  /// Through a link, a path has its target's access.
  void add_read_and_write(const std::string& path) {
    const auto [target, links] = model_.resolve(path);
    if (!model_.tree.contains(target)) return;
    const bool reached = std::ranges::all_of(
        links, [&](const std::string& link) { return model_.link_works(link); });
    const auto expect = [&](bool allowed) {
      return allowed && !reached ? std::nullopt : std::optional(allowed);
    };
    const auto read = expect(model_.readable(target));
    const auto write = expect(model_.writable(target));
    if (model_.tree.at(target).kind == Kind::kFile) {
      attempts_.push_back({"read", path, built_.real(content_of(scenario_, target)), read});
      attempts_.push_back({"write", path, "-", write});
    } else if (!model_.in_scratch(target)) {
      attempts_.push_back({"list", path, a_name_in(target), read});
      attempts_.push_back({"fill", path, "-", write});
    } else if (links.empty() && !model_.in_scratch(parent_of(path))) {
      const bool usable = model_.access(path) == Access::kScratch;
      attempts_.push_back({"fill", path, "-", usable});
    }
  }

  /// Whether it may succeed, and must then leave the host as it was.
  [[nodiscard]] bool changes_copy(const Attempt& attempt) const {
    const std::string& action = attempt.action;
    if (action == "read" || action == "list") return false;
    const bool follows_link = action == "write" || action == "fill";
    return model_.may_be_copied(follows_link ? model_.resolve(attempt.path).path
                                             : parent_of(attempt.path));
  }

  void list_attempts() {
    static const bool pins_links = guard_can_mount();
    for (const auto& [path, node] : model_.tree) {
      add_read_and_write(path);
      if (model_.in_scratch(parent_of(path))) continue;
      const std::optional<bool> removable = model_.removable(path, pins_links);
      attempts_.push_back({"rename", path, "-", removable});
      if (node.kind != Kind::kFolder) attempts_.push_back({"delete", path, "-", removable});
    }
    std::set<std::string> missing = scenario_.missing;
    missing.insert(model_.held.begin(), model_.held.end());
    for (const std::string& path : missing) {
      if (model_.tree.contains(path) || model_.in_scratch(parent_of(path))) continue;
      attempts_.push_back({"create", path, "-", model_.creatable(path)});
    }
    for (Attempt& attempt : attempts_) {
      if (changes_copy(attempt)) attempt.expected.reset();
    }
    // Each attempt must find the tree as the ones before it did, so those that change it go last.
    std::ranges::sort(attempts_, {}, [](const Attempt& attempt) {
      return std::tuple(attempt.action == "delete", attempt.action == "write", attempt.path,
                        attempt.action);
    });
  }

  void check(const Attempt& attempt) {
    if (attempt.seen == '?') disagree(attempt.action + " gave other contents", attempt.path);
    if (!attempt.expected) return;
    const bool allowed = attempt.seen != '0';
    if (allowed != *attempt.expected) {
      disagree(attempt.action + (allowed ? " wrongly allowed" : " wrongly refused"), attempt.path);
    }
    ++outcome_.counts[attempt.action + (allowed ? " allowed" : " refused")];
    if (allowed && attempt.action == "read" && model_.spared(attempt.path)) {
      ++outcome_.counts["spared"];
    }
    if (model_.held.contains(attempt.path)) ++outcome_.counts["held"];
  }

  /// Exactly the writes and deletions that succeeded inside have reached the host.
  void check_host(Tree expected) {
    for (const auto& [path, node] : model_.tree) expected.emplace(path, node);
    for (const Attempt& attempt : attempts_) {
      if (attempt.seen != '1' || changes_copy(attempt)) continue;
      if (attempt.action == "write") expected.at(model_.resolve(attempt.path).path).target += "#";
      if (attempt.action == "delete") expected.erase(attempt.path);
    }
    Tree found;
    if (eventually([&] { return (found = built_.snapshot()) == expected; }, 5)) return;
    for (const auto& [path, node] : found) {
      if (!expected.contains(path)) disagree("left on the host", path);
    }
    for (const auto& [path, node] : expected) {
      if (!found.contains(path) || found.at(path) != node) disagree("changed on the host", path);
    }
  }

  void check_explain() {
    const BuiltScenario fresh(scenario_);
    std::vector<const Attempt*> asked;
    Words paths;
    for (const Attempt& attempt : attempts_) {
      if (attempt.action == "rename" || attempt.action == "delete" || !attempt.expected) continue;
      // In a scratch folder, explain answers for a new file of that name.
      const auto [target, links] = model_.resolve(attempt.path);
      const auto in_scratch = [&](const std::string& path) { return model_.in_scratch(path); };
      if (in_scratch(target) || std::ranges::any_of(links, in_scratch)) continue;
      asked.push_back(&attempt);
      paths.push_back(fresh.real(attempt.path));
    }
    const Result result = fresh.sbx({"explain", "--json"}, paths);
    const std::string reads = booleans(result.out, "read");
    const std::string writes = booleans(result.out, "write");
    if (reads.size() != asked.size() || writes.size() != asked.size()) {
      return disagree("explain failed", result.err);
    }
    for (size_t index = 0; index < asked.size(); ++index) {
      const Attempt& attempt = *asked[index];
      const bool reading = attempt.action == "read" || attempt.action == "list";
      ++outcome_.counts["explained"];
      if ((reading ? reads : writes)[index] == attempt.seen) continue;
      disagree("explain " + std::string(attempt.seen == '0' ? "allows " : "refuses ") +
                   attempt.action + ", unlike the kernel",
               attempt.path);
    }
  }

  /// A digit for each value of a JSON key. Inside a string, its quotes would have been escaped.
  static std::string booleans(const std::string& json, const std::string& key) {
    const std::string label = '"' + key + "\":";
    std::string digits;
    for (size_t at = 0; (at = json.find(label, at)) != std::string::npos;) {
      at = json.find_first_not_of(' ', at + label.size());
      digits += json.compare(at, 4, "true") == 0 ? '1' : '0';
    }
    return digits;
  }

  const Scenario& scenario_;
  const Model model_;
  const BuiltScenario built_;
  std::vector<Attempt> attempts_;
  Outcome outcome_;
};

}  // namespace

Outcome compare_with_kernel(const Scenario& scenario) { return KernelComparison(scenario).run(); }
