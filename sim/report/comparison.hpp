#pragma once

#include <optional>
#include <string>

#include "sim/report/result.hpp"

namespace mrc::sim {

/// What one transport made of a scenario.
struct Trial {
  Result result;
  std::optional<Result> without_faults;  ///< Absent if the scenario has none.

  /// No byte was wrong and no rule broken, whether or not the flows finished.
  [[nodiscard]] bool sound() const;
};

/// A table for the terminal, with a column for each.
std::string compare(const Trial& sprayed, const Trial& single_path);

}  // namespace mrc::sim
