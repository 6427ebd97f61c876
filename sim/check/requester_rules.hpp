// Holds a QP's writes to the rules of segmentation, resending and flow control (OCP MRC 1.0,
// sections 6.2, 6.3.3 and 7.4.4), given the feedback that has reached it.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "sim/check/rules.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

class RequesterRules {
 public:
  /// `terms` must outlive this.
  explicit RequesterRules(const Terms& terms) : terms_{terms}, space_{terms.self.first_psn} {}

  void on_write_sent(const Packet& packet, RuleErrors& errors);
  /// A SACK, NACK, ACK or NAK that arrived intact.
  void on_feedback(const Packet& packet);
  /// Whether any of the NIC's links is down from now on.
  void on_links(bool any_down);

  /// The reason of a NACK that named this packet after its latest copy left. It is told only once.
  std::optional<NackReason> take_nack(std::uint32_t psn);

  [[nodiscard]] std::uint64_t resends() const { return resends_; }
  [[nodiscard]] std::string describe() const;

 private:
  /// What a resend has to repeat.
  struct Content {
    Reth reth;
    Meth meth;
    std::uint32_t immediate;
    std::uint16_t size;
    Opcode opcode;
    bool se;
    bool operator==(const Content&) const = default;
  };
  struct Sent {
    Content content;
    std::uint32_t data_crc;
    std::uint64_t immediates_acked;  ///< When it first left.
    bool only_resent;                ///< Every copy so far had rtx.
    std::optional<NackReason> nack;
  };
  struct Message {
    Content first;
    std::uint64_t bytes;             ///< In its packets so far.
    std::uint64_t immediates_acked;  ///< When the earliest of them left.
  };
  struct MessageEnd {
    Position position;
    bool immediate;
  };

  [[nodiscard]] Position window() const { return Position{terms_.peer.mpr} * kMprUnit; }
  [[nodiscard]] Position end() const { return base_ + static_cast<Position>(sent_.size()); }

  /// Null if it has not left, or has been forgotten.
  Sent* find(std::uint32_t psn);
  void check_resend(const Sent& first, const Sent& again, RuleErrors& errors) const;
  void check_sequence(const Sent& sent, RuleErrors& errors);
  void finish_message(const Content& last, const Message& message, RuleErrors& errors);
  void follow_mpr(const Seth& seth);
  void acknowledge(std::uint32_t psn, bool completes);

  const Terms& terms_;
  PsnSpace space_;
  std::deque<std::optional<Sent>> sent_;  ///< From `base_` on.
  Position base_ = 0;
  /// Ports reorder first sends, so their sequence is judged as this passes them: all before it
  /// have left.
  Position sequenced_ = 0;
  Position cack_ = -1;
  Position sack_cack_ = -1;      ///< From SACKs alone.
  Position offered_ = window();  ///< The window under dynamic MPR.
  /// Packets up to here may have been on their way out when that last shrank.
  Position committed_ = 0;
  bool link_down_ = false;
  /// Packets up to here were within the window while a link was down, so may have died at its port.
  Position exposed_ = -1;
  std::optional<Message> message_;  ///< The one that `sequenced_` is inside.
  std::deque<MessageEnd> unacked_;
  std::uint64_t messages_ = 0;
  std::uint64_t immediates_ = 0;
  std::uint64_t immediates_acked_ = 0;
  std::uint64_t resends_ = 0;
  std::uint64_t nacks_ = 0;
  std::string failure_;
};

}  // namespace mrc::sim::wire
