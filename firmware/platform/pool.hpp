#pragma once

#include <stdint.h>

namespace mrc::firmware {

/// 2^`size_log` units of a pool, from `first`, which is a multiple of that size.
struct Block {
  uint16_t first = 0;
  uint8_t size_log = 0;
  bool held = false;
};

/// Hands out aligned blocks of a power of two of units, lowest first, which keeps small blocks
/// together and large ones free.
template <uint32_t Capacity>
class Pool {
 public:
  void resize(uint32_t units) { units_ = units; }

  /// The block is not `held` if there is no room.
  Block take(uint32_t size_log) {
    const uint32_t size = 1U << size_log;
    for (uint32_t first = 0; first + size <= units_; first += size) {
      if (!is_free(first, size)) continue;
      for (uint32_t unit = first; unit < first + size; ++unit) used_[unit / 32] |= bit(unit);
      return {static_cast<uint16_t>(first), static_cast<uint8_t>(size_log), true};
    }
    return {};
  }

  /// Does nothing to a block that is not held.
  void give_back(Block& block) {
    if (!block.held) return;
    const uint32_t end = block.first + (1U << block.size_log);
    for (uint32_t unit = block.first; unit < end; ++unit) used_[unit / 32] &= ~bit(unit);
    block = {};
  }

 private:
  static constexpr uint32_t bit(uint32_t unit) { return 1U << unit % 32; }

  [[nodiscard]] bool is_free(uint32_t first, uint32_t size) const {
    for (uint32_t unit = first; unit < first + size; ++unit) {
      if ((used_[unit / 32] & bit(unit)) != 0) return false;
    }
    return true;
  }

  uint32_t units_ = 0;
  uint32_t used_[(Capacity + 31) / 32]{};
};

}  // namespace mrc::firmware
