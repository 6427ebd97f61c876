// What the ACK tracker takes from answers and faults, and how fast.
#include "tests/rtl/requester/ack_tracker_bench.hpp"

namespace mrc::test::ack_tracker {
namespace {

// ---- PSNs ----

TEST(AckTracker, OnlyATransportAckMovesTheUndonePsn) {
  Bench bench;
  bench.send({10});
  EXPECT_EQ(bench.sack({4}).ack_wakes, 1U);
  EXPECT_EQ((Values{bench.state().unacked, bench.state().undone}), (Values{4, 0}));
  bench.ack(3);
  EXPECT_EQ((Values{bench.state().unacked, bench.state().undone}), (Values{4, 3}));
  EXPECT_EQ(bench.ack(6).ack_wakes, 1U);
  EXPECT_EQ((Values{bench.state().unacked, bench.state().undone}), (Values{6, 6}));
  bench.ack(5);
  EXPECT_EQ((Values{bench.state().unacked, bench.state().undone}), (Values{6, 6}));
}

TEST(AckTracker, IgnoresAnAnswerToAPsnThatWasNeverSent) {
  Bench bench;
  bench.send({10});
  bench.queue_ack(11);
  const Results results = bench.sack({11});
  EXPECT_EQ(results.invalid, 2U);
  EXPECT_TRUE(results.events.empty());
  EXPECT_EQ((Values{bench.state().unacked, bench.state().answers}), (Values{0, 0}));

  EXPECT_EQ(bench.sack({10}).invalid, 0U);
  EXPECT_EQ(bench.state().unacked, 10U);
}

TEST(AckTracker, AnAnswerFromBeforeTheFirstPsnIsOfAnEarlierConnection) {
  Bench bench;
  bench.send({10});
  bench.sack({3});
  bench.queue_ack(-1U);
  EXPECT_EQ(bench.sack({.unacked = -1U, .rcvd_units = 100}).invalid, 2U);
  EXPECT_EQ((Values{bench.state().rcvd_units, bench.state().answers}), (Values{48, 1}));

  EXPECT_EQ(bench.sack({.unacked = 0, .rcvd_units = 100}).invalid, 0U);
  EXPECT_EQ((Values{bench.state().rcvd_units, bench.state().answers}), (Values{100, 2}));
  EXPECT_EQ(bench.state().history, 3U);
}

TEST(AckTracker, RemembersTwoOfTheLargestWindowsAsItsOwn) {
  Bench bench{{.mpr = 32}};
  for (std::uint32_t windows = 1; windows <= 3; ++windows) {
    bench.send({4096});
    bench.ack(4096 * windows);
  }
  EXPECT_EQ(bench.ack(4097).invalid, 0U);
  EXPECT_EQ(bench.ack(4096).invalid, 1U);
}

TEST(AckTracker, ADisabledQpTakesNothing) {
  Bench bench;
  bench.send({10});
  bench.stop(false);
  bench.queue_fault({.msn = 0});
  bench.queue_ack(11);
  const Results results = bench.sack({5});
  EXPECT_EQ(results.invalid + results.ack_wakes + results.events.size(), 0U);
  EXPECT_EQ(bench.state().unacked, 0U);
  EXPECT_FALSE(bench.state().faulted);
}

TEST(AckTracker, AQpThatIsResetForgetsEverything) {
  Bench bench{{.dynamic_mpr = true}};
  bench.send({20});
  bench.sack({.unacked = 2, .bitmap = 0xFF1, .rcvd_units = 5000, .mpr = 1});
  bench.fault({.halt = true});

  bench.set_time(777);
  bench.connect(kDefaultQp);
  const State fresh = bench.state();
  EXPECT_EQ((Values{fresh.unacked, fresh.highest, fresh.undone, fresh.history, fresh.rcvd_units,
                    fresh.mpr, fresh.sparse, fresh.faulted, fresh.halted}),
            Values(9, 0));
  EXPECT_EQ(fresh.probed_at, 777U);
  bench.send({20});
  bench.sack({1});
  EXPECT_EQ(bench.marks(), Values{});
  EXPECT_EQ(bench.state().rcvd_units, kPacketUnits);
}

// ---- Dynamic MPR ----

TEST(AckTracker, TakesAnMprOnlyFromASackThatAdvances) {
  Bench bench{{.mpr = 8, .dynamic_mpr = true}};
  bench.send({20});
  const auto mpr_after = [&](std::uint32_t unacked, std::uint32_t mpr) {
    bench.sack({.unacked = unacked, .mpr = mpr});
    return bench.state().mpr;
  };
  EXPECT_EQ(mpr_after(2, 7), 7U);
  EXPECT_EQ(mpr_after(2, 3), 7U);
  EXPECT_EQ(mpr_after(1, 3), 7U);
  EXPECT_EQ(mpr_after(3, 0), 7U);
  EXPECT_EQ(mpr_after(4, 9), 8U) << "the lesser of the peer's and its own";
  EXPECT_EQ(mpr_after(5, 65), 8U);

  bench.ack(6);
  bench.ack(6);
  EXPECT_EQ(mpr_after(5, 2), 8U);
  EXPECT_EQ(mpr_after(6, 2), 2U) << "an ACK that overtook its SACK does not hide the change";
  bench.ack(6);
  EXPECT_EQ(mpr_after(6, 1), 2U);
}

TEST(AckTracker, IgnoresTheMprUnlessItIsDynamic) {
  Bench bench{{.mpr = 8}};
  bench.send({20});
  bench.sack({.unacked = 2, .mpr = 3});
  EXPECT_EQ(bench.state().mpr, 0U);
}

// ---- Faults ----

TEST(AckTracker, AFaultMustNameARequestThatHasBegunAndNotCompleted) {
  const auto taken = [](std::uint32_t msn, bool fourth_begun) {
    Bench bench;
    bench.send({}, 3);
    if (fourth_begun) bench.send({.ends = false});
    bench.ack(1);
    bench.fault({.msn = msn});
    return bench.state().faulted;
  };
  EXPECT_EQ((Values{taken(0, false), taken(1, false), taken(2, false), taken(3, false)}),
            (Values{0, 1, 1, 0}));
  EXPECT_EQ((Values{taken(3, true), taken(4, true)}), (Values{1, 0}));
}

TEST(AckTracker, AFaultWithNoNameNeedsAPacketThatHasNoAck) {
  Bench bench;
  bench.send({2});
  bench.ack(2);
  bench.fault({.halt = true});
  EXPECT_FALSE(bench.state().faulted);

  bench.send({1});
  bench.sack({3});
  EXPECT_EQ(bench.fault({.halt = true}).invalid, 0U);
  EXPECT_TRUE(bench.state().faulted && bench.state().halted);
  EXPECT_EQ((Values{bench.state().unacked, bench.state().undone}), (Values{3, 2}));
}

TEST(AckTracker, TheEarliestLocalFaultStandsUntilOneHaltsTheQp) {
  Bench bench;
  bench.send({}, 8);
  Values standing;
  for (const Fault& fault : {Fault{.msn = 4}, Fault{.msn = 5}, Fault{.msn = 3},
                             Fault{.msn = 6, .halt = true}, Fault{.msn = 2, .halt = true}}) {
    bench.fault(fault);
    standing.push_back(bench.state().fault_msn);
  }
  EXPECT_EQ(standing, (Values{4, 4, 3, 6, 6}));
  bench.ack(2);
  EXPECT_EQ(bench.state().undone, 0U);
}

TEST(AckTracker, AFaultGetsThroughAFloodOfSacks) {
  Bench bench{{}, kNoStalls};
  for (std::uint32_t qp = 0; qp < 4; ++qp) {
    bench.connect(qp);
    bench.send({10});
  }
  for (std::uint32_t i = 0; i < 200; ++i) {
    bench.use(i % 4);
    bench.queue_sack({1});
  }
  bench.wait(20);
  bench.queue_fault({.msn = 0});
  bench.wait(20);
  EXPECT_TRUE(bench.state().faulted);
  EXPECT_EQ(bench.drain().events.size(), 200U);
}

// ---- Rate and spacing ----

TEST(AckTracker, TakesASackInEachCycleAndOneInThreeForAQp) {
  for (const std::uint32_t qps : {1, 3}) {
    Bench bench{{}, kNoStalls};
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      bench.connect(qp);
      bench.send({100});
    }
    for (std::uint32_t i = 0; i < 100 * qps; ++i) {
      bench.use(i % qps);
      bench.queue_sack({i / qps + 1});
    }
    const std::uint32_t start = bench.cycle();
    EXPECT_EQ(bench.drain().events.size(), 100 * qps);
    EXPECT_LE(bench.cycle() - start, 310U);
    EXPECT_EQ((Values{bench.state().unacked, bench.state().answers}), (Values{100, 100}));
  }
}

TEST(AckTracker, AssertsTheSpacingOfOneQpsAcknowledgements) {
  for (const std::uint32_t spacing : {1, 2}) {
    Bench bench{{}, kNoStalls};
    bench.set_spacing(spacing);
    bench.queue_ack(0);
    EXPECT_TRUE(trips("OneQpAtATime", [&] { bench.ack(0); }));
  }
}

TEST(AckTracker, AssertsThatAcknowledgementsLeaveAGapForAFault) {
  Bench bench{{}, kNoStalls};
  bench.connect(kQps - 1);
  bench.queue_fault({});
  bench.ignore_room();
  for (std::uint32_t qp = 0; qp < 20; ++qp) {
    bench.use(qp);
    bench.queue_ack(0);
  }
  EXPECT_TRUE(trips("FaultFindsAGap", [&] { bench.drain(); }));
}

}  // namespace
}  // namespace mrc::test::ack_tracker
