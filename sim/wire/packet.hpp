// An MRC packet and its envelope, field by field (OCP MRC 1.0, sections 6, 7 and 9).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "mrc/layout/commands.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc::sim::wire {

using Bytes = std::vector<std::uint8_t>;
using ByteView = std::span<const std::uint8_t>;
using MacAddress = std::array<std::uint8_t, 6>;
/// An IPv4 address is held IPv4-mapped, as ::ffff:a.b.c.d.
using IpAddress = std::array<std::uint8_t, 16>;

constexpr IpAddress map_ipv4(std::uint32_t address) {
  IpAddress mapped{};
  mapped[10] = mapped[11] = 0xFF;
  for (int i = 0; i < 4; ++i) mapped[15 - i] = static_cast<std::uint8_t>(address >> (8 * i));
  return mapped;
}

constexpr bool is_ipv4(const IpAddress& address) {
  IpAddress prefix = address;
  prefix[12] = prefix[13] = prefix[14] = prefix[15] = 0;
  return prefix == map_ipv4(0);
}

constexpr std::uint16_t kDefaultUdpPort = mrc::layout::NetworkOptions{}.udp_port;
constexpr std::uint32_t kPsnMask = mrc::layout::SendStart::kMaxPsn;
/// The packets in one unit of MPR.
constexpr std::uint32_t kMprUnit = 128;

/// `to - from` in 24-bit serial arithmetic: -2^23 to 2^23 - 1.
constexpr std::int32_t psn_distance(std::uint32_t from, std::uint32_t to) {
  return static_cast<std::int32_t>((to - from) << 8) >> 8;
}

/// A decoded packet may hold any other value too.
enum class Opcode : std::uint8_t {
  kWriteFirst = 0xC6,
  kWriteMiddle = 0xC7,
  kWriteLast = 0xC8,
  kWriteLastImmediate = 0xC9,
  kWriteOnly = 0xCA,
  kWriteOnlyImmediate = 0xCB,
  kAck = 0xD1,
  kEndpointRequest = 0xD8,
  kEndpointResponse = 0xD9,
  kSack = 0xDC,
  kNack = 0xDD,
  kProbe = 0xDE,
};

constexpr bool is_mrc(Opcode opcode) { return static_cast<unsigned>(opcode) >> 5 == 0b110; }
constexpr bool is_write(Opcode opcode) {
  return opcode >= Opcode::kWriteFirst && opcode <= Opcode::kWriteOnlyImmediate;
}
constexpr bool is_feedback(Opcode opcode) {
  return opcode == Opcode::kAck || opcode == Opcode::kSack || opcode == Opcode::kNack;
}
constexpr bool has_immediate(Opcode opcode) {
  return opcode == Opcode::kWriteLastImmediate || opcode == Opcode::kWriteOnlyImmediate;
}
constexpr bool starts_message(Opcode opcode) {
  return opcode == Opcode::kWriteFirst || opcode == Opcode::kWriteOnly ||
         opcode == Opcode::kWriteOnlyImmediate;
}
constexpr bool ends_message(Opcode opcode) {
  return opcode >= Opcode::kWriteLast && opcode <= Opcode::kWriteOnlyImmediate;
}

enum class Syndrome : std::uint8_t {
  kAck = 0x1F,
  kInvalidRequest = 0x61,
  kAccessError = 0x62,
  kOperationError = 0x63,
};

enum class NackReason : std::uint8_t {
  kTrimmed = 0x01,
  kTrimmedLastHop = 0x02,
  kNoBitmap = 0x06,
  kNoBuffer = 0x07,
  kNoResource = 0x0A,
  kBeyondWindow = 0x0B,
  kUnexpectedEvent = 0x19,
};

constexpr bool is_trim(NackReason reason) {
  return reason == NackReason::kTrimmed || reason == NackReason::kTrimmedLastHop;
}

constexpr bool is_no_room(NackReason reason) {
  return reason == NackReason::kNoBitmap || reason == NackReason::kNoBuffer ||
         reason == NackReason::kNoResource;
}

enum class Ecn : std::uint8_t { kNotCapable = 0, kEct1 = 1, kEct0 = 2, kCongested = 3 };

/// The specification names these and leaves their numbers to the operator (Table 7-7).
struct CodePoints {
  std::uint8_t no_trim = mrc::layout::DataCodePoints{}.no_trim;
  std::uint8_t trimmable = mrc::layout::DataCodePoints{}.trimmable;
  std::uint8_t resend = mrc::layout::DataCodePoints{}.resend;
  std::uint8_t trimmed = mrc::layout::PriorityCodePoints{}.trimmed;
  std::uint8_t trimmed_last_hop = mrc::layout::PriorityCodePoints{}.trimmed_last_hop;
  std::uint8_t control = mrc::layout::PriorityCodePoints{}.control;
};

struct Ethernet {
  MacAddress dst{};
  MacAddress src{};
  std::optional<std::uint16_t> vlan = std::nullopt;  ///< An IEEE 802.1Q tag's priority and id.
};

/// IPv4 if `dst` is IPv4-mapped and this is not an outer header; otherwise IPv6.
struct IpHeader {
  IpAddress src{};
  IpAddress dst{};
  std::uint8_t dscp = 0;
  Ecn ecn = Ecn::kNotCapable;
  std::uint32_t flow_label = 0;  ///< IPv6 only.
  std::uint8_t hop_limit = 64;
  std::uint16_t id = 0;      ///< IPv4 only.
  std::uint16_t length = 0;  ///< As decoded: IPv6's payload length, or IPv4's total length.
};

