// Random losses on many QPs, against a model of the rules.
#include "tests/rtl/requester/recovery/recovery_bench.hpp"

namespace mrc::test::recovery {
namespace {

/// The rules for NACKs, overtaken packets, timers and the window, for a QP that never stalls.
class Flow {
 public:
  Flow(const Settings& settings, std::uint32_t units) : settings_{settings}, units_{units} {}

  void send(Bench& bench, std::uint32_t now) {
    const std::uint32_t room = unacked_ + 128 - bench.next_psn();
    for (std::uint32_t i = std::min(room, bench.random(1, 12)); i > 0; --i) {
      packets_.push_back({.sent_at = now});
      bench.send(1, {.units = units_});
    }
  }

  /// The oldest packet arrives, and some others.
  void receive(Bench& bench) {
    Values arrivals;
    for (std::uint32_t psn = unacked_; psn < packets_.size(); ++psn) {
      if (packets_[psn].arrived || (psn != unacked_ && !bench.one_in(6))) continue;
      packets_[psn].arrived = true;
      arrivals.push_back(psn);
      highest_ = std::max(highest_, psn);
    }
    while (unacked_ < packets_.size() && packets_[unacked_].arrived) ++unacked_;
    bench.sack(arrivals);
    bench.ack(unacked_);
  }

  Values nack(std::uint32_t psn, std::uint32_t now) {
    Packet& packet = packets_[psn];
    if (packet.arrived || packet.waits) return {};
    const auto others = std::ranges::count(packets_, false, &Packet::arrived) - 1;
    packet = {.sent_at = now, .resent = true, .waits = others * 256 * units_ > settings_.cwnd};
    return packet.waits ? Values{} : Values{psn};
  }

  Values scan(std::uint32_t now) {
    Values resent;
    std::uint32_t covered = 0;
    for (std::uint32_t psn = unacked_; psn < packets_.size(); ++psn) {
      Packet& packet = packets_[psn];
      if (packet.arrived) continue;
      covered += 256 * units_;
      if (covered > settings_.cwnd && psn != unacked_) break;

      const std::uint32_t age = now - packet.sent_at;
      const std::uint32_t doublings =
          std::max(packet.timeouts, settings_.linear) - settings_.linear;
      const bool timed_out = !packet.waits && age > 8U << (settings_.timeout + doublings);
      const bool overtaken = !packet.resent && psn < highest_ && age > settings_.fast_loss;
      if (timed_out || overtaken || packet.waits) {
        packet = {now, timed_out ? packet.timeouts + 1 : 0, true};
        resent.push_back(psn);
      } else if (!packet.resent) {
        break;
      }
    }
    return resent;
  }

 private:
  struct Packet {
    std::uint32_t sent_at, timeouts;
    bool resent, waits, arrived;
  };

  Settings settings_;
  std::uint32_t units_;  // Of each packet.
  std::vector<Packet> packets_;
  std::uint32_t unacked_ = 0;
  std::uint32_t highest_ = 0;
};

TEST(Recovery, RandomLossesOfManyQpsAreResentByTheRules) {
  constexpr std::uint32_t kFlows = 8;
  Bench bench;
  std::vector<Flow> flows;
  for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
    const Settings settings{.first_psn = kPsnMask - bench.random(0, 300),
                            .mpr = bench.random(1, 2),
                            .cwnd = kPacketBytes * bench.random(1, 40),
                            .timeout = bench.random(3, 5),
                            .linear = bench.random(0, 2),
                            .fast_loss = bench.random(20, 100)};
    bench.connect(qp, settings);
    flows.emplace_back(settings, bench.random(5, 16));
  }
  const auto expect_resent = [&](const std::vector<Values>& expected) {
    if (bench.one_in(4)) bench.connect(kQps - 1);  // Holds the others for a while.
    std::vector<Values> resent(kFlows);
    const Actions actions = bench.drain();
    for (const Resend& resend : actions.resends) resent.at(resend.qp).push_back(resend.psn);
    for (std::uint32_t qp = 0; qp < kFlows; ++qp) ASSERT_EQ(resent[qp], expected[qp]) << qp;
  };

  for (std::uint32_t now = 0; now < 3000; now += bench.random(0, 60)) {
    bench.at(now);
    for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
      bench.use(qp);
      flows[qp].send(bench, now);
      flows[qp].receive(bench);
    }
    std::vector<Values> expected(kFlows);
    for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
      bench.use(qp);
      const std::uint32_t psn = bench.next_psn() - bench.random(1, std::min(bench.next_psn(), 20U));
      bench.queue(bench.trim_of(psn));
      expected[qp] = flows[qp].nack(psn, now);
    }
    ASSERT_NO_FATAL_FAILURE(expect_resent(expected)) << "NACKs at " << now;

    for (std::uint32_t qp = 0; qp < kFlows; ++qp) {
      bench.use(qp);
      bench.queue_scan();
      expected[qp] = flows[qp].scan(now);
    }
    ASSERT_NO_FATAL_FAILURE(expect_resent(expected)) << "scans at " << now;
  }
}

}  // namespace
}  // namespace mrc::test::recovery
