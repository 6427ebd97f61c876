#pragma once

#include <cstdint>
#include <string_view>
#include <variant>

#include "sim/fabric/ip_frame.hpp"
#include "sim/fabric/link.hpp"

namespace mrc::sim {

/// The forwarding decision of one switch, taken from a frame's bytes and nothing else.
class Router {
 public:
  /// The neighbour to send the frame to, or why there is none.
  using Decision = std::variant<Node, std::string_view>;

  Router(const Scenario& scenario, std::uint32_t plane, Node self);

  /// Also consumes the frame's uSIDs and spends a hop.
  [[nodiscard]] Decision route(IpFrame frame, Time now) const;

 private:
  [[nodiscard]] Decision follow_usids(IpFrame frame) const;
  [[nodiscard]] Decision follow_address(IpFrame frame, Time now) const;
  [[nodiscard]] Node structured_uplink(IpFrame frame) const;
  [[nodiscard]] Node hashed_uplink(IpFrame frame, Time now) const;
  [[nodiscard]] Node downlink(std::uint32_t index) const;

  const Scenario* scenario_;
  std::uint32_t plane_;
  Node self_;
  std::uint64_t salt_;
};

}  // namespace mrc::sim
