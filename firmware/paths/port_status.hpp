#pragma once

#include <stdint.h>

#include "firmware/platform/clock.hpp"

namespace mrc::firmware {

/// Decides when one peer is sent a port status update (OCP MRC 1.0, section 7.4.8).
class PortStatusSender {
 public:
  static constexpr uint32_t kTries = 8;
  static constexpr uint32_t kRefreshTicks = ticks_in_ms(250);
  /// The ids from here up to those of a driver's requests are left for other uses.
  static constexpr uint32_t kIds = 0x4000;

  /// Call it in each round of the clock. True if an update with id() is to be sent now.
  bool poll(uint32_t ports_down, uint32_t interval, uint32_t now, Clock& clock);
  void on_answer(uint32_t id);
  /// The peer may have had nowhere to keep what it was told so far.
  void tell_again() { again_ = ports_down_ != 0; }

  [[nodiscard]] uint32_t id() const { return id_ % kIds; }
  /// Differs from one sending to the next.
  [[nodiscard]] uint32_t turn() const { return turn_; }

 private:
  uint32_t sent_at_ = 0;
  uint16_t id_ = 0;
  uint16_t turn_ = 0;
  uint8_t ports_down_ = 0;
  uint8_t tries_left_ = 0;
  bool again_ = false;
  /// Updates have no order, so an older one may arrive last. One more then follows the answer.
  bool may_be_overtaken_ = false;
};

}  // namespace mrc::firmware
