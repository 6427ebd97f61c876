// What the tests of mrc_ctl.h share: a controller on host 0, and the steps that make a profile.
#pragma once

#include <mrc_ctl.h>

#include <memory>

#include "tests/driver/api/host.hpp"

namespace mrc::test {

using Entries = std::vector<mrc_ctl_ev_op_entry>;

inline constexpr uint64_t kId = 0xABCD'0000'0000'0001;
inline constexpr int kState = MRC_CTL_EV_PROFILE_STATE;
inline constexpr int kOperation = MRC_CTL_EV_PROFILE_EV_OP;
inline constexpr int kShape =
    MRC_CTL_EV_PROFILE_MODE | MRC_CTL_EV_PROFILE_FMT_ID | MRC_CTL_EV_PROFILE_COUNT;
inline constexpr const char* kFourSpines =
    "nic.profile = '1x100g'\ntransport.routing = 'structured'\n"
    "fabric = {leaves = 2, hosts_per_leaf = 1, spines = 4}\n";

#define EXPECT_REFUSED(call, code) EXPECT_FAILS(call, -1, code)

/// A structured EV.
inline mrc_ctl_ev by_spine(int spine, uint8_t port = 1) {
  return {{0, static_cast<uint8_t>(spine << 6), 0xC0, static_cast<uint8_t>(spine)}, port};
}

class ControllerApi : public Api {
 protected:
  void open(const std::string& scenario = kFourSpines) {
    start(scenario);
    own_ = std::make_unique<Host>(0);
    context_ = own_->context;
  }
  void TearDown() override {
    own_.reset();
    Api::TearDown();
  }

  int move_format(mrc_ctl_profile_state state) {
    mrc_ctl_ev_fmt_profile_attr attr{.profile_state = state};
    return mrc_ctl_modify_ev_fmt_profile(context_, kId, &attr, kState);
  }
  int shape_format(std::vector<mrc_ctl_ev_fmt_field> fields) {
    mrc_ctl_ev_fmt_profile_attr attr{
        .profile_state = MRC_CTL_PROFILE_OFFLINE,
        .ev_fmt_mode = MRC_CTL_EV_FMT_MODE_STEV,
        .ev_fmt_op = {MRC_CTL_EV_FMT_OP_MODIFY_FIELDS, fields.data(), int(fields.size())}};
    return mrc_ctl_modify_ev_fmt_profile(
        context_, kId, &attr, kState | MRC_CTL_EV_FMT_PROFILE_MODE | MRC_CTL_EV_FMT_PROFILE_OP);
  }
  void make_format() {
    must(shape_format({{10}, {22}}) == 0 && move_format(MRC_CTL_PROFILE_ONLINE) == 0);
  }

  int modify(mrc_ctl_ev_profile_attr attr, int mask, uint64_t id = kId) {
    return mrc_ctl_modify_ev_profile(context_, id, &attr, mask);
  }
  int move(mrc_ctl_profile_state state) { return modify({.profile_state = state}, kState); }
  int shape(mrc_ctl_ev_mode mode, uint32_t count, uint64_t id = kId) {
    return modify({MRC_CTL_PROFILE_OFFLINE, {}, mode, kId, count}, kState | kShape, id);
  }
  int operate(mrc_ctl_ev_op op, Entries entries) {
    return modify({.ev_op = {op, entries.data(), int(entries.size())}}, kOperation);
  }
  int set_fields(std::vector<mrc_ctl_ev_field> fields, int more = 0) {
    return modify(
        {.ev_fields_op = {MRC_CTL_EV_FIELDS_OP_MODIFY_FIELDS, fields.data(), int(fields.size())}},
        MRC_CTL_EV_PROFILE_EV_FIELDS_OP | more);
  }

  /// With one EV across each spine.
  void make_profile() {
    make_format();
    must(shape(MRC_CTL_EV_MODE_EXP, 4) == 0);
    Entries entries(4);
    for (int spine = 0; spine < 4; ++spine) entries[spine].ev_new = by_spine(spine);
    must(modify({.profile_state = MRC_CTL_PROFILE_ONLINE,
                 .ev_event_mask = MRC_CTL_EV_GOOD | MRC_CTL_EV_ASSUMED_BAD,
                 .ev_op = {MRC_CTL_EV_OP_REPLACE_EV, entries.data(), 4}},
                kState | kOperation | MRC_CTL_EV_PROFILE_EVENT_MASK) == 0);
  }

  Entries array() {
    Entries entries(256);
    mrc_ctl_ev_profile_attr attr{.ev_op = {MRC_CTL_EV_OP_QUERY_EV_ARRAY, entries.data(), 256}};
    must(mrc_ctl_query_ev_profile(context_, kId, &attr, kOperation) == 0);
    entries.resize(attr.ev_op.entry_count);
    return entries;
  }
  std::vector<int> states() {
    std::vector<int> all;
    for (const mrc_ctl_ev_op_entry& entry : array()) all.push_back(entry.state);
    return all;
  }

  static Settings with_profile(int mask = MRC_QP_EV_PROFILE_ID) {
    return {{.profile = {kId, kId}}, mask};
  }

  std::unique_ptr<Host> own_;
  mrc_context* context_ = nullptr;
};

}  // namespace mrc::test
