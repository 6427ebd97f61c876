// What the fast model costs to run.
#pragma once

#include "bench/score_card.hpp"

namespace mrc::sim {

/// Its speed, its memory and how they grow. If `quick`, the runs are small and prove little.
void measure_fast_model(ScoreCard& card, const Targets& targets, bool quick);

}  // namespace mrc::sim
