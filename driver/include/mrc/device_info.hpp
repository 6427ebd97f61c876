#pragma once

#include <cstdint>
#include <optional>

#include "mrc/connection.hpp"
#include "mrc/defaults.hpp"
#include "mrc/network.hpp"

namespace mrc {

/// Where a NIC stands, and what suits its fabric. Every NIC of the fabric is taken to be alike.
struct DeviceInfo {
  uint32_t host = 0;
  uint32_t hosts = 0;       ///< In the fabric.
  uint32_t ip_version = 6;  ///< Of the fabric's connections.
  /// As it was applied. `ports` has one entry for each plane in use.
  NetworkConfig network;
  /// The fabric's transport settings. The peer and the first PSNs are left to the caller.
  Connection connection;
  /// Default: FabricEstimate::typical().
  std::optional<FabricEstimate> fabric;

  /// What peers give as `peer_address`.
  [[nodiscard]] IpAddress address() const {
    return ip_version == 4 ? map_ipv4(network.ipv4_address) : network.address;
  }
};

}  // namespace mrc
