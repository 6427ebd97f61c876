// Holds a QP's SACKs, NACKs and transport ACKs to the requests that have reached it (OCP MRC 1.0,
// sections 6.3 and 7.5). A NIC may drop a request or answer late, so what has arrived only bounds
// what it may claim. The peer may have sent anything.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "sim/check/rules.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

class ResponderRules {
 public:
  /// `terms` must outlive this.
  explicit ResponderRules(const Terms& terms) : terms_{terms}, space_{terms.peer.first_psn} {}

  /// A write, whole or trimmed, a probe, or an unknown MRC opcode. True for the first intact copy
  /// of a write.
  bool on_request(const Packet& packet, std::uint64_t time_ps);
  /// A SACK, NACK, ACK or NAK.
  void on_answer_sent(const Packet& packet, std::uint64_t time_ps, RuleErrors& errors);

  [[nodiscard]] std::string describe() const;

 private:
  /// All the intact copies of one PSN.
  struct Slot {
    std::uint32_t messages = 0;      ///< Ended at or before it. Set once all before it are here.
    std::uint32_t nominal_size = 0;  ///< The largest. 0 until it arrives.
    bool ends_message = false;
    bool acceptable = false;
  };

  /// One request, as far as an answer reflects it.
  struct Arrival {
    enum class Kind : std::uint8_t { kWhole, kTrimmed, kTrimmedLastHop, kProbe };
    std::uint64_t time_ps;
    std::uint32_t id;  ///< The PSN, or a probe's id.
    std::uint32_t entropy;
    Timestamp timestamp;
    std::uint16_t udp_length;
    Kind kind;
    bool rtx;
    bool congested;
    bool nacked = false;
  };

  [[nodiscard]] Position history() const {
    return 2 * Position{terms_.self.mpr} * kMprUnit + kOvertaking;
  }
  [[nodiscard]] Position end() const { return base_ + static_cast<Position>(slots_.size()); }
  [[nodiscard]] bool has_arrived(Position position) const;

  void remember(const Packet& packet, std::uint64_t time_ps);
  bool record(const Packet& packet);
  Arrival* find_cause(const auto& is_candidate, const auto& mismatch, RuleErrors& errors);

  bool check_cumulative(Position position, RuleErrors& errors) const;
  void check_sack_state(const Seth& seth, RuleErrors& errors) const;
  void check_sack_cause(const Packet& packet, std::uint64_t time_ps, RuleErrors& errors);
  void check_nack(const Packet& packet, std::uint64_t time_ps, RuleErrors& errors);
  void check_ack(const Packet& packet, RuleErrors& errors);
  void check_msn(std::uint32_t msn, Position position, RuleErrors& errors) const;

  const Terms& terms_;
  PsnSpace space_;
  std::deque<Slot> slots_;  ///< From `base_` on.
  Position base_ = 0;
  Position expected_ = 0;  ///< All before it have arrived.
  Position arrived_ = 0;   ///< Distinct PSNs.
  std::uint64_t nominal_bytes_ = 0;
  std::uint32_t messages_ = 0;
  /// Copies that differ from the first on whether their PSN ends a message. The NIC may have taken
  /// either, so each widens the range of a right MSN by one.
  std::uint32_t doubtful_ends_ = 0;
  std::deque<Arrival> arrivals_;  ///< The latest.
  Position acked_ = -1;
  std::optional<Position> refused_;  ///< By a NAK.
};

}  // namespace mrc::sim::wire
