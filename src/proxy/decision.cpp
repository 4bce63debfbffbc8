#include "proxy/decision.h"

#include "base/json.h"

namespace sbx {

std::string to_json_line(const Decision& decision) {
  const auto or_null = [](const std::string& text) {
    return text.empty() ? json::kNull : json::string(text);
  };
  return json::object({{"host", json::string(decision.host)},
                       {"port", json::number(decision.port)},
                       {"protocol", json::string(decision.protocol)},
                       {"allowed", json::boolean(decision.allowed)},
                       {"reason", json::string(decision.reason)},
                       {"rule", or_null(decision.rule)},
                       {"address", or_null(decision.address)},
                       {"allow_entry", or_null(decision.allow_entry)}}) +
         "\n";
}

}  // namespace sbx
