// How long a scenario should take. It knows the manual, and nothing of the RTL.
#pragma once

#include <cstdint>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim::trial {

/// From the last flow's start, the time that a transport with no waste would need. Beyond the wire
/// time of `Scenario::ideal`, it counts answers, the NIC's packet rates and buses, the round trips
/// that depths and windows force, and what it takes to find a loss and to sit out an outage.
/// After a run, `most_losses` is the number of frames that it did lose.
Time attainable_time(const Scenario& scenario, uint64_t most_losses = UINT64_MAX);

/// Roughly what a run will cost, with bring-up.
uint64_t estimate_nic_cycles(const Scenario& scenario);

}  // namespace mrc::sim::trial
