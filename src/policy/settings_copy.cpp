#include "policy/settings_copy.h"

#include <yaml.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <optional>
#include <span>
#include <sstream>
#include <utility>

#include "base/json.h"
#include "base/secrets.h"
#include "base/text.h"
#include "paths/pattern.h"
#include "policy/document.h"
#include "policy/settings_merge.h"

namespace sbx {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

/// Spaces between double quotes do not end a word.
std::vector<std::string> words_of_value(std::string_view value) {
  std::vector<std::string> words;
  for (const std::string& piece : split(value, " \t\n")) {
    const bool is_in_quotes = !words.empty() && std::ranges::count(words.back(), '"') % 2 == 1;
    (is_in_quotes ? words.back().append(" ") : words.emplace_back()) += piece;
  }
  return words;
}

std::string dotted(const std::string& parent, const std::string& name) {
  return parent.empty() ? name : parent + "." + name;
}

/// Decides which settings the copy has, whatever the format, and records what it decided.
class KeyFilter {
 public:
  KeyFilter(const std::vector<std::string>& patterns, HasVariable has_variable)
      : has_variable_(std::move(has_variable)) {
    for (const std::string& pattern : patterns) {
      const bool keeps = !pattern.starts_with('!');
      const std::string text = pattern.substr(keeps ? 0 : 1);
      const size_t equals = text.find('=');
      patterns_.push_back(
          {.key = Glob(folded(text.substr(0, equals))),
           .word = Glob(equals == kNotFound ? "*" : lowercase(text.substr(equals + 1))),
           .keeps = keeps});
    }
  }

  /// The value that the copy has under `key`, or nothing if the setting is left out.
  std::optional<std::string> keep(const std::string& key, const std::string& value) {
    // "${NPM_TOKEN}" is no secret. With a credential of that name, it lets the tool log in.
    const bool is_reference = value.starts_with("${") && value.ends_with('}');
    if (is_reference && has_variable_(value.substr(2, value.size() - 3))) return value;

    std::vector<std::string> words = words_of_value(value);
    if (words.empty()) words.emplace_back();
    const size_t dropped = std::erase_if(words, [&](const std::string& word) {
      return !lists(key, word) || holds_secret(without_logins(key + " " + word));
    });
    if (dropped > 0) {
      copy.left_out.insert((holds_secret(without_logins(key)) ? "(a token)" : without_logins(key)) +
                           (words.empty() ? "" : " (in part)"));
    }
    if (words.empty()) return std::nullopt;
    std::string kept = without_logins(join(words, " "));
    for (size_t start = kept.find("${"); start != kNotFound; start = kept.find("${", start + 2)) {
      copy.variables.insert(kept.substr(start + 2, kept.find_first_of("}:-?", start) - start - 2));
    }
    return kept;
  }

  /// The last pattern that matches decides.
  [[nodiscard]] bool lists(const std::string& key, const std::string& word = "") const {
    const std::string name = folded(key);
    const auto last =
        std::find_if(patterns_.rbegin(), patterns_.rend(), [&](const KeyPattern& one) {
          return one.key.matches(name) && one.word.matches(lowercase(word));
        });
    return last != patterns_.rend() && last->keeps;
  }

  SettingsCopy copy;

 private:
  struct KeyPattern {
    Glob key;
    Glob word;
    bool keeps;
  };

  /// pip takes index-url, index_url and INDEX-URL for one key.
  static std::string folded(std::string_view key) {
    return boost::replace_all_copy(lowercase(key), "_", "-");
  }

