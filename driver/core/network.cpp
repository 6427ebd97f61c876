#include "mrc/network.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include "driver/core/words.hpp"
#include "mrc/gid.hpp"
#include "mrc/nic.hpp"

namespace mrc {
namespace {

void check_fields(const NetworkConfig& config) {
  using layout::NetworkOptions;
  in_range("the UDP port", config.options.udp_port, 1, NetworkOptions::kMaxUdpPort);
  in_range("the hop limit", config.options.hop_limit, 1, NetworkOptions::kMaxHopLimit);
  in_range("the uplink shift", config.options.uplink_shift, config.options.swap_entropy ? 17 : 16,
           NetworkOptions::kMaxUplinkShift);
  for (const uint32_t dscp :
       {config.data_dscp.no_trim, config.data_dscp.trimmable, config.data_dscp.resend,
        config.priority_dscp.trimmed, config.priority_dscp.trimmed_last_hop,
        config.priority_dscp.control}) {
    in_range("a DSCP", dscp, 0, layout::DataCodePoints::kMaxNoTrim);
  }
  for (const uint32_t dscp : {config.data_dscp.no_trim, config.data_dscp.trimmable,
                              config.data_dscp.resend, config.priority_dscp.control}) {
    if (dscp == config.priority_dscp.trimmed || dscp == config.priority_dscp.trimmed_last_hop) {
      throw Error{
          fmt::format("DSCP {} marks trimmed packets, so no other class can have it", dscp)};
    }
  }
  in_range("the control P_Key", config.transport.control_pkey, 0,
           layout::TransportOptions::kMaxControlPkey);
  in_range("sweep_ticks", config.transport.sweep_ticks, 0,
           layout::TransportOptions::kMaxSweepTicks);
}

layout::PortArguments port_arguments(const PortConfig& port) {
  layout::PortArguments arguments{.mac_high = big_endian(std::span{port.mac}.first<2>()),
                                  .mac_low = big_endian(std::span{port.mac}.last<4>()),
                                  .next_hop_high = big_endian(std::span{port.next_hop}.first<2>()),
                                  .next_hop_low = big_endian(std::span{port.next_hop}.last<4>())};
  copy_address(port.next_hop_address.value_or(IpAddress{}), arguments.next_hop_address);
  return arguments;
}

}  // namespace

IpAddress map_ipv4(uint32_t address) {
  IpAddress mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};
  for (size_t i = 0; i < 4; ++i) mapped[15 - i] = static_cast<uint8_t>(address >> 8 * i);
  return mapped;
}

IpAddress parse_ip_address(const std::string& text) {
  IpAddress address{};
  if (text.find('\0') == std::string::npos) {
    if (inet_pton(AF_INET6, text.c_str(), address.data()) == 1) return address;
    if (inet_pton(AF_INET, text.c_str(), address.data()) == 1) {
      return map_ipv4(big_endian(std::span{address}.first<4>()));
    }
  }
  throw Error{fmt::format("'{}' is not an IPv6 or IPv4 address", text)};
}

std::optional<uint32_t> unmap_ipv4(const IpAddress& address) {
  const uint32_t number = big_endian(std::span{address}.last<4>());
  return address == map_ipv4(number) ? std::optional{number} : std::nullopt;
}

std::string format_ip_address(const IpAddress& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return unmap_ipv4(address) ? inet_ntop(AF_INET, &address[12], text.data(), text.size())
                             : inet_ntop(AF_INET6, address.data(), text.data(), text.size());
}

IpAddress PeerRoute::destination(uint32_t plane, uint32_t uplink) const {
  const auto groups = layout::UsidGroups::unpack(report.groups);
  const uint32_t plane_bits =
      report.plane_bits[in_range("the plane", plane, 0, layout::RouteReport::kPlaneBitsCount - 1)];
  IpAddress address = bytes_of(report.container);
  for (size_t group = 0; 2 * group < address.size(); ++group) {
    const uint32_t added =
        (groups.plane >> group & 1) * plane_bits | (groups.uplink >> group & 1) * uplink;
    address[2 * group] |= static_cast<uint8_t>(added >> 8);
    address[2 * group + 1] |= static_cast<uint8_t>(added);
  }
  return address;
}

bool PeerRoute::crosses_spine() const {
  return layout::UsidGroups::unpack(report.groups).uplink != 0;
}

void Nic::configure_network(const NetworkConfig& config) {
  check_fields(config);
  const uint32_t planes = in_range("the number of ports", config.ports.size(), 1, limits_.ports);
  layout::NetworkArguments arguments{
      .ipv4_address = config.ipv4_address,
      .outer_prefix = {config.usid_block, 0},
      .usid_block = config.usid_block,
      .fabric = {.planes = (1U << planes) - 1,
                 .uplinks = in_range("the number of uplinks", config.uplinks, 1,
                                     address_plan::kIndexCount),
                 .prefix_bits = in_range("outer_prefix_bits", config.outer_prefix_bits, 0, 64),
                 .ports_from_one = config.ports_from_one,
                 .answer_strangers = config.stranger_routing.has_value(),
                 .stranger_routing =
                     static_cast<uint32_t>(config.stranger_routing.value_or(layout::Routing{})),
                 .mirror_replies = config.mirror_replies},
      .path_seed = config.path_seed,
      .options = config.options.pack(),
      .data_dscp = config.data_dscp.pack(),
      .priority_dscp = config.priority_dscp.pack(),
      .transport = config.transport.pack()};
  copy_address(config.address, arguments.address);
  copy_address(config.outer_source.value_or(config.address), arguments.outer_source);
  if (config.outer_prefix) copy_address(*config.outer_prefix, arguments.outer_prefix);

  run_with(layout::CommandOpcode::kConfigureNetwork, 0, arguments);
  planes_in_use_ = planes;
  priority_dscp_ = config.priority_dscp;
  for (uint32_t port = 0; port < planes; ++port) {
    run_with(layout::CommandOpcode::kConfigurePort, port, port_arguments(config.ports[port]));
  }
  if (!config.plan) return;
  AddressPlan plan = *config.plan;
  if (config.outer_prefix) {
    copy_address(*config.outer_prefix, plan.settings.outer_prefix);
    plan.settings.shape.prefix_bits = config.outer_prefix_bits;
  }
  set_address_plan(plan);
}

void Nic::set_address_plan(const AddressPlan& plan) {
  run(layout::CommandOpcode::kQueryDevice, 0);
  const uint32_t capacity =
      layout::PlanReport::unpack(returned_value(layout::DeviceReport::kPlanWord)).capacity;
  layout::PlanArguments settings = plan.settings;
  settings.shape.routes =
      in_range("the number of routes in the address plan", plan.routes.size(), 0, capacity);
  run_with(layout::CommandOpcode::kSetPlan, 0, settings);
  for (const layout::RouteRecord& route : plan.routes) {
    run_with(layout::CommandOpcode::kAddRoute, 0, route);
  }
}

std::optional<PeerRoute> Nic::find_route(const IpAddress& peer) {
  layout::RouteQuery query;
  copy_address(address_of_gid(peer), query.peer_address);
  try {
    run_with(layout::CommandOpcode::kFindRoute, 0, query);
  } catch (const CommandError& error) {
    if (error.status() != CommandStatus::kNoRoute) throw;
    return std::nullopt;
  }
  return PeerRoute{returned<layout::RouteReport>()};
}

}  // namespace mrc
