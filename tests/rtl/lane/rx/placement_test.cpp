// How a lane holds payloads, writes them to memory and reports back.
#include <bit>

#include "tests/rtl/lane/rx/lane_test.hpp"

namespace mrc::test {
namespace {

using enum Outcome;

class Placement : public LaneTest {
 protected:
  /// Its payload starts a beat of up to 64 bytes, and so takes no more of the buffer than its
  /// length.
  Packet aligned_write(std::size_t length) {
    return of_qp(1, make_write(random, kIpv4, length, kWriteOnly, true));
  }
  /// What the headers of such a write take of its first beat, on a wider lane.
  [[nodiscard]] std::size_t header_bytes() const { return 64 % profile.bytes; }

  /// The widest lane's shortest frames are single beats. It takes two cycles for each, and refuses
  /// those that come faster.
  void space_small_frames() { bench.cycles_between_frames = profile.bytes == 128 ? 1 : 0; }

  void send_random_frame() {
    Envelope envelope = kEnvelopes[random() % kEnvelopes.size()];
    if (envelope.srh_length) envelope.srh_length = random() % 20;
    const std::size_t length = random() % 8 == 0 ? 4096 - random() % 3 * 900 : random() % 200;
    switch (random() % 8) {
      case 0:
        return send(make_control(random, envelope, random() % 2 == 0 ? kSack : kProbe));
      case 1:
        return bench.send(encode(make_write(random, envelope, length)), true);
      case 2:
        return bench.send(random_bytes(random, 1 + length));
      default:
        return send(make_write(random, envelope, length));
    }
  }
};

TEST_P(Placement, WritesEveryAlignmentAndLength) {
  space_small_frames();
  std::size_t alignment = 0;
  bench.place = [&](const Descriptor&) {
    return 512 * (bench.descriptors.size() % 4096) + alignment;
  };
  for (; alignment < profile.bytes; ++alignment) {
    for (std::size_t length = 0; length <= 2 * profile.bytes + 1; ++length) {
      send(make_write(random, random() % 2 == 0 ? kIpv4 : kIpv6, length));
    }
    bench.drain();
  }
  EXPECT_EQ(count_held(), sent.size());
  expect_all_accounted_for();
}

TEST_P(Placement, SplitsBurstsAtEveryDistanceFromAPageEnd) {
  // The first packet crosses the middle of the memory.
  bench.place = [&](const Descriptor&) {
    const std::size_t n = bench.descriptors.size();
    return Bench::kMemoryBytes / 2 + 8192 * (n - 1) - n % 70;
  };
  for (int i = 0; i < 140; ++i) {
    send(make_write(random, kIpv6, i < 70 ? 4096 : 1 + random() % 130));
    bench.drain();
  }
  EXPECT_EQ(count_held(), sent.size());
  expect_all_accounted_for();
}

TEST_P(Placement, RandomTrafficSurvivesRandomStalls) {
  discarded = [](std::size_t n) { return n % 5 == 3; };
  bench.place = [&, next = bench.place, n = 0U](const Descriptor& descriptor) mutable {
    return discarded(n++) ? std::nullopt : next(descriptor);
  };
  for (int round = 0; round < 60; ++round) {
    const auto stall = [&] { return std::array{0U, 0U, 50U, 90U, 98U}[random() % 5]; };
    bench.stalls = {stall() / 2, stall(), stall(), stall(), stall(), stall(), stall()};
    bench.response_latency = random() % 200;
    bench.address_waits_for_data = round % 3 == 1;
    bench.data_waits_for_address = round % 3 == 2;
    for (int i = 0; i < 80; ++i) send_random_frame();
    bench.finish_sending();
  }
  bench.drain();
  expect_all_accounted_for();
  // A narrow lane drops what a wide one refuses.
  const auto refused = std::ranges::count_if(bench.descriptors, [](const Descriptor& descriptor) {
    return !descriptor.held && is_write(descriptor.bth[0]);
  });
  EXPECT_GT(profile.bytes == 4 ? count(kOverflow) : refused, 0);
  EXPECT_GT(count_held(), sent.size() / 4);
}

TEST_P(Placement, TheBufferFillsExactlyAndThenRefuses) {
  // Later laps start part of the way round the ring.
  for (int lap = 0; lap < 3; ++lap) {
    bench.stalls.verdict = 100;
    const std::size_t before = count_held();
    const std::size_t packets = profile.buffer_bytes / 4096;
    for (std::size_t i = 1; i < packets; ++i) send(aligned_write(4096 - header_bytes()));
    send(aligned_write(4096 - 64 - 2 * header_bytes()));
    for (const std::size_t length : {65, 4096, 64, 1, 0}) send(aligned_write(length));
    bench.finish_sending();
    bench.run(8);

    std::vector<bool> held;
    for (const auto& descriptor : std::span{bench.descriptors}.last(5)) {
      held.push_back(descriptor.held);
    }
    EXPECT_EQ(held, (std::vector{false, false, true, false, true}));
    EXPECT_EQ(count_held() - before, packets + 2);

    bench.stalls.verdict = 0;
    bench.drain();
    send(aligned_write(1000));
    bench.drain();
  }
  expect_all_accounted_for();
}

TEST_P(Placement, APlaceIsTakenUntilItsCommit) {
  space_small_frames();
  bench.stalls.commit = 100;
  for (std::size_t i = 0; i < profile.in_flight + 3; ++i) send(aligned_write(8));
  bench.finish_sending();
  bench.run(100);
  EXPECT_EQ(count_held(), profile.in_flight);
  EXPECT_EQ(bench.bytes_written, 8 * profile.in_flight);

  bench.stalls.commit = 0;
  bench.drain();
  send(aligned_write(8));
  bench.drain();
  EXPECT_TRUE(bench.descriptors.back().held);
  expect_all_accounted_for();
}

TEST_P(Placement, AFrameThatOverflowsReservesNothing) {
  bench.stalls.packet = 100;
  for (std::size_t i = 0; i < profile.queue_depth + 100; ++i) send(aligned_write(1024));
  bench.finish_sending();
  EXPECT_EQ(count(kOverflow), 100);

  bench.stalls.packet = 0;
  bench.drain();
  const std::size_t held = count_held();
  bench.stalls.verdict = 100;
  for (std::size_t i = 0; i < profile.in_flight; ++i) {
    send(aligned_write(profile.buffer_bytes / std::bit_ceil(profile.in_flight) - header_bytes()));
  }
  bench.finish_sending();
  bench.stalls.verdict = 0;
  bench.drain();
  EXPECT_EQ(count_held(), held + profile.in_flight);
  expect_all_accounted_for();
}

TEST_P(Placement, ABusErrorMarksOnlyItsOwnPacket) {
  // Packet n has one burst on each side of page boundary 2n + 1.
  bench.place = [&](const Descriptor&) { return 8192 * bench.descriptors.size() - 4096 - 100; };
  const std::array<std::uint8_t, 12> responses{0, 0, 2, 0, 0, 0, 0, 3, 3, 2, 0, 0};
  bench.respond = [&](std::size_t offset) { return responses.at(offset / 4096); };
  for (int i = 0; i < 6; ++i) send(aligned_write(200));
  bench.drain();

  std::vector<bool> errors;
  errors.reserve(bench.commits.size());
  for (const Commit& commit : bench.commits) errors.push_back(commit.error);
  EXPECT_EQ(errors, (std::vector{false, true, false, true, true, false}));
}

TEST_P(Placement, EveryPlaceCanHaveABurstInFlight) {
  space_small_frames();
  bench.response_latency = 2000;
  for (std::size_t i = 0; i < profile.in_flight; ++i) send(aligned_write(1));
  bench.drain();
  EXPECT_EQ(bench.most_bursts_in_flight, profile.in_flight);
  expect_all_accounted_for();
}

TEST_P(Placement, KeepsUpWithBackToBackFrames) {
  bench.response_latency = 50;
  for (const Envelope& envelope : {kIpv4, kIpv6, kSrv6Srh}) {
    for (const std::size_t length : {0, 1, 64, 256, 512, 4096}) {
      // The widest lane's shortest frames are single beats, and a packet takes two cycles.
      bench.cycles_between_frames = profile.bytes == 128 && length <= 256 ? 1 : 0;
      for (int i = 0; i < (length == 4096 ? 60 : 400); ++i) {
        send(make_write(random, envelope, length));
      }
      bench.drain();
      ASSERT_EQ(count_held(), sent.size()) << length << " bytes, UDP at " << envelope.udp_offset();
    }
  }
  expect_all_accounted_for();
}

TEST_P(Placement, EachStepTakesAFewCycles) {
  bench.place = [&](const Descriptor&) { return header_bytes(); };
  send(aligned_write(4));
  bench.drain();
  const Timeline& at = bench.timeline;
  const int block_ram = profile.bytes > 4 ? 1 : 0;  // A wide lane's queues are in it.
  EXPECT_LE(at.descriptor - at.last_beat, 9 + block_ram);
  EXPECT_LE(at.address - at.verdict, 3 + block_ram);
  EXPECT_LE(at.data - at.verdict, 6 + block_ram);
  EXPECT_LE(at.commit - at.response, 2);
  EXPECT_EQ(bench.descriptors.at(0).arrival, at.last_beat + 7);
}

INSTANTIATE_TEST_SUITE_P(LaneRx, Placement, testing::ValuesIn(kProfiles));

}  // namespace
}  // namespace mrc::test
