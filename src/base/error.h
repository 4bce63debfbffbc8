#pragma once

#include <cerrno>
#include <exception>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace sbx {

inline constexpr int kExitFailure = 125;
inline constexpr int kExitCannotExecute = 126;
inline constexpr int kExitNotFound = 127;

/// A text that rules come from. The command line and sbx's own rules have a name and no text.
struct Source {
  std::string name;
  std::string text;
};

/// Lines and columns count from 1, columns in characters. Line 0 means that there are no lines.
struct Position {
  std::shared_ptr<const Source> source;
  int line = 0;
  int column = 0;
};

/// "FILE:LINE", or the source's name alone if it has no lines.
std::string file_and_line(const Position& position);

/// The one error type: a cause, a fix, and where in a policy it arose, if it did.
struct Error : std::exception {
  explicit Error(std::string cause, std::string fix = {}, Position where = {},
                 int exit_status = kExitFailure)
      : message(std::move(cause)),
        hint(std::move(fix)),
        position(std::move(where)),
        status(exit_status) {}

  [[nodiscard]] const char* what() const noexcept override { return message.c_str(); }

  std::string message;
  std::string hint;
  Position position;
  int status;
  /// Another process changed the files during the launch, so planning again may succeed.
  bool tree_changed = false;
};

/// "cannot ACTION: <the text of errno>".
Error system_error(const std::string& action, int code = errno);

/// The lines that sbx prints for `error`, safe for a terminal. `label` is "error" or "warning".
std::string render(const Error& error, const std::string& label);

/// Collects problems, so that `check` can report all of them.
struct Diagnostics {
  std::vector<Error> errors;
  std::vector<Error> warnings;  ///< A grant became smaller. Every command prints these.
  /// Probably not what the author meant. `check` prints these as warnings, and --strict fails.
  std::vector<Error> lint_warnings;
  std::vector<Error> notes;  ///< Advice from `check` and `explain`. Never a failure.

  /// Runs `step` and records its error, at `position` unless the error has its own.
  template <typename Step>
  void attempt(const Position& position, Step&& step) {
    try {
      std::forward<Step>(step)();
    } catch (Error& error) {
      if (!error.position.source) error.position = position;
      errors.push_back(std::move(error));
    }
  }
};

}  // namespace sbx
