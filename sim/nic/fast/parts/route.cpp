#include "sim/nic/fast/parts/route.hpp"

#include <endian.h>

#include <bit>

#include "sim/kernel/random.hpp"

namespace mrc::sim::fast {
namespace {

using layout::Routing;

const PoolEntry& listed_ev(const Tables& tables, Route route) {
  static constexpr PoolEntry kUnwritten;
  const PoolEntry* entry =
      tables.pool.find(route.uplink << std::bit_width(tables.ports - 1) | route.plane);
  return entry == nullptr ? kUnwritten : *entry;
}

bool swaps_halves(const Tables& tables, const QpSettings& qp) {
  return qp.peer().routing == Routing::kStructured && tables.control.options().swap_entropy;
}

/// The flow label above the source port.
uint32_t label_and_port(const Tables& tables, const QpSettings& qp, Route route) {
  constexpr uint32_t kLabels = 256;
  const layout::PeerQp peer = qp.peer();
  uint32_t value = qp[layout::kQpsEntropyAddr];
  if (!peer.untagged) {
    value |= route.plane << kUplinkBits | route.uplink;
    if (peer.routing == Routing::kStructured) {
      value |= route.uplink << tables.control.options().uplink_shift;
    } else if (peer.routing == Routing::kEcmp) {
      value |=
          static_cast<uint32_t>(mix_bits((route.uplink * tables.ports + route.plane) % kLabels + 1))
          << 16;
    }
  } else if (peer.listed) {
    value = listed_ev(tables, route)[layout::kPoolContainerAddr];
  }
  if (swaps_halves(tables, qp)) value = std::rotl(value, 16);
  return peer.ipv4 ? value & 0xFFFF : value;
}

/// Bit n of a mask stands for the address's nth 16 bits.
wire::IpAddress with_usids(const uint32_t* words, uint32_t planes, uint32_t plane_bits,
                           uint32_t uplinks, uint32_t uplink) {
  std::array<uint32_t, 4> address{};
  for (uint32_t group = 0; group < 8; ++group) {
    const uint32_t bits = (planes >> group & 1) * plane_bits | (uplinks >> group & 1) * uplink;
    address[group / 2] |= words[group / 2] | bits << (group % 2 == 0 ? 16 : 0);
  }
  return address_in(address.data());
}

void encapsulate(const Tables& tables, const QpSettings& qp, Route route, wire::Packet& packet) {
  const layout::PeerQp peer = qp.peer();
  wire::IpHeader& outer = packet.outer.emplace(packet.ip);
  outer.src = address_in(tables.control.from(layout::kControlOuterSourceAddr));
  if (peer.listed) {
    const PoolEntry& ev = listed_ev(tables, route);
    outer.dst = address_in(ev.from(layout::kPoolContainerAddr));
    const auto envelope = layout::PoolEnvelope::unpack(ev[layout::kPoolEnvelopeAddr]);
    if (!envelope.srh) return;
    packet.srh = {envelope.segments_left, {address_in(ev.from(layout::kPoolSegmentAddr))}};
    return;
  }
  const auto groups = layout::UsidGroups::unpack(qp[layout::kQpsUsidGroupsAddr]);
  const uint32_t plane_bits =
      *tables.control.of_port(route.plane, layout::kControlPortUsidBitsAddr);
  outer.dst = with_usids(qp.from(layout::kQpsContainerAddr), groups.plane, plane_bits,
                         groups.uplink, route.uplink);
  if (peer.routing != Routing::kSrv6Srh) return;
  packet.srh = {peer.segments_left,
                {with_usids(qp.from(layout::kQpsSegmentAddr), groups.plane >> 8, plane_bits,
                            groups.uplink >> 8, route.uplink)}};
}

uint32_t dscp_of(const Tables& tables, const QpSettings& qp, bool data, bool resend) {
  if (qp.local().own_dscp) return qp.local().dscp;
  if (!data) return tables.control.priority_dscp().control;
  if (qp.marks().own_dscp) return qp.marks().dscp;
  const layout::DataCodePoints dscp = tables.control.data_dscp();
  if (!qp.peer().trimmable) return dscp.no_trim;
  return resend ? dscp.resend : dscp.trimmable;
}

}  // namespace

wire::IpAddress address_in(const uint32_t* words) {
  std::array<uint32_t, 4> swapped{};
  for (size_t word = 0; word < swapped.size(); ++word) swapped[word] = htobe32(words[word]);
  return std::bit_cast<wire::IpAddress>(swapped);
}

wire::MacAddress mac_in(const uint32_t* words) {
  const uint64_t number = uint64_t{words[0]} << 32 | words[1];
  wire::MacAddress mac;
  for (size_t byte = 0; byte < mac.size(); ++byte) {
    mac[byte] = static_cast<uint8_t>(number >> (8 * (mac.size() - 1 - byte)));
  }
  return mac;
}

uint32_t entropy_of(const Tables& tables, const QpSettings& qp, Route route) {
  return std::rotl(label_and_port(tables, qp, route),
                   tables.control.options().swap_entropy ? 16 : 0);
}

Route route_of(const Tables& tables, const QpSettings& qp, uint32_t entropy) {
  if (tables.control.options().swap_entropy != swaps_halves(tables, qp)) entropy >>= 16;
  return {.plane = (entropy >> kUplinkBits) % kMostPorts, .uplink = entropy & kUplinkMask};
}

void address_packet(const Tables& tables, const QpSettings& qp, Route route, wire::Packet& packet) {
  const ControlWords& control = tables.control;
  const layout::PeerQp peer = qp.peer();
  const bool write = wire::is_write(packet.bth.opcode);
  const bool data = write || packet.bth.opcode == wire::Opcode::kProbe;
  const uint32_t entropy = label_and_port(tables, qp, route);
  const uint32_t hop_limit = qp.marks().hop_limit;

  packet.eth.dst = mac_in(control.of_port(route.plane, layout::kControlPortNextHopHighAddr));
  packet.eth.src = mac_in(control.of_port(route.plane, layout::kControlPortMacHighAddr));
  packet.ip = {
      .src = peer.ipv4 ? wire::map_ipv4(control[layout::kControlIpv4AddressAddr])
                       : address_in(control.from(layout::kControlAddressAddr)),
      .dst = address_in(qp.from(layout::kQpsPeerAddressAddr)),
      .dscp = static_cast<uint8_t>(dscp_of(tables, qp, data, packet.bth.rtx)),
      .ecn = data ? wire::Ecn::kEct0 : wire::Ecn::kNotCapable,
      .flow_label = entropy >> 16,
      .hop_limit = static_cast<uint8_t>(hop_limit != 0 ? hop_limit : control.options().hop_limit)};
  if (peer.routing == Routing::kSrv6 || peer.routing == Routing::kSrv6Srh) {
    encapsulate(tables, qp, route, packet);
  }
  packet.udp.sport = static_cast<uint16_t>(entropy);
  packet.udp.dport = static_cast<uint16_t>(control.options().udp_port);
  const bool own_pkey = write || !control.priority_dscp().send_control_pkey;
  packet.bth.pkey =
      static_cast<uint16_t>(own_pkey ? qp.terms().pkey : control.transport().control_pkey);
  packet.bth.dqp = peer.qpn;
}

}  // namespace mrc::sim::fast