  std::vector<KeyPattern> patterns_;
  HasVariable has_variable_;
};

/// One setting of a format that has a line for each.
struct SettingLine {
  std::string section;
  std::string name;
  std::string value;
  bool is_bare = false;  ///< It is a name alone, which turns a switch on.
  std::string quote;     ///< The mark that stands around the value, or "".
};

bool is_section_header(std::string_view line) {
  return line.starts_with('[') && line.find(']') != kNotFound;
}
std::string section_named_by(std::string_view header) {
  return std::string(header.substr(1, header.find(']') - 1));
}

/// pip and Java take a remark after a value for part of it. It could hold a token, so it goes.
std::string_view without_remark(std::string_view line) {
  return trim(line.substr(0, std::min({line.find(" #"), line.find("\t#"), line.find(" ;")})));
}

/// As npm reads it: a value ends at its closing quote, or else at a comment.
std::vector<SettingLine> read_npmrc(std::string_view text) {
  std::vector<SettingLine> settings;
  std::string section;
  for (const std::string& whole : split(text, "\r\n")) {
    const std::string_view line = trim(whole);
    if (is_section_header(line)) section = section_named_by(line);
    if (line.empty() || line.find_first_of("#;[") == 0) continue;
    const size_t equals = line.find('=');
    SettingLine setting{.section = section,
                        .name = std::string(trim(line.substr(0, equals))),
                        .is_bare = equals == kNotFound};
    const std::string_view value = equals == kNotFound ? "" : trim(line.substr(equals + 1));
    if (value.starts_with('"') || value.starts_with('\'')) {
      setting.quote = value.substr(0, 1);
      setting.value = value.substr(1, value.find(value[0], 1) - 1);
    } else {
      // The login goes first, since a password may hold what looks like a comment.
      const std::string clean = without_logins(value);
      setting.value = trim(std::string_view(clean).substr(0, clean.find_first_of("#;")));
    }
    settings.push_back(std::move(setting));
  }
  return settings;
}

/// As Python's configparser reads it: a line that is indented further continues the value above.
std::vector<SettingLine> read_ini(std::string_view text) {
  std::vector<SettingLine> settings;
  std::string section;
  size_t indent = kNotFound;
  for (const std::string& whole : split(text, "\r\n")) {
    const std::string_view line = without_remark(trim(whole));
    if (line.empty() || line.find_first_of("#;") == 0) continue;
    if (indent != kNotFound && whole.find_first_not_of(" \t") > indent) {
      settings.back().value.append(" ").append(line);
    } else if (is_section_header(line)) {
      section = section_named_by(line);
      indent = kNotFound;
    } else {
      const size_t end = line.find_first_of("=:");
      settings.push_back(
          {.section = section,
           .name = std::string(trim(line.substr(0, end))),
           .value = std::string(end == kNotFound ? "" : trim(line.substr(end + 1)))});
      indent = whole.find_first_not_of(" \t");
    }
  }
  return settings;
}

/// As Java reads it: a line that ends in an odd number of backslashes continues in the next.
std::vector<SettingLine> read_properties(std::string_view text) {
  std::vector<SettingLine> settings;
  bool continues = false;
  for (const std::string& whole : split(text, "\r\n")) {
    // Java writes a URL as https\://host.
    std::string line =
        boost::replace_all_copy(std::string(without_remark(trim(whole))), "\\:", ":");
    // After a stray backslash comes the next setting, which may be a token.
    const bool looks_like_setting = line.find('=') < line.find('/') && !line.starts_with('-');
    const bool is_continued = std::exchange(continues, false) && !looks_like_setting;
    if (line.empty() || line.find_first_of("#!") == 0) continue;
    continues = (line.size() - (line.find_last_not_of('\\') + 1)) % 2 == 1;
    if (continues) line.pop_back();
    if (is_continued) {
      settings.back().value += line;
      continue;
    }
    const size_t end = line.find_first_of("=: \t");
    const size_t start = std::min(line.find_first_not_of("=: \t", end), line.size());
    settings.push_back({.name = line.substr(0, end), .value = line.substr(start)});
  }
  return settings;
}

std::string copy_lines(const std::vector<SettingLine>& settings, KeyFilter& filter) {
  std::string text;
  std::string section;
  for (const SettingLine& setting : settings) {
    // In an .npmrc, "name[]" adds to a list.
    const std::string key =
        dotted(setting.section, boost::replace_last_copy(setting.name, "[]", ""));
    // A token that was pasted on a line of its own looks like a name, and must not be printed.
    if (setting.value.find_first_not_of('=') == kNotFound && !filter.lists(key)) {
      filter.copy.left_out.insert("(a line with no value)");
      continue;
    }
    const std::optional<std::string> value =
        filter.keep(key, setting.is_bare ? "true" : setting.value);
    if (!value) continue;
    if (std::exchange(section, setting.section) != setting.section) text += "[" + section + "]\n";
    text += without_logins(setting.name) + "=" + setting.quote + *value + setting.quote + "\n";
  }
  return text;
}

/// Nothing if no part of `value` is kept. The items of a list have the list's key.
std::optional<json::value> kept_json(const json::value& value, const std::string& key,
                                     KeyFilter& filter) {
  if (const json::object* object = value.if_object()) {
    json::object kept;
    for (const auto& member : *object) {
      const std::string name(member.key());
      if (auto part = kept_json(member.value(), dotted(key, name), filter))
        kept[without_logins(name)] = *part;
    }
    if (kept.empty()) return std::nullopt;
    return kept;
  }
  if (const json::array* array = value.if_array()) {
    json::array kept;
    for (const json::value& item : *array) {
      if (auto part = kept_json(item, key, filter)) kept.push_back(*part);
    }
    if (kept.empty() && !filter.lists(key)) return std::nullopt;
    return kept;
  }
  const auto kept = filter.keep(key, value.is_string() ? text_of(value) : json::serialize(value));
  if (!kept) return std::nullopt;
  return value.is_string() ? json::value(*kept) : value;
}

std::string copy_json(std::string_view text, KeyFilter& filter) {
  json::error_code failure;
  const json::value document = json::parse(text, failure);
  if (failure) throw Error("it is not JSON: " + failure.message());
  return json::serialize(kept_json(document, "", filter).value_or(json::object())) + "\n";
}

/// False if no part of `value` is kept. The items of a list have the list's key.
bool filter_toml(Value& value, const std::string& key, KeyFilter& filter) {
  const bool is_table = value.type == Value::Type::kTable;
  if (is_table || value.type == Value::Type::kArray) {
    std::vector<Value> kept;
    for (Value& item : value.items) {
      if (holds_secret(item.key)) item.key = without_logins(item.key);
      if (filter_toml(item, is_table ? dotted(key, item.key) : key, filter)) kept.push_back(item);
    }
    const bool was_empty = std::exchange(value.items, kept).empty();
    return !kept.empty() || (was_empty && filter.lists(key));
  }
  const std::optional<std::string> kept = filter.keep(key, value.text);
  value.text = kept.value_or("");
  return kept && value.type != Value::Type::kDate;
}

std::string copy_toml(std::string_view text, KeyFilter& filter) {
  Value document;
  try {
    document = parse_document("", std::string(text));
  } catch (const Error& error) {
    throw Error("it is not TOML, at line " + std::to_string(error.position.line));
  }
  filter_toml(document, "", filter);
  return to_toml(document);
}

/// Takes one value off the start of `text`, with the rest of its last line.
std::string take_dotenv_value(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string_view value = without_remark(text.substr(0, text.find('\n')));
  if (text.find_first_of("\"'`") == 0) {
    size_t end = 1;
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    value = text.substr(1, end - 1);
    text.remove_prefix(std::min(end, text.size()));
  }
  text.remove_prefix(std::min(text.find('\n'), text.size()));
  return std::string(value);
}

/// Every name stays, so that a program finds it set. A value is kept whole, or is a placeholder.
std::string copy_dotenv(std::string_view text, KeyFilter& filter) {
  constexpr std::string_view kLetters =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-abcdefghijklmnopqrstuvwxyz";
  std::string copy;
  while (!text.empty()) {
    const size_t end = std::min(text.find_first_of("=#\n"), text.size());
    std::string_view start = trim(text.substr(0, end));
    const bool is_setting = text.substr(end).starts_with('=');
    text.remove_prefix(std::min(is_setting ? end : text.find('\n'), text.size() - 1) + 1);
    if (!is_setting) continue;
    const std::string exported = start.starts_with("export ") ? "export " : "";
    const std::string name(trim(start.substr(exported.size())));
    const std::string value = take_dotenv_value(text);
    // The last line of a key that has no quotes around it looks like a name with no value.
    const bool is_bare = value.find_first_not_of('=') == kNotFound;
    if (name.empty() || holds_secret(name) ||
        name.find_first_not_of(is_bare ? kLetters.substr(0, kLetters.find('a')) : kLetters) !=
            kNotFound)
      continue;
    const bool is_plain = value.find_first_of(" \t\r\n\"'`$\\#") == kNotFound;
    const bool is_kept = value.empty() || (is_plain && filter.keep(name, value) == value);
    if (!is_kept) filter.copy.left_out.insert(name);
    copy += exported + name + "=" + (is_kept ? value : "sbxplaceholder") + "\n";
  }
  return copy;
}

/// `name` is a setting's, a flag's or a parameter's.
bool is_named_as_secret(const std::string& name) {
  const std::string lower = lowercase(name);
  return std::ranges::any_of(
      std::array{"token", "secret", "password", "passwd", "passphrase", "key", "auth", "_pat",
                 "authorization", "credentials", "cookie", "dsn"},
      [&](const char* ending) { return lower.ends_with(ending); });
}

/// Such as "${TOKEN}", "Bearer {env:TOKEN}" or "MY_TOKEN".
bool only_names_variable(const std::string& value) {
  const std::vector<std::string> words = split(value, " ");
  if (words.empty() || words.size() > 2) return words.empty();
  const std::string& word = words.back();
  const std::vector<std::string> parts = split(word, "${}");
  if (parts.size() != 1) return false;
  const std::string name = parts[0].starts_with("env:") ? parts[0].substr(4) : parts[0];
  return name.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == kNotFound &&
         (word != name || name.find('_') != kNotFound);
}

/// `name` is the setting's, or that of the flag before it in a list.
bool looks_like_secret(const std::string& name, const std::string& value) {
  if (holds_secret(value) || (is_named_as_secret(name) && !only_names_variable(value))) return true;
  // As in "--api-key=x", "TOKEN=x cmd", "https://host/?key=x" and "Authorization: Bearer x".
  std::vector<std::string> words = split(value, " ?&;\"'");
  std::erase_if(words, [](const std::string& word) { return word == "Bearer" || word == "Basic"; });
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t end = words[i].find('=');
    const bool heads_next = words[i].starts_with("--") || words[i].ends_with(':');
    const std::string label = words[i].substr(0, words[i].find_first_of("=:"));
    std::string rest = heads_next && i + 1 < words.size() ? words[i + 1] : "";
    if (end != kNotFound) rest = words[i].substr(end + 1);
    const bool is_wildcard = rest.find('*') != kNotFound;
    if (is_named_as_secret(label) && !is_wildcard && !only_names_variable(rest)) return true;
  }
  return false;
}

