#include <algorithm>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

using layout::CompletionStatus;

constexpr uint32_t kInlineBytesInCycle = 32;

uint32_t header_bytes(const QueuePair& qp) { return qp.settings.send_queue().timestamps ? 88 : 84; }

/// Congestion control wants room for a full packet, whatever the size of the next one.
uint32_t reserve_of(const QueuePair& qp) {
  return qp.send.congestion ? qp.settings.send_mtu() + header_bytes(qp) : 0;
}

/// The UDP length plus 40 (OCP MRC 1.0, section 8.3.1).
uint32_t nominal_bytes(const QueuePair& qp, const Message& message, Position packet) {
  const uint32_t mtu = qp.settings.send_mtu();
  const bool immediate = message.has_immediate() && (packet + 1) * mtu >= message.header.length;
  return header_bytes(qp) + (immediate ? 4 : 0) + (message.payload_of(packet, mtu) + 3) / 4 * 4;
}

}  // namespace

bool Requester::fits_mpr(const QueuePair& qp, Position position) {
  const uint32_t own = qp.settings.send_window().mpr;
  const uint32_t mpr = qp.send.offered_mpr == 0 ? own : std::min(own, qp.send.offered_mpr);
  return position - qp.send.cack < Position{mpr} * wire::kMprUnit;
}

void Requester::load(QueuePair& qp, uint32_t psn, layout::FirstNumbers numbers) {
  close_messages(qp.send.begun - qp.send.completed);
  ++qp.send_epoch;
  if (leader_ == &qp) leader_ = nullptr;
  if (!scans_.empty() && scans_.front() == &qp) scan_ = {};
  qp.send = {.numbers = {psn, numbers.msn},
             .doorbell = static_cast<uint16_t>(numbers.msn),
             .wants_fetch = qp.send.wants_fetch,
             .next_rqmsn = static_cast<uint16_t>(numbers.rqmsn),
             .has_turn = qp.send.has_turn,
             .scans_due = qp.send.scans_due};
  qp.next_plane = qp.entry % core_.settings.ports;
  plan_reviews();
}

void Requester::on_window_written(QueuePair& qp) {
  if (!qp.sends()) {
    qp.send.review_at = kNever;
    return plan_reviews();
  }
  const layout::CongestionSettings congestion = qp.settings.congestion();
  if (congestion.nscc && !qp.send.congestion) {
    const Sender sender{core_.tables.cc_profiles[congestion.profile], congestion.window, core_.now};
    const Policies* given = core_.settings.policies.get();
    qp.send.congestion = given != nullptr && given->congestion_control
                             ? given->congestion_control(sender)
                             : make_nscc(sender);
  }
  fetch(qp);
  core_.agenda.set_by(kLaneRoom, core_.now);
}

void Requester::ring(QueuePair& qp, uint16_t doorbell) {
  qp.send.doorbell = doorbell;
  fetch(qp);
  flush(qp);
}

void Requester::wake(QueuePair& qp, Time delay) {
  SendHalf& send = qp.send;
  if (!qp.sends()) return;
  if (send.has_turn || !next_packet_bytes(qp)) return;
  send.has_turn = true;
  send.woken = core_.now + delay;
  round_.push(&qp);
  // The QP that had the last turn rejoins the round only once the segmenter has finished it.
  if (const size_t size = round_.size();
      size > 1 && round_[size - 2] == last_in_turn_ && core_.now < next_issue_) {
    std::swap(round_[size - 2], round_[size - 1]);
  }
  core_.transmitter.fill_lanes();
}

bool Requester::window_has_room(const QueuePair& qp, int64_t taken) {
  return qp.send.congestion ? taken + reserve_of(qp) <= qp.send.congestion->window()
                            : taken < qp.settings.congestion().window;
}

