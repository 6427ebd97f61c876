// Losses at a message's tail, on a QP that has been losing packets: docs/concepts/reliability.md.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

constexpr Settings kTail{.mpr = 32, .fast_loss = 200, .reorder = 24, .calm = 64};
constexpr std::uint32_t kNearlyCalm = 56 + 1;
constexpr std::uint32_t kPastCalm = 64 + 1;
constexpr std::uint32_t kPastFastLoss = 200 + 1;

/// A calm QP, and a clock that moves on from one loss to the next.
class Tail {
 public:
  explicit Tail(const Settings& settings = kTail) : bench{settings} {
    bench.set(&Peer::calm, true);
  }

  /// Loses a packet, while another that left `lead` later arrives. Returns its age when resent.
  std::uint32_t lose(std::uint32_t lead, const Sending& sending = {}) {
    bench.at(now_ += 1000);
    const std::uint32_t psn = bench.next_psn();
    bench.send(1, sending);
    bench.at(now_ + lead);
    bench.send(1, sending);
    bench.sack({psn + 1});
    const std::uint32_t resent_at = bench.time_of(&Actions::resent, now_ + 30, now_ + 300);
    EXPECT_EQ(bench.latest().suspect, Values{path_of(psn)});
    bench.ack(psn + 2);
    return resent_at - now_;
  }

  void deliver(std::uint32_t packets) {
    for (; packets != 0; packets -= 4096) {
      bench.send(4096);
      bench.ack(bench.next_psn());
    }
  }

  Bench bench;

 private:
  std::uint32_t now_ = 0;
};

TEST(TailLoss, AfterOneLossASmallLeadAndARoundTripShowTheNext) {
  Tail tail;
  EXPECT_EQ(tail.lose(7), kPastFastLoss);
  EXPECT_EQ(tail.lose(7), kNearlyCalm);
  EXPECT_EQ(tail.lose(6), kPastCalm) << "a quarter of reorder is not enough";
  EXPECT_EQ(tail.lose(25), 30U);
}

TEST(TailLoss, TheRuleNeedsATailAndACalmFabric) {
  Tail tail;
  tail.lose(25);
  EXPECT_EQ(tail.lose(7, {.partial = true}), kPastFastLoss);
  tail.bench.set(&Peer::calm, false);
  EXPECT_EQ(tail.lose(7), kPastFastLoss);
}

TEST(TailLoss, ItIsOffWithReorder) {
  Settings settings = kTail;
  settings.reorder = 0;
  Tail tail{settings};
  tail.lose(7);
  EXPECT_EQ(tail.lose(7), kPastFastLoss);
}

TEST(TailLoss, APacketThatNothingOvertookIsProbedAndAResendIsNotGuessedAt) {
  Tail tail;
  tail.lose(25);
  Bench& bench = tail.bench;
  bench.at(2000);
  bench.send(2);
  const Actions unanswered = bench.scan(2000 + kPastCalm);
  EXPECT_EQ(unanswered.resent, Values{});
  EXPECT_FALSE(unanswered.probes.empty());

  bench.sack({3});
  EXPECT_EQ(bench.times_of(&Actions::resent, 2070, 2400), Values{2070});
}

TEST(TailLoss, CongestionAndADeadLinkDoNotMakeAQpEager) {
  Tail tail;
  tail.bench.send(1);
  tail.bench.send(1, {.dead_link = true});
  tail.bench.trim(0);
  EXPECT_EQ(tail.bench.scan(0).resent, Values{1});
  tail.bench.ack(2);
  tail.bench.set(&Peer::calm, false);
  tail.lose(25);
  tail.bench.set(&Peer::calm, true);
  EXPECT_EQ(tail.lose(7), kPastFastLoss);
}

TEST(TailLoss, ALossIsForgottenAndGuessesDoNotRenewIt) {
  Tail tail;
  tail.lose(25);
  tail.deliver(12288);
  EXPECT_EQ(tail.lose(7), kNearlyCalm);
  tail.deliver(8192);  // The QP's first PSN is at the very end of an era.
  EXPECT_EQ(tail.lose(7), kPastFastLoss);
}

TEST(TailLoss, ANewConnectionHasNoHistory) {
  Tail tail;
  tail.lose(25);
  tail.bench.connect(kDefaultQp, kTail);
  tail.bench.set(&Peer::calm, true);
  EXPECT_EQ(tail.lose(7), kPastFastLoss);
}

}  // namespace
}  // namespace mrc::test::recovery
