// How the calls of mrc_ctl.h read their masks and arrays, and what their queries fill in.
#include <array>

#include "tests/driver/api/controller_api.hpp"

namespace mrc::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using ControllerArguments = ControllerApi;

constexpr int kCurrent = MRC_CTL_EV_PROFILE_CUR_STATE;
constexpr int kAlgorithm = MRC_CTL_CC_PROFILE_ALGORITHM;
constexpr int kConfig = MRC_CTL_CC_PROFILE_CONFIG;

/// Checks the bits that all kinds of profile share, on one that is OFFLINE.
template <typename Attributes>
void expect_common_bits(mrc_context* context,
                        int (*modify)(mrc_context*, uint64_t, Attributes*, int),
                        int (*query)(mrc_context*, uint64_t, Attributes*, int)) {
  Attributes attr{.profile_state = MRC_CTL_PROFILE_INIT,
                  .cur_profile_state = MRC_CTL_PROFILE_ONLINE};
  std::ranges::fill(attr.vendor_cfg, 0x5A);
  EXPECT_REFUSED(modify(context, kId, &attr, kState | kCurrent), EINVAL);

  ASSERT_EQ(query(context, kId, &attr, kCurrent), 0);
  EXPECT_EQ(attr.cur_profile_state, MRC_CTL_PROFILE_OFFLINE);
  EXPECT_EQ(attr.profile_state, MRC_CTL_PROFILE_INIT);
  EXPECT_THAT(attr.vendor_cfg, Each(0x5A));
  ASSERT_EQ(modify(context, kId, &attr, kState | kCurrent | MRC_CTL_EV_PROFILE_VENDOR_CFG), 0);

  attr.profile_state = MRC_CTL_PROFILE_ONLINE;
  ASSERT_EQ(query(context, kId, &attr, kState | MRC_CTL_EV_PROFILE_VENDOR_CFG), 0);
  EXPECT_EQ(attr.profile_state, MRC_CTL_PROFILE_INIT);
  EXPECT_THAT(attr.vendor_cfg, Each(0));
}

TEST(ControllerVersion, IsGivenWhereverThereIsRoom) {
  std::array<uint32_t, 4> versions{9, 9, 9, 9};
  mrc_ctl_query_version(&versions[0], nullptr, &versions[2], nullptr);
  EXPECT_THAT(versions, ElementsAre(0x0100'0001U, 9U, 0x0100'0000U, 9U));
  versions.fill(9);
  mrc_ctl_query_version(nullptr, &versions[1], nullptr, &versions[3]);
  EXPECT_THAT(versions, ElementsAre(9U, 0U, 9U, 0U));
}

TEST(ControllerDevice, OfAnotherKindIsUnsupportedAndANullOneRefused) {
  ibv_context foreign{};
  mrc_ctl_device_attr attr{.phy_port_mask = 1};
  int supported = 1;
  EXPECT_REFUSED(mrc_ctl_query_device(nullptr, &attr), EINVAL);
  ASSERT_EQ(mrc_ctl_query_device_ex(&foreign, nullptr, &attr, &supported), 0);
  EXPECT_EQ(supported, 0);
  EXPECT_EQ(attr.phy_port_mask, 0U);
}

TEST_F(ControllerArguments, APortsStateIsTouchedOnlyUnderItsMask) {
  open(kTinyNics);
  const auto queried = [&](int mask) {
    mrc_ctl_port_attr answer{MRC_CTL_PORT_ADMIN_ENABLED};
    must(mrc_ctl_query_port(context_, 1, &answer, mask) == 0);
    return answer.port_admin_state;
  };
  mrc_ctl_port_attr attr{MRC_CTL_PORT_ADMIN_DISABLED};
  EXPECT_REFUSED(mrc_ctl_modify_port(context_, 0, &attr, MRC_CTL_PORT_ADMIN_STATE), EINVAL);
  EXPECT_REFUSED(mrc_ctl_modify_port(context_, 1, &attr, 3), EINVAL);
  EXPECT_EQ(mrc_ctl_modify_port(context_, 1, &attr, 0), 0);
  EXPECT_EQ(queried(MRC_CTL_PORT_ADMIN_STATE), MRC_CTL_PORT_ADMIN_ENABLED);

  ASSERT_EQ(mrc_ctl_modify_port(context_, 1, &attr, MRC_CTL_PORT_ADMIN_STATE), 0);
  EXPECT_EQ(queried(MRC_CTL_PORT_ADMIN_STATE), MRC_CTL_PORT_ADMIN_DISABLED);
  EXPECT_EQ(queried(0), MRC_CTL_PORT_ADMIN_ENABLED);
}

