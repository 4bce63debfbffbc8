#include "proxy/socks.h"

#include "proxy/protocol.h"

namespace sbx::socks {
namespace {

constexpr char kLoginVersion = 1;
constexpr size_t kConnect = 1;
constexpr size_t kIpv4 = 1;
constexpr size_t kName = 3;
constexpr size_t kIpv6 = 4;

/// Removes what `reader` has read from `input`, unless the message is not yet whole.
template <typename Message>
std::optional<Message> finish(std::string& input, const ByteReader& reader, Message message) {
  if (reader.ran_short()) return std::nullopt;
  input.erase(0, input.size() - reader.left());
  return message;
}

void expect_version(ByteReader& reader, size_t version) {
  if (reader.number(1) != version && !reader.ran_short()) {
    throw RequestError(RequestError::Kind::kMalformed, "this is not SOCKS5");
  }
}

/// The bound address is left as 0.0.0.0:0, since the host's is none of the sandbox's business.
std::string reply(char code) { return {kVersion, code, 0, kIpv4, 0, 0, 0, 0, 0, 0}; }

}  // namespace

std::optional<Offer> take_greeting(std::string& input) {
  ByteReader reader(input);
  expect_version(reader, kVersion);
  const std::string_view methods = reader.counted(1);
  const auto offers = [&](Method method) {
    return methods.find(static_cast<char>(method)) != std::string_view::npos;
  };
  return finish(input, reader,
                Offer{.open = offers(Method::kOpen), .password = offers(Method::kPassword)});
}

std::string greeting_reply(Method method) { return {kVersion, static_cast<char>(method)}; }

std::optional<std::string> take_login(std::string& input) {
  ByteReader reader(input);
  expect_version(reader, kLoginVersion);
  const std::string user(reader.counted(1));
  const std::string password(reader.counted(1));
  return finish(input, reader, user + ":" + password);
}

std::string login_reply(bool accepted) { return {kLoginVersion, accepted ? '\0' : '\1'}; }

std::optional<Target> take_request(std::string& input) {
  ByteReader reader(input);
  expect_version(reader, kVersion);
  const size_t command = reader.number(1);
  reader.bytes(1);  // Reserved.
  const size_t type = reader.number(1);
  if (reader.ran_short()) return std::nullopt;
  if (command != kConnect) {
    throw RequestError(RequestError::Kind::kUnsupported, "the proxy makes only TCP connections");
  }
  if (type != kIpv4 && type != kName && type != kIpv6) {
    throw RequestError(RequestError::Kind::kUnknownAddressType,
                       "the address is of an unknown type");
  }
  const std::string host =
      type == kName ? std::string(reader.counted(1))
                    : to_string(address_from_bytes(reader.bytes(type == kIpv4 ? 4 : 16)));
  const auto port = static_cast<std::uint16_t>(reader.number(2));
  return finish(input, reader,
                Target{.text = host + ":" + std::to_string(port),
                       .destination = parse_destination(host, port)});
}

std::string success_reply() { return reply(0); }

std::string error_reply(const RequestError& error) {
  constexpr char kGeneralFailure = 1;
  constexpr char kNotAllowed = 2;
  constexpr char kHostUnreachable = 4;
  constexpr char kConnectionRefused = 5;
  constexpr char kCommandNotSupported = 7;
  constexpr char kAddressTypeNotSupported = 8;
  switch (error.kind) {
    case RequestError::Kind::kForbidden:
      return reply(kNotAllowed);
    case RequestError::Kind::kUnreachable:
      return reply(kHostUnreachable);
    case RequestError::Kind::kUnsupported:
      return reply(kCommandNotSupported);
    case RequestError::Kind::kNothingListens:
      return reply(kConnectionRefused);
    case RequestError::Kind::kUnknownAddressType:
      return reply(kAddressTypeNotSupported);
    default:
      return reply(kGeneralFailure);
  }
}

}  // namespace sbx::socks
