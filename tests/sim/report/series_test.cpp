#include "sim/report/series.hpp"

#include <gtest/gtest.h>

#include <random>

namespace mrc::sim {
namespace {

struct Span {
  Time from;
  Time until;
  std::uint64_t amount;
};

Series series_of(const std::vector<Span>& spans, Series::Kind kind) {
  Series series{kind};
  for (const Span& span : spans) series.add_over(span.from, span.until, span.amount);
  return series;
}

TEST(Series, SharesASumOutByTime) {
  const Time step = Series::kFirstInterval;
  const Series series = series_of({{step / 2, 2 * step + step / 2, 400}}, Series::Kind::kSum);
  EXPECT_EQ(series.values, (std::vector<std::uint64_t>{100, 200, 100}));
}

TEST(Series, StaysShortAndIgnoresOrderAndGrouping) {
  std::mt19937_64 random{1};
  std::vector<Span> spans;
  std::uint64_t total = 0;
  for (int i = 0; i < 1000; ++i) {
    const auto from = static_cast<Time>(random() % (std::uint64_t{1} << (20 + i / 40)));
    spans.push_back({from, from + static_cast<Time>(random() % kMillisecond), random() % 5000});
    total += spans.back().amount;
  }
  const Series sums = series_of(spans, Series::Kind::kSum);
  EXPECT_EQ(sums.total(), total);

  for (const auto kind : {Series::Kind::kSum, Series::Kind::kPeak}) {
    const Series in_order = series_of(spans, kind);
    EXPECT_LE(in_order.values.size(), Series::kPoints);
    Series in_halves = series_of({spans.begin(), spans.begin() + 500}, kind);
    in_halves.add(series_of({spans.rbegin(), spans.rbegin() + 500}, kind));
    EXPECT_EQ(in_halves.interval, in_order.interval);
    EXPECT_EQ(in_halves.values, in_order.values);
  }
}

}  // namespace
}  // namespace mrc::sim
