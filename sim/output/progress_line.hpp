#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <optional>
#include <string>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// Tells how far some runs have got, and how long they may still take. On a terminal it rewrites
/// one line. Elsewhere it adds lines, further and further apart.
class ProgressLine {
 public:
  using Clock = std::chrono::steady_clock;

  /// With a null `stream` it says nothing.
  explicit ProgressLine(std::FILE* stream, std::size_t runs = 1);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { erase(); }

  void begin_run();
  void update(Time now, double fraction, Clock::time_point wall = Clock::now());
  /// Leaves the terminal free for other text.
  void erase();

 private:
  [[nodiscard]] std::string label() const;
  [[nodiscard]] std::string time_left(double fraction, Clock::duration spent) const;
  void show(const std::string& text);

  std::FILE* stream_;
  bool terminal_;
  std::size_t runs_;
  std::size_t run_ = 0;  ///< From 1.
  std::optional<Clock::time_point> began_;
  Clock::duration next_update_;  ///< From `began_`.
};

}  // namespace mrc::sim
