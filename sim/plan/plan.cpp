#include "sim/plan/plan.hpp"

#include <fmt/core.h>

#include <string_view>

#include "mrc/layout/address_plan.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

// Within these, every count fits 64 bits.
constexpr std::uint32_t kMinRadix = 4;
constexpr std::uint32_t kMaxRadix = address_plan::kIndexCount;
constexpr std::uint32_t kMaxPlanes = 64;
constexpr std::uint32_t kMaxTiers = 4;
constexpr double kMaxWatts = 1e6;

void check_range(std::string_view option, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw InputError{fmt::format("{} {}: out of range: {} to {}", option, value, least, most)};
}

void check(const PlanRequest& request) {
  check_range("--radix", request.radix, kMinRadix, kMaxRadix);
  if (request.radix % 2 != 0) {
    throw InputError{
        fmt::format("--radix {}: must be even, as half of the ports face up", request.radix)};
  }
  check_range("--planes", request.planes, 1, kMaxPlanes);
  check_range("--tiers", request.tiers, 1, kMaxTiers);
  check_range("--switch-watts", request.switch_watts.value_or(0), 0, kMaxWatts);
  check_range("--optic-watts", request.optic_watts.value_or(0), 0, kMaxWatts);
}

Clos size_clos(const PlanRequest& request) {
  const std::uint64_t half = request.radix / 2;
  std::uint64_t top_switches = 1;  // Of one plane. Each lower tier has twice as many.
  for (std::uint32_t tier = 1; tier < request.tiers; ++tier) top_switches *= half;

  Clos clos{.radix = request.radix, .planes = request.planes, .tiers = request.tiers};
  clos.hosts = top_switches * clos.radix;
  clos.hops = 2 * clos.tiers - 1;
  clos.switches = top_switches * clos.hops * clos.planes;
  clos.links = clos.hosts * clos.tiers * clos.planes;
  clos.optics = 2 * clos.links / clos.planes;
  clos.paths = top_switches * clos.planes;
  if (request.switch_watts || request.optic_watts) {
    clos.watts = request.switch_watts.value_or(0) * static_cast<double>(clos.switches) +
                 request.optic_watts.value_or(0) * static_cast<double>(clos.optics);
  }

  const bool has_uplinks = clos.tiers > 1;
  const std::uint64_t downlinks = has_uplinks ? half : clos.radix;
  const std::uint64_t other_leaves = clos.hosts / downlinks - 1;
  clos.static_routes = clos.radix;
  clos.prefix_routes = downlinks + other_leaves;
  clos.prefix_next_hops = downlinks + other_leaves * half;

  clos.host_link_loss = clos.leaf_loss = 1.0 / clos.planes;
  if (has_uplinks) clos.uplink_loss = 1 / static_cast<double>(half);
  clos.top_switch_loss = 1 / static_cast<double>(clos.paths);
  return clos;
}

}  // namespace

Plan make_plan(const PlanRequest& request) {
  check(request);
  Plan plan{size_clos(request)};
  PlanRequest single = request;
  single.radix /= request.planes;
  single.planes = 1;
  if (request.planes == 1 || request.radix % (2 * request.planes) != 0 ||
      single.radix < kMinRadix) {
    return plan;
  }
  while (size_clos(single).hosts < plan.fabric.hosts) ++single.tiers;
  plan.single_plane.push_back(size_clos(single));
  --single.tiers;
  plan.single_plane.insert(plan.single_plane.begin(), size_clos(single));
  return plan;
}

}  // namespace mrc::sim
