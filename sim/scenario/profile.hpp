#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// The parameters of one build of the NIC, taken from its .params file.
struct Profile {
  std::string_view name;
  std::uint32_t ports = 0;
  std::uint32_t port_mbps = 0;
  std::uint32_t clock_khz = 0;
  std::uint32_t lane_bytes = 0;
  std::uint32_t ring_bytes = 0;
  std::uint32_t dma_address_bits = 0;
  std::uint32_t qps = 0;
  std::uint32_t cqs = 0;
  std::uint32_t keys = 0;
  std::uint32_t window_slots = 0;
  std::uint32_t cache_entries = 0;
  std::uint32_t stash_entries = 0;
  std::uint32_t pool_evs = 0;
  std::uint32_t buffer_bytes = 0;
  std::uint32_t in_flight = 0;

  /// One clock cycle, to the nearest picosecond.
  [[nodiscard]] constexpr Time cycle() const { return (kMillisecond + clock_khz / 2) / clock_khz; }
};

std::span<const Profile> profiles();

}  // namespace mrc::sim
