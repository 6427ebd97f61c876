#include "sim/workload/triggers.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim {

Triggers::Triggers(const Scenario& scenario, Tell tell, CallAt call_at, Start start)
    : scenario_{&scenario},
      tell_{std::move(tell)},
      call_at_{std::move(call_at)},
      start_{std::move(start)},
      listeners_(scenario.triggers.size()) {
  for (const Flow& flow : scenario.flows) {
    if (flow.started_by) listeners_[*flow.started_by].try_emplace(flow.src);
  }
}

void Triggers::activate(uint32_t trigger, uint32_t host, Time now) {
  for (const auto& [listener, state] : listeners_[trigger]) {
    if (listener == host) {
      hear(listener, {trigger, host, now});
    } else {
      tell_(listener, {trigger, host, now});
    }
  }
}

void Triggers::hear(uint32_t listener, const Activation& activation) {
  const bool own = listener == activation.host;
  const Time heard = activation.time + (own ? 0 : scenario_->trigger_latency());
  const auto act_at = [&](Time time, std::function<void()> action) {
    if (own && time == activation.time) return action();
    call_at_(listener, time, std::move(action));
  };

  const uint32_t trigger = activation.trigger;
  const Trigger& rule = scenario_->triggers[trigger];
  if (rule.multishot) return act_at(heard, [=, this] { start_next(trigger, listener, heard); });

  Listener& state = listeners_[trigger].at(listener);
  state.latest = std::max(state.latest, heard);
  if (++state.activations != rule.count) return;
  for (const uint32_t flow : rule.targets) {
    if (scenario_->flows[flow].src != listener) continue;
    act_at(state.latest, [flow, time = state.latest, this] { start_(flow, time); });
  }
}

void Triggers::start_next(uint32_t trigger, uint32_t listener, Time now) {
  const std::vector<uint32_t>& targets = scenario_->triggers[trigger].targets;
  const uint32_t turn = listeners_[trigger].at(listener).activations++;
  if (turn < targets.size() && scenario_->flows[targets[turn]].src == listener) {
    start_(targets[turn], now);
  }
}

}  // namespace mrc::sim
