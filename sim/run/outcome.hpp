#pragma once

#include <chrono>
#include <functional>

#include "sim/report/result.hpp"
#include "sim/run/cluster.hpp"

namespace mrc::sim {

/// The name of the `ibv_wc_status`.
const char* verbs_name(CompletionStatus status);

/// Runs `step`. If the hardware or the driver fails in it, that becomes one of the violations.
void record_failure(Result& result, const std::function<void()>& step);

/// Adds what every kind of run reports: counters, the fabric's statistics, violations and cost.
/// The cluster must have stopped. Collective.
void collect_outcome(Cluster& cluster, std::chrono::steady_clock::time_point began, Result& result);

}  // namespace mrc::sim
