#include "proxy/servers.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <system_error>
#include <utility>

namespace mock {
namespace {

union Place {
  sockaddr_in6 ipv6;
  sockaddr_in ipv4;
  sockaddr any;
};

Place loopback(int family, std::uint16_t port) {
  Place place{};
  place.any.sa_family = static_cast<sa_family_t>(family);
  if (family == AF_INET6) {
    place.ipv6.sin6_port = htons(port);
    place.ipv6.sin6_addr = in6addr_loopback;
  } else {
    place.ipv4.sin_port = htons(port);
    place.ipv4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  }
  return place;
}

socklen_t size_of(int family) {
  return family == AF_INET6 ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
}

void require(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
}

std::string lowercase(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(letter & 0xFF));
  return text;
}

std::string big_endian(size_t value, int width) {
  std::string bytes;
  while (width-- > 0) bytes += static_cast<char>(value >> (8 * width));
  return bytes;
}

std::string counted(int width, const std::string& bytes) {
  return big_endian(bytes.size(), width) + bytes;
}

std::string response(const std::string& status, const std::string& body) {
  return "HTTP/1.1 " + status + "\r\nContent-Length: " + std::to_string(body.size()) + "\r\n\r\n" +
         body;
}

std::string target_of(const std::string& head) {
  const size_t start = head.find(' ') + 1;
  return head.substr(start, head.find(' ', start) - start);
}

void copy_all(Socket& source, Socket& sink) {
  std::string bytes = source.read_some();
  while (!bytes.empty() && sink.send(bytes)) bytes = source.read_some();
  sink.half_close();
}

}  // namespace

Socket::Socket(int fd) : fd_(fd) {
  if (fd < 0) return;
  const timeval patience{60, 0};
  setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  fcntl(fd, F_SETFD, FD_CLOEXEC);
}

Socket::Socket(Socket&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}

Socket& Socket::operator=(Socket&& other) noexcept {
  std::swap(fd_, other.fd_);
  return *this;
}

Socket::~Socket() {
  if (fd_ >= 0) close(fd_);
}

Socket Socket::bound(int family, std::uint16_t port, int type) {
  Socket result(socket(family, type, 0));
  const Place place = loopback(family, port);
  require(result.fd_, "socket");
  require(bind(result.fd_, &place.any, size_of(family)), "bind");
  return result;
}

Socket Socket::to(std::uint16_t port, int family) {
  Socket result(socket(family, SOCK_STREAM, 0));
  const Place place = loopback(family, port);
  require(result.fd_, "socket");
  require(connect(result.fd_, &place.any, size_of(family)), "connect");
  return result;
}

std::uint16_t Socket::port() const {
  Place place{};
  socklen_t size = sizeof place;
  require(getsockname(fd_, &place.any, &size), "getsockname");
  return ntohs(place.any.sa_family == AF_INET6 ? place.ipv6.sin6_port : place.ipv4.sin_port);
}

bool Socket::send(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::send(fd_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return false;
    bytes.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

void Socket::half_close() { shutdown(fd_, SHUT_WR); }

std::string Socket::read(size_t count) {
  std::string bytes(count, '\0');
  size_t filled = 0;
  while (filled < count) {
    const ssize_t got = recv(fd_, &bytes[filled], count - filled, 0);
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) break;
    filled += static_cast<size_t>(got);
  }
  bytes.resize(filled);
  return bytes;
}

std::string Socket::read_some() {
  std::array<char, 32768> buffer;
  ssize_t got = recv(fd_, buffer.data(), buffer.size(), 0);
  while (got < 0 && errno == EINTR) got = recv(fd_, buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(got, 0))};
}

std::string Socket::read_through(std::string_view ending) {
  std::string bytes;
  while (!bytes.ends_with(ending)) {
    const std::string next = read(1);
    if (next.empty()) break;
    bytes += next;
  }
  return bytes;
}

std::string Socket::read_to_end() {
  std::string bytes;
  for (std::string next = read_some(); !next.empty(); next = read_some()) bytes += next;
  return bytes;
}

