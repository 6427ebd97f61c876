// Two boards on a cable, each driven through its UART pins alone.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <array>

#include "sim/check/wire_checker.hpp"
#include "sim/wire/codec.hpp"
#include "tests/firmware/frames.hpp"
#include "tests/system/board/board_end.hpp"

namespace mrc::sim {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using testing::Contains;
using testing::IsEmpty;

constexpr uint32_t kPieceBytes = 4096;
constexpr uint32_t kMessageBytes = 4 * kPieceBytes;
constexpr uint32_t kDepth = 16;
constexpr uint32_t kBatch = kDepth / 2;
/// Preamble, Ethernet, IPv6, UDP, BTH, METH, timestamp, RETH, iCRC, FCS and gap.
constexpr double kHeaderBytes = 8 + 14 + 40 + 8 + 12 + 4 + 4 + 16 + 4 + 4 + 12;

/// Every frame is judged as it passes, and every payload compared with the source.
class Boards {
 public:
  explicit Boards(uint32_t ports) : pair{ports}, ports_{ports} {
    pair.on_frame = [this](auto... arguments) { watch(arguments...); };
    for (uint32_t n = 0; n < 2; ++n) {
      ends[n] = std::make_unique<BoardEnd>(
          pair.stream(n), n, BoardEnd::Sizes{kPieceBytes + 16, kMessageBytes, kDepth});
    }
  }

  void connect(uint32_t mtu) {
    const auto end = [](uint32_t n) {
      return wire::Endpoint{.host = n,
                            .address = board_address(n),
                            .qpn = BoardEnd::kQpn,
                            .routing = wire::Routing::kEcmp,
                            .max_wimm = 16};
    };
    checker.add_connection({.a = end(0), .b = end(1), .mtu = mtu});
    for (const auto& each : ends) each->connect(pair, mtu);
  }

  /// Both boards send at once. A message gathers the source four times, at offsets from `shift`.
  void stream(uint32_t messages, uint32_t shift) {
    std::array<std::vector<SendRequest>, 2> batches;
    for (uint32_t n = 0; n < 2; ++n) batches[n] = batch_of(n, std::min(messages, kBatch), shift);
    packets_ = {};
    std::array<uint32_t, 2> left{messages, messages};
    await(pair, "the messages", [&] {
      bool done = true;
      for (uint32_t n = 0; n < 2; ++n) {
        QueuePair& qp = ends[n]->qp;
        Completion completion;
        if (left[n] != 0 && qp.send_room() >= kBatch) {
          left[n] -= static_cast<uint32_t>(qp.post_send(batches[n]));
        } else if (ends[n]->cq.poll({&completion, 1}) == 1) {
          EXPECT_EQ(completion.status, CompletionStatus::kSuccess);
        }
        done = done && left[n] == 0 && qp.sends_outstanding() == 0;
      }
      return done;
    });
  }

  /// Of the last stream, over the time for which both boards were sending. Resends do not count.
  void expect_line_rate(uint32_t mtu) {
    ASSERT_FALSE(packets_[0].empty() || packets_[1].empty());
    const nanoseconds start = std::max(packets_[0].front().end, packets_[1].front().end);
    const nanoseconds stop = std::min(packets_[0].back().end, packets_[1].back().end);
    EXPECT_GT(stop - start, 2ms);
    const double limit_mbps = ports_ * 1000.0 * mtu / (mtu + kHeaderBytes);
    for (uint32_t n = 0; n < 2; ++n) {
      uint64_t bytes = 0;
      for (const Sent& sent : packets_[n]) {
        // A packet counts for the part of it that was sent in that time.
        const nanoseconds begin = sent.end - sent.duration;
        const nanoseconds inside = std::min(sent.end, stop) - std::max(begin, start);
        bytes += std::max(inside, 0ns) * sent.bytes / sent.duration;
      }
      const double mbps =
          8e3 * static_cast<double>(bytes) / static_cast<double>((stop - start).count());
      fmt::print("{} port(s), MTU {}, board {}: {:.1f} Mb/s for {} us, {:.1f}% of {:.1f}\n", ports_,
                 mtu, n, mbps, (stop - start) / 1us, 100 * mbps / limit_mbps, limit_mbps);
      EXPECT_GE(mbps, 0.97 * limit_mbps);
      EXPECT_LE(mbps, limit_mbps);
    }
  }

