#include "run/live_runs.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <boost/json/value_to.hpp>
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

constexpr time_t kSecondsToAnswer = 5;
constexpr int kRunProtocolVersion = 1;
constexpr size_t kLargestRunMessage = 32 << 20;

const char* folder_for(RunSocket::Of owner) {
  return owner == RunSocket::Of::kProxy ? "runs" : "guards";
}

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
void limit_waits(const Fd& socket, time_t seconds) {
  const timeval timeout{.tv_sec = seconds};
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

/// An empty list if there is none.
template <typename Item>
std::vector<Item> items_at(const json::value& object, const char* key) {
  const json::value* list = object.as_object().if_contains(key);
  return list == nullptr ? std::vector<Item>() : json::value_to<std::vector<Item>>(*list);
}

Addition addition_in(const json::value& message) {
  return {.read = items_at<std::string>(message, "read"),
          .connect = items_at<std::uint16_t>(message, "connect"),
          .listen = items_at<std::uint16_t>(message, "listen")};
}

json::object as_object(const Addition& addition) {
  return {{"read", json_array(addition.read, std::identity())},
          {"connect", json_array(addition.connect, std::identity())},
          {"listen", json_array(addition.listen, std::identity())}};
}

LiveRun state_from(const json::value& reply) {
  const json::object& fields = reply.as_object();
  if (fields.contains("error")) throw Error(text_at(reply, "error"), text_at(reply, "fix"));
  LiveRun run{.pid = reply.at("pid").to_number<pid_t>(),
              .project = text_at(reply, "project"),
              .added = items_at<std::string>(reply, "added"),
              .words = items_at<std::string>(reply, "words"),
              .lacking = addition_in(reply)};
  if (fields.contains("started_in")) run.started_in = text_at(reply, "started_in");
  if (fields.contains("more_refused"))
    run.more_refused = reply.at("more_refused").to_number<size_t>();
  for (const json::value& host : reply.at("refused").as_array()) {
    run.refused.push_back({.target = text_at(host, "target"),
                           .reason = text_at(host, "reason"),
                           .allow_entry = text_at(host, "allow_entry"),
                           .count = host.at("count").to_number<size_t>()});
  }
  return run;
}

/// Nothing if no run is behind the socket any more. `descriptors` are sent, and then replaced by
/// those of a guard's reply.
std::optional<LiveRun> ask_run(const std::string& path, json::object request, Parcel& descriptors) {
  // A guard scans a folder before it answers.
  constexpr time_t kSecondsToAdd = 600;
  const Fd socket = unix_socket();
  limit_waits(socket, request.contains("prepared") ? kSecondsToAdd : kSecondsToAnswer);
  if (connect(socket.get(), SocketName(path).get(), sizeof(sockaddr_un)) != 0) {
    if (errno == ECONNREFUSED || errno == ENOENT) return std::nullopt;
    throw system_error("connect to " + quote(path));
  }
  descriptors.add(Role::kPidNamespace, Fd(checked(open(kOwnPidNamespace, O_RDONLY | O_CLOEXEC),
                                                  "open " + quote(kOwnPidNamespace))));
  send_parcel(socket, descriptors);
  request.emplace("allow", json::array());
  send_object(socket, std::move(request));
  try {
    const bool is_guard = name_of(parent_of(path)) == folder_for(RunSocket::Of::kGuard);
    if (is_guard) descriptors = receive_parcel(socket, "the run");
    return receive_object(socket, state_from);
  } catch (const Error&) {
    if (examine(path).is_absent()) return std::nullopt;  // It has ended meanwhile.
    throw;
  }
}

LiveRun ask_live_run(const LiveRun& run, const std::string& path, json::object request,
                     Parcel& descriptors) {
  std::optional<LiveRun> reply = ask_run(path, std::move(request), descriptors);
  if (reply) return std::move(*reply);
  throw Error("run " + std::to_string(run.pid) + " has just ended", "`sbx allow` lists the others");
}

/// A socket also refuses in the instant before its run listens, so its process must be gone too.
void remove_if_orphaned(const std::string& path) {
  const long pid = std::strtol(name_of(path).c_str(), nullptr, 10);
  if (pid > 0 && kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH) unlink(path.c_str());
}

/// Adds what the socket at `path` told to the entry for its run.
void add_answer(std::vector<LiveRun>& runs, LiveRun answer, const std::string& path,
                RunSocket::Of owner) {
  const bool is_guard = owner == RunSocket::Of::kGuard;
  const auto same = std::ranges::find_if(runs, [&](const LiveRun& run) {
    return is_guard && run.guard_socket.empty() && run.pid == answer.pid;
  });
  if (same == runs.end()) {
    (is_guard ? answer.guard_socket : answer.proxy_socket) = path;
    return runs.push_back(std::move(answer));
  }
  same->added.insert(same->added.end(), answer.added.begin(), answer.added.end());
  same->started_in = answer.started_in;
  same->words = answer.words;
  same->guard_socket = path;
}

}  // namespace

