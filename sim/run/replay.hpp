#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "sim/capture/capture_reader.hpp"
#include "sim/report/result.hpp"
#include "sim/run/cluster.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// Is shown the endpoint's region once the replay has ended.
using RegionObserver = std::function<void(std::span<const std::byte>)>;

/// Feeds frames to port 0 of the scenario's endpoint, and runs until it is idle. Only its answers
/// are judged.
Result replay(const Scenario& scenario, std::vector<CapturedFrame> frames,
              ClusterOptions options = {}, const RegionObserver& observer = {});

}  // namespace mrc::sim