  void expect_all_delivered() {
    EXPECT_THAT(checker.violations(), IsEmpty());
    for (uint32_t n = 0; n < 2; ++n) {
      EXPECT_TRUE(ends[1 - n]->read_back() == messages_[n]) << "from board " << n;
      EXPECT_EQ(ends[n]->device.retries(), 0);
      for (uint32_t port = 0; port < ports_; ++port) {
        EXPECT_EQ(pair.cable_from(n, port).bad_bursts, 0);
      }
    }
  }

  void set_plugged(uint32_t port, bool plugged) {
    pair.set_plugged(port, plugged);
    for (uint32_t n = 0; n < 2; ++n) checker.on_links(n, !plugged);
  }

  BoardPair pair;
  wire::WireChecker checker;
  std::array<std::unique_ptr<BoardEnd>, 2> ends;
  std::array<uint32_t, 2> data_on_port{};
  std::function<void(uint32_t port)> on_data;

 private:
  struct Sent {
    nanoseconds end;
    nanoseconds duration;
    int64_t bytes;
  };

  std::vector<SendRequest> batch_of(uint32_t n, uint32_t count, uint32_t shift) {
    SendRequest request{.remote_key = BoardEnd::kTargetKey, .signalled = false};
    messages_[n].clear();
    for (uint32_t piece = 0; piece < 4; ++piece) {
      request.gather[piece] = ends[n]->source_region.slice(shift + piece, kPieceBytes);
      const auto first = ends[n]->source.begin() + shift + piece;
      messages_[n].insert(messages_[n].end(), first, first + kPieceBytes);
    }
    std::vector<SendRequest> batch(count, request);
    batch.back().signalled = true;
    return batch;
  }

  void watch(uint32_t board, uint32_t port, std::span<const uint8_t> frame) {
    const wire::Packet packet = wire::decode(frame);
    if (packet.outcome == wire::Outcome::kNotMrc) return;
    EXPECT_EQ(packet.eth.dst, board_mac(1 - board, port));
    const uint64_t time_ps = 1000 * pair.now().count();
    checker.on_send(board, port, time_ps, frame);
    if (pair.cable_from(board, port).plugged) checker.on_receive(1 - board, port, time_ps, frame);
    if (!wire::is_write(packet.bth.opcode)) return;

    const auto payload = std::as_bytes(std::span{packet.payload});
    ASSERT_LE(packet.reth.va + payload.size(), kMessageBytes);
    EXPECT_TRUE(std::equal(payload.begin(), payload.end(), &messages_[board][packet.reth.va]));
    ++data_on_port.at(port);
    if (!packet.bth.rtx) {
      packets_[board].push_back({pair.now(), 8ns * (frame.size() + 24), std::ssize(payload)});
    }
    if (on_data) on_data(port);
  }

