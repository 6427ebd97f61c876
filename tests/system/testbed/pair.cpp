#include "tests/system/testbed/pair.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mrc::sim::trial {

using enum layout::CompletionStatus;

Pair::Pair(Testbed& bed, const PairPlan& plan, std::array<Seat, 2>& seats, const std::string& name,
           uint32_t psn_shift, Rng& rng)
    : bed_{&bed},
      plan_{&plan},
      seats_{&seats},
      name_{name},
      rng_{rng.next(), {}},
      streams_{Stream{bed, plan, 0, name + " from end 0", rng_},
               Stream{bed, plan, 1, name + " from end 1", rng_}},
      struck_{plan.injection < Injection::kRingBusError} {
  take_seat(0);
  take_seat(1);
  connect(psn_shift);
  // A responder that refuses a request flushes its own.
  if (draws_a_nak(plan.injection)) streams_[1].excuse(kFlushed);
  if (is_local_fault(plan.injection)) streams_[1].excuse(kRemoteOperationError);
}

void Pair::take_seat(size_t side) {
  Seat& seat = seats_->at(side);
  const EndPlan& end = plan_->ends.at(side);
  if (seat.qp) return seat.qp->init();
  QueuePairOptions options{.send_depth = end.send_depth, .receive_depth = end.receive_depth};
  const uint32_t entries = bed_->plan().profile.qps;
  if (seat.entry) options.number = rng_.between(1, (1 << 24) / entries - 1) * entries + *seat.entry;
  seat.qp =
      std::make_unique<QueuePair>(bed_->domain(end.host), *seat.send_cq, *seat.receive_cq, options);
  seat.ring_address = bed_->last_mapped(end.host);
}

void Pair::connect(uint32_t psn_shift) {
  std::array<Connection, 2> terms{plan_->ends[0].terms, plan_->ends[1].terms};
  for (Connection& each : terms) {
    each.send.first_psn = (each.send.first_psn + psn_shift) & wire::kPsnMask;
  }
  for (size_t side = 0; side < 2; ++side) {
    Connection& own = terms[side];
    own.receive = terms[1 - side].send;
    endpoints_[side] = {.host = plan_->ends[side].host,
                        .address = address_of(bed_->plan(), plan_->ends[side].host, plan_->ipv4),
                        .qpn = (*seats_)[side].qp->number(),
                        .first_psn = own.send.first_psn,
                        .first_msn = own.send.first_msn,
                        .first_rqmsn = own.send.first_rqmsn,
                        .routing = static_cast<wire::Routing>(own.routing),
                        .mpr = own.receive.mpr,
                        .max_wimm = own.receive.max_wimm,
                        .dynamic_mpr = own.dynamic_mpr};
  }
  bed_->watch({endpoints_[0], endpoints_[1], terms[0].mtu, terms[0].pkey});
  for (size_t side = 0; side < 2; ++side) {
    QueuePair& qp = *(*seats_)[side].qp;
    if (rng_.one_in(2)) streams_[1 - side].post_receives(qp);
    terms[side].peer_address = endpoints_[1 - side].address;
    terms[side].peer_qpn = endpoints_[1 - side].qpn;
    qp.connect(terms[side]);
  }
}

void Pair::step() {
  for (size_t side = 0; side < 2; ++side) {
    if (gone_[side]) continue;
    streams_[1 - side].post_receives(*(*seats_)[side].qp);
    streams_[side].post_sends(*(*seats_)[side].qp, down_[side]);
  }
  if (!strike_at_ && streams_[0].posted() > plan_->at) strike_at_ = bed_->now() + plan_->delay;
  if (!struck_ && bed_->now() >= strike_at_.value_or(kNever)) strike();

  for (size_t side = 0; side < 2; ++side) {
    if (!plan_->releases_early || released_[side] || !streams_[side].settled(false)) continue;
    released_[side] = true;
    streams_[side].deregister_source();
    if (plan_->injection == Injection::kNone) streams_[side].deregister_target();
  }
}

