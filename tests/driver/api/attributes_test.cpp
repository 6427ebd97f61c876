// A QP's states and attributes: when each may be given, and what a query then says.
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

using testing::Each;
using testing::FieldsAre;
using ApiAttributes = Api;

TEST_F(ApiAttributes, InitMayBeRepeatedButNotReturnedTo) {
  start();
  Host host{0};
  mrc_qp* const qp = host.make_qp();
  ASSERT_EQ(move_to(qp, IBV_QPS_INIT), 0);
  ASSERT_EQ(move_to(qp, IBV_QPS_INIT, {{.timeout = 9}, MRC_QP_TIMEOUT}), 0);
  EXPECT_EQ(attributes_of(qp).timeout, 9);
  connect(qp, host, qp);
  EXPECT_ERRNO(move_to(qp, IBV_QPS_INIT), EINVAL);
  EXPECT_EQ(state_of(qp), IBV_QPS_RTS);
}

TEST_F(ApiAttributes, AMoveToErrorFlushesWhatIsPosted) {
  start(std::string{kSmallFabric} + kBlackhole);
  Host a{0};
  Host b{2};
  const Link link{a, b};
  must(Write{a, b, 8, 1}.post(link.from) == 0 && post_receive(link.from, 2) == 0);
  ASSERT_EQ(move_to(link.from, IBV_QPS_ERR), 0);
  EXPECT_THAT(completions(a.cq, 2), Each(testing::Field(&ibv_wc::status, IBV_WC_WR_FLUSH_ERR)));
  EXPECT_EQ(state_of(link.from), IBV_QPS_ERR);
}

