#include "bench/tail_benchmark.hpp"

#include <fmt/core.h>

#include <algorithm>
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

void check(const Experiment& experiment, const std::filesystem::path& examples) try {
  bool needs_baseline = false;
  for (const Goal& goal : experiment.goals) {
    needs_baseline |= find_tail_measure(goal.measure).needs_baseline;
  }
  if (needs_baseline != experiment.baseline.has_value()) {
    throw InputError{needs_baseline ? "it needs a baseline" : "it takes no baseline"};
  }
  load_variant(examples, experiment.subject);
  if (experiment.baseline) load_variant(examples, *experiment.baseline);
} catch (const InputError& error) {
  throw InputError{fmt::format("the experiment {}: {}", experiment.title(), error.what())};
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
  std::vector<FutureRun> subjects;
  std::vector<FutureRun> baselines;
};

Trial plan_trial(const Experiment& experiment, size_t seeds, RunQueue& queue) {
  Trial trial{.experiment = &experiment};
  for (size_t seed = 1; seed <= seeds; ++seed) {
    trial.subjects.push_back(queue.add(experiment.subject, seed));
    trial.baselines.push_back(queue.add(experiment.baseline.value_or(experiment.subject), seed));
  }
  return trial;
}

std::vector<Figure> figures_of(const Trial& trial) {
  std::vector<Figure> figures;
  for (const Goal& goal : trial.experiment->goals) {
    const TailMeasure& measure = find_tail_measure(goal.measure);
    std::vector<double> values(trial.subjects.size());
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = measure.value(trial.subjects[i].get(), trial.baselines[i].get());
    }
    std::ranges::sort(values);
    const double worst = goal.target.at_least ? values.front() : values.back();
    figures.push_back({&goal, figures.empty() ? values[values.size() / 2] : worst, values});
  }
  return figures;
}

}  // namespace

Scenario load_variant(const std::filesystem::path& examples, const Variant& variant) {
  if (variant.scenario.empty()) return load_scenario(std::nullopt, variant.overrides);
  return load_scenario(examples / (variant.scenario + ".toml"), variant.overrides);
}

void run_experiments(const std::vector<Experiment>& experiments, const Batch& batch,
                     const FigureSink& sink) {
  RunQueue queue{batch.examples};
  std::vector<Trial> trials;
  for (const Experiment& experiment : experiments) {
    check(experiment, batch.examples);
    if (experiment.title().find(batch.filter) != std::string::npos) {
      trials.push_back(plan_trial(experiment, batch.seeds, queue));
    }
  }
  if (trials.empty())
    throw InputError{fmt::format("no experiment has \"{}\" in its title", batch.filter)};
  queue.start(batch.jobs);
  for (const Trial& trial : trials) sink(*trial.experiment, figures_of(trial));
}

void judge_experiments(ScoreCard& card, const std::vector<Experiment>& experiments,
                       const Batch& batch) {
  run_experiments(experiments, batch, [&](const Experiment& experiment, const auto& figures) {
    fmt::print("{}\n", experiment.title());
    for (const Figure& figure : figures) {
      card.judge_seeds(find_tail_measure(figure.goal->measure).label, figure.value, figure.by_seed,
                       figure.goal->target);
    }
  });
}

}  // namespace mrc::sim
