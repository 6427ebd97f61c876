// What stops the segmenter, and when it asks for a SACK so that it can go on.
#include "tests/rtl/requester/segmenter_bench.hpp"

namespace mrc::test::segmenter {
namespace {

constexpr std::uint32_t kNominal = kMtu + kHeaders;
constexpr std::uint32_t kMostHeaders = kHeaders + 8;  // With a TSETH and an immediate.

Values psns(Bench& bench) { return each(bench.drain(), &Packet::psn); }
Values asking(Bench& bench) { return where(bench.drain(), &Packet::ar); }

/// What a QP sends of an endless message before any answer comes.
std::vector<Packet> first_burst(const Settings& settings) {
  Bench bench{settings};
  bench.post(kEndless);
  return bench.drain();
}

// ---- Limits ----

TEST_P(Segmenter, FillsTheMprWindowExactlyAndAsksAtItsEdge) {
  for (const std::uint32_t mpr : {1, 3, 32}) {
    Bench bench{{.mpr = mpr}};
    bench.post(kEndless);
    const auto packets = bench.drain();
    EXPECT_EQ(each(packets, &Packet::psn), sequence(0, 128 * mpr));
    EXPECT_EQ(where(packets, &Packet::ar), Values{128 * mpr - 1});

    bench.report({.unacked = 0, .rcvd_units = 100});  // Arrivals above a hole free nothing.
    EXPECT_EQ(psns(bench), Values{});
    bench.report({.unacked = 1, .rcvd_units = 104});
    EXPECT_EQ(psns(bench), Values{128 * mpr});
  }
}

TEST_P(Segmenter, FollowsThePeersDynamicMpr) {
  Bench bench{{.mpr = 2}};
  bench.post(kEndless);
  EXPECT_EQ(psns(bench), sequence(0, 256));
  bench.report({.unacked = 128, .mpr = 1});
  EXPECT_EQ(psns(bench), Values{});
  bench.report({.unacked = 129, .mpr = 1});
  EXPECT_EQ(psns(bench), Values{256});
  bench.report({.unacked = 130, .mpr = 2});
  EXPECT_EQ(psns(bench), sequence(257, 129));
}

TEST_P(Segmenter, NoMoreMessagesAwaitCompletionThanTheWindowHasSlots) {
  Bench bench;
  bench.post({}, 130);
  EXPECT_EQ(psns(bench), sequence(0, 128));
  bench.report({.unacked = 128});
  EXPECT_EQ(psns(bench), Values{});
  bench.complete(1, 0);
  EXPECT_EQ(psns(bench), Values{128});
}

TEST_P(Segmenter, MaxWimmHoldsBackOnlyTheStartOfAnImmediate) {
  Bench bench{{.max_wimm = 2}};
  bench.post({.length = 2 * kMtu, .immediate = true}, 2);
  bench.post({});
  bench.post({.immediate = true}, 2);
  EXPECT_EQ(psns(bench), sequence(0, 5));
  bench.report({.unacked = 5});
  EXPECT_EQ(psns(bench), Values{});
  bench.complete(1, 1);
  EXPECT_EQ(psns(bench), Values{5});
}

TEST_P(Segmenter, AnImmediateToAPeerThatTakesNoneIsABadRequest) {
  Bench bench{{.max_wimm = 0}};
  bench.post({});
  bench.post({.immediate = true});
  EXPECT_EQ(each(bench.drain(), &Packet::outcome), (Values{0, kTxBadRequest}));
}

TEST_P(Segmenter, AFixedWindowNeedsRoomForOneByte) {
  for (const std::uint32_t packets : {3, 100}) {
    EXPECT_EQ(first_burst({.cwnd = packets * kNominal}).size(), packets);
    EXPECT_EQ(first_burst({.cwnd = packets * kNominal + 1}).size(), packets + 1);
  }
}

TEST_P(Segmenter, NsccNeedsRoomForMoreThanAnMtu) {
  EXPECT_EQ(first_burst({.cwnd = 3 * kNominal + kMtu, .nscc = true}).size(), 3U);
  EXPECT_EQ(first_burst({.cwnd = 3 * kNominal + kMtu + 1, .nscc = true}).size(), 4U);
}

TEST_P(Segmenter, ReceivedBytesOpenTheWindow) {
  Bench bench{{.cwnd = 4 * kNominal - 256}};
  bench.post(kEndless);
  EXPECT_EQ(psns(bench), sequence(0, 4));
  bench.report({.rcvd_units = 1});
  EXPECT_EQ(psns(bench), Values{});
  bench.report({.rcvd_units = 2});
  EXPECT_EQ(psns(bench), Values{4});
}

TEST_P(Segmenter, AShutWindowStillLetsOnePacketBeOutstanding) {
  Bench bench{{.cwnd = 0}};
  bench.post(kEndless);
  EXPECT_EQ(psns(bench), Values{0});
  bench.report({.unacked = 1});
  EXPECT_EQ(psns(bench), Values{1});
}

TEST_P(Segmenter, NsccsWindowReplacesTheFirstUntilTheQpIsReset) {
  const Settings settings{.cwnd = 2 * kNominal, .nscc = true};
  Bench bench{settings};
  bench.post(kEndless);
  EXPECT_EQ(psns(bench), sequence(0, 2));
  bench.set_cwnd(5 * kNominal);
  EXPECT_EQ(psns(bench), sequence(2, 3));

  bench.connect(kDefaultQp, settings);
  bench.post(kEndless);
  EXPECT_EQ(psns(bench), sequence(0, 2));
}

TEST_P(Segmenter, FillsTheOverloadWindowExactlyAndAsksAtItsEdge) {
  Bench bench;
  bench.set_overload(6);
  bench.post(kEndless);
  const auto packets = bench.drain();
  EXPECT_EQ(each(packets, &Packet::psn), sequence(0, 6));
  EXPECT_EQ(where(packets, &Packet::ar), Values{5});

  bench.report({.unacked = 1});
  EXPECT_EQ(psns(bench), Values{6});
  bench.set_overload(0);
  bench.report({.unacked = 1});
  EXPECT_EQ(psns(bench), sequence(7, 122));
}

TEST_P(Segmenter, AFaultedOrDisabledQpSendsNothing) {
  Bench bench;
  bench.report({.faulted = true});
  bench.post({});
  EXPECT_EQ(psns(bench), Values{});

  bench.connect(6);
  bench.enable(false);
  bench.post({});
  EXPECT_EQ(psns(bench), Values{});
}

TEST_P(Segmenter, AllocatesNothingWithoutRoom) {
  Bench bench;
  bench.withhold_room(true);
  bench.post({});
  bench.wait(100);
  EXPECT_EQ(bench.sent().next_psn, 0U);
  bench.withhold_room(false);
  EXPECT_EQ(psns(bench), Values{0});
}

TEST_P(Segmenter, AQpThatIsResetInMidMessageStartsAfresh) {
  Bench bench;
  bench.post({.immediate = true});
  bench.post(kEndless);
  bench.drain();

  bench.connect(kDefaultQp, {.first_psn = 1000});
  EXPECT_EQ(psns(bench), Values{});
  bench.post({});
  const Packet packet = only(bench.drain());
  EXPECT_EQ((Values{packet.psn, packet.msn, packet.rqmsn, packet.offset}), Values(4, 0));
  EXPECT_TRUE(packet.first_of_qp);
  EXPECT_EQ(bench.sent().units, 1U);
}

// ---- Asking for SACKs ----

TEST_P(Segmenter, AsksWhenThePacketMayCloseTheWindow) {
  const auto asks = [](std::uint32_t cwnd, bool nscc) {
    return where(first_burst({.cwnd = cwnd, .nscc = nscc}), &Packet::ar);
  };
  EXPECT_EQ(asks(2 * kNominal + kMtu + kMostHeaders, false), (Values{2, 3}));
  EXPECT_EQ(asks(2 * kNominal + kMtu + kMostHeaders + 1, false), Values{3});
  EXPECT_EQ(asks(2 * kNominal + 2 * kMtu + kMostHeaders, true), (Values{2, 3}));
  EXPECT_EQ(asks(2 * kNominal + 2 * kMtu + kMostHeaders + 1, true), Values{3});
  EXPECT_EQ(asks(0, false), Values{0});
}

TEST_P(Segmenter, From32KibInFlightItAsksOnlyIfNoAnswerIsDue) {
  constexpr std::uint32_t kUnits = 277;  // 64 packets, exactly.
  for (const std::uint32_t in_flight : {127, 128}) {
    Bench bench{{.cwnd = 256 * kUnits}};
    bench.post(kEndless);
    EXPECT_EQ(asking(bench), Values{63});

    bench.set_cwnd(0);
    bench.report({.unacked = 1, .rcvd_units = kUnits - in_flight});
    bench.set_cwnd(256 * in_flight + 1);
    EXPECT_EQ(only(bench.drain()).ar, in_flight < 128);
  }
}

TEST_P(Segmenter, AsksAtTheEndOfATurnOnceTheIntervalHasPassed) {
  constexpr std::uint32_t kStart = 0xFFF0;
  Bench bench{{.ack_request_ticks = 100}};
  bench.set_time(kStart);
  bench.post({});
  EXPECT_EQ(asking(bench), Values{0});

  bench.set_time(kStart + 99);
  bench.post({10 * kMtu});
  EXPECT_EQ(asking(bench), Values{9});

  bench.set_time(kStart + 199);
  bench.post({10 * kMtu});
  EXPECT_EQ(asking(bench), (Values{3, 9}));  // Turns count from the start of the message.
}

TEST_P(Segmenter, AsksASparsePeerAfterEachQuarterOfWhatIsOutstanding) {
  Bench bench;
  bench.report({.sparse = true});
  bench.post({42 * kMtu});
  EXPECT_EQ(asking(bench), (Values{3, 7, 11, 15, 21, 29, 39, 41}));
}

}  // namespace
}  // namespace mrc::test::segmenter
