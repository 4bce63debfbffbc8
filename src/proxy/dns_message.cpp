#include "proxy/dns_message.h"

#include "net/host.h"
#include "proxy/protocol.h"

namespace sbx::dns {
namespace {

constexpr size_t kHeaderSize = 12;
constexpr size_t kLongestLabel = 63;
constexpr size_t kLongestName = 255;
/// With the longest question, this many IPv6 records still fit in 512 bytes.
constexpr size_t kMostRecords = 8;
constexpr size_t kSecondsToLive = 60;
constexpr size_t kPointerToQuestion = 0xC000 | kHeaderSize;

constexpr size_t kIsReply = 0x8000;
constexpr size_t kOperation = 0x7800;
constexpr size_t kAuthoritative = 0x0400;
constexpr size_t kRecursionDesired = 0x0100;
constexpr size_t kRecursionAvailable = 0x0080;

constexpr size_t kInternet = 1;
constexpr size_t kTypeA = 1;
constexpr size_t kTypeAaaa = 28;

/// The values are those on the wire.
enum class Result : size_t { kFound = 0, kMalformed = 1, kNoSuchName = 3, kUnsupported = 4 };

struct Question {
  std::optional<std::string> name;  ///< Nothing if it is not a host's name.
  RecordType type = RecordType::kOther;
};

struct Reply {
  Result result;
  std::string_view question;  ///< As it came, since some clients check the case of each letter.
  std::vector<Address> addresses;
};

std::string big_endian(size_t number, int width) {
  std::string bytes;
  for (int i = width - 1; i >= 0; --i) bytes += static_cast<char>(number >> (8 * i));
  return bytes;
}

/// Nothing if it is malformed. A compression pointer counts as malformed, since there is no earlier
/// name for it to point to.
std::optional<Question> read_question(ByteReader& reader) {
  std::string text;
  bool has_dot_in_label = false;
  for (std::string_view label = reader.counted(1); !label.empty(); label = reader.counted(1)) {
    text.append(label).append(".");
    if (label.size() > kLongestLabel || text.size() >= kLongestName) return std::nullopt;
    if (label.find('.') != std::string_view::npos) has_dot_in_label = true;
  }
  const size_t type = reader.number(2);
  const size_t network = reader.number(2);
  if (reader.ran_short()) return std::nullopt;

  Question question;
  if (!has_dot_in_label && network == kInternet) question.name = normalise_name(text);
  if (type == kTypeA) question.type = RecordType::kIpv4;
  if (type == kTypeAaaa) question.type = RecordType::kIpv6;
  return question;
}

std::string encode(std::string_view id, size_t query_flags, const Reply& reply) {
  const size_t echoed = query_flags & (kOperation | kRecursionDesired);
  const size_t flags = kIsReply | kAuthoritative | kRecursionAvailable | echoed;
  std::string bytes(id);
  bytes += big_endian(flags | static_cast<size_t>(reply.result), 2);
  bytes += big_endian(reply.question.empty() ? 0 : 1, 2);
  bytes += big_endian(reply.addresses.size(), 2);
  bytes += big_endian(0, 4);  // No authority records, and no additional ones.
  bytes += reply.question;
  for (const Address& address : reply.addresses) {
    bytes += big_endian(kPointerToQuestion, 2);
    bytes += big_endian(is_ipv4(address) ? kTypeA : kTypeAaaa, 2);
    bytes += big_endian(kInternet, 2);
    bytes += big_endian(kSecondsToLive, 4);
    bytes += framed(to_bytes(address));
  }
  return bytes;
}

/// `body` starts with one question. What follows that, such as EDNS options, is ignored.
Reply answer(std::string_view body, const AddressLookup& look_up) {
  ByteReader reader(body);
  const std::optional<Question> question = read_question(reader);
  if (!question) return {.result = Result::kMalformed};

  Reply reply{.result = Result::kNoSuchName,
              .question = body.substr(0, body.size() - reader.left())};
  if (!question->name) return reply;
  for (const Address& address : look_up(*question->name, question->type)) {
    reply.result = Result::kFound;
    const RecordType type = is_ipv4(address) ? RecordType::kIpv4 : RecordType::kIpv6;
    if (type == question->type && reply.addresses.size() < kMostRecords) {
      reply.addresses.push_back(address);
    }
  }
  return reply;
}

}  // namespace

std::optional<std::string> reply_to(std::string_view message, const AddressLookup& look_up) {
  if (message.size() < kHeaderSize) return std::nullopt;
  ByteReader header(message);
  const std::string_view id = header.bytes(2);
  const size_t flags = header.number(2);
  const size_t questions = header.number(2);
  // To answer a reply could start an endless exchange.
  if ((flags & kIsReply) != 0) return std::nullopt;
  if ((flags & kOperation) != 0) return encode(id, flags, {.result = Result::kUnsupported});
  if (questions != 1) return encode(id, flags, {.result = Result::kMalformed});
  return encode(id, flags, answer(message.substr(kHeaderSize), look_up));
}

std::optional<std::string> take_framed(std::string& input) {
  ByteReader reader(input);
  std::string message(reader.counted(2));
  if (reader.ran_short()) return std::nullopt;
  input.erase(0, input.size() - reader.left());
  return message;
}

std::string framed(const std::string& message) { return big_endian(message.size(), 2) + message; }

}  // namespace sbx::dns
