// What a requester does while its cumulative PSN stands still: it probes, backs off and gives up.
#include <set>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Stall : public Conformance {
 protected:
  Stall() {
    receives_ = 0;
    connection_.fast_loss = 2 * period();
    connection_.reorder = period() / 4;
  }

  Seen send_one(std::size_t size = 8) {
    post(request(size));
    return only(settle().writes);
  }

  /// Runs until the NIC has sent a packet of this kind.
  Seen await(std::vector<Seen> Traffic::*kind, Time limit) {
    for (const Time end = bench_->now() + limit; bench_->now() < end;) {
      const Traffic traffic = bench_->run_for(std::max(period_ / 16, limit / 256));
      if (!(traffic.*kind).empty()) return (traffic.*kind).front();
    }
    throw std::runtime_error{"the NIC sent no such packet"};
  }

  /// The oldest request fails this long after `since`, give or take the timers' coarse steps.
  void expect_to_give_up(Time since, std::uint64_t id = 0) {
    const Time wait = to_time(connection_.give_up);
    bench_->run_for(since + wait - period_ / 4 - bench_->now());
    EXPECT_THAT(completions(), IsEmpty());
    bench_->run_for(wait / 14 + period_);
    EXPECT_THAT(completions(), ElementsAre(Done{id, CompletionStatus::kRetryExceeded}));
    EXPECT_TRUE(failed_with(EventKind::kSendFailed));
  }

  /// NACKs every copy at once, after a stall of so many periods. `wait_in` gives how long each must
  /// be held, from the length of the stall.
  void expect_copies_to_wait(std::size_t size, Time periods,
                             const std::function<Time(Time)>& wait_in) {
    connection_.reorder = std::chrono::nanoseconds{0};
    connect();
    const Seen first = send_one(size);
    bench_->run_for(periods * period_);
    Seen copy = only(exchange(peer_.nack(first, NackReason::kTrimmedLastHop)).writes);
    for (int round = 0; round < 3; ++round) {
      send(peer_.nack(copy, NackReason::kTrimmedLastHop));
      const Seen next = await(&Traffic::writes, 2 * (copy.time - first.time));
      const Time wait = wait_in(next.time - first.time);
      EXPECT_GE(next.time - copy.time, wait - period_ / 4) << round;
      EXPECT_LE(next.time - copy.time, wait + wait / 6 + period_) << round;
      copy = next;
    }
  }

  const Time period_ = to_time(period());
};

TEST_P(Stall, ProbesThinOutWithItsLengthAndTryEveryPlane) {
  connect();
  const Seen lost = send_one();
  const Traffic traffic = bench_->run_for(200 * period_);
  EXPECT_THAT(traffic.writes, IsEmpty());
  const std::vector<Seen>& probes = traffic.others;
  ASSERT_GE(probes.size(), 12U);
  EXPECT_LE(std::abs(probes[0].time - lost.time - 2 * period_), period_ / 4);

  const auto planes = static_cast<std::uint32_t>(network_.ports.size());
  std::set<std::uint32_t> entropies;
  for (std::size_t index = 1; index < probes.size(); ++index) {
    const Time stall = probes[index].time - lost.time;
    const Time gap = probes[index].time - probes[index - 1].time;
    const Time due = std::max(period_, stall / 4);
    EXPECT_GE(gap, due - period_ / 8) << index;
    EXPECT_LE(gap, due + stall / 14 + period_ / 8) << index;
    EXPECT_EQ(probes[index].port, (lost.port + 1 + index) % planes) << index;
    entropies.insert(probes[index].entropy());
  }
  EXPECT_GE(entropies.size(), kUplinks);
}

TEST_P(Stall, ProgressStartsItsProbesAfresh) {
  connect();
  const Seen first = send_one();
  bench_->run_for(100 * period_);
  const Seen second = send_one();
  send(peer_.sack(first, first.bth.psn));
  const std::vector<Seen> probes =
      bench_->run_for(second.time + 5 * period_ - bench_->now()).others;
  EXPECT_THAT(probes, SizeIs(testing::AllOf(testing::Ge(3), testing::Le(4))));
}

