#pragma once

#include <optional>

#include "sim/report/result.hpp"
#include "sim/run/cluster.hpp"

namespace mrc::sim {

/// Collective, once `result` has its flows' outcomes. Gives nothing if none ended well.
std::optional<SlowestFlow> find_slowest_flow(Cluster& cluster, const Result& result);

}  // namespace mrc::sim
