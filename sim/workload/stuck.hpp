#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "sim/run/cluster.hpp"

namespace mrc::sim {

struct StuckConnection {
  struct End {
    uint32_t host = 0;
    QueuePair* qp = nullptr;  ///< Null on every rank but the host's.
  };

  std::string progress;
  End sender;
  End receiver;
};

/// Collective. What firmware, the wire and the NICs' counters say of the first few.
std::vector<std::string> describe_connections(Cluster& cluster,
                                              std::span<const StuckConnection> stuck);

}  // namespace mrc::sim
