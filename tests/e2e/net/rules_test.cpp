// Network settings that were once accepted, and then had no effect.

#include "e2e/common.h"
#include "proxy/servers.h"

namespace {

struct Logged : World {
  mock::HttpServer server;
  std::string port = std::to_string(server.port());
  std::string fetch = "curl -s --noproxy '' http://localhost:" + port + "/";
};

}  // namespace

TEST_CASE_METHOD(World, "env.set of a proxy variable is honoured, in both cases") {
  environment["no_proxy"] = "outside.test";
  policy("network.allow = ['a.test']\nenv.set = { NO_PROXY = 'b.test', NODE_USE_ENV_PROXY = '0' }");
  CHECK(output(*this, "echo $NO_PROXY $no_proxy $NODE_USE_ENV_PROXY ${HTTP_PROXY%:*}") ==
        "b.test b.test 0 http://127.0.0.1\n");
}

TEST_CASE_METHOD(Logged, "the network log covers forwarded ports") {
  const std::string published = std::to_string(mock::Socket::bound().port());
  policy("network.connect = [" + port + "]\nnetwork.listen = [" + published + "]");
  flags.insert(flags.end(), {"--net-log", "../net.log"});
  Process run = start_inside(fetch + "; exec python3 -um http.server -b 127.0.0.1 " + published);
  run.await("Serving");
  must("curl -sf http://127.0.0.1:" + published + "/");
  CHECK(from_json(*this, "[" + must("paste -sd, ../net.log") + "]",
                  "[(i['protocol'], i['port'], i['rule'].split()[0]) for i in it]") ==
        "[('forward', " + port + ", 'network.connect'), ('listen', " + published +
            ", 'network.listen')]");

  CHECK_THAT(refusal(*this), has("in use") && has("--listen " + published));
}

TEST_CASE_METHOD(Logged, "the command cannot change a network log in the project") {
  folder("logs");
  if (GENERATE(false, true)) write("logs/net.log", "");
  flags = {"--allow-host", "localhost:" + port, "--net-log", "logs/net.log"};
  CHECK(output(*this, fetch + R"(
echo forged >> logs/net.log; true > logs/net.log; rm -f logs/net.log; mv logs moved
echo ran > logs/twin)") == "hello");
  CHECK_THAT(read("logs/net.log"), has("localhost") && !has("forged"));
  CHECK(read("logs/twin") == "ran\n");
}

TEST_CASE_METHOD(Logged, "a network log shares a file on stderr with the command") {
  must("sbx run --allow-host localhost:" + port + " --net-log /dev/stderr -c \"" + fetch +
       "; echo after >&2\" 2> ../both");
  CHECK(read("../both").starts_with("{\"host\":"));
  CHECK(read("../both").ends_with("}\nafter\n"));
}

TEST_CASE_METHOD(Logged, "a line that the network log loses is reported, once") {
  flags = {"--allow-host", "localhost:" + port, "--net-log", "/dev/full"};
  const Result result = inside(fetch + "; " + fetch);
  CHECK(result.out == "hellohello");
  CHECK_THAT(result.err, has("--net-log") && has("No space left"));
  CHECK(result.err.find("warning") == result.err.rfind("warning"));
}

TEST_CASE_METHOD(World, "make's jobserver is opened only where no rule has closed it") {
  const World in_tmp("/tmp");
  const auto writes = [&](const std::string& fifo) {
    must("rm -f " + fifo + "; mkfifo " + fifo);
    environment["MAKEFLAGS"] = "-j2 --jobserver-auth=fifo:" + fifo;
    return allows("test -p " + fifo + " && echo + 1<> " + fifo);
  };
  CHECK(writes(in_tmp.path("GMfifo1")));
  CHECK(writes(path("~/GMfifo1")));
  flags = {"--hide", home};
  CHECK_FALSE(writes(path("~/GMfifo1")));
  flags = {"--deny", path("~/GMfifo1")};
  CHECK_FALSE(writes(path("~/GMfifo1")));
}
