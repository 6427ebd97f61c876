#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

#include "bench/score_card.hpp"
#include "bench/targets.hpp"

namespace mrc::sim {

/// Runs the experiments whose titles hold `filter`, `jobs` runs at a time, and judges each by the
/// median of three seeds. Throws InputError, before any run, if any experiment at all is malformed.
void measure_tails(ScoreCard& card, const std::vector<Experiment>& experiments,
                   const std::filesystem::path& examples, std::string_view filter, unsigned jobs);

}  // namespace mrc::sim
