#include "tests/rtl/responder/reorder_buffer_bench.hpp"

namespace mrc::test::reorder_buffer {
namespace {

using layout::HardwareEventKind;

Packet last(std::uint32_t psn) { return {.psn = psn, .ends_message = true}; }
Packet duplicate(std::uint32_t psn) { return {.psn = psn, .kind = Kind::kDuplicate}; }
Packet faulty(std::uint32_t psn, Nak nak) { return {.psn = psn, .kind = Kind::kFault, .nak = nak}; }
Values delivered(const Results& results) { return each(results.completions, &Completion::value); }

std::size_t outputs(const Results& results) {
  return results.arrivals.size() + results.acks.size() + results.completions.size() +
         results.alerts.size();
}

// ---- The cumulative PSN ----

TEST(ReorderBuffer, TheCumulativePsnStopsAtEachHole) {
  Bench bench;
  const Results results = bench.commit_all({0, 2, 3, 5, 1});
  EXPECT_EQ(each(results.arrivals, &Arrival::psn), (Values{0, 2, 3, 5, 1}));
  EXPECT_EQ(each(results.arrivals, &Arrival::expected), (Values{1, 1, 1, 1, 4}));
  EXPECT_EQ(each(results.arrivals, &Arrival::ooo_count), (Values{0, 1, 2, 3, 1}));
  EXPECT_EQ(where(results.arrivals, &Arrival::moved), (Values{0, 4}));
  EXPECT_TRUE(results.acks.empty());
  EXPECT_EQ(bench.bitmap(), Values{5});
}

TEST(ReorderBuffer, ARunMayEndAnywhereInAWord) {
  Bench bench;
  for (std::uint32_t run = 1; run <= 70; ++run) {
    const std::uint32_t head = bench.expected();
    bench.commit_all(sequence(head + 1, run - 1));
    bench.commit({head + run + 1});
    const Arrival arrival = only(bench.commit({head}).arrivals);
    ASSERT_EQ((Values{arrival.expected, arrival.ooo_count}), (Values{head + run, 1}));
    bench.commit({head + run});
  }
}

TEST(ReorderBuffer, OnePacketReleasesAWholeWindowOfMessagesOnEveryLap) {
  for (const std::uint32_t mpr : {1, 3, 32}) {
    Bench bench{{.mpr = mpr}};
    const std::uint32_t window = 128 * mpr;
    for (std::uint32_t head = 0; head < (mpr < 32 ? 3 : 1) * window; head += window) {
      for (std::uint32_t psn = head + window - 1; psn > head; --psn) bench.queue(last(psn));
      EXPECT_EQ(bench.drain().arrivals.back().ooo_count, window - 1);

      const Results results = bench.commit(last(head));
      const Ack ack = only(results.acks);
      EXPECT_EQ((Values{ack.expected, ack.finished}), Values(2, head + window));
      EXPECT_EQ(only(results.arrivals).ooo_count, 0U);
      EXPECT_EQ(bench.bitmap(), Values{});
    }
  }
}

TEST(ReorderBuffer, ANewWindowIsEmptyWhereverItStarts) {
  Bench bench;
  for (const std::uint32_t mpr : {1, 2, 32}) {
    for (const std::uint32_t first_psn : {0U, 31U, 32U, 127U, 128U, 4095U, 4113U, kPsnMask}) {
      bench.connect(kDefaultQp, {.first_psn = first_psn, .mpr = mpr});
      EXPECT_EQ(bench.bitmap(), Values{});
      const Results results = bench.commit_all({128 * mpr - 1, 2, 0});
      EXPECT_EQ(each(results.arrivals, &Arrival::expected), (Values{0, 0, 1}));
      EXPECT_EQ(each(results.arrivals, &Arrival::ooo_count), (Values{1, 2, 2}));
      EXPECT_EQ(bench.bitmap(), (Values{2, 128 * mpr - 1}));
    }
  }
}

// ---- Transport ACKs ----

TEST(ReorderBuffer, AcknowledgesAMessageWhenAllBeforeItsEndHasArrived) {
  Bench bench;
  EXPECT_TRUE(bench.commit(last(1)).acks.empty());
  EXPECT_TRUE(bench.commit(last(4)).acks.empty());
  bench.commit({2});
  const Ack ack = only(bench.commit({.psn = 0, .plane = 6}).acks);
  EXPECT_EQ((Values{ack.qp, ack.expected, ack.finished, ack.plane, ack.entropy, ack.can_wait}),
            (Values{kDefaultQp, 3, 1, 6, entropy_of(0), false}));
  EXPECT_EQ(only(bench.commit({3}).acks).finished, 2U);
}

TEST(ReorderBuffer, AMessageThatEndsEarlyInALongRunIsAcknowledgedPromptly) {
  Bench bench{{.mpr = 2}};
  bench.commit(last(1));
  bench.commit_all(sequence(2, 200));
  const Ack ack = only(bench.commit({0}).acks);
  EXPECT_EQ((Values{ack.expected, ack.finished, ack.can_wait}), (Values{202, 1, false}));
}

TEST(ReorderBuffer, AnArIsAnsweredWhenTheCumulativePsnReachesIt) {
  for (const std::uint32_t asking : {0, 1, 2, 9, 20, 33, 34, 69}) {
    Bench bench;
    for (std::uint32_t psn = 1; psn < 70; ++psn) bench.queue({.psn = psn, .ar = psn == asking});
    bench.queue({.psn = 72, .ar = true});
    EXPECT_TRUE(bench.drain().acks.empty());

    const Results results = bench.commit({.psn = 0, .ar = asking == 0});
    EXPECT_TRUE(only(results.arrivals).passed_ar) << asking;
    EXPECT_EQ((Values{only(results.acks).expected, only(results.acks).can_wait}), (Values{70, 1}));

    const Results short_of_it = bench.commit({70});
    EXPECT_FALSE(only(short_of_it.arrivals).passed_ar);
    EXPECT_TRUE(short_of_it.acks.empty());
  }
}

TEST(ReorderBuffer, ClosingTheHolesBelowALastPacketCountsAsReachingAnAr) {
  Bench bench;
  EXPECT_FALSE(only(bench.commit(last(0)).arrivals).passed_ar);
  bench.commit(last(3));
  EXPECT_FALSE(only(bench.commit({1}).arrivals).passed_ar);
  EXPECT_TRUE(only(bench.commit({2}).arrivals).passed_ar);
}

TEST(ReorderBuffer, ADuplicateDrawsBothAnswersAndChangesNothing) {
  Bench bench;
  bench.commit({.psn = 0, .immediate = 0});
  bench.commit({2});
  for (const std::uint32_t psn : {0U, 2U, -1000U}) {
    const Results results = bench.commit({.psn = psn, .immediate = 0, .kind = Kind::kDuplicate});
    const Arrival arrival = only(results.arrivals);
    const Ack ack = only(results.acks);
    EXPECT_EQ((Values{arrival.expected, arrival.ooo_count, arrival.moved}), (Values{1, 1, 0}));
    EXPECT_EQ((Values{ack.expected, ack.finished, ack.can_wait}), (Values{1, 1, 0}));
    EXPECT_EQ(delivered(results), Values{});
  }
  EXPECT_EQ(bench.bitmap(), Values{2});
}

TEST(ReorderBuffer, ADuplicateThatOvertookItsOriginalIsNotAnswered) {
  Bench bench;
  EXPECT_EQ(outputs(bench.commit(duplicate(0))), 0U);
  EXPECT_EQ(outputs(bench.commit(duplicate(5))), 0U);
}

TEST(ReorderBuffer, AProbeDrawsOnlyASackAndAnEmptyCommitNothing) {
  Bench bench;
  bench.commit({3});
  const Results results = bench.commit({.psn = 0, .ar = true, .kind = Kind::kProbe});
  EXPECT_EQ((Values{only(results.arrivals).expected, only(results.arrivals).ooo_count}),
            (Values{0, 1}));
  EXPECT_EQ(outputs(results), 1U);
  EXPECT_EQ(outputs(bench.commit({.psn = 0, .kind = Kind::kNothing})), 0U);
  EXPECT_EQ(bench.bitmap(), Values{3});
}

TEST(ReorderBuffer, RepliesGoBackByThePlaneOfTheirCauseOrTheQpsNext) {
  Bench bench{{.planes = 0b0010'0100}};
  for (std::uint32_t plane = 0; plane < 8; ++plane) {
    bench.queue({.psn = plane, .ends_message = true, .plane = plane});
  }
  const Results results = bench.drain();
  EXPECT_EQ(each(results.arrivals, &Arrival::plane), (Values{2, 2, 2, 5, 5, 5, 2, 2}));
  EXPECT_EQ(each(results.acks, &Ack::plane), (Values{2, 2, 2, 5, 5, 5, 2, 2}));
}

// ---- Immediates ----

TEST(ReorderBuffer, DeliversImmediatesInOrderOnceAllEarlierDataHasArrived) {
  for (const std::uint32_t peers_first_rqmsn : {0U, 1U, 0x7FFEU, kMsnMask}) {
    Bench bench{{.peers_first_rqmsn = peers_first_rqmsn}};
    bench.queue({.psn = 4, .immediate = 2});
    bench.queue({.psn = 1, .immediate = 0});
    EXPECT_EQ(delivered(bench.commit({.psn = 2, .immediate = 1})), Values{});

    const Results results = bench.commit(last(0));
    const auto& completions = results.completions;
    EXPECT_EQ(delivered(results), (Values{value_of(1), value_of(2)}));
    EXPECT_EQ(each(completions, &Completion::length), (Values{length_of(1), length_of(2)}));
    EXPECT_EQ(each(completions, &Completion::index), (Values{0, 1}));
    EXPECT_EQ(each(completions, &Completion::cq), Values(2, cq_of(kDefaultQp)));
    EXPECT_EQ(where(completions, &Completion::solicited), Values{0});
    EXPECT_EQ(where(completions, &Completion::flushed), Values{});
    EXPECT_EQ(only(results.acks).finished, 3U);
    EXPECT_EQ(delivered(bench.commit({3})), Values{value_of(4)});
  }
}

TEST(ReorderBuffer, AnArOnALastPacketIsNoImmediate) {
  Bench bench;
  bench.commit({.psn = 1, .ends_message = true, .ar = true});
  const Results results = bench.commit({.psn = 0, .ar = true});
  EXPECT_EQ(delivered(results), Values{});
  EXPECT_EQ(only(results.acks).finished, 1U);
}

TEST(ReorderBuffer, ALongRunOfImmediatesWaitsForRoom) {
  Bench bench{{}, kNoStalls};
  for (std::uint32_t psn = 1; psn < 128; ++psn) bench.queue({.psn = psn, .immediate = psn});
  bench.drain();
  bench.queue({.psn = 0, .immediate = 0});
  bench.wait(40);
  bench.withhold_room(true);
  const std::size_t before = bench.so_far().completions.size();
  bench.wait(500);
  EXPECT_LE(bench.so_far().completions.size(), before + 8);

  bench.withhold_room(false);
  EXPECT_EQ(delivered(bench.drain()), sequence(value_of(0), 128));
}

TEST(ReorderBuffer, CompletionsCarryTheCurrentEpoch) {
  Bench bench;
  EXPECT_FALSE(only(bench.commit({.psn = 0, .immediate = 0}).completions).epoch);
  bench.fence();
  EXPECT_TRUE(only(bench.commit({.psn = 1, .immediate = 1}).completions).epoch);
}

// ---- Failures ----

void expect_nak(const Results& results, Nak nak, HardwareEventKind kind, std::uint32_t psn,
                std::uint32_t finished) {
  const Ack ack = only(results.acks);
  EXPECT_EQ(ack.failure, nak);
  EXPECT_EQ((Values{ack.expected, ack.finished, ack.can_wait}), (Values{psn, finished, false}));
  EXPECT_EQ(only(results.alerts), kind);
  EXPECT_TRUE(results.arrivals.empty());
}

TEST(ReorderBuffer, AnImmediateThatFindsNoReceiveFailsTheQp) {
  Bench bench{{.receives = 2}};
  for (std::uint32_t psn = 1; psn < 4; ++psn) bench.queue({.psn = psn, .immediate = psn - 1});
  bench.drain();
  const Results results = bench.commit({0});
  EXPECT_EQ(delivered(results), (Values{value_of(1), value_of(2)}));
  expect_nak(results, Nak::kOperationError, HardwareEventKind::kOperationError, 3, 2);
}

TEST(ReorderBuffer, AReceiveNeedOnlyBePostedByTheTimeOfDelivery) {
  Bench bench{{.receives = 0}};
  bench.commit({.psn = 1, .immediate = 0});
  bench.post_receives(1);
  EXPECT_EQ(delivered(bench.commit({0})), Values{value_of(1)});
}

TEST(ReorderBuffer, RqmsnsThatDoNotFollowThePsnsAreAnInvalidRequest) {
  Bench bench;
  bench.commit({.psn = 0, .immediate = 0});
  bench.commit({.psn = 2, .immediate = 1});
  const Results results = bench.commit({.psn = 1, .immediate = 2});
  EXPECT_EQ(delivered(results), Values{});
  expect_nak(results, Nak::kInvalidRequest, HardwareEventKind::kInvalidRequest, 1, 1);
}

TEST(ReorderBuffer, AFaultAtTheHeadFailsTheQpWhichThenRecordsNothing) {
  Bench bench;
  bench.commit(last(0));
  expect_nak(bench.commit(faulty(1, Nak::kAccessError)), Nak::kAccessError,
             HardwareEventKind::kAccessError, 1, 1);
  for (const Packet& packet : {last(1), last(2), duplicate(0), faulty(1, Nak::kAccessError)}) {
    EXPECT_EQ(outputs(bench.commit(packet)), 0U);
  }
  EXPECT_EQ(bench.expected(), 1U);
}

TEST(ReorderBuffer, TheLowestFaultIsNakedOnceAllBeforeItHasArrived) {
  Bench bench;
  bench.queue(faulty(50, Nak::kOperationError));
  bench.queue(faulty(40, Nak::kInvalidRequest));
  bench.queue(faulty(41, Nak::kAccessError));
  EXPECT_EQ(outputs(bench.drain()), 0U);
  bench.commit_all(sequence(2, 37));
  bench.commit({.psn = 39, .immediate = 0});
  EXPECT_EQ(only(bench.commit(last(0)).acks).failure, Nak::kNone);

  const Results results = bench.commit({1});
  EXPECT_EQ(delivered(results), Values{value_of(39)});
  expect_nak(results, Nak::kInvalidRequest, HardwareEventKind::kInvalidRequest, 40, 2);
}

TEST(ReorderBuffer, AStoppedQpRecordsNothingAndAFlushReturnsEveryReceive) {
  Bench bench{{.receives = 4}};
  bench.commit({.psn = 0, .immediate = 0});
  bench.commit({.psn = 2, .immediate = 1});
  bench.stop(false);
  EXPECT_EQ(outputs(bench.commit({1})), 0U);

  bench.stop(true);
  const Results results = bench.commit({.kind = Kind::kNothing});
  EXPECT_EQ(each(results.completions, &Completion::index), (Values{1, 2, 3}));
  EXPECT_EQ(where(results.completions, &Completion::flushed), (Values{0, 1, 2}));
  EXPECT_EQ(delivered(results), Values(3, 0));
  EXPECT_EQ(outputs(results), 3U);

  bench.post_receives(1);
  EXPECT_EQ(only(bench.commit({.kind = Kind::kNothing}).completions).index, 4U);
}

TEST(ReorderBuffer, AQpThatIsResetForgetsItsFaultsAndThePeersNumbering) {
  Bench bench;
  for (std::uint32_t life = 0; life < 2; ++life) {
    bench.connect(kDefaultQp, {.peers_first_rqmsn = 1000 * life});
    EXPECT_EQ(only(bench.commit({.psn = 0, .immediate = 0}).completions).index, 0U);
    EXPECT_EQ(only(bench.commit({5}).arrivals).ooo_count, 1U);
    bench.commit(faulty(3 + life, Nak::kAccessError));
    bench.commit_all(sequence(2, 1 + life));
    expect_nak(bench.commit({1}), Nak::kAccessError, HardwareEventKind::kAccessError, 3 + life, 1);
  }
}

// ---- Rate and spacing ----

TEST(ReorderBuffer, TakesAPacketInEachCycleAndOneInSixForAQp) {
  for (const std::uint32_t qps : {1, 6}) {
    Bench bench{{}, kNoStalls};
    for (std::uint32_t qp = 0; qp < qps; ++qp) bench.connect(qp);
    for (std::uint32_t i = 0; i < 101 * qps; ++i) {
      bench.use(i % qps);
      bench.queue(last(i / qps));
    }
    const auto arrivals = bench.drain().arrivals;
    ASSERT_EQ(arrivals.size(), 101 * qps);
    EXPECT_LE(arrivals[100UL * qps].cycle - arrivals[0].cycle, 600U);
  }
}

TEST(ReorderBuffer, AssertsThatNoPsnIsCommittedTwice) {
  for (const std::uint32_t psn : {0, 7}) {
    Bench bench;
    bench.commit({psn});
    EXPECT_TRUE(trips("CommitsOnce", [&] { bench.commit({psn}); }));
  }
}

TEST(ReorderBuffer, AssertsThatItIsHeldWhileAQpIsLoaded) {
  Bench bench{{}, kNoStalls};
  bench.never_hold();
  for (std::uint32_t psn = 0; psn < 20; ++psn) bench.queue({psn});
  EXPECT_TRUE(trips("InitFindsItFrozen", [&] { bench.connect(6); }));
}

// ---- Random traffic ----

/// A sender whose packets arrive in any order, and the responder of sections 6.3 and 7.5.
class Flow {
 public:
  /// Each answer is a row of numbers, so that a difference prints well.
  struct Answers {
    std::vector<Values> arrivals, acks;
    Values delivered;
  };

  void send_one(Bench& bench) {
    while (packets_.size() < expected_ + 128) append(bench);
    const std::uint32_t psn = expected_ + bench.random(0, bench.one_in(4) ? 127 : 3);
    Packet packet = packets_[psn];
    if (arrived_[psn]) packet.kind = Kind::kDuplicate;
    bench.queue(packet);
    receive(packet);
  }

  Answers answers;

 private:
  void append(Bench& bench) {
    Packet packet{.psn = static_cast<std::uint32_t>(packets_.size()),
                  .ends_message = bench.one_in(6),
                  .ar = bench.one_in(8)};
    if (packet.ends_message && bench.one_in(2)) packet.immediate = immediates_++;
    packets_.push_back(packet);
    arrived_.push_back(false);
  }

  void receive(const Packet& packet) {
    const std::uint32_t was_expected = expected_;
    const std::uint32_t was_finished = finished_;
    bool passed_ar = false;
    if (packet.kind == Kind::kData) ++held_;
    arrived_[packet.psn] = true;
    for (; expected_ < arrived_.size() && arrived_[expected_]; ++expected_, --held_) {
      const Packet& passed = packets_[expected_];
      passed_ar = passed_ar || passed.ar || (passed.ends_message && passed.psn != packet.psn);
      if (passed.ends_message) ++finished_;
      if (passed.immediate) answers.delivered.push_back(value_of(passed.psn));
    }
    const bool urgent = finished_ != was_finished || packet.kind == Kind::kDuplicate;
    answers.arrivals.push_back(
        {packet.psn, expected_, held_, expected_ != was_expected, passed_ar});
    if (urgent || passed_ar) answers.acks.push_back({expected_, finished_, !urgent});
  }

  std::vector<Packet> packets_;
  std::vector<bool> arrived_;
  std::uint32_t immediates_ = 0, expected_ = 0, finished_ = 0, held_ = 0;
};

TEST(ReorderBuffer, RandomArrivalsOfManyQpsAreAnsweredAsTheModelDoes) {
  for (const std::uint32_t qps : {1, 3, 12}) {
    Bench bench{{}, {.seed = qps}};
    std::vector<Flow> flows(qps);
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      bench.connect(qp, {.first_psn = kPsnMask - bench.random(0, 200),
                         .mpr = bench.random(1, 2),
                         .peers_first_rqmsn = bench.random(0, kMsnMask)});
    }

    for (int burst = 0; burst < 50; ++burst) {
      for (int i = 0; i < 100; ++i) {
        bench.use(bench.random(0, qps - 1));
        flows[bench.qp()].send_one(bench);
      }
      if (bench.one_in(2)) bench.connect(kQps - 1);  // Holds the others for a while.

      const Results results = bench.drain();
      std::vector<Flow::Answers> answers(qps);
      for (const Arrival& a : results.arrivals) {
        answers.at(a.qp).arrivals.push_back({a.psn, a.expected, a.ooo_count, a.moved, a.passed_ar});
      }
      for (const Ack& ack : results.acks) {
        answers.at(ack.qp).acks.push_back({ack.expected, ack.finished, ack.can_wait});
      }
      for (const Completion& c : results.completions) answers.at(c.qp).delivered.push_back(c.value);
      for (std::uint32_t qp = 0; qp < qps; ++qp) {
        const Flow::Answers expected = std::exchange(flows[qp].answers, {});
        ASSERT_EQ(answers[qp].arrivals, expected.arrivals);
        ASSERT_EQ(answers[qp].acks, expected.acks);
        ASSERT_EQ(answers[qp].delivered, expected.delivered);
      }
    }
  }
}

}  // namespace
}  // namespace mrc::test::reorder_buffer