TEST_P(Stall, ALostResendGoesAgainOnlyForAProbeThatWentAfterIt) {
  connect();
  const Seen second = only(exchange(peer_.nack(send_one(), NackReason::kTrimmed)).writes);
  const Seen probe = await(&Traffic::others, 4 * period_);
  EXPECT_GE(probe.time - second.time, 2 * period_ - period_ / 8);

  const Packet answer = peer_.sack(probe, nic_psn(-1));
  EXPECT_EQ(only(exchange(answer).writes).bth.psn, nic_psn(0));
  send(answer);
  EXPECT_THAT(bench_->run_for(8 * period_).writes, IsEmpty());
  EXPECT_EQ(nic_->counter("resend_fast"), 1);
}

TEST_P(Stall, AProbeStillCountsAfterTimestampsHaveWrappedManyTimes) {
  connect();
  exchange(peer_.nack(send_one(), NackReason::kTrimmed));
  bench_->run_for(50 * kMillisecond);
  for (;;) {
    const Traffic traffic = bench_->run_for(kMillisecond);
    ASSERT_THAT(traffic.writes, IsEmpty());
    if (traffic.others.empty()) continue;
    EXPECT_THAT(exchange(peer_.sack(traffic.others.front(), nic_psn(-1))).writes, SizeIs(1));
    break;
  }
}

TEST_P(Stall, WithNoTailProbesALongTimerDoesNotHoldUpALostPacket) {
  connection_.reorder = std::chrono::nanoseconds{0};
  connect();
  send_one();
  EXPECT_THAT(bench_->run_for(7 * period_), IsEmpty());
  const Seen probe = await(&Traffic::others, 5 * period_);
  EXPECT_THAT(exchange(peer_.sack(probe, nic_psn(-1))).writes, SizeIs(1));
}

TEST_P(Stall, AProbeThatMetNoQueueNeedNotWaitForALongFastLossTime) {
  connection_.calm = period();
  connection_.fast_loss = 100 * period();
  for (const bool quick : {true, false}) {
    connect();
    const Seen lost = send_one();
    const Seen probe = await(&Traffic::others, 5 * period_);
    EXPECT_GE(probe.time - lost.time, 4 * period_ - period_ / 8);
    if (!quick) bench_->run_for(period_);
    send(peer_.sack(probe, nic_psn(-1)));
    EXPECT_THAT(bench_->run_for(period_).writes, SizeIs(quick ? 1 : 0));
  }
}

TEST_P(Stall, ASmallPacketThatIsTrimmedAgainWaitsForHalfOfIt) {
  expect_copies_to_wait(8, 3, [](Time stall) { return stall / 2; });
}

TEST_P(Stall, ButForNoLongerThanEightFastLossTimes) {
  expect_copies_to_wait(8, 40, [&](Time /*stall*/) { return 8 * (2 * period_); });
}

TEST_P(Stall, UntilAnEighthOfItIsLonger) {
  expect_copies_to_wait(8, 192, [](Time stall) { return stall / 8; });
}

TEST_P(Stall, ALargeOneWaitsForAnEighth) {
  connection_.mtu = 2048;
  expect_copies_to_wait(1200, 32, [](Time stall) { return stall / 8; });
}

TEST_P(Stall, NoPacketWaitsForLongerThan128FastLossTimes) {
  connection_.reorder = std::chrono::nanoseconds{0};
  connection_.fast_loss = period() / 8;
  connect();
  const Seen first = send_one();
  bench_->run_for(1000 * period_);
  const Seen second = only(exchange(peer_.nack(first, NackReason::kTrimmed)).writes);
  send(peer_.nack(second, NackReason::kTrimmed));
  const Time wait = await(&Traffic::writes, 20 * period_).time - second.time;
  EXPECT_GE(wait, 16 * period_ - period_ / 8);
}

TEST_P(Stall, SilenceEndsItOnTimeAndIdleTimeDoesNotCount) {
  connection_.give_up = 20 * period();
  connect();
  send_one();
  exchange(peer_.ack(nic_psn(0), 1));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
  bench_->run_for(100 * period_);
  expect_to_give_up(send_one().time, 1);
}

TEST_P(Stall, ProbesGoOnOftenEnoughToFindAPeerThatIsBackJustInTime) {
  connection_.give_up = 320 * period();
  connect();
  const Seen lost = send_one();
  bench_->run_for(lost.time + 240 * period_ - bench_->now());
  const std::vector<Seen> probes = bench_->run_for(72 * period_).others;
  EXPECT_THAT(probes, SizeIs(testing::AllOf(testing::Ge(3), testing::Le(7))));
}

