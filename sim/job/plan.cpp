#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "sim/job/groups.hpp"
#include "sim/job/job.hpp"
#include "sim/job/limits.hpp"
#include "sim/job/rehearsal.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

/// Pipes are planned once for a vector this long, and their shares of it serve for every size.
constexpr uint64_t kNominalBytes = uint64_t{1} << 50;
/// Up to this many peers each have a whole staging buffer for their messages.
constexpr uint32_t kMessageBuffers = 8;

void check_node_count(const Job& job) {
  uint64_t nodes = 0;
  for (uint32_t rank = 0; rank < job.graph.ranks; ++rank) {
    nodes += job.graph.program(rank).operations.size();
  }
  const std::string& source = job.graph.programs.front().source;
  if (nodes == 0) throw InputError{fmt::format("{}: no rank has any node", source)};
  if (nodes > job_limits::kNodesOnRanks) {
    throw InputError{fmt::format("{}: on {} ranks it makes {} nodes, and the limit is {}", source,
                                 job.graph.ranks, nodes, job_limits::kNodesOnRanks)};
  }
  if (nodes * job.settings.iterations > job_limits::kNodesRun) {
    throw InputError{fmt::format("{}: {} iterations of {} nodes pass the limit of {} in all",
                                 source, job.settings.iterations, nodes, job_limits::kNodesRun)};
  }
}

void check_peers(const JobGraph& graph) {
  using enum Operation::Kind;
  for (uint32_t index = 0; index < graph.programs.size(); ++index) {
    const Program& program = graph.programs[index];
    for (const Operation& operation : program.operations) {
      const bool has_peer = operation.kind == kSend ||
                            (operation.kind == kReceive && operation.peer != Operation::kAny);
      if (!has_peer || operation.peer < graph.ranks) continue;
      program.refuse(operation, index + graph.model_rank,
                     fmt::format("its peer is rank {}, and the ranks are 0 to {}", operation.peer,
                                 graph.ranks - 1));
    }
  }
}

// Sizes round up, so that what had any bytes keeps one.
void apply_scale(JobGraph& graph, double scale) {
  for (Program& program : graph.programs) {
    for (Operation& operation : program.operations) {
      const long double amount = static_cast<long double>(operation.amount) / scale;
      operation.amount = static_cast<uint64_t>(
          operation.kind == Operation::Kind::kCompute ? std::round(amount) : std::ceil(amount));
    }
  }
}

class ChannelPlanner {
 public:
  explicit ChannelPlanner(Job& job) : job_{&job}, settings_{&job.settings} {}

  void add(uint32_t rank) {
    std::map<std::pair<uint32_t, Collective>, double> fabric_shares;
    for (const Operation& operation : job_->graph.program(rank).operations) {
      double share = 0;
      if (operation.kind == Operation::Kind::kSend) {
        share = add_message(rank, job_->graph.peer(operation, rank));
      } else if (operation.kind == Operation::Kind::kCollective) {
        const auto [known, is_new] =
            fabric_shares.try_emplace({operation.peer, operation.collective});
        if (is_new) known->second = add_collective(rank, operation);
        share = known->second;
      }
      job_->fabric_bytes += share * static_cast<double>(operation.amount) * settings_->iterations;
    }
  }

  void finish() {
    size_message_channels();
    for (auto& [key, channel] : channels_) {
      RankPlan& sender = job_->ranks[channel.from];
      RankPlan& receiver = job_->ranks[channel.to];
      const uint64_t slice = settings_->pipelining.slice_bytes;
      channel.send_offset = sender.send_bytes;
      channel.receive_offset = receiver.receive_bytes;
      sender.send_bytes += slice * channel.send_slots();
      receiver.receive_bytes += slice * channel.slots;
      sender.channels.push_back(static_cast<uint32_t>(job_->channels.size()));
      receiver.channels.push_back(sender.channels.back());
      job_->channels.push_back(channel);
      if (channel.in_node) continue;
      sender.peers.push_back(channel.to);
      receiver.peers.push_back(channel.from);
    }
    for (RankPlan& rank : job_->ranks) {
      const std::set<uint32_t> peers{rank.peers.begin(), rank.peers.end()};
      rank.peers.assign(peers.begin(), peers.end());
    }
  }

 private:
  Channel& channel_for(uint32_t from, uint32_t to, uint32_t lane) {
    const Channel fresh{from, to, lane, settings_->pipelining.same_node(from, to)};
    return channels_.try_emplace({from, to, lane}, fresh).first->second;
  }

  // Both return the share of the operation's size that this rank sends over the fabric.

  double add_message(uint32_t from, uint32_t to) {
    if (from == to) return 0;
    Channel& channel = channel_for(from, to, Channel::kMessageLane);
    ++channel.messages;
    return channel.in_node ? 0 : 1;
  }

