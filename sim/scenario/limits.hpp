// The bounds of a scenario. docs/scenarios.md states them.
#pragma once

#include <cstdint>

#include "sim/kernel/time.hpp"

namespace mrc::sim::limits {

inline constexpr std::size_t kFileBytes = 1 << 20;
inline constexpr std::size_t kMatrixBytes = 64 << 20;
inline constexpr std::uint32_t kFlows = 1U << 20;
inline constexpr std::size_t kTrafficEntries = 16384;
inline constexpr std::size_t kFaults = 256;

/// Leaves, cores, spines in a pod, or hosts on a leaf: a uSID has 11 bits of index.
inline constexpr std::uint32_t kRadix = 2048;
inline constexpr std::uint32_t kHosts = 131072;
/// Hosts that send or receive, each of which is a model of the whole NIC.
inline constexpr std::uint32_t kActiveHosts = 1024;
inline constexpr std::uint32_t kQueueBytes = 1U << 30;

inline constexpr std::uint32_t kMessageBytes = 1U << 31;
inline constexpr std::uint32_t kInlineBytes = 96;
inline constexpr std::uint32_t kGatherEntries = 4;
inline constexpr std::uint32_t kRingEntries = 16384;
inline constexpr std::uint32_t kMessages = 1U << 24;
inline constexpr std::uint64_t kTotalBytes = std::uint64_t{16} << 30;

inline constexpr Time kLatency = kMillisecond;
inline constexpr Time kTime = 100 * kSecond;

// What the NIC's registers hold.
inline constexpr std::uint32_t kMinWindow = 128;
inline constexpr std::uint32_t kMaxWindow = 4096;
inline constexpr std::uint32_t kPaths = 256;
inline constexpr std::uint32_t kWimm = 4096;
inline constexpr std::uint32_t kCongestionWindow = (1U << 27) - 1;
inline constexpr std::uint32_t kTimeoutExponent = 24;
inline constexpr std::uint32_t kLinearRetries = 7;
inline constexpr std::uint32_t kExponentialRetries = 24;
inline constexpr std::uint32_t k24Bits = (1U << 24) - 1;
inline constexpr Time kTick = 128 * kNanosecond;
inline constexpr Time kFastLoss = ((1 << 19) - 1) * kTick;

}  // namespace mrc::sim::limits
