#include "tests/rtl/requester/ack_tracker_bench.hpp"

namespace mrc::test::ack_tracker {
namespace {

using Statuses = std::vector<Status>;
using enum layout::CompletionStatus;

Values msns(const Results& results) { return each(results.completions, &Completion::msn); }

Statuses statuses(const Results& results) {
  Statuses all;
  for (const Completion& completion : results.completions) all.push_back(completion.status);
  return all;
}

TEST(Completer, CompletesARequestOnceATransportAckCoversItsLastPsn) {
  Bench bench;
  bench.send({3}, 4);
  EXPECT_EQ(msns(bench.sack({12})), Values{});
  EXPECT_EQ(msns(bench.ack(2)), Values{});

  const Completion first = only(bench.ack(3).completions);
  EXPECT_EQ((Values{first.qp, first.cq, first.msn}),
            (Values{kDefaultQp, Bench::cq_of(kDefaultQp), 0}));
  EXPECT_EQ(first.status, kSuccess);
  EXPECT_EQ(msns(bench.ack(11)), (Values{1, 2}));
  EXPECT_EQ(msns(bench.ack(12)), Values{3});
  EXPECT_EQ(msns(bench.ack(12)), Values{});
}

TEST(Completer, ARequestThatIsPartlySentWaitsThoughAllOfThatIsAcknowledged) {
  Bench bench;
  bench.send({});
  bench.send({.packets = 5, .ends = false});
  EXPECT_EQ(msns(bench.ack(6)), Values{0});
  EXPECT_EQ(msns(bench.ack(6)), Values{});
  bench.send({});
  EXPECT_EQ(msns(bench.ack(7)), Values{1});
}

TEST(Completer, CountsEveryRequestButReportsOnlySignalledOnes) {
  Bench bench;
  bench.send({.immediate = true, .signalled = false}, 2);
  bench.send({.signalled = true});
  bench.send({.signalled = false});
  EXPECT_EQ(msns(bench.ack(4)), Values{2});
  EXPECT_EQ(bench.completed(), (Values{4, 2}));
}

TEST(Completer, CompletesWholeWindowsOfRequests) {
  for (const std::uint32_t mpr : {1, 32}) {
    Bench bench{{.mpr = mpr}};
    for (const std::uint32_t first : {0U, 128 * mpr}) {
      bench.send({}, 128 * mpr);
      EXPECT_EQ(msns(bench.ack(first + 128 * mpr)), sequence(first, 128 * mpr));
    }
  }
}

TEST(Completer, WakesTheSegmenterForEachImmediateAndForEvery32Requests) {
  Bench bench;
  bench.send({}, 4);
  bench.send({.immediate = true});
  bench.send({}, 96);
  bench.ack(4);
  EXPECT_EQ(bench.ack(5).completion_wakes, 1U);
  for (const std::uint32_t undone : {37, 69, 101}) {
    EXPECT_GE(bench.ack(undone).completion_wakes, 1U);
  }
}

TEST(Completer, CompletionsCarryTheCurrentEpoch) {
  Bench bench;
  bench.send({}, 2);
  EXPECT_FALSE(only(bench.ack(1).completions).epoch);
  bench.fence();
  EXPECT_TRUE(only(bench.ack(2).completions).epoch);
}

TEST(Completer, ALocalFaultLetsEarlierRequestsSucceedAndThenAlertsOnce) {
  Bench bench;
  bench.send({}, 2);
  bench.send({.signalled = false}, 2);
  bench.post(1);
  EXPECT_EQ(bench.fault({.msn = 2, .status = kLocalLengthError}).alerts, Values{});
  EXPECT_EQ(bench.ack(1).alerts, Values{});

  const Results acked = bench.ack(2);
  EXPECT_EQ(statuses(acked), Statuses{kSuccess});
  EXPECT_EQ(acked.alerts, Values{kDefaultQp});
  const Results again = bench.ack(2);
  EXPECT_EQ(again.alerts.size() + again.completions.size(), 0U);

  const Results flushed = bench.stop(true);
  EXPECT_EQ(msns(flushed), (Values{2, 3, 4}));
  EXPECT_EQ(statuses(flushed), (Statuses{kLocalLengthError, kFlushed, kFlushed}));
  EXPECT_EQ(flushed.alerts, Values{});
}

TEST(Completer, AFaultOfTheLastRequestAlertsAsSoonAsTheOthersSucceed) {
  Bench bench;
  bench.send({});
  bench.send({.ends = false});
  bench.fault({.msn = 1});
  EXPECT_EQ(bench.ack(1).alerts, Values{kDefaultQp});
}

TEST(Completer, ANakFailsItsRequestAndFlushesEarlierOnesThatItDoesNotCover) {
  Bench bench;
  bench.send({2}, 4);
  const Results naked =
      bench.fault({.msn = 2, .status = kRemoteAccessError, .halt = true, .nak_psn = 3});
  EXPECT_EQ(statuses(naked), Statuses{kSuccess});
  EXPECT_EQ(naked.alerts, Values{kDefaultQp});
  EXPECT_EQ(statuses(bench.stop(true)), (Statuses{kFlushed, kRemoteAccessError, kFlushed}));
}

TEST(Completer, AFaultWithNoNameFailsTheOldestRequestThatHasNoAck) {
  Bench bench;
  bench.send({}, 3);
  bench.ack(1);
  EXPECT_EQ(bench.fault({.status = kRetryExceeded, .halt = true}).alerts, Values{kDefaultQp});
  EXPECT_EQ(statuses(bench.stop(true)), (Statuses{kRetryExceeded, kFlushed}));
}

TEST(Completer, AFlushCompletesWhatWasAcknowledgedAndFlushesAllThatIsEverPosted) {
  Bench bench;
  bench.send({}, 3);
  bench.drain();
  bench.withhold_completions(true);
  bench.queue_ack(2);
  bench.wait(200);
  EXPECT_EQ(bench.completed(), (Values{0, 0}));
  bench.withhold_completions(false);
  EXPECT_EQ(statuses(bench.stop(true)), (Statuses{kSuccess, kSuccess, kFlushed}));

  bench.post(2);
  const Results later = bench.drain();
  EXPECT_EQ(msns(later), (Values{3, 4}));
  EXPECT_EQ(statuses(later), Statuses(2, kFlushed));
}

TEST(Completer, AQpThatIsResetAfterAFailureCompletesAndFailsAfresh) {
  Bench bench;
  for (int life = 0; life < 2; ++life) {
    bench.connect(kDefaultQp);
    bench.send({.immediate = true}, 2);
    EXPECT_EQ(statuses(bench.ack(1)), Statuses{kSuccess});
    EXPECT_EQ(bench.completed(), (Values{1, 1}));
    EXPECT_EQ(bench.fault({.status = kRetryExceeded, .halt = true}).alerts, Values{kDefaultQp});
    EXPECT_EQ(msns(bench.stop(false)), Values{});
    EXPECT_EQ(statuses(bench.stop(true)), Statuses{kRetryExceeded});
  }
}

TEST(Completer, CompletesARequestInEverySecondCycleOrSooner) {
  for (const std::uint32_t qps : {1, 2, 16}) {
    Bench bench{{}, kNoStalls};
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      bench.connect(qp);
      bench.send({}, 100);
    }
    for (std::uint32_t qp = 0; qp < qps; ++qp) {
      bench.use(qp);
      bench.queue_ack(100);
    }
    const auto completions = bench.drain().completions;
    ASSERT_EQ(completions.size(), 100 * qps);
    EXPECT_LE(completions[90UL * qps].cycle - completions[10UL * qps].cycle,
              80 * std::max(qps, 2U));
  }
}

TEST(Completer, ARunOfRequestsStopsAtTheFirstThatHasNoAckAndCountsItsImmediates) {
  for (const Stimulus& stimulus : {kNoStalls, Stimulus{}}) {
    Bench bench{{.mpr = 32}, stimulus};
    Values ends;  // The packets, and the immediates, up to the end of each request.
    Values immediates{0};
    for (std::uint32_t i = 0, packets = 0; i < 600; ++i) {
      const std::uint32_t length = bench.one_in(3) ? bench.random(2, 12) : 1;
      const bool immediate = bench.one_in(2);
      bench.send({.packets = length, .immediate = immediate});
      ends.push_back(packets += length);
      immediates.push_back(immediates.back() + (immediate ? 1 : 0));
    }
    for (std::uint32_t undone = 0, done = 0; done < ends.size();) {
      undone = std::min(undone + bench.random(1, 40), ends.back());
      const std::uint32_t before = done;
      while (done < ends.size() && ends[done] <= undone) ++done;
      ASSERT_EQ(msns(bench.ack(undone)), sequence(before, done - before));
      ASSERT_EQ(bench.completed(), (Values{done, immediates[done]}));
    }
  }
}

TEST(Completer, ALongRunOfOneQpLetsAnotherIn) {
  Bench bench{{}, kNoStalls};
  for (const std::uint32_t qp : {0, 1, 2}) {
    bench.connect(qp);
    bench.send({}, qp < 2 ? 100 : 1);
  }
  for (const std::uint32_t qp : {0, 1, 2}) {
    bench.use(qp);
    bench.queue_ack(qp < 2 ? 100 : 1);
  }
  const Values qps = each(bench.drain().completions, &Completion::qp);
  EXPECT_LT(std::find(qps.begin(), qps.end(), 2) - qps.begin(), 30);
}

}  // namespace
}  // namespace mrc::test::ack_tracker
