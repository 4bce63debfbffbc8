#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/environment.h"
#include "net/host.h"

struct ssl_st;

namespace sbx {

// A root here is a root CA certificate: one that a TLS client trusts.

/// Each names a file of roots, for one kind of client. Most replace the system's file.
inline constexpr std::array kCaVariables{
    "SSL_CERT_FILE",  "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT",
    "CURL_CA_BUNDLE", "GIT_SSL_CAINFO",      "CARGO_HTTP_CAINFO",  "CODEX_CA_CERTIFICATE",
    "AWS_CA_BUNDLE",  "DENO_CERT",           "NIX_SSL_CERT_FILE"};

/// The files that those variables name, and the folders of SSL_CERT_DIR, as they are written.
std::vector<std::string> named_ca_sources(const Environment& environment);

/// Each certificate once, in PEM, from the system's file and from `sources`. Nothing else in a file
/// is taken, such as a key. One that cannot be read adds none, so less is trusted.
std::vector<std::string> read_ca_certificates(const std::vector<std::string>& sources);

/// A certificate authority for one run, with which the proxy intercepts TLS to a credential's
/// hosts. Its key exists only in memory, and only that run's sandbox is told to trust it. The
/// constructor initialises OpenSSL, without reading any configuration file.
class CertificateAuthority {
 public:
  CertificateAuthority();
  ~CertificateAuthority();

  /// Its own certificate, in PEM.
  [[nodiscard]] std::string certificate() const;

  /// Gives the server's end of a connection a new certificate for `server`, with its key.
  void certify(ssl_st* connection, const Destination& server) const;

 private:
  struct Keys;
  std::unique_ptr<Keys> keys_;
};

}  // namespace sbx
