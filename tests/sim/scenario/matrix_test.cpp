// Connection matrices, the collectives, and the ideals of flows that wait for others.
#include "sim/scenario/matrix.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>

#include "sim/scenario/text.hpp"
#include "sim/scenario/timing.hpp"

namespace mrc::sim {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Scenario read_matrix(std::string_view text) {
  Scenario scenario;
  add_matrix(text, "m.cm", {}, scenario);
  return scenario;
}

std::string matrix_refusal(std::string_view text) {
  try {
    read_matrix(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Matrix, TakesAnySpacingOrderAndComments) {
  const Scenario scenario = read_matrix(
      "\xEF\xBB\xBFNodes\t16 # all\r\n\r\nTriggers 1\r\nSeed 3\r\nconnections  3\r\nFailures 0\r\n"
      "trigger count 2 barrier id 9\r\n# body\r\n"
      "  0 -> 5\tsize 5000000000 start 40.9 id 4 send_done_trigger 9 prio 3 msg 1\r\n"
      "0->5 msg start 1e3 id 4 size 0 recv_done_trigger 9#end\r"
      "5->12 trigger 9 size\u00a01");
  const std::vector<Flow>& flows = scenario.flows;
  ASSERT_EQ(flows.size(), 3);
  EXPECT_EQ(flows[0].size, 5'000'000'000);
  EXPECT_EQ(flows[0].start, 40'900 * kNanosecond);
  EXPECT_EQ(flows[1].start, kMillisecond);
  EXPECT_EQ(flows[1].shown_id(), 4);
  EXPECT_TRUE(flows[1].immediate);
  EXPECT_EQ(flows[2].shown_id(), 1'000'000'001);
  EXPECT_EQ(scenario.triggers.at(0).count, 2);
  EXPECT_THAT(scenario.triggers.at(0).targets, ElementsAre(2));
  EXPECT_THAT(scenario.warnings, ElementsAre(HasSubstr("m.cm:4:")));
}

TEST(Matrix, RefusesWithTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> bodies{
      {"0->4 start 0 size 1", "3: host 4 is out of range"},
      {"1->1 start 0 size 1", "3: host 1 sends to itself"},
      {std::string{"0\0-\0", 4}, "3: this is not ASCII or UTF-8"},
      {"0->1 start 0", "3: the flow has no size"},
      {"0->1 start 0 size 2e6", "3: size: expected a number"},
      {"0->1 start 0 size -1", "3: size: expected a number"},
      {"0->1 start 0 size", "3: size: expected a number"},
      {"0->1 start nan size 1", "3: start: expected microseconds"},
      {"0->1 size 1", "3: a flow needs either start or trigger"},
      {"0->1 size 1 start 0 size 2", "3: size is given twice"},
      {"0->1 size 1 start 0 id 0", "3: id must be at least 1"},
      {"0->1 size 1 start 0 colour 2", "3: unknown attribute"},
      {"0->1 size 1 start 0 id 2\n0->1 size 1 start 0 id 2", "4: line 3 has id 2 too"},
      {"0->1 size 1 trigger 5", "3: trigger 5 is not defined"},
      {"", "2: Connections is 1, but the file has 0"},
      {"0->1 size 1 start 0\nTriggers 0", "4: expected SRC->DST"},
      {"0->1 size 1 start 0\ntrigger id 1 oneshot", "1: the header needs \"Triggers 1\""},
      {"trigger id 1 barrier", "3: a barrier needs a count"},
      {"trigger id 1", "3: a trigger is one of"},
      {"trigger id 1 oneshot\ntrigger id 1 multishot", "4: line 3 has defined"},
      {"Triggers 1\n0->1 size 1 start 0 send_done_trigger 1\ntrigger id 1 oneshot",
       "5: trigger 1 fires, but no flow"},
      {"Triggers 1\n0->1 size 1 start 0 send_done_trigger 1 recv_done_trigger 1\ntrigger id 1 "
       "oneshot",
       "5: trigger 1 is activated 2 times"},
      {"failure switch_type AGG switch_id 0 link_id 0", "3: failure lines"}};
  for (const auto& [body, cause] : bodies) {
    EXPECT_THAT(matrix_refusal("Nodes 4\nConnections 1\n" + body), HasSubstr("m.cm:" + cause));
  }
  EXPECT_THAT(matrix_refusal(""), HasSubstr("m.cm:1: the header has no Nodes"));
  EXPECT_THAT(matrix_refusal("\nNodes 17"),
              HasSubstr("m.cm:2: Nodes is 17, and the fabric has 16"));
}

TEST(Collectives, AnAllToAllNeedsOneQpForEachPeer) {
  const Scenario scenario = parse_scenario("", {"traffic.pattern=all-to-all", "nic.profile=2x1g"});
  EXPECT_EQ(scenario.flows.size(), 16 * 15);
  EXPECT_EQ(scenario.transport.window, 128);
}

TEST(Collectives, ARingCrossesASpineAtEveryHopAndItsStepsAddUp) {
  const Scenario ring = parse_scenario("", {"traffic.pattern=ring-allreduce", "traffic.size=8MB"});
  ASSERT_EQ(ring.flows.size(), 30 * 16);
  for (const Flow& flow : ring.flows) {
    EXPECT_NE(ring.fabric.leaf_of(flow.src), ring.fabric.leaf_of(flow.dst));
  }
  EXPECT_EQ(ring.ideal,
            30 * parse_scenario("", {"traffic.size=500KB", "traffic.immediate=true"}).ideal);
}

TEST(Collectives, OneOpenFlowMakesAChain) {
  const Scenario serial = parse_scenario(
      "", {"traffic.pattern=all-to-all", "traffic.open=1", "fabric.hosts_per_leaf=1"});
  EXPECT_EQ(serial.ideal, 3 * parse_scenario("", {}).ideal);
}

// The table gives htsim's wire time and ideal. Their difference is some idle round trips, each less
// a packet. Both parts are scaled here from htsim's packets and round trip to ours.
TEST(ReferenceMatrices, LoadAndHaveTheTabulatedIdeals) {
  const char* root = std::getenv("MRC_REFERENCE_DIR");
  if (root == nullptr) GTEST_SKIP() << "MRC_REFERENCE_DIR is not set";
  const std::filesystem::path folder = std::filesystem::path{root} / "reference";
  const std::string table = read_text(folder / "README.md", 1 << 20);
  int checked = 0;
  for (const auto& file : std::filesystem::directory_iterator{folder}) {
    if (file.path().extension() != ".cm") continue;
    const std::string name = file.path().stem();
    const size_t row = table.find(fmt::format("| `{}` | healthy |", name));
    ASSERT_NE(row, std::string::npos) << name;
    const auto cells = split(std::string_view{table}.substr(row, 200), '|');
    const double wire = std::stod(std::string{cells.at(3)});
    const double tail = std::stod(std::string{cells.at(4)}) - wire;

    const bool large = name.find("_128n") != std::string::npos;
    const bool small = name.find("_16n") != std::string::npos;
    const Scenario scenario =
        parse_scenario("", {"nic.profile=1x100g", "fabric.link_latency=1us",
                            "traffic.pattern=matrix", "traffic.file=" + file.path().string(),
                            fmt::format("fabric.leaves={}", large ? 16 : (small ? 4 : 8)),
                            fmt::format("fabric.hosts_per_leaf={}", large ? 8 : 4),
                            fmt::format("fabric.spines={}", large ? 8 : 4)});
    const uint32_t frame = full_frame_bytes(scenario.transport);
    const bool across_spine = tail > 5;
    const Time our_tail =
        idle_round_trip(scenario, frame, across_spine) - wire_time(frame, 100'000);
    const double expected =
        wire * kMicrosecond * (frame + kWireOverheadBytes) / 4160 +
        std::round(tail / (across_spine ? 9.02 : 4.34)) * static_cast<double>(our_tail);
    EXPECT_NEAR(static_cast<double>(scenario.ideal) / expected, 1, 0.001) << name;
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace mrc::sim
