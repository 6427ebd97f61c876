// From the command line of `serve --tap` to the NIC's settings.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mrc/network.hpp"
#include "sim/live/live_request.hpp"
#include "sim/network/tap/tap_interface.hpp"
#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// The NIC's addresses, its ports' and their next hops'.
struct LiveAddresses {
  /// Throws InputError.
  explicit LiveAddresses(const LiveRequest& request);

  /// Replaces those of the simulated fabric.
  void apply(NetworkConfig& config) const;

  std::vector<IpAddress> own;  ///< At most one of each IP version. The first is the default.
  std::vector<PortConfig> ports;
  std::optional<AddressPlan> plan;
};

/// The scenario of a single host, whose defaults suit a real peer and fit the interfaces. It may
/// raise the MTU of those that it made. Throws InputError.
Scenario live_scenario(const std::optional<std::filesystem::path>& file,
                       const std::vector<std::string>& overrides, const LiveAddresses& addresses,
                       std::span<TapInterface> taps);

}  // namespace mrc::sim
