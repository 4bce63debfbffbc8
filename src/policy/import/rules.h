#pragma once

#include <string>
#include <vector>

#include "policy/document.h"

namespace sbx {

/// What imported settings ask of the network. There, a host without a port means every port.
class ImportedHosts {
 public:
  /// These throw for what is no host. `deny` also takes "*" and "*:PORT".
  void allow(const std::string& domain);
  void deny(const std::string& domain);

  /// The hosts of a credential that may go to `domains`, or to any allowed host if there are none.
  /// To list a host is to allow it, so the result holds nothing that is not allowed already.
  [[nodiscard]] std::vector<std::string> for_credential(
      const std::vector<std::string>& domains) const;

  /// Makes an empty allowlist close the network that earlier layers have opened.
  void close_unless_allowed() { closes_ = true; }

  /// Adds the table `network` to `policy`.
  void write_to(Value& policy) const;

 private:
  struct Domain {
    std::string host;  ///< With IPv6 in brackets.
    std::string port;  ///< Or "*".
  };

  static Domain parse_domain(const std::string& text);

  std::vector<Domain> allowed_;
  std::vector<Domain> denied_;
  std::vector<std::string> denied_ports_;
  bool denies_all_ = false;
  bool closes_ = false;
};

/// What imported settings ask of the file system, as the texts of a policy's entries.
struct ImportedPaths {
  using Texts = std::vector<std::string>;

  Texts allow_read;
  Texts allow_write;
  Texts deny_read;  ///< A grant below one of these reopens that part.
  Texts deny_write;
  Texts secrets;  ///< Denied, whatever is granted.
};

/// The entries that mean what `path` means to sandbox-runtime. There, a relative path starts at the
/// working folder, braces and $ are only text, and ** spans folders in the middle of a name too.
ImportedPaths::Texts entries_for_path(const std::string& path);

/// Where the import runs. It decides only which of two entries is taken to be the deeper one.
struct ImportFolders {
  std::string current;
  std::string home;
};

/// Adds the tables `filesystem` and `macos.filesystem` to `policy`.
void write_imported_paths(const ImportedPaths& paths, const ImportFolders& folders, Value& policy,
                          std::vector<Error>& warnings);

/// Appends { path = TEXT, optional = true } to the list `key` of `table`.
void append_optional_path(Value& table, const std::string& key, const std::string& text);

}  // namespace sbx
