#include <algorithm>
#include <bit>
#include <utility>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

constexpr uint32_t kSmallPacketBytes = 1024 + 92;
constexpr uint32_t kOpenOverloadWindow = 4096;
constexpr uint32_t kSparseSacks = 63;

std::optional<layout::CompletionStatus> status_of(wire::Syndrome syndrome) {
  using enum layout::CompletionStatus;
  if (syndrome == wire::Syndrome::kInvalidRequest) return kRemoteInvalidRequest;
  if (syndrome == wire::Syndrome::kAccessError) return kRemoteAccessError;
  if (syndrome == wire::Syndrome::kOperationError) return kRemoteOperationError;
  return std::nullopt;
}

/// Then congestion control can still end the trims by itself.
bool has_wide_window(const QueuePair& qp) {
  return qp.send.congestion && qp.send.congestion->window() >= int64_t{8} * qp.settings.send_mtu();
}

}  // namespace

void Requester::mark_arrived(SendHalf& send, Position position) {
  if (send.find(position) == nullptr) return;
  Slot& slot = send.slot(position);
  if (slot.state == Slot::kArrived) return;
  send.highest_arrived = std::max(send.highest_arrived, position);
  if (slot.state == Slot::kToResend) {
    send.bytes_to_resend -= slot.bytes;
  } else {
    --send.under_way;
  }
  // Of a packet that was resent, it may be any copy that arrived.
  if (slot.resends == 0) send.latest_arrived = std::max(send.latest_arrived, slot.sent);
  slot.state = Slot::kArrived;
}

void Requester::advance(QueuePair& qp, Position cack) {
  SendHalf& send = qp.send;
  if (cack <= send.cack) return;
  for (; send.cack != cack; ++send.cack, send.slots.pop()) mark_arrived(send, send.cack);
  send.moved = core_.next_sweep(core_.now);
  send.probes_count_as_answers = true;
  if (cack != send.next) return;
  send.settled = send.charged;
  send.settled_cack = cack;
}

void Requester::on_sack(QueuePair& qp, const wire::Packet& packet, uint32_t lane) {
  SendHalf& send = qp.send;
  const wire::Seth& seth = packet.seth;
  const Time now = core_.now;
  const Position cack = send.numbers.position(seth.cack_psn, send.cack) + 1;
  if (cack < 0 || cack > send.next) return core_.count(layout::kCountersRxFeedbackInvalidAddr);
  if (!seth.pr || send.probes_count_as_answers) send.answered = now;

  SackSignal signal{.now = now,
                    .marked = seth.m == kSkipOnce,
                    .penalty = seth.rcv_cwnd_pen,
                    .restore = seth.restore_cwnd};
  if (seth.pr) {
    signal.rtt = note_probe_answer(qp, static_cast<uint16_t>(seth.ack_psn_offset));
  } else if (qp.settings.send_queue().timestamps) {
    const Position named = cack - 1 + seth.ack_psn_offset;
    const Slot* slot = send.find(named);
    const uint16_t heard = stamp_of(now + core_.timing.arrival_to_feedback);
    signal.rtt = static_cast<uint16_t>(heard - seth.tx_timestamp) * kTick;
    signal.full_packet =
        named > send.last_short || (slot != nullptr && slot->bytes > qp.settings.send_mtu());
  }
  note_calm(qp, !signal.marked && signal.rtt < qp.settings.calm());
  sack_waits_ |= cack <= send.cack && !nacks_.empty();
  send.losses_since_sack = 0;
  core_.health.on_sack(qp, seth, lane);

  mark_sacked(qp, packet, cack);
  follow_offer(qp, seth, cack);
  signal.delivered = credit_bytes(qp.send, seth, cack);
  signal_sack(qp, signal);
  if (send.sparse_sacks != 0) --send.sparse_sacks;
  if (signal.delivered >= kBytesThatDrawSack) send.sparse_sacks = kSparseSacks;
  ease_overload(qp);

  if (send.begun != send.completed && !send.awaits_ack_since &&
      send.messages.front().end <= send.cack) {
    send.awaits_ack_since = send.ack_asked = send.ack_timer_began = now;
    review_by(qp, now + std::min(qp.settings.fast_loss() / 2, qp.settings.timeout()));
  }
  const bool has_gap = send.highest_arrived > send.cack;
  if (has_gap || seth.pr || send.has_backlog || send.bytes_to_resend != 0) review_by(qp, now);
  wake(qp, core_.timing.arrival_to_feedback);
}

