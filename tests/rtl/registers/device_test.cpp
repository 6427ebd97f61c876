// The interrupts, the alarm and the counters.
#include "tests/rtl/registers/bench.hpp"

namespace mrc::test::registers {
namespace {

using namespace layout;

constexpr std::uint32_t kTransportCounters = (kPortCountersAddr - kCountersAddr) / 8;
constexpr std::uint32_t kCounters = kTransportCounters + kLanes * kPortCountersStride / 8;

TEST(Interrupts, FollowTheirCausesThroughRandomAccesses) {
  Bench bench;
  bench.boot();
  Values indices(2);  // The producer and the consumer of commands.
  std::uint32_t enables = 0;
  bool command_done = false;
  Attention attention;
  for (int i = 0; i < 2000; ++i) {
    const std::uint32_t data = bench.random(0, 15);
    const std::uint32_t action = bench.random(0, 11);
    if (action < 2) {
      bench.write(kDeviceCommandProducerAddr + 4 * action, indices[action] = data % 2 * 0x81);
      command_done = command_done || action == 1;
    } else if (action == 2) {
      bench.write(kDeviceResetAddr, data, kHost);
      attention.reset = attention.reset || data % 2 == 1;
    } else if (action == 3) {
      bench.write(kEventDoorbellsAsyncEventAddr, data, kHost);
      attention.events_read = true;
    } else if (action == 4) {
      bench.write(kDeviceInterruptEnableAddr, enables = data, kHost);
    } else if (action == 5) {
      bench.write(kDeviceInterruptStatusAddr, data, kHost);
      command_done = command_done && !InterruptCauses::unpack(data).command;
    } else if (action == 6) {
      attention.link_changed = attention.link_changed || bench.rtl().link_up_i != data % 4;
      bench.rtl().link_up_i = data % 4;
    } else if (action == 7) {
      bench.rtl().unread_rings_i = data % 4;
    } else if (action == 8) {
      bench.rtl().hardware_event_i = HardwareEvent{.index = data, .valid = data < 2}.pack();
    } else {
      bench.write(kControlAttentionAddr, data);
      attention = Attention::unpack(attention.pack() & ~data);
      if (Attention::unpack(data).reset) {
        indices[0] = indices[1] = enables = 0;
        command_done = false;
      }
    }

    const std::uint32_t unread = bench.rtl().unread_rings_i;
    const bool event = HardwareEvent::unpack(bench.rtl().hardware_event_i).valid;
    const std::uint32_t causes = InterruptCauses{unread % 2 == 1, command_done, unread >= 2}.pack();
    ASSERT_EQ(bench.interrupts(kHost), (causes & enables) != 0);
    ASSERT_EQ(bench.interrupts(kFirmware),
              indices[0] != indices[1] || event || attention.pack() != 0);
    ASSERT_EQ(bench.read(kDeviceInterruptStatusAddr), causes);
    ASSERT_EQ(bench.read(kControlAttentionAddr), attention.pack());
    ASSERT_EQ(bench.read(kDeviceCommandProducerAddr + 4 * (action % 2)), indices[action % 2]);
    ASSERT_EQ(bench.rtl().vectors_o, causes & enables);
    ASSERT_EQ(DeviceStatus::unpack(bench.read(kDeviceStatusAddr)).resetting, attention.reset);
    ASSERT_EQ(bench.rtl().resetting_o != 0, attention.reset);
    ASSERT_EQ(bench.read(kControlHardwareEventAddr), event ? bench.rtl().hardware_event_i : 0);
    ASSERT_EQ(std::exchange(bench.hardware_events_taken, 0), 1U);
  }
}

TEST(Interrupts, ACauseThatOutlastsItsDoorbellRisesAgain) {
  Bench bench;
  bench.boot();
  bench.rtl().unread_rings_i = 3;
  bench.write(kDeviceInterruptEnableAddr, 7, kHost);
  bench.settle();
  ASSERT_TRUE(bench.interrupts(kHost));
  Values dips;
  std::uint32_t low_cycles = 0;
  bench.each_cycle = [&] {
    if (bench.rtl().vectors_o != 0b101) dips.push_back(bench.rtl().vectors_o);
    if (bench.rtl().interrupt_o[kHost] == 0) ++low_cycles;
  };
  bench.write(kEventDoorbellsCompletionAddr, 1, kHost);
  bench.write(kEventDoorbellsAsyncEventAddr, 1, kHost);
  bench.wait(10);
  EXPECT_EQ(dips, (Values{0b100, 0b001}));
  EXPECT_EQ(low_cycles, 2U);
}

TEST(Interrupts, TheAlarmRingsOnceWhenItsTimeHasCome) {
  Bench bench;
  bench.boot();
  for (const std::uint32_t due : {100U, 0x8000'0000U, 1U}) {
    bench.rtl().time_i = due - 5;
    bench.write(kControlAlarmAddr, due);
    EXPECT_EQ(bench.setting(kControlAlarmAddr), due);
    bench.rtl().time_i = due - 1;
    EXPECT_FALSE(bench.interrupts(kFirmware));
    bench.rtl().time_i = due;
    EXPECT_TRUE(bench.interrupts(kFirmware));
    EXPECT_EQ(bench.read(kControlAttentionAddr), Attention{.alarm = true}.pack());
    bench.write(kControlAttentionAddr, Attention{.alarm = true}.pack());
    EXPECT_FALSE(bench.interrupts(kFirmware));
  }
}

TEST(Interrupts, AnAlarmThatIsSetAsTheLastOneRingsIsNotLost) {
  for (std::uint32_t delay = 0; delay < 8; ++delay) {
    Bench bench{kNoStalls};
    bench.boot();
    bench.write(kControlAlarmAddr, 10);
    bench.post_write(kFirmware, kControlAlarmAddr, 20);
    bench.wait(delay);
    bench.rtl().time_i = 10;
    bench.settle();
    EXPECT_EQ(bench.setting(kControlAlarmAddr), 20U);
  }
}

TEST(Counters, CountEveryEventAtAnyRateWhileTheyAreRead) {
  for (const bool reads : {false, true}) {
    Bench bench{kNoStalls};
    bench.boot();
    Values rarity;
    for (std::uint32_t i = 0; i < kCounters; ++i) rarity.push_back(reads ? 1 : bench.random(1, 40));
    Values counts(kCounters);
    bench.each_cycle = [&] {
      std::uint64_t events = 0;
      for (std::uint32_t i = 0; i < kCounters; ++i) {
        if (!bench.one_in(rarity[i])) continue;
        events |= std::uint64_t{1} << i;
        ++counts[i];
      }
      bench.rtl().events_i = static_cast<std::uint32_t>(events);
      bench.rtl().port_events_i = static_cast<std::uint32_t>(events >> kTransportCounters);
    };
    for (int i = 0; reads && i < 600; ++i) {
      const std::uint32_t counter = bench.random(0, 3);
      const std::uint32_t before = counts[counter];
      const std::uint32_t value = bench.read(kCountersAddr + 8 * counter);
      ASSERT_TRUE(before <= value && value <= counts[counter]);
    }
    bench.wait(6000);
    bench.each_cycle = [&] { bench.rtl().events_i = bench.rtl().port_events_i = 0; };
    bench.wait(1);
    bench.settle();
    for (std::uint32_t i = 0; i < kCounters; ++i) {
      ASSERT_EQ(bench.read(kCountersAddr + 8 * i), counts[i]) << "counter " << i;
      ASSERT_EQ(bench.read(kCountersAddr + 8 * i + 4), 0U);
    }
    EXPECT_EQ(bench.read(kCountersAddr + 8 * kCounters), 0U);
  }
}

TEST(Counters, WithTwoSourcesCountPacketsThatComeInEveryCycle) {
  constexpr std::uint32_t kPackets = 500;
  struct Shared {
    std::uint32_t address;
    CData* ingress;
    std::uint32_t depth;  // Cycles by which the engine's event follows that of the ingress.
  };
  Bench bench;
  bench.boot();
  for (const Shared& counter :
       {Shared{kCountersRxNoQpAddr, &bench.rtl().ingress_no_qp_i, 3},
        Shared{kCountersRxFeedbackInvalidAddr, &bench.rtl().ingress_reserved_code_i, 1}}) {
    std::uint32_t passed_on = 0;
    for (std::uint32_t i = 0; i <= kPackets + counter.depth; ++i) {
      *counter.ingress = i < kPackets && bench.one_in(2);
      passed_on = 2 * passed_on + (i < kPackets && *counter.ingress == 0 ? 1 : 0);
      bench.rtl().events_i = (passed_on >> counter.depth & 1U)
                             << (counter.address - kCountersAddr) / 8;
      bench.wait(1);
    }
    bench.settle();
    EXPECT_EQ(bench.read(counter.address), kPackets);
  }
}

}  // namespace
}  // namespace mrc::test::registers
