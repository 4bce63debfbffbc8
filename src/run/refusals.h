#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <vector>

namespace sbx {

/// Something that a traced command tried, and that the plan does not allow.
struct Refusal {
  enum class Kind {
    kRead,
    kExamine,     ///< A look at a denied file, after which a tool may not even try to read it.
    kWrite,       ///< Of a file that exists.
    kChangeName,  ///< Making, removing or moving a file.
    kMakeFolder,
    kMove,  ///< A rename or a hard link that would cross a mount. The target is its source.
    kSocket,
    kHost,    ///< Through the proxy: the target is HOST:PORT.
    kDirect,  ///< Past the proxy.
    kPort,    ///< On the host's loopback.
    kServer,  ///< Bound inside, on a port that is not published. The target is the port.
    kDevice,
    kUserNamespace,
    kOther,  ///< On macOS: the target is an operation and its object.
  };

  Kind kind;
  std::string target;
  std::string reason;       ///< Of a host.
  std::string allow_entry;  ///< Of a host: what network.allow lacks, or "".
  size_t count = 1;
  std::string program;  ///< The name of the first to try it, or "" if that is not known.

  /// Whether it is a refused use of the file or folder at `target`, which is then a real path.
  [[nodiscard]] bool is_about_file() const { return reads() || writes(); }
  [[nodiscard]] bool reads() const { return kind == Kind::kRead || kind == Kind::kExamine; }
  [[nodiscard]] bool writes() const { return kind == Kind::kWrite || changes_folder(); }
  [[nodiscard]] bool changes_folder() const {
    return kind == Kind::kChangeName || kind == Kind::kMakeFolder;
  }
};

/// Counts refusals from any thread. A command cannot make it grow without bound.
class RefusalLog {
 public:
  static constexpr size_t kMostKept = 20'000;

  void add(Refusal refusal);
  /// Takes back the reads of `folder` and of all in it.
  void withdraw_reads(const std::string& folder);
  /// By kind, then by target.
  std::vector<Refusal> sorted();

 private:
  std::mutex mutex_;
  /// By kind, target and reason: one host can fail in several ways.
  std::map<std::tuple<Refusal::Kind, std::string, std::string>, Refusal> refusals_;
};

}  // namespace sbx