void Requester::note_calm(QueuePair& qp, bool calm) {
  uint32_t& count = qp.send.calm_sacks;
  if (!calm) {
    count = 0;
  } else if (count < kSacksToCalm) {
    if (++count == kSacksToCalm) review_by(qp, core_.now);
  }
}

void Requester::mark_sacked(QueuePair& qp, const wire::Packet& packet, Position cack) {
  constexpr Position kBitmapPackets = 64;
  SendHalf& send = qp.send;
  const wire::Seth& seth = packet.seth;
  const Position base = cack - 1 + seth.sack_offset;
  const Position named = cack - 1 + seth.ack_psn_offset;
  const bool in_bitmap = named >= base && named < base + kBitmapPackets;
  if (Slot* slot = send.find(named); slot != nullptr && !seth.pr) {
    const bool arrived = named < cack || (in_bitmap ? (seth.bitmap >> (named - base) & 1) != 0
                                                    : !qp.settings.loss().sacks_trims);
    if (arrived && packet.bth.rtx && slot->state == Slot::kSent && slot->entropy == seth.entropy) {
      send.latest_arrived = std::max(send.latest_arrived, slot->sent);
    }
    if (arrived) mark_arrived(send, named);
  }
  advance(qp, cack);
  for (uint64_t bits = seth.bitmap; bits != 0; bits &= bits - 1) {
    mark_arrived(send, base + std::countr_zero(bits));
  }
}

// A peer may count bytes in another way, so the counts are matched whenever they must agree.
int64_t Requester::credit_bytes(SendHalf& send, const wire::Seth& seth, Position cack) {
  const int64_t units = std::max(wire::psn_distance(send.received_units, seth.rcvd_bytes), 0);
  const int64_t bytes = std::min(units * kCreditUnit, send.charged - send.credited);
  const bool agree =
      cack == send.settled_cack && send.credited < send.settled && seth.ooo_count == 0;
  if (units != 0 || agree) send.received_units = seth.rcvd_bytes;
  send.credited = agree ? send.settled : send.credited + bytes;
  return bytes;
}

void Requester::follow_offer(QueuePair& qp, const wire::Seth& seth, Position cack) {
  if (!qp.settings.loss().dynamic_mpr || cack <= qp.send.offer_cack) return;
  qp.send.offer_cack = cack;
  if (seth.mpr != 0) qp.send.offered_mpr = seth.mpr;
}

// Returns its round trip, if the probe is known.
std::optional<Time> Requester::note_probe_answer(QueuePair& qp, uint16_t id) {
  SendHalf& send = qp.send;
  const auto age = static_cast<uint16_t>(send.probe_id - id);
  if (age >= send.probe_times.size()) return std::nullopt;
  const Time sent = send.probe_times[send.probe_times.size() - 1 - age];
  send.latest_arrived = std::max(send.latest_arrived, sent);
  send.latest_probe_answered = std::max(send.latest_probe_answered, sent);
  if (core_.now - sent < qp.settings.calm()) {
    send.latest_quick_probe = std::max(send.latest_quick_probe, sent);
  }
  return core_.now + core_.timing.arrival_to_feedback - sent;
}

bool Requester::take_nack(const Nack& nack) {
  using enum wire::NackReason;
  QueuePair& qp = *nack.qp;
  SendHalf& send = qp.send;
  send.moved = std::min(send.moved, core_.now);
  const wire::Neth& neth = nack.neth;
  const Position position = send.numbers.position(neth.nack_psn, send.cack);
  if (neth.reason == kUnexpectedEvent && position >= 0 && position <= send.next &&
      send.begun != send.completed) {
    fail(qp, send.completed, layout::CompletionStatus::kRemoteOperationError);
    return false;
  }
  const bool trim = wire::is_trim(neth.reason);
  const bool retriable = trim || wire::is_no_room(neth.reason) || neth.reason == kBeyondWindow;
  Slot* slot = send.find(position);
  if (retriable && position >= 0 && position < send.next)
    send.answered = std::max(send.answered, core_.now);
  if (!retriable || slot == nullptr || slot->state != Slot::kSent ||
      slot->entropy != neth.entropy || nack.rtx != (slot->resends != 0)) {
    core_.count(layout::kCountersRxNackStaleAddr);
    return false;
  }

  note_overload(qp, *slot, position, neth.reason);
  const Slot refused = *slot;
  if (!order_resend(qp, position, Slot::kNack)) return false;
  // The window is cut only afterwards.
  Deadlines deadlines{.now = core_.now};
  const bool at_once = fits_mpr(qp, position) && window_allows(qp, position, slot->bytes) &&
                       may_resend(qp, *slot, deadlines);
  if (at_once) resend(qp, position, core_.now + core_.timing.arrival_to_feedback);
  if (trim) {
    note_calm(qp, false);
    if (neth.reason == kTrimmed) core_.health.on_trim(qp, {refused.plane, refused.ev});
    signal_loss(qp, refused.bytes, true);
  }
  if (send.bytes_to_resend != 0) review_by(qp, core_.now);
  return at_once;
}

