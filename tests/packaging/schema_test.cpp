#include <algorithm>
#include <regex>
#include <sstream>

#include "packaging/interface.h"
#include "support/catch.h"
#include "support/world.h"

namespace {

constexpr const char* kPython = "/usr/bin/python3";

bool has_validator() {
  return World().shell(std::string(kPython) + " -c 'import jsonschema, tomllib'").status == 0;
}

Names ask_schema(const World& world, Words files) {
  files.insert(files.begin(), {kPython, source_file("tests/packaging/schema.py"),
                               source_file("packaging/policy.schema.json")});
  const Result result = Process(files, world.environment, world.cwd).wait();
  if (result.status != 0) throw std::runtime_error(result.err);
  return lines_of(result.out);
}

struct Verdict {
  std::string policy;
  bool schema_accepts = false;
  Result check;
};

std::vector<Verdict> judge(const Words& policies) {
  const World world;
  world.folder("data");
  Words files;
  for (const std::string& policy : policies) {
    files.push_back("../" + std::to_string(files.size()) + ".toml");
    world.write(files.back(), policy + "\n");
  }
  const Names valid = ask_schema(world, files);
  std::vector<Verdict> verdicts;
  for (size_t i = 0; i < files.size(); ++i) {
    verdicts.push_back(
        {policies[i], valid.contains(files[i]), world.sbx({"check", "-p", files[i]})});
  }
  return verdicts;
}

void check_both_say(bool valid, const Words& policies) {
  for (const Verdict& verdict : judge(policies)) {
    CAPTURE(verdict.policy, verdict.check.out, verdict.check.err);
    CHECK(verdict.schema_accepts == valid);
    CHECK(verdict.check.status == (valid ? 0 : 1));
  }
}

}  // namespace

TEST_CASE("the schema has the parser's keys, and no others") {
  SKIP_UNLESS(has_validator(), "no python3-jsonschema");
  const Names in_schema = ask_schema(World(), {});
  const Names in_parser = policy_keys();
  Words in_only_one;
  std::ranges::set_symmetric_difference(in_schema, in_parser, std::back_inserter(in_only_one));
  CAPTURE(in_only_one);
  CHECK(in_only_one.empty());
}

TEST_CASE("the schema and the parser agree on the types that each key takes") {
  SKIP_UNLESS(has_validator(), "no python3-jsonschema");
  Words policies;
  for (const std::string& key : policy_keys()) {
    // An entry's options need a path beside them, and root cannot limit its processes.
    if (!matches(key, R"((\.(path|optional)|filesystem\.\w+\.\w+)$)").empty()) continue;
    if (key.ends_with("limits.processes") && is_root()) continue;
    for (const char* value : {"true", "1", "1.5", "[]", "[true]", "[1]", "[[]]", "{ zzz = [] }"}) {
      policies.push_back(key + " = " + value);
    }
  }
  for (const Verdict& verdict : judge(policies)) {
    CAPTURE(verdict.policy, verdict.check.out, verdict.check.err);
    CHECK(verdict.schema_accepts == (verdict.check.status == 0));
  }
}

TEST_CASE("sbx-policy(5) gives each key an example that the schema accepts") {
  SKIP_UNLESS(has_validator(), "no python3-jsonschema");
  const std::regex heading(R"(# \[(\w+)\])");
  const std::regex example(R"(\*(\w+)\*( = .*))");
  const World world;
  Words files;
  std::string table;
  std::istringstream page(source_text("man/sbx-policy.5.scd"));
  for (std::string line; std::getline(page, line) && line != "# PATHS";) {
    std::erase(line, '\\');
    std::smatch parts;
    if (std::regex_match(line, parts, heading)) table = parts.str(1) + ".";
    if (!std::regex_match(line, parts, example)) continue;
    const std::string key = (table == "credentials." ? table + "NAME." : table) + parts.str(1);
    const bool needs_hosts = table == "credentials." && parts.str(1) != "hosts";
    files.push_back(key);
    world.write(key,
                key + parts.str(2) + (needs_hosts ? "\ncredentials.NAME.hosts = 'a.test'" : ""));
  }
  const Names valid = ask_schema(world, files);
  for (const std::string& key : policy_keys()) {
    CAPTURE(key);
    const bool is_in_a_table =
        !matches(key, R"(^(filesystem|home|network|env|limits|run|credentials\.NAME)\.\w+$)")
             .empty();
    if (is_in_a_table) CHECK(valid.contains(key));
  }
  CHECK(valid == Names(files.begin(), files.end()));
}

