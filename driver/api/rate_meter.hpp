#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>

#include "mrc/queue_pair.hpp"

namespace mrc::api {

/// Times a program's writes by the simulator's clock, for benchmarks that know only the wall's.
/// A burst lasts from a post with no write outstanding to the poll that leaves none.
class RateMeter {
 public:
  /// The device has a simulated clock.
  explicit RateMeter(Device& device) : device_{device} {}

  void before_post(const QueuePair& qp, std::span<const SendRequest> requests);
  void after_poll(std::span<const Completion> completions);
  /// The QP's writes will not complete, so their burst counts only as far as it was timed.
  void forget(const QueuePair& qp);
  /// To standard error, a line for each size of message.
  void print() const;

 private:
  struct Totals {
    uint64_t messages = 0;
    uint64_t bytes = 0;
    std::chrono::nanoseconds time{};
  };

  std::chrono::nanoseconds now() { return device_.simulated_clock().value_or(began_); }
  void count_burst();

  Device& device_;
  std::unordered_map<const QueuePair*, std::deque<uint64_t>> busy_;  // Outstanding writes' sizes.
  Totals burst_;                                                     // What has completed.
  Totals timed_;  // The same, when the clock was last read.
  std::chrono::nanoseconds began_{};
  bool spoilt_ = false;
  std::map<uint64_t, Totals> by_size_;  // A burst's mean size, rounded up to a power of two.
};

}  // namespace mrc::api
