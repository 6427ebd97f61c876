// A training job, checked and planned. Every process of a run works out the same.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "sim/job/program.hpp"
#include "sim/kernel/time.hpp"

namespace mrc::sim {

struct JobSettings {
  std::string name;
  std::vector<uint32_t> hosts;  ///< By rank.
  Time start = 0;
  uint32_t iterations = 1;
  double scale = 1;
  Pipelining pipelining;
  // Bytes a second, each way: of a NIC's payload at best, and of a rank inside its node.
  double nic_rate = 100e9;
  double node_rate = 450e9;
  Time node_latency = kMicrosecond;
};

/// A staging buffer at one rank, which another fills with slices in order.
struct Channel {
  /// Messages have a lane of their own, since a collective's slices may have to wait.
  /// The others are 0, except that each ring has one inside a node.
  static constexpr uint32_t kMessageLane = ~uint32_t{0};

  uint32_t from = 0;
  uint32_t to = 0;
  uint32_t lane = 0;
  bool in_node = false;
  uint32_t slots = 0;
  uint64_t messages = 0;  ///< In each iteration.
  // In the two ranks' staging memory.
  uint64_t send_offset = 0;
  uint64_t receive_offset = 0;

  /// Slices under way at once. With more, credits on the same QP would wait too long behind them.
  [[nodiscard]] uint32_t send_slots() const { return slots / 2; }
  [[nodiscard]] uint32_t credit_batch() const { return slots < 32 ? 2 : slots / 16; }
};

struct RankPlan {
  struct Membership {
    uint32_t group = 0;  ///< In `Job::groups`.
    /// The least that sending its part takes, by the kind of collective.
    std::array<double, kCollectiveNames.size()> time_per_byte{};
  };

  std::vector<Membership> memberships;  ///< For each of its program's groups.
  /// Its sends and collectives in an order that cannot deadlock, if it has collectives. A
  /// collective starts only when all before it here have finished.
  std::vector<uint32_t> turns;
  std::vector<uint32_t> channels;  ///< To it and from it.
  std::vector<uint32_t> peers;     ///< That it reaches over the fabric, in rising order.
  uint64_t send_bytes = 0;         ///< Of its staging memory.
  uint64_t receive_bytes = 0;
};

struct Job {
  JobSettings settings;
  JobGraph graph;  ///< After `scale`.
  std::vector<ProcessGroup> groups;
  std::vector<Channel> channels;  ///< In the order of sender, receiver and lane.
  std::vector<RankPlan> ranks;
  double fabric_bytes = 0;  ///< About what it will send over the fabric.
  Time ideal = 0;           ///< No fabric lets it finish sooner.

  [[nodiscard]] std::optional<uint32_t> find_channel(uint32_t from, uint32_t to,
                                                     uint32_t lane) const;
  [[nodiscard]] uint32_t lane_of(const Pipe& pipe, uint32_t from, uint32_t to) const {
    return settings.pipelining.same_node(from, to) ? pipe.ring : 0;
  }
  /// The index in `groups` of a collective's.
  [[nodiscard]] uint32_t group_of(const Operation& operation, uint32_t rank) const {
    return ranks[rank].memberships[operation.peer].group;
  }
  /// In picoseconds, on a network with no latency.
  [[nodiscard]] double least_time(const Operation& operation, uint32_t rank) const;
};

/// Throws InputError, naming the rank and the node, unless the job can run to its end.
std::shared_ptr<const Job> plan_job(JobSettings settings, JobGraph graph);

}  // namespace mrc::sim
