#include "sim/report/job_summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/job/job.hpp"
#include "sim/kernel/text.hpp"
#include "sim/output/text_table.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kCollectiveRows = 40;

std::string job_row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<12}{}\n", label, text);
}

double percent_of(Time part, Time whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

std::string job_setting_rows(const JobSettings& settings, const JobResult& result) {
  const Pipelining& pipelining = settings.pipelining;
  const size_t ranks = settings.hosts.size();
  std::string text =
      job_row("Job", fmt::format("{}: {} rank{}, {} iteration{}, {} sent", printable(settings.name),
                                 ranks, ranks == 1 ? "" : "s", settings.iterations,
                                 settings.iterations == 1 ? "" : "s", format_size(result.bytes)));
  if (settings.scale != 1) {
    text += job_row("Scaled", fmt::format("by job.scale, every size and compute time is 1/{} of "
                                          "the job's own; latencies are not scaled",
                                          settings.scale));
  }
  if (pipelining.ranks_per_node != 1) {
    text +=
        job_row("Nodes", fmt::format("{} of {} ranks, with {:.4g} GB/s inside; {} crossed the "
                                     "fabric",
                                     ranks / pipelining.ranks_per_node, pipelining.ranks_per_node,
                                     settings.node_rate / 1e9, format_size(result.fabric_bytes)));
  }
  return text;
}

std::string step_row(const JobResult& result) {
  std::vector<Time> steps;
  steps.reserve(result.iteration_ends.size());
  Time last = result.start;
  for (const Time end : result.iteration_ends) steps.push_back(end - std::exchange(last, end));
  std::string text = format_time(result.step_time().value());
  if (steps.size() > 1) {
    text += fmt::format(" on average, from {} to {}", format_time(std::ranges::min(steps)),
                        format_time(std::ranges::max(steps)));
  }
  return job_row("Step time", text);
}

std::string answer_rows(const JobResult& result) {
  if (!result.finish) {
    const std::string where =
        result.failed_rank ? " at " + rank_name(result, *result.failed_rank) : "";
    return job_row("Not done", fmt::format("{}{}, after {} whole iterations", result.status, where,
                                           result.iteration_ends.size()));
  }
  const Time whole = *result.finish - result.start;
  const Time exposed = result.exposed().value();
  const CriticalPath& path = result.critical_path;
  std::string text =
      step_row(result) +
      job_row("Exposed",
              fmt::format("{} a step, or {:.1f}%, in which the slowest, {}, waited for the network",
                          format_time(exposed / std::ssize(result.iteration_ends)),
                          percent_of(exposed, whole), rank_name(result, result.slowest_rank))) +
      job_row("Waited for",
              fmt::format("{}, for {:.1f}% of the critical path", rank_name(result, path.rank),
                          percent_of(path.rank_time, whole)));
  if (!path.flow) return text;
  return text +
         job_row("",
                 fmt::format("the flow from {} to {}, for {:.1f}%; all flows hold {:.1f}%",
                             rank_name(result, path.flow->from), rank_name(result, path.flow->to),
                             percent_of(path.flow->time, whole), percent_of(path.network, whole)));
}

std::string collective_table(const JobResult& result) {
  auto means = result.mean_collectives();
  if (means.empty()) return "";
  const size_t kinds = means.size();
  if (kinds > kCollectiveRows) {
    std::ranges::stable_sort(means, std::greater{},
                             [](const auto& each) { return each.first.time * each.second; });
    means.resize(kCollectiveRows);
  }
  TextRows rows{{"Collective", "ranks", "calls", "size", "time", "algbw", "busbw"},
                {"", "", "", "(B)", "(us)", "(GB/s)", "(GB/s)"}};
  for (const auto& [mean, count] : means) {
    // Two decimals, as nccl-tests has, would say little of a gigabit link.
    const int decimals = mean.algorithm_bandwidth() < 1 ? 4 : 2;
    rows.push_back({std::string{name_of(mean.kind)}, std::to_string(mean.ranks),
                    std::to_string(count), std::to_string(mean.size),
                    fmt::format("{:.2f}", static_cast<double>(mean.time) / kMicrosecond),
                    fmt::format("{:.{}f}", mean.algorithm_bandwidth(), decimals),
                    fmt::format("{:.{}f}", mean.bus_bandwidth(), decimals)});
  }
  if (kinds == means.size()) return align_columns(rows);
  return align_columns(rows) +
         fmt::format("  and {} more that took less time; --json has them all\n",
                     kinds - means.size());
}

}  // namespace

std::string rank_name(const JobResult& result, uint32_t rank) {
  return fmt::format("rank {} (host {})", rank, result.hosts.at(rank));
}

std::string summarize_job(const Job& job, const JobResult& result) {
  return job_setting_rows(job.settings, result) + answer_rows(result) + collective_table(result);
}

}  // namespace mrc::sim
