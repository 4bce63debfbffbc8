#include "proxy/upstream.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "net/address.h"
#include "net/credential.h"
#include "net/host.h"

namespace sbx {
namespace {

/// The lower-case or else the upper-case `name`, whichever has a value, or "".
std::string spelling_in_use(const Environment& environment, const std::string& name) {
  for (const std::string& spelling : {lowercase(name), name}) {
    if (!trim(value_of(environment, spelling)).empty()) return spelling;
  }
  return "";
}

/// A proxy's URL may leave its scheme out.
bool is_http_url(std::string_view url) {
  return url.find("://") == std::string_view::npos || lowercase(url).starts_with("http://");
}

Upstream parse_url(const std::string& variable, std::string_view url) {
  const std::string fix = "set it to http://[USER:PASSWORD@]HOST:PORT, or unset it for sbx";
  if (!is_http_url(url)) {
    throw Error("$" + variable + " is not an http:// proxy, the only kind sbx goes through", fix);
  }
  if (const size_t end = url.find("://"); end != std::string_view::npos) url.remove_prefix(end + 3);
  Upstream upstream;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::string_view user = url.substr(0, at);
    upstream.authorization = basic_authorization(
        percent_decode(user) + (user.find(':') == std::string_view::npos ? ":" : ""));
    url.remove_prefix(at + 1);
  }
  const std::optional<Destination> server = parse_host_and_port(url.substr(0, url.find('/')), 80);
  if (!server) throw Error("$" + variable + " does not name a proxy's host and port", fix);
  upstream.server = *server;
  return upstream;
}

/// NO_PROXY has no standard, so an entry that cannot be read is skipped, as other programs do.
std::optional<HostPattern> parse_direct_entry(std::string_view entry) {
  if (entry.starts_with('.')) entry.remove_prefix(1);
  try {
    return parse_host_pattern(entry);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Unlike in a policy, a name covers its subdomains too, and every port.
bool covers(const HostPattern& entry, const Destination& destination) {
  if (entry.ports == HostPattern::Ports::kOne && entry.port != destination.port) return false;
  if (entry.kind == HostPattern::Kind::kRange) {
    return destination.address && in_range(*destination.address, entry.range, entry.range_bits);
  }
  return destination.host == entry.name || destination.host.ends_with("." + entry.name);
}

}  // namespace

std::string upstream_refusal(unsigned status) {
  const char* meaning = status == 407 ? ", and wants a login: put USER:PASSWORD@ in its URL" : "";
  return "the host's proxy answered " + std::to_string(status) + meaning;
}

std::optional<Upstream> find_upstream(const Environment& environment, Traffic traffic) {
  const bool plain = traffic == Traffic::kPlainHttp;
  const std::string own = spelling_in_use(environment, plain ? "HTTP_PROXY" : "HTTPS_PROXY");
  const std::string other = spelling_in_use(environment, plain ? "HTTPS_PROXY" : "HTTP_PROXY");
  const std::string all = spelling_in_use(environment, "ALL_PROXY");
  if (own.empty() && all.empty()) return std::nullopt;

  std::string variable = own.empty() ? all : own;
  if (own.empty() && !other.empty() && !is_http_url(trim(environment.at(all)))) variable = other;
  return parse_url(variable, trim(environment.at(variable)));
}

Upstreams::Upstreams(const Environment& environment) {
  std::string list = value_of(environment, "no_proxy");
  if (list.empty()) list = value_of(environment, "NO_PROXY");
  for (const std::string& entry : split(list, ", \t")) {
    if (entry == "*") return;
    if (const auto pattern = parse_direct_entry(entry)) direct_.push_back(*pattern);
  }
  plain_ = find_upstream(environment, Traffic::kPlainHttp);
  tunnel_ = find_upstream(environment, Traffic::kTunnel);
}

const Upstream* Upstreams::choose(const Destination& destination, Traffic traffic) const {
  const std::optional<Upstream>& upstream = traffic == Traffic::kPlainHttp ? plain_ : tunnel_;
  const bool local =
      destination.address ? is_loopback(*destination.address) : is_local_name(destination.host);
  const bool direct = std::any_of(direct_.begin(), direct_.end(), [&](const HostPattern& entry) {
    return covers(entry, destination);
  });
  return upstream && !local && !direct ? &*upstream : nullptr;
}

}  // namespace sbx
