#include "git/config_text.h"

#include <algorithm>
#include <functional>
#include <set>

#include "base/secrets.h"
#include "base/text.h"

namespace sbx {
namespace {

std::string header_for(const GitSetting& setting) {
  const size_t first = setting.key.find('.');
  const std::string section = setting.key.substr(0, first);
  if (first == setting.key.rfind('.')) return "[" + section + "]\n";
  return "[" + section + " " + git_config_string(setting.subsection()) + "]\n";
}

std::string spelled_value(const std::string& value) {
  const bool is_plain = value.find_first_of("\"\\#;\t\r\n") == std::string::npos &&
                        !value.starts_with(' ') && !value.ends_with(' ');
  return is_plain ? value : git_config_string(value);
}

/// Widens a place to its whole line, if nothing else is on that.
std::pair<size_t, size_t> with_own_line(std::string_view text, std::pair<size_t, size_t> place) {
  const size_t start = text.substr(0, place.first).find_last_not_of(" \t") + 1;
  const size_t end = std::min(text.find_first_not_of(" \t\r", place.second), text.size());
  const bool is_alone = (start == 0 || text[start - 1] == '\n') && text.substr(end, 1) == "\n";
  return is_alone ? std::pair(start, end + 1) : place;
}

/// Takes the login and any token out of each URL in `text`. A name for ssh stays.
std::string with_bare_urls(std::string text) {
  constexpr const char* kUrlEnds = " \t\r\n\"'";
  for (size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    at += 3;
    std::string url = text.substr(at, text.find_first_of(kUrlEnds, at) - at);
    const size_t size = url.size();
    const size_t query = url.find('?');
    if (lowercase(url).find("token=", query) != std::string::npos) url.resize(query);
    const size_t login = url.substr(0, url.find('/')).rfind('@');
    const bool is_ssh = std::string_view(text).substr(0, at).ends_with("ssh://");
    if (login != std::string::npos && (!is_ssh || url.find(':') < login)) url.erase(0, login + 1);
    text.replace(at, size, url);
  }
  return text;
}

}  // namespace

GitValues values_of(const std::vector<GitSetting>& settings) {
  GitValues values;
  for (const GitSetting& setting : settings) values[setting.key].push_back(setting.value);
  return values;
}

GitValues changes_from(const GitValues& before, const GitValues& after) {
  GitValues changes;
  for (const auto& [key, values] : before) {
    if (!after.contains(key)) changes[key];
  }
  for (const auto& [key, values] : after) {
    const auto old = before.find(key);
    if (old == before.end() || old->second != values) changes[key] = values;
  }
  return changes;
}

std::string git_config_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : text) {
    if (letter == '"' || letter == '\\' || letter == '\n') quoted += '\\';
    quoted += letter == '\n' ? 'n' : letter;
  }
  return quoted + "\"";
}

std::string git_config_text(const std::vector<GitSetting>& settings) {
  std::string text;
  std::string header;
  for (const GitSetting& setting : settings) {
    if (header_for(setting) != header) text += header = header_for(setting);
    text += "\t" + setting.name() + " = " + spelled_value(setting.value) + "\n";
  }
  return text;
}

std::string with_changes(std::string_view text, const GitValues& changes) {
  const std::vector<PlacedGitSetting> settings = place_git_settings(text);
  std::set<std::pair<size_t, size_t>, std::greater<>> removed;
  for (const PlacedGitSetting& one : settings) {
    if (changes.contains(one.setting.key)) removed.insert({one.place, one.header});
  }
  for (const PlacedGitSetting& one : settings) {
    if (!changes.contains(one.setting.key)) removed.erase(one.header);
  }
  std::string result(text);
  // From the end, so that the offsets of the rest stay true.
  for (const auto& place : removed) {
    const auto [start, end] = with_own_line(result, place);
    result.erase(start, end - start);
  }
  std::vector<GitSetting> added;
  for (const auto& [key, values] : changes) {
    for (const std::string& value : values) added.push_back({.key = key, .value = value});
  }
  if (!result.empty() && !result.ends_with('\n')) result += '\n';
  // A value that ends in a backslash would go on into the new header.
  if (trim(result).ends_with('\\')) result += '\n';
  return result + git_config_text(added);
}

std::string without_git_secrets(std::string_view text) {
  const std::vector<GitSetting> settings = parse_git_config(text);
  const std::string clean = git_config_text(without_git_secrets(settings));
  // An old token may be left in a comment, and the new text has no comments.
  const std::string whole(text);
  const bool has_none = clean == git_config_text(settings) && with_bare_urls(whole) == whole &&
                        !holds_secret(text) &&
                        lowercase(text).find("authorization:") == std::string::npos;
  return has_none ? whole : clean;
}

std::vector<GitSetting> without_git_secrets(std::vector<GitSetting> settings) {
  for (GitSetting& setting : settings) {
    const size_t name = setting.key.rfind('.');
    if (name != std::string::npos) {
      setting.key = with_bare_urls(setting.key.substr(0, name)) + setting.key.substr(name);
    }
    setting.value = with_bare_urls(std::move(setting.value));
  }
  std::erase_if(settings, std::mem_fn(&GitSetting::holds_secret));
  return settings;
}

}  // namespace sbx
