// How news changes an EV's state: "The states of an EV" in docs/concepts/paths.md.
#include <algorithm>

#include "tests/rtl/spray/path_health_bench.hpp"

namespace mrc::test::path_health {
namespace {

using enum Kind;
using enum layout::EvState;

// ---- Marks and trims ----

/// In which of the next rounds over eight EVs this one is picked. EV 7 must be in every round.
Values rounds_with(Bench& bench, std::uint32_t ev, std::uint32_t rounds) {
  Values used;
  for (std::uint32_t round = 0; round < rounds;) {
    const std::uint32_t picked = bench.run({}).ev;
    if (picked == ev) used.push_back(round);
    if (picked == 7) ++round;
    require(bench.cycle() < 100'000, "rounds end");
  }
  return used;
}

TEST(EvRules, AMarkedEvMissesOneTurn) {
  for (const std::uint32_t ev : {0, 1, 6}) {
    Bench bench;
    bench.pick(7);
    bench.tell(kMarked, ev);
    EXPECT_EQ(bench.state(ev), kGood);
    EXPECT_EQ(rounds_with(bench, ev, 20), sequence(1, 19));
  }
}

TEST(EvRules, AMarkOnTheEvJustUsedCostsItItsNextTurn) {
  Bench bench;
  bench.pick(3);
  bench.tell(kMarked, 3);
  bench.pick(2, kPickReply);
  EXPECT_EQ(bench.pick(15), (Values{4, 5, 6, 7, 0, 1, 2, 4, 5, 6, 7, 0, 1, 2, 3}));
}

TEST(EvRules, MarksCostAnEvAtMostOneTurnInEight) {
  Bench bench;
  bench.pick(7);
  Values missed;
  for (std::uint32_t round = 0; round < 32; ++round) {
    bench.tell(kMarked, 3);
    if (rounds_with(bench, 3, 1).empty()) missed.push_back(round);
  }
  EXPECT_EQ(missed, (Values{0, 8, 16, 24}));
}

TEST(EvRules, AStepOfZeroIgnoresMarksAndTrims) {
  Bench bench{{.step = 0}};
  bench.tell(kMarked, 2);
  bench.tell(kTrimmed, 3);
  EXPECT_EQ(bench.pick(7), sequence(1, 7));
}

TEST(EvRules, ATrimmedEvSitsOutStepRoundsInSixteenEvenlySpaced) {
  for (const std::uint32_t step : {1, 4, 8, 15}) {
    for (const std::uint32_t ev : {0, 3}) {
      Bench bench{{.step = step}};
      bench.pick(7);
      bench.tell(kTrimmed, ev);
      EXPECT_EQ(rounds_with(bench, ev, 1), Values{});

      const Values used = rounds_with(bench, ev, 16);
      EXPECT_EQ(used.size(), 16 - step);
      for (std::uint32_t i = 1; i < used.size(); ++i) EXPECT_LE(used[i] - used[i - 1], 2U);
    }
  }
}

TEST(EvRules, TrimsRaiseAThrottleTo15AndUseLowersItToZero) {
  Bench bench{{.step = 6}};
  bench.pick(3);
  bench.tell(kTrimmed, 4);
  for (const std::uint32_t expected : {6, 12, 15}) {
    bench.tell(kTrimmed, 3);
    EXPECT_EQ(bench.throttle(3), expected);
  }
  for (const std::uint32_t expected : {9, 3, 0}) {
    bench.tell(kRelax, 4);  // It eases the EV that was used last.
    EXPECT_EQ(bench.throttle(3), expected);
  }
  EXPECT_EQ(bench.throttle(4), 6U);
}

TEST(EvRules, PacketsStillRotateWhenEveryEvIsThrottled) {
  Bench bench{{.evs = 3, .step = 15}};
  for (const std::uint32_t ev : {0, 1, 2}) bench.tell(kTrimmed, ev);
  const Values picks = bench.pick(60);
  for (const std::uint32_t ev : {0, 1, 2}) EXPECT_GE(std::ranges::count(picks, ev), 15);
}

// ---- Suspicion ----

TEST(EvRules, ALossOrAnAuditMakesAnEvSuspectAndOneAnswerClearsIt) {
  for (const Kind kind : {kBlame, kAudit}) {
    Bench bench{{.first_uplink = 10}};
    const Result result = bench.tell(kind, 3);
    EXPECT_EQ((Values{result.probes, result.ev, result.uplink, result.fails}),
              (Values{true, 3, 13, false}));
    EXPECT_EQ(bench.state(3), kSuspect);
    EXPECT_FALSE(bench.tell(kind, 3).probes);
    EXPECT_FALSE(bench.tell(kEcho, 3).revives);
    EXPECT_EQ(bench.pick(7), sequence(1, 7));
  }
}

TEST(EvRules, DataStandsInForOneAudit) {
  Bench bench;
  bench.pick(3);
  EXPECT_FALSE(bench.tell(kAudit, 5).probes);
  EXPECT_EQ(bench.state(5), kGood);
  bench.pick(3, kPickReply);
  EXPECT_TRUE(bench.tell(kAudit, 5).probes);
  bench.pick(3);
  EXPECT_TRUE(bench.tell(kBlame, 6).probes);
}

TEST(EvRules, WithoutBlameOnlyThePeersWordDemotesAnEv) {
  Bench bench{{.blame = false}};
  for (const Kind kind : {kBlame, kAudit}) EXPECT_FALSE(bench.tell(kind, 3).probes);
  EXPECT_EQ(bench.state(3), kGood);
  EXPECT_TRUE(bench.tell(kCondemn, 3).fails);
}

TEST(EvRules, MinActiveEvsStayGoodWhateverTheyLose) {
  for (const Kind kind : {kBlame, kAudit, kCondemn}) {
    Bench bench{{.evs = 32, .min_active = 28}};
    for (const std::uint32_t ev : {0, 15, 16, 31}) {
      bench.tell(kind, ev);
      EXPECT_NE(bench.state(ev), kGood);
    }
    bench.tell(kind, 5);
    EXPECT_EQ(bench.state(5), kGood);
    EXPECT_EQ(bench.tell(kCondemn, 0).fails, kind != kCondemn) << "it was not good anyway";
  }
}

TEST(EvRules, ThreeUnansweredProbesFailAnEv) {
  for (const Kind kind : {kBlame, kAudit}) {
    Bench bench{{.events = kind == kBlame}};
    bench.tell(kind, 3);
    bench.pick(20);
    for (const bool fails : {false, false, true, false}) {
      const Result probe = only(bench.probe_round());
      EXPECT_EQ((Values{probe.ev, probe.fails, probe.reports}), (Values{3, fails, kind == kBlame}));
    }
    EXPECT_EQ(bench.state(3), kAssumedBad);
  }
}

TEST(EvRules, AmongQueuesItTakesAFourth) {
  Bench bench;
  EXPECT_TRUE(bench.tell(kLate, 3).probes);
  for (const bool fails : {false, false, false, true}) {
    EXPECT_EQ(only(bench.probe_round()).fails, fails);
  }
}

TEST(EvRules, AmongOneOrTwoEvsFurtherLossesCountLikeLostProbes) {
  for (const std::uint32_t evs : {1, 2, 3}) {
    Bench bench{{.evs = evs}};
    for (int i = 0; i < 5; ++i) bench.queue({kBlame, 0});
    EXPECT_EQ(where(bench.drain(), &Result::fails), evs <= 2 ? Values{2} : Values{});
  }
}

// ---- Probing ----

TEST(EvRules, ARoundProbesEachEvThatIsSuspectOrBadAndComesEveryProbeTicks) {
  Bench bench{{.evs = 32}};
  bench.tell(kCondemn, 0);
  bench.tell(kBlame, 17);
  bench.tell(kDeny, 20);
  bench.tell(kCondemn, 31);
  EXPECT_EQ(each(bench.probe_round(0xFFF0), &Result::ev), (Values{0, 17, 31}));
  EXPECT_EQ(bench.probe_round(kProbeTicks - 1).size(), 0U);
  EXPECT_EQ(each(bench.probe_round(1), &Result::ev), (Values{0, 17, 31}));
}

TEST(EvRules, After64SilentRoundsAGroupLeavesOutSevenInEightUntilAnAnswer) {
  Bench bench;
  bench.tell(kCondemn, 3);
  bench.tell(kCondemn, 4);
  Values expected = sequence(0, 64);
  for (std::uint32_t round = 64; round < 200; round += 8) expected.push_back(round);
  Values probing;
  for (std::uint32_t round = 0; round < 200; ++round) {
    if (bench.probe_round().size() == 2) probing.push_back(round);
  }
  EXPECT_EQ(probing, expected);

  bench.tell(kEcho, 0);
  for (int round = 0; round < 64; ++round) ASSERT_EQ(bench.probe_round().size(), 2U);
}

// ---- Revival ----

/// Answers every probe of the one bad EV, and returns how many it takes to revive it.
std::uint32_t answers_to_revive(Bench& bench) {
  for (std::uint32_t answers = 1; answers < 100; ++answers) {
    if (bench.tell(kEcho, only(bench.probe_round()).ev).revives) return answers;
  }
  return 100;
}

TEST(EvRules, ThreeAnswersInARowReviveABadEvWithNoThrottle) {
  Bench bench{{.step = 1}};
  bench.pick(3);
  bench.tell(kTrimmed, 3);
  bench.tell(kCondemn, 3);
  for (int i = 0; i < 2; ++i) {
    bench.probe_round();
    EXPECT_FALSE(bench.tell(kEcho, 3).revives);
  }
  bench.probe_round();  // It has no answer.
  EXPECT_EQ(answers_to_revive(bench), 3U);
  EXPECT_EQ(bench.state(3), kGood);
  EXPECT_EQ(bench.throttle(3), 0U);
}

TEST(EvRules, LateNewsOfDataNeitherHelpsNorHindersARevival) {
  Bench bench{{.step = 1}};
  bench.pick(3);
  bench.tell(kCondemn, 3);
  for (const Kind kind : {kRelax, kTrimmed}) {
    bench.probe_round();
    bench.tell(kEcho, 3);
    for (const Kind news : {kind, kMarked, kBlame, kAudit, kCondemn, kAllow}) bench.tell(news, 3);
    EXPECT_EQ(bench.state(3), kAssumedBad);
  }
  EXPECT_EQ(answers_to_revive(bench), 1U);
}

TEST(EvRules, AGroupThatKeepsFailingNeedsUpTo24Answers) {
  Bench bench;
  // One answer in each 1, 2, 4 or 8 rounds counts, and the first may come in any of them.
  for (const std::uint32_t stride : {1, 2, 4, 8}) {
    bench.tell(kCondemn, stride - 1);
    const std::uint32_t answers = answers_to_revive(bench);
    EXPECT_GT(answers, 2 * stride);
    EXPECT_LE(answers, 3 * stride);
  }
  bench.tell(kCondemn, 2);
  EXPECT_EQ(answers_to_revive(bench), 24U);
}

TEST(EvRules, EvsThatFailTogetherRaiseDistrustOnce) {
  Bench bench;
  bench.tell(kCondemn, 0);
  answers_to_revive(bench);
  for (const std::uint32_t ev : {1, 2, 3}) bench.tell(kCondemn, ev);
  for (const std::uint32_t ev : {2, 3}) bench.tell(kDeny, ev);
  EXPECT_LE(answers_to_revive(bench), 6U);
}

TEST(EvRules, DistrustEndsAfter1023CleanRounds) {
  for (const std::uint32_t rounds : {1022, 1023, 1030}) {
    Bench bench{{.evs = 1}, kNoStalls};
    for (int failures = 0; failures < 2; ++failures) {
      bench.pick(5);
      bench.tell(kCondemn, 0);
      answers_to_revive(bench);
    }
    bench.pick(rounds);
    bench.tell(kCondemn, 0);
    EXPECT_EQ(answers_to_revive(bench) == 3, rounds >= 1023);
  }
}

// ---- Spares ----

TEST(EvRules, AFailedEvMovesToItsSpareAndNewsOfItsOldUplinkIsIgnored) {
  Bench bench{{.first_uplink = 10, .uplinks = 20, .spares = true}};
  EXPECT_EQ(bench.tell(kCondemn, 3).ev, 3U);
  for (int i = 0; i < 3; ++i) EXPECT_FALSE(bench.tell(kEcho, 3).revives);
  EXPECT_EQ(answers_to_revive(bench), 3U);

  for (const Kind kind : {kMarked, kTrimmed, kBlame, kCondemn}) bench.tell(kind, 3);
  bench.pick(2);
  const Result pick = bench.run({});
  EXPECT_EQ((Values{pick.ev, pick.uplink, pick.throttle}),
            (Values{kSpare + 3, (10 + 8 + 3) % 20, 0}));

  EXPECT_TRUE(bench.tell(kCondemn, kSpare + 3).fails);
  EXPECT_EQ(only(bench.probe_round()).uplink, 13U);
}

TEST(EvRules, AnEvWhoseSpareIsDeadTooTriesEachInTurn) {
  for (const bool spares : {false, true}) {
    Bench bench{{.spares = spares}};
    bench.tell(kCondemn, 3);
    for (std::uint32_t round = 0; round < 12; ++round) {
      EXPECT_EQ(only(bench.probe_round()).uplink, spares && round / 4 != 1 ? 11U : 3U);
    }
  }
}

// ---- The operator ----

TEST(EvRules, OnlyTheOperatorLeavesDeniedAndTheEvIsThenAsNew) {
  Bench bench{{.min_active = 8}};
  bench.tell(kTrimmed, 3);
  EXPECT_EQ(bench.tell(kDeny, 3).state, kGood);
  for (const Kind kind : {kMarked, kBlame, kAudit, kCondemn, kEcho, kEcho, kEcho}) {
    const Result result = bench.tell(kind, 3);
    EXPECT_FALSE(result.probes || result.fails || result.revives);
  }
  EXPECT_EQ(bench.tell(kAllow, 3).state, kDenied);
  EXPECT_EQ(bench.pick(7), sequence(1, 7));
  EXPECT_EQ(bench.throttle(3), 0U);
}

}  // namespace
}  // namespace mrc::test::path_health