struct Srh {
  std::uint8_t segments_left = 0;
  std::vector<IpAddress> segments;
  Bytes tlvs;
};

struct Udp {
  std::uint16_t sport = 0;
  std::uint16_t dport = kDefaultUdpPort;
  std::uint16_t length = 0;  ///< As decoded. Only a NACK is encoded with it, unless it is 0.
  std::uint16_t checksum = 0;
};

struct Bth {
  Opcode opcode = Opcode::kWriteOnly;
  bool se = false;
  std::uint8_t pad = 0;  ///< As decoded.
  std::uint8_t tver = 0;
  std::uint16_t pkey = 0xFFFF;
  std::uint8_t var_res = 0;
  std::uint32_t dqp = 0;
  bool ar = false;
  bool rtx = false;
  bool ts = false;
  std::uint32_t psn = 0;
};

struct Meth {
  std::uint16_t rqmsn = 0;
  std::uint16_t msn = 0;
  bool operator==(const Meth&) const = default;
};

/// A TSETH, or the same fields at the end of a PETH or an ERTH.
struct Timestamp {
  std::uint16_t tx_timestamp = 0;
  bool tsr = false;
  std::uint8_t ftype = 0;  ///< 1 if a timestamp is carried.
};

struct Reth {
  std::uint64_t va = 0;
  std::uint32_t rkey = 0;
  std::uint32_t dmalen = 0;
  bool operator==(const Reth&) const = default;
};

struct Aeth {
  Syndrome syndrome = Syndrome::kAck;
  std::uint32_t msn = 0;
};

/// A SETH and the congestion state that follows it.
struct Seth {
  std::uint8_t m = 0;
  bool pr = false;
  std::int16_t ack_psn_offset = 0;  ///< With `pr`, the bits of the probe's id.
  std::uint32_t entropy = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  std::uint32_t cack_psn = 0;
  std::uint8_t cc_type = 0;
  std::uint8_t mpr = 0;
  std::int16_t sack_offset = 0;
  std::uint64_t bitmap = 0;
  std::uint16_t tx_timestamp = 0;
  std::uint16_t ooo_count = 0;
  bool restore_cwnd = false;
  std::uint8_t rcv_cwnd_pen = 0;
  std::uint32_t rcvd_bytes = 0;
};

struct Neth {
  NackReason reason = NackReason::kTrimmed;
  std::uint8_t vendor_info = 0;
  std::uint32_t entropy = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
  std::uint32_t nack_psn = 0;
  std::uint8_t cc_type = 2;
  std::uint16_t tx_timestamp = 0;
};

struct Peth {
  std::uint8_t vendor_info = 0;
  std::uint16_t probe_id = 0;
  std::uint16_t spdcid = 0;
  std::uint16_t dpdcid = 0;
};

struct Erth {
  std::uint8_t op = 0;
  std::uint8_t vendor_info = 0;
  std::uint32_t port_status_mask = 0;
};

struct Eeth {
  std::uint8_t op = 0;
  std::uint16_t tx_timestamp = 0;
};

/// What a receiver makes of a frame.
enum class Outcome : std::uint8_t {
  kOk,
  kTrimmed,    ///< Decoded through the BTH, with what survived of a timestamp, PETH or ERTH.
  kBadIcrc,    ///< Decoded through the BTH, and further where that is possible.
  kBadOpcode,  ///< The iCRC is good. What follows the BTH is in `payload`.
  kInTransit,  ///< Decoded, but its SRH has segments left: valid to send, not to deliver.
  kNotMrc,     ///< Another protocol or UDP port.
  kMalformed,
};

/// Of the headers after the BTH, only those that the opcode calls for have meaning.
struct Packet {
  Outcome outcome = Outcome::kOk;
  const char* problem = "";  ///< Why a frame is not MRC, or is malformed.

  Ethernet eth;
  std::optional<IpHeader> outer;  ///< SRv6.
  std::optional<Srh> srh;         ///< Needs `outer`.
  IpHeader ip;
  Udp udp;
  Bth bth;
  Meth meth;
  Timestamp timestamp;
  Reth reth;
  std::uint32_t immediate = 0;
  Aeth aeth;
  Seth seth;
  Neth neth;
  Peth peth;
  Erth erth;
  Eeth eeth;
  Bytes payload;  ///< Without the pad.
  /// To spare a copy, the size of a payload that is only in the frame, at `payload_offset`.
  /// `payload` is then empty, and encoding leaves that many zeros.
  std::size_t payload_in_frame = 0;

  // Set by decoding, and ignored by encoding.
  std::size_t payload_offset = 0;
  std::uint32_t data_crc = 0;  ///< CRC-32 of the payload and pad: a fingerprint that comes free.
  std::uint32_t icrc = 0;

  [[nodiscard]] std::size_t payload_size() const { return payload.size() + payload_in_frame; }
  [[nodiscard]] const IpHeader& outermost() const { return outer ? *outer : ip; }
  [[nodiscard]] bool congested() const {
    return ip.ecn == Ecn::kCongested || outermost().ecn == Ecn::kCongested;
  }
  /// What a SACK or NACK of this packet reflects (section 7.5.2.1).
  [[nodiscard]] std::uint32_t entropy(bool swapped = false) const {
    const std::uint32_t label = ip.flow_label & 0xFFFF;
    const std::uint32_t port = udp.sport;
    return swapped ? port << 16 | label : label << 16 | port;
  }
  /// The size by which both ends count a packet, whatever its envelope (section 8.3.1).
  [[nodiscard]] std::uint32_t nominal_size() const { return udp.length + 40U; }
};

}  // namespace mrc::sim::wire
