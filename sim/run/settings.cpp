#include "sim/run/settings.hpp"

#include <chrono>
#include <optional>

#include "sim/kernel/random.hpp"
#include "sim/network/clos/address_plan.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

std::chrono::nanoseconds duration_of(Time time) {
  return std::chrono::nanoseconds{time / kNanosecond};
}

std::optional<std::chrono::nanoseconds> duration_of(std::optional<Time> time) {
  return time ? std::optional{duration_of(*time)} : std::nullopt;
}

void override_nscc(NsccParameters& nscc, const NsccSettings& given) {
  const auto take = [](auto& field, const auto& value) { field = value.value_or(field); };
  take(nscc.target_delay, duration_of(given.target_delay));
  take(nscc.qa_threshold, duration_of(given.qa_threshold));
  take(nscc.adjust_period_threshold, duration_of(given.adjust_period_threshold));
  take(nscc.no_delay, duration_of(given.no_delay));
  take(nscc.fi, given.fi);
  take(nscc.fi_scale, given.fi_scale);
  take(nscc.alpha_scale, given.alpha_scale);
  take(nscc.eta, given.eta);
  take(nscc.gamma, given.gamma);
  take(nscc.max_md_jump, given.max_md_jump);
  take(nscc.max_cwnd, given.max_cwnd);
  take(nscc.first_window, given.max_cwnd);
  take(nscc.first_window, given.first_window);
  take(nscc.adjust_bytes_threshold, given.adjust_bytes_threshold);
  take(nscc.qa_gate, given.qa_gate);
  take(nscc.disable_qa, given.disable_qa);
}

}  // namespace

uint32_t ipv4_of(const IpAddress& address) {
  uint32_t number = 0;
  for (size_t index = 12; index < address.size(); ++index) number = number << 8 | address[index];
  return number;
}

NetworkConfig network_config(const Scenario& scenario, uint32_t host) {
  constexpr uint64_t kPathStream = 0x7061'7468;  // "path"
  const FabricSettings& fabric = scenario.fabric;
  const TransportSettings& transport = scenario.transport;
  const DscpSettings& dscp = transport.dscp;
  NetworkConfig config{
      .address = host_address(fabric, host, 6),
      .ipv4_address = ipv4_of(host_address(fabric, host, 4)),
      .uplinks = fabric.uplinks(),
      .path_seed = static_cast<uint32_t>(RandomStream{scenario.seed, {kPathStream, host}}.next()),
      .mirror_replies = true,
      .ports_from_one = transport.ports_from_one,
      .stranger_routing = static_cast<Routing>(transport.routing),
      .usid_block = kUsidBlock,
      .data_dscp = {.no_trim = dscp.no_trim, .trimmable = dscp.trimmable, .resend = dscp.resend},
      .priority_dscp = {.trimmed = dscp.trimmed,
                        .trimmed_last_hop = dscp.trimmed_last_hop,
                        .control = dscp.control}};
  for (uint32_t plane = 0; plane < fabric.planes; ++plane) {
    config.ports.push_back({host_mac(host, plane), next_hop_mac(fabric, host, plane)});
  }
  config.options.udp_port = transport.udp_port;
  config.options.hop_limit = transport.hop_limit;
  config.options.swap_entropy = transport.swap_entropy;
  config.options.swap_pdcids = transport.swap_pdcids;
  config.options.nack_beyond_window = transport.nack_beyond_window;
  config.transport.control_pkey = transport.control_pkey;
  config.priority_dscp.send_control_pkey = transport.send_control_pkey;
  return config;
}

Connection connection_settings(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  const Direction direction{.mpr = transport.window / wire::kMprUnit,
                            .max_wimm = transport.max_wimm};
  const Connection given{
      .send = direction,
      .receive = direction,
      .mtu = transport.mtu,
      .routing = static_cast<Routing>(transport.routing),
      .paths = transport.paths,
      .congestion = transport.nscc ? Congestion::kNscc : Congestion::kFixedWindow,
      .congestion_window =
          transport.nscc ? std::nullopt : std::optional{transport.congestion_window},
      .reorder = duration_of(transport.reorder),
      .calm = duration_of(transport.calm),
      .probe_interval = duration_of(transport.probe_interval),
      .ecn_step = transport.ecn_step,
      .min_active = transport.min_active,
      .blame = transport.blame,
      .dynamic_mpr = transport.dynamic_mpr,
      .timeout = duration_of(transport.timeout()),
      .fast_loss = duration_of(transport.fast_loss),
      .linear_retries = transport.linear_retries,
      .exponential_retries = transport.exponential_retries,
      .give_up = transport.give_up == kNever ? Connection::kNever : duration_of(transport.give_up),
      .sack_bytes = transport.sack_bytes,
      .timestamps = transport.timestamps,
      .inherits = false};
  Connection connection = derive_settings(given, estimate_fabric(scenario));
  if (connection.nscc && transport.nscc) override_nscc(*connection.nscc, *transport.nscc);
  return connection;
}

DeviceInfo device_info(const Scenario& scenario, uint32_t host, const NetworkConfig& network) {
  return {.host = host,
          .hosts = scenario.fabric.hosts(),
          .ip_version = scenario.transport.ip_version,
          .network = network,
          .connection = connection_settings(scenario),
          .fabric = estimate_fabric(scenario)};
}

wire::Network checked_network(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  const DscpSettings& dscp = transport.dscp;
  const auto slows_a_nic = [](const Fault& fault) {
    return fault.kind == FaultKind::kSlow && !fault.spine && !fault.core;
  };
  return {.udp_port = transport.udp_port,
          .dscp = {.no_trim = dscp.no_trim,
                   .trimmable = dscp.trimmable,
                   .resend = dscp.resend,
                   .trimmed = dscp.trimmed,
                   .trimmed_last_hop = dscp.trimmed_last_hop,
                   .control = dscp.control},
          .control_pkey = transport.control_pkey,
          .sends_control_pkey = transport.send_control_pkey,
          .swap_entropy = transport.swap_entropy,
          .swap_pdcids = transport.swap_pdcids,
          .nack_beyond_window = transport.nack_beyond_window,
          .macs_stall = std::ranges::any_of(scenario.faults, slows_a_nic)};
}

wire::Endpoint checked_endpoint(uint32_t host, const IpAddress& address, uint32_t qpn,
                                const Connection& connection) {
  return {.host = host,
          .address = address,
          .qpn = qpn,
          .first_psn = connection.send.first_psn,
          .first_msn = connection.send.first_msn,
          .first_rqmsn = connection.send.first_rqmsn,
          .routing = static_cast<wire::Routing>(connection.routing),
          .dscp = connection.dscp,
          .mpr = connection.receive.mpr,
          .max_wimm = connection.receive.max_wimm,
          .dynamic_mpr = connection.dynamic_mpr};
}

}  // namespace mrc::sim
