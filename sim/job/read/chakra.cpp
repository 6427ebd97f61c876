#include "sim/job/read/chakra.hpp"

#include <fmt/core.h>

#include <charconv>
#include <map>

#include "sim/job/limits.hpp"
#include "sim/job/read/chakra_file.hpp"
#include "sim/kernel/input_error.hpp"
#include "sim/kernel/text.hpp"

namespace mrc::sim {
namespace {

namespace fs = std::filesystem;

/// Takes "llm.3.et.gz" apart into "llm" and 3.
std::optional<std::pair<std::string, uint32_t>> split_trace_name(fs::path name) {
  if (name.extension() == ".gz") name = name.stem();
  if (name.extension() != ".et") return std::nullopt;
  const std::string number = name.stem().extension().string();
  if (number.empty()) return std::nullopt;
  uint32_t rank = 0;
  const char* const end = number.data() + number.size();
  const auto [rest, error] = std::from_chars(number.data() + 1, end, rank);
  if (error != std::errc{} || rest != end) return std::nullopt;
  return std::pair{name.stem().stem().string(), rank};
}

/// By rank. Of a file and its gzipped copy, the plain one is taken.
std::map<uint32_t, fs::path> find_traces(const fs::path& prefix) {
  std::map<uint32_t, fs::path> files;
  std::error_code no_folder;
  for (const auto& entry :
       fs::directory_iterator{prefix.has_parent_path() ? prefix.parent_path() : ".", no_folder}) {
    const auto parts = split_trace_name(entry.path().filename());
    if (!parts || parts->first != prefix.filename()) continue;
    const fs::path path = prefix.parent_path() / entry.path().filename();
    fs::path& known = files[parts->second];
    if (known.empty() || path < known) known = path;
  }
  return files;
}

[[noreturn]] void refuse_missing(const fs::path& prefix, uint32_t rank, std::string_view advice) {
  throw InputError{
      fmt::format("{0}.{1}.et: rank {1}: its file is missing{2}", prefix.string(), rank, advice)};
}

/// Gives the graph its ranks, and a file for each or one for all.
void choose_files(const ChakraSource& source, JobGraph& graph) {
  std::error_code absent;
  if (fs::exists(source.path, absent) && !fs::is_directory(source.path, absent)) {
    graph.ranks = source.ranks.value_or(1);
    graph.files = {source.path};
    const auto parts = split_trace_name(source.path.filename());
    if (parts && graph.ranks > 1) graph.model_rank = parts->second;
    return;
  }
  const std::map<uint32_t, fs::path> files = find_traces(source.path);
  if (files.empty()) {
    refuse_missing(source.path, 0, "; job.chakra is one file, or what comes before \".0.et\"");
  }
  const auto& [last, last_file] = *files.rbegin();
  if (last >= source.ranks.value_or(job_limits::kRanks)) {
    throw InputError{fmt::format("{}: rank {}: the job has {} {} ranks", last_file.string(), last,
                                 source.ranks ? "only" : "at most",
                                 source.ranks.value_or(job_limits::kRanks))};
  }
  graph.ranks = source.ranks.value_or(last + 1);
  for (uint32_t rank = 0; rank < (last == 0 ? 1 : graph.ranks); ++rank) {
    if (!files.contains(rank)) refuse_missing(source.path, rank, "");
    graph.files.push_back(files.at(rank));
  }
}

/// The first of `tables` that has a group's name gives its ranks.
void fill_groups(Program& program, uint32_t rank, uint32_t ranks,
                 std::span<const GroupTable* const> tables) {
  std::vector<bool> known(program.groups.size());
  for (size_t index = 0; index < known.size(); ++index) {
    ProcessGroup& group = program.groups[index];
    known[index] = group.name.empty();
    for (const GroupTable* table : tables) {
      const auto found = table->find(group.name);
      if (known[index] || found == table->end()) continue;
      group.ranks = found->second;
      known[index] = true;
    }
  }
  for (Operation& operation : program.operations) {
    if (operation.kind != Operation::Kind::kCollective) continue;
    const ProcessGroup& group = program.groups[operation.peer];
    if (!known[operation.peer]) {
      program.refuse(operation, rank,
                     fmt::format("neither the trace nor job.groups lists process group \"{}\"",
                                 printable(group.name)));
    }
    if (operation.collective == Collective::kAllGather ||
        operation.collective == Collective::kGather) {
      operation.amount *= group.ranks.empty() ? ranks : group.ranks.size();
    }
  }
}

}  // namespace

JobGraph read_chakra(const ChakraSource& source) {
  JobGraph graph;
  choose_files(source, graph);
  const GroupTable given = source.groups ? read_group_file(*source.groups) : GroupTable{};
  GraphBudget budget;
  std::vector<GroupTable> listed;
  GroupTable listed_anywhere;
  for (uint32_t index = 0; index < graph.files.size(); ++index) {
    ChakraFile file = read_chakra_file(graph.files[index], graph.model_rank + index, budget);
    if (file.warning && graph.warnings.empty()) graph.warnings.push_back(*file.warning);
    graph.programs.push_back(std::move(file.program));
    listed_anywhere.insert(file.groups.begin(), file.groups.end());
    listed.push_back(std::move(file.groups));
  }
  for (uint32_t index = 0; index < graph.programs.size(); ++index) {
    const std::array<const GroupTable*, 3> tables{&given, &listed[index], &listed_anywhere};
    fill_groups(graph.programs[index], graph.model_rank + index, graph.ranks, tables);
  }

  if (graph.shares_program() && graph.files.front() != source.path) {
    const Program& lone = graph.programs.front();
    if (lone.has(Operation::Kind::kSend) || lone.has(Operation::Kind::kReceive)) {
      refuse_missing(source.path, 1, "; to run rank 0's on every rank, name that in job.chakra");
    }
    graph.warnings.push_back(fmt::format("{}: no other rank has a file, so all {} run this one",
                                         lone.source, graph.ranks));
  }
  if (source.groups) graph.files.push_back(*source.groups);
  return graph;
}

}  // namespace mrc::sim
