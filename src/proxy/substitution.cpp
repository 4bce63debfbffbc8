#include "proxy/substitution.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "net/credential.h"

namespace sbx {
namespace {

struct HeaderField {
  std::string name;
  std::string value;
};

/// Of a line as the proxy wrote it.
HeaderField field_in(const std::string& line) {
  const size_t end = line.find(": ");
  return {.name = line.substr(0, end), .value = line.substr(end + 2)};
}

}  // namespace

Substitution::Substitution(const std::vector<HeldCredential>& credentials,
                           const Destination& destination) {
  const auto names_destination = [&](const HostPattern& host) {
    if (!host.allows_port(destination.port)) return false;
    return destination.address ? host.contains(*destination.address)
                               : host.covers(destination.host);
  };
  for (const HeldCredential& credential : credentials) {
    if (std::ranges::any_of(credential.hosts, names_destination)) {
      credentials_.push_back(&credential);
    }
  }
}

std::string Substitution::insert_values(const std::string& fields) const {
  if (empty()) return fields;
  std::string result;
  for (const std::string& line : split(fields, "\r\n")) {
    const auto [name, value] = field_in(line);
    const std::optional<std::string> login = basic_login(value);
    const bool is_in_login = login && with_values(*login) != *login;
    result += name + ": ";
    result += is_in_login ? basic_authorization(with_values(*login)) : with_values(value);
    result += "\r\n";
  }
  return result;
}

std::string Substitution::hide_values(std::string head, const std::string& sent_fields) const {
  if (empty()) return head;
  for (const std::string& line : split(sent_fields, "\r\n")) {
    const std::optional<std::string> login = basic_login(field_in(line).value);
    if (!login) continue;
    boost::replace_all(head, base64_of(*login), base64_of(without_values(*login)));
  }
  return without_values(std::move(head));
}

std::string Substitution::without_values(std::string text) const {
  for (const HeldCredential* credential : credentials_) text = credential->without_value(text);
  return text;
}

std::string Substitution::with_values(std::string text) const {
  for (const HeldCredential* credential : credentials_) text = credential->with_value(text);
  return text;
}

}  // namespace sbx
