#include <algorithm>
#include <stdexcept>
#include <vector>

#include "sim/wire/checksums.hpp"
#include "sim/wire/codec.hpp"
#include "sim/wire/frame_draft.hpp"
#include "sim/wire/layout.hpp"

namespace mrc::sim::wire {
namespace {

thread_local std::vector<Bytes> spare_frames;  // All of one size.

/// The size of each part of a packet's frame.
struct Sizes {
  explicit Sizes(const Packet& packet)
      : ethernet{kEthernetBytes + (packet.eth.vlan ? kVlanTagBytes : 0)},
        outer{packet.outer ? kIpv6Bytes : 0},
        srh{packet.srh
                ? kSrhBytes + packet.srh->segments.size() * kSegmentBytes + packet.srh->tlvs.size()
                : 0},
        ip{is_ipv4(packet.ip.dst) ? kIpv4Bytes : kIpv6Bytes},
        transport{kUdpBytes + kBthBytes + body_header_bytes(packet.bth)},
        pad{is_write(packet.bth.opcode) ? -packet.payload_size() % 4 : 0},
        udp_length{transport + packet.payload_size() + pad + kIcrcBytes} {
    if (packet.srh && !packet.outer) throw std::invalid_argument{"an SRH needs an outer header"};
    if (srh % 8 != 0 || srh > 2048) throw std::invalid_argument{"no SRH has that size"};
    if (srh + ip + udp_length > 0xFFFF) throw std::invalid_argument{"too long for an IP packet"};
  }

  [[nodiscard]] std::size_t ip_start() const { return ethernet + outer + srh; }
  [[nodiscard]] std::size_t payload_start() const { return ip_start() + ip + transport; }

  std::size_t ethernet;
  std::size_t outer;
  std::size_t srh;
  std::size_t ip;
  std::size_t transport;
  std::size_t pad;
  std::size_t udp_length;
};

void write_ipv6(FieldWriter out, IpHeader ip, std::size_t length, std::uint8_t next_header) {
  ip.length = static_cast<std::uint16_t>(length);
  out(kIpVersion, 6);
  out(kIpv6NextHeader, next_header);
  ipv6_fields(out, ip);
}

void write_ipv4(std::uint8_t* header, IpHeader ip, std::size_t udp_length) {
  const FieldWriter out{header};
  ip.length = static_cast<std::uint16_t>(kIpv4Bytes + udp_length);
  out(kIpVersion, 4);
  out(kIpv4HeaderWords, kIpv4Bytes / 4);
  out(kIpv4DontFragment, 1);
  out(kIpv4Protocol, kProtocolUdp);
  ipv4_fields(out, ip);
  seal_ipv4_header(header);
}

void write_srh(FieldWriter out, const Srh& srh, std::size_t size, std::uint8_t next_header) {
  out(kSrhNextHeader, next_header);
  out(kSrhLength, size / 8 - 1);
  out(kSrhRoutingType, kRoutingTypeSrh);
  out(kSrhSegmentsLeft, srh.segments_left);
  out(kSrhLastEntry, srh.segments.size() - 1);
  out = out.after(kSrhBytes);
  for (const IpAddress& segment : srh.segments) {
    out.bytes(0, segment);
    out = out.after(kSegmentBytes);
  }
  out.bytes(0, srh.tlvs);
}

void write_transport(FieldWriter out, const Packet& packet, const Sizes& sizes) {
  Udp udp = packet.udp;
  if (packet.bth.opcode != Opcode::kNack || udp.length == 0) {
    udp.length = static_cast<std::uint16_t>(sizes.udp_length);
  }
  Bth bth = packet.bth;
  if (is_write(bth.opcode)) bth.pad = static_cast<std::uint8_t>(sizes.pad);
  udp_fields(out, udp);
  bth_fields(out.after(kUdpBytes), bth);
  body_fields(out.after(kUdpBytes + kBthBytes), packet);
}

/// Into zeros.
void write_headers(Bytes& frame, const Packet& packet, const Sizes& sizes) {
  const bool ipv4 = is_ipv4(packet.ip.dst);
  const FieldWriter out{frame.data()};
  ethernet_fields(out, packet.eth);
  if (packet.eth.vlan) {
    out(kEtherType, kEtherTypeVlan);
    out(kVlanControl, *packet.eth.vlan);
  }
  out(packet.eth.vlan ? kTaggedEtherType : kEtherType,
      ipv4 && !packet.outer ? kEtherTypeIpv4 : kEtherTypeIpv6);

  const std::uint8_t inner = ipv4 ? kProtocolIpv4 : kProtocolIpv6;
  if (packet.outer) {
    write_ipv6(out.after(sizes.ethernet), *packet.outer, sizes.srh + sizes.ip + sizes.udp_length,
               packet.srh ? kProtocolSrh : inner);
  }
  if (packet.srh) write_srh(out.after(sizes.ethernet + kIpv6Bytes), *packet.srh, sizes.srh, inner);
  if (ipv4) {
    write_ipv4(frame.data() + sizes.ip_start(), packet.ip, sizes.udp_length);
  } else {
    write_ipv6(out.after(sizes.ip_start()), packet.ip, sizes.udp_length, kProtocolUdp);
  }
  write_transport(out.after(sizes.ip_start() + sizes.ip), packet, sizes);
}

}  // namespace

Bytes encode_headers(const Packet& packet) {
  const Sizes sizes{packet};
  Bytes frame(sizes.payload_start());
  write_headers(frame, packet, sizes);
  return frame;
}

FrameDraft::FrameDraft(const Packet& packet) : payload_size_{packet.payload_size()} {
  const Sizes sizes{packet};
  ip_offset_ = sizes.ip_start();
  payload_offset_ = sizes.payload_start();
  const std::size_t size = ip_offset_ + sizes.ip + sizes.udp_length;
  if (!spare_frames.empty() && spare_frames.back().size() == size) {
    frame_ = std::move(spare_frames.back());
    spare_frames.pop_back();
    std::fill_n(frame_.begin(), payload_offset_, 0);
    std::fill_n(frame_.data() + payload_offset_ + payload_size_, sizes.pad, 0);
  } else {
    frame_.resize(size);
  }
  write_headers(frame_, packet, sizes);
  std::ranges::copy(packet.payload, payload().begin());
}

// The allocator is quick with small blocks, and slow with the size of a full packet.
void FrameDraft::recycle(Bytes frame) {
  constexpr std::size_t kSmallBytes = 1024;
  constexpr std::size_t kMostSpares = 64;
  if (frame.size() <= kSmallBytes) return;
  if (!spare_frames.empty() && spare_frames.back().size() != frame.size()) spare_frames.clear();
  if (spare_frames.size() < kMostSpares) spare_frames.push_back(std::move(frame));
}

Bytes FrameDraft::seal() && {
  seal_icrc(std::span{frame_}.subspan(ip_offset_));
  return std::move(frame_);
}

Bytes encode(const Packet& packet) {
  FrameDraft draft{packet};
  std::ranges::fill(draft.payload().subspan(packet.payload.size()), 0);
  return std::move(draft).seal();
}

Bytes encode_seth(const Seth& seth) {
  Bytes body(kSethBytes);
  seth_fields(FieldWriter{body.data()}, seth);
  return body;
}

}  // namespace mrc::sim::wire
