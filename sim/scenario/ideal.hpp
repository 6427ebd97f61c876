#pragma once

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// A bound on when the last flow can finish: the wire time of the busiest host link, or of a leaf's
/// uplinks or downlinks together, plus an idle round trip less one packet time. Where
/// triggers start flows, it is at least the longest chain of such times.
Time ideal_completion(const Scenario& scenario);

}  // namespace mrc::sim
