#include "policy/document.h"

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "policy/toml.h"

namespace sbx {
namespace {

using SourcePointer = std::shared_ptr<const Source>;

/// The offset of the last character of the string that opens at `start`.
size_t end_of_string(std::string_view text, size_t start) {
  const char mark = text[start];
  const std::string triple(3, mark);
  const bool multiline = text.substr(start).starts_with(triple);
  for (size_t i = start + (multiline ? 3 : 1); i < text.size(); ++i) {
    if (mark == '"' && text[i] == '\\') {
      ++i;
    } else if (!multiline && (text[i] == mark || text[i] == '\n')) {
      return i;
    } else if (multiline && text.substr(i).starts_with(triple)) {
      return std::min(text.find_first_not_of(mark, i), text.size()) - 1;
    }
  }
  return text.size();
}

/// Limits the depth before toml++ sees the text: it recurses for each part of a dotted key, so a
/// long one would overflow the stack. This also refuses stray characters, with a clearer message.
void check_structure(const SourcePointer& source) {
  constexpr int kDeepest = 64;
  const std::string_view text = source->text;
  std::vector<int> enclosing{0};  // The depth at which a key starts, for each open bracket.
  std::string brackets;           // Those that are open.
  int depth = 0;
  bool in_value = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char letter = text[i];
    if (letter == '#') {
      i = std::min(text.find('\n', i), text.size()) - 1;
    } else if (letter == '"' || letter == '\'') {
      i = end_of_string(text, i);
    } else if (letter == '.' || letter == '=') {
      depth += letter == '.' ? 1 : 0;
      in_value = in_value || letter == '=';
    } else if (letter == '[' || letter == '{') {
      if (!in_value && enclosing.size() == 1) depth = 0;  // A table header starts from the top.
      enclosing.push_back(++depth);
      brackets += letter;
    } else if ((letter == ']' || letter == '}') && enclosing.size() > 1) {
      enclosing.pop_back();
      brackets.pop_back();
      if (!in_value) enclosing[0] = depth;
    } else if (letter == '\n' && brackets.ends_with('{')) {
      throw Error("the line ends inside { }, and TOML 1.0 wants an inline table on one line",
                  "close it on this line, or give it a header, such as [env.set]",
                  position_at(source, i));
    } else if (letter == ',' || letter == '\n') {
      depth = enclosing.back();
      in_value = in_value && enclosing.size() > 1;
    } else if (const char32_t code = first_character(text.substr(i)).code; code >= 0x80) {
      const bool curly = code >= 0x2018 && code <= 0x201F;
      throw Error(curly ? "curly quotes are not TOML quotes"
                        : "a non-ASCII character stands outside quotes",
                  curly ? "type straight quotes: \"" : "retype it, or put it in quotes",
                  position_at(source, i));
    }
    if (depth > kDeepest) {
      throw Error("the file is nested more than 64 deep", "a policy needs at most four levels",
                  position_at(source, i));
    }
  }
}

Position position_of(const SourcePointer& source, const toml::source_region& region) {
  return {.source = source,
          .line = static_cast<int>(region.begin.line),
          .column = static_cast<int>(region.begin.column)};
}

Value convert_toml(const toml::node& node, const SourcePointer& source) {
  Value value{.position = position_of(source, node.source())};
  const auto scalar = [&](Value::Type type, std::string text) {
    value.type = type;
    value.text = std::move(text);
  };
  if (const toml::table* table = node.as_table()) {
    value.items.reserve(table->size());
    for (const auto& [key, member] : *table) {
      Value& item = value.items.emplace_back(convert_toml(member, source));
      item.key = key.str();
      item.key_position = position_of(source, key.source());
    }
    std::sort(value.items.begin(), value.items.end(), [](const Value& a, const Value& b) {
      return std::tie(a.key_position.line, a.key_position.column) <
             std::tie(b.key_position.line, b.key_position.column);
    });
  } else if (const toml::array* array = node.as_array()) {
    value.type = Value::Type::kArray;
    value.items.reserve(array->size());
    for (const toml::node& item : *array) value.items.push_back(convert_toml(item, source));
  } else if (const auto* string = node.as_string()) {
    scalar(Value::Type::kString, string->get());
  } else if (const auto* integer = node.as_integer()) {
    scalar(Value::Type::kInteger, std::to_string(integer->get()));
  } else if (const auto* real = node.as_floating_point()) {
    scalar(Value::Type::kFloat, std::to_string(real->get()));
  } else if (const auto* boolean = node.as_boolean()) {
    scalar(Value::Type::kBoolean, boolean->get() ? "true" : "false");
  } else {
    scalar(Value::Type::kDate, "");
  }
  return value;
}

std::string fix_for(std::string_view problem) {
  if (problem.find("escape") != std::string_view::npos) {
    return "separate folders with /; to escape a wildcard, use single quotes: '\\*'";
  }
  if (problem.find("redefine") != std::string_view::npos)
    return "keep one, with the entries of both";
  return "a policy is TOML: quote each string, and put commas between the entries of a list";
}

using Type = Value::Type;

std::string key_text(const std::string& key) {
  constexpr const char* kBare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  const bool is_bare = !key.empty() && key.find_first_not_of(kBare) == std::string::npos;
  return is_bare ? key : string_literal(key);
}

std::string inline_text(const Value& value);

std::vector<std::string> item_texts(const Value& value) {
  std::vector<std::string> texts;
  texts.reserve(value.items.size());
  for (const Value& item : value.items) {
    const std::string name = value.type == Type::kTable ? key_text(item.key) + " = " : "";
    texts.push_back(name + inline_text(item));
  }
  return texts;
}

std::string inline_text(const Value& value) {
  if (value.type == Type::kString) return string_literal(value.text);
  if (value.type == Type::kArray) return "[" + join(item_texts(value), ", ") + "]";
  if (value.type == Type::kTable) return "{ " + join(item_texts(value), ", ") + " }";
  return value.text;
}

std::string member_lines(const Value& member) {
  constexpr size_t kWidth = 90;
  const std::string start = key_text(member.key) + " = ";
  std::string line = start + inline_text(member) + "\n";
  if (line.size() <= kWidth || member.type != Type::kArray) return line;
  return start + "[\n  " + join(item_texts(member), ",\n  ") + ",\n]\n";
}

/// `name` is "" for the top of the file.
std::string table_lines(const Value& table, const std::string& name) {
  std::string own;
  std::string below;
  for (const Value& member : table.items) {
    if (member.type == Type::kTable) {
      below += table_lines(member, (name.empty() ? "" : name + ".") + key_text(member.key));
    } else {
      own += member_lines(member);
    }
  }
  const bool needs_header = !own.empty() && !name.empty();
  return (needs_header ? "\n[" + name + "]\n" : "") + own + below;
}

}  // namespace