bool has_ipv6() {
  try {
    return Socket::bound(AF_INET6).port() != 0;
  } catch (const std::system_error&) {
    return false;
  }
}

std::string read_head(Socket& socket) { return socket.read_through("\r\n\r\n"); }

std::string read_body(Socket& socket, const std::string& head) {
  const std::string lower = lowercase(head);
  const std::string length = "\r\ncontent-length:";
  if (const size_t found = lower.find(length); found != std::string::npos) {
    return socket.read(std::stoul(lower.substr(found + length.size())));
  }
  std::string body;
  bool more = lower.find("\r\ntransfer-encoding: chunked") != std::string::npos;
  while (more) {
    const size_t size = std::stoul("0" + socket.read_through("\r\n"), nullptr, 16);
    body += socket.read(size);
    more = size > 0;
    // After the last chunk, a trailer's lines come before the empty one.
    while (socket.read_through("\r\n").size() > 2) {
    }
  }
  return body;
}

Message read_message(Socket& socket) {
  const std::string head = read_head(socket);
  return {head, read_body(socket, head)};
}

void Log::add(std::string line) {
  const std::lock_guard lock(mutex_);
  lines_.push_back(std::move(line));
}

std::vector<std::string> Log::lines() const {
  const std::lock_guard lock(mutex_);
  return lines_;
}

std::string Log::text() const {
  std::string all;
  for (const std::string& line : lines()) all += line + "\n";
  return all;
}

TcpServer::TcpServer(Handler handler, int family, std::uint16_t port)
    : handler_(std::move(handler)), listener_(Socket::bound(family, port)) {
  require(listen(listener_.fd(), SOMAXCONN), "listen");
  acceptor_ = std::thread([this] { accept_clients(); });
}

TcpServer::~TcpServer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    for (const Socket& client : clients_) shutdown(client.fd(), SHUT_RDWR);
  }
  shutdown(listener_.fd(), SHUT_RDWR);  // Where this does not wake the acceptor, its timeout does.
  acceptor_.join();
  for (std::thread& thread : threads_) thread.join();
}

size_t TcpServer::connections() const {
  const std::lock_guard lock(mutex_);
  return threads_.size();
}

void TcpServer::accept_clients() {
  while (true) {
    pollfd waiting{listener_.fd(), POLLIN, 0};
    Socket accepted(poll(&waiting, 1, 100) > 0 ? accept(listener_.fd(), nullptr, nullptr) : -1);
    const std::lock_guard lock(mutex_);
    if (stopping_) return;
    if (accepted.fd() < 0) continue;
    threads_.emplace_back([this, client = clients_.insert(clients_.end(), std::move(accepted))] {
      handler_(*client);
      const std::lock_guard again(mutex_);
      clients_.erase(client);
    });
  }
}

void echo(Socket& client) { copy_all(client, client); }

HttpServer::HttpServer(std::map<std::string, std::string> files, int family)
    : files_(std::move(files)), server_([this](Socket& client) { serve(client); }, family) {}

void HttpServer::serve(Socket& client) {
  for (std::string head = read_head(client); !head.empty(); head = read_head(client)) {
    heads.add(head);
    if (lowercase(head).find("\r\nexpect: 100-continue") != std::string::npos) {
      client.send("HTTP/1.1 100 Continue\r\n\r\n");
    }
    const std::string body = read_body(client, head);
    const std::string target = target_of(head);
    const auto file = files_.find(target.substr(0, target.find('?')));
    std::string answer = file != files_.end() ? response("200 OK", file->second)
                         : target == "/echo"  ? response("200 OK", body)
                                              : response("404 Not Found", "");
    if (head.starts_with("HEAD ")) answer.resize(answer.find("\r\n\r\n") + 4);
    client.send(answer);
    if (lowercase(head).find("\r\nconnection: close") != std::string::npos) return;
  }
}

UpstreamProxy::UpstreamProxy(std::string authorization)
    : authorization_(std::move(authorization)),
      server_([this](Socket& client) { serve(client); }) {}

