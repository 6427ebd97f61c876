// When a requester sends a packet again (OCP MRC 1.0, sections 7.4.1 to 7.4.5). The wire checker
// holds every resend to the first send's headers and payload.
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

using enum NackReason;

class Resend : public Conformance {
 protected:
  Resend() { receives_ = 0; }

  /// Posts a message of full packets, and returns them.
  std::vector<Seen> send_packets(std::size_t count) {
    const Time posted = bench_->now();
    post(request(count * kMtu));
    std::vector<Seen> sent = by_psn(settle());
    if (sent.size() != count) throw std::runtime_error{testing::PrintToString(sent)};
    way_out_ = sent.front().time - posted;
    return sent;
  }

  /// A timer is never early, and its coarse steps may make it a little late.
  [[nodiscard]] Time latest(Time wait) const {
    return wait + wait * 7 / 100 + 2 * kMicrosecond + way_out_;
  }
  Traffic run_past(const Seen& packet, Time wait) {
    return bench_->run_for(packet.time + latest(wait) - bench_->now());
  }

  /// The one resend of `packet`, which has to follow it by `wait`.
  Seen resend_after(const Seen& packet, Time wait) {
    Seen again = only(run_past(packet, wait).writes);
    EXPECT_EQ(again.bth.psn, packet.bth.psn);
    EXPECT_GE(again.time - packet.time, wait);
    EXPECT_TRUE(again.bth.ar);
    return again;
  }

  /// Sends past an MPR of 1, to which the peer then shrinks the window.
  std::vector<Seen> outrun_a_shrunk_mpr() {
    connection_.send.mpr = 2;
    connection_.dynamic_mpr = true;
    connection_.fast_loss = 64 * period();
    connect();
    std::vector<Seen> sent = send_packets(140);
    Packet sack = peer_.sack(sent[0], nic_psn(0));
    sack.seth.mpr = 1;
    exchange(sack);
    return sent;
  }

  /// What is resent by the time that the waiting packets have all been looked at again.
  std::vector<int> resent_after(const Packet& feedback) {
    send(feedback);
    std::vector<int> numbers;
    for (const Seen& packet : by_psn(bench_->run_for(16 * period_))) {
      numbers.push_back(psn_distance(nic_psn(0), packet.bth.psn));
    }
    return numbers;
  }

  void expect_retries_exceeded() {
    EXPECT_THAT(completions(), ElementsAre(Done{0, CompletionStatus::kRetryExceeded}));
    EXPECT_THAT(settle(), IsEmpty());
    EXPECT_TRUE(failed_with(EventKind::kSendFailed));
  }

  const Time period_ = to_time(period());

 private:
  Time way_out_ = 0;  // From a post to its first packet, which bounds a resend's way to the wire.
};

TEST_P(Resend, EveryRetriableNackDrawsOneOnAnotherPath) {
  std::size_t next = 1;
  for (const NackReason reason :
       {kTrimmed, kTrimmedLastHop, kNoBitmap, kNoBuffer, kNoResource, kBeyondWindow}) {
    SCOPED_TRACE(static_cast<int>(reason));
    connect();
    const Seen lost = send_packets(8)[next++];
    const Seen again = only(exchange(peer_.nack(lost, reason)).writes);
    EXPECT_EQ(again.bth.psn, lost.bth.psn);
    EXPECT_TRUE(again.bth.ar);
    EXPECT_EQ(again.ip.dscp, CodePoints{}.resend);
    EXPECT_NE(again.entropy(), lost.entropy());
    EXPECT_TRUE(again.port != lost.port || again.outermost().dst != lost.outermost().dst);
    EXPECT_NE(again.timestamp.tx_timestamp, lost.timestamp.tx_timestamp);
  }
  EXPECT_EQ(nic_->counter("resend_nack"), 6);
}

TEST_P(Resend, TheNackedPathIsAvoidedEvenWhenItsTurnHasCome) {
  connection_.paths = 2 * scenario_.profile.ports;
  connect();
  const std::vector<Seen> sent = send_packets(connection_.paths);
  for (const Seen& lost : sent) {
    EXPECT_NE(only(exchange(peer_.nack(lost, kTrimmed)).writes).entropy(), lost.entropy());
  }
}

TEST_P(Resend, ANackOfAnEarlierAttemptIsIgnored) {
  connect();
  const Seen first = send_packets(1).front();
  const Packet nack = peer_.nack(first, kTrimmed);
  const Seen second = only(exchange({nack, nack}).writes);
  EXPECT_THAT(exchange(nack), IsEmpty());

  Packet other_entropy = peer_.nack(second, kTrimmed);
  other_entropy.neth.entropy = first.entropy();
  EXPECT_THAT(exchange(other_entropy), IsEmpty());
  Packet other_rtx = peer_.nack(second, kTrimmed);
  other_rtx.bth.rtx = false;
  EXPECT_THAT(exchange(other_rtx), IsEmpty());
  EXPECT_THAT(exchange(peer_.nack(second, kTrimmed)).writes, SizeIs(1));
}

