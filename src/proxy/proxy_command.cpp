#include "proxy/proxy_command.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.h"
#include "base/loopback.h"
#include "base/text.h"
#include "proxy/http_message.h"

namespace sbx {
namespace {

/// Appends what one read gives. Returns false at the end.
bool read_more(int fd, std::string& bytes) {
  std::array<char, 65536> buffer;
  const ssize_t count = read(fd, buffer.data(), buffer.size());
  if (count < 0 && (errno == EINTR || errno == EAGAIN)) return true;
  bytes.append(buffer.data(), checked(count, "read from the tunnel or its client"));
  return count > 0;
}

/// Unlike write_all, this copes with a caller that made `fd` non-blocking, as ssh may.
void write_fully(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count < 0 && (errno == EINTR || errno == EAGAIN)) {
      pollfd writable{.fd = fd, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else {
      bytes.remove_prefix(checked(count, "write to the tunnel or its client"));
    }
  }
}

/// The proxy's own words, from the body of its refusal.
Error refusal_of(unsigned status, std::string_view body) {
  const std::vector<std::string> lines = split(body, "\n");
  const auto after = [&](size_t line, std::string_view prefix) {
    const bool found = line < lines.size() && lines[line].starts_with(prefix);
    return found ? lines[line].substr(prefix.size()) : "";
  };
  const std::string cause = after(0, "sbx: ");
  return Error(cause.empty() ? "the proxy answered " + std::to_string(status) : cause,
               after(1, "  fix: "));
}

struct ProxyAnswer {
  Fd connection;
  unsigned status = 0;
  std::string rest;  ///< What the server has already sent, or the body of a refusal.
};

ProxyAnswer ask_for_tunnel(const Destination& destination, const Environment& environment) {
  const std::optional<Upstream> proxy = find_upstream(environment, Traffic::kTunnel);
  if (!proxy || proxy->server.host != "127.0.0.1") {
    throw Error("$HTTPS_PROXY does not name a sandbox's proxy",
                "use this inside a sandbox whose policy has network.allow");
  }
  Fd connection = connect_to_loopback(proxy->server.port);
  write_fully(connection.get(), http::connect_request(destination, *proxy));
  std::string input;
  std::optional<http::Response> response;
  while (!response) {
    if (!read_more(connection.get(), input)) throw Error("the proxy closed the connection");
    try {
      response = http::take_response(input, "CONNECT");
    } catch (const RequestError& error) {
      throw Error("from the proxy, " + error.message);
    }
  }
  if (response->status / 100 != 2) {
    const std::uint64_t size = std::min<std::uint64_t>(response->body.size, http::kLargestHead);
    for (bool open = true; open && input.size() < size;) open = read_more(connection.get(), input);
  }
  return {.connection = std::move(connection), .status = response->status, .rest = input};
}

/// Never blocks on sending, since a server may not read until its own bytes have been read.
void relay(int tunnel, int input, int output) {
  std::string unsent;
  bool sending = true;
  while (true) {
    const auto events = static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT);
    const bool wants_input = sending && unsent.empty();
    std::array watched{pollfd{.fd = tunnel, .events = events},
                       pollfd{.fd = wants_input ? input : -1, .events = POLLIN}};
    if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR) {
      throw system_error("wait for the tunnel");
    }
    if ((watched[0].revents & ~POLLOUT) != 0) {
      std::string received;
      if (!read_more(tunnel, received)) return;
      write_fully(output, received);
    }
    if (watched[1].revents != 0 && !read_more(input, unsent)) {
      sending = false;
      shutdown(tunnel, SHUT_WR);
    }
    if (unsent.empty()) continue;
    const ssize_t sent = send(tunnel, unsent.data(), unsent.size(), MSG_NOSIGNAL);
    if (sent < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    sending = sent >= 0;
    unsent.erase(0, sending ? static_cast<size_t>(sent) : unsent.size());
  }
}

}  // namespace

int run_proxy_command(std::string_view host, std::string_view port, const Environment& environment,
                      int input, int output) {
  const auto destination = parse_destination(host, parse_port(port).value_or(0));
  if (!destination) throw Error(quote(host) + " and " + quote(port) + " are not a host and a port");
  const ProxyAnswer answer = ask_for_tunnel(*destination, environment);
  if (answer.status / 100 != 2) throw refusal_of(answer.status, answer.rest);
  write_fully(output, answer.rest);
  checked(fcntl(answer.connection.get(), F_SETFL, O_NONBLOCK), "set up the tunnel");
  relay(answer.connection.get(), input, output);
  return 0;
}

HostAnswer ask_proxy_about(const Destination& destination, std::uint16_t port) {
  const Fd connection = connect_to_loopback(port);
  write_fully(connection.get(), std::string(http::kExplainMethod) + " http://" +
                                    to_string(destination) + " HTTP/1.1\r\n\r\n");
  std::string input = read_all(connection.get(), http::kLargestHead);
  const std::optional<http::Response> response = http::take_response(input, "GET");
  const std::vector<std::string> lines = split(input, "\n");
  if (!response || lines.empty()) throw Error("the proxy gave no answer");
  return {.allowed = response->status == 200,
          .reason = lines[0],
          .allow_entry = lines.size() > 1 ? lines[1] : ""};
}

bool proxy_forbids(const Destination& destination) {
  constexpr unsigned kForbidden = 403;
  return ask_for_tunnel(destination, current_environment()).status == kForbidden;
}

}  // namespace sbx
