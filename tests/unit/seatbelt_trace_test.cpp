// `trace` for macOS, with fake programs. The messages have the form that others report from Macs.

#include <csignal>

#include "macos/trace.h"
#include "property/sbpl_profile.h"
#include "support/catch.h"
#include "support/eventually.h"
#include "trace/suggestion.h"
#include "unit/fake_mac.h"

using namespace sbx;
using namespace sbx::seatbelt;
using Kind = Refusal::Kind;

namespace {

const std::string kDefault = "extends = ['default']\n";

std::string event(const std::string& message) {
  return R"({"processID":0,"eventMessage":)" + string_literal(message) + "}";
}

struct Traced : FakeMac {
  Traced() {
    request.report = [this](const std::vector<Refusal>& refusals) {
      std::string lines;
      for (const Refusal& refusal : refusals) {
        lines += refusal.target + " x" + std::to_string(refusal.count) + "\n";
      }
      const Plan plan =
          planned(*this, read("../p.toml"), System::kMacos, *seatbelt::make_backend({}));
      write("../report", lines + suggest_policy(plan, refusals));
    };
  }

  /// A zombie has no command line.
  [[nodiscard]] bool has_ended(const std::string& pid_file) const {
    const std::string pid(trim(read(pid_file)));
    REQUIRE_FALSE(pid.empty());
    return eventually([&] { return read_file("/proc/" + pid + "/cmdline").best_effort().empty(); });
  }
};

}  // namespace

TEST_CASE("a message of the log gives an operation, a target and a count") {
  const auto parsed = [](const std::string& line) {
    const auto denial = parse_denial(line, "TAG");
    return denial ? denial->operation + "|" + denial->target + "|" + std::to_string(denial->count)
                  : "none";
  };
  CHECK(parsed(event("Sandbox: cat(7) deny(1) file-read-data /a b\nTAG")) ==
        "file-read-data|/a b|1");
  CHECK(parsed(event("12 duplicate reports for Sandbox: A (GPU)(7) deny(1) lsopen\nTAG")) ==
        "lsopen||12");
  CHECK(parsed(event("Sandbox: cat(7) deny(1) file-read-data /a\nTAG) deny b \"\nTAG")) ==
        "file-read-data|/a\nTAG) deny b \"|1");
  CHECK(parsed(event("Sandbox: cat(7) deny(1) file-read-data /TAG\nOTHER")) == "none");
  CHECK(parsed(event("Sandbox: cat(7) allow file-read-data /a\nTAG")) == "none");
  for (const char* line : {"", "Filtering the log data", "[]", "{}", R"({"eventMessage":1})"}) {
    CHECK(parsed(line) == "none");
  }
}

TEST_CASE_METHOD(World, "a denial becomes a refusal of the plan's") {
  write(".env", kSecret);
  const Plan plan = planned(*this, kDefault, System::kMacos, *seatbelt::make_backend({}));
  const auto is = [&](const SeatbeltDenial& denial, Kind kind, const std::string& target) {
    const auto refusal = refusal_for(plan, denial);
    return refusal && refusal->kind == kind && refusal->target == target;
  };
  CHECK(is({"file-read-data", path(".env")}, Kind::kRead, path(".env")));
  CHECK(is({"process-exec*", path("~/.ssh/tool")}, Kind::kRead, path("~/.ssh/tool")));
  CHECK(is({"file-write-data", "/usr/file"}, Kind::kWrite, "/usr/file"));
  CHECK(is({"file-write-create", "/usr/new"}, Kind::kChangeName, "/usr/new"));
  CHECK(is({"network-outbound", "/opt/socket"}, Kind::kSocket, "/opt/socket"));
  CHECK(is({"network-outbound", "/private/var/run/mDNSResponder"}, Kind::kDirect, "DNS"));
  CHECK(is({"network-outbound", "remote:*:443"}, Kind::kDirect, "*:443"));
  CHECK(is({"network-outbound", "127.0.0.1:5432"}, Kind::kPort, "5432"));
  CHECK(is({"mach-lookup", "com.apple.pbs"}, Kind::kOther, "mach-lookup com.apple.pbs"));
  CHECK_FALSE(refusal_for(plan, {"file-write-data", "/dev/disk0"}));
  CHECK_FALSE(refusal_for(plan, {"file-clone", project}));
}

