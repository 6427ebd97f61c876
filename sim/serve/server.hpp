#pragma once

#include <poll.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <vector>

#include "sim/run/cluster.hpp"
#include "sim/serve/attachment.hpp"

namespace mrc::sim {

/// A real network that a served NIC is joined to. It moves the cluster's time in place of the
/// Timeline, even while there is no client.
class Outside {
 public:
  using Clock = std::chrono::steady_clock;

  virtual ~Outside() = default;

  /// Comes first. The cluster's time has started.
  virtual void join(Cluster& cluster) = 0;
  /// The server wakes for these too.
  virtual void add_watched(std::vector<pollfd>& watched) const = 0;
  /// Takes one short step if it is due, and returns when to call again. With `progressed`, a client
  /// has sent something, or data has been placed, since the last call.
  virtual Clock::time_point advance(bool progressed) = 0;
};

/// Offers the scenario's hosts on a Unix socket until SIGINT or SIGTERM, and calls `on_ready` once
/// clients can connect. Throws InputError for a path that it cannot take.
void serve(const Scenario& scenario, const ClusterOptions& options,
           const std::filesystem::path& socket, const std::function<void()>& on_ready,
           Outside* outside = nullptr, Attachments attachments = {});

}  // namespace mrc::sim
