// Firmware on the RISC-V core of a board or a card.
#include <stddef.h>
#include <stdint.h>

#include "firmware/commands/firmware.hpp"
#include "firmware/network/neighbours.hpp"
#ifdef MRC_FIRMWARE_BOARD
#include "firmware/board/instrument.hpp"
#endif

// Placed by link.ld.
extern "C" volatile uint32_t nic_registers[];
extern "C" volatile uint32_t port_registers[];
extern "C" const volatile uint32_t pending_interrupts;

namespace {

class MappedHardware final : public mrc::firmware::Hardware {
 public:
  explicit MappedHardware(volatile uint32_t* registers) : registers_{registers} {}

  uint32_t read_register(uint32_t address) override { return registers_[address / 4]; }
  void write_register(uint32_t address, uint32_t value) override {
    registers_[address / 4] = value;
  }

 private:
  volatile uint32_t* registers_;
};

#ifdef MRC_FIRMWARE_BOARD
using mrc::firmware::Instrument;
#else
/// A card has none.
struct Instrument {
  Instrument(MappedHardware& /*nic*/, MappedHardware& /*ports*/, uint32_t /*port_count*/) {}

  static uint32_t interrupt() { return 0; }
  static void service() {}
  static void poll() {}
};
#endif

/// All the firmware's state. It is built after each reset, and so takes no room in the image.
struct Board {
  static void* operator new(size_t /*size*/, void* place) { return place; }

  MappedHardware nic{nic_registers};
  MappedHardware ports{port_registers};
  mrc::firmware::Neighbours neighbours{nic, ports,
                                       nic.read_register(mrc::layout::kDevicePortsAddr)};
  mrc::firmware::Firmware firmware{nic, &neighbours};
  Instrument instrument{nic, ports, nic.read_register(mrc::layout::kDevicePortsAddr)};
};

alignas(Board) uint8_t storage[sizeof(Board)];

}  // namespace

extern "C" [[noreturn]] void firmware_main() {
  Board& board = *new (storage) Board;
  board.firmware.boot();  // If it fails, the driver hears so in the answer to its first command.
  for (;;) {
    board.instrument.poll();
    const uint32_t pending = pending_interrupts;
    if ((pending & board.instrument.interrupt()) != 0) board.instrument.service();
    if ((pending & ~board.instrument.interrupt()) == 0) continue;
    board.firmware.service();
    board.neighbours.service();
  }
}

// The compiler calls these two even in freestanding code, and only after link-time pruning.
extern "C" [[gnu::used]] void* memset(void* destination, int value, size_t size) {
  auto* to = static_cast<volatile uint8_t*>(destination);
  volatile uint8_t* const end = to + size;
  const auto byte = static_cast<uint8_t>(value);
  if (reinterpret_cast<uintptr_t>(to) % 4 == 0) {
    const uint32_t word = byte * 0x0101'0101U;
    // Clearing its tables is most of a card's boot.
    for (volatile uint8_t* const blocks_end = end - size % 64; to != blocks_end; to += 64) {
#pragma GCC unroll 16
      for (int i = 0; i < 16; ++i) reinterpret_cast<volatile uint32_t*>(to)[i] = word;
    }
    for (volatile uint8_t* const words_end = end - size % 4; to != words_end; to += 4) {
      *reinterpret_cast<volatile uint32_t*>(to) = word;
    }
  }
  while (to != end) *to++ = byte;
  return destination;
}

extern "C" [[gnu::used]] void* memcpy(void* destination, const void* source, size_t size) {
  auto* to = static_cast<volatile uint8_t*>(destination);
  for (size_t i = 0; i < size; ++i) to[i] = static_cast<const uint8_t*>(source)[i];
  return destination;
}
