#pragma once

#include <stdint.h>

#include "firmware/platform/capacity.hpp"
#include "firmware/profiles/cc_profiles.hpp"
#include "firmware/profiles/ev_pool.hpp"

namespace mrc::firmware {

/// A format, EV or CC profile that a controller has named.
struct Named {
  layout::NamedProfile record;
  Named* format = nullptr;          // Of an ONLINE EV profile.
  Profiles::Profile* cc = nullptr;  // Of an ONLINE CC profile under NSCC.

  [[nodiscard]] bool live() const { return record.settings.given != 0; }
  [[nodiscard]] bool online() const {
    return record.settings.state == layout::ProfileState::kOnline;
  }
};

/// The profiles of the OCP controller API and their states. They outlast any driver.
class NamedProfiles {
 public:
  using Field = uint32_t[layout::FieldRecord::kPartsCount];

  constexpr NamedProfiles(Profiles& profiles, EvPool& pool) : profiles_{profiles}, pool_{pool} {}

  /// Forgets them all. What they hold of the CC profiles and the pool is for those to reset.
  void reset() {
    for (Named& profile : formats_) profile = {};
    for (Named& profile : ev_profiles_) profile = {};
    for (Named& profile : cc_profiles_) profile = {};
    for (EvList& list : lists_) list = {};
    for (Field& field : fields_) {
      for (uint32_t& part : field) part = 0;
    }
  }

  Named* find(layout::ProfileKind kind, uint32_t id_low, uint32_t id_high);
  Named* in_slot(layout::ProfileKind kind, uint32_t slot);
  Status store(layout::ProfileKind kind, const layout::NamedProfile& wanted);

  /// Null unless it is an explicit or generated EV profile that has left INIT.
  EvList* list_of(const Named* profile);
  /// Null if there is no such field.
  Field* field_of(const Named* profile, uint32_t index);

 private:
  struct Range {
    Named* first;
    uint32_t count;
  };

  Range range_of(layout::ProfileKind kind);
  Status change_ev_profile(Named& profile, const layout::NamedProfile& wanted);
  Status bring_online(Named& profile, const layout::NamedProfile& wanted);
  Status change_cc_profile(Named& profile, const layout::NamedProfile& wanted);

  Profiles& profiles_;
  EvPool& pool_;
  Named formats_[kMaxFormats]{};
  Named ev_profiles_[kMaxEvProfiles]{};
  Named cc_profiles_[kMaxCcProfiles]{};
  EvList lists_[kHasPool ? kMaxEvProfiles : 1]{};
  Field fields_[kHasPool ? kMaxEvProfiles * kMaxFields : 1]{};
};

}  // namespace mrc::firmware
