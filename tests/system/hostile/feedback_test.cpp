// Feedback that is cut short, or tells of what was never sent.
#include <set>

#include "tests/system/hostile/victim.hpp"

namespace mrc::sim::trial {
namespace {

using enum layout::CompletionStatus;
using wire::NackReason;

class HostileFeedback : public Victim {
 protected:
  /// Posts that many messages of one packet, and returns one of their packets.
  Packet send_messages(size_t count) {
    for (size_t index = 0; index < count; ++index) post(8);
    const std::vector<Packet> sent = settle();
    EXPECT_THAT(sent, SizeIs(count));
    return sent.at(0);
  }

  /// Nothing has completed, and the truth still completes everything.
  void expect_outstanding(int32_t count) {
    EXPECT_THAT(statuses(), IsEmpty());
    exchange(peer_.ack(own_psn(count - 1), count));
    EXPECT_EQ(statuses(), std::vector(count, kSuccess));
  }
};
MRC_TRIAL_SUITE(HostileFeedback);

TEST_P(HostileFeedback, EveryControlPacketCutAtEveryLength) {
  connect();
  const Packet cause = send_messages(1);
  Packet endpoint_request = peer_.probe(0);
  endpoint_request.bth = {.opcode = Opcode::kEndpointRequest, .dqp = 2};
  for (const Packet& packet :
       {peer_.ack(own_psn(0), 1), peer_.ack(own_psn(0), 0, Syndrome::kAccessError),
        peer_.sack(cause, own_psn(0)), peer_.nack(cause, NackReason::kNoBuffer),
        peer_.nack(cause, NackReason::kUnexpectedEvent), peer_.probe(1), endpoint_request}) {
    const wire::Bytes frame = wire::encode(packet);
    for (auto end = frame.begin() + 1; end != frame.end(); ++end) send({frame.begin(), end});
  }
  EXPECT_THAT(settle(), IsEmpty());
  expect_outstanding(1);
}

TEST_P(HostileFeedback, OfPsnsAheadOfThoseSentAtEveryDistance) {
  connect();
  Packet cause = send_messages(3);
  // A table that keeps too few bits of a PSN takes the powers of two for packets in flight.
  std::vector<int32_t> distances{3, 4, (1 << 23) - 1};
  for (int bit = 2; bit < 24; ++bit) distances.push_back(1 + (1 << bit));
  for (const int32_t distance : distances) {
    const uint32_t psn = cause.bth.psn = own_psn(distance);
    send(peer_.ack(psn, 3));
    send(peer_.ack(psn, 3, Syndrome::kAccessError));
    send(peer_.sack(cause, psn));
    send(peer_.nack(cause, NackReason::kNoBuffer));
    // A failed peer that has everything answers a probe with the very next PSN.
    if (distance != 3) send(peer_.nack(cause, NackReason::kUnexpectedEvent));
    drain();
  }
  EXPECT_THAT(settle(), IsEmpty());
  expect_outstanding(3);
}

TEST_P(HostileFeedback, ToAQpThatHasSentNothing) {
  connect();
  for (const int32_t distance : {-1, 0, 1, 127, 128}) {
    send(peer_.ack(own_psn(distance), 1));
    send(peer_.ack(own_psn(distance), 1, Syndrome::kInvalidRequest));
  }
  EXPECT_THAT(settle(), IsEmpty());
  send_messages(2);
  expect_outstanding(2);
}

TEST_P(HostileFeedback, OfMessagesThatWereNeverSent) {
  connect();
  send_messages(3);
  for (const uint32_t msn : {4U, 5U, 0x101U, 0x7FFFU, 0x8002U, 0xFF'FFFFU}) {
    send(peer_.ack(own_psn(0), msn));
  }
  EXPECT_THAT(settle(), IsEmpty());
  EXPECT_THAT(statuses(), ElementsAre(kSuccess)) << "only the PSN counts";
  exchange(peer_.ack(own_psn(2), 0));
  EXPECT_THAT(statuses(), ElementsAre(kSuccess, kSuccess));
}

TEST_P(HostileFeedback, OfAnEarlierConnectionWhosePsnsThisOneContinues) {
  connect();
  Packet cause = send_messages(3);
  send(peer_.sack(cause, own_psn(1)));
  for (const int32_t distance : {-1, -2, -8191, -8192, -8193, -(1 << 14), -(1 << 15)}) {
    cause.bth.psn = own_psn(distance);
    send(peer_.ack(own_psn(distance), 3));
    send(peer_.ack(own_psn(distance), 3, Syndrome::kAccessError));
    send(peer_.nack(cause, NackReason::kUnexpectedEvent));
    drain();
  }
  settle();
  EXPECT_THAT(statuses(), IsEmpty());

  exchange(peer_.ack(own_psn(0), 1));
  EXPECT_THAT(statuses(), ElementsAre(kSuccess)) << "an ACK that a SACK has overtaken still counts";
}

TEST_P(HostileFeedback, ABitmapOfPacketsNotYetSentDoesNotExcuseThemLater) {
  connect();
  const Packet cause = send_messages(1);
  for (const int offset : {1, 65, 129, -63}) {
    Packet sack = peer_.sack(cause, own_psn(0));
    sack.seth.sack_offset = sack.seth.ack_psn_offset = static_cast<int16_t>(offset);
    sack.seth.bitmap = ~uint64_t{0};
    send(sack);
  }
  settle();

  for (int index = 0; index < 4; ++index) post(8);
  for (const Packet& packet : settle()) send(peer_.nack(packet, NackReason::kBeyondWindow));
  std::set<uint32_t> resent;
  for (const Packet& packet : settle()) resent.insert(packet.bth.psn);
  EXPECT_THAT(resent, ElementsAre(own_psn(1), own_psn(2), own_psn(3), own_psn(4)));
  expect_outstanding(5);
}

TEST_P(HostileFeedback, AFloodOfRandomSacksCompletesNothingAndLeavesTheQpAbleToSend) {
  Rng rng{plan_.seed, {8}};
  terms_.dynamic_mpr = true;
  for (const Congestion congestion : {Congestion::kFixedWindow, Congestion::kNscc}) {
    terms_.congestion = congestion;
    connect();
    const Packet cause = send_messages(8);
    for (int count = 0; count < 300; ++count) {
      Packet sack = peer_.sack(cause, own_psn(rng.between<int32_t>(0, 8) - 4));
      wire::Seth& seth = sack.seth;
      seth.m = rng.between<uint8_t>(0, 3);
      seth.pr = rng.one_in(8);
      seth.ack_psn_offset = static_cast<int16_t>(rng.scaled(0, 0xFFFF));
      seth.sack_offset = static_cast<int16_t>(rng.scaled(0, 0xFFFF) - 4);
      seth.bitmap = rng.next();
      if (rng.one_in(2)) seth.entropy = rng.scaled(0, UINT32_MAX);
      seth.mpr = rng.scaled<uint8_t>(0, 255);
      seth.tx_timestamp = rng.between<uint16_t>(0, 0xFFFF);
      seth.ooo_count = rng.scaled<uint16_t>(0, 0x7FFF);
      seth.restore_cwnd = rng.one_in(2);
      seth.rcv_cwnd_pen = rng.scaled<uint8_t>(0, 127);
      seth.rcvd_bytes = rng.scaled(0, wire::kPsnMask);
      send(sack);
    }
    // An EV that they called bad is probed for ever, so the wire never falls silent.
    drain();
    session_->run_until(bed_->now() + 12 * plan_.round_trip(kMtu));
    send(peer_.ack(own_psn(7), 8));
    EXPECT_THAT(statuses(), IsEmpty());
    post(8);
    session_->run_until(bed_->now() + 4 * plan_.round_trip(kMtu));
    send(peer_.ack(own_psn(8), 9));
    session_->run_until(bed_->now() + 2 * plan_.round_trip(kMtu));
    EXPECT_EQ(statuses(), std::vector(9, kSuccess));
  }
}

}  // namespace
}  // namespace mrc::sim::trial
