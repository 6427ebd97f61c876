// What the report infers from the wire, against what the simulator and the NIC's registers say.
#include "sim/report/page/recorder.hpp"

#include <gmock/gmock.h>

#include <numeric>

#include "sim/report/page/page.hpp"
#include "sim/report/page/path_watch.hpp"
#include "sim/run/run.hpp"
#include "tests/sim/run/two_hosts.hpp"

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

TEST(Recorder, ALoneFlowHasOneRoundTripInFlight) {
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

/// The most intervals in a row for which a path is drawn as good, as a share of the run, while
/// its link from the leaf carries no more than probes.
double longest_good_and_idle(const Recorded& run, const PathHistory& path) {
  const LinkEnds uplink{path.plane, {NodeKind::kLeaf, 0}, {NodeKind::kSpine, path.uplink}};
  const Series& load = run.records.links.at(uplink.id()).wire_bytes;
  const Series& states = path.states;
  const auto capacity =
      static_cast<std::uint64_t>(load.interval * run.scenario.profile.port_mbps / 8'000'000);
  Time longest = 0;
  Time stretch = 0;
  for (Time time = 0; time < run.result.completion; time += load.interval) {
    const auto at = [time](const Series& series) {
      const auto index = static_cast<std::size_t>(time / series.interval);
      return index < series.values.size() ? series.values[index] : 0;
    };
    const bool idle = at(load) < std::min(kFullFrameBytes / 8, capacity / 2);
    stretch = idle && PathState(at(states)) == PathState::kGood ? stretch + load.interval : 0;
    longest = std::max(longest, stretch);
  }
  return static_cast<double>(longest) / static_cast<double>(run.result.completion);
}

TEST(Recorder, APathThatTheNicDoesNotUseIsNotDrawnAsGood) {
  const std::vector<std::string> port_down{
      "nic.profile=2x1g", "traffic.size=128KiB", "transport.mtu=1024", "fault.kind=down",
      "fault.host=0",     "fault.plane=1",       "fault.at=200us"};
  for (const std::vector<std::string>& keys :
       {{"traffic.size=3MiB", "fault.spine=2", "fault.rate=20%"},
        {"traffic.size=2MiB", "fault.spine=2", "fault.rate=50%", "seed=2"},
        port_down}) {
    const Recorded run{keys};
    for (const PathHistory& path : run.records.hosts.at(0).followed.at(0).paths) {
      EXPECT_LT(longest_good_and_idle(run, path), 0.15) << keys[2] << ", uplink " << path.uplink;
      if (path.plane == 0 && path.uplink != 2) {
        EXPECT_GT(std::ranges::count(path.states.values, std::uint64_t{1}),
                  0.8 * static_cast<double>(path.states.values.size()));
      }
    }
  }
}

TEST(Recorder, ProbesThatOnlyAskForThePeersStateCondemnNoPath) {
  const Recorded run{{"traffic.pattern=incast", "traffic.senders=4", "traffic.size=100",
                      "traffic.count=150", "fabric.queue=5KB", "fabric.priority_queue=1MB"}};
  EXPECT_EQ(run.result.fabric.control_lost, 0);
  for (const auto& [index, host] : run.records.hosts) EXPECT_EQ(host.bad_ns.total(), 0) << index;
}

TEST(PathWatch, AnEvThatAnswersAndIsStillProbedHadBeenGivenUp) {
  HostRecord host;
  PathWatch watch{host, true};
  Time now = 0;
  const auto later = [&] { return now += kMicrosecond; };
  for (const std::uint32_t ev : {0, 1, 2}) {
    watch.discover(ev, 0, ev, now);
    watch.wrote(ev, now);
  }
  watch.probed(2, true, true, later());
  for (int round = 0; round < 3; ++round) {
    watch.answered(2, later());
    later();
    for (const std::uint32_t ev : {0, 1, 0, 1}) watch.wrote(ev, now);
    watch.probed(2, false, true, later());
  }
  const Series states = watch.report(host, now).at(2).states;
  const auto state_at = [&](Time time) { return PathState(states.values[time / states.interval]); };
  EXPECT_EQ(state_at(1500 * kNanosecond), PathState::kSuspect);
  for (Time time = 2 * kMicrosecond; time < now; time += kMicrosecond) {
    EXPECT_EQ(state_at(time), PathState::kBad) << time;
  }
}

}  // namespace
}  // namespace mrc::sim