TEST_P(Stall, AnyAnswerStartsTheSilenceAgain) {
  connection_.give_up = 20 * period();
  for (int kind = 0; kind < 5; ++kind) {
    SCOPED_TRACE(kind);
    connect();
    const Seen arrived = send_one();
    send_one();
    exchange(peer_.ack(nic_psn(0), 1));
    EXPECT_THAT(completions(), ElementsAre(Done{0}));
    const Seen probe = bench_->run_for(10 * period_).others.at(0);
    const std::array answers{peer_.sack(arrived, nic_psn(0)), peer_.ack(nic_psn(0), 1),
                             peer_.nack(arrived, NackReason::kTrimmed),
                             peer_.nack(arrived, NackReason::kNoBuffer),
                             peer_.sack(probe, nic_psn(0))};
    const Time answered = bench_->now();
    send(answers.at(kind));
    expect_to_give_up(answered, 1);
  }
}

TEST_P(Stall, AnswersMeantForAnotherConnectionDoNot) {
  connection_.give_up = 20 * period();
  connect();
  const Seen lost = send_one();
  const Seen probe = bench_->run_for(10 * period_).others.at(0);
  Seen other = lost;
  other.bth.psn = nic_psn(7);
  for (const Packet& packet :
       {peer_.sack(other, nic_psn(7)), peer_.sack(probe, nic_psn(-9)), peer_.ack(nic_psn(-9), 1),
        peer_.nack(other, NackReason::kTrimmed), peer_.nack(other, NackReason::kBeyondWindow)}) {
    send(packet);
  }
  expect_to_give_up(lost.time);
}

TEST_P(Stall, TimeForWhichTheNicHoldsAPacketBackIsNoSilence) {
  connection_.reorder = std::chrono::nanoseconds{0};
  connection_.give_up = 3 * period();
  connect();
  const Seen first = send_one();
  for (Seen copy = first; bench_->now() - first.time < 20 * period_;) {
    send(peer_.nack(copy, NackReason::kTrimmed));
    copy = await(&Traffic::writes, 24 * period_);
  }
  EXPECT_THAT(completions(), IsEmpty());
}

TEST_P(Stall, APeerThatOnlyEverAnswersProbesIsGivenUpToo) {
  connection_.fast_loss = period() / 2;
  connection_.reorder = period() / 8;
  connection_.give_up = 64 * period();
  connect();
  send_one();
  std::vector<Time> copies;
  while (copies.size() < 31) {
    const Traffic traffic = bench_->run_for(period_ / 4);
    ASSERT_THAT(completions(), IsEmpty());
    for (const Seen& copy : traffic.writes) copies.push_back(copy.time);
    for (const Seen& probe : traffic.others) send(peer_.sack(probe, nic_psn(-1)));
  }
  const Time limit = to_time(connection_.give_up);
  while (completions().empty()) {
    ASSERT_LT(bench_->now() - copies.back(), limit + limit / 8);
    for (const Seen& probe : bench_->run_for(period_).others) send(peer_.sack(probe, nic_psn(-1)));
  }
  EXPECT_GE(bench_->now() - copies.back(), limit - limit / 8);
  EXPECT_TRUE(failed_with(EventKind::kSendFailed));
}

MRC_CONFORMANCE_SUITE(Stall);

class LongStall : public Stall {
 protected:
  LongStall() {
    connection_.reorder = std::chrono::nanoseconds{0};
    connection_.timeout = std::chrono::seconds{17};
  }
};

TEST_P(LongStall, ALimitMayBeLongerThanTheClockCounts) {
  connection_.give_up = std::chrono::seconds{600};
  connect();
  expect_to_give_up(send_one().time);
}

TEST_P(LongStall, AProgramMayAskForNoLimit) {
  connection_.give_up = mrc::Connection::kNever;
  connect();
  send_one();
  bench_->run_for(30 * kSecond);
  exchange(peer_.ack(nic_psn(0), 1));
  EXPECT_THAT(completions(), ElementsAre(Done{0}));
}

INSTANTIATE_TEST_SUITE_P(Profiles, LongStall, testing::Values("2x1g"),
                         [](const auto& profile) { return std::string{profile.param}; });

}  // namespace
}  // namespace mrc::sim::wire
