// How long a QP waits for a peer that says nothing.
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

/// A QP of libibverbs' own calls.
struct VerbsQp {
  explicit VerbsQp(const Host& host) : cq{must(ibv_create_cq(host.verbs, 4, nullptr, nullptr, 0))} {
    ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .cap = {4, 4}, .qp_type = IBV_QPT_RC};
    qp = must(ibv_create_qp(host.pd, &init));
  }

  /// RESET to RTS. Returns what the last step does.
  [[nodiscard]] int connect(const Host& peer, uint32_t qpn, uint8_t timeout,
                            uint8_t retries) const {
    ibv_qp_attr attr = verbs_towards(peer.gid, qpn);
    attr.timeout = timeout;
    attr.retry_cnt = retries;
    bring_to(qp, IBV_QPS_RTR, attr);
    return step_to(qp, IBV_QPS_RTS, attr);
  }
  void post(Write write) const { must(ibv_post_send(qp, write.request(), &write.refused) == 0); }
  [[nodiscard]] ibv_wc_status outcome() const {
    ibv_wc wc{};
    must(sim::eventually([&] { return ibv_poll_cq(cq, 1, &wc) == 1; }));
    return wc.status;
  }
  [[nodiscard]] std::pair<int, int> timeout_and_retries() const {
    ibv_qp_attr attr{};
    must(ibv_query_qp(qp, &attr, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT, nullptr) == 0);
    return {attr.timeout, attr.retry_cnt};
  }

  ibv_cq* cq;
  ibv_qp* qp = nullptr;
};

class ApiGiveUp : public Api {
 protected:
  static constexpr const char* kShortGiveUp = "transport.give_up = '100us'\n";

  /// Besides the wait there is the fetch of the request, and the NIC's round of its timers.
  static auto just_over(double microseconds) {
    return testing::AllOf(testing::Ge(microseconds), testing::Le(microseconds + 30));
  }
  static void wait_until(const Host& host, uint64_t nanoseconds) {
    uint64_t now = 0;
    must(sim::eventually(
        [&] { return mrc_ext_simulated_time(host.verbs, &now) == 0 && now > nanoseconds; }));
  }
};

TEST_F(ApiGiveUp, AVerbsQpWaitsAsLongAsAnRcQpWould) {
  start_logging(kSmallFabric);
  Host a{0};
  const Host b{2};
  for (const auto& [timeout, retries] : {std::pair<uint8_t, uint8_t>{5, 0}, {3, 7}, {2, 14}}) {
    const VerbsQp sender{a};
    ASSERT_EQ(sender.connect(b, 5000, timeout, retries), 0);
    EXPECT_THAT(sender.timeout_and_retries(), testing::Pair(timeout, retries));
    sender.post({a, b, 8});
    EXPECT_EQ(sender.outcome(), IBV_WC_RETRY_EXC_ERR);
  }
  EXPECT_THAT(send_times(), testing::ElementsAre(just_over(4.096 * 32), just_over(4.096 * 8 * 8),
                                                 just_over(4.096 * 4 * 15)));
}

TEST_F(ApiGiveUp, TheVerbsTimeoutHasADefaultARangeAndIsFixedInRts) {
  start();
  const Host host{0};
  const VerbsQp sender{host};
  EXPECT_THAT(sender.timeout_and_retries(), testing::Pair(18, 7));  // The nearest to 10 s.
  EXPECT_ERRNO(sender.connect(host, 5000, 32, 7), EINVAL);
  ibv_qp_attr attr{.qp_state = IBV_QPS_RTS, .timeout = 31, .retry_cnt = 255};
  ASSERT_EQ(step_to(sender.qp, IBV_QPS_RTS, attr), 0);
  attr.timeout = 30;
  EXPECT_ERRNO(ibv_modify_qp(sender.qp, &attr, IBV_QP_TIMEOUT), EINVAL);
  EXPECT_THAT(sender.timeout_and_retries(), testing::Pair(31, 255));
}

TEST_F(ApiGiveUp, AnOcpQpWaitsForTheScenariosTimeWhateverItsVerbsTimeout) {
  start_logging(std::string{kSmallFabric} + kShortGiveUp);
  Host a{0};
  const Host b{2};
  mrc_qp* const qp = a.make_qp();
  ibv_qp_attr attr = towards(b.gid, 5000);
  attr.timeout = 1;
  connect(qp, attr, IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT);
  must(Write{a, b, 8}.post(qp) == 0 && Write{a, b, 8}.post(qp) == 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_RETRY_EXC_ERR);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_WR_FLUSH_ERR);
  EXPECT_THAT(send_times().at(0), just_over(100));
}

TEST_F(ApiGiveUp, EitherKindOfQpCanAskForNoLimit) {
  start(std::string{kSmallFabric} + kShortGiveUp);
  Host a{0};
  Host b{2};
  const VerbsQp verbs{a};
  mrc_qp* const ocp = a.make_qp();
  const std::array late{b.make_qp(), b.make_qp()};
  must(verbs.connect(b, number_of(late[0]), 0, 0) == 0);
  connect(ocp, b, late[1], {{.retry = {7, 25}}, MRC_QP_RETRY_CNT});
  verbs.post({a, b, 8});
  must(Write{a, b, 8}.post(ocp) == 0);

  wait_until(a, 300'000);
  connect(late[0], towards(a.gid, verbs.qp->qp_num));
  connect(late[1], a, ocp);
  EXPECT_EQ(verbs.outcome(), IBV_WC_SUCCESS);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
}

TEST_F(ApiGiveUp, TrimsDoNotSpendAVerbsQpsRetries) {
  start(kCongestedFabric);
  Host a{0};
  Host b{2};
  const VerbsQp sender{a};
  mrc_qp* const to = b.make_qp();
  must(sender.connect(b, number_of(to), 4, 0) == 0);
  connect(to, towards(a.gid, sender.qp->qp_num));
  sender.post({a, b, Host::kHalf});
  EXPECT_EQ(sender.outcome(), IBV_WC_SUCCESS);
  EXPECT_TRUE(b.holds(a, 0, Host::kHalf));
  EXPECT_GT(counter(0, "rx_nack"), 8U);
}

}  // namespace
}  // namespace mrc::test
