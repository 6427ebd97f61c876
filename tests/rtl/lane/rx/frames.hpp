// Builds frames for the receive tests, including ones that no sender should make.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <random>
#include <span>
#include <vector>

namespace mrc::test {

using Bytes = std::vector<std::uint8_t>;
using Address = std::array<std::uint8_t, 16>;
using Random = std::mt19937_64;

inline constexpr std::uint8_t kWriteOnly = 0xCA;
inline constexpr std::uint8_t kWriteOnlyImm = 0xCB;
inline constexpr std::uint8_t kAck = 0xD1;
inline constexpr std::uint8_t kEndpointRequest = 0xD8;
inline constexpr std::uint8_t kEndpointResponse = 0xD9;
inline constexpr std::uint8_t kSack = 0xDC;
inline constexpr std::uint8_t kNack = 0xDD;
inline constexpr std::uint8_t kProbe = 0xDE;

/// The receiver's settings. Frames are addressed to the defaults.
struct Network {
  std::uint64_t mac = 0x02'11'22'33'44'55;
  Address address{0xFD, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  std::uint32_t ipv4_address = 0x0A01'0203;
  std::uint64_t outer_prefix = 0xFCBB'BB00'1200'0000;
  std::uint64_t outer_prefix_mask = 0xFFFF'FFFF'FF00'0000;
  std::uint16_t udp_port = 4971;
  std::uint8_t dscp_trimmed = 49;
  std::uint8_t dscp_trimmed_last_hop = 50;
};

struct Envelope {
  bool ipv4 = false;
  bool srv6 = false;
  std::optional<std::uint8_t> srh_length;
  std::optional<std::uint16_t> vlan;

  [[nodiscard]] std::size_t outermost_offset() const { return vlan ? 18 : 14; }
  [[nodiscard]] std::size_t ip_offset() const;
  [[nodiscard]] std::size_t udp_offset() const { return ip_offset() + (ipv4 ? 20 : 40); }
  [[nodiscard]] std::size_t body_offset() const { return udp_offset() + 20; }
};

inline constexpr Envelope kIpv4{.ipv4 = true};
inline constexpr Envelope kIpv6{};
inline constexpr Envelope kSrv6Srh{.srv6 = true, .srh_length = 2};
inline constexpr std::array kEnvelopes{
    kIpv4,
    kIpv6,
    Envelope{.srv6 = true},
    Envelope{.ipv4 = true, .srv6 = true},
    kSrv6Srh,
    Envelope{.ipv4 = true, .srv6 = true, .srh_length = 2},
    Envelope{.ipv4 = true, .vlan = 0x6000},
    Envelope{.vlan = 0x8100},
    Envelope{.srv6 = true, .vlan = 0x0800},
    Envelope{.ipv4 = true, .srv6 = true, .vlan = 1},
    Envelope{.srv6 = true, .srh_length = 2, .vlan = 0x86DD},
    Envelope{.ipv4 = true, .srv6 = true, .srh_length = 2, .vlan = 0xFFFE}};

struct Packet {
  Envelope envelope;
  Address source{};        ///< In the mapped form under IPv4.
  std::uint8_t dscp = 26;  ///< Of the outermost header.
  std::uint8_t ecn = 2;
  std::uint8_t outer_ecn = 2;
  std::uint16_t flow_label = 0;
  std::uint16_t source_port = 0;
  std::array<std::uint8_t, 12> bth{};
  Bytes headers;  ///< Between the BTH and the payload.
  Bytes payload;
  std::optional<std::uint16_t> udp_length;  ///< Replaces the true one.

  [[nodiscard]] bool ts() const { return (bth[8] & 0x10) != 0; }
};

Bytes random_bytes(Random& random, std::size_t count);
std::uint64_t big_endian(std::span<const std::uint8_t> bytes);
bool is_write(std::uint8_t opcode);
bool has_immediate(std::uint8_t opcode);

/// These two fill every field that is free with random bits.
Packet make_write(Random& random, Envelope envelope, std::size_t length,
                  std::optional<std::uint8_t> opcode = {}, std::optional<bool> ts = {});
Packet make_control(Random& random, Envelope envelope, std::uint8_t opcode);

Bytes encode(const Packet& packet);

/// Makes the IPv4 checksum right again after an edit.
void redo_checksum(Bytes& frame, const Envelope& envelope);

/// Sets the outermost IP length so that the packet ends after `size` bytes of the frame.
void set_outermost_length(Bytes& frame, const Envelope& envelope, std::size_t size);

}  // namespace mrc::test
