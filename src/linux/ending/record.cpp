#include "linux/ending/record.h"

#include <sys/file.h>
#include <unistd.h>

#include <boost/json/serialize.hpp>
#include <chrono>

#include "base/files.h"
#include "base/text.h"
#include "plan/store.h"
#include "store/files.h"
#include "store/store.h"
#include "store/use_lock.h"

namespace sbx::bwrap {
namespace {

constexpr const char* kRecordPrefix = "unsettled-";

json::object as_record(const QuarantinePlan& plan) {
  const auto path_text = [](const RealPath& path) { return path.str(); };
  const auto file = [](const QuarantineEntry& entry) {
    return json::array({entry.path, static_cast<int>(entry.state), entry.digest,
                        json_array(entry.links, std::identity())});
  };
  const auto folder = [](const auto& entry) {
    return json::array({entry.first.str(), entry.second});
  };
  const auto repository = [](const GitRepository& one) {
    return json::array(
        {one.work_tree ? one.work_tree->str() : "", one.own.str(), one.common.str()});
  };
  return {{"version", 1},
          {"files", json_array(plan.files, file)},
          {"top", plan.top.str()},
          {"writable", json_array(plan.writable, folder)},
          {"repositories", json_array(plan.repositories, repository)},
          {"configs", json_array(plan.configs, path_text)},
          {"starts", json_array(plan.starts, path_text)}};
}

QuarantinePlan from_record(const json::object& record) {
  const auto path_in = [](const json::value& text) { return RealPath::vouched(text_of(text)); };
  QuarantinePlan plan{.top = path_in(record.at("top"))};
  for (const json::value& file : record.at("files").as_array()) {
    QuarantineEntry entry{.path = text_of(file.at(0)),
                          .state = static_cast<QuarantineEntry::State>(file.at(1).as_int64()),
                          .digest = text_of(file.at(2))};
    for (const json::value& link : file.at(3).as_array()) entry.links.push_back(text_of(link));
    // Nothing tells whether the host or the command has changed an untracked one since.
    if (entry.state != QuarantineEntry::State::kUntracked) plan.files.push_back(std::move(entry));
  }
  for (const json::value& folder : record.at("writable").as_array()) {
    plan.writable[path_in(folder.at(0))] = folder.at(1).as_bool();
  }
  for (const json::value& one : record.at("repositories").as_array()) {
    GitRepository repository{.own = path_in(one.at(1)), .common = path_in(one.at(2))};
    if (!text_of(one.at(0)).empty()) repository.work_tree = path_in(one.at(0));
    plan.repositories.push_back(std::move(repository));
  }
  for (const json::value& file : record.at("configs").as_array())
    plan.configs.insert(path_in(file));
  for (const json::value& folder : record.at("starts").as_array())
    plan.starts.push_back(path_in(folder));
  return plan;
}

void settle_record(const std::string& file, const Environment& environment, Notices& notices) {
  const Fd lock = open_without_links(file, O_RDONLY | O_NONBLOCK);
  if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) != 0) return;
  QuarantinePlan plan;
  try {
    read_record(file, "", [&](const json::object& record) { plan = from_record(record); });
  } catch (const DamagedRecord&) {  // NOLINT(bugprone-empty-catch): its command never started.
  }
  settle_files(plan, notices);
  settle_repositories(plan, {}, environment, notices);
  unlink(file.c_str());
}

}  // namespace

QuarantineRecord::QuarantineRecord(const QuarantinePlan& plan, const Environment& environment) {
  if (plan.files.empty() && plan.starts.empty()) return;
  try {
    const std::optional<Store> store = Store::open_existing(environment);
    if (!store) return;
    // Runs in other PID namespaces may share the store, so a PID would not do.
    name_ = kRecordPrefix +
            std::to_string(std::chrono::system_clock::now().time_since_epoch().count()) + "-" +
            std::to_string(getpid());
    const std::string path = join_path(store->path(), name_);
    lock_ = lock_with_timeout(path, Sharing::kExclusive);
    folder_ = open_folder(parent_of(path));
    const Fd file(openat(folder_.get(), name_.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file || !write_all(file.get(), json::serialize(as_record(plan)))) remove();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): only a killed guard would need it.
  }
}

void QuarantineRecord::remove() {
  if (folder_) unlinkat(folder_.get(), name_.c_str(), 0);
}

Notices settle_for_killed_guards(const Environment& environment) {
  Notices notices;
  const std::string location = store_location(environment);
  if (location.empty()) return notices;
  std::vector<std::string> names = list_folder(location).best_effort();
  std::erase_if(names, [](const std::string& name) { return !name.starts_with(kRecordPrefix); });
  if (names.empty()) return notices;
  try_step(notices, "look for runs that were killed", [&] {
    const std::optional<Store> store = Store::open_existing(environment);
    for (const std::string& name : store ? names : std::vector<std::string>()) {
      const std::string file = join_path(store->path(), name);
      try_step(notices, "end a run that was killed",
               [&] { settle_record(file, environment, notices); });
    }
  });
  return notices;
}

}  // namespace sbx::bwrap
