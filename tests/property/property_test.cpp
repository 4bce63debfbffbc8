#include <algorithm>
#include <iostream>

#include "property/generator.h"
#include "property/kernel_comparison.h"
#include "property/seatbelt_comparison.h"
#include "support/catch.h"

namespace {

/// Fails on any disagreement, or if a hundred policies gave fewer answers of a sort than `least`.
void check_trials(Trials trials, const std::map<std::string, size_t>& least) {
  // Catch2 would wrap the lines of the script.
  std::cerr << trials.failures;
  REQUIRE(trials.failures.size() == 0);  // NOLINT(readability-container-size-empty)
  for (const auto& [sort, count] : least) {
    INFO(sort << ", in " << trials.policies << " policies");
    CHECK(trials.counts[sort] >= trials.policies / 100 * count);
  }
}

}  // namespace

#ifdef __linux__
TEST_CASE("the kernel and explain agree with the model on random policies", "[property]") {
  check_trials(run_trials(compare_with_kernel), {{"launched", 65},
                                                 {"refused", 5},
                                                 {"read allowed", 1000},
                                                 {"read refused", 200},
                                                 {"write allowed", 300},
                                                 {"write refused", 500},
                                                 {"create allowed", 50},
                                                 {"create refused", 50},
                                                 {"delete allowed", 300},
                                                 {"delete refused", 500},
                                                 {"spared", 30},
                                                 {"held", 15},
                                                 {"explained", 3000}});
}
#endif

TEST_CASE("the macOS profile agrees with the model on random policies",
          "[property][seatbelt][portable]") {
  check_trials(run_trials([](const Scenario& scenario) { return compare_with_seatbelt(scenario); }),
               {{"launched", 65},
                {"refused", 5},
                {"file-read-data allowed", 1000},
                {"file-read-data refused", 200},
                {"file-write-data allowed", 300},
                {"file-write-data refused", 500},
                {"file-write-create allowed", 100},
                {"file-write-create refused", 100},
                {"file-write-unlink allowed", 300},
                {"file-write-unlink refused", 500},
                {"spared", 30}});
}

TEST_CASE("a macOS profile with its denies before its allows disagrees with the model",
          "[property][seatbelt][portable]") {
  const auto denies_first = [](sbpl::Profile& profile) {
    const std::vector<sbpl::Rule> written = profile.rules;
    std::erase_if(profile.rules, std::mem_fn(&sbpl::Rule::allow));
    std::ranges::copy_if(written, std::back_inserter(profile.rules), &sbpl::Rule::allow);
  };
  size_t leaks = 0;
  for (uint32_t seed = 1; seed <= 20; ++seed) {
    const Scenario scenario = generate(seed);
    REQUIRE(compare_with_seatbelt(scenario).disagreements.empty());
    leaks += std::ranges::any_of(
        compare_with_seatbelt(scenario, denies_first).disagreements,
        [](const std::string& line) { return line.find("-data wrongly allowed") != line.npos; });
  }
  CHECK(leaks >= 10);
}
