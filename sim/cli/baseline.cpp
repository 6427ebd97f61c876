#include "sim/cli/baseline.hpp"

#include "sim/report/comparison.hpp"

namespace mrc::sim {
namespace {

/// The jobs that have something beside them on the fabric.
std::size_t jobs_with_company(const Scenario& scenario) {
  return scenario.jobs.size() > 1 || !scenario.flows.empty() ? scenario.jobs.size() : 0;
}

Scenario job_alone(Scenario scenario, std::size_t job) {
  scenario.jobs = {scenario.jobs[job]};
  scenario.flows.clear();
  scenario.triggers.clear();
  scenario.rings.clear();
  return scenario;
}

Scenario on_single_path(Scenario scenario) {
  scenario.transport.routing = RoutingMode::kEcmp;
  scenario.transport.paths = 1;
  return scenario;
}

}  // namespace

std::size_t count_baseline_runs(const Scenario& scenario) {
  return (2 + jobs_with_company(scenario)) * (scenario.faults.empty() ? 1 : 2) - 1;
}

std::optional<Baseline> run_baseline(const Scenario& scenario, Result& result,
                                     const std::function<Result(const Scenario&)>& run) {
  bool cut_short = false;
  const auto attempt = [&](const Scenario& variant) {
    Result outcome = cut_short ? Result{} : run(variant);
    cut_short |= outcome.interrupted;
    return outcome;
  };
  const auto without_faults = [&](Scenario variant) -> std::optional<Result> {
    if (variant.faults.empty()) return std::nullopt;
    variant.faults.clear();
    return attempt(variant);
  };
  const auto trial = [&](const Scenario& variant) {
    return Trial{attempt(variant), without_faults(variant)};
  };
  const Trial sprayed{result, without_faults(scenario)};
  const Trial single_path = trial(on_single_path(scenario));
  std::vector<Trial> alone;
  alone.reserve(jobs_with_company(scenario));
  for (std::size_t job = 0; job < jobs_with_company(scenario); ++job) {
    alone.push_back(trial(job_alone(scenario, job)));
  }
  if (cut_short) return std::nullopt;

  Baseline baseline{compare(sprayed, single_path), sprayed.sound() && single_path.sound()};
  for (std::size_t job = 0; job < result.jobs.size(); ++job) {
    const Trial& own = alone.empty() ? sprayed : alone[job];
    result.jobs[job].baseline = {.alone = own.result.jobs.front().step_time(),
                                 .without_faults = sprayed.healthy().jobs[job].step_time(),
                                 .alone_without_faults = own.healthy().jobs.front().step_time(),
                                 .single_path = single_path.result.jobs[job].step_time()};
    baseline.sound &= own.sound();
  }
  if (!result.jobs.empty()) baseline.text += "\n" + compare_jobs(result, alone);
  return baseline;
}

}  // namespace mrc::sim
