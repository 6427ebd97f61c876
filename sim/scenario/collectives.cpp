#include "sim/scenario/collectives.hpp"

namespace mrc::sim {

void add_all_to_all(const Flow& model, std::uint32_t open, Scenario& scenario) {
  const std::uint32_t hosts = scenario.fabric.hosts();
  for (std::uint32_t src = 0; src < hosts; ++src) {
    const auto window = static_cast<std::uint32_t>(scenario.triggers.size());
    Trigger& trigger = scenario.triggers.emplace_back(Trigger{.multishot = true});
    for (std::uint32_t distance = 1; distance < hosts; ++distance) {
      Flow flow = model;
      flow.src = src;
      flow.dst = (src + distance) % hosts;
      flow.on_sent = window;
      if (distance > open) {
        flow.started_by = window;
        trigger.targets.push_back(static_cast<std::uint32_t>(scenario.flows.size()));
      }
      scenario.flows.push_back(flow);
    }
  }
}

void add_ring(const Flow& model, Scenario& scenario) {
  const FabricSettings& fabric = scenario.fabric;
  const Ring ring{.first_flow = static_cast<std::uint32_t>(scenario.flows.size()),
                  .places = fabric.hosts(),
                  .bytes = model.size};
  scenario.rings.push_back(ring);
  // Neighbours in the ring are on neighbouring leaves.
  const auto host_at = [&](std::uint32_t place) {
    return place % fabric.leaves * fabric.hosts_per_leaf + place / fabric.leaves;
  };
  for (std::uint32_t step = 0; step < ring.steps(); ++step) {
    for (std::uint32_t place = 0; place < ring.places; ++place) {
      const std::uint32_t chunk = ring.chunk_sent(place, step);
      Flow flow = model;
      flow.src = host_at(place);
      flow.dst = host_at((place + 1) % ring.places);
      flow.size = ring.chunk_start(chunk + 1) - ring.chunk_start(chunk);
      flow.immediate = true;
      if (step > 0) {
        const std::uint32_t behind = (place + ring.places - 1) % ring.places;
        flow.started_by = static_cast<std::uint32_t>(scenario.triggers.size());
        scenario.flows[ring.first_flow + (step - 1) * ring.places + behind].on_received =
            flow.started_by;
        scenario.triggers.push_back(
            {.targets = {static_cast<std::uint32_t>(scenario.flows.size())}});
      }
      scenario.flows.push_back(flow);
    }
  }
}

}  // namespace mrc::sim
