#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "mrc/layout/registers.hpp"
#include "mrc/network.hpp"

namespace mrc {

using Routing = layout::Routing;

/// What the two ends of one direction must agree on. A QP's `send` is its peer's `receive`.
struct Direction {
  uint32_t first_psn = 0;
  uint16_t first_msn = 1;
  uint16_t first_rqmsn = 1;
  /// The responder's window, in units of 128 packets. Every QP can have 1; for speed ask for
  /// Limits::largest_mpr(). A requester takes less if its NIC is short of window.
  uint32_t mpr = 1;
  /// Writes with immediate that the responder can hold. Every QP can have 32.
  uint32_t max_wimm = 32;
};

/// The parameters of a connection (OCP MRC 1.0, section 10.1.2). Only the peer needs to be given.
struct Connection {
  static constexpr uint32_t kRetryForever = 25;

  IpAddress peer_address{};
  uint32_t peer_qpn = 0;
  Direction send;
  Direction receive;
  uint32_t mtu = 4096;
  uint16_t pkey = 0xFFFF;

  Routing routing = Routing::kSrv6;
  uint32_t paths = 256;  ///< At most this many EVs.

  /// Rounded to the nearest 1.024 us x 2^n, n <= 24. The defaults of these three follow from the
  /// round trip of a two-tier fabric at the ports' speed: five trips, half the timeout, and the
  /// bytes of one and a half trips.
  std::optional<std::chrono::nanoseconds> timeout;
  /// A packet this old, which a later one has overtaken, is resent. At most 67 ms.
  std::optional<std::chrono::nanoseconds> fast_loss;
  std::optional<uint32_t> congestion_window;  ///< Bytes, below 128 MiB.
  uint32_t linear_retries = 7;
  uint32_t exponential_retries = kRetryForever;

  uint32_t sack_bytes = 16 * 1024;  ///< A SACK goes out once this many bytes have come.
  bool trim_nack = true;
  bool trimmable = true;
  bool service_time = true;
  bool timestamps = true;
};

}  // namespace mrc
