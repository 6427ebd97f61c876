#include <set>

#include "tests/rtl/responder/responder_bench.hpp"

namespace mrc::test::responder {
namespace {

template <typename Reply>
std::uint32_t least_gap(const std::vector<Reply>& replies) {
  std::uint32_t least = ~0U;
  for (std::size_t i = 1; i < replies.size(); ++i) {
    least = std::min(least, replies[i].cycle - replies[i - 1].cycle);
  }
  return least;
}

/// Of messages, whose every packet is one unit.
void expect_counts_agree(const Results& results) {
  for (const Sack& sack : results.sacks) ASSERT_EQ(sack.units, sack.expected + sack.ooo_count);
}

/// The PSNs as they arrive when each plane is `skew` packets later than the one before.
Values skewed(std::uint32_t count, std::uint32_t skew) {
  Values psns = sequence(0, count);
  std::ranges::stable_sort(psns, {}, [&](std::uint32_t psn) { return psn + psn % kLanes * skew; });
  return psns;
}

// ---- Rate ----

TEST(Responder, TakesOneQpsPacketsInEveryCycleAndInAnyOrder) {
  constexpr std::uint32_t kPackets = 5000;
  for (const std::uint32_t skew : {0, 3, 200}) {
    Bench bench{{.mpr = 32}};
    for (const std::uint32_t psn : skewed(kPackets, skew)) {
      bench.send({.psn = psn, .plane = psn % kLanes});
    }
    const std::uint32_t end = bench.cycle();
    const Results results = bench.drain();
    EXPECT_EQ(results.placed, kPackets);
    EXPECT_LE(results.most_held, 2U);
    expect_counts_agree(results);
    EXPECT_EQ(results.sacks.back().expected, kPackets);
    EXPECT_EQ(results.acks.back().finished, kPackets);
    EXPECT_LE(results.acks.back().cycle, end + 60);

    EXPECT_GE(least_gap(results.sacks), 12U);
    EXPECT_GE(least_gap(results.acks), 14U);
    EXPECT_GE(results.sacks.size(), kPackets / 32);
  }
}

TEST(Responder, FourQpsDeliverAnImmediateInEverySecondCycle) {
  constexpr std::uint32_t kEach = 600;
  Bench bench;
  for (std::uint32_t qp = 0; qp < 4; ++qp) bench.connect(qp);
  for (const std::uint32_t psn : skewed(kEach, 5)) {
    for (std::uint32_t qp = 0; qp < 4; ++qp) {
      bench.use(qp);
      bench.send({.psn = psn, .immediate = psn, .plane = psn % kLanes});
      bench.wait(1);
    }
  }
  bench.wait(150);
  for (std::uint32_t qp = 0; qp < 4; ++qp) {
    EXPECT_EQ(bench.so_far().delivered[qp], sequence(0, kEach));
  }
}

TEST(Responder, ManyQpsShareOneSackInEightCyclesAndEachGetsItsLast) {
  constexpr std::uint32_t kEach = 60;
  Bench bench;
  for (std::uint32_t qp = 0; qp < kQps; ++qp) bench.connect(qp);
  for (std::uint32_t i = 0; i < kEach * kQps; ++i) {
    bench.use(i % kQps);
    bench.send({.psn = i / kQps, .plane = i % kLanes});
    bench.wait(1);
  }
  const Results results = bench.drain();
  EXPECT_LE(results.most_held, 2U);
  EXPECT_LE(results.sacks.size(), 2 * kEach * kQps / 8 + 2 * kQps);
  Values last(kQps);
  for (const Sack& sack : results.sacks) last.at(sack.qp) = sack.expected;
  EXPECT_EQ(last, Values(kQps, kEach));
}

/// The cycles between ACKs when every QP finishes a message at once.
std::uint32_t ack_period(Bench& bench) {
  for (std::uint32_t qp = 0; qp < kQps; ++qp) bench.connect(qp);
  for (std::uint32_t qp = 0; qp < kQps; ++qp) {
    bench.use(qp);
    bench.send({});
  }
  const std::vector<Ack> acks = bench.drain().acks;
  return (acks.at(24).cycle - acks.at(8).cycle) / 16;
}

TEST(Responder, ManyAcksDoNotWaitLongForALaneThatIsBusyButHasRoom) {
  Bench bench;
  bench.room.quiet = false;
  EXPECT_LE(ack_period(bench), 14U);
}

TEST(Responder, ASackIsNotLostToALaneThatHesitatesForACycle) {
  Bench bench;
  bench.room.hesitant = true;
  for (std::uint32_t id = 0; id < 10; ++id) {
    bench.send({.psn = id, .kind = Kind::kProbe});
    bench.wait(20);
  }
  EXPECT_EQ(each(bench.drain().sacks, &Sack::cause), sequence(0, 10));
}

// ---- Immediates ----

TEST(Responder, PlacesAreFreedWhileCompletionsWait) {
  Bench bench;
  bench.room.completions = false;
  for (std::uint32_t psn = 0; psn < 256; ++psn) bench.send({.psn = psn, .immediate = psn});
  bench.wait(100);
  EXPECT_LE(bench.so_far().most_held, 2U);
  EXPECT_EQ(bench.so_far().delivered[kDefaultQp], Values{});

  bench.room.completions = true;
  const Results results = bench.drain();
  EXPECT_EQ(results.delivered[kDefaultQp], sequence(0, 256));
  expect_counts_agree(results);
  // The sender may send more as the run goes on.
  EXPECT_EQ(results.acks.size(), 17U);
}

TEST(Responder, LongRunsOfImmediatesLetAnotherQpThrough) {
  constexpr std::uint32_t kBusy = 8;
  Bench bench;
  for (std::uint32_t qp = 0; qp <= kBusy; ++qp) bench.connect(qp);
  for (std::uint32_t psn = 256; psn-- > 0;) {
    for (std::uint32_t qp = 0; qp < kBusy; ++qp) {
      bench.use(qp);
      bench.send({.psn = psn, .immediate = psn, .ar = false});
    }
  }
  bench.use(kBusy);
  bench.send({});
  bench.wait(250);
  EXPECT_EQ(bench.expected(), 1U);
}

// ---- Decisions that follow each other closely ----

TEST(Responder, ACopyIsADuplicateHoweverSoonItComes) {
  for (const std::uint32_t gap : {0, 1, 2, 3}) {
    Bench bench;
    for (const std::uint32_t psn : {3, 3, 4, 3, 4, 40, 5, 40, 5, 0, 1, 2}) {
      bench.send({psn});
      bench.wait(gap);
    }
    const Results results = bench.drain();
    EXPECT_EQ(results.placed, 7U) << gap;
    EXPECT_EQ((Values{results.sacks.back().expected, results.sacks.back().units}), (Values{6, 7}));
  }
}

TEST(Responder, NothingAfterARefusedPacketIsPlacedHoweverSoonItComes) {
  for (const std::uint32_t gap : {0, 1, 2, 3}) {
    for (const std::uint32_t next : {0, 1, 2}) {
      Bench bench;
      bench.send({.psn = 1, .bad_key = true});
      bench.wait(gap);
      bench.send({next});
      const Results results = bench.drain();
      EXPECT_EQ(results.placed, next == 0 ? 1U : 0U) << gap;
      if (next == 0) {
        EXPECT_EQ((Values{results.acks.back().expected, results.acks.back().syndrome}),
                  (Values{1, 0x62}));
      }
    }
  }
}

TEST(Responder, TheFirstImmediatesMayComeInAnyOrderAndSpacing) {
  for (const std::uint32_t gap : {0, 1, 2, 3}) {
    Values psns = sequence(0, 4);
    do {
      Bench bench{{.max_wimm = 4}};
      for (const std::uint32_t psn : psns) {
        bench.send({.psn = psn, .immediate = 0xFFFE + psn});
        bench.wait(gap);
      }
      ASSERT_EQ(bench.drain().delivered[kDefaultQp], sequence(0, 4)) << gap;
    } while (std::ranges::next_permutation(psns).found);

    Bench bench{{.max_wimm = 4}};
    bench.send({.psn = 1, .immediate = 100});
    bench.wait(gap);
    bench.send({.psn = 5, .immediate = 104});
    EXPECT_EQ(bench.drain().placed, 1U) << gap;
  }
}

TEST(Responder, ADecisionIsNotForwardedToAnotherQp) {
  Bench bench;
  for (const std::uint32_t qp : {0, 1, 2}) bench.connect(qp, {.max_wimm = 4});
  bench.use(kDefaultQp);
  bench.send({.bad_key = true});
  for (const std::uint32_t qp : {0, 1, 2}) {
    bench.use(qp);
    bench.send({.immediate = 1000 * qp});
  }
  const Results results = bench.drain();
  for (const std::uint32_t qp : {0, 1, 2}) EXPECT_EQ(results.delivered[qp], Values{0});
}

// ---- Merged SACKs ----

/// Sends packets that the reorder buffer then takes in one step.
Results merged(Bench& bench, const std::vector<Packet>& packets) {
  bench.room.completions = false;
  for (const Packet& packet : packets) bench.send(packet);
  bench.wait(20);
  bench.room.completions = true;
  return bench.drain();
}

TEST(Responder, AMergedSackDescribesTheLatestMarkedPacketOrElseTheLatestThatAsked) {
  Bench bench;
  const Sack marked = only(
      merged(bench,
             {{.psn = 1, .congested = true}, {.psn = 2, .congested = true, .plane = 2}, {.psn = 3}})
          .sacks);
  EXPECT_EQ((Values{marked.cause, marked.marked, marked.plane}), (Values{2, 1, 2}));
  const Sack asked = only(merged(bench, {{4}, {5}, {.psn = 6, .ar = false}}).sacks);
  EXPECT_EQ((Values{asked.cause, asked.marked, asked.ooo_count}), (Values{5, 0, 6}));
  EXPECT_TRUE(merged(bench, {{.psn = 7, .ar = false}, {.psn = 8, .ar = false}}).sacks.empty());
}

TEST(Responder, AMergedSackShowsThePacketsThatItDoesNotName) {
  Bench bench;
  for (const std::uint32_t psn : {200, 201, 202, 203}) {
    bench.send({psn});
    bench.drain();
  }
  const Sack low = only(merged(bench, {{30}, {20}, {50}, {40}}).sacks);
  for (const std::uint32_t psn : {20, 30, 40, 50}) EXPECT_TRUE(low.shows(psn)) << psn;

  for (const std::uint32_t psn : {204, 205, 206}) {
    bench.send({psn});
    bench.drain();
  }
  const Sack high = only(merged(bench, {{230}, {240}, {220}}).sacks);
  for (const std::uint32_t psn : {220, 230, 240}) EXPECT_TRUE(high.shows(psn)) << psn;
}

TEST(Responder, MergedPacketsAllCountTowardsTheVolume) {
  Bench bench{{.sack_bytes = 4 * 1024}};
  const auto quiet = [](std::uint32_t psn) {
    return Packet{.psn = psn, .kind = Kind::kMiddle, .ar = false};
  };
  EXPECT_TRUE(merged(bench, {quiet(0), quiet(1), quiet(2), quiet(3)}).sacks.empty());
  EXPECT_EQ(only(merged(bench, {quiet(4)}).sacks).expected, 5U);
}

TEST(Responder, ASackWaitsForRoomInItsLaneAndOnlyAProbesPassesIt) {
  Bench bench;
  bench.room.sacks = kAllLanes & ~2U;
  for (std::uint32_t psn = 0; psn < 5; ++psn) {
    bench.send({.psn = psn, .plane = 1});
    bench.wait(40);
  }
  bench.send({.psn = 77, .kind = Kind::kProbe, .plane = 1});
  bench.wait(100);
  const Sack probe = only(bench.so_far().sacks);
  EXPECT_EQ((Values{probe.probe, probe.cause, probe.expected}), (Values{1, 77, 5}));

  bench.room.sacks = kAllLanes;
  const Results results = bench.drain();
  ASSERT_EQ(results.sacks.size(), 2U);
  EXPECT_EQ((Values{results.sacks[1].probe, results.sacks[1].cause}), (Values{0, 4}));
}

TEST(Responder, EveryProbeInAStreamGetsItsOwnSack) {
  Bench bench{{.mpr = 32}};
  for (std::uint32_t psn = 0; psn < 1000; ++psn) {
    bench.send({psn});
    if (psn % 10 < 2) bench.send({.psn = psn / 10 * 2 + psn % 10, .kind = Kind::kProbe});
    bench.wait(1);
  }
  Values ids;
  for (const Sack& sack : bench.drain().sacks) {
    if (sack.probe) ids.push_back(sack.cause);
  }
  EXPECT_EQ(ids, sequence(0, 200));
}

TEST(Responder, AQpThatIsResetForgetsItsTallyAndTheSackThatItOwed) {
  Bench bench;
  bench.room.sacks = 0;
  bench.send({3});
  bench.wait(50);
  bench.room.completions = false;
  bench.send({4});
  bench.wait(50);
  bench.connect(kDefaultQp);
  bench.room = {};
  EXPECT_TRUE(bench.drain().sacks.empty());
  bench.send({4});
  const Sack sack = only(bench.drain().sacks);
  EXPECT_EQ((Values{sack.ooo_count, sack.units}), (Values{1, 1}));
}

// ---- Random traffic ----

TEST(Responder, RandomTrafficIsAllDeliveredAndAcknowledgedWhateverStalls) {
  constexpr std::uint32_t kEach = 1500;
  const auto has_immediate = [](std::uint32_t psn) { return psn % 3 == 0; };
  for (const std::uint32_t qps : {1, 3, 12}) {
    Bench bench{{}, {.seed = qps}};
    for (std::uint32_t qp = 0; qp < qps; ++qp) bench.connect(qp);
    std::vector<std::set<std::uint32_t>> sent(qps);
    for (std::uint32_t left = qps * kEach; left > 0;) {
      require(bench.cycle() < 2'000'000, "it keeps answering");
      if (bench.one_in(2000)) bench.connect(kQps - 1);  // Holds the others for a while.
      bench.use(bench.random(0, qps - 1));
      std::uint32_t psn = bench.expected() + (bench.one_in(4) ? bench.random(0, 99) : 0);
      if (!bench.one_in(30)) {
        while (sent[bench.qp()].contains(psn)) ++psn;
      }
      if (psn >= std::min(kEach, bench.expected() + 100)) {
        bench.wait(1);
        continue;
      }
      if (sent[bench.qp()].insert(psn).second) --left;
      bench.send({.psn = psn,
                  .immediate = has_immediate(psn) ? std::optional{psn / 3} : std::nullopt,
                  .congested = bench.one_in(10),
                  .plane = bench.random(0, kLanes - 1)});
    }

    const Results results = bench.drain();
    EXPECT_EQ(results.placed, qps * kEach);
    expect_counts_agree(results);
    Values immediates = sequence(0, kEach);
    std::erase_if(immediates, std::not_fn(has_immediate));
    Values acked(qps);
    Values sacked(qps);
    for (const Ack& ack : results.acks) acked.at(ack.qp) = ack.finished;
    for (const Sack& sack : results.sacks) sacked.at(sack.qp) = sack.expected;
    EXPECT_EQ(acked, Values(qps, kEach));
    EXPECT_EQ(sacked, Values(qps, kEach));
    for (std::uint32_t qp = 0; qp < qps; ++qp) EXPECT_EQ(results.delivered[qp], immediates);
  }
}

}  // namespace
}  // namespace mrc::test::responder
