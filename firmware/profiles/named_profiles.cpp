#include "firmware/profiles/named_profiles.hpp"

namespace mrc::firmware {
namespace {

using layout::EvMode;
using layout::NamedProfile;
using layout::ProfileKind;
using layout::ProfileState;

bool is_online(const NamedProfile& record) {
  return record.settings.state == ProfileState::kOnline;
}

/// What QPs and the pool were set up by.
bool same_shape(const NamedProfile& a, const NamedProfile& b, ProfileKind kind) {
  return a.settings.mode == b.settings.mode && a.settings.nscc == b.settings.nscc &&
         (kind != ProfileKind::kFormat || a.settings.routing == b.settings.routing) &&
         a.counts.evs == b.counts.evs && a.counts.min_active == b.counts.min_active &&
         a.format_low == b.format_low && a.format_high == b.format_high;
}

Status check_step(const NamedProfile& now, const NamedProfile& wanted, ProfileKind kind) {
  const auto from = static_cast<uint32_t>(now.settings.state);
  const auto to = static_cast<uint32_t>(wanted.settings.state);
  if (is_online(now) && !is_online(wanted) && now.counts.users != 0) return Status::kStillInUse;
  const bool sound = wanted.settings.state <= ProfileState::kOnline && to <= from + 1 &&
                     from <= to + 1 && (to == 0 || wanted.settings.given != 0) &&
                     (!is_online(now) || !is_online(wanted) || same_shape(now, wanted, kind));
  return sound ? Status::kOk : Status::kWrongProfileState;
}

}  // namespace

NamedProfiles::Range NamedProfiles::range_of(ProfileKind kind) {
  switch (kind) {
    case ProfileKind::kFormat:
      return {formats_, kMaxFormats};
    case ProfileKind::kEv:
      return {ev_profiles_, kMaxEvProfiles};
    case ProfileKind::kCc:
      return {cc_profiles_, kMaxCcProfiles};
  }
  return {formats_, 0};
}

Named* NamedProfiles::find(ProfileKind kind, uint32_t id_low, uint32_t id_high) {
  const Range range = range_of(kind);
  for (Named* named = range.first; named != range.first + range.count; ++named) {
    if (named->live() && named->record.id_low == id_low && named->record.id_high == id_high) {
      return named;
    }
  }
  return nullptr;
}

Named* NamedProfiles::in_slot(ProfileKind kind, uint32_t slot) {
  const Range range = range_of(kind);
  return slot < range.count && range.first[slot].live() ? range.first + slot : nullptr;
}

Status NamedProfiles::store(ProfileKind kind, const NamedProfile& wanted) {
  Named* profile = find(kind, wanted.id_low, wanted.id_high);
  const Range range = range_of(kind);
  for (uint32_t slot = 0; profile == nullptr && slot < range.count; ++slot) {
    if (!range.first[slot].live()) profile = range.first + slot;
  }
  if (profile == nullptr) return wanted.settings.given == 0 ? Status::kOk : Status::kOutOfNames;

  Status status = check_step(profile->record, wanted, kind);
  if (status == Status::kOk && kind == ProfileKind::kEv) {
    status = change_ev_profile(*profile, wanted);
  } else if (status == Status::kOk && kind == ProfileKind::kCc) {
    status = change_cc_profile(*profile, wanted);
  }
  if (status != Status::kOk) return status;

  const uint32_t users = profile->record.counts.users;
  profile->record = wanted;
  profile->record.counts.users = users;
  if (profile->format != nullptr) {
    profile->record.settings.routing = profile->format->record.settings.routing;
  }
  return Status::kOk;
}

EvList* NamedProfiles::list_of(const Named* profile) {
  if (!kHasPool || profile == nullptr) return nullptr;
  EvList& list = lists_[profile - ev_profiles_];
  return list.count != 0 ? &list : nullptr;
}

NamedProfiles::Field* NamedProfiles::field_of(const Named* profile, uint32_t index) {
  if (!kHasPool || profile == nullptr || index >= kMaxFields) return nullptr;
  return &fields_[static_cast<uint32_t>(profile - ev_profiles_) * kMaxFields + index];
}

Status NamedProfiles::change_ev_profile(Named& profile, const NamedProfile& wanted) {
  const layout::NamedCounts& counts = wanted.counts;
  const bool configured = wanted.settings.state != ProfileState::kInit;
  if (configured && (counts.evs == 0 || counts.evs > kMaxEvs || counts.min_active > counts.evs)) {
    return Status::kBadEvCount;
  }
  if (is_online(wanted)) return profile.online() ? Status::kOk : bring_online(profile, wanted);

  const uint32_t listed = configured && wanted.settings.mode != EvMode::kAutomatic ? counts.evs : 0;
  EvList* list = list_of(&profile);
  if (profile.online()) {
    if (!same_shape(profile.record, wanted, ProfileKind::kEv)) return Status::kWrongProfileState;
    if (list != nullptr) pool_.unload(*list);
    --profile.format->record.counts.users;
    profile.format = nullptr;
    return Status::kOk;
  }
  if (!kHasPool) return listed == 0 ? Status::kOk : Status::kOutOfPoolEvs;
  return pool_.resize(lists_[&profile - ev_profiles_], listed);
}

Status NamedProfiles::bring_online(Named& profile, const NamedProfile& wanted) {
  // The list was made, and then filled, by these.
  if (wanted.settings.mode != profile.record.settings.mode ||
      wanted.counts.evs != profile.record.counts.evs) {
    return Status::kWrongProfileState;
  }
  Named* format = find(ProfileKind::kFormat, wanted.format_low, wanted.format_high);
  if (format == nullptr || !format->online()) return Status::kNoSuchName;
  if (EvList* list = list_of(&profile)) {
    const auto routing = static_cast<layout::Routing>(format->record.settings.routing);
    if (const Status status = pool_.load(*list, routing); status != Status::kOk) return status;
  }
  profile.format = format;
  ++format->record.counts.users;
  return Status::kOk;
}

Status NamedProfiles::change_cc_profile(Named& profile, const NamedProfile& wanted) {
  if (!is_online(wanted) || !wanted.settings.nscc) {
    if (profile.cc == nullptr) return Status::kOk;
    if (profile.cc->users > 1) return Status::kStillInUse;
    *profile.cc = {};
    profile.cc = nullptr;
    return Status::kOk;
  }
  const auto parameters = layout::ProfileArguments::unpack(wanted.nscc);
  if (profile.cc != nullptr) return profiles_.modify(profile.cc->number, parameters);
  uint32_t number = 0;
  const Status status = profiles_.create(parameters, number);
  if (status != Status::kOk) return status;
  profile.cc = profiles_.find(number);
  profile.cc->users = 1;  // So that no driver can destroy it.
  return Status::kOk;
}

}  // namespace mrc::firmware
