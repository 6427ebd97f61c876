// How a responder places writes and completes immediates (OCP MRC 1.0, sections 6.3.1 to 6.3.3).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

using Placement = Conformance;
constexpr CompletionStatus kSuccess = CompletionStatus::kSuccess;

TEST_P(Placement, PacketsLandAtOnceInAnyOrderAndTheAckWaitsForAll) {
  connect();
  const std::vector<Packet> packets = message({5, 3 * kMtu + 7});
  std::vector<Extent> arrived;
  for (const std::uint32_t i : {3U, 1U, 0U}) {
    EXPECT_THAT(exchange(packets[i], i % scenario_.profile.ports).acks, IsEmpty());
    arrived.push_back({5 + i * kMtu, packets[i].payload.size()});
    EXPECT_TRUE(written(arrived));
  }
  const Seen ack = only(exchange(packets[2]).acks);
  EXPECT_EQ(ack.bth.psn, peer_psn(3));
  EXPECT_EQ(ack.aeth.msn, 1);
  EXPECT_TRUE(written({{5, 3 * kMtu + 7}}));
  EXPECT_THAT(completions(), IsEmpty());
}

TEST_P(Placement, EveryMtuIsTaken) {
  for (const std::uint32_t mtu : {512, 1024, 2048, 4096}) {
    SCOPED_TRACE(mtu);
    connection_.mtu = mtu;
    connect();
    const Extent extent{mtu - 1, mtu + 2};
    EXPECT_EQ(only(exchange(message(extent)).acks).bth.psn, peer_psn(1));
    EXPECT_TRUE(written({extent}));
  }
}

