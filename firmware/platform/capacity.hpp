#pragma once

#include <stdint.h>

#include "mrc/layout/registers.hpp"

// A board's build lowers these to its profile's sizes, and firmware's tables shrink with them.
#ifndef MRC_FIRMWARE_LANES
#define MRC_FIRMWARE_LANES layout::kControlPortCount
#endif
#ifndef MRC_FIRMWARE_QPS
#define MRC_FIRMWARE_QPS layout::kQpsCount
#endif
#ifndef MRC_FIRMWARE_CQS
#define MRC_FIRMWARE_CQS layout::kCqsCount
#endif
#ifndef MRC_FIRMWARE_KEYS
#define MRC_FIRMWARE_KEYS layout::kKeysCount
#endif
#ifndef MRC_FIRMWARE_WINDOW_SLOTS
#define MRC_FIRMWARE_WINDOW_SLOTS 131072
#endif
#ifndef MRC_FIRMWARE_POOL_EVS
#define MRC_FIRMWARE_POOL_EVS layout::kPoolCount
#endif

namespace mrc::firmware {

inline constexpr uint32_t kMaxPorts = MRC_FIRMWARE_LANES;
inline constexpr uint32_t kMaxQps = MRC_FIRMWARE_QPS;
inline constexpr uint32_t kMaxCqs = MRC_FIRMWARE_CQS;
inline constexpr uint32_t kMaxKeys = MRC_FIRMWARE_KEYS;
inline constexpr uint32_t kMaxWindowSlots = MRC_FIRMWARE_WINDOW_SLOTS;
inline constexpr uint32_t kMaxDomains = kMaxQps;
inline constexpr uint32_t kMaxRoutes = kMaxQps / 2;

inline constexpr uint32_t kMaxPoolEvs = MRC_FIRMWARE_POOL_EVS;
/// Without a pool, the code for explicit and generated EVs drops out of the image.
inline constexpr bool kHasPool = kMaxPoolEvs != 0;
inline constexpr uint32_t kPoolRecords = kHasPool ? kMaxPoolEvs : 1;
inline constexpr uint32_t kMaxFields = kHasPool ? 16 : 0;
inline constexpr uint32_t kMaxFormats = kHasPool ? 8 : 1;
inline constexpr uint32_t kMaxEvProfiles = kHasPool ? 32 : 2;
inline constexpr uint32_t kMaxCcProfiles = kHasPool ? 8 : 1;
// Both are powers of two.
inline constexpr uint32_t kEvLogEntries = kHasPool ? 256 : 4;
inline constexpr uint32_t kMaxRequests = kHasPool ? 256 : 8;

}  // namespace mrc::firmware
