#pragma once

#include <filesystem>

#include "sim/job/program.hpp"

namespace mrc::sim {

/// A GOAL schedule, as LogGOPSim's tools write it, and perhaps gzipped. Throws InputError.
JobGraph read_goal(const std::filesystem::path& path);

}  // namespace mrc::sim