TEST_P(Placement, EveryEnvelopeIsTaken) {
  for (const bool ipv4 : {false, true}) {
    if (ipv4) connection_.peer_address = map_ipv4(0x0A00'0000 | kPeerPlace);
    for (const Routing routing : {Routing::kEcmp, Routing::kSrv6, Routing::kSrv6Srh}) {
      SCOPED_TRACE(testing::Message()
                   << "IPv4 " << ipv4 << ", routing " << static_cast<int>(routing));
      peer_routing_ = routing;
      connect();
      const Packet packet = stamped(write({1, 101}, 0xCAFE), 77);
      const Traffic traffic = exchange(packet);
      EXPECT_EQ(only(traffic.sacks).seth.entropy, packet.entropy());
      EXPECT_EQ(only(traffic.acks).aeth.msn, 1);
      EXPECT_TRUE(written({{1, 101}}));
      EXPECT_THAT(completions(), ElementsAre(Done{0, kSuccess, 0xCAFE, 101}));
    }
  }
}

TEST_P(Placement, WhatAReceiverMustIgnoreIsIgnored) {
  peer_routing_ = Routing::kSrv6Srh;
  connect();
  Packet packet = write({0, 9});
  packet.srh = Srh{.segments = {IpAddress{1}, IpAddress{2}}, .tlvs = {4, 6, 0, 0, 0, 0, 0, 0}};
  packet.ip.flow_label |= 0xF'0000;
  packet.udp.checksum = 0x1234;
  packet.bth.var_res = 0xFF;
  packet.meth.rqmsn = 0x7777;
  Bytes bytes = frame(packet);
  const std::size_t bth = decode(bytes).payload_offset - 32;
  bytes[bth + 1] |= 0x40;
  bytes[bth + 8] |= 0x4F;
  reseal(bytes);
  EXPECT_EQ(only(exchange(bytes).acks).aeth.msn, 1);
  EXPECT_TRUE(written({{0, 9}}));
}

TEST_P(Placement, ADuplicateIsAcknowledgedAndDoesNothingElse) {
  connect();
  const Packet behind = write({0, 40}, 1);
  write({100, 40});
  const Packet ahead = write({200, 40}, 2);
  exchange(behind);
  const std::uint32_t rcvd_bytes = only(exchange(ahead).sacks).seth.rcvd_bytes;
  EXPECT_THAT(completions(), SizeIs(1));
  zero_region();

  for (Packet duplicate : {behind, ahead, behind, ahead, behind}) {
    duplicate.bth.ar = false;
    const Traffic traffic = exchange(duplicate);
    const Seth seth = only(traffic.sacks).seth;
    EXPECT_EQ(seth.cack_psn, peer_psn(0));
    EXPECT_EQ(seth.ack_psn_offset, psn_distance(peer_psn(0), duplicate.bth.psn));
    EXPECT_EQ(seth.ooo_count, 1);
    EXPECT_EQ(seth.rcvd_bytes, rcvd_bytes);
    EXPECT_EQ(only(traffic.acks).bth.psn, peer_psn(0));
    EXPECT_EQ(only(traffic.acks).aeth.msn, 1);
  }
  EXPECT_TRUE(written({}));
  EXPECT_THAT(completions(), IsEmpty());
  EXPECT_EQ(nic_->counter("rx_duplicate"), 5);
}

TEST_P(Placement, ADuplicateIsNotCheckedAgain) {
  connect();
  Packet packet = write({0, 40});
  exchange(packet);
  packet.reth.rkey ^= 0x100;
  packet.reth.dmalen += 1;
  const Traffic traffic = exchange(packet);
  EXPECT_THAT(traffic.naks, IsEmpty());
  EXPECT_THAT(traffic.acks, SizeIs(1));
  EXPECT_EQ(state(), QpState::kReadyToSend);
}

TEST_P(Placement, ADuplicateTooOldForASackDrawsOnlyAnAck) {
  connect();
  Packet packet = write({0, 40});
  packet.bth.psn = peer_psn(-1 - 32768);
  EXPECT_EQ(only(exchange(packet).sacks).seth.ack_psn_offset, -32768);
  for (const int distance : {-2 - 32768, (1 << 23) + 1}) {
    packet.bth.psn = peer_psn(distance);
    const Traffic traffic = exchange(packet);
    EXPECT_THAT(traffic, SizeIs(1));
    EXPECT_EQ(only(traffic.acks).bth.psn, peer_psn(-1));
  }
  EXPECT_TRUE(written({}));
}

TEST_P(Placement, ImmediatesCompleteInOrderOnceAllBeforeThemIsInMemory) {
  connect();
  const Packet plain = write({0, 10});
  const std::vector<Packet> first = message({1000, kMtu + 1}, 0x1122'3344);
  Packet second = write({2000, 0}, 0xFFFF'FFFF);
  second.bth.se = true;
  const Packet third = write({3000, 4}, 0);

  for (const Packet& packet : {third, first[1], second, first[0]}) {
    EXPECT_THAT(exchange(packet).acks, IsEmpty());
    EXPECT_THAT(completions(), IsEmpty());
  }
  const Traffic traffic = exchange(plain);
  EXPECT_THAT(traffic.acks, testing::Contains(testing::Truly([&](const Seen& ack) {
                return ack.bth.psn == peer_psn(4) && ack.aeth.msn == 4;
              })));
  EXPECT_THAT(completions(),
              ElementsAre(Done{0, kSuccess, 0x1122'3344, kMtu + 1},
                          Done{1, kSuccess, 0xFFFF'FFFF, 0, true}, Done{2, kSuccess, 0, 4}));
  EXPECT_TRUE(written({{0, 10}, {1000, kMtu + 1}, {3000, 4}}));
}

TEST_P(Placement, NothingIsAcknowledgedOrCompletedBeforeItIsInMemory) {
  scenario_.host.dma_latency = 8 * kMicrosecond;
  connect();
  send(write({0, 64}, 1));
  std::size_t answers = 0;
  for (int step = 0; step < 200 && !written({{0, 64}}); ++step) {
    ASSERT_EQ(answers, 0);
    ASSERT_THAT(completions(), IsEmpty());
    answers += bench_->run_for(100 * kNanosecond).size();
  }
  EXPECT_TRUE(written({{0, 64}}));
  EXPECT_EQ(answers + settle().size(), 2);
  EXPECT_THAT(completions(), SizeIs(1));
}

TEST_P(Placement, PsnsAndMessageNumbersWrap) {
  connection_.receive.first_psn = kPsnMask - 1;
  connection_.receive.first_msn = connection_.receive.first_rqmsn = 0xFFFF;
  connect();
  const std::vector<Packet> packets{write({0, 8}, 10), write({8, 8}, 11), write({16, 8}, 12),
                                    write({24, 8}, 13)};
  const Seth early = only(exchange(packets[3]).sacks).seth;
  EXPECT_EQ(early.cack_psn, kPsnMask - 2);
  EXPECT_EQ(early.ack_psn_offset, 4);
  EXPECT_EQ(early.bitmap, 0b10001);
  exchange({packets[1], packets[2]});
  exchange(packets[0]);
  EXPECT_THAT(completions(), ElementsAre(Done{0, kSuccess, 10, 8}, Done{1, kSuccess, 11, 8},
                                         Done{2, kSuccess, 12, 8}, Done{3, kSuccess, 13, 8}));
  EXPECT_EQ(only(exchange(packets[1]).acks).bth.psn, 1);
  EXPECT_TRUE(written({{0, 32}}));
}

TEST_P(Placement, OnePacketMayReleaseAWholeWindow) {
  connect();
  std::vector<Packet> packets = message({0, 128 * kMtu});
  for (std::uint32_t i = 127; i > 0; --i) send(packets[i]);
  const Traffic held = settle();
  ASSERT_THAT(held.nacks, IsEmpty());
  EXPECT_THAT(held.acks, IsEmpty());
  EXPECT_EQ(only(exchange(packets[0]).acks).bth.psn, peer_psn(127));

  // The slots are clear for the next lap.
  const Packet next = write({0x10000, 1});
  EXPECT_EQ(only(exchange(next).acks).bth.psn, peer_psn(128));
  EXPECT_TRUE(written({{0, 128 * kMtu}, {0x10000, 1}}));
}

MRC_CONFORMANCE_SUITE(Placement);

}  // namespace
}  // namespace mrc::sim::wire
