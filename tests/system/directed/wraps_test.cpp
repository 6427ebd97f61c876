// Counters that wrap, with a loss on either side of the wrap; and completions whose news is lost.
#include <map>

#include "sim/nic/rtl/nic_harness.hpp"
#include "sim/wire/packet.hpp"
#include "tests/system/directed/directed.hpp"

namespace mrc::sim::trial {
namespace {

using wire::Opcode;
using wire::Packet;

const Message kTwoPackets{.gather = {{300}}, .immediate = true};

using Wraps = Directed;
MRC_TRIAL_SUITE(Wraps);

TEST_P(Wraps, PsnMsnAndRqmsnTogetherWithEachNearbyPacketLost) {
  constexpr uint32_t kFirstPsn = wire::kPsnMask - 3;
  for (uint32_t lost = 0; lost < 8; ++lost) {
    PairPlan pair = pair_with(std::vector(4, kTwoPackets), 256);
    Direction& send = pair.ends[0].terms.send;
    send.first_psn = kFirstPsn;
    send.first_msn = send.first_rqmsn = 0xFFFE;
    plan_.successions.push_back({pair});
  }
  std::map<uint32_t, uint32_t> lost_by_qp;
  Tally tally = run([&](const Packet& packet) {
    if (!wire::is_write(packet.bth.opcode) || packet.bth.rtx) return true;
    const auto turn = static_cast<uint32_t>(lost_by_qp.size());
    const uint32_t lost = lost_by_qp.try_emplace(packet.bth.dqp, turn).first->second;
    return packet.bth.psn != ((kFirstPsn + lost) & wire::kPsnMask);
  });
  EXPECT_EQ(tally["messages delivered"], 8 * 4);
  EXPECT_GE(tally["resend_fast"] + tally["resend_timeout"], 8);
}

TEST_P(Wraps, TheSmallestRingsGoRoundManyTimesUnderLoss) {
  plan_.impairments.write_loss = plan_.impairments.control_loss = 0.05;
  plan_.hosts[0].cqs = plan_.hosts[1].cqs = std::vector(3, Polling::kOnInterrupt);
  for (const uint32_t depth : {1, 2, 3}) {
    PairPlan pair = pair_with(std::vector(40, Message{.gather = {{9}}, .immediate = true}), 256);
    pair.ends[0].terms.send.first_msn = pair.ends[0].terms.send.first_rqmsn = 0xFFEC;
    for (EndPlan& end : pair.ends) {
      end.send_depth = end.receive_depth = depth;
      end.send_cq = end.receive_cq = depth - 1;
    }
    plan_.successions.push_back({pair});
  }
  EXPECT_EQ(run()["messages delivered"], 3 * 40);
}

TEST_P(Wraps, TheMailboxIndices) {
  plan_.hosts.resize(1);
  Testbed bed{plan_};
  bed.boot();
  Nic& nic = bed.driver(0);
  CompletionQueue cq{nic, 1};
  QueuePair qp{bed.domain(0), cq, cq};
  // Both rings count modulo 256.
  for (uint32_t round = 0; round < 260; ++round) {
    bed.host(0).nic().set_links((1U << plan_.planes) - 2 + round % 2);
    ASSERT_EQ(qp.query().state, QpState::kInit);
    ASSERT_TRUE(nic.wait_for_event(std::chrono::microseconds{100}));
    const AsyncEvent expected{round % 2 == 0 ? EventKind::kPortDown : EventKind::kPortUp, 0};
    ASSERT_EQ(nic.next_async_event(), expected);
  }
}

TEST_P(Wraps, TheTimeBaseWhileATimerRuns) {
  constexpr Time kTimeout = 1024 * kNanosecond << 12;
  for (HostPlan& host : plan_.hosts) host.first_tick = 0U - kTimeout / NicHarness::kTick / 2;
  plan_.impairments.until = kTimeout;  // Makes the watchdog wait that long.
  PairPlan pair = pair_with({kTwoPackets}, 256);
  pair.ends[0].terms.timeout = std::chrono::nanoseconds{kTimeout / kNanosecond};
  pair.ends[0].terms.fast_loss = pair.ends[0].terms.timeout;  // No probe comes sooner.
  pair.ends[0].terms.reorder = std::chrono::nanoseconds{0};
  pair.ends[0].terms.blame = false;
  std::vector<uint16_t> stamps;
  deliver({pair}, [&](const Packet& packet) {
    if (packet.bth.opcode == Opcode::kWriteFirst) stamps.push_back(packet.timestamp.tx_timestamp);
    return !wire::is_write(packet.bth.opcode) || packet.bth.rtx;
  });
  ASSERT_EQ(stamps.size(), 2);
  EXPECT_GT(stamps[0], stamps[1]) << "the wrap was not between them";
  const Time waited = static_cast<uint16_t>(stamps[1] - stamps[0]) * NicHarness::kTick;
  EXPECT_GE(waited, kTimeout);
  EXPECT_LE(waited, kTimeout * 5 / 4);
}

using LostNews = Directed;
MRC_TRIAL_SUITE(LostNews);

// The scoreboard requires one receive completion for each message, and each byte written once.
TEST_P(LostNews, TheDataArrivesButItsAcksDoNot) {
  for (const bool sacks_too : {false, true}) {
    int acks = 0;
    Tally tally = deliver({pair_with(std::vector(3, kTwoPackets), 256)}, [&](const Packet& packet) {
      if (packet.bth.opcode == Opcode::kAck) return ++acks > 6;
      return packet.bth.opcode != Opcode::kSack || !sacks_too || acks > 6;
    });
    EXPECT_GT(tally["rx_duplicate"], 0);
  }
}

TEST_P(LostNews, OnlyTheLastAckOfUnsignalledWritesIsLost) {
  std::vector<Message> messages(5, {.gather = {{40}}, .signalled = false});
  bool lost = false;
  deliver({pair_with(messages, 256)}, [&](const Packet& packet) {
    return packet.bth.opcode != Opcode::kAck || packet.aeth.msn != 5 || std::exchange(lost, true);
  });
  EXPECT_TRUE(lost);
}

}  // namespace
}  // namespace mrc::sim::trial
