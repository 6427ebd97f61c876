// When the responder answers, and what with: see docs/reference/protocol.md.
#include <algorithm>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

/// Section 7.5.2.2.
void fill_bitmap(ReceiveHalf& half, wire::Seth& seth) {
  constexpr Position kPackets = 64;
  const Position cack = half.expected - 1;
  const Position base = std::max(std::min(half.lowest_unsacked, half.highest - kPackets), cack);
  half.lowest_unsacked = base + kPackets;
  seth.sack_offset = static_cast<int16_t>(base - cack);
  for (Position position = base;
       position < std::min(base + kPackets, half.highest + 1) || position == cack; ++position) {
    if (position == cack || half.arrivals[static_cast<size_t>(position - half.expected)].state ==
                                ReceiveHalf::Arrival::kCommitted) {
      seth.bitmap |= uint64_t{1} << (position - base);
    }
  }
}

}  // namespace

void Responder::owe_sack(QueuePair& qp, const Request& request) {
  ReceiveHalf& half = qp.receive;
  std::optional<Request>& owed = half.owes_sack;
  // A SACK names only one packet, so the bitmap must report any other that shares it.
  if (owed && owed->position != request.position) {
    for (const Position shared : {owed->position, request.position}) {
      if (shared > half.expected) half.lowest_unsacked = std::min(half.lowest_unsacked, shared);
    }
  }
  const bool merges = owed.has_value();
  if (!owed || request.marked || !owed->marked) owed = request;
  if (merges) return;

  const Timing& timing = core_.timing;
  const Time turn = std::max(core_.now + timing.commit_to_reply, request.marked ? 0 : next_sack_);
  next_sack_ = std::max(next_sack_, turn + timing.sack_spacing);
  const Time paced = request.marked ? half.sacked + timing.sack_spacing
                                    : std::max(half.sacked + timing.qp_sack_spacing,
                                               half.acked + timing.qp_ack_spacing);
  plan_reply(qp, half.sack_due = std::max(turn, paced));
}

void Responder::owe_ack(QueuePair& qp, const Request& request, bool finishes_message) {
  ReceiveHalf& half = qp.receive;
  if (!finishes_message && core_.tables.control.replies().ack_first &&
      core_.requester.has_outstanding()) {
    if (holding_.empty()) next_release_ = core_.now + core_.timing.held_ack_period;
    if (!std::exchange(half.held_ack, request)) holding_.push_back(qp.entry);
    if (core_.now >= next_release_) release_acks();
    return;
  }
  plan_ack(qp, request);
}

void Responder::plan_ack(QueuePair& qp, const Request& request) {
  ReceiveHalf& half = qp.receive;
  if (std::exchange(half.owes_ack, request)) return;

  const Timing& timing = core_.timing;
  const Time turn = std::max(core_.now + timing.commit_to_reply, next_ack_);
  next_ack_ = turn + timing.ack_spacing;
  half.ack_due = std::max(turn, half.acked + timing.qp_ack_spacing);
  if (!half.owes_sack || half.sack_due != half.ack_due) plan_reply(qp, half.ack_due);
}

void Responder::release_acks() {
  for (const uint32_t entry : std::exchange(holding_, {})) {
    QueuePair& qp = core_.qp(entry);
    const std::optional<Request> held = std::exchange(qp.receive.held_ack, std::nullopt);
    if (held && qp.receives()) plan_ack(qp, *held);
  }
}

void Responder::plan_reply(const QueuePair& qp, Time due) {
  replies_.emplace(due, qp.entry);
  core_.agenda.set_by(kReply, due);
}

void Responder::reply_next() {
  QueuePair& qp = core_.qp(replies_.top().second);
  replies_.pop();
  core_.agenda.set(kReply, replies_.empty() ? kNever : replies_.top().first);
  const bool ack_first = core_.tables.control.replies().ack_first;
  if (ack_first) ack_if_due(qp);
  sack_if_due(qp);
  if (!ack_first && !qp.receive.owes_sack) ack_if_due(qp);
}

