// The UART bridge against docs/reference/board-design.md, and the DMA memory.
#include <gmock/gmock.h>

#include "tests/rtl/board/bridge_bench.hpp"

namespace mrc::test::bridge {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

enum Opcode : std::uint8_t { kHello, kReset, kReadMemory, kWriteMemory, kRead, kWrite, kUnknown };
enum Status : std::uint8_t { kOk, kBusError, kBadRequest, kNotGreeted };

struct Request {
  std::uint8_t sequence = 0;
  Opcode opcode = kHello;
  std::uint32_t address = 0;
  std::uint32_t count = 4;
  Bytes payload;

  [[nodiscard]] Bytes frame() const {
    Bytes body{sequence, opcode, static_cast<std::uint8_t>(count - 1)};
    append(body, address, 3);
    body.insert(body.end(), payload.begin(), payload.end());
    return framed(body);
  }

  [[nodiscard]] Bytes reply(Status status, Bytes data = {}) const {
    data.insert(data.begin(), {sequence, opcode});
    data.push_back(status);
    return framed(data);
  }
};

Bytes bytes_of(std::uint32_t word) {
  Bytes bytes;
  append(bytes, word, 4);
  return bytes;
}

Bytes random_bytes(Bench& bench, std::uint32_t count) {
  Bytes bytes;
  while (bytes.size() < count) {
    append(bytes, bench.one_in(4) ? bench.random(kEscape, kFlag) : bench.random(0, 255), 1);
  }
  return bytes;
}

void expect(Bench& bench, const Request& request, Status status, const Bytes& data = {}) {
  EXPECT_EQ(bench.exchange(request.frame()), request.reply(status, data));
}

void greet(Bench& bench) { expect(bench, {}, kOk, bytes_of(kMemoryBytes << 8U | 1U)); }

TEST(UartBridge, AfterAnyPowerUpItIsQuietAndDoesNothingUntilItIsGreeted) {
  for (std::uint32_t seed = 0; seed < 32; ++seed) {
    Bench bench{seed};
    ASSERT_THAT(bench.exchange({}), IsEmpty());
    expect(bench, {1, seed % 2 == 0 ? kReset : kRead}, kNotGreeted);
    expect(bench, {1, kHello, 0, 3}, kBadRequest);
    expect(bench, {2, kWrite, 0, 4, Bytes(4)}, kNotGreeted);
    greet(bench);
    greet(bench);
    ASSERT_THAT(bench.register_accesses, IsEmpty());
    ASSERT_THAT((Values{bench.resets, bench.requests, bench.bad_frames}), ElementsAre(0, 5, 0));
  }
}

TEST(UartBridge, MakesEachRegisterAccessAndResetOnceHoweverOftenItIsRetried) {
  Bench bench;
  greet(bench);
  for (std::uint8_t sequence = 1; sequence < 60; ++sequence) {
    const bool fails = bench.one_in(4);
    const std::uint32_t data = bench.random(0, ~0U);
    const std::uint32_t address = 4 * bench.random(0, kPortRegisters / 2 - 1);
    const Opcode opcode = bench.one_in(6) ? kReset : bench.one_in(2) ? kRead : kWrite;
    const Request request{sequence, opcode, address, 4,
                          opcode == kWrite ? bytes_of(data) : Bytes{}};
    bench.register_answer = {.failed = fails, .data = data};
    for (std::uint32_t tries = bench.random(1, 3); tries > 0; --tries) {
      expect(bench, request, fails && opcode != kReset ? kBusError : kOk,
             opcode == kRead ? bytes_of(data) : Bytes{});
      bench.register_answer = {.failed = !fails, .data = ~data};
    }
    std::vector<RegisterAccess> accesses;
    if (opcode != kReset)
      accesses.push_back({opcode == kWrite, address, opcode == kWrite ? data : 0});
    ASSERT_EQ(std::exchange(bench.register_accesses, {}), accesses);
    ASSERT_EQ(std::exchange(bench.resets, 0), opcode == kReset ? 1U : 0U);
  }
}

TEST(UartBridge, CopiesAnyBytesOfAMemoryThatOthersKeepBusy) {
  constexpr std::uint32_t kSpan = 117, kStart = kMemoryBytes - kSpan;  // The longest write.
  Bench bench;
  greet(bench);
  bench.masters_run = true;
  Bytes memory = random_bytes(bench, kSpan);
  expect(bench, {1, kWriteMemory, kStart, kSpan, memory}, kOk);
  for (std::uint8_t sequence = 2; sequence < 30; ++sequence) {
    const std::uint32_t count = bench.random(1, 11);
    const std::uint32_t offset = bench.random(kSpan - 16, kSpan - count);
    Request write{sequence, kWriteMemory, kStart + offset, count, random_bytes(bench, count)};
    std::ranges::copy(write.payload, memory.begin() + offset);
    expect(bench, write, kOk);
    write.payload = random_bytes(bench, count);
    expect(bench, write, kOk);  // A retry writes nothing, but a read is made afresh.
    const std::uint32_t first = kSpan - bench.random(16, 19);
    expect(bench, {sequence, kReadMemory, kStart + first, kSpan - first}, kOk,
           {memory.begin() + first, memory.end()});
  }
  const Request beyond{30, kWriteMemory, kMemoryBytes, 9, Bytes(9)};
  expect(bench, beyond, kBusError);
  expect(bench, beyond, kBusError);
  expect(bench, {30, kReadMemory, kStart, kSpan}, kOk, memory);
  EXPECT_THAT(bench.register_accesses, IsEmpty());
}

TEST(UartBridge, RefusesAMalformedRequest) {
  Bench bench;
  greet(bench);
  for (const Request& request : std::vector<Request>{{1, kUnknown},
                                                     {2, kRead, 2},
                                                     {3, kRead, 0, 8},
                                                     {4, kRead, 2 * kPortRegisters},
                                                     {5, kRead, 0, 4, Bytes(4)},
                                                     {6, kWrite, 0, 4, Bytes(3)},
                                                     {7, kWriteMemory, 0, 4, Bytes(5)},
                                                     {8, kReset, 0, 1}}) {
    expect(bench, request, kBadRequest);
  }
  EXPECT_THAT(bench.register_accesses, IsEmpty());
  EXPECT_EQ(bench.resets, 0U);
}

TEST(UartBridge, ADamagedFrameIsCountedAndHarmsNoOther) {
  Bench bench;
  greet(bench);
  const Bytes frame = Request{1, kReset}.frame();
  Bytes flipped = frame;
  flipped[3] ^= 0x10U;
  EXPECT_THAT(bench.exchange(flipped), IsEmpty());
  EXPECT_THAT(bench.exchange(Request{1, kWriteMemory, 0, 119, Bytes(119)}.frame()), IsEmpty());
  for (std::size_t i = 0; i < frame.size(); ++i) bench.send_byte(frame[i], i != 4);
  EXPECT_THAT(bench.exchange({kFlag, kFlag}), IsEmpty());
  EXPECT_EQ(bench.bad_frames, 3U);

  // Neither a glitch nor a break is a byte.
  for (const std::uint8_t byte : frame) {
    bench.hold_line(false, bench.one_in(2) ? 1 : 25 * kCyclesPerBit);
    bench.hold_line(true, kCyclesPerBit);
    bench.send_byte(byte);
  }
  EXPECT_EQ(bench.exchange({}), (Request{1, kReset}.reply(kOk)));
  EXPECT_THAT((Values{bench.resets, bench.requests, bench.bad_frames}), ElementsAre(1, 2, 3));
}

TEST(DmaMemory, ServesEveryMastersBurstsAfterAnyPowerUp) {
  for (std::uint32_t seed = 0; seed < 32; ++seed) {
    Bench bench{seed};
    bench.masters_run = true;
    bench.wait(4000);
    for (const Master& master : bench.masters) ASSERT_GT(master.bursts, 30U);
  }
}

}  // namespace
}  // namespace mrc::test::bridge
