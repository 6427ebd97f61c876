#include "sim/run/settings.hpp"

#include <chrono>

#include "sim/fabric/address_plan.hpp"
#include "sim/scenario/random.hpp"

namespace mrc::sim {

uint32_t ipv4_of(const IpAddress& address) {
  uint32_t number = 0;
  for (size_t index = 12; index < address.size(); ++index) number = number << 8 | address[index];
  return number;
}

NetworkConfig network_config(const Scenario& scenario, uint32_t host) {
  constexpr uint64_t kPathStream = 0x7061'7468;  // "path"
  const FabricSettings& fabric = scenario.fabric;
  NetworkConfig config{
      .address = host_address(fabric, host, 6),
      .ipv4_address = ipv4_of(host_address(fabric, host, 4)),
      .uplinks = fabric.spines,
      .path_seed = static_cast<uint32_t>(RandomStream{scenario.seed, {kPathStream, host}}.next()),
      .usid_block = kUsidBlock};
  for (uint32_t plane = 0; plane < fabric.planes; ++plane) {
    config.ports.push_back({host_mac(host, plane), next_hop_mac(fabric, host, plane)});
  }
  config.options.udp_port = scenario.transport.udp_port;
  config.options.swap_entropy = scenario.transport.swap_entropy;
  config.options.nack_beyond_window = scenario.transport.nack_beyond_window;
  return config;
}

Connection connection_settings(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  const Direction direction{.mpr = transport.window / wire::kMprUnit,
                            .max_wimm = transport.max_wimm};
  return {.send = direction,
          .receive = direction,
          .mtu = transport.mtu,
          .routing = static_cast<Routing>(transport.routing),
          .paths = transport.paths,
          .timeout = std::chrono::nanoseconds{transport.timeout() / kNanosecond},
          .fast_loss = std::chrono::nanoseconds{transport.fast_loss / kNanosecond},
          .congestion_window = transport.congestion_window,
          .linear_retries = transport.linear_retries,
          .exponential_retries = transport.exponential_retries,
          .sack_bytes = transport.sack_bytes,
          .timestamps = transport.timestamps};
}

wire::Network checked_network(const Scenario& scenario) {
  return {.udp_port = scenario.transport.udp_port,
          .swap_entropy = scenario.transport.swap_entropy,
          .nack_beyond_window = scenario.transport.nack_beyond_window};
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
          .mpr = connection.receive.mpr,
          .max_wimm = connection.receive.max_wimm};
}

}  // namespace mrc::sim
