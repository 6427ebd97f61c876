// How a requester's two windows follow its peer (OCP MRC 1.0, sections 7.5.2, 7.5.4 and 8.3.1).
#include <functional>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Window : public Conformance {
 protected:
  static constexpr std::uint32_t kNominalSize = kMtu + 88;
  static constexpr int kFlight = 8;
  /// It shuts after kFlight packets, however the peer's count was rounded.
  static constexpr std::uint32_t kWindowBytes = kFlight * kNominalSize - 300;

  Window() { receives_ = 0; }

  static std::uint32_t units(std::uint32_t bytes) { return (bytes + 255) / 256; }

  Packet sack_through(const Packet& packet, std::uint32_t rcvd_bytes) {
    Packet sack = peer_.sack(packet, packet.bth.psn);
    sack.seth.rcvd_bytes = rcvd_bytes & kPsnMask;
    return sack;
  }

  /// One small message is sent, and the SACK of it makes the offer.
  void offer(std::uint8_t mpr, bool ack_first = false) {
    post(request(0));
    const Seen sent = only(settle().writes);
    std::vector<Packet> answers{sack_through(sent, 0), peer_.ack(sent.bth.psn, sent.meth.msn)};
    answers[0].seth.mpr = mpr;
    if (ack_first) std::swap(answers[0], answers[1]);
    exchange(answers);
  }

  std::vector<Seen> send_as_many_as_may_go() {
    post(request(300 * kMtu));
    return by_psn(settle());
  }

  void connect_with_dynamic_mpr() {
    connection_.send.mpr = 2;
    connection_.dynamic_mpr = true;
    connect();
  }

  void use_nscc() {
    connection_.congestion = Congestion::kNscc;
    connection_.base_rtt = period() / 2;
    connection_.congestion_window = 32 * kNominalSize;
  }
};

TEST_P(Window, AnOfferAboveTheRequestersOwnMprGivesItThatBack) {
  for (const std::uint8_t larger : Bytes{3, 255}) {
    connect_with_dynamic_mpr();
    offer(1);
    offer(larger);
    EXPECT_THAT(send_as_many_as_may_go(), SizeIs(256)) << int{larger};
  }
}

TEST_P(Window, AnOfferCountsThoughItsAckOvertookItAndOneOfZeroDoesNot) {
  connect_with_dynamic_mpr();
  offer(255);
  offer(1, true);
  offer(0);
  const std::vector<Seen> sent = send_as_many_as_may_go();
  ASSERT_THAT(sent, SizeIs(128));
  EXPECT_TRUE(sent.back().bth.ar);
}

TEST_P(Window, ThePacketThatShutsItAsksForAnAnswer) {
  const auto expect_ar_on_each_flight = [&](std::optional<std::uint32_t> cut_round = {}) {
    connect();
    std::vector<Seen> flight = send_as_many_as_may_go();
    for (std::uint32_t round = 0, packets = 0; round < 4; ++round) {
      ASSERT_THAT(flight, SizeIs(testing::AllOf(testing::Gt(0), testing::Lt(128))));
      EXPECT_TRUE(flight.back().bth.ar || round == cut_round) << "in round " << round;
      packets += static_cast<std::uint32_t>(flight.size());
      flight = by_psn(exchange(sack_through(flight.back(), units(packets * kNominalSize))));
    }
  };
  for (const std::uint32_t bytes : {kMtu, 3 * kNominalSize, 3 * kNominalSize + 1, kWindowBytes}) {
    SCOPED_TRACE(bytes);
    connection_.congestion_window = bytes;
    expect_ar_on_each_flight();
  }
  use_nscc();
  // The first SACK lowers NSCC's ceiling, and a fast sender has overfilled that before it is known.
  expect_ar_on_each_flight(1);
}

