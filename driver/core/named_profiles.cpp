// Format, EV and CC profiles: their attributes are checked here, and their states by firmware.
#include <algorithm>
#include <bit>
#include <numeric>

#include "driver/core/connection.hpp"
#include "driver/core/ev_lists.hpp"
#include "driver/core/words.hpp"
#include "mrc/controller.hpp"
#include "mrc/ev_values.hpp"

namespace mrc {
namespace {

using layout::CommandOpcode;
using layout::NamedProfile;
using std::chrono::nanoseconds;

constexpr uint32_t kMaxWidths = 16;

/// The bits of a record's `given`. A format and an algorithm count as a mode; widths and NSCC's
/// parameters as fields.
enum Attribute : uint8_t { kMode, kFields, kFormatId, kCount, kMinActive, kEvents };

bool has(const NamedProfile& record, Attribute attribute) {
  return (record.settings.given >> attribute & 1) != 0;
}

/// Notes that a change sets this attribute, if it does.
template <typename Value>
const Value* take(NamedProfile& record, Attribute attribute, const std::optional<Value>& value) {
  if (!value) return nullptr;
  record.settings.given |= 1U << attribute;
  return &*value;
}

void require(bool present, std::string_view what, ProfileState state) {
  if (!present) throw Error{fmt::format("a profile needs {} to be {}", what, name_of(state))};
}

/// Sets the state that a change asks for. True if that is all, as the profile is to be forgotten.
bool step(NamedProfile& record, std::optional<ProfileState> state) {
  if (!state) return false;
  in_range("the profile's state", static_cast<uint32_t>(*state), 0, 2);
  if (state == ProfileState::kInit) record = {.id_low = record.id_low, .id_high = record.id_high};
  record.settings.state = *state;
  return state == ProfileState::kInit;
}

uint32_t most_bits(EvFormat format) {
  return format == EvFormat::kUdp ? 16 : format == EvFormat::kStructured ? 32 : 256;
}

FormatProfile format_in(const NamedProfile& record) {
  FormatProfile profile{.state = record.settings.state, .users = record.counts.users};
  if (has(record, kMode))
    profile.format = static_cast<EvFormat>(std::min(record.settings.routing, 2U));
  if (has(record, kFields)) {
    std::vector<uint8_t> widths(std::min(record.notes[0], kMaxWidths));
    for (size_t i = 0; i < widths.size(); ++i) {
      widths[i] = static_cast<uint8_t>(record.notes[1 + i / 4] >> 8 * (i % 4));
    }
    profile.widths = widths;
  }
  return profile;
}

void note_widths(NamedProfile& record, std::span<const uint8_t> widths) {
  std::ranges::fill(record.notes, 0);
  record.notes[0] = in_range("the number of a format's fields", widths.size(), 1, kMaxWidths);
  for (size_t i = 0; i < widths.size(); ++i) {
    record.notes[1 + i / 4] |= in_range("a format field's width", widths[i], 1, 255) << 8 * (i % 4);
  }
}

// The fixed-point form is rounded, so a query answers from these.
void note_nscc(NamedProfile& record, const NsccParameters& nscc) {
  const auto time = [](nanoseconds value) {
    return static_cast<uint32_t>(std::min<int64_t>(value.count(), UINT32_MAX));
  };
  const auto real = [](double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); };
  profile_arguments(nscc).pack(record.nscc);
  const uint32_t small_fields = static_cast<uint32_t>(std::min(nscc.alpha_scale * 256, 65535.0))
                                    << 16 |
                                std::min(nscc.qa_gate, 0x7FFFU) << 1 | uint32_t{nscc.disable_qa};
  std::ranges::copy(
      std::array{time(nscc.base_rtt), time(nscc.target_delay), nscc.max_cwnd, real(nscc.fi),
                 real(nscc.fi_scale), real(nscc.eta), real(nscc.gamma), real(nscc.max_md_jump),
                 nscc.adjust_bytes_threshold, time(nscc.adjust_period_threshold),
                 time(nscc.qa_threshold), small_fields, nscc.packet_bytes, low_word(nscc.mbps),
                 time(nscc.no_delay)},
      record.notes);
}

NsccParameters nscc_in(const NamedProfile& record) {
  const auto& notes = record.notes;
  const auto real = [](uint32_t word) { return double{std::bit_cast<float>(word)}; };
  return {.base_rtt = nanoseconds{notes[0]},
          .target_delay = nanoseconds{notes[1]},
          .max_cwnd = notes[2],
          .fi = real(notes[3]),
          .fi_scale = real(notes[4]),
          .eta = real(notes[5]),
          .gamma = real(notes[6]),
          .max_md_jump = real(notes[7]),
          .adjust_bytes_threshold = notes[8],
          .adjust_period_threshold = nanoseconds{notes[9]},
          .qa_threshold = nanoseconds{notes[10]},
          .qa_gate = notes[11] >> 1 & 0x7FFF,
          .disable_qa = (notes[11] & 1) != 0,
          .alpha_scale = (notes[11] >> 16) / 256.0,
          .packet_bytes = notes[12],
          .mbps = notes[13],
          .no_delay = nanoseconds{notes[14]}};
}

void merge(NamedProfile& record, const EvProfile& change, uint32_t most_fields) {
  if (const EvMode* mode = take(record, kMode, change.mode)) {
    in_range("the EV mode", static_cast<uint32_t>(*mode), 0, 2);
    record.settings.mode = *mode;
  }
  if (const uint64_t* id = take(record, kFormatId, change.format_id)) {
    record.format_low = low_word(*id);
    record.format_high = high_word(*id);
  }
  if (const uint32_t* count = take(record, kCount, change.count)) {
    record.counts.evs = in_range("the number of EVs", *count, 1, EvProfile::kMaxEvs);
  }
  if (!has(record, kCount)) record.counts.evs = EvProfile::kMaxEvs;
  if (const uint32_t* least = take(record, kMinActive, change.min_active)) {
    record.counts.min_active = *least;
  }
  in_range("the minimum active count", record.counts.min_active, 0, record.counts.evs);
  if (const EvEventMask* events = take(record, kEvents, change.events)) {
    record.settings.log_good = events->good;
    record.settings.log_bad = events->assumed_bad;
  }
  // A NIC without a pool has only automatic profiles, to which fields mean nothing.
  if (const auto* fields = most_fields == 0 ? nullptr : take(record, kFields, change.fields)) {
    record.notes[0] = in_range("the number of fields", fields->size(), 0, most_fields);
  }

  const ProfileState state = record.settings.state;
  if (state == ProfileState::kInit) return;
  const EvMode mode = record.settings.mode;
  require(has(record, kMode), "a mode", state);
  require(has(record, kFormatId), "a format", state);
  require(mode == EvMode::kAutomatic || has(record, kCount), "a count", state);
  require(mode != EvMode::kGenerated || most_fields == 0 || record.notes[0] != 0, "fields", state);
}

}  // namespace

