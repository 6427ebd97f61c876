#include "sim/check/responder_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "sim/kernel/working_set.hpp"

namespace mrc::sim::wire {
namespace {

constexpr std::uint64_t kTickPs = 128'000;
/// A frame's time may be taken at some distance from the NIC's own clock.
constexpr std::uint64_t kSlackTicks = 16;

/// An answer returns the request's timestamp, or 0, and may add its service time (7.5.5.8).
bool reflects_timestamp(const Timestamp& request, std::uint16_t answer, std::uint64_t waited_ps) {
  const bool carried = request.ftype == 1;
  const auto added = static_cast<std::uint16_t>(answer - (carried ? request.tx_timestamp : 0));
  return added <= (carried && request.tsr ? 0 : waited_ps / kTickPs + kSlackTicks);
}

}  // namespace

bool ResponderRules::on_request(const Packet& packet, std::uint64_t time_ps) {
  remember(packet, time_ps);
  if (packet.outcome == Outcome::kTrimmed || packet.bth.opcode == Opcode::kProbe) return false;
  return record(packet) && is_write(packet.bth.opcode);
}

void ResponderRules::remember(const Packet& packet, std::uint64_t time_ps) {
  using enum Arrival::Kind;
  const bool probe = packet.bth.opcode == Opcode::kProbe;
  Arrival::Kind kind = probe ? kProbe : kWhole;
  if (packet.outcome == Outcome::kTrimmed && !probe) {
    kind = packet.outermost().dscp == terms_.network.dscp.trimmed_last_hop ? kTrimmedLastHop
                                                                           : kTrimmed;
  }
  arrivals_.push_back({.time_ps = time_ps,
                       .id = probe ? packet.peth.probe_id : packet.bth.psn,
                       .entropy = packet.entropy(terms_.network.swap_entropy),
                       .timestamp = packet.timestamp,
                       .udp_length = packet.udp.length,
                       .kind = kind,
                       .rtx = packet.bth.rtx && !probe,
                       .congested = packet.congested()});
  warm_next_turn(&arrivals_.back(), 4 * sizeof(Arrival));
  // While a stalled host holds an answer back, each packet of the window may come several times.
  if (static_cast<Position>(arrivals_.size()) > 4 * history()) arrivals_.pop_front();
}

bool ResponderRules::record(const Packet& packet) {
  const Position position = space_.position(packet.bth.psn, expected_);
  if (position < base_ || position > expected_ + history()) return false;
  while (end() <= position) slots_.emplace_back();

  Slot& slot = slots_[position - base_];
  warm_next_turn(&slot, 4 * sizeof slot);
  const bool first_copy = slot.nominal_size == 0;
  const bool ends = ends_message(packet.bth.opcode);
  if (first_copy) {
    slot.ends_message = ends;
    ++arrived_;
  } else if (slot.ends_message != ends) {
    ++doubtful_ends_;
  }
  slot.acceptable |= is_write(packet.bth.opcode) && has_right_length(packet, terms_.mtu);
  if (packet.nominal_size() > slot.nominal_size) {
    nominal_bytes_ += packet.nominal_size() - slot.nominal_size;
    slot.nominal_size = packet.nominal_size();
  }

  for (; has_arrived(expected_); ++expected_) {
    Slot& passed = slots_[expected_ - base_];
    if (passed.ends_message) ++messages_;
    passed.messages = messages_;
  }
  for (; base_ < expected_ - history(); ++base_) slots_.pop_front();
  return first_copy;
}

bool ResponderRules::has_arrived(Position position) const {
  return position < expected_ || (position < end() && slots_[position - base_].nominal_size != 0);
}

void ResponderRules::on_answer_sent(const Packet& packet, std::uint64_t time_ps,
                                    RuleErrors& errors) {
  if (packet.bth.opcode == Opcode::kSack) {
    check_sack_state(packet.seth, errors);
    check_sack_cause(packet, time_ps, errors);
  } else if (packet.bth.opcode == Opcode::kNack) {
    check_nack(packet, time_ps, errors);
  } else {
    check_ack(packet, errors);
  }
}

bool ResponderRules::check_cumulative(Position position, RuleErrors& errors) const {
  if (position >= expected_) {
    errors.push_back(fmt::format("it covers PSN {}, which has not arrived", space_.psn(expected_)));
  } else if (position < -1) {
    errors.emplace_back("its PSN is before the connection's first");
  }
  return position >= -1 && position < expected_;
}

void ResponderRules::check_sack_state(const Seth& seth, RuleErrors& errors) const {
  const Position cack = space_.position(seth.cack_psn, expected_);
  if (!check_cumulative(cack, errors)) return;

  for (std::uint64_t bits = seth.bitmap; bits != 0; bits &= bits - 1) {
    const Position position = cack + seth.sack_offset + std::countr_zero(bits);
    if (has_arrived(position)) continue;
    errors.push_back(
        fmt::format("its bitmap has PSN {}, which has not arrived", space_.psn(position)));
    break;
  }
  if (const Position above = arrived_ - (cack + 1); seth.ooo_count > above) {
    errors.push_back(fmt::format("ooo_count is more than the {} packets above cack", above));
  }
  const auto units = static_cast<std::uint32_t>((nominal_bytes_ + 255) / 256) & kPsnMask;
  if (psn_distance(units, seth.rcvd_bytes) > 0) {
    errors.push_back(fmt::format("rcvd_bytes is more than the {} that have arrived", units));
  }
  if (seth.mpr > terms_.self.mpr) errors.emplace_back("its MPR is above the one agreed");
  if ((seth.mpr != 0) != terms_.self.dynamic_mpr) {
    errors.emplace_back("its MPR must be 0 without dynamic MPR, and never with it");
  }
}

/// The latest request that an answer reflects in full. `mismatch` names the first field in which
/// a candidate differs, or gives null.
ResponderRules::Arrival* ResponderRules::find_cause(const auto& is_candidate, const auto& mismatch,
                                                    RuleErrors& errors) {
  const char* difference = nullptr;
  const auto cause =
      std::find_if(arrivals_.rbegin(), arrivals_.rend(), [&](const Arrival& arrival) {
        if (!is_candidate(arrival)) return false;
        const char* const field = mismatch(arrival);
        if (difference == nullptr) difference = field;
        return field == nullptr;
      });
  if (cause != arrivals_.rend()) return &*cause;
  errors.push_back(difference == nullptr
                       ? "no packet that it could answer has arrived"
                       : fmt::format("its {} does not reflect the packet it answers", difference));
  return nullptr;
}

void ResponderRules::check_sack_cause(const Packet& packet, std::uint64_t time_ps,
                                      RuleErrors& errors) {
  const Seth& seth = packet.seth;
  const Arrival::Kind kind = seth.pr ? Arrival::Kind::kProbe : Arrival::Kind::kWhole;
  const std::uint32_t id = seth.pr ? static_cast<std::uint16_t>(seth.ack_psn_offset)
                                   : (seth.cack_psn + seth.ack_psn_offset) & kPsnMask;
  find_cause([&](const Arrival& arrival) { return arrival.id == id && arrival.kind == kind; },
             [&](const Arrival& arrival) -> const char* {
               if (arrival.entropy != seth.entropy) return "entropy";
               if (arrival.rtx != packet.bth.rtx) return "rtx";
               // 2 is the responder's own verdict on a path, which it may give at any time.
               if (seth.m < 2 && arrival.congested != (seth.m == 1)) return "m";
               return reflects_timestamp(arrival.timestamp, seth.tx_timestamp,
                                         time_ps - arrival.time_ps)
                          ? nullptr
                          : "timestamp";
             },
             errors);
}

void ResponderRules::check_nack(const Packet& packet, std::uint64_t time_ps, RuleErrors& errors) {
  using enum Arrival::Kind;
  const Neth& neth = packet.neth;
  if (neth.reason == NackReason::kUnexpectedEvent) return;  // No packet need have caused it.
  if (neth.reason == NackReason::kBeyondWindow && !terms_.network.nack_beyond_window) {
    errors.emplace_back("a PSN beyond the window is to be dropped in silence");
  }

  const auto fits_reason = [&](Arrival::Kind kind) {
    if (neth.reason == NackReason::kTrimmed) return kind == kTrimmed || kind == kTrimmedLastHop;
    if (neth.reason == NackReason::kTrimmedLastHop) return kind == kTrimmedLastHop;
    return kind == kWhole || (neth.reason == NackReason::kBeyondWindow && kind != kProbe);
  };
  const auto is_candidate = [&](const Arrival& arrival) {
    return arrival.id == neth.nack_psn && !arrival.nacked && fits_reason(arrival.kind);
  };
  const auto mismatch = [&](const Arrival& arrival) -> const char* {
    if (arrival.entropy != neth.entropy) return "entropy";
    if (arrival.rtx != packet.bth.rtx) return "rtx";
    if (is_trim(neth.reason) && arrival.udp_length != packet.udp.length) return "UDP length";
    return reflects_timestamp(arrival.timestamp, neth.tx_timestamp, time_ps - arrival.time_ps)
               ? nullptr
               : "timestamp";
  };
  // A network that duplicates may trim each copy differently. Only this reason fits either kind,
  // so it leaves a copy that was trimmed on the last hop to the other.
  RuleErrors ignored;
  Arrival* cause = find_cause(
      [&](const Arrival& arrival) { return arrival.kind == kTrimmed && is_candidate(arrival); },
      mismatch, ignored);
  if (cause == nullptr) cause = find_cause(is_candidate, mismatch, errors);
  if (cause == nullptr) return;

  // A NACK that has waited for longer than its packet's timer may fit a later copy too. Its
  // timestamp, with the service time, is nearest to the time now as its true cause would tell it.
  const auto error_of = [&](const Arrival& arrival) {
    const auto waited = static_cast<std::int64_t>((time_ps - arrival.time_ps) / kTickPs);
    const auto added =
        static_cast<std::uint16_t>(neth.tx_timestamp - arrival.timestamp.tx_timestamp);
    return added == 0 ? 0 : std::abs(waited - added);
  };
  for (Arrival& other : arrivals_) {
    if (is_candidate(other) && other.kind == cause->kind && mismatch(other) == nullptr &&
        error_of(other) < error_of(*cause)) {
      cause = &other;
    }
  }
  cause->nacked = true;
}

void ResponderRules::check_ack(const Packet& packet, RuleErrors& errors) {
  const Position position = space_.position(packet.bth.psn, expected_);
  if (!check_cumulative(position, errors)) return;

  // A NAK acknowledges everything before its PSN.
  const bool nak = packet.aeth.syndrome != Syndrome::kAck;
  const Position done = nak ? position - 1 : position;
  if (nak) refused_ = std::min(position, refused_.value_or(position));
  if (refused_ && std::max(done, acked_) >= *refused_) {
    errors.push_back(fmt::format("PSN {} is both acknowledged and refused", space_.psn(*refused_)));
    return;
  }
  for (Position covered = std::max(acked_ + 1, base_); covered <= done; ++covered) {
    if (slots_[covered - base_].acceptable) continue;
    errors.push_back(
        fmt::format("it covers PSN {}, whose opcode or length is wrong", space_.psn(covered)));
    break;
  }
  acked_ = std::max(acked_, done);
  check_msn(packet.aeth.msn, done, errors);
}

void ResponderRules::check_msn(std::uint32_t msn, Position position, RuleErrors& errors) const {
  if (position >= 0 && position < base_) return;
  const std::uint32_t finished = position < 0 ? 0 : slots_[position - base_].messages;
  // The AETH gives the last finished message's number: their count, when the first is 1.
  const std::uint32_t expected = (terms_.peer.first_msn - 1U + finished) & kPsnMask;
  if (static_cast<std::uint32_t>(std::abs(psn_distance(expected, msn))) > doubtful_ends_) {
    errors.push_back(fmt::format("its MSN should be {}", expected));
  }
}

std::string ResponderRules::describe() const {
  if (arrivals_.empty()) return "received nothing";
  std::string text = fmt::format("received all before PSN {} and {} beyond, ACKed through PSN {}",
                                 space_.psn(expected_), arrived_ - expected_, space_.psn(acked_));
  if (refused_) text += fmt::format(", refused PSN {}", space_.psn(*refused_));
  return text;
}

}  // namespace mrc::sim::wire
