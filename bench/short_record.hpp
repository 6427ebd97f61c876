// short_rates.txt, and how new figures compare with it.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace mrc::sim {

struct ShortFigure {
  std::string name;  ///< Without spaces.
  double value = 0;
  bool more_is_better = false;
};

void record_short_rates(const std::vector<ShortFigure>& figures, const std::filesystem::path& file);

/// Prints each figure beside the file's. False if one is worse, or only one of the two has it.
bool short_rates_hold(const std::vector<ShortFigure>& figures, const std::filesystem::path& file);

}  // namespace mrc::sim
