#include "sim/workload/exchange_plan.hpp"

#include <algorithm>

#include "mrc/driver.hpp"
#include "sim/check/pattern.hpp"
#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kSourceStream = 0x73'7263;  // "src"

uint64_t aligned(uint64_t bytes) {
  constexpr uint64_t kUnit = ExchangePlan::kGuardBytes;
  return (bytes + kUnit - 1) / kUnit * kUnit;
}

uint64_t message_bytes(const Flow& flow) { return std::min(flow.size, kMaxMessageBytes); }

}  // namespace

ExchangePlan::ExchangePlan(const Scenario& scenario) : places(scenario.flows.size()) {
  for (const Flow& flow : scenario.flows) {
    if (!flow.shares_qp) continue;
    Host& sender = hosts[flow.src];
    Host& receiver = hosts[flow.dst];
    Place& place = places[flow.id];
    place.source_offset = kGuardBytes * sender.flows_sent++;
    sender.pattern_bytes =
        std::max(sender.pattern_bytes, place.source_offset + aligned(flow.bytes()));
    place.landing_offset = receiver.landing_bytes + kGuardBytes;
    receiver.landing_bytes = place.landing_offset + aligned(flow.bytes()) + kGuardBytes;
    sender.peers[flow.dst].sends += message_count(flow);
    receiver.peers[flow.src].receives += flow.immediate ? message_count(flow) : 0;
  }
  constexpr uint64_t kPageBytes = 4096;
  uint64_t offset = 0;
  for (auto& [index, host] : hosts) {
    host.pattern_offset = offset;
    offset += (kGuardBytes * host.flows_sent / kPageBytes + 1) * kPageBytes;
  }
  for (uint32_t index = 0; index < scenario.rings.size(); ++index) {
    const Ring& ring = scenario.rings[index];
    ring_offsets.push_back(ring_offsets.back() + aligned(2 * ring.bytes));
    for (uint32_t flow = 0; flow < ring.steps() * ring.places; ++flow) {
      places[ring.first_flow + flow].ring = index;
    }
  }
}

uint64_t message_count(const Flow& flow) {
  return flow.size == 0 ? flow.count : (flow.bytes() - 1) / message_bytes(flow) + 1;
}

uint64_t message_offset(const Flow& flow, uint32_t message) {
  return message * message_bytes(flow);
}

uint64_t message_size(const Flow& flow, uint32_t message) {
  return std::min(flow.bytes() - message_offset(flow, message), message_bytes(flow));
}

PatternMemory::Pattern source_pattern(uint64_t seed, uint64_t position) {
  return {RandomStream{seed, {kSourceStream}}.next(), position, fill_nonzero_pattern};
}

}  // namespace mrc::sim
