// Times are in microseconds.
#include "sim/report/page/job_data.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "sim/job/job.hpp"
#include "sim/report/job_summary.hpp"

namespace mrc::sim {
namespace {

using nlohmann::ordered_json;

constexpr size_t kTimelineRows = 64;  // Of one job.
/// What is shorter than this share of the timeline is merged with its neighbours.
constexpr Time kTimelineCells = 2000;

double in_microseconds(Time time) {
  return std::round(static_cast<double>(time) / kNanosecond) / 1e3;
}

ordered_json in_microseconds(std::optional<Time> time) {
  return time ? ordered_json(in_microseconds(*time)) : ordered_json();
}

/// Each is a start, a finish, and the share of that time in which the rank computed.
ordered_json compute_spans(const RankRecord& record, Time cell) {
  ordered_json spans = ordered_json::array();
  for (auto next = record.computing.begin(); next != record.computing.end();) {
    const Time start = next->start;
    Time finish = 0;
    Time busy = 0;
    do {
      finish = next->finish;
      busy += next->finish - next->start;
      ++next;
    } while (next != record.computing.end() && next->finish - start < cell);
    const double share = static_cast<double>(busy) / static_cast<double>(finish - start);
    spans.push_back(
        {in_microseconds(start), in_microseconds(finish), std::round(100 * share) / 100});
  }
  return spans;
}

/// Each is a start, a finish, a kind and a name. Of those that start together, the longest stays.
ordered_json transfer_spans(const Program& program, const RankRecord& record, Time cell, Time end) {
  std::map<Time, const Activity*> by_cell;
  for (const Activity& activity : record.activities) {
    const Activity*& kept = by_cell[activity.start / cell];
    if (kept == nullptr || activity.finish > kept->finish) kept = &activity;
  }
  ordered_json spans = ordered_json::array();
  for (const auto& [place, activity] : by_cell) {
    const Operation& operation = program.operations[activity->operation];
    std::string_view kind = operation.kind == Operation::Kind::kSend ? "send" : "receive";
    if (operation.kind == Operation::Kind::kCollective) kind = name_of(operation.collective);
    spans.push_back({in_microseconds(activity->start),
                     in_microseconds(std::min(activity->finish, end)), kind,
                     program.label(operation)});
  }
  return spans;
}

/// Evenly spaced, and those that the answers name.
std::vector<uint32_t> ranks_to_draw(const JobResult& job) {
  const size_t spacing = (job.ranks.size() + kTimelineRows - 1) / kTimelineRows;
  std::vector<uint32_t> ranks;
  for (uint32_t rank = 0; rank < job.ranks.size(); ++rank) {
    if (rank % spacing == 0 || rank == job.slowest_rank || rank == job.critical_path.rank) {
      ranks.push_back(rank);
    }
  }
  return ranks;
}

ordered_json job_entry(const Job& plan, const JobResult& job, Time end) {
  const auto& flow = job.critical_path.flow;
  ordered_json entry{
      {"name", job.name},
      {"status", job.status},
      {"ranks", job.ranks.size()},
      {"iterations", plan.settings.iterations},
      {"scale", job.scale},
      {"start", in_microseconds(job.start)},
      {"step", in_microseconds(job.step_time())},
      {"exposed", in_microseconds(job.exposed())},
      {"waited_rank", job.finish ? rank_name(job, job.critical_path.rank) : "–"},
      {"waited_flow", flow ? rank_name(job, flow->from) + " → " + rank_name(job, flow->to) : "–"},
      {"collectives", ordered_json::array()}};
  if (job.baseline) {
    entry["baseline"] = {in_microseconds(job.baseline->alone),
                         in_microseconds(job.baseline->without_faults),
                         in_microseconds(job.baseline->single_path)};
  }
  for (const auto& [mean, count] : job.mean_collectives()) {
    entry["collectives"].push_back({{"kind", name_of(mean.kind)},
                                    {"ranks", mean.ranks},
                                    {"calls", count},
                                    {"size", mean.size},
                                    {"time", in_microseconds(mean.time)},
                                    {"algbw", mean.algorithm_bandwidth()},
                                    {"busbw", mean.bus_bandwidth()}});
  }
  const Time cell = std::max<Time>(end / kTimelineCells, 1);
  for (const uint32_t rank : ranks_to_draw(job)) {
    const RankRecord& record = job.ranks[rank];
    entry["rows"].push_back(
        {{"rank", rank},
         {"host", job.hosts[rank]},
         {"finish", in_microseconds(std::min(record.finish, end))},
         {"compute", compute_spans(record, cell)},
         {"transfers", transfer_spans(plan.graph.program(rank), record, cell, end)}});
  }
  return entry;
}

}  // namespace

ordered_json job_page_data(const Scenario& scenario, const Result& result, Time end) {
  ordered_json list = ordered_json::array();
  for (size_t index = 0; index < result.jobs.size(); ++index) {
    list.push_back(job_entry(*scenario.jobs.at(index), result.jobs[index], end));
  }
  return list;
}

}  // namespace mrc::sim
