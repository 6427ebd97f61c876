#include "firmware/paths/port_status.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {

bool PortStatusSender::poll(uint32_t ports_down, uint32_t interval, uint32_t now, Clock& clock) {
  // Queues may hold a packet back for a few round trips.
  const uint32_t longest_flight = 4 * interval;
  const auto next_time = [&] {
    const uint32_t back_off = interval << (kTries - tries_left_);
    return sent_at_ + (tries_left_ != 0 ? min(back_off, kRefreshTicks) : kRefreshTicks);
  };
  const auto is_due = [&] {
    return (tries_left_ != 0 || ports_down_ != 0) && clock.due(next_time());
  };

  const bool changed = ports_down != ports_down_;
  if (changed || again_) {
    if (changed) may_be_overtaken_ = turn_ != 0 && now - sent_at_ < longest_flight;
    ports_down_ = static_cast<uint8_t>(ports_down);
    again_ = false;
    tries_left_ = kTries;
    ++id_;
  } else if (!is_due()) {
    return false;
  }

  if (tries_left_ != 0) --tries_left_;
  sent_at_ = now;
  ++turn_;
  is_due();  // Sets the alarm.
  return true;
}

void PortStatusSender::on_answer(uint32_t id) {
  if (id != this->id()) return;
  if (may_be_overtaken_) {
    ++id_;  // So that the answers to the other planes' copies do not count.
  } else {
    tries_left_ = 0;
  }
  may_be_overtaken_ = false;
}

}  // namespace mrc::firmware
