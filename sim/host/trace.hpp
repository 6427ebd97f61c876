#pragma once

#include <filesystem>
#include <memory>

#include "sim/scenario/time.hpp"

class VerilatedContext;
class VerilatedFstC;

namespace mrc::sim {

/// Single-threaded, and a failed assertion sets its error flag instead of aborting.
std::shared_ptr<VerilatedContext> make_verilated_context();

/// One FST file of several NICs' signals, in picoseconds. Models join it as they are made, which
/// must be before the first dump; it must be closed before any of them is destroyed.
class Trace {
 public:
  explicit Trace(std::filesystem::path path);
  ~Trace();

  [[nodiscard]] const std::shared_ptr<VerilatedContext>& context() const { return context_; }
  /// Throws std::logic_error once dumping has begun.
  [[nodiscard]] VerilatedFstC& file();

  /// Records every signal, unless `time` is no later than the last dump.
  void dump(Time time);
  void close();

 private:
  std::filesystem::path path_;
  std::shared_ptr<VerilatedContext> context_;
  std::unique_ptr<VerilatedFstC> file_;
  Time last_dump_ = -1;
};

}  // namespace mrc::sim
