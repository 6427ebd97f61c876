#pragma once

#include "sim/job/job.hpp"

namespace mrc::sim {

/// Finds each rank's groups, and numbers the collectives of each. Throws InputError unless all of
/// a group's ranks have the same ones, in the same order.
void match_collectives(Job& job);

}  // namespace mrc::sim
