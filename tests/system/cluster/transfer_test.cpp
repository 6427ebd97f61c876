// Writes of every shape over a healthy fabric.
#include <random>

#include "sim/wire/codec.hpp"
#include "tests/sim/run/scenario_runs.hpp"

namespace mrc::sim {
namespace {

using Transfer = OnProfile;
MRC_ON_PROFILES(Transfer, "8x100g", "4x200g", "2x100g", "1x100g", "2x1g");

TEST_P(Transfer, ALargeWriteLoadsThePlanesEquallyAndIsSentOnce) {
  const Result result = deliver({packets_a_port(64)});

  EXPECT_EQ(counter(result, "tx_data"), 64 * ports());
  EXPECT_EQ(counter(result, "rx_data"), 64 * ports());
  EXPECT_EQ(counter(result, "tx_resent"), 0);
  EXPECT_LE(counter(result, "tx_ack"), 64 * ports() / 8) << "one for each packet that asked";
  EXPECT_LE(counter(result, "tx_sack"), 64 * ports() / 2);
  for (const auto& plane : result.fabric.planes) EXPECT_EQ(plane.write_packets, 64);
}

TEST_P(Transfer, SizesAroundEveryBoundary) {
  std::vector<std::string> settings;
  int entry = 0;
  for (const int size : {0, 1, 2, 3, 63, 64, 65, 255, 256, 257, 4095, 4096, 4097, 8192, 12289}) {
    settings.push_back(fmt::format("traffic.{}.size={}", entry, size));
    settings.push_back(fmt::format("traffic.{}.src_offset={}", entry, (4096 - size % 4096) % 4096));
    settings.push_back(fmt::format("traffic.{}.dst_offset={}", entry++, 4095));
  }
  settings.emplace_back("traffic.count=3");
  deliver(settings);
  settings.emplace_back("traffic.immediate=true");
  settings.emplace_back("transport.mtu=256");
  deliver(settings);
}

TEST_P(Transfer, EveryEnvelope) {
  for (const std::string routing : {"srv6", "srv6-srh", "structured", "ecmp"}) {
    for (const int version : {4, 6}) {
      if (routing == "structured" && version == 4) continue;
      SCOPED_TRACE(fmt::format("{} over IPv{}", routing, version));
      const Result result =
          deliver({"transport.routing=" + routing, fmt::format("transport.ip_version={}", version),
                   "traffic.size=70001", "traffic.immediate=true"});
      EXPECT_EQ(counter(result, "tx_resent"), 0);
    }
  }
}

TEST_P(Transfer, OnePathUsesOnePlane) {
  const Result result =
      deliver({"transport.routing=ecmp", "transport.paths=1", "traffic.size=64KiB"});

  const auto used = [](const auto& plane) { return plane.write_packets != 0; };
  EXPECT_EQ(std::ranges::count_if(result.fabric.planes, used), 1);
}

TEST_P(Transfer, InlineGatheredAndUnsignalled) {
  deliver(
      {"traffic.size=96", "traffic.inline=true", "traffic.count=200", "traffic.immediate=true"});
  deliver({"traffic.size=9001", "traffic.gather=4", "traffic.count=10", "transport.mtu=1024"});

  const Result result = deliver({"traffic.size=8", "traffic.count=640", "traffic.signal_every=64"});
  EXPECT_EQ(counter(result, "completions"), 10);
}

TEST_P(Transfer, AcrossThePsnWrap) {
  deliver({"transport.first_psn=0xFFFF37", "transport.mtu=256", "traffic.size=30000",
           "traffic.count=4", "traffic.immediate=true", "fault.kind=loss", "fault.rate=2%"});
}

TEST_P(Transfer, EveryQpActive) {
  const auto qps = static_cast<int>(scenario({}).profile.qps);
  const Result result =
      deliver({fmt::format("traffic.qps={}", qps), "traffic.size=5000",
               fmt::format("traffic.count={}", 2 * qps), "traffic.immediate=true"});

  EXPECT_EQ(counter(result, "rx_data"), 4 * qps);
  EXPECT_EQ(counter(result, "tx_resent"), 0);
}

TEST_P(Transfer, QpsShareTheWireFairly) {
  std::vector<uint32_t> receivers;
  const auto note = [&](const TappedFrame& frame) {
    if (!frame.outbound && frame.host != 0 && frame.bytes.size() > 4096) {
      receivers.push_back(frame.host);
    }
    return true;
  };
  deliver({"traffic.0.dst=5", "traffic.1.dst=9", "traffic.2.dst=13", packets_a_port(64)},
          {.tap = note});

  // The first QP to ring has the lanes to itself for a moment, so the ends are left out.
  const auto middle = std::span{receivers}.subspan(24 * ports(), 144 * ports());
  // A turn, and on several ports the packets that the other lanes hold.
  const double slack = 4 + ports() - 1;
  for (const uint32_t host : {5, 9, 13}) {
    EXPECT_NEAR(static_cast<double>(std::ranges::count(middle, host)), 48 * ports(), slack) << host;
  }
}

TEST_P(Transfer, BothWaysAtOnce) {
  const Result result = deliver({"traffic.0.src=0", "traffic.0.dst=5", "traffic.1.src=5",
                                 "traffic.1.dst=0", packets_a_port(64)});
  EXPECT_EQ(counter(result, "tx_resent"), 0);
}

TEST_P(Transfer, ShortPacketsOvertakeLongOnesWithoutCausingAResend) {
  const Result result =
      deliver({"fabric.link_latency=20ns", "traffic.size=4097", "traffic.count=40"});
  EXPECT_EQ(counter(result, "tx_resent"), 0);
}

TEST_P(Transfer, SkippingIdleCyclesChangesNothing) {
  const std::vector<std::string> settings{"traffic.size=20000", "traffic.count=4",
                                          "traffic.depth=1", "fault.kind=loss", "fault.rate=10%"};
  const Result skipping = deliver(settings);
  const Result clocked = deliver(settings, {.skip_idle = false});

  EXPECT_GT(counter(skipping, "tx_resent"), 0);
  EXPECT_EQ(skipping.completion, clocked.completion);
  EXPECT_EQ(skipping.counters, clocked.counters);
  EXPECT_LT(skipping.simulator.nic_cycles, clocked.simulator.nic_cycles);
}

TEST_P(Transfer, RandomSettingsWithStallsAndLoss) {
  std::mt19937 random{ports()};
  const auto below = [&](uint32_t limit) { return random() % limit; };
  for (int round = 0; round < 6; ++round) {
    const std::vector<std::string> settings{
        fmt::format("seed={}", below(1000)),
        fmt::format("transport.mtu={}", 256 << below(5)),
        fmt::format("transport.window={}", 128 * (1 + below(3))),
        fmt::format("transport.max_wimm={}", 1 + below(8)),
        fmt::format("host.stall={}%", 20 * below(4)),
        fmt::format("traffic.size={}", 4 + below(1U << (4 + below(11)))),
        fmt::format("traffic.count={}", 10 + below(20)),
        fmt::format("traffic.qps={}", 1 + below(4)),
        fmt::format("traffic.gather={}", 1 + below(4)),
        fmt::format("traffic.immediate={}", below(2) == 1),
        fmt::format("traffic.src_offset={}", below(4096)),
        fmt::format("traffic.dst_offset={}", below(4096)),
        fmt::format("fault.rate={}%", 1 + below(8))};
    SCOPED_TRACE(testing::PrintToString(settings));
    deliver(settings);
  }
}

// These two take a while, and the logic that they reach is the same in every profile.
TEST(LongTransfer, AcrossTheMsnWrap) {
  const Scenario scenario = parse_scenario("", {"nic.profile=1x100g", "traffic.size=4",
                                                "traffic.count=66000", "traffic.immediate=true"});
  const Result result = run_scenario(scenario);

  EXPECT_TRUE(result.succeeded()) << summarize(scenario, result);
  EXPECT_EQ(counter(result, "completions"), 2 * 66000);
}

TEST(LongTransfer, OneHoleOpensTheWholeWindowAndNoMore) {
  const Scenario scenario = parse_scenario(
      "", {"nic.profile=1x100g", "transport.mtu=256", "traffic.size=2MiB", "transport.first_psn=7",
           "transport.timeout=500us", "transport.fast_loss=400us", "transport.reorder=off"});
  uint32_t highest_before_resend = 0;
  bool resent = false;
  const auto lose_the_first = [&](const TappedFrame& frame) {
    const wire::Packet packet = wire::decode(frame.bytes);
    if (!frame.outbound || !wire::is_write(packet.bth.opcode)) return true;
    resent = resent || packet.bth.rtx;
    if (!resent) highest_before_resend = std::max(highest_before_resend, packet.bth.psn);
    return packet.bth.psn != 7 || packet.bth.rtx;
  };
  const Result result = run_scenario(scenario, {.tap = lose_the_first});

  EXPECT_TRUE(result.succeeded()) << summarize(scenario, result);
  EXPECT_EQ(highest_before_resend, 7 + 4095);
  EXPECT_EQ(counter(result, "tx_resent"), 1);
}

}  // namespace
}  // namespace mrc::sim