TEST_P(Window, IsWholeOnceAllIsAcknowledgedHoweverThePeerCountsBytes) {
  using Count = std::function<std::uint32_t(std::uint32_t packets)>;
  const std::vector<std::pair<const char*, Count>> peers{
      {"as specified", [](std::uint32_t n) { return units(n * kNominalSize); }},
      {"payload only", [](std::uint32_t n) { return units(n * kMtu); }},
      {"each packet rounded", [](std::uint32_t n) { return n * units(kNominalSize); }},
      {"far behind", [](std::uint32_t n) { return units(n * kNominalSize) - 5000; }},
      {"far ahead", [](std::uint32_t n) { return units(n * kNominalSize) + 5000; }},
      {"in 12 bits", [](std::uint32_t n) { return units(n * kNominalSize % 4096); }},
      {"not at all", [](std::uint32_t) { return 0U; }}};
  connection_.congestion_window = kWindowBytes;
  for (const auto& [name, count] : peers) {
    connect();
    for (std::uint32_t round = 1; round <= 4; ++round) {
      post(request(2 * kFlight * kMtu));
      const std::vector<Seen> first = by_psn(settle());
      ASSERT_THAT(first, SizeIs(kFlight)) << name << ", round " << round;
      std::vector<Seen> last = first;
      for (int flights = 0; flights < 2 * kFlight && !last.empty(); ++flights) {
        const std::uint32_t psn = last.back().bth.psn;
        const std::uint32_t packets = psn_distance(nic_psn(-1), psn);
        last = by_psn(exchange(
            {sack_through(last.back(), count(packets)), peer_.ack(psn, packets / (2 * kFlight))}));
      }
      ASSERT_THAT(completions(), SizeIs(1)) << name << ", round " << round;
    }
  }
}

TEST_P(Window, IsWholeAgainAlsoWhenEachAckOvertakesItsSack) {
  connection_.congestion_window = kWindowBytes;
  for (const std::uint32_t base : {0U, 5000U, 0U - 5000}) {
    SCOPED_TRACE(base);
    connect();
    std::vector<Seen> flight = send_as_many_as_may_go();
    for (int round = 0; round < 4; ++round) {
      ASSERT_THAT(flight, testing::Not(IsEmpty()));
      const Seen last = flight.back();
      const std::uint32_t packets = psn_distance(nic_psn(-1), last.bth.psn);
      flight = by_psn(exchange(peer_.ack(last.bth.psn, 0)));
      std::ranges::copy(by_psn(exchange(sack_through(last, base + units(packets * kNominalSize)))),
                        std::back_inserter(flight));
    }
    // The ACK may let one go that the new base of the count does not include.
    EXPECT_THAT(flight, SizeIs(testing::AnyOf(kFlight, kFlight + 1)));
  }
}

TEST_P(Window, SlidesByThePeersCountFromWhereverThatStood) {
  connection_.congestion_window = kWindowBytes;
  for (const std::uint32_t base : {5000U, 0U - 5000, 0x80'0000U}) {
    SCOPED_TRACE(base);
    connect();
    post(request(kMtu));
    exchange({sack_through(only(settle().writes), base), peer_.ack(nic_psn(0), 1)});
    const std::vector<Seen> sent = send_as_many_as_may_go();
    ASSERT_THAT(sent, SizeIs(kFlight));
    EXPECT_THAT(exchange(sack_through(sent[1], base + units(2 * kNominalSize))).writes, SizeIs(2));
  }
}

TEST_P(Window, ShrinksForLateMarkedSacksAlsoWhileTimestampsWrap) {
  constexpr Time kTick = 128 * kNanosecond;
  use_nscc();
  const Time late = 16 * to_time(*connection_.base_rtt);
  const auto flight_after = [&](Time delay, bool across_the_wrap) {
    connect();
    post(request(0));
    const Seen clock = only(settle().writes);
    exchange({sack_through(clock, 1), peer_.ack(nic_psn(0), 1)});
    const auto ticks_left = static_cast<std::uint16_t>(-clock.timestamp.tx_timestamp);
    const Time wrap = clock.time + (ticks_left + 0x1'0000) * kTick;
    bench_->run_for(wrap + (across_the_wrap ? -late : late) - bench_->now());

    // Service time makes each round trip seem `delay` long.
    std::uint32_t bytes = 88;
    post(request(16 * kMtu));
    for (Seen packet : by_psn(settle())) {
      bench_->run_for(std::max<Time>(packet.time + late - bench_->now(), 0));
      packet.timestamp.tx_timestamp +=
          static_cast<std::uint16_t>((bench_->now() - packet.time - delay) / kTick);
      packet.ip.ecn = Ecn::kCongested;
      exchange(sack_through(packet, units(bytes += kNominalSize)));
    }
    exchange(peer_.ack(nic_psn(16), 2));
    return send_as_many_as_may_go().size();
  };
  const std::size_t prompt = flight_after(late / 16, false);
  EXPECT_LT(flight_after(late, false), prompt);
  EXPECT_LT(flight_after(late, true), prompt);
}

MRC_CONFORMANCE_SUITE(Window);

}  // namespace
}  // namespace mrc::sim::wire
