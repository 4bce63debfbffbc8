#pragma once

// One spelling for Catch2 2 and 3.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include <string>

/// CHECK_THAT(text, has("part")).
inline auto has(const std::string& part) {
#if __has_include(<catch2/catch_all.hpp>)
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

/// Ends a test that this host cannot run. tests/run counts these lines.
#define SKIP_UNLESS(condition, reason) \
  if (!(condition)) {                  \
    WARN("skipped: " << (reason));     \
    return;                            \
  }