TEST_F(ApiAttributes, AFixedVerbsAttributeMayBeRepeatedButNotChanged) {
  start();
  Host host{0};
  mrc_qp* const qp = host.make_qp();
  connect(qp, host, qp);
  const ibv_qp_attr fixed = verbs_attributes_of(qp);
  const auto give = [&](auto change) {
    ibv_qp_attr attr = fixed;
    change(attr);
    constexpr int kMask = kRtrMask | IBV_QP_PATH_MTU | IBV_QP_RQ_PSN | IBV_QP_SQ_PSN;
    return mrc_modify_qp(qp, &attr, kMask, nullptr, 0);
  };
  using Attr = ibv_qp_attr&;
  EXPECT_EQ(give([](Attr a) { a.ah_attr.grh.dgid.raw[15] ^= 1; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { a.path_mtu = IBV_MTU_512; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { ++a.dest_qp_num; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { ++a.rq_psn; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { ++a.sq_psn; }), EINVAL);

  const ibv_qp_attr kept = verbs_attributes_of(qp);
  EXPECT_THAT(kept.ah_attr.grh.dgid.raw, testing::ElementsAreArray(host.gid.raw));
  EXPECT_THAT(std::tuple(kept.path_mtu, kept.dest_qp_num, kept.rq_psn, kept.sq_psn),
              FieldsAre(IBV_MTU_4096, number_of(qp), 0U, 0U));
  EXPECT_EQ(give([](Attr) {}), 0);
}

TEST_F(ApiAttributes, AFixedMrcAttributeMayBeRepeatedButNotChanged) {
  start();
  Host host{0};
  mrc_qp_hint_init_attr hints{};
  mrc_qp_hint* const hint = must(mrc_create_qp_hint(host.context, &hints));
  mrc_qp* const qp = host.make_qp();
  connect(qp, host, qp, {{.qp_hint = hint}, MRC_QP_HINT});
  const mrc_qp_attr fixed = attributes_of(qp);
  const auto give = [&](auto change) {
    mrc_qp_attr attr = fixed;
    change(attr);
    constexpr int kMask = MRC_QP_MAX_WIMM | MRC_QP_MAX_WIMM_DEST | MRC_QP_MPR | MRC_QP_MPR_DEST |
                          MRC_QP_HINT | MRC_QP_RETRY_CNT | MRC_QP_CAP;
    return mrc_modify_qp(qp, nullptr, 0, &attr, kMask);
  };
  using Attr = mrc_qp_attr&;
  EXPECT_EQ(give([](Attr a) { --a.wimm.max_wimm; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { --a.wimm.max_wimm_dest; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { --a.mpr.mpr; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { --a.retry.exp_cnt; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { a.qp_hint = nullptr; }), EINVAL);
  EXPECT_EQ(give([](Attr a) { a.cap = 0; }), EINVAL);

  const mrc_qp_attr kept = attributes_of(qp);
  EXPECT_THAT(kept.wimm, FieldsAre(256, 256));
  EXPECT_THAT(kept.mpr, FieldsAre(32, 32));
  EXPECT_THAT(kept.retry, FieldsAre(7, 25));
  EXPECT_EQ(kept.qp_hint, hint);
  EXPECT_EQ(kept.cap, MRC_QP_CAP_DYNAMIC_MPR);
  EXPECT_EQ(give([](Attr) {}), 0);
}

TEST_F(ApiAttributes, ThePeersGidCannotBeZero) {
  start();
  Host host{0};
  mrc_qp* const qp = host.make_qp();
  must(move_to(qp, IBV_QPS_INIT) == 0);
  ibv_qp_attr attr = towards({}, 1);
  EXPECT_ERRNO(mrc_modify_qp(qp, &attr, kRtrMask, nullptr, 0), EINVAL);
  EXPECT_EQ(state_of(qp), IBV_QPS_INIT);
}

TEST_F(ApiAttributes, AnEndThatTakesNoImmediatesMayStillSendThem) {
  start();
  Host a{0};
  Host b{2};
  mrc_qp* const from = a.make_qp();
  mrc_qp* const to = b.make_qp();
  connect(from, b, to, {{}, MRC_QP_MAX_WIMM_DEST});
  connect(to, a, from);
  EXPECT_THAT(attributes_of(from).wimm, FieldsAre(256, 0));
  must(post_receive(to, 1) == 0);
  ASSERT_EQ(Write(a, b, 8).with_immediate(5).post(from), 0);
  EXPECT_EQ(ntohl(completion(b.cq).imm_data), 5U);
}

TEST_F(ApiAttributes, APeersMissingFeaturesAndVendorBytesAreKeptAndDataStillArrives) {
  start();
  Host a{0};
  Host b{2};
  constexpr uint32_t kLacks =
      MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED | MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED;
  Settings settings{{.cap = kLacks}, MRC_QP_CAP | MRC_QP_VENDOR_CFG};
  std::ranges::fill(settings.attr.vendor_cfg, 0x5A);
  const Link link{a, b, settings};
  const mrc_qp_attr kept = attributes_of(link.from);
  EXPECT_EQ(kept.cap, kLacks);
  EXPECT_THAT(kept.vendor_cfg, Each(0x5A));
  must(Write{a, b, 20'000}.post(link.from) == 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(b.holds(a, 0, 20'000));
}

TEST_F(ApiAttributes, AQueryNeedsRoomOnlyForWhatItAsks) {
  start();
  Host host{0};
  mrc_qp* const qp = host.make_qp();
  EXPECT_ERRNO(mrc_query_qp(qp, nullptr, IBV_QP_STATE, nullptr, 0, nullptr), EINVAL);
  EXPECT_ERRNO(mrc_query_qp(qp, nullptr, 0, nullptr, MRC_QP_MPR, nullptr), EINVAL);

  ibv_cq* const cq = must(ibv_create_cq(host.verbs, 1, nullptr, nullptr, 0));
  ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .cap = {3, 5}, .qp_type = IBV_QPT_RC};
  ibv_qp_attr attr{};
  ASSERT_EQ(ibv_query_qp(must(ibv_create_qp(host.pd, &init)), &attr, IBV_QP_CAP, nullptr), 0);
  EXPECT_THAT(attr.cap, FieldsAre(3U, 5U, 4U, 4U, 96U));
}

}  // namespace
}  // namespace mrc::test
