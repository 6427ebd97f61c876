#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "mrc/congestion.hpp"
#include "mrc/layout/registers.hpp"
#include "mrc/network.hpp"

namespace mrc {

using Routing = layout::Routing;

/// What the two ends of one direction must agree on. A QP's `send` is its peer's `receive`.
struct Direction {
  /// These leave a window to the driver: see `Connection::expected_qps`.
  static constexpr uint32_t kDefaultMpr = 0;
  static constexpr uint32_t kDefaultWimm = 0xFFFF;

  uint32_t first_psn = 0;
  uint16_t first_msn = 1;
  uint16_t first_rqmsn = 1;  ///< A responder takes whichever its peer starts with.
  /// The responder's window, in units of 128 packets. Every QP can have 1. A requester takes less
  /// if its NIC is short of window.
  uint32_t mpr = kDefaultMpr;
  /// Writes with immediate that the responder can hold. Every QP can have 16.
  uint32_t max_wimm = kDefaultWimm;
};

/// The parameters of a connection (OCP MRC 1.0, section 10.1.2). Only the peer needs to be given.
/// Nic::settings_for() shows what the rest come to.
struct Connection {
  static constexpr uint32_t kRetryForever = 25;
  static constexpr std::chrono::nanoseconds kNever = std::chrono::nanoseconds::max();
  // A timeout is the unit, doubled up to so many times (OCP MRC 1.0, Table 7-1).
  static constexpr std::chrono::nanoseconds kTimeoutUnit{1024};
  static constexpr uint32_t kMaxTimeoutLog = 24;

  IpAddress peer_address{};
  uint32_t peer_qpn = 0;
  Direction send;
  Direction receive;
  uint32_t mtu = 4096;
  uint16_t pkey = 0xFFFF;
  bool remote_write = true;  ///< Otherwise every write from the peer is an access error.
  /// Of writes and reliability probes. Default: the network's for their class.
  std::optional<uint32_t> dscp;
  std::optional<uint32_t> hop_limit;  ///< Default: the network's.

  Routing routing = Routing::kSrv6;
  uint32_t paths = 256;  ///< At most this many EVs.

  /// The ids of ONLINE profiles that a Controller has made. The first overrides `routing`, `paths`
  /// and `min_active`; the second `congestion`, `profile` and `nscc`.
  std::optional<uint64_t> ev_profile_id;
  std::optional<uint64_t> cc_profile_id;

  /// A full packet over the longest idle path, and its SACK back. The other times follow from it.
  /// Default: the device's estimate, or else that of a two-tier fabric at the ports' speed.
  std::optional<std::chrono::nanoseconds> base_rtt;

  /// Default: NSCC, if it can run. It needs `timestamps`, and a base RTT of under 8.39 ms.
  std::optional<Congestion> congestion;
  /// NSCC's parameters come from `profile`, else `nscc`, else the defaults. In the last two cases
  /// the driver makes a profile, which QPs with equal parameters share.
  const CongestionProfile* profile = nullptr;
  std::optional<NsccParameters> nscc;
  /// Bytes, below 128 MiB; by default those of one and a half round trips. Under NSCC it replaces
  /// `first_window`, within `max_cwnd`, and is the `max_cwnd` of the default parameters.
  std::optional<uint32_t> congestion_window;
  /// How many QPs are expected to share this one's narrowest link. NSCC starts from that share of
  /// the first window, and may still grow to `max_cwnd`.
  uint32_t sharers = 1;

  /// A path is suspect once a packet sent this much later has overtaken one of its own. Zero turns
  /// that and tail probes off. Default: half a round trip, and at least six full packets' time on
  /// one port; zero without `timestamps`.
  std::optional<std::chrono::nanoseconds> reorder;
  /// While round trips stay below this, the packet is also resent at once. Default: 1.35 of them.
  std::optional<std::chrono::nanoseconds> calm;
  /// Between probes of an EV that is not good. Default: one and a half round trips.
  std::optional<std::chrono::nanoseconds> probe_interval;
  /// Sixteenths of its share that a trim takes from an EV. Default: by the number of EVs.
  std::optional<uint32_t> ecn_step;
  uint32_t min_active = 0;   ///< EVs that stay in use whatever they lose.
  bool blame = true;         ///< Avoid EVs that lose packets.
  bool ev_events = false;    ///< Report EVs that fail and recover.
  bool dynamic_mpr = false;  ///< Only if both ends set it.

  /// Rounded to the nearest 1.024 us x 2^n, n <= 24. Default: about five round trips, and at
  /// least one and a half under load.
  std::optional<std::chrono::nanoseconds> timeout;
  /// A packet this old, which a later one has overtaken, is resent. At most 67 ms. Default: 2.75
  /// round trips, and at least 1.25 under load.
  std::optional<std::chrono::nanoseconds> fast_loss;
  uint32_t linear_retries = 7;
  uint32_t exponential_retries = kRetryForever;
  /// With work outstanding and no answer of any kind for this long, the oldest request fails with
  /// kRetryExceeded. Anything over 73 minutes counts as that, except kNever.
  std::chrono::nanoseconds give_up = std::chrono::seconds{10};

  /// A SACK goes out when more than this has come. The default makes that an odd number of full
  /// packets, so the SACKs, which return by their packet's path, do not all take the same one.
  uint32_t sack_bytes = 16 * 1024;
  bool trim_nack = true;               ///< This end answers trimmed packets with NACKs.
  std::optional<bool> peer_trim_nack;  ///< So does the peer. Default: as this end.
  bool trimmable = true;
  bool service_time = true;
  bool timestamps = true;

  /// Default windows leave room for so many QPs on a NIC, so fewer get larger ones. Give the same
  /// at both ends. Default: WindowPlan::default_qps() on a device that describes its fabric, and on
  /// any other the smallest windows, which every QP and every peer can have.
  std::optional<uint32_t> expected_qps;
  /// Whether a field that still has the value above takes the fabric's instead, on a device that
  /// describes its fabric. It is off in the settings that the device and the driver hand out.
  bool inherits = true;
};

}  // namespace mrc
