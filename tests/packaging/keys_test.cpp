#include <map>

#include "packaging/interface.h"
#include "support/catch.h"
#include "support/world.h"

namespace {

/// For each key, a line without its effect and one with it. The first may be empty.
struct KeySample {
  std::string without;
  std::string with;
};

KeySample set_to(const std::string& key, const std::string& value) {
  return {.with = key + " = " + value};
}

KeySample with_option(const std::string& start, const std::string& option) {
  return {.without = start + " }]", .with = start + ", " + option + " }]"};
}

std::map<std::string, KeySample> key_samples() {
  std::map<std::string, KeySample> samples;
  const std::map<std::string, Words> keys_by_value{
      {"'./data'",
       {"filesystem.read", "filesystem.write", "filesystem.hide", "filesystem.scratch",
        "filesystem.overlay", "filesystem.deny", "network.sockets", "run.chdir"}},
      {"true",
       {"filesystem.keep_overlays", "run.nested", "run.forward_signals", "linux.require_landlock"}},
      {"'data'",
       {"home.hide", "home.show", "home.cache", "home.shared", "home.installation_parts",
        "home.installation_marks", "home.project_marks"}},
      {"false", {"env.unset_secrets", "env.inherit", "run.die_with_parent"}},
      {"'a.test'", {"network.allow", "network.deny", "macos.mach_services"}},
      {"5432",
       {"network.connect", "network.listen", "limits.timeout", "limits.cpu", "limits.processes"}},
      {"'1GiB'", {"limits.memory", "limits.file_size", "limits.tmp_size"}},
      {"200", {"limits.open_files"}},
      {"1", {"run.keep_fds"}},
      {"'EMAIL'", {"env.unset", "env.keep_address"}},
      {"{ A = 'b' }", {"env.set"}},
      {"'read-only'", {"filesystem.git"}},
      {"'all'", {"filesystem.watch"}},
      {"'host'", {"network.mode"}},
      {"'true'", {"run.command"}},
      {"'inherit'", {"run.when_sandboxed"}},
      {"'/dev/null'", {"linux.devices"}},
      {"'~/bwrap'", {"linux.bwrap"}},
      {"'(allow signal)'", {"macos.extra_rules", "macos.profile"}}};
  for (const auto& [value, keys] : keys_by_value) {
    for (const std::string& key : keys) samples[key] = set_to(key, value);
  }
  samples["filesystem.deny_write"] = {
      .without = "filesystem.write = '.'",
      .with = "filesystem = { write = '.', deny_write = './data' }"};
  samples["env.keep"] = {.without = "env.unset = 'EMAIL'",
                         .with = "env = { unset = 'EMAIL', keep = 'EMAIL' }"};
  samples["credentials.NAME.hosts"] = set_to("credentials.EMAIL.hosts", "'a.test'");
  samples["credentials.NAME.file"] = {
      .without = "credentials.EMAIL = { hosts = 'a.test' }",
      .with = "credentials.EMAIL = { hosts = 'a.test', file = '~/key' }"};
  for (const std::string key : {"headers = 'X-Key'", "requests = 'GET /a'", "url_env = 'URL'"}) {
    samples["credentials.NAME." + key.substr(0, key.find(' '))] = {
        .without = "credentials.EMAIL = { hosts = 'a.test' }",
        .with = "credentials.EMAIL = { hosts = 'a.test', " + key + " }"};
  }
  samples["credentials.NAME.optional"] =
      set_to("credentials.UNSET", "{ hosts = 'a.test', optional = true }");
  samples["env"] = with_option("filesystem.read = [{ path = 'data'", "env = 'DATA'");
  for (const std::string option : {"committed", "source_code"}) {
    samples[option] =
        with_option("filesystem.deny = ['*.c', { path = '!data/'", option + " = true");
  }
  samples["files"] =
      with_option("filesystem.read = [{ path = '~/.local/state/sbx/a', create = true",
                  "files = [{ name = 'b', text = 'c' }]");
  samples["if_contains"] =
      with_option("filesystem.deny = ['data', { path = '!data'", "if_contains = 'b'");
  const std::string overlay = "filesystem.overlay = [{ path = 'data', fallback_env = 'DATA'";
  for (const std::string option :
       {"not_home = true", "cache = true", "read_only = 'bin'", "fallback_files.a = '~/key'"}) {
    samples[option.substr(0, option.find_first_of(" ."))] = with_option(overlay, option);
  }
  for (const std::string option : {"private = true", "registry = 'a.test'", "env_file = '~/key'"}) {
    samples[option.substr(0, option.find(' '))] = with_option(overlay + ", cache = true", option);
  }
  const std::string denied = "filesystem.deny = [{ path = '~/key'";
  samples["downloads"] = with_option(overlay + ", cache = true, private = true", "downloads = 'a'");
  samples["if_public"] = with_option(
      "filesystem.deny = ['*.c', { path = '!data/', committed = true", "if_public = true");
  for (const std::string option : {"if_secret", "if_denied"}) {
    samples[option] = with_option(denied + ", keep_keys = [], format = 'ini'", option + " = true");
  }
  samples["keep_keys"] = with_option(denied, "keep_keys = []");
  samples["format"] = with_option(denied + ", keep_keys = []", "format = 'ini'");
  samples["proxy_keys"] =
      with_option(denied + ", keep_keys = [], format = 'ini'", "proxy_keys = 'a'");
  return samples;
}

/// The keys that hold a value, each under one of its spellings, and the options of entries.
Names keys_with_values() {
  const Names all = policy_keys();
  Names keys;
  for (const std::string& key : all) {
    keys.merge(
        matches(key, R"(^((?:filesystem|home|network|env|limits|run|credentials\.NAME)\.\w+)$)"));
    keys.merge(matches(key, R"(^filesystem\.\w+\.(\w+)$)"));
    for (const std::string& name : matches(key, R"(^(?:linux|macos)\.(\w+)$)")) {
      if (!all.contains(name)) keys.insert(key);
    }
  }
  // These show only in what becomes of the path.
  for (const char* option : {"path", "optional", "create", "fallback_env"}) keys.erase(option);
  return keys;
}

}  // namespace

TEST_CASE("every key survives extends and a later layer, and explain shows it") {
  const World world;
  world.write("data/a.c", "");
  world.write("~/key", "dummy");
  world.write_program("~/bwrap", "#!/bin/sh\nexec bwrap \"$@\"\n");
  world.write("../middle.toml", "extends = './base.toml'");
  world.write("../last.toml", "");
  world.must("git init -q");
  const std::map<std::string, KeySample> samples = key_samples();
  for (const std::string& key : keys_with_values()) {
    CAPTURE(key);
    REQUIRE(samples.contains(key));
    const auto explained = [&](const std::string& line) {
      world.write("../base.toml", line + "\n");
      const std::string target = key.starts_with("macos.") ? "macos" : "linux";
      return world.must("sbx explain -p ../middle.toml -p ../last.toml --target " + target);
    };
    CHECK(explained(samples.at(key).with) != explained(samples.at(key).without));
  }
}
