// A card's clock crossings and slow path. The bench also fails a gap or a change in what is
// offered.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/firmware/frames.hpp"
#include "tests/rtl/card/port_bench.hpp"

namespace mrc::test::card_port {
namespace {

namespace port = firmware::port;
using Count = CardPortBench::Count;
using testing::IsEmpty;

/// No two are alike, and none is for the CPU.
MacFrame frame_of(std::size_t bytes) {
  static std::minstd_rand random{1};
  MacFrame frame(bytes);
  for (std::uint8_t& byte : frame) byte = static_cast<std::uint8_t>(random());
  if (bytes > 12) frame[12] = 0x88;
  return frame;
}

MacFrame padded(MacFrame frame) {
  frame.resize(std::max<std::size_t>(frame.size(), 60));
  return frame;
}

MacFrame ping(std::size_t bytes) {
  return frames::echo4(frames::kRouter, frames::kBoard, 8, bytes - 42);
}

/// Whether `some` are among `all`, in their order.
bool is_subsequence(const Frames& some, const Frames& all) {
  auto next = all.begin();
  for (const MacFrame& frame : some) {
    next = std::find(next, all.end(), frame);
    if (next++ == all.end()) return false;
  }
  return true;
}

Frames both_ways(CardPortBench& bench, std::size_t count, std::size_t bytes) {
  Frames all;
  for (std::size_t i = 0; i < count; ++i) {
    all.push_back(frame_of(bytes));
    bench.from_nic.push_back(all.back());
    bench.receiver.receive(all.back());
  }
  return all;
}

/// After whatever has happened, both directions work and nothing old is left.
void expect_clean(CardPortBench& bench) {
  bench.run_until([&] { return bench.link_up(); });
  bench.on_wire.clear();
  bench.at_nic.clear();
  const Frames all = both_ways(bench, 3, 200);
  bench.drain();
  EXPECT_EQ(bench.on_wire, all);
  EXPECT_EQ(bench.at_nic, all);
}

/// Empties the CPU's ring, as firmware does.
Frames take_ring(CardPortBench& bench, std::uint32_t& head) {
  const auto next = [&] {
    return bench.read(port::kBufferAddr + 4 * (head++ % port::kBufferWords));
  };
  Frames taken;
  while ((bench.read(port::kStatusAddr) & port::kWaiting) != 0) {
    MacFrame& frame = taken.emplace_back(next() & 0xFFFF);
    for (std::size_t at = 0; at < frame.size(); at += 4) {
      const std::uint32_t word = next();
      std::memcpy(&frame[at], &word, std::min<std::size_t>(4, frame.size() - at));
    }
    bench.write(port::kHeadAddr, head % port::kBufferWords);
  }
  return taken;
}

TEST(CardPort, FramesOfEveryLengthCrossWholeWhicheverClockIsFaster) {
  for (const double megahertz : {250.0, 97.3, 322.3, 411.0}) {
    CardPortBench bench{megahertz};
    Frames all;
    for (std::size_t bytes = 60; bytes < 9300; bytes += bytes < 200 ? 1 : 907) {
      all.push_back(both_ways(bench, 1, bytes).front());
      if (bytes > 200) bench.drain();
    }
    EXPECT_EQ(bench.on_wire, all);
    EXPECT_EQ(bench.at_nic, all);
    EXPECT_EQ(bench.count(Count::kSent), all.size());
    EXPECT_EQ(bench.count(Count::kNic), all.size());
  }
}

TEST(CardPort, KeepsTheWireFullBothWays) {
  for (const std::vector<std::size_t>& lengths :
       {std::vector<std::size_t>{60}, {256}, {1150}, {4238}, {4238, 110}, {110, 110, 4238, 300}}) {
    CardPortBench bench;
    sim::Time wire_time = 0;
    std::size_t count = 0;
    for (; wire_time < 40 * sim::kMicrosecond; ++count) {
      const std::size_t bytes = lengths[count % lengths.size()];
      both_ways(bench, 1, bytes);
      wire_time += sim::wire_time(bytes, 100'000);
    }
    const sim::Time start = bench.now();
    bench.run_until([&] { return bench.on_wire.size() == count && bench.at_nic.size() == count; });
    // The longest frame is stored once.
    EXPECT_LT(bench.now() - start, wire_time + 400 * sim::kNanosecond) << lengths.back();
  }
}

TEST(CardPort, LittleWaitsBehindAStalledMac) {
  CardPortBench bench;
  bench.transmitter.stalled = true;
  const Frames all = both_ways(bench, 10, 4238);
  bench.run_ns(5000);
  EXPECT_EQ(bench.from_nic.size(), 8U);
  bench.transmitter.stalled = false;
  bench.drain();
  EXPECT_EQ(bench.on_wire, all);
}

TEST(CardPort, AFullQueueDropsWholeFramesAndCountsThem) {
  // At 250 MHz only frames just over a beat come faster than the NIC takes them.
  for (const auto& [megahertz, bytes, count] : {std::tuple{250.0, 65, 4000}, {100.0, 1500, 200}}) {
    CardPortBench bench{megahertz};
    Frames all;
    for (int i = 0; i < count; ++i) bench.receiver.receive(all.emplace_back(frame_of(bytes)));
    bench.drain();
    bench.run_ns(3000);
    EXPECT_TRUE(is_subsequence(bench.at_nic, all));
    EXPECT_GT(bench.count(Count::kOverflowed), 50U);
    EXPECT_EQ(bench.count(Count::kOverflowed) + bench.at_nic.size(), all.size());
    expect_clean(bench);
  }
}

TEST(CardPort, AFrameLongerThanTheQueueIsDropped) {
  CardPortBench bench;
  bench.receiver.receive(frame_of(40'000));
  bench.drain();
  EXPECT_THAT(bench.at_nic, IsEmpty());
  EXPECT_EQ(bench.count(Count::kOverflowed), 1U);
  expect_clean(bench);
}

TEST(CardPort, BadAndShortFramesGoToTheNicWhichCountsThem) {
  CardPortBench bench;
  const Frames runts{frame_of(1), ping(59)};
  const MacFrame bad = frame_of(300);
  for (const MacFrame& frame : runts) bench.receiver.receive(frame);
  bench.receiver.receive(bad, true);
  bench.drain();
  EXPECT_EQ(bench.at_nic, runts);
  EXPECT_EQ(bench.bad_at_nic, Frames{bad});
}

TEST(CardPort, ALinkThatFallsWithinAFrameLeavesNoPartOfIt) {
  for (const bool mac_stalls : {false, true}) {
    CardPortBench bench;
    const Frames all = both_ways(bench, 3, 4000);
    bench.run_until([&] { return bench.on_wire.size() == 1; });
    bench.run_ns(100);
    ASSERT_TRUE(bench.transmitter.within_frame());
    ASSERT_GT(bench.receiver.bytes_given(), 0U);
    bench.set_link(false);
    bench.transmitter.stalled = mac_stalls;
    bench.receiver.lose_frames();
    bench.drain();
    EXPECT_FALSE(bench.link_up());
    bench.transmitter.stalled = false;
    bench.set_link(true);
    bench.drain();

    EXPECT_EQ(bench.on_wire, Frames{all[0]});
    EXPECT_EQ(bench.transmitter.aborted, 1U);
    EXPECT_EQ(bench.at_nic, (Frames{all[0], all[1]}));
    EXPECT_EQ(bench.count(Count::kSent), 1U);
    EXPECT_EQ(bench.count(Count::kDropped), 2U);
    EXPECT_EQ(bench.count(Count::kCut), 1U);
    expect_clean(bench);
  }
}

TEST(CardPort, NoMishapAtAnyMomentGivesAFrameThatWasNotSent) {
  const std::vector<std::function<void(CardPortBench&, int)>> mishaps{
      [](CardPortBench& bench, int nanoseconds) {
        bench.set_link(false);
        bench.run_ns(nanoseconds);
        bench.set_link(true);
      },
      [](CardPortBench& bench, int nanoseconds) {
        bench.transmitter.in_reset = bench.receiver.in_reset = true;
        bench.run_ns(nanoseconds);
        bench.transmitter.in_reset = bench.receiver.in_reset = false;
      },
      [](CardPortBench& bench, int /*nanoseconds*/) { bench.press_reset(); },
      [](CardPortBench& bench, int nanoseconds) {
        bench.set_link(false);
        bench.receiver.lose_frames();
        bench.run_mac_clocks(false);
        if (nanoseconds % 2 == 0) bench.press_reset();
        bench.run_ns(500);
        EXPECT_FALSE(bench.link_up());
        bench.run_mac_clocks(true);
        bench.run_ns(2000);
        bench.set_link(true);
      }};
  for (std::size_t kind = 0; kind < mishaps.size(); ++kind) {
    CardPortBench bench;
    for (int round = 0; round < 60; ++round) {
      SCOPED_TRACE(testing::Message() << "mishap " << kind << ", round " << round);
      bench.on_wire.clear();
      bench.at_nic.clear();
      const Frames all = both_ways(bench, 60, round % 3 == 0 ? 64 : 64 * (round % 7) + 130);
      bench.run_ns(60 + 5 * round);
      mishaps[kind](bench, 4 + round);
      bench.drain();
      ASSERT_TRUE(is_subsequence(bench.on_wire, all));
      ASSERT_TRUE(is_subsequence(bench.at_nic, all));
      expect_clean(bench);
    }
  }
}

TEST(CardPort, TheCpuGetsArpAndIcmpWithoutTheirTags) {
  using namespace frames;
  CardPortBench bench;
  std::uint32_t head = 0;
  Frames slow{padded(arp(kBroadcast, 1, kRouter, kBoard)), solicitation(kRouter, kBoard.ipv6),
              echo6(kRouter, kBoard, 128, 1452)};
  for (std::size_t bytes = 60; bytes < 135; ++bytes) slow.push_back(ping(bytes));
  for (const MacFrame& frame : slow) {
    MacFrame tagged = frame;
    tagged.insert(tagged.begin() + 12, {0x81, 0, 0, 5});
    for (const MacFrame& arriving : {frame, tagged}) {
      bench.receiver.receive(arriving);
      bench.run_ns(frame.size() < 200 ? 400 : 2000);
      EXPECT_EQ(take_ring(bench, head), Frames{frame});
    }
  }
  EXPECT_THAT(bench.at_nic, IsEmpty());
  EXPECT_EQ(bench.count(Count::kCpu), 2 * slow.size());

  MacFrame udp = ping(100);
  udp[23] = 17;
  bench.receiver.receive(udp);
  bench.receiver.receive(ping(100), true);
  bench.drain();
  EXPECT_EQ(bench.at_nic, Frames{udp});
  EXPECT_THAT(take_ring(bench, head), IsEmpty());
  EXPECT_EQ(bench.count(Count::kCpuDropped), 1U);
}

TEST(CardPort, AFloodOfPingsTakesNothingFromTheNic) {
  CardPortBench bench;
  Frames fast, slow;
  for (std::size_t i = 0; i < 600; ++i) {
    bench.receiver.receive(slow.emplace_back(ping(i % 5 == 4 ? 3000 : 60 + i % 4 * 400 + i % 7)));
    bench.receiver.receive(fast.emplace_back(frame_of(500)));
  }
  bench.drain();
  EXPECT_EQ(bench.at_nic, fast);
  std::uint32_t head = 0;
  const Frames taken = take_ring(bench, head);
  EXPECT_GE(taken.size(), 2U);
  EXPECT_TRUE(is_subsequence(taken, slow));
  EXPECT_EQ(bench.count(Count::kCpu), taken.size());
  EXPECT_EQ(bench.count(Count::kCpuDropped), slow.size() - taken.size());
}

TEST(CardPort, TheCpusFramesGoBetweenTheNicsAndArePadded) {
  CardPortBench bench;
  for (const std::size_t bytes : {14, 42, 57, 59, 60, 61, 64, 65, 66, 67, 128, 1514}) {
    const MacFrame frame = frame_of(bytes);
    for (std::size_t at = 0; at < bytes; at += 4) {
      std::uint32_t word = ~0U;
      std::memcpy(&word, &frame[at], std::min<std::size_t>(4, bytes - at));
      bench.write(port::kBufferAddr + static_cast<std::uint32_t>(at), word);
    }
    bench.on_wire.clear();
    const Frames fast = both_ways(bench, 20, 1000);
    bench.write(port::kSendAddr, static_cast<std::uint32_t>(bytes - 1));
    bench.drain();
    EXPECT_NE(bench.on_wire.back(), padded(frame));
    EXPECT_EQ(std::erase(bench.on_wire, padded(frame)), 1U) << bytes;
    EXPECT_EQ(bench.on_wire, fast);
  }
}

}  // namespace
}  // namespace mrc::test::card_port
