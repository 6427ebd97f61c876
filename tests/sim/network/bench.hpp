// A fabric with frames to feed it. The frames come from the wire codec, which shares no code with
// the switches.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "sim/network/clos/fabric.hpp"
#include "sim/run/part_settings.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim::test {

struct Path {
  std::uint32_t src = 0;
  std::uint32_t dst = 5;
  std::uint32_t plane = 0;
  std::uint32_t spine = 0;  ///< Under ECMP, only a source port.
};

inline IpAddress container(const std::vector<std::uint16_t>& usids) {
  IpAddress address{0xfc, 0xbb, 0xbb, 0x00};
  for (std::size_t i = 0; i < usids.size(); ++i) {
    address.at(4 + 2 * i) = static_cast<std::uint8_t>(usids[i] >> 8);
    address.at(5 + 2 * i) = static_cast<std::uint8_t>(usids[i]);
  }
  return address;
}

class Bench {
 public:
  explicit Bench(const std::vector<std::string>& overrides = {})
      : scenario{parse_scenario("", overrides)}, fabric{clos_settings(scenario)} {}

  /// A full write packet in the scenario's envelope.
  [[nodiscard]] wire::Packet write(const Path& path, std::uint32_t psn = 0) const {
    wire::Packet packet = addressed(path, wire::CodePoints{}.trimmable, wire::Ecn::kEct0);
    packet.bth = {.opcode = wire::Opcode::kWriteOnly, .ts = true, .psn = psn};
    packet.timestamp = {.tx_timestamp = 0x1234, .ftype = 1};
    packet.payload.assign(scenario.transport.mtu, static_cast<std::uint8_t>(psn));
    packet.reth.dmalen = scenario.transport.mtu;
    return packet;
  }

  [[nodiscard]] wire::Packet sack(const Path& path) const {
    wire::Packet packet = addressed(path, wire::CodePoints{}.control, wire::Ecn::kNotCapable);
    packet.bth.opcode = wire::Opcode::kSack;
    return packet;
  }

  void send(const Path& path, const wire::Packet& packet, Time sent) {
    fabric.send(path.src, path.plane, {wire::encode(packet)}, sent);
  }

  /// Full writes back to back, the first one leaving at `start`.
  void stream(const Path& path, std::uint32_t count, Time start = 0) {
    for (std::uint32_t psn = 0; psn < count; ++psn) {
      send(path, write(path, psn), start + psn * packet_time());
    }
  }

  [[nodiscard]] Time packet_time() const {
    return wire_time(wire::encode(write({0, 1})).size(), scenario.profile.port_mbps);
  }

  std::vector<Delivery> drain() {
    std::vector<Delivery> deliveries;
    fabric.run_until(kNever, deliveries);
    return deliveries;
  }

  [[nodiscard]] FabricStatistics statistics() const { return fabric.statistics(); }
  [[nodiscard]] PacketTotals packets() const { return statistics().packets; }

  Scenario scenario;
  Fabric fabric;

 private:
  [[nodiscard]] IpAddress route(const Path& path) const {
    const FabricSettings& shape = scenario.fabric;
    std::vector<std::uint16_t> usids;
    if (shape.leaf_of(path.src) != shape.leaf_of(path.dst)) {
      usids = {make_usid(UsidRole::kLeaf, path.plane, shape.leaf_of(path.src)),
               make_usid(UsidRole::kSpine, path.plane, path.spine)};
    }
    usids.push_back(make_usid(UsidRole::kLeaf, path.plane, shape.leaf_of(path.dst)));
    usids.push_back(make_usid(UsidRole::kDownlink, path.plane, shape.downlink_of(path.dst)));
    return container(usids);
  }

  [[nodiscard]] wire::Packet addressed(const Path& path, std::uint8_t dscp, wire::Ecn ecn) const {
    const TransportSettings& transport = scenario.transport;
    wire::Packet packet;
    packet.eth = {.dst = next_hop_mac(scenario.fabric, path.src, path.plane),
                  .src = host_mac(path.src, path.plane)};
    packet.ip = {.src = host_address(scenario.fabric, path.src, transport.ip_version),
                 .dst = host_address(scenario.fabric, path.dst, transport.ip_version),
                 .dscp = dscp,
                 .ecn = ecn};
    packet.udp.sport = static_cast<std::uint16_t>(0xC000 + path.spine);
    if (transport.routing == RoutingMode::kStructured) packet.ip.flow_label = path.spine << 6;
    if (transport.routing == RoutingMode::kSrv6 || transport.routing == RoutingMode::kSrv6Srh) {
      packet.outer = packet.ip;
      packet.outer->src = host_address(scenario.fabric, path.src, 6);
      packet.outer->dst = route(path);
    }
    if (transport.routing == RoutingMode::kSrv6Srh) packet.srh = {.segments = {route(path)}};
    return packet;
  }
};

inline std::vector<wire::Packet> decoded(const std::vector<Delivery>& deliveries) {
  std::vector<wire::Packet> packets;
  packets.reserve(deliveries.size());
  for (const Delivery& delivery : deliveries) packets.push_back(wire::decode(delivery.frame.bytes));
  return packets;
}

inline std::uint64_t count_of(const std::vector<wire::Packet>& packets, wire::Outcome outcome) {
  return std::ranges::count(packets, outcome, &wire::Packet::outcome);
}

/// Every envelope that a scenario can ask for.
inline const std::vector<std::vector<std::string>> kEnvelopes{
    {"transport.routing=srv6"},
    {"transport.routing=srv6-srh"},
    {"transport.routing=structured"},
    {"transport.routing=ecmp"},
    {"transport.routing=ecmp", "transport.ip_version=4"},
    {"transport.routing=srv6", "transport.ip_version=4"},
    {"transport.routing=srv6-srh", "transport.ip_version=4"}};

inline std::vector<std::string> with(std::vector<std::string> base,
                                     const std::vector<std::string>& more) {
  base.insert(base.end(), more.begin(), more.end());
  return base;
}

}  // namespace mrc::sim::test
