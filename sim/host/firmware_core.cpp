#include "sim/host/firmware_core.hpp"

namespace mrc::sim {

FirmwareCore::FirmwareCore(SimulatedNic& nic) : port_{&nic.firmware_port()} {
  nic.after_event([this] {
    if (asleep_ ? port_->interrupt() : port_->quiet()) fiber_.resume();
  });
}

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
  port_->read(address);
  fiber_.pause();
  return port_->last_read().value;
}

void FirmwareCore::write_register(uint32_t address, uint32_t value) {
  port_->write(address, value);
  fiber_.pause();
}

}  // namespace mrc::sim
