#include "firmware/network/network.hpp"

namespace mrc::firmware {

Status Network::configure(const layout::NetworkArguments& arguments) {
  const layout::FabricShape& shape = arguments.fabric;
  const auto options = layout::NetworkOptions::unpack(arguments.options);
  if (shape.planes == 0 || shape.planes >> registers_.sizes().ports != 0) return Status::kBadPlanes;
  if (shape.uplinks == 0 || shape.uplinks > kMaxUplinks) return Status::kBadUplinks;
  // The uplink must leave alone a bit of the source port, whichever half of the EV that is.
  const uint32_t least_shift = options.swap_entropy ? 17 : 16;
  if (shape.prefix_bits > 64 || options.uplink_shift < least_shift || options.udp_port == 0 ||
      options.hop_limit == 0) {
    return Status::kBadNetworkOptions;
  }
  const PathRequest answers{.routing = static_cast<layout::Routing>(shape.stranger_routing)};
  if (shape.answer_strangers && needs_omitted_part(answers, registers_.omitted())) {
    return Status::kNotBuilt;
  }

  registers_.write(layout::kControlOptionsAddr, arguments.options);
  registers_.write(layout::kControlDataDscpAddr, arguments.data_dscp);
  registers_.write(layout::kControlPriorityDscpAddr, arguments.priority_dscp);
  registers_.write(layout::kControlTransportAddr, arguments.transport);
  registers_.write(layout::kControlIpv4AddressAddr, arguments.ipv4_address);
  registers_.write(layout::kControlAddressAddr, arguments.address);
  registers_.write(layout::kControlOuterSourceAddr, arguments.outer_source);
  accept_outer(arguments.outer_prefix, shape.prefix_bits);

  routes_.use_built_in(arguments);
  fabric_ = {.planes = shape.planes,
             .uplinks = shape.uplinks,
             .uplink_shift = options.uplink_shift,
             .swap_entropy = options.swap_entropy,
             .ports_from_one = shape.ports_from_one,
             .answer_strangers = shape.answer_strangers,
             .mirror_replies = shape.mirror_replies,
             .stranger_routing = static_cast<layout::Routing>(shape.stranger_routing)};

  // NICs that are given one seed must still choose different paths.
  random_ = Random{arguments.path_seed};
  for (const uint32_t word : arguments.address) random_.stir(word);
  random_.stir(arguments.ipv4_address);
  if (listener_ != nullptr) listener_->on_network(arguments);
  return Status::kOk;
}

Status Network::configure_port(uint32_t port, const layout::PortArguments& arguments) {
  if (port >= registers_.sizes().ports) return Status::kNoSuchPort;
  for (const uint32_t word : arguments.next_hop_address) {
    if (word != 0 && listener_ == nullptr) return Status::kNotBuilt;
  }
  if (listener_ != nullptr) listener_->on_port(port, arguments);
  const uint32_t offset = port * layout::kControlPortStride;
  registers_.write(layout::kControlPortMacHighAddr + offset, arguments.mac_high);
  registers_.write(layout::kControlPortMacLowAddr + offset, arguments.mac_low);
  registers_.write(layout::kControlPortNextHopHighAddr + offset, arguments.next_hop_high);
  registers_.write(layout::kControlPortNextHopLowAddr + offset, arguments.next_hop_low);
  write_plane_bits(port);
  return Status::kOk;
}

Status Network::set_plan(const layout::PlanArguments& arguments) {
  const layout::PlanShape& shape = arguments.shape;
  if (!configured()) return Status::kNetworkNotConfigured;
  if (shape.uplinks > kMaxUplinks) return Status::kBadUplinks;
  if (shape.prefix_bits > 64) return Status::kBadPlan;
  if (shape.routes > kMaxRoutes) return Status::kOutOfRoutes;

  routes_.replace(arguments);
  if (shape.uplinks != 0) fabric_.uplinks = shape.uplinks;
  accept_outer(arguments.outer_prefix, shape.prefix_bits);
  for (uint32_t port = 0; port < registers_.sizes().ports; ++port) write_plane_bits(port);
  return Status::kOk;
}

Status Network::report_route(const layout::RouteQuery& query, layout::RouteReport& report) const {
  if (!configured()) return Status::kNetworkNotConfigured;
  address_plan::Route found;
  if (!routes_.find(query.peer_address, found)) return Status::kNoRoute;
  for (uint32_t i = 0; i < 4; ++i) report.container[i] = found.container[i];
  report.groups =
      layout::UsidGroups{.plane = found.plane_groups, .uplink = found.uplink_groups}.pack();
  for (uint32_t port = 0; port < kMaxPorts; ++port) {
    report.plane_bits[port] = routes_.plane_bits(port);
  }
  return Status::kOk;
}

Status Network::route(const uint32_t (&peer)[4], PathRequest& request) const {
  const bool found = routes_.find(peer, request.route);
  return found || !is_srv6(request.routing) ? Status::kOk : Status::kNoRoute;
}

void Network::accept_outer(const uint32_t (&prefix)[2], uint32_t bits) {
  for (uint32_t i = 0; i < 2; ++i) {
    const uint32_t mask = prefix_mask(bits, i);
    registers_.write(layout::kControlOuterPrefixAddr + 4 * i, prefix[i] & mask);
    registers_.write(layout::kControlOuterPrefixMaskAddr + 4 * i, mask);
  }
}

void Network::write_plane_bits(uint32_t port) {
  registers_.write(layout::kControlPortUsidBitsAddr + port * layout::kControlPortStride,
                   routes_.plane_bits(port));
}

}  // namespace mrc::firmware
