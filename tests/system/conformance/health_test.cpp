// How a requester's EVs answer trims and the peer's verdicts (OCP MRC 1.0, section 9.3).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

constexpr std::uint8_t kAlwaysSkip = 2;

class Health : public Conformance {
 protected:
  Health() {
    scenario_.fabric.planes = 1;
    network_.ports.resize(1);
    connection_.routing = mrc::Routing::kEcmp;
  }

  std::vector<Seen> send_packets(std::size_t count) {
    post(request(count * kMtu));
    return by_psn(settle());
  }
};

TEST_P(Health, ThePeerCannotCondemnTheLastActiveEvs) {
  connection_.paths = 32;
  for (const std::uint32_t least : {5, 27}) {
    connection_.min_active = least;
    connect();
    for (const Seen& packet : send_packets(connection_.paths)) {
      Packet sack = peer_.sack(packet, packet.bth.psn);
      sack.seth.m = kAlwaysSkip;
      exchange(sack);
    }
    std::uint32_t good = 0;
    for (std::uint32_t ev = 0; ev < connection_.paths; ++ev) {
      good += qp_->query_ev({0, ev}).state == EvState::kGood ? 1 : 0;
    }
    EXPECT_EQ(good, least);
  }
}

TEST_P(Health, ATrimCostsAnEvItsTurnUnlessItWasOnTheLastHop) {
  connection_.paths = 4;
  connection_.ecn_step = 1;
  const auto turns_in_four_rounds = [&](NackReason reason) {
    connect();
    const Seen trimmed = send_packets(4)[2];
    only(exchange(peer_.nack(trimmed, reason)).writes);
    return std::ranges::count(send_packets(15), trimmed.entropy(),
                              [](const Seen& packet) { return packet.entropy(); });
  };
  EXPECT_EQ(turns_in_four_rounds(NackReason::kTrimmed), 3);
  EXPECT_EQ(turns_in_four_rounds(NackReason::kTrimmedLastHop), 4);
}

TEST_P(Health, AMarkCostsAnEvOneTurn) {
  connection_.paths = 4;
  const auto turns_in_four_rounds = [&](std::uint8_t m) {
    connect();
    const Seen marked = send_packets(4)[3];
    Packet sack = peer_.sack(marked, marked.bth.psn);
    sack.seth.m = m;
    exchange(sack);
    return std::ranges::count(send_packets(16), marked.entropy(),
                              [](const Seen& packet) { return packet.entropy(); });
  };
  EXPECT_EQ(turns_in_four_rounds(0), 4);
  EXPECT_EQ(turns_in_four_rounds(1), 3);
}

TEST_P(Health, TrimsRaiseAThrottleAndSacksLowerItStepByStep) {
  connection_.paths = 1;
  connection_.ecn_step = 4;
  connect();
  std::vector<std::uint32_t> throttles{0};
  const auto look = [&] {
    const std::uint32_t throttle = qp_->query_ev({0, 0}).throttle;
    if (throttle != throttles.back()) throttles.push_back(throttle);
  };

  Seen attempt = only(send_packets(1));
  for (int trim = 0; trim < 5; ++trim) {
    attempt = only(exchange(peer_.nack(attempt, NackReason::kTrimmed)).writes);
    look();
  }
  for (int sack = 0; sack < 1000 && throttles.back() != 0; ++sack) {
    exchange(peer_.sack(attempt, attempt.bth.psn));
    look();
  }
  EXPECT_THAT(throttles, ElementsAre(0, 4, 8, 12, 15, 11, 7, 3, 0));
}

using Planes = Conformance;

TEST_P(Planes, AVerdictFallsOnTheEvThatItNamesWhicheverPortItComesBy) {
  const auto ports = static_cast<std::uint32_t>(network_.ports.size());
  connection_.paths = ports * kUplinks;
  connect();
  post(request(connection_.paths * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  const Seen& condemned = sent.back();
  Packet sack = peer_.sack(condemned, condemned.bth.psn);
  sack.seth.m = kAlwaysSkip;
  exchange(sack, (condemned.port + 1) % ports);

  std::vector<std::pair<std::uint32_t, std::uint32_t>> bad;
  for (std::uint32_t ev = 0; ev < connection_.paths; ++ev) {
    const EvStatus status = qp_->query_ev({ev / kUplinks, ev % kUplinks});
    if (status.state != EvState::kGood) bad.emplace_back(ev / kUplinks, status.uplink);
  }
  EXPECT_THAT(bad, ElementsAre(testing::Pair(condemned.port, condemned.outer->dst[7])));
}

MRC_CONFORMANCE_SUITE(Health);
MRC_CONFORMANCE_SUITE_ON(Planes, "8x100g", "2x1g");

}  // namespace
}  // namespace mrc::sim::wire
