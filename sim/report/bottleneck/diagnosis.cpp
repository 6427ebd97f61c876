#include "sim/report/bottleneck/diagnosis.hpp"

#include <algorithm>
#include <initializer_list>

#include "sim/scenario/scenario.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

using enum Cause;

/// Hands out a flow's time until none is left.
class Budget {
 public:
  explicit Budget(Time total) : left_{total} {}

  void spend(Cause cause, Time time) {
    time = std::clamp<Time>(time, 0, left_);
    spent_[cause] += time;
    left_ -= time;
  }
  [[nodiscard]] Time left() const { return left_; }
  [[nodiscard]] const TimeByCause& spent() const { return spent_; }

 private:
  TimeByCause spent_;
  Time left_;
};

/// From a doorbell to its completion, for one packet on an idle path.
Time unloaded_latency(const Scenario& scenario, const Flow& flow) {
  const auto payload =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(flow.size, scenario.transport.mtu));
  // Reads of the request and the payload; writes of the doorbell, the payload and the completion.
  const Time host = scenario.host.dma_latency * 7 / 2;
  return host + round_trip_over(scenario, write_frame_bytes(scenario.transport, payload),
                                scenario.fabric.links_between(flow.src, flow.dst));
}

TimeByCause share_out(const Scenario& scenario, const SenderEvidence& sender,
                      const ReceiverEvidence& receiver) {
  const Time latency = unloaded_latency(scenario, scenario.flows.at(sender.flow));
  Budget budget{sender.finish - sender.start};
  budget.spend(kLatency, latency);
  const Time span = budget.left();

  // A tie, as when one flow fills both, goes to the sender.
  const Time links = std::max(sender.link_busy, receiver.link_busy);
  const bool at_receiver = receiver.link_busy > sender.link_busy + sender.link_busy / 16;
  budget.spend(at_receiver ? kReceiverLinks : kSenderLinks, links);
  // A bus with time to spare holds nothing back, even if it is busier than the links. An ideal one
  // that would be full even if it never stalled is as fast as the NIC can use, and so sets a packet
  // rate.
  const Time bus = std::max(sender.bus_busy, receiver.bus_busy);
  const Time full = span - span / 8;
  if (bus > full &&
      (scenario.host.bus != HostBus::kIdeal ||
       static_cast<double>(bus) * (1 - scenario.host.stall) <= static_cast<double>(full))) {
    budget.spend(
        receiver.bus_busy > sender.bus_busy + sender.bus_busy / 16 ? kReceiverBus : kSenderBus,
        bus - links);
  }

  const auto near_the_end = [&](Time sign) {
    return sign >= sender.start && sign > sender.finish - 3 * latency;
  };
  if (near_the_end(sender.lost)) {
    budget.spend(kLossRecovery, sender.finish - sender.last_new_packet - latency);
  }
  // A receiver does not say why it has no room, but the rate at which it was taking frames does.
  const Time steady_frames = span / (kSlowestSteadyCycles * scenario.profile.cycle());
  const Cause no_room =
      static_cast<Time>(receiver.frames) > steady_frames ? kReceiverPacketRate : kReceiverBus;
  // Full links and buses account for some of the idle time too: that of the last in this list.
  for (const Cause cause :
       {kLossRecovery, kPacketWindow, kCongestionWindow, kFirstWindow, kMaxWimm, kDepth, kSenderBus,
        kSenderPacketRate, kReceiverBus, kFabricCongestion}) {
    budget.spend(cause == kReceiverBus ? no_room : cause, sender.idle[cause]);
  }

  // Packets that left for long at the full rate may have left a backlog of replies or completions.
  Cause rest = sender.idle[kSenderPacketRate] > latency ? kSenderPacketRate : kOtherDelay;
  if (near_the_end(sender.congested)) rest = kFabricCongestion;
  if (near_the_end(sender.refused)) rest = no_room;
  if (near_the_end(sender.lost)) rest = kLossRecovery;
  budget.spend(rest, budget.left());
  return budget.spent();
}

// The links always take their share, so the verdict is whatever kept the flow from filling them.
// A NIC at its packet rate is likewise held back by anything that makes it pause.
Cause choose(const TimeByCause& budget, Time total) {
  const auto largest = [&](std::initializer_list<Cause> causes) {
    return std::ranges::max(causes, {}, [&](Cause cause) { return budget[cause]; });
  };
  for (const Cause cause :
       {largest({kLossRecovery, kPacketWindow, kCongestionWindow, kFirstWindow, kMaxWimm, kDepth,
                 kSenderBus, kReceiverBus, kReceiverPacketRate, kFabricCongestion}),
        kSenderPacketRate}) {
    // A short flow says little about the hardware, but a window is only a setting.
    const bool counts = limit_of(cause) == "window" || budget[cause] >= budget[kLatency] / 2;
    if (counts && budget[cause] >= total / 10) return cause;
  }
  return largest({kLatency, kOtherDelay, kSenderLinks, kReceiverLinks});
}

std::uint64_t size_of_window(Cause cause, const SenderEvidence& sender) {
  switch (cause) {
    case kPacketWindow:
      return sender.windows.packets;
    case kCongestionWindow:
      return sender.windows.most_bytes;
    case kFirstWindow:
      return sender.windows.first_bytes;
    case kMaxWimm:
      return sender.windows.max_wimm;
    case kDepth:
      return sender.depth;
    default:
      return 0;
  }
}

}  // namespace

SlowestFlow diagnose(const Scenario& scenario, const SenderEvidence& sender,
                     const ReceiverEvidence& receiver) {
  const TimeByCause budget = share_out(scenario, sender, receiver);
  SlowestFlow slowest{sender.flow, choose(budget, sender.finish - sender.start), budget};
  add_explanation(slowest, scenario, size_of_window(slowest.cause, sender));
  return slowest;
}

}  // namespace mrc::sim
