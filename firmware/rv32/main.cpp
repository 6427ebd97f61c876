// Firmware on a RISC-V core that has the NIC's registers in its address space.
#include <stddef.h>
#include <stdint.h>

#include "firmware/firmware.hpp"

extern "C" volatile uint32_t nic_registers[];  // Placed by link.ld.

namespace {

class MappedHardware final : public mrc::firmware::Hardware {
 public:
  uint32_t read_register(uint32_t address) override { return nic_registers[address / 4]; }
  void write_register(uint32_t address, uint32_t value) override {
    nic_registers[address / 4] = value;
  }
};

constinit MappedHardware hardware;
constinit mrc::firmware::Firmware firmware{hardware};

}  // namespace

extern "C" [[noreturn]] void firmware_main() {
  firmware.boot();  // If it fails, the driver hears so in the answer to its first command.
  for (;;) {
    asm volatile("wfi");
    firmware.service();
  }
}

// The compiler calls these two even in freestanding code, and only after link-time pruning.
extern "C" [[gnu::used]] void* memset(void* destination, int value, size_t size) {
  auto* to = static_cast<volatile uint8_t*>(destination);
  for (size_t i = 0; i < size; ++i) to[i] = static_cast<uint8_t>(value);
  return destination;
}

extern "C" [[gnu::used]] void* memcpy(void* destination, const void* source, size_t size) {
  auto* to = static_cast<volatile uint8_t*>(destination);
  for (size_t i = 0; i < size; ++i) to[i] = static_cast<const uint8_t*>(source)[i];
  return destination;
}
