// The two AXI4-Lite ports, and the doorbells.
#include <gmock/gmock.h>

#include "tests/rtl/registers/bench.hpp"

namespace mrc::test::registers {
namespace {

using namespace layout;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

TEST(RegisterBus, BothPortsReadAndWriteAtOnceAndEachGetsItsOwnAnswers) {
  Bench bench;
  bench.boot();
  Stall room_stall;
  std::mt19937 random{1};
  bench.each_cycle = [&] { bench.rtl().room_i = !room_stall.next(random, 0.2); };
  // Each port fills a quarter of the mailbox while it reads the quarter that it filled before.
  std::array<std::vector<Answer>, 2> written;
  for (std::uint32_t round = 0; round < 8; ++round) {
    const auto expected = std::exchange(written, {});
    for (const std::uint32_t port : {0U, 1U}) {
      for (std::uint32_t word = 0; word < 64; ++word) {
        const std::uint32_t address = kMailboxAddr + 4 * (128 * port + word);
        written.at(port).push_back({kOkay, bench.random(0, ~0U)});
        bench.post_write(port, address + 256 * (round % 2), written.at(port).back().data);
        if (round != 0) bench.post_read(port, address + 256 * (1 - round % 2));
      }
    }
    bench.settle();
    for (const std::size_t port : {kHost, kFirmware}) {
      ASSERT_EQ(std::exchange(bench.masters.at(port).read_answers, {}), expected.at(port));
      ASSERT_EQ(std::exchange(bench.masters.at(port).write_responses, {}), Values(64, kOkay));
    }
  }
}

TEST(RegisterBus, APortMakesAWriteInTwoCyclesAndDoesNotStarveItsReads) {
  Bench bench{kNoStalls};
  bench.boot();
  for (int i = 0; i < 100; ++i) bench.post_write(kHost, kQpDoorbellsSendAddr, 1);
  bench.post_read(kHost, kDeviceQpsAddr);
  bench.wait(20);
  EXPECT_THAT(bench.masters[kHost].read_answers, ElementsAre(Answer{kOkay, kQps}));
  bench.wait(185);
  EXPECT_EQ(bench.doorbells.size(), 100U);
}

TEST(RegisterBus, WritesWaitForRoomAndReadsDoNot) {
  Bench bench;
  bench.boot();
  bench.rtl().room_i = 0;
  bench.wait(1);
  bench.post_write(kHost, kQpDoorbellsSendAddr, 1);
  bench.post_read(kHost, kDeviceCqsAddr);
  bench.wait(200);
  EXPECT_THAT(bench.masters[kHost].read_answers, ElementsAre(Answer{kOkay, kCqs}));
  EXPECT_THAT(bench.masters[kHost].write_responses, IsEmpty());
  EXPECT_THAT(bench.doorbells, IsEmpty());
  bench.rtl().room_i = 1;
  bench.settle();
  EXPECT_EQ(bench.doorbells.size(), 1U);
}

TEST(RegisterBus, TheHostCannotReachWhatIsFirmwares) {
  Bench bench;
  bench.boot();
  bench.rtl().hardware_event_i = HardwareEvent{.index = 3, .valid = true}.pack();
  for (const std::uint32_t address :
       {kControlAddr, kControlOperationAddr, kControlOptionsAddr, kQpDoorbellsAddr - 4, kQpsAddr,
        kKeysAddr, kCqsAddr, kPoolAddr, kQpOptionsAddr, 0xF'FFFCU}) {
    EXPECT_EQ(bench.write(address, ~0U, kHost), kSlaveError) << address;
    EXPECT_EQ(bench.answer_to_read(address, kHost), (Answer{kSlaveError, 0})) << address;
  }
  for (std::uint32_t byte = 0; byte < 4; ++byte) {
    EXPECT_EQ(bench.write(kDeviceCommandConsumerAddr + byte, 1, kHost), kSlaveError);
  }
  EXPECT_EQ(bench.answer_to_read(kDeviceCommandConsumerAddr, kHost), (Answer{kOkay, 0}));
  for (const std::uint32_t address : {0U, kControlAddr - 4, kQpDoorbellsAddr, kQpsAddr - 4}) {
    EXPECT_EQ(bench.answer_to_read(address, kHost).response, kOkay) << address;
  }
  EXPECT_THAT(bench.table_writes, IsEmpty());
  EXPECT_THAT(bench.doorbells, IsEmpty());
  EXPECT_THAT(bench.held_cycles, IsEmpty());
  EXPECT_EQ(bench.hardware_events_taken, 0U);
}

TEST(RegisterBus, EachDoorbellRingsForItsQueueAndNoneBeyondTheLast) {
  Bench bench;
  bench.boot();
  std::vector<Doorbell> expected;
  for (int i = 0; i < 1000; ++i) {
    const auto kind = static_cast<Doorbell::Kind>(bench.random(0, 3));
    const bool of_qp = kind == Doorbell::kSend || kind == Doorbell::kReceive;
    const std::uint32_t queues = of_qp ? kQps : kCqs;
    const std::uint32_t queue = bench.random(0, queues + 4);
    const std::uint32_t data = bench.random(0, ~0U);
    const Values addresses{kQpDoorbellsSendAddr, kQpDoorbellsReceiveAddr, kCqDoorbellsConsumerAddr,
                           kCqDoorbellsArmAddr};
    const std::uint32_t beside = bench.one_in(8) ? 8 * bench.random(1, 7) : 0;
    const std::uint32_t address = addresses[kind] + kQpDoorbellsStride * queue + beside;
    bench.post_write(kHost, address, data);
    bench.post_read(kFirmware, address);
    if (queue >= queues || beside != 0) continue;
    const CqArm arm = CqArm::unpack(data);
    expected.push_back(
        of_qp ? Doorbell{kind, queue, data & kMsnMask, true}
              : Doorbell{kind, queue, arm.seen, kind == Doorbell::kArm && arm.solicited_only});
  }
  bench.settle();
  EXPECT_EQ(bench.doorbells, expected);
  EXPECT_THAT(bench.masters[kHost].write_responses, Each(kOkay));
}

TEST(RegisterBus, AKickWakesBothHalvesOfAQpAndPostsNothing) {
  Bench bench;
  bench.boot();
  const std::uint32_t kick = Operation{.index = 9, .kick = true}.pack();
  bench.write(kControlInitSendPsnAddr, kick);
  bench.write(kControlOperationAddr, Operation{.index = 8}.pack());
  bench.settle();
  bench.write(kControlOperationAddr, kick);
  EXPECT_THAT(bench.doorbells,
              ElementsAre(Doorbell{Doorbell::kSend, 9}, Doorbell{Doorbell::kReceive, 9}));
}

}  // namespace
}  // namespace mrc::test::registers
