#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"

namespace mrc::firmware {

/// Counts the users of each entry of the NIC's health table. A QP uses one from RTR until it is
/// reset or destroyed, since a QP that has failed still picks EVs for its answers.
class HealthEntries {
 public:
  /// Each QP uses at most one of `count`, so one is free for a QP that has none.
  [[nodiscard]] uint32_t find_free(uint32_t qp, uint32_t count) const {
    uint32_t entry = qp;
    while (users_[entry] != 0) entry = (entry + 1) & (count - 1);
    return entry;
  }

  void join(uint32_t entry) {
    if (users_[entry]++ == 0) has_failed_[entry] = false;
  }
  void leave(uint32_t entry) { --users_[entry]; }

  void note_failure(uint32_t entry) { has_failed_[entry] = true; }
  /// Whether any EV has been assumed bad since the first user joined.
  [[nodiscard]] bool has_failed(uint32_t entry) const { return has_failed_[entry]; }

 private:
  uint16_t users_[kMaxQps]{};
  bool has_failed_[kMaxQps]{};
};

}  // namespace mrc::firmware
