#include "sim/scenario/ideal.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <queue>
#include <vector>

#include "mrc/layout/rings.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

enum class Bottleneck : std::uint8_t {
  kHostOut,
  kHostIn,
  kLeafUp,
  kLeafDown,
  kPodUp,
  kPodDown,
  kBusOut,
  kBusIn
};

/// The flows that share one set of links.
struct Load {
  double ports = 0;      ///< Its capacity, in healthy ports.
  double port_time = 0;  ///< How long one such port would need for it all.
  Time longest_packet = 0;
  Time shortest_tail = kNever;  ///< An idle round trip less one packet time.

  [[nodiscard]] Time bound() const {
    // Links that are all dead give no finite bound; the flows on them never finish.
    if (ports == 0) return 0;
    constexpr double kLongest = 1e18;
    const Time wire = std::llround(std::min(port_time / ports, kLongest));
    return std::max(wire, longest_packet) + shortest_tail;
  }
};

/// The share of its rate that a fault leaves a link, counting only faults that last the whole run.
double lasting_factor(const Fault& fault, std::uint32_t plane) {
  if (fault.at != 0 || fault.until != kNever || fault.plane.value_or(plane) != plane) return 1;
  if (fault.kind == FaultKind::kBlackhole || fault.kind == FaultKind::kDown) return 0;
  return fault.kind == FaultKind::kSlow ? fault.factor : 1;
}

double host_ports(const Scenario& scenario, std::uint32_t host) {
  const std::uint32_t leaf = scenario.fabric.leaf_of(host);
  double ports = 0;
  for (std::uint32_t plane = 0; plane < scenario.fabric.planes; ++plane) {
    double share = 1;
    for (const Fault& fault : scenario.faults) {
      if (!fault.spine && !fault.core && fault.host.value_or(host) == host &&
          fault.leaf.value_or(leaf) == leaf) {
        share *= lasting_factor(fault, plane);
      }
    }
    ports += share;
  }
  return ports;
}

double uplink_ports(const Scenario& scenario, std::uint32_t leaf) {
  const FabricSettings& fabric = scenario.fabric;
  double ports = 0;
  for (std::uint32_t plane = 0; plane < scenario.fabric.planes; ++plane) {
    double common = 1;
    std::vector<double> shares(scenario.fabric.spines, 1);
    for (const Fault& fault : scenario.faults) {
      if (fault.host || fault.core || fault.leaf.value_or(leaf) != leaf) continue;
      if (fault.spine && *fault.spine / fabric.spines != fabric.pod_of(leaf)) continue;
      (fault.spine ? shares[*fault.spine % fabric.spines] : common) *= lasting_factor(fault, plane);
    }
    ports += common * std::accumulate(shares.begin(), shares.end(), 0.0);
  }
  return ports;
}

double core_ports(const Scenario& scenario, std::uint32_t pod) {
  const FabricSettings& fabric = scenario.fabric;
  double ports = 0;
  for (std::uint32_t plane = 0; plane < fabric.planes; ++plane) {
    for (std::uint32_t core = 0; core < fabric.cores; ++core) {
      const std::uint32_t spine = fabric.spine_on(core, pod);
      double share = 1;
      for (const Fault& fault : scenario.faults) {
        if (fault.host || fault.leaf || fault.core.value_or(core) != core) continue;
        if (fault.spine.value_or(spine) == spine) share *= lasting_factor(fault, plane);
      }
      ports += share;
    }
  }
  return ports;
}

double capacity(const Scenario& scenario, Bottleneck kind, std::uint32_t index) {
  if (kind >= Bottleneck::kBusOut) return 1;
  if (kind <= Bottleneck::kHostIn) return host_ports(scenario, index);
  return kind <= Bottleneck::kLeafDown ? uplink_ports(scenario, index)
                                       : core_ports(scenario, index);
}

struct BusTimes {
  double out = 0;
  double in = 0;
};

/// The least time for which one message holds the PCIe links of its two hosts, with its buffers
/// aligned at their best.
BusTimes bus_times(const Scenario& scenario, const Flow& flow) {
  constexpr std::uint64_t kRequestBytes = 4 * layout::SendRequest::kSlotWords;
  constexpr std::uint64_t kCompletionBytes = 4 * layout::Completion::kSlotWords;
  const HostSettings& host = scenario.host;
  const auto on_link = [&](std::uint64_t bytes) {
    return static_cast<double>(bytes) * 8 * kMicrosecond /
           static_cast<double>(pcie::link_mbps(host.bus));
  };
  const std::uint64_t payload = pcie::write_bytes(0, flow.size);
  const std::uint64_t reads = pcie::blocks(0, flow.size, scenario.transport.mtu);
  const double waits = static_cast<double>(reads) * static_cast<double>(host.dma_latency);
  // The tail of a bound leaves out the hosts' latency, so the last reads may count in full.
  return {.out = flow.inline_data ? on_link(kRequestBytes)
                                  : std::max(on_link(kRequestBytes + payload), waits / host.reads),
          .in = on_link(payload + (flow.immediate ? pcie::write_bytes(0, kCompletionBytes) : 0))};
}

class Loads {
 public:
  explicit Loads(const Scenario& scenario) : scenario_{&scenario} {}

