#pragma once

#include <cstdint>
#include <optional>

#include "firmware/commands/firmware.hpp"
#include "firmware/network/neighbours.hpp"
#include "firmware/platform/hardware.hpp"
#include "sim/kernel/fiber.hpp"
#include "sim/nic/simulated_nic.hpp"

namespace mrc::sim {

class SlowPath;

/// Stands for the NIC's processor: it runs the real firmware, whose register accesses cost bus
/// cycles and whose instructions cost nothing.
class FirmwareCore final : private firmware::Hardware {
 public:
  /// From now on it takes a turn after each of the NIC's events.
  explicit FirmwareCore(SimulatedNic& nic, SlowPath* slow_path = nullptr);

 private:
  void run();
  [[nodiscard]] bool interrupted() const;
  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;

  RegisterPort* port_;
  SlowPath* slow_path_;
  bool asleep_ = false;
  std::optional<firmware::Neighbours> neighbours_;
  firmware::Firmware firmware_{*this, neighbours_ ? &*neighbours_ : nullptr};
  Fiber fiber_{[this] { run(); }};
};

}  // namespace mrc::sim
