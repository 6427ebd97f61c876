// The window in packets, as recovery shows it: "Overload" in docs/concepts/congestion.md.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

constexpr std::uint32_t kOpen = 0;
constexpr Sending kSmall{.units = 4};

std::uint32_t after_overrun(Bench& bench, std::uint32_t psn) {
  bench.overrun(psn);
  return bench.overload();
}

std::uint32_t after_trim(Bench& bench, std::uint32_t psn) {
  bench.trim(psn);
  return bench.overload();
}

std::uint32_t after_ack(Bench& bench, std::uint32_t undone, std::uint32_t now = 0) {
  bench.ack(undone);
  bench.scan(now);
  return bench.overload();
}

/// Sends a whole window, all of which arrives.
std::uint32_t after_round(Bench& bench) {
  bench.send(bench.overload());
  return after_ack(bench, bench.next_psn());
}

TEST(OverloadWindow, EachNackForLackOfBufferTakesOnePacketOffWhatIsOutstanding) {
  Bench bench;
  bench.send(12);
  EXPECT_EQ(after_ack(bench, 2), kOpen);
  EXPECT_EQ(after_overrun(bench, 2), 9U);
  EXPECT_EQ(after_overrun(bench, 3), 8U);
  EXPECT_EQ(after_ack(bench, 8), 8U);
  EXPECT_EQ(after_overrun(bench, 8), 3U);
}

TEST(OverloadWindow, NeverClosesAltogether) {
  Bench bench;
  bench.send(3);
  for (const std::uint32_t expected : {2, 1, 1}) EXPECT_EQ(after_overrun(bench, 0), expected);
}

TEST(OverloadWindow, StartsFromTheLargestWindow) {
  Bench bench{{.mpr = 32}};
  bench.send(4096);
  EXPECT_EQ(after_overrun(bench, 4095), 4095U);
  EXPECT_EQ(after_ack(bench, 4094), 4095U);
  EXPECT_EQ(after_ack(bench, 4095), kOpen);
}

TEST(OverloadWindow, LosesHalfDuringAStall) {
  for (const std::uint32_t stall : {49, 50}) {
    Bench bench;
    bench.send(11);
    bench.scan(0);
    bench.at(stall);
    EXPECT_EQ(after_overrun(bench, 0), stall < 50 ? 10U : 5U);
  }
}

TEST(OverloadWindow, APacketBeyondItNeitherCutsItNorIsResentUntilItFits) {
  Bench bench;
  bench.send(10);
  bench.overrun(0);
  EXPECT_EQ(bench.overrun(9).resent, Values{});
  EXPECT_EQ(bench.overload(), 9U);
  EXPECT_EQ(bench.overrun(8).resent, Values{8});
  EXPECT_EQ(bench.overload(), 8U);

  bench.sack({0, 2, 3, 4, 5, 6, 7});
  bench.trim(1);
  EXPECT_EQ(bench.scan(0).resent, Values{});
  bench.sack({1});
  EXPECT_EQ(bench.scan(0).resent, Values{9});
}

TEST(OverloadWindow, AStaleNackOrOneForAnotherReasonLeavesItOpen) {
  Bench bench;
  bench.send(10, kSmall);
  bench.sack({3});
  EXPECT_EQ(after_overrun(bench, 3), kOpen);
  bench.refuse(bench.nack_of(0));
  bench.refuse(bench.nack_of(0));
  EXPECT_EQ(bench.overload(), kOpen);
}

TEST(OverloadWindow, ATrimOfASmallResendClosesItAndThenEverySmallTrimCuts) {
  Bench bench;
  bench.send(2, kSmall);
  bench.send(8, {.units = 5});
  EXPECT_EQ(after_trim(bench, 0), kOpen);
  EXPECT_EQ(after_trim(bench, 2), kOpen);
  EXPECT_EQ(after_trim(bench, 2), kOpen) << "it is over 1 KiB";
  EXPECT_EQ(after_trim(bench, 0), 9U);
  EXPECT_EQ(after_trim(bench, 1), 8U);
  EXPECT_EQ(after_trim(bench, 3), 8U);
}

