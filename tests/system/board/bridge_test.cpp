// The UART bridge and the driver's end of it, on a line that fails in every way.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/system/board/board_end.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;
using Bytes = std::vector<uint8_t>;

/// Loses, changes or adds a byte once in `one_in`, each way.
class NoisyLine final : public ByteStream {
 public:
  NoisyLine(ByteStream& line, uint32_t rate) : one_in{rate}, line_{line} {}

  void write(std::span<const uint8_t> bytes) override {
    if (!cut) line_.write(damage(bytes, faults_to_board));
  }
  size_t read(std::span<uint8_t> bytes, nanoseconds timeout) override {
    const size_t count = line_.read(bytes.first(1), timeout);
    Bytes heard = damage(bytes.first(count), faults_from_board);
    if (garbles) std::ranges::replace(heard, 0, 1);
    std::ranges::copy(heard, bytes.begin());
    return heard.size();
  }
  [[nodiscard]] nanoseconds now() const override { return line_.now(); }

  uint32_t one_in;
  bool cut = false;
  bool garbles = false;
  uint32_t faults_to_board = 0;
  uint32_t faults_from_board = 0;

 private:
  Bytes damage(std::span<const uint8_t> bytes, uint32_t& faults) {
    Bytes damaged;
    for (const uint8_t byte : bytes) {
      if (one_in == 0 || random_() % one_in != 0) {
        damaged.push_back(byte);
        continue;
      }
      const auto flipped = static_cast<uint8_t>(byte ^ 1 << random_() % 8);
      const std::array<Bytes, 5> kinds{{{}, {flipped}, {0x7E}, {0x7D, byte}, {byte, flipped}}};
      for (const uint8_t wrong : kinds[faults++ % kinds.size()]) damaged.push_back(wrong);
    }
    return damaged;
  }

  ByteStream& line_;
  std::mt19937 random_{1};
};

class Bridge : public testing::Test {
 protected:
  static constexpr uint8_t kHello = 0, kReset = 1, kReadRegister = 4, kWriteRegister = 5;
  static constexpr uint8_t kOk = 0, kBadRequest = 2, kNotGreeted = 3;

  /// The reply's contents, or nothing.
  Bytes ask_raw(const Bytes& frame) {
    line_.write(frame);
    BoardFrameDecoder decoder;
    for (uint8_t byte = 0; line_.read({&byte, 1}, 120us) == 1;) {
      if (const auto reply = decoder.take(byte)) return *reply;
    }
    return {};
  }
  Bytes ask(const Bytes& request) { return ask_raw(encode_board_frame(request)); }

  BoardPair pair_{1};
  ByteStream& line_ = pair_.stream(0);
};

TEST(BoardFrames, HaveTheStandardCrcAndEscapeTheirFlags) {
  const Bytes digits{'1', '2', '3', '4', '5', '6', '7', '8', '9'};
  EXPECT_THAT(encode_board_frame(digits), ElementsAre(0x7E, '1', '2', '3', '4', '5', '6', '7', '8',
                                                      '9', 0x26, 0x39, 0xF4, 0xCB, 0x7E));
  const Bytes frame = encode_board_frame(Bytes{0x7E, 0x7D});
  EXPECT_THAT(Bytes(frame.begin(), frame.begin() + 5), ElementsAre(0x7E, 0x7D, 0x5E, 0x7D, 0x5D));
}

TEST_F(Bridge, ARetryHasNoSecondEffect) {
  constexpr uint8_t kTicks = layout::kDeviceTicksAddr;
  constexpr uint8_t kEnable = layout::kDeviceInterruptEnableAddr;
  EXPECT_THAT(ask({9, kReadRegister, 3, kTicks, 0, 0}), ElementsAre(9, kReadRegister, kNotGreeted));
  EXPECT_THAT(ask({9, kHello, 3, 0, 0, 0}), ElementsAre(9, kHello, 1, 0, 0x80, 0, kOk));

  const Bytes time = ask({10, kReadRegister, 3, kTicks, 0, 0});
  EXPECT_EQ(ask({10, kReadRegister, 3, kTicks, 0, 0}), time);
  const Bytes later = ask({11, kReadRegister, 3, kTicks, 0, 0});
  EXPECT_NE(later.at(2), time.at(2));

  // The second has other data only so that carrying it out would show.
  for (const uint8_t value : Bytes{1, 2}) {
    EXPECT_THAT(ask({12, kWriteRegister, 3, kEnable, 0, 0, value, 0, 0, 0}),
                ElementsAre(12, kWriteRegister, kOk));
  }
  EXPECT_THAT(ask({12, kReset, 3, 0, 0, 0}), ElementsAre(12, kReset, kOk));
  EXPECT_THAT(ask({13, kReadRegister, 3, kEnable, 0, 0}),
              ElementsAre(13, kReadRegister, 1, 0, 0, 0, kOk));
}

