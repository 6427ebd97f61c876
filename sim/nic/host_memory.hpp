#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "sim/kernel/violations.hpp"

namespace mrc::sim {

/// A buffer that is not in this process, and so is costly to reach. False is a bus error.
class ForeignBuffer {
 public:
  virtual ~ForeignBuffer() = default;
  virtual bool read(uint64_t offset, std::span<uint8_t> bytes) = 0;
  virtual bool write(uint64_t offset, std::span<const uint8_t> bytes) = 0;
  /// For bytes that nobody can be polling, which may land in any order.
  virtual bool write_unordered(uint64_t offset, std::span<const uint8_t> bytes) {
    return write(offset, bytes);
  }
  /// Whether each access costs system calls.
  [[nodiscard]] virtual bool prefers_long_reads() const { return false; }
};

/// The host's memory as the NIC sees it through an IOMMU: only mapped buffers exist.
class HostMemory {
 public:
  static constexpr uint64_t kPageBytes = 4096;
  static constexpr size_t kMaxWriteBytes = 64;
  /// What the NIC reads in a mapped page outside its buffer.
  static constexpr uint8_t kFiller = 0xDB;

  HostMemory(unsigned address_bits, Violations& violations);

  /// The DMA address has the buffer's offset in its page, and an unmapped page on either side.
  /// Throws std::length_error when the address space has no room.
  uint64_t map(std::span<std::byte> buffer);
  /// The same for `size` bytes that their owner knows by `address`.
  uint64_t map(ForeignBuffer& buffer, uint64_t address, uint64_t size);
  /// Gives the whole address space to `bus`, in which an offset is then a DMA address.
  void map_everything(ForeignBuffer& bus);
  void unmap(uint64_t address);
  /// Throws std::out_of_range for a byte that is not mapped.
  [[nodiscard]] uint64_t address_of(const void* byte) const;

  /// Makes bus words that overlap a range of DMA addresses answer with an error, as failing
  /// memory would. That is no violation.
  void fail(uint64_t address, uint64_t bytes) { failing_.push_back({address, address + bytes}); }
  void repair() { failing_.clear(); }
  [[nodiscard]] bool fails(uint64_t address, uint64_t bytes) const;

  /// Aligned bus words within one page. False is an error response.
  bool read(uint64_t address, std::span<uint8_t> words);
  [[nodiscard]] bool prefers_long_reads(uint64_t address);
  /// Any bytes of one such buffer. False leaves it to read() to say what is wrong.
  bool read_long(uint64_t address, std::span<uint8_t> bytes);
  /// At most kMaxWriteBytes of one bus word. A foreign buffer may not get them before end_burst().
  bool write(uint64_t address, std::span<const uint8_t> word, uint64_t strobes);
  /// False if a foreign buffer refused any of the burst.
  bool end_burst();
  /// A whole burst of any bytes within one page. False is an error response.
  bool write_burst(uint64_t address, std::span<const uint8_t> bytes, bool ordered = true);

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
  };
  struct Mapping {
    Range pages;
    Range buffer;
    std::byte* bytes = nullptr;
    ForeignBuffer* foreign = nullptr;
  };
  /// Consecutive bytes on their way to a foreign buffer.
  struct Run {
    ForeignBuffer* buffer = nullptr;
    uint64_t offset = 0;
    std::vector<uint8_t> bytes;
  };

  [[nodiscard]] uint64_t find_room(uint64_t from, uint64_t bytes) const;
  uint64_t place(uint64_t address, uint64_t size, Mapping mapping);
  bool select(uint64_t address);
  void store(uint64_t address, std::span<const uint8_t> bytes);
  void send_run();

  Violations* violations_;
  uint64_t limit_;
  uint64_t next_;
  std::map<uint64_t, Mapping> mappings_;  // By first page.
  Mapping earlier_;                       // Sending and receiving take turns.
  Mapping selected_;                      // The last one used.
  std::vector<Range> failing_;
  Run run_;
  bool refused_ = false;
};

}  // namespace mrc::sim
