#include "tests/system/liveness/fabric_ideal.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "sim/scenario/ideal.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim::trial {
namespace {

// Times here are picoseconds, as real numbers.

// docs/results.md: 40 M writes a second on one QP, and 82 M on a NIC, at 250 MHz.
constexpr double kQpCyclesAPacket = 6.25;
constexpr double kNicCyclesAPacket = 3.05;
constexpr double kRequestBytes = 128;
constexpr uint32_t kNominalHeaders = 88;
constexpr uint32_t kSackBytes = 52;
constexpr uint32_t kAckBytes = 20;

double real(auto number) { return static_cast<double>(number); }

bool is_outage(const Fault& fault) {
  return fault.kind == FaultKind::kBlackhole || fault.kind == FaultKind::kDown;
}

/// The sizes of one flow.
struct Volume {
  Volume(const Flow& flow, const TransportSettings& transport)
      : messages{real(flow.count)},
        packets_each{std::max(1.0, std::ceil(real(flow.size) / transport.mtu))},
        packets{messages * packets_each},
        payload{static_cast<uint32_t>(real(flow.size) / packets_each)},
        frame{write_frame_bytes(transport, payload, flow.immediate)},
        qps{std::min(real(flow.qps), messages)} {}

  double messages;
  double packets_each;
  double packets;
  uint32_t payload;  // Of the mean packet.
  uint32_t frame;
  double qps;
};

/// What the faults do, as if each lay on every path.
struct Impairment {
  explicit Impairment(const Scenario& scenario) {
    for (const Fault& fault : scenario.faults) {
      loss += 2 * fault.rate;  // A packet or its answer.
      speed *= fault.factor;
      if (!is_outage(fault)) continue;
      ++outages;
      if (fault.until == kNever) {
        lasting = true;
      } else if (fault.every == 0) {
        downtime += real(fault.until - fault.at);
      } else {
        downtime += real(fault.every);
        uptime *= 1 - real(fault.until - fault.at) / real(fault.every);
      }
    }
  }

  double loss = 0;
  double speed = 1;
  double downtime = 0;
  double uptime = 1;  // The share of time in which nothing flaps.
  double outages = 0;
  bool lasting = false;
};

class Model {
 public:
  Model(const Scenario& scenario, uint64_t most_losses)
      : scenario_{&scenario},
        impairment_{scenario},
        cycle_{real(scenario.profile.cycle())},
        most_losses_{real(most_losses)} {}

  double total() {
    std::vector<double> alone;
    alone.reserve(scenario_->flows.size());
    for (const Flow& flow : scenario_->flows) alone.push_back(add(flow));
    double busiest = 0;
    for (const auto& [resource, time] : busy_) busiest = std::max(busiest, time);
    const double work = std::max({busiest + longest_loop_, longest_chain(alone), wire_bound()});
    return work / (1 - impairment_.loss) / impairment_.uptime + impairment_.downtime +
           std::min(recoveries(), most_losses_) * recovery_time();
  }

 private:
  enum class Kind : uint8_t { kHost, kLeaf, kPod, kTransport, kLanes, kRing, kQp };
  using Resource = std::tuple<Kind, uint32_t, uint32_t>;
  enum Way : uint8_t { kOut, kIn };

  [[nodiscard]] double planes() const {
    return std::min(scenario_->fabric.planes, scenario_->transport.paths);
  }

  /// How many of a tier's links the EVs of one QP reach. Other QPs may have drawn the same ones.
  [[nodiscard]] double links_reached(double links) const {
    const TransportSettings& transport = scenario_->transport;
    const double evs = std::floor(transport.paths / planes());
    const bool hashed = transport.routing == RoutingMode::kEcmp;
    double reached =
        planes() * (hashed ? links * (1 - std::pow(1 - 1 / links, evs)) : std::min(links, evs));
    if (impairment_.lasting) reached = std::max(reached - 1, 1.0);
    return std::max(reached - 1 + impairment_.speed, reached * impairment_.speed);
  }

  [[nodiscard]] double bus_time(double bytes, uint32_t width) const {
    return std::ceil(bytes / width) * cycle_ / (1 - scenario_->host.stall);
  }

