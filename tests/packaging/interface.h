#pragma once

// The commands, flags and keys that the binary itself names.

#include <set>
#include <string>

using Names = std::set<std::string>;

/// The first group of each match of `pattern` in `text`.
Names matches(const std::string& text, const std::string& pattern);
Names lines_of(const std::string& text);
/// A file of the source tree.
std::string source_text(const std::string& name);

Names commands();
/// Short and long, with their dashes.
Names flags_of(const std::string& command);
/// Every table and key of a policy, such as "linux.filesystem.read".
Names policy_keys();
