// Endpoint operations: EV probes and port status updates (OCP MRC 1.0, sections 7.4.7 and 7.4.8).
#include "firmware/paths/path_policy.hpp"
#include "firmware/platform/bits.hpp"

namespace mrc::firmware {
namespace {

constexpr uint32_t kPortStatusOp = 0;
constexpr uint32_t kEvProbeOp = 1;
/// Longer than a control frame waits for its lane, even at a gigabit.
constexpr uint32_t kLoanTicks = 1024;
constexpr uint32_t kRecheckTicks = ticks_in_ms(1000);
/// A recheck's id is this plus its plane, as the answer may come by another.
constexpr uint32_t kRecheckId = PortStatusSender::kIds;

}  // namespace

Status PathPolicy::start_probe(uint32_t entry, layout::EvRequest request) {
  layout::EvReport ev;
  if (const Status status = query_ev(entry, request, ev); status != Status::kOk) return status;
  probe_id_ =
      requests_.add(peers_.route(entry)->peer->address, clock_.now() + request.timeout_ticks);
  send_endpoint_request(
      {.qp = entry, .plane = request.plane, .uplink = ev.uplink, .op = kEvProbeOp}, probe_id_, 0);
  return Status::kOk;
}

Status PathPolicy::send_request(const layout::RequestArguments& arguments, uint32_t& id) {
  const layout::RequestOptions& options = arguments.options;
  if (!has_bit(network_.fabric().planes, options.plane)) return Status::kNoSuchPort;
  layout::EndpointSend packet{.op = options.probe ? kEvProbeOp : kPortStatusOp};
  if (const Status status = borrow_route(arguments, packet); status != Status::kOk) return status;
  id = requests_.add(arguments.peer_address, clock_.now() + arguments.timeout.ticks);
  // Once ids wrap, this may be that of a probe long past.
  probe_id_ = 0;
  send_endpoint_request(packet, id, options.probe ? 0 : options.planes_up);
  return Status::kOk;
}

Status PathPolicy::borrow_route(const layout::RequestArguments& arguments,
                                layout::EndpointSend& packet) {
  const layout::RequestOptions& options = arguments.options;
  PathRequest request{.routing = static_cast<layout::Routing>(options.routing),
                      .ipv4 = is_ipv4(arguments.peer_address),
                      .evs = kMaxEvs};
  if (request.ipv4 && request.routing == layout::Routing::kStructured) return Status::kBadRouting;
  if (needs_omitted_part(request, registers_.omitted()) ||
      (!options.automatic && lacks_srh_for(arguments.value, request.routing, registers_))) {
    return Status::kNotBuilt;
  }
  if (const Status status = network_.route(arguments.peer_address, request);
      status != Status::kOk && options.automatic) {
    return status;
  }

  const uint32_t now = clock_.now();
  const uint32_t entries = registers_.sizes().qps;
  for (uint32_t tried = 0;; ++tried) {
    if (tried == entries) return Status::kNoSpareRoute;
    last_lent_ = (last_lent_ - 1) & (entries - 1);
    const bool on_loan = lent_until_[last_lent_] - now - 1 < kLoanTicks;
    if (!on_loan && !answering_[last_lent_] && peers_.route(last_lent_) == nullptr) break;
  }
  lent_until_[last_lent_] = now + kLoanTicks;

  PathPlan plan = network_.plan(request);
  layout::PeerQp peer{.routing = request.routing};
  packet.qp = last_lent_;
  packet.plane = options.plane;
  packet.uplink = options.uplink % plan.paths.uplinks;
  if (!options.automatic && is_srv6(request.routing)) {
    const layout::PoolEnvelope envelope = envelope_of(arguments.value);
    peer.routing = envelope.srh ? layout::Routing::kSrv6Srh : layout::Routing::kSrv6;
    peer.segments_left = envelope.segments_left;
    plan.usid_groups = {};
    for (uint32_t i = 0; i < 4; ++i) {
      plan.container[i] = arguments.value[i];
      plan.segment[i] = arguments.value[4 + i];
    }
  } else if (!options.automatic) {
    peer.untagged = true;
    plan.entropy = entropy_of(arguments.value, request.routing);
  }

  const uint32_t offset = packet.qp * layout::kQpsStride;
  write_route(registers_, packet.qp, peer, arguments.peer_address, plan);
  registers_.write(layout::kQpsTermsAddr + offset, layout::Terms{.pkey = 0xFFFF}.pack());
  registers_.write(layout::kQpsLocalQpAddr + offset,
                   layout::LocalQp{.dscp = options.dscp, .own_dscp = !packet.response}.pack());
  return Status::kOk;
}

void PathPolicy::send_endpoint_request(layout::EndpointSend packet, uint32_t id,
                                       uint32_t planes_up) {
  registers_.write(layout::kControlEndpointSendTagAddr, layout::EndpointTag{.id = id}.pack());
  registers_.write(layout::kControlEndpointSendMaskAddr,
                   network_.fabric().ports_from_one ? planes_up << 1 : planes_up);
  registers_.send_endpoint_packet(packet);
  unsettled_ = true;
}

void PathPolicy::take_endpoint_packets() {
  // A flood must not shut out other work.
  constexpr uint32_t kMostAtOnce = 32;
  for (uint32_t taken = 0; taken < kMostAtOnce; ++taken) {
    const auto arrival =
        layout::EndpointArrival::unpack(registers_.read(layout::kControlEndpointArrivalAddr));
    if (!arrival.valid) return;
    on_endpoint_packet(arrival);
    registers_.write(layout::kControlEndpointTakenAddr, 0);
  }
}

void PathPolicy::on_endpoint_packet(layout::EndpointArrival arrival) {
  // Implementations disagree on where a response has its `op`, so only its id counts.
  if (!arrival.response && arrival.op > kEvProbeOp) return;
  Address source;
  for (uint32_t i = 0; i < 4; ++i) {
    source[i] = registers_.read(layout::kControlEndpointArrivalSourceAddr + 4 * i);
  }
  Peer* peer = peers_.find(source);
  auto tag = layout::EndpointTag::unpack(registers_.read(layout::kControlEndpointArrivalTagAddr));

  if (arrival.response) {
    const uint32_t ticks = registers_.read(layout::kControlEndpointArrivalTicksAddr);
    requests_.on_answer(tag.id, source,
                        {.round_trip_ticks = static_cast<uint16_t>(ticks - tag.timestamp),
                         .answered = true,
                         .plane = arrival.plane});
    unsettled_ = true;
    if (peer == nullptr) return;
    peer->status.on_answer(tag.id);
    if (const uint32_t plane = tag.id - kRecheckId; plane < kMaxPorts && peer->rechecks != 0) {
      peer->ports_down &= static_cast<uint8_t>(~(1U << plane));
      steer(*peer);
    }
    return;
  }

  if (peer == nullptr && !network_.fabric().answer_strangers) return;
  if (peer != nullptr && arrival.op == kPortStatusOp) {
    on_port_status(*peer, registers_.read(layout::kControlEndpointArrivalMaskAddr));
  }
  if (!arrival.stamped) tag.timestamp = 0;
  registers_.write(layout::kControlEndpointSendTagAddr, tag.pack());
  answer_request(peer, source, arrival);
}

void PathPolicy::answer_request(const Peer* peer, const Address& source,
                                layout::EndpointArrival arrival) {
  layout::EndpointSend packet{.plane = arrival.plane, .response = true, .op = arrival.op};
  if (peer != nullptr) {
    const Route& route = *peer->routes;
    if (route.listed() && !has_bit(route.list->open_planes(), packet.plane)) {
      packet.plane = floor_log2(route.list->open_planes());
    }
    packet.qp = route.entry;
    packet.uplink = allowed_uplink(route, packet.plane, arrival.uplink);
  } else {
    const Fabric& fabric = network_.fabric();
    const Route by_plan{.uplinks = static_cast<uint16_t>(fabric.uplinks), .names_spines = true};
    const bool hashed = fabric.stranger_routing == layout::Routing::kEcmp;
    layout::RequestArguments arguments{
        .options = {.uplink = hashed ? arrival.uplink
                                     : allowed_uplink(by_plan, arrival.plane, arrival.uplink),
                    .plane = arrival.plane,
                    .routing = static_cast<uint32_t>(fabric.stranger_routing),
                    .automatic = true}};
    for (uint32_t i = 0; i < 4; ++i) arguments.peer_address[i] = source[i];
    if (borrow_route(arguments, packet) != Status::kOk) return;
  }
  registers_.send_endpoint_packet(packet);
}

void PathPolicy::on_port_status(Peer& peer, uint32_t mask) {
  const Fabric& fabric = network_.fabric();
  peer.ports_down =
      static_cast<uint8_t>(fabric.planes & ~(fabric.ports_from_one ? mask >> 1 : mask));
  steer(peer);
  peer.rechecks = 0;
  peer.recheck_at = clock_.now() + kRecheckTicks;
  unsettled_ = true;
}

// A peer need not repeat its mask, so that holds. But the news of a repair can be lost, so the
// ports of a peer that has fallen silent are probed.
void PathPolicy::recheck_ports(Peer& peer, uint32_t now) {
  peer.rechecks = peer.rechecks % kMaxUplinks + 1;
  peer.recheck_at = now + kRecheckTicks;
  clock_.due(peer.recheck_at);  // Sets the alarm.
  registers_.write(layout::kControlEndpointSendMaskAddr, 0);
  for (uint32_t plane = 0; plane < kMaxPorts; ++plane) {
    if (!has_bit(peer.ports_down, plane)) continue;
    registers_.write(layout::kControlEndpointSendTagAddr,
                     layout::EndpointTag{.id = kRecheckId + plane}.pack());
    send_on_plane(peer, plane, peer.rechecks, kEvProbeOp);
  }
}

void PathPolicy::send_port_status(const Peer& peer, uint32_t ports_down) {
  const Fabric& fabric = network_.fabric();
  const uint32_t mask = fabric.planes & ~ports_down;
  registers_.write(layout::kControlEndpointSendTagAddr,
                   layout::EndpointTag{.id = peer.status.id()}.pack());
  registers_.write(layout::kControlEndpointSendMaskAddr, fabric.ports_from_one ? mask << 1 : mask);
  for (uint32_t plane = 0; plane < kMaxPorts; ++plane) {
    send_on_plane(peer, plane, peer.status.turn(), kPortStatusOp);
  }
}

void PathPolicy::send_on_plane(const Peer& peer, uint32_t plane, uint32_t turn, uint32_t op) {
  const Route& route = *peer.routes;
  if (!has_bit(working_planes(), plane)) return;
  if (route.listed() && !has_bit(route.list->open_planes(), plane)) return;
  // Each copy takes another spine, in case some have failed too.
  const uint32_t uplink = allowed_uplink(route, plane, route.first_uplink + turn + plane);
  registers_.send_endpoint_packet({.qp = route.entry, .plane = plane, .uplink = uplink, .op = op});
}

// The next that is not denied, if there is one.
uint32_t PathPolicy::allowed_uplink(const Route& route, uint32_t plane, uint32_t wanted) const {
  if (route.listed()) return route.first_uplink + wanted % route.evs;
  for (uint32_t step = 0; route.names_spines && step < route.uplinks; ++step) {
    const uint32_t uplink = (wanted + step) % route.uplinks;
    if (!denylist_.has(plane, uplink)) return uplink;
  }
  return wanted % route.uplinks;
}

}  // namespace mrc::firmware
