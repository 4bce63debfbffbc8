// Feeds one input to the sandbox's DNS server, as a datagram and as a TCP stream. Beyond crashes,
// it checks that only normalised names are asked about, and that each reply fits its query.

#include "proxy/dns_properties.h"

#include <stdexcept>

#include "net/host.h"
#include "proxy/dns_message.h"

namespace {

using namespace sbx;

void require_of_dns(bool condition, const char* property) {
  if (!condition) throw std::logic_error(property);
}

/// Names of odd length have many addresses, and the others none.
std::vector<Address> by_length(const std::string& name, dns::RecordType /*asked*/) {
  require_of_dns(normalise_name(name) == name, "a name is normalised");
  if (name.size() % 2 == 0) return {};
  std::vector<Address> addresses(20, *parse_address("::1"));
  addresses.resize(40, *parse_address("127.0.0.1"));
  return addresses;
}

void check_query(const std::string& query) {
  const std::optional<std::string> reply = dns::reply_to(query, by_length);
  if (!reply) return;
  require_of_dns(reply->size() >= 12 && reply->size() <= 512, "a reply fits a datagram");
  require_of_dns(reply->starts_with(query.substr(0, 2)), "a reply has its query's id");
  require_of_dns(!dns::reply_to(*reply, by_length), "a reply is never answered");
  std::string asked_again = *reply;
  asked_again[2] = query[2];
  asked_again[3] = query[3];
  const bool has_question = (*reply)[5] == 1;
  require_of_dns(!has_question || dns::reply_to(asked_again, by_length) == reply,
                 "a reply repeats the question that it answers");
}

}  // namespace

void fuzz_dns(std::string_view input) {
  check_query(std::string(input));
  std::string stream(input);
  std::string taken;
  while (const std::optional<std::string> query = dns::take_framed(stream)) {
    check_query(*query);
    taken += dns::framed(*query);
  }
  require_of_dns(taken + stream == input, "framing loses no byte");
}
