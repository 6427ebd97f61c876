// The calls of mrc_ctl.h for format, EV and CC profiles.
#include <bit>
#include <cstring>
#include <vector>

#include "driver/api/ctl/control.hpp"

using namespace mrc;
using namespace mrc::api;

namespace {

/// The attributes that a call names. All three kinds have their states in the same two bits.
class Named {
 public:
  /// `last` is the highest bit but the vendor's, which means nothing to this NIC.
  Named(int mask, int last) : mask_{mask} {
    require((mask & INT32_MAX) < 2 * last, "the mask has an unknown bit");
  }
  bool operator()(int attribute) const { return (mask_ & attribute) != 0; }

  /// The state asked for, if any, of a profile that is in `now`.
  template <typename Attributes>
  [[nodiscard]] std::optional<ProfileState> state(const Attributes& attr,
                                                  std::optional<ProfileState> now) const {
    require(!(*this)(MRC_CTL_EV_PROFILE_CUR_STATE) || state_in(attr.cur_profile_state) == now,
            "the profile is not in cur_profile_state");
    if (!(*this)(MRC_CTL_EV_PROFILE_STATE)) return std::nullopt;
    return state_in(attr.profile_state);
  }

  template <typename Attributes>
  void answer(Attributes& attr, std::optional<ProfileState> now) const {
    const auto found = static_cast<mrc_ctl_profile_state>(now.value_or(ProfileState::kInit));
    if ((*this)(MRC_CTL_EV_PROFILE_STATE)) attr.profile_state = found;
    if ((*this)(MRC_CTL_EV_PROFILE_CUR_STATE)) attr.cur_profile_state = found;
    if ((*this)(MRC_CTL_EV_PROFILE_VENDOR_CFG)) std::ranges::fill(attr.vendor_cfg, 0);
  }

 private:
  static ProfileState state_in(const mrc_ctl_profile_state& state) {
    require(number_in(state) <= MRC_CTL_PROFILE_ONLINE, "there is no such state of a profile");
    return static_cast<ProfileState>(state);
  }

