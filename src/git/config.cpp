#include "git/config.h"

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/secrets.h"
#include "base/text.h"

namespace sbx {
namespace {

bool is_space(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

bool is_key_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '-';
}

class ConfigParser {
 public:
  explicit ConfigParser(std::string_view text) : size_(text.size()), rest_(without_bom(text)) {}

  std::vector<PlacedGitSetting> parse() {
    while (!rest_.empty()) {
      if (is_space(peek()) || peek() == '\n') {
        next();
      } else if (take('[')) {
        parse_section();
      } else if (is_key_letter(peek())) {
        parse_setting();
      } else {
        skip_line();
      }
    }
    return std::move(settings_);
  }

 private:
  [[nodiscard]] size_t offset() const { return size_ - rest_.size(); }

  /// CRLF and the end of the text both read as a newline.
  [[nodiscard]] char peek() const {
    return rest_.empty() || rest_.starts_with("\r\n") ? '\n' : rest_[0];
  }

  char next() {
    const char letter = peek();
    if (!rest_.empty()) rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : 1);
    return letter;
  }

  bool take(char letter) {
    if (peek() != letter) return false;
    next();
    return true;
  }

  void skip_spaces() {
    while (is_space(peek())) next();
  }

  void skip_line() {
    while (peek() != '\n') next();
  }

  void parse_section() {
    header_.first = offset() - 1;
    std::string name;
    while (is_key_letter(peek()) || peek() == '.') name += next();
    section_ = lowercase(name);
    skip_spaces();
    if (take('"')) {
      section_ += '.';
      while (peek() != '\n' && !take('"')) {
        take('\\');
        section_ += next();
      }
    }
    if (!take(']')) skip_line();
    header_.second = offset();
  }

  void parse_setting() {
    const size_t start = offset();
    std::string name;
    while (is_key_letter(peek())) name += next();
    skip_spaces();
    GitSetting setting = take('=') ? parse_value() : GitSetting{.value = "true"};
    setting.key = section_ + "." + lowercase(name);
    skip_line();
    settings_.push_back(
        {.setting = std::move(setting), .place = {start, offset()}, .header = header_});
  }

  GitSetting parse_value() {
    std::string value;
    std::vector<size_t> bare_tabs;
    std::string spaces;  // Unquoted ones count only between words.
    bool quoted = false;
    while (peek() != '\n') {
      const char letter = next();
      if (!quoted && (letter == '#' || letter == ';')) break;
      if (!quoted && is_space(letter)) {
        if (!value.empty()) spaces += letter;
        continue;
      }
      for (const char space : std::exchange(spaces, "")) {
        if (space != ' ') bare_tabs.push_back(value.size());
        value += space;
      }
      if (letter == '"') {
        quoted = !quoted;
      } else if (letter != '\\') {
        value += letter;
      } else if (!take('\n')) {
        value += unescaped(next());
      }
    }
    std::string older = bare_tabs.empty() ? "" : value;
    for (const size_t at : bare_tabs) older[at] = ' ';
    // git keeps a value as a C string, which ends at a NUL.
    return {.value = value.substr(0, value.find('\0')),
            .older_value = older.substr(0, older.find('\0'))};
  }

  static char unescaped(char letter) {
    if (letter == 'n') return '\n';
    if (letter == 't') return '\t';
    return letter == 'b' ? '\b' : letter;
  }

  size_t size_;
  std::string_view rest_;
  std::string section_;
  std::pair<size_t, size_t> header_;
  std::vector<PlacedGitSetting> settings_;
};

std::string canonical_key(const std::string& key) {
  const size_t first = key.find('.');
  if (first == std::string::npos) return lowercase(key);
  const size_t last = key.rfind('.');
  return lowercase(key.substr(0, first)) + key.substr(first, last - first) +
         lowercase(key.substr(last));
}

/// Takes one word in a shell's single quotes, up to a space or "=" outside them.
std::string take_quoted(std::string_view& rest) {
  std::string word;
  bool quoted = false;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    if (!quoted && (rest[0] == ' ' || rest[0] == '=')) break;
    if (rest[0] == '\'') {
      quoted = !quoted;
      continue;
    }
    if (!quoted && rest[0] == '\\' && rest.size() > 1) rest.remove_prefix(1);
    word += rest[0];
  }
  return word;
}

