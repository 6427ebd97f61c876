#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Starts flows as their triggers fire. A host hears of its own activations at once, and of others
/// after the trigger latency. Different hosts may report out of time order, by less than that.
class Triggers {
 public:
  /// Has a host run an action at a time that is not in its past.
  using CallAt = std::function<void(uint32_t host, Time time, std::function<void()> action)>;
  using Start = std::function<void(uint32_t flow, Time time)>;

  Triggers(const Scenario& scenario, CallAt call_at, Start start);

  void activate(uint32_t trigger, uint32_t host, Time now);

 private:
  struct State {
    uint32_t activations = 0;
    std::map<uint32_t, Time> latest;     // Of a barrier: by the host that activated it.
    std::map<uint32_t, uint32_t> heard;  // Of a multishot: by each host that has a target.
  };

  void hear_multishot(uint32_t trigger, uint32_t listener, Time now);
  void tell(uint32_t listener, Time heard, uint32_t host, Time now, std::function<void()> action);
  [[nodiscard]] Time delay(uint32_t from, uint32_t to) const;

  const Scenario* scenario_;
  CallAt call_at_;
  Start start_;
  std::vector<State> states_;
};

}  // namespace mrc::sim
