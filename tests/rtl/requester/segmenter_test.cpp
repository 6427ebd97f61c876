#include <algorithm>

#include "tests/rtl/requester/segmenter_bench.hpp"

namespace mrc::test::segmenter {
namespace {

constexpr std::uint32_t kMtu = 1024;
constexpr std::uint32_t kHeaders = 84;  // UDP, BTH, METH, RETH and iCRC, plus 40 (section 8.3.1).
constexpr std::uint32_t kNominal = kMtu + kHeaders;
constexpr std::uint32_t kMostHeaders = kHeaders + 8;  // With a TSETH and an immediate.
constexpr Request kEndless{.length = 1U << 31U};

Values psns(Bench& bench) { return each(bench.drain(), &Packet::psn); }
Values asking(Bench& bench) { return where(bench.drain(), &Packet::ar); }

/// What a QP sends of an endless message before any answer comes.
std::vector<Packet> first_burst(const Settings& settings) {
  Bench bench{settings};
  bench.post(kEndless);
  return bench.drain();
}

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

// ---- Planes and turns ----

TEST_P(Segmenter, TakesItsPlanesInTurnFromOneThatItsNumberGives) {
  Bench bench;
  bench.post({5 * kMtu});
  EXPECT_EQ(each(bench.drain(), &Packet::plane), (Values{5, 6, 7, 0, 1}));

  bench.connect(10, {.planes = 0b1001'0010});
  bench.post({}, 5);
  EXPECT_EQ(each(bench.drain(), &Packet::plane), (Values{4, 7, 1, 4, 7}));
}

TEST_P(Segmenter, PassesOverBadPlanesWhileAnyIsBetter) {
  struct Case {
    std::uint32_t links, closed, dead, usable;
  };
  Bench bench{{.planes = 0b1111}};
  for (const Case& c : {Case{0b1110, 0b0010, 0b0100, 0b1000}, Case{0b1110, 0b0010, 0b1111, 0b1100},
                        Case{0b0010, 0b0010, 0b0100, 0b1101}, Case{0b1110, 0b1111, 0, 0b1111}}) {
    bench.set_links(0xF0 | c.links);
    bench.set_paths(c.closed, c.dead);
    bench.post({4 * kMtu});
    std::uint32_t used = 0;
    for (const Packet& packet : bench.drain()) {
      EXPECT_EQ(packet.planes, c.usable);
      used |= 1U << packet.plane;
    }
    EXPECT_EQ(used, c.usable);
  }
}

/// The packets of every QP, when all have messages waiting at the start.
std::vector<Packet> all_at_once(std::uint32_t length, std::uint32_t messages,
                                const Stimulus& stimulus) {
  Bench bench{{}, stimulus};
  for (std::uint32_t qp = 0; qp < kQps; ++qp) bench.connect(qp);
  bench.settle();
  bench.withhold_room(true);
  for (std::uint32_t qp = 0; qp < kQps; ++qp) {
    bench.use(qp);
    bench.post({length}, messages);
  }
  bench.wait(500);
  bench.withhold_room(false);
  return bench.drain();
}

TEST_P(Segmenter, QpsTakeTurnsOfFourPackets) {
  const auto packets = all_at_once(12 * kMtu, 1, {});
  std::array<Values, kQps> places;
  for (std::uint32_t i = 0; i < packets.size(); ++i) places[packets[i].qp].push_back(i);

  for (const Values& own : places) {
    ASSERT_EQ(own.size(), 12U);
    for (const std::uint32_t turn : {0, 4, 8}) {
      EXPECT_LT(own[turn + 3] - own[turn], kQps) << "a turn does not wait for the other QPs";
      if (turn > 0) {
        EXPECT_GE(own[turn] - own[turn - 1], kQps) << "the next turn does";
      }
    }
  }
}

/// How many packets each of three QPs has sent when the first has sent 64.
Values shares(Bench& bench, std::uint32_t messages) {
  bench.settle();
  bench.withhold_room(true);
  for (std::uint32_t qp = 0; qp < 3; ++qp) {
    bench.use(qp);
    bench.post({64 / messages * kMtu}, messages);
  }
  bench.wait(500);
  bench.withhold_room(false);
  Values sent(3);
  for (const Packet& packet : bench.drain()) {
    if (++sent.at(packet.qp) == 64) break;
  }
  std::ranges::sort(sent);
  return sent;
}

TEST_P(Segmenter, OneOfSeveralLastMessagesHasDoubleTurnsSoThatTheyEndApart) {
  Bench bench{{}, kNoStalls};
  bench.take_a_job_every(20);  // The wire is the limit, so turns could overlap in the pipeline.
  for (std::uint32_t qp = 0; qp < 3; ++qp) bench.connect(qp, {.mpr = 2});
  EXPECT_GE(shares(bench, 1)[0], 56U) << "until a message has ended, there is no leader";

  bench.use(kDefaultQp);
  bench.post({200 * kMtu});  // It is far ahead, but its window shuts.
  bench.drain();

  for (int round = 0; round < 2; ++round) {
    const Values sent = shares(bench, 1);
    EXPECT_GE(sent[0], GetParam() ? 28U : 56U);
    EXPECT_LE(sent[1], GetParam() ? 36U : 63U);
  }
  EXPECT_GE(shares(bench, 8)[0], 52U) << "QPs with more to send share equally";

  bench.take_a_job_every(1);
  bench.connect(kDefaultQp, {.mpr = 2});
  bench.post({(1U << 20U) * kMtu});
  for (std::uint32_t sent = 0; sent < 16384;) {
    sent += static_cast<std::uint32_t>(bench.drain().size());
    bench.report({.unacked = sent});
  }
  bench.drain();
  bench.take_a_job_every(20);
  for (std::uint32_t qp = 0; qp < 3; ++qp) bench.connect(qp);
  EXPECT_GE(shares(bench, 1)[0], 56U) << "nor once none has ended for long";
}

TEST_P(Segmenter, OnePacketMessagesShareATurnOnlyBackToBack) {
  Values qps = each(all_at_once(kMtu, 8, kNoStalls), &Packet::qp);
  qps.resize(kQps);
  EXPECT_EQ(std::ranges::count(qps, qps.front()), GetParam() ? 2 : 1);  // Up to a multiple of 4.
}

TEST_P(Segmenter, SendsAPacketInSixCyclesOrInTwoHoweverFewItsQps) {
  for (const std::uint32_t qps : {1, 2, 3}) {
    for (const std::uint32_t packets_each : {1, 3, 120}) {
      Bench bench{{}, kNoStalls};
      for (std::uint32_t qp = 0; qp < qps; ++qp) bench.connect(qp, {.cache_log = 7});
      for (std::uint32_t qp = 0; qp < qps; ++qp) {
        bench.use(qp);
        bench.post({packets_each * kMtu}, 120 / packets_each);
      }
      const auto packets = bench.drain();
      ASSERT_EQ(packets.size(), 120 * qps);
      EXPECT_LE(packets[110].cycle - packets[10].cycle, GetParam() ? 200U : 600U)
          << qps << " QPs, messages of " << packets_each;
    }
  }
}

TEST_P(Segmenter, SendsOnePacketMessagesOfManyQpsNearlyInEachCycle) {
  const auto packets = all_at_once(kMtu, 32, kNoStalls);
  ASSERT_EQ(packets.size(), 32 * kQps);
  // A turn's last packet is followed by a visit that is dropped.
  EXPECT_LE(packets[700].cycle - packets[100].cycle, GetParam() ? 600U * 5 / 4 + 2 : 600U);
}

TEST_P(Segmenter, SendsLongMessagesOfManyQpsNearlyInEachCycle) {
  const auto packets = all_at_once(32 * kMtu, 1, kNoStalls);
  ASSERT_EQ(packets.size(), 32 * kQps);
  EXPECT_LE(packets[900].cycle - packets[100].cycle, GetParam() ? 800U * 5 / 4 + 2 : 800U * 6 / 5);
}

TEST_P(Segmenter, AssertsThatItIsHeldWhileAQpIsLoaded) {
  Bench bench{{}, kNoStalls};
  bench.never_hold();
  bench.post(kEndless);
  EXPECT_TRUE(trips("InitFindsItEmpty", [&] { bench.connect(6); }));
}

// ---- Random traffic ----

/// One QP's packets as section 6.2.2.2 gives them, and a peer that acknowledges them.
class Flow {
 public:
  explicit Flow(const Settings& settings) : settings_{settings} {}

  void post(const Request& request) {
    const std::uint32_t mtu = 256U << settings_.mtu_log;
    Expected next = expected_.back();
    for (bool last = false; !last; next.offset += mtu) {
      const std::uint32_t payload = std::min(mtu, request.length - next.offset);
      last = next.offset + payload == request.length;
      expected_.back().last = last;
      expected_.back().immediate = request.immediate;
      next.bytes_before += (payload + 3) / 4 * 4 + kHeaders + (settings_.timestamps ? 4 : 0) +
                           (last && request.immediate ? 4 : 0);
      expected_.push_back({.msn = next.msn + (last ? 1 : 0),
                           .rqmsn = next.rqmsn + (last && request.immediate ? 1 : 0),
                           .offset = last ? 0 : next.offset + mtu,
                           .bytes_before = next.bytes_before});
    }
  }

  void check(const Packet& packet) {
    const Expected& own = expected_.at(sent_);
    const Expected& oldest = expected_[unacked_];
    ASSERT_EQ((Values{packet.psn, packet.msn, packet.rqmsn, packet.offset, packet.last}),
              (Values{sent_, own.msn, own.rqmsn, own.offset, own.last}));
    ASSERT_TRUE(packet.ar || !packet.last);
    ASSERT_LT(sent_ - unacked_, 128 * settings_.mpr);
    ASSERT_TRUE(!own.immediate || own.rqmsn - oldest.rqmsn < settings_.max_wimm);
    ASSERT_TRUE(sent_ == unacked_ || own.bytes_before < 256 * rcvd_units() + settings_.cwnd);
    ++sent_;
  }

  void acknowledge(Bench& bench) {
    unacked_ = bench.random(unacked_, sent_);
    bench.report({.unacked = unacked_, .rcvd_units = rcvd_units()});
    bench.complete(expected_[unacked_].msn, expected_[unacked_].rqmsn);
  }

  [[nodiscard]] bool done() const { return unacked_ + 1 == expected_.size(); }
  [[nodiscard]] std::uint32_t rcvd_units() const {
    return (expected_[unacked_].bytes_before + 255) / 256;
  }

 private:
  struct Expected {
    std::uint32_t msn, rqmsn, offset, bytes_before;
    bool last, immediate;
  };

  Settings settings_;
  std::vector<Expected> expected_{1};  // By PSN, with one more for the next to be posted.
  std::uint32_t sent_ = 0;
  std::uint32_t unacked_ = 0;
};

TEST_P(Segmenter, RandomTrafficKeepsEveryLimitAndAllOfItIsSent) {
  for (const std::uint32_t qps : {1, 3, 24}) {
    Bench bench{{}, {.seed = qps}};
    std::vector<Flow> flows;
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      const Settings settings{.first_psn = kPsnMask - bench.random(0, 300),
                              .mtu_log = bench.random(0, 4),
                              .mpr = bench.random(1, 2),
                              .max_wimm = bench.random(1, 8),
                              .cwnd = 1U << bench.random(10, 20),
                              .timestamps = bench.one_in(2),
                              .cache_log = bench.random(0, 7)};
      bench.connect(qp, settings);
      flows.emplace_back(settings);
      for (int i = 0; i < 60; ++i) {
        const Request request{.length = bench.random(0, 1U << bench.random(4, 14)),
                              .immediate = bench.one_in(3)};
        bench.post(request);
        flows.back().post(request);
      }
    }

    while (!std::ranges::all_of(flows, &Flow::done)) {
      ASSERT_LT(bench.cycle(), 200'000U) << "a QP is stuck";
      bench.wait(bench.random(0, 10));
      if (bench.one_in(100)) bench.connect(kQps - 1);  // Holds the others for a while.
      for (const Packet& packet : bench.collect()) {
        ASSERT_NO_FATAL_FAILURE(flows.at(packet.qp).check(packet));
      }
      bench.use(bench.random(0, qps - 1));
      flows[bench.qp()].acknowledge(bench);
    }
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      bench.use(qp);
      EXPECT_EQ(bench.sent().units, flows[qp].rcvd_units());
    }
  }
}

}  // namespace
}  // namespace mrc::test::segmenter
