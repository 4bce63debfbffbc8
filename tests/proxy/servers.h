#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

/// Servers for tests. They listen on loopback, connect nowhere else, and use no code of sbx's.
namespace mock {

/// A blocking socket. A read that would hang gives up after a minute, with what it has.
class Socket {
 public:
  explicit Socket(int fd = -1);
  Socket(Socket&& other) noexcept;
  Socket& operator=(Socket&& other) noexcept;
  ~Socket();

  /// Bound to a loopback port, but not listening. Throws if the port or the family is not there.
  static Socket bound(int family = AF_INET, std::uint16_t port = 0, int type = SOCK_STREAM);
  /// Connected to a loopback port. Throws if nothing listens.
  static Socket to(std::uint16_t port, int family = AF_INET);

  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] std::uint16_t port() const;

  bool send(std::string_view bytes);
  void half_close();

  /// Each returns less than was asked for if the stream ends first.
  std::string read(size_t count);
  std::string read_some();
  std::string read_through(std::string_view ending);
  std::string read_to_end();

 private:
  int fd_;
};

bool has_ipv6();

/// An HTTP message, with its body decoded. The head is "" if the stream had ended.
struct Message {
  std::string head;
  std::string body;
};

std::string read_head(Socket& socket);
/// By Content-Length or chunks. With neither, there is none.
std::string read_body(Socket& socket, const std::string& head);
Message read_message(Socket& socket);

/// Lines that one thread adds and another reads.
class Log {
 public:
  void add(std::string line);
  [[nodiscard]] std::vector<std::string> lines() const;
  [[nodiscard]] std::string text() const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> lines_;
};

/// Runs a handler for each client, on a thread of its own.
class TcpServer {
 public:
  using Handler = std::function<void(Socket&)>;

  explicit TcpServer(Handler handler, int family = AF_INET, std::uint16_t port = 0);
  ~TcpServer();

  [[nodiscard]] std::uint16_t port() const { return listener_.port(); }
  [[nodiscard]] size_t connections() const;

 private:
  void accept_clients();

  Handler handler_;
  Socket listener_;
  mutable std::mutex mutex_;
  bool stopping_ = false;
  std::list<Socket> clients_;
  std::vector<std::thread> threads_;
  std::thread acceptor_;
};

/// A handler that sends back what it reads.
void echo(Socket& client);

/// Answers a path in `files` with its content, /echo with the request's body, and the rest with
/// 404.
class HttpServer {
 public:
  explicit HttpServer(std::map<std::string, std::string> files = {{"/", "hello"}},
                      int family = AF_INET);

  [[nodiscard]] std::uint16_t port() const { return server_.port(); }

  Log heads;

 private:
  void serve(Socket& client);

  std::map<std::string, std::string> files_;
  TcpServer server_;
};

/// An HTTP proxy that takes every host to be 127.0.0.1. It answers plain requests itself, with
/// "from upstream". Given an `authorization`, it answers others with a 407 that quotes them.
class UpstreamProxy {
 public:
  explicit UpstreamProxy(std::string authorization = {});

  [[nodiscard]] std::uint16_t port() const { return server_.port(); }

  Log heads;

 private:
  void serve(Socket& client);

  std::string authorization_;
  TcpServer server_;
};

/// Answers A and AAAA queries over UDP, from a table of names and their addresses.
class DnsServer {
 public:
  using Records = std::multimap<std::string, std::string>;

  explicit DnsServer(Records records);
  ~DnsServer();

  /// "127.0.0.1:PORT".
  [[nodiscard]] std::string address() const;

  Log names;  ///< One line a query.

 private:
  void serve();
  std::string answer(const std::string& query);

  Records records_;
  Socket socket_;
  std::thread thread_;
};

/// A TLS ClientHello with these server name extensions, in records of at most `record_size`.
std::string client_hello(const std::vector<std::string>& names, size_t record_size = 16384);

}  // namespace mock
