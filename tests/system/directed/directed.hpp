#pragma once

#include <functional>
#include <vector>

#include "tests/system/testbed/on_profile.hpp"

namespace mrc::sim::trial {

/// Runs plans that are written out, under the random tests' scoreboard.
class Directed : public OnProfile {
 protected:
  using Tap = std::function<bool(const wire::Packet&)>;

  Directed() {
    plan_.impairments.latency = 100 * kNanosecond;
    for (HostPlan& host : plan_.hosts) host.dma_latency = 100 * kNanosecond;
  }

  [[nodiscard]] PairPlan pair_with(std::vector<Message> messages, uint32_t mtu = kPage) const {
    PairPlan pair = plain_pair(plan_, mtu);
    pair.ends[0].messages = std::move(messages);
    return pair;
  }

  /// Throws at the first broken rule. `tap` returns false to lose a packet.
  Tally run(const Tap& tap = {}) {
    Testbed bed{plan_};
    bed.boot();
    Session session{bed};
    if (tap) session.tap = [&](uint32_t, const wire::Packet& packet) { return tap(packet); };
    session.finish();
    return bed.tally();
  }

  /// Every message of these pairs, one pair after another, must be delivered.
  Tally deliver(const Succession& pairs, const Tap& tap = {}) {
    plan_.successions = {pairs};
    size_t messages = 0;
    for (const PairPlan& pair : pairs) {
      messages += pair.ends[0].messages.size() + pair.ends[1].messages.size();
    }
    Tally tally = run(tap);
    EXPECT_EQ(tally["messages delivered"], messages);
    return tally;
  }

  [[nodiscard]] uint32_t lane_bytes() const { return plan_.profile.lane_bytes; }
};

}  // namespace mrc::sim::trial