  int mask_;
};

template <typename Operation>
void require_operation(const Operation& given, Operation wanted) {
  require(number_in(given) == number_in(wanted), "the operation is not one of this call's");
}

Named named_in_ev_profile(int mask) {
  const Named named{mask, MRC_CTL_EV_PROFILE_EV_FIELDS_OP};
  require(!named(MRC_CTL_EV_PROFILE_EV_OP) || !named(MRC_CTL_EV_PROFILE_EV_FIELDS_OP),
          "one call cannot carry both an EV operation and a fields operation");
  return named;
}

EvProfile ev_change(const mrc_ctl_ev_profile_attr& attr, Named named) {
  EvProfile change;
  if (named(MRC_CTL_EV_PROFILE_MODE)) {
    const uint32_t mode = number_in(attr.ev_mode);
    require(std::has_single_bit(mode) && mode <= MRC_CTL_EV_MODE_GEN, "there is no such EV mode");
    change.mode = static_cast<EvMode>(std::countr_zero(mode));
  }
  if (named(MRC_CTL_EV_PROFILE_FMT_ID)) change.format_id = attr.ev_fmt_profile_id;
  if (named(MRC_CTL_EV_PROFILE_COUNT)) change.count = attr.ev_count;
  if (named(MRC_CTL_EV_PROFILE_MIN_ACTIVE)) change.min_active = attr.ev_min_active;
  if (named(MRC_CTL_EV_PROFILE_EVENT_MASK)) {
    require((attr.ev_event_mask & ~(MRC_CTL_EV_GOOD | MRC_CTL_EV_ASSUMED_BAD)) == 0,
            "only GOOD and ASSUMED_BAD are reported");
    change.events = {(attr.ev_event_mask & MRC_CTL_EV_GOOD) != 0,
                     (attr.ev_event_mask & MRC_CTL_EV_ASSUMED_BAD) != 0};
  }
  if (named(MRC_CTL_EV_PROFILE_EV_FIELDS_OP)) {
    require_operation(attr.ev_fields_op.op, MRC_CTL_EV_FIELDS_OP_MODIFY_FIELDS);
    std::vector<EvField>& fields = change.fields.emplace();
    for (const auto& field : array_of(attr.ev_fields_op.fields, attr.ev_fields_op.field_count)) {
      fields.push_back({field.width, field.init_val, field.min_val, field.max_val, field.mask});
    }
  }
  return change;
}

std::span<mrc_ctl_ev_op_entry> batch_in(const mrc_ctl_ev_profile_attr& attr) {
  require(attr.ev_op.entry_count <= int{EvProfile::kMaxEvs}, "a batch has at most 256 entries");
  return array_of(attr.ev_op.entries, attr.ev_op.entry_count);
}

std::optional<ListedEv> place_named(const mrc_ctl_ev& ev) {
  const ListedEv listed = to_driver(ev);
  return listed == to_driver(MRC_CTL_EV_UNPOPULATED) ? std::nullopt : std::optional{listed};
}

void change_evs(const Control& control, uint64_t id, bool replaces,
                std::span<const mrc_ctl_ev_op_entry> batch) {
  // The entries before a malformed one still take effect.
  const auto malformed = std::ranges::find_if(batch, [&](const mrc_ctl_ev_op_entry& entry) {
    const uint32_t state = number_in(entry.state);
    return replaces ? entry.flags > MRC_CTL_EV_OP_F_ALL_COPIES
                    : state != MRC_CTL_EV_GOOD && state != MRC_CTL_EV_DENIED;
  });
  std::vector<EvReplacement> replacements;
  std::vector<EvDenial> denials;
  for (const mrc_ctl_ev_op_entry& entry : std::span{batch.begin(), malformed}) {
    if (replaces) {
      replacements.push_back({place_named(entry.ev), to_driver(entry.ev_new), entry.flags != 0});
    } else {
      denials.push_back({to_driver(entry.ev), entry.state == MRC_CTL_EV_DENIED});
    }
  }
  replaces ? control->replace_evs(id, replacements) : control->deny_evs(id, denials);
  require(malformed == batch.end(), "an entry has an unknown flag, or a state that cannot be set");
}

mrc_ctl_ev_state state_of(EvState state) {
  if (state == EvState::kDenied) return MRC_CTL_EV_DENIED;
  return state == EvState::kAssumedBad ? MRC_CTL_EV_ASSUMED_BAD : MRC_CTL_EV_GOOD;
}

void answer_about_evs(const Control& control, uint64_t id, mrc_ctl_ev_profile_attr& attr) {
  if (number_in(attr.ev_op.op) == MRC_CTL_EV_OP_QUERY_EV_ARRAY) {
    const std::vector<EvEntry> list = control->evs(id);
    const std::span entries = room_for(list.size(), attr.ev_op.entries, attr.ev_op.entry_count);
    std::ranges::transform(list, entries.begin(), [](const EvEntry& entry) {
      return mrc_ctl_ev_op_entry{.ev = entry.ev ? to_api(*entry.ev) : MRC_CTL_EV_UNPOPULATED,
                                 .state = entry.ev ? state_of(entry.state) : MRC_CTL_EV_UNKNOWN};
    });
    return;
  }
  require_operation(attr.ev_op.op, MRC_CTL_EV_OP_QUERY_EV_STATE);
  const std::span batch = batch_in(attr);
  std::vector<ListedEv> wanted;
  for (const mrc_ctl_ev_op_entry& asked : batch) wanted.push_back(to_driver(asked.ev));
  const std::vector<EvState> states = control->ev_states(id, wanted);
  for (size_t i = 0; i < states.size(); ++i) batch[i].state = state_of(states[i]);
  if (states.size() == batch.size()) return;
  batch[states.size()].state = MRC_CTL_EV_UNKNOWN;
  throw Failure{ENOENT, "the profile has no such EV"};
}

/// What the API has no name for follows from the fabric.
NsccParameters nscc_from(const mrc_ctl_cc_nscc_cfg& config, const Adapter& adapter) {
  using std::chrono::nanoseconds;
  require(config.base_rtt != 0 && config.target_delay != 0 && config.max_cwnd != 0,
          "NSCC needs a base_rtt, a target_delay and a max_cwnd");
  const DeviceInfo& info = adapter.info();
  NsccParameters nscc =
      NsccParameters::defaults({.mbps = adapter.limits().port_mbps * info.network.ports.size(),
                                .base_rtt = nanoseconds{config.base_rtt},
                                .mtu = info.connection.mtu});
  nscc.target_delay = nanoseconds{config.target_delay};
  nscc.max_cwnd = config.max_cwnd;
  nscc.fi = config.fi;
  nscc.alpha_scale = 1;  // The API has no field for it, so it keeps Ultra Ethernet's ratio.
  nscc.fi_scale = config.fi_scale;
  nscc.eta = config.eta;
  nscc.gamma = config.gamma;
  nscc.max_md_jump = config.max_md_jump;
  nscc.adjust_bytes_threshold = config.adjust_bytes_threshold;
  nscc.adjust_period_threshold = nanoseconds{config.adjust_period_threshold};
  nscc.qa_threshold = nanoseconds{config.qa_threshold};
  nscc.qa_gate = config.qa_gate;
  nscc.disable_qa = config.disable_qa != 0;
  return nscc;
}

mrc_ctl_cc_nscc_cfg config_of(const NsccParameters& nscc) {
  return {.disable_qa = nscc.disable_qa,
          .adjust_bytes_threshold = nscc.adjust_bytes_threshold,
          .adjust_period_threshold = static_cast<uint32_t>(nscc.adjust_period_threshold.count()),
          .base_rtt = static_cast<uint32_t>(nscc.base_rtt.count()),
          .eta = static_cast<float>(nscc.eta),
          .fi = static_cast<float>(nscc.fi),
          .fi_scale = static_cast<float>(nscc.fi_scale),
          .gamma = static_cast<float>(nscc.gamma),
          .max_md_jump = static_cast<float>(nscc.max_md_jump),
          .max_cwnd = nscc.max_cwnd,
          .qa_gate = static_cast<uint8_t>(nscc.qa_gate),
          .qa_threshold = static_cast<uint32_t>(nscc.qa_threshold.count()),
          .target_delay = static_cast<uint32_t>(nscc.target_delay.count())};
}

}  // namespace

