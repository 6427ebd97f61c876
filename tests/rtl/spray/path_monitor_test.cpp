#include <gmock/gmock.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "tests/rtl/spray/path_monitor_bench.hpp"

namespace mrc::test::path_monitor {
namespace {

using layout::PathAction;
using testing::AnyOf;
using testing::ElementsAre;
using testing::IsEmpty;

constexpr std::uint32_t kUplinkBits = 11;

// ---- A model ----

struct Ev {
  std::uint32_t plane = 0;
  std::uint32_t number = 0;
  bool spare = false;
};

std::uint32_t planes_of(const Connection& to) { return 8U >> to.health.group_log; }

bool owns(const Connection& to, const Ev& ev) {
  return ev.plane < planes_of(to) && ev.number <= to.paths.last_ev;
}

/// A plane's EVs are dealt round its groups.
Job job_for(const Connection& to, Kind kind, const Ev& ev) {
  const std::uint32_t groups = 8 / planes_of(to);
  const std::uint32_t group = ev.plane | ev.number % groups * planes_of(to);
  return {kind, to.qp, ev.plane, group, ev.number / groups % 32, ev.spare};
}

void add_probe_rounds(Jobs& jobs, const Connection& to, std::uint32_t groups) {
  for (std::uint32_t group = 0; group < 8; ++group) {
    if ((groups >> group & 1U) == 0) continue;
    jobs.push_back({Kind::kProbeRound, to.qp, group % planes_of(to), group});
  }
}

Jobs verdicts(const Connection& to, const Feedback& sack, const std::vector<Ev>& evs, bool eases) {
  Jobs jobs;
  for (const Ev& ev : evs) {
    if (!owns(to, ev)) continue;
    if (sack.probe && sack.mark != Mark::kBadPath) jobs.push_back(job_for(to, Kind::kEcho, ev));
    if (sack.mark == Mark::kCongested) jobs.push_back(job_for(to, Kind::kMarked, ev));
    if (sack.mark == Mark::kBadPath) jobs.push_back(job_for(to, Kind::kPeerFailed, ev));
    const Job relax = job_for(to, Kind::kRelax, ev);
    if (eases && !sack.probe && (to.throttled >> relax.group & 1U) != 0) jobs.push_back(relax);
  }
  return jobs;
}

Jobs verdicts(const Connection& to, const LossReport& report, bool probe_room) {
  Jobs jobs;
  const Ev ev{report.plane, report.ev, report.spare};
  if (owns(to, ev) && report.trimmed) jobs.push_back(job_for(to, Kind::kTrimmed, ev));
  if (owns(to, ev) && report.suspect) {
    jobs.push_back(job_for(to, report.among_queues ? Kind::kLate : Kind::kLoss, ev));
  }
  if (report.wants_probe) jobs.push_back({Kind::kPickProbe, to.qp, report.plane, report.plane});
  if (probe_room) add_probe_rounds(jobs, to, report.reprobe);
  return jobs;
}

/// Whether a SACK eases a throttle is left to chance.
auto are_verdicts(const Connection& to, const Feedback& sack, const std::vector<Ev>& evs) {
  return AnyOf(verdicts(to, sack, evs, false), verdicts(to, sack, evs, true));
}

// ---- Stimulus ----

Connection connect_at_random(Bench& bench, std::uint32_t qp) {
  Connection to{.qp = qp, .throttled = bench.random(0, 255), .degraded = bench.random(0, 255)};
  to.peer.routing = static_cast<layout::Routing>(bench.random(0, 3));
  to.health.group_log = bench.random(0, 3);
  to.health.spares = bench.one_in(2);
  to.paths.last_ev = bench.random(0, bench.one_in(2) ? 3 : (32U << to.health.group_log) - 1);
  to.paths.uplinks = bench.random(to.paths.last_ev + 1, bench.one_in(4) ? 2048 : 600);
  to.paths.first_uplink = bench.random(0, to.paths.uplinks - 1);
  bench.connect(to);
  return to;
}

/// Mostly one that the QP has, and otherwise one just beyond.
Ev random_ev(Bench& bench, const Connection& to) {
  return {bench.random(0, bench.one_in(8) ? 7 : planes_of(to) - 1),
          std::min(bench.random(0, to.paths.last_ev + 1), 255U)};
}

Feedback random_sack(Bench& bench, const Connection& to, std::uint32_t entropy) {
  bench.swap_entropy = bench.one_in(2);
  const bool swapped = bench.swap_entropy && to.peer.routing != layout::Routing::kStructured;
  return {.qp = to.qp,
          .plane = bench.random(0, 7),
          .entropy = swapped ? std::rotl(entropy, 16) : entropy,
          .mark = static_cast<Mark>(bench.random(0, 2)),
          .probe = bench.one_in(3),
          .rtx = bench.one_in(2)};
}

LossReport random_report(Bench& bench, const Connection& to) {
  const Ev ev = random_ev(bench, to);
  return {to.qp,           ev.plane,        ev.number,
          bench.one_in(2), bench.one_in(2), bench.one_in(2),
          bench.one_in(2), bench.one_in(2), bench.one_in(2) ? bench.random(0, 255) : 0};
}

void check_a_sack(Bench& bench, const Connection& to) {
  const std::uint32_t evs = to.paths.last_ev + 1;
  const std::uint32_t place = bench.random(0, std::min(2 * evs + 1, to.paths.uplinks - 1));
  const std::uint32_t uplink = (to.paths.first_uplink + place) % to.paths.uplinks;
  const bool spare = to.health.spares && place >= evs;
  const Ev ev{random_ev(bench, to).plane, spare ? place - evs : place, spare};
  const std::uint32_t tag = ev.plane << kUplinkBits | uplink;
  const Feedback sack = random_sack(bench, to, bench.random(0, ~0U) << (kUplinkBits + 3) | tag);
  ASSERT_THAT(bench.jobs_of(sack), are_verdicts(to, sack, {ev}));
}

void check_an_order(Bench& bench, const Connection& to) {
  const Ev ev = random_ev(bench, to);
  const auto action = static_cast<PathAction>(bench.random(0, 2));
  Kind kind = Kind::kQuery;  // Firmware waits for an answer, even about an EV that is not there.
  if (owns(to, ev) && action == PathAction::kDeny) kind = Kind::kDeny;
  if (owns(to, ev) && action == PathAction::kAllow) kind = Kind::kAllow;
  ASSERT_THAT(bench.jobs_of(layout::PathOperation{to.qp, ev.plane, ev.number, action}),
              ElementsAre(job_for(to, kind, ev)));
}

std::map<Kind, int> count_kinds(Bench& bench, const Feedback& feedback, int times) {
  std::map<Kind, int> counts;
  for (int i = 0; i < times; ++i) {
    for (const Job& job : bench.jobs_of(feedback)) ++counts[job.kind];
  }
  return counts;
}

TEST(PathMonitor, RandomSacksReportsAndOrdersBecomeJobsForTheirEvs) {
  Bench bench;
  for (int round = 0; round < 150; ++round) {
    const std::vector qps{connect_at_random(bench, bench.random(0, 15)),
                          connect_at_random(bench, bench.random(16, kQps - 1))};
    for (int i = 0; i < 20 && !HasFailure(); ++i) {
      bench.probe_room = !bench.one_in(4);
      const Connection& to = qps[bench.random(0, 1)];
      if (bench.one_in(2)) {
        check_a_sack(bench, to);
      } else if (bench.one_in(3)) {
        check_an_order(bench, to);
      } else {
        const LossReport report = random_report(bench, to);
        ASSERT_EQ(bench.jobs_of(report), verdicts(to, report, bench.probe_room));
      }
    }
  }
}

/// Writes a profile's sorted entropies, between rows of other profiles that must not be found.
std::vector<PoolRow> write_profile(Bench& bench, const Connection& to, bool shared) {
  const std::uint32_t room = std::min(8 * (to.paths.last_ev + 1), 256U);
  std::vector<PoolRow> rows(bench.one_in(2) ? room : bench.random(1, room));
  Values keys{0, ~0U};
  while (keys.size() < rows.size() / 2) keys.push_back(bench.random(0, ~0U));
  for (PoolRow& row : rows) {
    row.key = keys[bench.random(0, static_cast<std::uint32_t>(keys.size()) - 1)];
    row.owner = {bench.random(0, to.paths.last_ev), bench.random(0, planes_of(to) - 1), shared,
                 true};
  }
  std::ranges::sort(rows, {}, [](const PoolRow& row) {
    return std::tuple{row.key, row.owner.plane};
  });

  const std::uint32_t first = 8 * to.paths.first_uplink;
  bench.write_pool(first - 1, rows.front());
  for (std::uint32_t i = 0; i <= room; ++i) {
    PoolRow row = i < rows.size() ? rows[i] : rows.back();
    row.owner.valid = i < rows.size() || i == room;
    bench.write_pool(first + i, row);
  }
  return rows;
}

TEST(PathMonitor, AnUntaggedEntropyIsAVerdictOnEveryEvThatHasIt) {
  Bench bench;
  for (int round = 0; round < 40; ++round) {
    Connection to = connect_at_random(bench, bench.random(0, kQps - 1));
    to.peer.untagged = true;
    to.health.spares = false;
    to.paths.first_uplink = bench.random(1, 200);
    bench.connect(to);
    const bool shared = bench.one_in(2);
    const std::vector<PoolRow> rows = write_profile(bench, to, shared);

    for (std::size_t i = 0; i < rows.size(); i += i + 8 < rows.size() ? bench.random(1, 8) : 1) {
      const std::uint32_t key = rows[i].key + (bench.one_in(4) ? bench.random(0, 2) - 1 : 0);
      Feedback sack = random_sack(bench, to, key);
      if (!bench.one_in(4)) sack.plane = rows[i].owner.plane;
      std::vector<Ev> evs;
      for (const auto& [row_key, owner] : rows) {
        if (row_key == key && (!shared || owner.plane == sack.plane)) {
          evs.push_back({owner.plane, owner.ev});
        }
      }
      ASSERT_THAT(bench.jobs_of(sack), are_verdicts(to, sack, evs));

      // A loss report names its EV, so it needs no search.
      const LossReport report = random_report(bench, to);
      ASSERT_EQ(bench.jobs_of(report), verdicts(to, report, true));
    }
  }
}

TEST(PathMonitor, OneSackInFourEasesAThrottle) {
  Bench bench{kNoStalls};
  bench.connect({.throttled = 1});
  EXPECT_NEAR(count_kinds(bench, {}, 4000)[Kind::kRelax], 1000, 120);
  EXPECT_NEAR(count_kinds(bench, {.mark = Mark::kCongested}, 4000)[Kind::kRelax], 1000, 120);
  EXPECT_EQ(count_kinds(bench, {.probe = true}, 200)[Kind::kRelax], 0);
  EXPECT_THAT(count_kinds(bench, {.entropy = 1U << kUplinkBits}, 200), IsEmpty());
}

TEST(PathMonitor, OneWriteIn64AndOneResendInFourHaveAnEvProbed) {
  Bench bench{kNoStalls};
  bench.connect({.throttled = 0xFF});
  // A write's bytes can look like any SACK's.
  Feedback write{.mark = Mark::kBadPath, .probe = true, .write = true};
  EXPECT_THAT(
      count_kinds(bench, write, 32'000),
      ElementsAre(testing::Pair(Kind::kAudit, testing::AllOf(testing::Gt(450), testing::Lt(550)))));
  write.rtx = true;
  EXPECT_NEAR(count_kinds(bench, write, 4000)[Kind::kAudit], 1000, 120);
}

TEST(PathMonitor, AuditsDoNotComeInRuns) {
  Bench bench{kNoStalls};
  bench.connect({});
  std::vector<int> audited;
  for (int write = 0; write < 2000; ++write) {
    if (!bench.jobs_of(Feedback{.write = true}).empty()) audited.push_back(write);
  }
  ASSERT_GT(audited.size(), 10U);
  for (std::size_t i = 1; i < audited.size(); ++i) EXPECT_GE(audited[i] - audited[i - 1], 6);
}

TEST(PathMonitor, AuditsReachEveryEvOfThePlaneAndProbeDegradedGroups) {
  for (const std::uint32_t evs : {1U, 5U, 16U, 128U}) {
    Bench bench;
    const Connection to{.peer{.untagged = evs == 5},
                        .paths{.last_ev = evs - 1, .uplinks = 128},
                        .health{.group_log = 2},
                        .degraded = 0b1000'0110};
    bench.connect(to);
    Jobs rounds;
    add_probe_rounds(rounds, to, to.degraded);
    Jobs audits;
    for (std::uint32_t i = 0; i < 400 + 60 * evs; ++i) {
      Jobs jobs = bench.jobs_of(Feedback{.plane = 1, .write = true, .rtx = true});
      if (jobs.empty()) continue;
      if (jobs.front().kind == Kind::kAudit) {
        if (std::ranges::count(audits, jobs.front()) == 0) audits.push_back(jobs.front());
        jobs.erase(jobs.begin());
      } else {
        ASSERT_FALSE(std::has_single_bit(evs)) << "only a number beyond the last EV is passed over";
      }
      ASSERT_EQ(jobs, rounds);
    }
    EXPECT_EQ(audits.size(), evs);
    for (std::uint32_t ev = 0; ev < evs; ++ev) {
      EXPECT_EQ(std::ranges::count(audits, job_for(to, Kind::kAudit, {1, ev})), 1);
    }
  }
}

TEST(PathMonitor, AuditsOnlyAPlaneWhoseRepliesRotateAndOnlyWithinTheBudget) {
  Bench bench;
  for (int round = 0; round < 200; ++round) {
    const Connection to{.health{.mirror = !bench.one_in(4)},
                        .reply_planes = bench.one_in(2) ? 0 : bench.random(1, 255),
                        .degraded = 1,
                        .healthy = bench.random(0, 255)};
    bench.connect(to);
    bench.mirror_planes = bench.random(0, 255);
    bench.probe_room = !bench.one_in(4);
    const std::uint32_t plane = bench.random(0, 7);
    const bool mirrors =
        to.health.mirror && ((bench.mirror_planes & to.healthy) >> plane & 1U) != 0;
    const bool replies = to.reply_planes == 0 || (to.reply_planes >> plane & 1U) != 0;
    auto counts = count_kinds(bench, {.plane = plane, .write = true, .rtx = true}, 100);
    ASSERT_EQ(counts[Kind::kAudit] != 0, replies && !mirrors && bench.probe_room);
    ASSERT_EQ(counts[Kind::kProbeRound], counts[Kind::kAudit]);
  }
}

TEST(PathMonitor, OrdersGoFirstAndThenReportsAndSacksTakeTurns) {
  using enum Kind;
  for (std::uint32_t seed = 0; seed < 16; ++seed) {
    Bench bench{{.seed = seed}};
    bench.connect({});
    const auto kinds = [&](int reports, int sacks, int orders) {
      for (int i = 0; i < reports; ++i) bench.give(LossReport{.suspect = true});
      for (int i = 0; i < sacks; ++i) bench.give(Feedback{.probe = true});
      bench.wait(1);
      for (int i = 0; i < orders; ++i) bench.give(layout::PathOperation{.qp = kDefaultQp});
      std::vector<Kind> found;
      for (const Job& job : bench.jobs()) found.push_back(job.kind);
      return found;
    };
    EXPECT_THAT(kinds(2, 4, 0), ElementsAre(kLoss, kEcho, kLoss, kEcho, kEcho, kEcho));
    EXPECT_THAT(kinds(4, 1, 2), ElementsAre(kQuery, kQuery, kLoss, kEcho, kLoss, kLoss, kLoss));
    EXPECT_THAT(kinds(1, 1, 0), ElementsAre(kEcho, kLoss));
    EXPECT_THAT(kinds(1, 1, 1), ElementsAre(kQuery, kLoss, kEcho));
  }
}

TEST(PathMonitor, ABacklogLosesNoReportAndNoAnswer) {
  Bench bench;
  const Connection to{.paths{.last_ev = 31, .uplinks = 32}};
  bench.connect(to);
  bench.takes_jobs = false;
  for (std::uint32_t ev = 0; ev < 32; ++ev) {
    bench.give(LossReport{.ev = ev, .suspect = true, .among_queues = true});
    bench.give(Feedback{.entropy = ev, .probe = true});
  }
  bench.wait(100);
  bench.takes_jobs = true;
  std::map<Kind, Values> members;
  for (const Job& job : bench.jobs()) members[job.kind].push_back(job.member);
  EXPECT_EQ(members[Kind::kLate], sequence(0, 32));
  EXPECT_EQ(members[Kind::kEcho], sequence(0, 32));
}

TEST(PathMonitor, AFloodOfMarksCostsNoProbeItsAnswer) {
  Bench bench;
  bench.connect({.paths{.last_ev = 31, .uplinks = 32}});
  for (std::uint32_t ev = 0; ev < 32; ++ev) {
    for (int i = 0; i < 15; ++i) bench.give(Feedback{.mark = Mark::kCongested});
    bench.give(Feedback{.entropy = ev, .probe = true});
  }
  std::map<Kind, Values> members;
  for (const Job& job : bench.jobs()) members[job.kind].push_back(job.member);
  EXPECT_EQ(members[Kind::kEcho], sequence(0, 32));
  EXPECT_THAT(members[Kind::kMarked].size(), testing::AllOf(testing::Gt(16), testing::Lt(200)));
}

TEST(PathMonitor, NoRoundOfProbesStartsWhileAnswersPileUp) {
  for (const auto& [sack, rounds] :
       {std::pair{Feedback{.mark = Mark::kCongested}, 1}, std::pair{Feedback{.probe = true}, 0}}) {
    Bench bench{kNoStalls};
    bench.connect({});
    bench.takes_jobs = false;
    for (int i = 0; i < 40; ++i) bench.give(sack);
    bench.wait(50);
    bench.takes_jobs = true;
    const Jobs jobs = bench.jobs_of(LossReport{.reprobe = 1});
    EXPECT_EQ(std::ranges::count(jobs, Kind::kProbeRound, &Job::kind), rounds);
  }
}

TEST(PathMonitor, ASilentQpIsDoubtedOnlyWhileAnotherOfItsEntryIsHeard) {
  constexpr std::uint32_t kOther = 9;
  constexpr std::uint16_t kInterval = 80;
  Bench bench;
  bench.time = 0xFF00;
  bench.connect({.qp = kOther, .health{.probe_ticks = kInterval}});
  bench.connect({.health{.probe_ticks = kInterval}, .shares_with = kOther});
  const auto lose = [&] {
    std::vector<Kind> kinds;
    const LossReport report{.suspect = true, .wants_probe = true, .reprobe = 1};
    for (const Job& job : bench.jobs_of(report)) kinds.push_back(job.kind);
    return kinds;
  };
  const std::vector believed{Kind::kLoss, Kind::kPickProbe, Kind::kProbeRound};
  const std::vector doubted{Kind::kLoss, Kind::kPickProbe};
  const std::vector ignored{Kind::kPickProbe};
  for (const auto& kinds : {believed, doubted, doubted, ignored, ignored}) EXPECT_EQ(lose(), kinds);

  bench.time += 8 * kInterval;
  EXPECT_EQ(lose(), ignored);
  bench.time += kInterval;
  EXPECT_EQ(lose(), believed);
  for (int i = 0; i < 40; ++i) bench.jobs_of(Feedback{.qp = kOther, .write = true, .rtx = true});
  EXPECT_EQ(lose(), believed) << "a write shows only that the way here works";
  bench.jobs_of(Feedback{.qp = kOther, .probe = true});
  EXPECT_EQ(lose(), ignored);

  bench.jobs_of(Feedback{.probe = true});
  for (int i = 0; i < 5; ++i) EXPECT_EQ(lose(), believed) << "it was the last to be heard";
  bench.jobs_of(Feedback{.probe = true});
  bench.jobs_of(Feedback{.qp = kOther, .probe = true});
  EXPECT_EQ(lose(), believed);
}

TEST(PathMonitor, SacksWithNothingToSayTakeNoRoom) {
  Bench bench{kNoStalls};
  // Its replies mirror the requests, so the odd audit yields no job.
  bench.connect({.health{.mirror = true}, .healthy = 0xFF});
  bench.mirror_planes = 0xFF;
  bench.takes_jobs = false;
  for (int i = 0; i < 3; ++i) bench.give(Feedback{.probe = true});
  for (int i = 0; i < 20; ++i) bench.give(Feedback{});
  for (int i = 0; i < 20; ++i) bench.give(Feedback{.write = true});
  bench.give(Feedback{.probe = true});
  bench.wait(100);
  bench.takes_jobs = true;
  EXPECT_EQ(bench.jobs().size(), 4U);
}

TEST(PathMonitor, TheFirstJobTakesFiveCyclesAndEachFurtherOneTwo) {
  Bench bench{kNoStalls};
  bench.connect({});
  bench.jobs_of(layout::PathOperation{.qp = kDefaultQp});
  EXPECT_THAT(std::exchange(bench.job_cycles, {}), ElementsAre(bench.order_cycle + 5));
  bench.jobs_of(LossReport{.reprobe = 0b111});
  const std::uint32_t first = bench.job_cycles.at(0);
  EXPECT_THAT(bench.job_cycles, ElementsAre(first, first + 2, first + 4));
}

TEST(PathMonitor, HasNothingToSayAfterAnyPowerUp) {
  for (std::uint32_t seed = 0; seed < 32; ++seed) {
    Bench bench{{.seed = seed}};
    ASSERT_THAT(bench.jobs(), IsEmpty());
  }
}

}  // namespace
}  // namespace mrc::test::path_monitor
