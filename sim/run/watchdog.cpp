#include "sim/run/watchdog.hpp"

#include <algorithm>

namespace mrc::sim {

Watchdog::Watchdog(const Scenario& scenario) : scenario_{&scenario} {
  for (const Flow& flow : scenario.flows) last_start_ = std::max(last_start_, flow.start);
}

void Watchdog::observe(Time now, uint64_t progress) {
  if (progress != progress_) last_progress_ = now;
  progress_ = progress;
}

Time Watchdog::deadline() const {
  const Time since = std::max(last_progress_, last_start_);
  const Time patience = scenario_->run.no_progress;
  Time excused = since;
  for (const Fault& fault : scenario_->faults) {
    if (fault.until == kNever || fault.at > since + patience) continue;
    const Time repeats =
        fault.every == 0 || since < fault.at ? 0 : (since - fault.at) / fault.every;
    const Time repair = fault.until + repeats * fault.every;
    // Retries back off during an outage, so the first one after it may be as far off again.
    excused = std::max(excused, repair + (fault.until - fault.at));
  }
  return excused + patience;
}

}  // namespace mrc::sim
