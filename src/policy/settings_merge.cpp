#include "policy/settings_merge.h"

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "policy/document.h"

namespace sbx {
namespace {

json::value json_of_toml(const Value& value) {
  if (value.type == Value::Type::kString) return json::string(value.text);
  if (value.type == Value::Type::kArray) return json_array(value.items, json_of_toml);
  if (value.type != Value::Type::kTable) {
    json::error_code failure;  // A date, inf or nan becomes null, which TOML does not write.
    return json::parse(value.text, failure);
  }
  json::object object;
  for (const Value& member : value.items) object[member.key] = json_of_toml(member);
  return object;
}

Value toml_of_json(const json::value& value, std::string key = "") {
  Value made{.key = std::move(key)};
  if (const json::object* object = value.if_object()) {
    for (const auto& member : *object) {
      if (member.value().is_null()) continue;
      made.items.push_back(toml_of_json(member.value(), std::string(member.key())));
    }
  } else if (const json::array* array = value.if_array()) {
    made.type = Value::Type::kArray;
    for (const json::value& item : *array) {
      if (!item.is_null()) made.items.push_back(toml_of_json(item));
    }
  } else {
    // Numbers and booleans are spelled alike in both.
    made.type = value.is_string() ? Value::Type::kString : Value::Type::kInteger;
    made.text = value.is_string() ? text_of(value) : json::serialize(value);
  }
  return made;
}

/// Returns whether nothing is left of `value`.
bool take_away(json::value& value, const json::value& earlier) {
  if (value.is_object() && earlier.is_object()) {
    json::object& object = value.as_object();
    for (const auto& member : earlier.as_object()) {
      json::value* own = object.if_contains(member.key());
      if (own != nullptr && take_away(*own, member.value())) object.erase(member.key());
    }
    return object.empty();
  }
  if (!value.is_array() || !earlier.is_array()) return value == earlier;
  json::array& items = value.as_array();
  for (const json::value& item : earlier.as_array()) {
    items.erase(std::remove(items.begin(), items.end(), item), items.end());
  }
  return items.empty();
}

void lay_over(json::value& value, const json::value& given) {
  if (value.is_object() && given.is_object()) {
    for (const auto& member : given.as_object()) {
      lay_over(value.as_object()[member.key()], member.value());
    }
  } else if (value.is_array() && given.is_array()) {
    take_away(value, given);
    value.as_array().insert(value.as_array().begin(), given.as_array().begin(),
                            given.as_array().end());
  } else {
    value = given;
  }
}

}  // namespace

json::object parse_settings(SettingsFormat format, std::string_view text) {
  text = without_bom(text);
  if (trim(text).empty()) return {};
  if (format == SettingsFormat::kToml) {
    try {
      return json_of_toml(parse_document("", std::string(text))).as_object();
    } catch (const Error& error) {
      throw Error("it is not TOML 1.0, at line " + std::to_string(error.position.line));
    }
  }
  json::parse_options options;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  options.max_depth = 64;
  json::error_code failure;
  json::value document = json::parse(text, failure, {}, options);
  if (failure) throw Error("it is not JSON: " + failure.message());
  if (!document.is_object()) throw Error("it is not a JSON object");
  return std::move(document.as_object());
}

std::string settings_text(SettingsFormat format, const json::object& settings) {
  return format == SettingsFormat::kToml ? to_toml(toml_of_json(settings))
                                         : json::serialize(settings) + "\n";
}

std::string merge_settings(SettingsFormat format, const std::string& text,
                           const std::string& earlier, const std::string& given) {
  const json::value before = parse_settings(format, text);
  json::value after = before;
  take_away(after, parse_settings(SettingsFormat::kJson, earlier));
  lay_over(after, parse_settings(SettingsFormat::kJson, given));
  return after == before && !text.empty() ? text : settings_text(format, after.as_object());
}

}  // namespace sbx
