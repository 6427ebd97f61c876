// The links that the evidence points to, against the faults that the scenario set.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "sim/report/evidence/evidence.hpp"
#include "sim/report/names.hpp"
#include "sim/run/run.hpp"

namespace mrc::sim {
namespace {

using Keys = std::vector<std::string>;
using Names = std::vector<std::string>;

Result run_with(Keys keys, const Keys& more = {}) {
  keys.insert(keys.begin(), "nic.profile=1x100g");
  keys.insert(keys.end(), more.begin(), more.end());
  Result result = run_scenario(parse_scenario("", keys));
  EXPECT_TRUE(result.succeeded()) << testing::PrintToString(keys);
  return result;
}

/// A line for each suspicion, with its cables in order.
Names named(const std::vector<Suspicion>& suspicions) {
  Names lines;
  for (Suspicion suspicion : suspicions) {
    std::ranges::sort(suspicion.cables, {}, &LinkEnds::id);
    std::string& line = lines.emplace_back();
    for (const LinkEnds& cable : suspicion.cables) {
      line += (line.empty() ? "" : " or ") + link_name(cable, "-");
    }
  }
  std::ranges::sort(lines);
  return lines;
}

const Keys kIncast{"fabric.hosts_per_leaf=2", "traffic.senders=6", "traffic.dst=0",
                   "traffic.size=128KiB"};

TEST(Suspects, CongestionAccusesNoLink) {
  const Result trimming = run_with(kIncast);
  EXPECT_GT(trimming.fabric.packets.trimmed, 0);
  EXPECT_EQ(named(trimming.suspects), Names{});
  for (const Keys& keys :
       {Keys{"fabric.trimming=false"},
        {"fabric.trimming=false", "nic.profile=2x1g", "traffic.size=16KiB", "fabric.queue=5KB",
         "transport.routing=structured"},
        {"fabric.trimming=false", "traffic.size=100", "traffic.count=100", "fabric.queue=5KB"}}) {
    const Result dropping = run_with(kIncast, keys);
    EXPECT_GT(dropping.fabric.packets.lost, 0);
    EXPECT_EQ(named(dropping.suspects), Names{});
  }
}

TEST(Suspects, OneFaultyLinkIsNamedAloneThoughQueuesDropToo) {
  for (const Keys& fault :
       {Keys{"fault.kind=down", "fault.at=2us", "fault.until=8us", "fault.every=20us"},
        {"fault.at=2us", "fault.until=8us", "fault.every=20us"},
        {"fault.rate=30%"},
        {"fault.kind=corrupt", "fault.rate=30%"},
        {"fault.kind=blackhole", "transport.routing=structured", "transport.swap_entropy=true"}}) {
    Keys keys{"fabric.trimming=false", "fault.leaf=2", "fault.spine=1"};
    keys.insert(keys.end(), fault.begin(), fault.end());
    EXPECT_EQ(named(run_with(kIncast, keys).suspects), Names{"plane 0, leaf 2 - spine 1"})
        << fault.front();
  }
}

TEST(Suspects, ALossyHostLinkIsToldFromTheUplinksBehindIt) {
  const Result result = run_with(kIncast, {"fault.host=5", "fault.rate=25%"});
  EXPECT_EQ(named(result.suspects), Names{"plane 0, host 5 - leaf 2"});
  const auto json = nlohmann::json::parse(to_json(result)).at("suspects");
  ASSERT_EQ(json.size(), 1);
  EXPECT_EQ(json[0].at("plane"), 0);
  EXPECT_EQ(json[0].at("host"), 5);
  EXPECT_EQ(json[0].at("leaf"), 2);
  EXPECT_FALSE(json[0].contains("spine"));
  EXPECT_EQ(json[0].at("looks"), "lossy");
}

TEST(Suspects, OneFlowTellsASpinesTwoLinksApartOnlyByTheirSignal) {
  const Keys fault{"traffic.size=256KiB", "fault.leaf=1", "fault.spine=3"};
  const Result silent = run_with(fault);
  EXPECT_EQ(named(silent.suspects),
            Names{"plane 0, leaf 0 - spine 3 or plane 0, leaf 1 - spine 3"});
  EXPECT_EQ(silent.suspects.at(0).missing, silent.fabric.packets.lost + silent.fabric.control_lost);
  EXPECT_EQ(silent.suspects.at(0).symptom, Suspicion::Symptom::kDead);
  EXPECT_EQ(named(run_with(fault, {"fault.kind=down"}).suspects),
            Names{"plane 0, leaf 1 - spine 3"});
}

TEST(Suspects, ADeadLinkMakesNoOtherLookLossyWhicheverHalfOfAnEvIsOnTop) {
  for (const std::string swapped : {"false", "true"}) {
    const Result result =
        run_with({"traffic.size=640KiB", "transport.routing=structured",
                  "transport.swap_entropy=" + swapped, "fault.leaf=1", "fault.spine=3"});
    EXPECT_EQ(named(result.suspects),
              Names{"plane 0, leaf 0 - spine 3 or plane 0, leaf 1 - spine 3"})
        << swapped;
  }
}

TEST(Suspects, APortWithNoSignalIsNamedThoughItLostNothing) {
  const Result result = run_with({"nic.profile=2x1g", "traffic.size=4KiB", "fault.kind=down",
                                  "fault.host=0", "fault.plane=1"});
  EXPECT_EQ(named(result.suspects), Names{"plane 1, host 0 - leaf 0"});
}

TEST(Suspects, ADeadSpineAccusesOnlyItsOwnLinks) {
  const Result result = run_with({"traffic.pattern=permutation", "fabric.hosts_per_leaf=2",
                                  "traffic.size=128KiB", "fault.spine=0", "fault.at=4us"});
  EXPECT_GE(result.suspects.size(), 2);
  for (const Suspicion& suspicion : result.suspects) {
    for (const LinkEnds& cable : suspicion.cables) {
      EXPECT_EQ(cable.to, (Node{NodeKind::kSpine, 0})) << link_name(cable, "-");
    }
  }
}

TEST(Suspects, ReachTheThirdTier) {
  const Result result = run_with({"fabric.pods=2", "fabric.spines=2", "fabric.cores=4",
                                  "traffic.dst=15", "traffic.size=512KiB", "fault.core=3"});
  EXPECT_EQ(named(result.suspects),
            Names{"plane 0, spine 1 - core 3 or plane 0, spine 3 - core 3"});
}

/// Hosts 1 to 3, each on its own leaf, spray a frame a microsecond to host 0 over four spines.
Names weigh(const std::function<bool(std::uint32_t host, std::uint32_t spine, Time)>& lost,
            Time first_host_stops = kNever) {
  Evidence evidence;
  for (std::uint32_t turn = 0; turn < 160; ++turn) {
    const Time time = turn * kMicrosecond;
    for (std::uint32_t host = time < first_host_stops ? 1 : 2; host <= 3; ++host) {
      const Node spine{NodeKind::kSpine, turn % 4};
      SentFrame frame{time, host};
      for (const std::uint32_t end : {host, 0U}) {
        frame.cables.push_back({0, {NodeKind::kHost, end}, {NodeKind::kLeaf, end}});
        frame.cables.push_back({0, {NodeKind::kLeaf, end}, spine});
      }
      for (const LinkEnds& cable : frame.cables) evidence.traffic[cable.id()].add(time, 1);
      if (lost(host, spine.index, time)) evidence.missing.push_back(frame);
    }
  }
  return named(weigh_evidence(evidence));
}

TEST(Evidence, TwoDeadUplinksAreNotTakenForOneLossyHostLink) {
  EXPECT_EQ(weigh([](auto host, auto spine, Time) { return host == 2 && spine < 2; }),
            (Names{"plane 0, leaf 2 - spine 0", "plane 0, leaf 2 - spine 1"}));
}

TEST(Evidence, OneLossyLinkIsNotTakenForSeveral) {
  EXPECT_EQ(weigh([](auto host, auto, Time time) { return (time / kMicrosecond + host) % 7 == 0; }),
            Names{"plane 0, host 0 - leaf 0"});
}

TEST(Evidence, FramesFromBeforeAFaultDoNotClearALink) {
  constexpr Time kOnset = 100 * kMicrosecond;
  const auto late = [](auto, auto spine, Time time) { return spine == 1 && time > kOnset; };
  EXPECT_EQ(weigh(late, kOnset), Names{"plane 0, leaf 0 - spine 1"});
}

TEST(Evidence, OneMissingFrameLeavesItsWholeRouteInDoubt) {
  EXPECT_EQ(weigh([](auto host, auto, Time time) { return host == 3 && time == 0; }),
            Names{"plane 0, host 0 - leaf 0 or plane 0, host 3 - leaf 3 or "
                  "plane 0, leaf 0 - spine 0 or plane 0, leaf 3 - spine 0"});
}

TEST(PacketCounts, AWritePostedWhileItsPortIsDownIsDataOnce) {
  for (const auto& [size, packets] : {std::pair{"100", 1U}, {"40KiB", 10U}}) {
    const Result result = run_with({std::string{"traffic.size="} + size, "fault.kind=down",
                                    "fault.host=0", "fault.until=20us"});
    EXPECT_EQ(result.fabric.packets.data, packets);
    EXPECT_EQ(result.fabric.packets.data + result.fabric.packets.resent,
              result.fabric.planes.at(0).write_packets);
  }
}

}  // namespace
}  // namespace mrc::sim
