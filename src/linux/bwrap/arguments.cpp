#include "linux/bwrap/arguments.h"

#include <algorithm>

#include "base/text.h"
#include "plan/network.h"

namespace sbx::bwrap {
namespace {

/// A tool need not open a file of no size, and so would take a mask for an empty file.
constexpr const char* kNotEmpty = "\n";

using Kind = Mount::Kind;

Option option_for(const Mount& mount, const Plan& plan, const Host& host, const Descriptors& fds) {
  const std::string& path = mount.path;
  const auto bind = [&](const std::string& name) -> Option {
    // By descriptor, a path that is swapped for a link after its check gains nothing.
    if (!host.bind_fd || path == "/" || is_within(path, "/proc")) return {name, mount.source, path};
    return {name + "-fd", std::to_string(fds.for_path(mount.source)), path};
  };
  switch (mount.kind) {
    case Kind::kBind:
    case Kind::kOwnOverlay:
      return bind("--bind");
    case Kind::kBindReadOnly:
      return bind("--ro-bind");
    case Kind::kBindDevice:
      return {"--dev-bind", mount.source, path};
    case Kind::kOverlay:
      return {"--overlay-src", "/proc/self/fd/" + std::to_string(fds.for_path(mount.source)),
              "--tmp-overlay", path};
    case Kind::kTmpfs:
      if (const auto* size = plan.limit(Limit::kTmpSize)) {
        return {"--perms", octal(mount.mode), "--size", std::to_string(size->value), "--tmpfs",
                path};
      }
      return {"--perms", octal(mount.mode), "--tmpfs", path};
    case Kind::kDev:
      return {"--dev", path};
    case Kind::kEmptyDev:
      return {"--tmpfs", path};
    case Kind::kProc:
      return host.shared_proc ? Option{"--bind", path, path} : Option{"--proc", path};
    case Kind::kMessageQueues:
      return {"--mqueue", path};
    case Kind::kMaskFile:
    case Kind::kMaskName:
      // Nothing can be mounted on a file that bwrap makes, as an inner sbx would.
      if (is_on(plan.options.nested)) {
        return {"--ro-bind", "/dev/null", path};  // bwrap adds nodev, so it cannot be opened.
      }
      return {"--perms", "0000", "--ro-bind-data", std::to_string(fds.for_text(kNotEmpty)), path};
    case Kind::kStub:
      if (mount.fake_stat->kind == FileKind::kFolder) return {"--perms", "0000", "--dir", path};
      return {"--perms", "0000", "--file", std::to_string(fds.for_text(kNotEmpty)), path};
    case Kind::kMaskFolder:
      return {"--perms", "0000", "--tmpfs", path, "--remount-ro", path};
    case Kind::kRemountReadOnly:
      return {"--remount-ro", path};
    case Kind::kFolder:
      return {"--perms", octal(mount.mode), "--dir", path};
    case Kind::kFile:
      return {"--perms", octal(mount.mode), "--file",
              std::to_string(fds.for_text(plan.own_files.at(mount.path).text)), path};
    case Kind::kFileOver:
      return {"--ro-bind-data", std::to_string(fds.for_text(mount.source)), path};
    case Kind::kLink:
      return {"--symlink", mount.source, path};
    case Kind::kChmod:
      return {"--chmod", octal(mount.mode), path};
  }
  throw Error("unknown kind of mount");
}

/// The reduced tier's pins: as the guard's, they lie on a second view of the files, which is then
/// covered. bwrap cannot mount on a link, so links stay unpinned.
void add_pins(const Plan& plan, const Setup& setup, std::vector<Option>& options) {
  const std::string work = kWorkFolder;
  PathSet pinned;
  int views = 0;
  // Backwards, so that each path comes before the folders that it is in.
  for (auto bind = setup.by_bwrap.rbegin(); bind != setup.by_bwrap.rend(); ++bind) {
    if (bind->kind != Kind::kBind) continue;
    std::string view;
    for (auto pin = plan.pinned.rbegin(); pin != plan.pinned.rend(); ++pin) {
      const auto& [path, kind] = *pin;
      const bool can_be_moved = kind != FileKind::kLink && is_within(path.parent(), bind->path) &&
                                plan.access.verdict(path).writes_host() &&
                                plan.access.verdict(path.parent()).writes_host();
      if (!can_be_moved || !pinned.insert(path).second) continue;
      if (view.empty()) {
        view = join_path(work, std::to_string(views++));
        options.push_back({"--ro-bind", bind->path, view});
      }
      const std::string point =
          view + path.str().substr(bind->path.is_root() ? 0 : bind->path.str().size());
      options.push_back(kind == FileKind::kFolder ? Option{"--tmpfs", point}
                                                  : Option{"--ro-bind", "/dev/null", point});
    }
  }
  if (views > 0) options.push_back({"--perms", "0000", "--tmpfs", work, "--remount-ro", work});
}

void refuse_too_many(const std::vector<Option>& options, const Setup& setup) {
  constexpr size_t kBwrapsCap = 9000;
  size_t count = kMostCommandArguments + 8;
  for (const Option& option : options) count += option.size();
  if (count <= kBwrapsCap) return;
  throw Error(
      "the policy needs " + std::to_string(setup.by_bwrap.size()) +
          " mounts from bwrap, which takes at most 9,000 arguments",
      "name folders in place of single files; where the guard may mount, masks have no such cap");
}

std::string describe_step(const Mount& mount) {
  if (mount.kind == Kind::kFolder) return "";
  const bool closes = mount.kind != Kind::kBindReadOnly && mount.kind != Kind::kRemountReadOnly;
  return (closes ? "#   mask " : "#   read-only ") + shell_word(mount.path) + "\n";
}

std::string describe_guard(const Plan& plan, const Setup& setup) {
  std::string text = "# From outside, the guard then does this:\n";
  if (plan.network_plan.direct_connections)
    text += "#   redirect connections and DNS to the proxy\n";
  if (setup.guard_adds_devices) text += "#   fill /dev, and cover the host's\n";
  for (const auto& [path, kind] : plan.pinned) text += "#   pin " + shell_word(path) + "\n";
  for (const Mount& mount : setup.by_guard) text += describe_step(mount);
  return text;
}

std::string describe_own_overlays(const Plan& plan, const Setup& setup) {
  std::string text;
  if (!plan.store.draft.empty()) {
    text += "# First sbx lays the draft " + plan.store.draft + " over " +
            shell_word(plan.anchors.project) + "\n";
  }
  for (const Mount& mount : setup.by_bwrap) {
    if (mount.kind != Kind::kOwnOverlay) continue;
    const bool is_kept = plan.store.kept_overlays.contains(mount.path);
    text += std::string("# First sbx mounts ") + (is_kept ? "a kept" : "an") + " overlay on " +
            shell_word(mount.path) + "\n";
  }
  return text;
}

/// Above the range from which the kernel picks ports, and clear of the forwarded ones. The port
/// after it is sbx's too.
std::uint16_t free_proxy_port(const NetworkPolicy& network) {
  std::set<int> taken;
  for (const auto& port : network.connect) taken.insert(port.value);
  for (const auto& port : network.listen) taken.insert(port.value);
  std::uint16_t port = 61080;
  while (taken.contains(port) || taken.contains(port + 1)) ++port;
  return port;
}

std::vector<OwnFolder> own_folders(const Environment& environment) {
  std::vector<OwnFolder> folders{{.path = "/tmp", .access = Access::kScratch},
                                 {.path = "/dev/shm", .access = Access::kScratch},
                                 {.path = "/run"},
                                 {.path = "/dev", .takes_rules = false},
                                 {.path = "/proc", .takes_rules = false}};
  // Programs expect to write to their runtime folder, and the host's is not there.
  const std::string runtime = value_of(environment, "XDG_RUNTIME_DIR");
  if (!runtime.starts_with("/run/user/")) return folders;
  if (Resolver(Resolver::OnLockedFolder::kRecord).resolve(runtime).path == runtime) {
    folders.push_back({.path = runtime, .access = Access::kScratch});
  }
  return folders;
}

}  // namespace

std::vector<Option> options_for(const Plan& plan, const Host& host, const Setup& setup,
                                const Descriptors& descriptors) {
  std::vector<Option> options{
      {"--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"},
      {"--cap-drop", "ALL"}};
  if (mode_of(plan.network) != NetworkMode::kHost) options[0].emplace_back("--unshare-net");
  // Root needs this one to map itself into a further user namespace.
  if (host.root && is_on(plan.options.nested)) {
    options.push_back({"--cap-add", "CAP_SETFCAP"});
  }
  if (plan.dies_with_parent()) options.push_back({"--die-with-parent"});
  if (setup.new_session) options.push_back({"--new-session"});
  options.push_back({"--seccomp", std::to_string(descriptors.for_filter())});
  for (const Mount& mount : setup.by_bwrap) {
    if (mount.kind == Kind::kRemountReadOnly && mount.path == "/dev" && !host.guard_mounts()) {
      add_pins(plan, setup, options);
    }
    options.push_back(option_for(mount, plan, host, descriptors));
  }
  // A folder that PID 1 had entered before the guard's mounts would lead past them.
  options.push_back({"--chdir", "/"});
  refuse_too_many(options, setup);
  return options;
}

std::string describe_launch(const Plan& plan, const Host& host, const Setup& setup) {
  const Command command = plan.command.arguments.empty()
                              ? Command{.program = "COMMAND", .arguments = {"COMMAND"}}
                              : plan.command;
  int last_fd = 2;
  const auto next = [&](auto&&...) { return ++last_fd; };
  std::vector<Option> lines =
      options_for(plan, host, setup, {.for_path = next, .for_text = next, .for_filter = next});
  Option& tail = lines.emplace_back(Option{"--", "/proc/self/fd/" + std::to_string(next())});
  tail.insert(tail.end(), {"--stage", std::to_string(next())});
  tail.insert(tail.end(), command.arguments.begin(), command.arguments.end());

  std::string text = describe_own_overlays(plan, setup) + shell_word(host.bwrap);
  for (const Option& line : lines) {
    text += " \\\n ";
    for (const std::string& word : line) text += " " + shell_word(word);
  }
  text += "\n";
  if (host.guard_mounts()) text += describe_guard(plan, setup);
  text += "# Inside, sbx then does this and becomes " + shell_word(command.program) + ":\n";
  if (has_landlock_domain(plan, host)) text += "#   apply Landlock\n";
  text += "#   chdir " + shell_word(plan.working_folder) + "\n";
  return text;
}

Capabilities Translator::capabilities(const BackendRequest& request) {
  if (request.policy.bwrap) {
    host_.bwrap = expand_one(request.anchors, request.policy, *request.policy.bwrap);
  }
  return {
      .system = System::kLinux,
      .program = {.path = host_.bwrap},
      .own_folders = own_folders(request.anchors.environment),
      .system_paths = {"/run/current-system", "/run/opengl-driver"},  // NixOS's programs.
      .own_files_folder = RealPath::vouched(kOwnFolder),
      .nested_files_folder = RealPath::vouched("/run/.sbx"),
      .own_loopback = true,
      .dies_with_parent_by_default = true,
      .forwarding_needs_sidecar = true,
      .masks_take_fake_stat = host_.guard_mounts(),
      .redirects_connections = host_.guard_mounts(),
      .no_overlay = host_.overlay ? "" : "an overlay needs bubblewrap 0.11 or later",
      .no_watch = host_.guard_mounts() ? "" : "this host does not let the guard mount in a sandbox",
      .proxy_port = free_proxy_port(request.policy.network)};
}

std::vector<std::string> Translator::weaknesses(const Plan& plan) const {
  return bwrap::weaknesses(plan, host_);
}

std::string Translator::describe(const Plan& plan) const {
  return describe_launch(plan, host_, set_up(plan, host_, Purpose::kRun, {}));
}

void Translator::start(const Plan& /*plan*/, const SidecarRequest& /*sidecar*/) {
  throw Error("a Linux sandbox can only be described on this system");
}

}  // namespace sbx::bwrap
