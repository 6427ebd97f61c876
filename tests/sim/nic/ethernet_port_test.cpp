#include "sim/nic/rtl/ethernet_port.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "tests/sim/nic/wires.hpp"

namespace mrc::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Shape {
  int64_t khz;
  size_t bus_bytes;
  uint32_t mbps;
};

std::vector<uint8_t> frame_of(size_t size) {
  std::vector<uint8_t> bytes(size);
  std::iota(bytes.begin(), bytes.end(), static_cast<uint8_t>(size));
  return bytes;
}

class EthernetPortTest : public testing::TestWithParam<Shape> {
 protected:
  struct Fed {
    std::vector<uint8_t> bytes;
    Cycle first = 0;
    Cycle last = 0;
    bool bad_fcs = false;
  };

  EthernetPortTest() { cables.rate = shape.mbps; }

  bool tick() {
    port.drive(cycle, clock.edge(cycle));
    port.sample(clock.edge(cycle));
    if (wires.rx.valid != 0) {
      if (feeding.bytes.empty()) feeding.first = cycle;
      std::copy_n(wires.rx.data.begin(), wires.rx.keep.count(), std::back_inserter(feeding.bytes));
      feeding.last = cycle;
      feeding.bad_fcs = wires.rx_bad_fcs != 0;
      if (wires.rx.last != 0) fed.push_back(std::exchange(feeding, {}));
    }
    ++cycle;
    return wires.tx_ready != 0;
  }
  void run_to(Time time) {
    while (clock.edge(cycle) < time) tick();
  }
  void send(const std::vector<uint8_t>& frame) {
    for (size_t done = 0; done < frame.size();) {
      const size_t bytes = std::min(shape.bus_bytes, frame.size() - done);
      std::memcpy(wires.tx.data.data(), &frame[done], bytes);
      wires.tx.keep = ByteMask::low(bytes);
      wires.tx.last = done + bytes == frame.size();
      wires.tx.valid = 1;
      if (tick()) done += bytes;
    }
    wires.tx.valid = 0;
  }

  Shape shape = GetParam();
  Clock clock{shape.khz};
  EthernetWires wires;
  RecordingCables cables;
  Violations violations;
  EthernetPort port{0, wires.pins(shape.bus_bytes), clock, shape.mbps, cables, violations};
  Cycle cycle = 0;
  Fed feeding;
  std::vector<Fed> fed;
};

TEST_P(EthernetPortTest, FramesBackToBackLoseNoPicosecond) {
  Time expected = 0;
  // At 200G some frames of two or three beats take longer on the bus than on the wire.
  for (size_t size = shape.bus_bytes == 128 ? 276 : 122; size < 4300; size += 7) {
    send(frame_of(size));
    expected += wire_time(size, shape.mbps);
    ASSERT_EQ(cables.frames.back().last_bit, expected) << size;
    ASSERT_EQ(cables.frames.back().frame.bytes, frame_of(size));
  }
  // The NIC is held back too: it is never more than a few beats ahead of the wire.
  EXPECT_GT(clock.edge(cycle + 4) + wire_time(shape.bus_bytes, shape.mbps), expected);
  EXPECT_EQ(violations.count(), 0);
}

TEST_P(EthernetPortTest, FrameOnAnIdleWireStartsWithItsFirstBeat) {
  run_to(kMicrosecond);
  cables.rate /= 2;
  send(frame_of(1000));
  EXPECT_EQ(cables.frames.at(0).last_bit, kMicrosecond + 2 * wire_time(1000, shape.mbps));
}

TEST_P(EthernetPortTest, ReportsAPauseOrAHoleInAFrame) {
  wires.tx = {.keep = ByteMask::low(1), .valid = 1};
  tick();
  wires.tx.valid = 0;
  tick();
  EXPECT_THAT(violations.first(), ElementsAre(HasSubstr("hole"), HasSubstr("paused")));
}

TEST_P(EthernetPortTest, LastBeatComesOnTheEdgeAfterTheLastBit) {
  constexpr Time kArrival = 20 * kMicrosecond + 1;
  port.receive({kArrival, {frame_of(1001)}, true});
  const Cycle wake = port.next_cycle();
  run_to(2 * kArrival);
  ASSERT_EQ(fed.size(), 1);
  EXPECT_EQ(fed[0].bytes, frame_of(1001));
  EXPECT_EQ(fed[0].first, wake);
  EXPECT_EQ(fed[0].last - fed[0].first, 1000 / shape.bus_bytes);
  EXPECT_GE(clock.edge(fed[0].last), kArrival);
  EXPECT_LT(clock.edge(fed[0].last - 1), kArrival);
  EXPECT_TRUE(fed[0].bad_fcs);
  EXPECT_EQ(port.next_cycle(), kNoCycle);
}

TEST_P(EthernetPortTest, ArrivalsAreOrderedAndPacedToTheWire) {
  constexpr Time kFirst = 10 * kMicrosecond;
  port.receive({kFirst + 1, {frame_of(300)}});
  port.receive({kFirst, {frame_of(100)}});
  port.receive({kFirst, {frame_of(200)}});
  run_to(3 * kFirst);
  const Time second = kFirst + wire_time(200, shape.mbps);
  EXPECT_THAT(cables.arrivals, ElementsAre(kFirst, second, second + wire_time(300, shape.mbps)));
  ASSERT_EQ(fed.size(), 3);
  for (size_t index = 0; index < fed.size(); ++index) {
    EXPECT_EQ(fed[index].bytes, frame_of(100 * (index + 1)));
    EXPECT_EQ(fed[index].last, clock.cycle_at(cables.arrivals[index]));
  }
}

INSTANTIATE_TEST_SUITE_P(Rates, EthernetPortTest,
                         testing::Values(Shape{250'000, 128, 200'000}, Shape{250'000, 64, 100'000},
                                         Shape{75'000, 4, 1'000}),
                         [](const auto& test) { return std::to_string(test.param.mbps); });

}  // namespace
}  // namespace mrc::sim
