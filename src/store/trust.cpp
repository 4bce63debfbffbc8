#include "store/trust.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <functional>

#include "base/files.h"
#include "base/text.h"
#include "paths/path.h"
#include "paths/resolver.h"
#include "plan/store.h"
#include "store/files.h"
#include "store/use_lock.h"

namespace sbx {
namespace {

constexpr const char* kRecords = "trusted.json";
constexpr const char* kRecordsLock = "trusted.lock";

/// For a file that cannot be reached: whether no command could have caused that with chmod, to hide
/// the records from a later run. That holds if the folder belongs to another user, or is on a
/// read-only mount, as a mask is when sbx itself runs in a sandbox.
bool is_beyond_commands(const std::string& file) {
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  disk.resolve(file);
  return std::ranges::all_of(disk.locked_folders(), [](const RealPath& folder) {
    struct statvfs system{};
    return statvfs(folder.c_str(), &system) == 0 && (system.f_flag & ST_RDONLY) != 0;
  });
}

std::vector<TrustRecord> records_in(const std::string& folder) {
  const std::string file = join_path(folder, kRecords);
  std::vector<TrustRecord> records;
  const Looked<FileStatus> status = examine(file);
  if (status.is_absent() || (status.code() == EACCES && is_beyond_commands(file))) return records;
  const auto read = [&](const json::object& all) {
    for (const json::value& policy : all.at("policies").as_array()) {
      TrustRecord record{.path = text_of(policy.at("path"))};
      for (const json::value& part : policy.at("files").as_array()) {
        record.files.push_back({.path = text_of(part.at("path")),
                                .real_path = text_of(part.at("real_path")),
                                .sha256 = text_of(part.at("sha256"))});
        if (const json::value* text = part.as_object().if_contains("text"))
          record.files.back().text = text_of(*text);
      }
      records.push_back(std::move(record));
    }
  };
  read_record(file, "repair it; or remove it, and run `sbx trust` again in each project", read);
  return records;
}

json::value record_json(const TrustRecord& record) {
  const auto file_json = [](const TrustedFile& file) {
    json::object object{
        {"path", file.path}, {"real_path", file.real_path}, {"sha256", file.sha256}};
    if (file.text) object["text"] = *file.text;
    return object;
  };
  return json::object{{"path", record.path}, {"files", json_array(record.files, file_json)}};
}

/// Under a lock, so that two changes at once both last.
void change_records(const Environment& environment,
                    const std::function<void(std::vector<TrustRecord>&)>& change) {
  const std::string location = settings_location(environment);
  if (location.empty()) {
    throw Error("there is no home folder for the trust records", "set HOME or XDG_CONFIG_HOME");
  }
  const std::string folder = Resolver().resolve(location).path;
  make_folders(folder, 0700);
  const std::string lock_file = join_path(folder, kRecordsLock);
  const Fd lock = lock_with_timeout(lock_file, Sharing::kExclusive);
  if (!lock) throw Error("another program keeps " + quote(lock_file) + " locked", "end it");
  std::vector<TrustRecord> records = records_in(folder);
  change(records);
  write_record(join_path(folder, kRecords), {{"policies", json_array(records, record_json)}});
  unlink(lock_file.c_str());
}

}  // namespace

std::vector<TrustRecord> read_trust_records(const Environment& environment) {
  const std::string location = settings_location(environment);
  if (location.empty()) return {};
  return records_in(location);
}

std::vector<std::string> all_trusted_files(const Environment& environment) {
  std::vector<std::string> files;
  for (const std::string& folder : own_and_usual(settings_location, environment)) {
    for (const TrustRecord& record : records_in(folder)) {
      for (const TrustedFile& file : record.files) files.push_back(file.path);
    }
  }
  return files;
}

void add_trust_record(const Environment& environment, const TrustRecord& record) {
  change_records(environment, [&](std::vector<TrustRecord>& records) {
    std::erase_if(records, [&](const TrustRecord& other) { return other.path == record.path; });
    records.push_back(record);
  });
}

bool remove_trust_record(const Environment& environment, const std::string& path) {
  const auto is_it = [&](const TrustRecord& record) { return record.path == path; };
  if (std::ranges::none_of(read_trust_records(environment), is_it)) return false;
  change_records(environment,
                 [&](std::vector<TrustRecord>& records) { std::erase_if(records, is_it); });
  return true;
}

std::optional<TrustRecord> nearest_trusted(const std::vector<TrustRecord>& records,
                                           const std::string& folder) {
  std::optional<TrustRecord> nearest;
  for (const TrustRecord& record : records) {
    if (!is_within(folder, parent_of(record.path))) continue;
    if (!nearest || record.path.size() > nearest->path.size()) nearest = record;
  }
  return nearest;
}

TrustRecord trust_record_of(const std::string& path, const Policy& policy) {
  TrustRecord record{.path = path};
  for (const Origin& origin : policy.origins) {
    if (origin.kind == Origin::Kind::kPipe) {
      throw Error(quote(origin.path) + " is not a regular file, so it cannot be trusted",
                  "put the policy in a file");
    }
    if (origin.kind != Origin::Kind::kFile) continue;
    record.files.push_back({.path = origin.path,
                            .real_path = origin.real_path,
                            .sha256 = sha256_hex(origin.text),
                            .text = origin.text});
  }
  return record;
}

std::optional<std::string> changed_on_disk(const TrustRecord& record) {
  for (const TrustedFile& file : record.files) {
    Looked<std::string> text = read_file(file.path);
    if (!text.is_found() || sha256_hex(std::move(text).required()) != file.sha256) return file.path;
    if (Resolver().resolve(file.path).path != file.real_path) return file.path;
  }
  return std::nullopt;
}

std::optional<std::string> first_difference(const TrustRecord& trusted, const TrustRecord& loaded) {
  const auto [before, now] = std::ranges::mismatch(trusted.files, loaded.files);
  if (now != loaded.files.end()) return now->path;
  if (before != trusted.files.end()) return before->path;
  return std::nullopt;
}

Error trust_is_stale(const TrustRecord& record, const std::string& changed) {
  const std::string policy = shell_word(record.path);
  if (examine(record.path).is_absent()) {
    return Error("the trusted policy " + quote(record.path) + " is gone",
                 "put it back, or forget it with `sbx trust --revoke " + policy + "`");
  }
  const std::string subject = changed == record.path
                                  ? quote(changed)
                                  : quote(changed) + ", which " + quote(record.path) + " extends,";
  return Error(
      subject + " has changed since it was trusted",
      "look at it with `sbx explain -p " + policy + "`, then run `sbx trust " + policy + "` again");
}

}  // namespace sbx
