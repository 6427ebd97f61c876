#include "sim/nic/rtl/nic_harness.hpp"

#include <gmock/gmock.h>

#include "sim/kernel/fiber.hpp"
#include "sim/kernel/simulation_error.hpp"
#include "tests/sim/nic/register_file.hpp"

namespace mrc::sim {
namespace {

using testing::ElementsAre;

/// Has registers and one timer, and notes when things happen to it.
struct StubNic final : NicModel {
  NicPins pins() override {
    return {&reset,
            &idle,
            &deadline_valid,
            &time,
            &deadline,
            host.wires.pins(),
            firmware.wires.pins(),
            &interrupt,
            &interrupt,
            &interrupt,
            ring.pins(4),
            {dma.pins(4)},
            {port.pins(4)}};
  }
  void settle() override {}
  bool rise(Time now) override {
    if (host.wires.awvalid != 0) writes.push_back(now);
    if (port.rx.valid != 0 && port.rx.last != 0) frames.push_back(now);
    if (deadline_valid != 0 && static_cast<int32_t>(time - deadline) >= 0) {
      deadline_valid = 0;
      expiries.push_back(now);
    }
    host.clock();
    idle = host.wires.bvalid == 0 && host.wires.rvalid == 0;
    return sound;
  }

  uint8_t reset = 0, idle = 1, deadline_valid = 0, interrupt = 0;
  uint32_t time = 0, deadline = 0;
  RegisterFile host, firmware;
  AxiWires ring, dma;
  EthernetWires port;
  bool sound = true;
  std::vector<Time> writes, frames, expiries;
};

constexpr uint32_t kStubKhz = 75'000;

struct HarnessBench {
  explicit HarnessBench(bool skip_idle = true, HostBus bus = HostBus::kIdeal,
                        std::unique_ptr<StubNic> made = std::make_unique<StubNic>())
      : nic{*made},
        harness{{.clock_khz = kStubKhz,
                 .port_mbps = 1'000,
                 .dma_latency = 800 * kNanosecond,
                 .bus = bus,
                 .reads = 2,
                 .skip_idle = skip_idle},
                std::move(made),
                {memory, cables, violations}} {}

