#include "bench/short_rates.hpp"

#include "bench/latency_benchmark.hpp"
#include "bench/tail_benchmark.hpp"

namespace mrc::sim {

std::vector<ShortFigure> measure_short_rates(std::vector<Experiment> rates,
                                             const std::filesystem::path& examples, unsigned jobs) {
  for (Experiment& rate : rates) {
    std::vector<std::string>& overrides = rate.subject.overrides;
    overrides.insert(overrides.end(), rate.shortened.begin(), rate.shortened.end());
  }
  std::vector<ShortFigure> all;
  run_experiments(
      rates, {.examples = examples, .jobs = jobs},
      [&](const Experiment& rate, const std::vector<Figure>& figures) {
        for (const auto& [goal, value, by_seed] : figures) {
          all.push_back({rate.name + "." + goal->measure, value, goal->target.at_least});
        }
      });
  all.push_back({"latency.own_cycles", own_cycles(), false});
  return all;
}

}  // namespace mrc::sim
