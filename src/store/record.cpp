#include "store/record.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/disk.h"
#include "base/files.h"
#include "base/text.h"

namespace sbx {
namespace {

constexpr std::int64_t kVersion = 1;
constexpr size_t kLargestRecord = size_t{1} << 30;

}  // namespace

bool read_record(const std::string& path, const std::string& fix,
                 const std::function<void(const json::object&)>& read) {
  const std::optional<std::string> text = read_file(path, kLargestRecord).if_present();
  if (!text) return false;
  json::parse_options options;
  options.allow_invalid_utf8 = true;  // Names on disk are any bytes.
  try {
    const json::value record = json::parse(*text, {}, options);
    const std::int64_t version = record.at("version").as_int64();
    if (version > kVersion) {
      throw Error(quote(path) + " is of version " + std::to_string(version) +
                      ", from a newer sbx; this one reads version " + std::to_string(kVersion),
                  "upgrade sbx");
    }
    read(record.as_object());
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    throw Error(quote(path) + " is damaged", fix);
  }
  return true;
}

void write_record(const std::string& path, json::object record) {
  record["version"] = kVersion;
  write_whole(path, json::serialize(record) + "\n", 0600);
}

}  // namespace sbx