// For a new packet, or one that has just been refused, which may overrun the window by its own
// size. Resends that wait keep their room.
bool Requester::window_allows(const QueuePair& qp, Position position, uint32_t bytes) {
  const SendHalf& send = qp.send;
  const bool is_new = position == send.next;
  const int64_t waiting = send.bytes_to_resend - (is_new ? 0 : bytes);
  if (send.under_way == 0 && waiting == 0) return true;
  return !send.overload.excludes(position - send.cack) &&
         window_has_room(qp, send.in_flight() + waiting - (is_new ? 0 : reserve_of(qp)));
}

// Its nominal size, if a new packet may go now.
std::optional<uint32_t> Requester::next_packet_bytes(QueuePair& qp) const {
  SendHalf& send = qp.send;
  if (!qp.sends() || send.failure || !fits_mpr(qp, send.next)) {
    return std::nullopt;
  }
  uint32_t bytes = 0;
  if (send.next != send.message_end) {
    const Message& message = send.message(send.begun - 1);
    bytes = nominal_bytes(qp, message, send.next - message.first);
  } else {
    if (send.begun == send.fetched()) return std::nullopt;
    const Message& message = send.message(send.begun);
    const uint32_t most = std::max(qp.settings.limits().max_wimm, 1U);
    if (message.fetched > core_.now || (message.has_immediate() && send.immediates >= most)) {
      return std::nullopt;
    }
    bytes = nominal_bytes(qp, message, 0);
  }
  return window_allows(qp, send.next, bytes) ? std::optional{bytes} : std::nullopt;
}

Time Requester::busy_until() const {
  return round_.empty() ? 0 : next_issue_ - (kTurnPackets - 1) * core_.timing.packet_spacing;
}

std::optional<Job> Requester::issue() {
  for (; !round_.empty(); round_.pop()) {
    QueuePair& qp = *round_.front();
    const std::optional<uint32_t> bytes = next_packet_bytes(qp);
    if (bytes && (qp.send.next != qp.send.message_end || begin_message(qp))) {
      return cut_packet(qp, *bytes);
    }
    qp.send.has_turn = false;
  }
  return std::nullopt;
}

bool Requester::begin_message(QueuePair& qp) {
  SendHalf& send = qp.send;
  Message& message = send.message(send.begun);
  if (const CompletionStatus status = check(qp, message); status != CompletionStatus::kSuccess) {
    fault(qp, send.begun, status);
    return false;
  }
  const uint32_t mtu = qp.settings.send_mtu();
  message.first = send.next;
  message.end =
      send.next + std::max<Position>((Position{message.header.length} + mtu - 1) / mtu, 1);
  send.message_end = message.end;
  if (message.has_immediate()) {
    message.rqmsn = send.next_rqmsn++;
    ++send.immediates;
  }
  if (send.begun++ == send.completed) send.answered = core_.now;
  ++open_messages_;
  return true;
}

CompletionStatus Requester::check(const QueuePair& qp, const Message& message) const {
  using enum CompletionStatus;
  const layout::RequestControl& control = message.header.control;
  if (message.unreadable) return kLocalAccessError;
  if (control.opcode > layout::RequestOpcode::kWriteWithImmediate ||
      control.entries > layout::SendRequest::kGatherCount ||
      (message.has_immediate() && qp.settings.limits().max_wimm == 0)) {
    return kLocalOperationError;
  }
  if (control.is_inline) {
    return message.header.length <= sizeof message.data ? kSuccess : kLocalLengthError;
  }
  uint64_t length = 0;
  bool allowed = true;
  for (uint32_t index = 0; index < control.entries; ++index) {
    const layout::GatherEntry entry = message.gather(index);
    length += entry.length;
    allowed &=
        entry.length == 0 || core_.tables.translate(entry.key, qp.settings.send_owner().domain,
                                                    address_of(entry), entry.length, false);
  }
  if (length != message.header.length || length > kMostMessageBytes) return kLocalLengthError;
  return allowed ? kSuccess : kLocalProtectionError;
}

