// What completes a request, and how a requester gets a lost transport ACK again (OCP MRC 1.0,
// sections 6.2.4 and 7.2.1).
#include <set>
#include <utility>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Completing : public Conformance {
 protected:
  /// The specification gives no first MSN, so a peer's count may be off by any of these.
  static constexpr std::array<std::uint32_t, 6> kMsnOffsets{0, 1, 2, kPsnMask, 0x8000, 0x80'0000};

  Completing() { receives_ = 0; }

  Packet ack(int n, std::uint32_t msn, Syndrome syndrome = Syndrome::kAck) {
    return peer_.ack(nic_psn(n), msn & kPsnMask, syndrome);
  }

  /// Messages of one, two and one packets.
  std::vector<Seen> send_three_messages() {
    connect();
    for (const std::size_t size : {4U, 2 * kMtu, 4U}) post(request(size));
    return by_psn(settle());
  }

  /// Every time but the timeout has its default. Returns the round trip.
  Time connect_with_a_long_timeout() {
    connection_.base_rtt = period() / 2;
    connection_.reorder.reset();
    connection_.fast_loss.reset();
    connect();
    return to_time(*connection_.base_rtt);
  }
};

TEST_P(Completing, AnAckCompletesByItsPsnWhateverItsMsn) {
  connection_.send.first_psn = kPsnMask - 1;
  for (const std::uint32_t offset : kMsnOffsets) {
    SCOPED_TRACE(offset);
    send_three_messages();
    exchange(ack(-1, offset));
    EXPECT_THAT(completions(), IsEmpty());
    exchange(ack(0, offset + 1));
    EXPECT_THAT(completions(), ElementsAre(Done{0}));
    exchange(ack(1, offset + 1));
    EXPECT_THAT(completions(), IsEmpty());
    exchange(ack(3, offset + 3));
    EXPECT_THAT(completions(), ElementsAre(Done{1}, Done{2}));
  }
}

TEST_P(Completing, OneAckMayCompleteAWholeWindowOfMessages) {
  connect();
  std::vector<Done> expected;
  for (std::uint64_t id = 0; id < 128; ++id) {
    post(request(0));
    if (id < 127) expected.push_back({id});
  }
  ASSERT_THAT(settle().writes, SizeIs(128));
  exchange(ack(126, 0));
  EXPECT_EQ(completions(), expected);
}

TEST_P(Completing, ANakFailsTheMessageThatHoldsItsPsnWhateverItsMsn) {
  for (const std::uint32_t offset : kMsnOffsets) {
    for (const int refused : {1, 2}) {
      SCOPED_TRACE(testing::Message() << "offset " << offset << ", packet " << refused);
      send_three_messages();
      exchange({ack(0, offset + 1), ack(refused, offset + 1, Syndrome::kAccessError)});
      EXPECT_TRUE(failed_with(EventKind::kSendFailed));
      settle();
      EXPECT_THAT(completions(), ElementsAre(Done{0}, Done{1, CompletionStatus::kRemoteAccessError},
                                             Done{2, CompletionStatus::kFlushed}));
    }
  }
}

TEST_P(Completing, ANakCompletesTheMessagesThatThePeerFinishedBeforeIt) {
  send_three_messages();
  exchange(ack(3, 2, Syndrome::kAccessError));
  EXPECT_TRUE(failed_with(EventKind::kSendFailed));
  settle();
  EXPECT_THAT(completions(),
              ElementsAre(Done{0}, Done{1}, Done{2, CompletionStatus::kRemoteAccessError}));
}

TEST_P(Completing, ANakThatOvertookAMessageDoesNotCompleteIt) {
  const std::vector<Seen> sent = send_three_messages();
  exchange({peer_.sack(sent[2], nic_psn(0)), ack(0, 1), ack(3, 1, Syndrome::kAccessError)});
  EXPECT_TRUE(failed_with(EventKind::kSendFailed));
  settle();
  EXPECT_THAT(completions(), ElementsAre(Done{0}, Done{1, CompletionStatus::kFlushed},
                                         Done{2, CompletionStatus::kRemoteAccessError}));
}

