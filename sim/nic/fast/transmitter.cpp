#include "sim/nic/fast/transmitter.hpp"

#include <algorithm>
#include <bit>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

/// About what the headers add to a payload.
constexpr uint32_t kEnvelopeBytes = 142;
constexpr size_t kRepliesThatDelaySacks = 8;
constexpr size_t kRepliesThatDelayNacks = 4;
constexpr size_t kNarrowReplies = 4;
/// A lane takes this many beyond those that it has begun to read.
constexpr int64_t kUnreadPackets = 7;
constexpr size_t kMostWaitingReplies = 2048;

/// The first plane of a mask, which is not 0, at or after `from`, going round.
uint32_t next_plane_in(uint32_t planes, uint32_t from) {
  const uint32_t later = planes >> from << from;
  return std::countr_zero(later != 0 ? later : planes);
}

/// Whether so many are ready for the wire, and not just on their way to it.
bool are_waiting(const RingQueue<Control>& queue, size_t count, Time now) {
  return queue.size() >= count && queue[count - 1].ready <= now;
}

}  // namespace

// The queue's length was seen in how long one flow keeps the first packet of another waiting.
Transmitter::Transmitter(Core& core)
    : core_{core}, lanes_(core.settings.ports), queue_length_{core.settings.forwards() ? 24U : 6U} {
  for (Lane& lane : lanes_) lane.mbps = core.settings.port_mbps;
}

bool Transmitter::is_wanted(const Job& job) {
  SendHalf& send = job.qp->send;
  if (job.epoch != job.qp->send_epoch || !job.qp->sends() || job.message < send.completed ||
      (send.failure && job.message >= send.failure->message)) {
    return false;
  }
  const Slot* slot = send.find(job.position);
  return job.duplicate || (slot != nullptr && slot->state == Slot::kInNic);
}

// Each reason to pass over a plane counts unless it would leave none.
uint32_t Transmitter::planes_for(const QueuePair& qp, uint32_t allowed) const {
  uint32_t planes = (1U << core_.settings.ports) - 1;
  for (const uint32_t wanted :
       {allowed, core_.links, qp.paths->open_planes, qp.paths->good_planes}) {
    if ((planes & wanted) != 0) planes &= wanted;
  }
  return planes;
}

// A resend moves on to the group of EVs after that of its latest copy.
uint32_t Transmitter::planes_for(const Job& job) const {
  QueuePair& qp = *job.qp;
  const uint32_t planes = planes_for(qp, qp.settings.send_window().planes);
  if (!job.rtx || job.duplicate) return planes;
  const Slot& slot = qp.send.slot(job.position);
  const bool last_group = (slot.ev + 1U) % (1U << qp.paths->settings.group_log) == 0;
  return 1U << next_plane_in(planes, slot.plane + (last_group ? 1 : 0));
}

void Transmitter::fill_lanes() {
  Time retry = kNever;
  waits_for_buffer_ = false;
  for (; !resends_.empty(); resends_.pop()) {
    const Job& job = resends_.front();
    if (const std::optional<Time> later = job.ready > core_.now ? job.ready : place(job, 0)) {
      retry = *later;
      break;
    }
  }
  const bool resend_waits = !resends_.empty() && resends_.front().ready <= core_.now;
  for (const uint32_t kept = resend_waits ? planes_for(resends_.front()) : 0;; queue_.pop()) {
    while (queue_.size() < queue_length_ && core_.requester.busy_until() <= core_.now) {
      const std::optional<Job> job = core_.requester.issue();
      if (!job) break;
      queue_.push(*job);
    }
    if (queue_.empty()) break;
    if (const std::optional<Time> later = place(queue_.front(), kept)) {
      retry = std::min(retry, *later);
      break;
    }
  }
  if (const Time busy = core_.requester.busy_until();
      busy > core_.now && queue_.size() < queue_length_) {
    retry = std::min(retry, core_.requester.next_issue());
  }
  core_.agenda.set(kLaneRoom, retry);
}

std::optional<Time> Transmitter::place(const Job& job, uint32_t kept) {
  if (!is_wanted(job)) {
    core_.count(layout::kCountersTxWithheldAddr);
    return std::nullopt;
  }
  QueuePair& qp = *job.qp;
  uint32_t planes = planes_for(job) & ~kept;
  Time retry = kNever;
  while (planes != 0) {
    const uint32_t port = next_plane_in(planes, qp.next_plane);
    const Time room = room_for(port, job);
    if (room <= core_.now || (room != kNever && waits_in_slow_lane(port, planes, job))) {
      if (!job.rtx) qp.next_plane = port + 1;
      enter(port, job);
      return std::nullopt;
    }
    waits_for_buffer_ |= room == kNever;
    retry = std::min(retry, room);
    planes &= ~(1U << port);
  }
  return retry;
}