class SettingsSelector {
 public:
  explicit SettingsSelector(const std::vector<std::string>& patterns)
      : patterns_(patterns), kept_(patterns, {}), listed_(without_negations(patterns), {}) {}

  /// Nothing if no part of `value` is kept. `name` is as for looks_like_secret.
  std::optional<json::value> select(const json::value& value, const std::string& key,
                                    const std::string& name) {
    if (value.is_object() && !value.as_object().empty()) {
      json::object kept;
      for (const auto& member : value.as_object()) {
        const std::string own(member.key());
        if (auto part = select(member.value(), dotted(key, own), own)) kept[own] = *part;
      }
      return kept.empty() ? std::nullopt : std::optional<json::value>(kept);
    }
    if (value.is_array() && !value.as_array().empty()) {
      json::array kept;
      std::string flag = name;
      for (const json::value& item : value.as_array()) {
        if (auto part = select(item, key, flag)) kept.push_back(*part);
        flag = item.is_string() && text_of(item).starts_with("--") ? text_of(item) : name;
      }
      return kept.empty() ? std::nullopt : std::optional<json::value>(kept);
    }
    const std::string text = value.is_string() ? text_of(value) : "";
    const bool is_secret = std::ranges::count(patterns_, key) == 0 && looks_like_secret(name, text);
    if (kept_.lists(key, text) && !is_secret) return value;
    if (listed_.lists(key, text)) left_out.insert(without_logins(key));
    return std::nullopt;
  }

