#include "sim/report/comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>

#include "sim/kernel/text.hpp"
#include "sim/output/text_table.hpp"

namespace mrc::sim {
namespace {

std::string microseconds(Time time) {
  return fmt::format("{:.1f} us", static_cast<double>(time) / kMicrosecond);
}

std::string slowest(const Result& result) {
  return result.succeeded() ? microseconds(result.completion) : "never";
}

std::string slowest_without_faults(const Trial& trial) { return slowest(trial.healthy()); }

std::string cost_of_faults(const Trial& trial) {
  const auto& healthy = trial.without_faults;
  if (!healthy || !healthy->succeeded() || !trial.result.succeeded()) return "-";
  return microseconds(trial.result.completion - healthy->completion);
}

std::string time_spent_losing(const Trial& trial) {
  std::optional<Time> longest;
  for (const FaultRecord& fault : trial.result.fabric.faults) {
    if (!fault.last_data_lost) continue;
    longest = std::max(longest.value_or(0), fault.time_losing());
  }
  return longest ? microseconds(*longest) : "none lost";
}

std::string resent(const Trial& trial) {
  return fmt::to_string(trial.result.fabric.packets.resent);
}

std::string finished(const Trial& trial) {
  const auto& flows = trial.result.flows;
  return fmt::format("{} of {}", std::ranges::count(flows, "ok", &FlowResult::status),
                     flows.size());
}

std::string jobs_finished(const Trial& trial) {
  const auto& jobs = trial.result.jobs;
  return fmt::format("{} of {}", std::ranges::count(jobs, "ok", &JobResult::status), jobs.size());
}

std::string checks(const Trial& trial) { return trial.sound() ? "passed" : "FAILED"; }

std::string line(std::string_view label, std::string_view left, std::string_view right) {
  return fmt::format("  {:<40}{:>12}{:>14}\n", label, left, right);
}

std::string violations(const Trial& trial) {
  std::string text;
  for (const Result& result : {trial.result, trial.without_faults.value_or(Result{})}) {
    for (const std::string& what : result.violations) text += fmt::format("  {}\n", what);
  }
  return text;
}

}  // namespace

bool Trial::sound() const { return violations(*this).empty(); }

std::string compare(const Trial& sprayed, const Trial& single_path) {
  const auto row = [&](std::string_view label, std::string (*cell)(const Trial&)) {
    return line(label, cell(sprayed), cell(single_path));
  };
  std::string text =
      "Beside a single path: the same NICs, fabric and traffic, but each connection keeps to one\n"
      "port and one route, as in ordinary RoCE (simulated)\n" +
      line("", "Sprayed", "Single path") +
      row("All done, on a healthy fabric", slowest_without_faults);
  if (sprayed.without_faults) {
    text +=
        line("All done, with the faults", slowest(sprayed.result), slowest(single_path.result)) +
        row("Time lost to the faults", cost_of_faults) +
        row("Time from a fault to its last loss", time_spent_losing);
  }
  text += row("Packets sent again", resent);
  if (!sprayed.result.flows.empty()) text += row("Flows finished", finished);
  if (!sprayed.result.jobs.empty()) text += row("Jobs finished", jobs_finished);
  return text + row("Checks of every byte and frame", checks) + violations(sprayed) +
         violations(single_path);
}

std::string compare_jobs(const Result& result, std::span<const Trial> alone) {
  TextRows rows{
      {"Job", "As run", "Alone", "Without faults", "Alone, without faults", "Single path"}};
  for (const JobResult& job : result.jobs) {
    const JobBaseline& other = job.baseline.value();
    std::vector<std::string>& cells = rows.emplace_back(1, printable(job.name));
    for (const std::optional<Time> time : {job.step_time(), other.alone, other.without_faults,
                                           other.alone_without_faults, other.single_path}) {
      cells.push_back(time ? microseconds(*time) : "never");
    }
  }
  std::string text = "Each job's step time (simulated)\n" + align_columns(rows);
  for (const Trial& trial : alone) text += violations(trial);
  return text;
}

}  // namespace mrc::sim
