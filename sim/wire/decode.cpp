#include <algorithm>
#include <array>

#include "sim/wire/checksums.hpp"
#include "sim/wire/codec.hpp"
#include "sim/wire/layout.hpp"

namespace mrc::sim::wire {
namespace {

/// Walks one frame from front to back. A step returns false once the outcome is settled.
class Decoder {
 public:
  Decoder(ByteView frame, const DecodeOptions& options, Packet& packet)
      : frame_{frame}, options_{options}, packet_{packet} {}

  void run() {
    if (!read_envelope() || !read_udp_and_bth()) return;
    const std::uint8_t dscp = packet_.outermost().dscp;
    if (dscp == options_.trimmed_dscp || dscp == options_.trimmed_last_hop_dscp) {
      read_trimmed();
    } else {
      read_whole();
    }
    const bool sound = packet_.outcome == Outcome::kOk || packet_.outcome == Outcome::kTrimmed;
    if (sound && packet_.srh && packet_.srh->segments_left != 0) {
      packet_.outcome = Outcome::kInTransit;
    }
  }

 private:
  [[nodiscard]] bool has(std::size_t size) const { return at_ + size <= frame_.size(); }
  [[nodiscard]] FieldReader here() const { return FieldReader{frame_.data() + at_}; }

  bool reject(Outcome outcome, const char* problem) {
    packet_.outcome = outcome;
    packet_.problem = problem;
    return false;
  }
  bool malformed(const char* problem) { return reject(Outcome::kMalformed, problem); }
  bool foreign(const char* problem) { return reject(Outcome::kNotMrc, problem); }

  bool read_envelope() {
    if (!has(kEthernetBytes)) return malformed("it ends inside the Ethernet header");
    ethernet_fields(here(), packet_.eth);
    std::uint64_t type = here().get(kEtherType);
    if (type == kEtherTypeVlan) {
      if (!has(kEthernetBytes + kVlanTagBytes)) return malformed("it ends inside the VLAN tag");
      here()(kVlanControl, packet_.eth.vlan.emplace());
      type = here().get(kTaggedEtherType);
      at_ += kVlanTagBytes;
    }
    at_ += kEthernetBytes;
    if (type != kEtherTypeIpv4 && type != kEtherTypeIpv6) return foreign("it is not IP");
    if (!(type == kEtherTypeIpv4 ? read_ipv4() : read_ipv6())) return false;

    outermost_end_ = ip_end_;
    if (type == kEtherTypeIpv6 && next_header_ != kProtocolUdp && !read_inner()) return false;
    return next_header_ == kProtocolUdp || foreign("it is not UDP");
  }

  bool read_inner() {
    if (next_header_ == kProtocolSrh && !read_srh()) return false;
    if (next_header_ != kProtocolIpv4 && next_header_ != kProtocolIpv6) {
      return foreign("it is neither UDP nor IP in IP");
    }
    packet_.outer = packet_.ip;
    packet_.ip = {};
    return next_header_ == kProtocolIpv4 ? read_ipv4() : read_ipv6();
  }

  bool read_ipv4() {
    if (!has(kIpv4Bytes)) return malformed("it ends inside an IPv4 header");
    if (here().get(kIpVersion) != 4) return malformed("an IPv4 header's version is not 4");
    if (here().get(kIpv4HeaderWords) != kIpv4Bytes / 4) return malformed("it has IPv4 options");
    if (here().get(kIpv4Fragment) != 0) return malformed("it is a fragment");
    packet_.ip.src = packet_.ip.dst = map_ipv4(0);
    ipv4_fields(here(), packet_.ip);
    next_header_ = here().get(kIpv4Protocol);
    ip_start_ = at_;
    ip_end_ = at_ + packet_.ip.length;
    at_ += kIpv4Bytes;
    return true;
  }

  bool read_ipv6() {
    if (!has(kIpv6Bytes)) return malformed("it ends inside an IPv6 header");
    if (here().get(kIpVersion) != 6) return malformed("an IPv6 header's version is not 6");
    ipv6_fields(here(), packet_.ip);
    next_header_ = here().get(kIpv6NextHeader);
    ip_start_ = at_;
    at_ += kIpv6Bytes;
    ip_end_ = at_ + packet_.ip.length;
    return true;
  }

  bool read_srh() {
    if (!has(kSrhBytes)) return malformed("it ends inside the SRH");
    if (here().get(kSrhRoutingType) != kRoutingTypeSrh) {
      return malformed("its routing header is not an SRH");
    }
    const std::size_t size = 8 * (here().get(kSrhLength) + 1);
    if (!has(size)) return malformed("it ends inside the SRH");

    // A receiver skips the header by its length, so a wrong count of segments does no harm.
    Srh& srh = packet_.srh.emplace();
    here()(kSrhSegmentsLeft, srh.segments_left);
    srh.segments.resize(
        std::min<std::size_t>(here().get(kSrhLastEntry) + 1, (size - kSrhBytes) / kSegmentBytes));
    std::size_t offset = kSrhBytes;
    for (IpAddress& segment : srh.segments) {
      here().bytes(offset, segment);
      offset += kSegmentBytes;
    }
    srh.tlvs.resize(size - offset);
    here().bytes(offset, srh.tlvs);
    next_header_ = here().get(kSrhNextHeader);
    at_ += size;
    return true;
  }

