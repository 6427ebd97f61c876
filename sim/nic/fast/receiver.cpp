#include "sim/nic/fast/receiver.hpp"

#include <algorithm>
#include <utility>

#include "sim/nic/fast/core.hpp"
#include "sim/wire/codec.hpp"
#include "sim/wire/frame_draft.hpp"

namespace mrc::sim::fast {
namespace {

/// A P_Key's top bit tells full members from limited ones, and any two members match.
bool same_partition(uint32_t pkey, uint32_t other) { return ((pkey ^ other) & 0x7FFF) == 0; }

bool has_outer_prefix(const ControlWords& control, const wire::IpAddress& address) {
  const auto words = std::bit_cast<std::array<uint32_t, 4>>(address);
  const uint32_t* prefix = control.from(layout::kControlOuterPrefixAddr);
  const uint32_t* mask = control.from(layout::kControlOuterPrefixMaskAddr);
  return (be32toh(words[0]) & mask[0]) == prefix[0] && (be32toh(words[1]) & mask[1]) == prefix[1];
}

}  // namespace

Receiver::Receiver(Core& core) : core_{core}, lanes_(core.settings.ports) {}

void Receiver::expect(uint32_t port, Arrival arrival) {
  if (arrival.frame.bytes.empty()) return;
  RingQueue<Arrival>& queue = lanes_.at(port).arrivals;
  queue.push(std::move(arrival));
  size_t place = queue.size() - 1;
  for (; place != 0 && queue[place].last_bit < queue[place - 1].last_bit; --place) {
    std::swap(queue[place], queue[place - 1]);
  }
  if (place == 0) plan_arrival(port);
}

void Receiver::plan_arrival(uint32_t port) {
  const Lane& lane = lanes_[port];
  if (lane.arrivals.empty()) return core_.agenda.set(kArrival + port, kNever);
  const Arrival& next = lane.arrivals.front();
  const Time paced =
      lane.last_arrival + wire_time(next.frame.bytes.size(), core_.settings.port_mbps);
  core_.agenda.set(kArrival + port, std::max(next.last_bit + core_.origin, paced));
}

void Receiver::take_frame(uint32_t port) {
  Lane& lane = lanes_[port];
  Arrival arrival = std::move(lane.arrivals.front());
  lane.arrivals.pop();
  lane.last_arrival = core_.agenda.due(kArrival + port);
  arrival.last_bit = lane.last_arrival - core_.origin;
  plan_arrival(port);

  const layout::PriorityCodePoints dscp = core_.tables.control.priority_dscp();
  const wire::Packet packet =
      wire::decode(arrival.frame.bytes,
                   {.udp_port = static_cast<uint16_t>(core_.tables.control.options().udp_port),
                    .trimmed_dscp = static_cast<uint8_t>(dscp.trimmed),
                    .trimmed_last_hop_dscp = static_cast<uint8_t>(dscp.trimmed_last_hop),
                    .copy_payload = false,
                    .fingerprint = false});
  arrival.frame.summed = packet.outcome == wire::Outcome::kOk;
  core_.cables.receiving(port, arrival, core_.now - core_.origin);
  core_.count(layout::kPortCountersRxFramesAddr, port);
  if (arrival.bad_fcs) return core_.count(layout::kPortCountersRxBadFcsAddr, port);
  if (const std::optional<uint32_t> counter = fault_of(port, packet)) {
    return core_.count(*counter, port);
  }
  const wire::Opcode opcode = packet.bth.opcode;
  if (opcode == wire::Opcode::kEndpointRequest || opcode == wire::Opcode::kEndpointResponse) {
    if (packet.bth.dqp != kEndpointQpn) return core_.count(layout::kCountersRxNoQpAddr);
    return core_.registers.take_endpoint_packet(packet, port);
  }
  QueuePair* qp = addressee(packet);
  if (qp == nullptr) return core_.count(layout::kCountersRxNoQpAddr);
  if (wire::is_feedback(opcode)) return take_feedback(*qp, packet, port);
  take_request(*qp, packet, port, std::move(arrival.frame));
}

std::optional<uint32_t> Receiver::fault_of(uint32_t port, const wire::Packet& packet) const {
  using enum wire::Outcome;
  const ControlWords& control = core_.tables.control;
  if (packet.outcome == kMalformed) return layout::kPortCountersRxMalformedAddr;
  const wire::IpAddress own = wire::is_ipv4(packet.ip.dst)
                                  ? wire::map_ipv4(control[layout::kControlIpv4AddressAddr])
                                  : address_in(control.from(layout::kControlAddressAddr));
  if (packet.outcome == kNotMrc || packet.outcome == kInTransit || packet.ip.dst != own ||
      packet.eth.dst != mac_in(control.of_port(port, layout::kControlPortMacHighAddr)) ||
      (packet.outer && !has_outer_prefix(control, packet.outer->dst))) {
    return layout::kPortCountersRxNotOursAddr;
  }
  if (packet.outcome == kBadIcrc) return layout::kPortCountersRxBadIcrcAddr;
  if (!wire::is_mrc(packet.bth.opcode)) return layout::kPortCountersRxMalformedAddr;
  return std::nullopt;
}

QueuePair* Receiver::addressee(const wire::Packet& packet) {
  const std::unique_ptr<QueuePair>* entry = core_.qps.find(packet.bth.dqp);
  if (entry == nullptr || !*entry || !(*entry)->paths) return nullptr;
  keep_warm(*entry);
  keep_warm((*entry)->settings);
  keep_warm((*entry)->paths);
  const QpSettings& qp = (*entry)->settings;
  const bool control =
      wire::is_feedback(packet.bth.opcode) || packet.bth.opcode == wire::Opcode::kProbe;
  const bool member =
      same_partition(packet.bth.pkey, qp.terms().pkey) ||
      (control && same_partition(packet.bth.pkey, core_.tables.control.transport().control_pkey));
  const bool known = qp.local().enable && qp.local().qpn == packet.bth.dqp && member &&
                     packet.ip.src == address_in(qp.from(layout::kQpsPeerAddressAddr));
  return known ? entry->get() : nullptr;
}

void Receiver::take_feedback(QueuePair& qp, const wire::Packet& packet, uint32_t port) {
  const wire::Opcode opcode = packet.bth.opcode;
  // A QP that only receives still probes the paths of its replies.
  if (opcode == wire::Opcode::kSack && packet.seth.pr && !qp.sends() && qp.receives()) {
    core_.count(layout::kCountersRxSackAddr);
    return core_.health.on_sack(qp, packet.seth, port);
  }
  if (!qp.sends()) return core_.count(layout::kCountersRxNoQpAddr);
  if (opcode == wire::Opcode::kSack) {
    core_.count(layout::kCountersRxSackAddr);
    core_.requester.on_sack(qp, packet, port);
  } else if (opcode == wire::Opcode::kNack) {
    core_.count(layout::kCountersRxNackAddr);
    core_.requester.on_nack(qp, packet);
  } else {
    core_.count(layout::kCountersRxAckAddr);
    core_.requester.on_ack(qp, packet);
  }
}

// How many requests must be waiting for the transport was read from captures of its first refusal.
bool Receiver::is_behind(const Lane& lane) const {
  const size_t waiting = core_.settings.lane_bytes > 64 ? 128 : 32;
  if (lane.landings.size() < waiting) return false;
  const Landing& landing = lane.landings[lane.landings.size() - waiting];
  return landing.start + refusing_ - landing.refusing > core_.now + core_.timing.arrival_to_write;
}

// See "Receiving" in docs/concepts/architecture.md.
bool Receiver::has_room(Lane& lane, const QueuePair& qp, const wire::Packet& packet) const {
  constexpr size_t kSmallBytes = 512;
  constexpr size_t kHeldForEachFree = 4;
  const size_t bytes = packet.payload_size();
  for (; lane.released != lane.started; ++lane.released) {
    const Landing& landing = lane.landings[lane.released - lane.ended];
    if (landing.write.taken > core_.now) break;
    lane.buffered_bytes -= landing.bytes;
  }
  const Settings& nic = core_.settings;
  const size_t places = size_t{nic.in_flight} * (nic.narrow() ? 1 : 4);
  if (lane.buffered_bytes + bytes > nic.buffer_bytes || lane.landings.size() >= places)
    return false;
  const size_t held = lane.places_held[qp.entry % kShares];
  if (nic.narrow() || held == 0 || packet.bth.rtx) return true;
  return held < kHeldForEachFree * (places - lane.landings.size()) &&
         (bytes >= kSmallBytes || !is_behind(lane));
}

void Receiver::queue_refusal(uint32_t port, const Refusal& refusal) {
  constexpr size_t kMostRefusals = 2048;
  RingQueue<Refusal>& queue = lanes_[port].refusals;
  if (queue.size() == kMostRefusals) return core_.count(layout::kPortCountersRxOverflowAddr, port);
  queue.push(refusal);
  if (queue.size() == 1) core_.agenda.set_by(kRefusal, std::max(next_refusal_, core_.now));
}

// Refusals take turns with the writes for the transport.
void Receiver::refuse_next() {
  constexpr size_t kBacklogTakenNewestFirst = 128;
  const Time cycle = core_.timing.cycle;
  Time retry = kNever;
  for (size_t tried = 0; tried < lanes_.size(); ++tried) {
    refusing_lane_ = static_cast<uint32_t>((refusing_lane_ + 1) % lanes_.size());
    RingQueue<Refusal>& queue = lanes_[refusing_lane_].refusals;
    if (queue.empty()) continue;
    if (const Time room = core_.transmitter.room_for_nack(refusing_lane_); room > core_.now) {
      retry = std::min(retry, room);
      continue;
    }
    const bool newest = queue.size() >= kBacklogTakenNewestFirst;
    const Refusal refusal = newest ? queue.back() : queue.front();
    newest ? queue.pop_back() : queue.pop();
    if (refusal.epoch == refusal.qp->receive_epoch && refusal.qp->receives()) {
      core_.responder.send_nack(*refusal.qp, refusal.request, refusal.reason);
    }
    const bool writes_wait = transport_free_ > core_.now;
    transport_free_ = std::max(transport_free_ + cycle, core_.now);
    if (writes_wait) refusing_ += cycle;
    next_refusal_ = core_.now + (writes_wait ? 2 : 1) * cycle;
    return core_.agenda.set(kRefusal, next_refusal_);
  }
  core_.agenda.set(kRefusal, retry);
}

void Receiver::take_request(QueuePair& qp, const wire::Packet& packet, uint32_t port, Frame frame) {
  Lane& lane = lanes_[port];
  Request request{.arrived = core_.now,
                  .entropy = packet.entropy(core_.tables.control.options().swap_entropy),
                  .timestamp = packet.timestamp,
                  .source_port = packet.udp.sport,
                  .udp_length = packet.udp.length,
                  .lane = static_cast<uint8_t>(port),
                  .probe = packet.bth.opcode == wire::Opcode::kProbe,
                  .marked = packet.congested()};
  keep_warm(qp.receive);
  keep_warm(*qp.paths);
  request.rtx = packet.bth.rtx && !request.probe;
  const Responder::Admission admission =
      core_.responder.admit(qp, packet, request, has_room(lane, qp, packet));
  if (admission.kind == Responder::Admission::kNothing) return;
  if (admission.kind == Responder::Admission::kNack) {
    return queue_refusal(port, {&qp, qp.receive_epoch, admission.reason, request});
  }

  // The transport takes one request in a cycle, from all the lanes.
  transport_free_ = std::max(transport_free_ + core_.timing.cycle, core_.now);
  const bool writes = admission.kind == Responder::Admission::kWrite;
  const auto bytes = static_cast<uint32_t>(writes ? packet.payload_size() : 0);
  lane.buffered_bytes += bytes;
  ++lane.places_held[qp.entry % kShares];
  lane.landings.push({.qp = &qp,
                      .epoch = qp.receive_epoch,
                      .offset = static_cast<uint32_t>(packet.payload_offset),
                      .bytes = bytes,
                      .ends_message = wire::ends_message(packet.bth.opcode),
                      .admission = admission,
                      .request = request,
                      .start = transport_free_ + core_.timing.arrival_to_write,
                      .refusing = refusing_,
                      .frame = std::move(frame.bytes)});
  unstarted_.push(port);
  start_writes();
}

void Receiver::start_writes() {
  for (; !unstarted_.empty() && core_.dma.next_write() <= core_.now; unstarted_.pop()) {
    const uint32_t port = unstarted_.front();
    Lane& lane = lanes_[port];
    Landing& landing = lane.landings[lane.started - lane.ended];
    const Time start = std::max(landing.start, core_.now);
    if (landing.bytes != 0) {
      landing.write =
          core_.dma.book_write(port, core_.now, start, landing.admission.address, landing.bytes);
      last_commit_ = std::max(last_commit_, landing.write.answered);
    } else {
      // The answer to a probe tells of all that came before it, by whichever lane.
      landing.write = {start, landing.request.probe ? std::max(start, last_commit_) : start};
    }
    if (lane.started++ == lane.ended) core_.agenda.set(kCommit + port, landing.write.answered);
  }
  core_.agenda.set(kWriteRoom, unstarted_.empty() ? kNever : core_.dma.next_write());
}

void Receiver::warm_for_next_turn() const {
  constexpr size_t kFrames = 4;
  warm_next_turn(lanes_.data(), lanes_.size() * sizeof(Lane));
  warm_ends(unstarted_);
  for (const Lane& lane : lanes_) {
    warm_ends(lane.arrivals);
    warm_ends(lane.landings);
    for (size_t index = 0; index < std::min(lane.arrivals.size(), kFrames); ++index) {
      const std::vector<uint8_t>& frame = lane.arrivals[index].frame.bytes;
      warm_next_turn(frame.data(), frame.size());
    }
    if (lane.landings.empty()) continue;
    const Landing& next = lane.landings.front();
    warm_next_turn(next.frame.data(), next.frame.size());
    warm_ends(next.qp->receive.arrivals);
  }
}

void Receiver::commit(uint32_t port) {
  Lane& lane = lanes_[port];
  Landing landing = std::move(lane.landings.front());
  lane.landings.pop();
  --lane.places_held[landing.qp->entry % kShares];
  if (lane.released == lane.ended++) {
    ++lane.released;
    lane.buffered_bytes -= landing.bytes;
  }
  core_.agenda.set(kCommit + port,
                   lane.started == lane.ended ? kNever : lane.landings.front().write.answered);

  if (landing.epoch != landing.qp->receive_epoch) return;
  const bool okay = core_.dma.write(port, landing.admission.address,
                                    std::span{landing.frame}.subspan(landing.offset, landing.bytes),
                                    landing.ends_message);
  core_.responder.commit(*landing.qp, landing.admission.kind, landing.request, !okay);
  wire::FrameDraft::recycle(std::move(landing.frame));
}

}  // namespace mrc::sim::fast
