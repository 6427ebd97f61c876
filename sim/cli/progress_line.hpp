#pragma once

#include <chrono>
#include <string>

#include "sim/scenario/time.hpp"

namespace mrc::sim {

/// One line on stderr that is rewritten as a run goes on, and erased when this is destroyed.
/// It shows nothing unless stderr is a terminal.
class ProgressLine {
 public:
  /// The line starts with `label`.
  explicit ProgressLine(std::string label = {});
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void update(Time now, double fraction);

 private:
  std::string label_;
  bool terminal_;
  std::chrono::steady_clock::time_point next_update_;
};

}  // namespace mrc::sim
