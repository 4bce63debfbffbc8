#include "proxy/stream.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>

#include "base/loopback.h"
#include "net/address.h"

namespace sbx {
namespace {

constexpr size_t kMostPipes = 8;
constexpr size_t kPipeSize = 1 << 20;

#ifdef __linux__
std::optional<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return std::nullopt;
  fcntl(ends[0], F_SETPIPE_SZ, kPipeSize);  // If this is refused, the pipe is only slower.
  return Pipe{.read_end = Fd(ends[0]), .write_end = Fd(ends[1])};
}

ssize_t move_bytes(int from, int to, size_t most) {
  return splice(from, nullptr, to, nullptr, most, SPLICE_F_NONBLOCK);
}
#else
std::optional<Pipe> make_pipe() { return std::nullopt; }
ssize_t move_bytes(int /*from*/, int /*to*/, size_t /*most*/) { return -1; }
#endif

constexpr size_t kReadSize = 64 << 10;
constexpr Duration kCloseTimeout = std::chrono::seconds(2);

/// A socket can be empty for an instant in the middle of a transfer. This is far longer than that.
constexpr Duration kLongestGap = std::chrono::milliseconds(50);

bool try_again() { return errno == EAGAIN || errno == EINTR; }

Tcp::endpoint endpoint_of(const Address& address, std::uint16_t port) {
  const asio::ip::address_v6 ipv6(address);
  if (is_ipv4(address)) return {asio::ip::make_address_v4(asio::ip::v4_mapped, ipv6), port};
  return {ipv6, port};
}

Task<> fill_then_interrupt(Stream& source, Stream& other) {
  co_await source.fill();
  other.interrupt();
}

}  // namespace

ssize_t Pipe::fill_from(int socket, size_t most) {
  const ssize_t count = move_bytes(socket, write_end.get(), std::min(most, kPipeSize));
  if (count > 0) buffered += static_cast<size_t>(count);
  return count;
}

ssize_t Pipe::drain_into(int socket) {
  const ssize_t count = move_bytes(read_end.get(), socket, buffered);
  if (count > 0) buffered -= static_cast<size_t>(count);
  return count;
}

std::optional<Pipe> PipePool::borrow() {
  std::optional<Pipe> pipe;
  if (!idle_.empty()) {
    pipe = std::move(idle_.back());
    idle_.pop_back();
  } else if (lent_ < kMostPipes) {
    pipe = make_pipe();
  }
  if (pipe) ++lent_;
  return pipe;
}

void PipePool::give_back(Pipe pipe) {
  --lent_;
  if (pipe.buffered == 0) idle_.push_back(std::move(pipe));
}

