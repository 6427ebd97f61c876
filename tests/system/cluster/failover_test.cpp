// What failures of links, ports and switches cost a transfer, in simulated time.
#include <map>

#include "sim/wire/codec.hpp"
#include "tests/sim/run/scenario_runs.hpp"

namespace mrc::sim {
namespace {

using Settings = std::vector<std::string>;

Settings operator+(Settings settings, const Settings& more) {
  settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

/// One QP across a spine, at the rate of eight planes.
class Failover : public OnProfile {
 protected:
  /// The payload that reached the receiver between two times in microseconds, as a number of planes
  /// that carry nothing but full packets.
  static double planes_of_goodput(const Result& result, Time from, Time until) {
    constexpr double kPlaneBytesAMicrosecond = 12'500.0 * 4096 / 4262;
    EXPECT_EQ(result.goodput_series.interval(), kMicrosecond);
    uint64_t bytes = 0;
    for (Time point = from; point < until; ++point)
      bytes += result.goodput_series.bytes().at(point);
    return static_cast<double>(bytes) / static_cast<double>(until - from) / kPlaneBytesAMicrosecond;
  }

  /// In base RTTs, from the start of the first fault to the last write that it swallowed.
  static double bleeding(const Result& result) {
    const FaultRecord& fault = result.fabric.faults.at(0);
    return static_cast<double>(fault.last_data_lost.value_or(kNever) - fault.at) /
           static_cast<double>(result.base_rtt);
  }
};
MRC_ON_PROFILES(Failover, "8x100g");

TEST_P(Failover, ASilentLinkIsLeftWithinThreeRoundTrips) {
  for (const Settings& variant :
       {Settings{"fault.leaf=0"}, {"fault.leaf=1", "transport.routing=structured"}}) {
    SCOPED_TRACE(testing::PrintToString(variant));
    const Result result = deliver(
        variant + Settings{"traffic.size=6MiB", "fault.at=15us", "fault.plane=3", "fault.spine=1"});

    EXPECT_LE(bleeding(result), 3);
    EXPECT_EQ(counter(result, "resend_timeout"), 0);
    // That is 5% of the time that 32 MiB take.
    EXPECT_LE(result.completion - result.ideal, 17 * kMicrosecond);
  }
}

TEST_P(Failover, APortThatIsDownCostsOnlyItsPlaneAndIsUsedAgainAfterRepair) {
  for (const std::string host : {"0", "5"}) {
    SCOPED_TRACE("at host " + host);
    const Result result = deliver({"traffic.size=18MiB", "fault.kind=down", "fault.host=" + host,
                                   "fault.plane=3", "fault.at=10us", "fault.until=100us"});

    EXPECT_GE(planes_of_goodput(result, 60, 100), 0.97 * 7);
    EXPECT_LE(result.fabric.faults.at(0).first_reuse.value_or(kNever), 200 * kMicrosecond);
    EXPECT_EQ(counter(result, "resend_timeout"), 0);
  }
}

TEST_P(Failover, ASilentNicLinkIsAvoidedAtEitherEnd) {
  for (const std::string host : {"0", "5"}) {
    SCOPED_TRACE("at host " + host);
    const Result result =
        deliver({"traffic.size=9MiB", "fault.host=" + host, "fault.plane=3", "fault.at=10us"});

    EXPECT_LE(bleeding(result), 5);
    EXPECT_GE(planes_of_goodput(result, 60, 100), 0.97 * 7);
  }
}

TEST_P(Failover, ALossyNicLinkIsAvoided) {
  const Result result =
      deliver({"traffic.size=16MiB", "fault.host=5", "fault.plane=3", "fault.rate=50%"});

  EXPECT_LT(result.fabric.planes.at(3).write_packets, result.fabric.planes.at(0).write_packets / 2);
  EXPECT_GE(planes_of_goodput(result, 60, 160), 0.95 * 7);
}

TEST_P(Failover, RandomLossCostsLittleAndDrainsNoPath) {
  for (const auto& [rate, kept] : {std::pair{"0.1%", 0.99}, {"1%", 0.9}}) {
    SCOPED_TRACE(rate);
    const Result result = deliver({"traffic.size=16MiB", fmt::format("fault.rate={}", rate)});

    EXPECT_GT(result.fabric.packets.lost, 0);
    EXPECT_GE(planes_of_goodput(result, 10, 170), kept * 8);
    EXPECT_EQ(counter(result, "evs_failed"), 0);
  }
}

TEST_P(Failover, TheSinglePathBaselineWaitsOutAFaultThatSprayingGoesRound) {
  const Settings single{"transport.routing=ecmp", "transport.paths=1", "traffic.size=256KiB"};
  int stalled = 0;
  for (int spine = 0; spine < 4; ++spine) {
    const Settings fault{fmt::format("fault.spine={}", spine), "fault.at=5us", "fault.until=200us"};
    const Result baseline = deliver(single + fault);
    if (!baseline.fabric.faults.at(0).last_data_lost) continue;
    ++stalled;
    EXPECT_GT(baseline.completion, 200 * kMicrosecond);
    EXPECT_LT(deliver(fault + Settings{"traffic.size=1MiB"}).completion, 100 * kMicrosecond);
  }
  EXPECT_GT(stalled, 0);
}

/// The retries are finite, so that a QP could fail.
class Survival : public OnProfile {
 protected:
  /// In base RTTs.
  static std::string time(double round_trips) {
    return fmt::format("{:.0f}ps", round_trips * static_cast<double>(scenario({}).base_rtt));
  }

  /// About so many base RTTs of traffic.
  static Settings traffic(uint32_t round_trips) {
    return {packets_a_port(round_trips * (small() ? 5 : 19)), "transport.retries=7"};
  }

  /// Adds fault `index`, with `keys` such as "spine=1".
  static Settings fault(uint32_t index, const Settings& keys) {
    Settings settings;
    for (const std::string& key : keys) settings.push_back(fmt::format("fault.{}.{}", index, key));
    return settings;
  }

  static Result survive(const Settings& settings) {
    Result result = deliver(settings);
    EXPECT_GT(counter(result, "tx_resent"), 0);
    return result;
  }
};
MRC_ON_EVERY_PROFILE(Survival);

TEST_P(Survival, ASpineReboots) {
  const Result result = survive(traffic(16) + fault(0, {"kind=down", "plane=0", "spine=1",
                                                        "at=" + time(1), "until=" + time(5)}));
  EXPECT_TRUE(result.fabric.faults.at(0).first_reuse);
}

TEST_P(Survival, HalfOfAllSpinesFailAtOnce) {
  survive(traffic(6) + fault(0, {"spine=0", "at=" + time(2)}) +
          fault(1, {"spine=3", "at=" + time(2)}));
}

TEST_P(Survival, ALostLastPacketIsFoundByAProbe) {
  const auto lose_the_last = [](const TappedFrame& frame) {
    const wire::Bth bth = wire::decode(frame.bytes).bth;
    return bth.opcode != wire::Opcode::kWriteLast || bth.rtx;
  };
  const Result result = deliver({packets_a_port(8)}, {.tap = lose_the_last});

  EXPECT_GT(counter(result, "tx_probe"), 0);
  EXPECT_EQ(counter(result, "tx_resent"), 1);
  EXPECT_EQ(counter(result, "resend_timeout"), 0);
}

TEST_P(Survival, WithNoPathLeftTheWorkFailsAtTheRetryLimit) {
  const Scenario chosen =
      scenario(traffic(6) + Settings{"transport.retries=3"} + fault(0, {"at=" + time(2)}));
  std::map<uint32_t, int> sendings;
  int most = 0;
  const auto count = [&](const TappedFrame& frame) {
    const wire::Bth bth = wire::decode(frame.bytes).bth;
    if (frame.outbound && wire::is_write(bth.opcode)) most = std::max(most, ++sendings[bth.psn]);
    return true;
  };
  const Result result = run_scenario(chosen, {.tap = count});

  EXPECT_EQ(result.flows.at(0).status, "IBV_WC_RETRY_EXC_ERR");
  EXPECT_EQ(most, 1 + 3);
  EXPECT_LT(result.completion, chosen.faults.at(0).at + 5 * chosen.transport.timeout());
  EXPECT_TRUE(result.violations.empty());
}

TEST_P(Survival, WithNoLimitTrafficResumesAfterALongOutage) {
  const Scenario healthy = scenario(traffic(6));
  const Time repair = 12 * healthy.transport.timeout();
  const Result result = survive(traffic(6) + Settings{"transport.retries=infinite"} +
                                fault(0, {"at=" + time(2), fmt::format("until={}ps", repair)}));

  // The waits double, so the one that spans the repair is shorter than the outage.
  EXPECT_LT(result.completion, 2 * repair + 2 * healthy.ideal);
}

using SurvivalOfPlanes = Survival;
MRC_ON_PROFILES(SurvivalOfPlanes, "8x100g", "4x200g", "2x1g");

TEST_P(SurvivalOfPlanes, ALeafDies) {
  survive(traffic(6) + fault(0, {"kind=down", "plane=1", "leaf=0", "at=" + time(2)}));
  survive(traffic(6) + fault(0, {"kind=blackhole", "plane=1", "leaf=1", "at=" + time(2)}));
}

TEST_P(SurvivalOfPlanes, HalfThePortsFlapTogether) {
  for (const std::string host : {"0", "5"}) {
    SCOPED_TRACE("at host " + host);
    Settings settings = traffic(8);
    for (uint32_t port = 0; port < ports() / 2; ++port) {
      settings =
          settings + fault(port, {"kind=down", "host=" + host, fmt::format("plane={}", port),
                                  "at=" + time(1), "until=" + time(2.5), "every=" + time(3)});
    }
    survive(settings);
  }
}

using SurvivalOfIncast = Survival;
MRC_ON_PROFILES(SurvivalOfIncast, "1x100g");

// Trims spend retries (section 7.4.4), so a finite limit holds only if the senders back off.
TEST_P(SurvivalOfIncast, NoQpRunsOutOfRetries) {
  survive({"fabric.leaves=8", "traffic.pattern=incast", "traffic.senders=31",
           "transport.retries=31", packets_a_port(32)});
}

TEST_P(SurvivalOfIncast, MarksOnTheLastHopKeepItWithinAFiniteLimit) {
  survive({"fabric.leaves=8", "fabric.ecn_last_hop=true", "traffic.pattern=incast",
           "traffic.senders=31", "transport.retries=31", packets_a_port(32)});
}

using TimestampWrap = OnProfile;
MRC_ON_PROFILES(TimestampWrap, "1x100g");

// The NIC's 16-bit times wrap after 8.39 ms.
TEST_P(TimestampWrap, CausesNoResendOnAHealthyFabric) {
  EXPECT_EQ(deliver({"traffic.start=8.3ms", "traffic.size=2MiB"}).fabric.packets.resent, 0U);
}

}  // namespace
}  // namespace mrc::sim
