// Frames to packets and back. Frames have no FCS.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

struct DecodeOptions {
  std::uint16_t udp_port = kDefaultUdpPort;
  std::optional<std::uint8_t> trimmed_dscp = CodePoints{}.trimmed;
  std::optional<std::uint8_t> trimmed_last_hop_dscp = CodePoints{}.trimmed_last_hop;
  bool copy_payload = true;  ///< False sets `payload_in_frame` instead.
  bool fingerprint = true;   ///< False leaves `data_crc` at 0.
  bool sum_icrc = true;      ///< False takes the iCRC as right, if this codec has just summed it.
};

/// Takes any bytes at all; `outcome` says what they were. Addresses are left to the caller.
[[nodiscard]] Packet decode(ByteView frame, const DecodeOptions& options = {});

/// Works out the lengths, the pad, the IPv4 checksum and the iCRC. Throws std::invalid_argument
/// for a packet that no frame can hold.
[[nodiscard]] Bytes encode(const Packet& packet);

/// The part of `encode(packet)` that comes before the payload.
[[nodiscard]] Bytes encode_headers(const Packet& packet);

/// A SETH and its congestion state, without a frame around them.
[[nodiscard]] std::optional<Seth> decode_seth(ByteView body);
[[nodiscard]] Bytes encode_seth(const Seth& seth);

// The next three throw std::invalid_argument for a frame without the IP headers that they need.

/// Renews the IPv4 checksum and the iCRC of a frame whose bytes were edited.
void reseal(Bytes& frame);

/// What a switch does to a packet that it has no room for (section 7.5.3): keeps at most `size`
/// bytes, pads to Ethernet's minimum and sets the outermost DSCP. Some switches leave the outermost
/// IP length as it was.
[[nodiscard]] Bytes trim(ByteView frame, std::size_t size, std::uint8_t dscp,
                         bool update_length = true);

/// Sets CE in the outermost IP header.
void mark_congested(Bytes& frame);

/// One line, such as "SACK to QP 17: cack 405, offset 275, ...".
[[nodiscard]] std::string describe(const Packet& packet);

}  // namespace mrc::sim::wire