void Pair::strike() {
  struck_ = true;
  switch (plan_->injection) {
    case Injection::kRingBusError: {
      constexpr uint32_t kSlotBytes = 4 * layout::SendRequest::kSlotWords;
      const uint32_t bytes = kSlotBytes * std::bit_ceil(plan_->ends[0].send_depth);
      const uint32_t from = rng_.between(0, bytes - 1);
      streams_[0].excuse(kLocalAccessError);
      return bed_->host(endpoints_[0].host)
          .memory()
          .fail((*seats_)[0].ring_address + from, rng_.scaled(1, bytes - from));
    }
    case Injection::kSourceDeregistered:
      streams_[0].excuse(kLocalProtectionError);
      return streams_[0].deregister_source();
    case Injection::kTargetDeregistered:
      streams_[0].excuse(kRemoteAccessError);
      streams_[1].excuse(kFlushed);
      return streams_[0].deregister_target();
    case Injection::kBlackout:
      for (Stream& stream : streams_) stream.excuse(kRetryExceeded);
      blacked_out_ = true;
      return;
    case Injection::kSenderFailed:
    case Injection::kReceiverFailed:
      return fail(plan_->injection == Injection::kReceiverFailed);
    case Injection::kSenderDestroyed:
    case Injection::kReceiverDestroyed:
      return abandon(plan_->injection == Injection::kReceiverDestroyed, false);
    default:
      return abandon(plan_->injection == Injection::kReceiverReset, true);
  }
}

// A failed QP tells whoever still writes to it.
void Pair::fail(size_t side) {
  streams_[side].excuse(kFlushed);
  streams_[1 - side].excuse(kRemoteOperationError);
  (*seats_)[side].qp->fail();
  down_[side] = true;
}

// The peer is not told. It gives up, unless it meets the QP while firmware is stopping it.
void Pair::abandon(size_t side, bool keep_qp) {
  streams_[1 - side].excuse(kRetryExceeded);
  streams_[1 - side].excuse(kRemoteOperationError);
  remove(side, keep_qp);
}

void Pair::remove(size_t side, bool keep_qp) {
  std::unique_ptr<QueuePair>& qp = (*seats_)[side].qp;
  if (!keep_qp) qp.reset();
  if (qp && !gone_[side]) qp->reset();
  down_[side] = gone_[side] = true;
  streams_[side].lose_sender();
  streams_[1 - side].lose_receiver();
}

bool Pair::finished() const {
  if (!struck_ || (draws_a_nak(plan_->injection) && !down_[1])) return false;
  return streams_[0].settled(down_[1]) && streams_[1].settled(down_[0]);
}

Time Pair::wait_to_give_up() const {
  Time longest = 0;
  for (size_t side = 0; side < 2; ++side) {
    const std::chrono::nanoseconds give_up = plan_->ends[side].terms.give_up;
    const bool unanswered = !down_[side] && (blacked_out_ || gone_[1 - side]);
    if (unanswered && give_up != Connection::kNever) {
      // In a silence the NIC looks at its timers less often, so it may be a sixteenth late.
      longest = std::max(longest, give_up.count() * kNanosecond * 17 / 16);
    }
  }
  return longest;
}

void Pair::end(bool keep_qps) {
  remove(0, keep_qps && plan_->injection != Injection::kRingBusError);
  remove(1, keep_qps);
  for (Stream& stream : streams_) {
    stream.deregister_source();
    stream.deregister_target();
    stream.check_memory();
  }
  ++bed_->tally()[fmt::format("pairs with injection: {}",
                              kInjectionNames.at(static_cast<size_t>(plan_->injection)))];
}

std::optional<size_t> Pair::side_of(uint32_t host, uint32_t qpn) const {
  for (size_t side = 0; side < 2; ++side) {
    if (endpoints_[side].host == host && endpoints_[side].qpn == qpn) return side;
  }
  return {};
}

std::optional<size_t> Pair::side_of(const wire::Packet& packet) const {
  for (size_t side = 0; side < 2; ++side) {
    const wire::Endpoint& end = endpoints_[side];
    if (end.qpn == packet.bth.dqp && end.address == packet.ip.dst) return side;
  }
  return {};
}