TEST_F(Bridge, TheRetryOfAWriteThatFailedSaysSoAgain) {
  constexpr uint8_t kWriteMemory = 3, kBusError = 1;
  ASSERT_EQ(ask({1, kHello, 3, 0, 0, 0}).back(), kOk);
  const Bytes beyond_memory{2, kWriteMemory, 0, 0, 0, 1, 0x55};
  EXPECT_THAT(ask(beyond_memory), ElementsAre(2, kWriteMemory, kBusError));
  EXPECT_THAT(ask(beyond_memory), ElementsAre(2, kWriteMemory, kBusError));
}

TEST_F(Bridge, RefusesMalformedRequestsAndIgnoresDamagedOnes) {
  const Bytes hello{1, kHello, 3, 0, 0, 0};
  ASSERT_EQ(ask(hello).back(), kOk);
  EXPECT_THAT(ask({2, 6, 3, 0, 0, 0}), ElementsAre(2, 6, kBadRequest));
  EXPECT_THAT(ask({3, kReadRegister, 3, 2, 0, 0}), ElementsAre(3, kReadRegister, kBadRequest));
  EXPECT_THAT(ask({4, kReadRegister, 7, 0, 0, 0}), ElementsAre(4, kReadRegister, kBadRequest));
  EXPECT_THAT(ask({5, kWriteRegister, 3, 0, 0, 0, 1}), ElementsAre(5, kWriteRegister, kBadRequest));

  Bytes overlong = hello;
  overlong.resize(128 + hello.size());  // Its length would wrap to a hello's.
  EXPECT_THAT(ask(overlong), IsEmpty());
  Bytes damaged = encode_board_frame(hello);
  damaged[4] ^= 0x10;
  EXPECT_THAT(ask_raw(damaged), IsEmpty());
  line_.write(Bytes{0x7E, 1, 2, 0x7D});  // Cut short in an escape.
  EXPECT_EQ(ask(hello).back(), kOk);
}

TEST_F(Bridge, CopiesAnyBytesAndNoOthers) {
  UartDevice device{line_, kSimulatedLink};
  ASSERT_EQ(device.memory_bytes(), 32768);
  constexpr uint64_t kStart = 32768 - 300;
  std::vector<std::byte> expected = random_bytes(300, 1);
  expected[5] = std::byte{0x7E};
  expected[6] = std::byte{0x7D};
  device.copy_to_device(kStart, expected);
  for (uint32_t i = 0; i < 16; ++i) {
    const std::vector<std::byte> part = random_bytes(1 + i % 7, i);
    device.copy_to_device(kStart + 20 + 9 * i, part);
    std::ranges::copy(part, expected.begin() + 20 + 9 * i);
  }
  // Beyond the memory, and where it would land if the address wrapped.
  EXPECT_THAT([&] { device.copy_to_device(32768 + kStart, std::span{expected}.last(8)); },
              ThrowsMessage<Error>(HasSubstr("refused to write 8 bytes at 0xfed4")));

  std::vector<std::byte> found(300);
  device.copy_from_device(kStart, std::span{found}.first(3));
  device.copy_from_device(kStart + 3, std::span{found}.subspan(3));
  EXPECT_TRUE(found == expected);
  EXPECT_THROW(device.copy_from_device(32766, std::span{found}.first(4)), Error);
}

