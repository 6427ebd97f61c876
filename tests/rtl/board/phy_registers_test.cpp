#include <Vphy_registers.h>

#include "tests/support/rtl_bench.hpp"

namespace mrc::test::phy_registers {
namespace {

constexpr std::uint32_t kTickReport = 1U << 17;
constexpr std::uint32_t kFoundReport = 1U << 18;
constexpr std::uint32_t kFresh = 1U << 28;
constexpr std::uint32_t kTick = 1U << 29;

class Bench final : public RtlBench<Vphy_registers> {
 public:
  Bench() : RtlBench{{}} {
    rtl().write_i = 0;
    report(0);
    reset();
  }

  void report(std::uint32_t bits) {
    rtl().report_i = bits;
    wait(1);
    rtl().report_i = bits & kFoundReport;
  }
  void clear(std::uint32_t causes) {
    rtl().data_i = causes;
    pulse(rtl().write_i);
  }
  /// Those that still stand after a while.
  std::uint32_t causes() {
    wait(10);
    const std::uint32_t causes = rtl().data_o & (kTick | kFresh);
    require((rtl().interrupt_o != 0) == (causes != 0), "the interrupt follows its causes");
    return causes;
  }
};

TEST(PhyRegisters, ATickOrANewPhyInterruptsUntilItIsCleared) {
  Bench bench;
  EXPECT_EQ(bench.causes(), 0U);
  bench.report(kTickReport);
  EXPECT_EQ(bench.causes(), kTick);
  bench.report(kFoundReport);
  EXPECT_EQ(bench.causes(), kTick | kFresh);
  bench.clear(kTick);
  EXPECT_EQ(bench.causes(), kFresh);
  bench.clear(kFresh);
  EXPECT_EQ(bench.causes(), 0U);
}

}  // namespace
}  // namespace mrc::test::phy_registers
