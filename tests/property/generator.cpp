#include "property/generator.h"

#include <filesystem>
#include <random>

#include "property/spelling.h"

namespace {

using Strings = std::vector<std::string>;

// No two differ only in case, which a Mac's disk ignores.
const Strings kFolderNames{"src", "lib", "secrets", ".cache", "[id]", "my dir", "it's", "d", "a+b"};
const Strings kFileNames{".env",  ".env.local", "key.pem",    "ca.pem", "keyxpem", "a.db",
                         "b.db",  "notes",      "say \"hi\"", "x[1]",   "x1",      "st*r",
                         "{a,b}", "b\\s",       "$x",         "(p|q)^"};

std::string relative(const std::string& path, const std::string& folder) {
  return std::filesystem::path(path).lexically_relative(folder);
}

/// No expression draws twice, since compilers differ in their order, and a seed must not.
class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  Scenario run() {
    lay_out();
    for (int count = 0; count < 5; ++count) add_missing();
    for (size_t count = below(5); count > 0; --count) add_link();
    for (size_t count = 1 + below(3); count > 0; --count) add_policy_file();
    if (chance(30)) scenario_.named.push_back(below(scenario_.files.size()));
    scenario_.named.push_back(scenario_.files.size() - 1);
    if (chance(30)) scenario_.named.push_back(below(scenario_.files.size()));
    in_flags_ = true;
    if (chance(40)) scenario_.flags = table(1);
    return scenario_;
  }

 private:
  size_t below(size_t limit) { return random_() % limit; }
  bool chance(size_t percent) { return below(100) < percent; }
  std::string pick(const Strings& choices) { return choices[below(choices.size())]; }
  std::string any_name() { return pick(chance(35) ? kFolderNames : kFileNames); }

  void add_folder(const std::string& path) {
    if (path.empty() || !scenario_.tree.emplace(path, Node{}).second) return;
    add_folder(parent_of(path));
    if (path == kRoot) return;
    folders_.push_back(path);
    paths_.push_back(path);
  }

  void add_leaf(const std::string& path, const Node& node) {
    if (scenario_.tree.emplace(path, node).second) paths_.push_back(path);
  }

  void fill(const std::string& folder, int depth) {
    add_folder(folder);
    for (size_t count = 1 + below(3); count > 0; --count) {
      add_leaf(folder + "/" + pick(kFileNames), {Kind::kFile, ""});
    }
    for (size_t count = depth > 0 ? below(2) + depth / 2 : 0; count > 0; --count) {
      fill(folder + "/" + pick(kFolderNames), depth - 1);
    }
  }

  void add_git(const std::string& root) {
    for (const char* name : {"", "/hooks", "/objects", "/refs"}) {
      scenario_.tree[root + "/.git" + name] = {};
    }
    for (const char* name : {"/HEAD", "/config"}) {
      scenario_.tree[root + "/.git" + name] = {Kind::kFile, ""};
    }
  }

  void lay_out() {
    const std::string top = (chance(30) ? kHome : kRoot) + "/project";
    fill(kHome, 2);
    fill(kData, 1);
    fill(top, 2);
    scenario_.project = chance(35) ? top + "/" + pick(kFolderNames) : top;
    fill(scenario_.project, 3);
    if (chance(45)) add_git(top);
    if (chance(10)) add_git(scenario_.project);
    if (chance(10)) add_git(kHome);
    scenario_.cwd = chance(20) ? pick(folders_) : scenario_.project;
  }

  /// A link leads to what was there before it, so there are no loops.
  void add_link() {
    std::string path = chance(40) ? scenario_.project : pick(folders_);
    std::string target = pick(chance(35) ? folders_ : paths_);
    if (!missing_.empty() && chance(12)) target = pick(missing_);
    if (chance(50)) target = relative(target, path);
    path += "/" + any_name();
    if (scenario_.tree.contains(path) || scenario_.missing.contains(path)) return;
    add_leaf(path, {Kind::kLink, target});
    links_.push_back(path);
  }

