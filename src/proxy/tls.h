#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "net/certificates.h"
#include "net/host.h"
#include "proxy/protocol.h"
#include "proxy/task.h"

namespace sbx {

struct Hello {
  bool is_tls = false;
  std::optional<std::string> server_name;  ///< None if there is none, or this is not TLS.
  bool rules_out_http1 = false;            ///< It lists protocols, and HTTP/1 is not among them.
};

/// Reads the first bytes that a client sends into a tunnel. Refuses TLS in which a server might
/// find another name than the one returned: a hello that is malformed, late, or names two servers.
std::optional<Hello> read_hello(std::string_view input);

/// One end of a TLS connection, as a converter of bytes. It has no socket and never waits, so a
/// Stream can be interrupted at any moment without harm to it.
class TlsSession {
 public:
  enum class State { kHandshaking, kOpen, kClosed, kFailed };

  TlsSession(TlsSession&&) noexcept;
  TlsSession& operator=(TlsSession&&) noexcept;
  ~TlsSession();

  /// Takes what the peer sent, which may be nothing. Goes on with the handshake as far as that
  /// allows, and returns the plain text that has come.
  std::string decrypt(std::string_view received);

  // Each of these returns the bytes that must be sent next.
  std::string take_output();
  std::string encrypt(std::string_view plain);
  std::string close();

  [[nodiscard]] State state() const { return state_; }
  /// Why it has failed, or "".
  [[nodiscard]] const std::string& failure() const { return failure_; }
  /// Of a client: whether the server wanted a certificate, which it does not have.
  [[nodiscard]] bool was_asked_for_certificate() const;

 private:
  friend class TlsEndpoints;
  struct Engine;

  explicit TlsSession(std::unique_ptr<Engine> engine);
  void note(const ErrorCode& error);

  std::unique_ptr<Engine> engine_;
  State state_ = State::kHandshaking;
  std::string failure_;
};

/// Makes TLS sessions, all for HTTP/1.1. OpenSSL is set up, and the CA certificates are parsed,
/// only when the first session is made.
class TlsEndpoints {
 public:
  /// Both must outlive it. With no `authority`, no session may be asked for.
  TlsEndpoints(const CertificateAuthority* authority, const std::vector<std::string>& roots);
  ~TlsEndpoints();

  /// Its handshake fails unless a trusted CA has certified `server`.
  TlsSession client_of(const Destination& server, const asio::any_io_executor& executor);

  /// Presents a certificate for `server` from the run's authority.
  TlsSession server_for(const Destination& server, const asio::any_io_executor& executor);

 private:
  struct Contexts;
  Contexts& contexts();

  const CertificateAuthority* authority_;
  const std::vector<std::string>& roots_;
  std::unique_ptr<Contexts> contexts_;
};

}  // namespace sbx
