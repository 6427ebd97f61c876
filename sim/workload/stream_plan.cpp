#include "sim/workload/stream_plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "mrc/queue_pair.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kMiB = 1 << 20;
// At each end. One QP's share is many times what the fastest fabric holds in flight.
constexpr uint64_t kBytesForAll = 1024 * kMiB;
constexpr uint64_t kBytesForOne = 64 * kMiB;

uint64_t slot_bytes(const Flow& flow) { return flow.size + 2 * StreamPlan::kGuardBytes; }

uint32_t count_slots(const StreamPlan& plan, uint64_t share) {
  const uint64_t each = slot_bytes(plan.flow);
  // A second slot keeps the wire busy between large messages.
  const uint64_t affordable =
      std::max(std::min(share, kBytesForOne) / each, std::clamp<uint64_t>(share / each, 1, 2));
  return static_cast<uint32_t>(
      std::min<uint64_t>({affordable, plan.flow.depth, std::max<uint64_t>(plan.messages, 1)}));
}

void check_memory(const Scenario& scenario, const std::vector<StreamPlan>& plans) {
  std::map<uint32_t, uint64_t> by_host;
  for (const StreamPlan& plan : plans) {
    const uint64_t bytes = plan.messages == 0 ? 0 : plan.slots * slot_bytes(plan.flow);
    by_host[plan.flow.src] += bytes;
    by_host[plan.flow.dst] += bytes;
  }
  const uint64_t reach = (uint64_t{1} << scenario.profile.dma_address_bits) / 4 * 3;
  for (const auto& [host, bytes] : by_host) {
    if (bytes <= reach) continue;
    throw InputError{fmt::format(
        "traffic: host {}'s buffers need {} MiB, and the limit for a {} NIC is {} MiB; use a "
        "smaller size and a larger count",
        host, bytes / kMiB, scenario.profile.name, reach / kMiB)};
  }
}

}  // namespace

uint32_t StreamPlan::receive_depth() const {
  return flow.immediate ? std::min(2 * slots, QueuePair::kMaxDepth) : 1;
}

std::vector<StreamPlan> plan_streams(const Scenario& scenario) {
  std::vector<StreamPlan> plans;
  uint64_t active = 0;
  for (const Flow& flow : scenario.flows) {
    if (flow.shares_qp) continue;
    active += std::min<uint64_t>(flow.qps, flow.count);
    for (uint32_t index = 0; index < flow.qps; ++index) {
      plans.push_back({flow, index, (flow.count + flow.qps - 1 - index) / flow.qps});
    }
  }
  const uint64_t share = kBytesForAll / std::max<uint64_t>(active, 1);
  for (StreamPlan& plan : plans) plan.slots = count_slots(plan, share);
  check_memory(scenario, plans);
  return plans;
}

}  // namespace mrc::sim
