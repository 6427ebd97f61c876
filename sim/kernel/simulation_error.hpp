#pragma once

#include "mrc/error.hpp"

namespace mrc::sim {

/// The simulated hardware broke an assertion or stopped answering. The exit status is 1.
/// It is one of the driver's errors because it passes through the driver's calls.
class SimulationError : public Error {
 public:
  using Error::Error;
};

}  // namespace mrc::sim
