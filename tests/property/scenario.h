#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

/// A scenario's paths are absolute, below this stand-in for the folder that it is built in.
inline const std::string kRoot = "/world";
inline const std::string kHome = kRoot + "/home";
/// The value of $DATA. Its name would be a pattern if substituted text could be one.
inline const std::string kData = kRoot + "/da[t]a*";

/// Empty for a path of one name.
inline std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }
inline std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }
/// Whether `path` is `folder` or lies below it.
inline bool within(const std::string& path, const std::string& folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}
std::vector<std::string> names_in(const std::string& path);

enum class Kind { kFile, kFolder, kLink };
struct Node {
  Kind kind = Kind::kFolder;
  std::string target;
  bool operator==(const Node&) const = default;
};
using Tree = std::map<std::string, Node>;

struct Entry {
  std::string text;
  bool optional = false;
  bool create = false;
};
/// A [filesystem] table. A key with no entries is an explicit `[]`.
using Table = std::map<std::string, std::vector<Entry>>;

struct PolicyFile {
  std::string path;
  std::vector<size_t> extends;
  std::string git;
  /// By prefix: "", "linux." or "macos.".
  std::map<std::string, Table> tables;
};

/// A disk and a command line.
struct Scenario {
  Tree tree;
  /// Paths to try to create.
  std::set<std::string> missing;
  std::string project;
  std::string cwd;
  std::vector<PolicyFile> files;
  /// The files given to -p.
  std::vector<size_t> named;
  Table flags;
};

std::string policy_text(const Scenario& scenario, const PolicyFile& file);
/// What a file holds. No two files hold the same.
std::string content_of(const Scenario& scenario, const std::string& path);
std::vector<std::string> flag_words(const Scenario& scenario);
/// `text` with every kRoot replaced.
std::string rooted(std::string text, const std::string& root);
/// Shell commands that build the scenario in the current folder, and put its flags in "$@".
std::string shell_script(const Scenario& scenario);