TEST_F(ControllerArguments, EveryKindOfProfileChecksAndGivesItsCurrentState) {
  open();
  mrc_ctl_cc_profile_attr cc{MRC_CTL_PROFILE_OFFLINE};
  must(mrc_ctl_modify_cc_profile(context_, kId, &cc, kState | kAlgorithm) == 0);
  must(shape_format({{32}}) == 0 && shape(MRC_CTL_EV_MODE_AUTO, 4) == 0);
  expect_common_bits(context_, mrc_ctl_modify_cc_profile, mrc_ctl_query_cc_profile);
  expect_common_bits(context_, mrc_ctl_modify_ev_profile, mrc_ctl_query_ev_profile);
  expect_common_bits(context_, mrc_ctl_modify_ev_fmt_profile, mrc_ctl_query_ev_fmt_profile);
}

TEST_F(ControllerArguments, AFormatsModeIsReadBackAndANinthFormatFindsNoRoom) {
  open();
  const auto give = [&](uint64_t id, mrc_ctl_ev_fmt_mode mode) {
    mrc_ctl_ev_fmt_profile_attr attr{.ev_fmt_mode = mode};
    return mrc_ctl_modify_ev_fmt_profile(context_, id, &attr, MRC_CTL_EV_FMT_PROFILE_MODE);
  };
  const auto mode_of = [&](uint64_t id) {
    mrc_ctl_ev_fmt_profile_attr attr{.ev_fmt_mode = MRC_CTL_EV_FMT_MODE_STEV};
    must(mrc_ctl_query_ev_fmt_profile(context_, id, &attr, MRC_CTL_EV_FMT_PROFILE_MODE) == 0);
    return attr.ev_fmt_mode;
  };
  constexpr std::array kModes{MRC_CTL_EV_FMT_MODE_UDP, MRC_CTL_EV_FMT_MODE_STEV,
                              MRC_CTL_EV_FMT_MODE_SRV6};
  for (uint64_t id = 0; id < 8; ++id) {
    ASSERT_EQ(give(id, kModes[id % 3]), 0);
    EXPECT_EQ(mode_of(id), kModes[id % 3]);
  }
  EXPECT_REFUSED(give(8, MRC_CTL_EV_FMT_MODE_UDP), ENOMEM);
  EXPECT_EQ(mode_of(8), mrc_ctl_ev_fmt_mode{});
}

TEST_F(ControllerArguments, AnEvProfilesAttributesAreZeroUntilTheyAreGiven) {
  open();
  constexpr int kLimits = MRC_CTL_EV_PROFILE_MIN_ACTIVE | MRC_CTL_EV_PROFILE_EVENT_MASK;
  const auto queried = [&] {
    mrc_ctl_ev_profile_attr attr{
        .ev_mode = MRC_CTL_EV_MODE_GEN, .ev_min_active = 9, .ev_event_mask = 9};
    must(mrc_ctl_query_ev_profile(context_, kId, &attr, MRC_CTL_EV_PROFILE_MODE | kLimits) == 0);
    return std::tuple{attr.ev_mode, attr.ev_min_active, attr.ev_event_mask};
  };
  mrc_ctl_ev_profile_attr unknown{};
  const uint32_t next_mode = 2 * MRC_CTL_EV_MODE_GEN;
  std::memcpy(&unknown.ev_mode, &next_mode, sizeof next_mode);
  EXPECT_REFUSED(mrc_ctl_modify_ev_profile(context_, kId, &unknown, MRC_CTL_EV_PROFILE_MODE),
                 EINVAL);
  EXPECT_EQ(queried(), std::tuple(mrc_ctl_ev_mode{}, 0U, 0));

  must(shape(MRC_CTL_EV_MODE_AUTO, 4) == 0);
  for (const int events : {MRC_CTL_EV_GOOD, MRC_CTL_EV_ASSUMED_BAD}) {
    ASSERT_EQ(modify({.ev_min_active = 2, .ev_event_mask = events}, kLimits), 0);
    EXPECT_EQ(queried(), std::tuple(MRC_CTL_EV_MODE_AUTO, 2U, events));
  }
}

TEST_F(ControllerArguments, ADeniedEvCanBeAllowedAgain) {
  open();
  make_profile();
  const auto state_after = [&](mrc_ctl_ev_state given) {
    must(operate(MRC_CTL_EV_OP_MODIFY_EV_STATE, {{.ev = by_spine(1), .state = given}}) == 0);
    mrc_ctl_ev_op_entry asked{by_spine(1)};
    mrc_ctl_ev_profile_attr attr{.ev_op = {MRC_CTL_EV_OP_QUERY_EV_STATE, &asked, 1}};
    EXPECT_EQ(mrc_ctl_query_ev_profile(context_, kId, &attr, kOperation), 0);
    return asked.state;
  };
  EXPECT_EQ(state_after(MRC_CTL_EV_DENIED), MRC_CTL_EV_DENIED);
  EXPECT_EQ(state_after(MRC_CTL_EV_GOOD), MRC_CTL_EV_GOOD);
}

