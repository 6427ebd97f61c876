// Backing off and giving up, as recovery shows them: "Stalls" in docs/concepts/reliability.md.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

// ---- Backing off ----

/// When a stall's probes are due, if the packet left at time 0 and fast_loss is 100.
Values probe_times(std::uint32_t longest_wait, std::uint32_t until) {
  Values times{101};
  for (std::uint32_t now = 102; now <= until; ++now) {
    if (now - times.back() >= std::clamp(now / 4, 50U, longest_wait)) times.push_back(now);
  }
  return times;
}

TEST(StallTimer, ProbesAreAQuarterOfTheStallApart) {
  Bench bench{{.reorder = 10}};
  bench.send(1);
  EXPECT_EQ(bench.times_of(&Actions::probes, 0, 1500), probe_times(kNever, 1500));
}

TEST(StallTimer, ProbesAreAtMostA32ndOfGiveUpApart) {
  Bench bench{{.reorder = 10, .give_up = 500}};
  bench.send(1);
  EXPECT_EQ(bench.times_of(&Actions::probes, 0, 1500), probe_times(8 * 500 / 32, 1500));
}

TEST(StallTimer, EachProbeTakesTheNextUsablePlane) {
  Bench bench{{.planes = 0b1110'1101, .reorder = 10}};
  bench.set_links(0b1011'1111);
  bench.send(4);
  bench.ack(2);
  bench.scan(0);
  Values planes;
  for (std::uint32_t now = 200; now <= 6400; now *= 2)
    planes.push_back(only(bench.scan(now).probes));
  EXPECT_EQ(planes, (Values{3, 5, 7, 0, 2, 3})) << "from the plane after the packet's own";

  bench.ack(3);
  EXPECT_EQ(bench.scan(7000).probes, Values{5}) << "and so again in the next stall";
}

TEST(StallTimer, AResendStandsInForTheProbeThatWasDue) {
  Bench bench{{.timeout = 4, .reorder = 10}};
  bench.send(1);
  bench.overrun(0);  // So that the loss blames no path, which would also keep the probe back.
  const Actions actions = bench.scan(129);
  EXPECT_EQ(actions.resent, Values{0});
  EXPECT_EQ(actions.probes, Values{});
}

TEST(StallTimer, WithReorderAtZeroProbesStartAfterFourTimesFastLoss) {
  for (const std::uint32_t stall : {399, 400}) {
    Bench bench;
    bench.send(1);
    bench.scan(0);
    EXPECT_EQ(bench.scan(stall).probes.size(), stall / 400);
  }
}

TEST(StallTimer, WithReorderAtZeroAProbesAnswerCountsAfterFourTimesFastLoss) {
  Bench bench;
  bench.send(1);
  bench.scan(0);
  bench.answer_probe(150);
  EXPECT_EQ(bench.time_of(&Actions::resent, 200, 500), 400U);
}

/// Has packet 0 resent after a stall of this length, and refuses the resend too.
void refuse_twice(Bench& bench, std::uint32_t stall, Actions (Bench::*refuse)(std::uint32_t)) {
  bench.send(1);
  bench.scan(0);
  bench.at(stall);
  EXPECT_EQ((bench.*refuse)(0).resent, Values{0});
  EXPECT_EQ((bench.*refuse)(0).resent.size(), stall < 50 ? 1U : 0U);
}

TEST(StallTimer, CopiesWaitOnlyOnceTheStallHasLastedHalfOfFastLoss) {
  for (const std::uint32_t stall : {49, 50}) {
    Bench bench;
    refuse_twice(bench, stall, &Bench::trim);
  }
}

TEST(StallTimer, CopiesAreOverAnEighthOfTheStallApart) {
  Bench bench;
  refuse_twice(bench, 1000, &Bench::trim);
  EXPECT_EQ(bench.time_of(&Actions::resent, 1000, 1200), 1000 + 1143 / 8 + 1);
}

TEST(StallTimer, InAnOverloadCopiesAreOverHalfOfTheStallApart) {
  Bench bench;
  refuse_twice(bench, 500, &Bench::overrun);
  EXPECT_EQ(bench.time_of(&Actions::resent, 900, 1100), 500 + 1001 / 2 + 1);
}

TEST(StallTimer, AnOverloadPartsThemByAtMostEightTimesFastLoss) {
  Bench bench;
  refuse_twice(bench, 2000, &Bench::overrun);
  EXPECT_EQ(bench.time_of(&Actions::resent, 2700, 2900), 2000 + 800 + 1);
}

TEST(StallTimer, CopiesWaitAtMost128TimesFastLoss) {
  Bench bench;
  refuse_twice(bench, 200'000, &Bench::trim);
  EXPECT_EQ(bench.time_of(&Actions::resent, 212'790, 212'810), 200'000 + 12'800 + 1);
}

TEST(StallTimer, ACopyThatWaitsIsNeitherTimedOutNorProbedFor) {
  Bench bench{{.timeout = 10, .reorder = 10}};
  refuse_twice(bench, 80'000, &Bench::overrun);
  const Actions waiting = bench.scan(90'000);
  EXPECT_EQ(waiting.resent.size() + waiting.probes.size(), 0U);
  bench.answer_probe(89'000);
  const Actions rested = bench.scan(93'000);
  EXPECT_EQ((Values{only(rested.resends).resends, rested.by_timeout, rested.by_fast_loss}),
            (Values{2, 0, 0}));
}

TEST(StallTimer, ACopyWhoseTimerHasRunOutDoesNotWait) {
  Bench bench{{.timeout = 3}};
  bench.send(1);
  bench.scan(0);
  EXPECT_EQ(bench.times_of(&Actions::resent, 10'000, 10'100), (Values{10'000, 10'065}));
}

TEST(StallTimer, OnlyTheCumulativePsnEndsAStall) {
  Bench bench;
  bench.send(3);
  bench.scan(0);
  bench.at(1000);
  bench.trim(0);
  bench.trim(1);
  bench.trim(1);
  bench.sack({2});
  EXPECT_EQ(bench.scan(1000).resent, Values{});
  bench.sack({0});
  EXPECT_EQ(bench.scan(1000).resent, Values{1});
  bench.at(1049);
  EXPECT_EQ(bench.trim(1).resent, Values{1});
  EXPECT_EQ(bench.trim(1).resent, Values{1});
}

TEST(StallTimer, FromFourTimesFastLossBadEvsAreProbedOnlyWithAReliabilityProbe) {
  Bench bench{{.reorder = 10}};
  bench.send(3);
  bench.sack({2});
  bench.set_paths(0, 0, 0x24);
  for (std::uint32_t now = 0; now < 1000; ++now) {
    const Actions actions = bench.scan(now);
    ASSERT_EQ(actions.tended, now < 400 || !actions.probes.empty() ? Values{0x24} : Values{})
        << now;
  }
}

TEST(StallTimer, NorAreTheyProbedWhileTheWindowIsUnderHalfOfWhatIsOutstanding) {
  Bench bench;
  bench.send(8);
  bench.set_paths(0, 0, 0x24);
  bench.set_cwnd(4 * kPacketBytes);
  EXPECT_EQ(bench.scan(1).tended, Values{0x24});
  bench.set_cwnd(4 * kPacketBytes - 256);
  EXPECT_EQ(bench.scan(2).tended, Values{});
}

// ---- Giving up ----

constexpr std::uint32_t kGiveUp = 100;
constexpr std::uint32_t kSilence = 8 * (kGiveUp + 1);  // The first time that is longer.

/// Whether the QP fails when the silence that began at `start` is too long, and no sooner.
bool gives_up_after(Bench& bench, std::uint32_t start) {
  for (const std::uint32_t silence : {0U, kSilence / 2, kSilence - 1}) {
    if (!bench.scan(start + silence).faults.empty()) return false;
  }
  return bench.scan(start + kSilence).faults.size() == 1;
}

TEST(StallTimer, SilenceForLongerThanGiveUpFailsTheQp) {
  Bench bench{{.give_up = kGiveUp}};
  bench.send(2);
  EXPECT_EQ(bench.time_of(&Actions::faults, 0, 1000), kSilence);
  const Fault fault = only(bench.latest().faults);
  EXPECT_EQ(fault.status, Status::kRetryExceeded);
  EXPECT_FALSE(fault.msn || fault.acknowledged);
}

TEST(StallTimer, AMissingTransportAckIsASilenceToo) {
  Bench bench{{.give_up = kGiveUp}};
  bench.send(2);
  bench.sack({0, 1});
  EXPECT_TRUE(gives_up_after(bench, 0));
}

TEST(StallTimer, AnyAnswerEndsASilenceEvenAtTheLastMoment) {
  using Answer = void (*)(Bench&);
  for (const Answer answer : std::initializer_list<Answer>{
           [](Bench& bench) { bench.sack({2}); }, [](Bench& bench) { bench.ack(0); },
           [](Bench& bench) { bench.trim(1); }, [](Bench& bench) { bench.overrun(1); },
           [](Bench& bench) { bench.answer_probe(990); }}) {
    Bench bench{{.give_up = kGiveUp}};
    bench.send(3);
    bench.scan(0);
    bench.at(1000);
    answer(bench);
    EXPECT_TRUE(gives_up_after(bench, 1000));
  }
}

TEST(StallTimer, AProbesAnswerIsNotLostToANackThatComesFirst) {
  Bench bench{{.give_up = kGiveUp}};
  bench.send(3);
  bench.scan(0);
  bench.at(400);
  bench.answer_probe(390);
  bench.trim(5);
  EXPECT_TRUE(gives_up_after(bench, 400));
}

TEST(StallTimer, ANackOfAPsnThatWasNeverSentIsNoAnswer) {
  Bench bench{{.give_up = kGiveUp}};
  bench.send(3);
  bench.scan(0);
  bench.at(400);
  bench.trim(3);
  bench.trim(-1U);
  EXPECT_EQ(bench.time_of(&Actions::faults, kSilence - 1, kSilence), kSilence);
}

TEST(StallTimer, AnswersToProbesStopCountingAfter31Resends) {
  for (const std::uint32_t resends : {30, 31}) {
    Bench bench{{.give_up = kGiveUp}};
    bench.send(1);
    for (std::uint32_t i = 0; i < resends; ++i) bench.trim(0);
    bench.answer_probe(390);
    EXPECT_EQ(bench.scan(400).resent.size(), 31 - resends);

    const std::uint32_t due = (resends == 30 ? 400 : 0) + kSilence;
    EXPECT_TRUE(bench.scan(due - 1).faults.empty());
    bench.answer_probe(due - 1);
    EXPECT_EQ(bench.scan(due).faults.size(), 1U);
  }
}

TEST(StallTimer, TimeWithNothingOutstandingIsNoSilence) {
  Bench bench{{.give_up = kGiveUp}};
  bench.send(1);
  bench.scan(0);
  bench.ack(1);
  bench.scan(8);
  EXPECT_TRUE(bench.scan(4000).faults.empty());
  bench.send(1);
  EXPECT_TRUE(gives_up_after(bench, 8000));
}

TEST(StallTimer, NoAnswerIsOwedForAPacketThatHasNotLeft) {
  Bench bench{{.give_up = kGiveUp}};
  bench.hold();
  bench.send(1);
  for (const std::uint32_t now : {0, 1000, 2000}) EXPECT_TRUE(bench.scan(now).faults.empty());
  bench.release();
  EXPECT_TRUE(gives_up_after(bench, 2000));
}

TEST(StallTimer, NoAnswerIsOwedForACopyThatIsBackingOff) {
  Bench bench{{.give_up = kGiveUp}};
  refuse_twice(bench, 100'000, &Bench::trim);
  for (const std::uint32_t now : {101'000, 102'000}) EXPECT_TRUE(bench.scan(now).faults.empty());
}

TEST(StallTimer, AnAnswerIsStillOwedIfAnEarlierCopyTimedOut) {
  Bench bench{{.timeout = 3, .give_up = kGiveUp}};
  bench.send(1);
  bench.hold();
  EXPECT_TRUE(gives_up_after(bench, 0));
}

TEST(StallTimer, ASilenceMayOutlastManyWrapsOfTheClock) {
  constexpr std::uint32_t kStep = 1U << 30U;  // 2^27 units of give_up.
  for (const auto& [give_up, steps] : {std::pair{12U << 27U, 13U}, {~0U, 32U}, {0U, kNever}}) {
    Bench bench{{.give_up = give_up}};
    bench.send(1);
    for (std::uint32_t step = 0; step <= std::min(steps, 70U); ++step) {
      ASSERT_EQ(bench.scan(step * kStep).faults.size(), step == steps ? 1U : 0U) << step;
    }
  }
}

TEST(StallTimer, AQpThatIsResetForgetsItsStallAndItsSilence) {
  Bench bench{{.give_up = kGiveUp}};
  bench.send(1);
  bench.scan(0);
  bench.scan(800);

  bench.connect(kDefaultQp, {.give_up = kGiveUp});
  bench.send(1);
  EXPECT_EQ(bench.refuse(bench.nack_of(0)).resent, Values{0});
  EXPECT_TRUE(gives_up_after(bench, 800));
}

TEST(StallTimer, EachQpHasItsOwnSilence) {
  Bench bench{{.give_up = kGiveUp}};
  bench.send(1);
  bench.scan(0);
  bench.connect(6, {.give_up = 2 * kGiveUp});
  bench.send(2);
  bench.scan(0);
  EXPECT_TRUE(bench.scan(kSilence).faults.empty());
  bench.ack(1);
  bench.scan(kSilence);
  bench.use(kDefaultQp);
  EXPECT_EQ(bench.scan(kSilence).faults.size(), 1U);
}

}  // namespace
}  // namespace mrc::test::recovery
