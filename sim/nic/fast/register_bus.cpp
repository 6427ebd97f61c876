#include "sim/nic/fast/register_bus.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mrc::sim::fast {

void RegisterBus::begin(Access access) {
  const Time now = core_.now;
  // Firmware polls for the end of a fence, so time must pass meanwhile.
  if (!timed_ && accesses_.empty() && !core_.registers.fencing()) {
    make(access);
    end(access);
    if (core_.registers.firmware_interrupt() ||
        (!access.is_read && core_.registers.vectors() != 0)) {
      core_.agenda.set_by(kInterrupt, now);
    }
    return;
  }
  access.due =
      timed_ && !of_firmware() ? core_.dma.book_access(now) : now + core_.timing.firmware_access;
  if (accesses_.empty()) core_.agenda.set(timer_, std::max(access.due, free_));
  accesses_.push(access);
}

void RegisterBus::run() {
  if (!accesses_.front().made) {
    Access access = accesses_.front();
    make(access);
    accesses_.front() = access;
    if (access.is_read && timed_ && !of_firmware()) {
      if (const Time back = core_.dma.book_value(core_.now); back > core_.now) {
        return core_.agenda.set(timer_, back);
      }
    }
  }
  end(accesses_.front());
  accesses_.pop();
  free_ = core_.now + core_.timing.cycle;
  core_.agenda.set(timer_, accesses_.empty() ? kNever : std::max(accesses_.front().due, free_));
}

void RegisterBus::make(Access& access) {
  access.made = true;
  access.refused = !of_firmware() && Registers::is_for_firmware(access.address);
  if (access.refused) {
    violations_.record(fmt::format("host's register bus: the NIC refused a {} at {:#x}",
                                   access.is_read ? "read" : "write", access.address));
  } else if (access.is_read) {
    access.value = core_.registers.read(access.address & ~3U);
  } else {
    core_.registers.write(access.address & ~3U, access.value, of_firmware());
  }
}

void RegisterBus::end(const Access& access) {
  if (!access.is_read) return;
  ++reads_answered_;
  last_read_ = {access.value, access.refused};
}

}  // namespace mrc::sim::fast
