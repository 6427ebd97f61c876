// What one rank does in one iteration, whichever kind of file it came from.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "sim/job/collective.hpp"

namespace mrc::sim {

/// A node of the graph.
struct Operation {
  enum class Kind : uint8_t { kCompute, kSend, kReceive, kCollective };
  /// A receive's peer or tag that matches all.
  static constexpr uint32_t kAny = ~uint32_t{0};
  static constexpr uint16_t kNoStream = 0;

  uint64_t amount = 0;  ///< Picoseconds of compute, or bytes. A collective's are the whole vector.
  uint64_t origin = 0;  ///< Its Chakra id, its line in a schedule, or its step's number.
  uint32_t name = 0;    ///< In `Program::names`.
  uint32_t peer = 0;    ///< A rank; of a collective, an index in `Program::groups`.
  uint32_t tag = 0;     ///< Of a collective, how many of its group come before it.
  uint16_t stream = kNoStream;  ///< Operations on one stream take turns.
  Kind kind = Kind::kCompute;
  Collective collective{};
};

/// Operation `after` waits for a moment in another's life.
struct Dependency {
  static uint32_t start_of(uint32_t operation) { return 2 * operation; }
  static uint32_t finish_of(uint32_t operation) { return 2 * operation + 1; }

  uint32_t moment = 0;
  uint32_t after = 0;
};

/// One end of each dependency, listed by its other end.
class Adjacency {
 public:
  Adjacency() = default;
  Adjacency(size_t keys, std::span<const Dependency> dependencies, uint32_t Dependency::*key,
            uint32_t Dependency::*item);

  std::span<const uint32_t> operator[](uint32_t key) const {
    return std::span{items_}.subspan(first_[key], first_[key + 1] - first_[key]);
  }

 private:
  std::vector<uint32_t> first_;
  std::vector<uint32_t> items_;
};

struct ProcessGroup {
  std::string name;
  std::vector<uint32_t> ranks;  ///< Empty for all.

  auto operator<=>(const ProcessGroup&) const = default;
};

struct Program {
  enum class Format : uint8_t { kSteps, kGoal, kChakra };

  Format format = Format::kSteps;
  std::string source;  ///< Its file, for messages.
  std::vector<Operation> operations;
  std::vector<ProcessGroup> groups;
  uint32_t streams = 1;
  /// Otherwise a send only waits until its stream is free.
  bool sends_hold_streams = true;
  std::string names{'\0'};  ///< Each ends in a zero.

  // link() fills these.
  Adjacency prerequisites;  ///< The moments that each operation waits for.
  Adjacency dependents;     ///< The operations that wait for each moment.
  /// Each comes after its prerequisites. Collectives otherwise keep the order of `operations`.
  std::vector<uint32_t> order;

  /// Returns the operations of a cycle, each waiting for the next, if there is one.
  std::vector<uint32_t> try_to_link(std::span<const Dependency> dependencies);
  /// Throws InputError if there is a cycle.
  void link(std::span<const Dependency> dependencies, uint32_t rank);

  /// `name` must hold no control character.
  uint32_t add_name(std::string_view name);
  [[nodiscard]] std::string_view name_of(const Operation& operation) const {
    return names.c_str() + operation.name;
  }
  /// Such as `node 17 "all_reduce"`.
  [[nodiscard]] std::string label(const Operation& operation) const;
  /// Such as `llm.3.et: rank 3, node 17 "all_reduce"`.
  [[nodiscard]] std::string locate(const Operation& operation, uint32_t rank) const;
  /// Throws InputError.
  [[noreturn]] void refuse(const Operation& operation, uint32_t rank, std::string_view cause) const;
  [[nodiscard]] bool has(Operation::Kind kind) const;
};

/// The programs of all of a job's ranks.
struct JobGraph {
  uint32_t ranks = 0;
  /// One for each rank, or one for all. That one was written for rank `model_rank`, and each
  /// other rank's peers and groups lie at the same distances from it.
  std::vector<Program> programs;
  uint32_t model_rank = 0;
  std::vector<std::filesystem::path> files;
  std::vector<std::string> warnings;

  [[nodiscard]] bool shares_program() const { return programs.size() < ranks; }
  [[nodiscard]] const Program& program(uint32_t rank) const {
    return programs[shares_program() ? 0 : rank];
  }
  [[nodiscard]] uint32_t peer(const Operation& operation, uint32_t rank) const {
    if (!shares_program() || operation.peer == Operation::kAny) return operation.peer;
    return (operation.peer + rank + ranks - model_rank % ranks) % ranks;
  }
};

/// Counts what a job's files hold, and refuses the first item that is too much.
class GraphBudget {
 public:
  /// Both throw InputError.
  void add_node(const Program& program, uint32_t rank);
  void add_dependency(const Program& program, uint32_t rank);

 private:
  uint64_t nodes_ = 0;
  uint64_t dependencies_ = 0;
};

}  // namespace mrc::sim
