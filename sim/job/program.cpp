#include "sim/job/program.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "sim/job/limits.hpp"
#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kCycleShown = 5;

/// A depth-first search without recursion, as a chain may be millions long.
class TopologicalSort {
 public:
  explicit TopologicalSort(Program& program)
      : program_{&program}, marks_(program.operations.size()) {}

  /// Puts an operation in order after all that it waits for. Returns a cycle if it meets one.
  std::vector<uint32_t> place(uint32_t first) {
    if (marks_[first] == Mark::kUnseen) enter(first);
    while (!path_.empty()) {
      auto& [operation, next] = path_.back();
      const std::span<const uint32_t> moments = program_->prerequisites[operation];
      if (next == moments.size()) {
        marks_[operation] = Mark::kPlaced;
        program_->order.push_back(operation);
        path_.pop_back();
        continue;
      }
      const uint32_t before = moments[next++] / 2;
      if (marks_[before] == Mark::kOnPath) return path_from(before);
      if (marks_[before] == Mark::kUnseen) enter(before);
    }
    return {};
  }

 private:
  enum class Mark : uint8_t { kUnseen, kOnPath, kPlaced };

  void enter(uint32_t operation) {
    marks_[operation] = Mark::kOnPath;
    path_.emplace_back(operation, 0);
  }

  [[nodiscard]] std::vector<uint32_t> path_from(uint32_t start) const {
    std::vector<uint32_t> cycle;
    for (const auto& [operation, next] : path_) {
      if (operation == start || !cycle.empty()) cycle.push_back(operation);
    }
    return cycle;
  }

  Program* program_;
  std::vector<Mark> marks_;
  std::vector<std::pair<uint32_t, uint32_t>> path_;  // With the next prerequisite of each.
};

}  // namespace

Adjacency::Adjacency(size_t keys, std::span<const Dependency> dependencies,
                     uint32_t Dependency::*key, uint32_t Dependency::*item)
    : first_(keys + 1), items_(dependencies.size()) {
  for (const Dependency& dependency : dependencies) ++first_[dependency.*key];
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  for (size_t left = dependencies.size(); left != 0; --left) {
    const Dependency& dependency = dependencies[left - 1];
    items_[--first_[dependency.*key]] = dependency.*item;
  }
}

std::vector<uint32_t> Program::try_to_link(std::span<const Dependency> dependencies) {
  prerequisites = {operations.size(), dependencies, &Dependency::after, &Dependency::moment};
  dependents = {2 * operations.size(), dependencies, &Dependency::moment, &Dependency::after};
  order.clear();
  order.reserve(operations.size());
  TopologicalSort sort{*this};
  for (const bool collectives : {true, false}) {
    for (uint32_t index = 0; index < operations.size(); ++index) {
      if ((operations[index].kind == Operation::Kind::kCollective) != collectives) continue;
      if (std::vector<uint32_t> cycle = sort.place(index); !cycle.empty()) return cycle;
    }
  }
  return {};
}

void Program::link(std::span<const Dependency> dependencies, uint32_t rank) {
  const std::vector<uint32_t> cycle = try_to_link(dependencies);
  if (cycle.empty()) return;
  std::string chain;
  for (size_t index = 1; index < std::min(cycle.size(), kCycleShown); ++index) {
    chain += fmt::format("{}, which waits for ", label(operations[cycle[index]]));
  }
  if (cycle.size() > kCycleShown) {
    chain += fmt::format("{} more, and so for ", cycle.size() - kCycleShown);
  }
  refuse(operations[cycle.front()], rank,
         fmt::format("a cycle of dependencies: it waits for {}{}", chain,
                     cycle.size() == 1 ? "itself" : "it"));
}

uint32_t Program::add_name(std::string_view name) {
  if (name.empty()) return 0;
  const auto start = static_cast<uint32_t>(names.size());
  names.append(name).push_back('\0');
  return start;
}

std::string Program::label(const Operation& operation) const {
  const std::string_view name = name_of(operation);
  if (format == Format::kSteps) return fmt::format("step {}", operation.origin);
  if (format == Format::kGoal) {
    if (name.empty()) return fmt::format("the node on line {}", operation.origin);
    return fmt::format("node {}", name);
  }
  if (name.empty()) return fmt::format("node {}", operation.origin);
  return fmt::format("node {} \"{}\"", operation.origin, name);
}

std::string Program::locate(const Operation& operation, uint32_t rank) const {
  const std::string line = format == Format::kGoal ? fmt::format(":{}", operation.origin) : "";
  return fmt::format("{}{}: rank {}, {}", source, line, rank, label(operation));
}

void Program::refuse(const Operation& operation, uint32_t rank, std::string_view cause) const {
  throw InputError{fmt::format("{}: {}", locate(operation, rank), cause)};
}

bool Program::has(Operation::Kind kind) const {
  return std::ranges::find(operations, kind, &Operation::kind) != operations.end();
}

void GraphBudget::add_node(const Program& program, uint32_t rank) {
  if (++nodes_ <= job_limits::kNodes) return;
  throw InputError{fmt::format("{}: rank {}: the limit is {} nodes in all of a job's files",
                               program.source, rank, job_limits::kNodes)};
}

void GraphBudget::add_dependency(const Program& program, uint32_t rank) {
  if (++dependencies_ <= job_limits::kDependencies) return;
  throw InputError{fmt::format("{}: rank {}: the limit is {} dependencies in all of a job's files",
                               program.source, rank, job_limits::kDependencies)};
}

}  // namespace mrc::sim
