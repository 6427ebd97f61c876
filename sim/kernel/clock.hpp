#pragma once

#include <cstdint>
#include <limits>
#include <numeric>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

using Cycle = int64_t;
inline constexpr Cycle kNoCycle = std::numeric_limits<Cycle>::max();

/// The fixed grid of a clock's rising edges. The period is kept as a fraction, so a clock such as
/// 75 MHz does not drift.
class Clock {
 public:
  explicit Clock(int64_t khz)
      : span_{kMillisecond / std::gcd(kMillisecond, khz)},
        cycles_{khz / std::gcd(kMillisecond, khz)} {}

  [[nodiscard]] Time edge(Cycle cycle) const { return cycle * span_ / cycles_; }
  /// The first edge at or after `time`; equally, the whole cycles that cover a delay.
  [[nodiscard]] Cycle cycle_at(Time time) const { return (time * cycles_ + span_ - 1) / span_; }

 private:
  Time span_;  // Of `cycles_` cycles.
  int64_t cycles_;
};

}  // namespace mrc::sim
