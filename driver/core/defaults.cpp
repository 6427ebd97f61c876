#include "mrc/defaults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "driver/core/connection.hpp"
#include "mrc/nic.hpp"

namespace mrc {
namespace {

using std::chrono::duration_cast;
using std::chrono::nanoseconds;

constexpr uint32_t kMostDefaultWimm = 256;
/// A timestamp wraps at 2^16 ticks.
constexpr nanoseconds kLongestNsccRtt = kTick * layout::CcDelays::kMaxBaseRtt;

Picoseconds scaled(Picoseconds time, double factor) {
  return Picoseconds{std::llround(static_cast<double>(time.count()) * factor)};
}

uint64_t sending_mbps(const FabricEstimate& fabric, uint32_t planes) {
  const uint64_t wires = uint64_t{fabric.port_mbps} * planes;
  return fabric.host_mbps == 0 ? wires : std::min<uint64_t>(wires, fabric.host_mbps);
}

/// What all the planes carry from the read of a payload until its SACK is back.
uint64_t bytes_in_loop(const FabricEstimate& fabric) {
  const Picoseconds loop = fabric.base_rtt + fabric.host_loop;
  return static_cast<uint64_t>(static_cast<double>(loop.count()) *
                               static_cast<double>(sending_mbps(fabric, fabric.planes)) / 8e6);
}

Picoseconds loaded_round_trip(const FabricEstimate& fabric) {
  return fabric.base_rtt + fabric.host_loop + fabric.queueing;
}

uint32_t default_fixed_window(const FabricEstimate& fabric, uint32_t mtu) {
  // With fewer, a slow link would ask for a SACK on nearly every packet.
  constexpr uint64_t kLeastPackets = 16;
  return static_cast<uint32_t>(std::clamp<uint64_t>(bytes_in_loop(fabric) * 3 / 2,
                                                    kLeastPackets * (mtu + fabric.header_bytes),
                                                    layout::CongestionSettings::kMaxWindow));
}

nanoseconds default_fast_loss(const FabricEstimate& fabric) {
  const Picoseconds age =
      std::max(scaled(fabric.base_rtt, 2.75), scaled(loaded_round_trip(fabric), 1.25));
  return std::min(duration_cast<nanoseconds>(age),
                  kTick * layout::RetrySettings::kMaxFastLossTicks);
}

nanoseconds default_timeout(const FabricEstimate& fabric) {
  // Five round trips, where a step counts as the nearest up to one and a half times its length.
  const Picoseconds least =
      std::max(5 * fabric.base_rtt * 2 / 3, scaled(loaded_round_trip(fabric), 1.5));
  nanoseconds step = Connection::kTimeoutUnit;
  for (uint32_t log = 0; log < Connection::kMaxTimeoutLog && step < least; ++log) step *= 2;
  return step;
}

/// A round trip that the program gives replaces the estimate's, and queues are taken to match it.
void take_base_rtt(FabricEstimate& fabric, nanoseconds given) {
  if (given <= nanoseconds{0} || given > std::chrono::seconds{1}) {
    throw Error{fmt::format("the base RTT is {} ns, but must be from 1 ns to 1 s", given.count())};
  }
  if (given != duration_cast<nanoseconds>(fabric.base_rtt)) {
    fabric.base_rtt = fabric.queueing = given;
  }
}

NsccParameters default_nscc(const Connection& connection, const FabricEstimate& fabric) {
  NsccParameters nscc = NsccParameters::defaults(
      {.mbps = sending_mbps(fabric, std::min(fabric.planes, connection.paths)),
       .base_rtt = duration_cast<nanoseconds>(fabric.base_rtt),
       .mtu = connection.mtu,
       .trimming = fabric.trimming && connection.trimmable && peer_nacks_trims(connection),
       .host_loop = duration_cast<nanoseconds>(fabric.host_loop)});
  nscc.max_cwnd = connection.congestion_window.value_or(nscc.max_cwnd);
  return nscc;
}

}  // namespace

FabricEstimate FabricEstimate::typical(uint32_t port_mbps, uint32_t planes) {
  // Across a spine: wires and pipelines, and a full packet sent on each of four links.
  constexpr nanoseconds kFixed{5000};
  constexpr int64_t kPacketBits = 8 * 4096;
  const nanoseconds round_trip = kFixed + nanoseconds{4 * kPacketBits * 1000 / port_mbps};
  return {.port_mbps = port_mbps, .planes = planes, .base_rtt = round_trip, .queueing = round_trip};
}

Connection derive_settings(Connection connection, FabricEstimate fabric) {
  mtu_log(connection.mtu);
  const nanoseconds base_rtt =
      connection.base_rtt.value_or(duration_cast<nanoseconds>(fabric.base_rtt));
  take_base_rtt(fabric, base_rtt);
  connection.base_rtt = base_rtt;
  connection.timeout = connection.timeout.value_or(default_timeout(fabric));
  connection.fast_loss = connection.fast_loss.value_or(default_fast_loss(fabric));

  const bool measurable = fabric.base_rtt <= kLongestNsccRtt;
  const bool names_nscc = connection.nscc || connection.profile != nullptr;
  connection.congestion = connection.congestion.value_or(
      connection.timestamps && (measurable || names_nscc) ? Congestion::kNscc
                                                          : Congestion::kFixedWindow);
  if (connection.congestion == Congestion::kNscc && !measurable) {
    throw Error{fmt::format("the base RTT is {} ns, but NSCC can measure at most {} ns",
                            base_rtt.count(), kLongestNsccRtt.count())};
  }
  // Under a named profile, firmware takes the fixed window as the first.
  if (connection.congestion == Congestion::kFixedWindow || connection.cc_profile_id) {
    connection.congestion_window =
        connection.congestion_window.value_or(default_fixed_window(fabric, connection.mtu));
  } else if (!names_nscc) {
    connection.nscc = default_nscc(connection, fabric);
  }
  return connection;
}

Direction equal_windows(const Limits& limits, uint32_t qps) {
  return {.mpr = limits.largest_mpr(qps),
          .max_wimm = std::min(limits.largest_max_wimm(qps), kMostDefaultWimm)};
}

WindowPlan::WindowPlan(const Limits& limits, const Direction& most, uint32_t qps)
    : entries_{limits.qps},
      qps_{std::clamp(qps, 1U, limits.qps)},
      windows_{.size = limits.window_slots / Limits::kPacketsPerMpr, .unit = 1, .most = most.mpr},
      stash_{.size = limits.stash_entries,
             .unit = limits.stash_entries / limits.qps,
             .most = most.max_wimm} {}

uint32_t WindowPlan::default_qps(const Limits& limits, const FabricEstimate& fabric, uint32_t mtu) {
  // A quarter more than the loop holds, for the wait for a SACK.
  const uint64_t packets = bytes_in_loop(fabric) * 5 / 4 / (mtu + fabric.header_bytes);
  const auto needed = static_cast<uint32_t>(std::min<uint64_t>(
      std::bit_ceil(packets / Limits::kPacketsPerMpr + 1), limits.largest_mpr(1)));
  const uint32_t units = limits.window_slots / Limits::kPacketsPerMpr;
  return std::min(limits.qps - limits.qps * 3 / 128, units - (needed - 1));
}

// Every QP is promised half of an equal share. What that leaves goes to the first, largest first.
uint32_t WindowPlan::Pool::share(uint32_t entry, uint32_t qps) const {
  const uint32_t equal = std::bit_floor(size / qps);
  if (most <= equal) return most;
  const uint32_t least = std::max(equal / 2, unit);
  uint32_t spare = size - qps * least;
  for (uint32_t large = std::bit_ceil(most); large > least; large /= 2) {
    const uint32_t count = std::min(spare / (large - least), qps);
    if (entry < count) return std::min(large, most);
    entry -= count;
    spare -= count * (large - least);
  }
  return least;
}

// Firmware carves its pools in powers of two.
uint32_t WindowPlan::Pool::block(uint32_t entry, uint32_t qps) const {
  return std::max(std::bit_ceil(share(entry, qps)), unit);
}

Direction WindowPlan::receive(uint32_t qpn) const {
  const uint32_t entry = qpn % entries_;
  return {.mpr = windows_.share(entry, qps_), .max_wimm = stash_.share(entry, qps_)};
}

Direction WindowPlan::send(uint32_t qpn, uint32_t peer_qpn) const {
  const Direction own = receive(qpn);
  const Direction peer = receive(peer_qpn);
  return {.mpr = std::min(own.mpr, peer.mpr), .max_wimm = std::min(own.max_wimm, peer.max_wimm)};
}

uint32_t WindowPlan::max_wimm_beside(uint32_t mpr) const {
  const uint32_t units = std::bit_floor(std::clamp(mpr, 1U, Limits::kMaxMpr));
  return std::min(std::max(stash_.size / windows_.size * units, stash_.unit), stash_.most);
}

uint32_t WindowPlan::capacity() const {
  uint32_t windows = 0;
  uint32_t stash = 0;
  for (uint32_t entry = 0; entry < entries_; ++entry) {
    windows += windows_.block(entry, qps_);
    stash += stash_.block(entry, qps_);
    if (windows > windows_.size || stash > stash_.size) return entry;
  }
  return entries_;
}

}  // namespace mrc
