#include "property/scenario.h"

#include <iomanip>
#include <sstream>

namespace {

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string shell_word(const std::string& text) {
  const std::string word = rooted("'" + replaced(text, "'", "'\\''") + "'", "'$W'");
  return word.substr(text.starts_with(kRoot) ? 2 : 0);
}

void write_entry(std::ostream& out, const Entry& entry) {
  if (!entry.optional && !entry.create) {
    out << std::quoted(entry.text);
    return;
  }
  out << "{ path = " << std::quoted(entry.text) << (entry.create ? ", create" : ", optional")
      << " = true }";
}

}  // namespace

std::vector<std::string> names_in(const std::string& path) {
  std::vector<std::string> names;
  std::istringstream text(path);
  for (std::string name; std::getline(text, name, '/');) {
    if (!name.empty() && name != ".") names.push_back(name);
  }
  return names;
}

std::string policy_text(const Scenario& scenario, const PolicyFile& file) {
  std::ostringstream out;
  if (!file.extends.empty()) {
    out << "extends = [";
    for (const size_t index : file.extends) out << std::quoted(scenario.files[index].path) << ", ";
    out << "]\n";
  }
  for (const auto& [system, table] : file.tables) {
    if (table.empty() && (!system.empty() || file.git.empty())) continue;
    out << "[" << system << "filesystem]\n";
    if (system.empty() && !file.git.empty()) out << "git = " << std::quoted(file.git) << "\n";
    for (const auto& [key, entries] : table) {
      out << key << " = [";
      for (const Entry& entry : entries) {
        if (&entry != entries.data()) out << ", ";
        write_entry(out, entry);
      }
      out << "]\n";
    }
  }
  return out.str();
}

std::string content_of(const Scenario& scenario, const std::string& path) {
  for (const PolicyFile& file : scenario.files) {
    if (file.path == path) return "# " + name_of(path) + "\n" + policy_text(scenario, file);
  }
  if (path.ends_with("/.git/HEAD")) return "ref: refs/heads/main\n";
  return "# " + path.substr(kRoot.size()) + "\n";
}

std::vector<std::string> flag_words(const Scenario& scenario) {
  std::vector<std::string> words;
  if (scenario.cwd != scenario.project) words = {"--project", scenario.project};
  for (const size_t index : scenario.named) {
    words.insert(words.end(), {"-p", scenario.files[index].path});
  }
  for (const auto& [key, entries] : scenario.flags) {
    for (const Entry& entry : entries) {
      words.insert(words.end(), {"--" + replaced(key, "_", "-"), entry.text});
    }
  }
  return words;
}

std::string rooted(std::string text, const std::string& root) {
  return replaced(std::move(text), kRoot, root);
}

std::string shell_script(const Scenario& scenario) {
  std::string folders = "mkdir -p";
  std::string rest;
  for (const auto& [path, node] : scenario.tree) {
    if (node.kind == Kind::kFolder) {
      folders += " " + shell_word(path);
    } else if (node.kind == Kind::kLink) {
      rest += "ln -s " + shell_word(node.target) + " " + shell_word(path) + "\n";
    } else {
      rest +=
          "printf %s " + shell_word(content_of(scenario, path)) + " >" + shell_word(path) + "\n";
    }
  }
  rest += "export HOME=" + shell_word(kHome) + " DATA=" + shell_word(kData) + "; cd " +
          shell_word(scenario.cwd) + "\nset --";
  for (const std::string& word : flag_words(scenario)) rest += " " + shell_word(word);
  return "W=$PWD\n" + folders + "\n" + rest + "\n";
}
