#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "mrc/address_plan.hpp"
#include "mrc/layout/address_plan.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc {

/// Both are in wire order. An IPv4 address is held IPv4-mapped, as ::ffff:a.b.c.d.
using MacAddress = std::array<uint8_t, 6>;
using IpAddress = std::array<uint8_t, 16>;

/// Reads IPv6 or dotted IPv4 text.
IpAddress parse_ip_address(const std::string& text);

/// Maps an IPv4 address given as a number: 0x0A000001 is 10.0.0.1.
IpAddress map_ipv4(uint32_t address);

/// The usual text, which is dotted for an IPv4-mapped address.
std::string format_ip_address(const IpAddress& address);

/// The number that an IPv4-mapped address holds. Nothing for any other address.
std::optional<uint32_t> unmap_ipv4(const IpAddress& address);

struct PortConfig {
  MacAddress mac{};
  MacAddress next_hop{};
  /// On a board or a TAP interface, instead of `next_hop`: firmware finds the MAC address by
  /// neighbour discovery or ARP, and the port counts as down until it has.
  std::optional<IpAddress> next_hop_address = std::nullopt;
};

/// What the address plan gives for one peer.
struct PeerRoute {
  /// The outer destination of a packet that takes this plane and uplink.
  [[nodiscard]] IpAddress destination(uint32_t plane, uint32_t uplink) const;
  /// Otherwise it has one path in each plane.
  [[nodiscard]] bool crosses_spine() const;

  layout::RouteReport report;
};

/// Who the NIC is and what fabric it is in.
struct NetworkConfig {
  IpAddress address{};        ///< IPv6.
  uint32_t ipv4_address = 0;  ///< The source for IPv4 peers.
  /// The ports in use, from port 0. Port n is in plane n.
  std::vector<PortConfig> ports;
  uint32_t uplinks = 1;  ///< Of a leaf, in one plane.
  uint32_t path_seed = 1;
  /// Only if every peer is this NIC, whose source ports name its uplinks: a reply then takes the
  /// path by which its request came. Otherwise replies rotate, and their paths are probed.
  bool mirror_replies = false;
  /// Port status masks have the first port in bit 1 (OCP MRC 1.0, Table 7-21), not bit 0.
  bool ports_from_one = true;
  /// For answers to endpoint requests from peers without a QP; if empty, they get none. ECMP needs
  /// no address plan, which a stranger may not share.
  std::optional<layout::Routing> stranger_routing = layout::Routing::kEcmp;

  uint32_t usid_block = address_plan::kDefaultBlock;
  std::optional<IpAddress> outer_source;  ///< Of SRv6 packets. Default: `address`.
  std::optional<IpAddress> outer_prefix;  ///< Of SRv6 packets received. Default: the block.
  uint32_t outer_prefix_bits = 32;        ///< At most 64; 0 accepts any outer destination.

  layout::NetworkOptions options;  ///< UDP port, hop limit and the interoperability bits.
  layout::DataCodePoints data_dscp;
  layout::PriorityCodePoints priority_dscp;
  layout::TransportOptions transport;

  /// In place of the built-in plan of mrc/layout/address_plan.hpp. It overrides `usid_block`, and
  /// `uplinks` if it gives a number. It sets the outer prefix, unless `outer_prefix` does.
  std::optional<AddressPlan> plan = std::nullopt;
};

}  // namespace mrc
