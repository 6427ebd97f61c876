#include "sim/nic/host_memory.hpp"

#include <gmock/gmock.h>

#include <array>
#include <set>

namespace mrc::sim {
namespace {

using testing::Each;
using testing::ElementsAre;

struct HostMemoryTest : testing::Test {
  std::span<std::byte> bytes(size_t offset, size_t count) {
    return std::as_writable_bytes(std::span{pages}.subspan(offset, count));
  }

  alignas(4096) std::array<uint8_t, 8192> pages{};
  Violations violations;
  HostMemory memory{32, violations};
  std::array<uint8_t, 4> word{1, 2, 3, 4};
};

TEST_F(HostMemoryTest, AddressKeepsTheOffsetInThePage) {
  const uint64_t address = memory.map(bytes(4093, 10));
  EXPECT_EQ(address % 4096, 4093);
  EXPECT_EQ(memory.address_of(&pages[4100]), address + 7);
  EXPECT_THROW((void)memory.address_of(&pages[4103]), std::out_of_range);
}

TEST_F(HostMemoryTest, RestOfAMappedPageReadsAsFiller) {
  pages.fill(7);
  const uint64_t address = memory.map(bytes(9, 2));
  constexpr uint8_t kFiller = HostMemory::kFiller;
  EXPECT_TRUE(memory.read(address - 1, word));
  EXPECT_THAT(word, ElementsAre(kFiller, 7, 7, kFiller));
  for (const uint64_t outside : {address - 9, address + 3, address + 7}) {
    EXPECT_TRUE(memory.read(outside, word));
    EXPECT_THAT(word, Each(kFiller));
  }
  EXPECT_EQ(violations.count(), 0);
}

TEST_F(HostMemoryTest, PagesBesideAMappingAreNotMapped) {
  memory.map(bytes(0, 4096));
  const uint64_t address = memory.map(bytes(0, 4096));
  memory.map(bytes(0, 4096));
  EXPECT_FALSE(memory.read(address - 4, word));
  EXPECT_FALSE(memory.read(address + 4096, word));
  EXPECT_EQ(violations.count(), 2);
}

TEST_F(HostMemoryTest, OnlyStrobedBytesAreWritten) {
  const uint64_t address = memory.map(bytes(1, 7));
  EXPECT_TRUE(memory.write(address - 1, word, 0b1010));
  EXPECT_TRUE(memory.write(address + 3, word, 0b0110));
  EXPECT_THAT(std::span{pages}.first(8), ElementsAre(0, 2, 0, 4, 0, 2, 3, 0));
}

TEST_F(HostMemoryTest, WriteOneByteOutsideTheBufferIsRefused) {
  const uint64_t address = memory.map(bytes(1, 2));
  EXPECT_FALSE(memory.write(address - 1, word, 0b0111));
  EXPECT_FALSE(memory.write(address - 1, word, 0b1110));
  EXPECT_THAT(pages, Each(0));
  EXPECT_EQ(violations.count(), 2);
}

TEST_F(HostMemoryTest, UnmappingEndsAccessAtOnce) {
  const uint64_t address = memory.map(bytes(0, 4));
  EXPECT_TRUE(memory.read(address, word));
  memory.unmap(address);
  EXPECT_NE(memory.map(bytes(0, 4)), address);
  EXPECT_FALSE(memory.read(address, word));
  EXPECT_FALSE(memory.write(address, word, 1));
}

TEST_F(HostMemoryTest, FailingRangeGivesErrorsButNoViolation) {
  const uint64_t address = memory.map(bytes(0, 12));
  memory.fail(address + 5, 1);
  EXPECT_FALSE(memory.write(address + 4, word, 0xF));
  EXPECT_THAT(pages, Each(0));
  EXPECT_FALSE(memory.read(address + 4, word));
  EXPECT_TRUE(memory.read(address, word));
  EXPECT_TRUE(memory.read(address + 8, word));
  memory.repair();
  EXPECT_TRUE(memory.read(address + 4, word));
  EXPECT_EQ(violations.count(), 0);
}

TEST_F(HostMemoryTest, AddressesAreReusedWithoutOverlapUntilNoneIsLeft) {
  HostMemory small{20, violations};
  for (int round = 0; round < 1000; ++round) small.unmap(small.map(bytes(0, 8192)));
  std::set<uint64_t> used;
  const auto fill = [&] {
    for (;;) {
      const uint64_t address = small.map(bytes(0, 8192));
      ASSERT_LE(address + 8192, 1 << 20);
      ASSERT_TRUE(used.insert(address).second && used.insert(address + 4096).second);
    }
  };
  EXPECT_THROW(fill(), std::length_error);
  EXPECT_GT(used.size(), 160);
}

}  // namespace
}  // namespace mrc::sim
