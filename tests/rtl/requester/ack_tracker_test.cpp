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

// ---- Marks ----

TEST(SackMarker, MarksABitmapAtEveryAlignment) {
  for (std::uint32_t first = 1; first <= 33; ++first) {
    Bench bench;
    bench.send({128});
    bench.sack({.bitmap_psn = first, .bitmap = 0x8000'0001'8000'0001});
    EXPECT_EQ(bench.marks(), (Values{first, first + 31, first + 32, first + 63}));
  }
}

TEST(SackMarker, MarksTheSpecificationsExample) {
  Bench bench{{.first_psn = 0, .mpr = 4}};
  bench.send({406});
  bench.sack({406});
  bench.send({400});
  bench.sack({.unacked = 406, .trigger = 680, .bitmap_psn = 673, .bitmap = 0x1'8000'0081});
  EXPECT_EQ(bench.marks(), (Values{673, 680, 704, 705}));
}

TEST(SackMarker, AnOldSackAddsMarksAndTakesNoneBack) {
  Bench bench;
  bench.send({50});
  bench.sack({.unacked = 8, .bitmap_psn = 20, .bitmap = 1});
  bench.sack({.unacked = 2, .bitmap_psn = 18, .bitmap = 0b1001});
  EXPECT_EQ(bench.state().unacked, 8U);
  EXPECT_EQ(bench.marks(), (Values{18, 20, 21}));
}

TEST(SackMarker, ThePacketThatASackNamesHasArrivedUnlessTheBitmapDeniesIt) {
  Bench bench;
  bench.send({100});
  for (const std::uint32_t trigger : {9, 11, 73, 74}) {
    bench.sack({.trigger = trigger, .bitmap_psn = 10, .bitmap = 1});
    EXPECT_EQ(bench.state().highest, trigger == 74 ? 74U : 9U);
  }
  EXPECT_EQ(bench.marks(), (Values{9, 10, 74}));
}

TEST(SackMarker, ThePacketThatASackNamesIsNotMarkedIfThePeerSacksTrims) {
  Bench bench{{.sacks_trims = true}};
  bench.send({100});
  bench.sack({.trigger = 90, .bitmap_psn = 10, .bitmap = 1});
  EXPECT_EQ(bench.marks(), Values{10});
}

TEST(SackMarker, AProbesIdIsNoPsn) {
  Bench bench;
  bench.send({100});
  bench.set_time(90);
  bench.sack({.bitmap = 0b101, .probe = true});
  EXPECT_EQ(bench.marks(), Values{1});
  EXPECT_EQ(bench.state().highest, 0U);
}

TEST(SackMarker, MarksNoPacketBeforeItIsSent) {
  Bench bench;
  bench.send({100});
  bench.sack({.trigger = 100, .bitmap_psn = 100, .bitmap = 0b11});
  EXPECT_EQ(bench.state().highest, 0U);
  bench.sack({.trigger = 101, .bitmap_psn = 102, .bitmap = 1});
  bench.sack({.trigger = 99, .bitmap_psn = 98, .bitmap = 0b10});
  bench.send({10});
  EXPECT_EQ(bench.marks(), Values{99});
}

TEST(SackMarker, ReachesTheFarEndOfTheLargestWindow) {
  Bench bench{{.mpr = 32}};
  bench.send({4096});
  bench.sack({.trigger = 4095, .bitmap = 0b101});
  EXPECT_EQ(bench.marks(), (Values{1, 4095}));
  EXPECT_EQ(bench.state().highest, 4095U);
}

TEST(SackMarker, MarksOfAnEarlierLapNeverLandOnNewPackets) {
  Bench bench;
  for (std::uint32_t sent = 0; sent < 256; sent += 128) {
    bench.send({128});
    bench.sack({.unacked = sent, .bitmap_psn = sent + 1, .bitmap = ~0ULL});
    bench.ack(sent + 128);
  }
  bench.send({128});
  for (std::uint32_t late = 0; late < 192; ++late) {
    bench.queue_sack(
        {.unacked = late, .trigger = late + 1, .bitmap_psn = late + 1, .bitmap = ~0ULL});
  }
  bench.drain();
  EXPECT_EQ(bench.marks(), Values{});
}

TEST(SackMarker, ALateBitmapCountsWhileItReachesIntoTheWindow) {
  Bench bench;
  bench.send({128});
  bench.sack({128});
  bench.send({128});
  bench.sack({.unacked = 60, .trigger = 130, .bitmap_psn = 66, .bitmap = 1ULL << 63U});
  EXPECT_EQ(bench.marks(), (Values{129, 130}));
}

TEST(AckTracker, TheHighestArrivalNeverFallsAndKeepsUpWithTheCumulativePsn) {
  Bench bench;
  bench.send({100});
  bench.sack({.trigger = 80});
  bench.sack({.trigger = 79});
  bench.sack({50});
  EXPECT_EQ(bench.state().highest, 80U);
  bench.ack(90);
  EXPECT_EQ(bench.state().highest, 90U);
  bench.sack({.unacked = 95, .trigger = 85});  // A duplicate drew it.
  EXPECT_EQ(bench.state().highest, 95U);
}

// ---- Bytes ----

std::uint32_t counted(Bench& bench, const Sack& sack) {
  const Event event = only(bench.sack(sack).events);
  EXPECT_EQ(event.rcvd_units, bench.state().rcvd_units);
  return event.rcvd_units;
}

TEST(AckTracker, FollowsThePeersCountOfBytesButNeverBack) {
  Bench bench;
  bench.send({10});
  EXPECT_EQ(only(bench.sack({.unacked = 2, .rcvd_units = 40}).events).in_flight, 120U * 256);
  EXPECT_EQ(counted(bench, {.unacked = 2, .rcvd_units = 39}), 40U);
  EXPECT_EQ(counted(bench, {.unacked = 1, .rcvd_units = 41}), 41U);
}

TEST(AckTracker, MatchesThePeersCountOnceEverythingHasArrived) {
  for (const std::uint32_t peers : {150U, 170U, 0xFF'FFF0U}) {
    Bench bench;
    bench.send({10});
    const Event event = only(bench.sack({.unacked = 10, .rcvd_units = peers}).events);
    EXPECT_EQ((Values{event.rcvd_units, event.in_flight}), (Values{160, 0}));
    bench.send({10});
    EXPECT_EQ(counted(bench, {.unacked = 12, .rcvd_units = peers + 32}), 192U);
  }
}

TEST(AckTracker, MatchesThePeersCountWhenItClaimsMoreThanWasSent) {
  for (const std::uint32_t claimed : {159, 160, 161, 5000}) {
    Bench bench;
    bench.send({10});
    const std::uint32_t believed = std::min(claimed, 160U);
    const Event event = only(bench.sack({.unacked = 2, .rcvd_units = claimed}).events);
    EXPECT_EQ((Values{event.rcvd_units, event.in_flight}),
              (Values{believed, 256 * (160 - believed)}));
    bench.send({10});
    EXPECT_EQ(counted(bench, {.unacked = 3, .rcvd_units = claimed + 16}), believed + 16);
  }
}

TEST(AckTracker, ACountThatIsHalfWayRoundIsOldAndNoClaimOfMore) {
  Bench bench;
  bench.send({10});
  EXPECT_EQ(counted(bench, {.unacked = 2, .rcvd_units = 0x80'0000}), 0U);
  EXPECT_EQ(counted(bench, {.unacked = 2, .rcvd_units = 0x7F'FFFF}), 160U);
}

TEST(AckTracker, ATransportAckCountsBytesOnlyIfItCoversEverything) {
  Bench bench;
  bench.send({10});
  EXPECT_TRUE(bench.ack(9).events.empty());
  EXPECT_EQ(bench.state().rcvd_units, 0U);
  bench.ack(10);
  EXPECT_EQ(bench.state().rcvd_units, 160U);
}

TEST(AckTracker, ASackThatTrailsItsAckIsMatchedToWhatTheAckCovered) {
  for (const std::uint32_t peers : {150, 170}) {
    Bench bench;
    bench.send({10});
    bench.ack(10);
    bench.send({10});
    bench.ack(10);
    bench.sack({9});
    EXPECT_EQ(counted(bench, {.unacked = 10, .rcvd_units = peers}), 160U);
    EXPECT_EQ(counted(bench, {.unacked = 10, .rcvd_units = peers + 1}), 161U);
    EXPECT_EQ(counted(bench, {.unacked = 12, .rcvd_units = peers + 32}), 192U);
  }
}

TEST(AckTracker, ASackOfLaterPacketsIsNotTakenToTrailTheAck) {
  for (const Sack& sack : {Sack{.unacked = 11, .rcvd_units = 176},
                           Sack{.unacked = 10, .bitmap = 0b101, .rcvd_units = 176},
                           Sack{.unacked = 10, .trigger = 100, .rcvd_units = 176}}) {
    Bench bench;
    bench.send({10});
    bench.ack(10);
    bench.send({100});
    EXPECT_EQ(counted(bench, sack), 176U);
    EXPECT_EQ(counted(bench, {12}), 192U);
  }
}

TEST(AckTracker, AnAckThatTrailsItsSackChangesNoCount) {
  Bench bench;
  bench.send({10});
  bench.sack({10});
  bench.ack(10);
  bench.send({10});
  EXPECT_EQ(counted(bench, {.unacked = 10, .rcvd_units = 176}), 176U);
}

TEST(AckTracker, ThePeerIsSparseFor63SacksAfterOneThatCovers32Kib) {
  Bench bench;
  bench.send({100});
  bench.sack({.unacked = 1, .rcvd_units = 127});
  bench.sack({.unacked = 1, .rcvd_units = 0});
  EXPECT_FALSE(bench.state().sparse);
  for (int later = 0; later <= 64; ++later) {
    bench.sack({.unacked = 2, .rcvd_units = 255});
    bench.ack(2);
    EXPECT_EQ(bench.state().sparse, later < 63) << later;
  }
}

TEST(AckTracker, AnAckOf32KibWithNoSackShowsASparsePeer) {
  Bench bench;
  bench.send({7});
  bench.ack(7);
  EXPECT_FALSE(bench.state().sparse);
  bench.send({8});
  bench.ack(15);
  EXPECT_TRUE(bench.state().sparse);
}

// ---- Times ----

TEST(AckTracker, PassesASackOnToCongestionControl) {
  Bench bench;
  bench.send({10});
  bench.set_time(0x1'0005);
  bench.queue_sack({.unacked = 1, .rtt = 50, .marked = true, .penalty = 127});
  const auto events = bench.sack({.unacked = 2, .rtt = 60, .probe = true, .restore = true}).events;
  EXPECT_EQ(each(events, &Event::qp), Values(2, kDefaultQp));
  EXPECT_EQ(each(events, &Event::rtt), (Values{50, 60}));
  EXPECT_EQ(each(events, &Event::penalty), (Values{127, 0}));
  EXPECT_EQ(where(events, &Event::marked), Values{0});
  EXPECT_EQ(where(events, &Event::restore), Values{1});
}

TEST(AckTracker, AnRttJustBelowZeroIsNoSample) {
  Bench bench;
  bench.send({10});
  for (const std::uint32_t rtt : {0U, -1U, -64U, -65U}) bench.queue_sack({.rtt = rtt});
  EXPECT_EQ(where(bench.drain().events, &Event::rtt_valid), (Values{0, 3}));
}

TEST(AckTracker, SaysWhetherAFullPacketDrewTheSack) {
  Bench bench;
  bench.send({.full = true});
  bench.send({.full = false});
  bench.send({.full = true});
  for (const std::uint32_t trigger : {0, 1, 2}) {
    bench.queue_sack({.unacked = 2, .trigger = trigger});
  }
  bench.queue_sack({.unacked = 3, .probe = true});
  EXPECT_EQ(where(bench.drain().events, &Event::full_packet), (Values{0, 2}));
}

TEST(AckTracker, FifteenQuickSacksInARowShowACalmFabric) {
  Bench bench;
  bench.send({10});
  for (const Sack& queued : {Sack{.rtt = kCalmTicks}, Sack{.marked = true}}) {
    for (int quick = 1; quick <= 20; ++quick) {
      bench.queue_ack(0);
      bench.sack({.rtt = kCalmTicks - 1});
      EXPECT_EQ(bench.state().calm, quick >= 15) << quick;
    }
    bench.sack(queued);
    EXPECT_FALSE(bench.state().calm);
  }
}

TEST(AckTracker, RecoversTheWholeTimeOfAProbeFromItsId) {
  Bench bench;
  bench.set_time(0x3'0010);
  for (const std::uint32_t rtt : {0, 0x10, 0x11, 0xFFFF}) {
    bench.sack({.rtt = rtt, .probe = true});
    EXPECT_EQ(bench.state().probed_at, 0x3'0010 - rtt);
  }
  EXPECT_EQ(bench.state().answers, 0U) << "recovery decides whether a probe's answer counts";

  bench.sack({.rtt = 5});
  bench.ack(0);
  bench.sack({.unacked = -1U, .rtt = 5, .probe = true});
  EXPECT_EQ((Values{bench.state().probed_at, bench.state().answers}), (Values{0x2'0011, 2}));
}

TEST(AckTracker, AProbeIsQuickIfItMetNoQueueAndNoWriteHasBeenSackedSince) {
  Bench bench;
  for (const Sack& later :
       {Sack{}, Sack{.rtt = kCalmTicks, .probe = true}, Sack{.probe = true, .marked = true}}) {
    bench.sack({.rtt = kCalmTicks - 1, .probe = true});
    bench.ack(0);
    bench.sack({.unacked = -1U});
    EXPECT_TRUE(bench.state().probe_quick);
    bench.sack(later);
    EXPECT_FALSE(bench.state().probe_quick);
  }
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

// ---- Random traffic ----

/// A peer that receives in any order, and what section 7.4.4 lets the sender learn from it.
struct Flow {
  Values message_ends;  // The PSN after each message.
  std::vector<bool> arrived, marked;
  std::uint32_t expected = 0, arrivals = 0;
  std::uint32_t unacked = 0, undone = 0, rcvd_units = 0, completed = 0;

  void send(Bench& bench) {
    while (arrived.size() + 20 <= undone + 128 && !bench.one_in(8)) {
      const std::uint32_t packets = bench.random(1, 20);
      bench.send({packets});
      arrived.resize(arrived.size() + packets);
      message_ends.push_back(static_cast<std::uint32_t>(arrived.size()));
    }
    marked.resize(arrived.size());
  }

  /// Half of the missing packets arrive. Their SACKs come back in any order, or not at all.
  std::vector<Sack> receive(Bench& bench) {
    Values missing = sequence(expected, static_cast<std::uint32_t>(arrived.size()) - expected);
    bench.shuffle(missing);
    std::vector<Sack> sacks;
    for (const std::uint32_t psn : missing) {
      if (arrived[psn] || bench.one_in(2)) continue;
      arrived[psn] = true;
      ++arrivals;
      while (expected < arrived.size() && arrived[expected]) ++expected;
      if (bench.one_in(4)) sacks.push_back(report(psn, expected + bench.random(0, 80)));
    }
    if (expected != 0) sacks.push_back(report(expected - 1, expected - 1));
    bench.shuffle(sacks);
    return sacks;
  }

  Sack report(std::uint32_t trigger, std::uint32_t first) {
    std::uint64_t bitmap = 0;
    for (std::uint32_t psn = first; psn < first + 64 && psn < arrived.size(); ++psn) {
      if (!arrived[psn]) continue;
      bitmap |= 1ULL << (psn - first);
      marked[psn] = true;
    }
    marked[trigger] = true;
    unacked = expected;
    rcvd_units = kPacketUnits * arrivals;
    return {expected, trigger, first, bitmap, rcvd_units};
  }

  void acknowledge(Bench& bench) {
    undone = bench.random(undone, unacked);
    bench.queue_ack(undone);
  }

  void check(Bench& bench) const {
    Values marks;
    for (std::uint32_t psn = unacked + 1; psn < marked.size(); ++psn) {
      if (marked[psn]) marks.push_back(psn);
    }
    const auto done = std::ranges::upper_bound(message_ends, undone) - message_ends.begin();
    const State& state = bench.state();
    ASSERT_EQ(bench.marks(), marks);
    ASSERT_EQ((Values{state.unacked, state.undone, state.rcvd_units, completed}),
              (Values{unacked, undone, rcvd_units, static_cast<std::uint32_t>(done)}));
  }
};

TEST(AckTracker, RandomSacksInAnyOrderAddUpToWhatArrived) {
  constexpr std::uint32_t kFlows = 8;
  Bench bench;
  std::vector<Flow> flows(kFlows);
  for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
    bench.connect(qp, {.first_psn = kPsnMask - bench.random(0, 500), .mpr = bench.random(1, 2)});
  }

  for (int round = 0; round < 150; ++round) {
    for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
      bench.use(qp);
      flows[qp].send(bench);
      for (const Sack& sack : flows[qp].receive(bench)) bench.queue_sack(sack);
      flows[qp].acknowledge(bench);
    }
    if (bench.one_in(4)) bench.connect(kQps - 1);  // Holds the others for a while.
    const Results results = bench.drain();
    ASSERT_EQ(results.invalid, 0U);
    for (const Completion& completion : results.completions) {
      ASSERT_EQ(completion.msn, flows.at(completion.qp).completed++);
    }
    for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
      bench.use(qp);
      ASSERT_NO_FATAL_FAILURE(flows[qp].check(bench)) << "round " << round << ", QP " << qp;
    }
  }
  for (const Flow& flow : flows) EXPECT_GT(flow.undone, 512U) << "every bitmap has been reused";
}

}  // namespace
}  // namespace mrc::test::ack_tracker
