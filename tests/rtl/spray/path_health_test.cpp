// Which EV each frame takes, and what the other engines are told of a QP's planes.
#include <algorithm>

#include "tests/rtl/spray/path_health_bench.hpp"

namespace mrc::test::path_health {
namespace {

using enum Kind;

Values distinct(Values evs) {
  std::ranges::sort(evs);
  evs.erase(std::unique(evs.begin(), evs.end()), evs.end());
  return evs;
}

void tell_all(Bench& bench, Kind kind, const Values& evs) {
  for (const std::uint32_t ev : evs) bench.tell(kind, ev);
}

// ---- Rotation ----

TEST(PathHealth, DataTakesAPlanesEvsInExactRotation) {
  for (const std::uint32_t evs : {1, 2, 7, 32}) {
    Bench bench{{.evs = evs}};
    Values expected;
    for (std::uint32_t i = 1; i <= 3 * evs; ++i) expected.push_back(i % evs);
    EXPECT_EQ(bench.pick(3 * evs), expected);
  }
}

TEST(PathHealth, NeighbouringPlanesStartOutOfStep) {
  Bench bench;
  for (std::uint32_t plane = 0; plane < 8; ++plane) {
    bench.use_plane(plane);
    EXPECT_EQ(bench.pick(2), sequence(1 + plane % 4, 2));
  }
}

TEST(PathHealth, UplinksCountOnFromTheQpsFirstAndWrap) {
  Bench bench{{.evs = 4, .first_uplink = 2046, .uplinks = 2048}};
  for (int i = 0; i < 4; ++i) bench.queue({});
  EXPECT_EQ(each(bench.drain(), &Result::uplink), (Values{2047, 0, 1, 2046}));

  bench.connect(6, {.evs = 4, .first_uplink = 3, .uplinks = 5});
  for (int i = 0; i < 4; ++i) bench.queue({});
  EXPECT_EQ(each(bench.drain(), &Result::uplink), (Values{4, 0, 1, 3}));
}

TEST(PathHealth, PicksPassOverEvsThatAreNotGood) {
  Bench bench;
  bench.tell(kBlame, 0);
  bench.tell(kCondemn, 3);
  bench.tell(kDeny, 7);
  EXPECT_EQ(bench.pick(7), (Values{1, 2, 4, 5, 6, 1, 2}));
  EXPECT_EQ(distinct(bench.pick(50, kPickReply)), (Values{1, 2, 4, 5, 6}));
}

TEST(PathHealth, WithNoGoodEvPacketsStillGoButNeverByADeniedOne) {
  Bench bench{{.evs = 4}};
  tell_all(bench, kCondemn, {0, 2, 3});
  bench.tell(kDeny, 1);
  EXPECT_EQ(bench.pick(5), (Values{2, 3, 0, 2, 3}));
  EXPECT_EQ(distinct(bench.pick(30, kPickReply)), (Values{0, 2, 3}));
}

TEST(PathHealth, ASuspectEvIsBetterThanOneThatIsAssumedBad) {
  Bench bench{{.evs = 4}};
  tell_all(bench, kCondemn, {0, 3});
  tell_all(bench, kBlame, {1, 2});
  for (const Kind kind : {kPickData, kPickReply, kPickProbe}) {
    EXPECT_EQ(distinct(bench.pick(30, kind)), (Values{1, 2}));
  }
}

TEST(PathHealth, AResendAvoidsItsLastEvUnlessThereIsNoOther) {
  Bench bench;
  EXPECT_EQ(bench.run({.hint = 1, .strict = true}).ev, 2U);
  EXPECT_EQ(bench.run({.hint = 3}).ev, 3U) << "a new packet's hint is no EV";

  bench.connect(6, {.evs = 1});
  EXPECT_EQ(bench.run({.hint = 0, .strict = true}).ev, 0U);

  bench.connect(7, {.evs = 2});
  bench.tell(kCondemn, 1);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(bench.run({.hint = 0, .strict = true}).ev, 0U);
}

// ---- Replies and probes ----

TEST(PathHealth, RepliesRotateByThemselvesAndOutOfStepWithAnyAlternation) {
  Bench bench;
  const Values evs = bench.pick(200, kPickReply);
  Values every_other;
  for (std::uint32_t i = 1; i < evs.size(); ++i) {
    ASSERT_LE((evs[i] - evs[i - 1]) % 8, 1U);
    if (i % 2 == 0) every_other.push_back(evs[i]);
  }
  EXPECT_EQ(distinct(every_other), sequence(0, 8));
  EXPECT_EQ(bench.pick(2), (Values{1, 2}));
}

TEST(PathHealth, AReplyMirrorsItsCauseOnlyInASoundMirrorPlane) {
  const auto mirrors = [](Bench& bench, std::uint32_t uplink) {
    return bench.run({.kind = kPickReply, .hint = uplink}).uplink == uplink;
  };
  Bench bench{{.uplinks = 64, .mirror = true}};
  bench.use_plane(2);
  bench.set_mirror_planes(0b100);
  EXPECT_TRUE(mirrors(bench, 63));
  EXPECT_FALSE(mirrors(bench, 64));
  EXPECT_LT(bench.run({.hint = 63}).uplink, 8U) << "data never does";

  bench.tell(kBlame, 1);
  EXPECT_FALSE(mirrors(bench, 63));
  EXPECT_EQ(bench.run({.kind = kPickReply, .hint = 63, .strict = true}).uplink, 63U);
  bench.tell(kEcho, 1);
  EXPECT_TRUE(mirrors(bench, 63));
  bench.set_mirror_planes(0b1111'1011);
  EXPECT_FALSE(mirrors(bench, 63));

  bench.set_mirror_planes(0xFF);
  bench.connect(6, {.uplinks = 64, .mirror = false});
  EXPECT_FALSE(mirrors(bench, 63));
}

TEST(PathHealth, AProbeOfThePeersStateTakesAGoodEv) {
  Bench bench;
  tell_all(bench, kCondemn, {0, 1, 2, 3, 4, 6, 7});
  const Result result = bench.run({kPickProbe});
  EXPECT_EQ((Values{result.probes, result.ev}), (Values{true, 5}));
}

// ---- Groups ----

TEST(PathHealth, ConsecutivePsnsWalkEveryEvOfEveryGroup) {
  for (const std::uint32_t group_log : {1, 2, 3}) {
    const std::uint32_t evs = 32U << group_log;
    Bench bench{{.evs = evs, .group_log = group_log}};
    bench.use_plane(7U >> group_log);
    const Values picks = bench.pick(evs);
    EXPECT_EQ(distinct(picks), sequence(0, evs));
    for (std::uint32_t i = 0; i < evs; ++i) ASSERT_EQ((picks[i] - i) % (1U << group_log), 0U);
  }
}

TEST(PathHealth, AResendMovesOnToTheNextGroup) {
  for (const std::uint32_t group_log : {1, 2, 3}) {
    Bench bench{{.evs = 32, .group_log = group_log}};
    for (const std::uint32_t plane : {0U, 7U >> group_log}) {
      bench.use_plane(plane);
      for (std::uint32_t last = 0; last < 16; ++last) {
        const std::uint32_t next = bench.run({.hint = last, .strict = true}).ev;
        ASSERT_EQ((next - last) % (1U << group_log), 1U);
      }
    }
  }
}

TEST(PathHealth, AGroupWithNoGoodEvIsPassedOver) {
  Bench bench{{.evs = 12, .group_log = 2}};
  bench.use_plane(1);
  tell_all(bench, kCondemn, {0, 4, 8});
  tell_all(bench, kDeny, {1, 5, 9});
  const Values others{2, 3, 6, 7, 10, 11};
  EXPECT_EQ(distinct(bench.pick(40)), others);
  EXPECT_EQ(distinct(bench.pick(100, kPickReply)), others);
  for (const std::uint32_t ev : bench.pick(20, kPickProbe)) EXPECT_GE(ev % 4, 2U);
  EXPECT_EQ(bench.run({.hint = 3, .strict = true}).ev % 4, 2U);
  EXPECT_EQ(bench.summary().usable, 0b1111'0101U);

  bench.use_plane(0);
  EXPECT_EQ(distinct(bench.pick(12)), sequence(0, 12));
}

TEST(PathHealth, InADeadPlaneADeadGroupIsBetterThanADeniedOne) {
  Bench bench{{.evs = 6, .group_log = 1}};
  tell_all(bench, kDeny, {0, 2, 4});
  tell_all(bench, kCondemn, {1, 3, 5});
  EXPECT_EQ(distinct(bench.pick(12)), (Values{1, 3, 5}));
}

TEST(PathHealth, TheFloorOfGoodEvsIsEachGroupsOwn) {
  Bench bench{{.evs = 8, .group_log = 1, .min_active = 3}};
  for (const std::uint32_t ev : {0, 2, 1, 3}) bench.queue({kBlame, ev});
  EXPECT_EQ(where(bench.drain(), &Result::probes), (Values{0, 2}));
}

// ---- The summary ----

Values rows(const Summary& summary) {
  return {summary.closed, summary.dead, summary.healthy, summary.degraded, summary.throttled};
}

TEST(PathSummary, HasABitForEachPlane) {
  Bench bench{{.evs = 3}};
  EXPECT_EQ(rows(bench.summary()), (Values{0, 0, 0xFF, 0, 0}));
  const auto tell = [&](std::uint32_t plane, Kind kind, const Values& evs) {
    bench.use_plane(plane);
    tell_all(bench, kind, evs);
  };
  tell(0, kDeny, {0, 1, 2});
  tell(1, kDeny, {0, 1});
  tell(2, kBlame, {0, 1, 2});
  tell(3, kCondemn, {1, 2});
  tell(6, kMarked, {0, 1, 2});
  tell(7, kTrimmed, {2});
  EXPECT_EQ(rows(bench.summary()), (Values{0b0001, 0b0101, 0b1111'0011, 0b1100, 0x80}));
  EXPECT_EQ(bench.summary().usable, 0xFFU);

  tell(0, kAllow, {2});
  tell(2, kEcho, {0, 1, 2});
  EXPECT_EQ(rows(bench.summary()), (Values{0, 0, 0b1111'0111, 0b1000, 0x80}));
}

TEST(PathSummary, APlaneOfOneOrTwoEvsIsNotDeadWhileTheyAreOnlySuspect) {
  for (const std::uint32_t evs : {1, 2, 3, 32}) {
    Bench bench{{.evs = evs}};
    tell_all(bench, kBlame, sequence(0, evs));
    EXPECT_EQ(bench.summary().dead, evs > 2 ? 1U : 0U);
    tell_all(bench, kCondemn, sequence(0, evs));
    EXPECT_EQ(bench.summary().dead, 1U);
  }
}

TEST(PathSummary, APlaneIsDeadOrClosedOnlyWhenAllOfItsGroupsAre) {
  for (const std::uint32_t group_log : {1, 2, 3}) {
    const std::uint32_t evs = 1U << group_log;
    const std::uint32_t plane = 7U >> group_log;
    for (std::uint32_t survivor = 0; survivor < evs; ++survivor) {
      Bench bench{{.evs = evs, .group_log = group_log}};
      const auto bit = [&](std::uint32_t Summary::*mask) {
        return bench.summary().*mask >> plane & 1U;
      };
      bench.use_plane(plane);
      for (std::uint32_t other = 1; other < evs; ++other) bench.tell(kDeny, survivor ^ other);
      EXPECT_EQ((Values{bit(&Summary::closed), bit(&Summary::dead), bit(&Summary::healthy)}),
                (Values{0, 0, 1}));
      bench.tell(kCondemn, survivor);
      EXPECT_EQ((Values{bit(&Summary::closed), bit(&Summary::dead), bit(&Summary::healthy)}),
                (Values{0, 1, 0}));
      EXPECT_EQ(bench.summary().degraded, 1U << (plane + survivor * (8U >> group_log)));
      bench.tell(kDeny, survivor);
      EXPECT_EQ((Values{bit(&Summary::closed), bench.summary().usable}), (Values{1, 0xFF}));
    }
  }
}

TEST(PathHealth, AQpThatIsResetHasOnlyGoodEvsAndItsNeighbourKeepsItsOwn) {
  Bench bench;
  for (const std::uint32_t qp : {4, 5}) {
    bench.connect(qp);
    for (std::uint32_t plane = 0; plane < 8; ++plane) {
      bench.use_plane(plane);
      bench.tell(kCondemn, 6);
      bench.tell(kTrimmed, 5);
    }
  }
  bench.connect(5);
  EXPECT_EQ(rows(bench.summary()), (Values{0, 0, 0xFF, 0, 0}));
  for (std::uint32_t plane = 0; plane < 8; ++plane) {
    bench.use_plane(plane);
    EXPECT_EQ(distinct(bench.pick(8)), sequence(0, 8));
  }
  bench.use(4);
  EXPECT_EQ(bench.state(6), EvState::kAssumedBad);
  EXPECT_EQ(rows(bench.summary()), (Values{0, 0, 0, 0xFF, 0xFF}));
}

// ---- Sharing ----

TEST(PathHealth, WhatOneQpLearnsHoldsForTheOthersOfItsEntryAndOutlivesIt) {
  Bench bench{{.evs = 4}};
  bench.tell(kCondemn, 1);
  bench.share(9, kDefaultQp, {.evs = 4});
  EXPECT_EQ(bench.summary().degraded, 1U);
  bench.tell(kBlame, 2);
  bench.use(kDefaultQp);
  EXPECT_EQ(distinct(bench.pick(8)), (Values{0, 3}));

  bench.connect(kDefaultQp, {}, {.entry = kDefaultQp, .fresh = true});  // It joins nothing.
  bench.connect(kDefaultQp, {.evs = 4}, {.entry = 20, .joins = true, .fresh = true});
  EXPECT_EQ(distinct(bench.pick(8)), sequence(0, 4));
  bench.use(9);
  EXPECT_EQ(distinct(bench.pick(8)), (Values{0, 3}));
  EXPECT_EQ(bench.summary().degraded, 1U);
}

TEST(PathHealth, QpsThatTakeTurnsSpreadEvenlyTogetherAndEachReachesEveryEv) {
  for (const auto& [evs, qps, turn] :
       {std::array{4U, 4U, 1U}, {4U, 2U, 1U}, {31U, 2U, 4U}, {32U, 8U, 4U}, {3U, 6U, 2U}}) {
    Bench bench{{.evs = evs}, kNoStalls};
    for (std::uint32_t qp = 0; qp < qps; ++qp) bench.share(8 + qp, kDefaultQp, {.evs = evs});
    for (std::uint32_t i = 0; i < 80 * evs; ++i) {
      bench.use(8 + i / turn % qps);
      bench.queue({});
    }
    Values picks(evs);
    std::vector<Values> of_qp(qps);
    for (const Result& result : bench.drain()) {
      ++picks.at(result.ev);
      of_qp.at(result.qp - 8).push_back(result.ev);
      ASSERT_LE(std::ranges::max(picks) - std::ranges::min(picks), 2U) << evs << " EVs";
    }
    for (const Values& taken : of_qp) EXPECT_EQ(distinct(taken), sequence(0, evs));
  }
}

TEST(PathHealth, AQpThatSendsAloneRotatesExactlyThoughItSharesItsEntry) {
  Bench bench;
  bench.share(9, kDefaultQp);
  bench.pick(38);
  const Values evs = bench.pick(200);
  for (std::uint32_t i = 1; i < evs.size(); ++i) ASSERT_EQ(evs[i], (evs[i - 1] + 1) % 8);
}

TEST(PathHealth, QpsWithTheSamePsnTakeDifferentGroups) {
  const Settings settings{.evs = 64, .group_log = 3};
  Bench bench{settings};
  Values groups;
  for (std::uint32_t qp = 8; qp < 16; ++qp) {
    bench.share(qp, kDefaultQp, settings);
    groups.push_back(bench.run({.hint = 0}).ev % 8);
  }
  EXPECT_EQ(distinct(groups), sequence(0, 8));
}

TEST(PathHealth, AReplyThatNamesItsUplinkLeavesTheEntryAlone) {
  Bench bench;
  for (int i = 0; i < 5; ++i) bench.run({.kind = kPickReply, .hint = 3, .strict = true});
  EXPECT_EQ(bench.pick(1, kPickReply), Values{1});
  EXPECT_EQ(distinct(bench.pick(40, kPickProbe)), sequence(0, 8));
}

// ---- Rate and spacing ----

/// The parameter is LargeTable.
using PathTable = testing::TestWithParam<bool>;
INSTANTIATE_TEST_SUITE_P(Both, PathTable, testing::Bool());

TEST_P(PathTable, RepliesThatPeekFitBetweenOtherJobsAndUndoNone) {
  Bench bench{{}, kNoStalls, GetParam()};
  for (int i = 0; i < 7; ++i) {
    bench.queue({});
    for (int peek = 0; peek < 4; ++peek) bench.queue({.kind = kPickReply, .peeks = true});
  }
  const auto results = bench.drain();
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    EXPECT_EQ(results[i].ev, i % 5 == 0 ? 1 + i / 5 : 1) << i;
  }
  EXPECT_EQ(results[30].cycle - results[0].cycle, 36U);
}

TEST_P(PathTable, DoesAJobInEachCycleAndOneInSixForAnEntrysPlane) {
  Bench bench{{.evs = 32}, kNoStalls, GetParam()};
  for (std::uint32_t i = 0; i < 6 * 20; ++i) {
    bench.use_plane(i % 6);
    bench.queue({});
  }
  const auto results = bench.drain();
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    ASSERT_EQ(results[i].ev, 1 + i % 6 % 4 + i / 6);
  }
  EXPECT_EQ(results.back().cycle - results.front().cycle, 6U * 20 - 1);
}

TEST_P(PathTable, AssertsTheSpacingOfAPlanesJobs) {
  for (std::uint32_t spacing = 1; spacing < 6; ++spacing) {
    Bench bench{{}, kNoStalls, GetParam()};
    bench.set_spacing(spacing);
    EXPECT_TRUE(trips("JobsOfAPlaneAreSixCyclesApart", [&] { bench.pick(2); })) << spacing;
  }
}

// ---- Random news ----

/// The states of one plane's EVs, as docs/concepts/paths.md gives them, and the rotation over them.
class Plane {
 public:
  Plane(const Settings& settings, std::uint32_t plane)
      : min_active_{settings.min_active}, states_(settings.evs), last_{plane % 4} {}

  /// Returns the EV that the job is about, and the state that it finds.
  Values apply(const Job& job) {
    const std::uint32_t ev = job.kind == kPickData ? pick() : job.ev;
    EvState& state = states_[ev];
    const EvState found = state;
    const bool may_demote = found == EvState::kGood && count(EvState::kGood) > min_active_;
    if (job.kind == kBlame && may_demote) state = EvState::kSuspect;
    if (job.kind == kEcho && found == EvState::kSuspect) state = EvState::kGood;
    if (job.kind == kCondemn && (may_demote || found == EvState::kSuspect)) {
      state = EvState::kAssumedBad;
    }
    if (job.kind == kDeny) state = EvState::kDenied;
    if (job.kind == kAllow && found == EvState::kDenied) state = EvState::kGood;
    return {ev, static_cast<std::uint32_t>(found)};
  }

  /// One that the model has no rule for is changed into a query.
  Job random_job(Bench& bench) const {
    static constexpr std::array kKinds{kPickData, kPickData, kPickData, kBlame, kEcho,
                                       kEcho,     kCondemn,  kDeny,     kAllow, kAllow};
    Job job{kKinds[bench.random(0, kKinds.size() - 1)], bench.random(0, size() - 1)};
    if (job.kind == kEcho && states_[job.ev] == EvState::kAssumedBad) job.kind = kQuery;
    if (job.kind == kPickData && count(EvState::kDenied) == size()) job.kind = kQuery;
    if (job.kind == kPickData) job.ev = 0;
    return job;
  }

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(states_.size()); }
  [[nodiscard]] std::uint32_t count(EvState state) const {
    return static_cast<std::uint32_t>(std::ranges::count(states_, state));
  }

 private:
  std::uint32_t pick() {
    const EvState best = count(EvState::kGood) != 0      ? EvState::kGood
                         : count(EvState::kSuspect) != 0 ? EvState::kSuspect
                                                         : EvState::kAssumedBad;
    do {
      last_ = last_ + 1 < size() ? last_ + 1 : 0;
    } while (states_[last_] != best);
    return last_;
  }

  std::uint32_t min_active_;
  std::vector<EvState> states_;
  std::uint32_t last_;
};

TEST_P(PathTable, RandomNewsOfManyQpsChangesEvsAsTheModelDoes) {
  constexpr std::uint32_t kFlows = 4;
  Bench bench{{}, {.stall_probability = 0.05}, GetParam()};
  std::vector<Plane> planes;
  for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
    const Settings settings{.evs = qp == 0 ? 32 : 2 + qp, .min_active = qp / 2};
    bench.connect(qp, settings);
    for (std::uint32_t plane = 0; plane < 8; ++plane) planes.emplace_back(settings, plane);
  }

  for (int burst = 0; burst < 50; ++burst) {
    std::vector<Values> expected;
    for (int i = 0; i < 100; ++i) {
      const std::uint32_t place = bench.random(0, 8 * kFlows - 1);
      const Job job = planes[place].random_job(bench);
      bench.use(place / 8);
      bench.use_plane(place % 8);
      bench.queue(job);
      expected.push_back(planes[place].apply(job));
    }
    const auto results = bench.drain();
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      ASSERT_EQ((Values{results[i].ev, static_cast<std::uint32_t>(results[i].state)}), expected[i]);
    }

    for (std::uint32_t place = 0; place < planes.size(); ++place) {
      const Plane& plane = planes[place];
      const std::uint32_t good = plane.count(EvState::kGood);
      const std::uint32_t denied = plane.count(EvState::kDenied);
      bench.use(place / 8);
      Values bits = rows(bench.summary());
      for (std::uint32_t& mask : bits) mask = mask >> place % 8 & 1U;
      const bool healthy = good + denied == plane.size();
      ASSERT_EQ(bits, (Values{denied == plane.size(), good == 0, healthy, !healthy, false}));
    }
  }
}

}  // namespace
}  // namespace mrc::test::path_health