NamedProfile Controller::load(ProfileKind kind, uint64_t id) {
  try {
    nic_.run_with(CommandOpcode::kQueryNamed, layout::NamedSubject{.kind = kind}.pack(),
                  layout::ProfileName{low_word(id), high_word(id)});
  } catch (const CommandError& error) {
    if (error.status() != CommandStatus::kNoSuchName) throw;
    return {.id_low = low_word(id), .id_high = high_word(id)};
  }
  return nic_.returned<NamedProfile>();
}

void Controller::store(ProfileKind kind, const NamedProfile& record) {
  nic_.run_with(CommandOpcode::kStoreNamed, layout::NamedSubject{.kind = kind}.pack(), record);
}

std::vector<uint64_t> Controller::profile_ids(ProfileKind kind) {
  const layout::NameLimits limits = device().names;
  const uint32_t slots = kind == ProfileKind::kFormat ? limits.formats
                         : kind == ProfileKind::kEv   ? limits.ev_profiles
                                                      : limits.cc_profiles;
  std::vector<uint64_t> ids;
  for (uint32_t slot = 0; slot < slots; ++slot) {
    try {
      nic_.run_with(CommandOpcode::kQueryNamed, layout::NamedSubject{slot, kind, true}.pack(),
                    layout::ProfileName{});
      const auto name = nic_.returned<layout::ProfileName>();
      ids.push_back(join_words(name.id_high, name.id_low));
    } catch (const CommandError& error) {
      if (error.status() != CommandStatus::kNoSuchName) throw;
    }
  }
  std::ranges::sort(ids);
  return ids;
}

FormatProfile Controller::format_profile(uint64_t id) {
  return format_in(load(ProfileKind::kFormat, id));
}

void Controller::modify(uint64_t id, const FormatProfile& change) {
  NamedProfile record = load(ProfileKind::kFormat, id);
  const FormatProfile old = format_in(record);
  if (step(record, change.state)) return store(ProfileKind::kFormat, record);

  const ProfileState state = record.settings.state;
  const EvFormat format = change.format.value_or(old.format.value_or(EvFormat::kSrv6));
  const auto widths = change.widths.value_or(old.widths.value_or(std::vector<uint8_t>{}));
  if (old.state == ProfileState::kOnline && state == ProfileState::kOnline &&
      (format != old.format || widths != old.widths)) {
    throw Error{"a format cannot change while it is online"};
  }
  take(record, kMode, change.format);
  if (take(record, kFields, change.widths) != nullptr) note_widths(record, widths);
  const uint32_t bits = std::accumulate(widths.begin(), widths.end(), 0U);
  in_range("the format's width", bits, 0, most_bits(format));
  record.settings.routing =
      static_cast<uint32_t>(bits > 128 ? Routing::kSrv6Srh : routing_of(format));
  require(state == ProfileState::kInit || has(record, kMode), "a mode", state);
  require(state != ProfileState::kOnline || has(record, kFields), "field widths", state);
  store(ProfileKind::kFormat, record);
}

