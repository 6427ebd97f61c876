// Changes to a finished frame.
#include <algorithm>
#include <stdexcept>

#include "sim/wire/checksums.hpp"
#include "sim/wire/codec.hpp"
#include "sim/wire/layout.hpp"

namespace mrc::sim::wire {
namespace {

constexpr std::size_t kShortestFrame = 60;

void require(ByteView frame, std::size_t size) {
  if (frame.size() < size) throw std::invalid_argument{"the frame ends inside its headers"};
}

/// Whether the IP header at `start`, which has to be whole, is IPv4.
bool ipv4_at(ByteView frame, std::size_t start) {
  require(frame, start + kIpv4Bytes);
  const std::uint64_t version = FieldReader{&frame[start]}.get(kIpVersion);
  if (version == 4) return true;
  if (version != 6) throw std::invalid_argument{"the frame is not IP"};
  require(frame, start + kIpv6Bytes);
  return false;
}

std::size_t outermost_ip_start(ByteView frame) {
  require(frame, kEthernetBytes);
  const bool tagged = FieldReader{frame.data()}.get(kEtherType) == kEtherTypeVlan;
  return kEthernetBytes + (tagged ? kVlanTagBytes : 0);
}

std::size_t inner_ip_start(ByteView frame) {
  const std::size_t start = outermost_ip_start(frame);
  if (ipv4_at(frame, start)) return start;
  const std::uint64_t next_header = FieldReader{&frame[start]}.get(kIpv6NextHeader);
  if (next_header == kProtocolUdp) return start;
  const std::size_t after_outer = start + kIpv6Bytes;
  if (next_header != kProtocolSrh) return after_outer;
  require(frame, after_outer + kSrhBytes);
  return after_outer + 8 * (FieldReader{&frame[after_outer]}.get(kSrhLength) + 1);
}

/// Calls `edit` with the outermost IP header and the offset from which its length counts.
void edit_outermost(Bytes& frame, const auto& edit) {
  const std::size_t start = outermost_ip_start(frame);
  const bool ipv4 = ipv4_at(frame, start);
  std::uint8_t* const header = &frame[start];
  IpHeader ip;
  if (ipv4) {
    ipv4_fields(FieldReader{header}, ip);
    edit(ip, start);
    ipv4_fields(FieldWriter{header}, ip);
    seal_ipv4_header(header);
  } else {
    ipv6_fields(FieldReader{header}, ip);
    edit(ip, start + kIpv6Bytes);
    ipv6_fields(FieldWriter{header}, ip);
  }
}

}  // namespace

void reseal(Bytes& frame) {
  const std::size_t start = inner_ip_start(frame);
  const bool ipv4 = ipv4_at(frame, start);
  require(frame, start + (ipv4 ? kIpv4Bytes : kIpv6Bytes) + kUdpBytes + kBthBytes + kIcrcBytes);
  if (ipv4) seal_ipv4_header(&frame[start]);
  seal_icrc(std::span{frame}.subspan(start));
}

Bytes trim(ByteView frame, std::size_t size, std::uint8_t dscp, bool update_length) {
  const ByteView kept = frame.first(std::min(size, frame.size()));
  Bytes trimmed(kept.begin(), kept.end());
  edit_outermost(trimmed, [&](IpHeader& ip, std::size_t length_from) {
    ip.dscp = dscp;
    if (update_length) ip.length = static_cast<std::uint16_t>(kept.size() - length_from);
  });
  trimmed.resize(std::max(trimmed.size(), kShortestFrame));
  return trimmed;
}

void mark_congested(Bytes& frame) {
  edit_outermost(frame, [](IpHeader& ip, std::size_t) { ip.ecn = Ecn::kCongested; });
}

}  // namespace mrc::sim::wire
