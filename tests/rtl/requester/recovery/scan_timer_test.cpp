// When a QP's timers are looked at, beside a thousand others: docs/concepts/reliability.md.
#include <Vscan_timer_bench.h>

#include <algorithm>
#include <array>

#include "mrc/layout/registers.hpp"
#include "tests/support/rtl_bench.hpp"

namespace mrc::test::scan_timer {
namespace {

constexpr std::uint32_t kAllQps = 1024;
constexpr std::uint32_t kTickCycles = 32;  // At 250 MHz.
constexpr std::uint32_t kUnit = 8 * kTickCycles;
constexpr std::uint32_t kScanCycles = 10;
constexpr std::uint32_t kCalm = 8 * kUnit;
constexpr std::uint32_t kRoundTrip = 7 * kUnit;
constexpr std::uint32_t kRound = kAllQps * kScanCycles;

/// Plays the segmenter, the ACK tracker and recovery. Times are in cycles.
class Bench final : public RtlBench<Vscan_timer_bench> {
 public:
  struct Qp {
    std::uint32_t next = 0xFF'FFFE, unacked = next, highest = next, undone = next;
    bool partial = false, calm = true;
    bool healthy = false;  // Each packet is acknowledged after a round trip, and another follows.
    Values scans;
  };

  Bench() : RtlBench{kNoStalls} {
    auto& pins = rtl();
    pins.clear_i = pins.configure_i = 0;
    reset();
    for (pins.index_i = 0; pins.index_i < kAllQps; ++pins.index_i) pulse(pins.clear_i);
  }

  Qp& connect(std::uint32_t qp, std::uint32_t calm = kCalm) {
    rtl().index_i = qp;
    rtl().loss_settings_i = layout::LossSettings{.calm_ticks = calm / kTickCycles}.pack();
    pulse(rtl().configure_i);
    sends_.push_back({qp, false});
    report(qp);
    return qps_.at(qp);
  }

  void send(std::uint32_t qp) { sends_.push_back({qp, true}); }
  /// Tells the block what the QP's peer has acknowledged.
  void report(std::uint32_t qp) { reports_.push_back(qp); }

  /// Starts a packet on each of the first `count` QPs but one.
  void crowd(std::uint32_t count, std::uint32_t but, bool healthy) {
    for (std::uint32_t qp = 0; qp < count; ++qp) {
      if (qp == but) continue;
      connect(qp).healthy = healthy;
      send(qp);
      wait(1);
    }
  }

  /// When the QP is scanned in the next `cycles`, counting from now.
  Values scans_of(std::uint32_t qp, std::uint32_t cycles) {
    const std::uint32_t start = cycle();
    qps_.at(qp).scans.clear();
    wait(cycles);
    Values scans = qps_.at(qp).scans;
    for (std::uint32_t& scan : scans) scan -= start;
    return scans;
  }

  bool asleep() { return rtl().idle_o != 0 && rtl().deadline_valid_o == 0; }
  void acknowledge_all() {
    for (std::uint32_t qp = 0; qp < kAllQps; ++qp) acknowledge(qp);
  }

 private:
  void acknowledge(std::uint32_t qp) {
    Qp& state = qps_.at(qp);
    state.unacked = state.highest = state.undone = state.next;
    report(qp);
  }

  void drive() override {
    auto& pins = rtl();
    pins.time_i = 0xFFFF'FF00 + cycle() / kTickCycles;
    if (!answers_.empty() && answers_.front().first <= cycle()) {
      acknowledge(answers_.front().second);
      send(answers_.front().second);
      answers_.pop_front();
    }

    pins.sent_i = !sends_.empty() && pins.room_o != 0;
    if (pins.sent_i != 0) {
      const auto [qp, allocates] = sends_.front();
      sends_.pop_front();
      Qp& state = qps_.at(qp);
      if (allocates) ++state.next;
      if (allocates && state.healthy) answers_.emplace_back(cycle() + kRoundTrip, qp);
      pins.sent_qp_i = qp;
      pins.allocation_i = allocates;
      pins.next_psn_i = state.next;
      pins.partial_i = state.partial;
    }

    pins.acked_i = !reports_.empty();
    if (pins.acked_i != 0) {
      pins.acked_qp_i = reports_.front();
      const Qp& state = qps_.at(reports_.front());
      reports_.pop_front();
      pins.unacked_psn_i = state.unacked;
      pins.highest_psn_i = state.highest;
      pins.undone_psn_i = state.undone;
      pins.calm_i = state.calm;
    }

    pins.keep_qp_i = scanned_;
    pins.keep_i = busy_for_ == 1 && qps_.at(scanned_).undone != qps_.at(scanned_).next;
    pins.ready_i = busy_for_ == 0;
  }

  void sample() override {
    if (busy_for_ != 0) {
      --busy_for_;
    } else if (rtl().valid_o != 0) {
      require(rtl().idle_o == 0, "it is not idle while it offers a QP");
      scanned_ = rtl().qp_o;
      qps_.at(scanned_).scans.push_back(cycle());
      busy_for_ = kScanCycles - 1;
    }
  }

