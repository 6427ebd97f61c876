// Runs a scenario on the simulator's own fabric, and judges its data, its time and its blame.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim/report/result.hpp"

namespace mrc::sim::trial {

struct Expectation {
  double most_slowdown = 4;  ///< Over attainable_time().
  /// Cut off for good. Its flows may end in RETRY_EXC_ERR.
  std::optional<uint32_t> dead_host;
};

struct FabricOutcome {
  std::string failure;  ///< Empty if the run passed.
  double slowdown = 0;
  Result result;

  [[nodiscard]] uint64_t counter(std::string_view name) const;
};

FabricOutcome run_and_judge(const Scenario& scenario, const Expectation& expected = {});

}  // namespace mrc::sim::trial
