#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <vector>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// A sum or a peak for each interval from time 0. The interval doubles to keep the list short, and
/// the outcome does not depend on the order of calls.
struct Series {
  enum class Kind : std::uint8_t { kSum, kPeak };
  static constexpr std::uint32_t kPoints = 192;
  static constexpr Time kFirstInterval = 250 * kNanosecond;

  Kind kind = Kind::kSum;
  std::uint32_t most_points = kPoints;
  Time interval = kFirstInterval;
  std::vector<std::uint64_t> values;

  auto fields() { return std::tie(kind, most_points, interval, values); }

  void add(Time time, std::uint64_t amount) {
    reach(time);
    combine(values[time / interval], amount);
  }

  /// A sum is shared out over the time from `from` to just before `until`; a peak holds throughout.
  void add_over(Time from, Time until, std::uint64_t amount) {
    from = std::max<Time>(from, 0);
    if (until <= from) return add(from, amount);
    reach(until - 1);
    const auto share_before = [&](Time time) {
      const double part = static_cast<double>(std::clamp(time, from, until) - from) /
                          static_cast<double>(until - from);
      return static_cast<std::uint64_t>(part * static_cast<double>(amount));
    };
    for (Time start = from - from % interval; start < until; start += interval) {
      combine(values[start / interval],
              kind == Kind::kPeak ? amount : share_before(start + interval) - share_before(start));
    }
  }

  void add(Series other) {
    while (other.interval < interval) other.merge_pairs();
    while (interval < other.interval) merge_pairs();
    values.resize(std::max(values.size(), other.values.size()));
    for (std::size_t i = 0; i < other.values.size(); ++i) combine(values[i], other.values[i]);
  }

  [[nodiscard]] std::uint64_t total() const { return std::reduce(values.begin(), values.end()); }

  /// Makes the list end no earlier than `time`.
  void reach(Time time) {
    while (time / interval >= most_points) merge_pairs();
    values.resize(std::max<std::size_t>(values.size(), time / interval + 1));
  }

 private:
  void combine(std::uint64_t& value, std::uint64_t amount) const {
    value = kind == Kind::kPeak ? std::max(value, amount) : value + amount;
  }

  void merge_pairs() {
    std::vector<std::uint64_t> merged((values.size() + 1) / 2);
    for (std::size_t i = 0; i < values.size(); ++i) combine(merged[i / 2], values[i]);
    values.swap(merged);
    interval *= 2;
  }
};

}  // namespace mrc::sim
