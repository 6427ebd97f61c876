// The figures that a rate or an experiment of targets.toml can name.
#pragma once

#include <string_view>

#include "sim/report/result.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

struct FinishedRun {
  Scenario scenario;
  Result result;
};

struct TailMeasure {
  std::string_view key;
  std::string_view label;
  bool needs_baseline;
  double (*value)(const FinishedRun& run, const FinishedRun& baseline);
};

/// Throws InputError if there is none.
const TailMeasure& find_tail_measure(std::string_view key);

}  // namespace mrc::sim
