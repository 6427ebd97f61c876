#pragma once

#include <vector>

#include "sim/report/suspicion.hpp"
#include "sim/run/cluster.hpp"

namespace mrc::sim {

/// Collective. Gathers the evidence of a cluster that has stopped, and weighs it. Empty unless the
/// cluster kept a ledger.
std::vector<Suspicion> find_suspects(Cluster& cluster);

}  // namespace mrc::sim
