// What a QP says once it has failed, and what its peer makes of that (OCP MRC 1.0, sections 6.3.5,
// 7.4.4 and 7.5.3).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class FailedQp : public Conformance {
 protected:
  static constexpr Extent kAccepted{0, 16};

  FailedQp() { receives_ = 0; }

  /// Connects, and has one write accepted.
  void start() {
    connect();
    accepted_ = write(kAccepted);
    only(exchange(accepted_).acks);
  }

  Packet with_bad_key() {
    Packet packet = write({100, 16});
    packet.reth.rkey ^= 0x100;
    return packet;
  }

  /// Each kind of request that a peer which knows of no failure may send.
  std::vector<Bytes> requests() {
    const Packet fresh = write({200, 16});
    Packet quiet = write({300, 16});
    quiet.bth.ar = false;
    return {frame(fresh), frame(quiet), frame(resent(accepted_)), frame(peer_.probe(1)),
            trim(frame(resent(fresh)), 146, CodePoints{}.trimmed)};
  }

  void expect_nak_for_every_request(const Packet& refused, Syndrome syndrome) {
    std::vector<Bytes> frames = requests();
    frames.insert(frames.begin(), {frame(refused), frame(resent(refused))});
    for (const Bytes& bytes : frames) {
      SCOPED_TRACE(describe(decode(bytes)));
      const Traffic traffic = exchange(bytes);
      EXPECT_THAT(traffic.acks, IsEmpty());
      const Seen nak = only(traffic.naks);
      EXPECT_EQ(nak.aeth.syndrome, syndrome);
      EXPECT_EQ(nak.bth.psn, refused.bth.psn);
      EXPECT_EQ(nak.aeth.msn, 1);
    }
  }

  void expect_unexpected_event_for_every_request() {
    const Bytes before = region_bytes_;
    for (const Bytes& bytes : requests()) {
      const Packet cause = decode(bytes);
      SCOPED_TRACE(describe(cause));
      const Traffic traffic = exchange(bytes);
      EXPECT_THAT(traffic, SizeIs(1));
      const Neth neth = only(traffic.nacks).neth;
      EXPECT_EQ(neth.reason, NackReason::kUnexpectedEvent);
      EXPECT_EQ(neth.entropy, cause.entropy());
      if (is_write(cause.bth.opcode)) {
        EXPECT_EQ(neth.nack_psn, cause.bth.psn);
      }
    }
    EXPECT_TRUE(region_bytes_ == before);
  }

  void expect_silence() {
    for (const Bytes& bytes : requests()) EXPECT_THAT(exchange(bytes), IsEmpty());
  }

  Packet accepted_;
};

TEST_P(FailedQp, RepeatsAnAccessErrorForEveryRequestAndProbe) {
  start();
  expect_nak_for_every_request(with_bad_key(), Syndrome::kAccessError);
  EXPECT_TRUE(written({kAccepted}));
  EXPECT_TRUE(failed_with(EventKind::kAccessError));
}

TEST_P(FailedQp, RepeatsItsOtherNaksToo) {
  start();
  Packet bad_length = write({100, 16});
  ++bad_length.reth.dmalen;
  expect_nak_for_every_request(bad_length, Syndrome::kInvalidRequest);
  EXPECT_TRUE(failed_with(EventKind::kInvalidRequest));

  start();
  expect_nak_for_every_request(write({100, 0}, 7), Syndrome::kOperationError);
  EXPECT_TRUE(failed_with(EventKind::kOperationError));
  EXPECT_TRUE(written({kAccepted}));
}

// The wire checker judges the headers of each.
TEST_P(FailedQp, RepeatsItToRequestsThatWereAlreadyOnTheirWay) {
  start();
  const Packet refused = with_bad_key();
  std::vector<Packet> burst{refused, refused};
  for (Packet packet : message({200, 6 * kMtu}, 1)) {
    packet = stamped(packet, 0xFFFF, true);
    packet.udp.sport = 0xFFFF;
    burst.insert(burst.end(), 2, packet);
  }
  const Traffic traffic = exchange(burst);
  EXPECT_THAT(traffic.acks, IsEmpty());
  EXPECT_GT(traffic.naks.size(), 1);
  for (const Seen& nak : traffic.naks) EXPECT_EQ(nak.bth.psn, refused.bth.psn);
}

