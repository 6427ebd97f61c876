// Patterns among a group of hosts. Each flow added is `model` with its own hosts.
#pragma once

#include <cstdint>
#include <span>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Each sender takes its peers in order of distance, with at most `open` flows under way.
void add_all_to_all(const Flow& model, std::span<const std::uint32_t> hosts, std::uint32_t open,
                    Scenario& scenario);

/// `model.size` is the whole vector. A host's step starts when it has received the one before.
void add_ring(const Flow& model, std::span<const std::uint32_t> hosts, Scenario& scenario);

}  // namespace mrc::sim
