#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "sim/wire/codec.hpp"
#include "tests/rtl/lane/tx/lane_test.hpp"

namespace mrc::test::lane_tx {
namespace {

using wire::Opcode;

INSTANTIATE_TEST_SUITE_P(Bytes, LaneTx, testing::Values(4, 64, 128),
                         testing::PrintToStringParamName());

TEST_P(LaneTx, BuildsEveryShortLengthInEveryEnvelope) {
  for (std::size_t length = 0; length <= 132; ++length) {
    for (std::size_t i = 0; i < 2 * kEnvelopes; ++i) {
      bench->send(traffic.write(static_cast<Envelope>(i % kEnvelopes), length));
    }
  }
  expect_all_sent();
}

TEST_P(LaneTx, JoinsFragmentsAtEveryAlignment) {
  for (std::size_t first = 0; first <= GetParam(); ++first) {
    for (std::size_t offset = 0; offset < GetParam(); ++offset) {
      Job job = traffic.write(Envelope::kIpv6, first + 1 + traffic.below(2 * GetParam()));
      job.fragments = {{first, traffic.below(4096)}, {job.packet.payload.size() - first, offset}};
      bench->send(job);
    }
  }
  expect_all_sent();
}

TEST_P(LaneTx, SendsInlineDataOfEveryLengthWithoutARead) {
  for (std::size_t length = 0; length <= 3 * kRowBytes; ++length) {
    bench->send(traffic.inline_write(Envelope::kSrv6, length));
  }
  expect_all_sent();
  EXPECT_TRUE(std::ranges::all_of(record.timelines, [](auto& t) { return t.first_read < 0; }));
}

TEST_P(LaneTx, EmptyAndFailedInlineFragmentsUseUpTheirRows) {
  conditions.dma_latency = 30;
  for (int i = 0; i < 400; ++i) {
    std::vector<Fragment> fragments(1 + traffic.below(3));
    std::size_t length = 0;
    for (Fragment& fragment : fragments) {
      fragment = {.length = traffic.below(3) == 0 ? 0 : traffic.below(kRowBytes + 1),
                  .page_offset = traffic.below(4096),
                  .outcome = traffic.below(6) == 0 ? Outcome::kCancelled : Outcome::kSent,
                  .is_inline = traffic.below(4) != 0};
      length += fragment.length;
    }
    Job job = traffic.write(Envelope::kIpv6, length);
    job.fragments = fragments;
    bench->send(job);
  }
  expect_all_sent();
}

TEST_P(LaneTx, HoldsTheRowsOfEveryPacketBehindASlowRead) {
  conditions.dma_latency = 3000;
  bench->send(traffic.write(Envelope::kIpv6, 1));
  for (int i = 0; i < 450; ++i) bench->send(traffic.inline_write(Envelope::kIpv6, 3 * kRowBytes));
  bench->run(2900);
  EXPECT_FALSE(record.room);
  expect_all_sent();
}

TEST_P(LaneTx, Ipv4ChecksumCarriesTwice) {
  // These addresses take the header's sum through a multiple of 2^16.
  Job zero = traffic.control(Envelope::kIpv4, Opcode::kAck);
  zero.packet.ip.dst = wire::map_ipv4(0xFFFF'0000);
  const wire::Bytes frame = wire::encode(zero.packet);
  const unsigned checksum = frame[24] << 8 | frame[25];
  for (unsigned step = 0; step < 16; ++step) {
    zero.packet.ip.dst = wire::map_ipv4(0xFFFF'0000 | ((checksum + step - 8) & 0xFFFF));
    bench->send(zero);
  }
  expect_all_sent();
}

TEST_P(LaneTx, MixedTrafficSurvivesStallsAndFaults) {
  for (int round = 0; round < 24; ++round) {
    conditions.stall = std::array{0.0, 0.2, 0.8}.at(round % 3);
    conditions.mac_stall = std::array{0.0, 0.1, 0.5, 0.8}.at(round % 4);
    conditions.dma_latency = 1 + static_cast<Cycle>(traffic.below(round % 2 == 0 ? 4 : 400));
    conditions.fragment_delay = static_cast<Cycle>(traffic.below(13));
    for (int i = 0; i < 100; ++i) {
      Job job = traffic.below(3) == 0 ? traffic.any_control() : traffic.any_write();
      for (Fragment& fragment : job.fragments) {
        if (traffic.below(25) == 0) fragment.outcome = static_cast<Outcome>(1 + traffic.below(4));
        if (traffic.below(25) == 0 && fragment.length > 0 && !fragment.is_inline) {
          fragment.faulty_byte = traffic.below(fragment.length);
        }
      }
      bench->send(job);
      if (round >= 12) bench->run(static_cast<Cycle>(traffic.below(30)));
    }
    bench->drain();
  }
  expect_all_sent();
}

TEST_P(LaneTx, FirstFailureWithholdsThePacketAndNamesItsOutcome) {
  const Fragment good{100, 3};
  const Fragment faulty{100, 3, Outcome::kSent, 99};
  const Fragment bad_key{100, 3, Outcome::kBadKey};
  const Fragment cancelled{100, 3, Outcome::kCancelled};
  for (const auto& fragments : {std::vector{good, faulty, bad_key},
                                {good, bad_key, faulty},
                                {cancelled, bad_key, good},
                                {good, good, faulty}}) {
    Job job = traffic.write(Envelope::kSrv6, 300);
    job.fragments = fragments;
    bench->send(job);
    bench->send(traffic.any_write());
  }
  expect_all_sent();
  EXPECT_EQ(record.frames.size(), 4U);
  EXPECT_EQ(record.route_order.size(), 4U);
}

TEST_P(LaneTx, WithheldPacketsGiveTheirSpaceBack) {
  for (int i = 0; i < 80; ++i) {
    Job job = traffic.write(Envelope::kIpv6, 4096);
    job.fragments = {{4000, 1, Outcome::kSent, 0}, {96, 0, Outcome::kBadKey}};
    bench->send(job);
  }
  bench->send(traffic.write(Envelope::kIpv6, 4096));
  expect_all_sent();
}

TEST_P(LaneTx, KeepsItsPromisesWhileTheMacIsStopped) {
  conditions.mac_stall = 1;
  for (int i = 0; i < 150; ++i) {
    Job job = traffic.write(Envelope::kSrv6, 160);
    job.fragments.assign(4, {40, 61});
    bench->send(job);
    bench->send(traffic.any_control());
  }
  bench->run(5000);
  EXPECT_FALSE(record.room);
  EXPECT_FALSE(record.quiet);
  EXPECT_LE(record.longest_data_wait, 2);

  std::size_t unread = 0;
  std::size_t controls = 0;
  for (std::size_t i = 0; i < record.jobs.size(); ++i) {
    const Timeline& timeline = record.timelines[i];
    if (timeline.offered < 0 || timeline.routed >= 0) continue;
    if (!record.jobs[i].is_write()) ++controls;
    if (record.jobs[i].is_write() && timeline.first_read < 0) ++unread;
  }
  EXPECT_GE(unread, 6U);  // Room ends with the seventh, and the first may be partly read.
  EXPECT_EQ(controls, wide() ? 64U : 32U);
  EXPECT_EQ(record.control_backlog, controls);

  conditions.mac_stall = 0;
  expect_all_sent();
  EXPECT_TRUE(record.almost_empty && record.quiet);
  EXPECT_EQ(record.control_backlog, 0U);
}

TEST_P(LaneTx, HungerKeepsTheQueueOfLargePacketsShort) {
  conditions.wait_for_almost_empty = true;
  conditions.fragment_delay = 12;
  conditions.mac_stall = 1;
  for (int i = 0; i < 30; ++i) bench->send(traffic.write(Envelope::kSrv6, 4096));
  bench->run(10'000);
  EXPECT_TRUE(record.room);
  EXPECT_FALSE(record.almost_empty);
  const auto unread = std::ranges::count_if(
      record.timelines, [](const Timeline& t) { return t.offered >= 0 && t.first_read < 0; });
  EXPECT_GE(unread, 2);
  EXPECT_LE(unread, 3);
}

TEST_P(LaneTx, ControlOvertakesWaitingWrites) {
  conditions.wire_bytes_per_cycle = line_rate();
  for (int i = 0; i < 60; ++i) bench->send(traffic.write(Envelope::kSrv6, 4096));
  for (std::size_t frames = 2; frames < 60; frames += 4) {
    bench->run_until([&] { return record.frames.size() >= frames; });
    bench->run(static_cast<Cycle>(traffic.below(static_cast<std::size_t>(4300 / line_rate()))));
    const std::size_t begun = record.frames.size();
    const std::size_t control = bench->send(traffic.any_control());
    bench->run_until([&] { return record.timelines[control].routed >= 0; });
    EXPECT_LE(record.route_order.size() - 1, begun + 1);
  }
  expect_all_sent();
}

TEST_P(LaneTx, WritesGetATurnDuringAFloodOfControl) {
  conditions.wire_bytes_per_cycle = line_rate();
  for (int i = 0; i < 200; ++i) bench->send(traffic.any_control());
  for (int i = 0; i < 10; ++i) bench->send(traffic.write(Envelope::kIpv6, 64));
  expect_all_sent();

  std::string order;
  for (const std::size_t job : record.route_order) order += record.jobs[job].is_write() ? 'W' : 'c';
  std::string turns = "W";
  for (int i = 1; i < 10; ++i) turns += "ccccccccW";
  EXPECT_NE(order.find(turns), std::string::npos) << order;
}

TEST_P(LaneTx, StampsTheTimeWhenTheFrameIsAboutToLeave) {
  conditions.wire_bytes_per_cycle = line_rate();
  for (int i = 0; i < 6; ++i) {
    Job job = traffic.write(Envelope::kSrv6, 4096);
    job.packet.bth.ts = true;
    bench->send(job);
  }
  bench->run_until([&] {
    conditions.time = static_cast<std::uint16_t>(record.now);
    return record.sent_events == 6;
  });
  bench->drain();
  const double queue = (20.0 * static_cast<double>(GetParam()) + 24) / line_rate();
  for (const Frame& frame : record.frames) {
    const auto packet = wire::decode(frame.bytes, {.udp_port = traffic.network().udp_port});
    ASSERT_EQ(packet.outcome, wire::Outcome::kOk);
    EXPECT_GT(frame.start, packet.timestamp.tx_timestamp);
    EXPECT_LE(static_cast<double>(frame.start - packet.timestamp.tx_timestamp), queue);
  }
}

TEST_P(LaneTx, DeadLinkSwallowsFramesThoughTheMacIsStopped) {
  conditions.mac_stall = 1;
  conditions.link_up = false;
  for (int i = 0; i < 20; ++i) {
    bench->send(traffic.any_write());
    bench->send(traffic.any_control());
  }
  bench->drain();
  EXPECT_EQ(record.link_down_events, 40U);
  EXPECT_EQ(record.reports, 20U);

  conditions = {.time = traffic.time()};
  const std::size_t job = bench->send(traffic.any_write());
  bench->drain();
  ASSERT_EQ(record.frames.size(), 1U);
  EXPECT_EQ(record.frames[0].bytes, frame_of(job));
}

TEST_P(LaneTx, BeatOnOfferStaysWhenTheLinkFalls) {
  conditions.mac_stall = 1;
  for (int i = 0; i < 3; ++i) bench->send(traffic.write(Envelope::kSrv6, 1024));
  bench->run(2000);  // The first frame is now on offer.
  conditions.link_up = false;
  bench->run_until([&] { return record.link_down_events == 3 && record.reports == 3; });

  conditions.mac_stall = 0;
  bench->drain();
  ASSERT_EQ(record.frames.size(), 1U);
  EXPECT_EQ(record.frames[0].bytes.size(), 2 * GetParam());
  EXPECT_FALSE(record.mid_frame);
}

TEST_P(LaneTx, FlappingLinkSendsOnlyWholeFrames) {
  conditions.mac_stall = 0.3;
  for (int i = 0; i < 400; ++i)
    bench->send(i % 2 == 0 ? traffic.any_write() : traffic.any_control());
  bench->run_until([&] {
    if (traffic.below(20) == 0) conditions.link_up = !conditions.link_up;
    return record.sent_events + record.link_down_events == 400;
  });
  bench->drain();
  EXPECT_GT(record.sent_events, 100U);
  EXPECT_GT(record.link_down_events, 100U);
  EXPECT_EQ(record.frames.size(), record.sent_events);

  auto next = record.route_order.begin();
  for (const Frame& frame : record.frames) {
    next = std::find_if(next, record.route_order.end(),
                        [&](std::size_t job) { return frame_of(job) == frame.bytes; });
    ASSERT_NE(next++, record.route_order.end());
  }
}

TEST_P(LaneTx, MacThatDiesWithinAFrameDoesNotStopTheLane) {
  for (int i = 0; i < 3; ++i) bench->send(traffic.write(Envelope::kSrv6, 4096));
  bench->run_until([&] { return record.mid_frame; });
  conditions.link_up = false;
  conditions.mac_stall = 1;
  bench->run_until([&] { return record.link_down_events == 3 && record.reports == 3; });

  conditions = {.time = traffic.time()};
  const std::size_t job = bench->send(traffic.any_write());
  bench->drain();
  ASSERT_EQ(record.frames.size(), 2U);
  EXPECT_EQ(record.frames[0].bytes.size(), 3 * GetParam());  // Taken, on offer, and closing.
  EXPECT_EQ(record.frames[1].bytes, frame_of(job));
}

TEST_P(LaneTx, FullPacketsFillTheWireAtAnyDmaLatency) {
  conditions.wire_bytes_per_cycle = line_rate();
  conditions.wait_for_almost_empty = true;
  conditions.fragment_delay = 12;
  for (const double latency : {500e-9, 2e-6}) {
    for (const Envelope envelope : {Envelope::kIpv4, Envelope::kSrv6}) {
      conditions.dma_latency = cycles_in(latency);
      const std::size_t first = record.frames.size();
      for (int i = 0; i < (wide() ? 100 : 12); ++i) {
        Job job = traffic.write(envelope, 4096);
        job.fragments[0].page_offset = traffic.below(4096);
        bench->send(job);
      }
      bench->drain();
      EXPECT_NEAR(wire_utilisation(first), 1, 0.002) << latency;
    }
  }
  expect_all_sent();
}

TEST_P(LaneTx, SmallFramesFollowClosely) {
  conditions.wait_for_almost_empty = true;
  conditions.fragment_delay = 12;
  conditions.dma_latency = cycles_in(500e-9);
  if (!wide()) conditions.wire_bytes_per_cycle = line_rate();
  for (std::size_t kind = 0; kind < 3 * kEnvelopes; ++kind) {
    const auto envelope = static_cast<Envelope>(kind / 3);
    const std::size_t first = record.frames.size();
    for (int i = 0; i < 150; ++i) {
      Job job = kind % 3 == 0
                    ? traffic.write(envelope, 64)
                    : traffic.control(envelope, kind % 3 == 1 ? Opcode::kSack : Opcode::kAck);
      if (job.is_write()) job.fragments[0].page_offset = traffic.below(4096);
      bench->send(job);
    }
    bench->drain();
    RecordProperty("cycles_" + std::to_string(kind), std::to_string(cycles_per_frame(first)));
    if (wide()) {
      EXPECT_LE(cycles_per_frame(first), 5) << kind;
    } else {
      EXPECT_NEAR(wire_utilisation(first), 1, 0.002) << kind;
    }
  }
  expect_all_sent();
}

TEST_P(LaneTx, LatencyThroughAnIdleLane) {
  bench->run(5);
  for (std::size_t envelope = 0; envelope < kEnvelopes; ++envelope) {
    const std::size_t write = bench->send(traffic.write(static_cast<Envelope>(envelope), 1001));
    bench->drain();
    const Timeline& timeline = record.timelines[write];
    RecordProperty("fragment_to_read",
                   std::to_string(timeline.first_read - timeline.first_fragment));
    RecordProperty("data_to_frame",
                   std::to_string(record.frames.back().start - timeline.last_data));
    EXPECT_LE(timeline.first_read - timeline.first_fragment, wide() ? 5 : 6);
    EXPECT_LE(record.frames.back().start - timeline.last_data, 18);

    const std::size_t sack =
        bench->send(traffic.control(static_cast<Envelope>(envelope), Opcode::kSack));
    bench->drain();
    RecordProperty("control_to_frame",
                   std::to_string(record.frames.back().start - record.timelines[sack].offered));
    EXPECT_LE(record.frames.back().start - record.timelines[sack].offered,
              GetParam() == 128 ? 15 : 14);
  }
  expect_all_sent();
}

}  // namespace
}  // namespace mrc::test::lane_tx
