// The evaluator vouches for the macOS backend, so each fact that it rests on is tested here.

#include "property/sbpl_profile.h"
#include "support/catch.h"

namespace {

sbpl::Profile profile(const std::string& rules) {
  return sbpl::Profile("(version 1) (deny default)\n" + rules);
}

bool reads(const std::string& rules, const std::string& path) {
  return profile(rules).allows("file-read-data", {{"path", path}});
}

bool selects(const std::string& filter, const std::string& path) {
  return reads("(allow file-read* " + filter + ")", path);
}

}  // namespace

TEST_CASE("SBPL: an operation outranks its wildcard, in either order", "[sbpl][portable]") {
  CHECK_FALSE(
      reads(R"((deny file-read-data (subpath "/a")) (allow file-read* (path "/a")))", "/a"));
  CHECK(reads(R"((allow file-read-data (subpath "/a")) (deny file-read* (path "/a")))", "/a"));
  CHECK(reads(R"((allow file-read-data) (deny file-read* (path "/a")))", "/a"));
  CHECK(reads(R"((allow file-read*) (deny file-read-data (subpath "/a")))", "/b"));
}

TEST_CASE("SBPL: a filtered rule outranks an unfiltered one", "[sbpl][portable]") {
  CHECK(reads(R"((allow file-read* (subpath "/a")) (deny file-read*))", "/a"));
  CHECK_FALSE(reads(R"((deny file-read* (subpath "/a")) (allow file-read*))", "/a"));
  CHECK(reads(R"((deny file-read* (subpath "/a")) (allow file-read*))", "/b"));
}

TEST_CASE("SBPL: the last filtered match wins, however deep", "[sbpl][portable]") {
  CHECK(reads(R"((deny file-read* (path "/a/b")) (allow file-read* (subpath "/")))", "/a/b"));
  CHECK_FALSE(reads(R"((allow file-read* (path "/a/b")) (deny file-read* (subpath "/")))", "/a/b"));
}

TEST_CASE("SBPL: the default deny is not total", "[sbpl][portable]") {
  for (const std::string operation :
       {"process-info-pidinfo", "nvram*", "iokit-get-properties", "file-map-executable",
        "system-fcntl", "file-link", "file-clone"}) {
    INFO(operation);
    CHECK(profile("").allows(operation));
    CHECK_FALSE(profile("(deny " + operation + ")").allows(operation));
  }
  CHECK_FALSE(profile("").allows("file-write-data"));
  CHECK_FALSE(profile("(allow file-write*)").allows("file-read-data"));
  CHECK_FALSE(profile("(allow file-read* file-write*)").allows("file-ioctl"));
}

