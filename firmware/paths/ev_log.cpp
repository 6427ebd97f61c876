#include "firmware/paths/ev_log.hpp"

#include "firmware/platform/bits.hpp"

namespace mrc::firmware {

void EvLog::add(const Named& profile, const EvValue& value, uint32_t plane, bool good) {
  const layout::NamedProfile& record = profile.record;
  if (!(good ? record.settings.log_good : record.settings.log_bad)) return;
  layout::EvLogEntry& entry = entries_[next_ % kEvLogEntries];
  entry = {.sequence = next_++,
           .id_low = record.id_low,
           .id_high = record.id_high,
           .change = {.plane = plane, .good = good, .after_drop = after_drop_, .valid = true}};
  for (uint32_t i = 0; i < layout::EvLogEntry::kValueCount; ++i) entry.value[i] = value[i];
  kept_ = min(kept_ + 1, kEvLogEntries);
  after_drop_ = false;
  if (!announced_) events_.raise_ev_log_grew();
  announced_ = true;
}

layout::EvLogEntry EvLog::read(uint32_t sequence) {
  announced_ = false;
  const uint32_t behind = min(next_ - sequence, kept_);
  if (behind == 0) return {.sequence = next_};
  return entries_[(next_ - behind) % kEvLogEntries];
}

}  // namespace mrc::firmware
