// The bounds of one job. The manual states them.
#pragma once

#include <cstdint>

#include "sim/kernel/time.hpp"

namespace mrc::sim::job_limits {

inline constexpr uint32_t kRanks = 16384;
inline constexpr uint32_t kIterations = 100'000;

/// Of each file, once it is inflated.
inline constexpr uint64_t kFileBytes = uint64_t{2} << 30;
/// Recorded traces inflate about 20 times, and a gzip bomb about 1,000.
inline constexpr uint64_t kInflation = 500;
/// Of one Chakra node, one line of a schedule, or a file of groups.
inline constexpr uint32_t kRecordBytes = 16 << 20;

// In all of its files.
inline constexpr uint64_t kNodes = 1 << 24;
inline constexpr uint64_t kDependencies = 1 << 26;
/// That one rank uses.
inline constexpr uint32_t kGroups = 4096;
/// Counting a program once for each rank that runs it.
inline constexpr uint64_t kNodesOnRanks = 1 << 26;
/// And once for each iteration.
inline constexpr uint64_t kNodesRun = uint64_t{1} << 32;

// Of one node, before `scale`.
inline constexpr uint64_t kBytes = uint64_t{1} << 40;
inline constexpr Time kDuration = 1'000'000 * kSecond;
/// Of all that one rank does, after `scale`.
inline constexpr Time kBusyTime = 3'600 * kSecond;

// Slices that a staging buffer holds.
inline constexpr uint32_t kMinSlots = 16;
inline constexpr uint32_t kMaxSlots = 1024;
inline constexpr uint32_t kQps = 256;

}  // namespace mrc::sim::job_limits
