// Runs the congestion and failure experiments in examples/, and judges each by the median of three
// seeds. All times are simulated.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "driver/console/process.hpp"
#include "sim/run/run.hpp"

namespace mrc::sim {
namespace {

using Overrides = std::vector<std::string>;

struct Run {
  Scenario scenario;
  Result result;
};

/// A figure from a run, and from the run that it is compared with if there is one.
struct Measure {
  std::string_view name;
  double (*value)(const Run& run, const Run& baseline);
  std::string_view baseline;
  Overrides baseline_overrides;
  bool more_is_better = false;
};

struct Experiment {
  std::string_view scenario;
  Overrides overrides;
  const Measure* measure;
  double target;
};

double ratio(Time a, Time b) { return static_cast<double>(a) / static_cast<double>(b); }

/// Payload bytes for each unit of time.
double rate_between(const Run& run, Time from, Time to) {
  const GoodputSeries& series = run.result.goodput_series;
  const auto points = static_cast<Time>(series.bytes().size());
  const auto first = series.bytes().begin() + std::min(from / series.interval(), points);
  const auto last = series.bytes().begin() + std::min(to / series.interval(), points);
  return std::accumulate(first, last, 0.0) / static_cast<double>(to - from);
}

const Measure kOverIdeal{"time / ideal", [](const Run& run, const Run&) {
                           return ratio(run.result.completion, run.result.ideal);
                         }};
const Measure kVictim{"victim / lone flow",
                      [](const Run& run, const Run& lone) {
                        return ratio(run.result.flows.back().finish.value(),
                                     lone.result.completion);
                      },
                      "reference/incast",
                      {"traffic.senders=1"}};
const Measure kOverHealthy{"time / healthy",
                           [](const Run& run, const Run& healthy) {
                             return ratio(run.result.completion, healthy.result.completion);
                           },
                           "failures/healthy"};
const Measure kGoodput{"goodput / lossless",
                       [](const Run& run, const Run& healthy) {
                         return ratio(healthy.result.completion, run.result.completion);
                       },
                       "failures/healthy",
                       {},
                       true};
const Measure kLastLoss{"last loss, base RTTs", [](const Run& run, const Run&) {
                          const FaultRecord& fault = run.result.fabric.faults.front();
                          return ratio(fault.last_data_lost.value() - fault.at,
                                       run.result.base_rtt);
                        }};
const Measure kSevenPlanes{"rate / seven planes'",
                           [](const Run& run, const Run& healthy) {
                             const Fault& fault = run.scenario.faults.front();
                             const Time settled = fault.at + 50 * kMicrosecond;
                             return rate_between(run, settled, fault.until) /
                                    (rate_between(healthy, settled, fault.until) * 7 / 8);
                           },
                           "failures/healthy",
                           {},
                           true};
const Measure kReuse{"reuse after repair, us", [](const Run& run, const Run&) {
                       return ratio(run.result.fabric.faults.front().first_reuse.value() -
                                        run.scenario.faults.front().until,
                                    kMicrosecond);
                     }};

std::vector<Experiment> experiments() {
  const std::string n32 = "fabric.leaves=8";
  const std::string no_ecn = "fabric.ecn_last_hop=false";
  const auto n128 = [](const std::string& size) {
    return Overrides{"fabric.leaves=16", "fabric.hosts_per_leaf=8", "fabric.spines=8", size};
  };
  return {
      {"failures/silent-link", {}, &kLastLoss, 3},
      {"failures/silent-link", {}, &kOverHealthy, 1.05},
      {"failures/sender-port-down", {}, &kSevenPlanes, 0.97},
      {"failures/sender-port-down", {}, &kReuse, 100},
      {"failures/receiver-port-down", {}, &kSevenPlanes, 0.97},
      {"failures/receiver-port-down", {}, &kReuse, 100},
      {"failures/light-loss", {}, &kGoodput, 0.99},
      {"failures/heavy-loss", {}, &kGoodput, 0.90},
      {"reference/permutation", {}, &kOverIdeal, 1.04},
      {"reference/permutation", {n32}, &kOverIdeal, 1.04},
      {"reference/permutation", n128("traffic.size=2MB"), &kOverIdeal, 1.04},
      {"reference/permutation", {"traffic.size=8MB"}, &kOverIdeal, 1.03},
      {"reference/ring", {}, &kOverIdeal, 1.05},
      {"reference/all-to-all", {}, &kOverIdeal, 1.04},
      {"reference/all-to-all", {n32, "traffic.size=250KB"}, &kOverIdeal, 1.04},
      {"reference/all-to-all", {n32, "traffic.size=250KB", "traffic.open=4"}, &kOverIdeal, 1.17},
      {"reference/all-to-all", {"traffic.size=250KB", "traffic.open=3"}, &kOverIdeal, 1.17},
      {"reference/incast", {}, &kOverIdeal, 1.02},
      {"reference/incast", {"traffic.senders=15"}, &kOverIdeal, 1.02},
      {"reference/incast", {n32, "traffic.senders=31"}, &kOverIdeal, 1.02},
      {"reference/incast", {no_ecn}, &kOverIdeal, 1.04},
      {"reference/incast", {no_ecn, "traffic.senders=15"}, &kOverIdeal, 1.04},
      {"reference/incast", {no_ecn, n32, "traffic.senders=31"}, &kOverIdeal, 1.04},
      {"reference/victim", {}, &kVictim, 1.07},
      {"reference/slow-spine", {}, &kOverIdeal, 1.13},
      {"reference/slow-spines", {}, &kOverIdeal, 1.23},
      {"reference/slow-spines",
       {"traffic.size=3MB", "fault.2.kind=slow", "fault.2.spine=2"},
       &kOverIdeal,
       1.23},
      {"reference/dead-spine", {}, &kOverIdeal, 1.15},
  };
}

std::string title_of(std::string_view scenario, const Overrides& overrides) {
  return fmt::format("{}{}{}", scenario, overrides.empty() ? "" : " ", fmt::join(overrides, " "));
}

class Judge {
 public:
  explicit Judge(std::filesystem::path examples) : examples_{std::move(examples)} {}

