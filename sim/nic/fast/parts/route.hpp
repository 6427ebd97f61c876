// What a path puts in a packet's envelope (OCP MRC 1.0, sections 7.4.3 and 9).
#pragma once

#include <cstdint>

#include "sim/nic/fast/parts/tables.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::fast {

/// Where a source port, or a structured EV, names its path.
inline constexpr uint32_t kUplinkBits = 11;
inline constexpr uint32_t kUplinkMask = (1U << kUplinkBits) - 1;

struct Route {
  uint32_t plane = 0;
  uint32_t uplink = 0;
};

/// From registers, which hold the most significant word first.
wire::IpAddress address_in(const uint32_t* words);
wire::MacAddress mac_in(const uint32_t* words);

/// What a SACK or a NACK reflects of a packet that took the route.
uint32_t entropy_of(const Tables& tables, const QpSettings& qp, Route route);
/// The only route that can have that entropy. The QP must not be `untagged`.
Route route_of(const Tables& tables, const QpSettings& qp, uint32_t entropy);

/// Fills in everything up to the BTH's P_Key and QP, for a packet whose opcode and `rtx` are set.
void address_packet(const Tables& tables, const QpSettings& qp, Route route, wire::Packet& packet);

}  // namespace mrc::sim::fast
