#include "firmware/platform/clock.hpp"

namespace mrc::firmware {
namespace {

constexpr bool is_after(uint32_t time, uint32_t other) {
  return static_cast<int32_t>(time - other) > 0;
}

}  // namespace

uint32_t Clock::begin_round() {
  wait_ = 0;
  round_ = now();
  return round_;
}

bool Clock::due(uint32_t time) {
  if (!is_after(time, round_)) return true;
  if (wait_ == 0 || time - round_ < wait_) wait_ = time - round_;
  return false;
}

void Clock::end_round() {
  // An alarm cannot be withdrawn, only brought forward to now.
  const uint32_t time = round_ + wait_;
  const bool pending = armed_ && is_after(alarm_, round_);
  if (pending ? time != alarm_ : wait_ != 0) registers_.write(layout::kControlAlarmAddr, time);
  alarm_ = time;
  armed_ = wait_ != 0;
}

}  // namespace mrc::firmware
