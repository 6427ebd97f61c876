// The invariant CRC (OCP MRC 1.0, section 6.2.2.1) and IPv4's header checksum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

/// Ethernet's CRC-32.
[[nodiscard]] std::uint32_t crc_of(ByteView bytes);

/// `covered` runs from the inner IP header, through at least the BTH, up to the iCRC itself.
[[nodiscard]] std::uint32_t compute_icrc(ByteView covered);

/// The `crc_of` the last `count` covered bytes, which follow the BTH, given the iCRC of them all.
[[nodiscard]] std::uint32_t crc_of_tail(ByteView covered, std::uint32_t icrc, std::size_t count);

/// Fills in the last four bytes of an IP packet.
void seal_icrc(std::span<std::uint8_t> ip_packet);

/// Renews the checksum in the IPv4 header that starts at `header`.
void seal_ipv4_header(std::uint8_t* header);

}  // namespace mrc::sim::wire