  std::set<std::string> left_out;

 private:
  static std::vector<std::string> without_negations(std::vector<std::string> patterns) {
    std::erase_if(patterns, [](const std::string& pattern) { return pattern.starts_with('!'); });
    return patterns;
  }

  const std::vector<std::string>& patterns_;
  KeyFilter kept_;
  KeyFilter listed_;
};

using XmlTree = boost::property_tree::ptree;

/// The part of `element` that is kept, with its attributes. One that has an attribute `key` goes by
/// that name, as in .NET's <add key="name" value="…"/>.
std::optional<XmlTree> kept_xml(const XmlTree& element, const std::string& key, KeyFilter& filter) {
  constexpr const char* kAttributes = "<xmlattr>";
  XmlTree kept;
  if (element.size() == element.count(kAttributes)) {
    const std::optional<std::string> value = filter.keep(key, element.data());
    if (!value) return std::nullopt;
    kept.data() = *value;
  } else {
    for (const auto& [name, child] : element) {
      if (name == kAttributes) continue;
      const auto part = kept_xml(child, dotted(key, child.get("<xmlattr>.key", name)), filter);
      if (part) kept.push_back({name, *part});
    }
    if (kept.empty()) return std::nullopt;
  }
  if (auto attributes = element.get_child_optional(kAttributes)) {
    for (auto& [name, value] : kept.put_child(kAttributes, *attributes)) {
      value.data() = without_logins(value.data());
    }
  }
  return kept;
}