std::vector<LiveRun> find_live_runs(const Environment& environment, Refusals refusals,
                                    std::vector<Error>& warnings) {
  const std::optional<Store> store = Store::open_existing(environment);
  if (!store) return {};
  std::vector<LiveRun> runs;
  for (const RunSocket::Of owner : {RunSocket::Of::kProxy, RunSocket::Of::kGuard}) {
    const std::string folder = join_path(store->path(), folder_for(owner));
    for (const std::string& name : list_folder(folder).or_empty()) {
      const std::string path = join_path(folder, name);
      try {
        Parcel descriptors;
        const json::object request{{"brief", refusals == Refusals::kLeftOut}};
        if (std::optional<LiveRun> answer = ask_run(path, request, descriptors)) {
          add_answer(runs, std::move(*answer), path, owner);
        } else {
          remove_if_orphaned(path);
        }
      } catch (const Error& error) {
        const std::string pid = name.substr(0, name.find('-'));
        warnings.emplace_back("cannot ask run " + pid + ": " + error.message, error.hint);
      }
    }
  }
  return runs;
}

void allow_in(const LiveRun& run, const std::vector<std::string>& hosts) {
  Parcel descriptors;
  ask_live_run(run, run.proxy_socket,
               {{"allow", json_array(hosts, std::identity())}, {"brief", true}}, descriptors);
}

Addition propose_addition(const LiveRun& run, const Addition& wanted, Parcel& handles) {
  return ask_live_run(run, run.guard_socket, as_object(wanted), handles).lacking;
}

void complete_addition(const LiveRun& run, const Addition& lacking, Parcel trees) {
  json::object request = as_object(lacking);
  request["prepared"] = true;
  ask_live_run(run, run.guard_socket, std::move(request), trees);
}

RunSocket::RunSocket(const Environment& environment, pid_t pid, Of owner)
    // Containers can share a home, and then a process id alone is not unique.
    : listener(unix_socket()),
      name_(std::to_string(pid) + "-" + std::to_string(std::random_device()())) {
  const std::optional<Store> store = Store::open_existing(environment);
  if (!store) throw Error("there is no store");
  const std::string path = join_path(store->make_folder(folder_for(owner)), name_);
  folder_ = open_folder(parent_of(path));
  if (owner == Of::kGuard) checked(fcntl(listener.get(), F_SETFL, O_NONBLOCK), "make a socket");
  checked(bind(listener.get(), SocketName(path).get(), sizeof(sockaddr_un)), "make " + quote(path));
  checked(listen(listener.get(), SOMAXCONN), "listen on " + quote(path));
}

RunSocket::~RunSocket() { unlinkat(folder_.get(), name_.c_str(), 0); }

RunRequest receive_request(const Fd& client) {
  limit_waits(client, kSecondsToAnswer);
  RunRequest request{.descriptors = receive_parcel(client, "the client")};
  request.pid_namespace = request.descriptors.take(Role::kPidNamespace);
  receive_object(client, [&](const json::object& message) {
    request.hosts = items_at<std::string>(message, "allow");
    request.wanted = addition_in(message);
    request.is_prepared = message.contains("prepared");
    if (message.contains("brief") && message.at("brief") == true)
      request.refusals = Refusals::kLeftOut;
  });
  return request;
}

void reply_with(const Fd& client, const LiveRun& state) {
  const auto host_json = [](const RefusedHost& host) {
    return json::object{{"target", host.target},
                        {"reason", host.reason},
                        {"allow_entry", host.allow_entry},
                        {"count", host.count}};
  };
  json::object reply = as_object(state.lacking);
  reply.insert({{"pid", state.pid},
                {"project", state.project},
                {"added", json_array(state.added, std::identity())},
                {"refused", json_array(state.refused, host_json)},
                {"more_refused", state.more_refused},
                {"started_in", state.started_in},
                {"words", json_array(state.words, std::identity())}});
  send_object(client, std::move(reply));
}

void reply_with(const Fd& client, const Error& error) {
  send_object(client, {{"error", error.message}, {"fix", error.hint}});
}

}  // namespace sbx
