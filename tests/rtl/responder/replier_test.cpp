#include "tests/rtl/responder/replier_bench.hpp"

namespace mrc::test::replier {
namespace {

constexpr std::uint32_t kPrompt = 16;  // Cycles within which a reply that need not wait is out.
constexpr std::uint32_t kDeferral = 256 * kAckDelay;

TEST(Replier, AnAckNamesTheLastPsnThatIsDoneAndANakTheFirstThatIsNot) {
  Bench bench;
  for (const std::uint32_t nak : {0, 1, 2, 3}) {
    bench.owe_ack({.plane = 3, .psn = 0, .nak = nak, .finished = 0xAB'CDEF, .rtx = true});
    const Reply reply = only(bench.drain());
    EXPECT_EQ((Values{reply.qp, reply.plane, reply.opcode, reply.msn, reply.rtx}),
              (Values{kDefaultQp, 3, kOpAck, 0xAB'CDEF, false}));
    EXPECT_EQ((Values{reply.syndrome, reply.psn}),
              (nak == 0 ? Values{0x1F, kPsnMask} : Values{0x60 + nak, 0}));
  }
  EXPECT_EQ(bench.counters(), (Values{0, 4, 0, 0, 0}));
}

TEST(Replier, ANackEchoesItsPacket) {
  Bench bench;
  bench.nack({.plane = 2,
              .psn = 77,
              .entropy = 0x1234'5678,
              .reason = 7,
              .timestamp = 999,
              .udp_length = 64,
              .rtx = true});
  const Reply reply = only(bench.drain());
  EXPECT_EQ((Values{reply.qp, reply.plane, reply.opcode, reply.psn, reply.nack_psn, reply.entropy,
                    reply.reason, reply.timestamp, reply.udp_length, reply.rtx}),
            (Values{kDefaultQp, 2, kOpNack, 77, 77, 0x1234'5678, 7, 999, 64, true}));
  EXPECT_EQ(bench.counters(), (Values{0, 0, 1, 0, 0}));
}

TEST(Replier, AFailedQpRepeatsItsNak) {
  Bench bench;
  bench.nack({.psn = 77, .nak = 2, .finished = 9, .rtx = true});
  const Reply reply = only(bench.drain());
  EXPECT_EQ((Values{reply.opcode, reply.psn, reply.syndrome, reply.msn, reply.rtx}),
            (Values{kOpAck, 77, 0x62, 9, false}));
  EXPECT_EQ(bench.counters(), (Values{0, 1, 0, 0, 0}));
}

TEST(Replier, EachReplyNamesTheUplinkInItsCausesSourcePort) {
  for (const bool swapped : {false, true}) {
    Bench bench{{.swap_entropy = swapped}};
    const Cause cause{.entropy = 0xFD23'FC56};
    bench.sack(cause);
    bench.nack(cause);
    bench.owe_ack(cause);
    EXPECT_EQ(each(bench.drain(), &Reply::uplink), Values(3, swapped ? 0x523 : 0x456));
  }
}

TEST(Replier, AnAckLeavesADeadLinkForTheNext) {
  Bench bench{{.links = 0b0100'0001}};
  bench.owe_ack({.plane = 3});
  EXPECT_EQ(only(bench.drain()).plane, 6U);
}

TEST(Replier, ASackThatFindsItsLaneFullIsDropped) {
  Bench bench{{.ready = 0b10}};
  for (const std::uint32_t plane : {0, 1, 2, 1}) bench.sack({.plane = plane, .psn = plane});
  EXPECT_EQ(each(bench.drain(), &Reply::psn), (Values{1, 1}));
  EXPECT_EQ(bench.counters(), (Values{2, 0, 0, 2, 0}));
}

TEST(Replier, ANackWaitsAQuarterOfTheAckDelayForItsLane) {
  for (const std::uint32_t full_for : {kAckDelay / 4, kAckDelay / 4 + 4}) {
    Bench bench;
    for (int i = 0; i < 2; ++i) {
      bench.set({.ready = 0});
      bench.nack({});
      bench.wait(full_for);
      bench.set({.quiet = 0});
      bench.settle();
    }
    EXPECT_EQ(bench.counters(),
              (full_for == kAckDelay / 4 ? Values{0, 0, 2, 0, 0} : Values{0, 0, 0, 0, 2}));
  }
}

TEST(Replier, NacksThatOverflowTheirQueueAreCounted) {
  Bench bench{{.ready = 0}};
  for (std::uint32_t psn = 0; psn <= kQueuedNacks; ++psn) bench.nack({.psn = psn});
  bench.set({});
  EXPECT_EQ(each(bench.drain(), &Reply::psn), sequence(0, kQueuedNacks));
  EXPECT_EQ(bench.counters(), (Values{0, 0, kQueuedNacks, 0, 1}));
}

TEST(Replier, AcksOutwaitAFullLaneAndMerge) {
  Bench bench{{.ready = 0}};
  for (std::uint32_t psn = 1; psn <= 50; ++psn) bench.owe_ack({.psn = psn});
  bench.wait(10 * kAckDelay);
  bench.set({});
  const auto replies = bench.drain();
  ASSERT_FALSE(replies.empty());
  EXPECT_LE(replies.size(), 2U);
  EXPECT_EQ(replies.back().psn, 49U);
}

TEST(Replier, AnAckLeavesABusyLaneToSacksForTheAckDelay) {
  Bench bench{{.quiet = 0b01}};
  for (const std::uint32_t plane : {0, 1, 1}) {
    const std::uint32_t due = bench.cycle() + plane * kAckDelay;
    bench.owe_ack({.plane = plane});
    const Reply reply = only(bench.drain());
    EXPECT_GE(reply.cycle, due);
    EXPECT_LE(reply.cycle, due + kPrompt);
  }
}

TEST(Replier, SacksGoFirstThenNacksThenProbesThenAcks) {
  Bench bench{{.ready = 0}};
  bench.owe_ack({});
  bench.wait(kPrompt);
  bench.nack({});
  bench.set({});
  bench.queue_probe();
  for (int i = 0; i < 3; ++i) bench.sack({});
  EXPECT_EQ(each(bench.drain(), &Reply::opcode),
            (Values{kOpSack, kOpSack, kOpSack, kOpNack, kOpProbe, kOpAck}));
}

TEST(Replier, AnAckThatFinishesNoMessageWaitsOnlyAmongNicsLikeThisOneThatAreSending) {
  for (const bool ack_first : {false, true}) {
    for (const bool sending : {false, true}) {
      for (const bool can_wait : {false, true}) {
        Bench bench{{.ack_first = ack_first, .sending = sending}};
        const std::uint32_t due =
            bench.cycle() + (ack_first && sending && can_wait ? kDeferral : 0);
        bench.owe_ack({.can_wait = can_wait});
        const Reply reply = only(bench.drain());
        EXPECT_GE(reply.cycle, due);
        EXPECT_LE(reply.cycle, due + kPrompt);
      }
    }
  }
}

TEST(Replier, DeferredAcksGoOneAtATimeUntilTheNicStopsSending) {
  Bench bench{{.ack_first = true, .sending = true}};
  for (std::uint32_t qp = 0; qp < 5; ++qp) bench.owe_ack({.qp = qp, .can_wait = true});
  bench.owe_ack({.qp = 9});
  bench.wait(2 * kDeferral + kPrompt);
  EXPECT_EQ(each(bench.collect(), &Reply::qp), (Values{9, 0, 1}));
  bench.set({.ack_first = true});
  bench.wait(3 * kPrompt);
  EXPECT_EQ(each(bench.collect(), &Reply::qp), (Values{2, 3, 4}));
}

TEST(Replier, AStreamOfPromptAcksDoesNotStarveADeferredOne) {
  Bench bench{{.quiet = 0, .ack_first = true}};
  for (std::uint32_t qp = 1; qp < 4; ++qp) bench.owe_ack({.qp = qp});
  bench.owe_ack({.qp = 0, .can_wait = true});
  const std::uint32_t due = bench.cycle() + kDeferral;
  while (bench.cycle() < due + 3 * kAckDelay) bench.owe_ack({.qp = 1 + bench.cycle() % 3});

  Values cycles;
  for (const Reply& reply : bench.collect()) {
    if (reply.qp == 0) cycles.push_back(reply.cycle);
  }
  EXPECT_GE(only(cycles), due);
}

TEST(Replier, AQpThatIsResetOwesNoAck) {
  for (const bool ack_first : {false, true}) {
    Bench bench{{.ready = 0, .ack_first = ack_first}};
    for (std::uint32_t qp = 0; qp < 3; ++qp) bench.owe_ack({.qp = qp});
    bench.reset_qp(1);
    bench.set({.ack_first = ack_first});
    EXPECT_EQ(each(bench.drain(), &Reply::qp), (Values{0, 2}));
  }
}

TEST(Replier, WhateverTheLanesDoEveryQpsLatestProgressIsAcknowledged) {
  Bench bench;
  Values owed(kQps, 0);
  std::uint32_t sacks = 0;
  std::uint32_t nacks = 0;
  for (int i = 0; i < 5000; ++i) {
    if (bench.one_in(10)) {
      bench.set({.ready = bench.random(0, 255),
                 .quiet = bench.random(0, 255),
                 .ack_first = true,
                 .sending = bench.one_in(2)});
    }
    const std::uint32_t qp = bench.random(0, kQps - 1);
    const std::uint32_t plane = bench.random(0, 7);
    if (bench.one_in(8)) {
      bench.owe_ack({.qp = qp, .plane = plane, .psn = ++owed[qp] + 1, .can_wait = bench.one_in(2)});
    } else if (bench.one_in(3)) {
      bench.sack({.plane = plane});
      ++sacks;
    } else if (bench.one_in(4)) {
      bench.nack({.plane = plane});
      ++nacks;
    } else {
      bench.wait(1);
    }
  }
  bench.set({});

  Values acknowledged(kQps, 0);
  for (const Reply& reply : bench.drain()) {
    if (reply.opcode != kOpAck) continue;
    ASSERT_GE(reply.psn, acknowledged.at(reply.qp));
    acknowledged[reply.qp] = reply.psn;
  }
  EXPECT_EQ(acknowledged, owed);
  const Values& counters = bench.counters();
  EXPECT_EQ((Values{counters[0] + counters[3], counters[2] + counters[4]}), (Values{sacks, nacks}));
}

}  // namespace
}  // namespace mrc::test::replier
