#pragma once

#include <cstdint>

#include "firmware/commands/firmware.hpp"
#include "firmware/platform/hardware.hpp"
#include "sim/kernel/fiber.hpp"
#include "sim/nic/rtl/nic_harness.hpp"

namespace mrc::sim {

/// Stands for the NIC's processor: it runs the real firmware, whose register accesses cost bus
/// cycles and whose instructions cost nothing.
class FirmwareCore final : private firmware::Hardware {
 public:
  explicit FirmwareCore(NicHarness& nic);

  /// Call after each clock edge.
  void step() {
    if (asleep_ ? nic_->firmware_interrupt() : nic_->firmware_registers().quiet()) fiber_.resume();
  }

 private:
  /// From one access's response to the next one's address.
  static constexpr Cycle kAccessCycles = 2;

  void run();
  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;

  NicHarness* nic_;
  firmware::Firmware firmware_{*this};
  bool asleep_ = false;
  Fiber fiber_{[this] { run(); }};
};

}  // namespace mrc::sim
