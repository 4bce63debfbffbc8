#include "policy/rule.h"

#include "base/text.h"

namespace sbx {
namespace {

const char* key_for(Rule::Kind kind) {
  switch (kind) {
    case Rule::Kind::kPolicyFile:
      return "policy file";
    case Rule::Kind::kPolicyFolder:
      return "policy folder";
    case Rule::Kind::kWrapper:
      return "wrapper";
    case Rule::Kind::kSbx:
      return "sbx";
    case Rule::Kind::kBackend:
      return "backend";
    case Rule::Kind::kGit:
      return "filesystem.git";
    case Rule::Kind::kHostSocket:
      return "host socket";
    case Rule::Kind::kJobserver:
      return "make's jobserver";
    case Rule::Kind::kLockedFolder:
      return "locked folder";
    case Rule::Kind::kStore:
      return "sbx's store";
    case Rule::Kind::kTrust:
      return "trusted policies";
    case Rule::Kind::kOutput:
      return "sbx's output";
    case Rule::Kind::kCredential:
      return "credential";
    case Rule::Kind::kProject:
      return "project";
    case Rule::Kind::kProgram:
      return "program";
    case Rule::Kind::kLimit:
      return "limits";
    case Rule::Kind::kGivenFile:
      return "your settings, as sbx gives them";
    case Rule::Kind::kWritten:
    case Rule::Kind::kBuiltin:
      break;
  }
  throw Error("that kind of rule is not sbx's own");
}

}  // namespace

Rule own_rule(Rule::Kind kind, std::string entry) {
  static const auto source = std::make_shared<const Source>(Source{.name = "builtin:sbx"});
  return {.position = {.source = source},
          .key = key_for(kind),
          .entry = std::move(entry),
          .kind = kind};
}

std::string describe(const Rule& rule) {
  return rule.key + " " + string_literal(rule.entry) + " (" + file_and_line(rule.position) + ")";
}

}  // namespace sbx
