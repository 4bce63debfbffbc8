#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/credential.h"
#include "paths/path.h"
#include "policy/rule.h"

namespace sbx {

class Authority;

/// One [credentials.NAME] of the policy.
struct PlannedCredential {
  Rule rule;
  std::optional<RealPath> file;        ///< Without it, the value is the caller's variable.
  std::optional<HeldCredential> held;  ///< Nothing if there is no value.
};

/// A file of sbx's own, to be mounted over one that the resolver reads.
struct ResolverFile {
  std::string own;
  std::string replaced;
};

struct NetworkPlan {
  /// Whether programs that ignore the proxy variables are to reach allowed hosts too. The backend
  /// may still find that this host cannot do it.
  bool direct_connections = false;
  std::vector<ResolverFile> resolver_files;

  std::vector<PlannedCredential> credentials;
  // These two are there only for a launch in which some credential has a value.
  std::shared_ptr<const Authority> authority;
  std::vector<std::string> roots;  ///< In PEM.
};

}  // namespace sbx
