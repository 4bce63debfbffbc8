#include "report/inside.h"

#include <netinet/in.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/parse.hpp>

#include "base/files.h"
#include "base/json.h"
#include "base/loopback.h"
#include "base/text.h"
#include "linux/host.h"
#include "report/overview.h"

namespace sbx {
namespace {

constexpr const char* kDescriptionName = "sandbox.json";
constexpr int kDescriptionVersion = 1;
constexpr const char* kUnseenPolicy = "a policy outside";

bool can_see(const Plan& plan, const RealPath& path) {
  return plan.access.verdict(path).read() || plan.access.verdict(path.parent()).reads_host();
}

/// A written entry may list other names than the one that it is asked about, and its file has a
/// name too. So of a policy that the command cannot read, only the key is told.
json::value rule_to_tell(const Verdict& verdict, const Plan& plan, const Policy& policy) {
  const Rule* rule = verdict.rule();
  json::value told = rule_json(rule);
  if (rule == nullptr || rule->kind == Rule::Kind::kBuiltin) return told;
  const bool is_readable = std::ranges::any_of(policy.origins, [&](const Origin& origin) {
    return rule->is_written() && !origin.real_path.empty() &&
           origin.text == rule->position.source->text &&
           plan.access.verdict(RealPath::vouched(origin.real_path)).reads_host();
  });
  if (is_readable) return told;
  if (rule->position.line > 0) told.as_object()["file"] = kUnseenPolicy;
  told.as_object()["line"] = 0;
  if (rule->entry.find_first_of("{/") != std::string::npos) told.as_object()["entry"] = "…";
  return told;
}

json::array paths_to_tell(const Plan& plan, const Policy& policy) {
  json::array paths;
  json::value tree = access_tree_json(plan);
  for (json::value& branch : tree.as_array()) {
    const RealPath path = RealPath::vouched(text_of(branch.at("path")));
    if (!can_see(plan, path)) continue;
    branch.as_object()["rule"] = rule_to_tell(plan.access.verdict(path), plan, policy);
    paths.push_back(std::move(branch));
  }
  return paths;
}

json::array policies_to_tell(const Plan& plan, const Policy& policy) {
  json::array names;
  for (const Origin& origin : policy.origins) {
    if (origin.kind == Origin::Kind::kFlags) continue;
    const bool is_seen =
        !origin.real_path.empty() && can_see(plan, RealPath::vouched(origin.real_path));
    const std::string file = is_seen ? origin.real_path : kUnseenPolicy;
    names.emplace_back(origin.kind == Origin::Kind::kBuiltin ? origin.builtin : file);
  }
  return names;
}

json::object network_to_tell(const Plan& plan) {
  const NetworkPolicy& network = plan.network;
  const auto value = [](const Setting<std::uint16_t>& port) { return port.value; };
  std::set<std::string> hosts;
  for (const Setting<HostPattern>& host : network.allow) hosts.insert(host.rule.entry);
  const char* open_mode = mode_of(network) == NetworkMode::kHost ? "host" : "allowlist";
  return {{"mode", mode_of(network) == NetworkMode::kNone ? "none" : open_mode},
          {"proxy_port", plan.capabilities.proxy_port},
          {"allow", json_array(hosts, std::identity())},
          {"connect", json_array(network.connect, value)},
          {"listen", json_array(network.listen, value)}};
}

json::array credentials_to_tell(const Plan& plan) {
  json::array credentials;
  for (const PlannedCredential& credential : plan.network_plan.credentials) {
    if (!credential.held) continue;
    const auto text = [](const RequestPattern& request) { return request.text; };
    credentials.push_back(json::object(
        {{"name", credential.name}, {"requests", json_array(credential.held->requests, text)}}));
  }
  return credentials;
}

std::string joined_items(const json::value& list, const char* separator = ", ") {
  std::vector<std::string> words;
  for (const json::value& item : list.as_array()) {
    words.push_back(item.is_string() ? text_of(item) : std::to_string(item.to_number<int>()));
  }
  return join(words, separator);
}

std::string told_reason(const json::value& rule) {
  if (rule.is_null()) return "the baseline";
  const int line = rule.at("line").to_number<int>();
  return text_of(rule.at("key")) + " " + string_literal(text_of(rule.at("entry"))) + " (" +
         text_of(rule.at("file")) + (line > 0 ? ":" + std::to_string(line) : "") + ")";
}

/// Whether `path` is one of the folders that sbx puts in place of the hidden `top`, on the way to
/// what it shows. Unlike a folder that was added, none of those has a write bit.
bool stands_in_for_hidden(Resolver& disk, RealPath path, const std::string& top) {
  for (; is_within(path, top) && !path.is_root(); path = path.parent()) {
    const FileStatus status = disk.status(path);
    if (status.kind != FileKind::kFolder || (status.mode & 0222) != 0) return false;
  }
  return true;
}

/// Whether a server listens on the sandbox's loopback. It makes no connection.
bool is_served_inside(std::uint16_t port) {
  const Fd probe = tcp_socket(AF_INET);
  const int on = 1;
  setsockopt(probe.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_port = htons(port);
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 &&
         errno == EADDRINUSE;
}

}  // namespace

void add_description(Plan& plan, const Policy& policy, pid_t pid) {
  const Capabilities& host = plan.capabilities;
  if (host.system != System::kLinux) return;
  const bool has_guard = !plan.sidecar_reasons.empty() && !bwrap::inside_sbx();
  const json::object description{
      {"version", kDescriptionVersion},
      {"run", pid},
      {"project", can_see(plan, plan.anchors.project) ? plan.anchors.project.str() : ""},
      {"policies", policies_to_tell(plan, policy)},
      {"paths", paths_to_tell(plan, policy)},
      {"network", network_to_tell(plan)},
      {"credentials", credentials_to_tell(plan)},
      {"can_add", json::object({{"hosts", has_guard && takes_allow(plan)},
                                {"ports", has_guard},
                                {"folders", has_guard && host.no_watch.empty()}})}};
  // A sandbox that the command makes may have a /dev of its own.
  const std::optional<RealPath>& nested = host.nested_files_folder;
  const bool uses_nested = is_on(plan.options.nested) && nested &&
                           plan.access.verdict(*nested).grant->access == Access::kPrivate;
  plan.own_files[(uses_nested ? *nested : host.own_files_folder).child(kDescriptionName)] = {
      .text = json_line(description)};
}

std::optional<OwnSandbox> OwnSandbox::find() {
  constexpr size_t kLargestFile = 64 << 20;
  for (const char* folder : {bwrap::kOwnFolder, "/run/.sbx"}) {
    const std::string text =
        read_file(join_path(folder, kDescriptionName), kLargestFile).best_effort();
    if (text.empty()) continue;
    json::value description = json::parse(text);
    if (description.at("version") != kDescriptionVersion) {
      throw Error("this sandbox was made by another version of sbx", "run that one's `explain`");
    }
    return OwnSandbox(std::move(description.as_object()));
  }
  return std::nullopt;
}

Explanation OwnSandbox::overview(const Style& style) const {
  const auto heading = [&](const std::string& title, const std::string& summary) {
    return style.bold(title) + (summary.empty() ? "" : ": " + printable(summary)) + "\n";
  };
  std::string text = heading("This sandbox, as it was launched", "");
  text += heading("Project", text_of(description_.at("project")));
  text += heading("Policies", joined_items(description_.at("policies"))) + heading("Files", "");
  for (const json::value& entry : description_.at("paths").as_array()) {
    text += "  " + padded(text_of(entry.at("access")), 9) + printable(text_of(entry.at("path"))) +
            style.dim("  " + told_reason(entry.at("rule"))) + "\n";
  }
  const json::value& network = description_.at("network");
  text += heading("Network", text_of(network.at("mode")));
  for (const char* key : {"allow", "connect", "listen"}) {
    const std::string items = joined_items(network.at(key));
    if (!items.empty()) text += detail_line(key, items);
  }
  for (const json::value& credential : description_.at("credentials").as_array()) {
    const std::string requests = joined_items(credential.at("requests"));
    text += heading("Credential", text_of(credential.at("name")) + ", as a placeholder" +
                                      (requests.empty() ? "" : ", only for " + requests));
  }
  text += heading("For more, the user can do this outside the sandbox", "");
  text += detail_line("a folder", line_for("folders", "--read", "PATH"));
  text += detail_line("a host", line_for("hosts", "", "HOST"));
  text += detail_line("a port", line_for("ports", "--connect", "PORT"));
  text += detail_line("a server", line_for("ports", "--listen", "PORT"));
  return {.text = text, .fields = description_};
}

const json::value& OwnSandbox::entry_for(const std::string& path) const {
  // Each folder comes before what is in it, and "/" is the first.
  const json::array& paths = description_.at("paths").as_array();
  const auto holds_it = [&](const json::value& one) {
    return is_within(path, text_of(one.at("path")));
  };
  const auto nearest = std::find_if(paths.rbegin(), paths.rend(), holds_it);
  static const json::value hidden{
      {"path", "/"}, {"access", "hidden"}, {"read", false}, {"write", false}, {"rule", nullptr}};
  return nearest == paths.rend() ? hidden : *nearest;
}

std::string OwnSandbox::line_for(const char* kind, const std::string& flag,
                                 const std::string& value) const {
  if (!description_.at("can_add").at(kind).as_bool()) {
    return "start the run again with " + (flag.empty() ? "--allow-host" : flag) + " " +
           shell_word(value);
  }
  return "sbx allow " + (flag.empty() ? "" : flag + " ") + shell_word(value) + " --run " +
         std::to_string(description_.at("run").to_number<pid_t>());
}

Explanation OwnSandbox::explain_path(const std::string& given, const Style& style) const {
  Resolver disk(Resolver::OnLockedFolder::kRecord);
  const RealPath spelled = disk.locate(join_path(current_folder(), given)).path;
  const Resolved file = disk.resolve(spelled);
  const json::value& entry = entry_for(file.path);
  const std::string kind = text_of(entry.at("access"));
  // The kernel has the last word, since a folder may have been added, or a later file denied.
  const RealPath existing = disk.nearest_existing(file.path);
  const bool is_own = kind == "scratch" || kind == "private";
  const bool may_be_hosts = is_own && existing != file.path && !is_within(file.path, "/proc");
  const auto is_hidden = [&](const RealPath& path) {
    const json::value& around = entry_for(path);
    return around.at("access") == "hidden" &&
           stands_in_for_hidden(disk, path, text_of(around.at("path")));
  };
  const bool reads = access(existing.c_str(), R_OK) == 0 && !is_hidden(existing) &&
                     !(may_be_hosts && kind == "private");
  const bool writes = access(existing.c_str(), W_OK) == 0;
  const bool is_masked = (disk.status(existing).mode & 0666) == 0;
  const bool is_denied =
      !reads && (kind == "denied" || (kind != "hidden" && !is_own && is_masked) ||
                 disk.status(existing).kind == FileKind::kFile);

  std::string words = writes ? "read and write" : "read only";
  if (writes && (is_own || kind == "overlay")) words += ", kept apart from the host's";
  std::string text =
      style.bold(given) + ": " + (reads ? style.green(words) : style.red("no access")) + "\n";
  if (file.path != spelled) text += detail_line("leads to", file.path);
  std::string reason = told_reason(entry.at("rule"));
  if (is_own && entry.at("rule").is_null())
    reason += ": the sandbox has its own " + text_of(entry.at("path"));
  const bool was_readable = entry.at("read").as_bool();
  if (reads && !was_readable) reason = "it was added with `sbx allow`, or is a copy without tokens";
  if (!reads && was_readable && !is_own)
    reason = "its mode, or a rule that has covered it since the launch";
  if (is_denied && kind == "hidden") reason = "a deny, in a folder that was added with `sbx allow`";
  text += detail_line("because", reason);

  const bool is_restricted = entry.at("rule").is_object() &&
                             entry.at("rule").at("key") != "filesystem.read" && kind == "read";
  if (is_denied || (reads && !writes && is_restricted)) {
    text += detail_line("to allow",
                        "nothing lifts a restriction during a run; outside, `sbx explain` with the "
                        "run's flags says what would");
  } else if (!reads || may_be_hosts) {
    text +=
        detail_line("to read", "if the host has it, ask the user to do this outside the sandbox:");
    text += "    " + line_for("folders", "--read", file.path) + "\n";
  } else if (!writes) {
    // A file is often saved by a rename, which takes its folder. But that may be all of home.
    const bool takes_folder =
        disk.status(existing).kind == FileKind::kFile && !is_hidden(existing.parent());
    text += detail_line("to write", "ask the user to start the run again with --write " +
                                        shell_word(takes_folder ? existing.parent() : existing));
  }
  return {.text = text,
          .fields = json::object({{"path", spelled.str()},
                                  {"read", reads},
                                  {"write", writes},
                                  {"left_out", nullptr},
                                  {"rule", entry.at("rule")}})};
}

HostAnswer OwnSandbox::answer_for(const Destination& destination) const {
  const json::value& network = description_.at("network");
  if (network.at("mode") == "host") {
    return {.allowed = true, .reason = "the policy gives the host's network"};
  }
  if (is_dialled_inside(destination.host)) {
    const json::array& ports = network.at("connect").as_array();
    if (std::ranges::count(ports, json::value(destination.port)) > 0) {
      return {.allowed = true, .reason = "it is in network.connect"};
    }
    if (is_served_inside(destination.port)) {
      return {.allowed = true,
              .reason = "a server inside has that port, or `sbx allow` has added it"};
    }
    return {.reason = "the sandbox has its own loopback"};
  }
  if (network.at("mode") == "none") {
    return {.reason = "the policy gives no network", .allow_entry = allow_entry_for(destination)};
  }
  return ask_proxy_about(destination, network.at("proxy_port").to_number<std::uint16_t>());
}

Explanation OwnSandbox::explain_host(const Destination& destination, const Style& style) const {
  const HostAnswer answer = answer_for(destination);
  std::string text = style.bold(to_string(destination)) + ": " +
                     (answer.allowed ? style.green("allowed") : style.red("refused")) + "\n" +
                     detail_line("because", answer.reason);
  const auto ask_user = [&](const char* label, const std::string& line) {
    text +=
        detail_line(label, "ask the user to do this outside the sandbox:") + "    " + line + "\n";
  };
  const std::string port = std::to_string(destination.port);
  if (is_dialled_inside(destination.host) && description_.at("network").at("mode") != "host") {
    if (!answer.allowed) ask_user("to reach the host's", line_for("ports", "--connect", port));
    ask_user("to publish its own", line_for("ports", "--listen", port));
  } else if (!answer.allow_entry.empty()) {
    ask_user("to allow", line_for("hosts", "", answer.allow_entry));
  }
  return {.text = text,
          .fields = json::object({{"host", destination.host},
                                  {"port", destination.port},
                                  {"allowed", answer.allowed},
                                  {"rule", nullptr}})};
}

}  // namespace sbx
