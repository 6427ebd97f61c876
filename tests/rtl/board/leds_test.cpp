#include <Vboard_leds.h>

#include "tests/support/rtl_bench.hpp"

namespace mrc::test::leds {
namespace {

constexpr std::uint32_t kPeriod = 16;  // Cycles.

class Bench final : public RtlBench<Vboard_leds> {
 public:
  /// Whatever pulses come during the reset are forgotten.
  explicit Bench(std::uint32_t seed) : RtlBench{{.seed = seed}} {
    rtl().blink_i = 0;
    reset();
    set_pulses(0);
    wait(1);
  }

  /// Runs for one period, and returns the flashes that were lit in the middle of it.
  std::uint32_t period(std::uint32_t pulses, std::uint32_t at_cycle) {
    std::uint32_t lit = 0;
    for (std::uint32_t i = 0; i < kPeriod; ++i) {
      rtl().blink_i = i < kPeriod / 2;
      set_pulses(i == at_cycle ? pulses : 0);
      rtl().heartbeat_i = one_in(2);
      rtl().fault_i = one_in(2);
      rtl().link_up_i = static_cast<CData>(random(0, 3));
      tick();
      require(led(0) == rtl().heartbeat_i && led(1) == rtl().fault_i &&
                  led(4) + 2 * led(6) == rtl().link_up_i,
              "the levels show at once");
      if (i == kLatency) shown_ = lit = flashes();
      require(flashes() == shown_, "a flash lasts for a whole period");
    }
    return lit;
  }

 private:
  static constexpr std::uint32_t kLatency = 2;

  std::uint32_t led(std::uint32_t number) { return rtl().leds_o >> number & 1U; }
  std::uint32_t flashes() { return led(2) + 2 * led(3) + 4 * led(5) + 8 * led(7); }

  void set_pulses(std::uint32_t pulses) {
    rtl().request_i = pulses & 1U;
    rtl().bad_frame_i = pulses >> 1U & 1U;
    rtl().traffic_i = static_cast<CData>(pulses >> 2U);
  }

  std::uint32_t shown_ = 0;
};

TEST(BoardLeds, StartDarkAndShowEachPulseForTheWholeOfTheNextPeriod) {
  for (std::uint32_t seed = 0; seed < 16; ++seed) {
    Bench bench{seed};
    std::uint32_t earlier = 0;
    for (std::uint32_t at_cycle = 0; at_cycle < kPeriod; ++at_cycle) {
      const std::uint32_t pulses = bench.random(0, 15);
      ASSERT_EQ(bench.period(pulses, at_cycle), earlier);
      earlier = pulses;
    }
  }
}

}  // namespace
}  // namespace mrc::test::leds
