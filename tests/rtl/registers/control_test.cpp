// Firmware's side: the reset, the tables, the network's settings and the operations.
#include <gmock/gmock.h>

#include <map>

#include "tests/rtl/registers/bench.hpp"

namespace mrc::test::registers {
namespace {

using namespace layout;
using testing::Each;
using testing::IsEmpty;

/// Fills every register and queue with work, and resets the blocks in the middle of it.
void reset_under_load(Bench& bench) {
  bench.boot();
  bench.write(kDeviceInterruptEnableAddr, ~0U);
  bench.write(kControlAlarmAddr, bench.random(0, 1));
  bench.write(kControlOperationAddr, bench.random(0, ~0U));
  for (int i = 0; i < 20; ++i) {
    bench.post_write(kFirmware, kDeviceCommandProducerAddr + 4 * bench.random(0, 3), ~0U - i);
    bench.post_write(kHost, kQpDoorbellsAddr + i / 2 * kQpDoorbellsStride + i % 2 * 4, 1);
    bench.post_read(kHost, kCountersAddr);
  }
  bench.rtl().events_i = ~0U;
  bench.wait(bench.random(1, 60));
  bench.rtl().events_i = 0;
  bench.masters = {};
  bench.reset();
  bench.table_writes.clear();
  bench.doorbells.clear();
  bench.loads.clear();
  bench.held_cycles.clear();
  bench.interrupt_cycles = 0;
}

TEST(Control, AnyPowerUpOrResetClearsTheTablesAndLeavesAllElseQuiet) {
  std::vector<TableWrite> clearing;
  for (std::uint32_t index = 0; index < kKeys; ++index) {
    for (std::uint32_t table = 0; table < 4; ++table)
      clearing.push_back({table, index, 0, 0, true});
  }
  clearing.push_back({2, 1, 0, 7});

  for (std::uint32_t seed = 0; seed < 48; ++seed) {
    Bench bench{{.seed = seed, .stall_probability = 0}};
    if (seed % 3 == 0) reset_under_load(bench);
    bench.rtl().link_up_i = 1;
    bench.post_write(kFirmware, kKeysAddr + kKeysStride, 7);  // It waits for the clearing.
    ASSERT_FALSE(DeviceStatus::unpack(bench.answer_to_read(kDeviceStatusAddr, kHost).data).ready);
    bench.settle();

    ASSERT_EQ(bench.table_writes, clearing);
    ASSERT_THAT(bench.doorbells, IsEmpty());
    ASSERT_THAT(bench.loads, IsEmpty());
    ASSERT_THAT(bench.held_cycles, IsEmpty());
    ASSERT_EQ(bench.interrupt_cycles, 0U);
    ASSERT_EQ(bench.rtl().epoch_o, 0);
    ASSERT_EQ(bench.setting(kControlAlarmAddr), 0U);
    ASSERT_EQ(bench.read(kDeviceStatusAddr), (DeviceStatus{.ready = true, .link_up = 1}.pack()));
    for (const std::uint32_t address :
         {kCountersAddr + 4, kDeviceInterruptStatusAddr, kDeviceInterruptEnableAddr,
          kDeviceCommandProducerAddr, kDeviceCommandConsumerAddr, kControlAttentionAddr,
          kControlOperationAddr}) {
      ASSERT_EQ(bench.read(address), 0U) << address;
    }
    for (std::uint32_t address = kCountersAddr;
         address < kPortCountersAddr + kLanes * kPortCountersStride; address += 4) {
      ASSERT_EQ(bench.read(address), 0U) << address;
    }
    ASSERT_EQ(bench.setting(kControlOptionsAddr), NetworkOptions{}.pack());
    ASSERT_EQ(bench.setting(kControlDataDscpAddr), DataCodePoints{}.pack());
    ASSERT_EQ(bench.setting(kControlPriorityDscpAddr), PriorityCodePoints{}.pack());
    ASSERT_EQ(bench.setting(kControlTransportAddr), TransportOptions{}.pack());
    ASSERT_EQ(bench.setting(kControlRepliesAddr), ReplyOptions{}.pack());
  }
}

TEST(Control, AWriteReachesOneWordOfOneTableAndNoneBeyondItsEnd) {
  struct Table {
    std::uint32_t address, stride, entries;
  };
  const std::vector<Table> tables{{kQpsAddr, kQpsStride, kQps},
                                  {kQpOptionsAddr, kQpOptionsStride, kQps},
                                  {kKeysAddr, kKeysStride, kKeys},
                                  {kCqsAddr, kCqsStride, kCqs},
                                  {kCcProfilesAddr, kCcProfilesStride, 16},
                                  {kPoolAddr, kPoolStride, kPoolEvs}};
  Bench bench;
  bench.boot();
  std::vector<TableWrite> expected;
  for (int i = 0; i < 3000; ++i) {
    const std::uint32_t number = bench.random(0, 5);
    const Table& table = tables[number];
    const Values indices{0, bench.random(0, table.entries - 1), table.entries - 1, table.entries,
                         ~0U};
    const TableWrite write{number, indices[bench.random(0, 4)],
                           bench.random(0, table.stride / 4 - 1), bench.random(0, ~0U)};
    const std::uint32_t address = table.address + write.index * table.stride + 4 * write.word;
    bench.post_write(kFirmware, address, write.data);
    bench.post_read(kFirmware, address);
    if (write.index < table.entries) expected.push_back(write);
  }
  bench.settle();
  EXPECT_EQ(bench.table_writes, expected);
}

template <typename Register>
std::uint32_t bits_of() {
  return Register::unpack(~0U).pack();
}

TEST(Control, EachSettingKeepsItsLatestWrite) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> masks{
      {kControlOptionsAddr, bits_of<NetworkOptions>()},
      {kControlDataDscpAddr, bits_of<DataCodePoints>()},
      {kControlPriorityDscpAddr, bits_of<PriorityCodePoints>()},
      {kControlTransportAddr, bits_of<TransportOptions>()},
      {kControlRepliesAddr, bits_of<ReplyOptions>()},
      {kControlIpv4AddressAddr, ~0U},
      {kControlInitSendPsnAddr, kPsnMask},
      {kControlInitSendNumbersAddr, ~0U},
      {kControlInitReceivePsnAddr, kPsnMask},
      {kControlInitReceiveNumbersAddr, ~0U},
      {kControlInitReceiveWindowAddr, ~0U}};
  for (std::uint32_t address = kControlAddressAddr; address < kControlAlarmAddr; address += 4) {
    masks.emplace_back(address, ~0U);
  }
  for (std::uint32_t lane = 0; lane < kLanes; ++lane) {
    const std::uint32_t offset = lane * kControlPortStride;
    masks.emplace_back(kControlPortMacHighAddr + offset, 0xFFFF);
    masks.emplace_back(kControlPortMacLowAddr + offset, ~0U);
    masks.emplace_back(kControlPortNextHopHighAddr + offset, 0xFFFF);
    masks.emplace_back(kControlPortNextHopLowAddr + offset, ~0U);
    masks.emplace_back(kControlPortUsidBitsAddr + offset, 0xFFFF);
  }

