#include "sim/run/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <utility>

#include "mrc/controller.hpp"
#include "sim/check/host_checkers.hpp"
#include "sim/check/slot_buffer.hpp"
#include "sim/run/outcome.hpp"
#include "sim/run/settings.hpp"

namespace mrc::sim {
namespace {

constexpr uint32_t kHost = 0;
constexpr uint32_t kPort = 0;

/// The capture's addresses need follow no plan, so the answers take the route that the built-in
/// one gives for the places that their last bits name.
AddressPlan plan_for_any_address(const Endpoint& endpoint, uint32_t block) {
  const address_plan::Route route =
      address_plan::route_between(block, ipv4_of(endpoint.address), ipv4_of(endpoint.peer_address));
  layout::RouteRecord record{
      .shape = {.plane_groups = route.plane_groups, .uplink_groups = route.uplink_groups}};
  std::ranges::copy(route.container, record.container);
  return {.routes = {record}};
}

void become_endpoint(const Endpoint& endpoint, NetworkConfig& config) {
  config.mirror_replies = false;  // Anyone may have made the capture.
  if (wire::is_ipv4(endpoint.address)) {
    config.ipv4_address = ipv4_of(endpoint.address);
  } else {
    config.address = endpoint.address;
  }
  config.ports = {{endpoint.mac, endpoint.peer_mac}};
  config.outer_source = endpoint.outer_address;
  config.outer_prefix = endpoint.outer_prefix;
  config.outer_prefix_bits = endpoint.outer_prefix_bits;
  config.plan = plan_for_any_address(endpoint, config.usid_block);
}

/// Makes an EV profile whose one EV is `destination`, and returns its id.
uint64_t make_one_path(Nic& nic, const IpAddress& destination, bool srh) {
  constexpr uint64_t kId = 1;
  constexpr uint8_t kWordBits = 32;
  ListedEv ev{.plane = kPort};
  std::ranges::copy(destination, ev.value.begin());
  if (srh) std::ranges::copy(destination, ev.value.begin() + destination.size());

  Controller controller{nic};
  controller.modify(kId, FormatProfile{.state = ProfileState::kOffline, .format = EvFormat::kSrv6});
  controller.modify(kId, FormatProfile{.state = ProfileState::kOnline,
                                       .widths = std::vector<uint8_t>(srh ? 8 : 4, kWordBits)});
  controller.modify(kId, EvProfile{.state = ProfileState::kOffline,
                                   .mode = EvMode::kExplicitList,
                                   .format_id = kId,
                                   .count = 1});
  controller.replace_evs(kId, std::array{EvReplacement{.new_ev = ev}});
  controller.modify(kId, EvProfile{.state = ProfileState::kOnline});
  return kId;
}

Connection endpoint_connection(const Scenario& scenario) {
  const Endpoint& endpoint = scenario.endpoint;
  Connection connection = connection_settings(scenario);
  connection.peer_address = endpoint.peer_address;
  connection.peer_qpn = endpoint.peer_qpn;
  connection.receive.first_psn = endpoint.first_psn;
  connection.receive.max_wimm = endpoint.max_wimm;
  connection.dynamic_mpr = false;
  connection.pkey = endpoint.pkey;
  connection.service_time = endpoint.service_time;
  return connection;
}

wire::Connection checked_connection(const Endpoint& endpoint, const Connection& connection) {
  return {.a = checked_endpoint(kHost, endpoint.address, endpoint.qpn, connection),
          .b = {.address = endpoint.peer_address,
                .qpn = endpoint.peer_qpn,
                .first_psn = endpoint.first_psn,
                .judged = false},
          .mtu = connection.mtu,
          .pkey = connection.pkey};
}

void feed(Cluster& cluster, std::vector<CapturedFrame> frames, Result& result) {
  const Scenario& scenario = cluster.scenario();
  Time last_arrival = 0;
  for (CapturedFrame& frame : frames) {
    last_arrival = std::max(
        frame.time, last_arrival + wire_time(frame.bytes.size(), scenario.profile.port_mbps));
    cluster.inject(kHost, kPort, std::move(frame.bytes), frame.time);
  }
  const Time limit = last_arrival + scenario.run.no_progress;
  const auto ended = [&] {
    if (cluster.quiet()) return true;
    result.interrupted = cluster.options().interrupted();
    return result.interrupted;
  };
  if (!cluster.run_until(ended, limit)) {
    result.stuck = {fmt::format("the NIC is still busy {} ns after the last frame",
                                scenario.run.no_progress / kNanosecond),
                    cluster.checker().describe(kHost, scenario.endpoint.qpn)};
  }
  result.completion = cluster.now();
  cluster.stop();
}

void run_endpoint(Cluster& cluster, std::span<std::byte> memory, std::vector<CapturedFrame> frames,
                  Result& result) {
  const Endpoint& endpoint = cluster.scenario().endpoint;
  const uint32_t depth = std::max(endpoint.receives, 1U);
  ProtectionDomain& domain = cluster.domain(kHost);
  const MemoryRegion region{
      domain, memory, {.remote_write = true, .iova = endpoint.va, .key = endpoint.rkey}};
  CompletionQueue cq{cluster.driver(kHost), depth};
  QueuePair qp{domain, cq, cq, {.send_depth = 1, .receive_depth = depth, .number = endpoint.qpn}};

  Connection connection = endpoint_connection(cluster.scenario());
  if (endpoint.peer_outer_address) {
    connection.ev_profile_id = make_one_path(cluster.driver(kHost), *endpoint.peer_outer_address,
                                             connection.routing == Routing::kSrv6Srh);
  }
  cluster.checker().add_connection(checked_connection(endpoint, connection));
  qp.ready_to_receive(connection);
  std::vector<uint64_t> ids(endpoint.receives);
  std::iota(ids.begin(), ids.end(), 0);
  if (qp.post_receive(ids) != ids.size()) throw Error{"the receive queue is too short"};
  cluster.host(kHost).flush_writes();

  feed(cluster, std::move(frames), result);
  for (Completion completion; cq.poll({&completion, 1}) == 1;) {
    if (completion.status != CompletionStatus::kSuccess) continue;
    result.receives.push_back({completion.immediate, completion.length});
  }
  while (const auto event = cluster.driver(kHost).next_async_event()) {
    result.warnings.push_back(fmt::format("the NIC reported {}", name_of(event->kind)));
  }
}

void warn_if_all_were_for_others(uint64_t frames, Result& result) {
  uint64_t foreign = 0;
  for (const auto& [name, count] : result.counters) {
    if (name == "rx_not_ours" || name == "rx_no_qp") foreign += count;
  }
  if (frames == 0 || foreign < frames) return;
  result.warnings.emplace_back(
      "no frame was for the endpoint: check endpoint.mac, address, peer_address and qpn");
}

}  // namespace

Result replay(const Scenario& scenario, std::vector<CapturedFrame> frames, ClusterOptions options,
              const RegionObserver& observer) {
  const uint64_t fed = frames.size();
  const Endpoint& endpoint = scenario.endpoint;
  const SlotBuffer memory{1, endpoint.length, endpoint.va % HostMemory::kPageBytes};
  std::ranges::fill(memory.slot(0), std::byte{0});

  options.lockstep = true;
  options.adjust_network = [&](uint32_t, NetworkConfig& config) {
    become_endpoint(endpoint, config);
  };
  // Answers go no further than the checker, the capture and the caller's tap.
  options.tap = [tap = std::move(options.tap)](const TappedFrame& frame) {
    if (tap) tap(frame);
    return false;
  };
  Result result = make_result(scenario, Purpose::kReplay);
  Cluster cluster{scenario, std::move(options)};
  // Only now, since the cluster may have had its model built.
  const auto began = std::chrono::steady_clock::now();
  record_failure(result, [&] { run_endpoint(cluster, memory.slot(0), std::move(frames), result); });
  cluster.stop();

  if (!memory.guards_intact(0)) result.violations.emplace_back("a guard byte has changed");
  collect_outcome(cluster, began, result);
  warn_if_all_were_for_others(fed, result);
  result.verified = result.violations.empty();
  if (observer) observer(memory.slot(0));
  return result;
}

}  // namespace mrc::sim
