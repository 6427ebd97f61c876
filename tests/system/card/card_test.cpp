// mrc_card at its pins, under the real driver and the RISC-V firmware.
#include <fmt/core.h>

#include "firmware/network/port_registers.hpp"
#include "tests/firmware/frames.hpp"
#include "tests/system/card/looped_card.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMiB = 1U << 20;
constexpr uint32_t kPortPages = 1U << 20;
constexpr uint32_t kOverflowed = 3, kCut = 4, kDropped = 5, kSent = 7;

uint32_t port_count(SimulatedCard& card, uint32_t port, uint32_t counter) {
  return card.read_register(kPortPages + port * firmware::port::kStride +
                            firmware::port::kCountersAddr + 4 * counter);
}

/// The ports came up before the program did.
void take_old_events(Nic& nic) {
  while (nic.wait_for_event(50us)) {
    ASSERT_EQ(nic.next_async_event().value_or(AsyncEvent{}).kind, EventKind::kPortUp);
  }
}

/// From the doorbell to the completion, with the one master both reading and writing it all.
double write_gbps(SimulatedCard& card, LoopedProgram& loop, size_t from, size_t to, size_t bytes) {
  const SendRequest request = loop.write(from, to, bytes);
  const Time start = card.now();
  loop.post(request);
  loop.finish_sends();
  return 8e3 * static_cast<double>(bytes) / static_cast<double>(card.now() - start);
}

/// Leaves a long write in the middle of everything: DMA both ways, and frames in each crossing.
void start_traffic(SimulatedCard& card, LoopedProgram& loop) {
  loop.post(loop.write(0, 0, loop.source.size()));
  card.run_for(12 * kMicrosecond);
  // Past the length of a reply, and far from the end of a write.
  const auto early_in_a_write = [&] {
    return card.port(0).transmitter.frame_bytes_so_far() / 512 == 1;
  };
  ASSERT_TRUE(card.run_until([&] { return early_in_a_write() && !card.dma().answered(); },
                             10 * kMicrosecond));
}