Stream::Stream(Tcp::socket socket) : socket_(std::move(socket)) {
  socket_.non_blocking(true);
  // The ends have chosen when to send. A second delay here would stall interactive protocols.
  const int on = 1;
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
#ifdef SO_NOSIGPIPE
  setsockopt(socket_.native_handle(), SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
}

Task<ErrorCode> Stream::connect(Address address, std::uint16_t port, Duration timeout) {
  if (is_loopback(address)) avoid_pacing(socket_.native_handle());
  const Deadline deadline(*this, timeout);
  const Tcp::endpoint endpoint = endpoint_of(address, port);
  ErrorCode error;
  co_await socket_.async_connect(endpoint, into(error));
  if (interrupted_) error = asio::error::timed_out;
  co_return error;
}

Task<std::string> Stream::start_tls(TlsSession session, Duration timeout) {
  const Deadline deadline(*this, timeout);
  tls_ = std::move(session);
  pending_ = tls_->decrypt(pending_);
  Flow flow = Flow::kOpen;
  while (true) {
    co_await write_raw(tls_->take_output());
    if (tls_->state() != TlsSession::State::kHandshaking || flow != Flow::kOpen) break;
    flow = co_await read_once();
  }
  if (tls_->state() != TlsSession::State::kHandshaking) co_return tls_->failure();
  co_return std::string(interrupted_ ? "it did not answer in time" : "the connection was closed");
}

std::optional<Destination> Stream::redirected_from() {
#ifdef __linux__
  // SO_ORIGINAL_DST, for both versions. Its headers clash with the C library's.
  constexpr int kOriginalDestination = 80;
  Tcp::endpoint dialled = socket_.local_endpoint();
  const bool is_ipv6 = dialled.address().is_v6();
  auto size = static_cast<socklen_t>(dialled.size());
  const int level = is_ipv6 ? SOL_IPV6 : SOL_IP;
  if (getsockopt(socket_.native_handle(), level, kOriginalDestination, dialled.data(), &size) ==
          0 &&
      !dialled.address().is_loopback()) {
    return parse_destination(dialled.address().to_string(), dialled.port());
  }
#endif
  return std::nullopt;
}

Task<bool> Stream::wait(Tcp::socket::wait_type event) {
  ErrorCode error;
  if (!interrupted_) co_await socket_.async_wait(event, into(error));
  co_return !error && !interrupted_;
}

Flow Stream::read_now() {
  std::array<char, kReadSize> buffer;
  ErrorCode error;
  const std::string_view bytes(buffer.data(), socket_.read_some(asio::buffer(buffer), error));
  if (tls_) {
    pending_ += tls_->decrypt(bytes);
  } else {
    pending_ += bytes;
  }
  if (!error) expects_input_until_ = std::chrono::steady_clock::now() + kLongestGap;
  if (!error || error == asio::error::would_block) return Flow::kOpen;
  expects_input_until_ = {};
  // The kernel tells of a reset once, perhaps to a write. After that it looks like an end.
  if (error != asio::error::eof) broken_ = true;
  return broken_ ? Flow::kSourceFailed : Flow::kEnded;
}

Task<Flow> Stream::read_once() {
  if (tls_ && tls_->state() == TlsSession::State::kClosed) co_return Flow::kEnded;
  if (tls_ && tls_->state() == TlsSession::State::kFailed) {
    broken_ = true;
    co_return Flow::kSourceFailed;
  }
  const bool ready = co_await wait(Tcp::socket::wait_read);
  co_return ready ? read_now() : Flow::kSourceFailed;
}

Task<Flow> Stream::fill() {
  if (pending_.empty()) pending_.shrink_to_fit();
  const size_t before = pending_.size();
  Flow flow = Flow::kOpen;
  while (flow == Flow::kOpen && pending_.size() == before) flow = co_await read_once();
  co_return flow;
}

std::string Stream::take(std::uint64_t most) {
  if (most >= pending_.size()) return std::exchange(pending_, {});
  std::string start = pending_.substr(0, most);
  pending_.erase(0, most);
  return start;
}

Task<bool> Stream::await_data() {
  Flow flow = Flow::kOpen;
  if (pending_.empty()) flow = co_await fill();
  co_return flow == Flow::kOpen;
}

Task<bool> Stream::write(std::string bytes) {
  if (tls_) bytes = tls_->encrypt(bytes);
  const bool written = co_await write_raw(std::move(bytes));
  co_return written && (!tls_ || tls_->state() != TlsSession::State::kFailed);
}

Task<bool> Stream::write_raw(std::string bytes) {
  asio::const_buffer rest = asio::buffer(bytes);
  ErrorCode error;
  writing_ = true;
  while (rest.size() > 0 && !error && !interrupted_) {
    const size_t written = co_await socket_.async_write_some(rest, into(error));
    rest += written;
    written_ += written;
  }
  writing_ = false;
  if (error == asio::error::connection_reset) broken_ = true;
  co_return rest.size() == 0;
}

Task<bool> Stream::write_from(Pipe& pipe) {
  bool open = true;
  writing_ = true;
  while (open && pipe.buffered > 0) {
    if (const ssize_t count = pipe.drain_into(socket_.native_handle()); count > 0) {
      written_ += static_cast<std::uint64_t>(count);
      continue;
    }
    if (errno == ECONNRESET) broken_ = true;
    if (!try_again()) break;
    open = co_await wait(Tcp::socket::wait_write);
  }
  writing_ = false;
  co_return pipe.buffered == 0;
}

Task<Flow> Stream::copy_to(Stream& sink, PipePool& pipes, std::uint64_t count) {
  bool written = true;
  while (count > 0 && written) {
    if (!pending_.empty()) {
      std::string piece = take(count);
      count -= piece.size();
      written = co_await sink.write(std::move(piece));
      continue;
    }
    if (tls_ || sink.tls_) {
      const Flow flow = co_await fill();
      if (flow != Flow::kOpen) co_return flow;
      continue;
    }
    pending_.shrink_to_fit();
    const bool ready = co_await wait(Tcp::socket::wait_read);
    if (!ready) co_return Flow::kSourceFailed;
    if (std::optional<Pipe> pipe = pipes.borrow()) {
      const ssize_t moved = pipe->fill_from(socket_.native_handle(), count);
      const bool failed = moved < 0 && !try_again();
      if (moved > 0) expects_input_until_ = std::chrono::steady_clock::now() + kLongestGap;
      count -= pipe->buffered;
      written = co_await sink.write_from(*pipe);
      pipes.give_back(std::move(*pipe));
      if (failed) {
        broken_ = true;
        co_return Flow::kSourceFailed;
      }
      if (moved > 0) continue;
    }
    // Only a read can tell the end, since splice also stops at an urgent byte.
    if (const Flow flow = read_now(); flow != Flow::kOpen) co_return flow;
  }
  co_return written ? Flow::kOpen : Flow::kSinkFailed;
}

Task<> Stream::half_close() {
  if (tls_) co_await write_raw(tls_->close());
  shutdown(socket_.native_handle(), SHUT_WR);
  half_closed_ = true;
}

void Stream::reset() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_.native_handle(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  broken_ = true;
  interrupt();
}

Task<> Stream::close_gracefully(std::string final_reply) {
  if (broken_) co_return;
  resume();
  const Deadline deadline(*this, kCloseTimeout);
  co_await write(std::move(final_reply));
  co_await half_close();
  for (Flow flow = Flow::kOpen; flow == Flow::kOpen;) {
    pending_.clear();
    flow = co_await fill();
  }
}

void Stream::interrupt() {
  interrupted_ = true;
  socket_.cancel();
}

bool Stream::has_input() {
  ErrorCode ignored;
  return !pending_.empty() || socket_.available(ignored) > 0 ||
         std::chrono::steady_clock::now() < expects_input_until_;
}

bool Stream::has_output() { return !broken_ && (writing_ || unacknowledged() > 0); }

std::uint64_t Stream::delivered() { return written_ - unacknowledged(); }

std::uint64_t Stream::unacknowledged() {
  int count = 0;
#ifdef __APPLE__
  socklen_t size = sizeof count;
  getsockopt(socket_.native_handle(), SOL_SOCKET, SO_NWRITE, &count, &size);
  const bool counts_fin = false;
#else
  ioctl(socket_.native_handle(), TIOCOUTQ, &count);
  const bool counts_fin = true;
#endif
  if (counts_fin && half_closed_ && count > 0) --count;
  return static_cast<std::uint64_t>(count);
}

Delivery::Entry::Entry(Delivery& delivery, Stream& stream, Role role)
    : delivery_(delivery), position_(delivery.streams_.emplace(role, &stream)) {}

Delivery::Entry::~Entry() { delivery_.streams_.erase(position_); }

bool Delivery::is_complete() const {
  return std::ranges::none_of(streams_, [](const auto& entry) {
    const auto& [role, stream] = entry;
    if (role == Role::kWaiting) return true;
    return role == Role::kSource ? stream->has_input() : stream->has_output();
  });
}

std::uint64_t Delivery::progress() const {
  std::uint64_t total = 0;
  for (const auto& [role, stream] : streams_) {
    if (role == Role::kSink) total += stream->delivered();
  }
  return total;
}

void Delivery::abandon() {
  for (const auto& [role, stream] : streams_) {
    if (role == Role::kSink) stream->reset();
  }
}

Deadline::Deadline(Stream& stream, Duration timeout)
    : timer_(stream.executor(), timeout), stream_(std::make_shared<Stream*>(&stream)) {
  timer_.async_wait([watched = std::weak_ptr(stream_)](const ErrorCode&) {
    if (const auto alive = watched.lock()) (*alive)->interrupt();
  });
}

Task<> together(Task<> first, Task<> second, Stream& one, Stream& other) {
  asio::steady_timer ended(one.executor(), asio::steady_timer::time_point::max());
  int running = 2;
  std::exception_ptr failure;
  const auto on_end = [&](const std::exception_ptr& thrown) {
    if (thrown && !failure) {
      failure = thrown;
      one.interrupt();
      other.interrupt();
    }
    if (--running == 0) ended.cancel();
  };
  asio::co_spawn(one.executor(), std::move(first), on_end);
  asio::co_spawn(one.executor(), std::move(second), on_end);
  ErrorCode cancelled;
  while (running > 0) co_await ended.async_wait(into(cancelled));
  if (failure) std::rethrow_exception(failure);
}

Task<> await_either(Stream& one, Stream& other) {
  if (!one.pending().empty() || !other.pending().empty()) co_return;
  co_await together(fill_then_interrupt(one, other), fill_then_interrupt(other, one), one, other);
  one.resume();
  other.resume();
}

Task<> pump(Stream& source, Stream& sink, PipePool& pipes) {
  const Flow flow = co_await source.copy_to(sink, pipes);
  // If the sink failed, the other direction still delivers what it sent, and then ends by itself.
  if (flow == Flow::kEnded) co_await sink.half_close();
  if (flow == Flow::kSourceFailed) sink.interrupt();
  if (flow == Flow::kSourceFailed && source.broken()) sink.reset();
}

Task<> join_streams(Stream& one, Stream& other, PipePool& pipes) {
  return together(pump(one, other, pipes), pump(other, one, pipes), one, other);
}

}  // namespace sbx
