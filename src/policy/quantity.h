#pragma once

#include <cstdint>
#include <string_view>

namespace sbx {

/// Bytes, from "4096", "512m", "4GiB" or "4 GB". K, M, G and T, alone or before "iB", are powers of
/// 1,024; before "B" they are powers of 1,000.
std::uint64_t parse_size(std::string_view text);

/// Milliseconds, from "30" (seconds), "500ms", "1.5h" or "1h30m".
std::uint64_t parse_duration(std::string_view text);

/// Hundredths of a core, from "2" or "0.5".
std::uint64_t parse_cores(std::string_view text);

/// A whole number from `least` to `most`.
std::uint64_t parse_count(std::string_view text, std::uint64_t least, std::uint64_t most);

}  // namespace sbx
