// All-to-all, the ring and matrices, through the RTL.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>

#include "sim/run/run.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using Settings = std::vector<std::string>;

Scenario on_four_hosts(Settings settings) {
  settings.insert(settings.begin(), {"nic.profile=1x100g", "fabric.leaves=2",
                                     "fabric.hosts_per_leaf=2", "fabric.spines=2"});
  return parse_scenario("", settings);
}

Result deliver(const Settings& settings, const ClusterOptions& options = {}) {
  const Scenario scenario = on_four_hosts(settings);
  Result result = run_scenario(scenario, options);
  EXPECT_TRUE(result.succeeded()) << summarize(scenario, result);
  return result;
}

TEST(AllToAll, DeliversEachByteOnceInSpiteOfLoss) {
  const Result result = deliver({"traffic.pattern=all-to-all", "traffic.size=9001",
                                 "traffic.count=2", "traffic.immediate=true", "fault.rate=10%"});
  EXPECT_EQ(result.flows.size(), 12);
  EXPECT_GT(result.fabric.packets.resent, 0);
  const std::vector<uint64_t>& series = result.goodput_series.bytes();
  EXPECT_EQ(std::reduce(series.begin(), series.end()), 12 * 2 * 9001);
}

TEST(AllToAll, OpensTheNextFlowTheMomentThatOneCompletes) {
  const Result result =
      deliver({"traffic.pattern=all-to-all", "traffic.size=5000", "traffic.open=2"});
  for (size_t first = 0; first < result.flows.size(); first += 3) {
    const FlowResult* own = &result.flows[first];
    EXPECT_EQ(own[1].start, 0);
    EXPECT_EQ(own[2].start, std::min(own[0].finish, own[1].finish));
    EXPECT_EQ(own[2].dst, (own[2].src + 3) % 4);
  }
}

TEST(RingAllReduce, SumsVectorsOfAnyLength) {
  for (const int bytes : {0, 4, 20'012}) {
    const Result result =
        deliver({"traffic.pattern=ring-allreduce", fmt::format("traffic.size={}", bytes)});
    ASSERT_EQ(result.flows.size(), 24);
    const std::vector<uint64_t>& series = result.goodput_series.bytes();
    EXPECT_EQ(std::reduce(series.begin(), series.end()), 6 * bytes);
  }
}

TEST(RingAllReduce, SumsUnderLossBesideOtherTraffic) {
  const Result result =
      deliver({"traffic.0.pattern=write", "traffic.1.pattern=ring-allreduce",
               "traffic.2.pattern=all-to-all", "traffic.size=20000", "fault.rate=10%"});
  EXPECT_GT(result.fabric.packets.resent, 0);
}

TEST(RingAllReduce, SumsBetweenTwoSmallNics) {
  const Result result = deliver({"nic.profile=2x1g", "fabric.hosts_per_leaf=1",
                                 "traffic.pattern=ring-allreduce", "traffic.size=1004"});
  EXPECT_EQ(result.flows.size(), 4);
}

class MatrixRun : public InScratchFolder {
 protected:
  [[nodiscard]] Settings matrix(std::string_view text, Settings settings = {}) const {
    write("m.cm", text);
    settings.insert(settings.end(),
                    {"traffic.pattern=matrix", "traffic.file=" + path("m.cm").string()});
    return settings;
  }
};

constexpr std::string_view kEveryTrigger = R"(Nodes 4
  Connections 7
  Triggers 3
  0->2 id 10 start 0 size 5000 send_done_trigger 1 recv_done_trigger 2
  0->2 id 11 trigger 1 size 100 send_done_trigger 3
  1->3 id 12 trigger 1 size 0 send_done_trigger 3
  2->0 id 13 trigger 2 size 1
  3->1 id 14 trigger 3 size 1
  2->1 id 15 trigger 3 size 1
  3->0 id 16 start 1.5 size 1
  trigger id 1 oneshot
  trigger id 2 oneshot
  trigger id 3 multishot)";

TEST_F(MatrixRun, OnlyTriggersThatCrossHostsTakeTime) {
  const Result result = deliver(matrix(kEveryTrigger));
  const std::vector<FlowResult>& flows = result.flows;
  const auto finish = [&](size_t flow) { return flows.at(flow).finish.value_or(0); };
  EXPECT_EQ(result.trigger_latency, 500 * kNanosecond);
  EXPECT_EQ(flows[1].start, finish(0));
  EXPECT_EQ(flows[2].start, finish(0) + result.trigger_latency);
  EXPECT_GT(flows[3].start, 0);
  EXPECT_LT(flows[3].start, finish(0));
  EXPECT_EQ(flows[4].start, std::min(finish(1), finish(2)) + result.trigger_latency);
  EXPECT_EQ(flows[5].start, std::max(finish(1), finish(2)) + result.trigger_latency);
  EXPECT_EQ(flows[6].start, 1500 * kNanosecond);
  EXPECT_EQ(flows[6].id, 16);
}

TEST_F(MatrixRun, TheResultDoesNotDependOnHowHostsAreClocked) {
  Result apart = deliver(matrix(kEveryTrigger));
  Result together = deliver(matrix(kEveryTrigger), {.skip_idle = false, .lockstep = true});
  apart.simulator = together.simulator = {};
  EXPECT_EQ(to_json(apart), to_json(together));
}

TEST_F(MatrixRun, WaitingCostsNoCycles) {
  const auto cycles = [&](int start) {
    return deliver(matrix(fmt::format(R"(Nodes 4
      Connections 2
      Triggers 1
      0->2 start {} size 1 send_done_trigger 1
      1->3 trigger 1 size 1
      trigger id 1 oneshot)",
                                      start)))
        .simulator.nic_cycles;
  };
  EXPECT_EQ(cycles(128), cycles(128'000));
}

TEST_F(MatrixRun, AQpTakesMoreFlowsThanItsRingsHold) {
  std::string text = "Nodes 4\nConnections 1100\n";
  for (int flow = 0; flow < 1100; ++flow) text += "0->2 start 0 size 3\n";
  EXPECT_EQ(deliver(matrix(text, {"traffic.immediate=true"})).fabric.packets.data, 1100);
}

TEST_F(MatrixRun, AFailedFlowLeavesThoseThatWaitForItUnstarted) {
  const Result result =
      run_scenario(on_four_hosts(matrix(kEveryTrigger, {"transport.retries=1", "fault.host=2"})));
  const auto status = [](const auto& matcher) { return Field(&FlowResult::status, matcher); };
  const auto never = status("never started");
  EXPECT_THAT(result.flows, ElementsAre(status(HasSubstr("RETRY_EXC_ERR")), never, never, never,
                                        never, never, status("ok")));
  EXPECT_THAT(result.stuck, ElementsAre());
  EXPECT_THAT(result.violations, ElementsAre());
}

TEST_F(MatrixRun, FlowsThatNeverFinishAreReported) {
  const Result result =
      run_scenario(on_four_hosts({"traffic.pattern=all-to-all", "traffic.size=1",
                                  "fault.kind=blackhole", "run.no_progress=50us"}));
  EXPECT_THAT(result.flows, Each(Field(&FlowResult::status, "unfinished")));
  EXPECT_THAT(result.stuck, testing::Contains("flow 11: 0 of 1 messages completed, 0 receives"));
}

}  // namespace
}  // namespace mrc::sim
