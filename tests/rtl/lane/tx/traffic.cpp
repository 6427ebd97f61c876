#include "tests/rtl/lane/tx/traffic.hpp"

#include <algorithm>
#include <array>

namespace mrc::test::lane_tx {

using wire::Opcode;

Envelope envelope_of(const wire::Packet& packet) {
  const bool ipv4 = wire::is_ipv4(packet.ip.dst);
  if (packet.srh) return ipv4 ? Envelope::kSrv6SrhIpv4 : Envelope::kSrv6Srh;
  if (packet.outer) return ipv4 ? Envelope::kSrv6Ipv4 : Envelope::kSrv6;
  return ipv4 ? Envelope::kIpv4 : Envelope::kIpv6;
}

Traffic::Traffic(std::uint64_t seed) : random_{seed}, time_{any<std::uint16_t>()} {
  for (auto& byte : network_.eth.src) byte = any<std::uint8_t>();
  for (auto& byte : network_.eth.dst) byte = any<std::uint8_t>();
  network_.address = any_address();
  network_.outer_source = any_address();
  network_.udp_port = any<std::uint16_t>();
  network_.hop_limit = any<std::uint8_t>();
  network_.dscp = {.no_trim = 5, .trimmable = 26, .resend = 35, .control = 60};
}

wire::IpAddress Traffic::any_address() {
  wire::IpAddress address;
  for (auto& byte : address) byte = any<std::uint8_t>();
  return address;
}

Job Traffic::addressed(Envelope envelope, Opcode opcode, bool rtx) {
  using enum Envelope;
  Job job{.trimmable = coin()};
  wire::Packet& packet = job.packet;
  packet.eth = network_.eth;
  packet.udp = {.sport = any<std::uint16_t>(), .dport = network_.udp_port};
  packet.bth = {.opcode = opcode,
                .pkey = any<std::uint16_t>(),
                .dqp = any<std::uint32_t>() >> 8,
                .rtx = rtx,
                .psn = any<std::uint32_t>() >> 8};

  packet.ip = {.src = network_.address,
               .dst = any_address(),
               .dscp = network_.dscp.control,
               .flow_label = any<std::uint16_t>(),
               .hop_limit = network_.hop_limit};
  if (wire::is_write(opcode) || opcode == Opcode::kProbe) {
    const auto trimmable = rtx ? network_.dscp.resend : network_.dscp.trimmable;
    packet.ip.dscp = job.trimmable ? trimmable : network_.dscp.no_trim;
    packet.ip.ecn = wire::Ecn::kEct0;
  }

  if (envelope != kIpv4 && envelope != kIpv6) {
    packet.outer = packet.ip;
    packet.outer->src = network_.outer_source;
    packet.outer->dst = any_address();
  }
  if (envelope == kSrv6Srh || envelope == kSrv6SrhIpv4) {
    packet.srh = wire::Srh{.segments_left = coin(), .segments = {any_address()}};
  }
  if (envelope == kIpv4 || envelope == kSrv6Ipv4 || envelope == kSrv6SrhIpv4) {
    const wire::IpAddress prefix = wire::map_ipv4(0);
    std::copy_n(prefix.begin(), 12, packet.ip.src.begin());
    std::copy_n(prefix.begin(), 12, packet.ip.dst.begin());
    packet.ip.flow_label = 0;
  }
  return job;
}

Job Traffic::write(Envelope envelope, std::size_t length) {
  Job job = addressed(envelope, static_cast<Opcode>(0xC6 + below(6)), coin());
  wire::Packet& packet = job.packet;
  packet.bth.se = coin();
  packet.bth.ar = coin();
  packet.bth.ts = coin();
  packet.meth = {any<std::uint16_t>(), any<std::uint16_t>()};
  packet.timestamp = {.tx_timestamp = time_, .ftype = 1};
  packet.reth = {any<std::uint64_t>(), any<std::uint32_t>(), any<std::uint32_t>()};
  packet.immediate = any<std::uint32_t>();
  packet.payload.resize(length);
  for (auto& byte : packet.payload) byte = any<std::uint8_t>();
  job.fragments = {{.length = length}};
  return job;
}

Job Traffic::control(Envelope envelope, Opcode opcode) {
  const bool reply = opcode == Opcode::kSack || opcode == Opcode::kNack;
  Job job = addressed(envelope, opcode, reply && coin());
  job.add_time = coin();
  wire::Packet& packet = job.packet;
  if (opcode == Opcode::kEndpointRequest || opcode == Opcode::kEndpointResponse) packet.bth.dqp = 2;

  const auto peer = static_cast<std::uint16_t>(packet.bth.dqp);
  const auto local = any<std::uint16_t>();
  const auto stamp = any<std::uint16_t>();
  packet.timestamp = {.tx_timestamp = stamp, .ftype = 1};
  // An ACK's second and third bytes lie where a NACK has its reason.
  packet.aeth.msn = coin() ? 0x0100 : any<std::uint32_t>() >> 8;
  packet.seth = {.ack_psn_offset = any<std::int16_t>(),
                 .entropy = any<std::uint32_t>(),
                 .spdcid = peer,
                 .dpdcid = local,
                 .cack_psn = packet.bth.psn,
                 .mpr = any<std::uint8_t>(),
                 .sack_offset = any<std::int16_t>(),
                 .bitmap = any<std::uint64_t>(),
                 .tx_timestamp = stamp,
                 .ooo_count = any<std::uint8_t>(),
                 .rcvd_bytes = any<std::uint32_t>() >> 8};
  constexpr std::array kReasons{wire::NackReason::kTrimmed, wire::NackReason::kTrimmedLastHop,
                                wire::NackReason::kNoBitmap, wire::NackReason::kUnexpectedEvent};
  packet.neth = {.reason = kReasons.at(below(kReasons.size())),
                 .entropy = any<std::uint32_t>(),
                 .spdcid = peer,
                 .dpdcid = local,
                 .nack_psn = packet.bth.psn,
                 .tx_timestamp = stamp};
  if (wire::is_trim(packet.neth.reason)) packet.udp.length = any<std::uint16_t>() | 4U;
  packet.peth = {.probe_id = any<std::uint16_t>(), .spdcid = local, .dpdcid = peer};
  packet.erth = {.port_status_mask = any<std::uint32_t>()};
  packet.eeth = {.op = 1, .tx_timestamp = stamp};
  return job;
}

Job Traffic::scatter(Job job) {
  job.fragments.resize(1 + below(4));
  std::size_t left = job.packet.payload.size();
  for (Fragment& fragment : job.fragments) {
    const std::size_t most = coin() ? left : std::min<std::size_t>(left, coin() ? 5 : 130);
    fragment.length = &fragment == &job.fragments.back() ? left : below(most + 1);
    fragment.page_offset = coin() ? below(4096) : (4096 - below(70)) % 4096;
    left -= fragment.length;
  }
  return job;
}

Job Traffic::inline_write(Envelope envelope, std::size_t length) {
  Job job = write(envelope, length);
  job.fragments.clear();
  do {
    const std::size_t part = std::min(length, kRowBytes);
    job.fragments.push_back({.length = part, .page_offset = below(4096), .is_inline = true});
    length -= part;
  } while (length > 0);
  return job;
}

Job Traffic::any_write() {
  const std::size_t kind = below(16);
  if (kind >= 13) return inline_write(static_cast<Envelope>(below(kEnvelopes)), below(97));
  const std::size_t length = kind == 0 ? 4096 - below(5) : below(kind == 1 ? 4097 : 200);
  return scatter(write(static_cast<Envelope>(below(kEnvelopes)), length));
}

Job Traffic::any_control() {
  constexpr std::array kOpcodes{Opcode::kAck,
                                Opcode::kSack,
                                Opcode::kNack,
                                Opcode::kProbe,
                                Opcode::kEndpointRequest,
                                Opcode::kEndpointResponse};
  const auto envelope = static_cast<Envelope>(below(kEnvelopes));
  return control(envelope, kOpcodes.at(below(kOpcodes.size())));
}

}  // namespace mrc::test::lane_tx
