#include "sim/nic/rtl/axi_slave.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "sim/kernel/random.hpp"
#include "tests/sim/nic/wires.hpp"

namespace mrc::sim {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr size_t kBus = 4;

struct Bench {
  explicit Bench(const AxiSlave::Settings& settings, size_t bus_bytes = kBus)
      : slave{"bus", wires.pins(bus_bytes), memory, violations, settings} {}

  /// One cycle. Offers that were taken are withdrawn.
  void tick() {
    slave.drive(now);
    if (wires.rvalid != 0 && wires.rready != 0) {
      read.insert(read.end(), wires.rdata.begin(), wires.rdata.begin() + kBus);
      read_cycles.push_back(now);
      read_errors += wires.rresp != 0;
      read_lasts += wires.rlast;
    }
    if (wires.bvalid != 0 && wires.bready != 0) responses.emplace_back(now, wires.bresp);
    slave.sample(now++);
    if (wires.ar.ready != 0) wires.ar.valid = 0;
    if (wires.aw.ready != 0) wires.aw.valid = 0;
    if (wires.wready != 0) wires.wvalid = 0;
  }
  void run(int cycles) {
    for (; cycles > 0; --cycles) tick();
  }
  void offer_data(uint8_t value, bool last) {
    wires.wdata.fill(value);
    wires.wstrb = ByteMask::low(kBus);
    wires.wlast = last;
    wires.wvalid = 1;
  }

