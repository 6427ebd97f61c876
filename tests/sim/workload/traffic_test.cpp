// The parts of a workload that need no NIC.
#include <gmock/gmock.h>

#include <vector>

#include "sim/check/pattern.hpp"
#include "sim/check/slot_buffer.hpp"
#include "sim/workload/stream_plan.hpp"
#include "sim/workload/watchdog.hpp"

namespace mrc::sim {
namespace {

constexpr uint64_t kMiB = 1 << 20;

Scenario with_flows(const std::vector<Flow>& flows, uint32_t dma_address_bits = 48) {
  Scenario scenario;
  scenario.profile.dma_address_bits = dma_address_bits;
  scenario.flows = flows;
  scenario.run.no_progress = kMillisecond;
  return scenario;
}

TEST(SlotBuffer, StartsAtItsOffsetAndGuardsBothSidesOfEachSlot) {
  for (const size_t offset : {0, 1, 4095}) {
    const SlotBuffer buffer{3, 100, offset};
    EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.slot(0).data()) % 4096, offset);
    for (size_t slot = 0; slot < 3; ++slot) fill_pattern(buffer.slot(slot), slot);
    for (size_t slot = 0; slot < 3; ++slot) {
      for (const int place : {-64, -1, 100, 163}) {
        EXPECT_TRUE(buffer.guards_intact(slot));
        buffer.slot(slot).data()[place] ^= std::byte{1};
        EXPECT_FALSE(buffer.guards_intact(slot));
        buffer.slot(slot).data()[place] ^= std::byte{1};
      }
    }
  }
}

TEST(StreamPlan, QpsShareTheMessagesAndSomeMayIdle) {
  std::vector<uint64_t> messages;
  for (const StreamPlan& plan :
       plan_streams(with_flows({{.count = 7, .qps = 3}, {.count = 1, .qps = 2}}))) {
    messages.push_back(plan.messages);
  }
  EXPECT_THAT(messages, testing::ElementsAre(3, 2, 2, 1, 0));
}

TEST(StreamPlan, MemoryDoesNotGrowWithTheCount) {
  const auto slots = [](uint64_t size) {
    return plan_streams(with_flows({{.dst = 1, .size = size, .count = 1'000'000}})).at(0).slots;
  };
  EXPECT_EQ(slots(64), 512);
  EXPECT_EQ(slots(4 * kMiB), 15);
  EXPECT_EQ(slots(128 * kMiB), 2);
  EXPECT_EQ(slots(2048 * kMiB), 1);
}

TEST(StreamPlan, RefusesBuffersBeyondTheLimits) {
  const auto largest = [](uint32_t qps) {
    return Flow{.dst = 1, .size = 2048 * kMiB, .count = qps, .qps = qps};
  };
  EXPECT_NO_THROW(plan_streams(with_flows({largest(1)}, 32)));
  EXPECT_THROW(plan_streams(with_flows({largest(2)}, 32)), InputError);
  EXPECT_NO_THROW(plan_streams(with_flows({largest(5)})));
}

TEST(Watchdog, CountsFromTheLastProgressOrTheLastStart) {
  const Scenario scenario = with_flows({{.start = 5 * kMillisecond}});
  Watchdog watchdog{scenario};
  EXPECT_EQ(watchdog.deadline(), 6 * kMillisecond);
  watchdog.observe(7 * kMillisecond, 1);
  watchdog.observe(8 * kMillisecond, 1);
  EXPECT_EQ(watchdog.deadline(), 8 * kMillisecond);
}

TEST(Watchdog, LeavesSilenceToTheQpsUnlessTheyNeverGiveUp) {
  const Scenario scenario = parse_scenario("", {});
  Watchdog watchdog{scenario};
  watchdog.observe(kMicrosecond, 1, 1);
  EXPECT_GT(watchdog.deadline(), 11 * kSecond);

  const Scenario unlimited = parse_scenario("", {"transport.give_up=never"});
  EXPECT_EQ(Watchdog{unlimited}.deadline(), unlimited.run.no_progress);
  const Scenario limited = parse_scenario("", {"run.no_progress=1ms"});
  EXPECT_EQ(Watchdog{limited}.deadline(), kMillisecond);
}

TEST(Watchdog, AnswersWithoutProgressEndARunSoon) {
  const Scenario scenario = parse_scenario("", {});
  Watchdog watchdog{scenario};
  Time now = 0;
  for (uint64_t answers = 1; now < watchdog.deadline(); ++answers) {
    watchdog.observe(now += 100 * kMicrosecond, 0, answers);
  }
  EXPECT_GE(now, scenario.run.no_progress);
  EXPECT_LE(now, scenario.run.no_progress + 200 * kMicrosecond);
}

TEST(Watchdog, AnAnswerAfterALongSilenceHasTimeToBringProgress) {
  const Scenario scenario = parse_scenario("", {});
  Watchdog watchdog{scenario};
  watchdog.observe(kSecond, 0, 1);
  EXPECT_EQ(watchdog.deadline(), kSecond + scenario.run.no_progress);
  watchdog.observe(kSecond + kMicrosecond, 1, 1);
  EXPECT_GT(watchdog.deadline(), 12 * kSecond);
}

TEST(Watchdog, WaitsForRoutesToConverge) {
  Scenario scenario = parse_scenario("", {"transport.routing=ecmp", "fabric.convergence=10ms",
                                          "run.no_progress=1ms", "fault.at=500us"});
  EXPECT_EQ(Watchdog{scenario}.deadline(), 21'500 * kMicrosecond);
  scenario.transport.routing = RoutingMode::kSrv6;
  EXPECT_EQ(Watchdog{scenario}.deadline(), kMillisecond);
}

TEST(Watchdog, WaitsForARepairButNotForEver) {
  Scenario scenario = with_flows({});
  const Watchdog watchdog{scenario};
  scenario.faults = {{}, {.at = kSecond, .until = 2 * kSecond}};
  EXPECT_EQ(watchdog.deadline(), kMillisecond);
  scenario.faults = {{.until = 10 * kMillisecond, .every = 15 * kMillisecond}};
  EXPECT_EQ(watchdog.deadline(), 21 * kMillisecond);
}

}  // namespace
}  // namespace mrc::sim
