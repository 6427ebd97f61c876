// The bounds of a scenario. docs/reference/scenarios.md states them.
#pragma once

#include <cstdint>

#include "mrc/layout/address_plan.hpp"
#include "mrc/nic.hpp"
#include "sim/kernel/time.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim::limits {

inline constexpr std::size_t kFileBytes = 1 << 20;
inline constexpr std::size_t kMatrixBytes = 64 << 20;
inline constexpr std::uint32_t kFlows = 1U << 20;
inline constexpr std::size_t kTrafficEntries = 16384;
inline constexpr std::size_t kJobs = 256;
inline constexpr std::size_t kFaults = 256;

/// Leaves, cores, spines in a pod, or hosts on a leaf, as many as a uSID can name.
inline constexpr std::uint32_t kRadix = address_plan::kIndexCount;
inline constexpr std::uint32_t kHosts = 131072;
/// Hosts that send or receive, each of which is a model of the whole NIC.
inline constexpr std::uint32_t kActiveHosts = 16384;
/// Those of them that are the RTL.
inline constexpr std::uint32_t kRtlHosts = 1024;
inline constexpr std::uint32_t kQueueBytes = 1U << 30;

inline constexpr std::uint32_t kMessageBytes = 1U << 31;
inline constexpr std::uint32_t kInlineBytes = 96;
inline constexpr std::uint32_t kGatherEntries = 4;
inline constexpr std::uint32_t kRingEntries = 16384;
inline constexpr std::uint32_t kMessages = 1U << 24;
inline constexpr std::uint64_t kTotalBytes = std::uint64_t{16} << 30;
inline constexpr std::uint64_t kFastTotalBytes = std::uint64_t{1} << 40;

inline constexpr Time kLatency = kMillisecond;
inline constexpr Time kTime = 100 * kSecond;

// What the NIC's registers hold.
inline constexpr std::uint32_t kMinWindow = Limits::kPacketsPerMpr;
inline constexpr std::uint32_t kMaxWindow = Limits::kMaxMpr * Limits::kPacketsPerMpr;
inline constexpr std::uint32_t kPaths = 256;
inline constexpr std::uint32_t kWimm = Limits::kMaxWimm;
inline constexpr std::uint32_t kCongestionWindow = layout::CongestionSettings::kMaxWindow;
inline constexpr std::uint32_t kTimeoutExponent = Connection::kMaxTimeoutLog;
inline constexpr std::uint32_t kLinearRetries = layout::RetrySettings::kMaxLinear;
inline constexpr std::uint32_t kExponentialRetries = Connection::kRetryForever - 1;
inline constexpr std::uint32_t kQpn = layout::LocalQp::kMaxQpn;
inline constexpr std::uint32_t kPsn = layout::SendStart::kMaxPsn;
inline constexpr std::uint32_t kNsccWindow = layout::CcCeiling::kMaxMaxCwnd;
inline constexpr Time kTick = 128 * kNanosecond;
inline constexpr Time kFastLoss = layout::RetrySettings::kMaxFastLossTicks * kTick;

inline std::uint32_t active_hosts(const NicSettings& nic) {
  return nic.model == NicModelKind::kFast ? kActiveHosts : kRtlHosts;
}

inline std::uint64_t total_bytes(const NicSettings& nic) {
  return nic.model == NicModelKind::kFast ? kFastTotalBytes : kTotalBytes;
}

}  // namespace mrc::sim::limits
