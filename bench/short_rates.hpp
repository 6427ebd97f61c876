#pragma once

#include <filesystem>
#include <vector>

#include "bench/short_record.hpp"
#include "bench/targets.hpp"

namespace mrc::sim {

/// Runs the short form of each rate, and the 2-byte write.
std::vector<ShortFigure> measure_short_rates(std::vector<Experiment> rates,
                                             const std::filesystem::path& examples, unsigned jobs);

}  // namespace mrc::sim
