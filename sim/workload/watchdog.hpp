#pragma once

#include <cstdint>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Decides when a run has stopped making progress. QPs that are answered and still get nowhere are
/// stuck. Those that hear nothing are left to give up by themselves.
class Watchdog {
 public:
  explicit Watchdog(const Scenario& scenario);

  /// `progress` is any count that rises when useful work is done, and `answers` one that rises when
  /// a QP hears from its peer.
  void observe(Time now, uint64_t progress, uint64_t answers = 0);
  /// Hosts have work that shows no progress until then, as when they compute.
  void excuse_until(Time time);
  /// When to give up, unless there is progress first.
  [[nodiscard]] Time deadline() const;
  [[nodiscard]] Time last_progress() const { return last_progress_; }

 private:
  /// When progress is overdue.
  [[nodiscard]] Time due() const;

  const Scenario* scenario_;
  Time last_start_ = 0;
  Time last_progress_ = 0;
  Time last_answer_ = 0;
  Time verdict_ = kNever;  ///< The deadline, once an answer has come while progress was overdue.
  uint64_t progress_ = 0;
  uint64_t answers_ = 0;
};

}  // namespace mrc::sim
