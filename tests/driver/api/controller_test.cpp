// The calls of mrc_ctl.h on a served fabric: what they do, and each way in which they fail.
#include <array>
#include <cstddef>
#include <span>

#include "tests/driver/api/controller_api.hpp"

namespace mrc::test {
namespace {

using testing::ElementsAre;

TEST_F(ControllerApi, EveryCallNeedsTheRightButUsingAProfileDoesNot) {
  open();
  make_profile();
  setenv("MRC_CONTROLLER", "0", 1);
  const Host user{0};
  unsetenv("MRC_CONTROLLER");

  mrc_ctl_device_attr device;
  mrc_ctl_port_attr port{};
  mrc_ctl_ev_fmt_profile_attr format{};
  mrc_ctl_ev_profile_attr profile{};
  mrc_ctl_cc_profile_attr cc{};
  int count = 0;
  EXPECT_REFUSED(mrc_ctl_query_device(user.verbs, &device), EPERM);
  EXPECT_REFUSED(mrc_ctl_query_device_ex(nullptr, user.context, &device, &count), EPERM);
  EXPECT_REFUSED(mrc_ctl_modify_port(user.context, 1, &port, 1), EPERM);
  EXPECT_REFUSED(mrc_ctl_query_port(user.context, 1, &port, 1), EPERM);
  EXPECT_REFUSED(mrc_ctl_modify_ev_fmt_profile(user.context, 1, &format, 0), EPERM);
  EXPECT_REFUSED(mrc_ctl_query_ev_fmt_profile(user.context, 1, &format, 0), EPERM);
  EXPECT_REFUSED(mrc_ctl_modify_ev_profile(user.context, 1, &profile, 0), EPERM);
  EXPECT_REFUSED(mrc_ctl_query_ev_profile(user.context, 1, &profile, 0), EPERM);
  EXPECT_REFUSED(mrc_ctl_modify_cc_profile(user.context, 1, &cc, 0), EPERM);
  EXPECT_REFUSED(mrc_ctl_query_cc_profile(user.context, 1, &cc, 0), EPERM);
  EXPECT_REFUSED(mrc_ctl_ep_batch_send_wait(user.context, 0, {}, nullptr, 0, 0, nullptr, &count),
                 EPERM);
  EXPECT_FAILS(mrc_ctl_create_ev_event_cq(user.context, 4, nullptr, nullptr, 0), nullptr, EPERM);

  mrc_qp* const qp = user.make_qp();
  EXPECT_ERRNO(move_to(qp, IBV_QPS_INIT, with_profile(MRC_QP_CC_PROFILE_ID)), EINVAL);
  EXPECT_EQ(move_to(qp, IBV_QPS_INIT, with_profile()), 0);
  EXPECT_REFUSED(move(MRC_CTL_PROFILE_OFFLINE), EBUSY);
  EXPECT_REFUSED(move_format(MRC_CTL_PROFILE_OFFLINE), EBUSY);
  must(mrc_destroy_qp(qp) == 0);
  EXPECT_EQ(move(MRC_CTL_PROFILE_OFFLINE), 0);
}

TEST_F(ControllerApi, AQpThatIsRefusedRtrHoldsOnlyTheProfilesThatItHad) {
  open();
  make_profile();
  mrc_qp* const qp = own_->make_qp();
  Settings settings = with_profile();
  const auto to_rtr = [&](uint32_t peer_qpn) {
    ibv_qp_attr attr = towards(own_->gid, peer_qpn);
    return mrc_modify_qp(qp, &attr, kRtrMask, &settings.attr, settings.mask);
  };
  must(move_to(qp, IBV_QPS_INIT) == 0);
  EXPECT_ERRNO(move_to(qp, IBV_QPS_RTR, settings), EINVAL);
  EXPECT_ERRNO(to_rtr(1 << 24), EINVAL);
  ASSERT_EQ(move(MRC_CTL_PROFILE_OFFLINE), 0);

  must(move(MRC_CTL_PROFILE_ONLINE) == 0 && move_to(qp, IBV_QPS_INIT, settings) == 0);
  EXPECT_ERRNO(to_rtr(1 << 24), EINVAL);
  EXPECT_REFUSED(move(MRC_CTL_PROFILE_OFFLINE), EBUSY);

  ASSERT_EQ(to_rtr(1), 0);
  EXPECT_EQ(move_to(qp, IBV_QPS_RTS, settings), 0);
  ++settings.attr.profile.ev_profile_id;
  EXPECT_ERRNO(move_to(qp, IBV_QPS_RTS, settings), EINVAL);
  EXPECT_EQ(attributes_of(qp).profile.ev_profile_id, kId);
}

TEST_F(ControllerApi, AnEventCqHearsNothingOfAFailedQp) {
  open();
  mrc_cq* const cq = must(mrc_ctl_create_ev_event_cq(context_, 1, nullptr, own_->channel, 0));
  must(mrc_req_notify_cq(cq, 0) == 0);
  const Host peer{1};
  Write bad{peer, *own_, 8};
  bad.wr.wr.rdma.remote_addr = 0;
  must(bad.post(Link{peer, *own_}.from) == 0);
  EXPECT_EQ(own_->next_event().event_type, IBV_EVENT_QP_ACCESS_ERR);

  mrc_ctl_ev_event event{};
  EXPECT_EQ(mrc_ctl_poll_ev_event(cq, 1, &event), 0);
  EXPECT_FALSE(readable(own_->channel_fd()));
}

TEST_F(ControllerApi, AProbeNeedsAQpThatIsNotConnected) {
  open(kTinyNics);
  const Host peer{2};
  for (int made = 0; made < 16; ++made) {
    mrc_qp* const qp = own_->make_qp();
    connect(qp, *own_, qp);
  }
  mrc_ctl_ep_req request{7, own_->gid, peer.gid, MRC_CTL_EV_FMT_MODE_UDP, {{0xC0, 0}, 1}};
  mrc_ctl_ep_rsp reply{};
  int count = -1;
  EXPECT_REFUSED(mrc_ctl_ep_batch_send_wait(context_, 48, MRC_CTL_EP_OP_EV_PROBE, &request, 1,
                                            20'000, &reply, &count),
                 EBUSY);
  EXPECT_EQ(count, 0);
}

TEST_F(ControllerApi, ProfilesOutliveTheirProcessAndFillTheDevice) {
  open();
  make_profile();
  own_.reset();
  own_ = std::make_unique<Host>(0);
  context_ = own_->context;

  mrc_ctl_ev_profile_attr attr{};
  ASSERT_EQ(mrc_ctl_query_ev_profile(context_, kId, &attr, kState | kShape), 0);
  EXPECT_EQ(attr.profile_state, MRC_CTL_PROFILE_ONLINE);
  EXPECT_EQ(attr.ev_mode, MRC_CTL_EV_MODE_EXP);
  EXPECT_EQ(attr.ev_fmt_profile_id, kId);

  mrc_ctl_device_attr device;
  ASSERT_EQ(mrc_ctl_query_device(own_->verbs, &device), 0);
  EXPECT_EQ(device.ev.ev_free_count, device.ev.ev_max_count - 4);
  EXPECT_EQ(device.phy_port_mask, 0b10U);
  EXPECT_STREQ(device.cc.algorithms[0], "uet-1.0-nscc");
  for (uint64_t id = 1; id <= 3; ++id) EXPECT_EQ(shape(MRC_CTL_EV_MODE_EXP, 256, id), 0);
  EXPECT_REFUSED(shape(MRC_CTL_EV_MODE_EXP, 256, 4), ENOMEM);
}

TEST_F(ControllerApi, BadAttributesAndStepsAreRefused) {
  open();
  EXPECT_REFUSED(move_format(MRC_CTL_PROFILE_OFFLINE), EINVAL);
  EXPECT_REFUSED(shape_format({{16}, {17}}), EINVAL);
  make_format();
  EXPECT_REFUSED(move_format(MRC_CTL_PROFILE_INIT), EINVAL);
  std::array<mrc_ctl_ev_fmt_field, 2> widths{};
  mrc_ctl_ev_fmt_profile_attr format{
      .ev_fmt_op = {MRC_CTL_EV_FMT_OP_QUERY_FIELDS, widths.data(), 1}};
  EXPECT_REFUSED(mrc_ctl_query_ev_fmt_profile(context_, kId, &format, MRC_CTL_EV_FMT_PROFILE_OP),
                 E2BIG);
  EXPECT_EQ(mrc_ctl_query_ev_fmt_profile(context_, kId, &format, MRC_CTL_EV_FMT_PROFILE_OP), 0);
  EXPECT_EQ(widths[1].width, 22);
  EXPECT_REFUSED(mrc_ctl_modify_ev_fmt_profile(context_, kId, &format, MRC_CTL_EV_FMT_PROFILE_OP),
                 EINVAL);

  EXPECT_REFUSED(mrc_ctl_modify_ev_profile(context_, kId, nullptr, 0), EINVAL);
  EXPECT_REFUSED(mrc_ctl_modify_ev_profile(nullptr, kId, nullptr, 0), EINVAL);
  EXPECT_REFUSED(modify({}, 1 << 9), EINVAL);
  EXPECT_REFUSED(shape({}, 4), EINVAL);
  EXPECT_REFUSED(shape(MRC_CTL_EV_MODE_EXP, 257), EINVAL);
  EXPECT_REFUSED(shape(MRC_CTL_EV_MODE_GEN, 4), EINVAL);
  ASSERT_EQ(shape(MRC_CTL_EV_MODE_EXP, 2), 0);
  EXPECT_THAT(states(), ElementsAre(MRC_CTL_EV_UNKNOWN, MRC_CTL_EV_UNKNOWN));
  EXPECT_REFUSED(move(MRC_CTL_PROFILE_ONLINE), EINVAL);
  EXPECT_REFUSED(modify({.cur_profile_state = MRC_CTL_PROFILE_INIT}, MRC_CTL_EV_PROFILE_CUR_STATE),
                 EINVAL);
  EXPECT_REFUSED(modify({.ev_min_active = 3}, MRC_CTL_EV_PROFILE_MIN_ACTIVE), EINVAL);
  EXPECT_REFUSED(modify({.ev_event_mask = MRC_CTL_EV_DENIED}, MRC_CTL_EV_PROFILE_EVENT_MASK),
                 EINVAL);
  EXPECT_REFUSED(set_fields({{10}, {22}, {1}}), EINVAL);
  EXPECT_REFUSED(set_fields({{11}}), EINVAL);
  EXPECT_REFUSED(set_fields({{10, 0, 0, 4, 3}}), EINVAL);
  EXPECT_REFUSED(set_fields({{10}}, kOperation), EINVAL);
  EXPECT_REFUSED(operate(MRC_CTL_EV_OP_REPLACE_EV, {{.ev_new = by_spine(0, 2)}}), EINVAL);
  EXPECT_REFUSED(operate(MRC_CTL_EV_OP_QUERY_EV_ARRAY, {}), EINVAL);
}

TEST_F(ControllerApi, BatchesStopAtTheFirstFailureAndKeepTheRest) {
  open();
  make_profile();
  const auto denial = [](int spine, mrc_ctl_ev_state state = MRC_CTL_EV_DENIED) {
    return mrc_ctl_ev_op_entry{.ev = by_spine(spine), .state = state};
  };
  EXPECT_REFUSED(operate(MRC_CTL_EV_OP_MODIFY_EV_STATE, {denial(0), denial(7), denial(1)}), ENOENT);
  EXPECT_REFUSED(
      operate(MRC_CTL_EV_OP_MODIFY_EV_STATE, {denial(3), denial(1, MRC_CTL_EV_ASSUMED_BAD)}),
      EINVAL);
  EXPECT_THAT(states(),
              ElementsAre(MRC_CTL_EV_DENIED, MRC_CTL_EV_GOOD, MRC_CTL_EV_GOOD, MRC_CTL_EV_DENIED));

  EXPECT_EQ(operate(MRC_CTL_EV_OP_REPLACE_EV,
                    {{by_spine(1), by_spine(2)},
                     {by_spine(2), by_spine(5), {}, MRC_CTL_EV_OP_F_ALL_COPIES}}),
            0);
  Entries asked{{by_spine(3)}, {by_spine(5)}, {by_spine(2)}};
  mrc_ctl_ev_profile_attr attr{.ev_op = {MRC_CTL_EV_OP_QUERY_EV_STATE, asked.data(), 3}};
  EXPECT_REFUSED(mrc_ctl_query_ev_profile(context_, kId, &attr, kOperation), ENOENT);
  EXPECT_EQ(asked[0].state, MRC_CTL_EV_DENIED);
  EXPECT_EQ(asked[1].state, MRC_CTL_EV_GOOD);
  attr.ev_op.op = MRC_CTL_EV_OP_QUERY_EV_ARRAY;
  EXPECT_REFUSED(mrc_ctl_query_ev_profile(context_, kId, &attr, kOperation), E2BIG);
  EXPECT_EQ(attr.ev_op.entry_count, 4);
}

TEST_F(ControllerApi, AGeneratedProfileFollowsItsFieldsEvenOnline) {
  open();
  make_format();
  ASSERT_EQ(set_fields({{10, 0, 0, 3, 0x3FF}, {16, 0xC123}}), 0);
  ASSERT_EQ(shape(MRC_CTL_EV_MODE_GEN, 2), 0);
  ASSERT_EQ(move(MRC_CTL_PROFILE_ONLINE), 0);
  EXPECT_THAT(std::span(array().at(1).ev.val, 4), ElementsAre(0, 0x40, 0xC1, 0x23));
  ASSERT_EQ(set_fields({{10, 0, 2, 3, 0x3FF}, {16, 0xC123}}), 0);
  EXPECT_THAT(std::span(array().at(1).ev.val, 4), ElementsAre(0, 0xC0, 0xC1, 0x23));

  std::array<mrc_ctl_ev_field, 2> fields{};
  mrc_ctl_ev_profile_attr attr{.ev_fields_op = {MRC_CTL_EV_FIELDS_OP_QUERY_FIELDS, nullptr, 0}};
  EXPECT_REFUSED(mrc_ctl_query_ev_profile(context_, kId, &attr, MRC_CTL_EV_PROFILE_EV_FIELDS_OP),
                 E2BIG);
  attr.ev_fields_op.fields = fields.data();
  EXPECT_EQ(mrc_ctl_query_ev_profile(context_, kId, &attr, MRC_CTL_EV_PROFILE_EV_FIELDS_OP), 0);
  EXPECT_THAT(fields[0], testing::FieldsAre(10U, 0U, 2U, 3U, 0x3FFU));
}

TEST_F(ControllerApi, ACcProfileIsKeptAsGivenAndServesQps) {
  open();
  mrc_ctl_cc_nscc_cfg config{.base_rtt = 6001, .gamma = 0.8F, .max_cwnd = 90'000};
  mrc_ctl_cc_profile_attr attr{MRC_CTL_PROFILE_OFFLINE, {}, "dcqcn", &config};
  const auto change = [&](int mask) {
    return mrc_ctl_modify_cc_profile(context_, kId, &attr, mask);
  };
  EXPECT_REFUSED(change(kState | MRC_CTL_CC_PROFILE_ALGORITHM), EINVAL);
  attr.algorithm = "uet-1.0-nscc";
  ASSERT_EQ(change(kState | MRC_CTL_CC_PROFILE_ALGORITHM), 0);
  attr.profile_state = MRC_CTL_PROFILE_ONLINE;
  EXPECT_REFUSED(change(kState), EINVAL);
  EXPECT_REFUSED(change(kState | MRC_CTL_CC_PROFILE_CONFIG), EINVAL);
  config.target_delay = 4000;
  ASSERT_EQ(change(kState | MRC_CTL_CC_PROFILE_CONFIG), 0);

  const Host peer{1};
  const Link link{*own_, peer};
  must(move_to(link.from, IBV_QPS_RESET) == 0);
  connect(link.from, peer, link.to, with_profile(MRC_QP_CC_PROFILE_ID));
  must(Write{*own_, peer, 20'000}.post(link.from) == 0);
  EXPECT_EQ(completion(own_->cq).status, IBV_WC_SUCCESS);

  config.max_cwnd = 50'000;
  EXPECT_EQ(change(MRC_CTL_CC_PROFILE_CONFIG), 0);
  attr = {.profile_state = MRC_CTL_PROFILE_OFFLINE};
  EXPECT_REFUSED(change(kState), EBUSY);
  EXPECT_REFUSED(change(MRC_CTL_CC_PROFILE_ALGORITHM), EINVAL);
  ASSERT_EQ(mrc_ctl_query_cc_profile(context_, kId, &attr,
                                     MRC_CTL_CC_PROFILE_ALGORITHM | MRC_CTL_CC_PROFILE_CONFIG),
            0);
  EXPECT_STREQ(attr.algorithm, "uet-1.0-nscc");
  const auto& kept = *static_cast<const mrc_ctl_cc_nscc_cfg*>(attr.cc_config);
  EXPECT_EQ(std::tuple(kept.base_rtt, kept.gamma, kept.max_cwnd), std::tuple(6001U, 0.8F, 50'000U));
}

TEST_F(ControllerApi, EventsReachEveryCqAndAFullOneCountsItsDrops) {
  open(std::string{kFourSpines} + "[[fault]]\nspine = 1\n[[fault]]\nspine = 2\n");
  make_profile();
  mrc_context_attr old_version{.mrc_api_version_used = MRC_API_VER(1, 0, 0)};
  mrc_context* const old_context = must(mrc_create_context(own_->verbs, &old_version));
  mrc_cq* const old_cq = must(mrc_ctl_create_ev_event_cq(old_context, 8, nullptr, nullptr, 0));
  mrc_cq* const small = must(mrc_ctl_create_ev_event_cq(context_, 1, own_.get(), own_->channel, 0));
  must(mrc_req_notify_cq(small, 0) == 0);

  const Host peer{1};
  mrc_qp* const qp = own_->make_qp();
  mrc_qp* const peer_qp = peer.make_qp();
  connect(qp, peer, peer_qp, with_profile());
  connect(peer_qp, *own_, qp);
  const std::vector<int> two_bad{MRC_CTL_EV_GOOD, MRC_CTL_EV_ASSUMED_BAD, MRC_CTL_EV_ASSUMED_BAD,
                                 MRC_CTL_EV_GOOD};
  for (int round = 0; round < 50 && states() != two_bad; ++round) {
    must(Write{*own_, peer, 32 * 1024}.post(qp) == 0);
    EXPECT_EQ(completion(own_->cq).status, IBV_WC_SUCCESS);
  }
  ASSERT_EQ(states(), two_bad);

  // A program of version 1.0.0 has shorter events.
  constexpr size_t kOldBytes = offsetof(mrc_ctl_ev_event, state);
  std::vector<uint64_t> old_events(kOldBytes / 8);
  auto* const old_event = reinterpret_cast<mrc_ctl_ev_event*>(old_events.data());
  for (int i = 0; i < 2; ++i) {
    ASSERT_TRUE(sim::eventually([&] { return mrc_ctl_poll_ev_event(old_cq, 1, old_event) == 1; }));
    EXPECT_EQ(old_events[0], kId);
  }

  EXPECT_EQ(own_->next_fired(), small);
  mrc_ack_cq_events(small, 1);
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the library fills them.
  std::array<mrc_ctl_ev_event, 2> events{};
  ASSERT_EQ(mrc_ctl_poll_ev_event(small, 2, events.data()), 1);
  EXPECT_EQ(events[0].state, MRC_CTL_EV_ASSUMED_BAD);
  EXPECT_THAT(events[0].ev.val[3], testing::AnyOf(1, 2));

  must(mrc_destroy_qp(qp) == 0);
  ASSERT_TRUE(sim::eventually([&] { return mrc_ctl_poll_ev_event(small, 1, events.data()) == 1; }));
  EXPECT_EQ(events[0].state, MRC_CTL_EV_GOOD);
  EXPECT_EQ(events[0].drop_count, 1U);

  ibv_wc wc;
  EXPECT_LT(mrc_poll_cq(small, 1, &wc), 0);
  EXPECT_EQ(mrc_ctl_poll_ev_event(own_->cq, 1, events.data()), -EINVAL);
  EXPECT_EQ(mrc_destroy_cq(small), 0);
  EXPECT_EQ(mrc_destroy_context(old_context), 0);
}

TEST_F(ControllerApi, ABatchOfProbesReturnsWhatCameInTime) {
  open(std::string{kFourSpines} + "[[fault]]\nspine = 1\n");
  const Host peer{1};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): C programs begin with zeros.
  std::array<mrc_ctl_ep_req, 3> requests{};
  for (uint16_t spine = 0; spine < 3; ++spine) {
    requests[spine] = {static_cast<uint16_t>(70 + spine), own_->gid,       peer.gid,
                       MRC_CTL_EV_FMT_MODE_STEV,          by_spine(spine), {{0b10}}};
  }
  std::array<mrc_ctl_ep_rsp, 3> replies{};
  int count = 0;
  const auto send = [&](mrc_ctl_ep_op_type op, int how_many, uint8_t dscp = 48) {
    return mrc_ctl_ep_batch_send_wait(context_, dscp, op, requests.data(), how_many, 100'000,
                                      replies.data(), &count);
  };
  EXPECT_REFUSED(send(MRC_CTL_EP_OP_EV_PROBE, 3), ETIMEDOUT);
  ASSERT_EQ(count, 2);
  EXPECT_EQ(std::tuple(replies[0].req_id, replies[1].req_id, replies[1].port),
            std::tuple(70, 72, 1));
  EXPECT_THAT(replies[0].rtt, testing::AllOf(testing::Gt(4000U), testing::Lt(20'000U)));
  EXPECT_EQ(send(MRC_CTL_EP_OP_PORT_STATUS_UPDATE, 1), 0);
  EXPECT_EQ(count, 1);
  EXPECT_REFUSED(send(MRC_CTL_EP_OP_EV_PROBE, 1, 64), EINVAL);
  requests[0].req_ev.port = 2;
  EXPECT_REFUSED(send(MRC_CTL_EP_OP_EV_PROBE, 1), EINVAL);
}

TEST_F(ControllerApi, ADisabledPortIsDownAndASmallNicHasOnlyAutomaticProfiles) {
  open(kTinyNics);
  const auto state_of_port = [&](uint8_t port) {
    ibv_port_attr attr{};
    must(ibv_query_port(own_->verbs, port, &attr) == 0);
    return attr.state;
  };
  mrc_ctl_port_attr attr{MRC_CTL_PORT_ADMIN_DISABLED};
  EXPECT_REFUSED(mrc_ctl_modify_port(context_, 3, &attr, MRC_CTL_PORT_ADMIN_STATE), EINVAL);
  ASSERT_EQ(mrc_ctl_modify_port(context_, 2, &attr, MRC_CTL_PORT_ADMIN_STATE), 0);
  EXPECT_EQ(std::pair(state_of_port(1), state_of_port(2)),
            std::pair(IBV_PORT_ACTIVE, IBV_PORT_DOWN));
  ASSERT_EQ(mrc_ctl_query_port(context_, 1, &attr, MRC_CTL_PORT_ADMIN_STATE), 0);
  ASSERT_EQ(attr.port_admin_state, MRC_CTL_PORT_ADMIN_ENABLED);
  ASSERT_EQ(mrc_ctl_modify_port(context_, 2, &attr, MRC_CTL_PORT_ADMIN_STATE), 0);
  EXPECT_EQ(state_of_port(2), IBV_PORT_ACTIVE);

  mrc_ctl_device_attr device;
  ASSERT_EQ(mrc_ctl_query_device(own_->verbs, &device), 0);
  EXPECT_EQ(device.ev.ev_mode_mask, uint32_t{MRC_CTL_EV_MODE_AUTO});
  EXPECT_REFUSED(shape(MRC_CTL_EV_MODE_EXP, 4), ENOMEM);
  EXPECT_EQ(shape(MRC_CTL_EV_MODE_AUTO, 4), 0);
}

}  // namespace
}  // namespace mrc::test
