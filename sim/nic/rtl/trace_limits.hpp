#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// The part of a run that is traced.
struct TraceLimits {
  std::vector<uint32_t> hosts;  ///< Empty for all.
  Time from = 0;
  Time until = kNever;

  [[nodiscard]] bool covers(uint32_t host) const {
    return hosts.empty() || std::ranges::find(hosts, host) != hosts.end();
  }
  [[nodiscard]] bool overlaps(Time first, Time last) const {
    return first <= until && last >= from;
  }
};

}  // namespace mrc::sim
