#include "sim/run/triggers.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim {

Triggers::Triggers(const Scenario& scenario, CallAt call_at, Start start)
    : scenario_{&scenario},
      call_at_{std::move(call_at)},
      start_{std::move(start)},
      states_(scenario.triggers.size()) {
  for (const Flow& flow : scenario.flows) {
    if (flow.started_by && scenario.triggers[*flow.started_by].multishot) {
      states_[*flow.started_by].heard[flow.src] = 0;
    }
  }
}

Time Triggers::delay(uint32_t from, uint32_t to) const {
  return from == to ? 0 : scenario_->trigger_latency();
}

void Triggers::tell(uint32_t listener, Time heard, uint32_t host, Time now,
                    std::function<void()> action) {
  if (listener == host && heard == now) return action();
  call_at_(listener, heard, std::move(action));
}

void Triggers::activate(uint32_t trigger, uint32_t host, Time now) {
  const Trigger& rule = scenario_->triggers[trigger];
  State& state = states_[trigger];
  if (rule.multishot) {
    for (const auto& entry : state.heard) {
      const uint32_t listener = entry.first;
      const Time heard = now + delay(host, listener);
      tell(listener, heard, host, now, [=, this] { hear_multishot(trigger, listener, heard); });
    }
    return;
  }

  state.latest[host] = now;
  if (++state.activations != rule.count) return;
  for (const uint32_t flow : rule.targets) {
    const uint32_t listener = scenario_->flows[flow].src;
    Time heard = 0;
    for (const auto& [other, time] : state.latest) {
      heard = std::max(heard, time + delay(other, listener));
    }
    tell(listener, heard, host, now, [=, this] { start_(flow, heard); });
  }
}

// Each listener counts for itself, so the order in which hosts are simulated does not matter.
void Triggers::hear_multishot(uint32_t trigger, uint32_t listener, Time now) {
  const std::vector<uint32_t>& targets = scenario_->triggers[trigger].targets;
  const uint32_t turn = states_[trigger].heard[listener]++;
  if (turn < targets.size() && scenario_->flows[targets[turn]].src == listener) {
    start_(targets[turn], now);
  }
}

}  // namespace mrc::sim
