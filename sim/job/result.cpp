#include "sim/job/result.hpp"

#include <algorithm>
#include <map>

#include "sim/job/job.hpp"

namespace mrc::sim {
namespace {

/// Joins up the ranks' records.
class JobHistory {
 public:
  JobHistory(const Job& job, const std::vector<RankRecord>& records)
      : job_{&job}, records_{&records} {
    for (uint32_t rank = 0; rank < records.size(); ++rank) {
      for (const Activity& activity : records[rank].activities) {
        const Part part{rank, &activity};
        if (kind_of(part) == Operation::Kind::kCollective) parts_[key_of(part)].push_back(part);
        if (kind_of(part) == Operation::Kind::kSend) sends_[{rank, activity.peer}].push_back(part);
      }
    }
  }

  [[nodiscard]] std::vector<CollectiveResult> collectives() const {
    std::vector<CollectiveResult> all;
    for (const auto& [key, parts] : parts_) {
      const Operation& operation = operation_of(parts.front());
      const auto [rank, first] = parts.front();
      Time finish = 0;
      Time start = kNever;
      Time last_sender = 0;
      for (const auto& [member, activity] : parts) {
        finish = std::max(finish, activity->finish);
        start = std::min(start, activity->start);
        if (activity->peer != Activity::kNone) last_sender = std::max(last_sender, activity->start);
      }
      const size_t ranks = job_->groups[job_->group_of(operation, rank)].ranks.size();
      if (finish == kNever || parts.size() != ranks) continue;
      // A gather's early senders need not wait for its last, so part of it may be over by then.
      if (operation.collective != Collective::kGather) start = std::max(start, last_sender);
      all.push_back({.kind = operation.collective,
                     .ranks = static_cast<uint32_t>(ranks),
                     .size = operation.amount,
                     .node = job_->graph.program(rank).label(operation),
                     .first_rank = rank,
                     .iteration = first->iteration,
                     .start = start,
                     .time = finish - start});
    }
    std::ranges::stable_sort(all, {}, &CollectiveResult::start);
    return all;
  }

  /// Walks back from a rank's finish, changing ranks wherever one waited for another.
  [[nodiscard]] CriticalPath critical_path(uint32_t rank) const {
    std::vector<Time> by_rank(records_->size());
    std::map<std::pair<uint32_t, uint32_t>, Time> by_flow;
    CriticalPath path;
    Time time = (*records_)[rank].finish;
    for (uint32_t cause = (*records_)[rank].cause;;) {
      const Activity* ended =
          cause == Activity::kNone ? nullptr : &(*records_)[rank].activities[cause];
      const Time computed = time - (ended == nullptr ? job_->settings.start : ended->finish);
      by_rank[rank] += computed;
      path.compute += computed;
      if (ended == nullptr) break;

      const auto [origin, flow] = explain({rank, ended});
      if (flow) {
        const Time waited = ended->finish - origin.activity->start;
        by_flow[*flow] += waited;
        by_rank[flow->first] += waited;
        path.network += waited;
      }
      rank = origin.rank;
      time = origin.activity->start;
      cause = origin.activity->cause;
    }
    const auto most = std::ranges::max_element(by_rank);
    path.rank = static_cast<uint32_t>(most - by_rank.begin());
    path.rank_time = *most;
    for (const auto& [ends, waited] : by_flow) {
      if (waited > (path.flow ? path.flow->time : 0)) path.flow = {ends.first, ends.second, waited};
    }
    return path;
  }

 private:
  struct Part {
    uint32_t rank = 0;
    const Activity* activity = nullptr;
  };
  /// The activity whose start let another end, and the flow that took the time between.
  struct Explanation {
    Part origin;
    std::optional<std::pair<uint32_t, uint32_t>> flow;
  };
  using Key = std::tuple<uint32_t, uint32_t, uint32_t>;  // Iteration, group, and number in that.

  [[nodiscard]] const Operation& operation_of(const Part& part) const {
    return job_->graph.program(part.rank).operations[part.activity->operation];
  }
  [[nodiscard]] Operation::Kind kind_of(const Part& part) const { return operation_of(part).kind; }
  [[nodiscard]] Key key_of(const Part& part) const {
    const Operation& operation = operation_of(part);
    return {part.activity->iteration, job_->group_of(operation, part.rank), operation.tag};
  }

