// The faults of a random scenario, and the limits that its QPs must keep in spite of them.
#include <algorithm>
#include <set>

#include "tests/system/liveness/fabric_drawing.hpp"
#include "tests/system/liveness/fabric_ideal.hpp"

namespace mrc::sim::trial {

bool FabricDrawing::draw_place(Table& fault, const Scenario& scenario) {
  const FabricSettings& fabric = scenario.fabric;
  const TransportSettings& transport = scenario.transport;
  const Flow& flow = scenario.flows[rng_.below(scenario.flows.size())];
  const uint32_t host = rng_.pick({flow.src, flow.dst});
  const uint32_t leaf = fabric.leaf_of(host);
  const uint32_t uplink = rng_.between(0, fabric.uplinks() - 1);
  const uint32_t spine = fabric.spine_on(uplink, fabric.pod_of(leaf));

  const bool one_plane = fabric.planes > 1 && rng_.one_in(2);
  if (one_plane) fault.set("plane", rng_.between(0, fabric.planes - 1));
  const bool other_planes = one_plane && transport.paths >= fabric.planes;
  switch (rng_.below(fabric.pods > 1 ? 8 : 6)) {
    case 0:
      if (!one_plane) fault.set("host", host);
      return other_planes;
    case 1:
      fault.set("host", host);
      return other_planes;
    case 2:
      fault.set("leaf", leaf);
      return other_planes;
    case 3:
    case 4:
      fault.set("leaf", leaf);
      [[fallthrough]];
    case 5:
      fault.set("spine", spine);
      break;
    case 6:
      fault.set("spine", spine);
      [[fallthrough]];
    default:
      fault.set("core", uplink);
  }
  // Neighbouring uplinks cross different spines, but hashes need many tries to be sure of it.
  const uint32_t needed = transport.routing == RoutingMode::kEcmp ? 32 : 4;
  return other_planes || (fabric.spines > 1 && transport.paths / fabric.planes >= needed);
}

void FabricDrawing::draw_faults(const Scenario& scenario) {
  const Time start = std::ranges::min(scenario.flows, {}, &Flow::start).start;
  const Time length = attainable_time(scenario, 0);
  std::set<std::string_view> kinds;
  bool has_lasting_outage = false;
  bool has_flap = false;
  for (uint32_t left = rng_.pick({1, 1, 1, 2, 3}); left > 0; --left) {
    const std::string_view kind =
        rng_.pick({"blackhole", "blackhole", "down", "down", "loss", "loss", "corrupt", "slow"});
    const bool is_outage = kind == "blackhole" || kind == "down";
    if (!kinds.insert(kind).second && !is_outage) continue;
    Table& fault = faults_.emplace_back("[[fault]]");
    fault.set_text("kind", kind);
    if (kind == "slow") fault.set("factor", rng_.pick({0.1, 0.25, 0.5}));
    if (kind == "loss" || kind == "corrupt") fault.set("rate", rng_.pick({0.001, 0.01, 0.03, 0.1}));
    const bool leaves_a_path = draw_place(fault, scenario);

    const Time at = start + (rng_.one_in(3) ? 0 : part_of(length, 0, 70));
    if (at != 0) fault.set_time("at", at);
    const bool may_last = !is_outage || (leaves_a_path && !has_lasting_outage);
    if (may_last && !rng_.one_in(3)) {
      has_lasting_outage |= is_outage;
      continue;
    }
    const Time outage = scenario.base_rtt * rng_.scaled<Time>(1, 120) / 4 + kMicrosecond;
    fault.set_time("until", at + outage);
    // Between its outages a flapping link is up for some round trips.
    if (!has_flap && rng_.one_in(3)) {
      fault.set_time("every", outage + part_of(outage, 50, 300) + 3 * scenario.transport.fast_loss);
      has_flap = true;
    }
  }
  if (scenario.transport.routing == RoutingMode::kEcmp && varies()) {
    fabric_.set_time("convergence", part_of(scenario.base_rtt, 0, 1000));
  }
  // Without blame a dead path keeps its share of the packets.
  if (!has_lasting_outage && varies()) transport_.set("blame", false);
  if (!has_lasting_outage && varies()) transport_.set("min_active", rng_.scaled(1, 256));
}

void FabricDrawing::draw_limits(const Scenario& scenario) {
  // Every resend counts, so only a few QPs on a sound fabric are sure to keep within a limit.
  uint32_t qps = 0;
  for (const Flow& flow : scenario.flows) qps += flow.qps;
  if (faults_.empty() && qps <= 4 && varies()) transport_.set("retries", rng_.between(15, 31));
}

// Only a host that is cut off for good may make a QP give up.
void FabricDrawing::draw_give_up(const Scenario& scenario) {
  const bool flows_wait = !scenario.triggers.empty() || !scenario.rings.empty();
  const bool cuts_off = !flows_wait && rng_.one_in(12);
  const Time length = attainable_time(scenario);
  if (cuts_off || varies()) {
    transport_.set_time("give_up", std::min(part_of(length, 400, 1600), limits::kTime));
  } else if (varies()) {
    transport_.set_text("give_up", "never");
  }
  if (!cuts_off) return;
  const Flow& flow = scenario.flows[rng_.below(scenario.flows.size())];
  case_.dead_host = rng_.pick({flow.src, flow.dst});
  Table& fault = faults_.emplace_back("[[fault]]");
  fault.set_text("kind", rng_.pick({"blackhole", "down"}));
  fault.set("host", *case_.dead_host);
  fault.set_time("at", flow.start + part_of(attainable_time(scenario, 0), 0, 50));
}

}  // namespace mrc::sim::trial
