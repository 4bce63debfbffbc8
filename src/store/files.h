#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/error.h"
#include "base/json.h"

namespace sbx {

// Reading, writing and removing what sbx keeps between runs. A record is a JSON object with a
// "version", in a file that is written whole or not at all.

/// A record that cannot be understood, as opposed to one that cannot be read or is too new.
struct DamagedRecord : Error {
  using Error::Error;
};

/// Gives the record at `path` to `read`, or returns false if there is none. A file of a version
/// above `newest` is refused. One that is not JSON, or in which `read` misses a member, throws a
/// DamagedRecord, with the advice `fix`.
bool read_record(const std::string& path, const std::string& fix,
                 const std::function<void(const json::object&)>& read, std::int64_t newest = 1);

void write_record(const std::string& path, json::object record, std::int64_t version = 1);

/// Removes the folder `path`, if it is there, and returns the bytes of disk that this freed.
///
/// A command has written what is in it. So this follows no link, gets into folders of any mode,
/// and copes with any depth. `path` itself must be free of links.
std::uint64_t remove_tree(const std::string& path);

}  // namespace sbx
