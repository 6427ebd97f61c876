// What each rank of a job did, and the answers that follow from it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "sim/job/collective.hpp"
#include "sim/kernel/time.hpp"

namespace mrc::sim {

struct Job;

/// One rank's part in a send, a receive or a collective.
struct Activity {
  static constexpr uint32_t kNone = ~uint32_t{0};

  uint32_t operation = 0;
  uint32_t iteration = 0;
  Time start = 0;
  Time finish = kNever;
  /// The rank's activity whose end led to this one's start, with only compute between them.
  uint32_t cause = kNone;
  /// Of a send, its receiver. Of a receive that had to wait, its sender. Of a collective, the rank
  /// to which slices took longest.
  uint32_t peer = kNone;
  uint32_t message = 0;  ///< Of a receive: how many of that sender's had come before.
  double backlog = 0;    ///< Of a collective: the times of those slices, added together.
};

struct RankRecord {
  struct Interval {
    Time start = 0;
    Time finish = 0;
  };

  Time finish = kNever;
  uint32_t cause = Activity::kNone;  ///< Of its finish.
  std::vector<Time> iteration_ends;
  std::vector<Interval> computing;  ///< They neither overlap nor touch.
  std::vector<Activity> activities;
  uint64_t bytes = 0;  ///< Sent.
  uint64_t fabric_bytes = 0;

  auto fields() {
    return std::tie(finish, cause, iteration_ends, computing, activities, bytes, fabric_bytes);
  }
  [[nodiscard]] Time compute_time() const;
};

struct CollectiveResult {
  Collective kind{};
  uint32_t ranks = 0;
  uint64_t size = 0;
  std::string node;  ///< As its first rank calls it.
  uint32_t first_rank = 0;
  uint32_t iteration = 0;
  /// From when the last rank with something to send had begun it, until all had finished.
  Time start = 0;
  Time time = 0;

  // In 10^9 bytes a second.
  [[nodiscard]] double algorithm_bandwidth() const;
  [[nodiscard]] double bus_bandwidth() const {
    return algorithm_bandwidth() * bus_factor(kind, ranks);
  }
};

/// The chain of compute and transfers, across the ranks, that ended when the job did.
struct CriticalPath {
  struct Flow {
    uint32_t from = 0;  ///< Ranks.
    uint32_t to = 0;
    Time time = 0;
  };

  Time compute = 0;
  Time network = 0;
  uint32_t rank = 0;  ///< That holds the most of it, in computing and in sending.
  Time rank_time = 0;
  std::optional<Flow> flow;  ///< That holds the most of it.
};

/// A job's step time in other runs. Each is absent if it did not finish there.
struct JobBaseline {
  std::optional<Time> alone, without_faults, alone_without_faults, single_path;
};

struct JobResult {
  std::string name;
  std::string status = "unfinished";    ///< Or "ok" or a verbs status.
  std::optional<uint32_t> failed_rank;  ///< That met the verbs status.
  std::vector<uint32_t> hosts;          ///< By rank.
  double scale = 1;
  Time start = 0;
  std::vector<Time> iteration_ends;  ///< Of those that every rank finished.
  uint64_t bytes = 0;
  uint64_t fabric_bytes = 0;
  std::vector<CollectiveResult> collectives;  ///< That finished, in the order of their starts.
  std::vector<RankRecord> ranks;

  // These need a job that finished.
  std::optional<Time> finish;
  uint32_t slowest_rank = 0;
  CriticalPath critical_path;
  std::optional<JobBaseline> baseline;

  /// The mean over the iterations.
  [[nodiscard]] std::optional<Time> step_time() const;
  /// The time for which a rank that finished computed nothing, and so waited for the network.
  [[nodiscard]] std::optional<Time> exposed(uint32_t rank) const;
  /// The slowest rank's.
  [[nodiscard]] std::optional<Time> exposed() const {
    return finish ? exposed(slowest_rank) : std::nullopt;
  }
  /// One for each kind, number of ranks and size, with its mean time; and how many there were.
  [[nodiscard]] std::vector<std::pair<CollectiveResult, uint64_t>> mean_collectives() const;
};

/// `records` has one for each rank.
JobResult make_job_result(const Job& job, std::vector<RankRecord> records);

}  // namespace mrc::sim
