#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"
#include "firmware/platform/events.hpp"
#include "firmware/profiles/named_profiles.hpp"

namespace mrc::firmware {

/// The latest changes of the EVs of named profiles. Reading takes nothing away, so any number of
/// controllers can follow it, and each can tell how many entries it has missed.
class EvLog {
 public:
  constexpr explicit EvLog(Events& events) : events_{events} {}

  /// Does nothing unless the profile asks for such changes.
  void add(const Named& profile, const EvValue& value, uint32_t plane, bool good);
  void note_drop() { after_drop_ = true; }
  void reset() {
    next_ = kept_ = 0;
    after_drop_ = announced_ = false;
  }
  layout::EvLogEntry read(uint32_t sequence);

  [[nodiscard]] uint32_t next() const { return next_; }

 private:
  Events& events_;
  layout::EvLogEntry entries_[kEvLogEntries]{};
  uint32_t next_ = 0;
  uint32_t kept_ = 0;
  bool after_drop_ = false;
  bool announced_ = false;
};

}  // namespace mrc::firmware