TEST_P(Resend, ANackOfNothingOutstandingOrForNoKnownReasonIsIgnored) {
  connect();
  const std::vector<Seen> sent = send_packets(65);
  // Packet 0 by cack_psn, 2 by the bitmap and 64 by the offset. The older SACK takes nothing back.
  Packet sack = peer_.sack(sent[64], nic_psn(0));
  sack.seth.bitmap = 0b101;
  exchange({sack, peer_.sack(sent[0], nic_psn(0))});
  for (const int arrived : {0, 2, 64}) {
    EXPECT_THAT(exchange(peer_.nack(sent[arrived], kTrimmed)), IsEmpty()) << arrived;
  }
  for (const int never_sent : {-1, 65, 128 + 1}) {
    Seen imagined = sent[1];
    imagined.bth.psn = nic_psn(never_sent);
    EXPECT_THAT(exchange(peer_.nack(imagined, kTrimmed)), IsEmpty()) << never_sent;
  }
  EXPECT_THAT(exchange(peer_.nack(sent[1], NackReason{0x03})), IsEmpty());
  EXPECT_EQ(only(exchange(peer_.nack(sent[1], kTrimmed)).writes).bth.psn, nic_psn(1));
}

TEST_P(Resend, ANackIsUnderstoodWithTheEntropySwapped) {
  network_.options.swap_entropy = true;
  connect();
  const Seen lost = send_packets(1).front();
  Packet nack = peer_.nack(lost, kTrimmed);
  nack.neth.entropy = lost.entropy(true);
  EXPECT_THAT(exchange(nack).writes, SizeIs(1));
}

TEST_P(Resend, NacksSpendTheRetries) {
  connection_.linear_retries = 1;
  connection_.exponential_retries = 2;
  connect();
  Seen attempt = send_packets(1).front();
  for (int i = 0; i < 3; ++i) attempt = only(exchange(peer_.nack(attempt, kTrimmed)).writes);
  EXPECT_THAT(exchange(peer_.nack(attempt, kTrimmed)), IsEmpty());
  expect_retries_exceeded();
}

TEST_P(Resend, AnOvertakenPacketGoesAgainOnceItIsOldAndOnlyOnce) {
  const Time age = 2 * period_;
  connection_.fast_loss = 2 * period();
  connect();
  const Seen lost = send_packets(1).front();
  const Seen overtaking = send_packets(1).front();
  send_packets(1);  // Nothing overtakes this one.
  EXPECT_THAT(exchange(peer_.sack(overtaking, nic_psn(-1))), IsEmpty());

  resend_after(lost, age);
  send(peer_.sack(overtaking, nic_psn(-1)));
  EXPECT_THAT(bench_->run_for(latest(age)), IsEmpty());
  EXPECT_EQ(nic_->counter("resend_fast"), 1);
}

TEST_P(Resend, APacketThatWasMerelyLateDoesNot) {
  connection_.fast_loss = 2 * period();
  connect();
  const Seen late = send_packets(1).front();
  const Seen overtaking = send_packets(1).front();
  EXPECT_THAT(exchange(peer_.sack(overtaking, nic_psn(-1))), IsEmpty());
  send(peer_.sack(late, nic_psn(1)));
  send(peer_.ack(nic_psn(1), 2));
  EXPECT_THAT(run_past(overtaking, 2 * period_), IsEmpty());
}

TEST_P(Resend, OnACalmFabricOnlyAPacketOvertakenByMoreThanReorderGoesAtOnce) {
  constexpr int kPrompt = 16;  // SACKs that show the fabric to be calm.
  connection_.base_rtt = 2 * period();
  connection_.reorder = period();
  for (const bool far_behind : {false, true}) {
    SCOPED_TRACE(far_behind);
    connect();
    for (int n = 0; n < kPrompt; ++n) exchange(peer_.sack(send_packets(1).front(), nic_psn(n)));
    exchange(peer_.ack(nic_psn(kPrompt - 1), kPrompt));
    const Seen missing = send_packets(1).front();
    if (far_behind) bench_->run_for(period_);
    const Seen overtaking = send_packets(1).front();
    for (const bool repeated : {false, true}) {
      send(peer_.sack(overtaking, nic_psn(kPrompt - 1)));
      const std::vector<Seen> resends = bench_->run_for(period_ / 2).writes;
      ASSERT_THAT(resends, SizeIs(far_behind && !repeated ? 1 : 0));
      for (const Seen& again : resends) EXPECT_EQ(again.bth.psn, missing.bth.psn);
    }
  }
}

