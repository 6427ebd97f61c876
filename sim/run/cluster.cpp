#include "sim/run/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>

#include "sim/run/settings.hpp"
#include "sim/scenario/random.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim {

/// A host, its open driver, and its side of the cables.
class Cluster::Node final : public Cables {
 public:
  Node(Cluster& cluster, uint32_t number)
      : index{number},
        host{cluster.scenario_,
             number,
             *this,
             [&cluster](Time limit) { return cluster.advance(limit, 0); },
             {.skip_idle = cluster.options_.skip_idle,
              .trace = cluster.trace_ ? &*cluster.trace_ : nullptr,
              .log = cluster.log()}},
        cluster_{&cluster} {}

  [[nodiscard]] uint32_t mbps(uint32_t port, Time now) const override {
    const Scenario& scenario = cluster_->scenario_;
    if (port >= scenario.fabric.planes) return scenario.profile.port_mbps;
    return cluster_->fabric_.link_mbps(index, port, now);
  }
  void sent(uint32_t port, Frame frame, Time now, Time last_bit) override {
    cluster_->on_sent(index, port, std::move(frame), now, last_bit);
  }
  void receiving(uint32_t port, const Arrival& arrival, Time now) override {
    cluster_->on_receiving(index, port, arrival, now);
  }

  uint32_t index;
  Host host;
  Nic driver{host, host.patience()};
  ProtectionDomain domain{driver};

 private:
  Cluster* cluster_;
};

Cluster::Cluster(Scenario scenario, ClusterOptions options)
    : scenario_{std::move(scenario)},
      options_{std::move(options)},
      fabric_{scenario_},
      checker_{checked_network(scenario_)} {
  if (options_.pcap) capture_.emplace(*options_.pcap);
  if (options_.trace) trace_.emplace(*options_.trace);
  if (options_.log) log_.emplace(*options_.log);
}

Cluster::~Cluster() {
  try {
    stop();
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
  }
  for (auto& [index, node] : nodes_) node->host.halt("the simulation has ended");
}

Host& Cluster::host(uint32_t index) { return node(index).host; }
Nic& Cluster::driver(uint32_t index) { return node(index).driver; }
ProtectionDomain& Cluster::domain(uint32_t index) { return node(index).domain; }

Cluster::Node& Cluster::node(uint32_t index) {
  if (const auto found = nodes_.find(index); found != nodes_.end()) return *found->second;
  if (index >= scenario_.fabric.hosts()) {
    throw std::out_of_range{fmt::format("the fabric has no host {}", index)};
  }
  auto made = std::make_unique<Node>(*this, index);
  NetworkConfig config = network_config(scenario_, index);
  if (options_.adjust_network) options_.adjust_network(index, config);
  made->driver.configure_network(config);
  for (uint32_t port = 0; capture_ && port < config.ports.size(); ++port) {
    capture_->add_port(index, port);
  }
  if (phase_ == Phase::kRunning) join(*made);
  return *nodes_.emplace(index, std::move(made)).first->second;
}

void Cluster::connect(QpEnd a, QpEnd b,
                      const std::function<void(Connection&, Connection&)>& adjust) {
  const auto first_psn = [this](QpEnd end) {
    constexpr uint64_t kPsnStream = 0x70'736E;  // "psn"
    RandomStream random{scenario_.seed, {kPsnStream, end.host, end.qp.number()}};
    return scenario_.transport.first_psn.value_or(random.next() & wire::kPsnMask);
  };
  const auto address = [this](QpEnd end) {
    return host_address(scenario_.fabric, end.host, scenario_.transport.ip_version);
  };
  const auto settings = [&](QpEnd self, QpEnd peer) {
    Connection connection = connection_settings(scenario_);
    connection.peer_address = address(peer);
    connection.peer_qpn = peer.qp.number();
    connection.send.first_psn = first_psn(self);
    connection.receive.first_psn = first_psn(peer);
    return connection;
  };
  Connection at_a = settings(a, b);
  Connection at_b = settings(b, a);
  if (adjust) adjust(at_a, at_b);

  checker_.add_connection({.a = checked_endpoint(a.host, at_b.peer_address, a.qp.number(), at_a),
                           .b = checked_endpoint(b.host, at_a.peer_address, b.qp.number(), at_b),
                           .mtu = at_a.mtu,
                           .pkey = at_a.pkey});
  a.qp.connect(at_a);
  b.qp.connect(at_b);
}