// A lane with a slow wire keeps its turns, whenever another wants a packet, until it is full.
bool Transmitter::waits_in_slow_lane(uint32_t port, uint32_t planes, const Job& job) const {
  const Lane& lane = lanes_[port];
  const uint32_t mbps = core_.settings.port_mbps;
  if (lane.mbps >= mbps ||
      std::ssize(lane.writes) >=
          kUnreadPackets + 1 + fetch_of(lane, job) / spacing_of(lane, job, mbps)) {
    return false;
  }
  for (; planes != 0; planes &= planes - 1) {
    if (room_for(std::countr_zero(planes), job) <= core_.now) return true;
  }
  return false;
}

Time Transmitter::spacing_of(const Lane& lane, const Job& job, uint32_t mbps) const {
  const uint32_t payload = std::max(job.payload, lane.recent_payload);
  return std::max(wire_time(payload + kEnvelopeBytes, mbps), core_.timing.write_spacing);
}

Time Transmitter::fetch_of(const Lane& lane, const Job& job) const {
  return core_.timing.request_to_read +
         core_.dma.read_time(0, std::max(job.payload, lane.recent_payload)) + lane.read_delay +
         core_.timing.route;
}

// A fast lane reads just far enough ahead to have one packet standing ready, so further on a busy
// bus. kNever is until one has left.
Time Transmitter::room_for(uint32_t port, const Job& job) const {
  const Lane& lane = lanes_[port];
  const Settings& nic = core_.settings;
  if (lane.writes.size() >= size_t{nic.in_flight} * (nic.narrow() ? 1 : 3) ||
      lane.buffered_bytes + job.payload > uint64_t{nic.buffer_bytes} * (nic.narrow() ? 1 : 4)) {
    return kNever;
  }
  if (nic.narrow() || lane.writes.empty()) return core_.dma.next_read();
  const Time lead = fetch_of(lane, job) + spacing_of(lane, job, lane.mbps);
  return std::max(lane.booked_until - lead, core_.dma.next_read());
}

void Transmitter::enter(uint32_t port, Job job) {
  Lane& lane = lanes_[port];
  const Timing& timing = core_.timing;
  const Message& message = job.qp->send.message(job.message);
  const Time start = std::max(job.ready, core_.now) + timing.request_to_read;
  Time read = start;
  const uint32_t pieces =
      message.for_each_piece((job.position - message.first) * job.qp->settings.send_mtu(),
                             job.payload, [&](uint32_t, uint64_t address, uint64_t size) {
                               read = core_.dma.book_read(port, core_.now, start, address, size);
                             });
  lane.read_delay = std::max<Time>(read - start - core_.dma.read_time(0, job.payload), 0);
  const Time spacing = std::max(timing.write_spacing, pieces * timing.piece_spacing);
  job.ready = lane.last_ready = std::max(read + timing.route, lane.last_ready + spacing);
  lane.booked_until =
      std::max(lane.writes.empty() ? lane.wire_free : lane.booked_until, job.ready) +
      wire_time(job.payload + kEnvelopeBytes, lane.mbps);
  lane.recent_payload = std::max(job.payload, lane.recent_payload * 15 / 16);
  lane.buffered_bytes += job.payload;
  lane.writes.push(job);
  core_.agenda.set_by(kWire + port, std::max({lane.wire_free, lane.next_write, job.ready}));
}

void Transmitter::send_reply(Control reply, Time delay) {
  const QueuePair& qp = *reply.qp;
  uint32_t port = reply.request.lane;
  const uint32_t allowed = qp.settings.receive_window().planes;
  if (((allowed != 0 ? allowed : ~0U) & qp.paths->open_planes & core_.links & 1U << port) == 0) {
    port = next_plane_in(planes_for(qp, allowed), port);
  }
  queue_control(port, reply, delay);
}

Time Transmitter::room_for_reply(uint32_t port) const {
  const Lane& lane = lanes_[port];
  const size_t most = core_.settings.narrow() ? kNarrowReplies : kRepliesThatDelaySacks;
  if (!are_waiting(lane.replies, most, core_.now)) return 0;
  return core_.agenda.due(kWire + port) + core_.timing.cycle;
}

Time Transmitter::room_for_nack(uint32_t port) const {
  const Lane& lane = lanes_[port];
  if (!are_waiting(lane.nacks, kRepliesThatDelayNacks, core_.now)) return lane.next_nack;
  return core_.agenda.due(kWire + port) + core_.timing.cycle;
}

void Transmitter::send_probe(QueuePair& qp, std::optional<Route> route) {
  if (!route) {
    const uint32_t plane =
        next_plane_in(planes_for(qp, qp.settings.send_window().planes), qp.next_probe_plane);
    qp.next_probe_plane = plane + 1;
    core_.health.note_use(qp);
    route = {plane, PathHealth::next_good_uplink(qp, plane)};
  }
  queue_control(route->plane, {.qp = &qp, .opcode = wire::Opcode::kProbe, .uplink = route->uplink},
                core_.timing.probe_to_lane);
}