Job Requester::cut_packet(QueuePair& qp, uint32_t bytes) {
  constexpr Position kFewestUnasked = 3;
  SendHalf& send = qp.send;
  const Message& message = send.message(send.begun - 1);
  const uint32_t mtu = qp.settings.send_mtu();
  Job job{.qp = &qp,
          .epoch = qp.send_epoch,
          .payload = message.payload_of(send.next - message.first, mtu),
          .position = send.next,
          .message = send.begun - 1};
  last_in_turn_ = nullptr;
  const Time issued = std::max(next_issue_, core_.now);
  const uint32_t pieces = message.for_each_piece((send.next - message.first) * mtu, job.payload,
                                                 [](uint32_t, uint64_t, uint64_t) {});
  const uint32_t cycles = message.header.control.is_inline
                              ? (job.payload + kInlineBytesInCycle - 1) / kInlineBytesInCycle
                              : pieces;
  next_issue_ = issued + std::max(core_.timing.packet_spacing, cycles * core_.timing.cycle);
  job.ready = std::max(issued, send.woken);

  if (send.cack == send.next) send.moved = core_.next_sweep(core_.now);
  if (job.payload != mtu) send.last_short = send.next;
  ++send.next;
  ++packets_issued_;
  send.slots.push({.bytes = static_cast<uint16_t>(bytes)});
  send.charged += bytes;
  ++send.under_way;

  const bool last = send.next == message.end;
  const Position packets = send.next - message.first;
  const bool reply_due =
      send.asked_with >= send.cack && send.in_flight() - bytes >= kBytesThatDrawSack;
  const Position unasked = job.position - send.asked_with - 1;
  const Time patience = qp.settings.limits().ack_request_ticks * kTick;
  job.asks = last || !fits_mpr(qp, send.next) || send.overload.excludes(send.next - send.cack) ||
             (!reply_due && !window_allows(qp, send.next, bytes)) ||
             (packets % kTurnPackets == 0 && core_.now - send.asked >= patience) ||
             (send.sparse_sacks != 0 &&
              unasked >= std::max(kFewestUnasked, (job.position - send.cack) / 4));
  if (job.asks) {
    send.asked = core_.now;
    send.asked_with = job.position;
  }

  pass_turn(qp, packets);
  if (last) fetch(qp);
  return job;
}

void Requester::close_messages(uint64_t count) {
  open_messages_ -= count;
  if (open_messages_ == 0) core_.responder.release_acks();
}

void Requester::complete(QueuePair& qp, CompletionStatus status) {
  SendHalf& send = qp.send;
  bool signalled = status != CompletionStatus::kSuccess;
  if (send.completed == send.begun) {
    ++send.begun;
  } else {
    close_messages(1);
    if (send.messages.front().has_immediate()) --send.immediates;
  }
  if (!send.messages.empty()) {
    signalled |= send.messages.front().header.control.signalled;
    send.messages.pop();
  }
  const uint16_t msn = send.msn(send.completed++);
  if (!signalled) return;
  core_.completions.post(qp.settings.send_owner().cq,
                         {.source = {.qp = qp.entry, .index = msn}, .result = {.status = status}},
                         core_.timing.ack_to_completion);
}

void Requester::fault(QueuePair& qp, uint64_t message, CompletionStatus status) {
  SendHalf& send = qp.send;
  if (send.failure && send.failure->message <= message) return;
  if (message == send.completed) return fail(qp, message, status);
  send.failure = {message, status, core_.now + qp.settings.timeout()};
  review_by(qp, send.failure->deadline);
}

// The completions wait for firmware to stop the QP and order a flush.
void Requester::fail(QueuePair& qp, uint64_t message, CompletionStatus status) {
  qp.send.stopped = true;
  qp.send.failure = {message, status};
  core_.registers.raise(layout::HardwareEventKind::kSendFailed, qp.entry);
}

void Requester::flush(QueuePair& qp) {
  SendHalf& send = qp.send;
  const layout::WindowSettings window = qp.settings.send_window();
  if (window.enable || !window.flush) return;
  while (send.msn(send.completed) != send.doorbell) {
    const bool failed = send.failure && send.failure->message == send.completed;
    complete(qp, failed ? send.failure->status : CompletionStatus::kFlushed);
  }
}

}  // namespace mrc::sim::fast
