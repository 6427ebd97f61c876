// SACKs that come faster than NSCC takes them: docs/concepts/congestion.md.
#include <Vcongestion_bench.h>

#include <array>

#include "tests/support/engine_bench.hpp"

namespace mrc::test::merging {
namespace {

struct Sack {
  std::uint32_t qp = 0, count = 0, rtt = 0;
  bool marked = false;
  std::uint32_t penalty = 0;
  bool restore = false;

  bool operator==(const Sack&) const = default;
};

class Bench final : public EngineBench<Vcongestion_bench> {
 public:
  Bench() : EngineBench{Stimulus{}} {
    power_up();
    for (std::uint32_t qp = 0; qp < kQps; ++qp) connect(qp);
  }

  void connect(std::uint32_t qp) {
    use(qp);
    init_send(0);
    configure(layout::kQpsCongestionAddr, 0);
  }

  void give(const Sack& sack) { sacks_.push(sack); }

  /// Gives these while NSCC takes nothing. The first two get as far as its input.
  void give_stalled(const std::vector<Sack>& sacks) {
    stalled_ = true;
    for (const Sack& sack : sacks) {
      give(sack);
      wait_until([this] { return sacks_.empty(); });
      wait(4);
    }
  }

  std::vector<Sack> drain() {
    stalled_ = false;
    settle();
    return std::exchange(taken_, {});
  }

 private:
  [[nodiscard]] bool has_input() const override { return !sacks_.empty(); }

  void drive() override {
    auto& pins = rtl();
    pins.room_i = !stalled_;
    pins.valid_i = sacks_.offer(stalls(stall_));
    if (pins.valid_i == 0) return;
    const Sack& sack = sacks_.front();
    pins.qp_i = sack.qp;
    pins.count_i = sack.count;
    pins.rtt_i = sack.rtt;
    pins.marked_i = sack.marked;
    pins.penalty_i = sack.penalty;
    pins.restore_i = sack.restore;
  }

  void sample() override {
    const auto& pins = rtl();
    sacks_.advance(true);
    if (pins.valid_o == 0) return;
    require(pins.in_flight_o == pins.count_o + 1, "both counts are of one SACK");
    require(pins.rtt_valid_o == pins.rtt_o % 2 && pins.full_packet_o == pins.rtt_o / 2 % 2,
            "a round trip keeps its flags");
    taken_.push_back({pins.qp_o, pins.count_o, pins.rtt_o, pins.marked_o != 0, pins.penalty_o,
                      pins.restore_o != 0});
  }

  Source<Sack> sacks_;
  Stall stall_;
  bool stalled_ = false;
  std::vector<Sack> taken_;
};

TEST(SackMerging, TheNewestCountsHoldButNoMarkPenaltyOrRestoreIsLost) {
  Bench bench;
  const auto merged = [&](std::vector<Sack> sacks) {
    sacks.insert(sacks.begin(), {{.qp = 1}, {.qp = 2}});
    bench.give_stalled(sacks);
    const std::vector<Sack> taken = bench.drain();
    EXPECT_EQ(each(taken, &Sack::qp), (Values{1, 2, 7}));
    return taken.back();
  };
  EXPECT_EQ(merged({{7, 1, 10, true}, {7, 2, 21, false, 9}, {7, 3, 30}, {7, 4, 40}}),
            (Sack{7, 4, 10, true, 9}));
  EXPECT_EQ(merged({{7, 5, 50}, {7, 6, 61}}), (Sack{7, 6, 61}));
  EXPECT_EQ(merged({{7, 1, 10, true, 9}, {7, 2, 23, true, 0, true}, {7, 3, 30}}),
            (Sack{7, 3, 23, true, 0, true}));
  EXPECT_EQ(merged({{7, 1, 10, false, 0, true}, {7, 2, 20, false, 5}}), (Sack{7, 2, 20, false, 5}));
}

TEST(SackMerging, ANewConnectionHearsNothingOfTheLast) {
  Bench bench;
  for (const std::uint32_t qp : {1, 2, 3}) {
    bench.give_stalled({{.qp = 1}, {.qp = 2}, {.qp = 3}, {.qp = 4}});
    bench.connect(qp);
    Values others{1, 2, 3, 4};
    std::erase(others, qp);
    EXPECT_EQ(each(bench.drain(), &Sack::qp), others);
  }

  bench.give_stalled({{.qp = 1}, {.qp = 2}, {3, 1, 10, true, 9}});
  bench.connect(3);
  bench.give_stalled({{3, 2, 20}});
  EXPECT_EQ(bench.drain().back(), (Sack{3, 2, 20}));
}

TEST(SackMerging, AFloodIsAccountedForToItsLastSack) {
  Bench bench;
  for (const std::uint32_t qps : {1U, 3U, kQps}) {
    std::array<std::vector<Sack>, kQps> given;
    for (std::uint32_t i = 0; i < 5000; ++i) {
      const std::uint32_t qp = bench.random(0, qps - 1);
      given.at(qp).push_back({qp, static_cast<std::uint32_t>(given.at(qp).size()) + 1, i,
                              bench.one_in(20), bench.one_in(20) ? bench.random(1, 127) : 0});
      bench.give(given.at(qp).back());
    }

    std::array<std::uint32_t, kQps> counts{};
    for (const Sack& taken : bench.drain()) {
      Sack expected{.qp = taken.qp, .count = taken.count};
      ASSERT_GT(taken.count, counts.at(taken.qp));
      while (counts.at(taken.qp) < taken.count) {
        const Sack& sack = given.at(taken.qp).at(counts.at(taken.qp)++);
        if (sack.marked || !expected.marked) expected.rtt = sack.rtt;
        expected.marked = expected.marked || sack.marked;
        if (sack.penalty != 0) expected.penalty = sack.penalty;
      }
      ASSERT_EQ(taken, expected);
    }
    for (std::uint32_t qp = 0; qp < kQps; ++qp) EXPECT_EQ(counts.at(qp), given.at(qp).size());
  }
}

}  // namespace
}  // namespace mrc::test::merging
