#include "net/certificates.h"

#include <netdb.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <set>

#include "base/disk.h"
#include "base/error.h"
#include "base/text.h"

namespace sbx {
namespace {

/// Debian's and Arch's, Fedora's newer and older one, SUSE's, and that of macOS and Alpine.
constexpr std::array kSystemRootFiles{
    "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};

void add_certificates(const std::string& file, std::set<std::string>& roots) {
  constexpr size_t kLargestFile = 16 << 20;
  const std::string text = read_file(file, kLargestFile).best_effort();
  for (const std::string label : {"CERTIFICATE-----", "TRUSTED CERTIFICATE-----"}) {
    const std::string first = "-----BEGIN " + label;
    const std::string last = "-----END " + label;
    // Base64 has no dash, so the next dash must start the END line. A truncated certificate is thus
    // dropped, and cannot pull in what follows it, such as a private key.
    for (size_t begin = text.find(first); begin != std::string::npos;) {
      const size_t next_mark = text.find('-', begin + first.size());
      if (next_mark == std::string::npos) break;
      if (text.compare(next_mark, last.size(), last) == 0) {
        roots.insert(text.substr(begin, next_mark + last.size() - begin) + "\n");
      }
      begin = text.find(first, next_mark);
    }
  }
}

/// In a folder, OpenSSL finds a root only under a hash of its name, such as "5ed36f99.0".
bool is_hashed_name(const std::string& name) {
  return name.find_first_not_of("0123456789abcdef") == 8 && name[8] == '.';
}

/// Clocks differ, and a client refuses a certificate from the future.
constexpr int kDaysBackdated = 1;
/// Apple's clients refuse a server's certificate that lasts much longer.
constexpr int kDaysValid = 365;
constexpr int kSerialBits = 127;

template <auto release>
struct Releaser {
  void operator()(auto* object) const { release(object); }
};
template <typename Object, auto release>
using Owned = std::unique_ptr<Object, Releaser<release>>;
using OwnedKey = Owned<EVP_PKEY, EVP_PKEY_free>;
using OwnedCertificate = Owned<X509, X509_free>;

void require_openssl(bool succeeded) {
  if (succeeded) return;
  std::array<char, 256> reason{};
  ERR_error_string_n(ERR_get_error(), reason.data(), reason.size());
  throw Error(std::string("cannot make a certificate for the credentials: ") + reason.data());
}

OwnedKey new_key() {
  OwnedKey key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  require_openssl(key != nullptr);
  return key;
}

/// As X509_set_pubkey, which would first load all of OpenSSL's encoders and decoders. The result
/// can be written out, and cannot be asked for its key.
void write_public_key(X509* certificate, const OwnedKey& key) {
  unsigned char* point = nullptr;
  const auto size = static_cast<int>(EVP_PKEY_get1_encoded_public_key(key.get(), &point));
  require_openssl(size > 0);
  require_openssl(X509_PUBKEY_set0_param(X509_get_X509_PUBKEY(certificate),
                                         OBJ_nid2obj(NID_X9_62_id_ecPublicKey), V_ASN1_OBJECT,
                                         OBJ_nid2obj(NID_X9_62_prime256v1), point, size) == 1);
}

/// Without a key, an issuer, extensions or a signature.
OwnedCertificate new_certificate(const char* common_name) {
  OwnedCertificate owned(X509_new());
  const Owned<BIGNUM, BN_free> serial(BN_new());
  require_openssl(owned && serial);
  X509* made = owned.get();
  require_openssl(X509_set_version(made, X509_VERSION_3) == 1);
  require_openssl(BN_rand(serial.get(), kSerialBits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1);
  require_openssl(BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made)) != nullptr);
  require_openssl(X509_time_adj_ex(X509_getm_notBefore(made), -kDaysBackdated, 0, nullptr) !=
                  nullptr);
  require_openssl(X509_time_adj_ex(X509_getm_notAfter(made), kDaysValid, 0, nullptr) != nullptr);
  const auto* name = reinterpret_cast<const unsigned char*>(common_name);
  require_openssl(X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName,
                                             MBSTRING_ASC, name, -1, -1, 0) == 1);
  return owned;
}

/// An extension, with its value as x509v3_config(5) writes it.
struct Extension {
  int id;
  std::string value;
};

void issue(X509* subject, std::initializer_list<Extension> extensions, X509* issuer,
           const OwnedKey& issuer_key) {
  require_openssl(X509_set_issuer_name(subject, X509_get_subject_name(issuer)) == 1);
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, subject, nullptr, nullptr, 0);
  for (const auto& [id, value] : extensions) {
    const Owned<X509_EXTENSION, X509_EXTENSION_free> extension(
        X509V3_EXT_nconf_nid(nullptr, &context, id, value.c_str()));
    require_openssl(extension && X509_add_ext(subject, extension.get(), -1) == 1);
  }
  require_openssl(X509_sign(subject, issuer_key.get(), EVP_sha256()) > 0);
}

}  // namespace

