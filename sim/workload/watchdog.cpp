#include "sim/workload/watchdog.hpp"

#include <algorithm>

namespace mrc::sim {

Watchdog::Watchdog(const Scenario& scenario) : scenario_{&scenario} {
  for (const Flow& flow : scenario.flows) last_start_ = std::max(last_start_, flow.start);
}

void Watchdog::observe(Time now, uint64_t progress, uint64_t answers) {
  if (progress != progress_) {
    last_progress_ = now;
    verdict_ = kNever;
  }
  if (answers != answers_) {
    // The first answer after a long silence may be about to bring progress.
    if (verdict_ == kNever && progress == progress_ && now >= due()) {
      verdict_ = now + std::min(now - last_answer_, scenario_->run.no_progress);
    }
    last_answer_ = now;
  }
  progress_ = progress;
  answers_ = answers;
}

void Watchdog::excuse_until(Time time) {
  if (time <= last_start_) return;
  last_start_ = time;
  verdict_ = kNever;
}

Time Watchdog::deadline() const {
  if (scenario_->run.no_answer == 0) return due();
  if (verdict_ != kNever) return verdict_;
  return std::max(due(),
                  std::max({last_answer_, last_progress_, last_start_}) + scenario_->run.no_answer);
}

Time Watchdog::due() const {
  const Time since = std::max(last_progress_, last_start_);
  const Time timeout = scenario_->run.no_progress;
  Time excused = since;
  for (const Fault& fault : scenario_->faults) {
    const bool dead = fault.kind == FaultKind::kDown || fault.kind == FaultKind::kBlackhole;
    const bool converges = dead && scenario_->transport.routing == RoutingMode::kEcmp;
    // A repair ends any outage, also one that no route leads around.
    Time outage = converges ? scenario_->fabric.convergence : kNever;
    if (fault.until != kNever) outage = fault.until - fault.at;
    if (outage == kNever || fault.at > since + timeout) continue;
    const Time repeats =
        fault.every == 0 || since < fault.at ? 0 : (since - fault.at) / fault.every;
    const Time repair = fault.at + outage + repeats * fault.every;
    // Retries back off during an outage, so the first one after it may be as far off again.
    excused = std::max(excused, repair + outage);
  }
  return excused + timeout;
}

}  // namespace mrc::sim
