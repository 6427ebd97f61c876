// The port as the NIC and the PHY see it.
#include <gtest/gtest.h>

#include <algorithm>

#include "tests/rtl/board/bench.hpp"

namespace mrc::test {
namespace {

using enum port::Counter;
using Received = PortBench::Received;

Bytes padded_on_the_wire(Bytes frame) {
  frame.resize(std::max<size_t>(frame.size(), 60));
  return on_the_wire(frame);
}

/// Checks that the port works both ways, after whatever it has been through.
void expect_working(PortBench& bench) {
  bench.to_nic.clear();
  bench.to_wire.bursts.clear();
  const Bytes frame = bench.frame(77);
  bench.from_wire.send(on_the_wire(frame));
  bench.from_nic.push_back(frame);
  bench.drain();
  EXPECT_EQ(bench.to_nic, std::vector{Received{frame}});
  ASSERT_EQ(bench.to_wire.bursts.size(), 1U);
  EXPECT_EQ(bench.to_wire.bursts[0].bytes, on_the_wire(frame));
  EXPECT_FALSE(bench.to_wire.bursts[0].error);
}

TEST(PhyModel, HasTheCheckValueOfCrc32) {
  EXPECT_EQ(sim::frame_check_sequence(Bytes{'1', '2', '3', '4', '5', '6', '7', '8', '9'}),
            0xCBF4'3926);
}

class Mac : public testing::TestWithParam<uint32_t> {
 protected:
  PortBench bench{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(CoreMhz, Mac, testing::Values(45, 50, 75, 250),
                         testing::PrintToStringParamName());

TEST_P(Mac, MovesEveryLengthAtLineRateBothWaysAtOnce) {
  std::vector<size_t> lengths(200, 60);
  for (size_t bytes = 1; bytes <= (GetParam() == 50 ? 1518 : 300); ++bytes)
    lengths.push_back(bytes);
  for (const size_t bytes : {4222, 4223, 4224, 4225, 9209, 9210, 9211, 9212, 1})
    lengths.push_back(bytes);
  std::vector<Bytes> frames;
  std::vector<Received> expected;
  for (const size_t bytes : lengths) {
    frames.push_back(bench.frame(bytes));
    expected.push_back({bench.frame(std::max<size_t>(bytes, 60))});
    bench.from_nic.push_back(frames.back());
    bench.from_wire.send(on_the_wire(expected.back().bytes));
  }
  bench.drain();

  ASSERT_EQ(bench.to_wire.bursts.size(), frames.size());
  ASSERT_EQ(bench.to_nic.size(), frames.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    const sim::RgmiiSink::Burst& burst = bench.to_wire.bursts[i];
    ASSERT_EQ(burst.bytes, padded_on_the_wire(frames[i])) << lengths[i];
    ASSERT_FALSE(burst.error) << lengths[i];
    ASSERT_TRUE(i == 0 || burst.gap_before == 12) << lengths[i] << ": " << burst.gap_before;
    ASSERT_EQ(bench.to_nic[i], expected[i]) << lengths[i];
  }
  EXPECT_EQ(bench.count(kRxNic), frames.size());
  EXPECT_EQ(bench.count(kTxFrames), frames.size());
  EXPECT_EQ(bench.status() & port::kUnderrun, 0U);
}

TEST_P(Mac, KeepsTheGapAndNeverUnderrunsWhenFramesComeAtOddTimes) {
  std::vector<Bytes> frames;
  for (int i = 0; i < 300; ++i) {
    frames.push_back(bench.frame(50 + bench.random() % 50));
    bench.from_nic.push_back(frames.back());
    bench.run_us(0.5 + static_cast<double>(bench.random() % 700) / 1000);
  }
  bench.drain();
  ASSERT_EQ(bench.to_wire.bursts.size(), frames.size());
  for (size_t i = 0; i < frames.size(); ++i) {
    ASSERT_EQ(bench.to_wire.bursts[i].bytes, padded_on_the_wire(frames[i]));
    ASSERT_TRUE(i == 0 || bench.to_wire.bursts[i].gap_before >= 12) << i;
  }
  EXPECT_EQ(bench.status() & port::kUnderrun, 0U);
}

TEST_P(Mac, AcceptsShortenedPreamblesAndGaps) {
  std::vector<Received> expected;
  for (size_t i = 0; i < 160; ++i) {
    expected.push_back({bench.frame(60 + i % 5)});
    bench.from_wire.send(on_the_wire(expected.back().bytes, i % 8), 5 + i / 40);
  }
  bench.drain();
  EXPECT_EQ(bench.to_nic, expected);
}

TEST(MacFaults, MarksAFlipOfAnyByteOrAnErrorSignalWithIt) {
  PortBench bench;
  uint32_t flips = 0;
  uint32_t errors = 0;
  for (size_t bytes = 60; bytes < 64; ++bytes) {
    const Bytes frame = bench.frame(bytes, 0x1234);
    const Bytes wire = on_the_wire(frame);
    for (size_t at = 0; at < wire.size(); ++at) {
      bench.from_wire.send(wire, 12, at);
      bench.from_wire.send(wire);
      ++errors;
      if (at < 8) continue;
      Bytes flipped = wire;
      flipped[at] ^= static_cast<uint8_t>(1U << at % 8);
      bench.from_wire.send(flipped);
      bench.from_wire.send(wire);
      ++flips;
    }
  }
  bench.drain();
  ASSERT_EQ(bench.to_nic.size(), 2 * (flips + errors));
  for (size_t i = 0; i < bench.to_nic.size(); ++i)
    ASSERT_EQ(bench.to_nic[i].faulty, i % 2 == 0) << i;
  EXPECT_EQ(bench.count(kRxBadFcs), flips);
  EXPECT_EQ(bench.count(kRxError), errors);
  EXPECT_EQ(bench.count(kRxNic), flips + errors);
}

TEST(MacFaults, MarksRuntsEvenWithAGoodFcs) {
  PortBench bench{50};
  std::vector<Received> expected;
  for (size_t bytes = 0; bytes <= 60; ++bytes) {
    const Bytes frame = bench.frame(bytes);
    bench.from_wire.send(on_the_wire(frame));
    if (bytes != 0) expected.push_back({frame, bytes < 60});
  }
  bench.drain();
  EXPECT_EQ(bench.to_nic, expected);
  EXPECT_EQ(bench.count(kRxRunt), 59U);
}

TEST(MacFaults, CutsGiantsShort) {
  PortBench bench;
  std::vector<Received> expected;
  for (const size_t bytes : {9213, 9216, 9217, 40'000}) {
    Bytes frame = bench.frame(bytes);
    bench.from_wire.send(on_the_wire(frame));
    frame.resize(9212);
    expected.push_back({frame, true});
  }
  bench.drain();
  EXPECT_EQ(bench.to_nic, expected);
  EXPECT_EQ(bench.count(kRxGiant), 4U);
  expect_working(bench);
}

TEST(MacFaults, IgnoresABurstWithoutAProperStart) {
  PortBench bench;
  Bytes wire = on_the_wire(bench.frame(100));
  wire[3] = 0x54;
  bench.from_wire.send(wire);
  bench.from_wire.send(Bytes(40, 0x55));
  bench.from_wire.queue(0x0E, false, true);  // A false carrier.
  bench.drain();
  EXPECT_TRUE(bench.to_nic.empty());
  expect_working(bench);
}

// So slow a core is refused at elaboration. Here it makes the crossing overflow.
TEST(MacFaults, NeverPassesAFrameThatLostAWord) {
  PortBench bench{25};
  std::vector<Bytes> frames;
  for (int i = 0; i < 200; ++i) {
    frames.push_back(bench.frame(60 + bench.random() % 300));
    bench.from_wire.send(on_the_wire(frames.back()), 12 + bench.random() % 60);
  }
  bench.drain();
  for (const Received& received : bench.to_nic) {
    EXPECT_TRUE(received.faulty || std::ranges::count(frames, received.bytes) == 1);
  }
  EXPECT_GT(bench.count(kRxError), 10U);
  EXPECT_GT(bench.count(kRxNic), 10U);
}

TEST_P(Mac, PassesOnlyWholeFramesAmidNoise) {
  std::vector<Bytes> frames;
  for (int i = 0; i < 200; ++i) {
    for (size_t noise = bench.random() % 200; noise > 0; --noise) {
      bench.from_wire.queue(bench.random() % 2 == 0 ? 0xD5 : static_cast<uint8_t>(bench.random()),
                            bench.random() % 6 != 0, bench.random() % 50 == 0);
    }
    bench.from_wire.send({}, 40);
    frames.push_back(bench.frame(60 + bench.random() % 8));
    bench.from_wire.send(on_the_wire(frames.back()), 1 + bench.random() % 12);
  }
  bench.drain();
  std::vector<Bytes> passed;
  for (const Received& received : bench.to_nic) {
    if (!received.faulty) passed.push_back(received.bytes);
  }
  EXPECT_EQ(passed, frames);
  EXPECT_GT(bench.to_nic.size(), 2 * frames.size());
  EXPECT_EQ(bench.count(kRxNic), frames.size());
  EXPECT_EQ(bench.count(kRxBadFcs) + bench.count(kRxRunt) + bench.count(kRxError),
            bench.to_nic.size() - frames.size());
}

TEST(MacFaults, SpoilsAFrameThatItsSenderLeftWaiting) {
  PortBench bench;
  bench.from_nic.push_back(bench.frame(1000));
  bench.run_us(2);
  bench.nic_pauses = true;
  bench.run_us(2);
  bench.nic_pauses = false;
  bench.drain();
  ASSERT_EQ(bench.to_wire.bursts.size(), 1U);
  EXPECT_TRUE(bench.to_wire.bursts[0].error);
  EXPECT_NE(bench.status() & port::kUnderrun, 0U);
  expect_working(bench);
}

TEST_P(Mac, ClosesAFrameWhoseCableIsPulledWhetherOrNotTheClockStops) {
  for (size_t cut = 30; cut < 70; ++cut) {
    bench.to_nic.clear();
    bench.from_wire.send(on_the_wire(bench.frame(200)));
    bench.run_until([&] { return bench.from_wire.bytes_left() == 224 - cut; }, 1);
    bench.from_wire.clear();
    bench.rx_clock_runs = cut % 5 == 0;
    bench.run_us(3);
    ASSERT_EQ(bench.to_nic.size(), 1U) << cut;
    EXPECT_TRUE(bench.to_nic[0].faulty);
    bench.rx_clock_runs = true;
    bench.run_us(1);
    EXPECT_EQ(bench.to_nic.size(), 1U) << cut;
    expect_working(bench);
  }
}

TEST_P(Mac, ComesOutOfAResetInMidFrameWhetherOrNotTheClockIsStopped) {
  for (uint32_t round = 0; round < 24; ++round) {
    bench.from_wire.send(on_the_wire(bench.frame(500)));
    bench.from_nic.push_back(bench.frame(500));
    bench.run_us(1 + round * 0.01);
    bench.rx_clock_runs = round % 2 == 0;
    bench.to_wire.bursts.clear();
    bench.reset(4 + round);
    bench.to_nic.clear();
    bench.run_us(3);
    bench.rx_clock_runs = true;
    bench.drain();
    EXPECT_TRUE(bench.to_nic.empty()) << round;
    ASSERT_EQ(bench.to_wire.bursts.size(), 1U);
    const Bytes& cut = bench.to_wire.bursts[0].bytes;
    EXPECT_NE(cut, on_the_wire(std::span{cut}.subspan(8, cut.size() - 12)));
    expect_working(bench);
    EXPECT_EQ(bench.count(kRxNic), 1U);
    EXPECT_EQ(bench.count(kTxFrames), 1U);
  }
}

TEST(Phy, IsFoundAtAnyAddress) {
  for (uint32_t address = 0; address < 32; ++address) {
    PortBench bench{75, address, address + 1};
    EXPECT_FALSE(bench.link_up());
    ASSERT_TRUE(bench.run_until([&] { return bench.link_up(); }, 200)) << address;
    EXPECT_EQ(bench.status(), address << port::kPhyAddressShift | port::kPhyFound | port::kLinkUp |
                                  port::kLinkChanged);
    expect_working(bench);
  }
}

TEST(Phy, HasALinkOnlyAtGigabitSpeedAndFullDuplex) {
  PortBench bench;
  const auto becomes = [&](bool up) {
    return bench.run_until([&] { return bench.link_up() == up; }, 200) &&
           !bench.run_until([&] { return bench.link_up() != up; }, 200);
  };
  EXPECT_TRUE(becomes(true));
  for (bool* ability : {&bench.phy.offers_gigabit, &bench.phy.partner_offers_gigabit}) {
    *ability = false;
    EXPECT_TRUE(becomes(false));
    *ability = true;
    EXPECT_TRUE(becomes(true));
  }
  bench.phy.set_link(false);
  EXPECT_TRUE(becomes(false));
  bench.phy.set_link(true);
  EXPECT_TRUE(becomes(true));

  bench.phy.address = 32;  // It no longer answers.
  EXPECT_TRUE(becomes(false));
  EXPECT_EQ(bench.status() & port::kPhyFound, 0U);
}

}  // namespace
}  // namespace mrc::test
