// When nothing later reveals a loss: docs/concepts/reliability.md.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

// ---- Probes ----

TEST(Recovery, ProbesWhenNothingLaterHasArrived) {
  const auto probed_at = [](const Settings& settings, bool calm) {
    Bench bench{settings};
    bench.send(2);
    bench.set(&Peer::calm, calm);
    const std::uint32_t time = bench.time_of(&Actions::probes, 0, 300);
    EXPECT_EQ(bench.scan(time + 1).probes, Values{});
    return time;
  };
  EXPECT_EQ(probed_at({.reorder = 10}, false), 101U);
  EXPECT_EQ(probed_at({.reorder = 10, .calm = 20}, true), 21U);
  EXPECT_EQ(probed_at({.reorder = 10, .calm = 20}, false), 81U);
  EXPECT_EQ(probed_at({.reorder = 10, .calm = 26}, false), 101U);
}

TEST(Recovery, ProbesOnceForATailBehindAPacketThatWasResent) {
  Bench bench{{.reorder = 10}};
  bench.send(2);
  bench.at(90);
  bench.trim(0);
  EXPECT_EQ(bench.times_of(&Actions::probes, 90, 190), Values{101});
}

TEST(Recovery, ProbesForAPacketThatWasOvertakenTooNarrowlyToTell) {
  Bench bench{{.reorder = 10, .calm = 30}};
  bench.send(2);
  bench.sack({1});
  bench.set(&Peer::calm, true);
  EXPECT_EQ(bench.times_of(&Actions::probes, 0, 150), Values{31});
}

TEST(Recovery, TheAnswerToALaterProbeShowsALossEvenOfAResend) {
  for (const bool is_resend : {false, true}) {
    const auto resent_after = [&](std::uint32_t probed_at, bool quick) {
      Bench bench{{.reorder = 10, .calm = 20}};
      bench.send(1);
      if (is_resend) bench.trim(0);
      bench.scan(0);
      bench.answer_probe(probed_at, quick);
      return bench.time_of(&Actions::resent, 30, 300);
    };
    EXPECT_EQ(resent_after(10, true), kNever);
    EXPECT_EQ(resent_after(11, false), 101U);
    EXPECT_EQ(resent_after(11, true), 81U) << "four times calm";
  }
}

TEST(Recovery, OneAnswerToAProbeIsGoodForOneResend) {
  Bench bench{{.reorder = 10, .calm = 20}};
  bench.send(1);
  bench.scan(0);
  bench.set(&Peer::calm, true);
  bench.answer_probe(21, true);
  EXPECT_EQ(bench.times_of(&Actions::resent, 30, 400), Values{30});
}

TEST(Recovery, AnAncientAnswerToAProbeDoesNotLookNewWhenTheTimeWraps) {
  constexpr std::uint32_t kWrap = 1U << 28U;
  Bench bench{{.timeout = 24, .reorder = 10}};
  bench.send(1);
  bench.scan(0);
  bench.answer_probe(50);
  for (std::uint32_t psn = 1; psn <= 16; ++psn) {
    bench.at(psn * (kWrap / 16));
    bench.send(1);
    bench.ack(psn);
    bench.scan(psn * (kWrap / 16));
  }
  EXPECT_EQ(bench.scan(kWrap + 101).resent, Values{});
}

// ---- A late transport ACK ----

TEST(Recovery, WhenAllIsSackedTheLastPacketGoesAgainAfterHalfOfFastLoss) {
  Bench bench{{.cwnd = 0}};
  bench.send(3);
  bench.sack({0, 1, 2});
  EXPECT_EQ(bench.time_of(&Actions::resent, 0, 100), 50U);
  const Actions actions = bench.latest();
  EXPECT_EQ((Values{only(actions.resent), only(actions.resends).wants_ack}), (Values{2, true}));
  EXPECT_EQ(actions.losses.size() + actions.suspect.size(), 0U);
  EXPECT_EQ(bench.time_of(&Actions::resent, 51, 300), kNever);
}

TEST(Recovery, AnAckThatIsLostAgainTakesAProbe) {
  Bench bench{{.reorder = 10}};
  bench.send(1);
  bench.sack({0});
  EXPECT_EQ(bench.time_of(&Actions::probes, 0, 200), 50U + 101);
  bench.answer_probe(151);
  EXPECT_TRUE(only(bench.scan(160).resends).wants_ack);
}

TEST(Recovery, AnOldAnswerToAProbeDoesNotShowThatAnAckIsLost) {
  Bench bench{{.reorder = 10}};
  bench.send(1);
  bench.scan(0);
  bench.answer_probe(101);
  bench.sack({0});
  EXPECT_EQ(bench.time_of(&Actions::resent, 110, 200), 160U);
}

TEST(Recovery, AnAckGetsOneMoreScanAfterTheTimerRunsOut) {
  Bench bench{{.timeout = 0}};
  bench.send(1);
  bench.sack({0});
  EXPECT_EQ(bench.scan(9).resent, Values{});
  const Actions actions = bench.scan(9);
  EXPECT_EQ((Values{only(actions.resends).wants_ack, actions.by_timeout}), (Values{true, 1}));
  EXPECT_EQ(actions.suspect, Values{path_of(0)});
  EXPECT_TRUE(actions.losses.empty());
}

TEST(Recovery, AQpIsScannedAgainOnlyWhileAnAnswerIsOwed) {
  Bench bench;
  EXPECT_EQ(bench.scan(0).kept, Values{});
  bench.send(1, {.partial = true});
  EXPECT_EQ(bench.scan(0).kept, Values{kDefaultQp});
  bench.sack({0});
  EXPECT_EQ(bench.scan(0).kept, Values{}) << "no ACK is due in the middle of a message";
  bench.send(1);
  bench.sack({1});
  EXPECT_EQ(bench.scan(0).kept, Values{kDefaultQp});
  bench.ack(2);
  EXPECT_EQ(bench.scan(0).kept, Values{});
  EXPECT_EQ(bench.scan(1U << 25U).resent, Values{});
}

}  // namespace
}  // namespace mrc::test::recovery
