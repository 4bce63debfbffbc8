#include "property/seatbelt_comparison.h"

#include <algorithm>

#include "property/built_scenario.h"
#include "property/model.h"

namespace {

/// Patterns cover later files there, so each folder is also asked about a new one.
Scenario with_new_files(Scenario scenario) {
  for (const auto& [path, node] : scenario.tree) {
    if (node.kind == Kind::kFolder) scenario.missing.insert(path + "/new.db");
  }
  return scenario;
}

class SeatbeltComparison {
 public:
  explicit SeatbeltComparison(const Scenario& scenario)
      : scenario_(with_new_files(scenario)), model_(scenario_, System::kMacos), built_(scenario) {}

  Outcome run(const Tampering& tamper) {
    const Tree before = built_.snapshot();
    const Result result = built_.sbx({"run", "--dry-run", "--target", "macos"}, {"--", "true"});
    if (built_.snapshot() != before) disagree("changed the disk", "");
    if (!model_.error.empty() || (model_.may_refuse && result.status == 125)) {
      ++outcome_.counts["refused"];
      if (result.status != 125 || !result.out.empty()) disagree("gave a profile", model_.error);
    } else if (result.status != 0) {
      disagree("gave no profile", result.err);
    } else {
      ++outcome_.counts["launched"];
      check_profile(result.out, tamper);
    }
    return outcome_;
  }

 private:
  void disagree(const std::string& kind, const std::string& detail) {
    outcome_.disagreements.push_back(kind + ": " + detail);
  }

  void check_profile(const std::string& text, const Tampering& tamper) {
    try {
      profile_.emplace(text);
    } catch (const sbpl::Rejected& rejection) {
      return disagree("rejected", rejection.what());
    }
    if (tamper) tamper(*profile_);
    for (const auto& [path, node] : model_.tree) {
      // Denies ignore case there, and this is the one name that has capitals.
      if (name_of(path) == "HEAD") continue;
      // Seatbelt asks about the path alone, so what an exception spares needs no writable parent.
      const bool reopened = model_.spared(path) && !model_.writable(parent_of(path));
      if (!reopened) check("file-write-unlink", path, model_.removable(path, true));
      if (node.kind != Kind::kLink) check_contents(path);
    }
    for (const std::string& path : scenario_.missing) {
      if (model_.tree.contains(path)) continue;
      check_contents(path);
      // A missing folder could be supplied as a link, which would lead the rule astray.
      check("file-write-create", path, model_.writable(path) && !model_.leads_to_held(path));
    }
  }

  void check_contents(const std::string& path) {
    check("file-read-data", path, model_.readable(path));
    check("file-write-data", path, model_.writable(path));
    if (!model_.readable(path)) {
      check("file-link", path, false);
      check("file-clone", path, false);
    } else if (model_.spared(path)) {
      ++outcome_.counts["spared"];
    }
  }

  [[nodiscard]] std::string vnode_type(const std::string& path) const {
    const Kind kind = model_.tree.contains(path) ? model_.tree.at(path).kind : Kind::kFile;
    if (kind == Kind::kFile) return "REGULAR-FILE";
    return kind == Kind::kFolder ? "DIRECTORY" : "SYMLINK";
  }

  void check(const std::string& operation, const std::string& path, std::optional<bool> expected) {
    const auto is_above = [&](const std::string& top) { return within(path, top); };
    if (!expected || std::ranges::any_of(model_.unsettled, is_above)) return;
    const bool allowed =
        profile_->allows(operation, sbpl::file(built_.real(path), vnode_type(path)));
    if (allowed != *expected) {
      disagree(operation + (allowed ? " wrongly allowed" : " wrongly refused"), path);
    }
    ++outcome_.counts[operation + (allowed ? " allowed" : " refused")];
  }

  const Scenario scenario_;
  const Model model_;
  const BuiltScenario built_;
  std::optional<sbpl::Profile> profile_;
  Outcome outcome_;
};

}  // namespace

Outcome compare_with_seatbelt(const Scenario& scenario, const Tampering& tamper) {
  return SeatbeltComparison(scenario).run(tamper);
}