TEST_P(FailedQp, KeepsItsNakWhenSoftwareFailsItAsWell) {
  start();
  const Packet refused = with_bad_key();
  exchange(refused);
  qp_->fail();
  bench_->run_for(20 * kSecond);
  expect_nak_for_every_request(refused, Syndrome::kAccessError);
}

TEST_P(FailedQp, WithNoNakToGiveSendsUnexpectedEvent) {
  // The QP's first life leaves a NAK, which the second must not repeat.
  start();
  only(exchange(with_bad_key()).naks);
  start();
  qp_->fail();
  expect_unexpected_event_for_every_request();
}

TEST_P(FailedQp, SendsUnexpectedEventAfterItsOwnRequestFailed) {
  start();
  post(request(4));
  settle();
  exchange(peer_.ack(nic_psn(0), 0, Syndrome::kAccessError));
  ASSERT_TRUE(failed_with(EventKind::kSendFailed));
  expect_unexpected_event_for_every_request();
}

TEST_P(FailedQp, SendsUnexpectedEventAfterItsCqOverran) {
  cq_capacity_ = 2;
  receives_ = 16;
  start();
  for (std::uint32_t i = 0; i < receives_ && state() != QpState::kError; ++i) {
    exchange(write({0, 0}, i));
  }
  ASSERT_EQ(state(), QpState::kError);
  expect_unexpected_event_for_every_request();
}

TEST_P(FailedQp, AnswersNeitherFeedbackNorStrangers) {
  for (const bool by_nak : {true, false}) {
    start();
    if (by_nak) exchange(with_bad_key());
    qp_->fail();
    Packet other_source = accepted_;
    other_source.ip.src[15] ^= 1;
    Packet other_partition = accepted_;
    other_partition.bth.pkey = 0x8002;
    EXPECT_THAT(exchange({other_source, other_partition, peer_.sack(accepted_, nic_psn(-1)),
                          peer_.ack(nic_psn(0), 0, Syndrome::kAccessError),
                          peer_.nack(accepted_, NackReason::kUnexpectedEvent)}),
                IsEmpty());
  }
}

TEST_P(FailedQp, FallsSilentOnceItIsResetOrDestroyed) {
  start();
  only(exchange(with_bad_key()).naks);
  qp_->reset();
  expect_silence();
  qp_->init();
  qp_->fail();  // It has had no peer since the reset.
  expect_silence();

  start();
  only(exchange(with_bad_key()).naks);
  qp_.reset();
  expect_silence();
}

using FailedPeer = FailedQp;

TEST_P(FailedPeer, IsHeardAboutAPacketThatItHadSacked) {
  connect();
  post(request(2 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  exchange({peer_.sack(sent.at(1), nic_psn(1)), peer_.nack(sent[1], NackReason::kUnexpectedEvent)});
  EXPECT_TRUE(failed_with(EventKind::kSendFailed));
  settle();
  EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kRemoteOperationError}));
}

TEST_P(FailedPeer, IsHeardBehindAFloodOfNacks) {
  connect();
  post(request(128 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  for (const Seen& packet : sent) send(peer_.nack(packet, NackReason::kTrimmed));
  exchange(peer_.ack(nic_psn(0), 0, Syndrome::kAccessError));
  EXPECT_TRUE(failed_with(EventKind::kSendFailed));
  settle();
  EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kRemoteAccessError}));
}

MRC_CONFORMANCE_SUITE(FailedQp);
MRC_CONFORMANCE_SUITE(FailedPeer);

}  // namespace
}  // namespace mrc::sim::wire
