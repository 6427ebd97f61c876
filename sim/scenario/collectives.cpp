#include "sim/scenario/collectives.hpp"

namespace mrc::sim {

void add_all_to_all(const Flow& model, std::span<const std::uint32_t> hosts, std::uint32_t open,
                    Scenario& scenario) {
  for (std::uint32_t src = 0; src < hosts.size(); ++src) {
    const auto window = static_cast<std::uint32_t>(scenario.triggers.size());
    Trigger& trigger = scenario.triggers.emplace_back(Trigger{.multishot = true});
    for (std::uint32_t distance = 1; distance < hosts.size(); ++distance) {
      Flow flow = model;
      flow.src = hosts[src];
      flow.dst = hosts[(src + distance) % hosts.size()];
      flow.on_sent = window;
      if (distance > open) {
        flow.started_by = window;
        trigger.targets.push_back(static_cast<std::uint32_t>(scenario.flows.size()));
      }
      scenario.flows.push_back(flow);
    }
  }
}

void add_ring(const Flow& model, std::span<const std::uint32_t> hosts, Scenario& scenario) {
  const Ring ring{.first_flow = static_cast<std::uint32_t>(scenario.flows.size()),
                  .places = static_cast<std::uint32_t>(hosts.size()),
                  .bytes = model.size};
  scenario.rings.push_back(ring);
  for (std::uint32_t step = 0; step < ring.steps(); ++step) {
    for (std::uint32_t place = 0; place < ring.places; ++place) {
      const std::uint32_t chunk = ring.chunk_sent(place, step);
      Flow flow = model;
      flow.src = hosts[place];
      flow.dst = hosts[(place + 1) % ring.places];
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
