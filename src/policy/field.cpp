#include "policy/field.h"

#include <algorithm>
#include <cstdint>

#include "base/text.h"
#include "paths/pattern.h"
#include "policy/path_syntax.h"

namespace sbx {
namespace {

constexpr size_t kMostEntries = 10'000;
constexpr size_t kMostPatternWeight = 300'000;

Error wrong_type(const Field& field, const std::string& wanted, const std::string& fix) {
  return Error(field.key + " takes " + wanted, fix, field.value.position);
}

/// In a TOML string, "secrets\token" holds a tab. A flag's value comes from a real name.
void refuse_control_characters(const std::string& text) {
  if (printable(text) != text && text.find('\0') == std::string::npos) {
    throw Error("the path " + quote(text) + " holds a control character",
                "separate folders with /, not \\; to match such a character, write ?");
  }
}

/// The variable also names its folder.
std::string fallback_name(const Field& option) {
  std::string name = option.string();
  if (name.find('/') != std::string::npos || name == "." || name == "..") {
    throw Error(quote(name) + " is not a variable's name", "write a name such as CARGO_HOME");
  }
  return name;
}

/// Reads an entry that is a table into `entry`, and returns its member `path`.
const Value& read_options(const Field& table, std::vector<std::string> known, PathEntry& entry) {
  known.emplace_back("path");
  const Value* path = nullptr;
  for (const Value& item : table.value.items) {
    if (std::count(known.begin(), known.end(), item.key) == 0) throw unknown_key(item, known);
    Field option = table.member(item);
    option.key = item.key;
    if (item.key == "path") path = &item;
    if (item.key == "optional") entry.optional = option.boolean();
    if (item.key == "create") entry.create = option.boolean();
    if (item.key == "fallback_env") entry.fallback_env = fallback_name(option);
    if (item.key == "committed") entry.committed = option.boolean();
    if (item.key == "source_code") entry.source_code = option.boolean();
    if (item.key == "env") {
      entry.env = option.string();
      check_variable_name(entry.env);
    }
  }
  if (path == nullptr) throw Error("the entry has no path", R"(add path = "…")");
  return *path;
}

void check_conditions(const PathEntry& entry) {
  if (entry.committed && entry.source_code) {
    throw Error("an exception takes committed or source_code, not both", "write two entries");
  }
  if ((entry.committed || entry.source_code) && !entry.exception) {
    const std::string option = entry.committed ? "committed" : "source_code";
    throw Error("only an exception takes " + option, "start the path with !, or remove " + option);
  }
}

}  // namespace

Rule Field::rule() const {
  return {.position = value.position,
          .key = key,
          .entry = value.text,
          .kind = origin == Origin::Kind::kBuiltin ? Rule::Kind::kBuiltin : Rule::Kind::kWritten};
}

std::string Field::string() const {
  if (value.type != Value::Type::kString) throw wrong_type(*this, "a string", "put it in quotes");
  if (value.text.find('\0') != std::string::npos) {
    throw Error("the string holds a NUL", "remove it", value.position);
  }
  return value.text;
}

bool Field::boolean() const {
  if (value.type != Value::Type::kBoolean) {
    throw wrong_type(*this, "true or false", "write one of them, without quotes");
  }
  return value.text == "true";
}

std::string Field::quantity() const {
  if (value.type == Value::Type::kInteger || value.type == Value::Type::kFloat) return value.text;
  if (value.type != Value::Type::kString) throw wrong_type(*this, "a number", "see sbx-policy(5)");
  return string();
}

size_t Field::index_in(const std::vector<std::string>& names) const {
  const std::string fix = "write one of \"" + join(names, "\", \"") + "\"";
  if (value.type != Value::Type::kString) throw wrong_type(*this, "a string", fix);
  const auto found = std::find(names.begin(), names.end(), lowercase(value.text));
  if (found == names.end()) throw Error(key + " cannot be " + quote(value.text), fix);
  return static_cast<size_t>(found - names.begin());
}

std::vector<std::string> Field::name_patterns() const {
  std::vector<std::string> patterns;
  each([&](const Field& item) {
    for (std::string& pattern : expand_braces(item.string())) {
      static_cast<void>(Glob(pattern));  // Throws for a malformed one.
      if (!item.admit_entry()) return;
      patterns.push_back(std::move(pattern));
    }
  });
  return patterns;
}

PathEntry Field::path(const std::vector<std::string>& options) const {
  PathEntry entry;
  const Value* text = &value;
  if (value.type == Value::Type::kTable) text = &read_options(*this, options, entry);
  entry.rule = member(*text).rule();
  entry.text = member(*text).string();
  if (origin == Origin::Kind::kFlags) {
    entry.text = escape_variables(entry.text);
  } else {
    refuse_control_characters(entry.text);
  }
  entry.exception = entry.text.starts_with('!');
  if (entry.exception && !key.starts_with("filesystem.deny")) {
    throw Error("only deny and deny_write take exceptions",
                "use one of them, or write \\! for a name that starts with !");
  }
  if (entry.exception) entry.text.erase(0, 1);
  check_conditions(entry);
  if (origin == Origin::Kind::kBuiltin) return entry;  // The tests check these.
  budget.pattern_weight += check_path_syntax(entry.text);
  if (budget.pattern_weight > kMostPatternWeight) {
    budget.entries = kMostEntries + 1;
    throw Error("the entries expand to too many paths and patterns",
                "use * in place of long lists in braces");
  }
  if (!entry.env.empty() && !names_one_path(entry.text)) {
    throw Error("env needs one path, and " + quote(entry.text) + " can name several",
                "write the path without wildcards or braces");
  }
  return entry;
}

bool Field::admit_entry() const {
  if (origin == Origin::Kind::kBuiltin) return true;
  if (++budget.entries == kMostEntries + 1) {
    throw Error("the policy has more than 10,000 entries", "name folders or patterns instead");
  }
  return budget.entries <= kMostEntries;
}

void check_variable_name(const std::string& name) {
  if (name.empty() || name.find_first_of("= $") != std::string::npos || printable(name) != name ||
      name.starts_with('!')) {
    throw Error(quote(name) + " is not a variable's name",
                "write the name alone; env.set gives values, and env.keep makes exceptions");
  }
}

Error unknown_key(const Value& member, const std::vector<std::string>& known) {
  const std::string nearest = closest(member.key, known);
  return Error("unknown key " + quote(member.key),
               nearest.empty() ? "the keys here are " + join(known, ", ")
                               : "did you mean " + quote(nearest) + "?",
               member.key_position);
}

}  // namespace sbx
