// Turns what Nic::settings_for() gives into firmware's arguments, or throws and names the attribute
// at fault.
#pragma once

#include <cstdint>
#include <optional>

#include "mrc/connection.hpp"
#include "mrc/error.hpp"
#include "mrc/layout/commands.hpp"

namespace mrc {

/// The round trip, in the unit of `base_rtt`, from which a fabric no longer counts as calm.
template <typename Duration>
constexpr Duration default_calm(Duration base_rtt) {
  return base_rtt * 27 / 20;
}

inline constexpr std::chrono::nanoseconds kTick{128};

/// A setting that derive_settings() always fills in.
template <typename Value>
const Value& derived(const std::optional<Value>& setting) {
  if (!setting) throw Error{"a connection's settings are incomplete"};
  return *setting;
}

uint32_t mtu_log(uint32_t mtu);
bool peer_nacks_trims(const Connection& connection);

layout::ReceiveArguments receive_arguments(const Connection& connection,
                                           layout::PriorityCodePoints priority_dscp,
                                           uint32_t receives_posted);

layout::ProfileArguments profile_arguments(const NsccParameters& parameters);

/// With no `profile` the window is fixed.
layout::SendArguments send_arguments(const Connection& connection, uint32_t port_mbps,
                                     const CongestionProfile* profile);

}  // namespace mrc