TEST(OverloadWindow, ASmallTrimDuringAStallClosesIt) {
  Bench bench;
  bench.send(10, kSmall);
  bench.scan(0);
  bench.at(49);
  EXPECT_EQ(after_trim(bench, 0), kOpen);
  bench.at(50);
  EXPECT_EQ(after_trim(bench, 1), 5U);
}

TEST(OverloadWindow, TrimsHoldItOnlyWhileNsccsWindowIsUnderEightFullPackets) {
  for (const std::uint32_t mtu_log : {0, 2, 4}) {
    const std::uint32_t wide = 8 * (256U << mtu_log);
    Bench bench{{.cwnd = wide, .nscc = true, .mtu_log = mtu_log}};
    bench.send(6, {.units = 1});
    EXPECT_EQ(after_trim(bench, 0), kOpen);
    EXPECT_EQ(after_trim(bench, 0), kOpen);
    bench.set_cwnd(wide - 1);
    EXPECT_EQ(after_trim(bench, 0), 5U);
    EXPECT_EQ(after_ack(bench, 0), 5U);
    bench.set_cwnd(wide);
    EXPECT_EQ(after_ack(bench, 0), kOpen);
  }
}

TEST(OverloadWindow, ALackOfBufferHoldsItHoweverWideNsccsWindowIs) {
  Bench bench{{.nscc = true}};
  bench.send(10, kSmall);
  EXPECT_EQ(after_overrun(bench, 0), 9U);
  EXPECT_EQ(after_trim(bench, 1), 9U);
  EXPECT_EQ(after_ack(bench, 0), 9U);
}

TEST(OverloadWindow, RoundsGain1And1And2And4UntilItIsOpen) {
  Bench bench{{.mpr = 32}};
  bench.send(10);
  bench.overrun(0);
  EXPECT_EQ(after_ack(bench, 8), 9U);
  EXPECT_EQ(after_ack(bench, 9), 10U);
  bench.send(9);
  EXPECT_EQ(after_ack(bench, 18), 10U);
  EXPECT_EQ(after_ack(bench, 19), 11U);
  for (std::uint32_t gained = 4; gained < 4096; gained *= 2) {
    ASSERT_EQ(after_round(bench), 9 + gained);
  }
  EXPECT_EQ(after_round(bench), kOpen);
  bench.send(10);
  EXPECT_EQ(after_ack(bench, bench.next_psn()), kOpen);
}

TEST(OverloadWindow, ANackStartsTheGainsAgain) {
  Bench bench;
  bench.send(10);
  bench.overrun(0);
  after_ack(bench, 10);
  for (const std::uint32_t expected : {11, 13, 17}) EXPECT_EQ(after_round(bench), expected);

  bench.send(17);
  EXPECT_EQ(after_overrun(bench, bench.next_psn() - 1), 16U);
  EXPECT_EQ(after_ack(bench, bench.next_psn()), 17U);
  EXPECT_EQ(after_round(bench), 18U);
}

TEST(OverloadWindow, InAnOverloadALostResendCutsItButALostFirstCopyDoesNot) {
  Bench bench{{.timeout = 3, .fast_loss = kNoFastLoss}};
  bench.send(10);
  bench.overrun(0);
  bench.sack(sequence(2, 8));
  EXPECT_EQ(bench.scan(65).resent, (Values{0, 1}));
  EXPECT_EQ(bench.overload(), 8U);
}

TEST(OverloadWindow, AResendThatOnlyDrawsAnAckNeitherWaitsForItNorCutsIt) {
  Bench bench;
  bench.send(10);
  bench.overrun(0);
  bench.sack(sequence(0, 10));
  EXPECT_EQ(bench.times_of(&Actions::resent, 0, 100), Values{50});
  EXPECT_EQ(bench.overload(), 10U);
}

