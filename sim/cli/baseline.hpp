// The further runs of `run --baseline`.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "sim/report/result.hpp"

namespace mrc::sim {

struct Baseline {
  std::string text;  ///< For the terminal.
  /// No byte was wrong and no rule broken. That a single path gets stuck is only a finding.
  bool sound = false;
};

std::size_t count_baseline_runs(const Scenario& scenario);

/// Runs the scenario on a single path, without its faults, and with each job alone, and gives each
/// job in `result` its `baseline`. Nothing if a run was interrupted.
std::optional<Baseline> run_baseline(const Scenario& scenario, Result& result,
                                     const std::function<Result(const Scenario&)>& run);

}  // namespace mrc::sim
