#include "sim/check/requester_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "sim/kernel/working_set.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim::wire {

void RequesterRules::on_write_sent(const Packet& packet, RuleErrors& errors) {
  const Bth& bth = packet.bth;
  if (!has_right_length(packet, terms_.mtu)) {
    errors.push_back(fmt::format("its length does not suit its opcode at MTU {}", terms_.mtu));
  }
  if (ends_message(bth.opcode) && !bth.ar) errors.emplace_back("a final packet lacks ar");

  const Position position = space_.position(bth.psn, cack_);
  if (position < 0) {
    errors.emplace_back("its PSN is before the connection's first");
    return;
  }
  if (position - cack_ > window()) {
    errors.push_back(
        fmt::format("it is beyond the MPR: {} packets after cack {}", window(), space_.psn(cack_)));
    if (position - cack_ > window() + kOvertaking) return;
  } else if (position - cack_ > offered_ && position > committed_) {
    errors.push_back(fmt::format("it is beyond the dynamic MPR: {} packets after cack {}", offered_,
                                 space_.psn(cack_)));
  }

  while (end() <= position) sent_.emplace_back();
  const bool forgotten = position < base_;
  const Sent sent{.content = {.reth = packet.reth,
                              .meth = packet.meth,
                              .immediate = packet.immediate,
                              .size = static_cast<std::uint16_t>(packet.payload_size()),
                              .opcode = bth.opcode,
                              .se = bth.se},
                  .data_crc = packet.data_crc,
                  .immediates_acked = immediates_acked_,
                  .only_resent = bth.rtx};
  if (forgotten || sent_[position - base_]) {
    ++resends_;
    bool passed = false;
    if (auto* first = forgotten ? nullptr : &sent_[position - base_]; first != nullptr && *first) {
      check_resend(**first, sent, errors);
      passed = terms_.network.macs_stall && !bth.rtx && std::exchange((*first)->only_resent, false);
    }
    if (!bth.rtx && !passed) errors.emplace_back("its PSN was sent before, yet rtx is 0");
    return;
  }

  if (bth.rtx && !terms_.network.macs_stall && !link_down_ && position > exposed_) {
    errors.emplace_back("its PSN was never sent before, yet rtx is 1");
  }
  sent_[position - base_] = sent;
  warm_next_turn(&sent_.back(), 4 * sizeof sent_.back());
  for (; sequenced_ < end(); ++sequenced_) {
    const auto& next = sent_[sequenced_ - base_];
    if (!next) break;
    check_sequence(*next, errors);
  }
}

void RequesterRules::check_resend(const Sent& first, const Sent& again, RuleErrors& errors) const {
  if (again.content != first.content) {
    errors.emplace_back("a resend's headers differ from the first send's");
    return;
  }
  // Once a message has completed, the application may reuse the memory that a resend reads.
  const std::uint64_t oldest_unacked = terms_.self.first_msn + messages_ - unacked_.size();
  const bool completed = static_cast<std::int16_t>(first.content.meth.msn - oldest_unacked) < 0;
  if (again.data_crc != first.data_crc && !completed) {
    errors.emplace_back("a resend's payload differs from the first send's");
  }
}

void RequesterRules::check_sequence(const Sent& sent, RuleErrors& errors) {
  const Content& packet = sent.content;
  const auto report = [&](const std::string& what) {
    errors.push_back(fmt::format("PSN {} {}", space_.psn(sequenced_), what));
  };

  if (starts_message(packet.opcode) == message_.has_value()) {
    report(message_ ? "starts a message inside another" : "continues a message that never began");
  }
  if (starts_message(packet.opcode) || !message_) {
    message_ = Message{.first = packet, .bytes = 0, .immediates_acked = sent.immediates_acked};
  }
  Message& message = *message_;
  const Content& first = message.first;

  const auto msn = static_cast<std::uint16_t>(terms_.self.first_msn + messages_);
  if (packet.meth.msn != msn) report(fmt::format("has MSN {}, not {}", packet.meth.msn, msn));
  if (packet.meth.rqmsn != first.meth.rqmsn || packet.reth.rkey != first.reth.rkey ||
      packet.reth.dmalen != first.reth.dmalen) {
    report("differs from the start of its message in RQMSN, rkey or dmalen");
  }
  if (const std::uint64_t va = first.reth.va + message.bytes; packet.reth.va != va) {
    report(fmt::format("has va {:#x}, not {:#x}", packet.reth.va, va));
  }

  message.bytes += packet.size;
  message.immediates_acked = std::min(message.immediates_acked, sent.immediates_acked);
  if (ends_message(packet.opcode) ? message.bytes != first.reth.dmalen
                                  : message.bytes >= first.reth.dmalen) {
    report(fmt::format("brings its message to {} bytes, which does not suit dmalen {}",
                       message.bytes, first.reth.dmalen));
  }
  if (ends_message(packet.opcode)) {
    finish_message(packet, message, errors);
    message_.reset();
  }
}