bool Pair::is_foreign(size_t to_side, const wire::Packet& packet) const {
  constexpr int32_t kMostPackets = 1 << 20;
  const wire::Opcode opcode = packet.bth.opcode;
  if (opcode == wire::Opcode::kProbe) return true;  // It has no PSN to tell by.
  const uint32_t first = endpoints_[wire::is_write(opcode) ? 1 - to_side : to_side].first_psn;
  const uint32_t psn = opcode == wire::Opcode::kSack ? packet.seth.cack_psn : packet.bth.psn;
  const int32_t distance = wire::psn_distance(first, psn);
  return distance < -1 || distance > kMostPackets;
}

void Pair::on_completion(size_t side, const Completion& completion) {
  if (gone_[side]) return bed_->fail(name_ + ": a completion outlived its QP");
  if (completion.status != kSuccess) down_[side] = true;
  if (completion.receive) return streams_[1 - side].on_receive_completion(completion);
  streams_[side].on_send_completion(completion);
}

void Pair::on_event(size_t side, EventKind kind) {
  const Injection injection = plan_->injection;
  const bool access = injection == Injection::kBadRemoteKey ||
                      injection == Injection::kRemoteOverrun ||
                      injection == Injection::kTargetDeregistered;
  const bool operation =
      injection == Injection::kTargetBusError || injection == Injection::kNoReceive;
  const bool expected = (kind == EventKind::kSendFailed && injection != Injection::kNone) ||
                        (kind == EventKind::kAccessError && side == 1 && access) ||
                        (kind == EventKind::kOperationError && side == 1 && operation);
  if (!expected) bed_->fail(fmt::format("{}: end {} had the event {}", name_, side, name_of(kind)));
  down_[side] = true;
}

// A limit on retries that is meant for a blackout may run out before it, on other losses.
void Pair::count_retries(size_t side, const wire::Packet& write) {
  const Connection& terms = plan_->ends[side].terms;
  if (terms.exponential_retries == Connection::kRetryForever) return;
  if (++copies_[side][write.bth.psn] <= terms.linear_retries + terms.exponential_retries) return;
  streams_[side].excuse(kRetryExceeded);
  streams_[1 - side].excuse(kRemoteOperationError);
}

bool Pair::on_packet(size_t to_side, const wire::Packet& packet) {
  if (wire::is_write(packet.bth.opcode)) {
    streams_[1 - to_side].on_write_packet(packet, endpoints_[1 - to_side].first_msn);
    count_retries(1 - to_side, packet);
  }
  // A NAK can fail end 0, and end 0's answer come back, before firmware has stopped end 1's sends.
  const bool refused =
      draws_a_nak(plan_->injection) || plan_->injection == Injection::kTargetDeregistered;
  if (refused && to_side == 1 && packet.bth.opcode == wire::Opcode::kNack &&
      packet.neth.reason == wire::NackReason::kUnexpectedEvent) {
    streams_[1].excuse(kRemoteOperationError);
  }
  return !blacked_out_;
}

bool Pair::on_dma(uint32_t host, const DmaBurst& burst) {
  return streams_[0].on_dma(host, burst) || streams_[1].on_dma(host, burst);
}

void Pair::meddle() {
  if (plan_->injection != Injection::kNone) return;
  const size_t side = rng_.below(2);
  QueuePair& qp = *(*seats_)[side].qp;
  const uint64_t choice = rng_.below(4);
  if (choice == 0 && endpoints_[side].dynamic_mpr) {
    qp.advertise_mpr(rng_.scaled(1, endpoints_[side].mpr));
  } else if (choice == 1) {
    qp.set_penalty(rng_.scaled(0, 127), rng_.one_in(2));
  } else if (choice == 2 && plan_->ends[side].terms.paths >= bed_->plan().planes) {
    qp.probe_ev({.plane = rng_.between(0, bed_->plan().planes - 1)},
                std::chrono::nanoseconds{bed_->plan().round_trip(0) / kNanosecond});
  } else if (qp.query().state != QpState::kReadyToSend) {
    bed_->fail(fmt::format("{}: end {} has left RTS", name_, side));
  }
}

std::string Pair::describe() const {
  std::string text;
  for (size_t side = 0; side < 2; ++side) {
    text += fmt::format("\n  {}{}\n    {}", streams_[side].describe(),
                        down_[side] ? "; its sender is down" : "",
                        bed_->checker().describe(endpoints_[side].host, endpoints_[side].qpn));
  }
  return text;
}

}  // namespace mrc::sim::trial
