// Which packets a SACK marks as arrived.
#include "tests/rtl/requester/ack_tracker_bench.hpp"

namespace mrc::test::ack_tracker {
namespace {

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

}  // namespace
}  // namespace mrc::test::ack_tracker
