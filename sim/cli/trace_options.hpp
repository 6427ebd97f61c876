#pragma once

#include <cstdint>
#include <set>

#include "sim/cli/commands.hpp"
#include "sim/nic/rtl/trace_limits.hpp"

namespace mrc::sim {

/// What the --trace options ask for, among the hosts that will exist. Throws InputError.
TraceLimits read_trace_limits(const Arguments& arguments, const std::set<uint32_t>& hosts);

}  // namespace mrc::sim
