// What a scenario comes to: its flows, its derived settings and its ideal.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <set>

#include "sim/scenario/scenario.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

Scenario with(const std::vector<std::string>& overrides) { return parse_scenario("", overrides); }

std::vector<std::uint32_t> each(const Scenario& scenario, std::uint32_t Flow::*end) {
  std::vector<std::uint32_t> hosts;
  hosts.reserve(scenario.flows.size());
  for (const Flow& flow : scenario.flows) hosts.push_back(flow.*end);
  return hosts;
}

// A full SRv6 packet with a timestamp, and a SACK, at 100 Gb/s.
constexpr Time kPacket = 4262 * 80;
constexpr Time kSack = 178 * 80;
constexpr Time kNics = (90 + 2 * 67) * 4 * kNanosecond;
constexpr Time kRtt = 4 * (kPacket + kSack + kMicrosecond) + kNics;
constexpr Time kLeafRtt = 2 * (kPacket + kSack + kMicrosecond) + kNics;

TEST(Defaults, NsccRunsWhereItCan) {
  EXPECT_TRUE(with({}).transport.nscc);
  EXPECT_FALSE(with({"transport.congestion=none"}).transport.nscc);
  EXPECT_FALSE(with({"transport.timestamps=false"}).transport.nscc);
  EXPECT_FALSE(with({"fabric.link_latency=1ms", "fabric.switch_latency=1ms"}).transport.nscc);
  const TransportSettings given =
      with({"transport.congestion_window=100KB", "transport.gamma=0.5", "transport.reorder=off"})
          .transport;
  EXPECT_EQ(given.nscc.value_or(NsccSettings{}).max_cwnd, 100'000U);
  EXPECT_EQ(given.nscc.value_or(NsccSettings{}).gamma, 0.5);
  EXPECT_EQ(given.reorder, 0);
}

TEST(Defaults, AnEmptyScenarioIsOneWriteAcrossASpine) {
  const Scenario scenario = load_scenario(std::nullopt);
  EXPECT_EQ(scenario.profile.name, "8x100g");
  EXPECT_EQ(scenario.profile.cycle(), 4000);
  EXPECT_EQ(scenario.fabric.planes, 8);
  ASSERT_EQ(scenario.flows.size(), 1);
  EXPECT_EQ(scenario.flows[0].src, 0);
  EXPECT_EQ(scenario.flows[0].dst, 5);
  EXPECT_EQ(scenario.base_rtt, kRtt);
  EXPECT_EQ(scenario.fabric.queue_bytes, kRtt / 80);
  EXPECT_EQ(scenario.fabric.ecn_min_bytes, kRtt / 80 / 5);
  EXPECT_EQ(scenario.transport.timeout(), 32'768 * kNanosecond);
  EXPECT_EQ(scenario.transport.fast_loss, kRtt * 11 / 4 / kNanosecond * kNanosecond);
  EXPECT_EQ(scenario.transport.congestion_window, (kRtt + kMicrosecond) / 10 * 3 / 2);
  EXPECT_EQ(scenario.transport.exponential_retries, TransportSettings::kRetryForever);
}

TEST(Defaults, AWriteThatNamesOneEndGetsAnother) {
  EXPECT_EQ(with({"traffic.src=5"}).flows[0].dst, 10);
  EXPECT_EQ(with({"traffic.dst=0"}).flows[0].src, 5);
  EXPECT_EQ(with({"fabric.leaves=1"}).flows[0].dst, 1);
  EXPECT_EQ(with({"fabric.hosts_per_leaf=1"}).flows[0].dst, 1);
  EXPECT_EQ(with({"fabric.leaves=1"}).base_rtt, kLeafRtt);
}

TEST(Defaults, WindowsShareThePoolOfTheBusiestNic) {
  EXPECT_EQ(with({"traffic.qps=32"}).transport.window, 4096);
  EXPECT_EQ(with({"traffic.qps=33"}).transport.window, 2048);
  EXPECT_EQ(with({"traffic.qps=1024"}).transport.window, 128);
  EXPECT_EQ(with({"traffic.qps=1024"}).transport.max_wimm, 16);
  EXPECT_EQ(with({"traffic.pattern=permutation", "traffic.qps=32"}).transport.window, 2048);
  EXPECT_EQ(with({"nic.profile=2x1g", "traffic.pattern=incast"}).transport.window, 128);
}

TEST(Defaults, ASlowFabricStillHoldsSeveralPackets) {
  const Scenario scenario = with({"nic.profile=2x1g", "fabric.leaves=1"});
  EXPECT_EQ(scenario.fabric.queue_bytes, 4 * 4238);
  EXPECT_EQ(scenario.transport.congestion_window, 16 * 4238);
}

TEST(Defaults, TheWindowAndTheIdealFollowASlowerBus) {
  const Scenario ideal = with({});
  const Scenario slow = with({"host.bus=pcie3x16"});
  EXPECT_NEAR(slow.transport.congestion_window, 1.5 * 119.2e9 / 8 * 7.885e-6, 200);
  EXPECT_NEAR(static_cast<double>(slow.ideal), 16384 * 280 * 8 / 126.03e-3 + kRtt - kPacket,
              10 * kNanosecond);
  EXPECT_EQ(with({"host.bus=pcie6x16"}).ideal, ideal.ideal);
  EXPECT_EQ(with({"host.bus=pcie6x16", "host.reads=2"}).ideal,
            512 * ideal.host.dma_latency + kRtt - kPacket);
  EXPECT_EQ(with({"host.reads=2"}).ideal, ideal.ideal);
}

TEST(Defaults, TimersOutlastALongerLoop) {
  const std::vector<std::pair<std::vector<std::string>, Time>> loops{
      {{"host.dma_latency=20us"}, kRtt + 40 * kMicrosecond},
      {{"fabric.queue=1MB"}, kRtt + 80 * kMicrosecond},
      {{"fault.factor=0.01"}, 400 * kPacket}};
  for (const auto& [overrides, loop] : loops) {
    const TransportSettings transport = with(overrides).transport;
    EXPECT_GT(transport.fast_loss, loop) << overrides[0];
    EXPECT_GT(transport.timeout(), transport.fast_loss) << overrides[0];
    EXPECT_LT(transport.timeout(), 4 * loop) << overrides[0];
  }
}

TEST(Defaults, ATimeoutIsRoundedUpToAStep) {
  const auto exponent = [](const std::string& timeout) {
    return with({"transport.timeout=" + timeout}).transport.timeout_exponent;
  };
  EXPECT_EQ(exponent("1"), 0);
  EXPECT_EQ(exponent("20us"), 5);
  EXPECT_EQ(exponent("33us"), 5);
  EXPECT_EQ(exponent("34us"), 6);
  EXPECT_EQ(exponent("262us"), 8);
  EXPECT_EQ(exponent("17.2s"), 24);
}

TEST(Defaults, RetriesAreLinearAndThenExponential) {
  const TransportSettings few = with({"transport.retries=3"}).transport;
  EXPECT_EQ(std::pair(few.linear_retries, few.exponential_retries), std::pair(3U, 0U));
  const TransportSettings many = with({"transport.retries=31"}).transport;
  EXPECT_EQ(std::pair(many.linear_retries, many.exponential_retries), std::pair(7U, 24U));
}

TEST(Defaults, TheProgressLimitOutlastsTheRetries) {
  const Scenario retrying = with({"transport.retries=17"});
  EXPECT_GT(retrying.run.no_progress, (8 + 2046) * retrying.transport.timeout());
  EXPECT_EQ(with({"run.no_progress=1ms"}).run.no_progress, kMillisecond);
}

TEST(Patterns, InAPermutationEveryHostReceivesOnceFromAnotherLeaf) {
  for (const auto& [leaves, per_leaf] :
       {std::pair{1U, 2U}, {1U, 7U}, {2U, 1U}, {2U, 9U}, {5U, 3U}}) {
    for (int seed = 0; seed < 30; ++seed) {
      const Scenario scenario = with({"traffic.pattern=permutation", fmt::format("seed={}", seed),
                                      fmt::format("fabric.leaves={}", leaves),
                                      fmt::format("fabric.hosts_per_leaf={}", per_leaf)});
      std::set<std::uint32_t> receivers;
      for (const Flow& flow : scenario.flows) {
        EXPECT_EQ(flow.id, flow.src);
        EXPECT_NE(flow.src, flow.dst);
        EXPECT_TRUE(leaves == 1 || flow.src / per_leaf != flow.dst / per_leaf);
        receivers.insert(flow.dst);
      }
      EXPECT_EQ(receivers.size(), leaves * per_leaf);
    }
  }
}

TEST(Patterns, APermutationFollowsTheSeed) {
  const auto receivers = [](const char* seed) {
    return each(with({"traffic.pattern=permutation", seed}), &Flow::dst);
  };
  EXPECT_EQ(receivers("seed=1"), receivers("seed=1"));
  EXPECT_NE(receivers("seed=1"), receivers("seed=2"));
}

TEST(Patterns, AnIncastTakesOtherLeavesFirst) {
  EXPECT_THAT(each(with({"traffic.pattern=incast", "traffic.dst=9"}), &Flow::src),
              ::testing::ElementsAre(12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11));
  EXPECT_THAT(
      each(with({"traffic.pattern=incast", "traffic.dst=0", "traffic.senders=2"}), &Flow::src),
      ::testing::ElementsAre(4, 5));
}

TEST(Ideal, IsTheBusiestLinksWireTimePlusARoundTripLessAPacket) {
  constexpr Time kWire = 1024 * kPacket / 8;
  constexpr Time kTail = kRtt - kPacket;
  EXPECT_EQ(with({}).ideal, kWire + kTail);
  EXPECT_EQ(with({"fabric.planes=1"}).ideal, 8 * kWire + kTail);
  EXPECT_EQ(with({"traffic.start=1ms"}).ideal, kMillisecond + kWire + kTail);
  EXPECT_EQ(with({"traffic.pattern=permutation"}).ideal, kWire + kTail);
  EXPECT_EQ(with({"traffic.pattern=permutation", "fabric.spines=2"}).ideal, 2 * kWire + kTail);
  EXPECT_EQ(with({"traffic.pattern=incast", "traffic.senders=7"}).ideal, 7 * kWire + kTail);
  EXPECT_EQ(with({"traffic.pattern=incast"}).ideal, 15 * kWire + kLeafRtt - kPacket);
  EXPECT_EQ(with({"traffic.0.size=4MiB", "traffic.1.start=1us"}).ideal, 2 * kWire + kTail);
}

TEST(Ideal, OfOneSmallPacketIsItsOwnRoundTrip) {
  const Scenario scenario = with({"traffic.size=2"});
  EXPECT_EQ(scenario.ideal, idle_round_trip(scenario, 146, true));
  EXPECT_LT(scenario.ideal, scenario.base_rtt);
}

TEST(Ideal, CountsOnlyFaultsThatLastTheWholeRun) {
  const auto wire = [](std::vector<std::string> fault) {
    fault.emplace_back("traffic.pattern=permutation");
    return static_cast<double>(with(fault).ideal - (kRtt - kPacket)) / (128 * kPacket);
  };
  EXPECT_NEAR(wire({"fault.spine=0", "fault.factor=0.25"}), 4 / 3.25, 1e-6);
  EXPECT_NEAR(wire({"fault.spine=0"}), 4 / 3.0, 1e-6);
  EXPECT_NEAR(wire({"fault.host=3", "fault.plane=1", "fault.kind=down"}), 8 / 7.0, 1e-6);
  EXPECT_NEAR(wire({"fault.spine=0", "fault.at=1us"}), 1, 1e-6);
  EXPECT_NEAR(wire({"fault.rate=0.5"}), 1, 1e-6);
}

}  // namespace
}  // namespace mrc::sim
