#pragma once

#include <cstdint>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Decides when a run has stopped making progress.
class Watchdog {
 public:
  explicit Watchdog(const Scenario& scenario);

  /// `progress` is any count that rises when useful work is done.
  void observe(Time now, uint64_t progress);
  /// When to give up, unless there is progress first.
  [[nodiscard]] Time deadline() const;
  [[nodiscard]] Time last_progress() const { return last_progress_; }

 private:
  const Scenario* scenario_;
  Time last_start_ = 0;
  Time last_progress_ = 0;
  uint64_t progress_ = 0;
};

}  // namespace mrc::sim
