// Three tiers, and jobs on chosen hosts.
#include <gmock/gmock.h>

#include <set>

#include "sim/scenario/matrix.hpp"
#include "sim/scenario/scenario.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pair;
using Settings = std::vector<std::string>;

constexpr std::string_view kTwoPods = "nic.profile = '1x100g'\nfabric.pods = 2";
constexpr std::string_view kFull = "fabric = {leaves = 512, hosts_per_leaf = 256, spines = 256}";

std::string shape_refusal(std::string_view text, const Settings& settings) {
  try {
    parse_scenario(text, settings);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

std::vector<std::pair<uint32_t, uint32_t>> pairs_of(const Scenario& scenario) {
  std::vector<std::pair<uint32_t, uint32_t>> pairs;
  pairs.reserve(scenario.flows.size());
  for (const Flow& flow : scenario.flows) pairs.emplace_back(flow.src, flow.dst);
  return pairs;
}

TEST(Pods, AddTwoLinksToTheBaseRttAndHaveFullBandwidthByDefault) {
  const Scenario three = parse_scenario(kTwoPods);
  const Scenario two = parse_scenario(kTwoPods, {"fabric.pods=1"});
  EXPECT_EQ(three.fabric.cores, 8);
  EXPECT_EQ(three.base_rtt - two.base_rtt, 2 * (1000 * kNanosecond + (4262 + 178) * 80));
  EXPECT_EQ(three.ideal, two.ideal) << "the default write stays in its pod";
}

TEST(Pods, TheIdealCountsTheLinksBetweenThem) {
  constexpr Time kFullFrame = 4262 * 80;
  // Every host of the first pod writes 1,024 packets to the second.
  const auto wire_time_with = [](Settings settings) {
    for (int host = 0; host < 8; ++host) {
      const std::string entry = "traffic." + std::to_string(host);
      settings.push_back(entry + ".src=" + std::to_string(host));
      settings.push_back(entry + ".dst=" + std::to_string(host + 8));
    }
    const Scenario scenario = parse_scenario(kTwoPods, settings);
    return scenario.ideal - scenario.base_rtt + kFullFrame;
  };
  constexpr Time kAll = kFullFrame * 8 * 1024;
  EXPECT_EQ(wire_time_with({}), kAll / 8);
  EXPECT_EQ(wire_time_with({"fabric.cores=4"}), kAll / 4);
  EXPECT_EQ(wire_time_with({"fault.core=5"}), (kAll + 3) / 7);
  EXPECT_EQ(wire_time_with({"fault.core=5", "fault.spine=5"}), (kAll + 3) / 7);
  EXPECT_EQ(wire_time_with({"fault.spine=6"}), (kAll + 3) / 6);
  EXPECT_EQ(wire_time_with({"fault.spine=6", "fault.leaf=2"}), (kAll + 3) / 6);
}

TEST(Pods, ShapesAndLinksThatCannotExistAreRefused) {
  for (const auto& [settings, cause] : std::vector<std::pair<Settings, std::string>>{
           {{"fabric.pods=3"}, "share the 4 leaves equally"},
           {{"fabric.cores=6"}, "a multiple of a pod's 4 spines"},
           {{"fabric.leaves=2048"}, "the limit is 2048"},
           {{"fault.core=8"}, "the cores are 0 to 7"},
           {{"fault.spine=8"}, "the spines are 0 to 7"},
           {{"fault.core=0", "fabric.pods=1"}, "has no cores"},
           {{"fault.core=0", "fault.leaf=0"}, "no link joins"},
           {{"fault.spine=3", "fault.leaf=2"}, "spines 4 to 7"},
           {{"fault.spine=4", "fault.core=6"}, "goes to spine 6"}}) {
    EXPECT_THAT(shape_refusal(kTwoPods, settings), HasSubstr(cause));
  }
}

TEST(Placement, PatternsUseTheListedHostsInOrder) {
  const auto pairs = [](const std::string& pattern) {
    return pairs_of(
        parse_scenario(kFull, {"traffic.hosts=131071, 5-6", "traffic.pattern=" + pattern}));
  };
  EXPECT_THAT(pairs("incast"), ElementsAre(Pair(5, 131071), Pair(6, 131071)));
  EXPECT_THAT(pairs("all-to-all"), ElementsAre(Pair(131071, 5), Pair(131071, 6), Pair(5, 6),
                                               Pair(5, 131071), Pair(6, 131071), Pair(6, 5)));
  auto ring = pairs("ring-allreduce");
  EXPECT_EQ(ring.size(), 12);
  ring.resize(3);
  EXPECT_THAT(ring, ElementsAre(Pair(131071, 5), Pair(5, 6), Pair(6, 131071)));

  Scenario matrix;
  const std::vector<uint32_t> hosts{9, 3};
  add_matrix("Nodes 2\nConnections 1\n1->0 start 0 size 1", "m.cm", {}, matrix, hosts);
  EXPECT_THAT(pairs_of(matrix), ElementsAre(Pair(3, 9)));
  EXPECT_THROW(add_matrix("Nodes 3", "m.cm", {}, matrix, hosts), InputError);
}

TEST(Placement, APermutationCrossesLeavesWheneverItCan) {
  for (int seed = 0; seed < 20; ++seed) {
    for (const auto& [hosts, apart] :
         {std::pair{"0-2,300,9000,9001", 256U}, {"0-3,300,9000", 1U}}) {
      const Scenario scenario = parse_scenario(
          kFull, {"traffic.pattern=permutation", std::string{"traffic.hosts="} + hosts,
                  "seed=" + std::to_string(seed)});
      std::set<uint32_t> senders;
      std::set<uint32_t> receivers;
      for (const Flow& flow : scenario.flows) {
        EXPECT_NE(flow.src / apart, flow.dst / apart);
        senders.insert(flow.src);
        receivers.insert(flow.dst);
      }
      EXPECT_EQ(senders.size(), 6);
      EXPECT_EQ(senders, receivers);
    }
  }
}

TEST(Placement, BadListsAreRefused) {
  for (const auto& [hosts, cause] : {std::pair{"1,2,1", "1 comes twice"},
                                     {"0-131071", "the limit is 16384"},
                                     {"7-3", "expected numbers"},
                                     {"-3", "expected numbers"},
                                     {"[]", "expected numbers"},
                                     {"4", "two hosts or more"},
                                     {"0,16", "the hosts are 0 to 15"}}) {
    EXPECT_THAT(
        shape_refusal("traffic.pattern = 'permutation'", {std::string{"traffic.hosts="} + hosts}),
        HasSubstr(cause));
  }
}

}  // namespace
}  // namespace mrc::sim