  Bench bench;
  bench.boot();
  for (int round = 0; round < 8; ++round) {
    std::map<std::uint32_t, std::uint32_t> expected;
    bench.shuffle(masks);
    for (const auto& [address, mask] : masks) {
      const std::uint32_t data = bench.random(0, ~0U);
      bench.write(address, data);
      expected[address] = data & mask;
    }
    for (const auto& [address, value] : expected) {
      bench.read(address);
      ASSERT_EQ(bench.setting(address), value) << address;
    }
  }
}

bool is_busy(Bench& bench) { return Operation::unpack(bench.read(kControlOperationAddr)).busy; }

TEST(Operations, ALoadTakesAStepForEachWordOfItsWindowWhileTheEnginesAreHeld) {
  constexpr std::uint32_t kLeastLead = 20, kLeastTail = 4;
  Bench bench;
  bench.boot();
  for (int round = 0; round < 200; ++round) {
    const WindowSettings window{.enable = !bench.one_in(4), .size_log = bench.random(0, 5)};
    const Operation operation{bench.random(0, kQps - 1), bench.one_in(2), bench.one_in(2),
                              bench.one_in(2)};
    bench.write(kControlInitReceiveWindowAddr, window.pack());
    bench.write(kControlOperationAddr, operation.pack());
    bench.settle();
    ASSERT_FALSE(is_busy(bench));
    ASSERT_EQ(bench.rtl().epoch_o, 0);

    const std::vector<Load> loads = std::exchange(bench.loads, {});
    const Values held = std::exchange(bench.held_cycles, {});
    if (!operation.init_send && !operation.init_receive && !operation.init_cq) {
      ASSERT_TRUE(loads.empty() && held.empty());
      continue;
    }
    const std::uint32_t words = operation.init_receive && window.enable ? 4U << window.size_log : 0;
    ASSERT_EQ(each(loads, &Load::step), sequence(0, std::max(words, 8U)));
    ASSERT_THAT(each(loads, &Load::index), Each(operation.index));
    ASSERT_THAT(each(loads, &Load::send), Each(operation.init_send));
    ASSERT_THAT(each(loads, &Load::receive), Each(operation.init_receive));
    ASSERT_THAT(each(loads, &Load::cq), Each(operation.init_cq));
    ASSERT_EQ(held, sequence(held.at(0), static_cast<std::uint32_t>(held.size())));
    ASSERT_THAT(loads.front().cycle - held.front(), testing::AnyOf(kLeastLead, kLeastLead + 1));
    ASSERT_THAT(held.back() - loads.back().cycle, testing::AnyOf(kLeastTail, kLeastTail + 1));
  }
}

TEST(Operations, OnlyAFenceFlipsTheEpochAndWaitsForTheOldOneToDrain) {
  Bench bench{kNoStalls};
  bench.boot();
  for (const int epoch : {1, 0, 1}) {
    bench.rtl().drained_i = 0;
    bench.write(kControlOperationAddr, Operation{.init_cq = true}.pack());
    bench.settle();
    bench.write(kControlOperationAddr, Operation{.fence = true}.pack());
    EXPECT_NE(bench.rtl().epoch_o, epoch) << "the engines have yet to see the latest settings";
    bench.wait(300);
    EXPECT_EQ(bench.rtl().epoch_o, epoch);
    EXPECT_TRUE(is_busy(bench));
    bench.rtl().drained_i = 1;
    bench.wait(2);
    EXPECT_FALSE(is_busy(bench));
  }
}

}  // namespace
}  // namespace mrc::test::registers
