#include "property/built_scenario.h"

namespace fs = std::filesystem;

BuiltScenario::BuiltScenario(const Scenario& scenario) {
  fs::remove(world_.project);
  for (const auto& [path, node] : scenario.tree) {
    if (node.kind == Kind::kFolder) world_.folder(real(path));
    if (node.kind == Kind::kFile) world_.write(real(path), real(content_of(scenario, path)));
    if (node.kind == Kind::kLink) world_.link(real(path), real(node.target));
  }
  world_.cwd = real(scenario.cwd);
  world_.environment["DATA"] = real(kData);
  for (const std::string& word : flag_words(scenario)) world_.flags.push_back(real(word));
}

std::string BuiltScenario::real(const std::string& text) const { return rooted(text, world_.root); }

Result BuiltScenario::sbx(Words command, const Words& rest) const {
  command.insert(command.end(), world_.flags.begin(), world_.flags.end());
  command.insert(command.end(), rest.begin(), rest.end());
  return world_.sbx(command);
}

Tree BuiltScenario::snapshot() const {
  Tree tree{{kRoot, {}}};
  // The sidecar may be removing a placeholder meanwhile.
  std::error_code gone;
  for (fs::recursive_directory_iterator entry(world_.root, gone), end; entry != end;
       entry.increment(gone)) {
    const std::string path = entry->path();
    Node& node = tree[kRoot + path.substr(world_.root.string().size())];
    if (entry->is_symlink(gone)) {
      node = {Kind::kLink, fs::read_symlink(path, gone)};
    } else if (!entry->is_directory(gone)) {
      node = {Kind::kFile, world_.read(path)};
    }
  }
  // The first launch makes the store, with its version and an empty folder for guards' sockets.
  const std::string store = std::string(kHome) + "/.local/state/sbx";
  std::erase_if(tree, [&](const auto& node) { return node.first.starts_with(store + "/guards"); });
  if (tree.erase(store + "/version") == 1) {
    for (const char* name : {"/.local/state/sbx", "/.local/state", "/.local"}) {
      tree.erase(kHome + std::string(name));
    }
  }
  return tree;
}
