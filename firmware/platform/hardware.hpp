#pragma once

#include <stdint.h>

namespace mrc::firmware {

/// Firmware's port to the NIC's registers. Accesses take effect in the order made.
class Hardware {
 public:
  virtual uint32_t read_register(uint32_t address) = 0;
  virtual void write_register(uint32_t address, uint32_t value) = 0;

 protected:
  // Not virtual, since that would need a heap.
  ~Hardware() = default;
};

}  // namespace mrc::firmware
