// Boards as test instruments: their streams, their PHYs and their self-test.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <map>

#include "driver/ctl/meter.hpp"
#include "driver/ctl/selftest.hpp"
#include "sim/wire/codec.hpp"
#include "tests/system/board/board_end.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using ctl::Check;
using ctl::StreamSettings;
using std::chrono::nanoseconds;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// As the manual gives it.
uint8_t pattern_at(uint64_t offset) {
  const auto n = static_cast<uint32_t>(offset / 4);
  return static_cast<uint8_t>((n ^ n << 9 ^ n << 18 ^ n << 27 ^ 0x9E3779B9) >> 8 * (offset % 4));
}

struct Tester {
  Tester(BoardPair& pair, uint32_t board)
      : number{board}, device{pair.stream(board), kSimulatedLink} {
    nic.configure_network(board_network(board, nic.limits().ports));
  }
  ~Tester() {
    if (stream) stream->detach();
    nic.abandon();
  }

  void start(StreamSettings settings) {
    instrument.await([&] { return nic.links_up() + 1 == 1U << nic.limits().ports; }, 5ms);
    settings.peer_address = board_address(1 - number);
    stream.emplace(instrument, domain, settings);
  }

  /// Leaves the last line in `shown`.
  void watch(const StreamSettings& settings) {
    meter.watch(settings,
                {.interval = 300us, .duration = 20ms, .show = [&](const ctl::Table& table) {
                   for (size_t i = 0; i < table.columns.size(); ++i) {
                     shown[table.columns[i]] = table.rows.at(0).at(i);
                   }
                 }});
  }
  uint64_t figure(std::string_view name) { return std::get<uint64_t>(shown.at(name)); }

  uint32_t number;
  UartDevice device;
  Nic nic{device};
  ProtectionDomain domain{nic};
  ctl::Instrument instrument{device, 5ms};
  ctl::Meter meter{instrument, nic};
  std::optional<ctl::Stream> stream;
  std::map<std::string_view, ctl::Cell> shown;
};

struct Shape {
  uint32_t ports, mtu, message_bytes;
  std::optional<uint32_t> depth;
  nanoseconds time;
  nanoseconds settling = 1ms;

  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    return out << shape.ports << "x" << shape.mtu << "x" << shape.message_bytes;
  }
};

class BoardStreamRate : public testing::TestWithParam<Shape> {};

TEST_P(BoardStreamRate, FillsTheWireBothWaysWithTheUartIdle) {
  /// Preamble, Ethernet, IPv6, UDP, BTH, METH, timestamp, RETH, iCRC, FCS and gap.
  constexpr uint32_t kHeaderBytes = 8 + 14 + 40 + 8 + 12 + 4 + 4 + 16 + 4 + 4 + 12;
  const Shape shape = GetParam();
  BoardPair pair{shape.ports};
  std::array<Tester, 2> ends{{{pair, 0}, {pair, 1}}};
  for (Tester& end : ends) {
    end.start({.mtu = shape.mtu, .message_bytes = shape.message_bytes, .depth = shape.depth});
  }
  // The first to start has been resending to a peer that was not there, and now probes its paths.
  ASSERT_TRUE(
      ends[0].instrument.await([&] { return ends[0].instrument.report().sent.bytes; }, 20ms));
  pair.run_for(shape.settling);

  // Counted from the end of one packet to the end of another, on each wire.
  struct Wire {
    nanoseconds first{}, last{};
    uint64_t bytes = 0;
  };
  std::array<std::array<Wire, 2>, 2> wires{};
  uint32_t wrong = 0;
  pair.on_frame = [&](uint32_t board, uint32_t port, std::span<const uint8_t> frame) {
    const wire::Packet packet = wire::decode(frame);
    if (packet.outcome != wire::Outcome::kOk || !wire::is_write(packet.bth.opcode)) return;
    for (uint64_t at = packet.reth.va; const uint8_t byte : packet.payload) {
      wrong += byte != pattern_at(at++) ? 1 : 0;
    }
    Wire& each = wires.at(board).at(port);
    if (each.first == 0ns)
      each.first = pair.now();
    else if (!packet.bth.rtx)
      each.bytes += packet.payload.size();
    each.last = pair.now();
  };
  const auto before = ends[1].instrument.report();
  const nanoseconds start = pair.now();
  pair.run_for(shape.time);
  const nanoseconds stop = pair.now();
  const auto seen = std::exchange(wires, {});
  const auto after = ends[1].instrument.report();
  pair.on_frame = nullptr;

  const uint32_t packets = (shape.message_bytes + shape.mtu - 1) / shape.mtu;
  const uint64_t wire_bytes = (shape.message_bytes + 3) / 4 * 4 + packets * kHeaderBytes;
  const double limit = shape.ports * 1000.0 * shape.message_bytes / static_cast<double>(wire_bytes);
  const auto mbps = [](uint64_t bytes, nanoseconds time) {
    return 8e3 * static_cast<double>(bytes) / static_cast<double>(time.count());
  };
  std::array<double, 2> rates{};
  for (uint32_t n = 0; n < 2; ++n) {
    for (const Wire& each : std::span{seen[n]}.first(shape.ports)) {
      EXPECT_LT(each.first - start, 50us);
      EXPECT_LT(stop - each.last, 50us);
      rates[n] += mbps(each.bytes, each.last - each.first);
    }
    fmt::print("board {}: {:.1f} Mb/s, {:.1f}% of {:.1f}\n", n, rates[n], 100 * rates[n] / limit,
               limit);
    EXPECT_GE(rates[n], 0.97 * limit);
  }
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(after.wrong_bytes + after.status, 0);

  // Firmware's times are late if it was busy with its neighbours, whose timers run fast here.
  const auto expect_rate = [](const auto& from, const auto& to, double rate) {
    EXPECT_NEAR(0.128 * static_cast<double>(to.ticks - from.ticks),
                8 * static_cast<double>(to.bytes - from.bytes) / rate, 500);
  };
  expect_rate(before.received, after.received, rates[0]);
  expect_rate(before.sent, after.sent, rates[1]);
}

