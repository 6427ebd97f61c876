#pragma once

#include <optional>
#include <span>
#include <string>

#include "sim/report/result.hpp"

namespace mrc::sim {

/// What one transport made of a scenario.
struct Trial {
  Result result;
  std::optional<Result> without_faults;  ///< Absent if the scenario has none.

  [[nodiscard]] const Result& healthy() const { return without_faults ? *without_faults : result; }
  /// No byte was wrong and no rule broken, whether or not the flows finished.
  [[nodiscard]] bool sound() const;
};

/// A table for the terminal, with a column for each.
std::string compare(const Trial& sprayed, const Trial& single_path);

/// A table with a row for each job, all of which have their `baseline`. `alone` are the runs of
/// each by itself, if there was anything beside it.
std::string compare_jobs(const Result& result, std::span<const Trial> alone);

}  // namespace mrc::sim
