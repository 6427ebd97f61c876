// The fixture that runs a test on each width of transmit lane.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "sim/wire/codec.hpp"
#include "tests/rtl/lane/tx/bench.hpp"
#include "tests/rtl/lane/tx/traffic.hpp"

namespace mrc::test::lane_tx {

class LaneTx : public testing::TestWithParam<std::size_t> {
 protected:
  LaneTx() {
    bench->configure(traffic.network());
    conditions.time = traffic.time();
  }

  static bool wide() { return GetParam() >= 64; }
  static double line_rate() {
    return wide() ? 100e9 / 8 / 250e6 * static_cast<double>(GetParam()) / 64 : 1e9 / 8 / 75e6;
  }
  static Cycle cycles_in(double seconds) {
    return static_cast<Cycle>(seconds * (wide() ? 250e6 : 75e6));
  }

  wire::Bytes frame_of(std::size_t job) { return wire::encode(record.jobs[job].packet); }

  /// Every job that was not withheld left intact, in the order of its route.
  void expect_all_sent() {
    bench->drain();
    const auto sent = std::ranges::count(record.jobs, Outcome::kSent, &Job::outcome);
    ASSERT_EQ(record.frames.size(), sent);
    EXPECT_EQ(record.sent_events, sent);
    EXPECT_EQ(record.link_down_events, 0U);
    EXPECT_EQ(record.reports, std::ranges::count_if(record.jobs, &Job::is_write));
    for (std::size_t i = 0; i < record.frames.size(); ++i) {
      ASSERT_EQ(record.frames[i].bytes, frame_of(record.route_order[i])) << "frame " << i;
    }
  }

  /// Of the frames from `first` on, leaving out the last, whose end is not recorded.
  double cycles_per_frame(std::size_t first) {
    return static_cast<double>(record.frames.back().start - record.frames[first].start) /
           static_cast<double>(record.frames.size() - 1 - first);
  }

  double wire_utilisation(std::size_t first) {
    double bytes = 0;
    for (std::size_t i = first; i + 1 < record.frames.size(); ++i) {
      bytes += static_cast<double>(record.frames[i].bytes.size() + 24);
    }
    return bytes / line_rate() /
           static_cast<double>(record.frames.back().start - record.frames[first].start);
  }

  Traffic traffic{GetParam()};
  std::unique_ptr<Bench> bench = Bench::make(GetParam(), 1);
  Conditions& conditions = bench->conditions;
  const Record& record = bench->record;
};

}  // namespace mrc::test::lane_tx