TEST_P(Resend, TheTimerWaitsLinearlyThenExponentiallyThenGivesUp) {
  connection_.timeout = period();
  connection_.linear_retries = 2;
  connection_.exponential_retries = 2;
  connect();
  Seen attempt = send_packets(1).front();
  for (const int periods : {1, 1, 1, 2}) attempt = resend_after(attempt, periods * period_);

  // The wait counts from the start of the frame, and `time` is when the MAC had all of it.
  const Time frame_time = wire_time(encode(attempt).size(), scenario_.profile.port_mbps);
  EXPECT_THAT(bench_->run_for(attempt.time - frame_time + 4 * period_ - bench_->now()), IsEmpty());
  EXPECT_THAT(completions(), IsEmpty());
  EXPECT_THAT(run_past(attempt, 4 * period_), IsEmpty());
  expect_retries_exceeded();
  EXPECT_EQ(nic_->counter("resend_timeout"), 4);
}

TEST_P(Resend, TheWaitStopsDoublingAtTheLongestTimeout) {
  constexpr std::chrono::nanoseconds kLongest{1024LL << 24};
  connection_.timeout = kLongest / 2;
  connection_.give_up = mrc::Connection::kNever;
  connection_.linear_retries = 0;
  connect();
  Seen attempt = resend_after(send_packets(1).front(), to_time(kLongest / 2));
  for (int i = 0; i < 3; ++i) attempt = resend_after(attempt, to_time(kLongest));
}

TEST_P(Resend, OneBeyondAShrunkMprWaitsUntilItFits) {
  const std::vector<Seen> sent = outrun_a_shrunk_mpr();
  EXPECT_THAT(resent_after(peer_.nack(sent[128], kTrimmed)), ElementsAre(128));
  EXPECT_THAT(resent_after(peer_.nack(sent[129], kTrimmed)), IsEmpty());
  EXPECT_THAT(resent_after(peer_.sack(sent[128], nic_psn(128))), ElementsAre(129));
}

TEST_P(Resend, ASackCancelsOneThatWaits) {
  const std::vector<Seen> sent = outrun_a_shrunk_mpr();
  EXPECT_THAT(exchange({peer_.nack(sent[135], kTrimmed), peer_.nack(sent[136], kTrimmed)}),
              IsEmpty());
  EXPECT_THAT(resent_after(peer_.sack(sent[135], nic_psn(135))), ElementsAre(136));
}

TEST_P(Resend, TheyWaitForRoomInAWindowThatTrimsHaveShrunk) {
  connection_.congestion = Congestion::kNscc;
  connection_.congestion_window.reset();
  connection_.mtu = 4096;
  connection_.fast_loss = 64 * period();
  connect();
  for (std::size_t plane = 0; plane < network_.ports.size(); ++plane) post(request(kRegionBytes));
  const std::vector<Seen> sent = by_psn(settle());
  for (const Seen& packet : sent) send(peer_.nack(packet, kTrimmedLastHop));
  const std::vector<Seen> first = by_psn(bench_->run_for(16 * period_));
  ASSERT_FALSE(first.empty());
  ASSERT_LT(first.size(), sent.size());
  EXPECT_EQ(first[0].bth.psn, nic_psn(0));
  for (const Seen& packet : first) EXPECT_TRUE(packet.bth.rtx);
  EXPECT_THAT(resent_after(peer_.sack(first.back(), first.back().bth.psn)),
              testing::Contains(first.size()));
}

TEST_P(Resend, ANackRestartsTheTimerAtItsBase) {
  connection_.timeout = period();
  connection_.linear_retries = 0;
  connect();
  const Seen second = resend_after(send_packets(1).front(), period_);
  const Seen third = only(exchange(peer_.nack(second, kTrimmed)).writes);
  resend_after(third, period_);
}

TEST_P(Resend, TheTimerPassesOverWhatWasSacked) {
  connection_.timeout = period();
  connect();
  const std::vector<Seen> sent = send_packets(3);
  send(peer_.sack(sent[2], nic_psn(0)));
  resend_after(sent[1], period_);
}

TEST_P(Resend, ALostTransportAckIsDrawnAgainByADuplicate) {
  connection_.timeout = period();
  connect();
  const std::vector<Seen> sent = send_packets(3);
  EXPECT_THAT(exchange(peer_.sack(sent[2], nic_psn(2))), IsEmpty());
  const Seen duplicate = only(bench_->run_for(latest(period_)).writes);
  EXPECT_GE(duplicate.time - sent[0].time, period_);
  EXPECT_THAT(completions(), IsEmpty());

  send(peer_.ack(nic_psn(2), 1));
  EXPECT_THAT(bench_->run_for(latest(period_)), IsEmpty());
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
}

using EndlessRetries = Resend;

TEST_P(EndlessRetries, OutlastTheLargestFiniteCount) {
  connection_.timeout = period();
  connection_.linear_retries = 0;
  connection_.give_up = mrc::Connection::kNever;
  connect();
  Seen attempt = send_packets(1).front();
  // With no linear retries, that count is 24.
  for (int nacks = 0; nacks < 40; ++nacks) {
    attempt = only(exchange(peer_.nack(attempt, kTrimmed)).writes);
  }
  exchange(peer_.ack(nic_psn(0), 1));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
}

MRC_CONFORMANCE_SUITE(Resend);
MRC_CONFORMANCE_SUITE_ON(EndlessRetries, "1x100g");

}  // namespace
}  // namespace mrc::sim::wire
