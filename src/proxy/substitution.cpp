#include "proxy/substitution.h"

#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "net/credential.h"
#include "proxy/http_message.h"

namespace sbx {
namespace {

/// `value` with the credential's value in place of its placeholder, inside Basic authentication
/// too.
std::string filled_in(const HeldCredential& credential, const std::string& value) {
  const std::optional<std::string> login = basic_login(value);
  const bool is_in_login = login && credential.with_value(*login) != *login;
  return is_in_login ? basic_authorization(credential.with_value(*login))
                     : credential.with_value(value);
}

}  // namespace

Substitution::Substitution(const std::vector<HeldCredential>& credentials,
                           const Destination& destination)
    : credentials_(credentials_for(credentials, destination)) {}

std::string Substitution::insert_values(const std::string& fields) const {
  if (empty()) return fields;
  std::string result;
  for (auto& [name, value] : http::fields_in(fields)) {
    for (const HeldCredential* credential : credentials_) {
      if (credential->goes_in(name)) value = filled_in(*credential, value);
    }
    result.append(name).append(": ").append(value).append("\r\n");
  }
  return result;
}

std::string Substitution::why_withheld(const std::string& fields) const {
  if (empty()) return "";
  for (const auto& [name, value] : http::fields_in(fields)) {
    for (const HeldCredential* credential : credentials_) {
      if (credential->goes_in(name) || filled_in(*credential, value) == value) continue;
      return "the header " + quote(lowercase(name).substr(0, 64)) + " is not in credentials." +
             credential->name + ".headers, so the server got the placeholder";
    }
  }
  return "";
}

std::string Substitution::hide_values(std::string head, const std::string& sent_fields) const {
  if (empty()) return head;
  for (const http::HeaderField& field : http::fields_in(sent_fields)) {
    const std::optional<std::string> login = basic_login(field.value);
    if (!login) continue;
    boost::replace_all(head, base64_of(*login), base64_of(without_values(*login)));
  }
  return without_values(std::move(head));
}

std::string Substitution::without_values(std::string text) const {
  for (const HeldCredential* credential : credentials_) text = credential->without_value(text);
  return text;
}

}  // namespace sbx
