#pragma once

#include "bench/score_card.hpp"

namespace mrc::sim {

/// Measures the simulator itself: how its time and memory go with threads, ranks, hosts and bytes.
/// `quick` has smaller messages, and leaves out the run of 1,024 NICs.
void measure_speed(ScoreCard& card, const Targets& targets, bool quick);

}  // namespace mrc::sim