void UpstreamProxy::serve(Socket& client) {
  const std::string head = read_message(client).head;
  heads.add(head);
  if (!authorization_.empty() &&
      head.find("\r\nProxy-Authorization: " + authorization_ + "\r\n") == std::string::npos) {
    client.send(response("407 Proxy Authentication Required", head));
  } else if (!head.starts_with("CONNECT ")) {
    client.send(response("200 OK", "from upstream"));
  } else {
    const std::string target = target_of(head);
    Socket server = Socket::to(std::stoi(target.substr(target.rfind(':') + 1)));
    client.send("HTTP/1.1 200 OK\r\n\r\n");
    std::thread upload([&] { copy_all(client, server); });
    copy_all(server, client);
    upload.join();
  }
}

DnsServer::DnsServer(Records records)
    : records_(std::move(records)),
      socket_(Socket::bound(AF_INET, 0, SOCK_DGRAM)),
      thread_([this] { serve(); }) {}

DnsServer::~DnsServer() {
  // An empty datagram ends the thread.
  Place self{};
  socklen_t size = sizeof self;
  getsockname(socket_.fd(), &self.any, &size);
  sendto(socket_.fd(), "", 0, 0, &self.any, size);
  thread_.join();
}

std::string DnsServer::address() const { return "127.0.0.1:" + std::to_string(socket_.port()); }

void DnsServer::serve() {
  while (true) {
    std::array<char, 1500> query{};
    Place peer{};
    socklen_t size = sizeof peer;
    const ssize_t got = recvfrom(socket_.fd(), query.data(), query.size(), 0, &peer.any, &size);
    if (got == 0) return;
    if (got < 0) continue;
    const std::string reply = answer({query.data(), static_cast<size_t>(got)});
    sendto(socket_.fd(), reply.data(), reply.size(), 0, &peer.any, size);
  }
}

std::string DnsServer::answer(const std::string& query) {
  constexpr size_t kHeaderSize = 12;
  std::string name;
  size_t at = kHeaderSize;
  for (; query.at(at) != 0; at += query[at] + 1) {
    name += (name.empty() ? "" : ".") + lowercase(query.substr(at + 1, query[at]));
  }
  names.add(name);
  const std::string type_and_class = query.substr(at + 1, 4);
  const int family = type_and_class.at(1) == 1 ? AF_INET : AF_INET6;
  std::string answers;
  size_t count = 0;
  for (const auto& [owner, address] : records_) {
    std::string bytes(family == AF_INET ? 4 : 16, '\0');
    if (owner != name || inet_pton(family, address.c_str(), bytes.data()) != 1) continue;
    // The name, as a pointer to the question, and a lifetime of 0.
    answers += "\xC0\x0C" + type_and_class + big_endian(0, 4) + counted(2, bytes);
    ++count;
  }
  const size_t flags = records_.contains(name) ? 0x8180 : 0x8183;  // No error, or no such name.
  return query.substr(0, 2) + big_endian(flags, 2) + big_endian(1, 2) + big_endian(count, 2) +
         big_endian(0, 4) + query.substr(kHeaderSize, at + 5 - kHeaderSize) + answers;
}

std::string client_hello(const std::vector<std::string>& names, size_t record_size) {
  std::string extensions = big_endian(43, 2) + counted(2, counted(1, "\3\4"));  // TLS 1.3.
  for (const std::string& name : names) {
    extensions += big_endian(0, 2) + counted(2, counted(2, big_endian(0, 1) + counted(2, name)));
  }
  const std::string hello =
      "\1" + counted(3, "\3\3" + std::string(32, 'r') + counted(1, "") + counted(2, "\x13\x01") +
                            counted(1, big_endian(0, 1)) + counted(2, extensions));
  std::string records;
  for (size_t at = 0; at < hello.size(); at += record_size) {
    records += "\x16\3\1" + counted(2, hello.substr(at, record_size));
  }
  return records;
}

}  // namespace mock
