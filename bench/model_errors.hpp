// The fast model's completion times and outcomes, against the RTL's.
#pragma once

#include <cstdint>

#include "bench/score_card.hpp"
#include "bench/tail_benchmark.hpp"

namespace mrc::sim {

/// On every example, rate and experiment that the batch chooses.
void compare_models(ScoreCard& card, const Targets& targets, const Batch& batch);

/// On the random workloads of that number. Only their outcomes are judged.
void compare_models_at_random(ScoreCard& card, const Targets& targets, const Batch& batch,
                              uint64_t draw);

}  // namespace mrc::sim
