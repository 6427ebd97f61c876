// The [[job]] entries, and the jobs that they stand for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sim/job/job.hpp"
#include "sim/job/read/steps.hpp"
#include "sim/scenario/reader.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Read in two steps, as the tables of settings.hpp are.
class JobKeys {
 public:
  JobKeys(TableReader table, size_t index);

  /// Reads the job's files, and adds it to the scenario, which must have its base RTT. Adds the QPs
  /// that it needs to `qps`, which is by host. Throws InputError.
  void resolve(Scenario& scenario, std::map<uint32_t, uint32_t>& qps);

 private:
  JobGraph read_graph(Scenario& scenario);
  void check_step(size_t index, uint32_t ranks, Scenario& scenario);
  void place_ranks(uint32_t ranks, Scenario& scenario);
  void size_staging(const Scenario& scenario);
  void charge_hosts(const Job& job, const Scenario& scenario,
                    std::map<uint32_t, uint32_t>& qps) const;
  void warn(const Job& job, Scenario& scenario);

  TableReader table_;
  JobSettings settings_;
  std::optional<uint32_t> ranks_;
  std::optional<uint32_t> buffer_;
  std::optional<uint32_t> slice_;
  std::optional<Time> node_latency_;
  bool rails_;
  std::optional<std::filesystem::path> goal_;
  std::optional<std::filesystem::path> chakra_;
  std::optional<std::filesystem::path> groups_;
  std::vector<TableReader> step_tables_;
  std::vector<JobStep> steps_;
};

}  // namespace mrc::sim