  /// From a doorbell to its completion, on an idle path.
  [[nodiscard]] double loop(const Flow& flow, const Volume& volume) const {
    // Two reads; and at half their latency, the doorbell, the payload's write and the completion.
    constexpr double kDmaLatencies = 3.5;
    constexpr double kHostSideCycles = 60;
    const Profile& profile = scenario_->profile;
    const uint32_t links = scenario_->fabric.links_between(flow.src, flow.dst);
    const double slow_links =
        links * real(wire_time(volume.frame, profile.port_mbps)) * (1 / impairment_.speed - 1);
    return real(round_trip_over(*scenario_, volume.frame, links)) + slow_links +
           kDmaLatencies * real(scenario_->host.dma_latency) + kHostSideCycles * cycle_ +
           bus_time(kRequestBytes, profile.ring_bytes) +
           2 * scenario_->host.stall * bus_time(volume.payload, profile.lane_bytes);
  }

  /// The round trips that one of the flow's QPs must wait out.
  [[nodiscard]] double rounds(const Flow& flow, const Volume& volume) const {
    const TransportSettings& transport = scenario_->transport;
    const double messages = std::ceil(volume.messages / volume.qps);
    const double packets = messages * volume.packets_each;
    const double bytes = packets * (volume.payload + kNominalHeaders);
    const double full_packet = transport.mtu + kNominalHeaders;
    const double window = transport.congestion_window * planes() / scenario_->fabric.planes;
    double rounds = std::max({messages / flow.depth, packets / transport.window,
                              flow.immediate ? messages / transport.max_wimm : 0,
                              std::min(packets, bytes / std::max(window - full_packet, 1.0))});
    if (transport.nscc && transport.nscc->first_window) {
      const double first = std::max(real(*transport.nscc->first_window), full_packet);
      rounds += std::max(0.0, std::log2(std::min(bytes, window) / first));
    }
    return rounds;
  }

  /// Returns the time that the flow would take by itself.
  double add(const Flow& flow) {
    const Profile& profile = scenario_->profile;
    const FabricSettings& fabric = scenario_->fabric;
    const TransportSettings& transport = scenario_->transport;
    const Volume volume{flow, transport};
    double alone = 0;
    const auto charge = [&](Resource resource, double time) {
      busy_[resource] += time;
      alone = std::max(alone, time);
    };

    const auto wire = [&](uint32_t bytes) { return real(wire_time(bytes, profile.port_mbps)); };
    const double bytes_a_sack = std::max(transport.sack_bytes, 1U);
    const double sacks =
        std::min(volume.packets, volume.messages + real(flow.bytes()) / bytes_a_sack);
    const double data = volume.packets * wire(volume.frame);
    const double answers = sacks * wire(envelope_bytes(transport) + kSackBytes) +
                           volume.messages * wire(envelope_bytes(transport) + kAckBytes);
    const auto cross = [&](Kind tier, uint32_t from, uint32_t to, double links) {
      if (from == to) return;
      const double reached = links_reached(links);
      for (const Resource& way : {Resource{tier, from, kOut}, {tier, to, kIn}}) {
        charge(way, data / reached);
      }
      for (const Resource& way : {Resource{tier, to, kOut}, {tier, from, kIn}}) {
        charge(way, answers / reached);
      }
    };
    const uint32_t src_leaf = fabric.leaf_of(flow.src);
    const uint32_t dst_leaf = fabric.leaf_of(flow.dst);
    cross(Kind::kHost, flow.src, flow.dst, 1);
    cross(Kind::kLeaf, src_leaf, dst_leaf, fabric.spines);
    cross(Kind::kPod, fabric.pod_of(src_leaf), fabric.pod_of(dst_leaf), fabric.cores);

    const double lanes = volume.packets * bus_time(volume.payload + 1, profile.lane_bytes) +
                         volume.messages * bus_time(flow.gather, 1);
    for (const auto& [host, way] : {std::pair{flow.src, kOut}, {flow.dst, kIn}}) {
      charge({Kind::kTransport, host, way}, volume.packets * kNicCyclesAPacket * cycle_);
      charge({Kind::kLanes, host, way}, lanes / planes());
    }
    charge({Kind::kRing, flow.src, kOut},
           volume.messages * bus_time(kRequestBytes, profile.ring_bytes));

    // A QP's share of the prefetched requests is that of the send window.
    constexpr double kMostPrefetched = 128;
    const double prefetched = std::min(
        kMostPrefetched, real(transport.window) * profile.cache_entries / profile.window_slots);
    const double fetch = real(scenario_->host.dma_latency) + kNicPipelineCycles * cycle_;
    const double trip = loop(flow, volume);
    const double waits = rounds(flow, volume);
    const double stalls =
        std::min({waits, volume.packets / volume.qps * impairment_.loss, most_losses_});
    const Resource qp{Kind::kQp, flow.shares_qp ? flow.src : ~flow.id, flow.dst};
    charge(qp, std::max({waits * trip + stalls * recovery_time(),
                         volume.packets / volume.qps * kQpCyclesAPacket * cycle_,
                         volume.messages / volume.qps / prefetched * fetch}));

    packets_ += volume.packets;
    longest_loop_ = std::max(longest_loop_, trip);
    return alone + trip +
           std::min({1.0, volume.packets * impairment_.loss, most_losses_}) * recovery_time();
  }

