#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/environment.h"
#include "policy/policy.h"

// Which projects' own policies the user has trusted. The records are one file in sbx's settings
// folder, which no sandbox can write.
namespace sbx {

inline constexpr const char* kProjectPolicy = "sbx.toml";

struct TrustedFile {
  std::string path;       ///< As the loader names it.
  std::string real_path;  ///< Where its links led, which decides ${policy_dir}.
  std::string sha256;
  std::optional<std::string> text;  ///< To show what has changed. A record need not have it.

  bool operator==(const TrustedFile& other) const {
    return path == other.path && real_path == other.real_path && sha256 == other.sha256;
  }
};

struct TrustRecord {
  std::string path;                ///< Of an sbx.toml, in a folder that is free of links.
  std::vector<TrustedFile> files;  ///< That file, and every file that it extends.
};

std::vector<TrustRecord> read_trust_records(const Environment& environment);

/// Every trusted file. If XDG_CONFIG_HOME is set, the records under ~/.config count too.
std::vector<std::string> all_trusted_files(const Environment& environment);

/// Replaces any record of the same path.
void add_trust_record(const Environment& environment, const TrustRecord& record);

/// False if there was none.
bool remove_trust_record(const Environment& environment, const std::string& path);

/// The record of the nearest sbx.toml at or above `folder`, whether or not the file is still there.
std::optional<TrustRecord> nearest_trusted(const std::vector<TrustRecord>& records,
                                           const std::string& folder);

/// A record of the very bytes that `policy` was loaded from. Throws if some came from a pipe.
TrustRecord trust_record_of(const std::string& path, const Policy& policy);

/// The first of the record's files that is not on disk as it was trusted.
std::optional<std::string> changed_on_disk(const TrustRecord& record);

/// The first file that the two do not agree on.
std::optional<std::string> first_difference(const TrustRecord& trusted, const TrustRecord& loaded);

/// The refusal of a run because `changed`, a file of `record`, is no longer what was trusted.
Error trust_is_stale(const TrustRecord& record, const std::string& changed);

}  // namespace sbx
