#pragma once

#include <stdint.h>

#include "firmware/platform/hardware.hpp"
#include "mrc/layout/instrument.hpp"

namespace mrc::firmware {

/// One port's PHY. The port's hardware resets it, finds it and watches its link; this sets it up.
class Phy {
 public:
  /// Call it when the instrument interrupts.
  void service(Hardware& ports, uint32_t port);
  /// Waits for the line. Returns the register's value, or kNoAnswer.
  uint32_t access(Hardware& ports, const layout::instrument::PhyAccess& access);

 private:
  bool set_up(Hardware& ports, uint32_t port);

  bool needs_set_up_ = false;
  bool is_ksz9031_ = false;
  bool reading_errors_ = false;  // The latest access was a read of the idle error count.
};

}  // namespace mrc::firmware
