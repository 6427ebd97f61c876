// Whole scenarios, run through driver, firmware, RTL and fabric on each profile.
#pragma once

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "sim/run/run.hpp"

namespace mrc::sim {

inline uint64_t counter(const Result& result, std::string_view name) {
  for (const auto& [key, value] : result.counters) {
    if (key == name) return value;
  }
  throw std::out_of_range{std::string{name}};
}

class OnProfile : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] static bool small() { return GetParam() == "2x1g"; }
  [[nodiscard]] static uint32_t ports() { return static_cast<uint32_t>(GetParam()[0] - '0'); }

  [[nodiscard]] static Scenario scenario(std::vector<std::string> settings) {
    settings.insert(settings.begin(), "nic.profile=" + GetParam());
    return parse_scenario("", settings);
  }

  /// Runs a scenario in which every byte must arrive, and every checker stay silent.
  static Result deliver(const std::vector<std::string>& settings,
                        const ClusterOptions& options = {}) {
    const Scenario chosen = scenario(settings);
    Result result = run_scenario(chosen, options);
    EXPECT_TRUE(result.succeeded()) << summarize(chosen, result);
    return result;
  }

  /// A size setting of so many full packets for each port.
  static std::string packets_a_port(uint32_t packets) {
    return fmt::format("traffic.size={}", 4096 * packets * ports());
  }
};

#define MRC_ON_PROFILES(suite, ...)                                       \
  INSTANTIATE_TEST_SUITE_P(Profiles, suite, testing::Values(__VA_ARGS__), \
                           [](const auto& profile) { return profile.param; })
#define MRC_ON_EVERY_PROFILE(suite) MRC_ON_PROFILES(suite, "8x100g", "1x100g", "2x1g")

}  // namespace mrc::sim
