#include "sim/run/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <set>
#include <stdexcept>

#include "sim/check/host_checkers.hpp"
#include "sim/host/access_log.hpp"
#include "sim/kernel/random.hpp"
#include "sim/kernel/thread_team.hpp"
#include "sim/network/clos/fabric.hpp"
#include "sim/nic/rtl/model_loader.hpp"
#include "sim/nic/rtl/trace.hpp"
#include "sim/report/evidence/frame_ledger.hpp"
#include "sim/report/goodput_series.hpp"
#include "sim/run/cluster_node.hpp"
#include "sim/run/part_settings.hpp"
#include "sim/run/settings.hpp"

namespace mrc::sim {
namespace {

// Dealt in turn, since neighbours tend to be equally busy.
std::map<uint32_t, uint32_t> deal_hosts(const Scenario& scenario, uint32_t ranks) {
  std::map<uint32_t, uint32_t> dealt;
  if (ranks == 1) return dealt;
  uint32_t turn = 0;
  for (const uint32_t host : active_hosts(scenario)) dealt[host] = turn++ % ranks;
  return dealt;
}

bool has_rtl(const Scenario& scenario) {
  return scenario.nic.model == NicModelKind::kRtl || !scenario.nic.rtl_hosts.empty();
}

void check_traced_hosts(const Scenario& scenario, const TraceLimits& limits) {
  if (!has_rtl(scenario)) {
    throw InputError{
        "--trace: the fast model has no signals; nic.rtl_hosts keeps the RTL in some hosts"};
  }
  for (const uint32_t host : limits.hosts) {
    if (scenario.nic.runs_rtl(host)) continue;
    throw InputError{fmt::format(
        "--trace-hosts: host {} has the fast model, which has no signals; add it to nic.rtl_hosts",
        host)};
  }
}

}  // namespace

Cluster::Cluster(Scenario scenario, ClusterOptions options)
    : scenario_{std::move(scenario)},
      options_{std::move(options)},
      ranks_{options_.ranks == nullptr ? &alone_ : options_.ranks},
      ranks_by_host_{deal_hosts(scenario_, ranks_->count())},
      checkers_{std::make_unique<HostCheckers>(checked_network(scenario_))},
      goodput_series_{std::make_unique<GoodputSeries>()} {
  if (ranks_->count() > 1 && (options_.trace || options_.log)) {
    throw InputError{"--trace and --log need a run in one process"};
  }
  if (options_.trace) check_traced_hosts(scenario_, options_.trace_limits);
  load_models();
  team_ = std::make_unique<ThreadTeam>(options_.threads);
  make_network();
  if (options_.pcap && ranks_->is_first())
    capture_ = std::make_unique<OrderedCapture>(*options_.pcap);
  if (options_.trace) {
    trace_ =
        std::make_unique<Trace>(scenario_.profile.name, *options_.trace, options_.trace_limits);
  }
  if (options_.log) log_ = std::make_unique<AccessLog>(*options_.log);
}

// A model may have to be built, which is best done before any file is opened or any client waits.
void Cluster::load_models() const {
  if (options_.trace) load_nic_model(scenario_.profile.name, Tracing::kOn);
  const bool all_traced = options_.trace && options_.trace_limits.hosts.empty();
  if (all_traced || options_.make_nic || options_.make_model || !has_rtl(scenario_)) return;
  load_nic_model(scenario_.profile.name, Tracing::kOff);
}

void Cluster::make_network() {
  if (options_.make_network) {
    if (ranks_->count() > 1) throw InputError{"only the fabric can be divided among processes"};
    network_ = options_.make_network();
    return;
  }
  const ClosSettings settings = clos_settings(scenario_);
  auto fabric = std::make_unique<Fabric>(settings, options_.observer,
                                         FabricPart{ranks_->index(), ranks_->count(), team_.get()});
  fabric_ = fabric.get();
  network_ = std::move(fabric);
  // Under ECMP a NIC does not know which links its frames cross.
  if (options_.keep_ledger && scenario_.transport.routing != RoutingMode::kEcmp) {
    ledger_ = std::make_unique<FrameLedger>(settings);
  }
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
FlowWatch* Cluster::flow_watch(uint32_t index) { return node(index).flow_watch.get(); }

Cluster::Node& Cluster::node(uint32_t index) {
  if (Node* found = find(index)) return *found;
  if (index >= scenario_.fabric.hosts()) {
    throw std::out_of_range{fmt::format("the fabric has no host {}", index)};
  }
  adopt(std::make_unique<Node>(*this, index));
  return *nodes_.at(index);
}

void Cluster::adopt(std::unique_ptr<Node> node) {
  if (capture_) capture_->add_ports(node->index, node->ports_in_use);
  if (phase_ == Phase::kRunning) node->join(now_);
  in_order_.insert(std::ranges::upper_bound(in_order_, node->index, {}, &Node::index), node.get());
  by_index_.resize(std::max<size_t>(by_index_.size(), node->index + size_t{1}));
  by_index_[node->index] = node.get();
  nodes_.emplace(node->index, std::move(node));
}

uint32_t Cluster::rank_of(uint32_t host) const {
  const auto found = ranks_by_host_.find(host);
  return found == ranks_by_host_.end() ? 0 : found->second;
}

void Cluster::bring_up(std::span<const uint32_t> indices) {
  std::vector<uint32_t> own;
  std::map<uint32_t, std::unique_ptr<Node>> made;
  for (const uint32_t index : indices) {
    if (capture_) capture_->add_ports(index, scenario_.fabric.planes);
    if (rank_of(index) != ranks_->index() || nodes_.contains(index)) continue;
    own.push_back(index);
    made.try_emplace(index);
    checkers_->of(index);
  }
  for_each_host(own, [&](uint32_t index) {
    if (!options_.interrupted()) made.at(index) = std::make_unique<Node>(*this, index);
  });
  for (auto& [index, node] : made) {
    if (node) adopt(std::move(node));
  }
}

void Cluster::for_each_host(std::span<const uint32_t> indices,
                            const std::function<void(uint32_t)>& job) {
  std::vector<std::exception_ptr> errors(indices.size());
  const auto attempt = [&](size_t place) {
    try {
      job(indices[place]);
    } catch (...) {
      errors[place] = std::current_exception();
    }
  };
  if (trace_ || log_ || options_.tap || options_.adjust_network) {
    for (size_t place = 0; place < indices.size(); ++place) attempt(place);
  } else {
    team_->run(indices.size(), attempt);
  }

  // Any other kind of exception is this process's own, and ends it.
  std::vector<std::pair<uint32_t, std::string>> failures;
  for (size_t place = 0; place < indices.size(); ++place) {
    try {
      if (errors[place]) std::rethrow_exception(errors[place]);
    } catch (const Error& error) {
      failures.emplace_back(indices[place], error.what());
    }
  }
  failures = ranks_->gather(std::move(failures));
  if (!failures.empty()) throw SimulationError{failures.front().second};
}

Connection Cluster::settings(uint32_t host, uint32_t qpn, uint32_t peer_host,
                             uint32_t peer_qpn) const {
  const auto first_psn = [this](uint32_t at, uint32_t number) {
    constexpr uint64_t kPsnStream = 0x70'736E;  // "psn"
    RandomStream random{scenario_.seed, {kPsnStream, at, number}};
    return scenario_.transport.first_psn.value_or(random.next() & wire::kPsnMask);
  };
  Connection connection = connection_settings(scenario_);
  connection.peer_address =
      host_address(scenario_.fabric, peer_host, scenario_.transport.ip_version);
  connection.peer_qpn = peer_qpn;
  connection.send.first_psn = first_psn(host, qpn);
  connection.receive.first_psn = first_psn(peer_host, peer_qpn);
  return connection;
}

void Cluster::connect_end(QpEnd end, uint32_t peer_host, uint32_t peer_qpn) {
  const Connection own = settings(end.host, end.qp.number(), peer_host, peer_qpn);
  const Connection far = settings(peer_host, peer_qpn, end.host, end.qp.number());
  wire::Endpoint peer = checked_endpoint(peer_host, own.peer_address, peer_qpn, far);
  peer.judged = false;
  checkers_->add_connection(
      {.a = checked_endpoint(end.host, far.peer_address, end.qp.number(), own),
       .b = peer,
       .mtu = own.mtu,
       .pkey = own.pkey});
  end.qp.connect(own);
  if (FlowWatch* watch = flow_watch(end.host)) watch->add_qp(end.qp.number(), own);
}

void Cluster::connect(QpEnd a, QpEnd b,
                      const std::function<void(Connection&, Connection&)>& adjust) {
  Connection at_a = settings(a.host, a.qp.number(), b.host, b.qp.number());
  Connection at_b = settings(b.host, b.qp.number(), a.host, a.qp.number());
  if (adjust) adjust(at_a, at_b);

  checkers_->add_connection({.a = checked_endpoint(a.host, at_b.peer_address, a.qp.number(), at_a),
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
  for (auto& [index, node] : nodes_) node->join(now_);
  if (trace_) trace_->dump(0);
}

void Cluster::stop() {
  if (std::exchange(phase_, Phase::kStopped) == Phase::kStopped) return;
  for (auto& [index, node] : nodes_) node->host.nic().stop();
  if (trace_) trace_->close();
  if (capture_) capture_->close();
  if (log_) log_->flush();
}

void Cluster::inject(uint32_t index, uint32_t port, std::vector<uint8_t> frame, Time last_bit,
                     bool bad_fcs) {
  SimulatedNic& nic = host(index).nic();
  start();
  nic.receive(port, {std::max(last_bit, nic.now()), {std::move(frame)}, bad_fcs});
}

std::vector<std::string> Cluster::violations() const {
  std::vector<std::pair<uint32_t, std::string>> halts;
  std::vector<std::pair<uint32_t, std::vector<std::string>>> on_buses;
  std::vector<std::pair<std::pair<Time, uint32_t>, std::string>> on_wires;
  for (const auto& [index, node] : nodes_) {
    if (const auto& reason = node->host.halted()) halts.emplace_back(index, *reason);
    node->host.violations().append_to(on_buses.emplace_back(index, 0).second,
                                      node->host.nic().name());
    for (size_t place = 0; place < node->violation_times.size(); ++place) {
      on_wires.push_back(
          {{node->violation_times[place], index}, node->checker->violations()[place]});
    }
  }

  std::set<std::string> failures;
  for (const auto& [index, reason] : ranks_->gather(std::move(halts))) failures.insert(reason);
  std::vector<std::string> all{failures.begin(), failures.end()};
  for (const auto& [index, lines] : ranks_->gather(std::move(on_buses))) {
    all.insert(all.end(), lines.begin(), lines.end());
  }
  on_wires = ranks_->gather(std::move(on_wires));
  on_wires.resize(std::min(on_wires.size(), wire::WireChecker::kViolationsKept));
  for (const auto& [when, what] : on_wires) all.push_back("wire: " + what);
  if (const uint64_t more = ranks_->sum(checkers_->violation_count()) - on_wires.size();
      more != 0) {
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

FabricStatistics Cluster::fabric_statistics() const {
  if (fabric_ != nullptr) return fabric_->statistics();
  return {.planes = std::vector<PlaneLoad>(scenario_.fabric.planes),
          .faults = std::vector<FaultRecord>(scenario_.faults.size())};
}

uint64_t Cluster::nic_cycles() const {
  uint64_t cycles = 0;
  for (const auto& [index, node] : nodes_) cycles += node->host.nic().events_run();
  return cycles;
}

}  // namespace mrc::sim
