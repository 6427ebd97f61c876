#include "sim/scenario/timing.hpp"

#include <algorithm>
#include <cmath>

#include "sim/scenario/limits.hpp"

namespace mrc::sim {
namespace {

constexpr std::uint32_t kEthernet = 14;
constexpr std::uint32_t kIpv4 = 20;
constexpr std::uint32_t kIpv6 = 40;
constexpr std::uint32_t kSrh = 24;
constexpr std::uint32_t kUdp = 8;
constexpr std::uint32_t kBth = 12;
constexpr std::uint32_t kMeth = 4;
constexpr std::uint32_t kTseth = 4;
constexpr std::uint32_t kReth = 16;
constexpr std::uint32_t kImmediate = 4;
constexpr std::uint32_t kSethAndCc = 36;
constexpr std::uint32_t kIcrc = 4;

constexpr std::uint32_t kMinQueuePackets = 4;

Time scaled(Time time, double factor) { return std::llround(static_cast<double>(time) * factor); }

std::uint64_t bytes_in(Time time, std::uint32_t mbps) {
  return static_cast<std::uint64_t>(static_cast<double>(time) * mbps / 8e6);
}

Time lane_time(const Profile& profile, std::uint32_t bytes) {
  return (bytes + profile.lane_bytes - 1) / profile.lane_bytes * profile.cycle();
}

/// How long a packet's payload holds the host's PCIe link.
Time packet_on_bus(const Scenario& scenario) {
  if (scenario.host.bus == HostBus::kIdeal) return 0;
  return pcie::link_time(scenario.host.bus, pcie::write_bytes(0, scenario.transport.mtu));
}

/// A bus that is slower than the planes lets the lanes' receive buffers fill.
Time delay_on_bus(const Scenario& scenario) {
  if (scenario.host.bus == HostBus::kIdeal) return 0;
  const std::uint32_t mbps = pcie::payload_mbps(scenario.host.bus);
  if (mbps >= scenario.fabric.planes * scenario.profile.port_mbps) return 0;
  return wire_time(std::uint64_t{scenario.fabric.planes} * scenario.profile.buffer_bytes, mbps);
}

/// What one full queue, the host's bus and the slowest link add to a round trip.
Time delay_under_load(const Scenario& scenario) {
  const Profile& profile = scenario.profile;
  const std::uint32_t frame = full_frame_bytes(scenario.transport);
  double slowest = 1;
  for (const Fault& fault : scenario.faults) {
    if (fault.kind == FaultKind::kSlow) slowest = std::min(slowest, fault.factor);
  }
  // A slow link's queue shrinks with its rate, so only the packet itself takes longer.
  const Time links = scenario.fabric.pods > 1 ? 6 : 4;
  const Time slow_links = scaled(links * wire_time(frame, profile.port_mbps), 1 / slowest - 1);
  const Time stalls = scaled(2 * lane_time(profile, frame), 1 / (1 - scenario.host.stall) - 1);
  const Time queue = wire_time(scenario.fabric.queue_bytes, profile.port_mbps);
  return queue + slow_links + stalls + delay_on_bus(scenario);
}

Time timeout_of(std::uint32_t exponent) {
  return TransportSettings::kTimeoutUnit << std::min(exponent, limits::kTimeoutExponent);
}

std::uint32_t exponent_reaching(Time time) {
  std::uint32_t exponent = 0;
  while (exponent < limits::kTimeoutExponent && timeout_of(exponent) < time) ++exponent;
  return exponent;
}

}  // namespace

std::uint32_t envelope_bytes(const TransportSettings& transport) {
  std::uint32_t bytes = kEthernet + (transport.ip_version == 4 ? kIpv4 : kIpv6) + kUdp;
  if (transport.routing == RoutingMode::kSrv6) bytes += kIpv6;
  if (transport.routing == RoutingMode::kSrv6Srh) bytes += kIpv6 + kSrh;
  return bytes;
}

std::uint32_t write_frame_bytes(const TransportSettings& transport, std::uint32_t payload,
                                bool immediate) {
  const std::uint32_t padded = (payload + 3) / 4 * 4;
  return envelope_bytes(transport) + kBth + kMeth + (transport.timestamps ? kTseth : 0) + kReth +
         (immediate ? kImmediate : 0) + padded + kIcrc;
}

std::uint32_t full_frame_bytes(const TransportSettings& transport) {
  return write_frame_bytes(transport, transport.mtu);
}

Time round_trip_over(const Scenario& scenario, std::uint32_t frame_bytes, std::uint32_t links) {
  const Profile& profile = scenario.profile;
  const std::uint32_t sack_bytes = envelope_bytes(scenario.transport) + kBth + kSethAndCc + kIcrc;
  const Time each_link = 2 * scenario.fabric.link_latency +
                         wire_time(frame_bytes, profile.port_mbps) +
                         wire_time(sack_bytes, profile.port_mbps);
  const Time switches = 2 * (links - 1) * scenario.fabric.switch_latency;
  const Time nics = kNicPipelineCycles * profile.cycle() + 2 * lane_time(profile, frame_bytes);
  return links * each_link + switches + nics;
}

Time idle_round_trip(const Scenario& scenario, std::uint32_t frame_bytes, bool across_spine) {
  return round_trip_over(scenario, frame_bytes, across_spine ? 4 : 2);
}

Time base_round_trip(const Scenario& scenario) {
  const FabricSettings& fabric = scenario.fabric;
  return round_trip_over(scenario, full_frame_bytes(scenario.transport),
                         fabric.links_between(0, fabric.hosts() - 1));
}

std::uint32_t bus_payload_mbps(const Scenario& scenario) {
  if (scenario.host.bus == HostBus::kIdeal) return 0;
  const Time packet = packet_on_bus(scenario);
  const Time each = std::max(packet, (scenario.host.dma_latency + packet) / scenario.host.reads);
  return static_cast<std::uint32_t>(
      std::max<Time>(Time{8} * scenario.transport.mtu * kMicrosecond / each, 1));
}

std::uint64_t default_queue_bytes(const Scenario& scenario) {
  return std::max<std::uint64_t>(bytes_in(scenario.base_rtt, scenario.profile.port_mbps),
                                 kMinQueuePackets * full_frame_bytes(scenario.transport));
}

FabricEstimate estimate_fabric(const Scenario& scenario) {
  return {.port_mbps = scenario.profile.port_mbps,
          .planes = scenario.fabric.planes,
          .base_rtt = Picoseconds{scenario.base_rtt},
          // The read of the payload at one end; its write, and the response to that, at the other.
          .host_loop = Picoseconds{2 * (scenario.host.dma_latency + packet_on_bus(scenario))},
          .queueing = Picoseconds{delay_under_load(scenario)},
          .header_bytes = write_frame_bytes(scenario.transport, 0),
          .trimming = scenario.fabric.trimming,
          .host_mbps = static_cast<std::uint32_t>(std::uint64_t{bus_payload_mbps(scenario)} *
                                                  full_frame_bytes(scenario.transport) /
                                                  scenario.transport.mtu)};
}

TransportDefaults transport_defaults(const Scenario& scenario) {
  const FabricEstimate fabric = estimate_fabric(scenario);
  const std::uint32_t mtu = scenario.transport.mtu;
  const Connection fixed =
      derive_settings({.mtu = mtu, .congestion = Congestion::kFixedWindow}, fabric);
  const auto time_of = [](std::optional<std::chrono::nanoseconds> time) {
    return Picoseconds{time.value_or(std::chrono::nanoseconds{})}.count();
  };
  return {.nscc_can_run = derive_settings({.mtu = mtu}, fabric).congestion == Congestion::kNscc,
          .fixed_window = fixed.congestion_window.value_or(0),
          .fast_loss = time_of(fixed.fast_loss),
          .timeout_exponent = exponent_reaching(time_of(fixed.timeout))};
}

std::uint32_t timeout_exponent_for(Time timeout) {
  // "33us" means 32.768, and "2.1ms" 2.097.
  constexpr double kRounding = 0.025;
  return exponent_reaching(scaled(timeout, 1 - kRounding));
}

Time default_no_progress(const Scenario& scenario) {
  const TransportSettings& transport = scenario.transport;
  // Room for the linear retries and seven doublings, even if the user's timeout is far too short.
  constexpr Time kTimeouts = 256;
  Time limit = kTimeouts * std::max(transport.timeout(),
                                    timeout_of(transport_defaults(scenario).timeout_exponent));

  // Let a QP use up its retries, and so fail with a status.
  if (transport.exponential_retries != TransportSettings::kRetryForever) {
    for (std::uint32_t retry = 1; retry <= transport.exponential_retries; ++retry) {
      limit += timeout_of(transport.timeout_exponent + retry);
    }
  }
  return limit;
}

Time default_no_answer(const Scenario& scenario) {
  const Time give_up = scenario.transport.give_up;
  // Only a NIC that fails to give up meets this limit, so it can be generous.
  return give_up == kNever ? 0 : 2 * give_up + scenario.run.no_progress;
}

}  // namespace mrc::sim
