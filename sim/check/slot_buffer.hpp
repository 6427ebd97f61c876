#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/kernel/lazy_memory.hpp"

namespace mrc::sim {

/// Memory for several messages of one size, with guard bytes on both sides of each. The guards are
/// inside the registered region, where only the NIC's own care protects them.
class SlotBuffer {
 public:
  static constexpr size_t kGuardBytes = 64;

  /// The first slot starts `offset` bytes past a 4 KiB boundary. Later ones keep its alignment to
  /// the widest bus.
  SlotBuffer(size_t slots, size_t slot_bytes, size_t offset);

  /// The slots and their guards.
  [[nodiscard]] std::span<std::byte> whole() const { return whole_; }
  [[nodiscard]] std::span<std::byte> slot(size_t index) const {
    return whole_.subspan(kGuardBytes + index * stride_, slot_bytes_);
  }
  [[nodiscard]] bool guards_intact(size_t index) const;

 private:
  size_t slot_bytes_;
  size_t stride_;
  LazyMemory storage_;
  std::span<std::byte> whole_;
};

}  // namespace mrc::sim
