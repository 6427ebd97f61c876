#include "sim/serve/timeline.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace mrc::sim {
namespace {

/// Long enough that looking at the sockets between steps costs little.
constexpr Time kShortestStep = 256 * kNanosecond;

Pace::Seconds cpu_time() {
  return Pace::Seconds{static_cast<double>(std::clock()) / CLOCKS_PER_SEC};
}

}  // namespace

void Timeline::start() {
  started_ = true;
  may_have_sent_ = true;
  cluster_->start();
}

bool Timeline::take_activity() {
  const bool may_have_sent = std::exchange(may_have_sent_, false);
  return std::exchange(progressed_, false) || may_have_sent;
}

Time Timeline::next_fault_change() const {
  Time next = kNever;
  for (const Fault& fault : cluster_->scenario().faults) {
    for (const Time time : {fault.at, fault.until}) {
      if (time > cluster_->now()) next = std::min(next, time);
    }
  }
  return next;
}

std::optional<Timeline::Clock::time_point> Timeline::advance(bool hurry) {
  const Clock::time_point wall = Clock::now();
  if (!started_) {
    if (next_fault_change() == kNever) return std::nullopt;
    if (wall < set_up_until_) return set_up_until_;
    start();
  }
  const Time now = cluster_->now();
  const Time next = std::min(cluster_->next_event(), next_fault_change());
  if (std::exchange(progressed_, false)) pace_.on_progress(now, wall);
  if (std::exchange(standing_, next == kNever)) pace_.restart(wall);
  if (standing_) return std::nullopt;
  if (hurry || pace_.is_free(next)) {
    step(next);
    return wall;
  }
  if (const Clock::time_point due = pace_.due(now, next); due > wall) return due;
  const Pace::Seconds cpu_before = cpu_time();
  step(next);
  pace_.on_wait(now, cluster_->now(), cpu_time() - cpu_before);
  return wall;
}

void Timeline::step(Time next) {
  if (next < cluster_->next_event()) return cluster_->run_for(next - cluster_->now());
  cluster_->run_until([&] { return cluster_->next_event() > next + kShortestStep; }, kNever);
}

}  // namespace mrc::sim
