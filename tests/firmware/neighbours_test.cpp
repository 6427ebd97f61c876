#include "firmware/network/neighbours.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <utility>

#include "firmware/network/port_registers.hpp"
#include "tests/firmware/frames.hpp"

namespace mrc::test::frames {
namespace {

namespace port = firmware::port;
using firmware::Neighbours;
using Frames = std::vector<Bytes>;

const Bytes kNoMac(6);
const Bytes kMappedRouter = join({Bytes(10), {0xFF, 0xFF}, kRouter.ipv4});
const Host kAllNodes{{0x33, 0x33, 0, 0, 0, 1}, join({{0xFF, 2}, Bytes(13), {1}})};
const Host kLinkLocal{kBoard.mac,
                      join({{0xFE, 0x80}, Bytes(6), {0, 0x4D, 0x52, 0xFF, 0xFE, 0x43, 0x10, 7}})};
const Host kStranger{{0, 1, 2, 3, 4, 5}, join({{0xFD}, Bytes(14), {9}}), {10, 1, 2, 9}};

/// The registers of two ports.
class FakePorts final : public firmware::Hardware {
 public:
  struct Port {
    static constexpr size_t kBytes = 4 * port::kBufferWords;

    /// It pads with noise, which no answer may include.
    void arrive(Bytes frame) {
      if (frame.size() < 60) frame.resize(60, 0xEE);
      const Bytes length = two_bytes(frame.size());
      Bytes words = join({{length[1], length[0], 0xEE, 0xEE}, frame});
      words.resize((words.size() + 3) / 4 * 4, 0xEE);
      for (const uint8_t byte : words) ring[std::exchange(tail, (tail + 1) % kBytes)] = byte;
    }

    std::array<uint8_t, kBytes> ring{}, to_send{};
    size_t head = 0, tail = 0;
    uint32_t status = port::kLinkUp;
    bool held = false;
    Frames sent;
  };

  uint32_t read_register(uint32_t address) override {
    const Port& at = ports.at(address / port::kStride);
    address %= port::kStride;
    if (address == port::kStatusAddr) return at.status | (at.head != at.tail ? port::kWaiting : 0);
    uint32_t word = 0;
    for (uint32_t i = 4; i-- > 0;) word = word << 8 | at.ring.at(address - port::kBufferAddr + i);
    return word;
  }

  void write_register(uint32_t address, uint32_t value) override {
    Port& at = ports.at(address / port::kStride);
    address %= port::kStride;
    if (address == port::kStatusAddr) {
      at.status &= ~(value & (port::kTick | port::kLinkChanged));
    } else if (address == port::kHoldAddr) {
      at.held = value != 0;
    } else if (address == port::kHeadAddr) {
      at.head = 4 * value;
    } else if (address == port::kSendAddr) {
      at.sent.emplace_back(at.to_send.begin(), at.to_send.begin() + value + 1);
    } else {
      EXPECT_EQ(at.status & port::kSending, 0U);
      for (uint32_t i = 0; i < 4; ++i) {
        at.to_send.at(address - port::kBufferAddr + i) = static_cast<uint8_t>(value >> 8 * i);
      }
    }
  }

  std::array<Port, 2> ports;
};

class NeighboursTest : public testing::Test {
 protected:
  NeighboursTest() {
    neighbours.on_network(network_arguments());
    neighbours.on_port(1, port_arguments(kBoard));
  }

  /// What the port sends once these bits of its status are set.
  Frames after(uint32_t status) {
    wire.status |= status;
    neighbours.service();
    EXPECT_EQ(wire.status & (port::kTick | port::kLinkChanged), 0U);
    EXPECT_EQ(wire.head, wire.tail);
    return std::exchange(wire.sent, {});
  }
  Frames answers(const Bytes& frame) {
    wire.arrive(frame);
    return after(0);
  }
  Frames seek(const Bytes& next_hop) {
    neighbours.on_port(1, port_arguments(kBoard, next_hop));
    return after(0);
  }
  uint32_t ticks_until(const Bytes& frame) {
    for (uint32_t ticks = 1; ticks < 100; ++ticks) {
      if (after(port::kTick) == Frames{frame}) return ticks;
    }
    return 0;
  }

