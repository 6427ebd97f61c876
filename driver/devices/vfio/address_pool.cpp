#include "driver/devices/vfio/address_pool.hpp"

#include <algorithm>

namespace mrc::vfio {

AddressPool::AddressPool(const std::vector<Range>& usable, uint32_t address_bits,
                         uint64_t page_bytes)
    : page_bytes_{page_bytes} {
  // Without the top bit, no sum below can wrap.
  const uint64_t top = (uint64_t{1} << std::min(address_bits, 62U)) - 1;
  for (const Range& range : usable) {
    if (range.first > top) continue;
    const uint64_t first = std::max((range.first + page_bytes - 1) & -page_bytes, page_bytes);
    ranges_.push_back({first, std::min(range.last, top)});
  }
  std::ranges::sort(ranges_, {}, &Range::first);
}

std::optional<uint64_t> AddressPool::find_from(uint64_t from, uint64_t size,
                                               uintptr_t memory) const {
  constexpr uint64_t kHugePageBytes = 2 << 20;
  const auto in_step = [&](uint64_t least) {
    return size < kHugePageBytes ? least : least + (memory - least) % kHugePageBytes;
  };
  for (const Range& range : ranges_) {
    uint64_t start = in_step(std::max(from, range.first));
    auto block = taken_.lower_bound(start);
    if (block != taken_.begin()) --block;
    const auto fits = [&] { return start <= range.last && size - 1 <= range.last - start; };
    for (; fits() && block != taken_.end() && block->first < start + size + page_bytes_; ++block) {
      start = in_step(std::max(start, block->first + block->second + page_bytes_));
    }
    if (fits()) return start;
  }
  return std::nullopt;
}

std::optional<uint64_t> AddressPool::take(uint64_t size, uintptr_t memory) {
  std::optional<uint64_t> start = find_from(next_, size, memory);
  if (!start) start = find_from(0, size, memory);
  if (!start) return std::nullopt;
  taken_[*start] = size;
  next_ = *start + size;
  return start;
}

uint64_t AddressPool::size_at(uint64_t address) const {
  const auto found = taken_.find(address);
  return found == taken_.end() ? 0 : found->second;
}

}  // namespace mrc::vfio