TEST_CASE("SBPL: path filters", "[sbpl][portable]") {
  CHECK_FALSE(selects(R"((literal "/a"))", "/a/b"));
  CHECK(selects(R"((subpath "/a"))", "/a/b"));
  CHECK_FALSE(selects(R"((subpath "/a"))", "/ab"));
  CHECK(selects(R"((prefix "/a"))", "/ab"));
  CHECK_FALSE(selects(R"((literal "/*"))", "/a"));
  CHECK(selects(R"((regex "b"))", "/abc"));
  CHECK(selects(R"((regex "^/(x|[^b-z]+)/?c*$"))", "/a/cc"));
  CHECK(selects(R"((literal "/a") (literal "/b"))", "/b"));
  const std::string but = R"((require-all (subpath "/a") (require-not (subpath "/a/b"))))";
  CHECK(selects(but, "/a/c"));
  CHECK_FALSE(selects(but, "/a/b/c"));
  const auto folders =
      profile(R"((allow file-read* (require-all (subpath "/a") (vnode-type DIRECTORY))))");
  CHECK(folders.allows("file-read-data", {{"path", "/a"}, {"vnode-type", "DIRECTORY"}}));
  CHECK_FALSE(folders.allows("file-read-data", {{"path", "/a"}, {"vnode-type", "SYMLINK"}}));
}

TEST_CASE("SBPL: strings and comments", "[sbpl][portable]") {
  CHECK(selects(R"((literal "/a\"b\\c;d"))", "/a\"b\\c;d"));
  CHECK(selects(R"((regex #"^/a\.b$"))", "/a.b"));
  CHECK_FALSE(selects(R"((regex #"^/a\\.b$"))", "/a.b"));
  CHECK(selects(R"((regex "^/a\\.b$"))", "/a.b"));
  CHECK_FALSE(selects(R"((regex "^/a\\.b$"))", "/axb"));
  CHECK_FALSE(reads("; (allow file-read*)", "/a"));
  CHECK(reads("(if (defined? 'file-read*) (allow file-read*))", "/a"));
  CHECK(reads("; a comment\n(allow file-read*)", "/a"));
}

TEST_CASE("SBPL: network and Mach filters", "[sbpl][portable]") {
  const auto one = profile(R"((allow network-outbound (remote tcp "localhost:80")
                                (remote unix-socket (path-literal "/s")))
                              (allow mach-lookup (global-name "a.b") (global-name-prefix "c.")))");
  CHECK(one.allows("network-outbound", {{"remote", "tcp localhost:80"}}));
  for (const char* other : {"udp localhost:80", "tcp localhost:8080", "tcp *:80"}) {
    CHECK_FALSE(one.allows("network-outbound", {{"remote", other}}));
  }
  CHECK(one.allows("network-outbound", {{"path", "/s"}}));
  CHECK(one.allows("mach-lookup", {{"global-name", "c.d"}}));
  CHECK_FALSE(one.allows("mach-lookup", {{"global-name", "a.bc"}}));
  const auto any_ip = profile("(allow network-outbound (remote ip))");
  CHECK(any_ip.allows("network-outbound", {{"remote", "udp *:53"}}));
  CHECK_FALSE(any_ip.allows("network-outbound", {{"path", "/s"}}));
  CHECK(profile("(allow network*)").allows("network-outbound", {{"path", "/s"}}));
}

TEST_CASE("SBPL: what is not known to work is rejected", "[sbpl][portable]") {
  for (const char* rule :
       {"(allow file-link*)", "(allow file-reed*)", "(allow)", "(permit file-read*)",
        "(allow file-read*", "(allow file-read*))", "(allow process-exec (with no-sandbox))",
        "(deny file-ioctl (ioctl-command TIOCSTI))", R"((allow mach-lookup (subpath "/a")))",
        R"((allow network-outbound (remote ip "127.0.0.1:80")))",
        R"((allow network-outbound (local ip "localhost:*")))"}) {
    INFO(rule);
    CHECK_THROWS_AS(profile(rule), sbpl::Rejected);
  }
  for (const char* filter :
       {R"((glob "/*"))", R"((subpath "/a/"))", R"((subpath "a"))", R"((literal "/a/../b"))",
        R"((literal "/a\n"))", "(literal \"/a\n\")", R"((literal "/a))", "(subpath)",
        "(require-any)", R"((require-not (literal "/a")))", "(vnode-type FOLDER)",
        R"((regex #"a\"b"))"}) {
    INFO(filter);
    CHECK_THROWS_AS(selects(filter, "/"), sbpl::Rejected);
  }
  for (const std::string regex : {"(?i)a", "(?:a)", "a{1,2}", "[a-]", "\\d", "\\w", "[[:alpha:]]",
                                  "a*?", "(a|)", "[\\]]", "[é]", "(a", "a)", "a\\"}) {
    INFO(regex);
    CHECK_THROWS_AS(selects("(regex #\"" + regex + "\")", "/"), sbpl::Rejected);
  }
  const std::string longest = "/" + std::string(sbpl::kLongestString - 1, 'a');
  CHECK(selects("(literal \"" + longest + "\")", longest));
  CHECK_THROWS_AS(selects("(literal \"" + longest + "a\")", "/"), sbpl::Rejected);
  CHECK_THROWS_AS(sbpl::Profile("(version 2)"), sbpl::Rejected);
}
