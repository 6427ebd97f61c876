// How a wide lane shares its places and its descriptor queues when more comes than it can take.
#include "tests/rtl/lane/rx/lane_test.hpp"

namespace mrc::test {
namespace {

class Overload : public LaneTest {
 protected:
  static constexpr std::size_t kBacklog = 16, kFeedback = 128;  // As in lane_rx_bench.sv.

  /// Whether the lane holds the packet. The transport must be taking descriptors.
  bool is_held(const Packet& packet) {
    send(packet);
    bench.finish_sending();
    bench.run(8);
    return bench.descriptors.back().held;
  }

  Packet write(int qp, std::size_t length = 8, bool resent = false) {
    constexpr std::uint8_t kRtx = 0x20;
    Packet packet = of_qp(qp, make_write(random, kIpv6, length));
    packet.bth[8] = static_cast<std::uint8_t>((packet.bth[8] & ~kRtx) | (resent ? kRtx : 0));
    return packet;
  }
  Packet probe(int qp) { return of_qp(qp, make_control(random, kIpv6, kProbe)); }

  /// Sends packets of one QP until one is refused, and says how many were not.
  std::size_t fill(const std::function<Packet()>& make) {
    std::size_t held = 0;
    while (is_held(make())) ++held;
    return held;
  }

  /// `F` for feedback, `H` for held and `R` for refused, in the order that the transport got them.
  [[nodiscard]] std::string kinds() const {
    std::string text;
    for (const Descriptor& descriptor : bench.descriptors) {
      text += descriptor.held ? 'H' : descriptor.bth[0] == kSack ? 'F' : 'R';
    }
    return text;
  }

  void send_trimmed(std::uint16_t source_port = 0) {
    Packet packet = write(1);
    packet.source_port = source_port;
    packet.dscp = Network{}.dscp_trimmed;
    bench.send(encode(packet));
  }
};

TEST_P(Overload, EachQpLeavesPlacesForTheNextAndAllLeaveSomeForProbes) {
  for (int lap = 0; lap < 3; ++lap) {
    bench.stalls.commit = 100;
    std::vector<std::size_t> shares;
    for (const int qp : {1, 33, 2, 3, 4}) {
      shares.push_back(fill([&] { return write(qp + lap); }));
    }
    shares.push_back(fill([&] { return probe(1); }));
    EXPECT_EQ(shares, (std::vector<std::size_t>{96, 0, 20, 4, 0, 8}));
    bench.stalls.commit = 0;
    bench.drain();
  }
  expect_all_accounted_for();
}

TEST_P(Overload, WhileTheTransportIsBehindASmallPacketIsHeldOnlyIfItsQpHasNone) {
  bench.stalls.packet = 100;
  bench.cycles_between_frames = 4;
  for (std::size_t i = 0; i < 2 * kBacklog; ++i) send(write(1));
  for (const Packet& packet : {write(1, 511), write(1, 512), write(2), write(2), probe(1)}) {
    send(packet);
  }
  bench.finish_sending();
  bench.stalls.packet = 0;
  bench.drain();

  std::vector<bool> held;
  for (const Packet& packet : std::span{sent}.last(5)) {
    held.push_back(std::ranges::find(bench.descriptors, packet.bth, &Descriptor::bth)->held);
  }
  EXPECT_EQ(held, (std::vector{false, true, true, false, true}));
  EXPECT_EQ(count_held(), 1 + kBacklog + 3);  // One has left the queue, and is on offer.
  expect_all_accounted_for();
}

TEST_P(Overload, ResendsMayLengthenTheBacklogByHalf) {
  bench.stalls.packet = 100;
  bench.cycles_between_frames = 4;
  for (std::size_t i = 0; i < 2 * kBacklog; ++i) send(write(1, 8, true));
  bench.finish_sending();
  bench.stalls.packet = 0;
  bench.drain();
  EXPECT_EQ(count_held(), 1 + 3 * kBacklog / 2);
}

TEST_P(Overload, FeedbackHasEveryOtherTurnAndTheRestShareTheOthers) {
  bench.stalls.packet = 100;
  for (int i = 0; i < 4; ++i) send(write(1));
  for (int i = 0; i < 5; ++i) send_trimmed();
  for (int i = 0; i < 2; ++i) send(make_control(random, kIpv6, kSack));
  bench.finish_sending();
  bench.stalls.packet = 0;
  bench.drain();
  EXPECT_EQ(kinds(), "HFRFHRHRHRR");
}

TEST_P(Overload, RefusalsWaitUntilThereIsRoomForTheirNacksAndHoldUpNothing) {
  bench.nack_room = false;
  for (int i = 0; i < 3; ++i) send_trimmed();
  send(write(1));
  send(make_control(random, kIpv6, kSack));
  bench.finish_sending();
  bench.run(100);
  EXPECT_EQ(kinds(), "HF");
  bench.nack_room = true;
  bench.drain();
  EXPECT_EQ(kinds(), "HFRRR");
}

TEST_P(Overload, TheNewestRefusalGoesFirstWhile128Wait) {
  bench.nack_room = false;
  for (std::uint16_t number = 0; number < 131; ++number) send_trimmed(number);
  bench.finish_sending();
  bench.run(4);
  bench.nack_room = true;
  bench.drain();

  std::vector<std::uint16_t> expected{130, 129, 128, 127};
  for (std::uint16_t number = 0; number < 127; ++number) expected.push_back(number);
  std::vector<std::uint16_t> numbers;
  numbers.reserve(expected.size());
  for (const Descriptor& descriptor : bench.descriptors) numbers.push_back(descriptor.source_port);
  EXPECT_EQ(numbers, expected);
}

TEST_P(Overload, AFullRingTakesNothingFromTheOthers) {
  bench.stalls.packet = 100;
  send(write(1));
  for (std::size_t i = 0; i < kFeedback + 3; ++i) send(make_control(random, kIpv6, kSack));
  for (std::size_t i = 0; i < 2 * kFeedback + 4; ++i) send_trimmed();
  send(write(1));
  bench.finish_sending();
  EXPECT_EQ(count(Outcome::kOverflow), 3 + 4);
  bench.stalls.packet = 0;
  bench.drain();
  EXPECT_EQ(std::ranges::count(kinds(), 'F'), kFeedback);
  EXPECT_EQ(std::ranges::count(kinds(), 'R'), 2 * kFeedback);
  EXPECT_EQ(count_held(), 2);
}

INSTANTIATE_TEST_SUITE_P(LaneRx, Overload, testing::Values(kProfiles[1]));

}  // namespace
}  // namespace mrc::test
