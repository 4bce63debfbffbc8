#include "policy/rule.h"

#include "base/text.h"

namespace sbx {

std::string describe(const Rule& rule) {
  return rule.key + " " + string_literal(rule.entry) + " (" + file_and_line(rule.position) + ")";
}

}  // namespace sbx