TEST(OverloadWindow, ALostResendCutsItWithoutProlongingTheOverload) {
  Bench bench{{.timeout = 3, .fast_loss = kNoFastLoss}};
  bench.send(10);
  bench.overrun(0);
  after_ack(bench, 10);
  after_round(bench);
  EXPECT_EQ(after_round(bench), 13U);

  const std::uint32_t lost = bench.next_psn();
  bench.send(13);
  bench.trim(lost);
  bench.sack(sequence(lost + 1, 12));
  bench.scan(65);
  EXPECT_EQ(bench.overload(), 12U);
  EXPECT_EQ(after_ack(bench, lost + 13, 65), 12U + 4);
}

TEST(OverloadWindow, OutsideAnOverloadALostResendLeavesItOpen) {
  Bench bench{{.timeout = 3}};
  bench.send(10);
  bench.scan(65);
  EXPECT_EQ(bench.scan(130).resent, sequence(0, 10));
  EXPECT_EQ(bench.overload(), kOpen);
}

TEST(OverloadWindow, LossesBlameNoPathUntilFourRoundsHavePassed) {
  for (const std::uint32_t rounds : {3, 4, 8}) {
    Bench bench;
    bench.send(2);
    bench.overrun(0);
    after_ack(bench, 2);
    for (std::uint32_t round = 1; round < rounds; ++round) after_round(bench);

    const std::uint32_t lost = bench.next_psn();
    bench.send(2);
    bench.sack({lost + 1});
    bench.set_paths(0, 0, 1);
    const Actions actions = bench.scan(101);
    EXPECT_EQ(actions.resent, Values{lost});
    EXPECT_EQ(actions.suspect, rounds < 4 ? Values{} : Values{path_of(lost)});
    EXPECT_EQ(actions.tended, rounds < 4 ? Values{} : Values{1});
  }
}

TEST(OverloadWindow, InACalmFabricOnlyTrimsExcuseAPath) {
  for (const bool trimmed : {false, true}) {
    Bench bench;
    bench.send(3, kSmall);
    if (trimmed) bench.trim(2);
    EXPECT_EQ(trimmed ? after_trim(bench, 2) : after_overrun(bench, 2), 2U);
    bench.sack({1, 2});
    bench.set(&Peer::calm, true);
    EXPECT_EQ(bench.scan(101).suspect, trimmed ? Values{} : Values{path_of(0)});
  }
}

TEST(OverloadWindow, LossesBlameNoPathUntilAllThatWasSentBeforeTheNackHasArrived) {
  for (const std::uint32_t lost : {99, 100}) {
    Bench bench;
    bench.send(100);
    bench.scan(0);
    bench.at(50);
    for (std::uint32_t psn = 0; psn < 5; ++psn) bench.overrun(psn);
    for (const std::uint32_t undone : {3, 7, 12}) after_ack(bench, undone, 50);
    EXPECT_EQ(after_ack(bench, 19, 50), 3U + 1 + 1 + 2 + 4);

    bench.send(2);
    bench.ack(lost);
    bench.sack({101});
    EXPECT_EQ(bench.scan(200).suspect, lost < 100 ? Values{} : Values{path_of(100)});
  }
}

TEST(OverloadWindow, EachQpHasItsOwnAndAResetOpensIt) {
  Bench bench;
  bench.send(10);
  bench.overrun(0);
  bench.connect(6);
  bench.send(5);
  EXPECT_EQ(after_overrun(bench, 0), 4U);
  bench.use(kDefaultQp);
  EXPECT_EQ(after_overrun(bench, 1), 8U);

  bench.connect(kDefaultQp);
  EXPECT_EQ(bench.overload(), kOpen);
  bench.send(20);
  bench.sack({19});
  EXPECT_EQ(bench.scan(101).suspect.size(), 19U);
}

TEST(OverloadWindow, TheShortEndOfAMessageCountsAsSmallOnlyAtASmallMtu) {
  for (const std::uint32_t mtu_log : {2, 3}) {
    Bench bench{{.mtu_log = mtu_log}};
    bench.send(8, {.units = 1, .is_end = true});
    bench.trim(7);
    bench.trim(7);
    EXPECT_EQ(bench.overload(), mtu_log == 2 ? 7U : 0U);
  }
}

}  // namespace
}  // namespace mrc::test::recovery
