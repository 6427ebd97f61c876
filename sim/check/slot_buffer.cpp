#include "sim/check/slot_buffer.hpp"

#include <algorithm>

namespace mrc::sim {
namespace {

constexpr size_t kPageBytes = 4096;
constexpr std::byte kGuard{0x5A};

bool is_guard(std::span<const std::byte> bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == kGuard; });
}

}  // namespace

SlotBuffer::SlotBuffer(size_t slots, size_t slot_bytes, size_t offset)
    : slot_bytes_{slot_bytes},
      stride_{(slot_bytes + kGuardBytes - 1) / kGuardBytes * kGuardBytes + kGuardBytes},
      storage_{kPageBytes + kGuardBytes + slots * stride_} {
  const size_t start = (offset - kGuardBytes) % kPageBytes;
  whole_ = storage_.bytes().subspan(start, kGuardBytes + slots * stride_);
  storage_.expect_whole(start, whole_.size());
  std::ranges::fill(whole_, kGuard);
}

bool SlotBuffer::guards_intact(size_t index) const {
  const auto guarded = whole_.subspan(index * stride_, kGuardBytes + stride_);
  return is_guard(guarded.first(kGuardBytes)) &&
         is_guard(guarded.subspan(kGuardBytes + slot_bytes_));
}

}  // namespace mrc::sim
