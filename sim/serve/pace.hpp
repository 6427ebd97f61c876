#pragma once

#include <chrono>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// Decides how fast a served fabric's time may pass while it only waits: for a timeout, a probe or
/// a fault. Programs live in wall time, and must be given a chance to act first.
class Pace {
 public:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  explicit Pace(Time round_trip) : round_trip_{round_trip} {}

  /// Work was posted, or data was placed.
  void on_progress(Time now, Clock::time_point wall);
  /// Nothing was waited for until `wall`.
  void restart(Clock::time_point wall);
  /// The simulation waited from `from` to `to`, which cost `cpu`.
  void on_wait(Time from, Time to, Seconds cpu);

  /// Whether it is too soon after progress for `time` to count as waiting.
  [[nodiscard]] bool is_free(Time time) const { return time <= free_until_; }
  /// When the simulation, now at `now`, may go on to `next`.
  [[nodiscard]] Clock::time_point due(Time now, Time next) const;

 private:
  [[nodiscard]] Time waiting_between(Time from, Time to) const;

  Time round_trip_;
  Time free_until_ = 0;
  Clock::time_point since_;
  Time waited_ = 0;
  Seconds spent_{};
};

}  // namespace mrc::sim
