#pragma once

#include <sstream>
#include <string>

/// The commands that the end of a run gives for the user to paste, one to a line.
inline std::string fixes_in(const std::string& messages) {
  const std::string label = "  fix: ";
  std::string commands;
  std::istringstream lines(messages);
  for (std::string line; std::getline(lines, line);) {
    const size_t colon = line.find(": ", label.size());
    if (line.starts_with(label) && colon != std::string::npos)
      commands += line.substr(colon + 2) + "\n";
  }
  return commands;
}
