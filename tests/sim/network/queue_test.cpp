#include <gtest/gtest.h>

#include <map>

#include "tests/sim/network/bench.hpp"

namespace mrc::sim::test {
namespace {

using wire::Outcome;

/// Hosts 1 to 3 overload host 0's link.
void overload_last_hop(Bench& bench, std::uint32_t packets = 60) {
  for (std::uint32_t src = 1; src < 4; ++src) bench.stream({.src = src, .dst = 0}, packets);
}

/// Hosts 0 and 1 overload their leaf's link to spine 0, and nothing after it.
void overload_uplink(Bench& bench, std::uint32_t packets = 60) {
  bench.stream({.src = 0, .dst = 4}, packets);
  bench.stream({.src = 1, .dst = 5}, packets);
}

TEST(Queue, ATrimmedPacketKeepsItsBthAndTimestampInEveryEnvelope) {
  for (const auto& envelope : kEnvelopes) {
    SCOPED_TRACE(::testing::PrintToString(envelope));
    Bench bench{envelope};
    overload_last_hop(bench);
    const auto deliveries = bench.drain();
    const auto packets = decoded(deliveries);
    ASSERT_EQ(packets.size(), 180);
    EXPECT_GT(bench.packets().trimmed, 80);
    EXPECT_EQ(count_of(packets, Outcome::kTrimmed), bench.packets().trimmed);
    EXPECT_EQ(count_of(packets, Outcome::kOk), 180 - bench.packets().trimmed);

    for (std::size_t i = 0; i < packets.size(); ++i) {
      const wire::Packet& packet = packets[i];
      if (packet.outcome != Outcome::kTrimmed) continue;
      const bool outer_ipv4 = !packet.outer && wire::is_ipv4(packet.ip.dst);
      EXPECT_EQ(deliveries[i].frame.bytes.size(), 146);
      EXPECT_EQ(packet.outermost().dscp, wire::CodePoints{}.trimmed_last_hop);
      EXPECT_EQ(packet.outermost().length, outer_ipv4 ? 132 : 92);
      EXPECT_EQ(packet.udp.length, 4096 + 48);
      EXPECT_EQ(packet.timestamp.tx_timestamp, 0x1234);
    }
  }
}

TEST(Queue, OnlyTheLastSwitchUsesTheLastHopCodePoint) {
  Bench bench;
  overload_uplink(bench);
  const auto packets = decoded(bench.drain());
  EXPECT_GT(count_of(packets, Outcome::kTrimmed), 0);
  for (const wire::Packet& packet : packets) {
    EXPECT_NE(packet.outermost().dscp, wire::CodePoints{}.trimmed_last_hop);
  }
}

TEST(Queue, HoldsExactlyItsSize) {
  // Seven packets arrive together: one is sent at once, and the queue takes three.
  Bench bench{{"fabric.hosts_per_leaf=8", "fabric.queue=12714", "fabric.trimming=false"}};
  for (std::uint32_t src = 1; src < 8; ++src) bench.stream({.src = src, .dst = 0}, 1);
  EXPECT_EQ(bench.drain().size(), 4);
  EXPECT_EQ(bench.packets().lost, 3);
  EXPECT_EQ(bench.packets().trimmed, 0);
}

TEST(Queue, DropsWhatMayNotBeTrimmed) {
  Bench bench{{"transport.routing=ecmp"}};
  for (std::uint32_t i = 0; i < 180; ++i) {
    const Path path{.src = 1 + i % 3, .dst = 0};
    wire::Packet packet = bench.write(path);
    packet.ip.dscp = wire::CodePoints{}.no_trim;
    packet.bth.rtx = i < 10;
    bench.send(path, packet, i / 3 * bench.packet_time());
  }
  const auto packets = decoded(bench.drain());
  EXPECT_EQ(count_of(packets, Outcome::kOk), packets.size());
  EXPECT_GT(bench.packets().lost, 80);
  EXPECT_EQ(bench.packets().lost + packets.size(), 180);
  EXPECT_EQ(bench.packets().data, 170);
  EXPECT_EQ(bench.packets().resent, 10);
}

TEST(Queue, NoSenderIsLockedOut) {
  Bench bench;
  overload_uplink(bench, 600);
  std::map<IpAddress, int> whole;
  for (const wire::Packet& packet : decoded(bench.drain())) {
    if (packet.outcome == Outcome::kOk) ++whole[packet.ip.src];
  }
  ASSERT_EQ(whole.size(), 2);
  for (const auto& [sender, packets] : whole) EXPECT_NEAR(packets, 300, 60);
}

TEST(Queue, ControlPacketsWaitOnlyForTheFrameBeingSent) {
  Bench bench{{"fabric.queue=1MB"}};
  overload_last_hop(bench);
  const Path path{.src = 4, .dst = 0};
  const Time sent = 30 * bench.packet_time();
  bench.send(path, bench.sack(path), sent);
  const auto deliveries = bench.drain();
  const auto sack = std::ranges::find_if(
      deliveries, [](const Delivery& each) { return each.frame.bytes.size() == 154; });
  ASSERT_NE(sack, deliveries.end());
  EXPECT_LE(sack->arrival - sent, 2 * kMicrosecond + 3 * 178 * 80 + bench.packet_time());
  EXPECT_GT(deliveries.back().arrival - sent, 40 * kMicrosecond);
}

TEST(Queue, ThePriorityQueueIsFiniteToo) {
  Bench bench{{"fabric.priority_queue=1540"}};
  for (std::uint32_t i = 0; i < 200; ++i) {
    const Path path{.src = 1 + i % 2, .dst = 0};
    bench.send(path, bench.sack(path), i / 2 * 178 * 80);
  }
  // The link carries 100 while they come, and the queue is left with 10.
  EXPECT_EQ(bench.drain().size(), 110);
  EXPECT_EQ(bench.statistics().control_lost, 90);
  EXPECT_EQ(bench.packets().lost, 0);
}

TEST(Queue, ALimitedShareKeepsTrimmedHeadersFromStarvingTheData) {
  // Trimming takes nothing from these packets, so under strict priority it fills the link.
  const auto whole_among_a_thousand = [](const std::string& share) {
    Bench bench{{"fabric.queue=5KB", "fabric.priority_queue=1MB", "fabric.trimmed_share=" + share}};
    for (std::uint32_t i = 0; i < 3600; ++i) {
      const Path path{.src = 1 + i % 3, .dst = 0};
      wire::Packet packet = bench.write(path);
      packet.payload.clear();
      bench.send(path, packet, i / 3 * wire_time(wire::encode(packet).size(), 100'000));
    }
    const auto packets = decoded(bench.drain());
    EXPECT_EQ(packets.size(), 3600);
    return static_cast<double>(
        count_of({packets.begin() + 100, packets.begin() + 1100}, Outcome::kOk));
  };
  EXPECT_EQ(whole_among_a_thousand("1"), 0);
  EXPECT_NEAR(whole_among_a_thousand("50%"), 500, 10);
  EXPECT_NEAR(whole_among_a_thousand("10%"), 900, 10);
}

TEST(Ecn, MarksByTheBytesLeftBehindAtDequeue) {
  for (const auto& envelope : kEnvelopes) {
    Bench bench{with(envelope, {"fabric.spines=1", "fabric.queue=1MB", "fabric.ecn=40KB,120KB"})};
    overload_uplink(bench, 100);
    const auto packets = decoded(bench.drain());
    ASSERT_EQ(count_of(packets, Outcome::kOk), 200);
    // Packet i leaves i - 1 behind it while the queue grows, and 199 - i once it drains.
    for (int i = 0; i < 200; ++i) {
      const int behind = std::min(i - 1, 199 - i);
      if (behind <= 9 || behind >= 29) {
        EXPECT_EQ(packets[i].congested(), behind >= 29) << i;
      }
    }
    const auto marked = std::ranges::count_if(packets, &wire::Packet::congested);
    EXPECT_EQ(bench.packets().ecn_marked, marked);
    EXPECT_NEAR(static_cast<double>(marked), 160, 10);
  }
}

TEST(Ecn, TheLastHopMarksOnlyWhenAsked) {
  Bench plain;
  Bench marking{{"fabric.ecn_last_hop=true"}};
  for (Bench* bench : {&plain, &marking}) {
    overload_last_hop(*bench);
    const auto packets = decoded(bench->drain());
    EXPECT_EQ(std::ranges::any_of(packets, &wire::Packet::congested), bench == &marking);
  }
}

TEST(Ecn, LeavesPacketsThatAreNotCapableAlone) {
  Bench bench{{"transport.routing=ecmp", "fabric.ecn_last_hop=true", "fabric.ecn=0,0"}};
  for (std::uint32_t src = 1; src < 4; ++src) {
    wire::Packet packet = bench.write({.src = src, .dst = 0});
    packet.ip.ecn = wire::Ecn::kNotCapable;
    bench.send({.src = src, .dst = 0}, packet, 0);
  }
  const auto packets = decoded(bench.drain());
  EXPECT_EQ(packets.size(), 3);
  EXPECT_TRUE(std::ranges::none_of(packets, &wire::Packet::congested));
}

}  // namespace
}  // namespace mrc::sim::test