TEST_F(Card, WritesOfEverySizeLandBeforeTheirCompletionsOnABridgeThatStalls) {
  LoopedProgram& loop = start(kMiB);
  std::minstd_rand random{1};
  size_t to = 0;
  for (const uint32_t stall_percent : {0, 30, 70}) {
    card.use_bus(HostBus::kPcie3x16, stall_percent);
    std::vector<std::pair<size_t, size_t>> places;
    for (const size_t size : {1, 2, 63, 64, 65, 96, 255, 1000, 4095, 4096, 4097, 30'000}) {
      for (int copy = 0; copy < 6; ++copy) {
        to += 1 + random() % 100;
        SendRequest request = loop.write(random() % (kMiB - size), to, size);
        request.immediate = static_cast<uint32_t>(places.size());
        ASSERT_TRUE(loop.receiver.post_receive(0));
        loop.post(request);
        places.emplace_back(std::exchange(to, to + size), size);
      }
    }
    for (size_t i = 0; i < 2 * places.size(); ++i) {
      const Completion completion = loop.next_completion();
      if (!completion.receive) continue;
      const auto [place, size] = places.at(completion.immediate);
      ASSERT_TRUE(loop.has_arrived(place, size)) << size << " bytes";
    }
    EXPECT_TRUE(loop.is_intact());
  }
}

TEST_F(Card, OneMasterCarriesTheRateOfItsLinkBothWaysAtOnce) {
  LoopedProgram& loop = start(4 * kMiB + 64);
  // PCIe 3.0 x16 can carry 110 Gb/s of this, and the master 128.
  for (const auto& [bus, least] : {std::pair{HostBus::kPcie3x16, 105}, {HostBus::kPcie5x16, 112}}) {
    card.use_bus(bus);
    const double gbps = write_gbps(card, loop, 41, 0, 4 * kMiB);
    fmt::print("4 MiB on {}: {:.1f} Gb/s\n", name_of(bus), gbps);
    EXPECT_GE(gbps, least);
    EXPECT_TRUE(loop.is_intact());
  }
  for (uint32_t port = 0; port < SimulatedCard::kPorts; ++port) {
    EXPECT_GT(port_count(card, port, kSent), 900U);
    EXPECT_EQ(port_count(card, port, kOverflowed), 0U);
  }
}

TEST_F(Card, SmallWritesKeepTheirRate) {
  constexpr size_t kBytes = 64, kBatch = 16, kCount = 4000;
  LoopedProgram& loop = start(kBytes * kCount);
  const Time start = card.now();
  for (size_t first = 0; first < kCount; first += kBatch) {
    std::array<SendRequest, kBatch> batch;
    for (size_t i = 0; i < kBatch; ++i) {
      const size_t place = (first + i) * kBytes;
      batch.at(i) = loop.write(place, place, kBytes);
      batch.at(i).gather = {};
      batch.at(i).inline_data = std::span{loop.source}.subspan(place, kBytes);
      batch.at(i).signalled = i + 1 == kBatch;
    }
    while (loop.sender.send_room() < kBatch) loop.next_completion();
    loop.post(batch);
  }
  loop.finish_sends();
  const double millions = 1e6 * kCount / static_cast<double>(card.now() - start);
  fmt::print("Inline writes of 64 bytes: {:.1f} M/s\n", millions);
  EXPECT_GE(millions, 40);
  EXPECT_TRUE(loop.is_intact());
}

TEST_F(Card, AWriteOutlivesAPortThatFailsWithinAFrameAndThePortComesBack) {
  LoopedProgram& loop = start(4 * kMiB);
  take_old_events(loop.nic);
  const auto lost = [&] { return port_count(card, 0, kDropped) + port_count(card, 0, kCut); };
  const uint32_t lost_before = lost();
  loop.post(loop.write(0, 0, kMiB));
  card.run_for(20 * kMicrosecond);
  ASSERT_TRUE(card.run_until([&] { return card.port(0).receiver.bytes_given() == 1024; },
                             10 * kMicrosecond));
  card.set_plugged(0, false);
  loop.finish_sends();
  EXPECT_TRUE(loop.is_intact());
  EXPECT_GT(lost(), lost_before);
  EXPECT_EQ(loop.nic.links_up(), 0b10U);
  ASSERT_TRUE(loop.nic.wait_for_event(1ms));
  EXPECT_EQ(loop.nic.next_async_event(), (AsyncEvent{EventKind::kPortDown, 0}));

  const double gbps = write_gbps(card, loop, 1, 0, 4 * kMiB - 1);
  fmt::print("4 MiB with one port down: {:.1f} Gb/s\n", gbps);
  EXPECT_GE(gbps, 93);
  EXPECT_TRUE(loop.is_intact());

  card.set_plugged(0, true);
  ASSERT_TRUE(loop.nic.wait_for_event(1ms));
  EXPECT_EQ(loop.nic.next_async_event(), (AsyncEvent{EventKind::kPortUp, 0}));
  card.run_for(200 * kMicrosecond);
  const uint32_t sent_before = port_count(card, 0, kSent);
  write_gbps(card, loop, 2, 0, kMiB);
  EXPECT_GT(port_count(card, 0, kSent), sent_before + 64);
  EXPECT_TRUE(loop.is_intact());
}

TEST_F(Card, EachCompletionEventIsOneMessageOnItsOwnVectorAfterItsData) {
  LoopedProgram& loop = start(kMiB);
  card.use_bus(HostBus::kPcie3x16, 50);
  take_old_events(loop.nic);
  auto expected = card.registers().messages;
  EXPECT_GT(expected[1], 0U);
  for (size_t round = 0; round < 10; ++round) {
    loop.cq.arm();
    loop.post(loop.write(round, 5000 * round, 5000));
    ASSERT_TRUE(card.wait_for_interrupt(1ms));
    EXPECT_TRUE(card.interrupt_level());
    EXPECT_TRUE(loop.is_intact());
    EXPECT_EQ(loop.nic.next_completion_event(), &loop.cq);
    EXPECT_EQ(loop.nic.next_completion_event(), nullptr);
    Completion completion;
    EXPECT_EQ(loop.cq.poll({&completion, 1}), 1U);
    card.run_for(3 * kMicrosecond);
    EXPECT_FALSE(card.interrupt_level());
    ++expected[0];
    EXPECT_EQ(card.registers().messages, expected);
  }
  card.set_plugged(1, false);
  ASSERT_TRUE(card.wait_for_interrupt(1ms));
  ++expected[2];
  EXPECT_EQ(card.registers().messages, expected);
}

TEST_F(Card, RegistersAnswerWhileNoReadDataComes) {
  LoopedProgram& loop = start(kMiB);
  card.dma().withhold_read_data = true;
  // Far more doorbells, of every kind, than any queue behind the registers holds.
  for (size_t i = 0; i < LoopedProgram::kDepth; ++i) {
    SendRequest request = loop.write(i, 1000 * i, 1000);
    request.immediate = 0;
    loop.post(request);
    ASSERT_TRUE(loop.receiver.post_receive(0));
    loop.cq.arm();
  }
  EXPECT_TRUE(card.run_until([&] { return card.registers().idle(); }, 40 * kMicrosecond));
  EXPECT_EQ(card.dma().reads_outstanding(), pcie::kDefaultReads);
  EXPECT_EQ(loop.nic.links_up(), 0b11U);
  card.dma().withhold_read_data = false;
  loop.finish_sends();
  EXPECT_TRUE(loop.is_intact());
}

TEST_F(Card, AFunctionResetUnderTrafficEndsAllDmaAndTheNextDriverStartsClean) {
  start_traffic(card, start(16 * kMiB));
  ASSERT_TRUE(card.reset_function());
  EXPECT_TRUE(card.dma().answered());
  const uint64_t bursts = card.dma().bursts;
  card.run_for(50 * kMicrosecond);
  EXPECT_EQ(card.dma().bursts, bursts);
  EXPECT_FALSE(program->is_intact());

  LoopedProgram& next = start(kMiB / 4);
  write_gbps(card, next, 0, 0, kMiB / 4);
  EXPECT_TRUE(next.is_intact());
}

TEST_F(Card, FirmwareFindsItsNextHopsAndAnswersPing) {
  using namespace test::frames;
  std::array<std::vector<Bytes>, 2> sent;
  card.on_frame = [&](uint32_t port, const MacFrame& frame) {
    sent.at(port).push_back(frame);
    return false;
  };
  const auto sends = [&](uint32_t port, Bytes frame) {
    frame.resize(std::max<size_t>(frame.size(), 60));
    return card.run_until([&] { return !sent.at(port).empty() && sent.at(port).back() == frame; },
                          2 * kMillisecond);
  };
  Nic nic{card};
  NetworkConfig network{.ipv4_address = number(kBoard.ipv4, 0)};
  std::ranges::copy(kBoard.ipv6, network.address.begin());
  network.ports.resize(2, {.next_hop_address = IpAddress{}});
  for (PortConfig& port : network.ports) std::ranges::copy(kBoard.mac, port.mac.begin());
  std::ranges::copy(kRouter.ipv6, network.ports[0].next_hop_address->begin());
  network.ports[1].next_hop_address = map_ipv4(number(kRouter.ipv4, 0));
  nic.configure_network(network);

  ASSERT_TRUE(sends(0, solicitation(kBoard, kRouter.ipv6)));
  ASSERT_TRUE(sends(1, arp(kBroadcast, 1, kBoard, {Bytes(6), {}, kRouter.ipv4})));
  EXPECT_EQ(nic.links_up(), 0U);
  Bytes reply = arp(kBoard.mac, 2, kRouter, kBoard);
  reply.resize(60);
  card.port(0).receiver.receive(advertisement(kRouter, kBoard));
  card.port(1).receiver.receive(reply);

  card.port(0).receiver.receive(echo6(kRouter, kBoard, 128, 1000));
  EXPECT_TRUE(sends(0, echo6(kBoard, kRouter, 129, 1000)));
  card.port(1).receiver.receive(echo4(kRouter, kBoard, 8, 57));
  EXPECT_TRUE(sends(1, echo4(kBoard, kRouter, 0, 57)));
  EXPECT_EQ(nic.links_up(), 0b11U);
}

TEST_F(Card, AResetUnderTrafficEndsItsFrameAndBootsAgain) {
  start_traffic(card, start(4 * kMiB));
  const uint32_t aborted = card.port(0).transmitter.aborted;
  card.press_reset();
  const uint64_t bursts = card.dma().bursts;
  card.run_for(5 * kMicrosecond);
  EXPECT_EQ(card.port(0).transmitter.aborted, aborted + 1);
  program.reset();

  for (uint32_t port = 0; port < SimulatedCard::kPorts; ++port) card.set_plugged(port, false);
  const Time start_of_boot = card.now();
  ASSERT_TRUE(card.reset_function());
  fmt::print("Booted in {} us\n", (card.now() - start_of_boot) / kMicrosecond);
  EXPECT_EQ(card.dma().bursts, bursts);
  for (uint32_t port = 0; port < SimulatedCard::kPorts; ++port) card.set_plugged(port, true);
  LoopedProgram& next = start(kMiB / 4);
  write_gbps(card, next, 0, 0, kMiB / 4);
  EXPECT_TRUE(next.is_intact());
}

}  // namespace
}  // namespace mrc::sim
