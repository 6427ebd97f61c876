#pragma once

#include <filesystem>
#include <functional>

#include "sim/run/cluster.hpp"

namespace mrc::sim {

/// Offers the scenario's hosts on a Unix socket until SIGINT or SIGTERM, and calls `on_ready` once
/// clients can connect. Throws InputError for a path that it cannot take.
void serve(const Scenario& scenario, const ClusterOptions& options,
           const std::filesystem::path& socket, const std::function<void()>& on_ready);

}  // namespace mrc::sim
