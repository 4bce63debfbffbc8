#include "proxy/proxy.h"

#include <pthread.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/ip/udp.hpp>
#include <csignal>
#include <ctime>
#include <functional>
#include <future>
#include <list>

#include "base/json.h"
#include "base/loopback.h"
#include "proxy/host_filter.h"
#include "proxy/session.h"
#include "proxy/stream.h"

namespace sbx {
namespace {

/// Such as 2030-01-31T23:59:59.123Z.
std::string rfc3339(std::chrono::system_clock::time_point time) {
  using std::chrono::milliseconds;
  const auto count = std::chrono::floor<milliseconds>(time.time_since_epoch()).count();
  const std::time_t seconds = count / 1000;
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", gmtime_r(&seconds, &parts));
  return text.data() + std::to_string(1000 + count % 1000).substr(1) + "Z";
}

using Udp = asio::ip::udp;

std::optional<std::string> reply_from(HostFilter& filter, std::string_view query) {
  return dns::reply_to(query, std::bind_front(&HostFilter::addresses_inside, &filter));
}

/// Serves a UDP socket for as long as the proxy runs. Answers come from the policy alone, so a
/// query carries no data out.
Task<> answer_datagrams(Udp::socket socket, HostFilter& filter) {
  socket.non_blocking(true);
  std::array<char, 512> query{};  // Only the question is read, and that always fits.
  while (true) {
    Udp::endpoint client;
    ErrorCode error;
    const size_t size =
        co_await socket.async_receive_from(asio::buffer(query), client, into(error));
    const std::optional<std::string> reply = reply_from(filter, {query.data(), size});
    // A client asks again for a reply that is lost.
    if (reply) socket.send_to(asio::buffer(*reply), client, 0, error);
  }
}

/// Serves one TCP client, until it ends or has been silent for `timeout`.
Task<> answer_stream(Stream& client, HostFilter& filter, Duration timeout) {
  for (bool open = true; open;) {
    const Deadline deadline(client, timeout);
    const std::optional<std::string> query = co_await client.read(dns::take_framed);
    const std::optional<std::string> reply = query ? reply_from(filter, *query) : std::nullopt;
    if (!reply) co_return;
    open = co_await client.write(dns::framed(*reply));
  }
}

/// Clients over the limit are accepted only to be told so. Beyond this many, they wait.
constexpr size_t kMostBeingRefused = 256;
/// The wait before the next accept, when there is no descriptor or no room for another client.
constexpr Duration kAcceptRetryDelay = std::chrono::milliseconds(50);

constexpr Duration kDrainInterval = std::chrono::milliseconds(5);

Tcp protocol_of(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  checked(getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size), "use a listener");
  return address.ss_family == AF_INET6 ? Tcp::v6() : Tcp::v4();
}

}  // namespace

std::string to_json_line(const Decision& decision, std::chrono::system_clock::time_point time) {
  return json_line({{"host", decision.host},
                    {"port", decision.port},
                    {"protocol", decision.protocol},
                    {"allowed", decision.allowed},
                    {"reason", decision.reason},
                    {"rule", string_or_null(decision.rule)},
                    {"address", string_or_null(decision.address)},
                    {"allow_entry", string_or_null(decision.allow_entry)},
                    {"time", rfc3339(time)}});
}

/// Owns the listeners and the event loop, and starts a coroutine for each client.
class Proxy::Server {
 public:
  explicit Server(ProxyConfig config)
      : config_(std::move(config)),
        hosts_(config_.resolver.hosts ? HostsFile(*config_.resolver.hosts)
                                      : HostsFile::of_system()),
        filter_(config_, hosts_),
        tls_(config_.authority.get(), config_.roots),
        router_(context_, config_, hosts_, filter_) {}

  void serve(Fd listener) {
    add_listener(std::move(listener), [this](Stream& client, Admission admission) {
      return run_session(client, shared(), admission);
    });
  }

  void answer_dns_datagrams(Fd bound) {
    const bool is_ipv6 = protocol_of(bound.get()) == Tcp::v6();
    Udp::socket socket(context_, is_ipv6 ? Udp::v6() : Udp::v4(), bound.get());
    bound.release();
    asio::co_spawn(context_, answer_datagrams(std::move(socket), filter_), asio::detached);
  }

  void answer_dns_streams(Fd listener) {
    add_listener(std::move(listener), [this](Stream& client, Admission) {
      return answer_stream(client, filter_, config_.handshake_timeout);
    });
  }

  void allow(const List<HostPattern>& entries) {
    std::promise<void> done;
    asio::post(context_, [&] {
      for (const Setting<HostPattern>& entry : entries) filter_.allow(entry);
      done.set_value();
    });
    done.get_future().wait();
  }

  void forward(Fd listener, Forwarding forwarding) {
    add_listener(std::move(listener),
                 [this, forwarding = std::move(forwarding)](Stream& client, Admission admission) {
                   return run_forwarding(client, forwarding, shared(), admission);
                 });
  }

  void run() {
    // splice(2) has no MSG_NOSIGNAL.
    sigset_t pipe_signal;
    sigemptyset(&pipe_signal);
    sigaddset(&pipe_signal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &pipe_signal, nullptr);
    const auto until_stopped = asio::make_work_guard(context_);
    // Asio ignores a failure to wake this thread, so it also wakes by itself.
    while (!context_.stopped()) context_.run_for(std::chrono::seconds(1));
  }

