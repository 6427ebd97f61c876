#include <Vphy_monitor.h>

#include <optional>

#include "sim/board/phy_model.hpp"
#include "tests/support/rtl_bench.hpp"

namespace mrc::test::phy_monitor {
namespace {

// In cycles, from the parameters in CMakeLists.txt.
constexpr std::uint32_t kReset = 200;
constexpr std::uint32_t kTick = 1500;
constexpr std::uint32_t kHalfMdc = 4;
constexpr std::uint32_t kRead = 65 * 2 * kHalfMdc;

class Bench final : public RtlBench<Vphy_monitor> {
 public:
  explicit Bench(std::uint32_t address, std::uint32_t seed = 0)
      : RtlBench{{.seed = seed}}, phy{address} {
    reset();
  }

  using RtlBench::reset;
  using RtlBench::rtl;

  /// The cycles that it took.
  std::uint32_t await(const CData& pin, CData level) {
    const std::uint32_t start = cycle();
    wait_until([&] { return pin == level; });
    return cycle() - start;
  }

  /// Whether the pin keeps its level for so many cycles.
  bool stays(const CData& pin, CData level, std::uint32_t cycles) {
    for (std::uint32_t i = 0; i < cycles && pin == level; ++i) tick();
    return pin == level;
  }

  /// Writes `value`, or else reads.
  std::uint32_t access(std::uint32_t number, std::optional<std::uint32_t> value = {}) {
    command = 1U << 22 | (value ? 1U << 21 : 0) | number << 16 | value.value_or(random(0, 0xFFFF));
    tick();
    require(await(rtl().done_o, 1) <= 2 * kRead, "a command takes the next frame");
    command = 0;
    return rtl().value_o;
  }

  sim::MdioPhy phy;
  std::optional<bool> stuck_at;
  std::uint32_t command = 0;

 private:
  void drive() override {
    rtl().command_i = command;
    if (rtl().rst_i != 0) return;
    const bool line =
        phy.step(rtl().phy_rst_no != 0, rtl().mdc_o != 0, rtl().mdio_o != 0, rtl().mdio_oe_o != 0);
    rtl().mdio_i = stuck_at.value_or(line);
  }

  void sample() override {
    require(phy.violations == 0, "it keeps to clause 22");
    require(rtl().link_up_o == 0 || rtl().found_o != 0, "only a PHY that answers has a link");
    if (rtl().phy_rst_no != 0) return;
    // Some PHYs read their straps from these pins.
    require(rtl().mdio_oe_o == 0 && rtl().mdc_o == 1, "it leaves a PHY alone during its reset");
    require(rtl().found_o == 0 && rtl().address_o == 0, "it knows nothing of a PHY in reset");
  }
};

TEST(PhyMonitor, AfterAnyPowerUpOrResetThePhyIsResetWokenAndReadThreeTimes) {
  for (std::uint32_t seed = 0; seed < 32; ++seed) {
    Bench bench{0, seed};
    if (seed % 2 == 0) {
      bench.wait(bench.random(kRead, 6 * kRead));
      bench.reset();
    }
    const auto& pins = bench.rtl();
    ASSERT_TRUE(bench.stays(pins.phy_rst_no, 0, kReset));
    ASSERT_LT(bench.await(pins.phy_rst_no, 1), kReset);
    ASSERT_TRUE(bench.stays(pins.mdio_oe_o, 0, kReset));
    ASSERT_LT(bench.await(pins.mdc_o, 0), kReset);
    ASSERT_NEAR(bench.await(pins.found_o, 1), kRead, 2 * kHalfMdc);
    ASSERT_EQ(bench.await(pins.link_up_o, 1), 2 * kRead);
    ASSERT_EQ(pins.address_o, 0);
  }
}

TEST(PhyMonitor, KeepsItsClockAndItsTickToTheirRates) {
  Bench bench{0};
  const auto& pins = bench.rtl();
  bench.await(pins.mdc_o, 0);
  for (int i = 0; i < 200; ++i) ASSERT_EQ(bench.await(pins.mdc_o, i % 2 == 0), kHalfMdc);
  bench.await(pins.tick_o, 1);
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(bench.await(pins.tick_o, 0), 1U);
    ASSERT_TRUE(bench.stays(pins.tick_o, 0, kTick - 2));
    ASSERT_LT(bench.await(pins.tick_o, 1), kTick);
  }
}

TEST(PhyMonitor, TheLinkIsUpWhileBothEndsOfferAGigabit) {
  Bench bench{3};
  const auto& pins = bench.rtl();
  bench.await(pins.link_up_o, 1);
  for (int i = 0; i < 40; ++i) {
    const bool cable = !bench.one_in(4);
    bench.phy.set_link(cable);
    bench.phy.offers_gigabit = !bench.one_in(4);
    bench.phy.partner_offers_gigabit = !bench.one_in(4);
    const bool up = cable && bench.phy.offers_gigabit && bench.phy.partner_offers_gigabit;
    bench.wait(6 * kRead);
    ASSERT_TRUE(bench.stays(pins.link_up_o, up, 4 * kRead + bench.random(0, kRead)));
    ASSERT_TRUE(pins.found_o == 1 && pins.address_o == 3);
  }
}

TEST(PhyMonitor, CommandsGoBetweenItsOwnReadsAndLeaveTheLinkAlone) {
  Bench bench{21};
  const auto& pins = bench.rtl();
  bench.await(pins.link_up_o, 1);
  for (int i = 0; i < 20; ++i) {
    const std::uint32_t value = bench.random(0, 0xFFFF);
    bench.access(14, value);
    ASSERT_TRUE(bench.stays(pins.link_up_o, 1, bench.random(0, 2 * kRead)));
    ASSERT_EQ(bench.access(14), value);
    ASSERT_TRUE(pins.link_up_o == 1 && pins.address_o == 21);
  }
  bench.phy.set_link(false);
  for (int i = 0; i < 4; ++i) ASSERT_EQ(bench.access(2), 0x0022U);
  EXPECT_EQ(pins.link_up_o, 0);
}

TEST(PhyMonitor, APhyThatStopsAnsweringIsSoughtAgainAndAStuckLineIsNoPhy) {
  Bench bench{1};
  const auto& pins = bench.rtl();
  bench.await(pins.link_up_o, 1);
  for (const bool level : {false, true}) {
    bench.stuck_at = level;
    EXPECT_LE(bench.await(pins.found_o, 0), 3 * kRead);
    EXPECT_TRUE(bench.stays(pins.found_o, 0, 40 * kRead));
    bench.stuck_at.reset();
    bench.phy.address = bench.random(2, 31);
    EXPECT_LE(bench.await(pins.link_up_o, 1), 36 * kRead);
    EXPECT_EQ(pins.address_o, bench.phy.address);
  }
}

}  // namespace
}  // namespace mrc::test::phy_monitor