  /// Returns the time that the flow would take with its links to itself.
  Time add(const Flow& flow) {
    const TransportSettings& transport = scenario_->transport;
    const std::uint32_t mbps = scenario_->profile.port_mbps;
    const std::uint64_t leading = flow.size == 0 ? 0 : (flow.size - 1) / transport.mtu;
    const auto last_payload = static_cast<std::uint32_t>(flow.size - leading * transport.mtu);
    const std::uint32_t last_frame = write_frame_bytes(transport, last_payload, flow.immediate);
    const std::uint32_t first_frame = leading == 0 ? last_frame : full_frame_bytes(transport);
    const Time packet = wire_time(first_frame, mbps);
    const Time message = static_cast<Time>(leading) * packet + wire_time(last_frame, mbps);

    const FabricSettings& fabric = scenario_->fabric;
    const std::uint32_t src_leaf = fabric.leaf_of(flow.src);
    const std::uint32_t dst_leaf = fabric.leaf_of(flow.dst);
    const Time tail =
        round_trip_over(*scenario_, first_frame, fabric.links_between(flow.src, flow.dst)) - packet;
    Time alone = 0;
    const auto carry_for = [&](double each, Bottleneck kind, std::uint32_t index) {
      const double port_time = each * static_cast<double>(flow.count);
      Load& load = find(kind, index);
      alone = std::max(alone, Load{load.ports, port_time, packet, tail}.bound());
      load.port_time += port_time;
      load.longest_packet = std::max(load.longest_packet, packet);
      load.shortest_tail = std::min(load.shortest_tail, tail);
      changed_.push_back(&load);
    };
    const auto carry = [&](Bottleneck kind, std::uint32_t index) {
      carry_for(static_cast<double>(message), kind, index);
    };
    if (scenario_->host.bus != HostBus::kIdeal) {
      const BusTimes bus = bus_times(*scenario_, flow);
      carry_for(bus.out, Bottleneck::kBusOut, flow.src);
      carry_for(bus.in, Bottleneck::kBusIn, flow.dst);
    }
    carry(Bottleneck::kHostOut, flow.src);
    carry(Bottleneck::kHostIn, flow.dst);
    if (src_leaf != dst_leaf) {
      carry(Bottleneck::kLeafUp, src_leaf);
      carry(Bottleneck::kLeafDown, dst_leaf);
    }
    if (fabric.pod_of(src_leaf) != fabric.pod_of(dst_leaf)) {
      carry(Bottleneck::kPodUp, fabric.pod_of(src_leaf));
      carry(Bottleneck::kPodDown, fabric.pod_of(dst_leaf));
    }
    return alone;
  }

  /// The greatest bound among the links that gained a flow since the last call.
  Time take_bound() {
    Time bound = 0;
    for (const Load* load : changed_) bound = std::max(bound, load->bound());
    changed_.clear();
    return bound;
  }

 private:
  Load& find(Bottleneck kind, std::uint32_t index) {
    const auto [entry, is_new] = loads_.try_emplace({kind, index});
    if (is_new) entry->second.ports = capacity(*scenario_, kind, index);
    return entry->second;
  }

  const Scenario* scenario_;
  std::map<std::pair<Bottleneck, std::uint32_t>, Load> loads_;
  std::vector<const Load*> changed_;
};

/// When the last flow would finish if each took its time `alone`, and triggers took none.
Time longest_chain(const Scenario& scenario, const std::vector<Time>& alone) {
  using Finish = std::pair<Time, std::uint32_t>;
  std::priority_queue<Finish, std::vector<Finish>, std::greater<>> running;
  const auto start = [&](std::uint32_t flow, Time time) {
    running.emplace(time + std::min(alone[flow], kNever - time), flow);
  };
  for (const Flow& flow : scenario.flows) {
    if (!flow.started_by) start(flow.id, flow.start);
  }

  std::vector<std::uint32_t> activations(scenario.triggers.size());
  Time now = 0;
  while (!running.empty()) {
    now = running.top().first;
    const Flow& flow = scenario.flows[running.top().second];
    running.pop();
    for (const std::optional<std::uint32_t> index : {flow.on_received, flow.on_sent}) {
      if (!index) continue;
      const Trigger& trigger = scenario.triggers[*index];
      const std::uint32_t count = ++activations[*index];
      if (trigger.multishot) {
        if (count <= trigger.targets.size()) start(trigger.targets[count - 1], now);
      } else if (count == trigger.count) {
        for (const std::uint32_t target : trigger.targets) start(target, now);
      }
    }
  }
  return now;
}

}  // namespace

Time ideal_completion(const Scenario& scenario) {
  // From each start time on, the links must still carry every flow that starts then or later.
  std::map<Time, std::vector<const Flow*>, std::greater<>> latest_first;
  for (const Flow& flow : scenario.flows) latest_first[flow.start].push_back(&flow);

  Loads loads{scenario};
  std::vector<Time> alone(scenario.flows.size());
  Time ideal = 0;
  for (const auto& [start, flows] : latest_first) {
    for (const Flow* flow : flows) alone[flow->id] = loads.add(*flow);
    ideal = std::max(ideal, start + loads.take_bound());
  }
  return std::max(ideal, longest_chain(scenario, alone));
}

}  // namespace mrc::sim