TEST_P(Completing, RoomForAnImmediateFollowsThePsnToo) {
  connection_.send.max_wimm = 2;
  for (const std::uint32_t offset : {2U, kPsnMask}) {
    connect();
    for (std::uint32_t immediate = 0; immediate < 5; ++immediate) post(request(4, immediate));
    ASSERT_THAT(settle().writes, SizeIs(2));
    EXPECT_EQ(only(exchange(ack(0, offset + 1)).writes).immediate, 2);
  }
}

TEST_P(Completing, ALostAckIsAskedForWithinRoundTripsAndThenLessOften) {
  const Time round_trip = connect_with_a_long_timeout();
  post(request(2 * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  ASSERT_THAT(sent, SizeIs(2));
  const Time sacked = bench_->now();
  send(peer_.sack(sent[1], nic_psn(1)));

  // The peer SACKs whatever comes, and all of its ACKs are lost.
  std::vector<Time> duplicates;
  while (bench_->now() < sacked + 256 * round_trip) {
    const Traffic traffic = bench_->run_for(round_trip / 2);
    for (const Seen& probe : traffic.others) send(peer_.sack(probe, nic_psn(1)));
    for (const Seen& duplicate : traffic.writes) {
      duplicates.push_back(duplicate.time - sacked);
      send(peer_.sack(duplicate, nic_psn(1)));
    }
  }
  ASSERT_GE(duplicates.size(), 3);
  EXPECT_LT(duplicates[0], 8 * round_trip);
  EXPECT_LE(duplicates.size(), 32);
  EXPECT_THAT(completions(), IsEmpty());

  exchange(ack(1, 1));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
  EXPECT_THAT(bench_->run_for(256 * round_trip).writes, IsEmpty());
}

TEST_P(Completing, AnAckThatComesSoonAfterItsSackIsNotAskedFor) {
  const Time round_trip = connect_with_a_long_timeout();
  post(request(8));
  send(peer_.sack(only(settle().writes), nic_psn(0)));
  EXPECT_THAT(bench_->run_for(round_trip / 4).writes, IsEmpty());
  send(ack(0, 1));
  EXPECT_THAT(bench_->run_for(16 * round_trip).writes, IsEmpty());
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
}

TEST_P(Completing, AMessageWhoseAckWasLostDoesNotWaitForALongOneBehindIt) {
  const Time round_trip = connect_with_a_long_timeout();
  post(request(8));
  SendRequest longer = request(kRegionBytes);
  longer.gather.fill(longer.gather[0]);
  post(longer);

  // The peer SACKs each batch, and ACKs only where it must. Its first ACK is lost.
  const Time start = bench_->now();
  std::set<int> arrived;
  int cack = -1;
  bool lost_one = false;
  std::uint32_t bytes = 0;
  std::vector<Done> done;
  while (done.empty() && bench_->now() < start + 8 * round_trip) {
    const std::vector<Seen> batch = by_psn(bench_->run_for(round_trip / 16));
    bool owes_ack = false;
    for (const Seen& packet : batch) {
      const bool fresh = arrived.insert(psn_distance(nic_psn(0), packet.bth.psn)).second;
      bytes += fresh ? packet.nominal_size() : 0;
      owes_ack |= packet.bth.ar || !fresh;
    }
    while (arrived.contains(cack + 1)) ++cack;
    if (!batch.empty()) {
      Packet sack = peer_.sack(batch.back(), nic_psn(cack));
      sack.seth.rcvd_bytes = (bytes + 255) / 256;
      send(sack);
    }
    if (owes_ack && std::exchange(lost_one, true)) send(ack(cack, 1));
    done = completions();
  }
  EXPECT_THAT(done, ElementsAre(Done{0}));
}

MRC_CONFORMANCE_SUITE(Completing);

}  // namespace
}  // namespace mrc::sim::wire
