// QPs that are reset and connected again, at both ends or at one.
#include <set>

#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class ApiReconnect : public Api {
 protected:
  static void reconnect(mrc_qp* qp, const Host& peer, mrc_qp* peer_qp) {
    must(move_to(qp, IBV_QPS_RESET) == 0);
    connect(qp, peer, peer_qp);
  }
  static void reconnect_at(mrc_qp* qp, const Host& peer, mrc_qp* peer_qp, uint32_t sq_psn,
                           uint32_t rq_psn) {
    ibv_qp_attr attr = towards(peer.gid, number_of(peer_qp));
    attr.sq_psn = sq_psn;
    attr.rq_psn = rq_psn;
    must(move_to(qp, IBV_QPS_RESET) == 0);
    connect(qp, attr, IBV_QP_SQ_PSN | IBV_QP_RQ_PSN);
  }
  /// Whether a write succeeds and its bytes are there.
  static bool carries(const Host& from, Host& to, mrc_qp* qp, uint32_t length = 8) {
    std::fill_n(&to.memory[Host::kHalf], length, 0);
    must(Write{from, to, length}.post(qp) == 0);
    return completion(from.cq).status == IBV_WC_SUCCESS && to.holds(from, 0, length);
  }
};

TEST_F(ApiReconnect, EachConnectionOfAPairHasNewPsnsOnWhichBothEndsAgree) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  EXPECT_EQ(verbs_attributes_of(link.from).sq_psn, 0U);
  std::set<uint32_t> first_psns;
  for (int round = 0; round < 4; ++round) {
    EXPECT_TRUE(first_psns.insert(verbs_attributes_of(link.from).sq_psn).second);
    EXPECT_TRUE(carries(a, b, link.from) && carries(b, a, link.to));

    // None of these is a connection of the pair.
    must(move_to(link.from, IBV_QPS_RESET) == 0 && move_to(link.from, IBV_QPS_INIT) == 0);
    mrc_qp* const other = b.make_qp();
    reconnect(link.from, b, other);
    connect(other, a, link.from);
    EXPECT_TRUE(carries(a, b, link.from));

    reconnect(link.from, b, link.to);
    reconnect(link.to, a, link.from);
  }
}

TEST_F(ApiReconnect, AWriteOfTheLastConnectionDoesNotLandInTheNext) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  must(move_to(link.to, IBV_QPS_RESET) == 0 && Write{a, b, 8, 100}.post(link.from) == 0);
  ASSERT_TRUE(sim::eventually([&] { return counter(2, "rx_no_qp") > 0; }));
  connect(link.to, a, link.from);
  ASSERT_TRUE(sim::eventually([&] { return counter(2, "rx_duplicate") > 0; }));
  reconnect(link.from, b, link.to);
  EXPECT_TRUE(carries(a, b, link.from));
  EXPECT_FALSE(b.holds(a, 100, 8));
}

TEST_F(ApiReconnect, OneEndMayStartAgainAloneWhileNothingHasPassedBetweenThem) {
  start();
  Host a{0};
  Host b{2};
  mrc_qp* const from = a.make_qp();
  mrc_qp* const to = b.make_qp();
  connect(from, b, to);
  must(Write{a, b, 8}.post(from) == 0);  // Its peer is late.
  reconnect(from, b, to);
  connect(to, a, from);
  EXPECT_TRUE(carries(a, b, from));

  reconnect(from, b, to);
  for (int count = 0; count < 3; ++count) reconnect(to, a, from);
  EXPECT_TRUE(carries(a, b, from) && carries(b, a, to));
}

TEST_F(ApiReconnect, APeerThatGivesZeroForBothPsnsAlwaysMeetsZero) {
  start();
  Host a{0};
  Host b{2};
  mrc_qp* const from = a.make_qp();
  mrc_qp* const to = b.make_qp();
  for (int round = 0; round < 2; ++round) {
    reconnect(from, b, to);
    reconnect_at(to, a, from, 0, 0);
    EXPECT_TRUE(carries(a, b, from) && carries(b, a, to));
  }
}

TEST_F(ApiReconnect, AProgramThatGivesOnlyOnePsnAsZeroKeepsZeroForTheOther) {
  start();
  Host a{0};
  Host b{2};
  for (const int given : {IBV_QP_SQ_PSN, IBV_QP_RQ_PSN}) {
    mrc_qp* const from = a.make_qp();
    mrc_qp* const to = b.make_qp();
    for (int round = 0; round < 2; ++round) {
      must(move_to(from, IBV_QPS_RESET) == 0 && move_to(to, IBV_QPS_RESET) == 0);
      connect(from, towards(b.gid, number_of(to)), given);
      connect(to, towards(a.gid, number_of(from)), given);
      EXPECT_TRUE(carries(a, b, from) && carries(b, a, to));
    }
  }
}

// The responder goes on counting messages, so its MSN is ahead of the requester's.
TEST_F(ApiReconnect, AResetRequestersWritesEndByTheirOwnPsns) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  ASSERT_TRUE(carries(a, b, link.from));
  reconnect_at(link.from, b, link.to, 1, 0);
  EXPECT_TRUE(carries(a, b, link.from));

  Write bad{a, b, 8192, 4096};
  bad.wr.wr.rdma.rkey ^= 1U << 20;
  must(Write{a, b, 8}.post(link.from) == 0 && bad.post(link.from) == 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_REM_ACCESS_ERR);
  EXPECT_FALSE(b.holds(a, 4096, 1));
}

TEST_F(ApiReconnect, AResetRespondersCountOfBytesDoesNotSlowTheRequester) {
  start_logging(kSmallFabric);
  Host a{0};
  Host b{2};
  const Link link{a, b};
  ASSERT_TRUE(carries(a, b, link.from, Host::kHalf));
  reconnect_at(link.to, a, link.from, 0, Host::kHalf / 4096);
  ASSERT_TRUE(carries(a, b, link.from));
  ASSERT_TRUE(carries(a, b, link.from, Host::kHalf));
  const std::vector<double> times = send_times();
  EXPECT_LT(times.at(2), 1.2 * times.at(0));
}

}  // namespace
}  // namespace mrc::test
