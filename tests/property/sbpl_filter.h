#pragma once

#include <functional>
#include <map>

#include "property/sbpl_reader.h"

namespace sbpl {

/// What an operation is done to. The keys are filters' names, such as "path", "vnode-type" and
/// "global-name". "remote" and "local" are like "tcp localhost:80", with * for any other host.
using Subject = std::map<std::string, std::string>;
using Filter = std::function<bool(const Subject&)>;

/// Throws Rejected for a filter that is unknown, is malformed, has no meaning for `operation`, or
/// could never match, such as a path with a trailing slash.
Filter compile_filter(const Form& form, const std::string& operation);

}  // namespace sbpl
