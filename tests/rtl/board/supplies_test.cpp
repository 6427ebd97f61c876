#include <Vsyzygy_supplies.h>

#include <array>

#include "tests/support/rtl_bench.hpp"

namespace mrc::test::supplies {
namespace {

constexpr std::uint32_t kCyclesInMs = 50'000;

class Bench final : public RtlBench<Vsyzygy_supplies> {
 public:
  explicit Bench(std::uint32_t seed) : RtlBench{{.seed = seed}} { reset(); }

  /// What each port's regulator makes of its pin, while the supplies must stay on or off.
  std::array<double, 3> volts_over(std::uint32_t milliseconds, bool enabled) {
    const std::uint32_t cycles = milliseconds * kCyclesInMs;
    std::array<double, 3> volts{3.546, 3.546, 3.546};
    for (std::uint32_t i = 0; i < cycles; ++i) {
      tick();
      require(rtl().enable_o == enabled, "the supplies switch on once, after the levels settle");
      for (std::uint32_t port = 0; port < volts.size(); ++port) {
        volts.at(port) -= 2.601 * (rtl().level_o >> port & 1U) / cycles;
      }
    }
    return volts;
  }
};

void expect_right(const std::array<double, 3>& volts) {
  EXPECT_NEAR(volts[0], 3.3, 0.01);
  EXPECT_NEAR(volts[1], 1.8, 0.01);
  EXPECT_NEAR(volts[2], 1.8, 0.01);
}

TEST(SyzygySupplies, HoldTheirLevelsForTwentyMillisecondsAndThenStayOn) {
  Bench bench{1};
  expect_right(bench.volts_over(20, false));
  bench.wait(2 * kCyclesInMs);
  expect_right(bench.volts_over(30, true));
}

}  // namespace
}  // namespace mrc::test::supplies
