#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "sim/network/clos/ip_frame.hpp"
#include "sim/network/clos/link.hpp"

namespace mrc::sim {

/// The forwarding decision of one switch, taken from a frame's bytes and nothing else.
class Router {
 public:
  /// The neighbour to send the frame to, or why there is none.
  using Decision = std::variant<Node, std::string_view>;

  Router(const ClosSettings& settings, std::uint32_t plane, Node self);

  /// Also consumes the frame's uSIDs and spends a hop.
  [[nodiscard]] Decision route(IpFrame frame, Time now) const;

 private:
  [[nodiscard]] Decision follow_usids(IpFrame frame) const;
  [[nodiscard]] Decision follow_usids_at_leaf(IpFrame frame) const;
  [[nodiscard]] std::optional<std::uint32_t> named(IpFrame frame, UsidRole role,
                                                   std::uint32_t count) const;
  [[nodiscard]] Decision follow_address(IpFrame frame, Time now) const;
  [[nodiscard]] std::uint32_t structured_uplink(IpFrame frame) const;
  [[nodiscard]] Node hashed_way_up(IpFrame frame, std::uint32_t leaf, Time now) const;
  /// Whether a frame for `leaf` may go from one switch to the next and on, as far as routing knows.
  [[nodiscard]] bool leads_to(Node from, Node next, std::uint32_t leaf, Time now) const;

  [[nodiscard]] bool is_above(Node node, std::uint32_t leaf) const;
  [[nodiscard]] std::uint32_t ways_up(Node node) const;
  [[nodiscard]] Node way_up(Node node, std::uint32_t way) const;
  [[nodiscard]] Node way_down(Node node, std::uint32_t leaf) const;
  /// The next switch on the way to the top one that `uplink` names.
  [[nodiscard]] Node along(std::uint32_t uplink) const;
  [[nodiscard]] Node downlink(std::uint32_t index) const;

  const ClosSettings* settings_;
  std::uint32_t plane_;
  Node self_;
  std::uint64_t salt_;
};

}  // namespace mrc::sim
