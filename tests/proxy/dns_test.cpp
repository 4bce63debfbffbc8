#include <set>

#include "base/disk.h"
#include "proxy/dns_properties.h"
#include "proxy/fixture.h"
#include "proxy/host_filter.h"
#include "support/world.h"

using namespace sbx;
using namespace std::string_literals;

namespace {

/// A query with the id "id", for labels as they are on the wire.
std::string query(const std::string& labels, char type = 1) {
  return "id\1\0\0\1\0\0\0\0\0\0"s + labels + "\0\0"s + type + "\0\1"s;
}

struct Names {
  /// The result's code, and then the count of records.
  std::string outcome(const std::string& message) {
    const auto reply =
        dns::reply_to(message, std::bind_front(&HostFilter::addresses_inside, &filter));
    if (!reply) return "silence";
    return std::to_string((*reply)[3] & 15) + " " + std::to_string((*reply)[7]);
  }

  std::string address_of(const std::string& name) {
    const std::vector<Address> found = filter.addresses_inside(name, dns::RecordType::kIpv4);
    return found.empty() ? "none" : to_string(found.front());
  }

  ProxyConfig config{
      .network = allowlist({"ok.test:22", "*.ok.test", "localhost:*", "db.test:5432"},
                           {"no.ok.test", "half.ok.test:80", "db.test:5432"}),
      .machine_name = "box"};
  HostsFile hosts{"127.0.0.9 mine.test a.ok.test\n192.0.2.1 far.test box\n"};
  HostFilter filter{config, hosts};
};

}  // namespace

TEST_CASE_METHOD(Names, "a name resolves inside if some port of it is allowed") {
  CHECK(address_of("ok.test") == "28.255.128.1");
  CHECK(address_of("a.ok.test") == "28.255.128.2");
  CHECK(address_of("half.ok.test") == "28.255.128.3");
  CHECK(address_of("ok.test") == "28.255.128.1");
  for (const char* name : {"no.ok.test", "xok.test", "db.test", "far.test"}) {
    CHECK(address_of(name) == "none");
  }
  filter.allow({.value = parse_host_pattern("far.test"), .rule = config.network.mode->rule});
  CHECK(address_of("far.test") == "28.255.128.4");
}

TEST_CASE_METHOD(Names, "the machine's names for itself stay on the sandbox's loopback") {
  CHECK(address_of("localhost") == "127.0.0.1");
  CHECK(address_of("x.localhost") == "127.0.0.1");
  CHECK(address_of("box") == "127.0.0.1");
  CHECK(address_of("mine.test") == "127.0.0.9");
}

TEST_CASE_METHOD(Names, "a fake address is decided as its name, port by port") {
  const auto check_host = [&](const std::string& text) {
    const Target target{.text = text, .destination = parse_host_and_port(text, 0)};
    return to_string(filter.check_host(target, "direct").destination);
  };
  CHECK_THROWS_WITH(check_host("28.255.128.1:22"), has("28.255.128.1:22 is refused"));
  CHECK(check_host(address_of("ok.test") + ":22") == "ok.test:22");
  CHECK_THROWS_WITH(check_host("28.255.128.1:23"), has("ok.test:23 is refused"));
}

TEST_CASE_METHOD(Names, "each kind of query gets its kind of reply") {
  CHECK(outcome(query("\2Ok\4TEST")) == "0 1");
  CHECK(outcome(query("\2ok\4test", 28)) == "0 0");
  CHECK(outcome(query("\2ok\4test", 16)) == "0 0");
  CHECK(outcome(query("\5other\4test")) == "3 0");
  CHECK(outcome(query("\7ok.test")) == "3 0");
  CHECK(outcome(query("")) == "3 0");
  CHECK(outcome(query("\xC0\x0C")) == "1 0");
  CHECK(outcome(query("\2ok\4test").substr(0, 20)) == "1 0");
  CHECK(outcome(query("\2ok\4test").replace(2, 1, "\x28")) == "4 0");
  CHECK(outcome(query("\2ok\4test").replace(2, 1, "\x80")) == "silence");
  CHECK(outcome("id") == "silence");
}

TEST_CASE("the table of fake addresses is bounded, and keeps a name that is in use") {
  FakeAddresses table;
  const Address kept = table.address_for("kept.test");
  const Address dropped = table.address_for("dropped.test");
  std::set<Address> given;
  for (size_t i = 0; i < FakeAddresses::kCapacity + 10; ++i) {
    given.insert(table.address_for(std::to_string(i) + ".test"));
    if (i % 1000 == 0) REQUIRE(table.name_of(kept) == "kept.test");
  }
  CHECK(given.size() == FakeAddresses::kCapacity - 1);
  CHECK(std::ranges::all_of(given, FakeAddresses::is_fake));
  CHECK(table.name_of(dropped) != "dropped.test");
  CHECK(table.address_for("kept.test") == kept);
}

TEST_CASE("the DNS fuzzer's corpus, and every start of each input, keeps its properties") {
  const std::string folder = source_file("tests/fuzz/corpus/dns");
  const std::vector<std::string> names = list_folder(folder).required();
  REQUIRE_FALSE(names.empty());
  for (const std::string& name : names) {
    const std::string bytes = read_file(folder + "/" + name).required();
    for (size_t size = 0; size <= bytes.size(); ++size)
      CHECK_NOTHROW(fuzz_dns(bytes.substr(0, size)));
  }
}