// Each runs for longer than its ring and the board's memory hold.
INSTANTIATE_TEST_SUITE_P(Shapes, BoardStreamRate,
                         testing::Values(Shape{1, 1024, 65536, {}, 3ms},
                                         Shape{1, 256, 65001, {}, 3ms, 4ms},
                                         Shape{2, 4096, 65536, {}, 2ms}),
                         testing::PrintToStringParamName());

TEST(BoardStream, SendsExactlyItsMessagesByNumbersGivenByHandAndAPlantedByteIsFound) {
  BoardPair pair{1};
  Tester sender{pair, 0};
  Tester receiver{pair, 1};
  const ctl::StreamEnd from{.qp = 0xABCDEF, .psn = 0xFF'FFFE, .key = 7};
  const ctl::StreamEnd to{.qp = 0x35, .psn = 77, .key = 0xDEAD'BEEF, .address = 0x7F12'3456'789B};
  const StreamSettings receiving{.own = to, .peer = from, .send = false, .bytes = 20'001};
  // 21 messages: the last lap is short, and the signals are two apart.
  const StreamSettings sending{.own = from,
                               .peer = to,
                               .receive = false,
                               .message_bytes = 999,
                               .depth = 8,
                               .bytes = 20'001,
                               .plant = 0x2345'6782};
  receiver.start(receiving);
  sender.start(sending);

  sender.watch(sending);
  EXPECT_EQ(sender.figure("sent"), 21 * 999);
  EXPECT_EQ(sender.figure("resent"), 0);
  const uint8_t right = pattern_at(0x2345'6782);
  EXPECT_THAT([&] { receiver.watch(receiving); },
              ThrowsMessage<Error>(fmt::format(
                  "1 wrong byte: the first, at offset 591751042, is {:#04x} and should be {:#04x}",
                  right ^ 1, right)));
  EXPECT_EQ(receiver.figure("received"), 21 * 999 + 1);

  // The next stream starts from nothing, and a wrong key is named.
  sender.stream.reset();
  receiver.stream.reset();
  receiver.start({.send = false});
  sender.start({.peer = {.key = 0x102}, .receive = false});
  EXPECT_THAT([&] { sender.watch({}); }, ThrowsMessage<Error>(HasSubstr("check --peer-key")));
  EXPECT_THAT([&] { receiver.watch({}); },
              ThrowsMessage<Error>(HasSubstr("board refused a write")));
  EXPECT_EQ(receiver.figure("received") + receiver.figure("wrong_bytes"), 0);
}

TEST(BoardStream, ChecksEveryByteFromAnotherProgramAndTakesItsImmediates) {
  constexpr uint32_t kBytes = 301, kOffset = 4093, kWrites = 70;
  BoardPair pair{1};
  BoardEnd program{pair.stream(0), 0, {kBytes, 4, 4}};
  Tester board{pair, 1};
  const StreamSettings settings{.peer = {.qp = BoardEnd::kQpn}, .send = false, .mtu = 256};
  board.start(settings);
  program.qp.connect({.peer_address = board_address(1),
                      .peer_qpn = settings.own.qp,
                      .mtu = 256,
                      .routing = Routing::kEcmp});

  const auto write = [&](uint32_t count) {
    program.source_region.copy_to_device(0, kBytes);
    const SendRequest request{.gather = {program.source_region.slice(0, kBytes)},
                              .remote_address = kOffset,
                              .remote_key = settings.own.key,
                              .immediate = 1};
    for (uint32_t left = count; left != 0 || program.qp.sends_outstanding() != 0;) {
      if (left != 0 && program.qp.post_send(request))
        --left;
      else
        ASSERT_EQ(program.next_completion(pair).status, CompletionStatus::kSuccess);
    }
  };
  for (uint32_t i = 0; i < kBytes; ++i) program.source[i] = std::byte{pattern_at(kOffset + i)};
  write(kWrites);  // More than a lap of the board's CQ.
  EXPECT_EQ(board.instrument.report().wrong_bytes, 0);

  for (const uint32_t i : {8, 9, 150, 300}) program.source[i] ^= std::byte{0x80};
  write(1);
  const auto report = board.instrument.report();
  EXPECT_EQ(report.received.bytes, (kWrites + 1) * kBytes);
  EXPECT_EQ(report.wrong_bytes, 4);
  EXPECT_THAT(board.instrument.first_wrong_byte(),
              testing::FieldsAre(kOffset + 8, pattern_at(kOffset + 8) ^ 0x80));
}

TEST(BoardPhy, FirmwareSetsUpAKsz9031OnceAfterEachResetAndRestartsOneThatIsStuck) {
  constexpr uint32_t k16Ms = 400'000;
  BoardPair pair{1};
  MdioPhy& phy = pair.phy(0, 0);
  phy.misses_a_frame = true;
  pair.phy(1, 0).identity = 0x0141'0DD1;
  UartDevice device{pair.stream(0), kSimulatedLink};
  ctl::Instrument instrument{device, 5ms};
  const auto comes_up_after = [&](uint32_t negotiations) {
    await(pair, "a link",
          [&] { return device.ethernet_status(0).link && phy.negotiations == negotiations; });
    EXPECT_EQ(phy.burst_interval(), k16Ms);
  };
  comes_up_after(1);
  pair.run_for(700us);
  EXPECT_EQ(phy.negotiations, 1);
  EXPECT_EQ(pair.phy(1, 0).negotiations, 0);

  phy.jam();
  comes_up_after(2);
  instrument.write_phy({.number = 0}, 0x8000);
  comes_up_after(3);

  EXPECT_EQ(instrument.read_phy({.number = 3}), 0x1622);
  instrument.write_phy({.number = 0x108, .mmd = 2}, 0xA5C3);
  EXPECT_EQ(instrument.read_phy({.number = 0x108, .mmd = 2}), 0xA5C3);
  EXPECT_EQ(instrument.read_phy({.number = 4, .mmd = 0}), 0x0006);
  EXPECT_EQ(phy.violations, 0);
}

TEST(BoardSelfTest, NamesThePartThatIsWrongAndWhatToTry) {
  BoardPair pair{2};
  pair.set_plugged(0, false);
  pair.cable_from(0, 0).dead_lines = 0b0100;
  pair.phy(0, 1).address = 32;  // Which is none.

  std::map<std::string, Check> checks;
  EXPECT_FALSE(ctl::self_test(pair.stream(0), {.link = kSimulatedLink, .wait = 1ms, .frames = 8},
                              [&](const Check& check) { checks[check.name] = check; }));
  const auto expect = [&](const char* name, Check::Result result, const char* found,
                          const char* advice) {
    EXPECT_THAT(checks[name],
                testing::FieldsAre(name, result, HasSubstr(found), HasSubstr(advice)));
  };
  using enum Check::Result;
  expect("memory", kPassed, "32 KiB", "");
  expect("transmit clock", kPassed, "125 MHz", "");
  expect("port 1 PHY", kPassed, "KSZ9031", "");
  expect("port 1 link", kWarning, "down", "Plug in a cable");
  expect("port 1 receive clock", kPassed, "125 MHz", "");
  expect("port 1 loopback", kFailed, "0 of 8 frames", "--rx-data-delay");
  expect("port 2 PHY", kFailed, "nothing answers", "MDIO's pull-up");
  EXPECT_FALSE(checks.contains("port 2 loopback"));

  // The PHY has left its loopback, and with no cable its clock is slow.
  UartDevice device{pair.stream(0), kSimulatedLink};
  pair.run_for(100us);
  EXPECT_NEAR(ctl::Instrument(device, 1ms).receive_clock_khz(0), 25'000, 300);
}

}  // namespace
}  // namespace mrc::sim
