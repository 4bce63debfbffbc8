#include "policy/import/settings.h"

#include <boost/json/parser.hpp>
#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "policy/document.h"

namespace sbx {
namespace {

std::string section_of_key(const std::string& key) {
  const size_t dot = key.rfind('.');
  return dot == std::string::npos ? "" : key.substr(0, dot);
}

std::string last_word_of_key(const std::string& key) { return key.substr(key.rfind('.') + 1); }

bool is_toml(const std::string& text) {
  try {
    return !parse_document("", text).items.empty();
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

ForeignSettings::ForeignSettings(const std::string& name, std::string text) {
  if (text.size() > kLargestPolicy) {
    throw Error(quote(name) + " is larger than 1 MiB", "is it the right file?");
  }
  text = std::string(without_bom(text));
  const auto source = std::make_shared<Source>(Source{.name = name, .text = std::move(text)});
  check_encoding(source);
  json::parse_options options;
  options.allow_comments = true;
  options.allow_trailing_commas = true;
  json::parser parser({}, options);
  boost::system::error_code failure;
  const size_t offset = parser.write(source->text, failure);
  if (failure && is_toml(source->text)) {
    throw Error(
        quote(name) + " is TOML, and `sbx import` reads JSON",
        "name the settings of sandbox-runtime or Claude Code; give a policy to -p as it is");
  }
  if (failure) {
    throw Error("this is not JSON: " + failure.message(),
                "check the quotes, commas and brackets here", position_at(source, offset));
  }
  json::value value = parser.release();
  if (!value.is_object()) {
    throw Error(quote(name) + " is not a JSON object",
                "name the settings file of sandbox-runtime or Claude Code");
  }
  top_ = std::move(value.as_object());
}

json::object* ForeignSettings::section(const std::string& key) {
  json::object* object = &top_;
  for (const std::string& name : split(key, ".")) {
    json::value* member = object->if_contains(name);
    if (member == nullptr || member->is_null()) return nullptr;
    if (!member->is_object()) throw Error(name + " is not an object", "put its settings in { }");
    object = &member->as_object();
  }
  return object;
}

bool ForeignSettings::has(const std::string& key) {
  const json::object* object = section(section_of_key(key));
  return object != nullptr && object->contains(last_word_of_key(key));
}

json::value ForeignSettings::take(const std::string& key) {
  if (!has(key)) return nullptr;
  json::object& object = *section(section_of_key(key));
  json::value value = std::move(object.at(last_word_of_key(key)));
  object.erase(last_word_of_key(key));
  return value;
}

json::array ForeignSettings::take_list(const std::string& key) {
  json::value value = take(key);
  if (value.is_array()) return std::move(value.as_array());
  json::array list;
  if (!asks_for_nothing(value)) list.push_back(std::move(value));
  return list;
}

void ForeignSettings::take_strings(const std::string& key, Effect effect,
                                   const std::function<void(const std::string&)>& convert) {
  for (const json::value& item : take_list(key)) {
    if (!item.is_string()) {
      throw Error(key + " holds " + json::serialize(item), "write a list of strings");
    }
    try {
      convert(std::string(item.as_string()));
    } catch (const Error& error) {
      Error problem(key + " " + json::serialize(item) + " is not carried over: " + error.message,
                    error.hint);
      if (effect == Effect::kRestricts) throw Error(std::move(problem));
      warnings.push_back(std::move(problem));
    }
  }
}

std::vector<std::string> ForeignSettings::left_in(const std::string& key) {
  std::vector<std::string> names;
  if (const json::object* object = section(key)) {
    for (const auto& member : *object) {
      if (!asks_for_nothing(member.value())) names.emplace_back(member.key());
    }
  }
  return names;
}

bool asks_for_nothing(const json::value& value) {
  if (value.is_bool()) return !value.as_bool();
  if (value.is_string()) return value.as_string().empty();
  if (value.is_array()) return value.as_array().empty();
  if (value.is_object()) return value.as_object().empty();
  return value.is_null();
}

}  // namespace sbx
