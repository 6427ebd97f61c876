// The port as its CPU sees it.
#include <gtest/gtest.h>

#include <algorithm>

#include "firmware/network/neighbours.hpp"
#include "tests/firmware/frames.hpp"
#include "tests/rtl/board/bench.hpp"

namespace mrc::test {
namespace {

using enum port::Counter;

class SlowPath : public testing::Test {
 protected:
  uint32_t next_ring_word() {
    const uint32_t word = bench.read_register(port::kBufferAddr + 4 * head);
    head = (head + 1) % port::kBufferWords;
    return word;
  }

  void take_waiting_frames() {
    while ((bench.status() & port::kWaiting) != 0) {
      Bytes& frame = taken.emplace_back(next_ring_word() & 0xFFFF);
      uint32_t word = 0;
      for (size_t i = 0; i < frame.size(); ++i) {
        word = i % 4 == 0 ? next_ring_word() : word >> 8;
        frame[i] = static_cast<uint8_t>(word);
      }
      bench.write_register(port::kHeadAddr, head);
    }
  }

  void send(const Bytes& frame) {
    ASSERT_TRUE(bench.run_until([&] { return (bench.status() & port::kSending) == 0; }, 100));
    for (uint32_t at = 0; at < frame.size(); at += 4) {
      uint32_t word = 0xA5A5'A5A5;
      for (size_t i = std::min<size_t>(at + 4, frame.size()); i-- > at;)
        word = word << 8 | frame[i];
      bench.write_register(port::kBufferAddr + at, word);
    }
    bench.write_register(port::kSendAddr, static_cast<uint32_t>(frame.size() - 1));
  }

