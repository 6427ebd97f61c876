// Chooses a QP's EV set, and writes it as the template from which the NIC computes each EV.
#pragma once

#include <stdint.h>

#include "firmware/platform/random.hpp"
#include "firmware/platform/registers.hpp"
#include "mrc/layout/address_plan.hpp"
#include "mrc/layout/commands.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc::firmware {

inline constexpr uint32_t kMaxEvs = 256;
inline constexpr uint32_t kMaxUplinks = address_plan::kIndexCount;

/// What firmware knows of the NIC's place in the fabric.
struct Fabric {
  uint32_t planes = 0;  // A bit each.
  uint32_t uplinks = 0;
  uint32_t uplink_shift = 0;
  bool swap_entropy = false;
  bool ports_from_one = false;
  bool answer_strangers = false;
  bool mirror_replies = false;
  layout::Routing stranger_routing{};
};

struct PathRequest {
  layout::Routing routing{};
  bool ipv4 = false;
  uint32_t evs = 0;  // At least 1.
  layout::HealthRequest health;
  /// Without one from the address plan, the peer is taken to lie beyond a spine.
  address_plan::Route route{.uplink_groups = 1};
};

/// Most members are those of the NIC's qp_settings.
struct PathPlan {
  uint32_t planes = 0;
  bool names_spines = false;  // Its uplinks are a leaf's links, and not only source ports.
  layout::PathSettings paths;
  layout::HealthSettings health;
  layout::HeaderMarks marks;
  uint32_t entropy = 0;
  layout::UsidGroups usid_groups;
  uint32_t container[4]{};
  uint32_t segment[4]{};
};

PathPlan plan_paths(const Fabric& fabric, const PathRequest& request, Random& random);
/// Lets the QPs to a peer have the same EVs. Where these name spines, the set moves back to a whole
/// number of such sets from `origin`, so sets still spread but seldom overlap unless they are the
/// same. Where switches hash, a set that is large enough to spread by itself moves to `origin`.
void line_up(PathPlan& plan, uint32_t origin);
/// For the plan's planes and number of EVs, with no spares and no mirror.
layout::HealthSettings plan_health(const PathRequest& request, const PathPlan& plan);

/// What the NIC's groups hold, for a QP in these planes.
uint32_t most_evs_per_plane(uint32_t planes);
/// Rounds a plane's EVs up to fill their groups equally.
uint32_t fill_groups(uint32_t evs_per_plane);

/// Writes the words of a QP's entry from which the NIC makes its frames' headers.
void write_route(Registers& registers, uint32_t entry, layout::PeerQp peer,
                 const uint32_t (&address)[4], const PathPlan& plan);

constexpr bool is_srv6(layout::Routing routing) {
  return routing == layout::Routing::kSrv6 || routing == layout::Routing::kSrv6Srh;
}

constexpr bool needs_omitted_part(const PathRequest& request, layout::Omitted omitted) {
  return (omitted.ipv4 && request.ipv4) ||
         (omitted.srh && request.routing == layout::Routing::kSrv6Srh);
}

/// Whether an address is IPv4-mapped.
constexpr bool is_ipv4(const uint32_t (&address)[4]) {
  return address[0] == 0 && address[1] == 0 && address[2] == 0xFFFF;
}

}  // namespace mrc::firmware
