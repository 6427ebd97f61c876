#include "firmware/network/ev_template.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

using layout::Routing;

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
  // The NIC puts the plane and the uplink here.
  constexpr uint32_t kPathBits = 0x3FFF;

  const uint32_t entropy = (random.next() | kDynamicPort) & ~kPathBits;
  if (request.routing == Routing::kEcmp || request.ipv4) return entropy & 0xFFFF;
  if (request.routing != Routing::kStructured) return entropy | kTopHalfNotZero;
  return (entropy | kTopHalfNotZero) & ~(address_plan::kIndexMask << fabric.uplink_shift);
}

bool crosses_spine(const PathRequest& request) { return request.route.uplink_groups != 0; }

void write_usids(PathPlan& plan, const PathRequest& request) {
  const address_plan::Route& route = request.route;
  for (uint32_t i = 0; i < 4; ++i) plan.container[i] = route.container[i];
  plan.usid_groups = {.plane = route.plane_groups, .uplink = route.uplink_groups};

  if (request.routing == Routing::kSrv6Srh) {
    for (uint32_t i = 0; i < 4; ++i) plan.segment[i] = plan.container[i];
    plan.usid_groups.plane |= plan.usid_groups.plane << 8;
    plan.usid_groups.uplink |= plan.usid_groups.uplink << 8;
  }
}

uint32_t count_uplinks(const Fabric& fabric, const PathRequest& request) {
  // The switches hash, so an uplink is only a source port.
  if (request.routing == Routing::kEcmp) return kMaxUplinks;
  if (!crosses_spine(request)) return 1;
  if (request.routing != Routing::kStructured) return fabric.uplinks;
  return min(fabric.uplinks, 1U << (32 - fabric.uplink_shift));
}

// The NIC keeps a QP's EVs in eight groups, which the planes up to its highest share equally.
constexpr uint32_t kGroupsLog = 3;
constexpr uint32_t kGroupSizeLog = 5;

uint32_t group_log_for(uint32_t evs_per_plane) {
  return max(ceil_log2(evs_per_plane), kGroupSizeLog) - kGroupSizeLog;
}

uint32_t fit_to_groups(uint32_t evs_per_plane, uint32_t planes) {
  const uint32_t evs = min(evs_per_plane, most_evs_per_plane(planes));
  return evs >> group_log_for(evs) << group_log_for(evs);
}

/// Among many EVs each is trimmed seldom, so a trim must count for more.
uint32_t choose_step(uint32_t evs_per_plane, bool hashed) {
  if (evs_per_plane > 32) return 8;
  return evs_per_plane > 8 || hashed ? 4 : 1;
}

}  // namespace

uint32_t most_evs_per_plane(uint32_t planes) {
  return 1U << (kGroupsLog - ceil_log2(floor_log2(planes) + 1) + kGroupSizeLog);
}

uint32_t fill_groups(uint32_t evs_per_plane) {
  const uint32_t groups = 1U << group_log_for(evs_per_plane);
  return (evs_per_plane + groups - 1) / groups * groups;
}

layout::HealthSettings plan_health(const PathRequest& request, const PathPlan& plan) {
  const layout::HealthRequest& asked = request.health;
  const uint32_t evs = plan.paths.last_ev + 1;
  const uint32_t planes = count_ones(plan.planes);
  const uint32_t group_log = group_log_for(evs);
  const uint32_t groups = planes << group_log;
  const bool hashed = request.routing == Routing::kEcmp;
  return {.probe_ticks = asked.probe_ticks,
          .step = asked.exact_step ? asked.step : choose_step(evs, hashed),
          .min_active = min((asked.min_active + groups - 1) / groups, evs >> group_log),
          .group_log = group_log,
          .blame = asked.blame && evs * planes > 1,
          .events = true};
}

PathPlan plan_paths(const Fabric& fabric, const PathRequest& request, Random& random) {
  const uint32_t evs = min(request.evs, kMaxEvs);

  PathPlan plan;
  plan.planes = choose_planes(fabric.planes, evs, random);
  plan.entropy = choose_entropy(fabric, request, random);
  const uint32_t uplinks = count_uplinks(fabric, request);
  const uint32_t evs_per_plane =
      fit_to_groups(min(evs / count_ones(plan.planes), uplinks), plan.planes);
  plan.paths = {
      .last_ev = evs_per_plane - 1, .first_uplink = random.below(uplinks), .uplinks = uplinks};
  plan.names_spines = request.routing != Routing::kEcmp && crosses_spine(request);
  plan.health = plan_health(request, plan);
  // Whoever asks ECMP for one path wants the flow to stay on it.
  const bool pinned = request.routing == Routing::kEcmp && evs_per_plane == 1;
  const bool port_names_uplink = request.routing != Routing::kStructured || !fabric.swap_entropy;
  plan.health.spares = !pinned && 2 * evs_per_plane <= uplinks;
  plan.health.mirror = !pinned && port_names_uplink;
  if (is_srv6(request.routing)) write_usids(plan, request);
  return plan;
}

void line_up(PathPlan& plan, uint32_t origin) {
  layout::PathSettings& paths = plan.paths;
  if (!plan.names_spines) {
    if (paths.last_ev + 1 >= 1U << kGroupSizeLog) paths.first_uplink = origin;
    return;
  }
  // The whole laps keep both differences above zero.
  const uint32_t first = paths.first_uplink + kMaxUplinks * paths.uplinks;
  const uint32_t distance = (first - origin) % paths.uplinks;
  paths.first_uplink = (first - distance % (paths.last_ev + 1)) % paths.uplinks;
}

void write_route(Registers& registers, uint32_t entry, layout::PeerQp peer,
                 const uint32_t (&address)[4], const PathPlan& plan) {
  const auto write = [&](uint32_t word, uint32_t value) {
    registers.write(word + entry * layout::kQpsStride, value);
  };
  peer.ipv4 = is_ipv4(address);
  write(layout::kQpsPeerQpAddr, peer.pack());
  write(layout::kQpsHealthAddr, plan.health.pack());
  write(layout::kQpsPathsAddr, plan.paths.pack());
  registers.write(layout::kQpOptionsMarksAddr + entry * layout::kQpOptionsStride,
                  plan.marks.pack());
  write(layout::kQpsEntropyAddr, plan.entropy);
  write(layout::kQpsUsidGroupsAddr, plan.usid_groups.pack());
  for (uint32_t i = 0; i < layout::kQpsPeerAddressCount; ++i) {
    write(layout::kQpsPeerAddressAddr + 4 * i, address[i]);
    write(layout::kQpsContainerAddr + 4 * i, plan.container[i]);
    write(layout::kQpsSegmentAddr + 4 * i, plan.segment[i]);
  }
}

}  // namespace mrc::firmware
