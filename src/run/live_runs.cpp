#include "run/live_runs.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <csignal>
#include <random>

#include "base/files.h"
#include "base/json.h"
#include "base/text.h"
#include "paths/path.h"
#include "run/channel.h"
#include "store/store.h"

namespace sbx {
namespace {

constexpr const char* kRunsFolder = "runs";
constexpr int kRunProtocolVersion = 1;
constexpr size_t kLargestRunMessage = 32 << 20;

/// A socket's address holds only about 100 bytes, so this names the folder by a descriptor.
class SocketName {
 public:
  explicit SocketName(const std::string& path)
      : folder_(open_without_links(parent_of(path), kOpenHandle | O_DIRECTORY)) {
    if (!folder_) throw system_error("open " + quote(parent_of(path)));
    const std::string name = "/proc/self/fd/" + std::to_string(folder_.get()) + "/" + name_of(path);
    address_.sun_family = AF_UNIX;
    name.copy(address_.sun_path, sizeof address_.sun_path - 1);
  }

  [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  Fd folder_;
  sockaddr_un address_{};
};

Fd unix_socket() {
  Fd made(checked(socket(AF_UNIX, SOCK_STREAM, 0), "make a socket"));
  set_inherited(made.get(), Inheritance::kClosedOnExec);
  return made;
}

/// Neither end waits for ever on one that has been stopped.
void limit_waits(const Fd& socket) {
  const timeval timeout{.tv_sec = 5};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(socket.get(), SOL_SOCKET, option, &timeout, sizeof timeout);
  }
}

/// If the other end has gone, or has answered already, the next read shows that.
void send_object(const Fd& socket, json::object message) {
  message["version"] = kRunProtocolVersion;
  const std::string line = json_line(message);
  send(socket.get(), line.data(), line.size(), MSG_NOSIGNAL);
  shutdown(socket.get(), SHUT_WR);
}

/// Returns what `read` makes of the next message.
template <typename Read>
auto receive_object(const Fd& socket, Read read) {
  const std::string line = read_all(socket.get(), kLargestRunMessage);
  try {
    const json::value message = json::parse(line);
    if (message.at("version") != kRunProtocolVersion) {
      throw Error("the run was started by another version of sbx", "use that one's `sbx allow`");
    }
    return read(message.as_object());
  } catch (const Error&) {
    throw;
  } catch (const std::exception&) {
    throw Error("the connection ended without a whole message");
  }
}

std::string text_at(const json::value& object, const char* key) { return text_of(object.at(key)); }

std::vector<std::string> texts_at(const json::value& object, const char* key) {
  std::vector<std::string> texts;
  for (const json::value& item : object.at(key).as_array()) texts.emplace_back(item.as_string());
  return texts;
}

LiveRun state_from(const json::value& reply) {
  if (reply.as_object().contains("error"))
    throw Error(text_at(reply, "error"), text_at(reply, "fix"));
  LiveRun run{.pid = reply.at("pid").to_number<pid_t>(),
              .project = text_at(reply, "project"),
              .added = texts_at(reply, "added")};
  for (const json::value& host : reply.at("refused").as_array()) {
    run.refused.push_back({.target = text_at(host, "target"),
                           .reason = text_at(host, "reason"),
                           .allow_entry = text_at(host, "allow_entry"),
                           .count = host.at("count").to_number<size_t>()});
  }
  return run;
}

/// Nothing if no run is behind the socket any more.
std::optional<LiveRun> ask_run(const std::string& path, const std::vector<std::string>& hosts) {
  const Fd socket = unix_socket();
  limit_waits(socket);
  if (connect(socket.get(), SocketName(path).get(), sizeof(sockaddr_un)) != 0) {
    if (errno == ECONNREFUSED || errno == ENOENT) return std::nullopt;
    throw system_error("connect to " + quote(path));
  }
  Parcel proof;
  proof.add(Role::kPidNamespace, Fd(checked(open(kOwnPidNamespace, O_RDONLY | O_CLOEXEC),
                                            "open " + quote(kOwnPidNamespace))));
  send_parcel(socket, proof);
  send_object(socket, {{"allow", json::array(hosts.begin(), hosts.end())}});
  LiveRun run = receive_object(socket, state_from);
  run.socket = path;
  return run;
}

/// A socket also refuses in the instant before its run listens, so its process must be gone too.
void remove_if_orphaned(const std::string& path) {
  const long pid = std::strtol(name_of(path).c_str(), nullptr, 10);
  if (pid > 0 && kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH) unlink(path.c_str());
}

}  // namespace

std::vector<LiveRun> find_live_runs(const Environment& environment, std::vector<Error>& warnings) {
  const std::optional<Store> store = Store::open_existing(environment);
  if (!store) return {};
  const std::string folder = join_path(store->path(), kRunsFolder);
  std::vector<LiveRun> runs;
  for (const std::string& name : list_folder(folder).or_empty()) {
    const std::string path = join_path(folder, name);
    try {
      if (std::optional<LiveRun> run = ask_run(path, {})) {
        runs.push_back(std::move(*run));
      } else {
        remove_if_orphaned(path);
      }
    } catch (const Error& error) {
      const std::string pid = name.substr(0, name.find('-'));
      warnings.emplace_back("cannot ask run " + pid + ": " + error.message, error.hint);
    }
  }
  return runs;
}

void allow_in(const LiveRun& run, const std::vector<std::string>& hosts) {
  if (!ask_run(run.socket, hosts))
    throw Error("run " + std::to_string(run.pid) + " has just ended");
}

RunSocket listen_as_run(const Environment& environment, pid_t pid) {
  // Containers can share a home, and then a process id alone is not unique.
  const std::string name = std::to_string(pid) + "-" + std::to_string(std::random_device()());
  RunSocket made{.listener = unix_socket(),
                 .path = join_path(Store::open(environment).make_folder(kRunsFolder), name)};
  checked(bind(made.listener.get(), SocketName(made.path).get(), sizeof(sockaddr_un)),
          "make " + quote(made.path));
  checked(listen(made.listener.get(), SOMAXCONN), "listen on " + quote(made.path));
  return made;
}

RunRequest receive_request(const Fd& client) {
  limit_waits(client);
  Fd pid_namespace = receive_parcel(client, "the client").take(Role::kPidNamespace);
  const auto hosts_in = [](const json::value& request) { return texts_at(request, "allow"); };
  return {.pid_namespace = std::move(pid_namespace), .hosts = receive_object(client, hosts_in)};
}

void reply_with(const Fd& client, const LiveRun& state) {
  const auto host_json = [](const RefusedHost& host) {
    return json::object{{"target", host.target},
                        {"reason", host.reason},
                        {"allow_entry", host.allow_entry},
                        {"count", host.count}};
  };
  send_object(client, {{"pid", state.pid},
                       {"project", state.project},
                       {"added", json::array(state.added.begin(), state.added.end())},
                       {"refused", json_array(state.refused, host_json)}});
}

void reply_with(const Fd& client, const Error& error) {
  send_object(client, {{"error", error.message}, {"fix", error.hint}});
}

}  // namespace sbx