void Cluster::start() {
  if (phase_ == Phase::kStopped) throw std::logic_error{"the cluster has stopped"};
  if (phase_ == Phase::kRunning) return;
  phase_ = Phase::kRunning;
  for (auto& [index, node] : nodes_) join(*node);
  if (trace_) trace_->dump(0);
}

void Cluster::join(Node& node) {
  node.host.harness().start(now_);
  follow_links(node, now_);
}

void Cluster::follow_links(Node& node, Time time) {
  NicHarness& harness = node.host.harness();
  const uint32_t up = fabric_.links_up(node.index, time);
  harness.set_links(up);
  checker_.on_links(node.index, up != (1U << scenario_.fabric.planes) - 1);
  const Time next = fabric_.next_link_change(node.index, time);
  if (next != kNever) harness.call_at(next, [this, &node, next] { follow_links(node, next); });
}

void Cluster::stop() {
  if (std::exchange(phase_, Phase::kStopped) == Phase::kStopped) return;
  for (auto& [index, node] : nodes_) node->host.harness().stop();
  if (trace_) trace_->close();
  if (capture_) capture_->close();
  if (log_) log_->flush();
}

bool Cluster::run_until(const std::function<bool()>& done, Time within) {
  start();
  const Time limit = within > kNever - now_ ? kNever : now_ + within;
  // Just short of a link's latency, so that word sent to another host never meets a past edge.
  const Time lookahead =
      options_.lockstep || trace_ ? 0 : std::max<Time>(scenario_.fabric.link_latency - 1, 0);
  while (!done()) {
    if (!advance(limit, lookahead)) return done();
  }
  return true;
}

void Cluster::run_for(Time duration) {
  run_until([] { return false; }, duration);
}

Time Cluster::next_event() const {
  Time next = fabric_.next_event();
  for (const auto& [index, node] : nodes_) next = std::min(next, node->host.harness().next_event());
  return next;
}

// Nothing that a host does from `next` on reaches a switch within a link's latency. So the switches
// can run that far ahead, and then each host can catch up without regard to the others.
bool Cluster::advance(Time limit, Time lookahead) {
  if (failure_) throw SimulationError{*failure_};
  if (advancing_) throw std::logic_error{"a call that blocks was made from inside the simulation"};
  const Time next = next_event();
  if (next == kNever && limit == kNever) return false;
  const Time end = next > limit ? limit : std::min(limit, next + lookahead);

  advancing_ = true;
  try {
    deliver_through(end);
    if (trace_) trace_hosts_through(end);
    run_hosts_through(end);
  } catch (const std::exception& error) {
    // Hosts were cut off in the middle of an edge, so none may run again.
    failure_ = error.what();
    for (auto& [index, node] : nodes_) node->host.halt(error.what());
    throw;
  }
  advancing_ = false;
  now_ = end;
  if (capture_) capture_->write_through(end);
  return next <= limit;
}

void Cluster::deliver_through(Time time) {
  deliveries_.clear();
  fabric_.run_until(time, deliveries_);
  for (auto& [index, plane, arrival, frame] : deliveries_) {
    const auto found = nodes_.find(index);
    if (found == nodes_.end()) continue;
    if (options_.tap && !options_.tap({index, plane, false, arrival, frame.bytes})) continue;
    found->second->host.harness().receive(plane, {arrival, std::move(frame)});
  }
}

void Cluster::run_hosts_through(Time time) {
  for (auto& [index, node] : nodes_) node->host.harness().run_until(time);
}

