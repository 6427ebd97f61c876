#include "sim/wire/checksums.hpp"

#include <isa-l/crc.h>
#include <zlib.h>

#include <algorithm>
#include <array>

#include "sim/wire/layout.hpp"

namespace mrc::sim::wire {
namespace {

std::uint32_t extend_crc(std::uint32_t crc, ByteView bytes) {
  return bytes.empty() ? crc : crc32_gzip_refl(crc, bytes.data(), bytes.size());
}

}  // namespace

std::uint32_t crc_of(ByteView bytes) { return extend_crc(0, bytes); }

std::uint32_t compute_icrc(ByteView covered) {
  constexpr std::size_t kLeadingOnes = 8;
  const bool ipv4 = FieldReader{covered.data()}.get(kIpVersion) == 4;
  const std::size_t ip_bytes = ipv4 ? kIpv4Bytes : kIpv6Bytes;
  const std::size_t through_bth = ip_bytes + kUdpBytes + kBthBytes;

  std::array<std::uint8_t, kLeadingOnes + kIpv6Bytes + kUdpBytes + kBthBytes> masked{};
  masked.fill(0xFF);
  std::ranges::copy(covered.first(through_bth), masked.begin() + kLeadingOnes);

  // Whatever a switch may change counts as ones.
  const FieldWriter ip{masked.data() + kLeadingOnes};
  if (ipv4) {
    ip({1, 1}, ~0U);  // DSCP and ECN.
    ip({8, 8}, ~0U);  // Time to live.
    ip(kIpv4Checksum, ~0U);
  } else {
    ip({0, 3, 27, 0}, ~0U);  // DSCP, ECN and flow label.
    ip({7, 7}, ~0U);         // Hop limit.
  }
  ip.after(ip_bytes)({6, 7}, ~0U);              // UDP checksum.
  ip.after(ip_bytes + kUdpBytes)({4, 4}, ~0U);  // The BTH's variant byte.

  return extend_crc(crc_of(ByteView{masked}.first(kLeadingOnes + through_bth)),
                    covered.subspan(through_bth));
}

// A CRC is linear, so the headers' share can be taken out of the whole.
std::uint32_t crc_of_tail(ByteView covered, std::uint32_t icrc, std::size_t count) {
  constexpr std::size_t kQuickerToSum = 2048;
  if (count < kQuickerToSum) return crc_of(covered.last(count));
  const std::uint32_t head = compute_icrc(covered.first(covered.size() - count));
  return static_cast<std::uint32_t>(crc32_combine(head, icrc, static_cast<z_off_t>(count)));
}

void seal_icrc(std::span<std::uint8_t> ip_packet) {
  std::uint32_t icrc = compute_icrc(ip_packet.first(ip_packet.size() - kIcrcBytes));
  for (std::uint8_t& byte : ip_packet.last(kIcrcBytes)) {
    byte = static_cast<std::uint8_t>(icrc);
    icrc >>= 8;
  }
}

void seal_ipv4_header(std::uint8_t* header) {
  const FieldWriter out{header};
  out(kIpv4Checksum, 0);
  std::uint64_t sum = 0;
  for (unsigned i = 0; i < kIpv4Bytes; i += 2) sum += FieldReader{header}.get({i, i + 1});
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  out(kIpv4Checksum, ~sum);
}

}  // namespace mrc::sim::wire