  /// A flow's triggers start only flows that are listed after it.
  [[nodiscard]] double longest_chain(const std::vector<double>& alone) const {
    std::vector<double> starts(alone.size());
    std::vector<size_t> activations(scenario_->triggers.size());
    double longest = 0;
    for (const Flow& flow : scenario_->flows) {
      const double finish = starts[flow.id] + alone[flow.id];
      longest = std::max(longest, finish);
      for (const std::optional<uint32_t> index : {flow.on_sent, flow.on_received}) {
        if (!index) continue;
        const Trigger& trigger = scenario_->triggers[*index];
        const size_t turn = activations[*index]++;
        for (size_t place = 0; place < trigger.targets.size(); ++place) {
          double& start = starts[trigger.targets[place]];
          if (!trigger.multishot || place == turn) start = std::max(start, finish);
        }
      }
    }
    return longest;
  }

  /// The scenario's own ideal, with slow and dead links missing from the start.
  [[nodiscard]] double wire_bound() const {
    Scenario worst = *scenario_;
    for (Flow& flow : worst.flows) flow.start = 0;
    for (Fault& fault : worst.faults) {
      if (fault.kind == FaultKind::kSlow) fault.until = kNever;
      if (fault.until == kNever) fault.at = 0;
    }
    return real(ideal_completion(worst));
  }

  /// A long timeout is no excuse, unless the scenario turns the quicker ways off.
  [[nodiscard]] double recovery_time() const {
    const TransportSettings& transport = scenario_->transport;
    const Time usual = TransportSettings::kTimeoutUnit
                       << transport_defaults(*scenario_).timeout_exponent;
    const bool only_timer = !transport.timestamps || transport.reorder == 0;
    return real(std::max({usual, transport.fast_loss, only_timer ? transport.timeout() : 0}));
  }

  /// The losses in a row that the unluckiest packet may meet.
  [[nodiscard]] double recoveries() const {
    constexpr double kOdds = 30;
    const FabricSettings& fabric = scenario_->fabric;
    const bool full_queues_drop =
        !fabric.trimming || fabric.trim_bytes < FabricSettings{}.trim_bytes;
    double count = 2 * impairment_.outages + (full_queues_drop ? 1 : 0);
    if (impairment_.loss > 0) count += std::log(kOdds * packets_) / -std::log(impairment_.loss);
    return count;
  }

  const Scenario* scenario_;
  Impairment impairment_;
  double cycle_;
  double most_losses_;
  std::map<Resource, double> busy_;
  double packets_ = 0;
  double longest_loop_ = 0;
};

}  // namespace

Time attainable_time(const Scenario& scenario, uint64_t most_losses) {
  return std::llround(Model{scenario, most_losses}.total());
}

// A NIC is clocked for the whole run, or for each packet's way through it if that is less. It
// rests during outages, and while its packets cross long links.
uint64_t estimate_nic_cycles(const Scenario& scenario) {
  constexpr double kBringUpCyclesAQpEntry = 4;
  constexpr double kConnectCycles = 400;
  const Profile& profile = scenario.profile;
  const double cycle = real(profile.cycle());
  double cycles = 0;
  std::map<uint32_t, double> busy;
  for (const Flow& flow : scenario.flows) {
    const Volume volume{flow, scenario.transport};
    const double each = kNicPipelineCycles + 2 * real(scenario.host.dma_latency) / cycle +
                        2 * real(volume.frame) / profile.lane_bytes / (1 - scenario.host.stall);
    for (const uint32_t host : {flow.src, flow.dst}) busy[host] += volume.packets * each;
    cycles += 2 * kConnectCycles * (flow.started_by ? 0 : flow.qps);
  }
  Scenario brisk = scenario;
  brisk.faults.clear();
  brisk.fabric.link_latency = std::min(scenario.fabric.link_latency, FabricSettings{}.link_latency);
  const double whole_run = real(attainable_time(brisk, 0)) / cycle;
  for (const auto& [host, own] : busy) {
    cycles += kBringUpCyclesAQpEntry * profile.qps + std::min(own, whole_run);
  }
  return static_cast<uint64_t>(cycles);
}

}  // namespace mrc::sim::trial
