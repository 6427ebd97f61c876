#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sim/host/violations.hpp"

namespace mrc::sim {

/// The host's memory as the NIC sees it through an IOMMU: only mapped buffers exist.
class HostMemory {
 public:
  static constexpr uint64_t kPageBytes = 4096;
  /// What the NIC reads in a mapped page outside its buffer.
  static constexpr uint8_t kFiller = 0xDB;

  HostMemory(unsigned address_bits, Violations& violations);

  /// The DMA address has the buffer's offset in its page, and an unmapped page on either side.
  /// Throws std::length_error when the address space has no room.
  uint64_t map(std::span<std::byte> buffer);
  void unmap(uint64_t address);
  /// Throws std::out_of_range for a byte that is not mapped.
  [[nodiscard]] uint64_t address_of(const void* byte) const;

  /// Makes bus words that overlap a range of DMA addresses answer with an error, as failing
  /// memory would. That is no violation.
  void fail(uint64_t address, uint64_t bytes) { failing_.push_back({address, address + bytes}); }
  void repair() { failing_.clear(); }

  /// One aligned bus word of at most 64 bytes. False is an error response.
  bool read(uint64_t address, std::span<uint8_t> word);
  bool write(uint64_t address, std::span<const uint8_t> word, uint64_t strobes);

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
  };
  struct Mapping {
    Range pages;
    Range buffer;
    std::byte* bytes = nullptr;
  };

  [[nodiscard]] uint64_t find_room(uint64_t from, uint64_t bytes) const;
  bool select(uint64_t address);
  [[nodiscard]] bool fails(uint64_t address, uint64_t bytes) const;

  Violations* violations_;
  uint64_t limit_;
  uint64_t next_;
  std::map<uint64_t, Mapping> mappings_;  // By first page.
  Mapping selected_;                      // The last one used.
  std::vector<Range> failing_;
};

}  // namespace mrc::sim
