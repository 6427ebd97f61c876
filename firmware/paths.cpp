#include "firmware/paths.hpp"

#include "firmware/bits.hpp"

namespace mrc::firmware {
namespace {

using layout::Routing;

// The address plan. A host's address ends in its leaf and its downlink; a uSID is a role, a plane
// and an index.
constexpr uint32_t kIndexMask = 0x7FF;
constexpr uint32_t kLeafRole = 1U << 14;
constexpr uint32_t kSpineRole = 2U << 14;
constexpr uint32_t kDownlinkRole = 3U << 14;

constexpr uint32_t leaf_of(uint32_t host) { return host >> 12 & kIndexMask; }
constexpr uint32_t downlink_of(uint32_t host) { return host & kIndexMask; }

/// Drops planes at random until at most `most` are left.
uint32_t choose_planes(uint32_t planes, uint32_t most, Random& random) {
  while (count_ones(planes) > most) {
    uint32_t rest = planes;
    for (uint32_t skip = random.below(count_ones(planes)); skip > 0; --skip) rest &= rest - 1;
    planes &= ~(rest & -rest);
  }
  return planes;
}

uint32_t choose_entropy(const Fabric& fabric, const PathRequest& request, Random& random) {
  // The NIC never changes these bits, so the source port stays in the dynamic range.
  constexpr uint32_t kDynamicPort = 0xC000;
  // Likewise for the other half, in case the halves are swapped.
  constexpr uint32_t kTopHalfNotZero = 1U << 16;

  const uint32_t entropy = random.next() | kDynamicPort;
  if (request.routing == Routing::kEcmp || request.ipv4) return entropy & 0xFFFF;
  if (request.routing != Routing::kStructured) return entropy | kTopHalfNotZero;
  return (entropy | kTopHalfNotZero) & ~(kIndexMask << fabric.uplink_shift);
}

void write_usids(PathPlan& plan, const Fabric& fabric, uint32_t own_leaf,
                 const PathRequest& request) {
  const uint32_t peer_leaf = leaf_of(request.peer_host);
  const uint32_t way_down =
      (kLeafRole | peer_leaf) << 16 | kDownlinkRole | downlink_of(request.peer_host);

  plan.container[0] = fabric.usid_block;
  if (peer_leaf == own_leaf) {
    plan.container[1] = way_down;
    plan.usid_groups = {.plane = 0b00'1100};
  } else {
    plan.container[1] = (kLeafRole | own_leaf) << 16 | kSpineRole;
    plan.container[2] = way_down;
    plan.usid_groups = {.plane = 0b11'1100, .uplink = 0b00'1000};
  }

  if (request.routing == Routing::kSrv6Srh) {
    for (uint32_t i = 0; i < 4; ++i) plan.segment[i] = plan.container[i];
    plan.usid_groups.plane |= plan.usid_groups.plane << 8;
    plan.usid_groups.uplink |= plan.usid_groups.uplink << 8;
  }
}

}  // namespace

PathPlan plan_paths(const Fabric& fabric, const PathRequest& request, Random& random) {
  const uint32_t evs = min(request.evs, kMaxEvs);
  const uint32_t own_leaf = leaf_of(request.ipv4 ? fabric.ipv4_host : fabric.ipv6_host);

  PathPlan plan;
  plan.planes = choose_planes(fabric.planes, evs, random);
  plan.entropy = choose_entropy(fabric, request, random);
  const uint32_t evs_per_plane = evs / count_ones(plan.planes);

  if (request.routing == Routing::kEcmp) {
    // The switches hash, so an EV is only a source port.
    plan.paths = {.last_ev = evs_per_plane - 1, .uplinks = evs_per_plane};
    return plan;
  }

  uint32_t uplinks = leaf_of(request.peer_host) == own_leaf ? 1 : fabric.uplinks;
  if (request.routing == Routing::kStructured) {
    uplinks = min(uplinks, 1U << (32 - fabric.uplink_shift));
  } else {
    write_usids(plan, fabric, own_leaf, request);
  }
  plan.paths = {.last_ev = min(evs_per_plane, uplinks) - 1,
                .first_uplink = random.below(uplinks),
                .uplinks = uplinks};
  return plan;
}

}  // namespace mrc::firmware