int mrc_ctl_modify_ev_fmt_profile(mrc_context* context, uint64_t id,
                                  mrc_ctl_ev_fmt_profile_attr* attr, int mask) {
  return status_of([&] {
    const Control control{context};
    const Named named{mask, MRC_CTL_EV_FMT_PROFILE_OP};
    FormatProfile change{named.state(need(attr), control->format_profile(id).state)};
    if (named(MRC_CTL_EV_FMT_PROFILE_MODE)) change.format = to_driver(attr->ev_fmt_mode);
    if (named(MRC_CTL_EV_FMT_PROFILE_OP)) {
      const auto& [op, fields, count] = attr->ev_fmt_op;
      require_operation(op, MRC_CTL_EV_FMT_OP_MODIFY_FIELDS);
      std::vector<uint8_t>& widths = change.widths.emplace();
      for (const mrc_ctl_ev_fmt_field field : array_of(fields, count))
        widths.push_back(field.width);
    }
    control->modify(id, change);
  });
}

int mrc_ctl_query_ev_fmt_profile(mrc_context* context, uint64_t id,
                                 mrc_ctl_ev_fmt_profile_attr* attr, int mask) {
  return status_of([&] {
    const FormatProfile profile = Control { context } -> format_profile(id);
    const Named named{mask, MRC_CTL_EV_FMT_PROFILE_OP};
    named.answer(need(attr), profile.state);
    if (named(MRC_CTL_EV_FMT_PROFILE_MODE)) {
      constexpr std::array kModes{MRC_CTL_EV_FMT_MODE_UDP, MRC_CTL_EV_FMT_MODE_STEV,
                                  MRC_CTL_EV_FMT_MODE_SRV6};
      attr->ev_fmt_mode =
          profile.format ? kModes.at(static_cast<size_t>(*profile.format)) : mrc_ctl_ev_fmt_mode{};
    }
    if (named(MRC_CTL_EV_FMT_PROFILE_OP)) {
      auto& [op, fields, count] = attr->ev_fmt_op;
      require_operation(op, MRC_CTL_EV_FMT_OP_QUERY_FIELDS);
      const auto widths = profile.widths.value_or(std::vector<uint8_t>{});
      std::ranges::transform(widths, room_for(widths.size(), fields, count).begin(),
                             [](uint8_t width) { return mrc_ctl_ev_fmt_field{width}; });
    }
  });
}

int mrc_ctl_modify_ev_profile(mrc_context* context, uint64_t id, mrc_ctl_ev_profile_attr* attr,
                              int mask) {
  return status_of([&] {
    const Control control{context};
    const Named named = named_in_ev_profile(mask);
    EvProfile change = ev_change(need(attr), named);
    if (named(MRC_CTL_EV_PROFILE_STATE | MRC_CTL_EV_PROFILE_CUR_STATE)) {
      change.state = named.state(*attr, control->ev_profile(id).state);
    }
    if (!named(MRC_CTL_EV_PROFILE_EV_OP)) return control->modify(id, change);

    const bool replaces = number_in(attr->ev_op.op) == MRC_CTL_EV_OP_REPLACE_EV;
    if (!replaces) require_operation(attr->ev_op.op, MRC_CTL_EV_OP_MODIFY_EV_STATE);
    require(change.state != ProfileState::kInit, "a profile in INIT has no EVs");
    const std::span batch = batch_in(*attr);
    // The batch may fill in the EVs that the step to ONLINE needs.
    const bool then_online = change.state == ProfileState::kOnline;
    if (then_online) change.state.reset();
    if (mask != MRC_CTL_EV_PROFILE_EV_OP) control->modify(id, change);
    change_evs(control, id, replaces, batch);
    if (then_online) control->modify(id, EvProfile{ProfileState::kOnline});
  });
}

