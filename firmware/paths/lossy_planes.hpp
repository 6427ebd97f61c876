#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"
#include "firmware/platform/clock.hpp"

namespace mrc::firmware {

/// Finds the planes in which the way to one peer is lossy, and holds them off for a while.
///
/// A link that loses only some packets lets probes through, so its EVs revive and fail again. Each
/// such relapse is a strike. A single outage gives none, and so its repair is not delayed.
class LossyPlanes {
 public:
  static constexpr uint32_t kFirstStrikes = 4;
  static constexpr uint32_t kLaterStrikes = 2;
  // These three count probe intervals.
  static constexpr uint32_t kRelapseWithin = 8;
  static constexpr uint32_t kStrikesLast = 16;
  static constexpr uint32_t kFirstHold = 32;

  struct Failure {
    uint32_t plane = 0;
    uint32_t uplink = 0;
    bool only_ev = false;        // Its QP has no other in the plane.
    uint32_t usable_planes = 0;  // Those that work at both ends, held or not.
  };

  void on_revival(uint32_t plane, uint32_t now);
  /// True if the plane is now held off.
  bool on_failure(const Failure& failure, uint32_t interval, uint32_t now);
  /// Call it in each round of the clock, to end the holds whose time is up.
  void poll(uint32_t interval, uint32_t now, Clock& clock);

  [[nodiscard]] uint32_t held() const { return held_; }

 private:
  struct Plane {
    uint32_t revived_at = 0;
    uint32_t struck_at = 0;
    uint32_t released_at = 0;
    uint16_t uplink = 0;  // Of the first strike.
    uint8_t strikes : 3 = 0;
    bool revived : 1 = false;
    bool several_uplinks : 1 = false;
    uint8_t holds = 0;
  };

  static uint32_t last_hold(const Plane& plane, uint32_t interval);
  [[nodiscard]] bool stands_out(const Failure& failure, uint32_t interval, uint32_t now) const;

  Plane planes_[kMaxPorts]{};
  uint8_t held_ = 0;
};

}  // namespace mrc::firmware
