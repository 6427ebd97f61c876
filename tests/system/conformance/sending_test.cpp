// How a requester cuts messages into packets, limits them and completes them (OCP MRC 1.0,
// sections 6.2, 6.3.3, 7.2.1 and 7.4.4).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Sending : public Conformance {
 protected:
  Sending() { receives_ = 0; }

  /// The NIC sends the message that `reference` makes of the same bytes.
  void expect_segmented(PacketMaker& reference, const SendRequest& to_post, ByteView bytes) {
    SCOPED_TRACE(testing::Message() << bytes.size() << " bytes at MTU " << connection_.mtu);
    post(to_post);
    const std::vector<Seen> sent = by_psn(settle());
    const std::vector<Packet> expected =
        reference.message(bytes, kPeerVa, kPeerKey, to_post.immediate);
    ASSERT_THAT(sent, SizeIs(expected.size()));
    for (std::size_t i = 0; i < sent.size(); ++i) {
      EXPECT_EQ(sent[i].bth.opcode, expected[i].bth.opcode);
      EXPECT_EQ(sent[i].bth.psn, expected[i].bth.psn);
      EXPECT_EQ(sent[i].meth, expected[i].meth);
      EXPECT_EQ(sent[i].reth, expected[i].reth);
      EXPECT_EQ(sent[i].immediate, expected[i].immediate);
      EXPECT_EQ(sent[i].payload, expected[i].payload);
      EXPECT_EQ(sent[i].bth.ts, connection_.timestamps);
    }
    EXPECT_EQ(sent.back().bth.se, to_post.solicited);
  }
};