  void add_missing() {
    std::string path = chance(40) ? scenario_.project : pick(folders_);
    for (int depth = chance(25) ? 2 : 1; depth > 0; --depth) {
      path += "/" + any_name();
      if (scenario_.tree.contains(path)) return;
      if (scenario_.missing.insert(path).second) missing_.push_back(path);
    }
  }

  /// Mostly a path close to one that a rule has named, so that rules nest and overlap.
  std::string subject(size_t missing_percent) {
    if (!missing_.empty() && chance(missing_percent)) return pick(missing_);
    if (!links_.empty() && chance(8)) return pick(links_);
    if (subjects_.empty() || chance(45)) return pick(chance(40) ? folders_ : paths_);
    return at_or_below(pick(subjects_));
  }

  std::string at_or_below(const std::string& top) {
    Strings choices{top};
    for (const std::string& path : paths_) {
      if (within(path, top)) choices.push_back(path);
    }
    return pick(choices);
  }

  /// The same path, by way of a link to a folder above it if there is one.
  std::string through_link(const std::string& path) {
    for (const std::string& link : links_) {
      const std::string& target = scenario_.tree.at(link).target;
      if (within(path, target)) return link + path.substr(target.size());
    }
    return path;
  }

  std::string wildcard_for(const std::string& name) {
    const size_t dot = name.rfind('.');
    const bool letter = name[0] >= 'a' && name[0] <= 'z';
    switch (below(7)) {
      case 0:
        return dot == std::string::npos ? "*" : "*" + name.substr(dot);
      case 1:
        return escaped(name.substr(0, 1 + below(2))) + "*";
      case 2:
        return "?" + escaped(name.substr(1));
      case 3:
        return (letter ? "[a-z]" : "*") + escaped(name.substr(1));
      case 4:
        return "{" + escaped(any_name()) + "," + escaped(name) + "}";
      case 5:
        return name.find('[') == std::string::npos ? "*.{pem,db}" : name;
      default:
        return "*" + escaped(name.substr(name.size() - 1));
    }
  }

  /// How a path starts, and the folder that this stands for.
  std::pair<std::string, std::string> anchor_for(const std::string& path) {
    const std::string& start = in_flags_ ? scenario_.cwd : scenario_.project;
    if (chance(10)) return {kRoot, kRoot};
    if (in_flags_) return {".", start};
    if (within(path, start)) return {chance(80) ? "." : "${project}", start};
    if (within(path, kHome)) return {chance(80) ? "~" : "${HOME}", kHome};
    if (within(path, kData)) return {"$DATA", kData};
    return chance(50) ? std::pair(std::string("."), start)
                      : std::pair(std::string("${policy_dir}"), policy_dir_);
  }

  std::string anchored(std::string path, size_t wildcard_percent) {
    if (chance(25)) path = through_link(path);
    auto [text, folder] = anchor_for(path);
    const Strings names = names_in(relative(path, folder));
    const bool wild = chance(wildcard_percent);
    for (const std::string& name : names) {
      // A wildcard among the world's own folders would mostly end in an unreadable project.
      const bool fixed = !wild || name == ".." || folder == kRoot || chance(35);
      folder = name == ".." ? parent_of(folder) : folder + "/" + name;
      if (fixed) {
        text += "/" + escaped(name);
      } else if (&name != &names.back() && chance(40)) {
        text += "/**";
      } else {
        text += "/" + wildcard_for(name);
      }
    }
    if (text.starts_with("./") && text.find('/', 2) != std::string::npos && chance(50) &&
        !text.starts_with("./**")) {
      text.erase(0, 2);
    }
    if (chance(10)) text += "/";
    const bool folder_or_missing =
        !scenario_.tree.contains(path) || scenario_.tree.at(path).kind == Kind::kFolder;
    if (!wild && folder_or_missing && !text.ends_with('/') && chance(15)) text += "/**";
    return text;
  }