std::vector<std::string> named_ca_sources(const Environment& environment) {
  std::vector<std::string> sources = split(value_of(environment, "SSL_CERT_DIR"), ":");
  for (const char* variable : kCaVariables) {
    const std::string file = value_of(environment, variable);
    if (!file.empty()) sources.push_back(file);
  }
  return sources;
}

std::vector<std::string> read_ca_certificates(const std::vector<std::string>& sources) {
  std::set<std::string> roots;
  for (const char* file : kSystemRootFiles) {
    if (roots.empty()) add_certificates(file, roots);
  }
  for (const std::string& source : std::set(sources.begin(), sources.end())) {
    add_certificates(source, roots);
    for (const std::string& name : list_folder(source).best_effort()) {
      if (is_hashed_name(name)) add_certificates(source + "/" + name, roots);
    }
  }
  std::vector<std::string> all;
  while (!roots.empty()) all.push_back(std::move(roots.extract(roots.begin()).value()));
  return all;
}

// In a static link, these take the place of functions that need glibc's shared libraries. Only
// parts of OpenSSL that sbx does not call refer to them.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __wrap_dlopen(const char*, int) { return nullptr; }
extern "C" void* __wrap_gethostbyname(const char*) { return nullptr; }
extern "C" int __wrap_getaddrinfo(const char*, const char*, const void*, void**) {
  return EAI_FAIL;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

struct CertificateAuthority::Keys {
  OwnedKey own;
  OwnedKey for_servers;
  OwnedCertificate certificate;
};

CertificateAuthority::CertificateAuthority() : keys_(std::make_unique<Keys>()) {
  require_openssl(OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG | OPENSSL_INIT_NO_ATEXIT, nullptr) ==
                  1);
  // OpenSSL's usual generator is as good, and would first load every cipher.
  // This fails only if a generator is in use already, which is then kept.
  RAND_set_DRBG_type(nullptr, "HASH-DRBG", nullptr, nullptr, "SHA256");
  keys_->own = new_key();
  keys_->for_servers = new_key();
  keys_->certificate = new_certificate("sbx authority for one run");
  write_public_key(keys_->certificate.get(), keys_->own);
  issue(keys_->certificate.get(),
        {{.id = NID_basic_constraints, .value = "critical,CA:TRUE,pathlen:0"},
         {.id = NID_key_usage, .value = "critical,keyCertSign,cRLSign"},
         {.id = NID_subject_key_identifier, .value = "hash"}},
        keys_->certificate.get(), keys_->own);
}

CertificateAuthority::~CertificateAuthority() = default;

std::string CertificateAuthority::certificate() const {
  const Owned<BIO, BIO_free> memory(BIO_new(BIO_s_mem()));
  require_openssl(memory && PEM_write_bio_X509(memory.get(), keys_->certificate.get()) == 1);
  char* text = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &text);
  return {text, static_cast<size_t>(size)};
}

void CertificateAuthority::certify(ssl_st* connection, const Destination& server) const {
  // A host is normalised, so it holds nothing that the syntax of an extension would act on.
  const std::string name = (server.address ? "IP:" : "DNS:") + server.host;
  const OwnedCertificate leaf = new_certificate("sbx proxy");
  require_openssl(X509_set_pubkey(leaf.get(), keys_->for_servers.get()) == 1);
  // Strict clients, such as Python from 3.13, insist on both key identifiers.
  issue(leaf.get(),
        {{.id = NID_subject_alt_name, .value = name},
         {.id = NID_basic_constraints, .value = "critical,CA:FALSE"},
         {.id = NID_key_usage, .value = "critical,digitalSignature"},
         {.id = NID_ext_key_usage, .value = "serverAuth"},
         {.id = NID_subject_key_identifier, .value = "hash"},
         {.id = NID_authority_key_identifier, .value = "keyid:always"}},
        keys_->certificate.get(), keys_->own);
  require_openssl(SSL_use_certificate(connection, leaf.get()) == 1);
  require_openssl(SSL_use_PrivateKey(connection, keys_->for_servers.get()) == 1);
}

}  // namespace sbx
