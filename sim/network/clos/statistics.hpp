#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// Write packets. Each sending counts as `data` or `resent`, and as at most one of `trimmed` and
/// `lost`: whichever befell it first. A fabric goes by the `rtx` bit, and a run's result by whether
/// an earlier copy left the NIC.
struct PacketTotals {
  std::uint64_t data = 0;
  std::uint64_t resent = 0;
  std::uint64_t trimmed = 0;
  std::uint64_t lost = 0;       ///< Dropped by a queue, or swallowed or corrupted by a fault.
  std::uint64_t corrupted = 0;  ///< The part of `lost` that travelled on with a wrong bit.
  std::uint64_t ecn_marked = 0;
};

/// What the NICs sent into one plane.
struct PlaneLoad {
  std::uint64_t frames = 0;
  std::uint64_t bytes = 0;
  std::uint64_t write_packets = 0;
};

struct FaultRecord {
  Time at = 0;
  std::optional<Time> last_data_lost;
  std::optional<Time> first_reuse;
  Time every = 0;  ///< The period of a fault that flaps.

  /// When the outage began that took the last write.
  [[nodiscard]] Time last_onset() const {
    return every == 0 ? at : at + (last_data_lost.value_or(at) - at) / every * every;
  }
  /// From that onset to that write.
  [[nodiscard]] Time time_losing() const { return last_data_lost.value_or(at) - last_onset(); }
};

struct FabricStatistics {
  PacketTotals packets;
  std::uint64_t control_lost = 0;  ///< Frames other than whole writes, dropped or corrupted.
  std::uint64_t unroutable = 0;    ///< Intact frames with no route: their sender is wrong.
  std::string unroutable_cause;    ///< Of the first such frame,
  std::pair<Time, std::uint64_t> first_unroutable{kNever, 0};  ///< which came then, by that link.
  std::vector<PlaneLoad> planes;
  std::vector<FaultRecord> faults;  ///< In the scenario's order.

  /// Takes in what another part of the same fabric counted.
  void add(const FabricStatistics& other);
};

}  // namespace mrc::sim