  /// Prints the experiment's line, and returns whether it met its target.
  bool judge(const Experiment& experiment) {
    const Measure& measure = *experiment.measure;
    std::array<double, 3> values{};
    for (size_t seed = 1; seed <= values.size(); ++seed) {
      const Run& subject = run(experiment.scenario, experiment.overrides, seed);
      values[seed - 1] =
          measure.value(subject, measure.baseline.empty()
                                     ? subject
                                     : run(measure.baseline, measure.baseline_overrides, seed));
    }
    std::ranges::sort(values);
    const double median = values[1];
    const bool met =
        measure.more_is_better ? median >= experiment.target : median <= experiment.target;
    fmt::print("{}\n  {:<24}{:7.3f}  ({:.3f} to {:.3f})  target {} {}  {}\n",
               title_of(experiment.scenario, experiment.overrides), measure.name, median,
               values.front(), values.back(),
               measure.more_is_better ? ">=" : "<=", experiment.target, met ? "met" : "MISSED");
    std::fflush(stdout);
    return met;
  }

 private:
  const Run& run(std::string_view name, Overrides overrides, size_t seed) {
    overrides.push_back(fmt::format("seed={}", seed));
    const std::string title = title_of(name, overrides);
    if (const auto found = runs_.find(title); found != runs_.end()) return found->second;

    Scenario scenario = load_scenario(examples_ / fmt::format("{}.toml", name), overrides);
    Result result = run_scenario(scenario);
    if (!result.succeeded()) {
      throw std::runtime_error{fmt::format("{} failed:\n{}", title, summarize(scenario, result))};
    }
    return runs_.emplace(title, Run{std::move(scenario), std::move(result)}).first->second;
  }

  std::filesystem::path examples_;
  std::map<std::string, Run> runs_;
};

int judge_all(const std::filesystem::path& examples, std::string_view filter) {
  std::vector<Experiment> chosen = experiments();
  std::erase_if(chosen, [&](const Experiment& experiment) {
    return title_of(experiment.scenario, experiment.overrides).find(filter) == std::string::npos;
  });
  if (chosen.empty()) {
    fmt::print(stderr, "No experiment has \"{}\" in its title.\n", filter);
    return kExitBadInput;
  }
  Judge judge{examples};
  bool all_met = true;
  for (const Experiment& experiment : chosen) all_met = judge.judge(experiment) && all_met;
  return all_met ? kExitSuccess : kExitFailure;
}

}  // namespace
}  // namespace mrc::sim

int main(int argc, char** argv) {
  if (argc < 2 || argc > 3 || argv[1][0] == '-') {
    std::fputs("Usage: mrctail EXAMPLES_FOLDER [TEXT]\n", stderr);
    std::fputs("Runs the congestion and failure experiments whose titles hold TEXT.\n", stderr);
    return mrc::kExitBadInput;
  }
  try {
    const int status = mrc::sim::judge_all(argv[1], argc == 3 ? argv[2] : "");
    return mrc::flush_standard_output() ? status : mrc::kExitFailure;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", mrc::explain(error).c_str());
    return mrc::kExitFailure;
  }
}
