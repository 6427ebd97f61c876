#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "sim/kernel/time.hpp"

namespace mrc::sim::fast {

inline constexpr uint32_t kMostPorts = 8;

/// Each part of the model keeps its own work in order, and has a timer for the earliest. Timers
/// that are due together run in this order, so a run does not depend on when each was set.
enum Timer : uint8_t {
  kAction,
  kHostAccess,
  kFirmwareAccess,
  kRingWrite,
  kWriteRoom,
  kCommit,  ///< One for each lane.
  kArrival = kCommit + kMostPorts,
  kRefusal = kArrival + kMostPorts,
  kImmediate,
  kReply,
  kFetch,
  kReview,
  kResender,
  kCongestion,
  kPathProbe,
  kLaneRoom,
  kWire,
  kAlarm = kWire + kMostPorts,
  kInterrupt,
  kTimers,
};

/// A tournament among the timers.
class Agenda {
 public:
  Agenda() {
    due_.fill(kNever);
    for (uint32_t timer = 0; timer < kLeaves; ++timer) {
      winners_[kLeaves + timer] = static_cast<uint8_t>(timer);
    }
    for (size_t node = kLeaves - 1; node != 0; --node) winners_[node] = winners_[2 * node];
  }

  [[nodiscard]] uint32_t first() const { return winners_[1]; }
  [[nodiscard]] Time due(uint32_t timer) const { return due_[timer]; }

  /// kNever stops it.
  void set(uint32_t timer, Time time) {
    if (due_[timer] == time) return;
    due_[timer] = time;
    uint32_t winner = timer;
    for (size_t node = kLeaves + timer; node != 1; node /= 2) {
      const uint32_t rival = winners_[node ^ 1];
      const Time other = due_[rival];
      // The rival wins a tie from the left.
      const bool loses = other - static_cast<Time>(node & 1) < time;
      winner = loses ? rival : winner;
      time = loses ? other : time;
      winners_[node / 2] = static_cast<uint8_t>(winner);
    }
  }
  void set_by(uint32_t timer, Time time) {
    if (time < due_[timer]) set(timer, time);
  }

 private:
  static constexpr uint32_t kLeaves = 64;
  static_assert(kTimers <= kLeaves);

  std::array<Time, kLeaves> due_{};
  std::array<uint8_t, size_t{2} * kLeaves> winners_{};
};

}  // namespace mrc::sim::fast
