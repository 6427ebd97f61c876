#include "sim/network/clos/ip_frame.hpp"

#include <algorithm>

#include "sim/network/clos/address_plan.hpp"

namespace mrc::sim {
namespace {

constexpr std::size_t kSourceMac = 6;
constexpr std::size_t kEtherType = 12;
constexpr std::size_t kIp = 14;
constexpr std::uint32_t kTypeIpv4 = 0x0800;
constexpr std::uint32_t kTypeIpv6 = 0x86DD;

// Offsets within each header, and its size.
namespace v4 {
constexpr std::size_t kClass = 1, kLength = 2, kTtl = 8, kProtocol = 9, kChecksum = 10,
                      kSource = 12, kDestination = 16, kBytes = 20;
}
namespace v6 {
constexpr std::size_t kLength = 4, kNextHeader = 6, kHopLimit = 7, kSource = 8, kDestination = 24,
                      kBytes = 40;
}
namespace srh {
constexpr std::size_t kLength = 1, kSegmentsLeft = 3, kLastEntry = 4, kBytes = 8;
}
namespace udp {
constexpr std::size_t kChecksum = 6, kBytes = 8;
}
namespace bth {
constexpr std::size_t kVariant = 4, kQp = 5, kFlags = 8, kPsn = 9, kBytes = 12;
constexpr std::uint8_t kFirstWriteOpcode = 0xC6, kLastWriteOpcode = 0xCB, kResendFlag = 0x20;
}  // namespace bth

constexpr std::uint8_t kProtocolIpv4 = 4;
constexpr std::uint8_t kProtocolUdp = 17;
constexpr std::uint8_t kProtocolIpv6 = 41;
constexpr std::uint8_t kProtocolSrh = 43;

constexpr std::size_t kAddressBytes = 16;
using address_plan::kBlockBytes;
using address_plan::kUsidBytes;
constexpr std::uint8_t kEcnMask = 3;

}  // namespace

bool IpFrame::valid() const {
  if (bytes_->size() < kIp + v4::kBytes) return false;
  if (is_ipv4()) return at(kIp) == 0x45 && ipv4_sum() == 0xFFFF;
  return word(kEtherType) == kTypeIpv6 && bytes_->size() >= kIp + v6::kBytes && at(kIp) >> 4 == 6;
}

bool IpFrame::is_for(const MacAddress& mac) const {
  return std::equal(mac.begin(), mac.end(), bytes_->begin());
}

bool IpFrame::is_ipv4() const { return word(kEtherType) == kTypeIpv4; }

IpAddress IpFrame::destination() const {
  IpAddress address{};
  if (is_ipv4()) {
    address[10] = address[11] = 0xFF;
    std::copy_n(bytes_->begin() + kIp + v4::kDestination, 4, address.end() - 4);
  } else {
    std::copy_n(bytes_->begin() + kIp + v6::kDestination, kAddressBytes, address.begin());
  }
  return address;
}

std::uint8_t IpFrame::traffic_class() const {
  return is_ipv4() ? at(kIp + v4::kClass) : static_cast<std::uint8_t>(word(kIp) >> 4);
}

void IpFrame::set_traffic_class(std::uint32_t value) {
  set_word(kIp, is_ipv4() ? (word(kIp) & 0xFF00) | value : (word(kIp) & 0xF00F) | value << 4);
  refresh_checksum();
}

std::uint8_t IpFrame::dscp() const { return traffic_class() >> 2; }

std::uint32_t IpFrame::flow_label() const {
  return is_ipv4() ? 0 : (at(kIp + 1) & 0xF) << 16 | word(kIp + 2);
}

std::optional<std::size_t> IpFrame::outermost_udp() const {
  const std::size_t start = kIp + (is_ipv4() ? v4::kBytes : v6::kBytes);
  const std::uint8_t protocol = at(kIp + (is_ipv4() ? v4::kProtocol : v6::kNextHeader));
  if (protocol != kProtocolUdp || bytes_->size() < start + udp::kBytes) return std::nullopt;
  return start;
}

std::uint32_t IpFrame::source_port() const {
  const auto start = outermost_udp();
  return start ? word(*start) : 0;
}

std::uint64_t IpFrame::flow_hash(std::uint64_t salt) const {
  const std::size_t first = kIp + (is_ipv4() ? v4::kSource : v6::kSource);
  const std::size_t end = kIp + (is_ipv4() ? v4::kBytes : v6::kBytes);
  std::uint64_t hash = mix_bits(salt ^ flow_label());
  const auto fold = [&](std::size_t offset) {
    hash = mix_bits(hash ^ (word(offset) << 16 | word(offset + 2)));
  };
  for (std::size_t offset = first; offset < end; offset += 4) fold(offset);
  if (const auto ports = outermost_udp()) fold(*ports);
  return hash;
}

std::optional<std::uint16_t> IpFrame::active_usid() const {
  constexpr std::size_t kBlock = kIp + v6::kDestination;
  if (is_ipv4() || (word(kBlock) << 16 | word(kBlock + 2)) != kUsidBlock) return std::nullopt;
  return static_cast<std::uint16_t>(word(kBlock + kBlockBytes));
}

void IpFrame::consume_usid() {
  const auto address = bytes_->begin() + kIp + v6::kDestination;
  const auto end = address + kAddressBytes;
  std::fill(std::shift_left(address + kBlockBytes, end, kUsidBytes), end, 0);
  if (std::any_of(address + kBlockBytes, end, [](std::uint8_t byte) { return byte != 0; })) return;

  constexpr std::size_t kSrh = kIp + v6::kBytes;
  if (at(kIp + v6::kNextHeader) != kProtocolSrh || bytes_->size() < kSrh + srh::kBytes) return;
  const std::size_t left = at(kSrh + srh::kSegmentsLeft);
  const std::size_t segment_end = kSrh + srh::kBytes + left * kAddressBytes;
  if (left == 0 || left - 1 > at(kSrh + srh::kLastEntry) || segment_end > bytes_->size()) return;
  --(*bytes_)[kSrh + srh::kSegmentsLeft];
  std::copy_n(&(*bytes_)[segment_end - kAddressBytes], kAddressBytes, address);
}

bool IpFrame::spend_hop() {
  std::uint8_t& hops = (*bytes_)[kIp + (is_ipv4() ? v4::kTtl : v6::kHopLimit)];
  if (hops <= 1) return false;
  --hops;
  refresh_checksum();
  return true;
}

void IpFrame::set_macs(const MacAddress& source, const MacAddress& destination) {
  std::ranges::copy(destination, bytes_->begin());
  std::ranges::copy(source, bytes_->begin() + kSourceMac);
}

bool IpFrame::mark_congestion() {
  const std::uint8_t ecn = traffic_class() & kEcnMask;
  if (ecn == 0 || ecn == kEcnMask) return false;
  set_traffic_class(traffic_class() | kEcnMask);
  return true;
}

void IpFrame::trim(std::size_t most_bytes, std::uint8_t code_point) {
  if (bytes_->size() > most_bytes) {
    bytes_->resize(most_bytes);
    if (is_ipv4()) {
      set_word(kIp + v4::kLength, most_bytes - kIp);
    } else {
      set_word(kIp + v6::kLength, most_bytes - kIp - v6::kBytes);
    }
  }
  set_traffic_class(code_point << 2 | (traffic_class() & kEcnMask));
}

std::optional<IpFrame::Inner> IpFrame::inner() const {
  std::size_t offset = kIp;
  std::uint8_t protocol = is_ipv4() ? kProtocolIpv4 : kProtocolIpv6;
  Inner found;
  // Every header is followed by at least UDP and the BTH, which covers the bytes read here.
  while (offset + udp::kBytes + bth::kBytes <= bytes_->size()) {
    if (protocol == kProtocolUdp) {
      found.udp = offset;
      return found;
    }
    if (protocol == kProtocolSrh) {
      protocol = at(offset);
      offset += srh::kBytes * (1 + at(offset + srh::kLength));
    } else if (protocol == kProtocolIpv4 || protocol == kProtocolIpv6) {
      found = {.ip = offset, .ipv4 = protocol == kProtocolIpv4};
      protocol = at(offset + (found.ipv4 ? v4::kProtocol : v6::kNextHeader));
      offset += found.ipv4 ? v4::kBytes : v6::kBytes;
    } else {
      break;
    }
  }
  return std::nullopt;
}

IpFrame::Sending IpFrame::sending() const {
  const auto headers = inner();
  if (!headers) return Sending::kNotAWrite;
  const std::size_t start = headers->udp + udp::kBytes;
  if (at(start) < bth::kFirstWriteOpcode || at(start) > bth::kLastWriteOpcode) {
    return Sending::kNotAWrite;
  }
  return (at(start + bth::kFlags) & bth::kResendFlag) != 0 ? Sending::kResend : Sending::kFirst;
}

IpFrame::Identity IpFrame::identity() const {
  const auto headers = inner();
  if (!headers) return {};
  const std::size_t start = headers->udp + udp::kBytes;
  const auto three_bytes = [&](std::size_t place) {
    return std::uint32_t{at(start + place)} << 16 | word(start + place + 1);
  };
  const bool is_write = sending() != Sending::kNotAWrite;
  std::uint64_t stream = three_bytes(bth::kQp) << 8 | (is_write ? 0 : at(start));
  const std::size_t end = headers->ip + (headers->ipv4 ? v4::kBytes : v6::kBytes);
  for (std::size_t offset = headers->ip + (headers->ipv4 ? v4::kDestination : v6::kDestination);
       offset < end; offset += 2) {
    stream = mix_bits(stream) + word(offset);
  }
  return {stream, three_bytes(bth::kPsn), is_write};
}

bool IpFrame::flip_protected_bit(RandomStream& random) {
  const auto headers = inner();
  if (!headers) return false;

  // The fields that change on the way are left out of the iCRC.
  const auto is_variant = [&](std::size_t offset) {
    if (offset >= headers->udp) {
      const std::size_t place = offset - headers->udp;
      return place == udp::kChecksum || place == udp::kChecksum + 1 ||
             place == udp::kBytes + bth::kVariant;
    }
    const std::size_t place = offset - headers->ip;
    if (!headers->ipv4) return place < v6::kLength || place == v6::kHopLimit;
    return place == v4::kClass || place == v4::kTtl || place == v4::kChecksum ||
           place == v4::kChecksum + 1;
  };
  for (;;) {
    const std::size_t offset = headers->ip + random.below(bytes_->size() - headers->ip);
    if (is_variant(offset)) continue;
    (*bytes_)[offset] ^= static_cast<std::uint8_t>(1U << random.below(8));
    return true;
  }
}

void IpFrame::set_word(std::size_t offset, std::size_t value) {
  (*bytes_)[offset] = static_cast<std::uint8_t>(value >> 8);
  (*bytes_)[offset + 1] = static_cast<std::uint8_t>(value);
}

std::uint32_t IpFrame::ipv4_sum() const {
  std::uint32_t sum = 0;
  for (std::size_t offset = kIp; offset < kIp + v4::kBytes; offset += 2) sum += word(offset);
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  return sum;
}

void IpFrame::refresh_checksum() {
  if (!is_ipv4()) return;
  set_word(kIp + v4::kChecksum, 0);
  set_word(kIp + v4::kChecksum, ~ipv4_sum());
}

}  // namespace mrc::sim
