// The fabric's addresses. Firmware derives its routes from the same plan.
#pragma once

#include <cstdint>

#include "sim/network/clos/settings.hpp"

namespace mrc::sim {

/// A host's address is a prefix with (leaf << 12) | downlink in its low 23 bits.
inline constexpr IpAddress kHostPrefixV6{0xfd, 0x00, 0x6d, 0x72, 0x63};
inline constexpr IpAddress kHostPrefixV4{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 10};
inline constexpr std::uint32_t kAddressLeafShift = 12;

inline constexpr std::uint32_t kUsidBlock = 0xfcbb'bb00;
/// The index of a spine's uSID is an uplink, so in three tiers it names the core beyond.
enum class UsidRole : std::uint8_t { kLeaf = 1, kSpine = 2, kDownlink = 3 };

constexpr std::uint16_t make_usid(UsidRole role, std::uint32_t plane, std::uint32_t index) {
  return static_cast<std::uint16_t>(static_cast<std::uint32_t>(role) << 14 | plane << 11 | index);
}

inline IpAddress host_address(const FabricSettings& fabric, std::uint32_t host,
                              std::uint32_t ip_version) {
  const std::uint32_t place = fabric.leaf_of(host) << kAddressLeafShift | fabric.downlink_of(host);
  IpAddress address = ip_version == 4 ? kHostPrefixV4 : kHostPrefixV6;
  address[13] = static_cast<std::uint8_t>(place >> 16);
  address[14] = static_cast<std::uint8_t>(place >> 8);
  address[15] = static_cast<std::uint8_t>(place);
  return address;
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