  void stop() {
    asio::post(context_, [this] {
      if (std::exchange(stopping_, true)) return;
      for (Listener& listener : listeners_) {
        accept_waiting(
            listener);  // The sandbox may have connected, written and ended a moment ago.
        listener.acceptor.close();
      }
      asio::co_spawn(context_, drain(), [this](const std::exception_ptr&) { context_.stop(); });
    });
  }

 private:
  using Service = std::function<Task<>(Stream&, Admission)>;

  struct Listener {
    Tcp::acceptor acceptor;
    Service service;
  };

  void add_listener(Fd socket, Service service) {
    avoid_pacing(socket.get());
    Tcp::acceptor acceptor(context_, protocol_of(socket.get()), socket.get());
    socket.release();
    acceptor.non_blocking(true);
    listeners_.push_back({.acceptor = std::move(acceptor), .service = std::move(service)});
    asio::co_spawn(context_, keep_accepting(listeners_.back()), asio::detached);
  }

  Task<> keep_accepting(Listener& listener) {
    asio::steady_timer retry(context_);
    ErrorCode ignored;
    while (!stopping_) {
      if (accept_waiting(listener)) {
        co_await listener.acceptor.async_wait(Tcp::acceptor::wait_read, into(ignored));
      } else {
        retry.expires_after(kAcceptRetryDelay);
        co_await retry.async_wait(into(ignored));
      }
    }
  }

  /// Returns false if a client had to be left waiting.
  bool accept_waiting(Listener& listener) {
    while (open_ < config_.max_connections + kMostBeingRefused) {
      ErrorCode error;
      Tcp::socket socket = listener.acceptor.accept(error);
      if (error) return error == asio::error::would_block;
      const Admission admission =
          open_ < config_.max_connections ? Admission::kWithinLimit : Admission::kOverLimit;
      ++open_;
      ++not_started_;
      // An exception ends the one connection that it arose in.
      asio::co_spawn(context_, serve_client(listener, std::move(socket), admission),
                     [this](const std::exception_ptr&) {
                       if (--open_ == 0 && stopping_) context_.stop();
                     });
    }
    return false;
  }

  Task<> serve_client(Listener& listener, Tcp::socket socket, Admission admission) {
    --not_started_;
    Stream client(std::move(socket));
    const Delivery::Entry source(delivery_, client, Delivery::Role::kSource);
    co_await listener.service(client, admission);
  }

  /// Waits until what the sandbox sent has been delivered, or has stalled. It polls, since the
  /// kernel has no event for an acknowledgement.
  Task<> drain() {
    using Clock = std::chrono::steady_clock;
    asio::steady_timer timer(context_);
    ErrorCode ignored;
    std::uint64_t progress = delivery_.progress();
    Clock::time_point last_progress = Clock::now();
    while (not_started_ > 0 || !delivery_.is_complete()) {
      if (const std::uint64_t latest = delivery_.progress(); latest != progress) {
        progress = latest;
        last_progress = Clock::now();
      }
      if (Clock::now() - last_progress > config_.stall_timeout) {
        delivery_.abandon();
        break;
      }
      timer.expires_after(kDrainInterval);
      co_await timer.async_wait(into(ignored));
    }
  }

  ProxyContext shared() {
    return {.config = config_,
            .filter = filter_,
            .router = router_,
            .pipes = pipes_,
            .tls = tls_,
            .delivery = delivery_};
  }

  ProxyConfig config_;
  HostsFile hosts_;
  HostFilter filter_;
  TlsEndpoints tls_;
  PipePool pipes_;
  Delivery delivery_;
  size_t open_ = 0;
  size_t not_started_ = 0;  ///< Of the open clients, those that `delivery_` does not know yet.
  bool stopping_ = false;
  // What follows the context is destroyed before it, and so before the unfinished tasks that it
  // holds. No task's destructors may touch those members.
  asio::io_context context_{1};
  Router router_;
  std::list<Listener> listeners_;
};

Proxy::Proxy(ProxyConfig config) : server_(std::make_unique<Server>(std::move(config))) {}
Proxy::~Proxy() = default;

void Proxy::serve(Fd listener) { server_->serve(std::move(listener)); }

void Proxy::forward(Fd listener, std::uint16_t port, SocketMaker make_socket, Decision decision) {
  server_->forward(
      std::move(listener),
      {.port = port, .make_socket = std::move(make_socket), .decision = std::move(decision)});
}

void Proxy::forward_to_host(Fd listener, std::uint16_t port, Decision decision) {
  server_->forward(std::move(listener), {.port = port,
                                         .make_socket = tcp_socket,
                                         .decision = std::move(decision),
                                         .leads_to_host = true});
}

void Proxy::answer_dns_datagrams(Fd bound) { server_->answer_dns_datagrams(std::move(bound)); }
void Proxy::answer_dns_streams(Fd listener) { server_->answer_dns_streams(std::move(listener)); }

void Proxy::allow(const List<HostPattern>& entries) { server_->allow(entries); }

void Proxy::run() { server_->run(); }
void Proxy::stop() { server_->stop(); }

}  // namespace sbx
