// The ways in which OCP's recipes and Microsoft's plugin use the OCP API.
#include <future>

#include "tests/driver/api/controller_api.hpp"

namespace mrc::test {
namespace {

class Recipes : public ControllerApi {
 protected:
  /// Returns a QP of `b` that has refused a write.
  static mrc_qp* refuse_a_write(const Host& a, const Host& b) {
    const Link link{a, b};
    Write bad{a, b, 8};
    bad.wr.wr.rdma.remote_addr = 0;
    must(bad.post(link.from) == 0 && becomes_readable(b.async_fd()));
    return link.to;
  }
  int add_ev(uint8_t number) {
    return operate(MRC_CTL_EV_OP_REPLACE_EV, {{.ev_new = numbered(number)}});
  }
  static mrc_ctl_ev numbered(uint8_t number) { return {{0, 0, 0xC0, number}, 1}; }
  int deny(const mrc_ctl_ev& ev) {
    return operate(MRC_CTL_EV_OP_MODIFY_EV_STATE, {{.ev = ev, .state = MRC_CTL_EV_DENIED}});
  }
  int replace(const mrc_ctl_ev& old_ev, const mrc_ctl_ev& new_ev) {
    return operate(MRC_CTL_EV_OP_REPLACE_EV, {{.ev = old_ev, .ev_new = new_ev}});
  }
  mrc_ctl_ev_state state_of(const mrc_ctl_ev& ev) {
    mrc_ctl_ev_op_entry entry{.ev = ev};
    mrc_ctl_ev_profile_attr attr{.ev_op = {MRC_CTL_EV_OP_QUERY_EV_STATE, &entry, 1}};
    must(mrc_ctl_query_ev_profile(context_, kId, &attr, kOperation) == 0);
    return entry.state;
  }