  alignas(4096) std::array<uint8_t, 8192> bytes{};
  Violations violations;
  HostMemory memory{32, violations};
  uint64_t base = memory.map(std::as_writable_bytes(std::span{bytes}));
  AxiWires wires;
  AxiSlave slave;
  Cycle now = 0;
  std::vector<uint8_t> read;
  std::vector<Cycle> read_cycles;
  int read_errors = 0;
  int read_lasts = 0;
  std::vector<std::pair<Cycle, int>> responses;
};

TEST(AxiSlave, ReadsOverlapTheirLatency) {
  Bench bench{{.read_latency = 100}};
  for (uint64_t burst = 0; burst < 3; ++burst) {
    bench.wires.ar = {.addr = bench.base + 8 * burst, .len = 1, .valid = 1};
    bench.tick();
  }
  bench.run(200);
  EXPECT_THAT(bench.read_cycles, ElementsAre(100, 101, 102, 103, 104, 105));
  EXPECT_EQ(bench.read_lasts, 3);
  EXPECT_TRUE(bench.slave.quiet());
}

TEST(AxiSlave, ZeroLatencyAnswersOnTheNextCycle) {
  Bench bench{{}};
  bench.run(5);
  bench.wires.ar = bench.wires.aw = {.addr = bench.base, .valid = 1, .ready = 1};
  bench.offer_data(1, true);
  bench.run(5);
  EXPECT_THAT(bench.read_cycles, ElementsAre(6));
  EXPECT_THAT(bench.responses, ElementsAre(std::pair{6, 0}));
}

TEST(AxiSlave, WriteLandsWithItsResponseAndNoEarlier) {
  Bench bench{{.write_latency = 50}};
  bench.offer_data(9, true);  // Ahead of its address.
  bench.run(10);
  bench.wires.aw = {.addr = bench.base, .valid = 1};
  bench.run(50);
  EXPECT_THAT(bench.bytes, Each(0));
  EXPECT_FALSE(bench.slave.take_landed());
  bench.tick();
  EXPECT_THAT(std::span{bench.bytes}.first(5), ElementsAre(9, 9, 9, 9, 0));
  EXPECT_THAT(bench.responses, ElementsAre(std::pair{60, 0}));
  EXPECT_TRUE(bench.slave.take_landed());
}

TEST(AxiSlave, WidestBusWritesOnlyItsStrobedBytes) {
  Bench bench{{}, kMaxBusBytes};
  bench.wires.aw = {.addr = bench.base, .valid = 1};
  bench.offer_data(7, true);
  bench.wires.wstrb.parts = {uint64_t{1} << 63, uint64_t{1} << 63 | 1};
  bench.run(5);
  EXPECT_EQ(std::ranges::count(bench.bytes, 7), 3);
  for (const size_t byte : {63, 64, 127}) EXPECT_EQ(bench.bytes.at(byte), 7);
  EXPECT_THAT(bench.responses, ElementsAre(std::pair{1, 0}));
}

TEST(AxiSlave, FailingMemoryAnswersWithErrors) {
  Bench bench{{}};
  bench.memory.fail(bench.base + 4, 4);
  bench.wires.ar = {.addr = bench.base, .len = 2, .valid = 1};
  bench.wires.aw = {.addr = bench.base + 4, .len = 1, .valid = 1};
  bench.offer_data(1, false);
  bench.tick();
  bench.offer_data(1, true);
  bench.run(10);
  EXPECT_EQ(bench.read_errors, 1);
  EXPECT_THAT(bench.responses, ElementsAre(std::pair{2, 2}));
}

TEST(AxiSlave, ReportsABurstAcross4KiB) {
  Bench bench{{}};
  bench.wires.ar = {.addr = bench.base + 4088, .len = 1, .valid = 1};
  bench.tick();
  EXPECT_EQ(bench.violations.count(), 0);
  bench.wires.ar = {.addr = bench.base + 4088, .len = 2, .valid = 1};
  bench.tick();
  EXPECT_THAT(bench.violations.first(), ElementsAre(HasSubstr("crosses 4 KiB")));
}

TEST(AxiSlave, ReportsAMisplacedLast) {
  Bench bench{{}};
  bench.wires.aw = {.addr = bench.base, .len = 1, .valid = 1};
  for (const bool last : {true, false}) {
    bench.offer_data(0, last);
    bench.tick();
  }
  EXPECT_THAT(bench.violations.first(), ElementsAre(HasSubstr("beat 1"), HasSubstr("beat 2")));
}

TEST(AxiSlave, ReportsOffersThatAreWithdrawnOrChanged) {
  Bench bench{{.stalls = {1, 1.0}}};
  bench.wires.ar = bench.wires.aw = {.addr = bench.base, .valid = 1};
  bench.offer_data(0, true);
  bench.run(3);
  EXPECT_EQ(bench.violations.count(), 0);
  bench.wires.ar.valid = 0;
  bench.wires.aw.len = 1;
  bench.offer_data(1, true);
  bench.tick();
  for (const char* what : {": AR changed", ": AW changed", ": W changed"}) {
    EXPECT_THAT(bench.violations.first(), Contains(HasSubstr(what)));
  }
}

TEST(AxiSlave, DataSurvivesStallsOnBothSides) {
  constexpr size_t kBursts = 128;
  constexpr size_t kBeats = 8;
  Bench bench{{.read_latency = 7, .write_latency = 3, .stalls = {5, 0.4}}};
  std::iota(bench.bytes.begin(), bench.bytes.begin() + 4096, uint8_t{0});
  RandomStream random{1, {}};
  AxiWires& wires = bench.wires;
  size_t reads = 0, writes = 0, beats = 0;
  while (bench.now < 10'000) {
    if (wires.ar.valid == 0 && reads < kBursts) {
      wires.ar = {bench.base + reads++ * kBeats * kBus, kBeats - 1, 1};
    }
    if (wires.aw.valid == 0 && writes < kBursts && random.chance(0.08)) {
      wires.aw = {bench.base + 4096 + writes++ * kBeats * kBus, kBeats - 1, 1};
    }
    if (wires.wvalid == 0 && beats < kBursts * kBeats) {
      bench.offer_data(static_cast<uint8_t>(beats), beats % kBeats == kBeats - 1);
      ++beats;
    }
    const bool read_held = wires.rvalid != 0 && wires.rready == 0;
    const bool response_held = wires.bvalid != 0 && wires.bready == 0;
    wires.rready = random.chance(0.7);
    wires.bready = random.chance(0.3);
    bench.tick();
    ASSERT_TRUE(!read_held || wires.rvalid != 0);
    ASSERT_TRUE(!response_held || wires.bvalid != 0);
  }
  EXPECT_TRUE(std::ranges::equal(bench.read, std::span{bench.bytes}.first(4096)));
  for (size_t at = 0; at < 4096; ++at) ASSERT_EQ(bench.bytes[4096 + at], at / kBus % 256);
  EXPECT_EQ(bench.responses.size(), kBursts);
  EXPECT_EQ(bench.violations.count(), 0);
}

}  // namespace
}  // namespace mrc::sim
