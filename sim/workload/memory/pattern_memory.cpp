#include "sim/workload/memory/pattern_memory.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <iterator>

#include "sim/kernel/working_set.hpp"

namespace mrc::sim {

PatternMemory::~PatternMemory() {
  if (bus_ != nullptr) bus_->unmap(dma_address_);
}

uint64_t PatternMemory::map(HostMemory& bus, uint64_t page_offset, uint64_t size) {
  dma_address_ = bus.map(*this, page_offset, size);
  bus_ = &bus;
  return dma_address_;
}

void PatternMemory::hold(uint64_t offset, uint64_t size, const Pattern& pattern) {
  add(offset, {.end = offset + size, .pattern = pattern});
}

void PatternMemory::expect(uint64_t offset, uint64_t size, const Pattern& pattern) {
  add(offset, {.end = offset + size, .pattern = pattern, .expected = true});
}

void PatternMemory::attach(uint64_t offset, std::span<std::byte> bytes) {
  add(offset, {.end = offset + bytes.size(), .real = bytes.data()});
}

void PatternMemory::add(uint64_t offset, Part part) {
  if (part.end != offset) parts_.insert_or_assign(offset, std::move(part));
}

void PatternMemory::remove(uint64_t offset) { parts_.erase(offset); }

// Cuts an access at the edges of parts. `visit` gets a piece's part or null, its offset, how much
// of the part comes before it, and its bytes.
void PatternMemory::for_each_piece(uint64_t offset, auto bytes, const auto& visit) {
  keep_warm(*this);
  while (!bytes.empty()) {
    const auto after = parts_.upper_bound(offset);
    const auto before = after == parts_.begin() ? parts_.end() : std::prev(after);
    uint64_t size = bytes.size();
    if (before != parts_.end() && offset < before->second.end) {
      keep_map_node_warm(*before);
      size = std::min(size, before->second.end - offset);
      visit(&before->second, offset, offset - before->first, bytes.first(size));
    } else {
      if (after != parts_.end()) size = std::min(size, after->first - offset);
      visit(nullptr, offset, 0, bytes.first(size));
    }
    offset += size;
    bytes = bytes.subspan(size);
  }
}

bool PatternMemory::read(uint64_t offset, std::span<uint8_t> bytes) {
  const auto fill = [](const Part* part, uint64_t, uint64_t skipped, std::span<std::byte> piece) {
    if (part == nullptr || part->expected) {
      std::ranges::fill(piece, kGuard);
    } else if (part->real != nullptr) {
      std::memcpy(piece.data(), part->real + skipped, piece.size());
    } else {
      part->pattern.fill(piece, part->pattern.key, part->pattern.position + skipped);
    }
  };
  for_each_piece(offset, std::as_writable_bytes(bytes), fill);
  return true;
}

bool PatternMemory::write(uint64_t offset, std::span<const uint8_t> bytes) {
  const auto take = [this](Part* part, uint64_t at, uint64_t skipped,
                           std::span<const std::byte> piece) {
    if (part != nullptr && part->real != nullptr) {
      std::memcpy(part->real + skipped, piece.data(), piece.size());
    } else if (part != nullptr && part->expected) {
      land(*part, at, skipped, piece);
    } else if (!stray_) {
      stray_ = at;
    }
  };
  for_each_piece(offset, std::as_bytes(bytes), take);
  return true;
}

void PatternMemory::land(Part& part, uint64_t offset, uint64_t skipped,
                         std::span<const std::byte> bytes) {
  std::array<std::byte, HostMemory::kPageBytes> right;
  for (size_t done = 0; done < bytes.size(); done += right.size()) {
    const auto piece = bytes.subspan(done, std::min(right.size(), bytes.size() - done));
    part.pattern.fill({right.data(), piece.size()}, part.pattern.key,
                      part.pattern.position + skipped + done);
    if (std::memcmp(piece.data(), right.data(), piece.size()) == 0) continue;
    part.wrong.insert(offset + done + (std::ranges::mismatch(piece, right).in1 - piece.begin()));
  }

  const uint64_t end = offset + bytes.size();
  std::vector<Range>& landed = part.landed;
  const auto first = std::ranges::lower_bound(landed, offset, {}, &Range::end);
  const auto beyond = std::ranges::upper_bound(first, landed.end(), end, {}, &Range::start);
  if (first == beyond) {
    landed.insert(first, {offset, end});
  } else {
    *first = {std::min(offset, first->start), std::max(end, std::prev(beyond)->end)};
    landed.erase(std::next(first), beyond);
  }
  keep_warm(landed.front());
}

std::optional<uint64_t> PatternMemory::find_wrong_byte(uint64_t offset, uint64_t size) const {
  uint64_t right_until = offset;
  if (const auto after = parts_.upper_bound(offset); after != parts_.begin()) {
    const Part& part = std::prev(after)->second;
    const auto range = std::ranges::upper_bound(part.landed, offset, {}, &Range::end);
    if (range != part.landed.end() && range->start <= offset) right_until = range->end;
    const auto wrong = part.wrong.lower_bound(offset);
    if (wrong != part.wrong.end()) right_until = std::min(right_until, *wrong);
  }
  return right_until - offset < size ? std::optional{right_until - offset} : std::nullopt;
}

}  // namespace mrc::sim
