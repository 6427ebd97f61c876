#include "bench/short_record.hpp"

#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

/// The file keeps three decimals.
long long thousandths(double value) { return std::llround(value * 1000); }

std::map<std::string, double> read_record(const std::filesystem::path& file) {
  std::ifstream input{file};
  if (!input) throw InputError{fmt::format("cannot read {}", file.string())};
  std::map<std::string, double> record;
  int number = 0;
  for (std::string line; std::getline(input, line);) {
    ++number;
    if (line.empty() || line.starts_with('#')) continue;
    std::istringstream words{line};
    std::string name;
    double value = 0;
    if (!(words >> name >> value) || !words.eof() || !record.emplace(name, value).second) {
      throw InputError{
          fmt::format("{}:{}: expected a new name and a number", file.string(), number)};
    }
  }
  return record;
}

}  // namespace

void record_short_rates(const std::vector<ShortFigure>& figures,
                        const std::filesystem::path& file) {
  std::ofstream output{file};
  output << "# Simulated figures of short runs. `scripts/bench short refresh` writes this file.\n";
  for (const ShortFigure& figure : figures) {
    output << fmt::format("{:<40}{:10.3f}\n", figure.name,
                          static_cast<double>(thousandths(figure.value)) / 1000);
  }
  if (!output.flush()) throw std::runtime_error{fmt::format("cannot write {}", file.string())};
}

bool short_rates_hold(const std::vector<ShortFigure>& figures, const std::filesystem::path& file) {
  std::map<std::string, double> record = read_record(file);
  bool hold = true;
  bool gained = false;
  fmt::print("{:<40}{:>10}{:>10}\n", "Short runs, in simulated time", "measured", "recorded");
  for (const auto& [name, value, more_is_better] : figures) {
    const auto entry = record.extract(name);
    if (entry.empty()) {
      fmt::print("{:<40}{:10.3f}{:>10}  NOT RECORDED\n", name, value, "");
      hold = false;
      continue;
    }
    const long long gain =
        (thousandths(value) - thousandths(entry.mapped())) * (more_is_better ? 1 : -1);
    const char* const change = gain < 0 ? "  WORSE" : "  better";
    fmt::print("{:<40}{:10.3f}{:10.3f}{}\n", name, value, entry.mapped(), gain == 0 ? "" : change);
    hold = hold && gain >= 0;
    gained = gained || gain > 0;
  }
  for (const auto& [name, value] : record) {
    fmt::print("{:<40}{:>10}{:10.3f}  NOT MEASURED\n", name, "", value);
    hold = false;
  }
  if (!hold || gained) {
    fmt::print("\n{}, run `scripts/bench short refresh` and commit bench/short_rates.txt.\n",
               hold ? "To keep the gain"
                    : "These runs are exact, so this is not noise. If the change is deliberate");
  }
  return hold;
}

}  // namespace mrc::sim