TEST_P(Sending, MessagesAreCutAtTheMtuAndNumberedAcrossEveryWrap) {
  connection_.send.first_psn = kPsnMask - 6;
  connection_.send.first_msn = connection_.send.first_rqmsn = 0xFFFD;
  connect();
  PacketMaker reference{agreed_.a, agreed_.b, kMtu};
  for (const std::size_t size : {0, 1, 255, 256, 257, 512, 1022}) {
    expect_segmented(reference, request(size), ByteView{data_}.first(size));
    expect_segmented(reference, request(size, 0xA1B2'C3D4), ByteView{data_}.first(size));
  }
}

TEST_P(Sending, EveryMtuIsKept) {
  connection_.timestamps = false;
  for (const std::uint32_t mtu : {512, 1024, 2048, 4096}) {
    connection_.mtu = mtu;
    connect();
    PacketMaker reference{agreed_.a, agreed_.b, mtu};
    expect_segmented(reference, request(2 * mtu + 3), ByteView{data_}.first(2 * mtu + 3));
  }
}

TEST_P(Sending, GatheredAndInlineBytesFormOneMessage) {
  connect();
  PacketMaker reference{agreed_.a, agreed_.b, kMtu};
  SendRequest gathered = request(0, 5);
  gathered.solicited = true;
  Bytes bytes;
  const std::array<Extent, 4> parts{{{4095, 3}, {17, 300}, {9001, 1}, {20'000, 211}}};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    gathered.gather[i] = source_->slice(parts[i].offset, parts[i].size);
    bytes.insert(bytes.end(), &data_[parts[i].offset], &data_[parts[i].offset + parts[i].size]);
  }
  expect_segmented(reference, gathered, bytes);

  SendRequest copied = request(0);
  copied.inline_data = std::as_bytes(ByteView{data_}.first(95));
  expect_segmented(reference, copied, ByteView{data_}.first(95));
}

TEST_P(Sending, ATimestampCountsTicksOf128Nanoseconds) {
  connect();
  post(request(8));
  const Seen first = only(settle().writes);
  bench_->run_for(to_time(period()));
  post(request(8));
  const Seen second = only(settle().writes);
  EXPECT_FALSE(first.timestamp.tsr);
  const auto ticks =
      static_cast<std::uint16_t>(second.timestamp.tx_timestamp - first.timestamp.tx_timestamp);
  // A packet is to be stamped within half a microsecond of leaving (section 6.2.2.3).
  EXPECT_LE(std::abs(ticks * 128 * kNanosecond - (second.time - first.time)), 500 * kNanosecond);
}

TEST_P(Sending, TheMprBoundsTheSpanAfterCack) {
  connect();
  post(request(140 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(128));
  EXPECT_TRUE(sent.back().bth.ar);

  Packet above_a_hole = peer_.sack(sent[63], nic_psn(-1));
  above_a_hole.seth.bitmap = ~std::uint64_t{0b10};
  EXPECT_THAT(exchange(above_a_hole), IsEmpty());
  EXPECT_THAT(exchange(peer_.sack(sent[0], nic_psn(63))).writes, SizeIs(12));
}

TEST_P(Sending, EachStepOfCackLetsAsManyPacketsGo) {
  connect();
  post(request(140 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(128));
  const std::uint32_t last_port = scenario_.profile.ports - 1;
  EXPECT_THAT(exchange(peer_.sack(sent[2], nic_psn(2)), last_port).writes, SizeIs(3));

  // An old SACK does not take cack back, and a transport ACK moves it too.
  EXPECT_THAT(exchange(peer_.sack(sent[0], nic_psn(0))), IsEmpty());
  EXPECT_EQ(only(exchange(peer_.sack(sent[3], nic_psn(3))).writes).bth.psn, nic_psn(131));
  EXPECT_THAT(exchange(peer_.ack(nic_psn(5), 0)).writes, SizeIs(2));
}

TEST_P(Sending, AnImmediateWaitsForATransportAckToMakeRoom) {
  connection_.send.max_wimm = 2;
  connect();
  post(request(4, 1));
  post(request(4, 2));
  post(request(4));
  post(request(2 * kMtu, 3));
  post(request(4, 4));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(3));
  EXPECT_THAT(exchange(peer_.sack(sent[2], nic_psn(2))), IsEmpty());
  EXPECT_THAT(exchange(peer_.ack(nic_psn(0), 1)).writes, SizeIs(2));
  EXPECT_EQ(only(exchange(peer_.ack(nic_psn(1), 2)).writes).immediate, 4);
}

TEST_P(Sending, OnlyATransportAckCompletesAndOnlyWholeMessages) {
  connect();
  post(request(4));
  post(request(2 * kMtu));
  SendRequest unsignalled = request(4);
  unsignalled.signalled = false;
  post(unsignalled);
  post(request(0, 9));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(5));

  exchange(peer_.sack(sent[4], nic_psn(4)));
  EXPECT_THAT(completions(), IsEmpty());
  exchange(peer_.ack(nic_psn(1), 1));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
  exchange({peer_.ack(nic_psn(4), 4), peer_.ack(nic_psn(2), 2), peer_.ack(nic_psn(4), 4)});
  EXPECT_THAT(completions(), ElementsAre(Done{1}, Done{3}));
}

TEST_P(Sending, AnAcknowledgementOfWhatWasNeverSentIsIgnored) {
  connect();
  post(request(4));
  post(request(129 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(128));
  for (const int beyond : {128, 1000, 1 << 22}) {
    EXPECT_THAT(exchange({peer_.sack(sent[0], nic_psn(beyond)), peer_.ack(nic_psn(beyond), 1),
                          peer_.ack(nic_psn(beyond), 1, Syndrome::kAccessError)}),
                IsEmpty());
  }
  EXPECT_THAT(completions(), IsEmpty());
  EXPECT_THAT(exchange(peer_.ack(nic_psn(0), 1)).writes, SizeIs(1));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
}

TEST_P(Sending, AnAckThatIsDamagedOrForeignOrOfAnotherSyndromeIsIgnored) {
  connection_.pkey = 0x8001;
  network_.transport.control_pkey = 0x7ABC;
  connect();
  post(request(4));
  post(request(4));
  settle();
  const auto ack = [&](int n, std::uint16_t pkey, Syndrome syndrome = Syndrome::kAck) {
    Packet packet = peer_.ack(nic_psn(n), n + 1, syndrome);
    packet.bth.pkey = pkey;
    return packet;
  };
  Bytes damaged = frame(ack(0, 0x8001));
  damaged.back() ^= 1;
  exchange(damaged);
  Packet foreign = ack(0, 0x8001);
  foreign.ip.src[15] ^= 1;
  exchange(
      {foreign, ack(0, 0xFFFF), ack(0, 0x8001, Syndrome{0x2E}), ack(0, 0x8001, Syndrome{0x7F})});
  EXPECT_THAT(completions(), IsEmpty());

  exchange(ack(0, 0x8001));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
  exchange(ack(1, 0x7ABC));
  EXPECT_THAT(completions(), ElementsAre(Done{1}));
}

TEST_P(Sending, ANakFailsItsMessageAndFlushesTheRest) {
  using enum layout::CompletionStatus;
  for (const auto& [syndrome, status] :
       {std::pair{Syndrome::kInvalidRequest, kRemoteInvalidRequest},
        {Syndrome::kAccessError, kRemoteAccessError},
        {Syndrome::kOperationError, kRemoteOperationError}}) {
    connect();
    post(request(4));
    SendRequest unsignalled = request(3 * kMtu);
    unsignalled.signalled = false;
    post(unsignalled);
    post(request(4));
    const std::vector<Seen> sent = by_psn(settle());
    ASSERT_THAT(sent, SizeIs(5));

    // A packet may be SACKed and then refused.
    exchange({peer_.sack(sent[4], nic_psn(4)), peer_.ack(nic_psn(2), 1, syndrome)});
    EXPECT_TRUE(failed_with(EventKind::kSendFailed));
    post(request(4));
    EXPECT_THAT(settle(), IsEmpty());
    EXPECT_THAT(completions(),
                ElementsAre(Done{0}, Done{1, status}, Done{2, kFlushed}, Done{3, kFlushed}));
  }
}

TEST_P(Sending, ANackForAnUnexpectedEventFailsTheQp) {
  connect();
  post(request(4));
  post(request(4));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(2));
  EXPECT_THAT(exchange(peer_.nack(sent[0], NackReason::kUnexpectedEvent)), IsEmpty());
  EXPECT_TRUE(failed_with(EventKind::kSendFailed));
  settle();
  EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kRemoteOperationError},
                                         Done{1, CompletionStatus::kFlushed}));
}

MRC_CONFORMANCE_SUITE(Sending);

}  // namespace
}  // namespace mrc::sim::wire