  double add_collective(uint32_t rank, const Operation& operation) {
    RankPlan::Membership& membership = job_->ranks[rank].memberships[operation.peer];
    double on_fabric = 0;
    double in_node = 0;
    for (const Pipe& pipe :
         pipes_of(operation.collective, kNominalBytes, job_->groups[membership.group].ranks, rank,
                  settings_->pipelining)) {
      if (!pipe.to) continue;
      Channel& channel = channel_for(rank, *pipe.to, job_->lane_of(pipe, rank, *pipe.to));
      channel.slots = std::max(channel.slots, pipe.slots);
      (channel.in_node ? in_node : on_fabric) +=
          static_cast<double>(pipe.bytes_sent()) / kNominalBytes;
    }
    membership.time_per_byte.at(static_cast<size_t>(operation.collective)) =
        kSecond * std::max(on_fabric / settings_->nic_rate, in_node / settings_->node_rate);
    return on_fabric;
  }

  void size_message_channels() {
    std::vector<uint32_t> receivers(job_->graph.ranks);
    std::vector<uint32_t> senders(job_->graph.ranks);
    for (const auto& [key, channel] : channels_) {
      if (channel.lane != Channel::kMessageLane) continue;
      ++receivers[channel.from];
      ++senders[channel.to];
    }
    for (auto& [key, channel] : channels_) {
      if (channel.lane != Channel::kMessageLane) continue;
      channel.slots = settings_->pipelining.shared_slots(
          std::max(receivers[channel.from], senders[channel.to]), kMessageBuffers);
    }
  }

  Job* job_;
  const JobSettings* settings_;
  std::map<std::tuple<uint32_t, uint32_t, uint32_t>, Channel> channels_;
};

/// The longer of a rank's longest path and its busiest stream, in one iteration.
double least_iteration(const Job& job, uint32_t rank) {
  const Program& program = job.graph.program(rank);
  std::vector<double> moments(2 * program.operations.size());
  std::vector<double> streams(program.streams);
  double longest = 0;
  double total = 0;
  for (const uint32_t index : program.order) {
    const Operation& operation = program.operations[index];
    const double time = job.least_time(operation, rank);
    double& start = moments[Dependency::start_of(index)];
    for (const uint32_t moment : program.prerequisites[index]) {
      start = std::max(start, moments[moment]);
    }
    moments[Dependency::finish_of(index)] = start + time;
    if (operation.stream != Operation::kNoStream &&
        (operation.kind != Operation::Kind::kSend || program.sends_hold_streams)) {
      streams[operation.stream] += time;
    }
    longest = std::max({longest, start + time, streams[operation.stream]});
    total += time;
    if (total * job.settings.iterations > static_cast<double>(job_limits::kBusyTime)) {
      program.refuse(operation, rank,
                     fmt::format("by here the rank's work, in all iterations, passes the limit of "
                                 "{}; job.scale shrinks it",
                                 format_time(job_limits::kBusyTime)));
    }
  }
  return longest;
}

}  // namespace

std::optional<uint32_t> Job::find_channel(uint32_t from, uint32_t to, uint32_t lane) const {
  const auto key_of = [](const Channel& each) { return std::tuple{each.from, each.to, each.lane}; };
  const std::tuple wanted{from, to, lane};
  const auto found = std::ranges::lower_bound(channels, wanted, {}, key_of);
  if (found == channels.end() || key_of(*found) != wanted) return std::nullopt;
  return static_cast<uint32_t>(found - channels.begin());
}

double Job::least_time(const Operation& operation, uint32_t rank) const {
  const auto amount = static_cast<double>(operation.amount);
  if (operation.kind == Operation::Kind::kCompute) return amount;
  if (operation.kind == Operation::Kind::kCollective) {
    const RankPlan::Membership& membership = ranks[rank].memberships[operation.peer];
    return amount * membership.time_per_byte.at(static_cast<size_t>(operation.collective));
  }
  const uint32_t peer = graph.peer(operation, rank);
  if (operation.kind == Operation::Kind::kReceive || peer == rank) return 0;
  const bool in_node = settings.pipelining.same_node(rank, peer);
  return amount * kSecond / (in_node ? settings.node_rate : settings.nic_rate);
}

std::shared_ptr<const Job> plan_job(JobSettings settings, JobGraph graph) {
  auto job = std::make_shared<Job>(Job{.settings = std::move(settings), .graph = std::move(graph)});
  const uint32_t ranks = job->graph.ranks;
  job->ranks.resize(ranks);
  check_node_count(*job);
  check_peers(job->graph);
  match_collectives(*job);
  apply_scale(job->graph, job->settings.scale);

  ChannelPlanner planner{*job};
  for (uint32_t rank = 0; rank < ranks; ++rank) planner.add(rank);
  planner.finish();
  double least = 0;
  for (uint32_t rank = 0; rank < ranks; ++rank)
    least = std::max(least, least_iteration(*job, rank));
  job->ideal = job->settings.start + static_cast<Time>(least * job->settings.iterations);
  rehearse(*job);
  return job;
}

}  // namespace mrc::sim
