#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "sim/kernel/time.hpp"
#include "sim/nic/bus/pcie_link.hpp"
#include "sim/nic/fast/policy/policy.hpp"

namespace mrc::sim::fast {

/// The parameters of the NIC's profile, and the host that it is in.
struct Settings {
  uint32_t host = 0;
  uint32_t ports = 0;
  uint32_t port_mbps = 0;
  uint32_t clock_khz = 0;
  uint32_t lane_bytes = 0;
  uint32_t ring_bytes = 0;
  uint32_t dma_address_bits = 0;
  uint32_t qps = 0;
  uint32_t cqs = 0;
  uint32_t keys = 0;
  uint32_t window_slots = 0;
  uint32_t cache_entries = 0;
  uint32_t stash_entries = 0;
  uint32_t pool_evs = 0;
  uint32_t buffer_bytes = 0;
  uint32_t in_flight = 0;
  uint32_t omitted = 0;  ///< As layout::Omitted.

  uint32_t links_up = 0;  ///< From reset.
  Time dma_latency = 0;   ///< Of a read. Writes and register accesses take half.
  double stall = 0;       ///< The share of its cycles in which a bus pauses.
  std::optional<PcieLink::Settings> pcie;
  uint64_t seed = 0;
  Time first_time = 0;  ///< What its time base shows at reset.
  std::shared_ptr<const Policies> policies;

  /// A gigabit lane, which does without some of the rules of a fast one.
  [[nodiscard]] bool narrow() const { return lane_bytes <= 8; }
  /// Whether its engines hand a queue pair's state straight to the packet behind.
  [[nodiscard]] bool forwards() const { return ports > 1 && !narrow(); }
};

}  // namespace mrc::sim::fast
