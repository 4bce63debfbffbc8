#pragma once

#include <string>
#include <vector>

#include "report/add_ons.h"
#include "report/output.h"

namespace sbx {

/// What `trace` says after a run. It is made before the launch, since the sidecar opens no file.
class TraceReport {
 public:
  /// The first line of every suggestion file, by which `trace` knows that it may replace one.
  static constexpr std::string_view kHeader =
      "# Suggested by `sbx trace`. Read it, then layer it on with a second -p.\n";

  /// `plan` must outlive the report.
  TraceReport(const Policy& policy, const Plan& plan);

  [[nodiscard]] std::string text(const std::vector<Refusal>& refusals, const Style& style) const;
  /// A whole policy: those that were traced, and what the refusals call for.
  [[nodiscard]] std::string suggestion(const std::vector<Refusal>& refusals) const;

 private:
  /// The add-ons and TOML tables that would allow what was refused only for lack of a grant.
  struct Suggested {
    std::vector<std::string> add_ons;
    std::string tables;
  };

  [[nodiscard]] Suggested suggested_for(const std::vector<Refusal>& refusals) const;
  [[nodiscard]] std::string refusals_text(const std::vector<Refusal>& refusals,
                                          const Style& style) const;
  [[nodiscard]] std::string variables_and_limits_text() const;

  const Plan& plan_;
  std::vector<AddOn> add_ons_;
  std::vector<std::string> extended_;
};

}  // namespace sbx
