// A QP's own right to take writes, which comes on top of each region's.
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class ApiAccess : public Api {
 protected:
  static void allow(mrc_qp* qp, unsigned flags) {
    ibv_qp_attr attr{.qp_access_flags = flags};
    must(mrc_modify_qp(qp, &attr, IBV_QP_ACCESS_FLAGS, nullptr, 0) == 0);
  }
  /// RESET to RTS, giving `flags` on the step to `given_at`.
  static void connect_allowing(mrc_qp* qp, const Host& peer, mrc_qp* peer_qp, unsigned flags,
                               ibv_qp_state given_at) {
    ibv_qp_attr attr = towards(peer.gid, number_of(peer_qp));
    attr.qp_access_flags = flags;
    for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
      attr.qp_state = state;
      const int mask = kRtrMask | (state == given_at ? IBV_QP_ACCESS_FLAGS : 0);
      must(mrc_modify_qp(qp, &attr, mask, nullptr, 0) == 0);
    }
  }
  static bool untouched(const Host& host) {
    return std::count(host.memory.begin() + Host::kHalf, host.memory.end(), 0) == Host::kHalf;
  }
};

TEST_F(ApiAccess, AQpWithoutRemoteWriteStillSendsButTakesNoWrite) {
  start();
  Host a{0};
  Host b{2};
  for (const auto& [flags, given_at, length] :
       {std::tuple<unsigned, ibv_qp_state, uint32_t>{0, IBV_QPS_INIT, 8},
        {IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ, IBV_QPS_RTR, 20'000},
        {0, IBV_QPS_RTS, 0}}) {
    SCOPED_TRACE(given_at);
    mrc_qp* const from = a.make_qp();
    mrc_qp* const to = b.make_qp();
    connect(from, b, to);
    connect_allowing(to, a, from, flags, given_at);
    must(Write{b, a, 8}.post(to) == 0);
    EXPECT_EQ(completion(b.cq).status, IBV_WC_SUCCESS);

    must(post_receive(to, 1) == 0 && Write{a, b, length}.with_immediate(1).post(from) == 0);
    EXPECT_EQ(completion(a.cq).status, IBV_WC_REM_ACCESS_ERR);
    EXPECT_EQ(completion(b.cq).status, IBV_WC_WR_FLUSH_ERR);
    mrc_async_event event = b.next_event();
    EXPECT_EQ(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
    mrc_ack_async_event(&event);
    EXPECT_TRUE(untouched(b));
  }
}

TEST_F(ApiAccess, TheRightCanBeGrantedAndRevokedOnALiveQpAndResetRestoresIt) {
  start(kTinyNics);
  Host a{0};
  Host b{2};
  mrc_qp* const from = a.make_qp();
  mrc_qp* const to = b.make_qp();
  const auto outcome = [&](uint32_t offset) {
    must(Write{a, b, 8, offset}.post(from) == 0);
    const ibv_wc_status status = completion(a.cq).status;
    return std::pair{status, b.holds(a, offset, 8)};
  };
  connect(from, b, to);
  connect_allowing(to, a, from, 0, IBV_QPS_INIT);
  allow(to, IBV_ACCESS_REMOTE_WRITE);
  EXPECT_EQ(outcome(0), std::pair(IBV_WC_SUCCESS, true));
  allow(to, 0);
  EXPECT_EQ(verbs_attributes_of(to).qp_access_flags, 0U);
  EXPECT_EQ(outcome(100), std::pair(IBV_WC_REM_ACCESS_ERR, false));

  must(move_to(from, IBV_QPS_RESET) == 0 && move_to(to, IBV_QPS_RESET) == 0);
  connect(from, b, to);
  connect(to, a, from);
  EXPECT_EQ(verbs_attributes_of(to).qp_access_flags, unsigned{IBV_ACCESS_REMOTE_WRITE});
  EXPECT_EQ(outcome(200), std::pair(IBV_WC_SUCCESS, true));
}

TEST_F(ApiAccess, NoByteLandsOnceARevocationHasReturned) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  constexpr size_t kWrites = 100;
  for (size_t i = 0; i < kWrites; ++i) must(Write{a, b, Host::kHalf}.post(link.from) == 0);
  ASSERT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  allow(link.to, 0);
  std::fill(b.memory.begin() + Host::kHalf, b.memory.end(), 0);
  must(Write{a, b, 8}.post(link.from) == 0);
  EXPECT_NE(completions(a.cq, kWrites).back().status, IBV_WC_SUCCESS);
  EXPECT_TRUE(untouched(b));
}

}  // namespace
}  // namespace mrc::test
