#include "sim/host/firmware_core.hpp"

#include <span>

#include "sim/host/slow_path.hpp"
#include "sim/kernel/working_set.hpp"
#include "sim/kernel/zero_pages.hpp"

namespace mrc::sim {
namespace {

std::optional<firmware::Neighbours> neighbours_on(firmware::Hardware& nic, SlowPath* slow_path) {
  if (slow_path == nullptr) return std::nullopt;
  return firmware::Neighbours{nic, *slow_path, slow_path->ports()};
}

}  // namespace

FirmwareCore::FirmwareCore(SimulatedNic& nic, SlowPath* slow_path)
    : port_{&nic.firmware_port()},
      slow_path_{slow_path},
      neighbours_{neighbours_on(*this, slow_path)} {
  nic.after_event([this] {
    keep_warm(asleep_);
    if (asleep_ ? interrupted() : port_->quiet()) fiber_.resume();
  });
}

bool FirmwareCore::interrupted() const {
  return port_->interrupt() || (slow_path_ != nullptr && slow_path_->interrupt());
}

void FirmwareCore::run() {
  firmware_.boot();  // After a failure it refuses every command, which the driver reports.
  // Its tables are sized for a thousand QPs, and most hosts have a few.
  release_zero_pages(std::as_writable_bytes(std::span{&firmware_, 1}));
  for (;;) {
    asleep_ = true;
    fiber_.pause();
    asleep_ = false;
    if (port_->interrupt()) firmware_.service();
    // Its registers take no time, so this does not keep firmware from the NIC.
    while (neighbours_ && slow_path_->interrupt()) neighbours_->service();
  }
}

uint32_t FirmwareCore::read_register(uint32_t address) {
  port_->read(address);
  if (!port_->quiet()) fiber_.pause();
  return port_->last_read().value;
}

void FirmwareCore::write_register(uint32_t address, uint32_t value) {
  port_->write(address, value);
  if (!port_->quiet()) fiber_.pause();
}

}  // namespace mrc::sim
