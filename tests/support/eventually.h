#pragma once

#include <chrono>
#include <thread>

/// Waits for something that another process brings about. The limit only ends a failing test.
template <typename Condition>
bool eventually(Condition condition, int seconds = 20) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}
