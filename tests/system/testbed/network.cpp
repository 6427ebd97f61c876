#include "tests/system/testbed/network.hpp"

#include <algorithm>

#include "sim/wire/codec.hpp"

namespace mrc::sim::trial {
namespace {

constexpr uint32_t kIpv4Prefix = 0x0A00'0000;
constexpr size_t kShortestFrame = 60;

wire::MacAddress mac_of(uint32_t host, uint32_t port) {
  return {2, 0, 0, 1, static_cast<uint8_t>(host), static_cast<uint8_t>(port)};
}

}  // namespace

wire::IpAddress address_of(const Plan& plan, uint32_t host, bool ipv4) {
  const wire::IpAddress mapped = wire::map_ipv4(kIpv4Prefix | plan.hosts.at(host).place);
  if (ipv4) return mapped;
  wire::IpAddress address{0xFD, 0x00, 0x6D, 0x72, 0x63};
  std::copy(mapped.end() - 3, mapped.end(), address.end() - 3);
  return address;
}

NetworkConfig network_config(const Plan& plan, uint32_t host) {
  NetworkConfig config = plan.network;
  config.address = address_of(plan, host, false);
  config.ipv4_address = kIpv4Prefix | plan.hosts.at(host).place;
  for (uint32_t port = 0; port < plan.planes; ++port) {
    config.ports.push_back({.mac = mac_of(host, port), .next_hop = {2, 0, 0, 2, 0, 0}});
  }
  return config;
}

void address_to(wire::Bytes& frame, uint32_t host, uint32_t port) {
  std::ranges::copy(mac_of(host, port), frame.begin());
}

Time Network::impairments_end() const {
  const Time until = plan_->impairments.until;
  return until == kNever ? kNever : origin_.value_or(0) + until;
}

uint32_t Network::links_up(uint32_t host, Time now) const {
  uint32_t up = (1U << plan_->planes) - 1;
  if (!origin_) return up;
  for (const Outage& outage : plan_->impairments.outages) {
    const bool down = now >= *origin_ + outage.from && now < *origin_ + outage.until;
    if (down && outage.host == host) up &= ~(1U << outage.port);
  }
  return up;
}

Time Network::next_link_change(Time now) const {
  Time next = kNever;
  if (!origin_) return next;
  for (const Outage& outage : plan_->impairments.outages) {
    for (const Time change : {*origin_ + outage.from, *origin_ + outage.until}) {
      if (change > now) next = std::min(next, change);
    }
  }
  return next;
}

bool Network::happens(double rate, const char* name) {
  if (rate == 0 || !rng_.chance(rate)) return false;
  ++(*tally_)[name];
  return true;
}

bool Network::on_dead_path(const wire::Packet& packet, uint32_t port) const {
  RandomStream path{plan_->seed, {3, port, packet.entropy(), packet.ip.dst.back()}};
  return path.chance(plan_->impairments.dead_paths);
}

void Network::carry(const wire::Packet& packet, wire::Bytes frame, uint32_t port, Time last_bit) {
  const Impairments& impairments = plan_->impairments;
  Flight flight{.port = port, .frame = std::move(frame)};
  while (address_of(*plan_, flight.host, wire::is_ipv4(packet.ip.dst)) != packet.ip.dst) {
    if (++flight.host == plan_->hosts.size()) return;
  }
  address_to(flight.frame, flight.host, port);
  const Time at = last_bit + impairments.latency;
  if (!origin_ || last_bit >= impairments_end()) return deliver(std::move(flight), at);

  if (happens(on_dead_path(packet, port) ? 1 : 0, "frames on dead paths")) return;
  while (happens(impairments.duplication, "frames duplicated")) batter(packet, flight, at);
  batter(packet, std::move(flight), at);
}

void Network::batter(const wire::Packet& packet, Flight flight, Time at) {
  const Impairments& impairments = plan_->impairments;
  const wire::CodePoints dscp;
  const bool write = wire::is_write(packet.bth.opcode);
  if (happens(write ? impairments.write_loss : impairments.control_loss, "frames lost")) return;

  wire::Bytes& frame = flight.frame;
  if (packet.outer && happens(impairments.decapsulation, "frames decapsulated")) {
    wire::Packet inner = packet;
    inner.outer.reset();
    inner.srh.reset();
    frame = wire::encode(inner);
    address_to(frame, flight.host, flight.port);
  }
  if (packet.ip.ecn == wire::Ecn::kEct0 && happens(impairments.marking, "frames marked")) {
    wire::mark_congested(frame);
  }
  const bool trimmable = packet.ip.dscp == dscp.trimmable || packet.ip.dscp == dscp.resend;
  if (trimmable && happens(impairments.trimming, "frames trimmed")) {
    const size_t size = rng_.one_in(2) ? 146 : rng_.between(kShortestFrame, 256);
    const uint8_t mark = rng_.pick({dscp.trimmed, dscp.trimmed_last_hop});
    frame = wire::trim(frame, size, mark, rng_.one_in(2));
  }
  if (happens(impairments.corruption, "frames corrupted")) {
    const size_t span = rng_.one_in(2) ? frame.size() : std::min<size_t>(frame.size(), 170);
    const auto bit = rng_.below(8 * span);
    frame[bit / 8] ^= static_cast<uint8_t>(1U << bit % 8);
    flight.bad_fcs = rng_.one_in(3);  // Otherwise it happened inside a switch.
  }
  at += rng_.between<Time>(0, impairments.jitter);
  if (happens(impairments.long_delay, "frames long delayed")) {
    at += rng_.between<Time>(0, impairments.longest_delay);
  }
  deliver(std::move(flight), at);
}

}  // namespace mrc::sim::trial
