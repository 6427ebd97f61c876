// The two ends of a channel. The sender fills the receiver's slots in turn, and needs a credit for
// each. The receiver empties them in turn, and returns the credits in batches.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/job/job.hpp"
#include "sim/job/run/rank_host.hpp"
#include "sim/kernel/lazy_memory.hpp"

namespace mrc::sim {

class Transfer;

class ChannelSender {
 public:
  struct Posted {
    Transfer* transfer = nullptr;
    Time time = 0;
  };

  ChannelSender(const Job& job, uint32_t channel, LazyMemory& memory, RankHost& host);

  [[nodiscard]] bool has_room() const { return credits_ != 0 && !free_slots_.empty(); }
  /// Where the next slice is to be put together.
  [[nodiscard]] std::span<std::byte> next(uint32_t bytes) const;
  void post(uint32_t bytes, uint32_t label, Transfer& transfer);
  Posted on_sent(uint32_t send_slot);
  void on_credits(uint32_t slots) { credits_ += slots; }

  [[nodiscard]] uint64_t bytes_posted() const { return bytes_posted_; }

 private:
  uint32_t channel_;
  RankHost* host_;
  std::span<std::byte> memory_;
  uint32_t slice_bytes_;
  uint32_t credits_;
  std::vector<uint32_t> free_slots_;  // The last one freed is used first, to touch less memory.
  std::vector<Posted> posted_;        // By slot.
  uint64_t slices_posted_ = 0;
  uint64_t bytes_posted_ = 0;
};

class ChannelReceiver {
 public:
  struct Arrival {
    uint32_t label = 0;
    uint32_t bytes = 0;
  };

  ChannelReceiver(const Job& job, uint32_t channel, LazyMemory& memory, RankHost& host);

  /// Where a slice lands.
  [[nodiscard]] std::span<std::byte> slot(uint64_t number) const;
  /// Slices on different QPs may come out of order. False if this one had no credit.
  bool on_arrived(uint64_t number, Arrival arrival);

  /// The next in order, once it has come.
  [[nodiscard]] const std::optional<Arrival>& front() const {
    return arrivals_[consumed_ % arrivals_.size()];
  }
  [[nodiscard]] std::span<std::byte> front_slot() const { return slot(consumed_); }
  void pop();

 private:
  [[nodiscard]] uint64_t offset_of(uint64_t number) const;

  uint32_t index_;
  const Channel* channel_;
  RankHost* host_;
  LazyMemory* memory_;
  uint32_t slice_bytes_;
  std::vector<std::optional<Arrival>> arrivals_;  // By slot.
  uint64_t consumed_ = 0;
};

}  // namespace mrc::sim
