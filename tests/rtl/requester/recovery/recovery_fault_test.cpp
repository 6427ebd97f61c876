// Which request fails after a NAK, a fatal NACK or a local fault.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

Refusal nak(std::uint32_t psn, std::uint32_t finished) {
  return {.psn = psn, .status = Status::kRemoteAccessError, .nak = true, .finished = finished};
}

TEST(Recovery, ANakCoversEarlierPacketsOnlyIfItsMsnCountsExactlyThem) {
  Bench bench;
  bench.send(5);
  bench.sack({0});
  for (const std::uint32_t finished : {2, 3, 4}) {
    const Actions actions = bench.refuse(nak(3, finished));
    const Fault fault = only(actions.faults);
    EXPECT_EQ(fault.status, Status::kRemoteAccessError);
    EXPECT_EQ((Values{fault.msn.value_or(kNever), fault.acknowledged.value_or(kNever)}),
              (Values{3, finished == 3 ? 3U : 1U}));
    EXPECT_EQ(actions.resent.size() + actions.stale, 0U);
  }
}

TEST(Recovery, ANakOfASackedPacketFailsTheOldestRequestAfterThoseThatItCovers) {
  Bench bench;
  bench.send(5);
  bench.sack({0, 1, 2});
  const Fault fault = only(bench.refuse(nak(1, 0)).faults);
  EXPECT_FALSE(fault.msn);
  EXPECT_EQ(fault.acknowledged.value_or(kNever), 1U);
}

TEST(Recovery, AFatalRefusalCountsOnlyForAPsnOfThisConnection) {
  Bench bench;
  bench.send(5);
  bench.ack(2);
  Values naks;
  Values unexpected_events;
  for (const std::uint32_t psn : sequence(-1U, 8)) {
    if (!bench.refuse(nak(psn, 0)).faults.empty()) naks.push_back(psn);
    for (const Fault& fault : bench.refuse({psn, Status::kRemoteOperationError}).faults) {
      EXPECT_TRUE(fault.status == Status::kRemoteOperationError && !fault.msn &&
                  !fault.acknowledged);
      unexpected_events.push_back(psn);
    }
  }
  EXPECT_EQ(naks, (Values{2, 3, 4}));
  // A failed QP answers a probe with the PSN that it expects, which may not have been sent.
  EXPECT_EQ(unexpected_events, sequence(0, 6));
}

TEST(Recovery, AfterALocalFaultOnlyEarlierMessagesAreResent) {
  Bench bench{{.timeout = 3}};
  bench.send(4);
  bench.set(&Peer::fault_msn, 2U);
  EXPECT_EQ(bench.trim(2).resent, Values{});
  const Actions actions = bench.scan(65);
  EXPECT_EQ(actions.resent, (Values{0, 1}));
  EXPECT_TRUE(actions.faults.empty());
}

TEST(Recovery, ALocalFaultWaitsOneTimeoutForTheAckOfEarlierMessages) {
  for (const Values& sacked : {Values{0}, Values{0, 1}}) {
    Bench bench{{.timeout = 3}};
    bench.send(1);
    bench.send(1, {.partial = true});
    bench.set(&Peer::fault_msn, 1U);
    bench.sack(sacked);
    EXPECT_EQ(bench.time_of(&Actions::faults, 0, 100), 65U);
    const Fault fault = only(bench.latest().faults);
    EXPECT_EQ(fault.status, Status::kLocalProtectionError);
    EXPECT_EQ(fault.msn.value_or(kNever), 1U);
  }
}

TEST(Recovery, ALocalFaultsWaitStartsWhenItsPacketHasLeftTheLane) {
  Bench bench{{.timeout = 3}};
  bench.send(1);
  bench.hold();
  bench.trim(0);
  bench.set(&Peer::fault_msn, 0U);
  EXPECT_TRUE(bench.scan(1000).faults.empty());
  bench.release();
  EXPECT_TRUE(bench.refuse(bench.trim_of(0)).faults.empty());
  EXPECT_EQ(bench.time_of(&Actions::faults, 1000, 1100), 1065U);
}

TEST(Recovery, AHaltedOrDisabledQpIsLeftAlone) {
  for (const bool halted : {false, true}) {
    Bench bench{{.timeout = 3, .reorder = 10, .give_up = 10}};
    bench.send(2);
    bench.set_paths(0, 0, 1);
    bench.scan(0);
    if (halted) {
      bench.set(&Peer::halted, true);
    } else {
      bench.disable();
    }
    bench.queue(bench.trim_of(1));
    bench.queue(nak(0, 0));
    const Actions actions = bench.scan(1000);
    EXPECT_EQ(actions.resent.size() + actions.faults.size() + actions.probes.size() +
                  actions.tended.size() + actions.kept.size(),
              0U);
  }
}

}  // namespace
}  // namespace mrc::test::recovery
