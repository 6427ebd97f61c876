#include <Vprobe_budget.h>

#include "tests/support/rtl_bench.hpp"

namespace mrc::test::probe_budget {
namespace {

constexpr std::uint32_t kPeriod = 64;  // Ticks.
constexpr std::uint32_t kProbes = 32;

class Bench final : public RtlBench<Vprobe_budget> {
 public:
  Bench() : RtlBench{Stimulus{}} {
    rtl().probe_i = 0;
    reset();
  }

  void at(std::uint32_t ticks) {
    rtl().time_i = static_cast<std::uint16_t>(ticks);
    wait(1);
  }

  void probe(std::uint32_t count) {
    for (std::uint32_t i = 0; i < count; ++i) pulse(rtl().probe_i);
  }

  /// Probes for as long as there is room.
  std::uint32_t spend() {
    std::uint32_t probes = 0;
    for (; rtl().room_o != 0 && probes < 1000; ++probes) probe(1);
    return probes;
  }
};

TEST(ProbeBudget, EachPeriodAllows32Probes) {
  Bench bench;
  for (const std::uint32_t start : {0U, kPeriod, 0x8000 + kPeriod, 0x1'0000 - kPeriod, 0x1'0000U}) {
    bench.at(start);
    EXPECT_EQ(bench.spend(), kProbes);
    bench.at(start + kPeriod - 1);
    EXPECT_EQ(bench.spend(), 0U);
  }
}

TEST(ProbeBudget, WhatAPeriodLeavesUnspentIsLost) {
  Bench bench;
  bench.at(0);
  bench.probe(5);
  bench.at(kPeriod);
  bench.probe(10);
  bench.at(kPeriod + 1);
  EXPECT_EQ(bench.spend(), kProbes - 10);
}

TEST(ProbeBudget, ProbesBeyondTheBudgetNeitherRenewItNorCountAgainstTheNext) {
  Bench bench;
  bench.at(0);
  bench.probe(kProbes);
  for (int i = 0; i < 100; ++i) {
    bench.probe(1);
    ASSERT_EQ(bench.spend(), 0U);
  }
  bench.at(kPeriod);
  EXPECT_EQ(bench.spend(), kProbes);
}

}  // namespace
}  // namespace mrc::test::probe_budget
