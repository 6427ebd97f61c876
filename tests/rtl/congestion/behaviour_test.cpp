// What NSCC must do, in figures that do not come from the model.
#include <gtest/gtest.h>

#include "tests/rtl/congestion/bench.hpp"

namespace mrc::test::nscc {
namespace {

constexpr std::uint32_t kPacket = 4096;
constexpr std::uint32_t kWindow = 32 * kPacket;
constexpr std::uint32_t kRtt = 73;
constexpr std::uint32_t kTarget = 55;
constexpr std::uint32_t kPeriod = kRtt + kTarget;
constexpr std::uint32_t kCeiling = 175'200;

class Nscc : public testing::Test {
 protected:
  Nscc() { start(kWindow); }

  void start(std::uint32_t window) {
    bench_.write_profile(0, profile_);
    bench_.start_qp(0, 0, window);
    total_ = 0;
  }

  /// Acknowledges one more packet.
  double ack(Event event) {
    event.now = now_;
    event.rcvd_total = total_ += kPacket / 256;
    return bench_.apply(event);
  }

  double lose(Kind kind, std::uint32_t in_flight = kWindow) {
    return bench_.apply({.kind = kind, .now = now_, .in_flight = in_flight, .size = kPacket});
  }

  /// A window's worth of SACKs, with the sender refilling the window after each.
  double penalised_round_trip(std::uint32_t penalty) {
    double window = bench_.window(0);
    for (std::uint32_t acked = 0; acked < kWindow; acked += kPacket) {
      window = ack({.in_flight = kWindow, .rtt = kRtt, .penalty = penalty});
    }
    return window;
  }

  /// Three packets get through in a period, and one is trimmed.
  double overload(std::uint32_t in_flight = kWindow) {
    ack({.rtt = kRtt + 20, .marked = true});
    for (int i = 0; i < 3; ++i) ack({.rtt = kRtt + 20, .marked = true});
    now_ += kPeriod;
    return lose(Kind::kTrim, in_flight);
  }

  Bench bench_;
  Profile profile_ = Profile::defaults(100, 9.352, kPacket);
  Ticks now_ = 65'500;
  std::uint32_t total_ = 0;
};

TEST_F(Nscc, Penalty64HalvesTheWindowInARoundTrip) {
  EXPECT_EQ(penalised_round_trip(64), kWindow / 2);
}

TEST_F(Nscc, Penalty127LeavesOnePacket) { EXPECT_EQ(penalised_round_trip(127), kPacket); }

TEST_F(Nscc, RestoreBringsBackTheWindowBeforeThePenaltyOnce) {
  penalised_round_trip(64);
  EXPECT_EQ(ack({.rtt_valid = false}), kWindow / 2);
  EXPECT_EQ(ack({.rtt_valid = false, .restore = true}), kWindow);
  lose(Kind::kLoss);
  EXPECT_EQ(ack({.rtt_valid = false, .restore = true}), kWindow - kPacket);
}

TEST_F(Nscc, QuickAdaptTakesTheGoodputThenSitsOutWhatWasInFlight) {
  EXPECT_EQ(overload(5 * kPacket), 3 * kPacket);
  for (int i = 0; i < 4; ++i) EXPECT_EQ(lose(Kind::kTrim), 3 * kPacket);
  EXPECT_EQ(lose(Kind::kTrim), 2 * kPacket);
}

TEST_F(Nscc, QuickAdaptCanBeDisabled) {
  profile_.disable_qa = true;
  start(kWindow);
  EXPECT_EQ(overload(), kWindow - kPacket);
}

TEST_F(Nscc, AnIdleSpellIsNotTakenForLowGoodput) {
  lose(Kind::kTrim);
  now_ += 10 * kPeriod;
  EXPECT_GE(ack({.rtt = kRtt}), kWindow - kPacket);
}

TEST_F(Nscc, NoIdleSpellDelaysQuickAdaptOrEtaByMoreThanAPeriod) {
  for (Ticks spell = 0; spell < 70'000; spell += 61) {
    start(kWindow);
    ack({.rtt = kRtt, .marked = true});
    now_ += spell;
    ack({.rtt = kRtt, .marked = true});
    now_ += kPeriod;
    ASSERT_GE(ack({.rtt = kRtt, .marked = true}), kWindow + profile_.eta) << spell;
    now_ += kPeriod;
    ASSERT_EQ(lose(Kind::kTrim), kPacket) << spell;
  }
}

TEST_F(Nscc, FastIncreaseNeedsMoreThanAWindowAcknowledgedWithoutDelay) {
  const auto no_delay = static_cast<std::uint32_t>(profile_.no_delay);
  start(2 * kPacket);
  for (int i = 0; i < 2; ++i) EXPECT_EQ(ack({.rtt = kRtt + no_delay - 1}), 2 * kPacket);
  const double grown = ack({.rtt = kRtt + no_delay - 1});
  EXPECT_NEAR(grown, (2 + profile_.fast_scale) * kPacket, 1);
  EXPECT_EQ(ack({.rtt = kRtt + no_delay}), grown);
  EXPECT_EQ(ack({.rtt = kRtt}), grown);
}

TEST_F(Nscc, ATrimAlsoHalvesTheRoomThatIsNotInUse) {
  EXPECT_EQ(lose(Kind::kLoss, 11 * kPacket), 31 * kPacket);
  EXPECT_EQ(lose(Kind::kTrim, 11 * kPacket), 20 * kPacket);
  EXPECT_EQ(lose(Kind::kTrim, 25 * kPacket), 19 * kPacket);
}

TEST_F(Nscc, LossStopsAtOnePacket) {
  for (std::uint32_t left = 31; left > 0; --left) EXPECT_EQ(lose(Kind::kLoss), left * kPacket);
  EXPECT_EQ(lose(Kind::kLoss), kPacket);
}

TEST_F(Nscc, GrowthStopsAtACeilingThatFollowsOnlyFullPackets) {
  for (int i = 0; i < 200; ++i) ack({.rtt = kRtt});
  EXPECT_EQ(bench_.window(0), kCeiling);
  EXPECT_EQ(ack({.rtt = kRtt - 10, .full_packet = false}), kCeiling);
  EXPECT_EQ(ack({.rtt = kRtt - 10}), kCeiling / kRtt * (kRtt - 10));
}

TEST_F(Nscc, TheFirstWindowIsCapped) {
  start(0xFF'FFFF);
  EXPECT_EQ(ack({.rtt_valid = false}), kCeiling);
}

TEST_F(Nscc, AFixedWindowIsLeftAlone) {
  bench_.start_qp(1, 0, kWindow, false);
  // The bench throws at a window for this QP.
  EXPECT_LE(bench_.offer({.kind = Kind::kLoss, .qp = 1, .size = kPacket}), 10);
  EXPECT_EQ(lose(Kind::kLoss), kWindow - kPacket);
}

TEST_F(Nscc, AnEventWaitsForRoomAndForTheEndOfAHold) {
  const Event loss{.kind = Kind::kLoss, .size = kPacket};
  EXPECT_FALSE(bench_.taken(loss, 30, false, false));
  EXPECT_FALSE(bench_.taken(loss, 30, true, true));
  EXPECT_EQ(bench_.apply(loss), kWindow - kPacket);
}

}  // namespace
}  // namespace mrc::test::nscc
