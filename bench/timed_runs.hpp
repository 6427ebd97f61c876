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

/// Whether time_program() can use more than one rank.
bool has_mpi();
/// Runs the mrcsim that lies beside this program.
ProgramCost time_program(const Overrides& overrides, int threads = 1, int ranks = 1);

struct InnerCost {
  double wall_s = 0;
  double traffic_s = 0;  ///< From time 0 to the last step.
  double models_s = 0;   ///< Evaluating the Verilated models.
};

/// Runs in this process, with a clock around each evaluation.
InnerCost time_inside(const Overrides& overrides);

}  // namespace mrc::sim
