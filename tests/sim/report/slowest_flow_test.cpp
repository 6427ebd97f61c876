// Each verdict, on a run whose answer is plain.
#include <gmock/gmock.h>

#include <numeric>

#include "sim/report/bottleneck/diagnosis.hpp"
#include "sim/run/run.hpp"

namespace mrc::sim {
namespace {

using ::testing::AnyOf;

using Settings = std::vector<std::string>;

/// On 1x100g, unless the settings name another profile.
Result run_to_the_end(Settings settings) {
  settings.insert(settings.begin(), "nic.profile=1x100g");
  const Scenario scenario = parse_scenario("", settings);
  Result result = run_scenario(scenario);
  EXPECT_TRUE(result.succeeded()) << summarize(scenario, result);
  return result;
}

SlowestFlow slowest_of(const Result& result) {
  const SlowestFlow& slowest = result.slowest_flow.value();
  const auto& times = slowest.budget.times;
  EXPECT_EQ(std::reduce(times.begin(), times.end()), result.flow_time_percentile(100));
  return slowest;
}

/// Its cause, and then any key to raise.
std::string held_by(const Settings& settings) {
  const SlowestFlow slowest = slowest_of(run_to_the_end(settings));
  return std::string{name_of(slowest.cause)} + (slowest.key.empty() ? "" : " ") +
         std::string{slowest.key};
}

std::uint64_t count_of(const std::vector<Part>& parts, std::string_view key) {
  return std::ranges::find(parts, key, &Part::key)->count;
}

TEST(SlowestFlow, ALongWriteFillsItsLinks) {
  EXPECT_EQ(held_by({"traffic.size=512KiB"}), "sender_links");
  EXPECT_EQ(held_by({"nic.profile=8x100g", "traffic.size=2MiB"}), "sender_links");
  EXPECT_EQ(held_by({"nic.profile=2x1g", "traffic.size=256KiB"}), "sender_links");
}

TEST(SlowestFlow, OnePathOfEightIsStillFull) {
  EXPECT_EQ(held_by({"nic.profile=8x100g", "transport.routing=ecmp", "transport.paths=1",
                     "traffic.size=256KiB"}),
            "sender_links");
}

TEST(SlowestFlow, AShortFlowWaitsOnlyForLatency) {
  EXPECT_EQ(held_by({"traffic.size=2"}), "latency");
  EXPECT_EQ(held_by({"traffic.size=64", "traffic.count=40"}), "latency");
  EXPECT_EQ(held_by({"traffic.size=256KiB", "fabric.link_latency=20us"}), "latency");
}

TEST(SlowestFlow, AnIncastFillsTheReceiversLinks) {
  EXPECT_EQ(held_by({"traffic.senders=3", "traffic.size=256KiB"}), "receiver_links");
}

TEST(SlowestFlow, TooFewUplinksAreCongestion) {
  EXPECT_EQ(held_by({"traffic.pattern=permutation", "fabric.leaves=2", "fabric.hosts_per_leaf=2",
                     "fabric.spines=1", "traffic.size=512KiB"}),
            "fabric_congestion");
}

TEST(SlowestFlow, EachWindowIsNamedWithItsKey) {
  EXPECT_EQ(held_by({"traffic.size=2MiB", "fabric.link_latency=20us", "transport.window=128"}),
            "packet_window transport.window");
  for (const char* congestion : {"transport.congestion=nscc", "transport.congestion=none"}) {
    EXPECT_EQ(held_by({"traffic.size=512KiB", "transport.congestion_window=32KiB", congestion}),
              "congestion_window transport.congestion_window");
  }
  EXPECT_EQ(held_by({"traffic.size=256KiB", "transport.first_window=5KB"}),
            "first_window transport.first_window");
  EXPECT_EQ(held_by({"traffic.size=64", "traffic.count=100", "traffic.immediate=true",
                     "transport.max_wimm=8"}),
            "max_wimm transport.max_wimm");
  EXPECT_EQ(held_by({"traffic.size=64", "traffic.count=300", "traffic.depth=32"}),
            "depth traffic.depth");
  EXPECT_EQ(held_by({"traffic.size=32KiB", "traffic.count=8", "traffic.depth=1"}),
            "depth traffic.depth");
}

TEST(SlowestFlow, AWindowThatCannotGrowCallsForMoreQps) {
  EXPECT_EQ(held_by({"traffic.size=3MiB", "transport.mtu=256", "fabric.link_latency=50us"}),
            "packet_window traffic.qps");
}

TEST(SlowestFlow, SmallWritesMeetThePacketRate) {
  for (const char* profile : {"nic.profile=1x100g", "nic.profile=8x100g"}) {
    EXPECT_THAT(held_by({profile, "traffic.size=8", "traffic.count=4000", "traffic.depth=4096"}),
                AnyOf("sender_packet_rate", "receiver_packet_rate"))
        << profile;
  }
}

TEST(SlowestFlow, ASlowHostIsItsBus) {
  const auto bus = AnyOf("sender_bus", "receiver_bus");
  EXPECT_THAT(held_by({"traffic.size=512KiB", "host.stall=0.6"}), bus);
  EXPECT_THAT(held_by({"nic.profile=8x100g", "traffic.size=2MiB", "host.stall=0.6"}), bus);
  EXPECT_THAT(held_by({"traffic.size=4MiB", "host.dma_latency=20us"}), bus);
}

TEST(SlowestFlow, APcieLinkHoldsOnlyWhatItIsTooSlowFor) {
  EXPECT_EQ(held_by({"traffic.size=512KiB", "host.bus=pcie4x16"}), "sender_links");
  EXPECT_EQ(held_by({"traffic.size=512KiB", "host.bus=pcie4x16", "host.reads=1"}), "sender_bus");
  EXPECT_EQ(held_by({"nic.profile=8x100g", "traffic.size=1MiB", "host.bus=pcie3x16"}),
            "sender_bus");
}

TEST(SlowestFlow, ALostTailIsLossRecovery) {
  const Result result = run_to_the_end({"traffic.size=16KiB", "fault.at=0us", "fault.until=5us"});
  EXPECT_EQ(slowest_of(result).cause, Cause::kLossRecovery);
  const std::vector<Part> resends = result.resends_by_cause();
  EXPECT_EQ(count_of(resends, "fast_loss") + count_of(resends, "timeout"), 4);
  EXPECT_EQ(count_of(resends, "trim"), 0);
}

TEST(SlowestFlow, TheWaitsBetweenARingsStepsAccuseNothing) {
  const Settings ring{"traffic.pattern=ring-allreduce", "fabric.leaves=2",
                      "fabric.hosts_per_leaf=2", "traffic.size=64KiB"};
  EXPECT_EQ(held_by(ring), "latency");
}

TEST(SlowestFlow, ARunWithNoFinishedFlowHasNone) {
  const Scenario scenario = parse_scenario(
      "", {"nic.profile=1x100g", "traffic.size=2", "fault.at=0us", "transport.give_up=200us"});
  EXPECT_FALSE(run_scenario(scenario).slowest_flow);
}

TEST(SlowestFlow, AReceiverWithNoRoomIsJudgedByItsRateOfFrames) {
  const Scenario scenario = parse_scenario("", {});
  SenderEvidence sender{.finish = 100 * kMicrosecond, .link_busy = 20 * kMicrosecond};
  sender.idle[Cause::kReceiverBus] = 70 * kMicrosecond;
  EXPECT_EQ(diagnose(scenario, sender, {.frames = 10'000}).cause, Cause::kReceiverPacketRate);
  EXPECT_EQ(diagnose(scenario, sender, {.frames = 500}).cause, Cause::kReceiverBus);
}

TEST(Resends, EveryTrimIsACause) {
  const Result result = run_to_the_end({"traffic.senders=5", "traffic.size=128KiB"});
  ASSERT_GT(result.fabric.packets.trimmed, 0);
  EXPECT_EQ(count_of(result.resends_by_cause(), "trim"), result.fabric.packets.trimmed);
  EXPECT_EQ(count_of(result.resends_by_cause(), "no_room"), 0);
}

TEST(Resends, ARefusalIsACauseAndADrop) {
  const Result result =
      run_to_the_end({"traffic.senders=3", "traffic.size=256KiB", "host.stall=0.7",
                      "fabric.queue=2MB", "transport.congestion=none"});
  const std::uint64_t refused = count_of(result.nic_drops(), "refused");
  ASSERT_GT(refused, 0);
  EXPECT_EQ(count_of(result.resends_by_cause(), "no_room"), refused);
  EXPECT_EQ(result.dropped_by_nic(), refused);
}

}  // namespace
}  // namespace mrc::sim