  StubNic& nic;
  RecordingCables cables;
  Violations violations;
  HostMemory memory{32, violations};
  NicHarness harness;
};

TEST(Clock, FractionalPeriodDoesNotDrift) {
  const Clock clock{75'000};
  EXPECT_EQ(clock.edge(75'000'000), kSecond);
  for (Cycle cycle = 1; cycle < 100; ++cycle) {
    ASSERT_EQ(clock.cycle_at(clock.edge(cycle)), cycle);
    ASSERT_EQ(clock.cycle_at(clock.edge(cycle) + 1), cycle + 1);
  }
}

TEST(NicHarness, SkippingIdleEdgesChangesOnlyTheCost) {
  HarnessBench skipping{true};
  HarnessBench clocked{false};
  for (HarnessBench* bench : {&skipping, &clocked}) {
    NicHarness& harness = bench->harness;
    harness.run_until(128 * kMicrosecond - 1);  // A whole number of ticks.
    harness.start(0);
    bench->nic.deadline = 1'000 + 500;
    bench->nic.deadline_valid = 1;
    harness.call_at(10 * kMicrosecond, [&harness] { harness.host_port().write(0, 1); });
    harness.receive(0, {30 * kMicrosecond, {std::vector<uint8_t>(64)}});
    harness.run_until(100 * kMicrosecond);

    EXPECT_THAT(bench->nic.writes, ElementsAre(10'400 * kNanosecond));
    EXPECT_THAT(bench->nic.frames, ElementsAre(30 * kMicrosecond));
    EXPECT_THAT(bench->nic.expiries, ElementsAre(500 * NicHarness::kTick));
    EXPECT_EQ(harness.next_event(), kNever);
  }
  EXPECT_EQ(skipping.harness.now(), clocked.harness.now());
  EXPECT_LT(skipping.harness.events_run(), 40);
  EXPECT_GT(clocked.harness.events_run(), 17'000);
}

TEST(NicHarness, DeadlineIsMetAcrossTheWrapOfTheTimeBase) {
  constexpr Time kWrap = NicHarness::kTick << 32;
  HarnessBench bench;
  bench.harness.start(0);
  bench.harness.call_at(kWrap - kMillisecond, [&] {
    bench.nic.deadline = 5;
    bench.nic.deadline_valid = 1;
  });
  bench.harness.run_until(2 * kWrap);
  const Clock clock{kStubKhz};
  EXPECT_THAT(bench.nic.expiries,
              ElementsAre(clock.edge(clock.cycle_at(kWrap + 5 * NicHarness::kTick))));
}

TEST(NicHarness, BringUpHasNoRegisterLatencyAndRunsNoTimer) {
  HarnessBench bench;
  bool fired = false;
  bench.harness.call_at(0, [&fired] { fired = true; });
  bench.harness.host_port().write(0, 1);
  bench.harness.run_until(kMicrosecond);
  EXPECT_THAT(bench.nic.writes, ElementsAre(0));
  EXPECT_FALSE(fired);
  bench.harness.start(0);
  bench.harness.run_until(0);
  EXPECT_TRUE(fired);
}

TEST(NicHarness, OnPcieAWriteIsAnsweredEarlyButNoInterruptOrRegisterValuePassesIt) {
  for (const bool started : {false, true}) {
    HarnessBench bench{false, HostBus::kPcie3x16};
    RegisterPort& port = bench.harness.host_port();
    if (started) bench.harness.start(0);
    alignas(4) std::array<std::byte, 4> memory{};
    AxiWires& lane = bench.nic.dma;
    lane.aw.addr = bench.memory.map(memory);
    lane.wdata[0] = 7;
    lane.wstrb = ByteMask::low(4);
    lane.aw.valid = lane.wvalid = lane.wlast = 1;
    bench.harness.step(kNever);
    lane.aw.valid = lane.wvalid = 0;
    bench.harness.step(kNever);
    ASSERT_EQ(lane.bvalid, 1);
    ASSERT_EQ(memory[0], std::byte{0});

    bench.nic.interrupt = 1;
    port.read(0);
    while (memory[0] != std::byte{7}) {
      ASSERT_FALSE(port.interrupt() || port.quiet());
      bench.harness.step(kNever);
    }
    bench.harness.run_until(2 * kMicrosecond);
    EXPECT_EQ(port.vectors(), 1U);
    EXPECT_EQ(port.reads_answered(), 1U);
  }
}

TEST(NicHarness, OnPcieTheMastersShareTheLimitOnReads) {
  HarnessBench bench{false, HostBus::kPcie3x16};
  alignas(4) std::array<std::byte, 4> memory{};
  const std::array masters{&bench.nic.ring, &bench.nic.dma};
  for (AxiWires* master : masters) {
    master->ar.addr = bench.memory.map(memory);
    master->ar.valid = 1;
  }
  std::array<int, 2> reads{};
  while (bench.harness.step(8600 * kNanosecond)) {  // Ten round trips.
    for (size_t index = 0; index < masters.size(); ++index) reads[index] += masters[index]->rvalid;
  }
  EXPECT_THAT(reads, ElementsAre(10, 10));
}

TEST(NicHarness, FailedAssertionEndsTheRun) {
  HarnessBench bench;
  bench.nic.sound = false;
  EXPECT_THROW(bench.harness.run_until(0), SimulationError);
}

TEST(Fiber, PausesInTheMiddleOfItsBody) {
  std::vector<int> steps;
  Fiber fiber{[&] {
    steps.push_back(1);
    fiber.pause();
    steps.push_back(3);
  }};
  fiber.resume();
  steps.push_back(2);
  fiber.resume();
  fiber.resume();
  EXPECT_THAT(steps, ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace mrc::sim
