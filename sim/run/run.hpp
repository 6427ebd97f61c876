#pragma once

#include <functional>

#include "sim/report/result.hpp"
#include "sim/run/cluster.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Called often, with the share of write packets that have arrived.
using ProgressObserver = std::function<void(Time now, double fraction)>;

/// Runs a scenario's traffic until it is done, stuck or interrupted. Throws InputError, before any
/// file is opened, if a NIC cannot address its buffers. With `options.ranks` it is collective, and
/// every rank gets the same result.
Result run_scenario(const Scenario& scenario, const ClusterOptions& options = {},
                    const ProgressObserver& observer = {});

}  // namespace mrc::sim
