#pragma once

#include <string_view>

// Each throws std::logic_error if a property fails. sbx's own errors are right answers.

/// The input is a policy file.
void fuzz_policy(std::string_view input);

/// The input is an entry, a newline and a relative path.
void fuzz_pattern(std::string_view input);

/// The input is a folder's name, a newline and a pattern.
void fuzz_profile(std::string_view input);
