// A second NIC behind the same connectors as the RTL: it moves a packet at a time, and not a cycle.
// It is written from the specification and the manual, so that each checks the other.
#pragma once

#include <memory>

#include "sim/nic/fast/parts/settings.hpp"
#include "sim/nic/simulated_nic.hpp"

namespace mrc::sim::fast {

std::unique_ptr<SimulatedNic> make_nic(const Settings& settings, const NicConnectors& connectors);

}  // namespace mrc::sim::fast