int mrc_ctl_query_ev_profile(mrc_context* context, uint64_t id, mrc_ctl_ev_profile_attr* attr,
                             int mask) {
  return status_of([&] {
    const Control control{context};
    const Named named = named_in_ev_profile(mask);
    const EvProfile profile = control->ev_profile(id);
    named.answer(need(attr), profile.state);
    if (named(MRC_CTL_EV_PROFILE_MODE)) {
      attr->ev_mode =
          static_cast<mrc_ctl_ev_mode>(profile.mode ? 1 << static_cast<int>(*profile.mode) : 0);
    }
    if (named(MRC_CTL_EV_PROFILE_FMT_ID)) attr->ev_fmt_profile_id = profile.format_id.value_or(0);
    if (named(MRC_CTL_EV_PROFILE_COUNT)) attr->ev_count = profile.count.value_or(0);
    if (named(MRC_CTL_EV_PROFILE_MIN_ACTIVE)) attr->ev_min_active = profile.min_active.value_or(0);
    if (named(MRC_CTL_EV_PROFILE_EVENT_MASK)) {
      const auto [good, bad] = profile.events.value_or(EvEventMask{});
      attr->ev_event_mask = (good ? MRC_CTL_EV_GOOD : 0) | (bad ? MRC_CTL_EV_ASSUMED_BAD : 0);
    }
    if (named(MRC_CTL_EV_PROFILE_EV_OP)) answer_about_evs(control, id, *attr);
    if (named(MRC_CTL_EV_PROFILE_EV_FIELDS_OP)) {
      auto& [op, fields, count] = attr->ev_fields_op;
      require_operation(op, MRC_CTL_EV_FIELDS_OP_QUERY_FIELDS);
      const auto stored = profile.fields.value_or(std::vector<EvField>{});
      std::ranges::transform(stored, room_for(stored.size(), fields, count).begin(),
                             [](const EvField& field) {
                               return mrc_ctl_ev_field{field.width, field.initial, field.least,
                                                       field.most, field.mask};
                             });
    }
  });
}

int mrc_ctl_modify_cc_profile(mrc_context* context, uint64_t id, mrc_ctl_cc_profile_attr* attr,
                              int mask) {
  return status_of([&] {
    const Control control{context};
    const Named named{mask, MRC_CTL_CC_PROFILE_CONFIG};
    const CcProfile now = control->cc_profile(id);
    CcProfile change{named.state(need(attr), now.state), now.algorithm};
    if (named(MRC_CTL_CC_PROFILE_ALGORITHM)) {
      require(attr->algorithm == nullptr || std::strcmp(attr->algorithm, kNsccName) == 0,
              "there is no such algorithm");
      change.algorithm = attr->algorithm != nullptr ? Congestion::kNscc : Congestion::kFixedWindow;
    }
    if (named(MRC_CTL_CC_PROFILE_CONFIG) && change.algorithm != Congestion::kFixedWindow) {
      const auto* config = static_cast<const mrc_ctl_cc_nscc_cfg*>(attr->cc_config);
      change.nscc = nscc_from(need(config), control.adapter);
    }
    control->modify(id, change);
  });
}

int mrc_ctl_query_cc_profile(mrc_context* context, uint64_t id, mrc_ctl_cc_profile_attr* attr,
                             int mask) {
  return status_of([&] {
    const CcProfile profile = Control { context } -> cc_profile(id);
    const Named named{mask, MRC_CTL_CC_PROFILE_CONFIG};
    named.answer(need(attr), profile.state);
    const bool nscc = profile.algorithm == Congestion::kNscc;
    if (named(MRC_CTL_CC_PROFILE_ALGORITHM)) attr->algorithm = nscc ? kNsccName : nullptr;
    if (named(MRC_CTL_CC_PROFILE_CONFIG)) {
      thread_local mrc_ctl_cc_nscc_cfg config;
      if (profile.nscc) config = config_of(*profile.nscc);
      attr->cc_config = nscc && profile.nscc ? &config : nullptr;
    }
  });
}
