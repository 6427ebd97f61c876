#include "sim/nic/fast/responder.hpp"

#include <algorithm>
#include <utility>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

using Arrived = ReceiveHalf::Arrival;

/// What a small packet adds to the bytes that draw a SACK (OCP MRC 1.0, section 7.5.2).
constexpr uint32_t kLeastSackedBytes = 1024;
/// A long run of them is answered this often.
constexpr uint32_t kImmediatesInRun = 16;

/// Table 6-14.
bool suits_its_opcode(const wire::Packet& packet, uint32_t mtu) {
  const wire::Opcode opcode = packet.bth.opcode;
  const uint32_t total = packet.reth.dmalen;
  const size_t size = packet.payload_size();
  if (!wire::is_write(opcode) || total > kMostMessageBytes) return false;
  if (!wire::ends_message(opcode)) return size == mtu && total > mtu;
  if (wire::starts_message(opcode)) return size == total && total <= mtu;
  return total > mtu && size == (total - 1) % mtu + 1;
}

Arrived& arrival_at(ReceiveHalf& half, Position position) {
  const auto index = static_cast<size_t>(position - half.expected);
  while (half.arrivals.size() <= index) half.arrivals.push({});
  return half.arrivals[index];
}

}  // namespace

void Responder::load(QueuePair& qp, uint32_t psn, layout::FirstNumbers numbers) {
  ++qp.receive_epoch;
  const auto rqmsn = static_cast<uint16_t>(numbers.rqmsn);
  qp.receive = {.numbers = {psn, numbers.msn}, .doorbell = rqmsn, .next_rqmsn = rqmsn};
}

void Responder::ring(QueuePair& qp, uint16_t doorbell) {
  qp.receive.doorbell = doorbell;
  flush(qp);
}

void Responder::flush(QueuePair& qp) {
  const layout::WindowSettings window = qp.settings.receive_window();
  if (window.enable || !window.flush) return;
  for (ReceiveHalf& half = qp.receive; half.next_rqmsn != half.doorbell; ++half.next_rqmsn) {
    core_.completions.post(
        qp.settings.receive_owner().cq,
        {.source = {.qp = qp.entry, .index = half.next_rqmsn},
         .result = {.status = layout::CompletionStatus::kFlushed, .receive = true}},
        core_.timing.commit_to_completion);
  }
}

Responder::Admission Responder::admit(QueuePair& qp, const wire::Packet& packet, Request& request,
                                      bool has_room) {
  ReceiveHalf& half = qp.receive;
  const layout::WindowSettings window = qp.settings.receive_window();
  const bool probe = packet.bth.opcode == wire::Opcode::kProbe;
  request.position = probe ? half.expected : half.numbers.position(packet.bth.psn, half.expected);
  if (!qp.receives()) {
    core_.count(layout::kCountersRxNoQpAddr);
    if (half.failed || window.flush) answer_as_failed(qp, request);
    return {};
  }
  if (probe) {
    core_.count(layout::kCountersRxProbeAddr);
    request.position = packet.peth.probe_id;
    return {Admission::kProbe};
  }

  if (request.position - half.expected >= Position{window.mpr} * wire::kMprUnit) {
    core_.count(layout::kCountersRxBeyondWindowAddr);
    if (core_.tables.control.options().nack_beyond_window) {
      send_nack(qp, request, wire::NackReason::kBeyondWindow);
    }
  } else if (packet.outcome == wire::Outcome::kTrimmed) {
    core_.count(layout::kCountersRxTrimmedAddr);
    const bool last_hop =
        packet.outermost().dscp == core_.tables.control.priority_dscp().trimmed_last_hop;
    if (qp.settings.feedback().trim_nack) {
      return {.kind = Admission::kNack,
              .reason = last_hop ? wire::NackReason::kTrimmedLastHop : wire::NackReason::kTrimmed};
    }
  } else if (!has_room) {
    core_.count(layout::kCountersRxNoBufferAddr);
    return {Admission::kNack};
  } else if (request.position < half.expected ||
             arrival_at(half, request.position).state != Arrived::kMissing) {
    core_.count(layout::kCountersRxDuplicateAddr);
    return {Admission::kDuplicate};
  } else {
    return accept(qp, packet, request);
  }
  return {};
}

Responder::Admission Responder::accept(QueuePair& qp, const wire::Packet& packet,
                                       const Request& request) {
  using enum wire::Syndrome;
  ReceiveHalf& half = qp.receive;
  const bool immediate = wire::has_immediate(packet.bth.opcode);
  const std::optional<uint64_t> address =
      packet.payload_size() == 0
          ? 0
          : core_.tables.translate(packet.reth.rkey, qp.settings.receive_owner().domain,
                                   packet.reth.va, packet.payload_size(), true);
  std::optional<wire::Syndrome> fault;
  if (half.fault && request.position >= half.fault->position) {
    fault = half.fault->syndrome;
  } else if (!suits_its_opcode(packet, 256U << qp.settings.receive_window().mtu_log) ||
             (immediate && half.immediates >= qp.settings.stash().max_wimm)) {
    fault = kInvalidRequest;
  } else if (!address || qp.settings.terms().no_remote_write) {
    fault = kAccessError;
  }
  if (fault) {
    core_.count(layout::kCountersRxRefusedAddr);
    refuse(qp, request, *fault);
    return {};
  }

  core_.count(layout::kCountersRxDataAddr);
  if (immediate) ++half.immediates;
  arrival_at(half, request.position) = {.state = Arrived::kAccepted,
                                        .asks = packet.bth.ar,
                                        .ends = wire::ends_message(packet.bth.opcode),
                                        .has_immediate = immediate,
                                        .solicited = packet.bth.se,
                                        .immediate = packet.immediate,
                                        .length = packet.reth.dmalen};
  core_.health.on_write_arrived(qp, request);
  return {Admission::kWrite, address.value_or(0)};
}