  RecordingHardware nic;
  FakePorts registers;
  FakePorts::Port& wire = registers.ports[1];
  Neighbours neighbours{nic, registers, 2};
};

TEST_F(NeighboursTest, AnswersArpForItsOwnAddressOnly) {
  EXPECT_EQ(answers(arp(kBroadcast, 1, kStranger, {kNoMac, {}, kBoard.ipv4})),
            Frames{arp(kStranger.mac, 2, kBoard, kStranger)});
  EXPECT_EQ(answers(arp(kBroadcast, 1, kStranger, kRouter)), Frames{});
  EXPECT_EQ(answers(arp(kBoard.mac, 2, kStranger, kBoard)), Frames{});
  EXPECT_EQ(answers(arp(kRouter.mac, 1, kStranger, kBoard)), Frames{});
}

TEST_F(NeighboursTest, AnswersSolicitationForBothItsAddresses) {
  for (const Host& own : {kBoard, kLinkLocal}) {
    EXPECT_EQ(answers(solicitation(kStranger, own.ipv6)), Frames{advertisement(own, kStranger)});
    EXPECT_EQ(answers(icmpv6(kStranger, own, 255, discovery(135, 0, own.ipv6, {}))),
              Frames{advertisement(own, kStranger)});
  }
  EXPECT_EQ(answers(solicitation(kStranger, kRouter.ipv6)), Frames{});
}

TEST_F(NeighboursTest, DefendsItsAddressAgainstADuplicate) {
  const Bytes nonce{14, 1, 1, 2, 3, 4, 5, 6};
  EXPECT_EQ(answers(icmpv6({kStranger.mac, Bytes(16)}, solicited_node(kBoard.ipv6), 255,
                           discovery(135, 0, kBoard.ipv6, nonce))),
            Frames{advertisement(kBoard, kAllNodes, 0x20)});
}

TEST_F(NeighboursTest, EchoesEveryLength) {
  for (size_t bytes = 0; bytes <= 1978; bytes += bytes < 200 || bytes > 1970 ? 1 : 23) {
    ASSERT_EQ(answers(echo4(kStranger, kBoard, 8, bytes)),
              Frames{echo4(kBoard, kStranger, 0, bytes)});
    ASSERT_EQ(answers(echo6(kStranger, kBoard, 128, bytes)),
              Frames{echo6(kBoard, kStranger, 129, bytes)});
  }
  for (const Host& to : {kLinkLocal, kAllNodes}) {
    EXPECT_EQ(answers(echo6(kStranger, to, 128, 56)),
              Frames{echo6(kLinkLocal, kStranger, 129, 56)});
  }
}

TEST_F(NeighboursTest, IgnoresWhatIsNotAQuestionToIt) {
  const Host elsewhere{kBoard.mac, kRouter.ipv6, kRouter.ipv4};
  const Host group{kStranger.mac, kAllNodes.ipv6, {224, 0, 0, 1}};
  const Host group_mac{kBroadcast, kStranger.ipv6, kStranger.ipv4};
  const auto asking = [](uint8_t hops, const Bytes& options) {
    return icmpv6(kStranger, kBoard, hops, discovery(135, 0, kBoard.ipv6, options));
  };
  for (const Bytes& frame :
       {echo4(kStranger, elsewhere, 8, 56), echo6(kStranger, elsewhere, 128, 56),
        echo4(kStranger, kBoard, 0, 56), echo6(kStranger, kBoard, 129, 56),
        echo4(group, kBoard, 8, 56), echo6(group, kBoard, 128, 56), echo4(group_mac, kBoard, 8, 56),
        echo4(kStranger, kBoard, 8, 56, 0x2000), echo4(kStranger, kBoard, 8, 56, 0x0001),
        echo6(kStranger, solicited_node(kBoard.ipv6), 128, 56), asking(254, {}),
        asking(255, Bytes(8)), asking(255, {1, 2, 0, 0, 0, 0, 0, 0})}) {
    EXPECT_EQ(answers(frame), Frames{}) << testing::PrintToString(frame);
  }
}

TEST_F(NeighboursTest, IgnoresAPacketThatIsCorruptOrCutShort) {
  for (const auto& [frame, first_checked] : {std::pair{echo4(kStranger, kBoard, 8, 151), 14},
                                             {echo6(kStranger, kBoard, 128, 151), 22},
                                             {solicitation(kStranger, kBoard.ipv6), 18}}) {
    for (size_t at = first_checked; at < frame.size(); ++at) {
      Bytes flipped = frame;
      flipped[at] ^= 0x10;
      ASSERT_EQ(answers(flipped), Frames{}) << at;
      ASSERT_EQ(answers({frame.begin(), frame.begin() + at}), Frames{}) << at;
    }
  }
}

TEST_F(NeighboursTest, KeepsItsPlaceInTheRingThroughMalformedOptions) {
  std::mt19937 random{1};
  size_t answered = 0;
  for (int i = 0; i < 2000; ++i) {
    Bytes options(random() % 100);
    for (uint8_t& byte : options) byte = static_cast<uint8_t>(random() % 4);
    for (const Bytes& answer :
         answers(icmpv6(kStranger, kBoard, 255, discovery(135, 0, kBoard.ipv6, options)))) {
      ASSERT_EQ(answer, advertisement(kBoard, kStranger));
      ++answered;
    }
  }
  EXPECT_GT(answered, 20U);
  EXPECT_LT(answered, 1000U);
}

TEST_F(NeighboursTest, SaysNothingWithoutAnAddress) {
  registers.ports[0].arrive(arp(kBroadcast, 1, kStranger, kBoard));
  neighbours.on_network({});
  EXPECT_EQ(answers(arp(kBroadcast, 1, kStranger, {kNoMac, {}, Bytes(4)})), Frames{});
  EXPECT_EQ(answers(solicitation(kStranger, Bytes(16))), Frames{});
  EXPECT_EQ(registers.ports[0].sent, Frames{});
  EXPECT_EQ(registers.ports[0].head, registers.ports[0].tail);
  EXPECT_EQ(seek(kRouter.ipv6), Frames{solicitation(kLinkLocal, kRouter.ipv6)});
}

TEST_F(NeighboursTest, LeavesAGivenNextHopAlone) {
  EXPECT_FALSE(wire.held);
  EXPECT_EQ(after(port::kTick | port::kLinkChanged), Frames{});
  answers(advertisement(kRouter, kBoard));
  answers(arp(kBoard.mac, 2, {kRouter.mac, {}, Bytes(4)}, kBoard));
  EXPECT_EQ(nic.next_hop(1), kNoMac);
}

TEST_F(NeighboursTest, AsksUntilItsNextHopAnswersAndThenFromTimeToTime) {
  struct Case {
    Bytes address, question, wrong_answer, answer;
  };
  const Host moved{kStranger.mac, kRouter.ipv6, kRouter.ipv4};
  for (const Case& test :
       {Case{kRouter.ipv6, solicitation(kBoard, kRouter.ipv6), advertisement(kStranger, kBoard),
             advertisement(kRouter, kBoard)},
        Case{kMappedRouter, arp(kBroadcast, 1, kBoard, {kNoMac, {}, kRouter.ipv4}),
             arp(kBoard.mac, 2, kStranger, kBoard), arp(kBoard.mac, 2, kRouter, kBoard)}}) {
    nic = {};
    EXPECT_EQ(seek(test.address), Frames{test.question});
    EXPECT_EQ(after(0), Frames{});
    answers(test.wrong_answer);
    EXPECT_TRUE(wire.held);
    EXPECT_EQ(ticks_until(test.question), Neighbours::kRetryTicks);

    EXPECT_EQ(answers(test.answer), Frames{});
    EXPECT_EQ(nic.next_hop(1), kRouter.mac);
    EXPECT_EQ(nic.next_hop(0), kNoMac);
    EXPECT_FALSE(wire.held);
    EXPECT_EQ(ticks_until(test.question), Neighbours::kRefreshTicks);
    EXPECT_EQ(ticks_until(test.question), Neighbours::kRetryTicks);

    wire.status = 0;
    EXPECT_EQ(after(port::kLinkChanged | port::kTick), Frames{});
    EXPECT_EQ(after(port::kLinkChanged | port::kLinkUp), Frames{test.question});
    answers(advertisement(moved, kAllNodes, 0x20));
    answers(arp(kBroadcast, 1, moved, moved));
    EXPECT_EQ(nic.next_hop(1), moved.mac);
  }
}

TEST_F(NeighboursTest, LearnsFromItsNextHopsOwnQuestion) {
  seek(kRouter.ipv6);
  EXPECT_EQ(answers(solicitation(kRouter, kBoard.ipv6)), Frames{advertisement(kBoard, kRouter)});
  EXPECT_EQ(nic.next_hop(1), kRouter.mac);
  EXPECT_FALSE(wire.held);
}

TEST_F(NeighboursTest, TakesTheMacAddressFromTheOptionAndOnlyWhenItMay) {
  const auto advertising = [](uint8_t hops, uint8_t flags, const Bytes& mac) {
    const Bytes options = join({{14, 1}, Bytes(6), {2, 1}, mac});
    return icmpv6(kStranger, kBoard, hops, discovery(136, flags, kRouter.ipv6, options));
  };
  seek(kRouter.ipv6);
  answers(advertising(254, 0x60, kRouter.mac));
  answers(advertising(255, 0x60, kBroadcast));
  EXPECT_TRUE(wire.held);
  answers(advertising(255, 0, kRouter.mac));
  answers(advertising(255, 0, kStranger.mac));
  EXPECT_EQ(nic.next_hop(1), kRouter.mac);
}

TEST_F(NeighboursTest, DoesNotHangOnAPortThatNeverFinishesSending) {
  wire.status |= port::kSending;
  EXPECT_EQ(answers(echo6(kStranger, kBoard, 128, 8)), Frames{});
}

}  // namespace
}  // namespace mrc::test::frames
