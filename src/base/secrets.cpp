#include "base/secrets.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"

namespace sbx {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
/// No issuer's tokens are shorter, and few names are as long.
constexpr size_t kShortestToken = 20;

bool is_token_letter(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '-';
}

bool is_token(std::string_view word) {
  constexpr std::array<std::string_view, 32> kPrefixes{
      "ghp_",   "gho_",    "ghu_",     "ghs_",           "ghr_",      "github_pat_", "glpat-",
      "glrt-",  "sk-ant-", "sk-proj-", "sk-or-",         "sk_live_",  "sk_test_",    "rk_live_",
      "whsec_", "xoxb-",   "xoxp-",    "xoxa-",          "xapp-",     "AKIA",        "ASIA",
      "AIza",   "GOCSPX-", "pypi-AgE", "dop_v1_",        "dckr_pat_", "shpat_",      "lin_api_",
      "tskey-", "ops_eyJ", "eyJhbGci", "AGE-SECRET-KEY-"};
  // Ordinary names start with these too, such as npm_config_update_notifier.
  constexpr std::array<std::string_view, 3> kShortPrefixes{"sk-", "npm_", "hf_"};
  const auto starts = [&](std::string_view prefix) { return word.starts_with(prefix); };
  const auto starts_one_run = [&](std::string_view prefix) {
    return starts(prefix) && word.find_first_of("-_", prefix.size()) == kNowhere;
  };
  return word.size() >= kShortestToken && (std::ranges::any_of(kPrefixes, starts) ||
                                           std::ranges::any_of(kShortPrefixes, starts_one_run));
}

bool has_token(std::string_view text) {
  while (!text.empty()) {
    const auto size =
        static_cast<size_t>(std::ranges::find_if_not(text, is_token_letter) - text.begin());
    if (is_token(text.substr(0, size))) return true;
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return false;
}

/// A short name alone, as in "ssh://git@host", is no secret. A long one is taken for a token.
bool has_url_with_password(std::string_view text) {
  for (size_t at = text.find("://"); at != kNowhere; at = text.find("://", at + 1)) {
    const std::string_view rest = text.substr(at + 3);
    const std::string_view authority = rest.substr(0, rest.find_first_of("/ \t\n"));
    const size_t end_of_login = authority.rfind('@');
    if (end_of_login == kNowhere) continue;
    if (authority.find(':') < end_of_login || end_of_login >= kShortestToken) return true;
  }
  return false;
}

/// As a database's address has it, in a query or between semicolons.
bool has_password_field(std::string_view text) {
  if (text.find('=') == kNowhere) return false;
  const std::string lower = lowercase(text);
  return std::ranges::any_of(std::array{"?password=", "&password=", ";password=", " password="},
                             [&](const char* field) { return lower.find(field) != kNowhere; });
}

std::string without_login(std::string_view word) {
  const size_t slashes = word.find("//");
  const bool has_scheme = slashes != kNowhere && slashes < word.find('@');
  const std::string scheme(has_scheme ? word.substr(0, slashes + 2) : "");
  std::string_view rest = word.substr(scheme.size());
  // A password may hold any character. A path has an @ only at the start of a name: /@scope.
  size_t at = rest.rfind('@');
  while (at != kNowhere && at > 0 && rest[at - 1] == '/') at = rest.rfind('@', at - 1);
  if (at != kNowhere && (has_scheme || rest.find(':') < at)) rest.remove_prefix(at + 1);
  return scheme + std::string(has_scheme ? rest.substr(0, rest.find_first_of("?#")) : rest);
}

}  // namespace

bool holds_secret(std::string_view text) {
  const bool has_key = text.find("-----BEGIN") != kNowhere && text.find("PRIVATE KEY") != kNowhere;
  return has_key || has_url_with_password(text) || has_password_field(text) || has_token(text);
}

std::string without_logins(std::string_view text) {
  std::vector<std::string> words = split(text, " \t\n");
  for (std::string& word : words) word = without_login(word);
  return join(words, " ");
}

}  // namespace sbx
