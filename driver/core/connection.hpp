// Turns a Connection into firmware's arguments, or throws and names the attribute at fault.
#pragma once

#include <cstdint>

#include "mrc/connection.hpp"
#include "mrc/layout/commands.hpp"

namespace mrc {

inline constexpr std::chrono::nanoseconds kTick{128};

layout::ReceiveArguments receive_arguments(const Connection& connection, uint32_t port_mbps,
                                           layout::PriorityCodePoints priority_dscp,
                                           uint32_t receives_posted);

PathEstimate estimate_path(const Connection& connection, uint32_t port_mbps, uint32_t planes);
bool runs_nscc(const Connection& connection);
/// For a connection that names no profile.
NsccParameters nscc_parameters(const Connection& connection, const PathEstimate& path);

layout::ProfileArguments profile_arguments(const NsccParameters& parameters);

/// With no `profile` the window is fixed.
layout::SendArguments send_arguments(const Connection& connection, const PathEstimate& path,
                                     uint32_t port_mbps, const CongestionProfile* profile);

}  // namespace mrc
