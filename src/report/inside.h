#pragma once

#include <optional>
#include <string>

#include "proxy/proxy_command.h"
#include "report/answers.h"

// What `explain` says inside a sandbox. There is no plan there, so each launch leaves a description
// of the sandbox among its own files. The command can read it, so it has no name of a file that the
// command could not see.
namespace sbx {

/// Adds that file, on Linux. `pid` is the run's, or 0 if it is not to be launched.
void add_description(Plan& plan, const Policy& policy, pid_t pid);

class OwnSandbox {
 public:
  /// Nothing outside a sandbox.
  static std::optional<OwnSandbox> find();

  [[nodiscard]] Explanation overview(const Style& style) const;
  /// `given` starts at the current folder.
  [[nodiscard]] Explanation explain_path(const std::string& given, const Style& style) const;
  /// No name is looked up, and no connection is made to the host.
  [[nodiscard]] Explanation explain_host(const Destination& destination, const Style& style) const;

 private:
  explicit OwnSandbox(boost::json::object description) : description_(std::move(description)) {}

  [[nodiscard]] const boost::json::value& entry_for(const std::string& path) const;
  /// What to tell the user. `kind` is "hosts", "ports" or "folders".
  [[nodiscard]] std::string line_for(const char* kind, const std::string& flag,
                                     const std::string& value) const;
  [[nodiscard]] HostAnswer answer_for(const Destination& destination) const;

  boost::json::object description_;
};

}  // namespace sbx
