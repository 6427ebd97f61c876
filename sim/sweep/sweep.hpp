// Runs of some scenarios, for every combination of some keys' values and every seed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/report/page/page.hpp"
#include "sim/report/result.hpp"

namespace mrc::sim {

struct SweepRun {
  std::uint64_t seed = 0;
  bool succeeded = false;
  /// By their columns in the CSV. Times and rates are absent unless it succeeded, or for a job's,
  /// unless that finished.
  std::map<std::string, double> measures;
  std::vector<std::string> jobs;  ///< Their names.
  bool has_flows = false;
  ModelCounts models;
};

struct SweepPoint {
  std::vector<std::string> values;  ///< One for each of the sweep's keys.
  std::optional<std::string> scenario;
  std::vector<std::string> overrides;  ///< In the form "table.key=value".
  std::vector<SweepRun> runs;
};

struct Sweep {
  static constexpr std::size_t kMaxRuns = 4096;

  std::vector<std::string> keys;
  std::vector<std::uint64_t> seeds;  ///< Empty for the scenario's own.
  std::vector<SweepPoint> points;    ///< The last key changes fastest.

  [[nodiscard]] std::size_t planned_runs() const {
    return points.size() * std::max<std::size_t>(seeds.size(), 1);
  }
  /// Fewer than were planned if it was interrupted.
  [[nodiscard]] std::size_t finished_runs() const;
};

/// A variation is "KEY=A,B,C", or "KEY+KEY=A+B,C+D" for keys that change together. Seeds are a
/// list such as "1-5,9". Several scenarios are the values of a first key. Throws InputError.
Sweep plan_sweep(const std::vector<std::string>& scenarios,
                 const std::vector<std::string>& variations,
                 const std::optional<std::string>& seeds);

SweepRun measure_run(std::uint64_t seed, const Result& result);

/// A line of medians for each point.
std::string to_table(const Sweep& sweep);
/// A line for each run.
std::string to_csv(const Sweep& sweep);
std::string sweep_page(const PageHeading& heading, const Sweep& sweep);

}  // namespace mrc::sim
