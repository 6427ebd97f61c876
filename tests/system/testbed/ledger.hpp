#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "sim/wire/packet.hpp"
#include "tests/system/testbed/plan.hpp"
#include "tests/system/testbed/rng.hpp"

namespace mrc::sim::trial {

/// Bytes of a buffer.
struct Extent {
  uint32_t offset = 0;
  uint32_t length = 0;
};

/// The memory of one direction of a pair, and what may happen to each byte of it. A byte of the
/// target is written only while its message is under way, once, and with the right value.
///
/// Both buffers start with their first piece and end with their last, so any stray byte is outside
/// a mapping. The checks return what is wrong, or nothing.
class Ledger {
 public:
  using Fault = std::optional<std::string>;

  struct Entry {
    std::vector<Extent> source;
    Extent target;
    uint32_t immediate = 0;
  };

  /// Message `apart`, if there is one, lies last in both buffers, in bus words of its own.
  Ledger(const std::vector<Message>& messages, std::optional<size_t> apart, Rng& rng);

  [[nodiscard]] const Entry& entry(size_t message) const { return entries_.at(message); }
  [[nodiscard]] std::span<uint8_t> source() const { return source_; }
  [[nodiscard]] std::span<uint8_t> target() const { return target_; }
  [[nodiscard]] wire::ByteView data(size_t message) const;

  /// Fills the message's source, and lets its first `allowed` bytes land.
  void lend(size_t message, uint32_t allowed);
  /// The application has its source back, and overwrites it.
  void reclaim(size_t message);
  /// No more may land.
  void close();

  Fault on_write(uint64_t offset, uint64_t length, bool okay);
  [[nodiscard]] Fault check_landed(size_t message) const;
  [[nodiscard]] Fault check_target() const;

 private:
  enum class State : uint8_t { kForbidden, kOpen, kLanded };

  [[nodiscard]] std::string place_of(uint64_t offset) const;

  std::vector<Entry> entries_;
  wire::Bytes source_storage_;
  wire::Bytes target_storage_;
  std::span<uint8_t> source_;
  std::span<uint8_t> target_;
  wire::Bytes expected_;  // The target starts as its complement.
  std::vector<State> states_;
  bool closed_ = false;
};

}  // namespace mrc::sim::trial
