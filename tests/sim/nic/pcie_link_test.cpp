#include "sim/nic/bus/pcie_link.hpp"

#include <gtest/gtest.h>

namespace mrc::sim {
namespace {

constexpr Time kReadLatency = 500 * kNanosecond;

double gbps(uint64_t bytes, Time time) {
  return static_cast<double>(8 * bytes * kNanosecond) / static_cast<double>(time);
}

/// Of reads that are made as soon as the link allows.
double read_gbps(const PcieLink::Settings& settings, uint64_t bytes) {
  constexpr uint64_t kReads = 10'000;
  PcieLink link{settings};
  Time end = 0;
  for (uint64_t read = 0; read < kReads; ++read) end = link.read(link.next_read(), 0, bytes).last;
  return gbps(kReads * bytes, end);
}

TEST(PcieLink, EachGenerationDoublesThePayloadRateOfBothDirections) {
  double expected = 126.03 * 256 / 280;
  for (const HostBus bus :
       {HostBus::kPcie3x16, HostBus::kPcie4x16, HostBus::kPcie5x16, HostBus::kPcie6x16}) {
    EXPECT_NEAR(gbps(4096, PcieLink{{bus}}.write(0, 0, 4096).sent), expected, 0.1);
    EXPECT_NEAR(read_gbps({bus, 32, kReadLatency}, 4096), expected, expected / 500);
    expected *= 2;
  }
}

TEST(PcieLink, ATransferPaysForEachAlignedPieceAndWholeWords) {
  EXPECT_EQ(pcie::write_bytes(0, 256), 280U);
  EXPECT_EQ(pcie::write_bytes(4, 256), 304U);
  EXPECT_EQ(pcie::write_bytes(3, 2), 32U);
  EXPECT_EQ(pcie::write_bytes(0, 0), 0U);
  EXPECT_EQ(pcie::read_request_bytes(256, 1024), 72U);
}

TEST(PcieLink, SmallReadsAreLimitedByHowManyAreOutstanding) {
  for (const uint32_t reads : {1U, 8U, 32U}) {
    const double limit = gbps(uint64_t{64} * reads, kReadLatency);
    EXPECT_NEAR(read_gbps({HostBus::kPcie3x16, reads, kReadLatency}, 64), limit, limit / 50);
  }
}

TEST(PcieLink, NothingPassesAWriteOnItsWayToTheHost) {
  PcieLink link{{HostBus::kPcie3x16, 32, kReadLatency}};
  PcieLink::Write write;
  while (link.next_write() <= 0) write = link.write(0, 0, 4096);
  EXPECT_LT(write.sent, 2 * PcieLink::kWriteQueue);
  EXPECT_EQ(write.landed, write.sent + kReadLatency / 2);
  EXPECT_GT(link.word_to_host(0), write.landed);
  EXPECT_GT(link.read(0, 0, 4).first, write.landed + kReadLatency / 2);
  EXPECT_GT(link.write(0, 0, 4).landed, write.landed);
  EXPECT_LT(link.word_to_nic(0), kReadLatency);
}

}  // namespace
}  // namespace mrc::sim
