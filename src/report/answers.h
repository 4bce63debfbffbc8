#pragma once

#include <boost/json/object.hpp>
#include <string>

#include "plan/network.h"
#include "report/output.h"

namespace sbx {

/// What `explain` says of one path or host, in both forms.
struct Explanation {
  std::string text;
  boost::json::object fields;
};

/// One indented line of an explanation's text.
std::string detail_line(const std::string& label, const std::string& text);

/// `given` starts at the current folder.
Explanation explain_path(const Plan& plan, const std::string& given, const Style& style);

/// No name is looked up.
Explanation explain_host(const Plan& plan, const Destination& destination, const Style& style);

}  // namespace sbx
