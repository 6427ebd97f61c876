#pragma once

#include "sim/kernel/time.hpp"
#include "sim/nic/rtl/pins.hpp"

namespace mrc::sim {

/// A Verilated mrc_nic of any profile.
class NicModel {
 public:
  virtual ~NicModel() = default;

  [[nodiscard]] virtual NicPins pins() = 0;
  /// Lowers the clock, and lets the outputs follow new inputs.
  virtual void settle() = 0;
  /// Raises the clock. False means that an assertion failed; Verilator has printed which.
  [[nodiscard]] virtual bool rise(Time now) = 0;
};

}  // namespace mrc::sim
