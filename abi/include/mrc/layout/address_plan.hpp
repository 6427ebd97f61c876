// The built-in address plan: how a host's address names its place in the fabric, and how a uSID
// names a hop. Firmware, the driver and the simulator all take it from here. It is written by hand,
// and needs no C++ library.
#pragma once

#include <stdint.h>

namespace mrc::address_plan {

/// Leaves, uplinks and downlinks are each numbered in so many bits.
inline constexpr uint32_t kIndexBits = 11;
inline constexpr uint32_t kIndexCount = 1U << kIndexBits;
inline constexpr uint32_t kIndexMask = kIndexCount - 1;

// A host's address, IPv6 or IPv4, has its leaf and its downlink in its last 32-bit word.

inline constexpr uint32_t kLeafShift = 12;

/// The bits of that word that name a host's place. The rest are the operator's prefix.
constexpr uint32_t place_of(uint32_t leaf, uint32_t downlink) {
  return leaf << kLeafShift | downlink;
}
constexpr uint32_t leaf_of(uint32_t last_word) { return last_word >> kLeafShift & kIndexMask; }
constexpr uint32_t downlink_of(uint32_t last_word) { return last_word & kIndexMask; }

/// The plan leads only to hosts whose addresses differ from one's own in nothing but their place.
constexpr bool share_prefix(const uint32_t (&a)[4], const uint32_t (&b)[4]) {
  return a[0] == b[0] && a[1] == b[1] && a[2] == b[2] &&
         ((a[3] ^ b[3]) & ~place_of(kIndexMask, kIndexMask)) == 0;
}

// A container is a block and then uSIDs. A uSID is a role, a plane and an index.

inline constexpr uint32_t kContainerBytes = 16;
inline constexpr uint32_t kBlockBytes = 4;
inline constexpr uint32_t kUsidBytes = 2;
inline constexpr uint32_t kDefaultBlock = 0xFCBB'BB00;

/// The index of a spine's uSID is an uplink, so in three tiers it names the core beyond.
enum class UsidRole : uint8_t { kNone = 0, kLeaf = 1, kSpine = 2, kDownlink = 3 };

inline constexpr uint32_t kRoleShift = 14;

constexpr uint16_t plane_bits(uint32_t plane) { return static_cast<uint16_t>(plane << kIndexBits); }
constexpr uint16_t make_usid(UsidRole role, uint32_t plane, uint32_t index) {
  return static_cast<uint16_t>(static_cast<uint32_t>(role) << kRoleShift | plane_bits(plane) |
                               index);
}
constexpr UsidRole role_of(uint32_t usid) { return static_cast<UsidRole>(usid >> kRoleShift); }
constexpr uint32_t index_of(uint32_t usid) { return usid & kIndexMask; }

/// A path as a container's four words. The NIC adds the plane and the uplink for each packet, in
/// the 16-bit groups that the two masks name: bit 0 is the container's first.
struct Route {
  uint32_t container[4]{};
  uint32_t plane_groups = 0;
  uint32_t uplink_groups = 0;
};

/// Between the hosts whose addresses end in these words.
constexpr Route route_between(uint32_t block, uint32_t from, uint32_t to) {
  const auto two = [](uint32_t first, uint32_t second) { return first << 16 | second; };
  const uint32_t way_down = two(make_usid(UsidRole::kLeaf, 0, leaf_of(to)),
                                make_usid(UsidRole::kDownlink, 0, downlink_of(to)));
  if (leaf_of(from) == leaf_of(to)) {
    return {.container = {block, way_down}, .plane_groups = 0b00'1100};
  }
  const uint32_t way_up =
      two(make_usid(UsidRole::kLeaf, 0, leaf_of(from)), make_usid(UsidRole::kSpine, 0, 0));
  return {.container = {block, way_up, way_down},
          .plane_groups = 0b11'1100,
          .uplink_groups = 0b00'1000};
}

}  // namespace mrc::address_plan
