#include "sim/nic/host_memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "sim/kernel/bits.hpp"

namespace mrc::sim {

// Starting just below a high power of two makes addresses carry through their upper bits.
HostMemory::HostMemory(unsigned address_bits, Violations& violations)
    : violations_{&violations},
      limit_{uint64_t{1} << address_bits},
      next_{limit_ / 8 - 16 * kPageBytes} {}

uint64_t HostMemory::find_room(uint64_t from, uint64_t bytes) const {
  auto next = mappings_.lower_bound(from);
  for (; next != mappings_.end() && next->first < from + bytes + kPageBytes; ++next) {
    from = next->second.pages.end + kPageBytes;
  }
  return from;
}

uint64_t HostMemory::map(std::span<std::byte> buffer) {
  return place(reinterpret_cast<uintptr_t>(buffer.data()), buffer.size(), {.bytes = buffer.data()});
}

uint64_t HostMemory::map(ForeignBuffer& buffer, uint64_t address, uint64_t size) {
  return place(address, size, {.foreign = &buffer});
}

void HostMemory::map_everything(ForeignBuffer& bus) {
  selected_ = {.pages = {0, limit_}, .buffer = {0, limit_}, .foreign = &bus};
  earlier_ = {};
  mappings_ = {{0, selected_}};
}

uint64_t HostMemory::place(uint64_t address, uint64_t size, Mapping mapping) {
  const uint64_t offset = address % kPageBytes;
  const uint64_t bytes =
      std::max<uint64_t>(1, (offset + size + kPageBytes - 1) / kPageBytes) * kPageBytes;
  // Addresses are reused as late as possible, so that DMA to a stale one is caught.
  uint64_t start = find_room(next_, bytes);
  if (start + bytes > limit_) start = find_room(kPageBytes, bytes);
  if (start + bytes > limit_) {
    throw std::length_error{
        fmt::format("the NIC's {}-bit DMA address space has no room for {} bytes",
                    std::countr_zero(limit_), size)};
  }
  next_ = start + bytes + kPageBytes;
  mapping.pages = {start, start + bytes};
  mapping.buffer = {start + offset, start + offset + size};
  mappings_[start] = mapping;
  return start + offset;
}

void HostMemory::unmap(uint64_t address) {
  selected_ = earlier_ = {};
  if (mappings_.erase(address - address % kPageBytes) == 0) {
    violations_->record(fmt::format("the driver unmapped {:#x}, which is not mapped", address));
  }
}

uint64_t HostMemory::address_of(const void* byte) const {
  for (const auto& [first_page, mapping] : mappings_) {
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(byte) - reinterpret_cast<uintptr_t>(mapping.bytes);
    if (offset < mapping.buffer.end - mapping.buffer.start) return mapping.buffer.start + offset;
  }
  throw std::out_of_range{"that byte is not mapped for DMA"};
}

bool HostMemory::select(uint64_t address) {
  const auto is_selected = [&] {
    return address >= selected_.pages.start && address < selected_.pages.end;
  };
  if (is_selected()) return true;
  std::swap(selected_, earlier_);
  if (is_selected()) return true;
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return false;
  selected_ = std::prev(after)->second;
  return address < selected_.pages.end;
}

bool HostMemory::fails(uint64_t address, uint64_t bytes) const {
  return std::ranges::any_of(failing_, [&](const Range& range) {
    return address < range.end && range.start < address + bytes;
  });
}

bool HostMemory::read(uint64_t address, std::span<uint8_t> words) {
  const bool mapped = select(address);
  if (!mapped) violations_->record(fmt::format("DMA read of {:#x}, which is not mapped", address));
  if (!mapped || fails(address, words.size())) {
    std::ranges::fill(words, kFiller);
    return false;
  }
  const uint64_t start = std::max(address, selected_.buffer.start);
  const uint64_t end = std::min(address + words.size(), selected_.buffer.end);
  if (end - start != words.size()) std::ranges::fill(words, kFiller);
  if (start >= end) return true;
  const uint64_t offset = start - selected_.buffer.start;
  const std::span<uint8_t> inside = words.subspan(start - address, end - start);
  if (selected_.foreign != nullptr) return selected_.foreign->read(offset, inside);
  std::memcpy(inside.data(), selected_.bytes + offset, inside.size());
  return true;
}

bool HostMemory::prefers_long_reads(uint64_t address) {
  return select(address) && selected_.foreign != nullptr && selected_.foreign->prefers_long_reads();
}

bool HostMemory::read_long(uint64_t address, std::span<uint8_t> bytes) {
  return prefers_long_reads(address) && address >= selected_.buffer.start &&
         address + bytes.size() <= selected_.buffer.end && !fails(address, bytes.size()) &&
         selected_.foreign->read(address - selected_.buffer.start, bytes);
}

bool HostMemory::write(uint64_t address, std::span<const uint8_t> word, uint64_t strobes) {
  if (strobes == 0) return true;
  const size_t first = std::countr_zero(strobes);
  const size_t count = std::bit_width(strobes) - first;
  const uint64_t start = address + first;
  if (!select(start) || start < selected_.buffer.start || start + count > selected_.buffer.end) {
    violations_->record(
        fmt::format("DMA write of {} bytes at {:#x}, outside any mapped buffer", count, start));
    return false;
  }
  if (fails(address, word.size())) return false;

  if (strobes >> first == low_bits(count)) {
    store(start, word.subspan(first, count));
    return true;
  }
  for (size_t index = first; index < first + count; ++index) {
    if ((strobes >> index & 1) != 0) store(address + index, word.subspan(index, 1));
  }
  return true;
}

bool HostMemory::write_burst(uint64_t address, std::span<const uint8_t> bytes, bool ordered) {
  if (!select(address) || address < selected_.buffer.start ||
      address + bytes.size() > selected_.buffer.end) {
    violations_->record(fmt::format("DMA write of {} bytes at {:#x}, outside any mapped buffer",
                                    bytes.size(), address));
    return false;
  }
  if (fails(address, bytes.size())) return false;
  if (selected_.foreign != nullptr) {
    const uint64_t offset = address - selected_.buffer.start;
    return ordered ? selected_.foreign->write(offset, bytes)
                   : selected_.foreign->write_unordered(offset, bytes);
  }
  store(address, bytes);
  return true;
}

void HostMemory::store(uint64_t address, std::span<const uint8_t> bytes) {
  const uint64_t offset = address - selected_.buffer.start;
  if (selected_.foreign == nullptr) {
    std::memcpy(selected_.bytes + offset, bytes.data(), bytes.size());
    return;
  }
  if (run_.buffer != selected_.foreign || run_.offset + run_.bytes.size() != offset) {
    send_run();
    run_.buffer = selected_.foreign;
    run_.offset = offset;
  }
  run_.bytes.insert(run_.bytes.end(), bytes.begin(), bytes.end());
}

void HostMemory::send_run() {
  if (run_.buffer == nullptr) return;
  refused_ |= !std::exchange(run_.buffer, nullptr)->write(run_.offset, run_.bytes);
  run_.bytes.clear();
}

bool HostMemory::end_burst() {
  send_run();
  return !std::exchange(refused_, false);
}

}  // namespace mrc::sim
