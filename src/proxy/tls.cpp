#include "proxy/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include "base/error.h"
#include "proxy/protocol.h"

namespace sbx {
namespace {

/// Counts the records that carry a hello, with their headers.
constexpr size_t kLargestHello = 64 << 10;

constexpr size_t kChangeCipherSpec = 20;
constexpr size_t kAlert = 21;
constexpr size_t kHandshake = 22;
constexpr size_t kApplicationData = 23;
constexpr size_t kClientHello = 1;
constexpr size_t kServerNameExtension = 0;
constexpr size_t kProtocolsExtension = 16;

void require(bool condition) {
  if (!condition)
    throw RequestError(RequestError::Kind::kMalformed, "the TLS hello cannot be read");
}

/// Some servers ignore a record's version, so a record that is well-formed counts under any. That
/// of SSL 3 is no proof by itself: a little-endian length from 788 to 791 starts the same way.
std::optional<bool> is_tls(std::string_view input) {
  constexpr size_t kTls10 = 0x0301;
  constexpr size_t kTls13 = 0x0304;
  // A server may pass over empty records, so the first that is not empty decides.
  for (ByteReader record(input.substr(0, kLargestHello));;) {
    const size_t type = record.number(1);
    if (!record.ran_short() && (type < kChangeCipherSpec || type > kApplicationData)) return false;
    const size_t version = record.number(2);
    if (version >= kTls10 && version <= kTls13) return true;
    const size_t size = record.number(2);
    if (size == 0 && !record.ran_short()) continue;
    const size_t first = record.number(1);
    if (record.ran_short())
      return input.size() < kLargestHello ? std::nullopt : std::optional(true);
    if (type == kChangeCipherSpec) return size == 1 && first == 1;
    if (type == kAlert) return size == 2;
    return type == kHandshake && first == kClientHello;
  }
}

/// The hello's body, joined from as many records as carry it.
std::optional<std::string> join_records(std::string_view input) {
  std::string joined;
  ByteReader records(input.substr(0, kLargestHello));
  while (records.left() > 0) {
    require(records.number(1) == kHandshake);
    records.bytes(2);  // The version.
    joined += records.counted(2);
    ByteReader message(joined);
    require(message.number(1) == kClientHello || message.ran_short());
    const std::string_view body = message.counted(3);
    if (!message.ran_short()) return std::string(body);
  }
  require(input.size() < kLargestHello);
  return std::nullopt;
}

std::string only_name(std::string_view extension) {
  ByteReader outer(extension);
  ByteReader list(outer.counted(2));
  require(list.number(1) == 0);  // A host name is the only type there is.
  const std::string_view name = list.counted(2);
  require(!list.ran_short() && list.left() == 0 && outer.left() == 0);
  return std::string(name);
}

bool lists_http1(std::string_view extension) {
  for (ByteReader list(ByteReader(extension).counted(2)); list.left() > 0;) {
    if (list.counted(1).starts_with("http/1.")) return true;
  }
  return false;
}

Hello parse_body(std::string_view body) {
  ByteReader fields(body);
  fields.bytes(2 + 32);  // The version and the random bytes.
  fields.counted(1);     // The session.
  fields.counted(2);     // The cipher suites.
  fields.counted(1);     // The compression methods.
  ByteReader extensions(fields.left() > 0 ? fields.counted(2) : std::string_view());
  require(!fields.ran_short() && fields.left() == 0);
  Hello hello{.is_tls = true};
  while (extensions.left() > 0) {
    const size_t type = extensions.number(2);
    const std::string_view extension = extensions.counted(2);
    require(!extensions.ran_short());
    if (type == kProtocolsExtension) hello.rules_out_http1 = !lists_http1(extension);
    if (type != kServerNameExtension) continue;
    require(!hello.server_name);
    hello.server_name = only_name(extension);
  }
  return hello;
}

namespace ssl = asio::ssl;

/// The list of application protocols, as ALPN writes it.
constexpr std::array<unsigned char, 9> kOnlyHttp11{8, 'h', 't', 't', 'p', '/', '1', '.', '1'};

/// What Asio's TLS stream reads and writes in place of a socket.
struct MemoryWire {
  // NOLINTBEGIN(readability-identifier-naming): Asio's names.
  using executor_type = asio::any_io_executor;
  using lowest_layer_type = MemoryWire;
  // NOLINTEND(readability-identifier-naming)

  MemoryWire& lowest_layer() { return *this; }
  [[nodiscard]] executor_type get_executor() const { return executor; }

  size_t read_some(asio::mutable_buffer space, ErrorCode& error) {
    const size_t count = asio::buffer_copy(space, unread);
    unread += count;
    error = count > 0 ? ErrorCode() : asio::error::would_block;
    return count;
  }

  size_t write_some(asio::const_buffer bytes, ErrorCode& error) {
    output.append(static_cast<const char*>(bytes.data()), bytes.size());
    error = {};
    return bytes.size();
  }

  executor_type executor;
  asio::const_buffer unread;
  std::string output;
};

int choose_http11(SSL* /*connection*/, const unsigned char** chosen, unsigned char* size,
                  const unsigned char* offered, unsigned offered_size, void* /*context*/) {
  const int outcome =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, kOnlyHttp11.data(),
                            kOnlyHttp11.size(), offered, offered_size);
  return outcome == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

/// As curl has it: an intermediate is trusted without its root, and a TRUSTED CERTIFICATE for the
/// uses that it lists. One that cannot be read is not trusted, and the others still are.
void trust_certificates(SSL_CTX* context, const std::vector<std::string>& roots) {
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const std::string& root : roots) {
    BIO* text = BIO_new_mem_buf(root.data(), static_cast<int>(root.size()));
    X509* certificate = PEM_read_bio_X509_AUX(text, nullptr, nullptr, nullptr);
    if (certificate != nullptr) X509_STORE_add_cert(store, certificate);
    X509_free(certificate);
    BIO_free(text);
  }
  ERR_clear_error();
}

/// OpenSSL calls this in a client only if the server asks for its certificate.
int note_certificate_request(SSL* /*connection*/, void* was_asked) {
  *static_cast<bool*>(was_asked) = true;
  return 1;
}

/// Returns false if `connection` would not check the name or the address.
bool expect_certificate_for(SSL* connection, const Destination& server) {
  const char* host = server.host.c_str();
  if (server.address) return X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(connection), host) == 1;
  SSL_set_hostflags(connection, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  return SSL_set1_host(connection, host) == 1 && SSL_set_tlsext_host_name(connection, host) == 1;
}

}  // namespace

