// Where the flows that share QPs lie in their hosts' memory. Every rank works out the same.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "sim/scenario/scenario.hpp"
#include "sim/workload/memory/pattern_memory.hpp"

namespace mrc::sim {

/// A host has one buffer to send from, in which its flows overlap at different offsets, and one in
/// which each flow lands in a place of its own. The hosts' sources overlap in the same way, as
/// parts of one pattern.
struct ExchangePlan {
  /// Also what places are aligned to: the widest bus.
  static constexpr uint64_t kGuardBytes = 64;

  /// Messages in the whole run.
  struct Peer {
    uint64_t sends = 0;
    uint64_t receives = 0;
  };
  struct Host {
    uint64_t flows_sent = 0;
    uint64_t pattern_offset = 0;
    uint64_t pattern_bytes = 0;  ///< Of the source buffer. The rings' vectors follow them.
    uint64_t landing_bytes = 0;
    std::map<uint32_t, Peer> peers;
  };
  struct Place {
    uint64_t source_offset = 0;
    uint64_t landing_offset = 0;
    std::optional<uint32_t> ring;
  };

  explicit ExchangePlan(const Scenario& scenario);

  std::map<uint32_t, Host> hosts;
  std::vector<Place> places;              ///< By flow.
  std::vector<uint64_t> ring_offsets{0};  ///< After the pattern; and last, where the rings end.
};

/// A matrix's flow may be longer than one write can be.
uint64_t message_count(const Flow& flow);
uint64_t message_offset(const Flow& flow, uint32_t message);
uint64_t message_size(const Flow& flow, uint32_t message);

/// What the hosts send, from `position` on.
PatternMemory::Pattern source_pattern(uint64_t seed, uint64_t position);

}  // namespace mrc::sim
