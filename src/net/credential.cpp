#include "net/credential.h"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/beast/core/detail/base64.hpp>
#include <boost/crc.hpp>
#include <charconv>

#include "base/text.h"

namespace sbx {
namespace {

namespace base64 = boost::beast::detail::base64;

constexpr std::string_view kLettersAndDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
constexpr std::string_view kHex = "0123456789ABCDEF";

/// What every key of some service starts with, longest first among those that overlap.
constexpr std::array<std::string_view, 21> kPublicPrefixes{
    "sk-ant-api03-", "sk-ant-oat01-", "sk-ant-", "sk-proj-", "sk-svcacct-", "sk-or-v1-", "sk-",
    "github_pat_",   "ghp_",          "gho_",    "ghs_",     "ghu_",        "glpat-",    "AIza",
    "xoxb-",         "xoxp-",         "npm_",    "pypi-",    "hf_",         "gsk_",      "xai-"};

constexpr std::array<std::string_view, 14> kAuthenticationHeaders{
    "authorization", "api-key",        "apikey",         "x-api-key",      "x-api-token",
    "x-auth-token",  "x-access-token", "x-goog-api-key", "private-token",  "job-token",
    "deploy-token",  "x-vault-token",  "x-nuget-apikey", "x-jfrog-art-api"};

std::string_view public_prefix_of(const std::string& value) {
  for (const std::string_view prefix : kPublicPrefixes) {
    if (value.starts_with(prefix)) return prefix;
  }
  return "";
}

}  // namespace

std::string base64_of(std::string_view bytes) {
  std::string encoded(base64::encoded_size(bytes.size()), '\0');
  base64::encode(encoded.data(), bytes.data(), bytes.size());
  return encoded;
}

std::string basic_authorization(std::string_view user_and_password) {
  return "Basic " + base64_of(user_and_password);
}

std::optional<std::string> basic_login(std::string_view authorization) {
  const std::vector<std::string> words = split(authorization, " \t");
  if (words.size() != 2 || lowercase(words[0]) != "basic") return std::nullopt;
  const std::string& encoded = words[1];
  std::string login(encoded.size(), '\0');
  const auto [written, used] = base64::decode(login.data(), encoded.data(), encoded.size());
  if (encoded.find_first_not_of('=', used) != std::string::npos) return std::nullopt;
  login.resize(written);
  return login;
}

bool same_secret(std::string_view given, std::string_view expected) {
  // Volatile, so that the compiler cannot stop at the first difference.
  volatile int difference = given.size() == expected.size() ? 0 : 1;
  for (size_t i = 0; i < expected.size(); ++i) {
    difference = difference | (expected[i] ^ (i < given.size() ? given[i] : 0));
  }
  return difference == 0;
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (kLettersAndDigits.find(letter) != std::string_view::npos) {
      encoded += letter;
    } else {
      encoded += {'%', kHex[byte >> 4], kHex[byte & 15]};
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  while (!text.empty()) {
    unsigned char byte = 0;
    const bool escape = text.size() >= 3 && text[0] == '%' &&
                        std::from_chars(&text[1], &text[1] + 2, byte, 16).ptr == &text[1] + 2;
    decoded += escape ? static_cast<char>(byte) : text[0];
    text.remove_prefix(escape ? 3 : 1);
  }
  return decoded;
}

std::string placeholder_for(const std::string& name, const Secret& value) {
  // The number tells one run's credentials apart. Its width is fixed, so that no placeholder is the
  // start of another, and makes the whole as long as the keys that clients expect.
  constexpr size_t kDigits = 26;
  boost::crc_32_type checksum;
  checksum.process_bytes(name.data(), name.size());
  std::string number = std::to_string(checksum.checksum());
  number.insert(0, kDigits - number.size(), '0');
  return std::string(public_prefix_of(value.reveal())) + "sbxplaceholder" + number;
}

bool is_authentication_header(std::string_view name) {
  return std::ranges::count(kAuthenticationHeaders, name) > 0;
}

std::vector<const HeldCredential*> credentials_for(const std::vector<HeldCredential>& credentials,
                                                   const Destination& destination) {
  std::vector<const HeldCredential*> listing;
  for (const HeldCredential& credential : credentials) {
    if (credential.lists(destination)) listing.push_back(&credential);
  }
  return listing;
}

bool HeldCredential::lists(const Destination& destination) const {
  return std::ranges::any_of(hosts, [&](const HostPattern& host) {
    if (!host.allows_port(destination.port)) return false;
    return destination.address ? host.contains(*destination.address)
                               : host.covers(destination.host);
  });
}

bool HeldCredential::goes_in(std::string_view header) const {
  const std::string wanted = lowercase(header);
  return headers.empty() ? is_authentication_header(wanted)
                         : std::ranges::count(headers, wanted) > 0;
}

std::string HeldCredential::with_value(std::string text) const {
  boost::replace_all(text, placeholder, value.reveal());
  return text;
}

std::string HeldCredential::without_value(std::string text) const {
  // A shorter value may turn up in other text by chance.
  constexpr size_t kShortestRecognisable = 8;
  if (value.reveal().size() >= kShortestRecognisable) {
    boost::replace_all(text, value.reveal(), placeholder);
  }
  return text;
}

}  // namespace sbx
