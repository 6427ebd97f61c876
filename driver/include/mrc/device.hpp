#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <optional>
#include <span>

namespace mrc {

struct DeviceInfo;
struct NetworkConfig;

/// Memory that a device has allocated and mapped.
struct DmaBlock {
  static constexpr size_t kAlignment = 4096;

  std::span<std::byte> bytes;
  uint64_t address = 0;
};

/// What the owner of a NIC that several programs share does for each of them.
class Sharing {
 public:
  virtual ~Sharing() = default;

  /// Whether this program may run commands for the whole NIC.
  [[nodiscard]] virtual bool is_controller() const noexcept = 0;
  /// For controllers: also receive the EV events that concern other programs.
  virtual void watch_ev_events(bool watch) = 0;
  /// The first PSN of both directions, for a QP that is about to connect and whose program has
  /// exchanged none. Ask once for each connection.
  virtual uint32_t agree_first_psn(uint32_t qpn, const std::array<uint8_t, 16>& peer_address,
                                   uint32_t peer_qpn) = 0;
};

/// The way to one NIC: its host register port, its view of memory, and its interrupt.
/// The driver knows nothing else about where the NIC is.
class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  /// Waits for the answer, which comes after every earlier write has taken effect.
  virtual uint32_t read_register(uint32_t address) = 0;

  /// May return before the NIC sees the write, but writes arrive in order.
  virtual void write_register(uint32_t address, uint32_t value) = 0;

  /// Lets the NIC read and write `buffer`, which is not empty, and returns the DMA address of its
  /// first byte. That address has the same low 12 bits as the buffer's own. Buffers may overlap.
  /// A device with its own memory instead copies each buffer there, to a multiple of 128.
  virtual uint64_t map(std::span<std::byte> buffer) = 0;

  /// Ends the mapping for which map() returned `dma_address`.
  virtual void unmap(uint64_t dma_address) noexcept = 0;

  /// Returns true as soon as the interrupt, a level, is high; false after `timeout` without it.
  /// Where interrupts are messages, it returns true once for those that have come, even if their
  /// cause has since gone.
  virtual bool wait_for_interrupt(std::chrono::nanoseconds timeout) = 0;

  // A device need have none of the rest.

  /// Zeroed, aligned memory for a ring, of more than no bytes. The default maps part of the heap.
  virtual DmaBlock allocate(size_t size) {
    const std::span bytes{static_cast<std::byte*>(operator new(size, kHeapAlignment)), size};
    std::memset(bytes.data(), 0, size);
    try {
      return {bytes, map(bytes)};
    } catch (...) {
      operator delete(bytes.data(), kHeapAlignment);
      throw;
    }
  }
  virtual void release(const DmaBlock& block) noexcept {
    unmap(block.address);
    operator delete(block.bytes.data(), kHeapAlignment);
  }

  /// True if any thread may call write_register(), even during another thread's call.
  [[nodiscard]] virtual bool takes_concurrent_writes() const noexcept { return false; }

  /// The NIC's place in its fabric, and the settings that suit it. Otherwise null.
  [[nodiscard]] virtual const DeviceInfo* description() const { return nullptr; }

  /// The settings of a NIC that was configured by another. Otherwise null.
  [[nodiscard]] virtual const NetworkConfig* configured_network() const { return nullptr; }

  /// Readable when there is an event for wait_for_interrupt() to return at once, and once the
  /// device is gone. Otherwise -1.
  [[nodiscard]] virtual int interrupt_fd() const { return -1; }

  /// The time, if the NIC is simulated.
  virtual std::optional<std::chrono::nanoseconds> simulated_clock() { return std::nullopt; }

  /// Null if this program has the NIC to itself.
  virtual Sharing* sharing() { return nullptr; }

  /// True if the NIC works on copies of mapped buffers, which the next two keep in step. They
  /// return when the bytes have been copied. The driver calls them for its rings.
  [[nodiscard]] virtual bool has_own_memory() const noexcept { return false; }
  virtual void copy_to_device(uint64_t /*dma_address*/, std::span<const std::byte> /*bytes*/) {}
  virtual void copy_from_device(uint64_t /*dma_address*/, std::span<std::byte> /*bytes*/) {}

 private:
  // On a page boundary, the NIC's bursts split in the same places on every run.
  static constexpr std::align_val_t kHeapAlignment{DmaBlock::kAlignment};
};

}  // namespace mrc
