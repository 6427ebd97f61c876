// Endpoint operations: EV probes and port status updates (OCP MRC 1.0, sections 7.4.7 and 7.4.8).
#include "firmware/bits.hpp"
#include "firmware/path_policy.hpp"

namespace mrc::firmware {
namespace {

constexpr uint32_t kPortStatusOp = 0;
constexpr uint32_t kEvProbeOp = 1;
constexpr uint32_t kProbeIdBit = 0x8000;

}  // namespace

Status PathPolicy::start_probe(uint32_t entry, layout::EvRequest request) {
  layout::EvReport ev;
  if (const Status status = query_ev(entry, request, ev); status != Status::kOk) return status;
  probe_ = {.peer = peers_.route(entry)->peer,
            .id = ((probe_.id + 1) | kProbeIdBit) & layout::EndpointTag::kMaxId,
            .ends_at = clock_.now() + request.timeout_ticks};
  registers_.write(layout::kControlEndpointSendTagAddr,
                   layout::EndpointTag{.id = probe_.id}.pack());
  registers_.write(layout::kControlEndpointSendMaskAddr, 0);
  registers_.send_endpoint_packet(
      {.qp = entry, .plane = request.plane, .uplink = ev.uplink, .op = kEvProbeOp});
  unsettled_ = true;
  return Status::kOk;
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
  if (peer == nullptr) return;  // Without a QP there is no route back.
  auto tag = layout::EndpointTag::unpack(registers_.read(layout::kControlEndpointArrivalTagAddr));

  if (arrival.response) {
    if (peer == probe_.peer && tag.id == probe_.id) {
      const uint32_t ticks = registers_.read(layout::kControlEndpointArrivalTicksAddr);
      probe_.report = {.round_trip_ticks = static_cast<uint16_t>(ticks - tag.timestamp),
                       .answered = true};
      probe_.peer = nullptr;
    }
    peer->status.on_answer(tag.id);
    unsettled_ = true;
    return;
  }

  if (arrival.op == kPortStatusOp) {
    on_port_status(*peer, registers_.read(layout::kControlEndpointArrivalMaskAddr));
  }
  if (!arrival.stamped) tag.timestamp = 0;
  const Route& route = *peer->routes;
  registers_.write(layout::kControlEndpointSendTagAddr, tag.pack());
  registers_.send_endpoint_packet({.qp = route.entry,
                                   .plane = arrival.plane,
                                   .uplink = allowed_uplink(route, arrival.plane, arrival.uplink),
                                   .response = true,
                                   .op = arrival.op});
}

void PathPolicy::on_port_status(Peer& peer, uint32_t mask) {
  const Fabric& fabric = network_.fabric();
  peer.ports_down =
      static_cast<uint8_t>(fabric.planes & ~(fabric.ports_from_one ? mask >> 1 : mask));
  steer(peer);
  peer.forget_at = clock_.now() + PortStatusSender::kLifetimeTicks;
  unsettled_ = true;
}

void PathPolicy::send_port_status(const Peer& peer, uint32_t ports_down) {
  const Fabric& fabric = network_.fabric();
  const uint32_t mask = fabric.planes & ~ports_down;
  registers_.write(layout::kControlEndpointSendTagAddr,
                   layout::EndpointTag{.id = peer.status.id()}.pack());
  registers_.write(layout::kControlEndpointSendMaskAddr, fabric.ports_from_one ? mask << 1 : mask);

  const Route& route = *peer.routes;
  for (uint32_t plane = 0; plane < kMaxPorts; ++plane) {
    if (!has_bit(working_planes(), plane)) continue;
    // Each copy takes another spine, in case some have failed too.
    const uint32_t uplink = route.first_uplink + peer.status.turn() + plane;
    registers_.send_endpoint_packet({.qp = route.entry,
                                     .plane = plane,
                                     .uplink = allowed_uplink(route, plane, uplink),
                                     .op = kPortStatusOp});
  }
}

// The next that is not denied, if there is one.
uint32_t PathPolicy::allowed_uplink(const Route& route, uint32_t plane, uint32_t wanted) const {
  for (uint32_t step = 0; route.names_spines && step < route.uplinks; ++step) {
    const uint32_t uplink = (wanted + step) % route.uplinks;
    if (!denylist_.has(plane, uplink)) return uplink;
  }
  return wanted % route.uplinks;
}

}  // namespace mrc::firmware