  [[nodiscard]] Explanation explain(const Part& part) const {
    const Activity& activity = *part.activity;
    if (kind_of(part) == Operation::Kind::kCollective) return explain_collective(part);
    if (activity.peer == Activity::kNone) return {part};
    if (kind_of(part) == Operation::Kind::kSend) return {part, {{part.rank, activity.peer}}};
    return {sends_.at({activity.peer, part.rank}).at(activity.message),
            {{activity.peer, part.rank}}};
  }

  // Slices pile up in front of the slowest link, however far that is from the rank that waits.
  [[nodiscard]] Explanation explain_collective(const Part& part) const {
    Explanation explanation{part};
    double most = -1;
    for (const Part& member : parts_.at(key_of(part))) {
      const Activity& activity = *member.activity;
      if (activity.start >= part.activity->finish) continue;
      if (activity.start > explanation.origin.activity->start) explanation.origin = member;
      if (activity.peer == Activity::kNone || activity.backlog <= most) continue;
      most = activity.backlog;
      explanation.flow = {member.rank, activity.peer};
    }
    return explanation;
  }

  const Job* job_;
  const std::vector<RankRecord>* records_;
  std::map<Key, std::vector<Part>> parts_;
  std::map<std::pair<uint32_t, uint32_t>, std::vector<Part>> sends_;  // By sender and receiver.
};

}  // namespace

Time RankRecord::compute_time() const {
  Time total = 0;
  for (const Interval& interval : computing) total += interval.finish - interval.start;
  return total;
}

double CollectiveResult::algorithm_bandwidth() const {
  return time == 0 ? 0 : static_cast<double>(size) * kNanosecond / static_cast<double>(time);
}

std::optional<Time> JobResult::step_time() const {
  if (!finish) return std::nullopt;
  return (*finish - start) / static_cast<Time>(iteration_ends.size());
}

std::optional<Time> JobResult::exposed(uint32_t rank) const {
  const RankRecord& record = ranks.at(rank);
  if (record.finish == kNever) return std::nullopt;
  return record.finish - start - record.compute_time();
}

std::vector<std::pair<CollectiveResult, uint64_t>> JobResult::mean_collectives() const {
  std::vector<std::pair<CollectiveResult, uint64_t>> means;
  std::map<std::tuple<Collective, uint32_t, uint64_t>, size_t> places;
  for (const CollectiveResult& each : collectives) {
    const auto [place, is_new] =
        places.try_emplace({each.kind, each.ranks, each.size}, means.size());
    if (is_new) means.emplace_back(each, 0).first.time = 0;
    means[place->second].first.time += each.time;
    ++means[place->second].second;
  }
  for (auto& [mean, count] : means) mean.time /= static_cast<Time>(count);
  return means;
}

JobResult make_job_result(const Job& job, std::vector<RankRecord> records) {
  const JobSettings& settings = job.settings;
  JobResult result{.name = settings.name,
                   .hosts = settings.hosts,
                   .scale = settings.scale,
                   .start = settings.start,
                   .iteration_ends = std::vector<Time>(settings.iterations),
                   .ranks = std::move(records)};
  std::vector<Time>& ends = result.iteration_ends;
  for (const RankRecord& record : result.ranks) {
    result.bytes += record.bytes;
    result.fabric_bytes += record.fabric_bytes;
    ends.resize(std::min(ends.size(), record.iteration_ends.size()));
    for (size_t index = 0; index < ends.size(); ++index) {
      ends[index] = std::max(ends[index], record.iteration_ends[index]);
    }
  }
  const JobHistory history{job, result.ranks};
  result.collectives = history.collectives();

  // Of ranks that finish together, the one that computed least was the one kept waiting.
  const auto slowest = std::ranges::max_element(result.ranks, {}, [](const RankRecord& record) {
    return std::pair{record.finish, -record.compute_time()};
  });
  if (slowest->finish == kNever) return result;
  result.status = "ok";
  result.finish = slowest->finish;
  result.slowest_rank = static_cast<uint32_t>(slowest - result.ranks.begin());
  result.critical_path = history.critical_path(result.slowest_rank);
  return result;
}

}  // namespace mrc::sim
