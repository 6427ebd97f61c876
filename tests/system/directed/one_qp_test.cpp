// Faults and rules that need the test to be the QP's peer.
#include "tests/system/hostile/victim.hpp"

namespace mrc::sim::trial {
namespace {

using enum layout::CompletionStatus;
using wire::NackReason;

class OneQp : public Victim {
 protected:
  HostMemory& host_memory() { return bed_->host(0).memory(); }

  void expect_resend_to_fail(uint64_t failing_address, uint64_t bytes) {
    const Packet sent = settle().at(0);
    host_memory().fail(failing_address, bytes);
    EXPECT_THAT(exchange(peer_.nack(sent, NackReason::kNoBuffer)), IsEmpty());
    EXPECT_THAT(statuses(), ElementsAre(kLocalAccessError));
    EXPECT_THAT(events_, ElementsAre(EventKind::kSendFailed));
  }
};
MRC_TRIAL_SUITE(OneQp);

TEST_P(OneQp, ThePadIsUnderTheIcrcAndNeverReachesMemory) {
  connect();
  for (const uint32_t length : {61, 62, 63}) {
    const Packet packet = write(kGrantedBytes - length, length);
    wire::Bytes frame = wire::encode(packet);
    const auto pad = std::span{frame}.last(4 + 64 - length).first(64 - length);
    for (uint8_t& byte : pad) {
      byte = 0xA5;
      send(frame);
      byte = 0;
    }
    EXPECT_THAT(settle(), IsEmpty());

    std::ranges::fill(pad, 0xA5);
    wire::reseal(frame);
    send(frame);
    settle();
    EXPECT_TRUE(holds(packet));
    EXPECT_EQ(std::exchange(bytes_written_, 0), length);
  }
}

TEST_P(OneQp, ThePadThatIsSentIsZeroWhateverFollowsTheSource) {
  connect();
  for (const uint32_t length : {1, 2, 3, 61, 62, 63, 65}) {
    ASSERT_NE(memory_[length], 0);
    post(length);
    // The wire checker reads the pad itself, and the iCRC over it.
    EXPECT_EQ(settle().at(0).bth.pad, -length % 4);
  }
}

TEST_P(OneQp, ACqHoldsExactlyItsRingAndOverrunsWithOneMore) {
  constexpr size_t kRing = 8;
  cq_capacity_ = kRing / 2;
  for (const size_t count : {kRing, kRing + 1}) {
    connect();
    for (size_t index = 0; index < count; ++index) send(write(0, 0, 1));
    settle();
    EXPECT_EQ(std::ranges::count(events_, EventKind::kCqOverrun), count - kRing);
    EXPECT_EQ(statuses(), std::vector(kRing, kSuccess));
  }
}

TEST_P(OneQp, ABusErrorWritingACompletion) {
  for (const bool receive : {false, true}) {
    connect();
    host_memory().fail(cq_address_, kPage);
    post(8);
    settle();
    exchange(receive ? write(0, 8, 1) : peer_.ack(own_psn(0), 1));
    EXPECT_THAT(events_, testing::IsSupersetOf({EventKind::kCqBusError, EventKind::kLostCq}));
    EXPECT_EQ(qp_->query().state, QpState::kError);
    EXPECT_THAT(statuses(), IsEmpty());
  }
  connect();
  expect_working();
}

TEST_P(OneQp, ABusErrorReadingPayloadAgainForAResend) {
  connect();
  post(100);
  expect_resend_to_fail(local_dma_address_ + 99, 1);
}

TEST_P(OneQp, ABusErrorReadingTheRequestAgainForAResend) {
  connect();
  post(100);
  expect_resend_to_fail(ring_address_, kPage);
}

TEST_P(OneQp, ABusErrorOnTheResendThatWasToDrawALostAck) {
  terms_.timeout = std::chrono::nanoseconds{16 * plan_.round_trip(kMtu) / kNanosecond};
  connect();
  post(8);
  post(100);
  exchange(peer_.sack(settle().at(0), own_psn(1)));
  host_memory().fail(local_dma_address_ + 99, 1);
  session_->run_until(bed_->now() + 80 * plan_.round_trip(kMtu));
  EXPECT_THAT(statuses(), ElementsAre(kFlushed, kLocalAccessError));
}

TEST_P(OneQp, AnswersThatWaitInALaneAreNotSentToTheEntrysNextPeer) {
  constexpr uint32_t kBitsACycle = 4;
  plan_.wire_mbps = kBitsACycle * plan_.profile.clock_khz / 1000;
  plan_.planes = 1;
  peer_routing_ = wire::Routing::kEcmp;  // So that answers are longer than probes.
  terms_.routing = Routing::kSrv6Srh;
  connect();
  for (uint16_t id = 0; id < 40; ++id) send(peer_.probe(id));
  drain();
  options_.number = qp_->number() + plan_.profile.qps;
  connect();
  EXPECT_THAT(settle(), IsEmpty());
  expect_working();
}

// Four gigabytes are too many to simulate, so the peer skips ahead by multiples of 256 MiB.
TEST_P(OneQp, TheWindowFollowsTheCountOfReceivedBytesAcrossItsWrap) {
  constexpr uint32_t kLength = 256 - 40 - 48;  // One unit of the count, with its headers.
  constexpr int32_t kWindow = 4;
  terms_.congestion_window = kWindow * 256;
  connect();
  for (int index = 0; index < 20; ++index) post(kLength);
  const std::vector<Packet> first = settle();
  ASSERT_THAT(first, SizeIs(kWindow));

  // Once everything has arrived, the peer's count is taken to stand wherever it says.
  constexpr uint32_t kStart = wire::kPsnMask - 2 * kWindow;
  int32_t arrived = kWindow;
  Packet all = peer_.sack(first[0], own_psn(arrived - 1));
  all.seth.rcvd_bytes = kStart + arrived;
  EXPECT_THAT(exchange(all), SizeIs(kWindow));

  for (int step = 0; step < 5; ++step) {
    arrived += 2;
    Packet sack = peer_.sack(first[0], own_psn(arrived - 1));
    sack.seth.ack_psn_offset = 0;
    sack.seth.rcvd_bytes = (kStart + arrived) & wire::kPsnMask;
    EXPECT_THAT(exchange(sack), SizeIs(2));

    sack.seth.rcvd_bytes = (sack.seth.rcvd_bytes - 2) & wire::kPsnMask;
    EXPECT_THAT(exchange(sack), IsEmpty()) << "an overtaken SACK changes nothing";
  }
}

TEST_P(OneQp, OnlyASackThatAdvancesChangesADynamicMpr) {
  terms_.send.mpr = 2;
  options_.send_depth = 256;
  for (const auto& [dynamic, advances] : {std::pair{false, true}, {true, false}, {true, true}}) {
    terms_.dynamic_mpr = dynamic;
    connect();
    post(0);
    Packet sack = peer_.sack(settle().at(0), own_psn(advances ? 0 : -1));
    sack.seth.mpr = 1;
    exchange(sack);
    exchange(peer_.ack(own_psn(0), 1));
    for (int index = 0; index < 130; ++index) post(0);
    EXPECT_THAT(settle(), SizeIs(dynamic && advances ? 128 : 130));
  }
}

TEST_P(OneQp, SacksCarryThePenalty) {
  connect();
  qp_->set_penalty(64, true);
  const wire::Seth seth = of_kind(exchange(write(0, 8)), Opcode::kSack).at(0).seth;
  EXPECT_EQ(seth.rcv_cwnd_pen, 64);
  EXPECT_TRUE(seth.restore_cwnd);
}

TEST_P(OneQp, ThePsnOfAProbeIsIgnored) {
  connect();
  Packet probe = peer_.probe(7);
  probe.bth.psn = 0xAB'CDEF;
  const Packet answer = exchange(probe).at(0);
  EXPECT_TRUE(answer.seth.pr);
  EXPECT_EQ(answer.seth.ack_psn_offset, 7);
  EXPECT_EQ(answer.bth.psn, 0);
}

TEST_P(OneQp, ThePeersVerdictMakesAnEvBad) {
  terms_.blame = true;
  connect();
  post(8);
  Packet sack = peer_.sack(settle().at(0), own_psn(0));
  sack.seth.m = 2;
  send(sack);
  session_->run_until(bed_->now() + plan_.round_trip(kMtu));
  int bad = 0;
  for (uint32_t plane = 0; plane < plan_.planes; ++plane) {
    for (uint32_t number = 0; number < plan_.network.uplinks; ++number) {
      bad += qp_->query_ev({plane, number}).state == EvState::kAssumedBad ? 1 : 0;
    }
  }
  EXPECT_EQ(bad, 1);
  qp_.reset();  // It would probe for ever.
}

}  // namespace
}  // namespace mrc::sim::trial
