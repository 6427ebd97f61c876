#pragma once

#include <memory>
#include <string>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

class NicModel;

/// What the FST writer, which reports nothing itself, could not write.
struct FstFailure {
  int error = 0;           ///< An errno, or 0.
  bool temporary = false;  ///< It was one of the nameless files that the writer keeps in /tmp.
};

/// Models of one profile, and the FST file that they share. Trace says how to use it safely.
class TracedModels {
 public:
  virtual ~TracedModels() = default;

  virtual void randomise_contents(int seed) = 0;
  virtual std::unique_ptr<NicModel> make_model(const std::string& name) = 0;

  /// If it fails, errno says why.
  virtual bool open(const char* path) = 0;
  virtual void dump(Time time) = 0;
  virtual void close() = 0;
  /// The first on this thread since the last call.
  virtual FstFailure take_failure() = 0;
};

}  // namespace mrc::sim
