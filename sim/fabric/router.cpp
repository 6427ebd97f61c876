#include "sim/fabric/router.hpp"

#include <algorithm>
#include <vector>

namespace mrc::sim {
namespace {

constexpr std::uint32_t kUsidIndexMask = 0x7FF;
/// A structured EV's first hop has its top 10 bits.
constexpr std::uint32_t kUplinkShift = 22;

}  // namespace

Router::Router(const Scenario& scenario, std::uint32_t plane, Node self)
    : scenario_{&scenario},
      plane_{plane},
      self_{self},
      salt_{RandomStream{scenario.seed,
                         {static_cast<std::uint64_t>(Draw::kHashSalt), plane, self.id()}}
                .next()} {}

Router::Decision Router::route(IpFrame frame, Time now) const {
  if (!frame.valid()) return "it has no sound IP header";
  if (!frame.is_for(node_mac(self_.kind, self_.index, plane_))) {
    return "its destination MAC is not the switch's";
  }
  if (!frame.spend_hop()) return "its hop limit ran out";
  return frame.active_usid() ? follow_usids(frame) : follow_address(frame, now);
}

Node Router::downlink(std::uint32_t index) const {
  return {NodeKind::kHost, self_.index * scenario_->fabric.hosts_per_leaf + index};
}

Router::Decision Router::follow_usids(IpFrame frame) const {
  const bool is_leaf = self_.kind == NodeKind::kLeaf;
  const std::uint16_t own =
      make_usid(is_leaf ? UsidRole::kLeaf : UsidRole::kSpine, plane_, self_.index);
  if (frame.active_usid() != own) return "its active uSID is not the switch's";
  // A segment loaded from the SRH may begin with this switch again.
  while (frame.active_usid() == own) frame.consume_usid();

  const FabricSettings& fabric = scenario_->fabric;
  const std::uint16_t next = frame.active_usid().value_or(0);
  const std::uint32_t index = next & kUsidIndexMask;
  const auto names = [&](UsidRole role, std::uint32_t count) {
    return next == make_usid(role, plane_, index) && index < count;
  };
  if (!is_leaf && names(UsidRole::kLeaf, fabric.leaves)) return Node{NodeKind::kLeaf, index};
  if (is_leaf && names(UsidRole::kSpine, fabric.spines)) return Node{NodeKind::kSpine, index};
  if (is_leaf && names(UsidRole::kDownlink, fabric.hosts_per_leaf)) {
    frame.consume_usid();
    return downlink(index);
  }
  return "its next uSID names no neighbour";
}

Router::Decision Router::follow_address(IpFrame frame, Time now) const {
  const FabricSettings& fabric = scenario_->fabric;
  const IpAddress address = frame.destination();
  const std::uint32_t place = address[13] << 16 | address[14] << 8 | address[15];
  const std::uint32_t leaf = place >> kAddressLeafShift;
  const std::uint32_t port = place & ((1U << kAddressLeafShift) - 1);
  const IpAddress& prefix = frame.is_ipv4() ? kHostPrefixV4 : kHostPrefixV6;
  if (!std::equal(prefix.begin(), prefix.end() - 3, address.begin()) || leaf >= fabric.leaves ||
      port >= fabric.hosts_per_leaf) {
    return "no host has its destination address";
  }

  if (self_.kind == NodeKind::kSpine) return Node{NodeKind::kLeaf, leaf};
  if (leaf == self_.index) return downlink(port);
  return scenario_->transport.routing == RoutingMode::kStructured ? structured_uplink(frame)
                                                                  : hashed_uplink(frame, now);
}

Node Router::structured_uplink(IpFrame frame) const {
  const std::uint32_t top_half =
      scenario_->transport.swap_entropy ? frame.source_port() : frame.flow_label() & 0xFFFF;
  return {NodeKind::kSpine, (top_half << 16 >> kUplinkShift) % scenario_->fabric.spines};
}

Node Router::hashed_uplink(IpFrame frame, Time now) const {
  const std::uint32_t spines = scenario_->fabric.spines;
  const auto is_up = [&](std::uint32_t spine) {
    return has_signal(*scenario_, {plane_, self_, {NodeKind::kSpine, spine}}, now);
  };
  const std::uint64_t hash = frame.flow_hash(salt_);
  const auto first_choice = static_cast<std::uint32_t>(hash % spines);
  if (is_up(first_choice)) return {NodeKind::kSpine, first_choice};

  // Only the flows of an uplink without signal move, and they spread over all the others.
  std::vector<std::uint32_t> live;
  for (std::uint32_t spine = 0; spine < spines; ++spine) {
    if (is_up(spine)) live.push_back(spine);
  }
  return {NodeKind::kSpine, live.empty() ? first_choice : live[mix_bits(hash) % live.size()]};
}

}  // namespace mrc::sim
