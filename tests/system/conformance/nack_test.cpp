// The NACKs of a responder: for trimmed packets, and when it is full (OCP MRC 1.0, section 7.5.3).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

using Nack = Conformance;
constexpr CodePoints kDscp;

TEST_P(Nack, ATrimmedPacketDrawsOneAndLeavesNoMark) {
  connection_.service_time = false;
  connect();
  const Packet first = stamped(write({0, 200}), 0x4321);
  for (const Packet& packet : {first, resent(first)}) {
    for (const auto& [dscp, reason] : {std::pair{kDscp.trimmed, NackReason::kTrimmed},
                                       {kDscp.trimmed_last_hop, NackReason::kTrimmedLastHop}}) {
      const Traffic traffic = exchange(trim(frame(packet), 146, dscp));
      EXPECT_THAT(traffic, SizeIs(1));
      const Seen nack = only(traffic.nacks);
      EXPECT_EQ(nack.neth.reason, reason);
      EXPECT_EQ(nack.neth.nack_psn, peer_psn(0));
      EXPECT_EQ(nack.neth.entropy, packet.entropy());
      EXPECT_EQ(nack.neth.tx_timestamp, 0x4321);
      EXPECT_EQ(nack.bth.rtx, packet.bth.rtx);
      EXPECT_EQ(nack.udp.length, 48 + 200);
    }
  }
  EXPECT_TRUE(written({}));
  EXPECT_EQ(nic_->counter("rx_trimmed"), 4);
  EXPECT_EQ(nic_->counter("rx_no_buffer"), 0);
  const Seth seth = only(exchange(peer_.probe(1)).sacks).seth;
  EXPECT_EQ(seth.cack_psn, peer_psn(-1));
  EXPECT_EQ(seth.bitmap, 1);
  EXPECT_EQ(seth.rcvd_bytes, 0);
}

TEST_P(Nack, ATrimIsKnownByItsDscpWhateverItsSizeAndEnvelope) {
  connection_.service_time = false;
  for (const Routing routing : {Routing::kEcmp, Routing::kSrv6, Routing::kSrv6Srh}) {
    peer_routing_ = routing;
    connect();
    const Bytes whole = frame(stamped(write({0, 200}), 0x4321));
    const std::size_t bth_end = decode(whole).payload_offset - 24;
    for (const bool update_length : {true, false}) {
      SCOPED_TRACE(testing::Message()
                   << "BTH ends at " << bth_end << ", new length " << update_length);
      const auto kept = [&](std::size_t size) {
        return exchange(trim(whole, size, kDscp.trimmed, update_length));
      };
      EXPECT_THAT(kept(bth_end - 1), IsEmpty());
      EXPECT_EQ(only(kept(bth_end).nacks).neth.tx_timestamp, 0);
      EXPECT_EQ(only(kept(bth_end + 7).nacks).neth.tx_timestamp, 0);
      EXPECT_EQ(only(kept(bth_end + 8).nacks).neth.tx_timestamp, 0x4321);
      EXPECT_THAT(kept(whole.size()).nacks, SizeIs(1));
    }
    EXPECT_TRUE(written({}));
  }
}

TEST_P(Nack, NoneWhereTrimNacksAreOff) {
  connection_.trim_nack = false;
  connect();
  EXPECT_THAT(exchange(trim(frame(write({0, 200})), 146, kDscp.trimmed)).nacks, IsEmpty());
  EXPECT_TRUE(written({}));
}

TEST_P(Nack, ThePortAndTheCodePointsAreProgrammable) {
  network_.options.udp_port = 4791;
  network_.priority_dscp = {.trimmed = 9, .trimmed_last_hop = 10, .control = 11};
  connect();
  Packet packet = write({0, 200});
  packet.udp.dport = 4791;
  const Seen nack = only(exchange(trim(frame(packet), 146, 10)).nacks);
  EXPECT_EQ(nack.neth.reason, NackReason::kTrimmedLastHop);
  EXPECT_EQ(nack.ip.dscp, 11);
  EXPECT_THAT(exchange(trim(frame(packet), 9000, kDscp.trimmed)).acks, SizeIs(1));
}

TEST_P(Nack, APacketWithNoBufferIsNackedAndNotRecorded) {
  constexpr std::size_t kPackets = 64;
  connection_.mtu = 1024;
  scenario_.host.stall = 0.85;  // Memory takes well under half the line rate.
  connect();
  const std::vector<Packet> packets = message({0, kPackets * 1024});
  const Traffic burst = exchange(packets);
  ASSERT_THAT(burst.nacks, testing::Not(IsEmpty()));
  EXPECT_THAT(burst.acks, IsEmpty());
  EXPECT_EQ(nic_->counter("rx_no_buffer"), burst.nacks.size() + nic_->counter("tx_nack_dropped"));

  const auto landed = [&](std::size_t i) { return holds({i * 1024, 1024}); };
  for (const Seen& nack : burst.nacks) {
    EXPECT_EQ(nack.neth.reason, NackReason::kNoBuffer);
    EXPECT_FALSE(landed(psn_distance(peer_psn(0), nack.neth.nack_psn)));
  }

  // Had a refused packet been recorded, its resend would be a duplicate and write nothing.
  std::vector<Seen> acks;
  for (std::size_t i = 0; i < kPackets; ++i) {
    if (!landed(i)) acks = exchange(resent(packets[i])).acks;
  }
  EXPECT_EQ(only(acks).bth.psn, peer_psn(kPackets - 1));
  EXPECT_TRUE(written({{0, kPackets * 1024}}));
}

MRC_CONFORMANCE_SUITE(Nack);

}  // namespace
}  // namespace mrc::sim::wire
