#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "mrc/layout/registers.hpp"
#include "mrc/layout/rings.hpp"
#include "sim/serve/watch/command.hpp"
#include "sim/serve/watch/misuse.hpp"

namespace mrc::sim {

/// One client's own mailbox, event rings, reset and interrupt, which behave as the NIC's do.
class VirtualRegisters {
 public:
  /// Writes one word of the client's event rings.
  using Store = std::function<void(uint32_t place, uint32_t word)>;

  explicit VirtualRegisters(Complaint complain) : complain_{std::move(complain)} {}

  /// Nothing, or false, for a register that is not among these.
  std::optional<uint32_t> read(uint64_t address);
  bool write(uint64_t address, uint32_t value);

  [[nodiscard]] bool interrupt() const { return (causes() & enabled_) != 0; }

  [[nodiscard]] bool has_command() const {
    return !resetting_ && command_consumer_ != command_producer_;
  }
  /// The oldest that is not answered.
  [[nodiscard]] Command command() const;
  /// `returned` replaces the first arguments.
  void answer(layout::CommandStatus status, std::span<const uint32_t> returned = {});

  /// The client has asked for a function reset, which ends once its objects are gone.
  [[nodiscard]] bool resetting() const { return resetting_; }
  void finish_reset() { *this = VirtualRegisters{complain_}; }

  /// Events that came while no rings were open go to the new ones.
  void open_events(Store store);
  void close_events();
  [[nodiscard]] bool events_open() const { return store_ != nullptr; }

  void post_event(layout::EventWord event);
  /// For a stream of events that may be lost: dropped while the ring is half full.
  void offer_event(layout::EventWord event);
  void post_completion_event(uint32_t cq);
  /// Drops what has not reached the driver about a QP or CQ that is gone.
  void forget(Topic topic, uint32_t subject);

 private:
  static constexpr uint32_t kRingEvents = layout::EventRings::kAsyncEventsCount;

  struct Ring {
    const char* doorbell;
    uint32_t first_word;
    uint8_t read = 0;
    std::deque<uint32_t> unread;  ///< Without their phases.
  };

  [[nodiscard]] uint32_t causes() const;
  uint32_t* mailbox_at(uint64_t address);
  void set_command_producer(uint8_t producer);
  void ring_doorbell(Ring& ring, uint8_t read);
  void add(Ring& ring, uint32_t word);
  void deliver_events();

  Complaint complain_;
  std::array<uint32_t, layout::kMailboxCount> mailbox_{};
  uint8_t command_producer_ = 0;
  uint8_t command_consumer_ = 0;
  Store store_;
  Ring completions_{"completion", layout::EventRings::kCompletionsWord};
  Ring async_{"async_event", layout::EventRings::kAsyncEventsWord};
  uint32_t enabled_ = 0;
  bool answered_ = false;
  bool resetting_ = false;
  bool dropped_events_ = false;
  std::deque<layout::EventWord> waiting_events_;  // For room in the ring.
  std::deque<uint32_t> fired_cqs_;                // Likewise.
};

}  // namespace mrc::sim
