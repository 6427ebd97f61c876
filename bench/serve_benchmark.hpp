// What it costs to simulate a scenario's first flow, a single write, in `run` and through `serve`.
#pragma once

#include <algorithm>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Of the whole job: bring-up, filling the buffers, the write, and checking it.
struct Cost {
  double wall_s = 0;
  double cpu_s = 0;  ///< Of every process.

  void keep_least(const Cost& other) {
    wall_s = std::min(wall_s, other.wall_s);
    cpu_s = std::min(cpu_s, other.cpu_s);
  }
};

Cost write_directly(const Scenario& scenario);
/// The server is another process, and the sender sleeps until its completion.
Cost write_through_serve(const Scenario& scenario);

}  // namespace mrc::sim
