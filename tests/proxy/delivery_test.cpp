// What becomes of the sandbox's last bytes when the proxy is stopped.
#include <sys/socket.h>

#include <cerrno>
#include <future>

#include "base/loopback.h"
#include "proxy/fixture.h"

using namespace std::chrono_literals;

namespace {

struct Received {
  std::string bytes;
  int error = 0;  ///< 0 after a clean end.
};

/// Reads to the end, with a pause after each 32 kB.
Received receive_slowly(const mock::Socket& socket, std::chrono::milliseconds pause) {
  Received received;
  std::string block(32'000, '\0');
  while (true) {
    const ssize_t count = recv(socket.fd(), block.data(), block.size(), 0);
    if (count < 0) received.error = errno;
    if (count <= 0) return received;
    received.bytes.append(block, 0, static_cast<size_t>(count));
    std::this_thread::sleep_for(pause);
  }
}

/// Sends as much of `bytes` as the buffers on the way take, closes, and returns what it sent.
std::string fill_buffers_and_close(mock::Socket socket, const std::string& bytes) {
  const timeval timeout{.tv_sec = 0, .tv_usec = 50'000};
  setsockopt(socket.fd(), SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
  const ssize_t count = send(socket.fd(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  return bytes.substr(0, count < 0 ? 0 : static_cast<size_t>(count));
}

/// A wait for an idle connection would outlast the test's own time limit.
sbx::ProxyConfig never_giving_up() {
  sbx::ProxyConfig config = usual_config();
  config.stall_timeout = 1h;
  return config;
}

}  // namespace

TEST_CASE("after a stop, a slow server still gets all that was sent") {
  const std::string route = GENERATE("tunnel", "request", "forwarded port");
  CAPTURE(route);
  std::promise<Received> received;
  const mock::TcpServer server(
      [&](mock::Socket& client) { received.set_value(receive_slowly(client, 10ms)); });
  sbx::ProxyConfig config = usual_config();
  config.stall_timeout = 1s;  // The whole transfer takes longer.
  std::uint16_t port = 0;
  RunningProxy proxy(config, [&](sbx::Proxy& made) {
    sbx::Fd listener = sbx::listen_on_loopback(0);
    port = sbx::port_of(listener.get());
    made.forward_to_host(std::move(listener), server.port(), {});
  });
  const std::string upload = patterned(6'000'000);
  const std::string host = at("ok.test", server.port());
  if (route == "tunnel") REQUIRE(proxy.tunnel(host).send(upload));
  if (route == "forwarded port") REQUIRE(mock::Socket::to(port).send(upload));
  if (route == "request") {
    const std::string head = "PUT http://" + host + "/ HTTP/1.1\r\nContent-Length: 6000000\r\n\r\n";
    REQUIRE(proxy.client(head).send(upload));
  }
  proxy.stop();

  const Received result = received.get_future().get();
  CHECK(result.bytes.size() >= upload.size());
  CHECK(result.bytes.ends_with(upload));
  CHECK(result.error == 0);
}

TEST_CASE("after a stop, a slow client of a published port still gets the whole response") {
  const std::string response = patterned(6'000'000);
  std::promise<void> sent;
  const mock::TcpServer inside([&](mock::Socket& client) {
    client.send(response);
    client.half_close();
    sent.set_value();
  });
  std::uint16_t port = 0;
  RunningProxy proxy(usual_config(), [&](sbx::Proxy& made) {
    sbx::Fd listener = sbx::listen_on_loopback(0);
    port = sbx::port_of(listener.get());
    made.forward(std::move(listener), inside.port(), sbx::tcp_socket);
  });
  auto received = std::async([&] { return receive_slowly(mock::Socket::to(port), 10ms); });
  sent.get_future().wait();
  proxy.stop();

  const Received result = received.get();
  CHECK(result.bytes.size() == response.size());
  CHECK(result.error == 0);
}

TEST_CASE("a request that is sent just before a stop still reaches its server") {
  std::promise<std::string> head;
  const mock::TcpServer server(
      [&](mock::Socket& client) { head.set_value(mock::read_head(client)); });
  sbx::ProxyConfig config = usual_config();
  config.resolver.ask_system = [](const std::string&) {
    std::this_thread::sleep_for(300ms);
    return std::vector{*sbx::parse_address("127.0.0.1")};
  };
  RunningProxy proxy(config);
  REQUIRE(proxy.client().send(get_request("http://" + at("ok.test", server.port()) + "/last")));
  proxy.stop();

  std::future<std::string> arrived = head.get_future();
  REQUIRE(arrived.wait_for(20s) == std::future_status::ready);
  CHECK(arrived.get().starts_with("GET /last "));
}

TEST_CASE("a delivery that stalls is given up, and the server sees a reset") {
  std::promise<void> stopped;
  std::promise<Received> received;
  const mock::TcpServer server([&](mock::Socket& client) {
    stopped.get_future().wait();
    received.set_value(receive_slowly(client, 0ms));
  });
  sbx::ProxyConfig config = usual_config();
  config.stall_timeout = 200ms;
  RunningProxy proxy(config);
  const std::string sent =
      fill_buffers_and_close(proxy.tunnel(at("ok.test", server.port())), patterned(6'000'000));
  proxy.stop();
  stopped.set_value();

  const Received result = received.get_future().get();
  CHECK(result.bytes.size() < sent.size());
  CHECK(result.error == ECONNRESET);
}

TEST_CASE("an idle connection does not delay a stop, and ends cleanly") {
  const bool client_has_closed = GENERATE(false, true);
  std::promise<void> stopped;
  std::promise<Received> received;
  const mock::TcpServer server([&](mock::Socket& client) {
    stopped.get_future().wait();
    received.set_value(receive_slowly(client, 0ms));
  });
  RunningProxy proxy(never_giving_up());
  mock::Socket tunnel = proxy.tunnel(at("ok.test", server.port()));
  REQUIRE(tunnel.send("hello"));
  if (client_has_closed) tunnel = mock::Socket();
  proxy.stop();
  stopped.set_value();

  const Received result = received.get_future().get();
  CHECK(result.bytes == "hello");
  CHECK(result.error == 0);
}

TEST_CASE("an endless download does not delay a stop") {
  std::promise<void> cut_off;
  const mock::TcpServer server([&](mock::Socket& client) {
    const std::string block = patterned(100'000);
    for (bool open = true; open;) open = client.send(block);
    cut_off.set_value();
  });
  RunningProxy proxy(never_giving_up());
  mock::Socket tunnel = proxy.tunnel(at("ok.test", server.port()));
  REQUIRE(tunnel.read(1000).size() == 1000);
  proxy.stop();
  CHECK(cut_off.get_future().wait_for(20s) == std::future_status::ready);
}
