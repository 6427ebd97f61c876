#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "sim/report/result.hpp"

namespace mrc::sim {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

class Report : public ::testing::Test {
 protected:
  /// Flow i of 200 starts at 10 us and takes i + 1 us.
  Report() {
    for (FlowResult& flow : result_.flows) {
      flow.status = "ok";
      flow.finish = flow.start + static_cast<Time>(flow.id + 1) * kMicrosecond;
    }
    result_.verified = true;
    result_.completion = 210 * kMicrosecond;
    result_.fabric = {.packets = {.data = 9, .resent = 3, .trimmed = 2, .lost = 1},
                      .planes = {{.bytes = 300}, {.bytes = 100}},
                      .faults = {{.at = 20 * kMicrosecond, .last_data_lost = 25'000'400}}};
  }

  const Scenario scenario_ =
      parse_scenario("", {"traffic.pattern=permutation", "fabric.leaves=50", "traffic.size=500KB",
                          "traffic.count=2", "traffic.start=10us", "fault.at=20us"});
  Result result_ = make_result(scenario_);
};

TEST_F(Report, JsonHasTheDocumentedFields) {
  result_.counters = {{"tx_data", 9}};
  const auto json = nlohmann::json::parse(to_json(result_));
  EXPECT_EQ(json.at("format"), 1);
  EXPECT_EQ(json.at("verified"), true);
  EXPECT_EQ(json.at("completion_ns"), 210'000);
  EXPECT_EQ(json.at("base_rtt_ns"), 6317);
  EXPECT_NEAR(json.at("ideal_ns").get<double>(), static_cast<double>(scenario_.ideal) / 1000, 0.5);
  EXPECT_DOUBLE_EQ(json.at("goodput_gbps"), 8000);
  EXPECT_DOUBLE_EQ(json.at("messages_per_s"), 2e6);
  EXPECT_EQ(json.at("flow_time_ns").dump(), R"({"p100":200000,"p50":100000,"p99":198000})");
  EXPECT_EQ(json.at("flows").at(3), (nlohmann::json{{"id", 3},
                                                    {"src", 3},
                                                    {"dst", scenario_.flows[3].dst},
                                                    {"bytes", 1'000'000},
                                                    {"messages", 2},
                                                    {"start_ns", 10'000},
                                                    {"finish_ns", 14'000},
                                                    {"status", "ok"}}));
  EXPECT_EQ(json.at("packets").at("trimmed"), 2);
  EXPECT_EQ(json.at("faults").dump(),
            R"([{"at_ns":20000,"first_reuse_ns":null,"last_data_lost_ns":25000,)"
            R"("last_onset_ns":20000}])");
  EXPECT_EQ(json.at("suspects").dump(), "[]");
  EXPECT_EQ(json.at("interrupted"), false);
  EXPECT_EQ(json.at("counters").at("tx_data"), 9);
  EXPECT_EQ(json.at("simulator").size(), 3);
  EXPECT_FALSE(json.contains("receives"));
}

TEST_F(Report, ResendsAreGivenByCauseAndDropsByKind) {
  EXPECT_THAT(summarize(scenario_, result_), HasSubstr("NIC drops   none\n"));
  result_.counters = {{"resend_nack", 10},    {"resend_fast", 4},     {"resend_timeout", 0},
                      {"rx_overflow", 100},   {"rx_no_buffer", 20},   {"rx_nack_overflow", 3},
                      {"tx_sack_dropped", 1}, {"tx_nack_dropped", 1}, {"rx_endpoint_dropped", 5}};
  result_.resent_for_trim = 7;
  result_.resent_for_no_room = 2;
  const auto json = nlohmann::json::parse(to_json(result_));
  EXPECT_EQ(json.at("resends").dump(),
            R"({"fast_loss":4,"no_room":2,"other_nack":1,"timeout":0,"trim":7})");
  EXPECT_EQ(json.at("packets").at("dropped_by_nic"), 130);
  EXPECT_EQ(json.at("nic_drops").dump(), R"({"endpoint_packets":5,"nacks_received":3,)"
                                         R"("on_arrival":100,"refused":20,"replies_unsent":2})");
  EXPECT_THAT(summarize(scenario_, result_),
              AllOf(HasSubstr("7 after a trim, 2 for lack of room"), Not(HasSubstr("by timeout")),
                    HasSubstr("130 frames: 100 dropped on arrival, 20 refused")));
}

TEST_F(Report, TheSlowestFlowHasItsVerdictAndItsShares) {
  EXPECT_TRUE(nlohmann::json::parse(to_json(result_)).at("slowest_flow").is_null());
  SlowestFlow& slowest = result_.slowest_flow.emplace(SlowestFlow{199, Cause::kMaxWimm});
  slowest.budget[Cause::kMaxWimm] = 100 * kMicrosecond;
  slowest.budget[Cause::kDepth] = 20 * kMicrosecond;
  slowest.budget[Cause::kSenderBus] = 80 * kMicrosecond;
  add_explanation(slowest, scenario_, 16);
  const auto json = nlohmann::json::parse(to_json(result_)).at("slowest_flow");
  EXPECT_EQ(json.at("id"), 199);
  EXPECT_EQ(json.at("limit"), "window");
  EXPECT_EQ(json.at("cause"), "max_wimm");
  EXPECT_EQ(json.at("raise"), "transport.max_wimm");
  EXPECT_EQ(json.at("time_by_limit_ns").dump(), R"({"host_bus":80000,"window":120000})");
  EXPECT_THAT(summarize(scenario_, result_),
              AllOf(HasSubstr("took 200 us: window 60%, host bus 40%\n"),
                    HasSubstr("16 of its immediates unanswered; raise transport.max_wimm\n")));
}

TEST_F(Report, TheSummarySaysHowLongAFaultSwallowedWrites) {
  result_.fabric.faults[0].last_data_lost = 20 * kMicrosecond + scenario_.base_rtt * 3 / 2;
  result_.fabric.faults[0].first_reuse = 90 * kMicrosecond;
  EXPECT_THAT(summarize(scenario_, result_),
              AllOf(HasSubstr("blackhole at 20 us"), HasSubstr("1.5 base RTTs later"),
                    HasSubstr("in use again at 90 us")));
}

TEST_F(Report, AFaultThatFlapsIsNamedAndCountedFromItsLatestOnset) {
  const Scenario flapping =
      parse_scenario("", {"fault.kind=down", "fault.plane=3", "fault.leaf=1", "fault.spine=2",
                          "fault.at=20us", "fault.until=30us", "fault.every=50us"});
  result_.fabric.faults[0].every = flapping.faults[0].every;
  result_.fabric.faults[0].last_data_lost = 170 * kMicrosecond + flapping.base_rtt / 2;
  EXPECT_THAT(summarize(flapping, result_),
              AllOf(HasSubstr("down at 20 us and every 50 us (plane 3, leaf 1, spine 2): onset at "
                              "170 us"),
                    HasSubstr("0.5 base RTTs later")));
  EXPECT_EQ(nlohmann::json::parse(to_json(result_)).at("faults").at(0).at("last_onset_ns"),
            170'000);
}

TEST(GoodputSeries, DoublesItsIntervalAndLosesNothing) {
  GoodputSeries series;
  series.add(1999 * kMicrosecond, 5);
  series.add(0, 1);
  series.add(kMicrosecond, 2);
  EXPECT_EQ(series.interval(), kMicrosecond);
  EXPECT_EQ(series.bytes().size(), 2000);
  series.add(4002 * kMicrosecond, 7);
  std::vector<std::uint64_t> expected(1001);
  expected[0] = 3;
  expected[499] = 5;
  expected[1000] = 7;
  EXPECT_EQ(series.interval(), 4 * kMicrosecond);
  EXPECT_EQ(series.bytes(), expected);
}

TEST_F(Report, TextStaysTextInJson) {
  result_.warnings = {"\"a\\b\"\n", "caf\xE9.toml"};
  const auto json = nlohmann::json::parse(to_json(result_));
  EXPECT_EQ(json.at("warnings").at(0), result_.warnings[0]);
  EXPECT_EQ(json.at("warnings").at(1), "caf\uFFFD.toml");
}

TEST_F(Report, AReplayListsItsReceives) {
  result_.purpose = Purpose::kReplay;
  result_.receives = {{.immediate = 0xF00D'CAFE, .bytes = 5}};
  EXPECT_EQ(nlohmann::json::parse(to_json(result_)).at("receives").dump(),
            R"([{"bytes":5,"immediate":4027435774}])");
  EXPECT_THAT(summarize(scenario_, result_), HasSubstr("1 completion\n"));
}

TEST_F(Report, TheSummaryGivesTheFiguresAndCallsThemSimulated) {
  EXPECT_TRUE(result_.succeeded());
  EXPECT_THAT(
      summarize(scenario_, result_),
      AllOf(HasSubstr("simulated"), HasSubstr("8000.0 Gb/s"), HasSubstr("2.00 M messages/s"),
            HasSubstr("P50 100 us, P99 198 us, P100 200 us"),
            HasSubstr("3 resent, 2 trimmed, 1 lost"), HasSubstr("75.0%  25.0%"),
            HasSubstr("OK: every flow")));
}

TEST_F(Report, AFailedFlowFailsTheRunAndEarnsNoGoodput) {
  result_.flows[0].status = "RETRY_EXC_ERR";
  EXPECT_FALSE(result_.succeeded());
  EXPECT_DOUBLE_EQ(result_.goodput_gbps(), 7960);
  EXPECT_THAT(summarize(scenario_, result_),
              AllOf(HasSubstr("FAILED: 1 flow RETRY_EXC_ERR"), Not(HasSubstr("ideal"))));
}

TEST_F(Report, ARunInWhichNothingFinishedIsStillReported) {
  Result stuck = make_result(scenario_);
  stuck.stuck.assign(25, "host 0 QP 3 waits");
  EXPECT_FALSE(stuck.succeeded());
  EXPECT_THAT(summarize(scenario_, stuck),
              AllOf(HasSubstr("no flow finished"), HasSubstr("QP 3 waits"), HasSubstr("and 5 more"),
                    HasSubstr("FAILED: progress stopped; 200 flows unfinished")));
  const auto json = nlohmann::json::parse(to_json(stuck));
  EXPECT_TRUE(json.at("flows").at(0).at("finish_ns").is_null());
  EXPECT_EQ(json.at("goodput_gbps"), 0.0);
}

}  // namespace
}  // namespace mrc::sim
