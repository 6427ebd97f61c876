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
  half.bytes_since_sack = 0;
  if (!owed || request.marked || !owed->marked) owed = request;
  plan_reply(qp, request.marked ? 0 : next_sack_);
}

void Responder::owe_ack(QueuePair& qp, const Request& request, bool finishes_message) {
  ReceiveHalf& half = qp.receive;
  if (!finishes_message && core_.tables.control.replies().ack_first &&
      core_.requester.has_outstanding()) {
    if (core_.now - half.quiet_ack < core_.timing.quiet_ack_spacing) return;
    half.quiet_ack = core_.now;
  }
  half.owes_ack = request;
  plan_reply(qp, 0);
}

void Responder::plan_reply(QueuePair& qp, Time earliest) {
  ReceiveHalf& half = qp.receive;
  if (std::exchange(half.reply_due, true)) return;
  const Time turn = std::max(core_.now + core_.timing.commit_to_reply, earliest);
  next_sack_ = std::max(next_sack_, turn + core_.timing.sack_spacing);
  const Timing& timing = core_.timing;
  const bool marked = half.owes_sack && half.owes_sack->marked;
  const Time due =
      std::max(turn, marked ? half.replied + timing.sack_spacing
                            : std::max(half.replied + timing.qp_sack_spacing, half.next_ack));
  replies_.emplace(due, qp.entry);
  core_.agenda.set_by(kReply, due);
}

void Responder::reply_next() {
  QueuePair& qp = core_.qp(replies_.top().second);
  ReceiveHalf& half = qp.receive;
  replies_.pop();
  const std::optional<Request> sack = half.owes_sack;
  const std::optional<Request>& first = sack ? sack : half.owes_ack;
  if (const Time room = first ? core_.transmitter.room_for_reply(first->lane) : 0;
      room > core_.now) {
    if (sack && core_.settings.narrow()) {
      half.owes_sack.reset();
      send_sack(qp, *sack, false);
    }
    replies_.emplace(room, qp.entry);
  } else {
    const std::optional<Request> ack = std::exchange(half.owes_ack, std::nullopt);
    const bool ack_first = core_.tables.control.replies().ack_first;
    half.owes_sack.reset();
    half.reply_due = false;
    half.replied = core_.now;
    half.next_ack = ack ? core_.now + core_.timing.qp_ack_spacing : half.next_ack;
    if (ack && ack_first) send_ack(qp, *ack);
    if (sack) send_sack(qp, *sack, false);
    if (ack && !ack_first) send_ack(qp, *ack);
  }
  core_.agenda.set(kReply, replies_.empty() ? kNever : replies_.top().first);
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
