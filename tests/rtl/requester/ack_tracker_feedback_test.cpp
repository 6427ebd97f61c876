// The bytes and round trips that the ACK tracker reports to congestion control and recovery.
#include "tests/rtl/requester/ack_tracker_bench.hpp"

namespace mrc::test::ack_tracker {
namespace {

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

}  // namespace
}  // namespace mrc::test::ack_tracker
