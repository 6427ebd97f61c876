// Links and peers that fail. While any path works the work goes on; with none it ends in an error.
#include "tests/system/liveness/liveness.hpp"

namespace mrc::sim::trial {
namespace {

// With more than 32 EVs in a plane, one link can lie under every EV of a group.
TEST(DeadLink, CostsManyEvsLittleMoreThanItCostsFew) {
  for (const std::string keys :
       {"fabric.pods=2 fabric.leaves=64 fabric.spines=8 traffic.dst=250 fault.kind=down "
        "fault.leaf=0 fault.spine=5",
        "fabric.pods=2 fabric.leaves=64 fabric.spines=4 traffic.dst=130 fault.spine=6",
        "fabric.pods=2 fabric.leaves=64 fabric.spines=2 traffic.dst=200 fault.spine=0 seed=3"}) {
    const std::string write = "nic.profile=1x100g traffic.size=512KiB " + keys;
    EXPECT_LE(ratio(time_of(write), time_of(write + " transport.paths=32")), 1.5) << keys;
  }
}

TEST(DeadLink, DoesNotHoldUpMessagesThatGoOneAtATime) {
  finish(
      "nic.profile=2x1g fabric.pods=2 fabric.leaves=32 fabric.spines=4 traffic.dst=100 "
      "traffic.size=16 traffic.count=40 traffic.depth=1 fault.leaf=0 fault.spine=2");
}

// Each end tests the paths of its replies, which must not push its writes on to the dead one.
TEST(DeadLink, TakesNoMoreWritesOnceFoundThoughTheyGoBothWays) {
  for (const std::string keys : {"fabric.spines=2", "fabric.spines=3", "fabric.spines=2 seed=2"}) {
    const Result result = finish(
                              "nic.profile=1x100g traffic.pattern=all-to-all traffic.hosts=0,5 "
                              "traffic.size=3MB fault.spine=0 " +
                              keys)
                              .result;
    EXPECT_LE(ratio(result.fabric.faults.at(0).time_losing(), result.base_rtt), 4) << keys;
  }
}

// The periods are near whole numbers of timeouts, so a timer alone would keep meeting the outage.
TEST(PeriodicOutage, IsOutlivedWithinAFewPeriods) {
  const std::string incast =
      "nic.profile=2x1g fabric.planes=1 fabric.spines=1 fabric.queue=1MiB traffic.pattern=incast "
      "traffic.senders=2 traffic.size=5 traffic.count=60 fault.leaf=1 fault.spine=0";
  const Time timeout = scenario_with(incast).transport.timeout();
  for (const Time period : {timeout / 5, timeout / 2, timeout}) {
    const std::string keys =
        fmt::format("{} fault.until={}ps fault.every={}ps", incast, period / 2, period);
    EXPECT_LE(ratio(time_of(keys), period), 4) << keys;
  }
}

TEST(DeadPeer, EndsItsFlowOnTimeAndNoOther) {
  for (const std::string keys :
       {"nic.profile=1x100g", "nic.profile=2x1g traffic.qps=3", "fault.kind=down",
        "nic.profile=1x100g transport.timeout=1s", "nic.profile=1x100g transport.routing=ecmp"}) {
    const Result result = finish(
                              "transport.give_up=20ms traffic.pattern=incast traffic.hosts=0,5,9 "
                              "traffic.size=300 traffic.count=4 fault.host=9 " +
                                  keys,
                              {.dead_host = 9})
                              .result;
    EXPECT_EQ(result.flows.at(1).status, "IBV_WC_RETRY_EXC_ERR") << keys;
    EXPECT_GE(result.completion, 20 * kMillisecond) << keys;
  }
}

TEST(DeadPeer, IsGivenUpAfterTenSecondsByDefault) {
  const Result result =
      finish("nic.profile=2x1g traffic.size=8 fault.host=5", {.dead_host = 5}).result;
  EXPECT_EQ(result.flows.at(0).status, "IBV_WC_RETRY_EXC_ERR");
  EXPECT_NEAR(ratio(result.completion, kSecond), 10.5, 0.5);
}

TEST(DeadPeer, IsNotOneThatAnswersSlowlyOrComesBackInTime) {
  const std::string limit = "nic.profile=1x100g transport.give_up=300us ";
  EXPECT_GT(time_of(limit + "traffic.size=8 traffic.count=150 traffic.depth=1"),
            600 * kMicrosecond);
  finish(limit + "traffic.size=64KiB fault.host=5 fault.until=100us");
}

}  // namespace
}  // namespace mrc::sim::trial
