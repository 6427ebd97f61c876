#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace mrc::sim {

/// The configuration space of a PCIe endpoint that has MSI, MSI-X and function-level reset.
class ConfigSpace {
 public:
  static constexpr uint32_t kBytes = 4096;
  static constexpr uint32_t kMsixBar = 2;
  static constexpr uint32_t kMsixBarBytes = 4096;
  /// In that BAR, after the table.
  static constexpr uint32_t kPendingBitsOffset = 2048;
  static constexpr uint32_t kMsixVectors = 3;
  static constexpr uint32_t kMsiVectors = 4;

  /// Each BAR has 64 bits. This is 0 for their upper halves, and for any other number.
  static uint32_t bar_bytes(uint32_t bar);

  ConfigSpace();

  /// Both must stay within kBytes.
  void read(uint32_t offset, std::span<uint8_t> bytes) const;
  /// True if the write asks for a function-level reset.
  [[nodiscard]] bool write(uint32_t offset, std::span<const uint8_t> bytes);

  [[nodiscard]] bool is_bus_master() const;

 private:
  void define(uint32_t offset, uint32_t width, uint64_t value, uint64_t writable = 0);

  std::array<uint8_t, kBytes> bytes_{};
  std::array<uint8_t, kBytes> writable_{};
};

}  // namespace mrc::sim