// A dump covers every NIC, so those with an edge at `time` take its two halves together.
void Cluster::trace_hosts_through(Time time) {
  run_hosts_through(time - 1);
  std::vector<NicHarness*> clocked;
  for (auto& [index, node] : nodes_) {
    if (node->host.harness().begin_edge(time)) clocked.push_back(&node->host.harness());
  }
  if (clocked.empty()) return;
  trace_->dump(time - scenario_.profile.cycle() / 2);
  try {
    for (NicHarness* harness : clocked) harness->finish_edge();
  } catch (const SimulationError&) {
    trace_->dump(time);  // The edge on which an assertion failed is the one to look at.
    throw;
  }
  trace_->dump(time);
}

void Cluster::inject(uint32_t index, uint32_t port, std::vector<uint8_t> frame, Time last_bit,
                     bool bad_fcs) {
  NicHarness& harness = host(index).harness();
  start();
  harness.receive(port, {std::max(last_bit, harness.now()), {std::move(frame)}, bad_fcs});
}

void Cluster::on_sent(uint32_t index, uint32_t port, Frame frame, Time now, Time last_bit) {
  if (phase_ == Phase::kStopped) return;
  if (phase_ == Phase::kBringUp) {
    throw std::logic_error{"a NIC sent a frame during bring-up: call Cluster::start() first"};
  }
  checker_.on_send(index, port, now, frame.bytes);
  if (capture_) {
    capture_->add(index, port, PcapngWriter::Direction::kOutbound, last_bit, frame.bytes);
  }
  if (options_.tap && !options_.tap({index, port, true, last_bit, frame.bytes})) return;
  if (port >= scenario_.fabric.planes) {
    throw SimulationError{fmt::format("host{} sent on port {}, which has no link", index, port)};
  }
  fabric_.send(index, port, std::move(frame), last_bit);
}

void Cluster::on_receiving(uint32_t index, uint32_t port, const Arrival& arrival, Time now) {
  if (phase_ != Phase::kRunning) return;
  const std::vector<uint8_t>& bytes = arrival.frame.bytes;
  const uint64_t delivered = checker_.packets_delivered();
  if (!arrival.bad_fcs) checker_.on_receive(index, port, now, bytes);
  if (checker_.packets_delivered() != delivered) {
    const wire::Packet packet = wire::decode(bytes, {.udp_port = scenario_.transport.udp_port});
    goodput_series_.add(arrival.last_bit, packet.payload.size());
  }
  if (capture_) {
    capture_->add(index, port, PcapngWriter::Direction::kInbound, arrival.last_bit, bytes);
  }
}

std::vector<std::string> Cluster::violations() const {
  std::vector<std::string> all;
  std::set<std::string> failures;
  for (const auto& [index, node] : nodes_) {
    const NicHarness& harness = node->host.harness();
    harness.violations().append_to(all, harness.name());
    if (const auto& reason = node->host.halted()) failures.insert(*reason);
  }
  all.insert(all.begin(), failures.begin(), failures.end());
  for (const std::string& what : checker_.violations()) all.push_back("wire: " + what);
  if (const uint64_t more = checker_.violation_count() - checker_.violations().size(); more != 0) {
    all.push_back(fmt::format("wire: {} more", more));
  }
  return all;
}

std::vector<std::pair<std::string, uint64_t>> Cluster::counters(uint32_t index) {
  Nic& nic = driver(index);
  std::vector<std::pair<std::string, uint64_t>> all;
  for (const auto& [name, value] : nic.counters()) all.emplace_back(name, value);
  const size_t first_of_ports = all.size();
  for (uint32_t port = 0; port < nic.limits().ports; ++port) {
    size_t place = first_of_ports;
    for (const auto& [name, value] : nic.port_counters(port)) {
      if (port == 0) all.emplace_back(name, 0);
      all[place++].second += value;
    }
  }
  return all;
}

std::vector<uint32_t> Cluster::hosts() const {
  std::vector<uint32_t> indices;
  indices.reserve(nodes_.size());
  for (const auto& [index, node] : nodes_) indices.push_back(index);
  return indices;
}

uint64_t Cluster::nic_cycles() const {
  uint64_t cycles = 0;
  for (const auto& [index, node] : nodes_) cycles += node->host.harness().cycles_evaluated();
  return cycles;
}

}  // namespace mrc::sim
