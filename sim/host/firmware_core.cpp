#include "sim/host/firmware_core.hpp"

namespace mrc::sim {

FirmwareCore::FirmwareCore(NicHarness& nic) : nic_{&nic} {}

void FirmwareCore::run() {
  firmware_.boot();  // After a failure it refuses every command, which the driver reports.
  for (;;) {
    asleep_ = true;
    fiber_.pause();
    asleep_ = false;
    firmware_.service();
  }
}

uint32_t FirmwareCore::read_register(uint32_t address) {
  nic_->firmware_registers().read(address, nic_->bus_cycle() + kAccessCycles);
  fiber_.pause();
  return nic_->firmware_registers().last_read();
}

void FirmwareCore::write_register(uint32_t address, uint32_t value) {
  nic_->firmware_registers().write(address, value, nic_->bus_cycle() + kAccessCycles);
  fiber_.pause();
}

}  // namespace mrc::sim