void Responder::sack_if_due(QueuePair& qp) {
  ReceiveHalf& half = qp.receive;
  if (!half.owes_sack || half.sack_due > core_.now) return;
  const Request request = *half.owes_sack;
  if (!core_.settings.narrow() && waits_for_room(qp, request, half.sack_due)) return;
  half.owes_sack.reset();
  half.sacked = core_.now;
  half.bytes_since_sack = 0;
  send_sack(qp, request, false);
}

void Responder::ack_if_due(QueuePair& qp) {
  ReceiveHalf& half = qp.receive;
  if (!half.owes_ack || half.ack_due > core_.now) return;
  const Request request = *half.owes_ack;
  if (waits_for_room(qp, request, half.ack_due)) return;
  half.owes_ack.reset();
  half.acked = core_.now;
  send_ack(qp, request);
}

bool Responder::waits_for_room(const QueuePair& qp, const Request& request, Time& due) {
  const Time room = core_.transmitter.room_for_reply(request.lane);
  if (room <= core_.now) return false;
  plan_reply(qp, due = room);
  return true;
}

void Responder::send_sack(QueuePair& qp, const Request& request, bool of_probe) {
  constexpr uint64_t kUnit = 256;
  ReceiveHalf& half = qp.receive;
  const Position cack = half.expected - 1;
  const layout::Terms terms = qp.settings.terms();
  Control sack{
      .qp = &qp,
      .opcode = wire::Opcode::kSack,
      .psn = of_probe ? 0 : half.numbers.psn(cack),
      .request = request,
      .seth = {.m = request.marked ? kSkipOnce : kNoVerdict,
               .pr = of_probe,
               .ack_psn_offset = static_cast<int16_t>(request.position - (of_probe ? 0 : cack)),
               .entropy = request.entropy,
               .cack_psn = half.numbers.psn(cack),
               .mpr = static_cast<uint8_t>(terms.mpr),
               .ooo_count = static_cast<uint16_t>(half.out_of_order),
               .restore_cwnd = terms.restore,
               .rcv_cwnd_pen = static_cast<uint8_t>(terms.penalty),
               .rcvd_bytes = static_cast<uint32_t>((half.bytes + kUnit - 1) / kUnit)}};
  fill_bitmap(half, sack.seth);
  core_.transmitter.send_reply(sack, core_.timing.reply_to_lane);
}

void Responder::send_ack(QueuePair& qp, const Request& request) {
  const ReceiveHalf& half = qp.receive;
  core_.transmitter.send_reply({.qp = &qp,
                                .opcode = wire::Opcode::kAck,
                                .psn = half.numbers.psn(half.expected - 1),
                                .request = request,
                                .aeth = {.msn = half.numbers.last_msn(half.messages)}},
                               core_.timing.reply_to_lane);
}

void Responder::send_nack(QueuePair& qp, const Request& request, wire::NackReason reason) {
  core_.transmitter.send_reply({.qp = &qp,
                                .opcode = wire::Opcode::kNack,
                                .psn = qp.receive.numbers.psn(request.position),
                                .request = request,
                                .reason = reason},
                               core_.timing.arrival_to_nack);
}

void Responder::answer_as_failed(QueuePair& qp, const Request& request) {
  const ReceiveHalf& half = qp.receive;
  if (!half.failed || !half.fault)
    return send_nack(qp, request, wire::NackReason::kUnexpectedEvent);
  core_.transmitter.send_reply(
      {.qp = &qp,
       .opcode = wire::Opcode::kAck,
       .psn = half.numbers.psn(half.fault->position),
       .request = request,
       .aeth = {half.fault->syndrome, half.numbers.last_msn(half.messages)}},
      core_.timing.arrival_to_nack);
}

}  // namespace mrc::sim::fast