/// Keys start below the root element.
std::string copy_xml(std::string_view text, KeyFilter& filter) {
  namespace xml = boost::property_tree::xml_parser;
  XmlTree document;
  try {
    std::istringstream input{std::string(text)};
    xml::read_xml(input, document, xml::no_comments | xml::trim_whitespace);
  } catch (const xml::xml_parser_error& error) {
    throw Error("it is not XML, at line " + std::to_string(error.line()));
  }
  for (auto& [name, root] : document) root = kept_xml(root, "", filter).value_or(XmlTree());
  std::ostringstream output;
  xml::write_xml(output, document, xml::xml_writer_make_settings<std::string>(' ', 2));
  return output.str();
}

/// libyaml's objects, each freed by its own function.
template <typename Object, void (*kFree)(Object*)>
struct YamlObject : Object {
  YamlObject() : Object{} {}
  YamlObject(const YamlObject&) = delete;
  YamlObject& operator=(const YamlObject&) = delete;
  ~YamlObject() { kFree(this); }
};

/// A node has the style that it had in the file, since Bundler reads only the YAML that it writes.
class YamlCopier {
 public:
  explicit YamlCopier(KeyFilter& filter) : filter_(filter) {}

  std::string copy(std::string_view text) {
    YamlObject<yaml_parser_t, yaml_parser_delete> parser;
    require(yaml_parser_initialize(&parser));
    yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(text.data()),
                                 text.size());
    if (yaml_parser_load(&parser, &file_) == 0) {
      throw Error("it is not YAML, at line " + std::to_string(parser.problem_mark.line + 1));
    }
    require(yaml_document_initialize(&copy_, nullptr, nullptr, nullptr, file_.start_implicit, 1));
    // The first node of a document is its root.
    if (yaml_document_get_root_node(&file_) == nullptr || add_kept(1, "", 0) == 0) return "";

