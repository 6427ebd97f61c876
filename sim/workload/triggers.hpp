#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Starts flows as their triggers fire. A host hears of its own activations at once, and of others
/// after the trigger latency. Each listener counts for itself, so neither the order in which hosts
/// are simulated nor their threads matter.
class Triggers {
 public:
  struct Activation {
    uint32_t trigger = 0;
    uint32_t host = 0;
    Time time = 0;
  };

  /// Has hear() called for another host, before the trigger latency has passed.
  using Tell = std::function<void(uint32_t listener, const Activation&)>;
  /// Has a host run an action at a time that is not in its past.
  using CallAt = std::function<void(uint32_t host, Time time, std::function<void()> action)>;
  using Start = std::function<void(uint32_t flow, Time time)>;

  Triggers(const Scenario& scenario, Tell tell, CallAt call_at, Start start);

  void activate(uint32_t trigger, uint32_t host, Time now);
  void hear(uint32_t listener, const Activation& activation);

 private:
  struct Listener {
    uint32_t activations = 0;
    Time latest = 0;  // When it will have heard of them all.
  };

  void start_next(uint32_t trigger, uint32_t listener, Time now);

  const Scenario* scenario_;
  Tell tell_;
  CallAt call_at_;
  Start start_;
  std::vector<std::map<uint32_t, Listener>> listeners_;  // By trigger, then by host.
};

}  // namespace mrc::sim
