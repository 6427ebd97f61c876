#include "sim/job/read/steps.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mrc::sim {
namespace {

uint32_t add_step_group(Program& program, const JobStep& step, uint32_t ranks) {
  const uint32_t members = step.group.value_or(ranks / step.stride);
  ProcessGroup group{.name = fmt::format("{} by {}", members, step.stride)};
  for (uint32_t member = 0; member < members; ++member) group.ranks.push_back(member * step.stride);
  const auto index = std::ranges::find(program.groups, group) - program.groups.begin();
  if (index == std::ssize(program.groups)) program.groups.push_back(std::move(group));
  return static_cast<uint32_t>(index);
}

}  // namespace

JobGraph graph_of_steps(std::span<const JobStep> steps, uint32_t ranks, std::string source) {
  constexpr uint16_t kComputing = 1;
  constexpr uint16_t kCommunicating = 2;
  Program program{.source = std::move(source), .streams = kCommunicating + 1};
  std::vector<Dependency> dependencies;
  std::optional<uint32_t> awaited;
  std::optional<uint32_t> last_collective;
  for (uint32_t index = 0; index < steps.size(); ++index) {
    const JobStep& step = steps[index];
    Operation operation{
        .amount = static_cast<uint64_t>(step.compute), .origin = index, .stream = kComputing};
    if (awaited) dependencies.push_back({Dependency::finish_of(*awaited), index});
    if (step.collective) {
      operation = {.amount = step.size,
                   .origin = index,
                   .peer = add_step_group(program, step, ranks),
                   .stream = kCommunicating,
                   .kind = Operation::Kind::kCollective,
                   .collective = *step.collective};
      if (last_collective) dependencies.push_back({Dependency::finish_of(*last_collective), index});
      last_collective = index;
    }
    if (!step.overlap) awaited = index;
    program.operations.push_back(operation);
  }
  program.link(dependencies, 0);
  JobGraph graph{.ranks = ranks};
  graph.programs.push_back(std::move(program));
  return graph;
}

}  // namespace mrc::sim
