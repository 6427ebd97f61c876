// Scenarios that must end, and end in good time.
#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <vector>

#include "tests/system/liveness/fabric_run.hpp"

namespace mrc::sim::trial {

/// `keys` are overrides with spaces between them.
inline Scenario scenario_with(const std::string& keys) {
  std::istringstream words{keys};
  std::vector<std::string> overrides;
  for (std::string word; words >> word;) overrides.push_back(word);
  return parse_scenario("", overrides);
}

/// Requires all that the random runs do: the data, the time, and no blame without a fault.
inline FabricOutcome finish(const std::string& keys, const Expectation& expected = {}) {
  FabricOutcome outcome = run_and_judge(scenario_with(keys), expected);
  EXPECT_EQ(outcome.failure, "") << keys;
  return outcome;
}

inline double ratio(Time time, Time other) {
  return static_cast<double>(time) / static_cast<double>(other);
}

inline Time time_of(const std::string& keys) { return finish(keys).result.completion; }

}  // namespace mrc::sim::trial
