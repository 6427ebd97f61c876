// Resends after a NACK or a timeout, and their rate: docs/concepts/reliability.md.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

// ---- NACKs ----

TEST(Recovery, ResendsANackedPacketAtOnceAndSaysWhichPathToLeave) {
  Bench bench;
  bench.send(5);
  for (std::uint32_t copy = 0; copy < 3; ++copy) {
    const Actions actions = bench.trim(3);
    const Resend resend = only(actions.resends);
    EXPECT_EQ((Values{resend.psn, resend.last_plane, resend.ev_hint, resend.resends}),
              (Values{3, plane_of(3, copy), ev_of(3, copy) % 256, copy + 1}));
    EXPECT_FALSE(resend.wants_ack);
    EXPECT_EQ((Values{actions.by_nack, actions.by_fast_loss, actions.by_timeout, actions.stale}),
              (Values{1, 0, 0, 0}));
    EXPECT_EQ(actions.trimmed, Values{path_of(3, copy)});
    EXPECT_EQ(actions.suspect, Values{});
  }
}

TEST(Recovery, TheReasonForANackDecidesWhoElseIsTold) {
  Bench bench;
  bench.send(5);
  bench.sack({4});
  Refusal last_hop = bench.trim_of(0);
  last_hop.last_hop = true;
  for (const Refusal& refusal : {last_hop, bench.overrun_of(1)}) {
    const Actions actions = bench.refuse(refusal);
    const Loss loss = only(actions.losses);
    EXPECT_EQ((Values{loss.in_flight, loss.size, loss.trim}),
              (Values{4 * kPacketBytes, kPacketBytes, true}));
    EXPECT_EQ(actions.trimmed, Values{});
  }

  const Actions beyond_window = bench.refuse(bench.nack_of(2));
  EXPECT_EQ(beyond_window.resent, Values{2});
  EXPECT_EQ(beyond_window.losses.size() + beyond_window.trimmed.size(), 0U);
}

TEST(Recovery, IgnoresANackThatIsNotForTheLatestCopyOfAMissingPacket) {
  Bench bench;
  bench.send(6);
  bench.sack({0, 2});
  const Refusal first_copy = bench.trim_of(3);
  bench.trim(3);
  Refusal other_entropy = bench.trim_of(4);
  other_entropy.entropy_check ^= 0x80U;
  Refusal other_rtx = bench.trim_of(4);
  other_rtx.rtx = true;
  bench.hold();
  bench.trim(5);

  for (const Refusal& refusal : {bench.trim_of(0), bench.trim_of(2), first_copy, other_entropy,
                                 other_rtx, bench.trim_of(5), bench.trim_of(6)}) {
    const Actions actions = bench.refuse(refusal);
    EXPECT_EQ(actions.stale, 1U) << refusal.psn;
    EXPECT_EQ(actions.resent.size() + actions.losses.size() + actions.trimmed.size(), 0U);
  }
}

TEST(Recovery, ANackedPacketWaitsForAScanIfTheWindowHasShrunk) {
  Bench bench;
  bench.send(10);
  bench.set_cwnd(9 * kPacketBytes);
  EXPECT_EQ(bench.trim(1).resent, Values{1});

  bench.set_cwnd(9 * kPacketBytes - 1);
  const Actions nacked = bench.trim(0);
  EXPECT_EQ(nacked.resent, Values{});
  EXPECT_EQ((Values{nacked.by_nack, only(nacked.losses).trim}), (Values{1, true}));

  const Actions scanned = bench.scan(0);
  EXPECT_EQ(only(scanned.resends).resends, 1U) << "it is counted once";
  EXPECT_EQ(scanned.losses.size() + scanned.suspect.size() + scanned.by_fast_loss, 0U);
}

TEST(Recovery, ANackedPacketFitsTheLargestWindow) {
  Bench bench{{.cwnd = layout::CongestionSettings::kMaxWindow}};
  bench.send(1);
  EXPECT_EQ(bench.trim(0).resent, Values{0});
}

TEST(Recovery, ResendsWaitUntilTheyFitAShrunkenMpr) {
  Bench bench{{.mpr = 2}};
  bench.send(200);
  bench.set(&Peer::mpr, 1U);
  EXPECT_EQ(bench.trim(127).resent, Values{127});
  EXPECT_EQ(bench.trim(128).resent, Values{});
  bench.sack(sequence(1, 127));
  EXPECT_EQ(bench.scan(101).resent, Values{0});
  bench.sack({0});
  EXPECT_EQ(bench.scan(101).resent, Values{128});
}

