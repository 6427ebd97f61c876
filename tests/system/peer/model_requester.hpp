#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <vector>

#include "sim/check/rules.hpp"
#include "tests/sim/wire/packet_maker.hpp"
#include "tests/system/peer/model_context.hpp"

namespace mrc::sim::trial {

/// A software model of an MRC requester, written from the specification. It stands for no vendor's
/// NIC, and takes the plan's liberties. It has a fixed window, and resends for a NACK or a timeout.
class ModelRequester {
 public:
  static constexpr Time kTimeoutInRoundTrips = 6;

  /// `source` holds the bytes of the plan's messages. Packets are at least `gap` apart.
  ModelRequester(ModelContext& context, wire::ByteView source, RemoteRegion target, Time gap);

  /// A SACK, NACK, ACK or NAK.
  void receive(const wire::Packet& packet, Time now);
  /// Sends the next packet, if one is due.
  void step(Time now);
  [[nodiscard]] Time next_event() const;

  [[nodiscard]] bool finished() const { return failure_ || acked_ + 1 == end(); }
  /// The NAK or UNEXP_EVENT that ended it.
  [[nodiscard]] const std::optional<wire::Packet>& failure() const { return failure_; }
  /// How many messages end at or before a PSN.
  [[nodiscard]] size_t messages_through(uint32_t psn) const;
  [[nodiscard]] uint32_t timeouts() const { return timeouts_; }

 private:
  struct Slot {
    wire::Packet packet;
    size_t message;
    size_t immediates_before;
    bool arrived = false;
  };

  [[nodiscard]] wire::Position end() const { return std::ssize(slots_); }
  [[nodiscard]] bool may_send_new() const;
  [[nodiscard]] bool has_work() const { return !resends_.empty() || may_send_new(); }
  void on_sack(const wire::Seth& seth, Time now);
  void mark_arrived(wire::Position position, Time now);
  void advance(wire::Position cack, Time now);
  void time_out();
  void send(wire::Packet packet, Time now);
  bool volunteers_ar(const wire::Packet& packet);

  ModelContext* context_;
  const RequesterLiberties* liberties_;
  wire::PacketMaker maker_;
  wire::PsnSpace space_;
  Time gap_;
  std::vector<Slot> slots_;

  wire::Position next_ = 0;
  wire::Position cack_ = -1;
  wire::Position acked_ = -1;  // By a transport ACK.
  std::set<wire::Position> resends_;
  std::optional<wire::Packet> failure_;
  Time next_send_ = 0;
  Time timer_start_ = 0;
  uint32_t timeouts_ = 0;
};

}  // namespace mrc::sim::trial
