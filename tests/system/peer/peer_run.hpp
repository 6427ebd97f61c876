#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "sim/wire/packet.hpp"
#include "tests/system/peer/peer_plan.hpp"
#include "tests/system/testbed/session.hpp"

namespace mrc::sim::trial {

/// Sees each packet as the NIC or the model sends it, and may change it. False drops it.
using PeerTap = std::function<bool(bool from_nic, wire::Packet&, Time)>;

/// By when every request must have completed, counted from the start of traffic.
Time time_limit(const PeerPlan& plan);

Outcome run_plan(const PeerPlan& plan, const std::optional<std::filesystem::path>& waveform = {},
                 const PeerTap& tap = {});

/// The command that runs a drawn plan again.
std::string repeat_command(const PeerPlan& plan);

}  // namespace mrc::sim::trial
