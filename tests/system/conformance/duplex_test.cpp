// What a QP's packets carry, and how many answers it asks for and gives.
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Duplex : public Conformance {};

TEST_P(Duplex, ItsOwnDscpIsForDataAndProbesAndItsHopLimitForEverything) {
  connection_.reorder = period() / 4;
  connection_.fast_loss = period();
  for (const bool own : {true, false}) {
    for (const bool ipv4 : {false, true}) {
      SCOPED_TRACE(testing::Message() << "own " << own << ", IPv4 " << ipv4);
      if (ipv4) connection_.peer_address = map_ipv4(0x0A00'0000 | kPeerPlace);
      connection_.dscp = own ? std::optional{21U} : std::nullopt;
      connection_.hop_limit = own ? std::optional{137U} : std::nullopt;
      connect();
      if (own) agreed_.a.dscp = 21;
      bench_->watch({}, agreed_);
      post(request(8));
      send(write({0, 8}));
      const Traffic traffic = bench_->run_for(3 * to_time(period()) / 2);

      const int data_dscp = own ? 21 : CodePoints{}.trimmable;
      for (const auto& [packet, dscp] : {std::pair{only(traffic.writes), data_dscp},
                                         {traffic.others.at(0), data_dscp},
                                         {only(traffic.sacks), CodePoints{}.control},
                                         {only(traffic.acks), CodePoints{}.control}}) {
        for (const IpHeader& header : {packet.ip, *packet.outer}) {
          EXPECT_EQ(header.dscp, dscp) << packet;
          EXPECT_EQ(header.hop_limit, own ? 137 : 64) << packet;
        }
      }
    }
  }
}

TEST_P(Duplex, NoQpMayPassForTrimmed) {
  for (const std::uint32_t dscp : {CodePoints{}.trimmed, CodePoints{}.trimmed_last_hop}) {
    connection_.dscp = dscp;
    EXPECT_THAT([&] { connect(); }, testing::ThrowsMessage<Error>(testing::HasSubstr("trimmed")));
  }
}

TEST_P(Duplex, AmongItsOwnKindOnlyAcksThatFinishAMessageHoldUpItsData) {
  network_.mirror_replies = true;
  connection_.send.mpr = 8;
  connect();
  std::vector<Packet> packets = message({0, 12 * kMtu});
  for (int half = 0; half < 2; ++half) post(request(kRegionBytes));
  const Time step = to_time(period()) / 16;
  std::size_t writes = 0;
  const auto expect_no_ack_for = [&](Time time) {
    const Traffic traffic = bench_->run_for(time);
    EXPECT_THAT(traffic.acks, testing::IsEmpty());
    writes += traffic.writes.size();
  };
  expect_no_ack_for(4 * step);
  for (Packet& packet : std::span{packets}.first(6)) {
    packet.bth.ar = true;
    send(packet);
    expect_no_ack_for(step);
  }
  for (int steps = 0; steps < 1000 && writes < 1024; ++steps) expect_no_ack_for(step);

  // The one that is owed leaves once the NIC's own data has been acknowledged.
  send(peer_.ack(nic_psn(1023), 2));
  EXPECT_EQ(only(bench_->run_for(6 * step).acks).bth.psn, peer_psn(5));

  post(request(kRegionBytes));
  bench_->run_for(2 * step);
  for (const Packet& packet : std::span{packets}.subspan(6)) send(packet);
  EXPECT_EQ(only(bench_->run_for(6 * step).acks).bth.psn, peer_psn(11));
}

TEST_P(Duplex, APeerThatSacksSeldomIsAskedFourTimesInARoundTripForAWhile) {
  constexpr std::uint32_t kNominalBytes = kMtu + 88;
  connection_.send.mpr = 2;
  connect();
  std::uint32_t sent_packets = 0;
  const auto asks_after_sacks_of = [&](std::uint32_t packets_a_sack,
                                       const std::vector<Seen>& sent) {
    for (std::size_t index = packets_a_sack - 1; index < sent.size(); index += packets_a_sack) {
      Packet sack = peer_.sack(sent[index], sent[index].bth.psn);
      sack.seth.rcvd_bytes =
          ((sent_packets + static_cast<std::uint32_t>(index) + 1) * kNominalBytes + 255) / 256;
      send(sack);
    }
    sent_packets += static_cast<std::uint32_t>(sent.size());
    settle();
    post(request(192 * kMtu));
    return by_psn(settle());
  };
  const auto asks = [](const std::vector<Seen>& sent) {
    return std::ranges::count(sent, true, [](const Seen& packet) { return packet.bth.ar; });
  };

  std::vector<Seen> sent = asks_after_sacks_of(1, {});
  sent = asks_after_sacks_of(64, sent);
  EXPECT_LE(asks(sent), 2);
  sent = asks_after_sacks_of(96, sent);
  EXPECT_THAT(asks(sent), testing::AllOf(testing::Ge(12), testing::Le(16)));
  sent = asks_after_sacks_of(4, sent);
  EXPECT_GE(asks(sent), 12);
  sent = asks_after_sacks_of(4, sent);
  EXPECT_LE(asks(sent), 2);
}

MRC_CONFORMANCE_SUITE(Duplex);

}  // namespace
}  // namespace mrc::sim::wire
