#include "driver/api/rate_meter.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstdio>

namespace mrc::api {

void RateMeter::before_post(const QueuePair& qp, std::span<const SendRequest> requests) {
  try {
    if (busy_.empty()) {
      burst_ = {};
      spoilt_ = false;
      began_ = now();
    }
  } catch (const DeviceLost&) {
    spoilt_ = true;
  }
  busy_.insert(&qp);
  burst_.messages += requests.size();
  for (const SendRequest& request : requests) {
    burst_.bytes += request.inline_data.size();
    for (const GatherEntry& entry : request.gather) burst_.bytes += entry.length;
  }
}

void RateMeter::after_poll(std::span<const Completion> completions) {
  if (completions.empty() || busy_.empty()) return;
  for (const Completion& completion : completions) {
    spoilt_ = spoilt_ || completion.status != CompletionStatus::kSuccess;
  }
  std::erase_if(busy_, [](const QueuePair* qp) { return qp->sends_outstanding() == 0; });
  if (!busy_.empty() || spoilt_) return;
  try {
    const std::chrono::nanoseconds time = now() - began_;
    Totals& totals = by_size_[std::bit_ceil(burst_.bytes / burst_.messages)];
    totals = {totals.messages + burst_.messages, totals.bytes + burst_.bytes, totals.time + time};
  } catch (const DeviceLost&) {  // NOLINT(bugprone-empty-catch)
    // The burst has no end time.
  }
}

void RateMeter::forget(const QueuePair& qp) { spoilt_ = busy_.erase(&qp) != 0 || spoilt_; }

void RateMeter::print() const {
  std::fflush(stdout);  // Where the two share a pipe, the program's last line stays whole.
  for (const auto& [size, totals] : by_size_) {
    const auto nanoseconds = static_cast<double>(totals.time.count());
    const std::string line = fmt::format(
        "mrc0: simulated: {} writes of about {} bytes in {:.3f} us: {:.3f} Gb/s, {:.3f} us each\n",
        totals.messages, size, nanoseconds / 1000,
        8 * static_cast<double>(totals.bytes) / nanoseconds,
        nanoseconds / 1000 / static_cast<double>(totals.messages));
    std::fputs(line.c_str(), stderr);
  }
}

}  // namespace mrc::api
