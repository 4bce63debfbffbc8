#include "policy/field.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.h"
#include "paths/pattern.h"
#include "policy/path_syntax.h"
#include "policy/settings_merge.h"

namespace sbx {
namespace {

constexpr size_t kMostEntries = 10'000;
constexpr size_t kMostPatternWeight = 300'000;

Error wrong_type(const Field& field, const std::string& wanted, const std::string& fix) {
  return Error(field.key + " takes " + wanted, fix, field.value.position);
}

/// In a TOML string, "secrets\token" holds a tab. Flags are not checked, since a real file's name
/// may hold one.
void refuse_control_characters(const std::string& text) {
  if (printable(text) != text && text.find('\0') == std::string::npos) {
    throw Error("the path " + quote(text) + " holds a control character",
                "separate folders with /, not \\; to match such a character, write ?");
  }
}

/// Each is NAME or NAME=TEXT.
std::vector<PathVariable> read_path_variables(const Field& option) {
  std::vector<PathVariable> variables;
  option.each([&](const Field& item) {
    const std::string text = item.string();
    const size_t equals = text.find('=');
    PathVariable variable{.name = text.substr(0, equals)};
    check_variable_name(variable.name);
    // The name is also that of a fallback's folder.
    if (variable.name.find('/') != std::string::npos || variable.name == "." ||
        variable.name == "..") {
      throw Error(quote(variable.name) + " is not a variable's name",
                  "write a name such as CARGO_HOME");
    }
    if (equals != std::string::npos) variable.text = text.substr(equals + 1);
    if (equals != std::string::npos && variable.text.find("{}") == std::string::npos) {
      throw Error(quote(text) + " is not a variable's name, and has no {} for the path",
                  "write NAME, or a text such as NAME=--cache={}");
    }
    variables.push_back(std::move(variable));
  });
  return variables;
}

void check_one_path(const std::string& option, const std::string& text) {
  if (names_one_path(text)) return;
  throw Error(option + " needs one path, and " + quote(text) + " can name several",
              "write the path without wildcards or braces");
}

std::string read_single_path(const Field& option) {
  std::string text = option.path().text;
  check_one_path(option.key, text);
  return text;
}

void read_fallback_files(const Field& option, PathEntry& entry) {
  if (option.value.type != Value::Type::kTable) {
    throw wrong_type(option, "a table", R"(write fallback_files = { "name" = "path" })");
  }
  for (const Value& file : option.value.items) {
    entry.fallback_files[checked_subpath(file.key)] = read_single_path(option.member(file));
  }
}

/// Refuses an entry of `files` whose keys do not go together.
void check_file_entry(const FileEntry& file) {
  const std::array sources{!file.link.empty(), !file.copy.empty(), !file.seed.empty(),
                           !file.text.empty()};
  if (file.name.empty() || std::ranges::count(sources, true) != 1) {
    throw Error("an entry of files takes a name, and one of link, copy, seed and text",
                R"(write such as { name = "skills", link = "~/.tool/skills" })");
  }
  const bool is_folder = file.name.ends_with('/');
  const bool is_copy = !file.copy.empty() || !file.seed.empty();
  if (is_folder && file.link.empty())
    throw Error("only link takes a folder's name", "remove the /");
  if (!file.adopt.empty() && (is_folder || file.link.size() != 1)) {
    throw Error("adopt needs one link", "name one file, and one target");
  }
  if (file.format && !file.text.empty() && file.keep_keys.empty()) {
    parse_settings(*file.format, file.text);
  } else if (file.format.has_value() == file.keep_keys.empty() || (file.format && !is_copy) ||
             (!file.seed.empty() && !file.format)) {
    throw Error("format and keep_keys go together, with copy or seed, and seed needs them",
                "add both, or remove both");
  }
  if (file.writable && !file.link.empty()) {
    throw Error("a link is as writable as its target", "remove writable");
  }
  if (!file.show && file.link.empty()) throw Error("only link takes show", "remove it");
}

FileEntry read_file_entry(const Field& table) {
  if (table.value.type != Value::Type::kTable) {
    throw wrong_type(table, "tables", R"(write files = [{ name = "…", link = "…" }])");
  }
  FileEntry file;
  for (const Value& member : table.value.items) {
    Field field = table.member(member);
    const std::string& key = field.key = member.key;
    if (key == "name") {
      file.name = field.string();
      if (file.name != "./")
        checked_subpath(file.name.substr(0, file.name.find_last_not_of('/') + 1));
    } else if (key == "link" || key == "adopt") {
      field.each([&](const Field& item) {
        (key == "link" ? file.link : file.adopt).push_back(item.path().text);
      });
    } else if (key == "copy" || key == "seed") {
      (key == "copy" ? file.copy : file.seed) = field.path().text;
    } else if (key == "text") {
      file.text = field.string();
    } else if (key == "format") {
      using enum SettingsFormat;
      file.format = field.choice<SettingsFormat>({{"json", kJson}, {"toml", kToml}}).value;
    } else if (key == "keep_keys") {
      file.keep_keys = field.name_patterns();
    } else if (key == "writable") {
      file.writable = field.boolean();
    } else if (key == "show") {
      file.show = field.boolean();
    } else {
      throw unknown_key(member, {"name", "link", "adopt", "copy", "seed", "text", "format",
                                 "keep_keys", "writable", "show"});
    }
  }
  check_file_entry(file);
  return file;
}

void read_option(const Field& option, PathEntry& entry) {
  const std::string_view name = option.key;
  if (name == "optional") entry.optional = option.boolean();
  if (name == "create") entry.create = option.boolean();
  if (name == "not_home") entry.not_home = option.boolean();
  if (name == "env") entry.env = read_path_variables(option);
  if (name == "files") {
    option.each([&](const Field& item) { entry.files.push_back(read_file_entry(item)); });
  }
  if (name == "fallback_env") entry.fallback_env = read_path_variables(option);
  if (name == "fallback_files") read_fallback_files(option, entry);
  if (name == "cache") entry.cache = option.boolean();
  if (name == "private") entry.is_private = option.boolean();
  if (name == "env_file") entry.env_file = read_single_path(option);
  if (name == "registry") entry.registry = lowercase(option.string());
  if (name == "read_only") {
    option.each(
        [&](const Field& item) { entry.read_only.push_back(checked_subpath(item.string())); });
  }
  if (name == "downloads") entry.downloads = option.name_patterns();
  if (name == "if_program") entry.if_program = checked_subpath(option.string());
  if (name == "if_secret") entry.if_secret = option.boolean();
  if (name == "if_denied") entry.if_denied = option.boolean();
  if (name == "keep_keys") entry.keep_keys = option.name_patterns();
  if (name == "proxy_keys") entry.proxy_keys = option.name_patterns();
  if (name == "format") {
    using enum SettingsFormat;
    entry.format = option
                       .choice<SettingsFormat>({{"npmrc", kNpmrc},
                                                {"ini", kIni},
                                                {"properties", kProperties},
                                                {"yaml", kYaml},
                                                {"json", kJson},
                                                {"xml", kXml},
                                                {"toml", kToml},
                                                {"dotenv", kDotenv}})
                       .value;
  }
  if (name == "committed") entry.committed = option.boolean();
  if (name == "if_public") entry.if_public = option.boolean();
  if (name == "source_code") entry.source_code = option.boolean();
  if (name == "if_contains") entry.if_contains = checked_subpath(option.string());
}

/// Reads an entry that is a table into `entry`, and returns its member `path`.
const Value& read_options(const Field& table, const std::vector<std::string>& options,
                          PathEntry& entry) {
  const Value* path = nullptr;
  for (const Value& item : table.value.items) {
    if (item.key != "path" && std::ranges::count(options, item.key) == 0) {
      std::vector<std::string> known = options;
      known.emplace_back("path");
      throw unknown_key(item, known);
    }
    Field option = table.member(item);
    option.key = item.key;
    if (item.key == "path") path = &item;
    read_option(option, entry);
  }
  if (path == nullptr) throw Error("the entry has no path", R"(add path = "…")");
  entry.optional = entry.optional || entry.cache;
  return *path;
}

/// Refuses an option that would have no effect beside the others.
void check_options(const PathEntry& entry, bool is_restriction) {
  const auto require = [](bool is_used, const char* option, bool has_other, const char* other) {
    if (!is_used || has_other) return;
    throw Error(std::string(option) + " needs " + other,
                std::string("add that, or remove ") + option);
  };
  require(!entry.files.empty(), "files", entry.create, "create = true");
  require(entry.is_private, "private", entry.cache, "cache = true");
  require(!entry.downloads.empty(), "downloads", entry.is_private, "private = true");
  require(entry.if_public, "if_public", entry.committed, "committed = true");
  require(entry.if_secret, "if_secret", entry.format.has_value(), "format");
  require(entry.if_denied, "if_denied", entry.format.has_value(), "format");
  require(!entry.env_file.empty(), "env_file", entry.cache, "cache = true");
  require(!entry.registry.empty(), "registry", entry.cache, "cache = true");
  require(!entry.fallback_files.empty(), "fallback_files", !entry.fallback_env.empty(),
          "fallback_env");
  require(entry.format.has_value(), "format", entry.keep_keys.has_value(), "keep_keys");
  require(!entry.proxy_keys.empty(), "proxy_keys", entry.format.has_value(), "format");
  require(is_restriction && !entry.fallback_env.empty(), "fallback_env", entry.format.has_value(),
          "format");
  if (entry.cache && entry.create)
    throw Error("a cache is never made on the host", "remove create");
  if (entry.keep_keys && entry.exception) {
    throw Error("an exception takes no keep_keys", "remove the ! to show only those keys");
  }

  std::vector<std::string> conditions;
  if (entry.committed) conditions.emplace_back("committed");
  if (entry.source_code) conditions.emplace_back("source_code");
  if (!entry.if_contains.empty()) conditions.emplace_back("if_contains");
  if (conditions.size() > 1) {
    throw Error("an exception takes " + conditions[0] + " or " + conditions[1] + ", not both",
                "write two entries");
  }
  if (is_restriction && !conditions.empty() && !entry.exception) {
    throw Error("only an exception takes " + conditions[0],
                "start the path with !, or remove " + conditions[0]);
  }
}

/// `entry`, which has its options, with the path that `field` holds.
PathEntry with_path(PathEntry entry, const Field& field) {
  entry.rule = field.rule();
  entry.text = field.string();
  if (field.origin == Origin::Kind::kFlags) {
    entry.text = escape_variables(entry.text);
  } else if (field.origin != Origin::Kind::kBuiltin) {
    refuse_control_characters(entry.text);
  }
  const bool is_restriction = field.key.starts_with("filesystem.deny");
  entry.exception = entry.text.starts_with('!');
  if (entry.exception && !is_restriction) {
    throw Error("only deny and deny_write take exceptions",
                "use one of them, or write \\! for a name that starts with !");
  }
  if (entry.exception) entry.text.erase(0, 1);
  check_options(entry, is_restriction);
  // To save time at each launch, only the tests check the built-ins further, through their copies.
  if (field.origin == Origin::Kind::kBuiltin) return entry;
  field.budget.pattern_weight += check_path_syntax(entry.text);
  if (field.budget.pattern_weight > kMostPatternWeight) {
    field.budget.entries = kMostEntries + 1;
    throw Error("the entries expand to too many paths and patterns",
                "use * in place of long lists in braces");
  }
  if (!entry.env.empty()) check_one_path("env", entry.text);
  if (entry.cache) check_one_path("cache", entry.text);
  const bool copies = entry.format || (entry.keep_keys && !entry.keep_keys->empty());
  if (copies && is_restriction && !entry.if_secret && !entry.if_denied) {
    check_one_path("keep_keys", entry.text);
    if (is_any_depth(entry.text)) {
      throw Error("keep_keys needs one path, and " + quote(entry.text) + " matches at any depth",
                  "start the path with ./ or ~/");
    }
  }
  return entry;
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
  const Value& text =
      value.type == Value::Type::kTable ? read_options(*this, options, entry) : value;
  return with_path(std::move(entry), member(text));
}

std::vector<PathEntry> Field::paths(const std::vector<std::string>& options) const {
  PathEntry shared;
  const Value& texts =
      value.type == Value::Type::kTable ? read_options(*this, options, shared) : value;
  std::vector<PathEntry> entries;
  if (&texts == &value || texts.type != Value::Type::kArray) {
    entries.push_back(with_path(std::move(shared), member(texts)));
    return entries;
  }
  if (texts.items.empty()) throw Error("the entry has no path", "list at least one");
  entries.reserve(texts.items.size());
  member(texts).each([&](const Field& item) { entries.push_back(with_path(shared, item)); });
  return entries;
}

bool Field::admit_entry() const {
  if (origin == Origin::Kind::kBuiltin) return true;
  if (++budget.entries == kMostEntries + 1) {
    throw Error("the policy has more than 10,000 entries", "name folders or patterns instead");
  }
  return budget.entries <= kMostEntries;
}

std::string checked_subpath(const std::string& text) {
  const std::vector<std::string> names = split(text, "/");
  const auto is_dots = [](const std::string& name) { return name == "." || name == ".."; };
  if (text.empty() || join(names, "/") != text || printable(text) != text ||
      std::ranges::any_of(names, is_dots)) {
    throw Error(quote(text) + " is not a name inside the folder",
                "write a name such as bin or etc/config");
  }
  return text;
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
