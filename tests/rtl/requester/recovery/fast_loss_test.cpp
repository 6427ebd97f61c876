// When a packet that others have overtaken counts as lost: docs/concepts/reliability.md.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

TEST(Recovery, AnOvertakenPacketIsResentOnceWhenItIsOlderThanFastLoss) {
  Bench bench;
  bench.send(5);
  bench.sack({1, 3});
  EXPECT_EQ(bench.time_of(&Actions::resent, 0, 200), 101U);
  const Actions actions = bench.latest();
  EXPECT_EQ(actions.resent, (Values{0, 2}));
  EXPECT_EQ(actions.suspect, (Values{path_of(0), path_of(2)}));
  EXPECT_TRUE(actions.among_queues);
  EXPECT_EQ(each(actions.losses, &Loss::trim), Values(2, false));
  EXPECT_EQ((Values{actions.by_nack, actions.by_fast_loss, actions.by_timeout}), (Values{0, 2, 0}));
  EXPECT_EQ(bench.time_of(&Actions::resent, 102, 600), kNever);
}

TEST(Recovery, FindsHolesAtTheEdgesOfWordsThroughoutTheLargestWindow) {
  const Values holes{0, 1, 2, 33, 34, 65, 2050, 4094};
  Bench bench{{.mpr = 32}};
  bench.send(4096);
  Values arrived = sequence(0, 4096);
  std::erase_if(arrived, [&](std::uint32_t psn) { return std::ranges::count(holes, psn) != 0; });
  bench.sack(arrived);
  EXPECT_EQ(bench.scan(101).resent, holes);
}

TEST(Recovery, TheWindowCoversTheOldestHoles) {
  const auto resent_with = [](std::uint32_t cwnd) {
    Bench bench{{.cwnd = cwnd}};
    bench.send(8);
    bench.sack({1, 7});
    return bench.scan(101).resent;
  };
  EXPECT_EQ(resent_with(0), Values{0});
  EXPECT_EQ(resent_with(3 * kPacketBytes - 1), (Values{0, 2}));
  EXPECT_EQ(resent_with(3 * kPacketBytes), (Values{0, 2, 3}));
}

TEST(Recovery, AResendKeepsItsPlaceInTheWindowUntilItArrives) {
  Bench bench{{.cwnd = 2 * kPacketBytes}};
  bench.send(8);
  bench.sack({7});
  EXPECT_EQ(bench.scan(101).resent, (Values{0, 1}));
  EXPECT_EQ(bench.scan(102).resent, Values{});
  bench.sack({1});
  EXPECT_EQ(bench.scan(103).resent, Values{2});
}

/// When packet 0 is resent, if packet 1 left `lead` ticks later and has arrived.
std::uint32_t resent_at(const Settings& settings, bool calm, std::uint32_t lead) {
  Bench bench{settings};
  bench.send(1);
  bench.at(lead);
  bench.send(1);
  bench.sack({1});
  bench.set(&Peer::calm, calm);
  return bench.time_of(&Actions::resent, 30, 200);
}

TEST(Recovery, InACalmFabricAPacketSentReorderLaterShowsALossAtOnce) {
  EXPECT_EQ(resent_at({.reorder = 10}, true, 11), 30U);
  EXPECT_EQ(resent_at({.reorder = 10}, true, 10), 101U);
  EXPECT_EQ(resent_at({.reorder = 10}, false, 11), 101U);
  EXPECT_EQ(resent_at({.reorder = 0}, true, 11), 101U);
}

TEST(Recovery, ALaterPsnIsNoEvidenceIfItLeftEarlierOrWasSentTwice) {
  Bench bench{{.reorder = 10, .calm = 200}};
  bench.set(&Peer::calm, true);
  bench.send(2);
  bench.at(20);
  bench.trim(1);
  bench.sack({1});
  EXPECT_EQ(bench.scan(30).resent, Values{});

  bench.connect(6, {.reorder = 10, .calm = 200});
  bench.set(&Peer::calm, true);
  bench.hold();
  bench.send(2);
  bench.release_newest(1);
  bench.at(50);
  bench.release();
  bench.sack({1});
  EXPECT_EQ(bench.scan(70).resent, Values{});
}

TEST(Recovery, AResendThatLaterDataHasPassedBlamesItsPathOnceAndOnlyInACalmFabric) {
  for (const bool calm : {false, true}) {
    Bench bench{{.reorder = 10}};
    bench.send(1);
    bench.trim(0);
    bench.at(11);
    bench.send(1);
    bench.sack({1});
    bench.set(&Peer::calm, calm);
    const Actions actions = bench.scan(20);
    EXPECT_EQ(actions.suspect, calm ? Values{path_of(0, 1)} : Values{});
    EXPECT_FALSE(actions.among_queues);
    EXPECT_EQ(actions.resent, Values{}) << "section 7.4.5 allows one resend for what SACKs show";
    EXPECT_EQ(bench.scan(21).suspect, Values{});
  }
}

TEST(Recovery, AScanLooksBeyondAPacketThatWasPassedButIsNotYetLost) {
  Bench bench{{.reorder = 10}};
  bench.send(1);
  bench.send(1, {.dead_link = true});
  bench.at(11);
  bench.send(1);
  bench.sack({2});
  EXPECT_EQ(bench.scan(20).resent, Values{1});
}

TEST(Recovery, WhatADeadLinkSwallowedIsResentAtOnceAndIsNoSignOfCongestion) {
  Bench bench;
  bench.send(2, {.dead_link = true});
  bench.send(1);
  const Actions actions = bench.scan(0);
  EXPECT_EQ(actions.resent, (Values{0, 1}));
  EXPECT_EQ(actions.losses.size() + actions.suspect.size(), 0U);
}

}  // namespace
}  // namespace mrc::test::recovery