void Requester::note_overload(QueuePair& qp, const Slot& slot, Position position,
                              wire::NackReason reason) {
  SendHalf& send = qp.send;
  OverloadWindow& window = send.overload;
  const bool stalled = stall_of(qp) != 0;
  if (wire::is_trim(reason)) {
    const Slot* before = send.find(position - 1);
    const bool ends_larger = before != nullptr && before->bytes > kSmallPacketBytes;
    if (slot.bytes > kSmallPacketBytes || ends_larger || has_wide_window(qp)) return;
    if (window.packets == 0 && slot.resends == 0 && !stalled) return;
  } else if (!wire::is_no_room(reason)) {
    return;
  }
  if (window.excludes(position - send.cack)) return;
  cut_overload(qp);
  window.clean_rounds = 0;
  window.backlog_end = send.next;
  window.trimmed = wire::is_trim(reason);
}

void Requester::cut_overload(QueuePair& qp) const {
  OverloadWindow& window = qp.send.overload;
  auto packets = static_cast<uint32_t>(qp.send.slots.size());
  if (window.packets != 0) packets = std::min(packets, window.packets);
  window.packets = std::max(stall_of(qp) != 0 ? packets / 2 : packets - 1, 1U);
  window.round_end = qp.send.cack + window.packets;
}

void Requester::ease_overload(QueuePair& qp) {
  const SendHalf& send = qp.send;
  OverloadWindow& window = qp.send.overload;
  if (window.trimmed && has_wide_window(qp)) window.packets = 0;
  if (window.packets == 0 || send.cack < window.round_end) return;
  window.packets += window.clean_rounds == 0 ? 1 : 1U << (window.clean_rounds - 1);
  ++window.clean_rounds;
  window.round_end = send.cack + window.packets;
  if (window.packets >= kOpenOverloadWindow) window.packets = 0;
}

void Requester::on_ack(QueuePair& qp, const wire::Packet& packet) {
  if (packet.aeth.syndrome != wire::Syndrome::kAck) return on_nak(qp, packet);
  SendHalf& send = qp.send;
  const Position covered = send.numbers.position(packet.bth.psn, send.cack) + 1;
  if (covered < 0 || covered > send.next) {
    return core_.count(layout::kCountersRxFeedbackInvalidAddr);
  }
  send.answered = core_.now;
  if (covered == send.next && send.in_flight() >= kBytesThatDrawSack) {
    send.sparse_sacks = kSparseSacks;
  }
  advance(qp, covered);
  const uint64_t before = send.completed;
  const uint64_t last = send.failure ? send.failure->message : send.begun;
  while (send.completed != last && send.messages.front().end <= covered) {
    complete(qp, layout::CompletionStatus::kSuccess);
  }
  if (send.completed != before) {
    send.awaits_ack_since.reset();
    send.ack_timeouts = 0;
  }
  if (send.failure && send.completed == last) return fail(qp, last, send.failure->status);
  if (send.completed == send.begun) {
    send.review_at = kNever;
    plan_reviews();
  } else if (send.has_backlog || send.bytes_to_resend != 0) {
    review_by(qp, core_.now);
  }
  wake(qp, core_.timing.arrival_to_feedback);
}

// The refused packet may have overtaken others, so a NAK does not acknowledge all before it.
void Requester::on_nak(QueuePair& qp, const wire::Packet& packet) {
  SendHalf& send = qp.send;
  const std::optional<layout::CompletionStatus> status = status_of(packet.aeth.syndrome);
  if (!status) return core_.count(layout::kCountersRxFeedbackInvalidAddr);
  const Position position = send.numbers.position(packet.bth.psn, send.cack);
  if (send.begun == send.completed || position < send.messages.front().first ||
      position >= send.next) {
    return core_.count(layout::kCountersRxNackStaleAddr);
  }
  const uint64_t refused = send.message_with(position);
  const bool counted = packet.aeth.msn == send.numbers.last_msn(refused);
  while (send.completed != refused && (counted || send.messages.front().end <= send.cack)) {
    complete(qp, layout::CompletionStatus::kSuccess);
  }
  fail(qp, refused, *status);
}

}  // namespace mrc::sim::fast