// Earlier packets are still placed, and the NAK waits for them.
void Responder::refuse(QueuePair& qp, const Request& request, wire::Syndrome syndrome) {
  std::optional<ReceiveHalf::Fault>& fault = qp.receive.fault;
  if (!fault || request.position < fault->position) fault = {request.position, syndrome};
  fail_if_due(qp, request);
}

void Responder::fail_if_due(QueuePair& qp, const Request& request) {
  using enum layout::HardwareEventKind;
  ReceiveHalf& half = qp.receive;
  if (!half.fault || half.fault->position != half.expected) return;
  half.failed = true;
  const wire::Syndrome syndrome = half.fault->syndrome;
  core_.registers.raise(syndrome == wire::Syndrome::kInvalidRequest ? kInvalidRequest
                        : syndrome == wire::Syndrome::kAccessError  ? kAccessError
                                                                    : kOperationError,
                        qp.entry);
  answer_as_failed(qp, request);
}

void Responder::commit(QueuePair& qp, Admission::Kind kind, const Request& request,
                       bool bus_failed) {
  constexpr uint32_t kNominalEnvelope = 40;
  constexpr uint32_t kHeaderBytes = 44;
  constexpr Position kOldestSacked = -INT16_MIN;
  ReceiveHalf& half = qp.receive;
  if (bus_failed) core_.count(layout::kCountersRxBusErrorAddr);
  if (!qp.receives()) return;
  if (kind == Admission::kProbe) return send_sack(qp, request, true);
  if (kind == Admission::kDuplicate) {
    // Its first copy may still be on its way to memory, by another lane.
    if (request.position >= half.expected &&
        arrival_at(half, request.position).state == Arrived::kAccepted) {
      arrival_at(half, request.position).asks = true;
      return;
    }
    if (half.expected - 1 - request.position <= kOldestSacked) send_sack(qp, request, false);
    return send_ack(qp, request);
  }
  if (bus_failed) return refuse(qp, request, wire::Syndrome::kOperationError);

  Arrived& arrival = arrival_at(half, request.position);
  arrival.state = Arrived::kCommitted;
  ++half.out_of_order;
  half.highest = std::max(half.highest, request.position);
  half.bytes += request.udp_length + kNominalEnvelope;
  const uint32_t extensions =
      (request.timestamp.ftype != 0 ? 4 : 0) + (arrival.has_immediate ? 4 : 0);
  half.bytes_since_sack +=
      std::max(request.udp_length - kHeaderBytes - extensions, kLeastSackedBytes);
  if (arrival.asks || request.rtx || request.marked ||
      half.bytes_since_sack > qp.settings.feedback().sack_bytes) {
    owe_sack(qp, request);
  } else if (request.position != half.expected) {
    half.lowest_unsacked = std::min(half.lowest_unsacked, request.position);
  }
  if (request.position == half.expected) pass_committed(qp, request);
}

void Responder::pass_committed(QueuePair& qp, const Request& request) {
  ReceiveHalf& half = qp.receive;
  const uint64_t finished = half.messages;
  for (; !half.arrivals.empty() && half.arrivals.front().state == Arrived::kCommitted;
       half.arrivals.pop(), ++half.expected, --half.out_of_order) {
    const Arrived& passed = half.arrivals.front();
    if (passed.has_immediate && half.next_immediate > core_.now) {
      half.paused = request;
      passes_.emplace(half.next_immediate, qp.entry);
      core_.agenda.set_by(kImmediate, half.next_immediate);
      break;
    }
    if (passed.ends && !finish_message(qp, passed)) break;
    if (passed.asks || passed.ends) ++half.unanswered;
  }
  if (half.unanswered >= (half.paused ? kImmediatesInRun : 1)) {
    half.unanswered = 0;
    owe_sack(qp, request);
    owe_ack(qp, request, half.messages != finished);
  }
  fail_if_due(qp, request);
}

void Responder::pass_next() {
  QueuePair& qp = core_.qp(passes_.top().second);
  passes_.pop();
  core_.agenda.set(kImmediate, passes_.empty() ? kNever : passes_.top().first);
  const std::optional<Request> request = std::exchange(qp.receive.paused, std::nullopt);
  if (request && qp.receives()) pass_committed(qp, *request);
}

// MRC has no retry for a receiver that is not ready.
bool Responder::finish_message(QueuePair& qp, const Arrived& last) {
  ReceiveHalf& half = qp.receive;
  if (last.has_immediate) {
    if (half.next_rqmsn == half.doorbell) {
      half.fault = {half.expected, wire::Syndrome::kOperationError};
      return false;
    }
    --half.immediates;
    half.next_immediate = core_.now + core_.timing.immediate_spacing;
    core_.completions.post(qp.settings.receive_owner().cq,
                           {.immediate = last.immediate,
                            .length = last.length,
                            .source = {.qp = qp.entry, .index = half.next_rqmsn++},
                            .result = {.receive = true, .solicited = last.solicited}},
                           core_.timing.commit_to_completion);
  }
  ++half.messages;
  return true;
}

}  // namespace mrc::sim::fast
