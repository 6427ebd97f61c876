#pragma once

#include <stdint.h>

#include "firmware/platform/registers.hpp"
#include "firmware/platform/table.hpp"

namespace mrc::firmware {

/// The sets of NSCC parameters that QPs share.
class Profiles {
 public:
  struct Profile {
    uint16_t users = 0;  // QPs.
    uint8_t number = 0;
    bool live = false;
  };

  constexpr explicit Profiles(Registers& registers) : registers_{registers} {}
  void start() { profiles_.resize(layout::kCcProfilesCount); }
  /// Ends them all. No QP may be left.
  void reset() {
    for (Profile& profile : profiles_) profile = {};
  }

  Status create(const layout::ProfileArguments& arguments, uint32_t& number);
  Status modify(uint32_t number, const layout::ProfileArguments& arguments);
  Status destroy(uint32_t number);
  Profile* find(uint32_t number) { return profiles_.find(number); }

 private:
  Status load(uint32_t number, const layout::ProfileArguments& arguments);

  Registers& registers_;
  Table<Profile, layout::kCcProfilesCount> profiles_;
};

}  // namespace mrc::firmware
