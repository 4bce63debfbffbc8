#pragma once

#include <functional>
#include <string>
#include <vector>

#include "linux/bwrap/setup.h"
#include "linux/host.h"
#include "run/backend.h"

namespace sbx::bwrap {

/// One of bwrap's options, with its values.
using Option = std::vector<std::string>;

/// Turns what bwrap reads through a descriptor into that descriptor's number.
struct Descriptors {
  std::function<int(const std::string& path)> for_path;
  std::function<int(const std::string& text)> for_text;
  std::function<int()> for_filter;
};

/// bwrap's options, up to but without the "--". Throws if there are more than it takes.
std::vector<Option> options_for(const Plan& plan, const Host& host, const Setup& setup,
                                const Descriptors& descriptors);

/// The command line for a person to read, followed by what the guard and the stage will add.
std::string describe_launch(const Plan& plan, const Host& host, const Setup& setup);

/// bwrap counts the command's arguments against its cap, so no more than these pass through it.
inline constexpr size_t kMostCommandArguments = 200;

/// The half of the Linux backend that looks at nothing. By itself it describes a current host,
/// which is what `--target linux` wants on another system.
class Translator : public Backend {
 public:
  void begin(const Policy& /*policy*/, pid_t /*caller*/) override {}
  Capabilities capabilities(const BackendRequest& request) override;
  [[nodiscard]] std::vector<std::string> weaknesses(const Plan& plan) const override;
  [[nodiscard]] std::string describe(const Plan& plan) const override;
  [[noreturn]] void start(const Plan& plan, const SidecarRequest& sidecar) override;

 protected:
  Host host_;  // NOLINT(readability-identifier-naming)
};

}  // namespace sbx::bwrap
