// What a scenario's settings mean to the driver and to the wire checker.
#pragma once

#include <cstdint>

#include "mrc/device_info.hpp"
#include "sim/check/connection.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

NetworkConfig network_config(const Scenario& scenario, uint32_t host);

/// One end's parameters, apart from its peer and the first PSNs.
Connection connection_settings(const Scenario& scenario);

/// What a host's device tells a driver.
DeviceInfo device_info(const Scenario& scenario, uint32_t host, const NetworkConfig& network);

wire::Network checked_network(const Scenario& scenario);

/// The end that was given `connection`, whose own address its peer knows as `address`.
wire::Endpoint checked_endpoint(uint32_t host, const IpAddress& address, uint32_t qpn,
                                const Connection& connection);

/// The number inside an IPv4-mapped address.
uint32_t ipv4_of(const IpAddress& address);

}  // namespace mrc::sim
