// Small workloads that are drawn at random, on which to compare the two models.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "bench/targets.hpp"
#include "sim/kernel/random.hpp"

namespace mrc::sim {

struct WorkloadKind {
  std::string_view name;
  bool turns_on_luck = false;  ///< Trims or losses make its time vary with the seed.
  Variant (*draw)(RandomStream& random) = nullptr;
};

std::span<const WorkloadKind> workload_kinds();

}  // namespace mrc::sim