/// Takes 'key'='value', or the older 'key=value'.
GitSetting take_parameter(std::string_view& rest) {
  const std::string word = take_quoted(rest);
  if (rest.starts_with('=')) {
    rest.remove_prefix(1);
    return {.key = canonical_key(word), .value = take_quoted(rest)};
  }
  const size_t equals = word.find('=');
  return {.key = canonical_key(word.substr(0, equals)),
          .value = equals == std::string::npos ? "true" : word.substr(equals + 1)};
}

/// "ssh://git@host" names only a user, but a token often stands alone in a URL for HTTP.
bool has_url_with_login(std::string_view text) {
  for (size_t at = text.find("://"); at != std::string_view::npos; at = text.find("://", at + 1)) {
    const std::string_view rest = text.substr(at + 3);
    const std::string_view authority = rest.substr(0, rest.find_first_of("/ "));
    const size_t end_of_login = authority.rfind('@');
    if (end_of_login == std::string_view::npos) continue;
    if (!text.substr(0, at).ends_with("ssh") || authority.find(':') < end_of_login) return true;
  }
  return false;
}

/// Such as a credential helper that prints a password, unless it takes that from a variable.
bool spells_out_password(const std::string& value) {
  const std::string text = lowercase(value);
  for (const std::string_view mark : {"password=", "pass=", "token=", "secret="}) {
    for (size_t at = text.find(mark); at != std::string::npos; at = text.find(mark, at + 1)) {
      const size_t start = text.find_first_not_of("\"'\\", at + mark.size());
      if (start != std::string::npos && text.find_first_of("$`%", start) != start) return true;
    }
  }
  return false;
}

}  // namespace

size_t counted_settings(const Environment& environment) {
  return std::strtoul(value_of(environment, "GIT_CONFIG_COUNT").c_str(), nullptr, 10);
}

std::string GitSetting::generic_key() const {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  return first == last ? key : key.substr(0, first) + ".*" + key.substr(last);
}

std::string GitSetting::subsection() const {
  const size_t first = key.find('.');
  const size_t last = key.rfind('.');
  return first == last ? "" : key.substr(first + 1, last - first - 1);
}

bool GitSetting::holds_secret() const {
  const std::string text = key + "=" + value;
  const std::string last = lowercase(name());
  const auto names = {"extraheader", "password", "passwd", "pass",
                      "token",       "secret",   "apikey", "api-key"};
  const bool has_secret_name =
      last != "askpass" &&
      std::ranges::any_of(names, [&](const char* end) { return last.ends_with(end); });
  return has_url_with_login(text) || sbx::holds_secret(text) || spells_out_password(value) ||
         (has_secret_name && !value.empty());
}

bool GitSetting::is_true() const {
  const std::string word = lowercase(value);
  return !word.empty() && word != "false" && word != "no" && word != "off" && word != "0";
}

std::vector<GitSetting> parse_git_config(std::string_view text) {
  std::vector<GitSetting> settings;
  for (PlacedGitSetting& one : place_git_settings(text)) settings.push_back(std::move(one.setting));
  return settings;
}

std::vector<PlacedGitSetting> place_git_settings(std::string_view text) {
  return ConfigParser(text).parse();
}

std::vector<GitSetting> git_settings_in(const Environment& environment) {
  std::vector<GitSetting> settings;
  const size_t count = counted_settings(environment);
  for (size_t i = 0; i < count; ++i) {
    const std::string key = value_of(environment, "GIT_CONFIG_KEY_" + std::to_string(i));
    if (key.empty()) break;
    settings.push_back({.key = canonical_key(key),
                        .value = value_of(environment, "GIT_CONFIG_VALUE_" + std::to_string(i))});
  }
  const std::string parameters = value_of(environment, "GIT_CONFIG_PARAMETERS");
  for (std::string_view rest = trim(parameters); !rest.empty(); rest = trim(rest)) {
    settings.push_back(take_parameter(rest));
  }
  return settings;
}

Environment variables_to_add(const Environment& environment, const GitSetting& setting) {
  const size_t count = counted_settings(environment);
  return {{"GIT_CONFIG_KEY_" + std::to_string(count), setting.key},
          {"GIT_CONFIG_VALUE_" + std::to_string(count), setting.value},
          {"GIT_CONFIG_COUNT", std::to_string(count + 1)}};
}

}  // namespace sbx