  std::string any_depth(const std::string& path) {
    const std::string name = chance(45) ? wildcard_for(name_of(path)) : escaped(name_of(path));
    if (chance(12)) return "**/" + escaped(name_of(parent_of(path))) + "/" + name;
    if (chance(12)) return "**/" + name;
    return chance(15) ? name + "/" : name;
  }

  /// Some policies should be errors, but those test the least.
  [[nodiscard]] bool likely_refused(const std::string& key, const std::string& path) const {
    const bool closes = key != "read" && key != "write";
    return granted_.contains(path) || (closes && within(scenario_.cwd, path)) ||
           (in_flags_ && !closes && scenario_.missing.contains(path));
  }

  Entry grant(const std::string& key) {
    std::string path = key == "scratch" ? pick(folders_) : subject(8);
    for (int tries = 0; tries < 4 && likely_refused(key, path) && chance(90); ++tries) {
      path = pick(folders_);
    }
    granted_.insert(path);
    subjects_.push_back(path);
    const bool missing = scenario_.missing.contains(path);
    Entry entry{anchored(path, missing || key == "scratch" ? 0 : 20)};
    if (missing && !in_flags_ && key != "hide" && chance(85)) {
      (key == "write" && chance(50) ? entry.create : entry.optional) = true;
    }
    return entry;
  }

  Entry restriction(const std::string& key) {
    Strings& earlier = restricted_[key];
    const bool exception = !earlier.empty() && chance(40);
    std::string path = exception ? at_or_below(pick(earlier)) : subject(18);
    if (exception && chance(15) && parent_of(path) != kRoot) path = parent_of(path);
    if (!exception && key == "deny" && within(scenario_.cwd, path)) path = pick(paths_);
    if (!exception) earlier.push_back(path);
    subjects_.push_back(path);
    Entry entry{chance(45) ? any_depth(path) : anchored(path, 35)};
    if (exception) entry.text.insert(0, "!");
    entry.optional = !exception && !in_flags_ && chance(10);
    return entry;
  }

  Table table(size_t size) {
    Table lists;
    granted_.clear();
    for (const std::string key : {"write", "hide", "read", "scratch"}) {
      if (key == "scratch" && (in_flags_ || chance(85))) continue;
      if (key != "hide" && !in_flags_ && chance(4)) {
        lists[key] = {};
      } else if (chance(45)) {
        for (size_t count = 1 + below(size); count > 0; --count) lists[key].push_back(grant(key));
      }
    }
    for (const std::string key : {"deny", "deny_write"}) {
      for (size_t count = below(2 * size + 1); count > 0; --count) {
        lists[key].push_back(restriction(key));
      }
    }
    return lists;
  }

  void add_policy_file() {
    const size_t index = scenario_.files.size();
    policy_dir_ = chance(30) ? pick(folders_) : kRoot;
    PolicyFile file{policy_dir_ + "/p" + std::to_string(index) + ".toml", {}, "", {}};
    scenario_.tree[file.path] = {Kind::kFile, ""};
    for (size_t other = 0; other < index; ++other) {
      if (chance(65)) file.extends.push_back(other);
    }
    if (chance(15)) file.git = pick({"read-only", "commit", "write"});
    Table& common = file.tables[""] = table(2);
    const bool hides = chance(12);
    if (chance(65)) {
      common["write"].push_back({hides ? "." : pick({".", ".", ".", "${repo}", "~", kRoot})});
    }
    if (hides) {
      common["hide"].push_back({chance(70) ? "~" : kRoot});
      common["read"].push_back({scenario_.cwd == scenario_.project ? "." : escaped(scenario_.cwd)});
    }
    for (const char* system : {"linux.", "macos."}) {
      if (chance(15)) file.tables[system] = table(1);
    }
    scenario_.files.push_back(file);
  }

  std::mt19937 random_;
  Scenario scenario_;
  Strings folders_, paths_, links_, missing_, subjects_;
  std::map<std::string, Strings> restricted_;
  /// In the table that is being made.
  std::set<std::string> granted_;
  std::string policy_dir_;
  bool in_flags_ = false;
};

}  // namespace

Scenario generate(uint32_t seed) { return Generator(seed).run(); }
