#pragma once

#include <cstdint>
#include <limits>

namespace mrc::sim {

/// Simulated time in picoseconds. Time 0 is when traffic starts, after bring-up.
using Time = std::int64_t;

inline constexpr Time kNanosecond = 1'000;
inline constexpr Time kMicrosecond = 1'000 * kNanosecond;
inline constexpr Time kMillisecond = 1'000 * kMicrosecond;
inline constexpr Time kSecond = 1'000 * kMillisecond;
inline constexpr Time kNever = std::numeric_limits<Time>::max();

/// Frame check sequence, preamble and gap: what a frame costs beside its own bytes.
inline constexpr std::uint32_t kWireOverheadBytes = 24;

/// How long a frame, given without FCS, holds a link.
constexpr Time wire_time(std::uint64_t frame_bytes, std::uint32_t mbps) {
  return static_cast<Time>(((frame_bytes + kWireOverheadBytes) * 8'000'000 + mbps - 1) / mbps);
}

}  // namespace mrc::sim
