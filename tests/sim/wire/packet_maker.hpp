// Builds the well-formed packets of one end of a connection, for a test to send or to spoil.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "sim/check/connection.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

inline Bytes random_bytes(std::size_t size, std::uint32_t seed) {
  std::minstd_rand random{seed + 1};
  Bytes bytes(size);
  for (std::uint8_t& byte : bytes) byte = static_cast<std::uint8_t>(random() >> 8);
  return bytes;
}

class PacketMaker {
 public:
  PacketMaker(const Endpoint& self, const Endpoint& peer, std::uint32_t mtu)
      : self_{self},
        peer_{peer},
        mtu_{mtu},
        psn_{self.first_psn},
        msn_{self.first_msn},
        rqmsn_{self.first_rqmsn} {}

  /// The packets of the connection's next message, with `ar` on the last.
  std::vector<Packet> message(ByteView data, std::uint64_t va, std::uint32_t rkey,
                              std::optional<std::uint32_t> immediate = std::nullopt) {
    std::vector<Packet> packets;
    std::size_t offset = 0;
    do {
      const std::size_t size = std::min<std::size_t>(mtu_, data.size() - offset);
      const bool last = offset + size == data.size();
      Packet packet = blank(write_opcode(offset == 0, last, immediate.has_value()));
      packet.bth.psn = psn_++ & kPsnMask;
      packet.bth.ar = last;
      packet.meth = {.rqmsn = immediate ? rqmsn_ : std::uint16_t{0}, .msn = msn_};
      packet.reth = {va + offset, rkey, static_cast<std::uint32_t>(data.size())};
      if (last) packet.immediate = immediate.value_or(0);
      packet.payload.assign(data.data() + offset, data.data() + offset + size);
      packets.push_back(packet);
      offset += size;
    } while (offset < data.size());
    ++msn_;
    if (immediate) ++rqmsn_;
    return packets;
  }

  /// Reports `cause` and everything through `cack_psn`, and nothing else.
  Packet sack(const Packet& cause, std::uint32_t cack_psn) {
    Packet packet = blank(Opcode::kSack);
    Seth& seth = packet.seth;
    reflect(cause, packet.bth, seth);
    seth.cack_psn = cack_psn & kPsnMask;
    seth.m = cause.congested() ? 1 : 0;
    seth.pr = cause.bth.opcode == Opcode::kProbe;
    seth.ack_psn_offset = static_cast<std::int16_t>(
        seth.pr ? cause.peth.probe_id : psn_distance(cack_psn, cause.bth.psn));
    const bool covered = !seth.pr && seth.ack_psn_offset > 0 && seth.ack_psn_offset < 64;
    seth.bitmap = covered ? std::uint64_t{1} << seth.ack_psn_offset | 1 : 1;
    packet.bth.psn = seth.pr ? 0 : seth.cack_psn;
    return packet;
  }

  /// For a trim, `cause` has to have been decoded, so that it knows its UDP length.
  Packet nack(const Packet& cause, NackReason reason) {
    Packet packet = blank(Opcode::kNack);
    reflect(cause, packet.bth, packet.neth);
    packet.neth.reason = reason;
    packet.bth.psn = packet.neth.nack_psn = cause.bth.psn;
    if (is_trim(reason)) packet.udp.length = cause.udp.length;
    return packet;
  }

  Packet ack(std::uint32_t psn, std::uint32_t msn, Syndrome syndrome = Syndrome::kAck) {
    Packet packet = blank(Opcode::kAck);
    packet.bth.psn = psn & kPsnMask;
    packet.aeth = {syndrome, msn};
    return packet;
  }

  Packet probe(std::uint16_t id) {
    Packet packet = blank(Opcode::kProbe);
    packet.peth = {.probe_id = id,
                   .spdcid = static_cast<std::uint16_t>(self_.qpn),
                   .dpdcid = static_cast<std::uint16_t>(peer_.qpn)};
    return packet;
  }

 private:
  static Opcode write_opcode(bool first, bool last, bool immediate) {
    if (!last) return first ? Opcode::kWriteFirst : Opcode::kWriteMiddle;
    if (first) return immediate ? Opcode::kWriteOnlyImmediate : Opcode::kWriteOnly;
    return immediate ? Opcode::kWriteLastImmediate : Opcode::kWriteLast;
  }

  /// Each packet has an entropy of its own, and its two halves differ.
  Packet blank(Opcode opcode) {
    constexpr IpAddress kUsidBlock{0xFC, 0xBB, 0xBB, 0x00};
    const bool data = is_write(opcode) || opcode == Opcode::kProbe;
    ++made_;
    Packet packet;
    packet.ip = {.src = self_.address,
                 .dst = peer_.address,
                 .dscp = data ? CodePoints{}.trimmable : CodePoints{}.control,
                 .ecn = data ? Ecn::kEct0 : Ecn::kNotCapable,
                 .flow_label = is_ipv4(self_.address) ? 0 : 0x1000 | (made_ * 7 & 0xFFF)};
    packet.udp.sport = static_cast<std::uint16_t>(0xC000 | made_);
    packet.bth.opcode = opcode;
    packet.bth.dqp = peer_.qpn;
    if (self_.routing == Routing::kSrv6 || self_.routing == Routing::kSrv6Srh) {
      packet.outer = packet.ip;
      packet.outer->dst = kUsidBlock;
    }
    if (self_.routing == Routing::kSrv6Srh) packet.srh = Srh{.segments = {kUsidBlock}};
    return packet;
  }

  void reflect(const Packet& cause, Bth& bth, auto& header) const {
    bth.rtx = cause.bth.rtx;
    header.entropy = cause.entropy();
    header.spdcid = static_cast<std::uint16_t>(peer_.qpn);
    header.dpdcid = static_cast<std::uint16_t>(self_.qpn);
    header.tx_timestamp = cause.timestamp.tx_timestamp;
  }

  Endpoint self_;
  Endpoint peer_;
  std::uint32_t mtu_;
  std::uint32_t psn_;
  std::uint16_t msn_;
  std::uint16_t rqmsn_;
  std::uint32_t made_ = 0;
};

/// It has no outer header, and the caller chooses its source port.
inline Packet endpoint_response(const Packet& request) {
  Packet packet;
  packet.ip = {.src = request.ip.dst, .dst = request.ip.src, .dscp = CodePoints{}.control};
  packet.bth = {.opcode = Opcode::kEndpointResponse,
                .pkey = request.bth.pkey,
                .dqp = request.bth.dqp,
                .psn = request.bth.psn & 0xFFFF};
  packet.eeth = {.op = request.erth.op, .tx_timestamp = request.timestamp.tx_timestamp};
  return packet;
}

inline Packet resent(Packet packet) {
  packet.bth.rtx = true;
  packet.udp.sport ^= 0x2000;
  return packet;
}

inline Packet stamped(Packet packet, std::uint16_t ticks, bool private_unit = false) {
  packet.bth.ts = is_write(packet.bth.opcode);
  packet.timestamp = {.tx_timestamp = ticks, .tsr = private_unit, .ftype = 1};
  return packet;
}

}  // namespace mrc::sim::wire