Position position_at(const SourcePointer& source, size_t offset) {
  Position position{.source = source, .line = 1, .column = 1};
  for (const char byte : std::string_view(source->text).substr(0, offset)) {
    if (byte == '\n') position = {.source = source, .line = position.line + 1, .column = 0};
    if ((byte & 0xC0) != 0x80) ++position.column;
  }
  return position;
}

void check_encoding(const SourcePointer& source) {
  const std::string_view text = source->text;
  const size_t nul = text.find('\0');
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      (nul < 2 && text.size() > nul + 2 && text[nul + 2] == '\0')) {
    throw Error(
        "the file is UTF-16", "save it as UTF-8",
        {.source = std::make_shared<Source>(Source{.name = source->name}), .line = 1, .column = 1});
  }
  if (nul != std::string_view::npos) {
    throw Error("the file holds a NUL byte", "remove it: a policy is UTF-8 text",
                position_at(source, nul));
  }
  for (size_t offset = 0; offset < text.size();) {
    const Character next = first_character(text.substr(offset));
    if (!next.valid) {
      throw Error("this is not UTF-8", "save the file as UTF-8", position_at(source, offset));
    }
    offset += next.size;
  }
}

Value parse_document(std::string name, std::string text) {
  if (text.size() > kLargestPolicy) {
    throw Error("the policy is larger than 1 MiB", "use patterns in place of long lists",
                {.source = std::make_shared<Source>(Source{.name = std::move(name)})});
  }
  text = std::string(without_bom(text));
  const auto source =
      std::make_shared<const Source>(Source{.name = std::move(name), .text = std::move(text)});
  check_encoding(source);
  if (trim(source->text).starts_with('{')) {
    throw Error("this is JSON, and a policy is TOML",
                "`sbx import FILE` converts the JSON settings of sandbox-runtime and Claude Code",
                position_at(source, source->text.find('{')));
  }
  check_structure(source);
  try {
    return convert_toml(toml::parse(source->text), source);
  } catch (const toml::parse_error& error) {
    throw Error(std::string(error.description()), fix_for(error.description()),
                position_of(source, error.source()));
  }
}

Value parse_own_document(std::string name, std::string text) {
  const auto source =
      std::make_shared<const Source>(Source{.name = std::move(name), .text = std::move(text)});
  return convert_toml(toml::parse(source->text), source);
}

Value& member_of(Value& table, const std::string& key, Type type) {
  for (Value& member : table.items) {
    if (member.key == key) return member;
  }
  return table.items.emplace_back(
      Value{.type = type, .position = table.position, .key = key, .key_position = table.position});
}

void append_string(Value& table, const std::string& key, const std::string& text) {
  std::vector<Value>& items = member_of(table, key, Type::kArray).items;
  if (!items.empty() && items.back().text == text) return;
  items.push_back({.type = Type::kString, .text = text, .position = table.position});
}

void set_string(Value& table, const std::string& key, const std::string& text) {
  member_of(table, key, Type::kString).text = text;
}

void set_true(Value& table, const std::string& key) {
  member_of(table, key, Type::kBoolean).text = "true";
}

std::string to_toml(const Value& document) { return table_lines(document, ""); }

}  // namespace sbx