  bool read_udp_and_bth() {
    if (!has(kUdpBytes)) return malformed("it ends inside the UDP header");
    udp_fields(here(), packet_.udp);
    if (packet_.udp.dport != options_.udp_port) return foreign("it is for another UDP port");
    udp_start_ = at_;
    at_ += kUdpBytes;

    if (!has(kBthBytes)) return malformed("it ends inside the BTH");
    bth_fields(here(), packet_.bth);
    at_ += kBthBytes;
    return packet_.bth.tver == 0 || malformed("its transport version is not 0");
  }

  bool read_trimmed() {
    // The IP length may be stale, and the frame may have been padded: the shorter one is true.
    frame_ = frame_.first(std::min(frame_.size(), outermost_end_));
    if (!has(0)) return malformed("it was trimmed inside the BTH");
    const Opcode opcode = packet_.bth.opcode;
    if (is_feedback(opcode) || opcode == Opcode::kEndpointResponse) {
      return malformed("it is trimmed, and not a request");
    }
    if (opcode == Opcode::kProbe || opcode == Opcode::kEndpointRequest) {
      if (!read_trimmed_peth_or_erth()) return false;
    } else if (packet_.bth.ts && has(kMethBytes + kTimestampBytes)) {
      timestamp_fields(here().after(kMethBytes), packet_.timestamp);
    }
    packet_.outcome = Outcome::kTrimmed;
    return true;
  }

  /// The words that were cut off read as 0.
  bool read_trimmed_peth_or_erth() {
    constexpr std::size_t kWordBytes = 4;
    if (!has(2 * kWordBytes)) return malformed("it was trimmed before its probe id or port mask");
    std::array<std::uint8_t, body_header_bytes({.opcode = Opcode::kProbe})> body{};
    const std::size_t kept = (frame_.size() - at_) / kWordBytes * kWordBytes;
    std::copy_n(frame_.data() + at_, std::min(kept, body.size()), body.begin());
    body_fields(FieldReader{body.data()}, packet_);
    return true;
  }

  bool read_whole() {
    const Bth& bth = packet_.bth;
    if (ip_end_ > frame_.size()) return malformed("it is shorter than its IP length");
    if (ip_end_ != outermost_end_) return malformed("its two IP lengths disagree");
    if (ip_end_ < at_ + kIcrcBytes) return malformed("its IP length leaves no room for an iCRC");
    // A trim NACK carries the trimmed packet's UDP length (section 7.5.5.6).
    if (bth.opcode != Opcode::kNack && udp_start_ + packet_.udp.length != ip_end_) {
      return malformed("its UDP and IP lengths disagree");
    }

    const std::size_t data_end = ip_end_ - kIcrcBytes;
    const std::size_t header_bytes = body_header_bytes(bth);
    const std::size_t pad = is_write(bth.opcode) ? bth.pad : 0;
    const bool fits = at_ + header_bytes + pad <= data_end;
    if (fits) {
      body_fields(here(), packet_);
      at_ += header_bytes;
      packet_.payload_offset = at_;
      if (options_.copy_payload) {
        packet_.payload.assign(frame_.data() + at_, frame_.data() + data_end - pad);
      } else {
        packet_.payload_in_frame = data_end - pad - at_;
      }
    }

    for (std::size_t i = ip_end_; i-- > data_end;) packet_.icrc = packet_.icrc << 8 | frame_[i];
    const ByteView covered = frame_.subspan(ip_start_, data_end - ip_start_);
    const std::uint32_t expected = options_.sum_icrc ? compute_icrc(covered) : packet_.icrc;
    if (options_.fingerprint) packet_.data_crc = crc_of_tail(covered, expected, data_end - at_);
    if (packet_.icrc != expected) return reject(Outcome::kBadIcrc, "its iCRC is wrong");
    if (header_bytes == 0) return reject(Outcome::kBadOpcode, "MRC has no such opcode");
    return fits || malformed("it is too short for its opcode");
  }

  ByteView frame_;
  const DecodeOptions& options_;
  Packet& packet_;
  std::size_t at_ = 0;
  std::size_t ip_start_ = 0;
  std::size_t ip_end_ = 0;
  std::size_t outermost_end_ = 0;
  std::size_t udp_start_ = 0;
  std::uint64_t next_header_ = 0;
};

}  // namespace

Packet decode(ByteView frame, const DecodeOptions& options) {
  Packet packet;
  Decoder{frame, options, packet}.run();
  return packet;
}

std::optional<Seth> decode_seth(ByteView body) {
  if (body.size() < kSethBytes) return std::nullopt;
  Seth seth;
  seth_fields(FieldReader{body.data()}, seth);
  return seth;
}

}  // namespace mrc::sim::wire
