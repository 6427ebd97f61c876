// How the segmenter cuts messages into packets, and numbers them.
#include "tests/rtl/requester/segmenter_bench.hpp"

namespace mrc::test::segmenter {
namespace {

INSTANTIATE_TEST_SUITE_P(BackToBack, Segmenter, testing::Bool());

TEST_P(Segmenter, CutsMessagesAtEveryMtu) {
  for (std::uint32_t mtu_log = 0; mtu_log <= 4; ++mtu_log) {
    const std::uint32_t mtu = 256U << mtu_log;
    Bench bench{{.mtu_log = mtu_log}};
    for (const std::uint32_t length : {0U, 1U, mtu, mtu + 1, 2 * mtu}) bench.post({length});

    const auto packets = bench.drain();
    EXPECT_EQ(each(packets, &Packet::psn), sequence(0, 7));
    EXPECT_EQ(each(packets, &Packet::msn), (Values{0, 1, 2, 3, 3, 4, 4}));
    EXPECT_EQ(each(packets, &Packet::offset), (Values{0, 0, 0, 0, mtu, 0, mtu}));
    EXPECT_EQ(each(packets, &Packet::mtu_log), Values(7, mtu_log));
    EXPECT_EQ(where(packets, &Packet::last), (Values{0, 1, 2, 4, 6}));
    EXPECT_EQ(where(packets, &Packet::full), (Values{2, 3, 5, 6}));
    EXPECT_EQ(where(packets, &Packet::first_of_qp), Values{0});
  }
}

TEST_P(Segmenter, EveryBitOfALengthCounts) {
  for (std::uint32_t bit = 11; bit < 32; ++bit) {
    Bench bench{{.cwnd = 0}};
    bench.post({1U << bit});
    EXPECT_FALSE(only(bench.drain()).last) << bit;
  }
}

TEST_P(Segmenter, OnlyImmediatesAdvanceTheRqmsn) {
  Bench bench;
  bench.post({.length = 2 * kMtu, .immediate = true});
  bench.post({.signalled = true});
  bench.post({.immediate = true}, 2);

  const auto packets = bench.drain();
  EXPECT_EQ(each(packets, &Packet::rqmsn), (Values{0, 0, 1, 1, 2}));
  EXPECT_EQ(where(packets, &Packet::immediate), (Values{0, 1, 3, 4}));
  EXPECT_EQ(where(packets, &Packet::signalled), Values{2});
}

TEST_P(Segmenter, PassesOnWhatTheCacheFound) {
  Bench bench{{.cache_log = 1}};
  bench.post({.last_gather = 3});
  bench.post({.last_gather = 1, .outcome = kTxBadLength});
  bench.post({});

  const auto packets = bench.drain();
  const std::uint32_t base = 128 * kDefaultQp;
  EXPECT_EQ(each(packets, &Packet::entry), (Values{base, base + 1, base}));
  EXPECT_EQ(each(packets, &Packet::last_gather), (Values{3, 1, 0}));
  EXPECT_EQ(each(packets, &Packet::outcome), (Values{0, kTxBadLength, 0}));
}

TEST_P(Segmenter, SlotsFormARingWhoseLapAlternates) {
  Bench bench{{.first_psn = 254, .mpr = 2}};
  bench.post({4 * kMtu});

  const auto packets = bench.drain();
  const std::uint32_t base = 256 * kDefaultQp;
  EXPECT_EQ(each(packets, &Packet::slot), (Values{base + 254, base + 255, base, base + 1}));
  EXPECT_EQ(where(packets, &Packet::lap), (Values{2, 3}));
  EXPECT_EQ(each(packets, &Packet::ev_hint), (Values{254, 255, 0, 1}));
}

TEST_P(Segmenter, PacketsCarryTheCurrentEpoch) {
  Bench bench;
  bench.post({});
  EXPECT_FALSE(only(bench.drain()).epoch);
  bench.fence();
  bench.post({});
  EXPECT_TRUE(only(bench.drain()).epoch);
}

TEST_P(Segmenter, CountsNominalBytesAndRoundsOnlyTheTotal) {
  for (const bool timestamps : {false, true}) {
    Bench bench{{.mpr = 2, .max_wimm = 64, .timestamps = timestamps}};
    // With 64 messages, each 4 bytes of one make a unit of 256.
    bench.post({.length = kMtu + 1, .immediate = true}, 64);
    bench.settle();
    const std::uint32_t message = kMtu + 4 + 2 * kHeaders + 4 + (timestamps ? 8 : 0);
    EXPECT_EQ(bench.sent().units, message / 4);

    bench.post({});
    bench.settle();
    EXPECT_EQ(bench.sent().units, message / 4 + 1);
  }
}

TEST_P(Segmenter, GivesEachPacketItsSizeInUnitsOf256Bytes) {
  Bench bench{{.mtu_log = 4}};
  for (const std::uint32_t length : {0, 255, 256, 296, 320, 384, 512, 4096}) bench.post({length});
  EXPECT_EQ(each(bench.drain(), &Packet::size), (Values{1, 1, 1, 1, 2, 2, 2, 16}));
}

TEST_P(Segmenter, SaysWhenAMessageIsPartlySent) {
  Bench bench;
  EXPECT_FALSE(bench.sent().partial);
  bench.post({129 * kMtu});
  bench.settle();
  EXPECT_EQ(bench.sent().next_psn, 128U);
  EXPECT_EQ(bench.sent().next_msn, 0U);
  EXPECT_TRUE(bench.sent().partial);

  bench.report({.unacked = 1});
  bench.settle();
  EXPECT_EQ(bench.sent().next_msn, 1U);
  EXPECT_FALSE(bench.sent().partial);
}

}  // namespace
}  // namespace mrc::test::segmenter
