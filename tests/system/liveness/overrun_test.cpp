// A NIC that is sent all that its ports can carry keeps up, or says what it could not take.
#include "tests/system/liveness/liveness.hpp"

namespace mrc::sim::trial {
namespace {

void expect_nothing_dropped_in_silence(const FabricOutcome& outcome) {
  for (const char* counter : {"rx_overflow", "rx_nack_overflow", "tx_sack_dropped",
                              "tx_nack_dropped", "resend_timeout", "evs_failed"}) {
    EXPECT_EQ(outcome.counter(counter), 0) << counter;
  }
  EXPECT_EQ(outcome.counter("tx_nack"),
            outcome.counter("rx_trimmed") + outcome.counter("rx_no_buffer"));
}

TEST(Overrun, ASenderNeverOutrunsItsTwin) {
  for (const std::string keys : {
           "transport.mtu=256 traffic.size=1MiB",
           "traffic.size=64 traffic.count=3000",
           "traffic.size=8 traffic.count=3000 traffic.qps=200",
           "traffic.pattern=permutation fabric.leaves=2 fabric.hosts_per_leaf=1 traffic.size=64 "
           "traffic.count=4000 traffic.qps=16",
           "traffic.size=64 traffic.count=3000 traffic.immediate=true traffic.qps=4",
           "traffic.size=64 traffic.count=1000 traffic.immediate=true",
           "nic.profile=1x100g traffic.size=64 traffic.count=2000 traffic.immediate=true",
           "nic.profile=1x100g traffic.size=1 traffic.count=2000 traffic.immediate=true "
           "traffic.qps=16",
           "nic.profile=1x100g transport.mtu=256 traffic.size=512KiB host.dma_latency=4us",
       }) {
    SCOPED_TRACE(keys);
    const FabricOutcome outcome = finish(keys);
    EXPECT_EQ(outcome.counter("tx_resent"), 0);
    expect_nothing_dropped_in_silence(outcome);
  }
}

TEST(Overrun, EveryTrimOfAnIncastIsAnswered) {
  const FabricOutcome outcome =
      finish("traffic.pattern=incast traffic.senders=12 traffic.size=400KB");
  EXPECT_GT(outcome.counter("rx_trimmed"), 500);
  EXPECT_EQ(outcome.counter("rx_no_buffer"), 0);
  expect_nothing_dropped_in_silence(outcome);
}

// Its trimmed headers shut out all data, and probes with it, for several round trips.
TEST(Overrun, AWideIncastBlamesNoPath) {
  const FabricOutcome outcome = finish(
      "nic.profile=1x100g fabric.leaves=8 traffic.pattern=incast traffic.senders=31 "
      "traffic.size=100KB");
  EXPECT_GT(outcome.counter("rx_trimmed"), 500);
  EXPECT_EQ(outcome.counter("evs_failed"), 0);
}

TEST(Overrun, AFloodIsRefusedAloudAndSparesABystander) {
  const std::string bystander = R"(
      [[traffic]]
      pattern = "write"
      src = 0
      dst = 5
      size = "512KiB"
      start = "5us"
  )";
  const std::string flood = R"(
      [[traffic]]
      pattern = "incast"
      dst = 5
      senders = 5
      size = 8
      count = 1500
  )";
  const Result alone = run_and_judge(parse_scenario(bystander)).result;
  const FabricOutcome outcome = run_and_judge(parse_scenario(bystander + flood));
  ASSERT_EQ(outcome.failure, "");
  EXPECT_GT(outcome.counter("rx_no_buffer"), 0);
  expect_nothing_dropped_in_silence(outcome);

  const auto time_of_first = [](const Result& result) {
    return result.flows.front().finish.value_or(0) - result.flows.front().start;
  };
  EXPECT_LE(ratio(time_of_first(outcome.result), time_of_first(alone)), 1.35);
}

}  // namespace
}  // namespace mrc::sim::trial
