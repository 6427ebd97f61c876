#include <gtest/gtest.h>

#include <set>

#include "tests/sim/network/bench.hpp"

namespace mrc::sim::test {
namespace {

bool passes(const std::vector<std::string>& fault, const Path& path) {
  Bench bench{fault};
  bench.stream(path, 1);
  return !bench.drain().empty();
}

TEST(Fault, StrikesItsTargetAndNothingElse) {
  const std::vector<std::string> link{"fault.plane=2", "fault.leaf=0", "fault.spine=1"};
  EXPECT_FALSE(passes(link, {0, 5, 2, 1}));
  EXPECT_FALSE(passes(link, {5, 0, 2, 1}));
  EXPECT_TRUE(passes(link, {0, 5, 3, 1}));
  EXPECT_TRUE(passes(link, {0, 5, 2, 0}));
  EXPECT_TRUE(passes(link, {8, 5, 2, 1}));

  EXPECT_FALSE(passes({"fault.leaf=1"}, {4, 5, 6, 0}));
  EXPECT_FALSE(passes({"fault.leaf=1"}, {0, 5, 0, 3}));
  EXPECT_TRUE(passes({"fault.leaf=1"}, {0, 8, 0, 1}));

  EXPECT_FALSE(passes({"fault.spine=1"}, {12, 8, 7, 1}));
  EXPECT_TRUE(passes({"fault.spine=1"}, {4, 5, 0, 1}));

  EXPECT_FALSE(passes({"fault.host=5"}, {0, 5}));
  EXPECT_FALSE(passes({"fault.host=5"}, {5, 0}));
  EXPECT_TRUE(passes({"fault.host=5"}, {0, 4}));

  EXPECT_FALSE(passes({"fault.plane=3"}, {0, 1, 3}));
  EXPECT_TRUE(passes({"fault.plane=3"}, {0, 1, 2}));
}

TEST(Fault, ALossRateAppliesOnceToEachPacketWhateverTheTarget) {
  for (const char* target : {"fault.plane=0", "fault.leaf=0", "fault.spine=0", "fault.host=5"}) {
    Bench bench{{"transport.mtu=256", "fault.kind=loss", "fault.rate=20%", target}};
    bench.stream({}, 4000);
    const std::size_t arrived = bench.drain().size();
    EXPECT_NEAR(static_cast<double>(arrived), 3200, 100) << target;
    EXPECT_EQ(bench.packets().lost, 4000 - arrived);
  }
}

std::set<std::uint32_t> psns_of(const std::vector<Delivery>& deliveries) {
  std::set<std::uint32_t> psns;
  for (const wire::Packet& packet : decoded(deliveries)) psns.insert(packet.bth.psn);
  return psns;
}

TEST(Fault, ASeedLosesTheSamePacketsWhateverTheirTimesAndPaths) {
  for (const auto& envelope : kEnvelopes) {
    const auto arrivals = [&](const std::string& seed, bool sprayed) {
      Bench bench{with(envelope, {seed, "transport.mtu=256", "fault.rate=20%"})};
      for (std::uint32_t i = 0; i < 200; ++i) {
        const Path path = sprayed ? Path{.plane = i % 8, .spine = i % 3} : Path{};
        bench.send(path, bench.write(path, sprayed ? i ^ 15 : i), i * kMicrosecond);
        if (sprayed) bench.send({.dst = 6}, bench.write({.dst = 6}, 1000 + i), i * kMicrosecond);
      }
      std::set<std::uint32_t> psns = psns_of(bench.drain());
      psns.erase(psns.lower_bound(192), psns.end());
      return psns;
    };
    EXPECT_NEAR(static_cast<double>(arrivals("seed=1", false).size()), 154, 20);
    EXPECT_EQ(arrivals("seed=1", false), arrivals("seed=1", true));
    EXPECT_NE(arrivals("seed=1", false), arrivals("seed=2", false));
  }
}

// As when packets are resent in turn, or a QP connects again with its old first PSN.
TEST(Fault, AFrameThatIsSentAgainDrawsAgain) {
  for (const bool replies : {false, true}) {
    for (const std::uint32_t other : {1, 4096, 0x80'0000, 0xFF'FFFF}) {
      Bench bench{{"transport.mtu=256", "fault.rate=50%"}};
      for (std::uint32_t i = 0; i < 800; ++i) {
        wire::Packet packet = replies ? bench.sack({}) : bench.write({});
        packet.bth.psn = i % 2 * other;
        bench.send({}, packet, i * kMicrosecond);
      }
      const auto packets = decoded(bench.drain());
      for (const std::uint32_t psn : {0U, other}) {
        const auto has_psn = [&](const wire::Packet& packet) { return packet.bth.psn == psn; };
        EXPECT_NEAR(static_cast<double>(std::ranges::count_if(packets, has_psn)), 200, 40) << other;
      }
    }
  }
}

TEST(Fault, TwoRatesOnOnePathAreIndependent) {
  Bench bench{{"transport.mtu=256", "fault.0.rate=50%", "fault.1.rate=50%"}};
  bench.stream({}, 2000);
  EXPECT_NEAR(static_cast<double>(bench.drain().size()), 500, 70);
}

TEST(Fault, TheIcrcCatchesEveryCorruption) {
  for (const auto& envelope : kEnvelopes) {
    Bench bench{with(envelope, {"transport.mtu=256", "fault.kind=corrupt", "fault.rate=0.5"})};
    for (std::uint32_t i = 0; i < 1000; ++i) {
      bench.send({}, bench.write({}), 2 * i * kMicrosecond);
      bench.send({}, bench.sack({}), (2 * i + 1) * kMicrosecond);
    }
    const auto deliveries = bench.drain();
    ASSERT_EQ(deliveries.size(), 2000);
    std::uint64_t corrupted = 0;
    for (const Delivery& delivery : deliveries) {
      const wire::Outcome outcome = wire::decode(delivery.frame.bytes).outcome;
      EXPECT_EQ(outcome == wire::Outcome::kOk, !delivery.frame.corrupted);
      EXPECT_NE(outcome, wire::Outcome::kTrimmed);
      corrupted += delivery.frame.corrupted ? 1 : 0;
    }
    EXPECT_NEAR(static_cast<double>(corrupted), 1000, 100);
    EXPECT_EQ(bench.packets().corrupted + bench.statistics().control_lost, corrupted);
    EXPECT_EQ(bench.packets().lost, bench.packets().corrupted);
  }
}

TEST(Fault, ACorruptedHeaderWithoutAnIcrcIsDropped) {
  Bench bench{{"fault.kind=corrupt", "fault.rate=1"}};
  bench.fabric.send(0, 0, {wire::trim(wire::encode(bench.write({})), 146, 49)}, 0);
  EXPECT_TRUE(bench.drain().empty());
}

TEST(Fault, RecordsTheLastWriteLostAndTheFirstAfterRepair) {
  Bench bench{{"fault.host=0", "fault.at=20us", "fault.until=30us", "fault.1.host=9"}};
  for (int us = 0; us < 40; us += 4) bench.stream({}, 1, us * kMicrosecond);
  bench.send({}, bench.sack({}), 29 * kMicrosecond);
  bench.send({}, bench.sack({}), 31 * kMicrosecond);
  EXPECT_EQ(bench.drain().size(), 8);
  EXPECT_EQ(bench.packets().lost, 3);

  const auto& faults = bench.statistics().faults;
  EXPECT_EQ(faults.at(0).at, 20 * kMicrosecond);
  EXPECT_EQ(faults.at(0).last_data_lost, 28 * kMicrosecond);
  EXPECT_EQ(faults.at(0).first_reuse, 32 * kMicrosecond);
  EXPECT_FALSE(faults.at(1).last_data_lost);
  EXPECT_FALSE(faults.at(1).first_reuse);
}

TEST(Fault, AHostSeesItsLinkFlap) {
  Bench bench{{"fault.kind=down", "fault.leaf=1", "fault.plane=2", "fault.at=10us",
               "fault.until=13us", "fault.every=20us"}};
  Time time = 0;
  for (const int edge : {10, 13, 30, 33, 50, 53}) {
    time = bench.fabric.next_link_change(5, time);
    EXPECT_EQ(time, edge * kMicrosecond);
    EXPECT_EQ(bench.fabric.links_up(5, time), edge % 10 == 0 ? 0xFB : 0xFF);
    EXPECT_EQ(bench.fabric.links_up(5, time - 1), edge % 10 == 0 ? 0xFF : 0xFB);
  }
  EXPECT_EQ(bench.fabric.next_link_change(0, 0), kNever);
}

TEST(Fault, ABlackholeIsSilent) {
  const Bench bench{{"fault.host=5", "fault.at=1us"}};
  EXPECT_EQ(bench.fabric.links_up(5, 2 * kMicrosecond), 0xFF);
  EXPECT_EQ(bench.fabric.next_link_change(5, 0), kNever);
}

TEST(Fault, OnlyEcmpStepsRoundAnUplinkThatIsDown) {
  for (const std::string routing : {"ecmp", "srv6", "structured"}) {
    Bench bench{{"transport.routing=" + routing, "fault.kind=down", "fault.spine=1"}};
    for (std::uint32_t i = 0; i < 40; ++i) {
      bench.stream({.spine = routing == "ecmp" ? i : i % 4}, 1, i * kMicrosecond);
    }
    EXPECT_EQ(bench.drain().size(), routing == "ecmp" ? 40 : 30) << routing;
  }
}

TEST(Fault, ASlowLinkHasLessRateAndLessQueue) {
  Bench bench{{"fault.kind=slow", "fault.factor=0.25", "fault.host=5", "fabric.queue=170KB",
               "fabric.trimming=false"}};
  EXPECT_EQ(bench.fabric.link_mbps(5, 0, 0), 25'000);
  EXPECT_EQ(bench.fabric.link_mbps(0, 0, 0), 100'000);
  bench.stream({}, 100);
  const auto deliveries = bench.drain();
  // A quarter get through while the stream lasts, and then the ten that the queue holds.
  ASSERT_EQ(deliveries.size(), 35);
  EXPECT_EQ(deliveries[1].arrival - deliveries[0].arrival, 4 * bench.packet_time());
}

}  // namespace
}  // namespace mrc::sim::test
