// The lists of explicit and generated profiles.
//
// Each place costs a command to read, and programs make a call for each EV. So a controller keeps
// the lists that it has read, and the digest in a profile tells it when one is out of date.
#include "driver/core/ev_lists.hpp"

#include <algorithm>
#include <functional>
#include <string>

#include "driver/core/connection.hpp"
#include "driver/core/words.hpp"
#include "mrc/controller.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;

/// More than any NIC has at once.
constexpr size_t kMostKnownLists = 64;

uint32_t subject_for(size_t index) { return layout::NamedSubject{low_word(index)}.pack(); }

uint64_t id_of(const layout::NamedProfile& profile) {
  return join_words(profile.id_high, profile.id_low);
}

uint32_t digest_of(std::span<const EvEntry> list) {
  std::string bytes;
  for (const EvEntry& entry : list) {
    bytes.push_back(static_cast<char>(entry.ev ? entry.ev->plane + 1 : 0));
    if (entry.ev) bytes.append(entry.ev->value.begin(), entry.ev->value.end());
  }
  return std::max(low_word(std::hash<std::string>{}(bytes)), kNoDigest + 1);
}

[[noreturn]] void refuse_absent(const std::optional<ListedEv>& wanted) {
  throw CommandError{wanted ? "the profile has no such EV" : "the profile has no empty place",
                     CommandStatus::kNoSuchEv};
}

void require_list(const layout::NamedSettings& settings) {
  if (settings.state == ProfileState::kInit || settings.mode == EvMode::kAutomatic) {
    throw Error{
        "only an explicit or generated profile that is offline or online has a list of EVs"};
  }
}

}  // namespace

EvEntry Controller::load_ev(uint64_t id, size_t index) {
  nic_.run_with(CommandOpcode::kQueryListed, subject_for(index),
                layout::ProfileName{low_word(id), high_word(id)});
  const auto record = nic_.returned<layout::ListedRecord>();
  EvEntry entry{.state = static_cast<EvState>(record.place.state)};
  if (record.place.filled) entry.ev = {bytes_of(record.value), record.place.plane};
  return entry;
}

void Controller::store_ev(uint64_t id, size_t index, const ListedEv& ev) {
  layout::ListedRecord record{
      .id_low = low_word(id),
      .id_high = high_word(id),
      .place = {.plane = in_range("the EV's plane", ev.plane, 0, nic_.limits().ports - 1)}};
  copy_address(ev.value, record.value);
  nic_.run_with(CommandOpcode::kStoreListed, subject_for(index), record);
}

void Controller::store_generated(layout::NamedProfile& profile,
                                 std::span<const ListedEv> generated) {
  std::vector<EvEntry> list;
  for (const ListedEv& ev : generated) {
    store_ev(id_of(profile), list.size(), ev);
    list.push_back({.ev = ev});
  }
  profile.notes[kDigestNote] = digest_of(list);
  store(ProfileKind::kEv, profile);
}

// The places that it returns are fresh in the known list, whose digest it leaves in `profile`.
std::vector<size_t> Controller::find_evs(layout::NamedProfile& profile,
                                         const std::optional<ListedEv>& wanted, bool all_copies) {
  const uint64_t id = id_of(profile);
  if (known_lists_.size() > kMostKnownLists) known_lists_.clear();
  std::vector<EvEntry>& list = known_lists_[id];
  const auto search = [&] {
    std::vector<size_t> places;
    for (size_t index = 0; index < list.size() && (all_copies || places.empty()); ++index) {
      if (list[index].ev == wanted) places.push_back(index);
    }
    return places;
  };

  // Two controllers that write at once can leave a wrong digest, so it is only a hint.
  if (list.size() == profile.counts.evs && digest_of(list) == profile.notes[kDigestNote]) {
    std::vector<size_t> places = search();
    for (const size_t index : places) list[index] = load_ev(id, index);
    if (!places.empty() && places == search()) return places;
  }
  list.resize(profile.counts.evs);
  for (size_t index = 0; index < list.size(); ++index) list[index] = load_ev(id, index);
  profile.notes[kDigestNote] = digest_of(list);
  return search();
}

std::vector<EvEntry> Controller::evs(uint64_t id) {
  const layout::NamedProfile profile = load(ProfileKind::kEv, id);
  require_list(profile.settings);
  std::vector<EvEntry> list(profile.counts.evs);
  for (size_t index = 0; index < list.size(); ++index) list[index] = load_ev(id, index);
  return list;
}

std::vector<EvState> Controller::ev_states(uint64_t id, std::span<const ListedEv> wanted) {
  layout::NamedProfile profile = load(ProfileKind::kEv, id);
  require_list(profile.settings);
  std::vector<EvState> states;
  for (const ListedEv& ev : wanted) {
    const std::vector<size_t> places = find_evs(profile, ev);
    if (places.empty()) break;
    EvState& worst = states.emplace_back(EvState::kGood);
    for (const size_t index : places) worst = std::max(worst, known_lists_[id][index].state);
  }
  return states;
}

void Controller::replace_evs(uint64_t id, std::span<const EvReplacement> replacements) {
  layout::NamedProfile profile = load(ProfileKind::kEv, id);
  if (profile.settings.mode != EvMode::kExplicitList) {
    throw Error{"only an explicit profile's EVs can be replaced"};
  }
  require_list(profile.settings);
  const bool online = profile.settings.state == ProfileState::kOnline;
  const auto note = [&](layout::NamedProfile record, uint32_t digest) {
    record.notes[kDigestNote] = digest;
    store(ProfileKind::kEv, record);
  };
  // The record is read again, so as not to undo what another controller has set meanwhile.
  const auto note_result = [&] { note(load(ProfileKind::kEv, id), profile.notes[kDigestNote]); };
  if (profile.notes[kDigestNote] != kNoDigest) note(profile, kNoDigest);

  try {
    for (const auto& [old_ev, new_ev, all_copies] : replacements) {
      const std::vector<size_t> places = find_evs(profile, old_ev, all_copies);
      if (places.empty()) refuse_absent(old_ev);
      if (online && old_ev && old_ev->plane != new_ev.plane) {
        throw Error{"an EV keeps its port while its profile is online"};
      }
      std::vector<EvEntry>& list = known_lists_[id];
      for (const size_t index : places) {
        store_ev(id, index, new_ev);
        list[index].ev = new_ev;
        profile.notes[kDigestNote] = digest_of(list);
      }
    }
  } catch (const DeviceLost&) {
    throw;
  } catch (const Error&) {
    note_result();  // The earlier entries have taken effect.
    throw;
  }
  note_result();
}

void Controller::deny_evs(uint64_t id, std::span<const EvDenial> denials) {
  layout::NamedProfile profile = load(ProfileKind::kEv, id);
  require_list(profile.settings);
  const auto set = [&](size_t index, EvState state) {
    nic_.run_with(CommandOpcode::kDenyListed, subject_for(index),
                  layout::ListedRecord{.id_low = low_word(id),
                                       .id_high = high_word(id),
                                       .place = {.state = static_cast<uint32_t>(state)}});
  };
  for (const EvDenial& denial : denials) {
    const std::vector<size_t> places = find_evs(profile, denial.ev);
    if (places.empty()) refuse_absent(denial.ev);
    try {
      for (const size_t index : places) {
        set(index, denial.denied ? EvState::kDenied : EvState::kGood);
      }
    } catch (const CommandError& error) {
      if (error.status() != CommandStatus::kLastAllowedEv) throw;
      for (const size_t index : places) set(index, EvState::kGood);  // Copies share a state.
      throw;
    }
  }
}

}  // namespace mrc
