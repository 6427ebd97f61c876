// Objects end, and buses fail, at each stage of a transfer. The scoreboard requires that nothing
// is touched afterwards, and that what follows in the same table entries is unharmed.
#include <fmt/core.h>

#include "tests/system/directed/directed.hpp"

namespace mrc::sim::trial {
namespace {

class InFlight : public Directed {
 protected:
  static constexpr uint32_t kMoments = 4;

  InFlight() {
    plan_.impairments.duplication = 0.1;
    plan_.impairments.long_delay = 0.1;
    plan_.impairments.longest_delay = 10 * plan_.round_trip(256);
    for (HostPlan& host : plan_.hosts) host.dma_latency = 200 * plan_.profile.cycle();
  }

  /// Longer than a command takes to act.
  [[nodiscard]] PairPlan busy_pair() const {
    const uint32_t length = 20 * lane_bytes() + 1;
    PairPlan pair =
        pair_with(std::vector(24, Message{.gather = {{length}}, .immediate = true}), 256);
    pair.ends[0].send_depth = 8;
    return pair;
  }

  /// Returns how many messages the injected faults kept from being delivered.
  size_t strike_at_each_moment(Injection injection, bool reuses_qps = false) {
    Succession pairs;
    for (uint32_t moment = 0; moment <= kMoments; ++moment) {
      PairPlan& pair = pairs.emplace_back(busy_pair());
      pair.ends[0].terms.send.first_psn = moment * 0x30'0000;
      pair.ends[1].terms.send.first_psn = moment * 0x30'0000;
      pair.injection = moment < kMoments ? injection : Injection::kNone;
      for (EndPlan& end : pair.ends) {
        end.terms.give_up = std::chrono::nanoseconds{40 * plan_.round_trip(256) / kNanosecond};
      }
      pair.at = spoils_a_message(injection) ? 3 * moment : 0;
      pair.delay = moment * plan_.round_trip(256) / kMoments;
      pair.reuses_qps = reuses_qps;
    }
    plan_.successions = {pairs};
    tally_ = run();
    return 24 * pairs.size() - tally_["messages delivered"];
  }

  uint64_t ended_by(CompletionStatus status) {
    return tally_[fmt::format("streams ended by {}", name_of(status))];
  }

  Tally tally_;
};
MRC_TRIAL_SUITE(InFlight);

TEST_P(InFlight, TheSourceIsDeregistered) {
  strike_at_each_moment(Injection::kSourceDeregistered);
  EXPECT_EQ(ended_by(CompletionStatus::kLocalProtectionError), kMoments);
}

TEST_P(InFlight, TheTargetIsDeregistered) {
  EXPECT_GT(strike_at_each_moment(Injection::kTargetDeregistered), 0);
}

TEST_P(InFlight, EitherQpIsDestroyedAndItsEntryTakenAgain) {
  EXPECT_GT(strike_at_each_moment(Injection::kSenderDestroyed), 0);
  EXPECT_GT(strike_at_each_moment(Injection::kReceiverDestroyed), 0);
  EXPECT_GT(ended_by(CompletionStatus::kRetryExceeded), 0);
}

TEST_P(InFlight, EitherQpIsResetAndConnectedAgainUnderItsOldNumber) {
  EXPECT_GT(strike_at_each_moment(Injection::kSenderReset, true), 0);
  EXPECT_GT(strike_at_each_moment(Injection::kReceiverReset, true), 0);
}

TEST_P(InFlight, TheNicsAreReset) {
  plan_.successions = {{busy_pair()}};
  for (uint32_t moment = 1; moment <= 3; ++moment) {
    plan_.reset_at = moment * plan_.round_trip(256) / 2;
    Outcome outcome = run_plan(plan_);
    EXPECT_EQ(outcome.failure, "");
    EXPECT_EQ(outcome.tally["resets under traffic"], 1);
  }
}

// The application overwrites a source as soon as its request completes, however it ended.
TEST_P(InFlight, AFailedRequestsBufferIsNotReadAgain) {
  plan_.hosts[0].bus_stress = {.longest_pause = 300, .longest_run = 30};
  for (const Injection injection : {Injection::kBadLocalKey, Injection::kBadRemoteKey}) {
    EXPECT_GT(strike_at_each_moment(injection, true), 0);
  }
}

TEST_P(InFlight, ABusErrorReadingPayload) {
  strike_at_each_moment(Injection::kSourceBusError, true);
  EXPECT_EQ(ended_by(CompletionStatus::kLocalAccessError), kMoments);
}

TEST_P(InFlight, ABusErrorWritingPayload) {
  strike_at_each_moment(Injection::kTargetBusError, true);
  EXPECT_EQ(ended_by(CompletionStatus::kRemoteOperationError), kMoments);
}

TEST_P(InFlight, ABusErrorReadingTheSendRing) {
  strike_at_each_moment(Injection::kRingBusError);
  EXPECT_GT(ended_by(CompletionStatus::kLocalAccessError), 0);
}

}  // namespace
}  // namespace mrc::sim::trial
