// The fast model against the RTL.
#pragma once

#include "bench/score_card.hpp"
#include "bench/tail_benchmark.hpp"

namespace mrc::sim {

/// Completion times and outcomes, on every example, rate and experiment that the batch chooses.
void compare_models(ScoreCard& card, const Targets& targets, const Batch& batch);

/// Its speed, its memory and how they grow. If `quick`, the runs are small and prove little.
void measure_fast_model(ScoreCard& card, const Targets& targets, bool quick);

}  // namespace mrc::sim
