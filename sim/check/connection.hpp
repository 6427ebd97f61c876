// What two peers agree on out of band, and so what the wire checker has to be told.
#pragma once

#include <cstdint>
#include <optional>

#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

/// The same on every NIC of a network.
struct Network {
  std::uint16_t udp_port = kDefaultUdpPort;
  CodePoints dscp;
  std::uint16_t control_pkey = 0xFFFF;  ///< Accepted in control packets beside the QP's own.
  bool sends_control_pkey = false;      ///< Control packets carry it in place of the QP's own.
  bool swap_entropy = false;            ///< The source port is the top half of an EV.
  bool swap_pdcids = false;             ///< A SACK's or NACK's `spdcid` is the responder's QP.
  bool nack_beyond_window = false;
  /// A MAC may stop for longer than a timeout, so a resend can pass its packet's first copy.
  bool macs_stall = false;
};

enum class Routing : std::uint8_t { kEcmp, kStructured, kSrv6, kSrv6Srh };

/// One end of a connection.
struct Endpoint {
  std::uint32_t host = 0;
  IpAddress address{};
  std::uint32_t qpn = 0;

  // Of what this end sends.
  std::uint32_t first_psn = 0;
  std::uint16_t first_msn = 1;
  std::uint16_t first_rqmsn = 1;
  /// Empty if an EV profile decides.
  std::optional<Routing> routing = Routing::kSrv6;
  std::optional<std::uint8_t> dscp;  ///< Of its data packets, in place of the network's.

  // Of what this end can receive.
  std::uint32_t mpr = 1;  ///< In units of 128 packets.
  std::uint32_t max_wimm = 0;
  bool dynamic_mpr = false;  ///< Its SACKs carry an MPR, and it follows the peer's.

  /// False for a peer that is not a NIC under test, such as a replayed capture. It may send
  /// anything, its `host` is ignored, and only the other end is judged.
  bool judged = true;
};

struct Connection {
  Endpoint a;
  Endpoint b;
  std::uint32_t mtu = 4096;
  std::uint16_t pkey = 0xFFFF;
};

}  // namespace mrc::sim::wire
