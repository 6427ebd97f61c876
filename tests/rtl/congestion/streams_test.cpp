// Long streams of events. The bench compares each with the model; these tests make sure that the
// streams reach every branch.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <vector>

#include "tests/rtl/congestion/bench.hpp"

namespace mrc::test::nscc {
namespace {

std::vector<Profile> profiles() {
  std::vector<Profile> all{Profile::defaults(100, 9.352), Profile::defaults(800, 10),
                           Profile::defaults(800, 40), Profile::defaults(1, 200, 1116)};
  Profile without_quick_adapt = all[0];
  without_quick_adapt.disable_qa = true;
  without_quick_adapt.gamma = 1;
  without_quick_adapt.max_jump = 0.125;
  Profile gentle = Profile::defaults(25, 17, 2140);
  gentle.gamma = 0.25;
  gentle.max_jump = 0.875;
  gentle.qa_gate = 0;
  gentle.ceiling_slope += 0.4375;
  Profile extreme = all[2];  // It overflows its batch, and its ceiling soon falls to one packet.
  extreme.fair = 0xF'FFFF;
  extreme.batch_bytes = 0xFF'0000;
  extreme.batch_period *= 50;
  extreme.ceiling_slope *= 3;
  all.insert(all.end(), {without_quick_adapt, gentle, extreme});
  return all;
}

// Events of one QP, in moods that last long enough to move the average and to start fast increase.
class RandomQp {
 public:
  RandomQp(unsigned qp, const Profile& profile, std::mt19937& random)
      : qp_{qp}, profile_{profile}, random_{&random}, now_{below(1U << 16U)} {}

  Event next() {
    if (one_in(120)) mood_ = kMoods.at(below(kMoods.size()));
    now_ += one_in(300) ? below(1U << 20U) : below(profile_.base_rtt * mood_.gap);
    total_ += one_in(700) ? below(1U << 23U) : below(profile_.max_window / 256 * mood_.bytes + 2);

    // Fields that do not apply to the kind are filled too, and must be ignored.
    Event event{.qp = qp_, .now = now_};
    if (below(100) < mood_.lost_percent) event.kind = one_in(4) ? Kind::kLoss : Kind::kTrim;
    event.in_flight = below(profile_.max_window * 1.2);
    event.size = 1 + below(profile_.packet);
    event.rcvd_total = total_ - (one_in(30) ? below(200) : 0);
    event.rtt =
        static_cast<std::uint32_t>(profile_.base_rtt) + below(profile_.target * mood_.delay);
    if (one_in(400)) event.rtt = below(1U << 16U);
    if (one_in(400)) event.rtt = below(profile_.base_rtt);
    event.rtt_valid = !one_in(20);
    event.full_packet = !one_in(4);
    event.marked = below(100) < mood_.marked_percent;
    event.penalty = below(100) < mood_.penalty_percent ? below(128) : 0;
    event.restore = one_in(10);
    return event;
  }

 private:
  struct Mood {
    double delay, gap, bytes;  // The most, in targets, base RTTs and ceilings.
    unsigned marked_percent, lost_percent, penalty_percent;
  };
  static constexpr std::array<Mood, 7> kMoods{{{0.005, 0.2, 0.2, 0, 3, 0},
                                               {1.2, 0.1, 0.05, 20, 1, 0},
                                               {3, 0.2, 0.1, 70, 2, 0},
                                               {10, 0.5, 0.1, 95, 0, 1},
                                               {6, 0.5, 0.01, 50, 0, 0},
                                               {2, 0.3, 0.02, 60, 50, 0},
                                               {4, 0.3, 0.1, 50, 5, 40}}};

  std::uint32_t below(double limit) {
    return static_cast<std::uint32_t>(static_cast<double>((*random_)()) * 0x1p-32 * limit);
  }
  bool one_in(unsigned count) { return below(count) == 0; }

