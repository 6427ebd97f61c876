// Headers that another implementation may fill differently (OCP MRC 1.0, sections 6.3.5 and 7.5.5).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

using Headers = Conformance;

TEST_P(Headers, OneVlanTagIsTakenOnEveryKindOfPacket) {
  const auto tagged = [&](const Packet& packet, int tags = 1) {
    Bytes bytes = frame(packet);
    for (int tag = 0; tag < tags; ++tag) bytes.insert(bytes.begin() + 12, {0x81, 0, 0x60, 0x07});
    return bytes;
  };
  for (const bool ipv4 : {false, true}) {
    if (ipv4) connection_.peer_address = map_ipv4(0x0A00'0000 | kPeerPlace);
    for (const Routing routing : {Routing::kEcmp, Routing::kSrv6Srh}) {
      SCOPED_TRACE(testing::Message() << "IPv4 " << ipv4 << ", " << static_cast<int>(routing));
      peer_routing_ = routing;
      connect();
      const Packet packet = stamped(write({1, 201}, 9), 77);
      EXPECT_THAT(exchange(tagged(packet, 2)), IsEmpty());
      EXPECT_THAT(exchange(trim(tagged(packet), 150, CodePoints{}.trimmed)).nacks, SizeIs(1));
      EXPECT_THAT(exchange(tagged(packet)).acks, SizeIs(1));
      EXPECT_THAT(exchange(tagged(peer_.probe(1))).sacks, SizeIs(1));
      post(request(4));
      settle();
      exchange(tagged(peer_.ack(nic_psn(0), 1)));
      EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kSuccess, 9, 201}, Done{0}));
      EXPECT_TRUE(written({{1, 201}}));
    }
  }
}

TEST_P(Headers, AnOuterLengthThatIsNotTheInnerPacketsIsDropped) {
  constexpr std::size_t kOuterLengthLowByte = 14 + 5;
  for (const Routing routing : {Routing::kSrv6, Routing::kSrv6Srh}) {
    peer_routing_ = routing;
    connect();
    const Bytes whole = frame(write({0, 8}));
    for (const auto& [claimed, added] : {std::pair{8, 0}, {8, 8}, {1, 1}, {-4, 0}}) {
      Bytes bytes = whole;
      bytes[kOuterLengthLowByte] += static_cast<std::uint8_t>(claimed);
      bytes.resize(bytes.size() + added);
      EXPECT_THAT(exchange(bytes), IsEmpty()) << claimed << " claimed, " << added << " added";
    }
    EXPECT_TRUE(written({}));
    EXPECT_THAT(exchange(whole).acks, SizeIs(1));
  }
}

TEST_P(Headers, AMessageLongerThanTwoGibibytesIsAnInvalidRequest) {
  using enum Opcode;
  constexpr std::uint32_t kLongestMessage = 1U << 31;
  const auto answer = [&](Opcode opcode, std::uint32_t dmalen) {
    connect();
    Packet packet = write({0, ends_message(opcode) ? (dmalen - 1) % kMtu + 1 : kMtu}, 1);
    packet.bth.opcode = opcode;
    packet.reth.dmalen = dmalen;
    return exchange(packet);
  };
  for (const Opcode opcode : {kWriteFirst, kWriteMiddle, kWriteLastImmediate}) {
    for (const std::uint32_t dmalen : {kLongestMessage + 1, ~0U}) {
      SCOPED_TRACE(testing::Message() << static_cast<int>(opcode) << " of " << dmalen);
      EXPECT_EQ(only(answer(opcode, dmalen).naks).aeth.syndrome, Syndrome::kInvalidRequest);
      EXPECT_TRUE(failed_with(EventKind::kInvalidRequest));
      EXPECT_TRUE(written({}));
    }
  }
  EXPECT_THAT(answer(kWriteMiddle, kLongestMessage).naks, IsEmpty());
  EXPECT_TRUE(written({{0, kMtu}}));
}

TEST_P(Headers, TheUnusedBthFieldsOfControlPacketsAreIgnored) {
  peer_routing_ = Routing::kEcmp;
  connect();
  const auto noisy = [&](const Packet& packet) {
    constexpr std::size_t kBth = 62;
    Bytes bytes = frame(packet);
    bytes[kBth + 1] |= 0xF0;  // se, m and pad.
    bytes[kBth + 4] = 0xFF;
    bytes[kBth + 8] |= 0x4F;
    reseal(bytes);
    return bytes;
  };
  EXPECT_EQ(only(exchange(noisy(peer_.probe(9))).sacks).seth.ack_psn_offset, 9);
  post(request(129 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  EXPECT_EQ(only(exchange(noisy(peer_.sack(sent.at(0), nic_psn(0)))).writes).bth.psn, nic_psn(128));
  EXPECT_EQ(only(exchange(noisy(peer_.nack(sent.at(5), NackReason::kNoBitmap))).writes).bth.psn,
            nic_psn(5));
}

TEST_P(Headers, ThePdcIdsAreSentInEitherOrder) {
  for (const bool swapped : {false, true}) {
    network_.options.swap_pdcids = swapped;
    connect();
    const auto first = static_cast<std::uint16_t>(swapped ? kQpn : kPeerQpn);
    const auto second = static_cast<std::uint16_t>(swapped ? kPeerQpn : kQpn);
    const Packet packet = write({0, 8});
    const Neth neth = only(exchange(trim(frame(packet), 146, CodePoints{}.trimmed)).nacks).neth;
    const Seth seth = only(exchange(packet).sacks).seth;
    EXPECT_THAT((std::array{neth.spdcid, neth.dpdcid, seth.spdcid, seth.dpdcid}),
                ElementsAre(first, second, first, second));
  }
}

TEST_P(Headers, ControlPacketsMayCarryAPKeyOfTheirOwn) {
  connection_.pkey = 0x8001;
  network_.transport.control_pkey = 0x8ABC;
  for (const bool own : {false, true}) {
    network_.priority_dscp.send_control_pkey = own;
    connect();
    Packet packet = write({0, 8});
    packet.bth.pkey = connection_.pkey;
    const std::uint16_t expected = own ? 0x8ABC : 0x8001;
    EXPECT_EQ(only(exchange(trim(frame(packet), 146, CodePoints{}.trimmed)).nacks).bth.pkey,
              expected);
    EXPECT_EQ(only(exchange(packet).sacks).bth.pkey, expected);
    post(request(4));
    EXPECT_EQ(only(settle().writes).bth.pkey, 0x8001);
  }
}

TEST_P(Headers, AQpMayHaveItsOwnDscpAndHopLimit) {
  connection_.dscp = 13;
  connection_.hop_limit = 7;
  connect();
  post(request(4));
  const Seen first = only(settle().writes);
  const Seen again = only(exchange(peer_.nack(first, NackReason::kTrimmed)).writes);
  const Seen sack = only(exchange(write({0, 8})).sacks);
  for (const Seen& packet : {first, again, sack}) {
    EXPECT_EQ(packet.ip.dscp, is_write(packet.bth.opcode) ? 13 : CodePoints{}.control);
    EXPECT_EQ(packet.ip.hop_limit, 7);
    EXPECT_EQ(packet.outermost().hop_limit, 7);
  }
}

MRC_CONFORMANCE_SUITE(Headers);

}  // namespace
}  // namespace mrc::sim::wire
