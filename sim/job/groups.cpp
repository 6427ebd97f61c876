#include "sim/job/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

std::string describe_group(const ProcessGroup& group) {
  if (group.name.empty()) return "the group of all ranks";
  const std::string ranks = fmt::to_string(fmt::join(group.ranks, ", "));
  return fmt::format("group \"{}\" (ranks {})", printable(group.name), printable(ranks));
}

std::string describe_collective(const Operation& operation) {
  return fmt::format("{} of {} bytes", name_of(operation.collective), operation.amount);
}

class GroupFinder {
 public:
  explicit GroupFinder(Job& job) : job_{&job}, count_{job.graph.ranks} {}

  /// Gives the ranks that run `program` their memberships. `rank` is the one it was written for.
  void add(const Program& program, uint32_t rank) {
    for (uint32_t index = 0; index < program.groups.size(); ++index) {
      ProcessGroup group = program.groups[index];
      const auto refuse = [&](std::string_view cause) {
        const auto user = std::ranges::find_if(program.operations, [&](const Operation& each) {
          return each.kind == Operation::Kind::kCollective && each.peer == index;
        });
        program.refuse(*user, rank, fmt::format("{} {}", describe_group(group), cause));
      };
      if (group.ranks.empty()) {
        group.ranks.resize(count_);
        std::iota(group.ranks.begin(), group.ranks.end(), 0);
      }
      if (job_->graph.shares_program()) {
        if (!tile(group)) refuse(fmt::format("does not repeat evenly over {} ranks", count_));
      } else if (std::ranges::max(group.ranks) >= count_) {
        refuse(fmt::format("reaches beyond the job's {} ranks", count_));
      } else if (std::ranges::count(group.ranks, rank) == 0) {
        refuse("does not hold this rank");
      } else {
        job_->ranks[rank].memberships.push_back({.group = index_of(group)});
      }
    }
  }

 private:
  uint32_t index_of(const ProcessGroup& group) {
    const auto [place, is_new] =
        indices_.try_emplace(group, static_cast<uint32_t>(indices_.size()));
    if (is_new) job_->groups.push_back(group);
    return place->second;
  }

  /// Covers the job with shifted copies of one rank's group, if they fit.
  bool tile(const ProcessGroup& model) {
    const uint32_t lowest = std::ranges::min(model.ranks);
    std::vector<bool> covered(count_);
    for (uint32_t first = 0; first < count_; ++first) {
      if (covered[first]) continue;
      ProcessGroup copy = model;
      for (uint32_t& rank : copy.ranks) {
        if (rank - lowest >= count_ - first) return false;
        rank = rank - lowest + first;
        if (covered[rank]) return false;
        covered[rank] = true;
      }
      const uint32_t index = index_of(copy);
      for (const uint32_t rank : copy.ranks) job_->ranks[rank].memberships.push_back({index});
    }
    return true;
  }

  Job* job_;
  uint32_t count_;
  std::map<ProcessGroup, uint32_t> indices_;
};

/// A program's collectives in each of its groups, in order.
using CollectiveLists = std::vector<std::vector<const Operation*>>;

CollectiveLists number_collectives(Program& program) {
  CollectiveLists lists(program.groups.size());
  for (const uint32_t index : program.order) {
    Operation& operation = program.operations[index];
    if (operation.kind != Operation::Kind::kCollective) continue;
    operation.tag = static_cast<uint32_t>(lists[operation.peer].size());
    lists[operation.peer].push_back(&operation);
  }
  return lists;
}

/// `lists` has the collectives of those ranks that know the group.
void compare_members(const JobGraph& graph, const ProcessGroup& group,
                     std::map<uint32_t, std::vector<const Operation*>>& lists) {
  const auto& [first, model] =
      *std::ranges::max_element(lists, {}, [](const auto& entry) { return entry.second.size(); });
  for (const uint32_t rank : group.ranks) {
    const std::vector<const Operation*>& own = lists[rank];
    for (size_t index = 0; index < own.size(); ++index) {
      const Operation& expected = *model[index];
      if (own[index]->collective == expected.collective && own[index]->amount == expected.amount) {
        continue;
      }
      graph.program(rank).refuse(
          *own[index], rank,
          fmt::format("the ranks disagree on collective {} of {}: here it is {}, but in rank {}, "
                      "{} it is {}",
                      index + 1, describe_group(group), describe_collective(*own[index]), first,
                      graph.program(first).label(expected), describe_collective(expected)));
    }
    if (own.size() == model.size()) continue;
    graph.program(first).refuse(
        *model[own.size()], first,
        fmt::format("the ranks disagree: this is collective {} of {}, but rank {} has {} in {}",
                    own.size() + 1, describe_group(group), rank, own.size(),
                    graph.program(rank).source));
  }
}

}  // namespace

void match_collectives(Job& job) {
  JobGraph& graph = job.graph;
  GroupFinder finder{job};
  if (graph.shares_program()) {
    finder.add(graph.programs.front(), graph.model_rank);
    number_collectives(graph.programs.front());
    return;
  }
  std::map<uint32_t, std::map<uint32_t, std::vector<const Operation*>>> by_group;
  for (uint32_t rank = 0; rank < graph.ranks; ++rank) {
    finder.add(graph.programs[rank], rank);
    CollectiveLists lists = number_collectives(graph.programs[rank]);
    for (size_t index = 0; index < lists.size(); ++index) {
      by_group[job.ranks[rank].memberships[index].group][rank] = std::move(lists[index]);
    }
  }
  for (auto& [group, lists] : by_group) compare_members(graph, job.groups[group], lists);
}

}  // namespace mrc::sim
