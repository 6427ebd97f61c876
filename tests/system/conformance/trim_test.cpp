// Trims of duplicates and of probes, and a peer that answers a trim with a SACK (OCP MRC 1.0,
// sections 7.4.6 and 7.5.3).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Trims : public Conformance {
 protected:
  static constexpr std::array kTrimCodePoints{CodePoints{}.trimmed, CodePoints{}.trimmed_last_hop};

  /// The packets that the NIC resends, counted from the first, while it hears nothing.
  std::vector<int> resent_within(Time duration) {
    std::vector<int> numbers;
    for (const Seen& packet : bench_->run_for(duration).writes) {
      numbers.push_back(psn_distance(nic_psn(0), packet.bth.psn));
    }
    return numbers;
  }
};

TEST_P(Trims, OfWhatHasArrivedAreAnsweredAndChangeNothing) {
  connect();
  const std::vector<Packet> packets = message({0, 4 * kMtu});
  exchange({packets[0], packets[2]});
  zero_region();
  for (const Packet& packet : {resent(packets[0]), resent(packets[2])}) {
    for (const std::uint8_t dscp : kTrimCodePoints) {
      const Traffic traffic = exchange(trim(frame(packet), 146, dscp));
      // Either answer will do: a NACK draws the packet again, and a SACK ends the matter.
      ASSERT_EQ(traffic.nacks.size() + traffic.sacks.size(), 1) << traffic;
      const std::uint32_t named = traffic.sacks.empty()
                                      ? traffic.nacks[0].neth.nack_psn
                                      : peer_psn(0) + traffic.sacks[0].seth.ack_psn_offset;
      EXPECT_EQ(named, packet.bth.psn);
    }
  }
  const Seth seth = only(exchange(peer_.probe(1)).sacks).seth;
  EXPECT_EQ(seth.bitmap, 0b101);
  EXPECT_EQ(seth.rcvd_bytes, 3);
  EXPECT_TRUE(written({}));
}

TEST_P(Trims, OfAProbeStillDrawItsSack) {
  connection_.service_time = false;
  for (const Routing routing : {Routing::kEcmp, Routing::kSrv6}) {
    peer_routing_ = routing;
    connection_.trim_nack = routing == Routing::kEcmp;
    connect();
    exchange(write({0, 8}));
    const Packet probe = stamped(peer_.probe(0xBEEF), 0x4321);
    const Bytes whole = frame(probe);
    for (const std::uint8_t dscp : kTrimCodePoints) {
      for (const std::size_t size : {whole.size(), whole.size() - 4}) {
        const Traffic traffic = exchange(trim(whole, size, dscp));
        EXPECT_THAT(traffic, SizeIs(1));
        const Seth seth = only(traffic.sacks).seth;
        EXPECT_TRUE(seth.pr);
        EXPECT_EQ(static_cast<std::uint16_t>(seth.ack_psn_offset), 0xBEEF);
        EXPECT_EQ(seth.entropy, probe.entropy());
        EXPECT_EQ(seth.tx_timestamp, 0x4321);
        EXPECT_EQ(seth.cack_psn, peer_psn(0));
      }
    }
  }
}

TEST_P(Trims, ASackThatOneDrewDoesNotCountItsPacketAsArrived) {
  connection_.peer_trim_nack = false;
  connection_.timeout = period();
  connect();
  post(request(4 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(4));
  Packet sack = peer_.sack(sent[2], nic_psn(0));
  sack.seth.bitmap = 0b1001;
  send(sack);
  EXPECT_THAT(resent_within(3 * to_time(period())), testing::IsSupersetOf({1, 2}));
}

// Such a SACK looks just like that of an arrival, until cack stops short of the packet.
TEST_P(Trims, APacketThatASackNamedOutsideItsBitmapIsResentIfCackStopsAtIt) {
  connection_.peer_trim_nack = false;
  connection_.timeout = period();
  connect();
  post(request(4 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(4));
  Packet elsewhere = peer_.sack(sent[1], nic_psn(-1));
  elsewhere.seth.sack_offset = 3;
  elsewhere.seth.bitmap = 0b11;
  Packet later = peer_.sack(sent[0], nic_psn(0));
  later.seth.bitmap = 0b1101;
  send(elsewhere);
  send(later);
  EXPECT_THAT(resent_within(3 * to_time(period())), testing::Contains(1));
}

MRC_CONFORMANCE_SUITE(Trims);

}  // namespace
}  // namespace mrc::sim::wire
