#include "sim/serve/pace.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace mrc::sim {
namespace {

/// What progress sets off takes no longer than this, unless it is lost.
constexpr Time kFreeRoundTrips = 2;
constexpr Pace::Seconds kFirstRoundTrip{0.01};
/// The speed doubles this often, so that long timeouts also end.
constexpr Pace::Seconds kDoubling{0.5};
/// Waiting may use this much processor time freely, and then this share.
constexpr Pace::Seconds kFreeCpu{0.5};
constexpr double kCpuShare = 0.1;

}  // namespace

void Pace::on_progress(Time now, Clock::time_point wall) {
  free_until_ = now + kFreeRoundTrips * round_trip_;
  restart(wall);
}

void Pace::restart(Clock::time_point wall) {
  since_ = wall;
  waited_ = 0;
  spent_ = {};
}

Time Pace::waiting_between(Time from, Time to) const {
  return std::max<Time>(to - std::max(from, free_until_), 0);
}

void Pace::on_wait(Time from, Time to, Seconds cpu) {
  if (is_free(to)) return;
  waited_ += waiting_between(from, to);
  spent_ += cpu;
}

Pace::Clock::time_point Pace::due(Time now, Time next) const {
  if (is_free(next)) return since_;
  const auto waited = static_cast<double>(waited_ + waiting_between(now, next));
  const Seconds at_first_speed = kFirstRoundTrip * waited / static_cast<double>(round_trip_);
  const Seconds paced = kDoubling * std::log2(1 + std::numbers::ln2 * (at_first_speed / kDoubling));
  const Seconds real = std::chrono::duration<double, std::pico>{waited};
  const Seconds affordable = (spent_ - kFreeCpu) / kCpuShare;
  return since_ + std::chrono::ceil<Clock::duration>(std::max({paced, real, affordable}));
}

}  // namespace mrc::sim