void Transmitter::send_endpoint_packet(layout::EndpointSend order) {
  const ControlWords& control = core_.tables.control;
  const auto tag = layout::EndpointTag::unpack(control[layout::kControlEndpointSendTagAddr]);
  if (order.plane >= lanes_.size()) return;
  queue_control(
      order.plane,
      {.qp = &core_.qp(order.qp),
       .opcode = order.response ? wire::Opcode::kEndpointResponse : wire::Opcode::kEndpointRequest,
       .psn = tag.id,
       .uplink = order.uplink,
       .erth = {.op = static_cast<uint8_t>(order.op),
                .port_status_mask = control[layout::kControlEndpointSendMaskAddr]},
       .echo = static_cast<uint16_t>(tag.timestamp)},
      core_.timing.probe_to_lane);
}

void Transmitter::queue_control(uint32_t port, Control control, Time delay) {
  Lane& lane = lanes_[port];
  const bool nack = control.opcode == wire::Opcode::kNack;
  RingQueue<Control>& queue = nack ? lane.nacks : lane.replies;
  if (queue.size() >= kMostWaitingReplies) {
    return nack ? core_.count(layout::kPortCountersRxOverflowAddr, port)
                : core_.count(layout::kCountersTxSackDroppedAddr);
  }
  if (nack) lane.next_nack = core_.now + core_.timing.lane_nack_spacing;
  control.epoch = control.qp->receive_epoch;
  control.ready = core_.now + delay + core_.timing.route;
  queue.push(control);
  if (queue.size() == 1) core_.agenda.set_by(kWire + port, std::max(lane.wire_free, control.ready));
}

void Transmitter::transmit(uint32_t port) {
  Lane& lane = lanes_[port];
  const auto is_ready = [this](const auto& queue) {
    return !queue.empty() && queue.front().ready <= core_.now;
  };
  if (is_ready(lane.replies) || is_ready(lane.nacks)) {
    RingQueue<Control>& queue = is_ready(lane.replies) ? lane.replies : lane.nacks;
    send_control(port, queue.front());
    queue.pop();
    if (&queue == &lane.replies) ++lane.replies_sent;
    lane.booked_until += std::max<Time>(lane.wire_free - core_.now, 0);
    return plan_wire(port);
  }

  Job job = lane.writes.front();
  lane.writes.pop();
  // A resend that has entered its lane leaves, even if an earlier copy has arrived meanwhile.
  job.duplicate |= job.rtx && !is_wanted(job);
  lane.buffered_bytes -= job.payload;
  bool refill = waits_for_buffer_;
  if (!is_wanted(job)) {
    core_.count(layout::kCountersTxWithheldAddr);
  } else if (!core_.has_link(port) &&
             (planes_for(*job.qp, job.qp->settings.send_window().planes) & core_.links) != 0) {
    resends_.push(job);
    refill = true;
  } else {
    send_write(port, job);
    lane.next_write = core_.now + core_.timing.write_spacing;
    // Its headers' size was only guessed when it was booked.
    lane.booked_until +=
        lane.wire_free - core_.now - wire_time(job.payload + kEnvelopeBytes, lane.mbps);
  }
  plan_wire(port);
  if (refill || lane.writes.empty()) fill_lanes();
}

void Transmitter::warm_for_next_turn() const {
  warm_next_turn(lanes_.data(), lanes_.size() * sizeof(Lane));
  warm_ends(queue_);
  const QueuePair* latest = nullptr;
  for (const Lane& lane : lanes_) {
    warm_ends(lane.replies);
    if (lane.writes.empty()) continue;
    warm_ends(lane.writes);
    const QueuePair* qp = lane.writes.front().qp;
    if (std::exchange(latest, qp) == qp) continue;
    const SendHalf& send = qp->send;
    keep_warm(qp->settings);
    keep_warm(send);
    keep_warm(qp->paths);
    if (!send.messages.empty()) keep_warm(send.messages.front());
    warm_ends(send.slots);
    if (const Position offset = lane.writes.front().position - send.cack;
        offset >= 0 && offset < std::ssize(send.slots)) {
      warm_next_turn(&send.slots[offset], 2 * sizeof(Slot));
    }
  }
}

void Transmitter::plan_wire(uint32_t port) {
  const Lane& lane = lanes_[port];
  const auto ready = [](const auto& queue) { return queue.empty() ? kNever : queue.front().ready; };
  const Time write = std::max(ready(lane.writes), lane.next_write);
  const Time first = std::min({ready(lane.replies), ready(lane.nacks), write});
  core_.agenda.set(kWire + port, std::max(first, lane.wire_free));
}

}  // namespace mrc::sim::fast