TEST_F(ControllerArguments, ACcProfileHasAConfigurationOnlyUnderNsccAndOnceItIsWhole) {
  open();
  const auto give = [&](const char* algorithm, mrc_ctl_cc_nscc_cfg config, int mask) {
    mrc_ctl_cc_profile_attr attr{.algorithm = algorithm, .cc_config = &config};
    return mrc_ctl_modify_cc_profile(context_, kId, &attr, mask);
  };
  const auto queried = [&] {
    mrc_ctl_cc_profile_attr attr{.algorithm = "stale", .cc_config = this};
    must(mrc_ctl_query_cc_profile(context_, kId, &attr, kAlgorithm | kConfig) == 0);
    return attr;
  };
  constexpr const char* kNscc = "uet-1.0-nscc";
  ASSERT_EQ(give(kNscc, {}, kAlgorithm), 0);
  EXPECT_REFUSED(give(kNscc, {.max_cwnd = 90'000, .target_delay = 4000}, kConfig), EINVAL);
  EXPECT_REFUSED(give(kNscc, {.base_rtt = 6000, .target_delay = 4000}, kConfig), EINVAL);
  EXPECT_STREQ(queried().algorithm, kNscc);
  EXPECT_EQ(queried().cc_config, nullptr);

  ASSERT_EQ(give(nullptr, {}, kAlgorithm | kConfig), 0);
  EXPECT_STREQ(queried().algorithm, nullptr);
  EXPECT_EQ(queried().cc_config, nullptr);
}

TEST_F(ControllerArguments, AProfilesArrayMayBeNullOnlyIfItIsEmpty) {
  open();
  must(shape_format({{10}, {22}}) == 0 && shape(MRC_CTL_EV_MODE_EXP, 1) == 0);
  const auto give_widths = [&](int count) {
    mrc_ctl_ev_fmt_profile_attr attr{
        .ev_fmt_op = {MRC_CTL_EV_FMT_OP_MODIFY_FIELDS, nullptr, count}};
    return mrc_ctl_modify_ev_fmt_profile(context_, kId, &attr, MRC_CTL_EV_FMT_PROFILE_OP);
  };
  const auto give_fields = [&](int count) {
    return modify({.ev_fields_op = {MRC_CTL_EV_FIELDS_OP_MODIFY_FIELDS, nullptr, count}},
                  MRC_CTL_EV_PROFILE_EV_FIELDS_OP);
  };
  const auto give_evs = [&](int count) {
    return modify({.ev_op = {MRC_CTL_EV_OP_REPLACE_EV, nullptr, count}}, kOperation);
  };
  for (const int count : {-1, 1}) {
    EXPECT_REFUSED(give_widths(count), EINVAL);
    EXPECT_REFUSED(give_fields(count), EINVAL);
    EXPECT_REFUSED(give_evs(count), EINVAL);
  }
  EXPECT_EQ(give_fields(0), 0);
  EXPECT_EQ(give_evs(0), 0);
  EXPECT_THAT(states(), ElementsAre(MRC_CTL_EV_UNKNOWN));

  mrc_ctl_ev_fmt_profile_attr format{.ev_fmt_op = {MRC_CTL_EV_FMT_OP_QUERY_FIELDS, nullptr, 0}};
  EXPECT_EQ(mrc_ctl_query_ev_fmt_profile(context_, kId + 1, &format, MRC_CTL_EV_FMT_PROFILE_OP), 0);
  EXPECT_REFUSED(mrc_ctl_query_ev_fmt_profile(context_, kId, &format, MRC_CTL_EV_FMT_PROFILE_OP),
                 E2BIG);
  EXPECT_EQ(format.ev_fmt_op.fmt_field_count, 2);
}

TEST_F(ControllerArguments, AnArrayOfEventsOrProbesMayBeNullOnlyIfItIsEmpty) {
  open();
  mrc_cq* const cq = must(mrc_ctl_create_ev_event_cq(context_, 1, nullptr, nullptr, 0));
  EXPECT_EQ(mrc_ctl_poll_ev_event(cq, -1, nullptr), -EINVAL);
  EXPECT_EQ(mrc_ctl_poll_ev_event(cq, 1, nullptr), -EINVAL);
  EXPECT_EQ(mrc_ctl_poll_ev_event(cq, 0, nullptr), 0);

  mrc_ctl_ep_req request{1, own_->gid, own_->gid, MRC_CTL_EV_FMT_MODE_STEV, by_spine(0)};
  mrc_ctl_ep_rsp reply{};
  const auto send = [&](mrc_ctl_ep_req* requests, int count, mrc_ctl_ep_rsp* replies) {
    int answered = -1;
    const int status = mrc_ctl_ep_batch_send_wait(context_, 48, MRC_CTL_EP_OP_EV_PROBE, requests,
                                                  count, 100'000, replies, &answered);
    EXPECT_EQ(answered, 0);
    return status;
  };
  EXPECT_REFUSED(send(&request, -1, &reply), EINVAL);
  EXPECT_REFUSED(send(&request, 1, nullptr), EINVAL);
  EXPECT_REFUSED(send(nullptr, 1, &reply), EINVAL);
  EXPECT_EQ(send(nullptr, 0, nullptr), 0);
}

}  // namespace
}  // namespace mrc::test