  unsigned qp_;
  Profile profile_;
  std::mt19937* random_;
  Ticks now_;
  Mood mood_ = kMoods[0];
  std::uint32_t total_ = 0;
};

class RandomStream : public testing::TestWithParam<int> {};

TEST_P(RandomStream, MatchesTheModelInEveryBranch) {
  constexpr unsigned kQps = 16;
  Bench bench{GetParam()};
  std::mt19937 random(GetParam());
  const std::vector<Profile> all = profiles();
  for (unsigned i = 0; i < 16; ++i) bench.write_profile(i, all[i % all.size()]);

  std::map<unsigned, RandomQp> qps;
  const auto start = [&](unsigned qp) {
    const unsigned index = random() % 16;
    const Profile& profile = all[index % all.size()];
    const auto spread = static_cast<std::uint32_t>(2 * profile.max_window);
    bench.start_qp(
        qp, index,
        static_cast<std::uint32_t>(profile.packet) + static_cast<std::uint32_t>(random() % spread),
        random() % 10 != 0);
    qps.insert_or_assign(qp, RandomQp{qp, profile, random});
  };
  for (unsigned qp = 0; qp < kQps; ++qp) start(qp);

  unsigned qp = 0;
  for (int i = 0; i < 60'000; ++i) {
    if (random() % 2 == 0) qp = random() % kQps;
    if (random() % 600 == 0) start(qp);
    if (random() % 4 == 0) bench.wait(static_cast<int>(random() % 20));
    ASSERT_LE(bench.offer(qps.at(qp).next()), 10);
  }
  bench.drain();

  for (const char* branch : {"advance saturated",
                             "average below target",
                             "base RTT lowered",
                             "batch by size",
                             "batch by time",
                             "batch saturated",
                             "ceiling",
                             "ceiling of one packet",
                             "decrease",
                             "decreased too recently",
                             "deepest decrease",
                             "delay on target",
                             "fair increase",
                             "fast increase",
                             "fast increase ended by a mark",
                             "fast increase ended by delay",
                             "floor",
                             "goodput above the gate",
                             "in flight beyond the window",
                             "increase withheld",
                             "loss",
                             "marked but early",
                             "no RTT",
                             "nothing to restore",
                             "one slow path",
                             "overtaken SACK",
                             "period lost to an idle spell",
                             "period without alarm",
                             "proportional increase",
                             "quick adapt after a trim",
                             "quick adapt disabled",
                             "quick adapt on delay",
                             "short packet's RTT ignored",
                             "sitting out",
                             "total wrapped",
                             "trim",
                             "trim left to quick adapt",
                             "trim with room unused",
                             "window restored",
                             "window saved"}) {
    EXPECT_TRUE(bench.coverage().contains(branch)) << branch;
  }
}

INSTANTIATE_TEST_SUITE_P(Nscc, RandomStream, testing::Values(1, 2, 3, 4));

// Senders that always have data share one link, whose queue marks from 20% to 80% of a BDP and
// trims beyond it.
class Bottleneck {
 public:
  Bottleneck(Bench& bench, const Profile& profile, unsigned senders)
      : bench_{&bench},
        profile_{profile},
        packet_ticks_{profile.packet * 1.5 / profile.ceiling_slope},
        senders_(senders) {
    bench.write_profile(0, profile);
    for (unsigned qp = 0; qp < senders; ++qp) bench.start_qp(qp, 0, 0xFF'FFFF);
    for (unsigned qp = 0; qp < senders; ++qp) send(qp);
  }

  /// Returns each sender's share of what the link could have carried in so many base RTTs.
  std::vector<double> run(double round_trips) {
    const double ticks = round_trips * profile_.base_rtt;
    std::vector<double> shares(senders_.size());
    for (const double end = now_ + ticks; now_ < end;) {
      auto reply = replies_.extract(replies_.begin());
      now_ = reply.key();
      Event& event = reply.mapped();
      Sender& sender = senders_[event.qp];
      sender.in_flight -= event.size;
      if (event.kind == Kind::kAck) {
        sender.received += event.size;
        shares[event.qp] += packet_ticks_ / ticks;
      }
      event.now = static_cast<Ticks>(now_);
      event.in_flight = sender.in_flight;
      event.rcvd_total = static_cast<std::uint32_t>((sender.received + 255) / 256);
      bench_->apply(event);
      send(event.qp);
    }
    return shares;
  }

 private:
  struct Sender {
    std::uint32_t in_flight = 0;
    std::uint64_t received = 0;
  };

  void send(unsigned qp) {
    while (senders_[qp].in_flight < bench_->window(qp)) {
      const double queued = std::max(0.0, free_at_ - now_);
      const double fill = queued / profile_.base_rtt;
      Event reply{.qp = qp, .size = static_cast<std::uint32_t>(profile_.packet)};
      senders_[qp].in_flight += reply.size;
      if (fill > 1) {
        reply.kind = Kind::kTrim;
        replies_.emplace(now_ + profile_.base_rtt, reply);
        continue;
      }
      free_at_ = now_ + queued + packet_ticks_;
      reply.rtt = static_cast<std::uint32_t>(profile_.base_rtt + queued);
      reply.marked = static_cast<double>(random_()) * 0x1p-32 < (fill - 0.2) / 0.6;
      replies_.emplace(now_ + profile_.base_rtt + queued, reply);
    }
  }

  Bench* bench_;
  Profile profile_;
  double packet_ticks_;
  std::vector<Sender> senders_;
  std::multimap<double, Event> replies_;
  std::mt19937 random_{1};
  double now_ = 64'000;  // The time soon wraps.
  double free_at_ = 0;
};

void expect_incasts_to_fill_the_link(const Profile& profile) {
  for (const unsigned senders : {1U, 4U, 12U}) {
    Bench bench;
    Bottleneck link{bench, profile, senders};
    link.run(60);
    double used = 0;
    for (const double share : link.run(60)) {
      EXPECT_GT(share, 0.25 / senders) << senders << " senders";
      used += share;
    }
    EXPECT_GT(used, 0.98) << senders << " senders";

    // The queue holds one BDP and the wire another.
    double windows = 0;
    for (unsigned qp = 0; qp < senders; ++qp) windows += bench.window(qp);
    EXPECT_LT(windows, 2 * profile.max_window / 1.5) << senders << " senders";
  }
}

TEST(ClosedLoop, At1G) { expect_incasts_to_fill_the_link(Profile::defaults(1, 200, 1116)); }

TEST(ClosedLoop, At100G) { expect_incasts_to_fill_the_link(Profile::defaults(100, 9.352)); }

TEST(ClosedLoop, At800G) { expect_incasts_to_fill_the_link(Profile::defaults(800, 10)); }

}  // namespace
}  // namespace mrc::test::nscc
