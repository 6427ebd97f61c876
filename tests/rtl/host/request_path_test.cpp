#include <numeric>

#include "tests/rtl/host/request_path_bench.hpp"

namespace mrc::test::request_path {
namespace {

// Of tx_outcome_e.
constexpr std::uint32_t kSent = 0;
constexpr std::uint32_t kCancelled = 1;
constexpr std::uint32_t kBadLength = 3;
constexpr std::uint32_t kBusError = 5;

Bytes counting(std::uint32_t length, std::uint8_t first = 1) {
  Bytes bytes(length);
  std::iota(bytes.begin(), bytes.end(), first);
  return bytes;
}

/// The sizes of the reads that fetch this many requests, which begin two short of a multiple of 4.
Values batches(const Settings& settings, std::uint32_t requests) {
  Bench bench{settings};
  for (std::uint32_t i = 0; i < requests; ++i) bench.post({.gather = {8}, .tag = i});
  bench.ring();
  EXPECT_EQ(each(bench.drain(), &Packet::tag), sequence(0, requests));
  return each(bench.bursts(), &Burst::requests);
}

TEST(RequestPath, ReadsWhatIsPostedOfEachAlignedFourInOneBurst) {
  EXPECT_EQ(batches({}, 1), Values{1});
  EXPECT_EQ(batches({}, 13), (Values{2, 4, 4, 3}));
  EXPECT_EQ(batches({.cache_log = 3}, 22), (Values{2, 4, 4, 4, 4, 4}));
}

TEST(RequestPath, ABurstTakesAtMostHalfOfTheCacheAndStaysInItsRingAndPage) {
  EXPECT_EQ(batches({.cache_log = 2}, 7), (Values{2, 2, 2, 1}));
  EXPECT_EQ(batches({.cache_log = 1}, 4), Values(4, 1));
  EXPECT_EQ(batches({.cache_log = 0}, 4), Values(4, 1));
  EXPECT_EQ(batches({.ring_log = 1}, 2), Values{2});
  EXPECT_EQ(batches({.ring_offset = 128}, 40), Values(40, 1));
  EXPECT_EQ(batches({.ring_offset = 256}, 40), Values(40, 1));
}

TEST(RequestPath, ReadsNoFurtherAheadThanItsShareOfTheCache) {
  Bench bench{{.cache_log = 4}};
  bench.hold_lane(true);
  for (std::uint32_t i = 0; i < 40; ++i) bench.post({.tag = i});
  bench.ring();
  bench.wait(1000);
  EXPECT_EQ(each(bench.bursts(), &Burst::requests), (Values{2, 4, 4, 4}));
  bench.hold_lane(false);
  EXPECT_EQ(each(bench.drain(), &Packet::tag), sequence(0, 40));
}

TEST(RequestPath, InlineDataOfEveryLengthComesFromTheCache) {
  Bench bench;
  for (std::uint32_t length = 0; length <= 96; ++length) {
    bench.post({.inline_data = counting(length)});
  }
  bench.ring();
  const auto packets = bench.drain();
  ASSERT_EQ(each(packets, &Packet::length), sequence(0, 97));
  for (const Packet& packet : packets) {
    EXPECT_EQ(packet.inline_data, counting(packet.length));
    EXPECT_EQ(packet.addresses, Values{});
    EXPECT_EQ(packet.outcome, kSent);
  }
}

TEST(RequestPath, ABadRequestFailsAloneAndCancelsThoseAfterIt) {
  const std::vector<std::pair<Request, std::uint32_t>> cases{
      {{.inline_data = counting(96), .length = 97}, kBadLength},
      {{.length = 1}, kBadLength},
      {{.gather = {4, 4}, .length = 9}, kBadLength},
      {{.gather = {4, 4}, .length = 7}, kBadLength},
      {{.inline_data = counting(96), .unreadable = true}, kBusError}};
  for (const auto& [request, outcome] : cases) {
    Bench bench;
    for (int i = 0; i < 3; ++i) bench.post({});
    bench.post(request);
    bench.post({.inline_data = counting(70)});
    bench.ring();
    EXPECT_EQ(each(bench.drain(), &Packet::outcome),
              (Values{kSent, kSent, kSent, outcome, kCancelled}));
  }
}

TEST(RequestPath, AResendReadsItsOneRequestIntoAnEntryOfItsOwn) {
  Bench bench;
  bench.connect(0, {});
  bench.hold_lane(true);
  for (std::uint8_t i = 0; i < 8; ++i) bench.post({.inline_data = counting(90, i), .tag = i});
  bench.ring();
  bench.wait(400);
  bench.bursts();
  bench.refetch(2);
  bench.wait(400);
  bench.hold_lane(false);

  const auto packets = bench.drain();
  EXPECT_EQ(only(bench.bursts()).requests, 1U);
  EXPECT_EQ(each(packets, &Packet::tag), (Values{0, 1, 2, 3, 4, 5, 6, 7, 2}));
  EXPECT_EQ(where(packets, &Packet::rtx), Values{8});
  EXPECT_EQ(packets.back().inline_data, counting(90, 2));
}

TEST(RequestPath, OneQpSendsARequestInTwoCyclesWithUpToTwoFragments) {
  for (const Request& request : {Request{.gather = {64}}, Request{.gather = {32, 32}},
                                 Request{.inline_data = counting(64)}}) {
    Bench bench{{}, kNoStalls};
    for (int i = 0; i < 1000; ++i) bench.post(request);
    bench.ring();
    const auto packets = bench.drain();
    ASSERT_EQ(packets.size(), 1000U);
    EXPECT_EQ(packets[900].cycle - packets[100].cycle, 1600U);
  }
}

TEST(RequestPath, RandomRequestsOfManyQpsComeOutWholeAndInOrder) {
  constexpr std::uint32_t kUsed = 6;
  Bench bench;
  std::array<std::deque<Request>, kUsed> posted;
  for (std::uint32_t qp = 0; qp < kUsed; ++qp) bench.connect(qp, {.cache_log = qp});

  for (std::uint32_t tag = 0; tag < 1500; ++tag) {
    Request request{.tag = tag};
    if (bench.one_in(3)) {
      request.inline_data = counting(bench.random(0, 96), static_cast<std::uint8_t>(tag));
    } else {
      request.gather.resize(bench.random(1, 4));
      for (std::uint32_t& length : request.gather) length = bench.random(1, 1024);
    }
    bench.use(bench.random(0, kUsed - 1));
    bench.post(request);
    posted[bench.qp()].push_back(request);
    if (bench.one_in(3)) bench.ring();
  }
  for (std::uint32_t qp = 0; qp < kUsed; ++qp) {
    bench.use(qp);
    bench.ring();
  }

  const auto packets = bench.drain();
  ASSERT_EQ(packets.size(), 1500U);
  for (const Packet& packet : packets) {
    const Request request = posted.at(packet.qp).front();
    posted[packet.qp].pop_front();
    Values addresses;
    for (std::uint32_t i = 0; i < request.gather.size(); ++i) {
      addresses.push_back(0x1000 * i + request.tag);
    }
    ASSERT_EQ((Values{packet.tag, packet.outcome}), (Values{request.tag, kSent}));
    ASSERT_EQ(packet.addresses, addresses);
    ASSERT_EQ(packet.lengths, request.gather);
    ASSERT_EQ(packet.inline_data, request.inline_data.value_or(Bytes{}));
  }
}

}  // namespace
}  // namespace mrc::test::request_path