    std::string output;
    YamlObject<yaml_emitter_t, yaml_emitter_delete> emitter;
    require(yaml_emitter_initialize(&emitter));
    yaml_emitter_set_output(&emitter, append_output, &output);
    yaml_emitter_set_unicode(&emitter, 1);
    yaml_emitter_set_width(&emitter, -1);
    require(yaml_emitter_dump(&emitter, &copy_));
    return output;
  }

 private:
  static int require(int result) {
    if (result == 0) throw Error("its YAML cannot be written again");
    return result;
  }

  static int append_output(void* output, unsigned char* bytes, size_t size) {
    static_cast<std::string*>(output)->append(bytes, bytes + size);
    return 1;
  }

  static std::string scalar_of(const yaml_node_t& node) {
    if (node.type != YAML_SCALAR_NODE) throw Error("one of its keys is not text");
    return {node.data.scalar.value, node.data.scalar.value + node.data.scalar.length};
  }

  int add_scalar(std::string text, const yaml_node_t& original) {
    return require(
        yaml_document_add_scalar(&copy_, nullptr, reinterpret_cast<yaml_char_t*>(text.data()),
                                 static_cast<int>(text.size()), original.data.scalar.style));
  }

  /// Adds what is kept of the file's node `id` to the copy. Returns its id there, or 0 for nothing.
  int add_kept(int id, const std::string& key, int depth) {
    // An alias can lead back to its own ancestor, or multiply the nodes.
    if (depth > 64 || ++visited_ > 100'000)
      throw Error("it is too large once its aliases are expanded");
    const yaml_node_t& node = *yaml_document_get_node(&file_, id);
    if (node.type == YAML_SCALAR_NODE) {
      const std::optional<std::string> value = filter_.keep(key, scalar_of(node));
      return value ? add_scalar(*value, node) : 0;
    }
    bool is_kept = false;
    if (node.type == YAML_SEQUENCE_NODE) {
      const int list =
          require(yaml_document_add_sequence(&copy_, nullptr, node.data.sequence.style));
      for (const int item :
           std::span(node.data.sequence.items.start, node.data.sequence.items.top)) {
        const int part = add_kept(item, key, depth + 1);
        if (part != 0)
          is_kept = require(yaml_document_append_sequence_item(&copy_, list, part)) != 0;
      }
      return is_kept || filter_.lists(key) ? list : 0;
    }
    const int map = require(yaml_document_add_mapping(&copy_, nullptr, node.data.mapping.style));
    for (const yaml_node_pair_t& pair :
         std::span(node.data.mapping.pairs.start, node.data.mapping.pairs.top)) {
      const yaml_node_t& name = *yaml_document_get_node(&file_, pair.key);
      const int part = add_kept(pair.value, dotted(key, scalar_of(name)), depth + 1);
      if (part == 0) continue;
      const int kept_name = add_scalar(without_logins(scalar_of(name)), name);
      require(yaml_document_append_mapping_pair(&copy_, map, kept_name, part));
      is_kept = true;
    }
    return is_kept ? map : 0;
  }

  KeyFilter& filter_;
  YamlObject<yaml_document_t, yaml_document_delete> file_;
  YamlObject<yaml_document_t, yaml_document_delete> copy_;
  size_t visited_ = 0;
};

std::string copy_text(SettingsFormat format, std::string_view text, KeyFilter& filter) {
  switch (format) {
    case SettingsFormat::kNpmrc:
      return copy_lines(read_npmrc(text), filter);
    case SettingsFormat::kIni:
      return copy_lines(read_ini(text), filter);
    case SettingsFormat::kProperties:
      return copy_lines(read_properties(text), filter);
    case SettingsFormat::kJson:
      return copy_json(text, filter);
    case SettingsFormat::kXml:
      return copy_xml(text, filter);
    case SettingsFormat::kToml:
      return copy_toml(text, filter);
    case SettingsFormat::kDotenv:
      return copy_dotenv(text, filter);
    case SettingsFormat::kYaml:
      return YamlCopier(filter).copy(text);
  }
  throw Error("unknown format of settings");
}

}  // namespace

SettingsCopy select_settings(SettingsFormat format, std::string_view text,
                             const std::vector<std::string>& patterns) {
  SettingsSelector selector(patterns);
  const json::object settings = parse_settings(format, text);
  const auto kept = settings.empty() ? std::nullopt : selector.select(settings, "", "");
  return {.text = kept ? json::serialize(*kept) : "", .left_out = std::move(selector.left_out)};
}

SettingsCopy copy_settings(SettingsFormat format, std::string_view text,
                           const std::vector<std::string>& patterns,
                           const HasVariable& has_variable) {
  // Read as bytes, a UTF-16 file would seem to have none of the keys.
  if (text.find('\0') != kNotFound) throw Error("it is not UTF-8 text");
  KeyFilter filter(patterns, has_variable);
  filter.copy.text = copy_text(format, without_bom(text), filter);
  return std::move(filter.copy);
}

bool has_keys_to_leave_out(const PathEntry& entry, std::string_view text) {
  try {
    const auto any_variable = [](const std::string&) { return true; };
    return holds_secret(text) ||
           !copy_settings(*entry.format, text, *entry.keep_keys, any_variable).left_out.empty();
  } catch (const Error&) {
    return true;
  }
}

}  // namespace sbx
