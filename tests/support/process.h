#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

using Words = std::vector<std::string>;
using Variables = std::map<std::string, std::string>;

struct Result {
  int status = 0;  ///< As a shell reports it: 128+N for signal N.
  bool signalled = false;
  std::string out;
  std::string err;
};

/// A child in a session of its own, so that it never has the terminal of whoever runs the tests.
/// One that is still running at the end is killed, with its process group.
class Process {
 public:
  /// `terminal`, if given, is a pty that becomes its controlling terminal and its streams.
  Process(const Words& words, const Variables& environment, const std::filesystem::path& folder,
          const std::string& terminal = "");
  Process(Process&&) noexcept;
  ~Process();

  [[nodiscard]] int pid() const;
  void signal(int number) const;
  /// What it has printed so far.
  [[nodiscard]] std::string out() const;
  /// Throws if `text` does not appear on its stdout within a minute.
  void await(const std::string& text) const;
  /// Throws if it does not end within two minutes.
  Result wait();

 private:
  struct State;
  std::unique_ptr<State> state_;
};
