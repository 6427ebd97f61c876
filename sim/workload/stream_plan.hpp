#pragma once

#include <cstdint>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// One QP's share of a flow.
struct StreamPlan {
  Flow flow;
  uint32_t index = 0;  ///< Among the flow's QPs.
  uint64_t messages = 0;
  /// Buffers at each end, and so messages outstanding: the flow's depth, or fewer to save memory.
  uint32_t slots = 1;

  /// Twice the slots, so that a receive is in place long before the message that takes it.
  [[nodiscard]] uint32_t receive_depth() const;
};

/// The most that all of a run's buffers may take.
inline constexpr uint64_t kMaxBufferBytes = uint64_t{16} << 30;

/// For the flows that have QPs of their own.
/// Throws InputError if even one message on each QP is too much memory, for the simulator or for
/// a NIC's DMA addresses.
std::vector<StreamPlan> plan_streams(const Scenario& scenario);

}  // namespace mrc::sim
