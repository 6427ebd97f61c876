#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string>

#include "mrc/layout/registers.hpp"
#include "sim/serve/command.hpp"

namespace mrc::sim {

/// Takes what a driver did wrong, in words.
using Complaint = std::function<void(const std::string&)>;

/// One client's own mailbox, indices and interrupt, which behave as the NIC's do.
class VirtualRegisters {
 public:
  explicit VirtualRegisters(Complaint complain) : complain_{std::move(complain)} {}

  /// Nothing, or false, for a register that is not among these.
  std::optional<uint32_t> read(uint64_t address);
  bool write(uint64_t address, uint32_t value);

  [[nodiscard]] bool interrupt() const { return (causes() & enabled_) != 0; }

  [[nodiscard]] bool has_command() const { return command_consumer_ != command_producer_; }
  /// The oldest that is not answered.
  [[nodiscard]] Command command() const;
  /// `returned` replaces the first arguments.
  void answer(layout::CommandStatus status, std::span<const uint32_t> returned = {});

  void post_event(layout::EventWord event);
  /// For a stream of events that may be lost: dropped while the ring is half full.
  void offer_event(layout::EventWord event);
  void post_completion_event(uint32_t cq);
  /// Drops what has not reached the driver about a QP or CQ that is gone.
  void forget(Topic topic, uint32_t subject);

 private:
  [[nodiscard]] uint32_t causes() const;
  [[nodiscard]] uint8_t unread_events() const { return event_producer_ - event_consumer_; }
  uint32_t* mailbox_at(uint64_t address);
  void set_command_producer(uint8_t producer);
  void set_event_consumer(uint8_t consumer);
  void deliver_events();

  Complaint complain_;
  std::array<uint32_t, layout::kMailboxCount> mailbox_{};
  uint8_t command_producer_ = 0;
  uint8_t command_consumer_ = 0;
  uint8_t event_producer_ = 0;
  uint8_t event_consumer_ = 0;
  uint32_t enabled_ = 0;
  bool answered_ = false;
  bool dropped_events_ = false;
  std::deque<layout::EventWord> waiting_events_;  // For room in the ring.
  std::deque<uint32_t> fired_cqs_;
};

}  // namespace mrc::sim
