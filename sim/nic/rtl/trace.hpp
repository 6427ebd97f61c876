#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "sim/kernel/time.hpp"

class VerilatedContext;
class VerilatedFstC;

namespace mrc {
class Draft;
}

namespace mrc::sim {

/// Single-threaded, and a failed assertion sets its error flag instead of aborting.
std::shared_ptr<VerilatedContext> make_verilated_context();

/// The part of a run that is traced.
struct TraceLimits {
  std::vector<uint32_t> hosts;  ///< Empty for all.
  Time from = 0;
  Time until = kNever;

  [[nodiscard]] bool covers(uint32_t host) const {
    return hosts.empty() || std::ranges::find(hosts, host) != hosts.end();
  }
  [[nodiscard]] bool overlaps(Time first, Time last) const {
    return first <= until && last >= from;
  }
};

/// One FST file of several NICs' signals, in picoseconds. Models join it as they are made, which
/// must be before the first dump; it must be closed before any of them is destroyed. The file
/// appears when it is closed. A failure to write it is thrown once, as std::system_error.
class Trace {
 public:
  explicit Trace(std::filesystem::path path, TraceLimits limits = {});
  ~Trace();

  [[nodiscard]] const std::shared_ptr<VerilatedContext>& context() const { return context_; }
  [[nodiscard]] const TraceLimits& limits() const { return limits_; }
  /// Throws std::logic_error once dumping has begun.
  [[nodiscard]] VerilatedFstC& file();

  /// Records every signal, unless `time` is outside the limits or no later than the last dump.
  void dump(Time time);
  void close();

 private:
  void open();
  void check_writer();

  std::filesystem::path path_;
  TraceLimits limits_;
  std::shared_ptr<VerilatedContext> context_;
  /// The writer deletes whatever has the name of its file, or of the scratch file beside that.
  std::unique_ptr<Draft> draft_;
  std::unique_ptr<VerilatedFstC> file_;
  bool started_ = false;
  Time last_dump_ = -1;
};

}  // namespace mrc::sim
