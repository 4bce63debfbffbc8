#include "report/answers.h"

#include <algorithm>
#include <functional>

#include "base/json.h"
#include "base/text.h"
#include "paths/resolver.h"
#include "report/advice.h"

namespace sbx {
namespace {

bool is_own_device(const std::string& path) {
  for (const char* name : {"null", "zero", "full", "random", "urandom", "tty", "ptmx"}) {
    if (path == join_path("/dev", name)) return true;
  }
  return false;
}

/// What the command can do with a path, by whatever links it was named.
struct Reach {
  Verdict verdict;
  bool read = false;
  bool write = false;
  bool is_kept = false;  ///< Its writes go to the store.
  bool is_copy = false;  ///< Its writes go to the command's own copy of one of git's files.

  [[nodiscard]] std::string words() const {
    if (!write) return read ? "read only" : "no access";
    if (is_copy) return "read, and write to the command's own copy";
    const bool is_thrown_away = verdict.write() && !verdict.writes_host();
    if (!is_thrown_away) return "read and write";
    if (is_kept) return "read and write, kept apart from the host's";
    return std::string(read ? "read and write" : "not the host's file") +
           ", thrown away afterwards";
  }
};

Reach reach_of(const Plan& plan, const Resolved& file) {
  Verdict verdict = plan.verdict_in_force(file.path);
  for (const Link& link : file.links) {
    // A link that the sandbox does not show leads nowhere, whatever its target allows.
    const Verdict around = plan.verdict_in_force(link.path.parent());
    const bool is_shown =
        around.reads_host() || plan.links.contains(link.path) || is_within(link.path, "/proc");
    if (!is_shown && verdict.read()) verdict = around;
  }
  Reach reach{.verdict = verdict, .read = verdict.read(), .write = verdict.write()};
  reach.is_kept = plan.store.kept_overlays.contains(verdict.grant->path);
  reach.is_copy = reach.read && plan.writes_git_copy(file.path);
  reach.write = reach.write || reach.is_copy;
  const bool is_in_own_folder =
      !verdict.reads_host() && verdict.grant->path != file.path && !is_within(file.path, "/proc");
  if (is_own_device(file.path) || plan.devices.contains(file.path)) {
    reach.read = true;
    reach.write = true;
  } else if (is_in_own_folder) {
    reach.read = reach.write && file.kind == FileKind::kMissing;  // The host's file is not there.
  }
  return reach;
}

/// Clients take loopback past the proxy, so there it is network.connect that counts.
HostVerdict verdict_on_host(const Plan& plan, const Destination& destination) {
  const NetworkPolicy& network = plan.network;
  const Setting<std::uint16_t>* forwarded = entry_for_port(network.connect, destination.port);
  if (is_dialled_inside(destination.host) && forwarded != nullptr) {
    return {.allowed = true, .rule = &forwarded->rule};
  }
  return decide_host(network, destination);
}

std::string line_to_reach(const Destination& destination, const HostVerdict& verdict) {
  if (verdict.rule != nullptr && verdict.rule->key == "network.deny") {
    return "remove that entry: a deny always wins";
  }
  if (is_dialled_inside(destination.host)) {
    return "[network] connect = [" + std::to_string(destination.port) + "]";
  }
  if (verdict.allow_entry.empty()) return "remove that entry: a deny always wins";
  return "[network] allow = [" + string_literal(verdict.allow_entry) + "]";
}

std::string line_to_refuse(const Plan& plan, const Destination& destination,
                           const HostVerdict& verdict) {
  if (mode_of(plan.network) == NetworkMode::kHost) {
    return "[network] allow = [ … ], in place of mode = \"host\"";
  }
  if (verdict.rule != nullptr && verdict.rule->key == "network.connect") return "remove that entry";
  return "[network] deny = [" + string_literal(allow_entry_for(destination)) + "]";
}

}  // namespace

std::string detail_line(const std::string& label, const std::string& text) {
  return "  " + padded(label + ":", 11) + printable(text) + "\n";
}

Explanation explain_path(const Plan& plan, const std::string& given, const Style& style) {
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  const RealPath spelled = disk.locate(join_path(plan.anchors.current_folder, given)).path;
  const Resolved file = disk.resolve(spelled);
  const Reach reach = reach_of(plan, file);
  const Verdict& verdict = reach.verdict;

  const std::string words = reach.read ? style.green(reach.words()) : style.red(reach.words());
  std::string text = style.bold(given) + ": " + words + "\n";
  if (file.path != spelled) text += detail_line("leads to", file.path);
  text += detail_line("because", reason_for(verdict));
  const Verdict later = plan.access.verdict(file.path);
  if (file.kind == FileKind::kMissing && later.rule() != verdict.rule()) {
    text += detail_line("later", "it is missing now; once it exists, " + reason_for(later) +
                                     " applies from the next run");
  }
  json::value left_out;
  if (const auto copy = plan.left_out_keys.find(file.path); copy != plan.left_out_keys.end()) {
    const std::vector<std::string> keys(copy->second.begin(), copy->second.end());
    left_out = json_array(keys, std::identity());
    text += detail_line("instead", "the command reads a copy that sbx makes, with no token in it");
    if (!keys.empty()) {
      text += detail_line("left out", join(keys, ", "));
      text +=
          detail_line("to keep", "[filesystem] deny = [{ path = " + path_entry(plan, file.path) +
                                     R"(, keep_keys = ["KEY"] }])");
    }
  }
  if (!reach.read) {
    const Refusal read{.kind = Refusal::Kind::kRead, .target = file.path};
    text += detail_line("to read", line_to_allow(plan, read, verdict));
  } else if (!reach.write) {
    const bool is_new = file.kind == FileKind::kMissing;
    const Refusal write{.kind = is_new ? Refusal::Kind::kChangeName : Refusal::Kind::kWrite,
                        .target = file.path};
    text += detail_line("to write", line_to_allow(plan, write, verdict));
  }
  if (reach.read && verdict.reads_host()) {
    text += detail_line("to deny", "[filesystem] deny = [" + path_entry(plan, file.path) + "]");
  }
  return {.text = text,
          .fields = json::object({{"path", spelled.str()},
                                  {"read", reach.read},
                                  {"write", reach.write},
                                  {"left_out", left_out},
                                  {"rule", rule_json(verdict.rule())}})};
}

Explanation explain_host(const Plan& plan, const Destination& destination, const Style& style) {
  const HostVerdict verdict = verdict_on_host(plan, destination);
  std::string text = style.bold(to_string(destination)) + ": " +
                     (verdict.allowed ? style.green("allowed") : style.red("refused")) + "\n";
  text +=
      detail_line("because", verdict.rule != nullptr ? describe(*verdict.rule) : verdict.reason);
  const bool needs_proxy = verdict.allowed && is_dialled_inside(destination.host) &&
                           verdict.rule != nullptr && verdict.rule->key == "network.allow";
  if (needs_proxy) {
    text +=
        detail_line("but", "only through the proxy, which clients skip for loopback; for them, " +
                               line_to_reach(destination, verdict));
  }
  text += verdict.allowed ? detail_line("to deny", line_to_refuse(plan, destination, verdict))
                          : detail_line("to allow", line_to_reach(destination, verdict));
  return {.text = text,
          .fields = json::object({{"host", destination.host},
                                  {"port", destination.port},
                                  {"allowed", verdict.allowed},
                                  {"rule", rule_json(verdict.rule)}})};
}

}  // namespace sbx
