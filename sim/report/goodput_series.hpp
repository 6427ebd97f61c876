#pragma once

#include <cstdint>
#include <vector>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// Payload bytes in each interval from time 0. The interval doubles to keep the list short.
class GoodputSeries {
 public:
  static constexpr Time kMaxPoints = 2000;

  /// Times may come in any order.
  void add(Time time, std::uint64_t bytes) {
    while (time / interval_ >= kMaxPoints) merge_pairs();
    const auto point = static_cast<std::size_t>(time / interval_);
    if (point >= bytes_.size()) bytes_.resize(point + 1);
    bytes_[point] += bytes;
  }

  [[nodiscard]] Time interval() const { return interval_; }
  [[nodiscard]] const std::vector<std::uint64_t>& bytes() const { return bytes_; }

 private:
  void merge_pairs() {
    std::vector<std::uint64_t> merged((bytes_.size() + 1) / 2);
    for (std::size_t point = 0; point < bytes_.size(); ++point) merged[point / 2] += bytes_[point];
    bytes_.swap(merged);
    interval_ *= 2;
  }

  Time interval_ = kMicrosecond;
  std::vector<std::uint64_t> bytes_;
};

}  // namespace mrc::sim
