#include "tests/system/testbed/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

namespace mrc::sim::trial {
namespace {

std::string describe(const EndPlan& end) {
  const Connection& terms = end.terms;
  uint64_t bytes = 0;
  for (const Message& message : end.messages) bytes += message.length();
  return fmt::format(
      "host {}: {} messages, {} bytes, depths {}/{}, {} over {} paths, {}, PSN {}, MSN {}, MPR {}, "
      "max_wimm {}, timeout {} ns, give up after {} ns",
      end.host, end.messages.size(), bytes, end.send_depth, end.receive_depth,
      name_of(terms.routing), terms.paths, terms.congestion == Congestion::kNscc ? "NSCC" : "fixed",
      terms.send.first_psn, terms.send.first_msn, terms.send.mpr, terms.send.max_wimm,
      terms.timeout.value_or(std::chrono::nanoseconds{}).count(), terms.give_up.count());
}

std::string describe(const Impairments& impairments) {
  std::string text = fmt::format(
      "network: latency {} ns; until {} ns: jitter {} ns, loss {}/{}, duplication {}, corruption "
      "{}, trimming {}, marking {}, long delays {}, dead paths {}\n",
      impairments.latency / kNanosecond, impairments.until / kNanosecond,
      impairments.jitter / kNanosecond, impairments.write_loss, impairments.control_loss,
      impairments.duplication, impairments.corruption, impairments.trimming, impairments.marking,
      impairments.long_delay, impairments.dead_paths);
  for (const Outage& outage : impairments.outages) {
    text += fmt::format("  host {} port {} is down from {} to {} ns\n", outage.host, outage.port,
                        outage.from / kNanosecond, outage.until / kNanosecond);
  }
  return text;
}

}  // namespace

Time Plan::round_trip(uint32_t mtu) const {
  constexpr Time kCyclesInNics = 200;
  Time dma = 0;
  for (const HostPlan& host : hosts) dma = std::max(dma, host.dma_latency);
  return 2 * (impairments.latency + dma) + 3 * wire_time(mtu + 200, wire_mbps) +
         kCyclesInNics * profile.cycle();
}

Time Plan::longest_wait() const {
  Time longest = 100 * round_trip();
  for (const HostPlan& host : hosts)
    longest += 40 * host.bus_stress.longest_pause * profile.cycle();
  // Backing off can double the time that the impairments took.
  return longest + (impairments.until == kNever ? 0 : 4 * impairments.until);
}

Plan quiet_plan(std::string_view profile) {
  const auto found = std::ranges::find(profiles(), profile, &Profile::name);
  if (found == profiles().end()) {
    throw std::invalid_argument{fmt::format("there is no profile '{}'", profile)};
  }
  return {.profile = *found,
          .planes = found->ports,
          .wire_mbps = found->port_mbps,
          .network = {.uplinks = 4},
          .hosts = {{.place = 0x1002}, {.place = 0x3001}}};
}

PairPlan plain_pair(const Plan& plan, uint32_t mtu) {
  const std::chrono::nanoseconds round_trip{plan.round_trip(mtu) / kNanosecond};
  PairPlan pair;
  for (uint32_t side = 0; side < 2; ++side) {
    pair.ends[side] = {
        .host = side,
        .terms = {.send = {.first_psn = 0x12'34F0 + side * 0x40'0000, .mpr = 1, .max_wimm = 16},
                  .mtu = mtu,
                  .base_rtt = round_trip,
                  .congestion = Congestion::kFixedWindow,
                  .congestion_window = 1 << 20,
                  .timeout = 8 * round_trip}};
  }
  return pair;
}

std::string describe(const Plan& plan) {
  std::string text =
      fmt::format("seed {}: {}, {} planes at {} Mb/s, {} operator actions\n", plan.seed,
                  plan.profile.name, plan.planes, plan.wire_mbps, plan.operator_actions);
  if (plan.network.mirror_replies) text += "replies take their requests' paths\n";
  if (plan.reset_at) text += fmt::format("reset at {} ns\n", *plan.reset_at / kNanosecond);
  for (uint32_t index = 0; index < plan.hosts.size(); ++index) {
    const HostPlan& host = plan.hosts[index];
    text += fmt::format(
        "host: {}, bus {}, {} reads, DMA latency {} ns, stall {}, pauses to {} cycles, runs to "
        "{}\n",
        plan.has_fast_model(index) ? "fast model" : "RTL", name_of(host.bus), host.reads,
        host.dma_latency / kNanosecond, host.stall, host.bus_stress.longest_pause,
        host.bus_stress.longest_run);
  }
  text += describe(plan.impairments);
  for (size_t index = 0; index < plan.successions.size(); ++index) {
    for (size_t turn = 0; turn < plan.successions[index].size(); ++turn) {
      const PairPlan& pair = plan.successions[index][turn];
      text += fmt::format("pair {}.{}: MTU {}, injection: {} at message {}\n  {}\n  {}\n", index,
                          turn, pair.ends[0].terms.mtu,
                          kInjectionNames.at(static_cast<size_t>(pair.injection)), pair.at,
                          describe(pair.ends[0]), describe(pair.ends[1]));
    }
  }
  return text;
}

}  // namespace mrc::sim::trial
