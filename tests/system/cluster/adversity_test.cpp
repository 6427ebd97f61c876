// Every byte arrives through congestion, loss, corruption and a slow host.
#include "tests/sim/run/scenario_runs.hpp"

namespace mrc::sim {
namespace {

using Adversity = OnProfile;
MRC_ON_EVERY_PROFILE(Adversity);

TEST_P(Adversity, IncastWithTrimming) {
  const Result result =
      deliver({"traffic.pattern=incast", "traffic.senders=15", packets_a_port(8)});

  EXPECT_GT(counter(result, "rx_trimmed"), 0);
  // Only the trimmed copy of a packet that has already arrived goes unanswered.
  EXPECT_LE(counter(result, "rx_trimmed") - counter(result, "tx_nack"),
            counter(result, "resend_fast") + counter(result, "resend_timeout"));
  EXPECT_EQ(counter(result, "resend_nack") + counter(result, "rx_nack_stale"),
            counter(result, "rx_nack"));
}

TEST_P(Adversity, IncastWithoutTrimming) {
  const Result result = deliver(
      {"traffic.pattern=incast", "traffic.senders=15", packets_a_port(8), "fabric.trimming=false"});

  EXPECT_EQ(counter(result, "rx_trimmed"), 0);
  EXPECT_GT(counter(result, "resend_fast") + counter(result, "resend_timeout"), 0);
}

TEST_P(Adversity, FivePerCentLoss) {
  const Result result = deliver({packets_a_port(100), "traffic.count=2", "traffic.immediate=true",
                                 "fault.kind=loss", "fault.rate=5%"});

  EXPECT_GT(counter(result, "resend_fast"), 0);
  // Resends are selective: going back N would take several times the packets.
  EXPECT_LT(counter(result, "tx_resent"), counter(result, "tx_data") / 6);
}

TEST_P(Adversity, Corruption) {
  const Result result = deliver({packets_a_port(100), "fault.kind=corrupt", "fault.rate=10%"});

  EXPECT_GT(counter(result, "rx_bad_icrc"), 0);
  EXPECT_EQ(counter(result, "rx_data"), 100 * ports());
}

TEST_P(Adversity, AHostTooSlowForTheWireDrawsNacks) {
  const Result result = deliver({"traffic.pattern=incast", "traffic.senders=4", "host.stall=0.9",
                                 packets_a_port(small() ? 6 : 24), "fabric.queue=1MiB"});

  EXPECT_GT(counter(result, "rx_no_buffer"), 0);
  EXPECT_GT(counter(result, "resend_nack"), 0);
}

TEST_P(Adversity, ADeadSpineIsSentRound) {
  const Result result = deliver({packets_a_port(32), "fault.kind=blackhole", "fault.spine=1"});
  EXPECT_GT(counter(result, "tx_resent"), 0);
}

TEST_P(Adversity, WithNoPathTheRetriesRunOut) {
  const Result result = run_scenario(scenario(
      {"traffic.size=100", "traffic.count=3", "transport.retries=9", "fault.kind=blackhole"}));

  EXPECT_EQ(result.flows.at(0).status, "IBV_WC_RETRY_EXC_ERR");
  EXPECT_TRUE(result.stuck.empty());
  EXPECT_TRUE(result.violations.empty());
}

TEST_P(Adversity, WithNoPathAndNoLimitTheRunEndsAsStuck) {
  const Result result = run_scenario(
      scenario({"traffic.size=100", "fault.kind=blackhole", "transport.give_up=never"}));

  EXPECT_FALSE(result.succeeded());
  EXPECT_FALSE(result.stuck.empty());
}

// The large profiles keep 12 bits of a slot's message numbers, and 24 of its offset in bytes.
using LongRuns = OnProfile;
MRC_ON_PROFILES(LongRuns, "8x100g");

TEST_P(LongRuns, ResendsFindTheirMessageAcrossEach4096) {
  const Result result = deliver({"traffic.size=64", "traffic.count=4500", "traffic.immediate=true",
                                 "fault.kind=loss", "fault.rate=10%"});
  EXPECT_GT(counter(result, "tx_resent"), 400);
}

TEST_P(LongRuns, ResendsFindTheirBytesAcrossEach16MiB) {
  const Result result = deliver({"traffic.size=34MiB", "fault.kind=loss", "fault.rate=3%"});
  EXPECT_GT(counter(result, "tx_resent"), 200);
}

}  // namespace
}  // namespace mrc::sim
