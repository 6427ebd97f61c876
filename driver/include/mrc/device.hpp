#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace mrc {

struct NetworkConfig;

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
  virtual bool wait_for_interrupt(std::chrono::nanoseconds timeout) = 0;

  /// The settings of a NIC that is shared, and so was configured by another. Otherwise null.
  [[nodiscard]] virtual const NetworkConfig* configured_network() const { return nullptr; }

  /// True if the NIC works on copies of mapped buffers, which the next two keep in step. They
  /// return when the bytes have been copied. The driver calls them for its rings.
  [[nodiscard]] virtual bool has_own_memory() const noexcept { return false; }
  virtual void copy_to_device(uint64_t /*dma_address*/, std::span<const std::byte> /*bytes*/) {}
  virtual void copy_from_device(uint64_t /*dma_address*/, std::span<std::byte> /*bytes*/) {}
};

}  // namespace mrc
