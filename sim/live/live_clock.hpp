#pragma once

#include <chrono>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// Ties the time of a NIC that waits for a real peer to the wall clock. After any progress, a real
/// millisecond counts as a microsecond, so that a peer that is itself simulated can answer within
/// the NIC's timers. The speed then keeps doubling, until the wait is as long in both clocks.
class LiveClock {
 public:
  using Wall = std::chrono::steady_clock::time_point;

  /// A new wait begins.
  void restart(Time now, Wall wall) {
    start_ = now;
    since_ = wall;
  }

  /// The simulated time that may have come by `wall`.
  [[nodiscard]] Time time_at(Wall wall) const;
  /// The reverse.
  [[nodiscard]] Wall due(Time time) const;

 private:
  Time start_ = 0;
  Wall since_;
};

}  // namespace mrc::sim
