#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "sim/job/program.hpp"
#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// Compute, unless it has a collective.
struct JobStep {
  Time compute = 0;
  std::optional<Collective> collective;
  uint64_t size = 0;
  std::optional<uint32_t> group;  ///< Ranks in each. Absent: as many as the stride leaves.
  uint32_t stride = 1;            ///< Between a group's ranks.
  bool overlap = false;           ///< The next step does not wait for it.
};

/// Each step's group and stride must divide the ranks.
JobGraph graph_of_steps(std::span<const JobStep> steps, uint32_t ranks, std::string source);

}  // namespace mrc::sim