TEST(Recovery, AResendMayTakeOnlyUsablePlanesAndCarriesTheEpoch) {
  Bench bench{{.planes = 0b1'1111}};
  bench.send(1);
  EXPECT_FALSE(only(bench.trim(0).resends).epoch);
  bench.set_links(0b1111'1110);
  bench.set_paths(0b10, 0b100, 0);
  bench.fence();
  const Resend resend = only(bench.trim(0).resends);
  EXPECT_EQ((Values{resend.planes, resend.epoch}), (Values{0b1'1000, true}));
}

TEST(Recovery, ALateReportDoesNotCountAgainstTheSlotsNextPacket) {
  Bench bench{{.linear = 1, .exponential = 0}};
  bench.send(1);
  bench.hold();
  bench.trim(0);
  bench.ack(1);
  bench.send(128);
  bench.release_newest(128);
  bench.release();  // The needless resend of PSN 0 leaves after PSN 128, which has its slot.
  EXPECT_EQ(only(bench.trim(128).resends).resends, 1U);
}

// ---- The timer and the retry limit ----

TEST(Recovery, WaitsTTT2TAnd4TAndThenFails) {
  Bench bench{{.timeout = 3, .linear = 2, .exponential = 2, .fast_loss = kNoFastLoss}};
  bench.send(1);
  // Each wait is a tick longer than T = 64, so that no rounding makes it short.
  EXPECT_EQ(bench.times_of(&Actions::resent, 0, 580), (Values{65, 130, 195, 324}));
  EXPECT_TRUE(bench.latest().faults.empty());

  const Actions actions = bench.scan(581);
  const Fault fault = only(actions.faults);
  EXPECT_EQ(fault.status, Status::kRetryExceeded);
  EXPECT_FALSE(fault.msn || fault.acknowledged);
  EXPECT_EQ(actions.resent.size() + actions.by_timeout, 0U);
}

TEST(Recovery, ATimeoutBlamesThePathAndTellsCongestionControl) {
  Bench bench{{.timeout = 3}};
  bench.send(2);
  const Actions actions = bench.scan(65);
  EXPECT_EQ(actions.resent, (Values{0, 1}));
  EXPECT_EQ(actions.suspect, (Values{path_of(0), path_of(1)}));
  EXPECT_EQ(each(actions.losses, &Loss::trim), Values(2, false));
  EXPECT_EQ((Values{actions.by_nack, actions.by_fast_loss, actions.by_timeout}), (Values{0, 0, 2}));
  EXPECT_EQ(bench.scan(130).suspect, (Values{path_of(0, 1), path_of(1, 1)}));
}

TEST(Recovery, TheTimerStartsWhenThePacketLeaves) {
  Bench bench{{.timeout = 3}};
  bench.hold();
  bench.send(1);
  for (const std::uint32_t left : {1000, 2000}) {
    EXPECT_EQ(bench.scan(left).resent, Values{});
    bench.release();
    EXPECT_EQ(bench.time_of(&Actions::resent, left, left + 100), left + 65);
  }
}

TEST(Recovery, ANackTakesTheTimerBackToItsBase) {
  Bench bench{{.timeout = 3, .linear = 0, .fast_loss = kNoFastLoss}};
  bench.send(1);
  EXPECT_EQ(bench.times_of(&Actions::resent, 0, 200), (Values{65, 194}));
  bench.trim(0);
  EXPECT_EQ(bench.time_of(&Actions::resent, 200, 300), 265U);
}

TEST(Recovery, TheTimerDoublesUpTo17SecondsAndNoFurther) {
  Bench bench{{.timeout = 0, .linear = 0, .fast_loss = kNoFastLoss}};
  bench.send(1);
  std::uint32_t now = 0;
  for (std::uint32_t resends = 0; resends < 36; ++resends) {
    now += (8U << std::min(resends, 24U)) + 1;
    ASSERT_EQ(bench.time_of(&Actions::resent, now - 1, now), now) << resends;
  }
}

TEST(Recovery, NacksSpendTheRetryLimit) {
  for (const auto& [linear, exponential] : {std::pair{0U, 0U}, {3U, 0U}, {1U, 2U}, {7U, 24U}}) {
    Bench bench{{.linear = linear, .exponential = exponential}};
    bench.send(1);
    for (std::uint32_t i = 0; i < linear + exponential; ++i) {
      ASSERT_EQ(bench.trim(0).resent, Values{0});
    }
    const Actions actions = bench.trim(0);
    EXPECT_EQ(only(actions.faults).status, Status::kRetryExceeded);
    EXPECT_EQ(actions.resent.size() + actions.by_nack, 0U);
  }
}

TEST(Recovery, AnExponentialCountOf25IsNoLimit) {
  Bench bench{{.linear = 0, .exponential = 25}};
  bench.send(1);
  for (std::uint32_t i = 1; i <= 70; ++i) {
    ASSERT_EQ(only(bench.trim(0).resends).resends, std::min(i, 31U));
  }
}

TEST(Recovery, WithNoRetriesLeftOnlyTheTimerEndsTheQp) {
  Bench bench{{.timeout = 5, .linear = 0, .exponential = 0}};
  bench.send(2);
  bench.sack({1});
  EXPECT_EQ(bench.time_of(&Actions::resent, 0, 256), kNever);
  EXPECT_TRUE(bench.latest().faults.empty());
  EXPECT_EQ(bench.scan(257).faults.size(), 1U);
}

// ---- Rate and fairness ----

TEST(Recovery, DoesNothingWithoutRoom) {
  Bench bench{{.timeout = 3}};
  bench.send(2);
  bench.at(65);
  bench.withhold_room(true);
  bench.queue(bench.trim_of(1));
  bench.queue_scan();
  bench.wait(200);
  EXPECT_EQ(bench.so_far().resent, Values{});
  bench.withhold_room(false);
  EXPECT_EQ(bench.drain().resent.size(), 2U);
}

TEST(Recovery, ResendsANackedPacketInNineCyclesAndAnyOtherInEleven) {
  Bench bench{{.timeout = 3}, kNoStalls};
  bench.send(100);
  for (std::uint32_t psn = 0; psn < 100; ++psn) bench.queue(bench.trim_of(psn));
  const Actions nacked = bench.drain();
  const Actions scanned = bench.scan(65);
  EXPECT_EQ(nacked.resent, sequence(0, 100));
  EXPECT_EQ(scanned.resent, sequence(0, 100));
  EXPECT_LE(nacked.cycles, 9U * 102);
  EXPECT_LE(scanned.cycles, 11U * 102);
}

TEST(Recovery, AFloodOfNacksLeavesTheTimersOneStepInEight) {
  Bench bench{{}, kNoStalls};
  bench.send(4, {.dead_link = true});
  bench.connect(6);
  bench.send(100);
  for (std::uint32_t psn = 0; psn < 100; ++psn) bench.queue(bench.trim_of(psn));
  bench.use(kDefaultQp);
  const auto resends = bench.scan(0).resends;

  Values places;
  for (std::uint32_t i = 0; i < resends.size(); ++i) {
    if (resends[i].qp == kDefaultQp) places.push_back(i);
  }
  ASSERT_EQ(resends.size(), 104U);
  ASSERT_EQ(places.size(), 4U);
  for (std::uint32_t i = 0; i < 4; ++i) EXPECT_LE(places[i], 8 * (i + 1));
}

TEST(Recovery, TheTimersGetTheSameStepsAfterAnyPowerUp) {
  for (std::uint32_t seed = 0; seed < 8; ++seed) {
    Bench bench{{}, {.seed = seed, .stall_probability = 0}};
    bench.withhold_room(true);
    bench.send(1, {.dead_link = true});
    bench.queue_scan();
    bench.connect(6);
    bench.send(10);
    for (std::uint32_t psn = 0; psn < 10; ++psn) bench.queue(bench.trim_of(psn));
    bench.withhold_room(false);
    EXPECT_EQ(bench.drain().resends.at(7).qp, kDefaultQp);
  }
}

TEST(Recovery, AssertsThatItIsHeldWhileAQpIsLoaded) {
  Bench bench{{}, kNoStalls};
  bench.never_hold();
  for (int i = 0; i < 20; ++i) bench.queue(bench.trim_of(0));
  EXPECT_TRUE(trips("InitFindsItEmpty", [&] { bench.connect(6); }));
}

}  // namespace
}  // namespace mrc::test::recovery
