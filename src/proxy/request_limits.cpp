#include "proxy/request_limits.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace sbx {
namespace {

/// Headers and parameters by which some server takes a request for one with another method, path or
/// site. These and the next are as `folded_name` gives them.
constexpr std::array<std::string_view, 13> kOverridingNames{"x-http-method-override",
                                                            "x-http-method",
                                                            "x-method-override",
                                                            "-method",
                                                            "$httpmethod",
                                                            "x-original-url",
                                                            "x-rewrite-url",
                                                            "x-original-uri",
                                                            "x-forwarded-uri",
                                                            "x-forwarded-prefix",
                                                            "x-forwarded-host",
                                                            "x-host",
                                                            "forwarded"};

constexpr std::array<std::string_view, 8> kKeyParameters{
    "access-token", "private-token", "job-token", "oauth-token",
    "api-key",      "apikey",        "key",       "client-secret"};

/// Servers that follow CGI or PHP take these three characters for one another.
std::string folded_name(std::string_view name) {
  std::string folded = lowercase(trim(name));
  std::ranges::replace_if(folded, [](char letter) { return letter == '_' || letter == '.'; }, '-');
  return folded;
}

bool is_among(const auto& names, const std::string& name) {
  return std::ranges::find(names, name) != names.end();
}

/// Whether the value of an authentication header is the placeholder, and holds no other key.
bool is_only(const std::string& placeholder, const std::string& value) {
  if (const std::optional<std::string> login = basic_login(value)) {
    const size_t colon = login->find(':');
    const std::string password = colon == std::string::npos ? "" : login->substr(colon + 1);
    const bool is_in_name = password.empty() || password == "x-oauth-basic";
    return (is_in_name ? login->substr(0, colon) : password) == placeholder;
  }
  const std::vector<std::string> words = split(value, " ");
  const bool has_scheme =
      words.size() == 2 &&
      lowercase(words[0]).find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string::npos;
  return (words.size() == 1 || has_scheme) && words.back() == placeholder;
}

}  // namespace

RequestLimits::RequestLimits(const std::vector<HeldCredential>& credentials,
                             const Destination& destination)
    : credentials_(credentials_for(credentials, destination)) {}

bool RequestLimits::is_limited() const {
  return std::ranges::any_of(
      credentials_, [](const HeldCredential* credential) { return !credential->requests.empty(); });
}

std::string RequestLimits::judge_head(http::Request& request) const {
  const size_t query = std::min(request.path.find('?'), request.path.size());
  const std::optional<std::string> path = normalise_url_path(request.path.substr(0, query));
  if (!path) return "its path can be read in more than one way";
  if (std::string fault = judge_form(request.path.substr(query)); !fault.empty()) return fault;
  request.path.replace(0, query, *path);

  const std::vector<http::HeaderField> fields = http::fields_in(request.fields);
  for (const http::HeaderField& field : fields) {
    if (std::string fault = judge_field(field); !fault.empty()) return fault;
  }
  const auto covers = [&](const RequestPattern& pattern) {
    return pattern.covers(request.method, *path);
  };
  const HeldCredential* lacking = nullptr;
  bool is_covered = false;
  for (const HeldCredential* credential : credentials_) {
    if (credential->requests.empty()) continue;
    if (std::ranges::any_of(credential->requests, covers)) {
      is_covered = true;
      continue;
    }
    lacking = credential;
    // One credential's list opens nothing for another's value.
    const auto carries_it = [&](const http::HeaderField& field) {
      return is_only(credential->placeholder, field.value);
    };
    if (std::ranges::any_of(fields, carries_it)) {
      is_covered = false;
      break;
    }
  }
  if (is_covered || lacking == nullptr) return "";
  return "it is not in credentials." + lacking->name + ".requests";
}

std::string RequestLimits::judge_field(const http::HeaderField& field) const {
  const std::string name = folded_name(field.name);
  if (is_among(kOverridingNames, name)) {
    return "its header " + name + " could make it another request";
  }
  // After an upgrade to HTTP/2, the stream would carry requests that nothing has judged.
  if (name == "upgrade" && lowercase(field.value) != "websocket") {
    return "it asks for another protocol";
  }
  bool is_for_key = name == "cookie" || is_authentication_header(name);
  for (const HeldCredential* credential : credentials_) {
    if (is_only(credential->placeholder, field.value)) return "";
    is_for_key = is_for_key || credential->goes_in(field.name);
  }
  return is_for_key ? "its header " + name + " carries another key" : "";
}

bool RequestLimits::has_form(const http::Request& request) {
  if (request.body.kind == http::Body::Kind::kSized && request.body.size == 0) return false;
  bool has_type = false;
  for (const auto& [name, value] : http::fields_in(request.fields)) {
    if (folded_name(name) != "content-type" || value.empty()) continue;
    const std::string type = lowercase(value);
    if (type.find("form-") != std::string::npos || type.starts_with("multipart/")) return true;
    has_type = true;
  }
  return !has_type && request.method == "POST";  // Rack takes that for a form.
}

std::string RequestLimits::judge_form(std::string_view form) {
  for (const std::string& parameter : split(form, "?&;\r\n")) {
    std::string name = parameter.substr(0, parameter.find('='));
    if (name == parameter) continue;
    // A part of a multipart form is headed by name="…".
    const bool is_part = folded_name(name) == "name";
    if (is_part) name = parameter.substr(name.size() + 1);
    std::erase_if(name, [](char letter) { return letter == '"' || letter == '+'; });
    name = folded_name(percent_decode(name));
    if (is_among(kOverridingNames, name)) return "a parameter could make it another request";
    if (is_among(kKeyParameters, name)) return "a parameter carries another key";
  }
  return "";
}

}  // namespace sbx
