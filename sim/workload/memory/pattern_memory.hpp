#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "sim/check/pattern.hpp"
#include "sim/nic/host_memory.hpp"

namespace mrc::sim {

/// A workload's buffer that takes no room, however large it is. Its bytes are worked out as the NIC
/// reads them, and compared as the NIC writes them. It is made of parts, which must not overlap;
/// a new one replaces any that starts at the same offset.
class PatternMemory final : private ForeignBuffer {
 public:
  /// A part's bytes are those that `fill` makes of `key`, from `position` on.
  struct Pattern {
    uint64_t key = 0;
    uint64_t position = 0;
    void (*fill)(std::span<std::byte>, uint64_t, uint64_t) = fill_pattern;
  };

  /// What the NIC reads where there is nothing to send.
  static constexpr std::byte kGuard{0x5A};

  PatternMemory() = default;
  PatternMemory(const PatternMemory&) = delete;
  PatternMemory& operator=(const PatternMemory&) = delete;
  ~PatternMemory() override;

  /// Once only. Returns the DMA address, which is `page_offset` past the start of a page.
  uint64_t map(HostMemory& bus, uint64_t page_offset, uint64_t size);

  /// A part for the NIC to read.
  void hold(uint64_t offset, uint64_t size, const Pattern& pattern);
  /// A part for the NIC to write, of which nothing has landed yet.
  void expect(uint64_t offset, uint64_t size, const Pattern& pattern);
  /// A part that is real memory, for bytes that follow no pattern.
  void attach(uint64_t offset, std::span<std::byte> bytes);
  void remove(uint64_t offset);

  /// Of some bytes within an expected part, the first that has not landed or has ever been wrong.
  /// It counts from `offset`.
  [[nodiscard]] std::optional<uint64_t> find_wrong_byte(uint64_t offset, uint64_t size) const;
  /// The offset of the first write since the last call that was to no part that takes writes.
  std::optional<uint64_t> take_stray_write() { return std::exchange(stray_, std::nullopt); }

 private:
  struct Range {
    uint64_t start = 0;
    uint64_t end = 0;
  };
  struct Part {
    uint64_t end = 0;
    Pattern pattern;
    std::byte* real = nullptr;
    bool expected = false;
    std::vector<Range> landed;  ///< In order, with gaps between them.
    std::set<uint64_t> wrong;   ///< The first such byte of each write.
  };

  bool read(uint64_t offset, std::span<uint8_t> bytes) override;
  bool write(uint64_t offset, std::span<const uint8_t> bytes) override;
  void add(uint64_t offset, Part part);
  void for_each_piece(uint64_t offset, auto bytes, const auto& visit);
  static void land(Part& part, uint64_t offset, uint64_t skipped, std::span<const std::byte> bytes);

  std::map<uint64_t, Part> parts_;  // By their starts.
  std::optional<uint64_t> stray_;
  HostMemory* bus_ = nullptr;
  uint64_t dma_address_ = 0;
};

}  // namespace mrc::sim
