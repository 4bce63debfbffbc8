#pragma once

#include <string>

#include "linux/ending/quarantine.h"

namespace sbx::bwrap {

/// The texts of one config file.
struct ConfigTexts {
  std::string at_launch;  ///< The host's.
  std::string given;      ///< What the guard last put into the command's copy.
  std::string copy;       ///< What that holds now.
};

/// Makes the command's harmless changes in the host's file `path`, and names the others. It also
/// names what that file has gained meanwhile, if that may run a program.
void carry_back(const RealPath& path, const GitCopy& planned, const ConfigTexts& texts,
                Notices& notices);

/// The text of a regular file, reached through no link.
std::optional<std::string> read_config_text(const std::string& path);

/// unfinished_git.cpp: names each restricted file that git inside could not update, or left out of
/// a commit. `launch` is a ctime.
void name_what_git_missed(const Plan& plan, std::int64_t launch, Notices& notices);

}  // namespace sbx::bwrap
