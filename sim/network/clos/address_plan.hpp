// The simulated fabric's addresses, under the address plan.
#pragma once

#include <cstdint>
#include <optional>

#include "mrc/layout/address_plan.hpp"
#include "sim/network/clos/settings.hpp"

namespace mrc::sim {

using address_plan::make_usid;
using address_plan::UsidRole;

/// A host's address is one of these, with its place in the last three bytes.
inline constexpr IpAddress kHostPrefixV6{0xfd, 0x00, 0x6d, 0x72, 0x63};
inline constexpr IpAddress kHostPrefixV4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 10};
inline constexpr std::uint32_t kUsidBlock = address_plan::kDefaultBlock;

inline IpAddress host_address(const FabricSettings& fabric, std::uint32_t host,
                              std::uint32_t ip_version) {
  const std::uint32_t place =
      address_plan::place_of(fabric.leaf_of(host), fabric.downlink_of(host));
  IpAddress address = ip_version == 4 ? kHostPrefixV4 : kHostPrefixV6;
  address[13] = static_cast<std::uint8_t>(place >> 16);
  address[14] = static_cast<std::uint8_t>(place >> 8);
  address[15] = static_cast<std::uint8_t>(place);
  return address;
}

/// The host that has this address, of either IP version.
inline std::optional<std::uint32_t> host_with(const FabricSettings& fabric,
                                              const IpAddress& address) {
  const std::uint32_t place = address[13] << 16 | address[14] << 8 | address[15];
  const std::uint32_t host =
      address_plan::leaf_of(place) * fabric.hosts_per_leaf + address_plan::downlink_of(place);
  const bool is_its =
      address == host_address(fabric, host, 6) || address == host_address(fabric, host, 4);
  return host < fabric.hosts() && is_its ? std::optional{host} : std::nullopt;
}

enum class NodeKind : std::uint8_t { kHost, kLeaf, kSpine, kCore };

/// Locally administered: 02, the kind, the plane, and three bytes of index.
constexpr MacAddress node_mac(NodeKind kind, std::uint32_t index, std::uint32_t plane) {
  return {2,
          static_cast<std::uint8_t>(kind),
          static_cast<std::uint8_t>(plane),
          static_cast<std::uint8_t>(index >> 16),
          static_cast<std::uint8_t>(index >> 8),
          static_cast<std::uint8_t>(index)};
}

constexpr MacAddress host_mac(std::uint32_t host, std::uint32_t plane) {
  return node_mac(NodeKind::kHost, host, plane);
}

/// The leaf that a host's port is cabled to.
inline MacAddress next_hop_mac(const FabricSettings& fabric, std::uint32_t host,
                               std::uint32_t plane) {
  return node_mac(NodeKind::kLeaf, fabric.leaf_of(host), plane);
}

}  // namespace mrc::sim
