#include "sim/run/part_settings.hpp"

#include "sim/nic/fast/parts/settings.hpp"
#include "sim/nic/rtl/model_loader.hpp"
#include "sim/nic/rtl/nic_harness.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

Steering steering_for(const TransportSettings& transport) {
  if (transport.routing != RoutingMode::kStructured) return Steering::kHash;
  return transport.swap_entropy ? Steering::kSourcePort : Steering::kFlowLabel;
}

}  // namespace

ClosSettings clos_settings(const Scenario& scenario) {
  const auto& dscp = scenario.transport.dscp;
  return {.seed = scenario.seed,
          .link_mbps = scenario.profile.port_mbps,
          .fabric = scenario.fabric,
          .classes = {.trimmable = dscp.trimmable,
                      .resend = dscp.resend,
                      .trimmed = dscp.trimmed,
                      .trimmed_last_hop = dscp.trimmed_last_hop,
                      .control = dscp.control},
          .steering = steering_for(scenario.transport),
          .faults = scenario.faults};
}

Host::Settings host_settings(const Scenario& scenario, SlowPath* slow_path) {
  return {.dma_address_bits = scenario.profile.dma_address_bits,
          .dma_latency = scenario.host.dma_latency,
          .nic_clock_khz = scenario.profile.clock_khz,
          .slow_path = slow_path};
}

HarnessSettings harness_settings(const Scenario& scenario, uint32_t host) {
  return {.host = host,
          .clock_khz = scenario.profile.clock_khz,
          .port_mbps = scenario.profile.port_mbps,
          .links_up = static_cast<uint32_t>(low_bits(scenario.fabric.planes)),
          .dma_latency = scenario.host.dma_latency,
          .stall = scenario.host.stall,
          .seed = scenario.seed,
          .bus = scenario.host.bus,
          .reads = scenario.host.reads};
}

fast::Settings fast_settings(const Scenario& scenario, uint32_t host) {
  const Profile& profile = scenario.profile;
  std::optional<PcieLink::Settings> pcie;
  if (scenario.host.bus != HostBus::kIdeal) {
    pcie = {scenario.host.bus, scenario.host.reads, scenario.host.dma_latency};
  }
  return {.host = host,
          .ports = profile.ports,
          .port_mbps = profile.port_mbps,
          .clock_khz = profile.clock_khz,
          .lane_bytes = profile.lane_bytes,
          .ring_bytes = profile.ring_bytes,
          .dma_address_bits = profile.dma_address_bits,
          .qps = profile.qps,
          .cqs = profile.cqs,
          .keys = profile.keys,
          .window_slots = profile.window_slots,
          .cache_entries = profile.cache_entries,
          .stash_entries = profile.stash_entries,
          .pool_evs = profile.pool_evs,
          .buffer_bytes = profile.buffer_bytes,
          .in_flight = profile.in_flight,
          .omitted = omitted_parts(profile.name).pack(),
          .links_up = static_cast<uint32_t>(low_bits(scenario.fabric.planes)),
          .dma_latency = scenario.host.dma_latency,
          .stall = scenario.host.stall,
          .pcie = pcie,
          .seed = scenario.seed};
}

Host::MakeNic rtl_nic(const Scenario& scenario, uint32_t host) {
  return [settings = harness_settings(scenario, host),
          profile = scenario.profile.name](const NicConnectors& connectors) {
    return std::make_unique<NicHarness>(settings, make_nic_model(profile, settings.name()),
                                        connectors);
  };
}

}  // namespace mrc::sim
