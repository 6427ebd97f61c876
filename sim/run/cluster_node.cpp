#include "sim/run/cluster_node.hpp"

#include <fmt/core.h>

#include <stdexcept>

#include "sim/check/host_checkers.hpp"
#include "sim/network/clos/observer.hpp"
#include "sim/network/network.hpp"
#include "sim/nic/fast/fast_nic.hpp"
#include "sim/nic/rtl/model_loader.hpp"
#include "sim/nic/rtl/nic_harness.hpp"
#include "sim/nic/rtl/trace.hpp"
#include "sim/run/part_settings.hpp"
#include "sim/run/settings.hpp"

namespace mrc::sim {

std::unique_ptr<SimulatedNic> Cluster::Node::make_nic(Cluster& cluster,
                                                      const NicConnectors& connectors) {
  const ClusterOptions& options = cluster.options_;
  if (options.make_nic) return options.make_nic(index, connectors);
  if (!cluster.scenario_.nic.runs_rtl(index)) {
    fast::Settings settings = fast_settings(cluster.scenario_, index);
    settings.policies = options.policies;
    return fast::make_nic(settings, connectors);
  }

  HarnessSettings settings = harness_settings(cluster.scenario_, index);
  settings.skip_idle = options.skip_idle;
  std::unique_ptr<NicModel> model;
  if (options.make_model) {
    model = options.make_model(index);
  } else if (cluster.trace_ && cluster.trace_->limits().covers(index)) {
    model = cluster.trace_->make_model(settings.name());
  } else {
    model = make_nic_model(cluster.scenario_.profile.name, settings.name());
  }
  auto harness = std::make_unique<NicHarness>(settings, std::move(model), connectors);
  rtl = harness.get();
  return harness;
}

Cluster::Node::Node(Cluster& cluster, uint32_t number)
    : cluster_{&cluster},
      observer_{cluster.options_.observer == nullptr ? nullptr
                                                     : &cluster.options_.observer->host(number)},
      index{number},
      checker{&cluster.checkers_->of(number)},
      host{host_settings(cluster.scenario_, number == 0 ? cluster.options_.slow_path : nullptr),
           [this, &cluster](const NicConnectors& connectors) {
             return make_nic(cluster, connectors);
           },
           *this, [&cluster](Time limit) { return cluster.advance(limit, 0); }, cluster.log()} {
  NetworkConfig config = network_config(cluster.scenario_, index);
  if (cluster.options_.adjust_network) cluster.options_.adjust_network(index, config);
  driver.configure_network(config);
  host.describe(device_info(cluster.scenario_, index, config));
  ports_in_use = static_cast<uint32_t>(config.ports.size());
  if (cluster.options_.watch_flows) watch_flows();
}

void Cluster::Node::watch_flows() {
  flow_watch = std::make_unique<FlowWatch>(cluster_->scenario_);
  host.nic().observe_dma([this](const DmaBurst& burst) {
    if (cluster_->phase_ != Phase::kRunning) return;
    flow_watch->load().burst(host.nic().now(), burst);
  });
}

void Cluster::Node::join(Time now) {
  host.nic().start(now);
  follow_links(now);
}

void Cluster::Node::hand_over() {
  for (Delivery& delivery : inbox) {
    host.nic().receive(delivery.plane, {delivery.arrival, std::move(delivery.frame)});
  }
  inbox.clear();
}

void Cluster::Node::run_until(Time time) {
  hand_over();
  host.nic().run_until(time);
  warm_between(this, &host.memory() + 1);
  warm_next_turn(inbox.data(), inbox.capacity() * sizeof(Delivery));
  warm_next_turn(sendings.data(), sendings.capacity() * sizeof(Sending));
  warm_next_turn(fresh_payloads.data(), kCacheLineBytes);
}

void Cluster::Node::follow_links(Time time) {
  const uint32_t up = cluster_->network_->links_up(index, time);
  host.nic().set_links(up);
  checker->on_links(index, up != (1U << cluster_->scenario_.fabric.planes) - 1);
  const Time next = cluster_->network_->next_link_change(index, time);
  if (next != kNever) host.nic().call_at(next, [this, next] { follow_links(next); });
}

uint32_t Cluster::Node::mbps(uint32_t port, Time now) const {
  const Scenario& scenario = cluster_->scenario_;
  if (port >= scenario.fabric.planes) return scenario.profile.port_mbps;
  return cluster_->network_->link_mbps(index, port, now);
}

void Cluster::Node::sent(uint32_t port, Frame frame, Time now, Time last_bit) {
  if (cluster_->phase_ == Phase::kStopped) return;
  if (cluster_->phase_ == Phase::kBringUp) {
    throw std::logic_error{"a NIC sent a frame during bring-up: call Cluster::start() first"};
  }
  const auto [packet, nack] =
      checker->on_send(index, port, now, frame.bytes, std::exchange(frame.summed, false));
  if (flow_watch) {
    const Time on_wire = wire_time(frame.bytes.size(), mbps(port, now));
    flow_watch->sent(port, now, last_bit, on_wire, packet, nack.has_value());
  }
  violation_times.resize(checker->violations().size(), now);
  if (observer_ != nullptr) observer_->sent(port, last_bit, frame.bytes);
  const ClusterOptions& options = cluster_->options_;
  if (options.pcap) {
    captured.push_back({index, port, PcapngWriter::Direction::kOutbound, last_bit, frame.bytes});
  }
  if (options.tap && !options.tap({index, port, true, last_bit, frame.bytes})) return;
  if (port >= cluster_->scenario_.fabric.planes) {
    throw SimulationError{fmt::format("host{} sent on port {}, which has no link", index, port)};
  }
  sendings.push_back({port, last_bit, std::move(frame)});
}

void Cluster::Node::receiving(uint32_t port, const Arrival& arrival, Time now) {
  if (cluster_->phase_ != Phase::kRunning) return;
  const std::vector<uint8_t>& bytes = arrival.frame.bytes;
  if (cluster_->options_.pcap) {
    captured.push_back({index, port, PcapngWriter::Direction::kInbound, arrival.last_bit, bytes});
  }
  if (arrival.bad_fcs) return;
  const uint64_t delivered = checker->packets_delivered();
  const wire::Packet packet = checker->on_receive(index, port, now, bytes, arrival.frame.summed);
  if (flow_watch) {
    flow_watch->load().received(port, arrival.last_bit, wire_time(bytes.size(), mbps(port, now)));
    flow_watch->heard(now, packet);
  }
  const bool fresh = checker->packets_delivered() != delivered;
  if (fresh) fresh_payloads.emplace_back(arrival.last_bit, packet.payload_size());
  if (observer_ != nullptr) observer_->received(port, arrival.last_bit, bytes, fresh);
}

}  // namespace mrc::sim
