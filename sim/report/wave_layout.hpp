#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace mrc::sim {

/// A GTKWave save file with a group for each host. From top to bottom, a group's rows are the
/// steps of a write, in the order in which they happen.
std::string wave_layout(std::span<const std::uint32_t> hosts, std::uint32_t lanes);

}  // namespace mrc::sim
