// ibv_modify_qp refuses what Linux does, and mrc_modify_qp stays lenient.
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class KernelRules : public Api {
 protected:
  static ibv_qp* qp_in(ibv_qp_state state, const Host& host) {
    ibv_cq* const cq = must(ibv_create_cq(host.verbs, 1, nullptr, nullptr, 0));
    ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_RC};
    ibv_qp* const qp = must(ibv_create_qp(host.pd, &init));
    bring_to(qp, state, verbs_towards(host.gid, 5000));
    return qp;
  }
};

TEST_F(KernelRules, EachStepNeedsSomeAttributesAndTakesFewOthers) {
  struct Step {
    ibv_qp_state from;
    ibv_qp_state to;
    int optional;
  };
  constexpr int kInRts =
      IBV_QP_CUR_STATE | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE;
  start();
  const Host host{0};
  for (const auto [from, to, optional] :
       {Step{IBV_QPS_RESET, IBV_QPS_INIT, 0},
        {IBV_QPS_INIT, IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, IBV_QPS_RTS, kInRts},
        {IBV_QPS_RTS, IBV_QPS_RTS, kInRts},
        {IBV_QPS_RTS, IBV_QPS_ERR, 0},
        {IBV_QPS_RTS, IBV_QPS_RESET, 0}}) {
    ibv_qp* const qp = qp_in(from, host);
    ibv_qp_attr attr = verbs_towards(host.gid, 5000);
    attr.cur_qp_state = from;
    attr.qp_state = to;
    const int needed = to == from + 1 ? mask_for(to) : IBV_QP_STATE;
    for (int bit = IBV_QP_CUR_STATE; bit <= 2 * IBV_QP_DEST_QPN; bit *= 2) {
      SCOPED_TRACE(testing::Message() << from << " to " << to << ", bit " << bit);
      if ((bit & optional) == 0) EXPECT_ERRNO(ibv_modify_qp(qp, &attr, needed ^ bit), EINVAL);
    }
    EXPECT_EQ(qp->state, from);
    EXPECT_EQ(ibv_modify_qp(qp, &attr, needed | optional), 0) << from << " to " << to;
  }
}

TEST_F(KernelRules, PortsAddressesAndDepthsMustBeTheDevices) {
  start(kTinyNics);
  const Host host{0};
  ibv_device_attr device{};
  must(ibv_query_device(host.verbs, &device) == 0);
  ibv_qp* const qp = qp_in(IBV_QPS_RESET, host);
  ibv_qp_attr good = verbs_towards(host.gid, 5000);
  good.port_num = good.ah_attr.port_num = 2;
  good.max_rd_atomic = static_cast<uint8_t>(device.max_qp_init_rd_atom);
  good.max_dest_rd_atomic = static_cast<uint8_t>(device.max_qp_rd_atom);
  const auto step_with = [&](ibv_qp_state state, void (*spoil)(ibv_qp_attr&)) {
    ibv_qp_attr attr = good;
    spoil(attr);
    return step_to(qp, state, attr);
  };

  EXPECT_EQ(step_with(IBV_QPS_INIT, [](auto& attr) { attr.port_num = 0; }), EINVAL);
  EXPECT_EQ(step_with(IBV_QPS_INIT, [](auto& attr) { attr.port_num = 3; }), EINVAL);
  ASSERT_EQ(step_to(qp, IBV_QPS_INIT, good), 0);
  EXPECT_EQ(step_with(IBV_QPS_RTR, [](auto& attr) { attr.ah_attr.port_num = 1; }), EINVAL);
  EXPECT_EQ(step_with(IBV_QPS_RTR, [](auto& attr) { ++attr.max_dest_rd_atomic; }), EINVAL);
  EXPECT_EQ(step_with(IBV_QPS_RTR, [](auto& attr) { attr.dest_qp_num = 1 << 24; }), EINVAL);
  EXPECT_EQ(
      step_with(IBV_QPS_RTR,
                [](auto& attr) { attr.ah_attr.grh.dgid = std::bit_cast<ibv_gid>(map_ipv4(1)); }),
      EINVAL);
  ASSERT_EQ(step_to(qp, IBV_QPS_RTR, good), 0);
  EXPECT_EQ(step_with(IBV_QPS_RTS, [](auto& attr) { ++attr.max_rd_atomic; }), EINVAL);
  EXPECT_EQ(step_to(qp, IBV_QPS_RTS, good), 0);
}

TEST_F(KernelRules, TheyDoNotBindTheOcpCall) {
  start();
  const Host host{0};
  mrc_qp* const qp = host.make_qp();
  ibv_qp_attr attr = towards(host.gid, 5000);
  attr.max_rd_atomic = 200;
  for (const ibv_qp_state state : {IBV_QPS_INIT, IBV_QPS_RTR, IBV_QPS_RTS}) {
    attr.qp_state = state;
    constexpr int kUntimely = IBV_QP_PORT | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
    EXPECT_EQ(mrc_modify_qp(qp, &attr, kRtrMask | kUntimely, nullptr, 0), 0);
  }
}

}  // namespace
}  // namespace mrc::test