TEST_CASE_METHOD(Traced, "a trace has reported the last refusal when it ends") {
  write(".env", kSecret);
  const std::string script =
      "for i in 1 2; do ../deny \"file-read-data $PWD/.env\"; done\n"
      "../deny \"file-write-create $HOME/.cache/tool/file\"; exit 3";
  CHECK(WEXITSTATUS(launch(kDefault, {"sh", "-c", script}).second) == 3);
  CHECK(read("../report") ==
        path(".env").string() + " x2\n" + path("~/.cache/tool/file").string() + " x1\n" +
            "[filesystem]\nwrite = [{ path = \"~/.cache/tool\", create = true }]\n");
  CHECK(read("../err").empty());
  CHECK(has_ended("../log-pid"));

  const std::string tag(trim(read("../tag")));
  const std::string tagged = " (with message \"" + tag + "\"))";
  CHECK_THAT(read("../profile"), has("(deny default" + tagged) && has("\")" + tagged));
  const sbpl::Profile profile(read("../profile"));
  CHECK_FALSE(profile.allows("file-read-data", sbpl::file(path(".env"), "REGULAR-FILE")));
  CHECK(profile.allows("file-read-data", sbpl::file(path("Makefile"), "REGULAR-FILE")));
  const sbpl::Profile marking(read("../marking-profile"));
  CHECK_FALSE(marking.allows("file-write-create", sbpl::file("/t/" + tag + "-1", "REGULAR-FILE")));
  CHECK(marking.allows("process-exec", sbpl::file("/usr/bin/touch", "REGULAR-FILE")));
}

TEST_CASE_METHOD(Traced, "a trace reports the hosts that the sidecar refused") {
  SKIP_UNLESS(installed("curl"), "curl is not installed");
  launch("network.allow = ['ok.test']", {"curl", "-s", "http://a.test/", "http://b.test:81/"});
  CHECK(read("../report") ==
        "a.test:80 x1\nb.test:81 x1\n[network]\nallow = [\"a.test\", \"b.test:81\"]\n");
}

TEST_CASE_METHOD(Traced, "a trace passes signals on, and leaves no process if it is killed") {
  const int number = GENERATE(SIGTERM, SIGKILL);
  const pid_t tracer = begin(kDefault, {"sh", "-c", "echo $$ > ../pid; exec sleep 1000"});
  REQUIRE(eventually([&] { return exists("../pid") && !read("../pid").empty(); }));
  kill(tracer, number);
  CHECK(WTERMSIG(status_of(tracer)) == number);
  CHECK(exists("../report") == (number == SIGTERM));
  CHECK(has_ended("../pid"));
  CHECK(has_ended("../log-pid"));
}

TEST_CASE_METHOD(Traced, "a trace that would see nothing does not start") {
  std::string policy;
  std::string cause;
  SECTION("the log cannot be read") {
    write_program("../log", "#!/bin/sh\necho 'log: Must be admin' >&2; exit 77");
    cause = "log: Must be admin";
  }
  SECTION("the profile is the user's own") {
    policy = "macos.profile = '(version 1)(allow default)'";
    cause = "custom macos.profile";
  }
  CHECK(WEXITSTATUS(launch(policy, {"true"}).second) == kExitFailure);
  CHECK_THAT(read("../err"), has(cause));
  CHECK_FALSE(exists("../out"));
}

TEST_CASE_METHOD(Traced, "a trace says so if the log stops") {
  CHECK(launch(kDefault, {"sh", "-c", "kill $(cat ../log-pid)"}).second == 0);
  CHECK_THAT(read("../err"), has("refusals may be missing"));
  CHECK(exists("../report"));
}
