#pragma once

#include <stdint.h>

#include "firmware/platform/registers.hpp"

namespace mrc::firmware {

constexpr uint32_t ticks_in_ms(uint32_t ms) { return ms * 15'625 / 2; }

/// The NIC's time base and its one alarm. Times wrap, so none may lie 2^31 ticks ahead.
///
/// Timed work is done in rounds: each deadline is offered to `due`, and the alarm is then set for
/// the earliest still to come.
class Clock {
 public:
  constexpr explicit Clock(Registers& registers) : registers_{registers} {}

  uint32_t now() { return registers_.read(layout::kDeviceTicksAddr); }

  /// Returns the round's time.
  uint32_t begin_round();
  /// Whether the time has come. If not, the alarm will go off no later.
  bool due(uint32_t time);
  void end_round();

 private:
  Registers& registers_;
  uint32_t round_ = 0;
  uint32_t wait_ = 0;  // From `round_`. 0 if nothing is to come.
  uint32_t alarm_ = 0;
  bool armed_ = false;
};

}  // namespace mrc::firmware