  void open_with_log() {
    start_logging(kFourSpines);
    own_ = std::make_unique<Host>(0);
    context_ = own_->context;
    make_format();
  }
  /// It ends the server.
  int places_read() {
    own_.reset();
    end_server();
    int reads = 0;
    std::istringstream log{read("log")};
    for (std::string line; std::getline(log, line);) {
      if (line.find("command query_listed") != std::string::npos) ++reads;
    }
    return reads;
  }
};

TEST_F(Recipes, AnMrcQpsErrorReachesBothContextsAndEachAcknowledgesItsOwn) {
  start();
  const Host a{0};
  const Host b{2};
  mrc_qp* const qp = refuse_a_write(a, b);
  ibv_async_event event{};
  ASSERT_TRUE(readable(b.verbs->async_fd));
  ASSERT_EQ(ibv_get_async_event(b.verbs, &event), 0);
  EXPECT_EQ(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
  EXPECT_EQ(event.element.qp->qp_num, number_of(qp));
  mrc_async_event own = b.next_event();
  EXPECT_EQ(own.element.qp, qp);
  mrc_ack_async_event(&own);

  auto destroyed = std::async(std::launch::async, mrc_destroy_qp, qp);
  EXPECT_EQ(destroyed.wait_for(std::chrono::milliseconds{100}), std::future_status::timeout);
  ibv_ack_async_event(&event);
  EXPECT_EQ(destroyed.get(), 0);
}

TEST_F(Recipes, AnErrorThatNobodyTookGoesWithItsQpOrItsContext) {
  start();
  const Host a{0};
  Host b{2};
  ASSERT_EQ(mrc_destroy_qp(refuse_a_write(a, b)), 0);
  EXPECT_FALSE(readable(b.verbs->async_fd));
  refuse_a_write(a, b);
  ASSERT_TRUE(readable(b.verbs->async_fd));
  ASSERT_EQ(mrc_destroy_context(std::exchange(b.context, nullptr)), 0);
  EXPECT_FALSE(readable(b.verbs->async_fd));
}

TEST_F(Recipes, ProfileZeroIsTheDefaultUnlessAControllerHasMadeOne) {
  open();
  const Host peer{1};
  const Settings zeros{.mask = MRC_QP_EV_PROFILE_ID | MRC_QP_CC_PROFILE_ID};
  const Link link{*own_, peer, zeros};
  must(Write{*own_, peer, 5000}.post(link.from) == 0);
  EXPECT_EQ(completion(own_->cq).status, IBV_WC_SUCCESS);
  EXPECT_ERRNO(move_to(own_->make_qp(), IBV_QPS_INIT, {{.profile = {0, 1}}, zeros.mask}), EINVAL);
  EXPECT_ERRNO(move_to(own_->make_qp(), IBV_QPS_INIT, {{.profile = {1, 0}}, zeros.mask}), EINVAL);

  make_format();
  must(shape(MRC_CTL_EV_MODE_AUTO, 4, 0) == 0);
  must(modify({.profile_state = MRC_CTL_PROFILE_ONLINE}, kState, 0) == 0);
  ASSERT_EQ(move_to(own_->make_qp(), IBV_QPS_INIT, zeros), 0);
  EXPECT_REFUSED(modify({.profile_state = MRC_CTL_PROFILE_OFFLINE}, kState, 0), EBUSY);
}

TEST_F(Recipes, FillingAProfileByACallForEachEvReadsTwoPlacesACall) {
  constexpr uint8_t kCount = 24;
  open_with_log();
  must(shape(MRC_CTL_EV_MODE_EXP, kCount) == 0);
  for (uint8_t number = 0; number < kCount; ++number) ASSERT_EQ(add_ev(number), 0);
  EXPECT_EQ(places_read(), 2 * kCount - 1);
}

TEST_F(Recipes, DenyingQueryingOrReplacingAnEvReadsOnePlaceInAnyOrder) {
  constexpr uint8_t kCount = 16;
  open_with_log();
  must(shape(MRC_CTL_EV_MODE_EXP, kCount) == 0);
  for (uint8_t number = 0; number < kCount; ++number) must(add_ev(number) == 0);
  must(move(MRC_CTL_PROFILE_ONLINE) == 0);
  for (uint8_t i = 1; i < kCount; ++i) {
    const mrc_ctl_ev ev = numbered(i * 7 % kCount);
    ASSERT_EQ(deny(ev), 0);
    EXPECT_EQ(state_of(ev), MRC_CTL_EV_DENIED);
    ASSERT_EQ(replace(ev, numbered(kCount + i)), 0);
  }
  EXPECT_EQ(places_read(), 2 * kCount - 1 + 3 * (kCount - 1));
}

TEST_F(Recipes, DenyingGeneratedEvsReadsTheListOnce) {
  constexpr int kCount = 16;
  open_with_log();
  must(set_fields({{10, 0, 0, 3, 3}, {22, 0xC000, 0, 15, 15}}) == 0);
  must(shape(MRC_CTL_EV_MODE_GEN, kCount) == 0);
  for (const mrc_ctl_ev_op_entry& entry : array()) ASSERT_EQ(deny(entry.ev), 0);
  EXPECT_EQ(places_read(), kCount + 2 * kCount - 1);
}

TEST_F(Recipes, ADenialFindsACopyThatAnotherControllerHasAdded) {
  open();
  make_profile();
  EXPECT_EQ(state_of(by_spine(0)), MRC_CTL_EV_GOOD);
  const Host other{0};
  context_ = other.context;
  must(replace(by_spine(3), by_spine(0)) == 0);

  context_ = own_->context;
  ASSERT_EQ(deny(by_spine(0)), 0);
  EXPECT_THAT(states(), testing::ElementsAre(MRC_CTL_EV_DENIED, MRC_CTL_EV_GOOD, MRC_CTL_EV_GOOD,
                                             MRC_CTL_EV_DENIED));
  EXPECT_REFUSED(deny(by_spine(3)), ENOENT);
}

TEST_F(Recipes, FillingGoesOnAfterARefusalAndStartsAgainInANewList) {
  const auto numbers = [this] {
    std::vector<int> all;
    for (const mrc_ctl_ev_op_entry& entry : array()) all.push_back(entry.ev.val[3]);
    return all;
  };
  open();
  make_format();
  must(shape(MRC_CTL_EV_MODE_EXP, 3) == 0 && add_ev(1) == 0);
  EXPECT_REFUSED(operate(MRC_CTL_EV_OP_REPLACE_EV,
                         {{.ev_new = by_spine(2)}, {.ev = by_spine(3), .ev_new = by_spine(1)}}),
                 ENOENT);
  ASSERT_EQ(add_ev(3), 0);
  EXPECT_REFUSED(add_ev(4), ENOENT);
  EXPECT_THAT(numbers(), testing::ElementsAre(1, 2, 3));

  must(shape(MRC_CTL_EV_MODE_EXP, 4) == 0 && add_ev(5) == 0 && add_ev(6) == 0);
  EXPECT_THAT(numbers(), testing::ElementsAre(5, 6, 0, 0));
  must(shape(MRC_CTL_EV_MODE_EXP, 1) == 0 && add_ev(7) == 0);
  EXPECT_THAT(numbers(), testing::ElementsAre(7));
}

}  // namespace
}  // namespace mrc::test
