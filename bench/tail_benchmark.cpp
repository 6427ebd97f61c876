#include "bench/tail_benchmark.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <future>
#include <map>
#include <stdexcept>
#include <thread>

#include "bench/tail_measures.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/run/run.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kSeeds = 3;

Scenario load_variant(const std::filesystem::path& examples, const Variant& variant) {
  return load_scenario(examples / (variant.scenario + ".toml"), variant.overrides);
}

void check(const Experiment& experiment, const std::filesystem::path& examples) try {
  if (find_tail_measure(experiment.measure).needs_baseline != experiment.baseline.has_value()) {
    throw InputError{fmt::format("`{}` {} baseline", experiment.measure,
                                 experiment.baseline ? "takes no" : "needs a")};
  }
  load_variant(examples, experiment.subject);
  if (experiment.baseline) load_variant(examples, *experiment.baseline);
} catch (const InputError& error) {
  throw InputError{fmt::format("the experiment {}: {}", experiment.subject.title(), error.what())};
}

using FutureRun = std::shared_future<FinishedRun>;

/// Does each distinct run once, beginning them in the order in which they were added.
class RunQueue {
 public:
  explicit RunQueue(std::filesystem::path examples) : examples_{std::move(examples)} {}
  RunQueue(const RunQueue&) = delete;
  RunQueue& operator=(const RunQueue&) = delete;
  /// Waits only for the runs that have begun.
  ~RunQueue() { next_ = tasks_.size(); }

  FutureRun add(Variant variant, size_t seed) {
    variant.overrides.push_back(fmt::format("seed={}", seed));
    FutureRun& future = runs_[variant.title()];
    if (!future.valid()) {
      future = tasks_.emplace_back([this, variant] { return run(variant); }).get_future();
    }
    return future;
  }

  /// Nothing may be added afterwards.
  void start(size_t jobs) {
    while (workers_.size() < std::min(jobs, tasks_.size())) {
      workers_.emplace_back([this] {
        for (size_t task = next_++; task < tasks_.size(); task = next_++) tasks_[task]();
      });
    }
  }

 private:
  [[nodiscard]] FinishedRun run(const Variant& variant) const {
    Scenario scenario = load_variant(examples_, variant);
    Result result = run_scenario(scenario);
    if (!result.succeeded()) {
      throw std::runtime_error{
          fmt::format("{} failed:\n{}", variant.title(), summarize(scenario, result))};
    }
    return {std::move(scenario), std::move(result)};
  }

  std::filesystem::path examples_;
  std::map<std::string, FutureRun> runs_;
  std::vector<std::packaged_task<FinishedRun()>> tasks_;
  std::atomic<size_t> next_ = 0;
  std::vector<std::jthread> workers_;  // Last, so that they are joined first.
};

struct Trial {
  const Experiment* experiment = nullptr;
  std::array<FutureRun, kSeeds> subjects;
  std::array<FutureRun, kSeeds> baselines;
};

Trial plan_trial(const Experiment& experiment, RunQueue& queue) {
  Trial trial{.experiment = &experiment};
  for (size_t i = 0; i < kSeeds; ++i) {
    trial.subjects[i] = queue.add(experiment.subject, i + 1);
    trial.baselines[i] = queue.add(experiment.baseline.value_or(experiment.subject), i + 1);
  }
  return trial;
}

void judge_trial(ScoreCard& card, const Trial& trial) {
  const Experiment& experiment = *trial.experiment;
  const TailMeasure& measure = find_tail_measure(experiment.measure);
  std::array<double, kSeeds> values{};
  for (size_t i = 0; i < kSeeds; ++i) {
    values[i] = measure.value(trial.subjects[i].get(), trial.baselines[i].get());
  }
  std::ranges::sort(values);
  card.judge_median(experiment.subject.title(), measure.label, values, experiment.target);
}

}  // namespace

void measure_tails(ScoreCard& card, const std::vector<Experiment>& experiments,
                   const std::filesystem::path& examples, std::string_view filter, unsigned jobs) {
  RunQueue queue{examples};
  std::vector<Trial> trials;
  for (const Experiment& experiment : experiments) {
    check(experiment, examples);
    if (experiment.subject.title().find(filter) != std::string::npos) {
      trials.push_back(plan_trial(experiment, queue));
    }
  }
  if (trials.empty())
    throw InputError{fmt::format("no experiment has \"{}\" in its title", filter)};
  queue.start(jobs);
  for (const Trial& trial : trials) judge_trial(card, trial);
}

}  // namespace mrc::sim
