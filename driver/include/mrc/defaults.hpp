// Where a connection's defaults come from, for the driver, the API library and the simulator alike.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <ratio>

#include "mrc/connection.hpp"

namespace mrc {

struct Limits;

using Picoseconds = std::chrono::duration<int64_t, std::pico>;

/// What is known of the longest path through a fabric.
struct FabricEstimate {
  /// For a device that knows nothing of its fabric: two tiers of short links.
  static FabricEstimate typical(uint32_t port_mbps, uint32_t planes);

  uint32_t port_mbps = 0;
  uint32_t planes = 0;
  /// A full packet over the idle path, and its SACK back.
  Picoseconds base_rtt{};
  /// Reading a payload at one end and writing it at the other.
  Picoseconds host_loop = PathEstimate{}.host_loop;
  /// What load may add to a round trip: one full queue, slow links and stalled buses.
  Picoseconds queueing{};
  /// Of a write's frame. The default is that of SRv6 with a timestamp.
  uint32_t header_bytes = 142;
  bool trimming = true;
  /// The rate of frames that a host's bus can feed, or 0 if it sets no limit.
  uint32_t host_mbps = 0;

  bool operator==(const FabricEstimate&) const = default;
};

/// Fills in whatever `connection` leaves open of `base_rtt`, `congestion`, `nscc` or the fixed
/// window, `timeout` and `fast_loss`. Throws Error for an MTU or a round trip that is impossible.
[[nodiscard]] Connection derive_settings(Connection connection, FabricEstimate fabric);

/// The windows of each QP, on a NIC that is known to have `qps` of them.
[[nodiscard]] Direction equal_windows(const Limits& limits, uint32_t qps);

/// The default windows of QPs whose count is not known. A NIC's first QPs get large ones, and later
/// ones less, so that `qps` of them always fit its pools. A QP's windows follow from its number,
/// which its peer also knows, and so the two ends agree with nothing more exchanged.
class WindowPlan {
 public:
  /// No QP gets more than `most`.
  WindowPlan(const Limits& limits, const Direction& most, uint32_t qps);

  /// How many QPs to leave room for, if a program does not say: 1,000 of 1,024, or fewer if the
  /// first one could otherwise not fill the path.
  [[nodiscard]] static uint32_t default_qps(const Limits& limits, const FabricEstimate& fabric,
                                            uint32_t mtu);

  [[nodiscard]] uint32_t qps() const noexcept { return qps_; }
  [[nodiscard]] Direction receive(uint32_t qpn) const;
  /// Within what the peer can take, and within this QP's own share.
  [[nodiscard]] Direction send(uint32_t qpn, uint32_t peer_qpn) const;
  /// For a direction whose MPR the program gives: the same share of the other pool.
  [[nodiscard]] uint32_t max_wimm_beside(uint32_t mpr) const;
  /// How many QPs can connect with these windows.
  [[nodiscard]] uint32_t capacity() const;

 private:
  struct Pool {
    [[nodiscard]] uint32_t share(uint32_t entry, uint32_t qps) const;
    [[nodiscard]] uint32_t block(uint32_t entry, uint32_t qps) const;

    uint32_t size;
    uint32_t unit;  // The least that a QP takes.
    uint32_t most;
  };

  uint32_t entries_;
  uint32_t qps_;
  Pool windows_;
  Pool stash_;
};

}  // namespace mrc
