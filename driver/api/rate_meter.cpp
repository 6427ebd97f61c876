#include "driver/api/rate_meter.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstdio>

namespace mrc::api {

void RateMeter::before_post(const QueuePair& qp, std::span<const SendRequest> requests) {
  try {
    if (busy_.empty()) {
      burst_ = timed_ = {};
      spoilt_ = false;
      began_ = now();
    }
  } catch (const DeviceLost&) {
    spoilt_ = true;
  }
  std::deque<uint64_t>& sizes = busy_[&qp];
  for (const SendRequest& request : requests) {
    uint64_t& size = sizes.emplace_back(request.inline_data.size());
    for (const GatherEntry& entry : request.gather) size += entry.length;
  }
}

void RateMeter::after_poll(std::span<const Completion> completions) {
  if (completions.empty() || busy_.empty()) return;
  for (const Completion& completion : completions) {
    spoilt_ = spoilt_ || completion.status != CompletionStatus::kSuccess;
  }
  for (auto& [qp, sizes] : busy_) {
    for (; sizes.size() > qp->sends_outstanding(); sizes.pop_front()) {
      ++burst_.messages;
      burst_.bytes += sizes.front();
    }
  }
  std::erase_if(busy_, [](const auto& entry) { return entry.second.empty(); });
  // Asking the time holds the program up, so within a burst it asks only as the count doubles.
  const bool doubled = burst_.messages > 0 && burst_.messages >= 2 * timed_.messages;
  if (spoilt_ || !(doubled || busy_.empty())) return;
  try {
    timed_ = {burst_.messages, burst_.bytes, now() - began_};
  } catch (const DeviceLost&) {
    spoilt_ = true;
  }
  if (busy_.empty()) count_burst();
}

void RateMeter::forget(const QueuePair& qp) {
  if (busy_.erase(&qp) == 0) return;
  count_burst();
  spoilt_ = true;
}

void RateMeter::count_burst() {
  if (spoilt_ || timed_.messages == 0) return;
  Totals& totals = by_size_[std::bit_ceil(timed_.bytes / timed_.messages)];
  totals = {totals.messages + timed_.messages, totals.bytes + timed_.bytes,
            totals.time + timed_.time};
}

void RateMeter::print() const {
  std::fflush(stdout);  // Where the two share a pipe, the program's last line stays whole.
  for (const auto& [group, totals] : by_size_) {
    const auto nanoseconds = static_cast<double>(totals.time.count());
    const std::string line = fmt::format(
        "mrc0: simulated: {} writes of about {} bytes in {:.3f} us: {:.3f} Gb/s, {:.3f} us each\n",
        totals.messages, totals.bytes / totals.messages, nanoseconds / 1000,
        8 * static_cast<double>(totals.bytes) / nanoseconds,
        nanoseconds / 1000 / static_cast<double>(totals.messages));
    std::fputs(line.c_str(), stderr);
  }
}

}  // namespace mrc::api
