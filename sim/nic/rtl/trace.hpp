#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "sim/nic/rtl/nic_model.hpp"
#include "sim/nic/rtl/trace_limits.hpp"

namespace mrc {
class Draft;
}

namespace mrc::sim {

class TracedModels;

/// One FST file of several NICs' signals, in picoseconds. Models join it as they are made, which
/// must be before the first dump; it must be closed before any of them is destroyed. The file
/// appears when it is closed. A failure to write it is thrown once, as std::system_error.
class Trace {
 public:
  Trace(std::string_view profile, std::filesystem::path path, TraceLimits limits = {});
  ~Trace();

  /// Every RAM and register of the models made from now on starts random, and not 0.
  void randomise_contents(int seed);
  /// `name` is the top of its hierarchy. Throws std::logic_error once dumping has begun.
  std::unique_ptr<NicModel> make_model(const std::string& name);
  [[nodiscard]] const TraceLimits& limits() const { return limits_; }

  /// Records every signal, unless `time` is outside the limits or no later than the last dump.
  void dump(Time time);
  void close();

 private:
  void open();
  void check_writer();

  std::filesystem::path path_;
  TraceLimits limits_;
  /// The writer deletes whatever has the name of its file, or of the scratch file beside that.
  std::unique_ptr<Draft> draft_;
  std::unique_ptr<TracedModels> models_;
  bool started_ = false;
  Time last_dump_ = -1;
};

}  // namespace mrc::sim
