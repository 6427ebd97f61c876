// How the segmenter shares its packets among planes and its time among QPs.
#include <algorithm>

#include "tests/rtl/requester/segmenter_bench.hpp"

namespace mrc::test::segmenter {
namespace {

TEST_P(Segmenter, TakesItsPlanesInTurnFromOneThatItsNumberGives) {
  Bench bench;
  bench.post({5 * kMtu});
  EXPECT_EQ(each(bench.drain(), &Packet::plane), (Values{5, 6, 7, 0, 1}));

  bench.connect(10, {.planes = 0b1001'0010});
  bench.post({}, 5);
  EXPECT_EQ(each(bench.drain(), &Packet::plane), (Values{4, 7, 1, 4, 7}));
}

TEST_P(Segmenter, PassesOverBadPlanesWhileAnyIsBetter) {
  struct Case {
    std::uint32_t links, closed, dead, usable;
  };
  Bench bench{{.planes = 0b1111}};
  for (const Case& c : {Case{0b1110, 0b0010, 0b0100, 0b1000}, Case{0b1110, 0b0010, 0b1111, 0b1100},
                        Case{0b0010, 0b0010, 0b0100, 0b1101}, Case{0b1110, 0b1111, 0, 0b1111}}) {
    bench.set_links(0xF0 | c.links);
    bench.set_paths(c.closed, c.dead);
    bench.post({4 * kMtu});
    std::uint32_t used = 0;
    for (const Packet& packet : bench.drain()) {
      EXPECT_EQ(packet.planes, c.usable);
      used |= 1U << packet.plane;
    }
    EXPECT_EQ(used, c.usable);
  }
}

/// The packets of every QP, when all have messages waiting at the start.
std::vector<Packet> all_at_once(std::uint32_t length, std::uint32_t messages,
                                const Stimulus& stimulus) {
  Bench bench{{}, stimulus};
  for (std::uint32_t qp = 0; qp < kQps; ++qp) bench.connect(qp);
  bench.settle();
  bench.withhold_room(true);
  for (std::uint32_t qp = 0; qp < kQps; ++qp) {
    bench.use(qp);
    bench.post({length}, messages);
  }
  bench.wait(500);
  bench.withhold_room(false);
  return bench.drain();
}

TEST_P(Segmenter, QpsTakeTurnsOfFourPackets) {
  const auto packets = all_at_once(12 * kMtu, 1, {});
  std::array<Values, kQps> places;
  for (std::uint32_t i = 0; i < packets.size(); ++i) places[packets[i].qp].push_back(i);

  for (const Values& own : places) {
    ASSERT_EQ(own.size(), 12U);
    for (const std::uint32_t turn : {0, 4, 8}) {
      EXPECT_LT(own[turn + 3] - own[turn], kQps) << "a turn does not wait for the other QPs";
      if (turn > 0) {
        EXPECT_GE(own[turn] - own[turn - 1], kQps) << "the next turn does";
      }
    }
  }
}

/// How many packets each of three QPs has sent when the first has sent 64.
Values shares(Bench& bench, std::uint32_t messages) {
  bench.settle();
  bench.withhold_room(true);
  for (std::uint32_t qp = 0; qp < 3; ++qp) {
    bench.use(qp);
    bench.post({64 / messages * kMtu}, messages);
  }
  bench.wait(500);
  bench.withhold_room(false);
  Values sent(3);
  for (const Packet& packet : bench.drain()) {
    if (++sent.at(packet.qp) == 64) break;
  }
  std::ranges::sort(sent);
  return sent;
}

TEST_P(Segmenter, OneOfSeveralLastMessagesHasDoubleTurnsSoThatTheyEndApart) {
  Bench bench{{}, kNoStalls};
  bench.take_a_job_every(20);  // The wire is the limit, so turns could overlap in the pipeline.
  for (std::uint32_t qp = 0; qp < 3; ++qp) bench.connect(qp, {.mpr = 2});
  EXPECT_GE(shares(bench, 1)[0], 56U) << "until a message has ended, there is no leader";

  bench.use(kDefaultQp);
  bench.post({200 * kMtu});  // It is far ahead, but its window shuts.
  bench.drain();

  for (int round = 0; round < 2; ++round) {
    const Values sent = shares(bench, 1);
    EXPECT_GE(sent[0], GetParam() ? 28U : 56U);
    EXPECT_LE(sent[1], GetParam() ? 36U : 63U);
  }
  EXPECT_GE(shares(bench, 8)[0], 52U) << "QPs with more to send share equally";

  bench.take_a_job_every(1);
  bench.connect(kDefaultQp, {.mpr = 2});
  bench.post({(1U << 20U) * kMtu});
  for (std::uint32_t sent = 0; sent < 16384;) {
    sent += static_cast<std::uint32_t>(bench.drain().size());
    bench.report({.unacked = sent});
  }
  bench.drain();
  bench.take_a_job_every(20);
  for (std::uint32_t qp = 0; qp < 3; ++qp) bench.connect(qp);
  EXPECT_GE(shares(bench, 1)[0], 56U) << "nor once none has ended for long";
}

TEST_P(Segmenter, OnePacketMessagesShareATurnOnlyBackToBack) {
  Values qps = each(all_at_once(kMtu, 8, kNoStalls), &Packet::qp);
  qps.resize(kQps);
  EXPECT_EQ(std::ranges::count(qps, qps.front()), GetParam() ? 2 : 1);  // Up to a multiple of 4.
}

TEST_P(Segmenter, SendsAPacketInSixCyclesOrInTwoHoweverFewItsQps) {
  for (const std::uint32_t qps : {1, 2, 3}) {
    for (const std::uint32_t packets_each : {1, 3, 120}) {
      Bench bench{{}, kNoStalls};
      for (std::uint32_t qp = 0; qp < qps; ++qp) bench.connect(qp, {.cache_log = 7});
      for (std::uint32_t qp = 0; qp < qps; ++qp) {
        bench.use(qp);
        bench.post({packets_each * kMtu}, 120 / packets_each);
      }
      const auto packets = bench.drain();
      ASSERT_EQ(packets.size(), 120 * qps);
      EXPECT_LE(packets[110].cycle - packets[10].cycle, GetParam() ? 200U : 600U)
          << qps << " QPs, messages of " << packets_each;
    }
  }
}

TEST_P(Segmenter, SendsOnePacketMessagesOfManyQpsNearlyInEachCycle) {
  const auto packets = all_at_once(kMtu, 32, kNoStalls);
  ASSERT_EQ(packets.size(), 32 * kQps);
  // A turn's last packet is followed by a visit that is dropped.
  EXPECT_LE(packets[700].cycle - packets[100].cycle, GetParam() ? 600U * 5 / 4 + 2 : 600U);
}

TEST_P(Segmenter, SendsLongMessagesOfManyQpsNearlyInEachCycle) {
  const auto packets = all_at_once(32 * kMtu, 1, kNoStalls);
  ASSERT_EQ(packets.size(), 32 * kQps);
  EXPECT_LE(packets[900].cycle - packets[100].cycle, GetParam() ? 800U * 5 / 4 + 2 : 800U * 6 / 5);
}

TEST_P(Segmenter, AssertsThatItIsHeldWhileAQpIsLoaded) {
  Bench bench{{}, kNoStalls};
  bench.never_hold();
  bench.post(kEndless);
  EXPECT_TRUE(trips("InitFindsItEmpty", [&] { bench.connect(6); }));
}

}  // namespace
}  // namespace mrc::test::segmenter
