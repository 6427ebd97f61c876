// What a scenario means to the simulator's parts, none of which reads one.
#pragma once

#include <cstdint>

#include "sim/host/host.hpp"
#include "sim/network/clos/settings.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

struct HarnessSettings;
namespace fast {
struct Settings;
}

ClosSettings clos_settings(const Scenario& scenario);
Host::Settings host_settings(const Scenario& scenario, SlowPath* slow_path = nullptr);
HarnessSettings harness_settings(const Scenario& scenario, uint32_t host);
fast::Settings fast_settings(const Scenario& scenario, uint32_t host);

/// Makes the RTL of the scenario's profile, untraced.
Host::MakeNic rtl_nic(const Scenario& scenario, uint32_t host);

}  // namespace mrc::sim
