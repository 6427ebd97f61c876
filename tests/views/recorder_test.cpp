// What the report infers from the wire, against what the simulator and the NIC's registers say.
#include "sim/report/recorder.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "sim/report/evidence.hpp"
#include "sim/report/page.hpp"
#include "sim/run/run.hpp"
#include "tests/system/two_hosts.hpp"

namespace mrc::sim {
namespace {

constexpr std::uint64_t kFullFrameBytes = 4096 + 142;

Scenario scenario_of(std::vector<std::string> keys) {
  keys.insert(keys.begin(), "nic.profile=1x100g");
  return parse_scenario("", keys);
}

struct Recorded {
  explicit Recorded(const std::vector<std::string>& keys) : scenario{scenario_of(keys)} {
    Recorder recorder{scenario};
    result = run_scenario(scenario, {.observer = &recorder});
    records = recorder.records();
    EXPECT_TRUE(result.succeeded());
  }

  Scenario scenario;
  Result result;
  Records records;
};

std::uint64_t peak(const Series& series) { return std::ranges::max(series.values); }

MATCHER_P3(IsCable, plane, from, to, "") {
  return arg.plane == static_cast<std::uint32_t>(plane) && arg.from == from && arg.to == to;
}

TEST(Recorder, AnIncastAddsUpAndSurvivesPacking) {
  const Recorded run{{"traffic.pattern=incast", "traffic.senders=4", "traffic.size=128KiB"}};
  EXPECT_EQ(run.records.hosts.at(5).goodput_bytes.at(0).total(), 4 * 128 * 1024);
  std::uint64_t trimmed = 0;
  std::uint64_t from_hosts = 0;
  std::uint64_t deepest = 0;
  for (const auto& [id, link] : run.records.links) {
    trimmed += link.trimmed;
    if (link.ends.from.kind == NodeKind::kHost) from_hosts += link.wire_bytes.total();
    if (!link.queue_bytes.values.empty()) deepest = std::max(deepest, peak(link.queue_bytes));
  }
  EXPECT_GT(trimmed, 0);
  EXPECT_EQ(trimmed, run.result.fabric.packets.trimmed);
  const PlaneLoad& sent = run.result.fabric.planes.at(0);
  EXPECT_EQ(from_hosts, sent.bytes + kWireOverheadBytes * sent.frames);
  EXPECT_LE(deepest, run.scenario.fabric.queue_bytes);
  EXPECT_GT(deepest, run.scenario.fabric.queue_bytes - kFullFrameBytes);

  Recorder other{run.scenario};
  other.merge(pack_records(run.records));
  EXPECT_TRUE(run_page({}, run.scenario, run.result, other.records()) ==
              run_page({}, run.scenario, run.result, run.records));
}

TEST(Recorder, ALoneFlowHasOneRoundTripInFlightAndAccusesNothing) {
  const Recorded run{{"traffic.size=512KiB", "transport.first_psn=0xFFFFF0"}};
  const ConnectionRecord& qp = run.records.hosts.at(0).followed.at(0);
  EXPECT_EQ(qp.peer, 5);
  const auto base_rtt = static_cast<double>(run.scenario.base_rtt);
  EXPECT_NEAR(static_cast<double>(qp.rtt_sum.total()) / static_cast<double>(qp.rtt_samples.total()),
              base_rtt, 0.1 * base_rtt);
  // The default queue is a round trip of bytes, and a SACK waits for five packets.
  const std::uint64_t round_trip = run.scenario.fabric.queue_bytes;
  EXPECT_GT(peak(qp.bytes_in_flight), round_trip);
  EXPECT_LT(peak(qp.bytes_in_flight), round_trip + 6 * kFullFrameBytes);
  ASSERT_EQ(qp.paths.size(), 4);
  for (const PathHistory& path : qp.paths)
    EXPECT_EQ(PathState(peak(path.states)), PathState::kGood);
  EXPECT_TRUE(weigh_evidence(run.scenario, run.records).empty());
}

TEST(Recorder, InferredStatesFollowThoseInTheNicsRegisters) {
  const Scenario scenario = scenario_of({"fault.spine=2", "fault.at=5us", "fault.until=60us"});
  Recorder recorder{scenario};
  Cluster cluster{scenario, {.observer = &recorder}};
  End sender{cluster, 0, 256};
  End receiver{cluster, 5, 256};
  cluster.connect({0, *sender.qp}, {5, *receiver.qp});
  Ev ev{};
  while (sender.qp->query_ev(ev).uplink != 2) ++ev.number;
  cluster.start();
  for (int message = 0; message < 6; ++message) {
    ASSERT_TRUE(sender.qp->post_send({.gather = {sender.slice(End::kBytes)},
                                      .remote_address = receiver.slice(0).address,
                                      .remote_key = receiver.slice(0).key}));
  }

  std::vector<PathState> read;
  std::vector<PathState> inferred;
  while (cluster.now() < 120 * kMicrosecond) {
    const EvState state = sender.qp->query_ev(ev).state;
    read.push_back(state == EvState::kGood      ? PathState::kGood
                   : state == EvState::kSuspect ? PathState::kSuspect
                                                : PathState::kBad);
    cluster.run_for(2 * kMicrosecond);
    const Records records = recorder.records();
    const Series& states = records.hosts.at(0).followed.at(0).paths.at(2).states;
    inferred.push_back(PathState(states.values.back()));
  }
  // The two are a few microseconds apart, so may differ once at each of the three changes.
  EXPECT_LE(std::inner_product(read.begin(), read.end(), inferred.begin(), 0, std::plus{},
                               std::not_equal_to{}),
            3);
  using enum PathState;
  for (std::vector<PathState>* states : {&read, &inferred}) {
    states->erase(std::unique(states->begin(), states->end()), states->end());
    EXPECT_THAT(*states, testing::ElementsAre(kGood, kSuspect, kBad, kGood));
  }
}

TEST(Evidence, OneFlowCannotTellASpinesTwoLinksApart) {
  for (const bool swapped : {false, true}) {
    const Recorded run{{"traffic.size=640KiB", "transport.routing=structured", "fault.leaf=1",
                        "fault.spine=3",
                        swapped ? "transport.swap_entropy=true" : "transport.swap_entropy=false"}};
    const std::vector<Suspicion> found = weigh_evidence(run.scenario, run.records);
    // With the halves swapped, answers take other paths, and those lost make good ones look lossy.
    EXPECT_TRUE(swapped || found.size() == 1);
    ASSERT_EQ(std::ranges::count(found, true, &Suspicion::dead), 1);
    EXPECT_EQ(found[0].writes_lost, run.result.fabric.packets.lost);
    const Node spine{NodeKind::kSpine, 3};
    EXPECT_THAT(found[0].cables,
                testing::UnorderedElementsAre(IsCable(0, Node{NodeKind::kLeaf, 0}, spine),
                                              IsCable(0, Node{NodeKind::kLeaf, 1}, spine)));
  }
}

TEST(Evidence, FindsALossyHostLinkAmongSeveralSenders) {
  const Recorded run{{"traffic.pattern=incast", "traffic.senders=3", "traffic.size=128KiB",
                      "fault.host=9", "fault.rate=25%"}};
  const std::vector<Suspicion> found = weigh_evidence(run.scenario, run.records);
  ASSERT_FALSE(found.empty());
  EXPECT_THAT(found[0].cables,
              testing::ElementsAre(IsCable(0, Node{NodeKind::kHost, 9}, Node{NodeKind::kLeaf, 2})));
}

TEST(Evidence, ReachesTheThirdTier) {
  const Recorded run{{"fabric.pods=2", "fabric.spines=2", "fabric.cores=4", "traffic.dst=15",
                      "traffic.size=1MiB", "fault.core=3"}};
  const std::vector<Suspicion> found = weigh_evidence(run.scenario, run.records);
  ASSERT_EQ(found.size(), 1);
  const Node core{NodeKind::kCore, 3};
  EXPECT_THAT(found[0].cables,
              testing::UnorderedElementsAre(IsCable(0, Node{NodeKind::kSpine, 1}, core),
                                            IsCable(0, Node{NodeKind::kSpine, 3}, core)));
}

}  // namespace
}  // namespace mrc::sim
