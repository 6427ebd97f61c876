#pragma once

#include "sim/nic/rtl/traced_models.hpp"

namespace mrc::sim {

/// The first on this thread since the last call.
FstFailure take_fst_failure();

}  // namespace mrc::sim
