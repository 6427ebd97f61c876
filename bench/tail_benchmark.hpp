// Runs the rates and experiments of targets.toml.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "bench/score_card.hpp"
#include "bench/targets.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

struct Batch {
  std::filesystem::path examples;
  std::string_view filter;  ///< What a title must hold.
  std::size_t seeds = 1;
  unsigned jobs = 1;  ///< Runs at a time.
};

Scenario load_variant(const std::filesystem::path& examples, const Variant& variant);

struct Figure {
  const Goal* goal = nullptr;
  double value = 0;             ///< That the goal is judged by.
  std::vector<double> by_seed;  ///< Sorted.
};

using FigureSink = std::function<void(const Experiment&, const std::vector<Figure>&)>;

/// Gives `sink` each experiment's figures in turn. Throws InputError, before any run, if any
/// experiment at all is malformed.
void run_experiments(const std::vector<Experiment>& experiments, const Batch& batch,
                     const FigureSink& sink);

/// The same, with each figure printed beside its target.
void judge_experiments(ScoreCard& card, const std::vector<Experiment>& experiments,
                       const Batch& batch);

}  // namespace mrc::sim