  uint32_t ports_;
  std::array<std::vector<std::byte>, 2> messages_;
  std::array<std::vector<Sent>, 2> packets_;
};

TEST(BoardTraffic, OnePortRunsAtLineRateBothWays) {
  Boards boards{1};
  boards.connect(4096);
  boards.stream(32, 0);
  boards.expect_line_rate(4096);

  for (const auto& end : boards.ends) {
    end->qp.reset();
    end->qp.init();
  }
  boards.connect(1024);
  boards.stream(32, 5);
  boards.expect_line_rate(1024);
  boards.expect_all_delivered();
  for (const auto& end : boards.ends) EXPECT_EQ(end->nic.counter("tx_resent"), 0);
}

TEST(BoardTraffic, TwoPortsRunAtLineRateAndRideOutAPulledCable) {
  constexpr uint8_t kLinkLeds = 0b0101'0000;
  Boards boards{2};
  boards.connect(4096);
  // The ring's first lap crosses the UART, which is slower than two ports.
  boards.stream(kDepth, 0);
  boards.stream(48, 0);
  boards.expect_line_rate(4096);
  EXPECT_EQ(boards.pair.leds(0) & kLinkLeds, kLinkLeds);

  // One message each way, of new contents, so that no later one can cover for what is lost.
  boards.on_data = [&](uint32_t port) {
    if (port == 1) boards.set_plugged(1, false);
  };
  boards.stream(1, 7);
  boards.on_data = nullptr;
  boards.expect_all_delivered();
  EXPECT_GT(boards.ends[0]->nic.counter("tx_resent"), 0);
  EXPECT_EQ(boards.ends[0]->nic.links_up(), 0b01);
  EXPECT_EQ(boards.pair.leds(0) & kLinkLeds, 0b0001'0000);

  boards.set_plugged(1, true);
  for (const auto& end : boards.ends) {
    await(boards.pair, "the link", [&] { return end->nic.links_up() == 0b11; });
  }
  boards.data_on_port = {};
  boards.stream(8, 7);
  EXPECT_GT(boards.data_on_port[1], boards.data_on_port[0] / 2);
  EXPECT_THAT(boards.checker.violations(), IsEmpty());
}

TEST(BoardTraffic, FindsARouterAndAnswersItsPings) {
  namespace frames = test::frames;
  using frames::kBoard;
  using frames::kRouter;
  BoardPair pair{1};
  std::vector<frames::Bytes> sent;
  pair.on_frame = [&](uint32_t board, uint32_t, std::span<const uint8_t> frame) {
    if (board == 0) sent.emplace_back(frame.begin(), frame.end());
  };
  const auto expect_frame = [&](const frames::Bytes& frame) {
    await(pair, "a frame", [&] {
      pair.run_for(10us);
      return std::ranges::count(sent, frame) != 0;
    });
  };

  UartDevice device{pair.stream(0), kSimulatedLink};
  Nic nic{device};
  NetworkConfig network{.ipv4_address = frames::number(kBoard.ipv4, 0), .ports = {PortConfig{}}};
  IpAddress router{};
  std::ranges::copy(kBoard.ipv6, network.address.begin());
  std::ranges::copy(kBoard.mac, network.ports[0].mac.begin());
  std::ranges::copy(kRouter.ipv6, router.begin());
  network.ports[0].next_hop_address = router;
  nic.configure_network(network);

  expect_frame(frames::solicitation(kBoard, kRouter.ipv6));
  EXPECT_EQ(nic.links_up(), 0);
  EXPECT_TRUE(device.ethernet_status(0).seeking_next_hop);
  pair.cable_from(1, 0).inject(frames::advertisement(kRouter, kBoard));
  await(pair, "the link", [&] { return nic.links_up() == 1; });

  pair.cable_from(1, 0).inject(frames::echo6(kRouter, kBoard, 128, 56));
  expect_frame(frames::echo6(kBoard, kRouter, 129, 56));
  pair.cable_from(1, 0).inject(frames::echo4(kRouter, kBoard, 8, 56));
  expect_frame(frames::echo4(kBoard, kRouter, 0, 56));

  const EthernetStatus status = device.ethernet_status(0);
  EXPECT_TRUE(status.link && status.phy_found && !status.seeking_next_hop && !status.underrun);
  EXPECT_EQ(status.phy_address, 1);
  const auto counter = [](std::string_view name, uint64_t value) {
    return Contains(testing::FieldsAre(name, value));
  };
  EXPECT_THAT(status.counters, counter("rx_cpu", 3));
  EXPECT_THAT(status.counters, counter("rx_bad_fcs", 0));
}

}  // namespace
}  // namespace mrc::sim
