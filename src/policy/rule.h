#pragma once

#include <string>

#include "base/error.h"

namespace sbx {

/// One entry of a policy, and where it was written. Messages quote it as the cause of a verdict.
struct Rule {
  /// Who wrote it. For a rule of sbx's own, that is what it protects.
  enum class Kind {
    kWritten,
    kBuiltin,
    kPolicyFile,
    kPolicyFolder,
    kWrapper,
    kSbx,
    kBackend,
    kGit,
    kHostSocket,
    kJobserver,
    kLockedFolder,
    kStore,
    kTrust,
    kOutput,
    kCredential,
    kProject,
    kProgram,
    kLimit,
    kGivenFile,
  };

  Position position;
  std::string key;    ///< Such as "filesystem.deny".
  std::string entry;  ///< As written, such as "!*.pem".
  Kind kind = Kind::kWritten;

  /// By a person, in a file or a flag. Only messages may depend on this: a copy of a built-in must
  /// give the same sandbox as the built-in.
  [[nodiscard]] bool is_written() const { return kind == Kind::kWritten; }
  [[nodiscard]] bool is_own() const { return kind != Kind::kWritten && kind != Kind::kBuiltin; }
};

/// A rule of sbx's own, such as the protection of a policy file.
Rule own_rule(Rule::Kind kind, std::string entry);

/// Such as `filesystem.deny "*.pem" (p.toml:3)`.
std::string describe(const Rule& rule);

/// A checked value and the rule that gave it.
template <typename Value>
struct Setting {
  Value value;
  Rule rule;
};

}  // namespace sbx
