// What one run of the simulator costs. Both kinds throw unless the run succeeds.
#pragma once

#include <string>
#include <vector>

namespace mrc::sim {

using Overrides = std::vector<std::string>;

inline Overrides operator+(Overrides first, const Overrides& more) {
  first.insert(first.end(), more.begin(), more.end());
  return first;
}

/// Of the whole program, from its launch.
struct ProgramCost {
  double wall_s = 0;
  double cpu_s = 0;  ///< With the kernel's share.
  double nic_cycles = 0;
  double peak_mib = 0;
  std::string result;  ///< Its JSON, without what may vary between runs.
};

/// That takes MPI, and a network namespace for mpirun, which the first call enters.
bool can_start_ranks();
/// Runs the mrcsim that lies beside this program.
ProgramCost time_program(const Overrides& overrides, int threads = 1, int ranks = 1);

struct ProgramRun {
  Overrides overrides;
  int threads = 1;
  int ranks = 1;
};

/// The quickest of three of each, since other work on the machine only ever slows a run. They take
/// turns, because such work comes and goes.
std::vector<ProgramCost> time_in_turns(const std::vector<ProgramRun>& runs);

struct InnerCost {
  double wall_s = 0;
  double traffic_s = 0;  ///< From time 0 to the last step.
  double models_s = 0;   ///< Evaluating the Verilated models.
};

/// Runs in this process, with a clock around each evaluation.
InnerCost time_inside(const Overrides& overrides);

}  // namespace mrc::sim