CcProfile Controller::cc_profile(uint64_t id) {
  const NamedProfile record = load(ProfileKind::kCc, id);
  CcProfile profile{.state = record.settings.state, .users = record.counts.users};
  if (has(record, kMode)) {
    profile.algorithm = record.settings.nscc ? Congestion::kNscc : Congestion::kFixedWindow;
  }
  if (has(record, kFields)) profile.nscc = nscc_in(record);
  return profile;
}

void Controller::modify(uint64_t id, const CcProfile& change) {
  NamedProfile record = load(ProfileKind::kCc, id);
  if (step(record, change.state)) return store(ProfileKind::kCc, record);
  if (const Congestion* algorithm = take(record, kMode, change.algorithm)) {
    record.settings.nscc = *algorithm == Congestion::kNscc;
  }
  if (const NsccParameters* nscc = take(record, kFields, change.nscc)) note_nscc(record, *nscc);
  const ProfileState state = record.settings.state;
  require(state == ProfileState::kInit || has(record, kMode), "an algorithm", state);
  require(state != ProfileState::kOnline || !record.settings.nscc || has(record, kFields),
          "NSCC's parameters", state);
  store(ProfileKind::kCc, record);
}

EvProfile Controller::ev_profile(uint64_t id) {
  const NamedProfile record = load(ProfileKind::kEv, id);
  EvProfile profile{.state = record.settings.state, .users = record.counts.users};
  if (has(record, kMode)) profile.mode = record.settings.mode;
  if (has(record, kFormatId)) profile.format_id = join_words(record.format_high, record.format_low);
  if (has(record, kCount) || profile.state != ProfileState::kInit)
    profile.count = record.counts.evs;
  if (has(record, kMinActive)) profile.min_active = record.counts.min_active;
  if (has(record, kEvents)) profile.events = {record.settings.log_good, record.settings.log_bad};
  if (!has(record, kFields)) return profile;

  std::vector<EvField>& fields = profile.fields.emplace();
  for (uint32_t index = 0; index < record.notes[0]; ++index) {
    nic_.run_with(CommandOpcode::kQueryField, layout::NamedSubject{index}.pack(),
                  layout::ProfileName{record.id_low, record.id_high});
    const auto [width, initial, least, most, mask] = nic_.returned<layout::FieldRecord>().parts;
    fields.push_back({width, initial, least, most, mask});
  }
  return profile;
}

void Controller::store_fields(uint64_t id, std::span<const EvField> fields) {
  for (uint32_t index = 0; index < fields.size(); ++index) {
    const EvField& field = fields[index];
    nic_.run_with(
        CommandOpcode::kStoreField, layout::NamedSubject{index}.pack(),
        layout::FieldRecord{low_word(id),
                            high_word(id),
                            {field.width, field.initial, field.least, field.most, field.mask}});
  }
}

void Controller::modify(uint64_t id, const EvProfile& change) {
  NamedProfile old = load(ProfileKind::kEv, id);
  NamedProfile record = old;
  if (step(record, change.state)) return store(ProfileKind::kEv, record);
  const DeviceReport report = device();
  merge(record, change, report.names.fields);

  const auto fields =
      change.fields ? *change.fields : ev_profile(id).fields.value_or(std::vector<EvField>{});
  const FormatProfile format =
      has(record, kFormatId) ? format_profile(join_words(record.format_high, record.format_low))
                             : FormatProfile{};
  const auto widths = format.widths.value_or(std::vector<uint8_t>{});
  check_ev_fields(fields, widths);

  // The list is made and filled in between INIT and ONLINE.
  const ProfileState from = old.settings.state;
  const ProfileState to = record.settings.state;
  const bool goes_online = from == ProfileState::kOffline && to == ProfileState::kOnline;
  if (from == ProfileState::kOnline && to == ProfileState::kOffline) {
    old.settings.state = to;
    store(ProfileKind::kEv, old);
  }
  if (goes_online) record.settings.state = from;
  const bool generates = record.settings.mode == EvMode::kGenerated && to != ProfileState::kInit &&
                         !widths.empty() &&
                         (from != ProfileState::kOnline || to != from || change.fields);
  if (generates || record.counts.evs != old.counts.evs ||
      record.settings.mode == EvMode::kAutomatic) {
    record.notes[kDigestNote] = kNoDigest;
  }
  store(ProfileKind::kEv, record);
  if (change.fields && report.names.fields != 0) store_fields(id, fields);

  if (generates) {
    const auto block =
        format.format == EvFormat::kSrv6 ? std::optional{report.usid_block} : std::nullopt;
    store_generated(record,
                    generate_evs(fields, widths, record.counts.evs, report.planes.in_use, block));
  }
  if (!goes_online) return;
  if (format.state != ProfileState::kOnline)
    throw Error{"an EV profile's format must be online first"};
  record.settings.state = to;
  store(ProfileKind::kEv, record);
}

}  // namespace mrc