TEST_CASE("the schema and the parser accept the same policies") {
  SKIP_UNLESS(has_validator(), "no python3-jsonschema");
  Words policies{
      "",
      "description = 'A test'\nextends = ['block-secrets']",
      "extends = 'default'",
      "filesystem.read = 'data'",
      "filesystem.write = ['.', { path = 'out', create = true, optional = false }]",
      "filesystem.hide = { path = 'data', optional = true }",
      "filesystem.scratch = ['data']",
      "filesystem.overlay = [{ path = 'gone', optional = true, fallback_env = 'CACHE' }]",
      "filesystem.deny = ['*.{db,key}', '!test.db', { path = '!a.db', optional = true }]",
      "filesystem.deny_write = ['./data']",
      "filesystem.git = 'read-only'",
      "filesystem.git = 'commit'",
      "filesystem.git = 'write'",
      "filesystem = { watch = 'known', keep_overlays = true }",
      "filesystem.read = [{ path = 'data', env = 'DATA' }]",
      "filesystem.deny = ['*.db', { path = '!a/', committed = true }, { path = '!b/', source_code "
      "= true }]",
      "credentials.KEY = { hosts = ['a.test', '*.b.test:8443'], optional = true }",
      "linux.credentials.KEY = { hosts = 'a.test', file = '~/key', optional = true }",
      "add_on = true\ntoolchain = { project_files = ['*.zig'], programs = 'zig', network = 'a' }",
      "filesystem.read = [{ path = 'data', not_home = true, env = ['A', 'B=--data={} $B'] }]",
      "filesystem.overlay = [{ path = 'c', cache = true, private = true, registry = 'a.test' }]",
      "filesystem.overlay = [{ path = '$C', cache = true, env_file = '~/env', read_only = 'bin' }]",
      "filesystem.overlay = [{ path = 'data', fallback_env = 'A', fallback_files = { a = '~/a' } "
      "}]",
      "filesystem.deny = [{ path = ['~/a', '~/b'], keep_keys = [] }]",
      "filesystem.deny = [{ path = '~/a', format = 'ini', keep_keys = 'a', proxy_keys = ['b'] }]",
      "filesystem.deny = ['a', { path = '!a', if_contains = 'b' }]",
      "run.when_sandboxed = 'inherit'",
      "network.mode = 'none'",
      "network.mode = 'allowlist'",
      "network.mode = 'host'",
      "network.allow = ['a.test', '*.b.test:*', 'c.test:22', '192.0.2.0/24:80', '[::1]:80']",
      "network.deny = '2001:db8::/32'",
      "network.connect = [5432, '65535']\nnetwork.listen = 3000",
      "network.sockets = [{ path = '${UNSET}', optional = true }]",
      "env = { inherit = false, unset = ['*_{KEY,TOKEN}'], keep = 'A' }",
      "env.set = { A = 'text', B = 1, C = true }",
      "limits = { timeout = '1h 30m', cpu = 60, memory = '4GiB', file_size = '1.5 MB' }",
      "run = { command = ['echo', 'a b'], chdir = 'data', keep_fds = [1] }",
      "run.command = 'true'",
      "linux = { devices = ['/dev/null'], filesystem.read = ['data'] }",
      "macos = { mach_services = ['a.b'], extra_rules = '(allow signal)', env.keep = ['A'] }",
      "macos.profile = '(version 1)'",
  };
  check_both_say(true, policies);
}

TEST_CASE("the schema and the parser refuse the same policies") {
  SKIP_UNLESS(has_validator(), "no python3-jsonschema");
  Words policies{
      "version = 2",
      "version = '1'",
      "read = ['data']",
      "filesystem.read = ['']",
      "filesystem.read = ['!data']",
      "filesystem.read = [{ optional = true }]",
      "filesystem.read = [{ path = 'data', optional = 'yes' }]",
      "filesystem.read = [{ path = 'data', fallback_env = 'A' }]",
      "filesystem.hide = [{ path = 'data', create = true }]",
      "filesystem.deny = [{ path = 'data', create = true }]",
      "filesystem.git = 'push'",
      "filesystem.watch = 'some'",
      "filesystem.hide = [{ path = 'data', env = 'DATA' }]",
      "filesystem.read = [{ path = 'data', env = 'A=B' }]",
      "filesystem.deny = [{ path = 'data', committed = true }]",
      "filesystem.deny = [{ path = '~/a', format = 'ini' }]",
      "filesystem.deny = [{ path = '~/a', format = 'csv', keep_keys = 'a' }]",
      "filesystem.deny = [{ path = '!~/a', keep_keys = 'a' }]",
      "filesystem.deny_write = [{ path = '~/a', keep_keys = 'a' }]",
      "filesystem.read = [{ path = 'data', cache = true }]",
      "credentials.KEY = 'value'",
      "credentials.KEY = { optional = true }",
      "credentials.KEY = { hosts = [] }",
      "credentials.KEY = { hosts = 'a.test', value = 'x' }",
      "run.when_sandboxed = 'nest'",
      "network.mode = 'all'",
      "network.allow = ['*']",
      "network.allow = ['https://a.test']",
      "network.allow = ['a.test/path']",
      "network.connect = [0]",
      "network.listen = [65536]",
      "network.listen = ['http']",
      "env.unset = ['A=1']",
      "env.keep = ['!A']",
      "env.set = { 'A B' = '1' }",
      "env.set = { A = 1.5 }",
      "limits.timeout = 'soon'",
      "limits.timeout = 0",
      "limits.memory = -1",
      "limits.open_files = 0",
      "run.command = 'make test'",
      "run.chdir = { path = 'data', optional = true }",
      "run.keep_fds = [-1]",
      "run.nested = 'true'",
      "linux.macos.profile = ''",
      "macos.devices = []",
  };
  check_both_say(false, policies);
}

TEST_CASE("the schema accepts every built-in policy") {
  SKIP_UNLESS(has_validator(), "no python3-jsonschema");
  const World world;
  Words files;
  for (const std::string& name : matches(world.sbx({"list"}).out, R"((\S+) +built-in )")) {
    CAPTURE(name);
    CHECK(world.sbx({"check", "-p", name}).status == 0);
    files.push_back(source_file("policies/" + name + ".toml"));
  }
  CHECK(ask_schema(world, files) == Names(files.begin(), files.end()));
}
