// How fast a wide lane sends, and how much it queues, among neighbours as slow as the NIC's own.
#include "tests/rtl/lane/tx/lane_test.hpp"

namespace mrc::test::lane_tx {
namespace {

class LaneTxRate : public LaneTx {
 protected:
  static constexpr Cycle kRouteSpacing = 6;

  LaneTxRate() {
    conditions.wire_bytes_per_cycle = line_rate();
    conditions.dma_latency = cycles_in(500e-9);
    conditions.route_latency = 13;
    conditions.route_spacing = kRouteSpacing;
    conditions.wait_for_almost_empty = true;
    conditions.choice_spacing = 2;
    conditions.choice_to_packet = 7;
    conditions.fragment_delay = 5;
  }

  /// Returns the number of the first of their frames.
  std::size_t send_writes(std::size_t count, std::size_t length) {
    for (std::size_t i = 0; i < count; ++i) {
      Job job = traffic.write(Envelope::kSrv6, length);
      job.fragments[0].page_offset = traffic.below(4096);
      bench->send(job);
    }
    return record.frames.size();
  }

  /// The packets that the lane has been given and has not begun to send.
  std::size_t queued_packets() {
    return std::ranges::count_if(
        record.timelines, [](const Timeline& t) { return t.offered >= 0 && t.reported < 0; });
  }
};

INSTANTIATE_TEST_SUITE_P(Bytes, LaneTxRate, testing::Values(64, 128),
                         testing::PrintToStringParamName());

TEST_P(LaneTxRate, SmallMtusFillTheWireWithRepliesMixedIn) {
  for (const Cycle spacing : {1, 2, 6}) {
    for (const std::size_t beats : {4, 8, 16, 32}) {
      conditions.choice_spacing = spacing;
      const std::size_t first = send_writes(400, beats * GetParam());
      const std::size_t reports = record.reports;
      for (std::size_t sent = 4; sent < 400; sent += 4) {
        bench->run_until([&] { return record.reports >= reports + sent; });
        bench->send(traffic.control(Envelope::kSrv6, wire::Opcode::kSack));
      }
      bench->drain();
      // At 200G, 512 bytes are over before the framer has had its cycle of rest.
      const double least = GetParam() == 128 && beats == 4 ? 0.93 : 0.995;
      EXPECT_GT(wire_utilisation(first), least) << beats << " beats, one in " << spacing;
    }
  }
  expect_all_sent();
}

TEST_P(LaneTxRate, SmallWritesLeaveAsFastAsTheirRoutesCome) {
  for (const std::size_t length : {0, 8, 64}) {
    const std::size_t first = send_writes(300, length);
    bench->drain();
    EXPECT_NEAR(cycles_per_frame(first), kRouteSpacing, 0.02) << length;
  }
  for (const std::size_t length : {8, 32, 64}) {
    const std::size_t first = record.frames.size();
    for (int i = 0; i < 300; ++i) bench->send(traffic.inline_write(Envelope::kSrv6, length));
    bench->drain();
    EXPECT_NEAR(cycles_per_frame(first), kRouteSpacing, 0.02) << length << " inline";
  }
  expect_all_sent();
}

TEST_P(LaneTxRate, AReplyWaitsForLittleData) {
  for (const std::size_t length : {64, 256, 512, 1024, 4096}) {
    send_writes(400, length);
    bench->run(300);
    Cycle longest = 0;
    for (int i = 0; i < 20; ++i) {
      bench->run(static_cast<Cycle>(traffic.below(20)));
      const std::size_t sack = bench->send(traffic.control(Envelope::kSrv6, wire::Opcode::kSack));
      bench->run_until([&] { return record.timelines[sack].routed >= 0; });
      const std::size_t frame = record.route_order.size() - 1;
      bench->run_until([&] { return record.frames.size() > frame; });
      longest = std::max(longest, record.frames[frame].start - record.timelines[sack].offered);
    }
    RecordProperty("wait_" + std::to_string(length), std::to_string(longest));
    EXPECT_LE(longest, static_cast<double>(length + 166) / line_rate() + 50) << length;
    bench->drain();
  }
}

TEST_P(LaneTxRate, ASlowHostFillsTheWireFromTheFirstFrame) {
  for (const auto& [latency, length] : {std::pair{3e-6, 4096},
                                        {4e-6, 4096},
                                        {8e-6, 4096},
                                        {8e-6, 1024},
                                        {4e-6, 8 * static_cast<int>(GetParam())}}) {
    conditions.dma_latency = cycles_in(latency);
    const std::size_t first = send_writes(600, length);
    bench->drain();
    EXPECT_GT(wire_utilisation(first), 0.995) << latency << ", " << length;
  }
  expect_all_sent();
}

TEST_P(LaneTxRate, OnlyAFewPacketsStandBeyondThoseBeingRead) {
  const double packet_cycles = (4096 + 166) / line_rate();
  for (const double latency : {4e-6, 500e-9, 0.0}) {
    conditions.dma_latency = std::max<Cycle>(1, cycles_in(latency));
    const std::size_t first = send_writes(600, 4096);
    bench->run_until([&] { return record.frames.size() >= first + 500; });
    RecordProperty("queued_" + std::to_string(conditions.dma_latency),
                   std::to_string(queued_packets()));
    EXPECT_LE(queued_packets(), static_cast<double>(conditions.dma_latency) / packet_cycles + 6);
    bench->drain();
    EXPECT_GT(wire_utilisation(first), 0.999) << latency;
  }
}

TEST_P(LaneTxRate, AnEmptyLaneForgetsThatItsHostWasSlow) {
  conditions.dma_latency = cycles_in(8e-6);
  send_writes(100, 4096);
  bench->drain();
  conditions.dma_latency = 1;
  const std::size_t first = send_writes(100, 4096);
  bench->run_until([&] { return record.frames.size() >= first + 20; });
  EXPECT_LE(queued_packets(), 6);
}

TEST_P(LaneTxRate, ShortWritesDoNotStandInHundreds) {
  for (const double latency : {500e-9, 4e-6}) {
    conditions.dma_latency = cycles_in(latency);
    const std::size_t first = send_writes(2500, 8);
    bench->run_until([&] { return record.frames.size() >= first + 2000; });
    EXPECT_LE(queued_packets(), conditions.dma_latency / kRouteSpacing + 50) << latency;
    bench->drain();
    EXPECT_NEAR(cycles_per_frame(first), kRouteSpacing, 0.02) << latency;
  }
}

TEST_P(LaneTxRate, ABusThatIsShortOfBandwidthIsKeptBusyWithoutALongQueue) {
  conditions.read_stall = 0.5;
  const std::size_t first = send_writes(300, 4096);
  bench->run_until([&] { return record.frames.size() >= 250; });
  EXPECT_LE(queued_packets() * 4096, 700 * GetParam());
  bench->drain();
  const auto beats = 4096 / static_cast<double>(GetParam()) + 1;
  EXPECT_LE(cycles_per_frame(first), 2 * beats * 1.03);
}

TEST_P(LaneTxRate, ShortPausesOfTheBusCostNothing) {
  conditions.read_stall = 0.15;
  const std::size_t first = send_writes(600, 4096);
  bench->drain();
  EXPECT_GT(wire_utilisation(first), 0.998);
}

}  // namespace
}  // namespace mrc::test::lane_tx
