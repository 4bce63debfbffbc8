// The copies that the built-in add-ons make, with the keys that their files list.

#include "policy/settings_copy.h"

#include <algorithm>

#include "policy/load.h"
#include "support/catch.h"

using namespace sbx;

namespace {

/// The copy of `text` under the first entry of `add_on` that has a format and ends in `name`.
SettingsCopy copy_under(const std::string& add_on, const std::string& name,
                        const std::string& text) {
  Diagnostics diagnostics;
  const Policy policy =
      load_policy({.policies = {"builtin:" + add_on}, .system = System::kLinux}, diagnostics);
  const auto entry = std::ranges::find_if(policy.deny, [&](const PathEntry& one) {
    return one.format && !one.if_secret && one.text.ends_with(name);
  });
  if (entry == policy.deny.end() || !entry->format || !entry->keep_keys)
    throw Error("no entry for " + name);
  std::vector<std::string> keys = *entry->keep_keys;
  keys.insert(keys.end(), entry->proxy_keys.begin(), entry->proxy_keys.end());
  return copy_settings(*entry->format, text, keys,
                       [](const std::string& variable) { return variable == "SET"; });
}

using KeyNames = std::set<std::string>;

}  // namespace

TEST_CASE("the copy of an .npmrc keeps where packages come from, and no token") {
  const auto [line, kept] = GENERATE(table<std::string, std::string>({
      {"registry = https://r.test/npm/", "registry=https://r.test/npm/\n"},
      {"\xEF\xBB\xBFregistry=https://r.test/", "registry=https://r.test/\n"},
      {"@auth0:registry=https://r.test/@scope/ ; t0ken",
       "@auth0:registry=https://r.test/@scope/\n"},
      {"registry=https://me:p#w/@d@r.test/?t=t0ken", "registry=https://r.test/\n"},
      {"registry=https://me:t0'ken@r.test/", "registry=https://r.test/\n"},
      {"https-proxy=\"http://me:t0ken@p.test:3128\"", "https-proxy=\"http://p.test:3128\"\n"},
      {"ignore-scripts=true\r\nfetch-retries=5\r\n", "ignore-scripts=true\nfetch-retries=5\n"},
      {"fetch-timeout=1200000", "fetch-timeout=1200000\n"},
      {"prefix=~/.npm-global", "prefix=~/.npm-global\n"},
      {"//r.test/:_authToken=${SET}", "//r.test/:_authToken=${SET}\n"},
      {"ignore-scripts\nt0ken", "ignore-scripts=true\n"},
      {"noproxy[]=a.test\nbefore=2030-01-31", "noproxy[]=a.test\nbefore=2030-01-31\n"},
      {"allow-git=none\nomit[]=dev\ntag=t0ken", "allow-git=none\nomit[]=dev\n"},
      {"registry-pat=ghp_0", ""},
      {"# C:\\npm\\\nregistry=https://r.test/\n[t0ken]\nregistry=x", "registry=https://r.test/\n"},
      {"proxy=https://r.test/\\\n//r.test/:_authToken=t0ken", "proxy=https://r.test/\\\n"},
      {"proxy=me:t0ken@p.test", "proxy=p.test\n"},
      {"//r.test/:_authToken=t0ken", ""},
      {"//r.test/:_authToken=${UNSET}", ""},
      {"//r.test/:_authToken=${SET:-t0ken}", ""},
      {"//r.test/:_password=123456", ""},
      {"always-auth=true", ""},
      {"# _auth=t0ken\n;registry=https://old.test", ""},
      {"never-heard-of=t0ken", ""},
      {"webhook=https://chat.test/t0ken", ""},
  }));
  CHECK(copy_under("node", ".npmrc", line).text == kept);
}

TEST_CASE("the copy of pip.conf is read as pip reads it, and keeps no token") {
  const auto [line, kept] = GENERATE(table<std::string, std::string>({
      {"index-url = https://t0ken@r.test/", "index-url=https://r.test/\n"},
      {"Index_URL: https://r.test/", "Index_URL=https://r.test/\n"},
      {"extra-index-url =\n  https://me:t0ken@a.test/\n  # t0ken\n  https://b.test/\ncert = /ca",
       "extra-index-url=https://a.test/ https://b.test/\ncert=/ca\n"},
      {"  timeout = 9\n  only-binary = :all:", "timeout=9\nonly-binary=:all:\n"},
      {"require-hashes = yes\n[install]\nno-index = True",
       "require-hashes=yes\n[install]\nno-index=True\n"},
      {"retries = 1\nunknown =\n  index-url = t0ken", "retries=1\n"},
  }));
  CHECK(copy_under("python", "pip.conf", "[global]\n" + line).text == "[global]\n" + kept);
}

