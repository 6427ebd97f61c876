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

  /// A slot has guard bytes on both sides, and keeps the first one's alignment to the widest bus.
  /// They are inside the registered region, where only the NIC's own care protects them.
  static constexpr uint64_t kGuardBytes = 64;

  /// Where a message lies in the buffer, at both ends.
  [[nodiscard]] uint64_t offset_of(uint64_t message) const {
    return kGuardBytes + message % slots * stride();
  }
  [[nodiscard]] uint64_t buffer_bytes() const { return kGuardBytes + slots * stride(); }
  [[nodiscard]] uint64_t stride() const {
    return (messages == 0 ? 0 : flow.size + kGuardBytes - 1) / kGuardBytes * kGuardBytes +
           kGuardBytes;
  }
  /// Twice the slots, so that a receive is in place long before the message that takes it.
  [[nodiscard]] uint32_t receive_depth() const;
};

/// For the flows that have QPs of their own.
/// Throws InputError if even one message on each QP is too much for a NIC's DMA addresses.
std::vector<StreamPlan> plan_streams(const Scenario& scenario);

}  // namespace mrc::sim