  std::array<Qp, kAllQps> qps_{};
  std::deque<std::pair<std::uint32_t, bool>> sends_;             // A QP, and whether it allocates.
  std::deque<std::pair<std::uint32_t, std::uint32_t>> answers_;  // A time and a QP.
  std::deque<std::uint32_t> reports_;
  std::uint32_t scanned_ = 0;
  std::uint32_t busy_for_ = 0;
};

/// The longest that something which falls due from `from` to `to` waits for its scan.
std::uint32_t longest_delay(const Values& scans, std::uint32_t from, std::uint32_t to) {
  std::uint32_t longest = 0;
  for (const std::uint32_t scan : scans) {
    if (scan < from || from > to) continue;
    longest = std::max(longest, scan - from);
    from = scan;
  }
  return from <= to ? ~0U : longest;
}

/// How many of the scans come before this time.
std::ptrdiff_t scans_before(const Values& scans, std::uint32_t time) {
  return std::ranges::lower_bound(scans, time) - scans.begin();
}

TEST(ScanTimer, ALostPacketsDelayDoesNotGrowWithTheHealthyQpsBesideIt) {
  for (const auto& [others, victim] :
       {std::pair{0U, 7U}, {17U, 0U}, {100U, 1021U}, {500U, 514U}, {kAllQps, 1023U}}) {
    Bench bench;
    bench.crowd(others, victim, true);
    bench.connect(victim);
    bench.wait(3 * kRoundTrip);
    bench.send(victim);
    const Values scans = bench.scans_of(victim, 140 * kUnit);
    EXPECT_LE(longest_delay(scans, kCalm, 15 * kUnit), 3 * kUnit) << others;
    EXPECT_LE(longest_delay(scans, 16 * kUnit, 30 * kUnit), 4 * kUnit) << others;
    EXPECT_LE(longest_delay(scans, 64 * kUnit, 120 * kUnit), 10 * kUnit) << others;
  }
}

TEST(ScanTimer, NorWithThoseThatBackOffFromADeadPeer) {
  constexpr std::uint32_t kVictim = 600;
  Bench bench;
  bench.crowd(kAllQps, kVictim, false);
  bench.connect(kVictim);
  for (std::uint32_t i = 0; i < 50; ++i) {
    bench.report(kVictim);  // Without any activity, rounds would thin out.
    bench.wait(12 * kUnit);
  }
  bench.send(kVictim);
  EXPECT_LE(longest_delay(bench.scans_of(kVictim, 20 * kUnit), kCalm, 15 * kUnit), 3 * kUnit);
}

TEST(ScanTimer, TheWaitBeforeTheFirstScanSuitsWhatIsMissing) {
  constexpr std::uint32_t kVictim = 333;
  struct Case {
    std::uint32_t sacked;
    bool hole, calm;
    std::uint32_t calm_time, wait;
  };
  for (const Case& each : {Case{1, false, true, kCalm, kCalm},
                           {1, false, false, kCalm, 2 * kCalm},
                           {1, true, false, kCalm, kCalm / 4},
                           {3, false, false, kCalm, kCalm},
                           {1, true, true, 132 * kUnit, 31 * kUnit}}) {
    Bench bench;
    bench.crowd(kAllQps, kVictim, true);
    Bench::Qp& victim = bench.connect(kVictim, each.calm_time);
    for (int i = 0; i < 3; ++i) bench.send(kVictim);
    bench.wait(kRoundTrip);
    victim.unacked += each.sacked;
    victim.highest = victim.unacked + (each.hole ? 1 : 0);
    victim.calm = each.calm;
    bench.report(kVictim);
    const Values scans = bench.scans_of(kVictim, each.wait + 12 * kUnit);
    EXPECT_LE(scans_before(scans, each.wait), 1) << "only the round's, in " << each.wait;
    EXPECT_LE(longest_delay(scans, each.wait, each.wait + 4 * kUnit), 3 * kUnit + each.wait / 8);
  }
}

TEST(ScanTimer, HealthyQpsAndThoseThatAreOwedNothingGetOnlyTheRounds) {
  constexpr std::uint32_t kPaused = 40;
  Bench bench;
  bench.crowd(kAllQps, kPaused, true);
  Bench::Qp& paused = bench.connect(kPaused);
  paused.partial = true;
  bench.send(kPaused);
  bench.wait(kUnit);
  paused.unacked = paused.highest = paused.next;  // No ACK is due in the middle of a message.
  bench.report(kPaused);
  for (const std::uint32_t qp : {kPaused, 0U, 1023U}) {
    const Values scans = bench.scans_of(qp, 3 * kRound);
    EXPECT_TRUE(scans.size() == 2 || scans.size() == 3) << qp << ": " << scans.size();
  }
}

TEST(ScanTimer, AWaitingQpsScansThinOut) {
  constexpr std::uint32_t kVictim = 2;
  Bench bench;
  bench.crowd(kAllQps, kVictim, true);
  bench.connect(kVictim);
  bench.send(kVictim);
  const Values scans = bench.scans_of(kVictim, 258 * kUnit);
  const auto late = scans_before(scans, 258 * kUnit) - scans_before(scans, 130 * kUnit);
  EXPECT_GE(late, 8 + 2);
  EXPECT_LE(late, 8 + 5) << "eight as the wait doubles, and those of the rounds";
}

TEST(ScanTimer, OverdueQpsLeaveTheRoundEveryOtherScanAndThenItSleeps) {
  constexpr std::uint32_t kLongTimer = 9;
  Bench bench;
  bench.crowd(kAllQps, kLongTimer, false);
  bench.connect(kLongTimer, 127 * kUnit);
  bench.send(kLongTimer);
  EXPECT_FALSE(bench.scans_of(kLongTimer, 2 * kRound + 16 * kUnit).empty());

  bench.acknowledge_all();
  bench.wait(3 * kRound);
  EXPECT_TRUE(bench.asleep());
}

}  // namespace
}  // namespace mrc::test::scan_timer