TEST_CASE("the copy of gradle.properties is read as Java reads it, and keeps no token") {
  const auto [line, kept] = GENERATE(table<std::string, std::string>({
      {"org.gradle.jvmargs=-Xmx2g", "org.gradle.jvmargs=-Xmx2g\n"},
      {"org.gradle.jvmargs=-Dhttp.proxyPassword=t0ken", ""},
      {"org.gradle.jvmargs=-Xmx2g -Dsonar.login=squ_0 -Dfile.encoding=UTF-8 -XX:MaxRAM=1g",
       "org.gradle.jvmargs=-Xmx2g -Dfile.encoding=UTF-8 -XX:MaxRAM=1g\n"},
      {"org.gradle.jvmargs=--add-opens \\\n java.base/b=ALL \\\n  -XX:OnError=\"kill -9 %p\" "
       "-Duser.language=en",
       "org.gradle.jvmargs=--add-opens java.base/b=ALL -XX:OnError=\"kill -9 %p\" "
       "-Duser.language=en\n"},
      {"org.gradle.java.installations.paths=/Users/jos\\u00e9",
       "org.gradle.java.installations.paths=/Users/jos\\u00e9\n"},
      {"org.gradle.other=me:t0ken@r.test", ""},
      {"STORE_PW=123456", ""},
      {"org.gradle.java.home=/opt\\\\\nnexusPassword=t0ken", "org.gradle.java.home=/opt\\\\\n"},
      {"repoUrl=https://r.test/\\\nnexusLogin=t0ken", "repoUrl=https://r.test/\n"},
      {"# C:\\\nrepoUrl=https://r.test/", "repoUrl=https://r.test/\n"},
      {"org.gradle.jvmargs=-Xmx2g\\\nsonarPat=t0ken", "org.gradle.jvmargs=-Xmx2g\n"},
      {"org.gradle.jvmargs=-Xmx2g \"-Dsonar=t0ken\" -Dk.jvm.options=-Xmx1g,-Ddb=t0ken",
       "org.gradle.jvmargs=-Xmx2g\n"},
      {"org.gradle.console = plain", "org.gradle.console=plain\n"},
      {"repoUrl=https\\://me:t0ken@r.test/m2", "repoUrl=https://r.test/m2\n"},
      {"repoUrl: https://r.test/m2", "repoUrl=https://r.test/m2\n"},
      {"systemProp.javax.net.ssl.trustStore /etc/ca",
       "systemProp.javax.net.ssl.trustStore=/etc/ca\n"},
      {"systemProp.javax.net.ssl.trustStorePassword=t0ken", ""},
      {"githubRegistryPat=ghp_0", ""},
      {"org.gradle.project.ghPat=ghp_0", ""},
      {"systemProp.org.gradle.project.ghPat=ghp_0", ""},
      {"! repoUrl=https://old.test", ""},
  }));
  CHECK(copy_under("java", "gradle.properties", line).text == kept);
}

TEST_CASE("the copy of a .yarnrc.yml keeps its shape, and no token") {
  const SettingsCopy copy = copy_under("node", ".yarnrc.yml", R"(# t0ken
npmRegistryServer: "https://me:t0ken@r.test" # t0ken
npmAlwaysAuth: true
npmAuthToken: >
  t0ken
npmScopes:
  auth0:
    npmAuthToken: t0ken
    npmRegistryServer: &server 'https://s.test'
  flow: { npmAuthToken: t0ken, npmRegistryServer: *server }
npmRegistries:
  "//r.test":
    npmAuthIdent: "me:t0ken"
unsafeHttpWhitelist:
- r.test
enableTelemetry: false
)");
  CHECK(copy.text == R"(npmRegistryServer: "https://r.test"
npmScopes:
  auth0:
    npmRegistryServer: 'https://s.test'
  flow: {npmRegistryServer: 'https://s.test'}
unsafeHttpWhitelist:
- r.test
enableTelemetry: false
)");
  CHECK(copy.left_out == KeyNames{"npmAlwaysAuth", "npmAuthToken",
                                  "npmRegistries.//r.test.npmAuthIdent",
                                  "npmScopes.auth0.npmAuthToken", "npmScopes.flow.npmAuthToken"});
}