std::optional<Hello> read_hello(std::string_view input) {
  const std::optional<bool> tls = is_tls(input);
  if (!tls) return std::nullopt;
  if (!*tls) return Hello{};
  const std::optional<std::string> body = join_records(input);
  if (!body) return std::nullopt;
  return parse_body(*body);
}

struct TlsSession::Engine {
  Engine(const asio::any_io_executor& executor, ssl::context& context,
         ssl::stream_base::handshake_type own_role)
      : stream(MemoryWire{.executor = executor}, context), role(own_role) {}

  ssl::stream<MemoryWire> stream;
  ssl::stream_base::handshake_type role;
  bool was_asked_for_certificate = false;
};

TlsSession::TlsSession(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
TlsSession::TlsSession(TlsSession&&) noexcept = default;
TlsSession& TlsSession::operator=(TlsSession&&) noexcept = default;
TlsSession::~TlsSession() = default;

std::string TlsSession::decrypt(std::string_view received) {
  ssl::stream<MemoryWire>& stream = engine_->stream;
  stream.next_layer().unread = asio::buffer(received);
  ErrorCode error;
  if (state_ == State::kHandshaking) {
    stream.handshake(engine_->role, error);  // NOLINT(bugprone-unused-return-value): it is `error`.
    if (!error) state_ = State::kOpen;
  }
  std::string plain;
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;
  while (state_ == State::kOpen && !error) {
    plain.append(record.data(), stream.read_some(asio::buffer(record), error));
  }
  stream.next_layer().unread = {};
  note(error);
  return plain;
}

bool TlsSession::was_asked_for_certificate() const { return engine_->was_asked_for_certificate; }

std::string TlsSession::take_output() {
  return std::exchange(engine_->stream.next_layer().output, {});
}

std::string TlsSession::encrypt(std::string_view plain) {
  ErrorCode error;
  // A peer that has closed its own direction may still be reading.
  if (state_ == State::kOpen || state_ == State::kClosed) {
    asio::write(engine_->stream, asio::buffer(plain), error);
  }
  note(error);
  return take_output();
}

std::string TlsSession::close() {
  ErrorCode awaits_peer;
  engine_->stream.shutdown(awaits_peer);  // NOLINT(bugprone-unused-return-value)
  return take_output();
}

void TlsSession::note(const ErrorCode& error) {
  if (!error || error == asio::error::would_block) return;
  const bool said_goodbye =
      (SSL_get_shutdown(engine_->stream.native_handle()) & SSL_RECEIVED_SHUTDOWN) != 0 &&
      (error == asio::error::eof || error == ssl::error::stream_truncated);
  if (state_ == State::kOpen && said_goodbye) {
    state_ = State::kClosed;
    return;
  }
  state_ = State::kFailed;
  const long verdict = SSL_get_verify_result(engine_->stream.native_handle());
  failure_ = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : error.message();
}

struct TlsEndpoints::Contexts {
  ssl::context client{ssl::context::tls_client};
  ssl::context server{ssl::context::tls_server};
};

TlsEndpoints::TlsEndpoints(const CertificateAuthority* authority,
                           const std::vector<std::string>& roots)
    : authority_(authority), roots_(roots) {}

TlsEndpoints::~TlsEndpoints() = default;

TlsEndpoints::Contexts& TlsEndpoints::contexts() {
  if (contexts_) return *contexts_;
  auto made = std::make_unique<Contexts>();
  for (ssl::context* context : {&made->client, &made->server}) {
    context->set_options(ssl::context::no_tlsv1 | ssl::context::no_tlsv1_1 |
                         SSL_OP_NO_RENEGOTIATION);
  }
  made->client.set_verify_mode(ssl::verify_peer);
  trust_certificates(made->client.native_handle(), roots_);
  SSL_CTX_set_alpn_protos(made->client.native_handle(), kOnlyHttp11.data(), kOnlyHttp11.size());
  SSL_CTX_set_alpn_select_cb(made->server.native_handle(), choose_http11, nullptr);
  contexts_ = std::move(made);
  return *contexts_;
}

TlsSession TlsEndpoints::client_of(const Destination& server,
                                   const asio::any_io_executor& executor) {
  auto engine =
      std::make_unique<TlsSession::Engine>(executor, contexts().client, ssl::stream_base::client);
  if (!expect_certificate_for(engine->stream.native_handle(), server)) {
    throw Error("cannot set up TLS for " + server.host);
  }
  SSL_set_cert_cb(engine->stream.native_handle(), note_certificate_request,
                  &engine->was_asked_for_certificate);
  return TlsSession(std::move(engine));
}

TlsSession TlsEndpoints::server_for(const Destination& server,
                                    const asio::any_io_executor& executor) {
  auto engine =
      std::make_unique<TlsSession::Engine>(executor, contexts().server, ssl::stream_base::server);
  authority_->certify(engine->stream.native_handle(), server);
  return TlsSession(std::move(engine));
}

}  // namespace sbx
