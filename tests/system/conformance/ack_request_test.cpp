// What the `ar` bit draws from a responder (OCP MRC 1.0, sections 6.3.1 and 7.5.2).
#include <numeric>
#include <set>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class AckRequest : public Conformance {
 protected:
  /// Connects, and returns a long message in which these packets ask.
  std::vector<Packet> start(const std::set<int>& asking) {
    connection_.sack_bytes = 1 << 20;
    connect();
    std::vector<Packet> packets = message({0, 200 * kMtu});
    for (const int position : asking) packets[position].bth.ar = true;
    return packets;
  }

  void expect_sack_and_ack(const Traffic& traffic, int cack) {
    EXPECT_EQ(only(traffic.sacks).seth.cack_psn, peer_psn(cack));
    EXPECT_EQ(only(traffic.acks).bth.psn, peer_psn(cack));
  }
};

TEST_P(AckRequest, InsideAMessageDrawsATransportAck) {
  const std::vector<Packet> packets = start({0, 2});
  expect_sack_and_ack(exchange(packets[0]), 0);
  EXPECT_THAT(exchange(packets[1]), IsEmpty());
  const Traffic traffic = exchange(packets[2]);
  expect_sack_and_ack(traffic, 2);
  EXPECT_EQ(only(traffic.acks).aeth.msn, 0);
}

TEST_P(AckRequest, EachIsAnsweredWhenItsOwnHolesClose) {
  const std::vector<Packet> packets = start({1, 4, 6});
  const Traffic early = exchange({packets[1], packets[4], packets[6], packets[8]});
  EXPECT_THAT(early.acks, IsEmpty());
  expect_sack_and_ack(exchange(packets[0]), 1);
  EXPECT_THAT(exchange(packets[2]), IsEmpty());
  expect_sack_and_ack(exchange(packets[3]), 4);
  expect_sack_and_ack(exchange(packets[5]), 6);
}

TEST_P(AckRequest, NoneIsForgottenInAnyOrderOfArrival) {
  constexpr int kPackets = 160;  // More than the window, so that its slots are used again.
  constexpr int kShuffled = 16;
  std::minstd_rand random{5};
  std::set<int> asking;
  while (asking.size() < kPackets / 4) asking.insert(static_cast<int>(random() % kPackets));
  connection_.receive.first_psn = kPsnMask - 40;
  const std::vector<Packet> packets = start(asking);

  // The highest comes first in each run, so a hole stays open above most of the others.
  std::vector<int> order(kPackets);
  std::iota(order.begin(), order.end(), 0);
  for (auto run = order.begin(); run != order.end(); run += kShuffled) {
    std::reverse(run, run + kShuffled);
    std::shuffle(run + 1, run + kShuffled, random);
  }

  std::set<int> arrived;
  int cack = -1;
  for (const int position : order) {
    SCOPED_TRACE(position);
    arrived.insert(position);
    bool passes_one = false;
    while (arrived.contains(cack + 1)) passes_one |= asking.contains(++cack);
    if (!passes_one && !asking.contains(position)) {
      send(packets[position]);
      continue;
    }
    settle();
    const Traffic traffic = exchange(packets[position]);
    if (passes_one) {
      ASSERT_THAT(traffic.sacks, testing::Not(IsEmpty()));
      ASSERT_THAT(traffic.acks, testing::Not(IsEmpty()));
      EXPECT_EQ(traffic.sacks.back().seth.cack_psn, peer_psn(cack));
      EXPECT_EQ(traffic.acks.back().bth.psn, peer_psn(cack));
    }
  }
}

// A requester may discard a SACK that says less than an ACK which it has had.
TEST_P(AckRequest, TheSackOfAMessagesLastPacketLeavesBeforeItsAck) {
  connect();
  for (std::uint32_t turn = 0; turn < 8; ++turn) {
    const auto immediate = turn % 2 == 0 ? std::optional{turn} : std::nullopt;
    const Traffic traffic = exchange(write({0, 8}, immediate), turn % scenario_.profile.ports);
    EXPECT_LE(only(traffic.sacks).time, only(traffic.acks).time);
  }
}

MRC_CONFORMANCE_SUITE(AckRequest);

}  // namespace
}  // namespace mrc::sim::wire
