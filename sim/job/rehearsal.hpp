#pragma once

#include "sim/job/job.hpp"

namespace mrc::sim {

/// Runs one iteration on an ideal network, moving no bytes, and so finds each rank's `turns`.
/// Throws InputError for a send or a receive with no match, and for ranks that wait for each other.
void rehearse(Job& job);

}  // namespace mrc::sim