  PortBench bench{50};
  uint32_t head = 0;
  std::vector<Bytes> taken;
};

TEST(Port, StartsCleanAfterAnyPowerUpOrReset) {
  for (uint32_t seed = 1; seed <= 48; ++seed) {
    PortBench bench{50, 0, seed};
    if (seed % 3 == 0) {
      bench.write_register(port::kHoldAddr, seed % 2);
      bench.write_register(port::kHeadAddr, seed);
      bench.run_us(30);
      bench.reset(32);
      ASSERT_FALSE(bench.interrupt() || bench.link_up());
      bench.run_us(1);
    }
    ASSERT_FALSE(bench.interrupt() || bench.link_up());
    ASSERT_EQ(bench.status(), 0U);

    const Bytes for_nic = bench.frame(60);
    const Bytes from_nic = bench.frame(seed % 2 == 0 ? 60 : 200);
    bench.from_wire.send(on_the_wire(for_nic));
    bench.from_wire.send(on_the_wire(bench.frame(61, 0x0806)));
    bench.from_nic.push_back(from_nic);
    bench.drain();
    ASSERT_EQ(bench.to_nic, (std::vector<PortBench::Received>{{for_nic}}));
    ASSERT_EQ(bench.to_wire.bursts.size(), 1U);
    ASSERT_EQ(bench.to_wire.bursts[0].bytes, on_the_wire(from_nic));
    ASSERT_EQ(bench.read_register(port::kBufferAddr) & 0xFFFF, 61U);
    for (const port::Counter counter : {kRxNic, kRxCpu, kTxFrames}) {
      ASSERT_EQ(bench.count(counter), 1U);
    }
    for (const port::Counter counter : {kRxCpuDropped, kRxBadFcs, kRxRunt, kRxGiant, kRxError}) {
      ASSERT_EQ(bench.count(counter), 0U);
    }
  }
}

TEST_F(SlowPath, TakesArpAndIcmpAndLeavesTheRestToTheNic) {
  struct Kind {
    uint16_t ether_type;
    uint8_t protocol;
    bool for_cpu;
  };
  const Kind kinds[] = {{0x0806, 0, true},   {0x0800, 1, true},   {0x86DD, 58, true},
                        {0x0800, 17, false}, {0x0800, 58, false}, {0x86DD, 1, false},
                        {0x86DD, 41, false}, {0x0608, 58, false}};
  std::vector<Bytes> for_cpu;
  std::vector<PortBench::Received> for_nic;
  for (int i = 0; i < 600; ++i) {
    const Kind& kind = kinds[bench.random() % std::size(kinds)];
    const size_t tags = bench.random() % 3;
    const Bytes frame =
        bench.frame(60 - 4 * tags + bench.random() % 100, kind.ether_type, kind.protocol);
    Bytes tagged = frame;
    for (size_t tag = 0; tag < tags; ++tag) tagged.insert(tagged.begin() + 12, {0x81, 0, 0x60, 5});
    bench.from_wire.send(on_the_wire(tagged));
    // The CPU gets a frame without its one tag. With two it is not for the CPU.
    kind.for_cpu&& tags < 2 ? for_cpu.push_back(frame) : for_nic.push_back({tagged});
  }
  while (bench.from_wire.bytes_left() != 0) take_waiting_frames();
  bench.drain();
  take_waiting_frames();
  EXPECT_EQ(taken, for_cpu);
  EXPECT_EQ(bench.to_nic, for_nic);
  EXPECT_EQ(bench.count(kRxCpu), for_cpu.size());
  EXPECT_EQ(bench.count(kRxNic), for_nic.size());
}

TEST_F(SlowPath, KeepsNothingOfAFaultyFrame) {
  const Bytes good = bench.frame(61, 0x0806);
  Bytes flipped = on_the_wire(good);
  flipped[50] ^= 1;
  bench.from_wire.send(flipped);
  bench.from_wire.send(on_the_wire(bench.frame(42, 0x0806)));
  bench.from_wire.send(on_the_wire(good), 12, 40);
  bench.from_wire.send(on_the_wire(bench.frame(9300, 0x0806)));
  bench.from_wire.send(on_the_wire(good));
  bench.drain();
  take_waiting_frames();
  EXPECT_EQ(taken, std::vector<Bytes>{good});
  EXPECT_TRUE(bench.to_nic.empty());
  for (const auto counter : {kRxBadFcs, kRxRunt, kRxError, kRxGiant, kRxCpu}) {
    EXPECT_EQ(bench.count(counter), 1U);
  }
}

TEST_F(SlowPath, DropsExactlyTheFramesThatDoNotFit) {
  uint32_t dropped = 0;
  for (int round = 0; round < 40; ++round) {
    std::vector<Bytes> kept;
    size_t free_words = port::kBufferWords - 1;
    const auto offer = [&](size_t bytes) {
      const Bytes frame = bench.frame(bytes, 0x0806);
      bench.from_wire.send(on_the_wire(frame));
      const size_t words = 1 + (bytes + 3) / 4;
      if (words > free_words) return void(++dropped);
      free_words -= words;
      kept.push_back(frame);
    };
    offer(2041 + round);
    if (round != 0) offer(60 + bench.random() % 1500);
    offer(4 * free_words - 3);
    offer(4 * free_words - 4 - 4 * (round % 3));
    offer(60);
    offer(60);
    bench.drain();
    taken.clear();
    take_waiting_frames();
    ASSERT_EQ(taken, kept) << round;
  }
  EXPECT_EQ(bench.count(kRxCpuDropped), dropped);
}

TEST_F(SlowPath, SendsBetweenTheNicsFramesWithNoExtraGap) {
  std::deque<Bytes> from_nic;
  std::deque<Bytes> from_cpu;
  for (int i = 0; i < 200; ++i) from_nic.push_back(bench.frame(60 + bench.random() % 600));
  bench.from_nic = from_nic;
  for (const size_t bytes : {1, 2, 3, 4, 5, 42, 59, 60, 61, 62, 63, 86, 1514, 2047, 2048}) {
    from_cpu.push_back(bench.frame(bytes));
    send(from_cpu.back());
    from_cpu.back().resize(std::max<size_t>(bytes, 60));
  }
  EXPECT_FALSE(bench.from_nic.empty());
  bench.drain();

  for (const sim::RgmiiSink::Burst& burst : bench.to_wire.bursts) {
    auto& source =
        !from_cpu.empty() && burst.bytes == on_the_wire(from_cpu[0]) ? from_cpu : from_nic;
    ASSERT_FALSE(source.empty() || burst.error);
    ASSERT_EQ(burst.bytes, on_the_wire(source[0]));
    source.pop_front();
    EXPECT_TRUE(&burst == bench.to_wire.bursts.data() || burst.gap_before == 12);
  }
  EXPECT_TRUE(from_nic.empty() && from_cpu.empty());
}

TEST_F(SlowPath, InterruptsUntilEachCauseIsDealtWith) {
  const auto expect_cause = [&](uint32_t cause, double microseconds) {
    ASSERT_TRUE(bench.run_until([&] { return bench.interrupt(); }, microseconds));
    EXPECT_EQ(bench.status() & (port::kWaiting | port::kLinkChanged | port::kTick), cause);
    bench.write_register(port::kStatusAddr, ~cause);
    bench.run_us(1);
    EXPECT_TRUE(bench.interrupt());
    bench.write_register(port::kStatusAddr, cause);
    take_waiting_frames();
    bench.run_us(1);
    EXPECT_FALSE(bench.interrupt());
  };
  expect_cause(port::kLinkChanged, 100);
  bench.from_wire.send(on_the_wire(bench.frame(60, 0x0806)));
  expect_cause(port::kWaiting, 2);
  bench.phy.set_link(false);  // A drop too short to be polled is still seen.
  bench.phy.set_link(true);
  expect_cause(port::kLinkChanged, 100);
  expect_cause(port::kLinkChanged, 100);
  expect_cause(port::kTick, 3000);
}

TEST_F(SlowPath, LetsTheFirmwareFindItsNextHopAndAnswerPing) {
  using namespace frames;
  RecordingHardware nic;
  firmware::Neighbours neighbours{nic, bench, 1};
  const auto exchange = [&](const Bytes& question, Bytes answer) {
    if (!question.empty()) bench.from_wire.send(on_the_wire(question));
    bench.drain();
    neighbours.service();
    bench.run_us(15);
    ASSERT_EQ(bench.to_wire.bursts.size(), answer.empty() ? 0U : 1U);
    if (answer.empty()) return;
    EXPECT_EQ(bench.to_wire.bursts[0].bytes, on_the_wire(answer));
    bench.to_wire.bursts.clear();
  };
  ASSERT_TRUE(bench.run_until([&] { return bench.link_up(); }, 100));
  neighbours.on_network(network_arguments());
  neighbours.on_port(0, port_arguments(kBoard, kRouter.ipv6));

  exchange({}, solicitation(kBoard, kRouter.ipv6));
  EXPECT_FALSE(bench.link_up());
  exchange(advertisement(kRouter, kBoard), {});
  EXPECT_TRUE(bench.link_up());
  EXPECT_EQ(nic.next_hop(0), kRouter.mac);
  for (const size_t bytes : {56, 1451, 1452}) {
    exchange(echo6(kRouter, kBoard, 128, bytes), echo6(kBoard, kRouter, 129, bytes));
    exchange(echo4(kRouter, kBoard, 8, bytes), echo4(kBoard, kRouter, 0, bytes));
  }
}

}  // namespace
}  // namespace mrc::test
