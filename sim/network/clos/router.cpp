#include "sim/network/clos/router.hpp"

#include <algorithm>
#include <vector>

namespace mrc::sim {
namespace {

/// A structured EV's first hop has its top 10 bits.
constexpr std::uint32_t kUplinkShift = 22;

constexpr std::string_view kNotOwnUsid = "its active uSID is not the switch's";
constexpr std::string_view kNoNeighbour = "its next uSID names no neighbour";

}  // namespace

Router::Router(const ClosSettings& settings, std::uint32_t plane, Node self)
    : settings_{&settings},
      plane_{plane},
      self_{self},
      salt_{RandomStream{settings.seed,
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
  return {NodeKind::kHost, self_.index * settings_->fabric.hosts_per_leaf + index};
}

bool Router::is_above(Node node, std::uint32_t leaf) const {
  const FabricSettings& fabric = settings_->fabric;
  return node.kind == NodeKind::kCore ||
         (node.kind == NodeKind::kSpine && node.index / fabric.spines == fabric.pod_of(leaf));
}

std::uint32_t Router::ways_up(Node node) const {
  const FabricSettings& fabric = settings_->fabric;
  return node.kind == NodeKind::kLeaf ? fabric.spines : fabric.cores / fabric.spines;
}

Node Router::way_up(Node node, std::uint32_t way) const {
  const FabricSettings& fabric = settings_->fabric;
  if (node.kind == NodeKind::kLeaf) {
    return {NodeKind::kSpine, fabric.spine_on(way, fabric.pod_of(node.index))};
  }
  return {NodeKind::kCore, way * fabric.spines + node.index % fabric.spines};
}

Node Router::way_down(Node node, std::uint32_t leaf) const {
  const FabricSettings& fabric = settings_->fabric;
  if (node.kind == NodeKind::kSpine) return {NodeKind::kLeaf, leaf};
  return {NodeKind::kSpine, fabric.spine_on(node.index, fabric.pod_of(leaf))};
}

Node Router::along(std::uint32_t uplink) const {
  return way_up(self_, self_.kind == NodeKind::kLeaf ? uplink : uplink / settings_->fabric.spines);
}

std::optional<std::uint32_t> Router::named(IpFrame frame, UsidRole role,
                                           std::uint32_t count) const {
  const std::uint16_t usid = frame.active_usid().value_or(0);
  const std::uint32_t index = address_plan::index_of(usid);
  if (usid != make_usid(role, plane_, index) || index >= count) return std::nullopt;
  return index;
}

// A spine owns the uSID of each uplink that passes it. From there on the far leaf's uSID leads.
Router::Decision Router::follow_usids(IpFrame frame) const {
  if (self_.kind == NodeKind::kLeaf) return follow_usids_at_leaf(frame);
  const FabricSettings& fabric = settings_->fabric;
  const auto uplink = named(frame, UsidRole::kSpine, fabric.uplinks());
  const bool own = uplink && self_.kind == NodeKind::kSpine &&
                   *uplink % fabric.spines == self_.index % fabric.spines;
  // A segment loaded from the SRH may begin with this switch again.
  while (own && named(frame, UsidRole::kSpine, fabric.uplinks()) == uplink) frame.consume_usid();

  const auto leaf = named(frame, UsidRole::kLeaf, fabric.leaves);
  const bool goes_down = leaf && is_above(self_, *leaf);
  if (!own && (fabric.pods == 1 || !goes_down)) return kNotOwnUsid;
  if (!leaf) return kNoNeighbour;
  return goes_down ? way_down(self_, *leaf) : along(uplink.value_or(0));
}

Router::Decision Router::follow_usids_at_leaf(IpFrame frame) const {
  const FabricSettings& fabric = settings_->fabric;
  const std::uint16_t own = make_usid(UsidRole::kLeaf, plane_, self_.index);
  if (frame.active_usid() != own) return kNotOwnUsid;
  while (frame.active_usid() == own) frame.consume_usid();

  if (const auto uplink = named(frame, UsidRole::kSpine, fabric.uplinks())) return along(*uplink);
  const auto port = named(frame, UsidRole::kDownlink, fabric.hosts_per_leaf);
  if (!port) return kNoNeighbour;
  frame.consume_usid();
  return downlink(*port);
}

Router::Decision Router::follow_address(IpFrame frame, Time now) const {
  const FabricSettings& fabric = settings_->fabric;
  const IpAddress address = frame.destination();
  const std::optional<std::uint32_t> host = host_with(fabric, address);
  if (!host || address != host_address(fabric, *host, frame.is_ipv4() ? 4 : 6)) {
    return "no host has its destination address";
  }
  const std::uint32_t leaf = fabric.leaf_of(*host);
  const std::uint32_t port = fabric.downlink_of(*host);

  if (self_ == Node{NodeKind::kLeaf, leaf}) return downlink(port);
  if (is_above(self_, leaf)) return way_down(self_, leaf);
  if (settings_->steering != Steering::kHash) {
    return along(structured_uplink(frame));
  }
  return hashed_way_up(frame, leaf, now);
}

std::uint32_t Router::structured_uplink(IpFrame frame) const {
  const std::uint32_t top_half = settings_->steering == Steering::kSourcePort
                                     ? frame.source_port()
                                     : frame.flow_label() & 0xFFFF;
  return (top_half << 16 >> kUplinkShift) % settings_->fabric.uplinks();
}

bool Router::leads_to(Node from, Node next, std::uint32_t leaf, Time now) const {
  if (is_withdrawn(*settings_, {plane_, from, next}, now)) return false;
  if (next.kind == NodeKind::kLeaf) return true;
  if (is_above(next, leaf)) return leads_to(next, way_down(next, leaf), leaf, now);
  for (std::uint32_t way = 0; way < ways_up(next); ++way) {
    if (leads_to(next, way_up(next, way), leaf, now)) return true;
  }
  return false;
}

Node Router::hashed_way_up(IpFrame frame, std::uint32_t leaf, Time now) const {
  const auto is_live = [&](Node next) {
    return has_signal(*settings_, {plane_, self_, next}, now) &&
           (settings_->fabric.convergence == kNever || leads_to(self_, next, leaf, now));
  };
  const std::uint64_t hash = frame.flow_hash(salt_);
  const Node first_choice = way_up(self_, static_cast<std::uint32_t>(hash % ways_up(self_)));
  if (is_live(first_choice)) return first_choice;

  // Only the flows of a dead way move, and they spread over all the others.
  std::vector<Node> live;
  for (std::uint32_t way = 0; way < ways_up(self_); ++way) {
    if (is_live(way_up(self_, way))) live.push_back(way_up(self_, way));
  }
  return live.empty() ? first_choice : live[mix_bits(hash) % live.size()];
}

}  // namespace mrc::sim