TEST_F(Bridge, RefusesWhatIsNotThePcsAndCarriesOn) {
  UartDevice device{line_, kSimulatedLink};
  EXPECT_THROW(device.read_register(layout::kControlHardwareEventAddr), Error);
  EXPECT_THROW(device.write_register(0x10'0004, 1), Error);  // A port's, which is firmware's.
  EXPECT_THROW(device.read_register(0x10'1000), Error);      // A second port's.
  EXPECT_EQ(device.read_register(layout::kDeviceClockKhzAddr), 75000);

  const uint32_t before = device.read_register(layout::kDeviceTicksAddr);
  const nanoseconds start = pair_.now();
  device.sleep(500us);
  const uint32_t ticks = device.read_register(layout::kDeviceTicksAddr) - before;
  EXPECT_NEAR(ticks, static_cast<int>((pair_.now() - start) / 128ns),
              10);  // An escaped byte is four ticks.
}

TEST_F(Bridge, SharesOutItsMemory) {
  UartDevice device{line_, kSimulatedLink};
  std::vector<std::byte> bytes(32768);
  const auto map = [&](size_t size) { return device.map(std::span{bytes}.first(size)); };
  EXPECT_EQ(map(129), 0);
  EXPECT_EQ(map(1), 256);
  device.unmap(0);
  EXPECT_EQ(map(257), 384);
  EXPECT_EQ(map(256), 0);
  EXPECT_THAT([&] { map(32001); }, ThrowsMessage<Error>(HasSubstr("room for 32000 more bytes")));
}

TEST_F(Bridge, ADeadLineOrARestartIsAClearError) {
  const BoardLinkOptions quick{.timeout = 40us, .tries = 3};
  const auto expect_lost = [](UartDevice& device, const char* why) {
    EXPECT_THAT([&] { device.read_register(0); }, ThrowsMessage<DeviceLost>(HasSubstr(why)));
  };
  NoisyLine noisy{line_, 0};
  UartDevice unplugged{noisy, quick};
  noisy.cut = true;
  expect_lost(unplugged, "silent for 3 tries");
  noisy.cut = false;
  expect_lost(unplugged, "silent for 3 tries");

  UartDevice garbled{noisy, quick};
  noisy.garbles = true;
  expect_lost(garbled, "damaged for 3 tries");

  UartDevice restarted{line_, quick};
  pair_.press_reset(0);
  expect_lost(restarted, "has restarted");
}

TEST_F(Bridge, AResetEndsWhatAnEarlierProgramLeft) {
  const auto take_the_key = [](UartDevice& device) {
    Nic nic{device};
    ProtectionDomain domain{nic};
    const MemoryRegion region{domain, std::span<std::byte>{}, {.key = 0x100}};
    nic.abandon();
  };
  UartDevice device{line_, kSimulatedLink};
  take_the_key(device);
  EXPECT_THROW(take_the_key(device), CommandError);
  device.reset();
  EXPECT_NO_THROW(take_the_key(device));
}

TEST_F(Bridge, AWriteSurvivesLostAndDamagedBytes) {
  constexpr BoardEnd::Sizes kSizes{.source = 301, .target = 301, .depth = 2};
  constexpr BoardLinkOptions kPersistent{.timeout = 170us, .tries = 20};
  NoisyLine noisy_a{line_, 300};
  NoisyLine noisy_b{pair_.stream(1), 300};
  BoardEnd a{noisy_a, 0, kSizes, kPersistent};
  BoardEnd b{noisy_b, 1, kSizes, kPersistent};
  a.connect(pair_, 256);
  b.connect(pair_, 256);

  // Enough writes to lap both rings, each of a source changed since it was registered.
  for (uint32_t i = 0; i < 5; ++i) {
    a.source[i] = static_cast<std::byte>(i);
    a.source_region.copy_to_device(i, 1);
    ASSERT_TRUE(b.qp.post_receive(100 + i));
    ASSERT_TRUE(a.qp.post_send({.id = i,
                                .gather = {a.source_region.slice(0, 297 + i)},
                                .remote_key = BoardEnd::kTargetKey,
                                .immediate = 0x7E7D'0000 + i}));
    const Completion sent = a.next_completion(pair_);
    const Completion received = b.next_completion(pair_);
    EXPECT_EQ(sent.id, i);
    EXPECT_EQ(sent.status, CompletionStatus::kSuccess);
    EXPECT_EQ(received.id, 100 + i);
    EXPECT_EQ(received.immediate, 0x7E7D'0000 + i);
    EXPECT_EQ(received.length, 297 + i);
  }
  EXPECT_TRUE(b.read_back() == a.source);
  EXPECT_GE(std::min(noisy_a.faults_to_board, noisy_a.faults_from_board), 5);  // One of each kind.
  EXPECT_GE(a.device.retries(), 5);
}

}  // namespace
}  // namespace mrc::sim