/// Only a message's final packet shows whether it has an immediate.
void RequesterRules::finish_message(const Content& last, const Message& message,
                                    RuleErrors& errors) {
  const bool immediate = has_immediate(last.opcode);
  const auto rqmsn =
      static_cast<std::uint16_t>(immediate ? terms_.self.first_rqmsn + immediates_ : 0);
  if (last.meth.rqmsn != rqmsn) {
    errors.push_back(
        fmt::format("PSN {} has RQMSN {}, not {}", space_.psn(sequenced_), last.meth.rqmsn, rqmsn));
  }
  const std::uint64_t waiting = immediates_ - message.immediates_acked;
  if (immediate && waiting >= terms_.peer.max_wimm) {
    errors.push_back(
        fmt::format("MSN {} began while {} immediates awaited their ACK, and max_wimm is {}",
                    last.meth.msn, waiting, terms_.peer.max_wimm));
  }
  ++messages_;
  if (immediate) ++immediates_;
  unacked_.push_back({.position = sequenced_, .immediate = immediate});
}

void RequesterRules::on_feedback(const Packet& packet) {
  if (packet.bth.opcode == Opcode::kSack) {
    if (terms_.self.dynamic_mpr) follow_mpr(packet.seth);
    acknowledge(packet.seth.cack_psn, false);
  } else if (packet.bth.opcode == Opcode::kNack) {
    ++nacks_;
    if (Sent* sent = find(packet.neth.nack_psn)) sent->nack = packet.neth.reason;
    if (packet.neth.reason == NackReason::kUnexpectedEvent) failure_ = wire::describe(packet);
  } else if (packet.aeth.syndrome == Syndrome::kAck) {
    acknowledge(packet.bth.psn, true);
  } else {
    acknowledge(packet.bth.psn - 1, true);
    failure_ = wire::describe(packet);
  }
}

RequesterRules::Sent* RequesterRules::find(std::uint32_t psn) {
  const Position position = space_.position(psn, cack_);
  if (position < base_ || position >= end()) return nullptr;
  std::optional<Sent>& sent = sent_[position - base_];
  return sent ? &*sent : nullptr;
}

std::optional<NackReason> RequesterRules::take_nack(std::uint32_t psn) {
  Sent* sent = find(psn);
  return sent == nullptr ? std::nullopt : std::exchange(sent->nack, std::nullopt);
}

void RequesterRules::on_links(bool any_down) {
  if (link_down_) exposed_ = cack_ + window();
  link_down_ = any_down;
}

// Only a SACK that advances cack counts, since others may be stale (7.5.4).
void RequesterRules::follow_mpr(const Seth& seth) {
  const Position position = space_.position(seth.cack_psn, cack_);
  if (position <= sack_cack_ || position >= sequenced_) return;
  sack_cack_ = position;
  const Position offered = std::min(Position{seth.mpr} * kMprUnit, window());
  if (offered == 0) return;
  if (offered < offered_) committed_ = end() + kOvertaking;
  offered_ = offered;
}

void RequesterRules::acknowledge(std::uint32_t psn, bool completes) {
  const Position position = space_.position(psn, cack_);
  if (position >= sequenced_) return;  // It covers something never sent, so it counts for nothing.
  cack_ = std::max(cack_, position);
  for (; base_ < cack_ - window() - kOvertaking; ++base_) sent_.pop_front();
  while (completes && !unacked_.empty() && unacked_.front().position <= position) {
    if (unacked_.front().immediate) ++immediates_acked_;
    unacked_.pop_front();
  }
}

std::string RequesterRules::describe() const {
  if (end() == 0) return "sent nothing";
  std::string text = fmt::format(
      "sent through PSN {} ({} resends), heard cack {} and {} NACKs, {} of {} messages ACKed",
      space_.psn(end() - 1), resends_, space_.psn(cack_), nacks_, messages_ - unacked_.size(),
      messages_);
  if (sequenced_ < end()) text += fmt::format(", PSN {} never left", space_.psn(sequenced_));
  if (end() - 1 - cack_ >= window()) text += ", at its MPR";
  if (immediates_ > 0 && immediates_ - immediates_acked_ >= terms_.peer.max_wimm) {
    text += ", at max_wimm";
  }
  if (!failure_.empty()) text += fmt::format(", heard [{}]", failure_);
  return text;
}

}  // namespace mrc::sim::wire
