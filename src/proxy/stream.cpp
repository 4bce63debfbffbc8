#include "proxy/stream.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <exception>

#include "base/loopback.h"
#include "plan/network.h"

namespace sbx {
namespace {

constexpr size_t kReadSize = 64 << 10;
constexpr Duration kTimeToHangUp = std::chrono::seconds(2);

bool try_again() { return errno == EAGAIN || errno == EINTR; }

Tcp::endpoint endpoint_of(const Address& address, std::uint16_t port) {
  const asio::ip::address_v6 ipv6(address);
  if (is_ipv4(address)) return {asio::ip::make_address_v4(asio::ip::v4_mapped, ipv6), port};
  return {ipv6, port};
}

}  // namespace

Stream::Stream(Tcp::socket socket) : socket_(std::move(socket)) {
  socket_.non_blocking(true);
  // The ends have chosen when to send. A second delay here would stall interactive protocols.
  const int on = 1;
  setsockopt(socket_.native_handle(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
#ifdef SO_NOSIGPIPE
  setsockopt(socket_.native_handle(), SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
#endif
}

Task<ErrorCode> Stream::connect(Address address, std::uint16_t port, Duration patience) {
  if (is_loopback(address)) avoid_pacing(socket_.native_handle());
  const Deadline deadline(*this, patience);
  const Tcp::endpoint endpoint = endpoint_of(address, port);
  ErrorCode error;
  co_await socket_.async_connect(endpoint, into(error));
  if (interrupted_) error = asio::error::timed_out;
  co_return error;
}

Task<bool> Stream::wait(Tcp::socket::wait_type event) {
  ErrorCode error;
  if (!interrupted_) co_await socket_.async_wait(event, into(error));
  co_return !error && !interrupted_;
}

Flow Stream::read_now() {
  std::array<char, kReadSize> buffer;
  ErrorCode error;
  pending_.append(buffer.data(), socket_.read_some(asio::buffer(buffer), error));
  if (!error || error == asio::error::would_block) return Flow::kOpen;
  return error == asio::error::eof ? Flow::kEnded : Flow::kSourceFailed;
}

Task<Flow> Stream::fill() {
  if (pending_.empty()) pending_.shrink_to_fit();
  const size_t before = pending_.size();
  Flow flow = Flow::kOpen;
  while (flow == Flow::kOpen && pending_.size() == before) {
    const bool ready = co_await wait(Tcp::socket::wait_read);
    flow = ready ? read_now() : Flow::kSourceFailed;
  }
  co_return flow;
}

std::string Stream::take(std::uint64_t most) {
  if (most >= pending_.size()) return std::exchange(pending_, {});
  std::string start = pending_.substr(0, most);
  pending_.erase(0, most);
  return start;
}

Task<bool> Stream::write(std::string bytes) {
  asio::const_buffer rest = asio::buffer(bytes);
  ErrorCode error;
  while (rest.size() > 0 && !error && !interrupted_) {
    const size_t written = co_await socket_.async_write_some(rest, into(error));
    rest += written;
  }
  co_return rest.size() == 0;
}

Task<bool> Stream::write_from(Pipe& pipe) {
  bool open = true;
  while (open && pipe.held > 0) {
    if (pipe.drain_into(socket_.native_handle()) > 0) continue;
    if (!try_again()) break;
    open = co_await wait(Tcp::socket::wait_write);
  }
  co_return pipe.held == 0;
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
    pending_.shrink_to_fit();
    const bool ready = co_await wait(Tcp::socket::wait_read);
    if (!ready) co_return Flow::kSourceFailed;
    if (std::optional<Pipe> pipe = pipes.borrow()) {
      const ssize_t moved = pipe->fill_from(socket_.native_handle(), count);
      const bool failed = moved < 0 && !try_again();
      count -= pipe->held;
      written = co_await sink.write_from(*pipe);
      pipes.give_back(std::move(*pipe));
      if (failed) co_return Flow::kSourceFailed;
      if (moved > 0) continue;
    }
    // Only a read can tell the end, since splice also stops at an urgent byte.
    if (const Flow flow = read_now(); flow != Flow::kOpen) co_return flow;
  }
  co_return written ? Flow::kOpen : Flow::kSinkFailed;
}

void Stream::half_close() { shutdown(socket_.native_handle(), SHUT_WR); }

Task<> Stream::hang_up(std::string last_words) {
  resume();
  const Deadline deadline(*this, kTimeToHangUp);
  co_await write(std::move(last_words));
  half_close();
  for (Flow flow = Flow::kOpen; flow == Flow::kOpen;) {
    pending_.clear();
    flow = co_await fill();
  }
}

void Stream::interrupt() {
  interrupted_ = true;
  socket_.cancel();
}

Deadline::Deadline(Stream& stream, Duration patience)
    : timer_(stream.executor(), patience), stream_(std::make_shared<Stream*>(&stream)) {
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

Task<> pump(Stream& source, Stream& sink, PipePool& pipes) {
  const Flow flow = co_await source.copy_to(sink, pipes);
  // If the sink failed, the other direction still delivers what it sent, and then ends by itself.
  if (flow == Flow::kEnded) sink.half_close();
  if (flow == Flow::kSourceFailed) sink.interrupt();
}

Task<> join_streams(Stream& one, Stream& other, PipePool& pipes) {
  return together(pump(one, other, pipes), pump(other, one, pipes), one, other);
}

}  // namespace sbx
