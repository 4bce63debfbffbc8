#pragma once

#include <sys/types.h>

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/fd.h"
#include "net/host.h"
#include "proxy/protocol.h"
#include "proxy/task.h"
#include "proxy/tls.h"

namespace sbx {

/// Carries bytes from one socket to another without copying them. Neither call blocks, and each
/// returns what read(2) would.
struct Pipe {
  ssize_t fill_from(int socket, size_t most);
  ssize_t drain_into(int socket);

  Fd read_end;
  Fd write_end;
  size_t buffered = 0;
};

/// A few pipes, each lent for one transfer, so that an idle connection holds none. They are few
/// because the kernel counts their pages against a limit that all of a user's programs share.
class PipePool {
 public:
  /// None if all are lent, or the system has no splice(2).
  std::optional<Pipe> borrow();

  /// A pipe that still holds one connection's bytes is closed, and never lent to another.
  void give_back(Pipe pipe);

 private:
  std::vector<Pipe> idle_;
  size_t lent_ = 0;
};

/// How a transfer left things.
enum class Flow { kOpen, kEnded, kSourceFailed, kSinkFailed };

inline constexpr std::uint64_t kToTheEnd = std::numeric_limits<std::uint64_t>::max();

class Stream;

/// Interrupts a stream, unless it is destroyed in time.
class Deadline {
 public:
  Deadline(Stream& stream, Duration timeout);

 private:
  asio::steady_timer timer_;
  std::shared_ptr<Stream*> stream_;  ///< The timer's handler may run after this is gone.
};

/// A TCP connection. It waits until bytes have come before it finds room for them, so an idle one
/// holds no buffer. One task may read it while another writes.
class Stream {
 public:
  /// The socket must be open. If it is not yet connected, call `connect`.
  explicit Stream(Tcp::socket socket);

  asio::any_io_executor executor() { return socket_.get_executor(); }

  /// What has been read and not yet used.
  std::string& pending() { return pending_; }

  Task<ErrorCode> connect(Address address, std::uint16_t port, Duration timeout);

  /// Does the TLS handshake, starting with what is `pending`. From then on, reads and writes take
  /// plain text. Returns why it failed, or "".
  Task<std::string> start_tls(TlsSession session, Duration timeout);

  /// Whether it is under TLS, and the peer has not said that it has no more to send.
  [[nodiscard]] bool lacks_close_notify() const {
    return tls_ && tls_->state() != TlsSession::State::kClosed;
  }
  [[nodiscard]] bool was_asked_for_certificate() const {
    return tls_ && tls_->was_asked_for_certificate();
  }

  /// Where an accepted connection was going, if the kernel redirected it here.
  std::optional<Destination> redirected_from();

  /// Waits for more bytes, and adds them to `pending`.
  Task<Flow> fill();

  /// Reads until `parse` finds its message in `pending`. None if the stream stops first.
  template <typename Parse>
  Task<std::invoke_result_t<Parse, std::string&>> read(Parse parse) {
    while (true) {
      auto message = parse(pending_);
      if (message) co_return message;
      const Flow flow = co_await fill();
      if (flow != Flow::kOpen) co_return message;
    }
  }

  /// As `read`, for a step of a handshake. Throws a RequestError unless the message comes in time.
  template <typename Parse>
  Task<typename std::invoke_result_t<Parse, std::string&>::value_type> expect(Parse parse,
                                                                              Duration timeout) {
    const Deadline deadline(*this, timeout);
    auto message = co_await read(parse);
    if (interrupted_) {
      throw RequestError(RequestError::Kind::kTimedOut, "the request did not come in time");
    }
    if (!message) throw RequestError(RequestError::Kind::kMalformed, "the request is incomplete");
    co_return std::move(*message);
  }

  /// Waits until some bytes are pending, for as long as it takes. False if none will come.
  Task<bool> await_data();

  Task<bool> write(std::string bytes);

  /// Sends the next `count` bytes to `sink`, reading no faster than it takes them.
  Task<Flow> copy_to(Stream& sink, PipePool& pipes, std::uint64_t count = kToTheEnd);

  /// Tells the peer that nothing more will be written.
  Task<> half_close();

  /// Makes the peer see a reset when this is destroyed, so that it cannot take a part for the
  /// whole.
  void reset();
  /// Whether the connection failed, as by a reset from the peer.
  [[nodiscard]] bool broken() const { return broken_; }

  /// Writes `final_reply`, even if interrupted, and gives the peer a moment to close. Closing with
  /// unread bytes would reset the connection, and the peer could lose the reply.
  Task<> close_gracefully(std::string final_reply);

  /// Makes every read and write fail, now and until `resume`. No byte that has come is lost.
  void interrupt();
  void resume() { interrupted_ = false; }

  /// Whether the peer has sent bytes that have not been passed on yet.
  bool has_input();
  /// Whether bytes are being written, or have been and the peer has not acknowledged them.
  bool has_output();
  /// How many bytes the peer has acknowledged so far.
  std::uint64_t delivered();

 private:
  Task<bool> wait(Tcp::socket::wait_type event);
  Task<Flow> read_once();
  Flow read_now();
  Task<bool> write_raw(std::string bytes);
  std::string take(std::uint64_t most);
  Task<bool> write_from(Pipe& pipe);
  std::uint64_t unacknowledged();

  Tcp::socket socket_;
  std::string pending_;
  std::optional<TlsSession> tls_;
  bool interrupted_ = false;
  bool broken_ = false;
  bool writing_ = false;
  bool half_closed_ = false;
  std::uint64_t written_ = 0;
  /// Until then, more of the peer's bytes may be in transit. It is reset when the peer closes.
  std::chrono::steady_clock::time_point expects_input_until_;
};

/// Knows whether what the sandbox sent has arrived. A command's write succeeds once the bytes are
/// in a buffer, so it may exit long before a slow server has them.
class Delivery {
 public:
  enum class Role {
    kSource,   ///< Its input is to be delivered.
    kSink,     ///< Its output is to be delivered.
    kWaiting,  ///< A source whose request has been read, and waits for a connection to its server.
  };

  /// Has a stream tracked for as long as it lives. The stream must outlive it, and not be moved.
  class Entry {
   public:
    Entry(Delivery& delivery, Stream& stream, Role role);
    Entry(const Entry&) = delete;
    ~Entry();

   private:
    Delivery& delivery_;
    std::multimap<Role, Stream*>::iterator position_;
  };

  [[nodiscard]] bool is_complete() const;
  /// A number that changes whenever a sink's peer acknowledges more.
  [[nodiscard]] std::uint64_t progress() const;
  /// Resets the sinks, so that no peer takes a truncated stream for a whole one.
  void abandon();

 private:
  std::multimap<Role, Stream*> streams_;
};

// Two streams at once.

/// Runs two tasks at once, until both have ended. If one throws, both streams are interrupted, and
/// the exception is passed on.
Task<> together(Task<> first, Task<> second, Stream& one, Stream& other);

/// Waits until either stream has bytes pending, or has ended.
Task<> await_either(Stream& one, Stream& other);

/// One direction of a tunnel: copies to the end, and passes the end or the reset on.
Task<> pump(Stream& source, Stream& sink, PipePool& pipes);

/// Both directions.
Task<> join_streams(Stream& one, Stream& other, PipePool& pipes);

}  // namespace sbx