TEST_CASE("the copy of Maven's settings keeps mirrors and proxies, and no password") {
  const SettingsCopy copy = copy_under("java", "settings.xml", R"(<settings xmlns="x"><!-- t0ken -->
    <servers><server><id>m</id><password>t0ken</password></server></servers>
    <mirrors><mirror><id>m</id><url>https://me:t0ken@m.test/</url></mirror></mirrors>
    <proxies><proxy><host>p.test</host><password><![CDATA[t0ken]]></password></proxy></proxies>
    <profiles><profile><properties><sonar.login>t0ken</sonar.login><skipTests>true</skipTests>
    </properties></profile></profiles></settings>)");
  CHECK_THAT(copy.text, has("<url>https://m.test/</url>") && has("<host>p.test</host>") &&
                            has("<skipTests>true") && !has("t0ken"));
  CHECK(copy.left_out.contains("servers.server.password"));
}

TEST_CASE("the copy of Maven's settings keeps what activates a repository, and what names it") {
  CHECK_THAT(copy_under("java", "settings.xml", R"(<settings><profiles><profile>
    <activation><property><name>stage</name><value>ci</value></property></activation>
    <properties><nexus>https://r.test</nexus><nexus.password>t0ken</nexus.password>
    <hook>https://chat.test/t0ken</hook></properties>
    <repositories><repository><url>${nexus}/m</url></repository></repositories>
    </profile></profiles></settings>)")
                 .text,
             has("<value>ci</value>") && has("<nexus>https://r.test") && !has("t0ken"));
}

TEST_CASE("the copy of NuGet.Config knows a setting by its attribute key") {
  const SettingsCopy copy = copy_under("dotnet", "NuGet.Config", R"(<configuration>
    <packageSources><clear/><add key="a" value="https://me:t0ken@r.test/v3"/></packageSources>
    <packageSourceCredentials><a><add key="ClearTextPassword" value="t0ken"/></a></packageSourceCredentials>
    <config><add key="http_proxy" value="http://p.test"/><add key="http_proxy.password" value="t0ken"/></config>
    </configuration>)");
  CHECK_THAT(copy.text, has("<clear/>") && has(R"(value="https://r.test/v3")") && has("p.test") &&
                            !has("t0ken"));
  CHECK(copy.left_out ==
        KeyNames{"config.http_proxy.password", "packageSourceCredentials.a.ClearTextPassword"});
}

TEST_CASE("the copy of Composer's settings keeps Packagist switched off") {
  CHECK(
      copy_under("php", "config.json",
                 R"({"config": {"github-oauth": {"a.test": "t0ken"}, "process-timeout": 9},
    "repositories": [{"url": "https://me:t0ken@r.test", "options": {"http": {"header": ["t0ken"]}}},
                     {"packagist.org": false}]})")
          .text ==
      R"({"config":{"process-timeout":9},"repositories":[{"url":"https://r.test"},{"packagist.org":false}]})"
      "\n");
}

TEST_CASE("a registry is in the copy, however it is written") {
  const SettingsCopy copy = copy_under("node", ".npmrc", "@a:registry=${UNSET}");
  CHECK(copy.text == "@a:registry=${UNSET}\n");
  CHECK(copy.variables == KeyNames{"UNSET"});
  CHECK_THAT(copy_under("python", "pip.conf", "[global]\nextra-index-url = r.test/a").text,
             has("r.test/a"));
  CHECK_THAT(copy_under("node", ".yarnrc.yml", "{npmScopes: {a: {npmRegistryServer: x}}}").text,
             has("npmRegistryServer: x"));
  CHECK_THAT(copy_under("ruby", ".gemrc", ":sources: []").text, has(":sources: []"));
}

TEST_CASE("the names of the keys that are left out hold no token") {
  CHECK(copy_under("node", ".npmrc", "t0ken\nt0ken==\n//me:t0ken@r.test/:_auth=t0ken").left_out ==
        KeyNames{"(a line with no value)", "//r.test/:_auth"});
}

TEST_CASE("no copy is made of a file that is not in its format") {
  CHECK_THROWS_AS(copy_under("java", "settings.xml", "<settings><a>"), Error);
  CHECK_THROWS_AS(copy_under("php", "config.json", "{\"a\": "), Error);
  CHECK_THROWS_AS(copy_under("node", ".yarnrc.yml", "a: [b"), Error);
  CHECK_THROWS_AS(copy_under("node", ".yarnrc.yml", "a: &a [*a, *a]"), Error);
  CHECK_THROWS_AS(copy_under("node", ".npmrc", std::string("\xFF\xFEr\0e\0", 6)), Error);
}
