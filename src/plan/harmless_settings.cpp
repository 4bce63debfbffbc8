#include "plan/harmless_settings.h"

#include <algorithm>
#include <functional>
#include <vector>

#include "base/text.h"

namespace sbx {
namespace {

constexpr size_t kNotFound = std::string_view::npos;

/// Whether `text`, in any case, holds one of `words`, which have spaces between them.
bool mentions(std::string_view text, std::string_view words) {
  const std::string lower = lowercase(text);
  const std::vector<std::string> all = split(words, " ");
  return std::any_of(all.begin(), all.end(),
                     [&](const std::string& word) { return lower.find(word) != kNotFound; });
}

bool ends_in_one_of(std::string_view text, std::string_view words) {
  const std::string lower = lowercase(text);
  return std::ranges::any_of(split(words, " "),
                             [&](const std::string& word) { return lower.ends_with(word); });
}

bool may_hold_a_secret(std::string_view value) {
  return mentions(value, "@ token pass pwd secret key= auth= login= cred");
}

/// A value that a tool has given a meaning is no one's secret, whatever the setting.
bool is_tools_word(std::string_view value) {
  constexpr std::string_view kWords =
      "true false none all root dev prod optional peer public restricted latest next always never "
      "warn error strict info low moderate high critical ^ ~";
  return std::ranges::count(split(kWords, " "), value) > 0;
}

/// What is in double quotes, and the value after an option such as --add-opens, start no argument.
std::vector<std::string> jvm_arguments_in(const std::string& text) {
  std::vector<std::string> arguments;
  for (const std::string& word : split(text, " \t")) {
    const bool is_in_quotes =
        !arguments.empty() && std::ranges::count(arguments.back(), '"') % 2 == 1;
    const bool wants_value = !arguments.empty() && arguments.back().starts_with("--add-") &&
                             arguments.back().find_first_of("= ") == kNotFound;
    if (is_in_quotes || wants_value) {
      arguments.back() += " " + word;
    } else {
      arguments.push_back(word);
    }
  }
  return arguments;
}

bool is_harmless_jvm_argument(const std::string& argument) {
  if (argument.starts_with("-X") || argument.starts_with("--add-"))
    return !may_hold_a_secret(argument);
  const size_t equals = argument.find('=');
  if (!argument.starts_with("-D") || equals == kNotFound) return false;
  const std::string name = argument.substr(2, equals - 2);
  const std::string value = argument.substr(equals + 1);
  if (name.ends_with("jvm.options"))
    return std::ranges::all_of(split(value, ","), is_harmless_jvm_argument);
  const bool is_usual =
      ends_in_one_of(name, "file.encoding user.language user.country user.timezone");
  return is_usual ? !may_hold_a_secret(value) : is_harmless_setting(name, value);
}

}  // namespace

std::string without_url_secrets(std::string_view text) {
  std::string clean;
  for (size_t start = text.find("//"); start != kNotFound; start = text.find("//")) {
    clean += text.substr(0, start + 2);
    text.remove_prefix(start + 2);
    std::string_view url = text.substr(0, text.find_first_of(" \t\"'"));
    text.remove_prefix(url.size());
    // A password may hold any character, but a path has an @ only at the start of a name.
    size_t at = url.rfind('@');
    while (at != kNotFound && at > 0 && url[at - 1] == '/') at = url.rfind('@', at - 1);
    if (at != kNotFound) url.remove_prefix(at + 1);
    clean += url.substr(0, url.find_first_of("?#"));
  }
  return clean.append(text);
}

bool names_a_secret(std::string_view name) {
  return mentions(name, "auth token pass pwd secret cred key otp user email pin sign") ||
         ends_in_one_of(name, "pw");
}

bool is_url(std::string_view value) {
  return value.starts_with("https://") || value.starts_with("http://") ||
         value.starts_with("file:/");
}

bool is_harmless_setting(std::string_view name, std::string_view value) {
  // Neither the scope in "@auth0:registry" nor the mark of a list is a part of the setting's name.
  name.remove_prefix(name.rfind(':') + 1);
  if (name.ends_with("[]")) name.remove_suffix(2);
  if (names_a_secret(name)) return false;
  // The add-on names the cache that is writable.
  if (name == "cache" || name == "cache-dir") return false;
  const bool is_number = value.size() <= 6 && value.find_first_not_of("0123456789") == kNotFound;
  if (is_tools_word(value) || is_number) return true;
  if (is_url(value)) return mentions(name, "registry index url mirror proxy host repo site links");
  // Only the end of a name says what it holds: users invent names such as "registryPat".
  const char* places =
      "registry registryserver proxy host hosts whitelist links prefix folder -dir home";
  const char* roots = "cafile cafilepath truststore";
  const char* choices =
      "linker strategy loglevel -binary trust-policy release-age release-age-exclude "
      "minimalagegate";
  const bool is_known = name == "cert" || name == "before" || ends_in_one_of(name, places) ||
                        ends_in_one_of(name, roots) || ends_in_one_of(name, choices);
  return is_known && !may_hold_a_secret(value);
}

std::string harmless_part_of_property(const std::string& name, const std::string& value) {
  if (ends_in_one_of(name, ".jvmargs")) {
    std::vector<std::string> arguments = jvm_arguments_in(value);
    std::erase_if(arguments, std::not_fn(is_harmless_jvm_argument));
    return join(arguments, " ");
  }
  const bool is_gradles_own =
      name.starts_with("org.gradle.") && !name.starts_with("org.gradle.project.");
  if (is_gradles_own && !names_a_secret(name) && !may_hold_a_secret(value)) return value;
  return is_harmless_setting(name, value) ? value : "";
}

}  // namespace sbx
