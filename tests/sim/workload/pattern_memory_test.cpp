#include "sim/workload/memory/pattern_memory.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

namespace mrc::sim {
namespace {

/// One buffer, as a NIC reaches it. Its part of 9,001 bytes starts at 64.
class PatternBuffer : public testing::Test {
 protected:
  static constexpr uint64_t kStart = 64;
  static constexpr uint64_t kBytes = 9001;

  PatternBuffer() { fill_pattern(std::as_writable_bytes(std::span{right_}), 7); }

  /// Some of the part's bytes.
  void land(uint64_t from, uint64_t until) {
    write(kStart + from, std::span{right_}.subspan(from, until - from));
  }
  void write(uint64_t offset, std::span<const uint8_t> bytes) {
    EXPECT_TRUE(bus_.write_burst(address_ + offset, bytes));
  }
  std::vector<uint8_t> read(uint64_t offset, size_t size) {
    std::vector<uint8_t> bytes(size);
    EXPECT_TRUE(bus_.read(address_ + offset, bytes));
    return bytes;
  }
  std::optional<uint64_t> wrong() { return memory_.find_wrong_byte(kStart, kBytes); }

  Violations violations_;
  HostMemory bus_{48, violations_};
  PatternMemory memory_;
  uint64_t address_ = memory_.map(bus_, 0, 16384);
  std::vector<uint8_t> right_ = std::vector<uint8_t>(kBytes);
};

TEST_F(PatternBuffer, PiecesJoinBetweenGuardBytes) {
  memory_.hold(kStart, 13, {7});
  memory_.hold(kStart + 13, 100, {7, 13});
  std::vector<uint8_t> expected(256, static_cast<uint8_t>(PatternMemory::kGuard));
  std::copy_n(right_.begin(), 113, expected.begin() + kStart);
  EXPECT_EQ(read(0, 256), expected);
}

TEST_F(PatternBuffer, AByteIsWrongUntilItHasLanded) {
  memory_.expect(kStart, kBytes, {7});
  EXPECT_EQ(wrong(), 0);
  land(5000, 9000);
  land(0, 100);
  land(101, 200);
  EXPECT_EQ(wrong(), 100);
  EXPECT_EQ(memory_.find_wrong_byte(kStart + 5000, 4000), std::nullopt);
  land(50, 5000);
  EXPECT_EQ(wrong(), 9000);
  land(9000, kBytes);
  EXPECT_EQ(wrong(), std::nullopt);
  EXPECT_EQ(memory_.take_stray_write(), std::nullopt);

  memory_.expect(kStart, kBytes, {7});
  EXPECT_EQ(wrong(), 0);
}

TEST_F(PatternBuffer, AnyWrongByteIsFoundEvenIfItIsMendedLater) {
  for (const size_t position : {9000, 4096, 4095, 0}) {
    memory_.expect(kStart, kBytes, {7});
    right_[position] ^= 1;
    land(0, kBytes);
    right_[position] ^= 1;
    land(0, kBytes);
    EXPECT_EQ(wrong(), position);
  }
}

TEST_F(PatternBuffer, BytesOfAnotherKeyOrPlaceAreWrong) {
  for (const PatternMemory::Pattern other : {PatternMemory::Pattern{8}, {7, 4096}}) {
    memory_.expect(kStart, kBytes, other);
    land(0, kBytes);
    EXPECT_NE(wrong(), std::nullopt);
  }
}

TEST_F(PatternBuffer, AWriteBesideAPartOrAfterItsEndIsStray) {
  memory_.expect(kStart, 100, {7});
  write(kStart - 1, std::span{right_}.first(1));
  EXPECT_EQ(memory_.take_stray_write(), kStart - 1);
  land(0, 101);
  EXPECT_EQ(memory_.take_stray_write(), kStart + 100);
  memory_.remove(kStart);
  land(3, 4);
  EXPECT_EQ(memory_.take_stray_write(), kStart + 3);
  memory_.hold(kStart, 100, {7});
  land(5, 6);
  EXPECT_EQ(memory_.take_stray_write(), kStart + 5);
}

TEST_F(PatternBuffer, AnAttachedPartIsRealMemory) {
  std::vector<uint8_t> real(4);
  memory_.attach(kStart, std::as_writable_bytes(std::span{real}));
  write(kStart + 1, std::vector<uint8_t>{5, 6});
  EXPECT_THAT(real, testing::ElementsAre(0, 5, 6, 0));
  EXPECT_EQ(read(kStart, 4), real);
}

}  // namespace
}  // namespace mrc::sim
