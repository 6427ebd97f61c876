// What each call answers, and what it refuses.
#include <fcntl.h>
#include <sys/mman.h>

#include "tests/driver/api/host.hpp"

// Private to rdma-core, so no header has it.
extern "C" int ibv_query_gid_type(ibv_context* context, uint8_t port, unsigned index, int* type);

namespace mrc::test {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

TEST_F(Api, TheDeviceIsThereOnlyWithAServer) {
  unsetenv("MRC_SOCKET");
  int count = -1;
  errno = 0;
  ibv_device** list = must(ibv_get_device_list(&count));
  EXPECT_EQ(errno, ENODEV);
  EXPECT_EQ(count, 0);
  EXPECT_EQ(list[0], nullptr);
  ibv_free_device_list(list);

  setenv("MRC_SOCKET", socket().c_str(), 1);
  EXPECT_FAILS(ibv_get_device_list(&count), nullptr, ENODEV);

  start();
  setenv("MRC_HOST", "0", 1);
  list = must(ibv_get_device_list(&count));
  EXPECT_EQ(count, 1);
  EXPECT_STREQ(ibv_get_device_name(list[0]), "mrc0");
  const uint64_t first_guid = ibv_get_device_guid(list[0]);
  setenv("MRC_HOST", "1", 1);
  EXPECT_NE(ibv_get_device_guid(list[0]), first_guid);
  setenv("MRC_HOST", "4", 1);
  EXPECT_FAILS(ibv_open_device(list[0]), nullptr, ENODEV);
  unsetenv("MRC_SOCKET");
  EXPECT_FAILS(ibv_open_device(list[0]), nullptr, ENODEV);
  EXPECT_EQ(ibv_get_device_index(list[0]), -1);
  ibv_free_device_list(list);
}

TEST_F(Api, QueriesDescribeTheNicAndItsPorts) {
  start(std::string{kTinyNics} + "transport.mtu = 1024\n");
  const Host host{0};
  ibv_device_attr device{};
  ASSERT_EQ(ibv_query_device(host.verbs, &device), 0);
  EXPECT_EQ(device.max_qp, 16);
  EXPECT_EQ(device.phys_port_cnt, 2);
  ibv_port_attr port{};
  ASSERT_EQ(ibv_query_port(host.verbs, 2, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
  EXPECT_EQ(port.active_mtu, IBV_MTU_1024);
  EXPECT_ERRNO(ibv_query_port(host.verbs, 0, &port), EINVAL);
  EXPECT_ERRNO(ibv_query_port(host.verbs, 3, &port), EINVAL);

  ibv_gid gid{};
  EXPECT_FAILS(ibv_query_gid(host.verbs, 1, 4, &gid), -1, EINVAL);
  EXPECT_FAILS(ibv_query_gid(host.verbs, 1, -1, &gid), -1, EINVAL);
  ibv_gid_entry table[8];
  EXPECT_EQ(ibv_query_gid_table(host.verbs, table, 7, 0), -EINVAL);
  ASSERT_EQ(ibv_query_gid_table(host.verbs, table, 8, 0), 8);
  ASSERT_EQ(ibv_query_gid_ex(host.verbs, 2, 3, table, 0), 0);
  EXPECT_EQ(std::memcmp(&table[0], &table[7], sizeof table[0]), 0);
  EXPECT_EQ(std::memcmp(&table[7].gid, &host.gid, sizeof gid), 0);
  __be16 pkey = 0;
  ASSERT_EQ(ibv_query_pkey(host.verbs, 1, 0, &pkey), 0);
  EXPECT_EQ(ibv_get_pkey_index(host.verbs, 1, pkey), 0);
  EXPECT_FAILS(ibv_get_pkey_index(host.verbs, 1, 7), -1, ENOENT);

  mrc_device_attr mrc{};
  int supported = 0;
  ASSERT_EQ(mrc_query_device_ex(nullptr, host.context, &mrc, &supported), 0);
  EXPECT_EQ(supported, 1);
  EXPECT_EQ(mrc.mpr_attr.max_mpr, 16);
  EXPECT_EQ(mrc.wimm_attr.max_wimm_dest, 512);
  ibv_context foreign{};
  EXPECT_EQ(mrc_query_device(&foreign, &mrc, &supported), 0);
  EXPECT_EQ(supported, 0);
  EXPECT_FAILS(mrc_query_device_ex(&foreign, host.context, &mrc, &supported), -1, EINVAL);
  EXPECT_FAILS(mrc_create_context(&foreign, nullptr), nullptr, EINVAL);
}

TEST_F(Api, AddressQueriesRefuseWhatTheyCannotAnswerAndWriteNothing) {
  start();
  const Host host{0};
  ibv_gid_entry table[4]{};
  constexpr size_t kEntry = sizeof table[0];
  EXPECT_ERRNO(ibv_query_gid_ex(host.verbs, 1, 0, table, 1), EINVAL);
  EXPECT_ERRNO(_ibv_query_gid_ex(host.verbs, 1, 0, table, 0, kEntry - 1), EINVAL);
  EXPECT_FAILS(ibv_query_gid_table(host.verbs, table, 4, 1), -EINVAL, EINVAL);
  EXPECT_FAILS(_ibv_query_gid_table(host.verbs, table, 4, 0, kEntry - 1), -EINVAL, EINVAL);
  EXPECT_FAILS(ibv_query_gid_table(host.verbs, nullptr, 4, 0), -EINVAL, EINVAL);
  EXPECT_EQ(table[0].port_num, 0U);

  int type = -1;
  __be16 pkey = 0;
  EXPECT_FAILS(ibv_query_gid_type(host.verbs, 1, 4, &type), -1, EINVAL);
  EXPECT_FAILS(ibv_query_pkey(host.verbs, 1, 1, &pkey), -1, EINVAL);
  EXPECT_EQ(type, -1);
  EXPECT_EQ(pkey, 0);
}

TEST_F(Api, TheDeviceMayBeNamedByBothOfItsContexts) {
  start();
  const Host host{0};
  mrc_device_attr attr{};
  int supported = 0;
  ASSERT_EQ(mrc_query_device_ex(host.verbs, host.context, &attr, &supported), 0);
  EXPECT_EQ(supported, 1);
  EXPECT_EQ(attr.mpr_attr.max_mpr, 32);
}

TEST_F(Api, OlderProgramsAreServedAndNewerOnesRefused) {
  uint32_t versions[4];
  mrc_query_version(&versions[0], &versions[1], &versions[2], &versions[3]);
  EXPECT_THAT(versions, ElementsAre(0x0100'0001, 0, 0x0100'0000, 0));
  mrc_query_version(nullptr, nullptr, nullptr, nullptr);

  start();
  const Host host{0};
  for (const uint32_t version : {0U, 0x0100'0000U, 0x0100'0001U, MRC_API_VER_LATEST}) {
    mrc_context_attr attr{version, 0};
    EXPECT_EQ(mrc_destroy_context(mrc_create_context(host.verbs, &attr)), 0) << version;
  }
  mrc_context_attr newer{MRC_API_VER(1, 0, 2), 0};
  EXPECT_FAILS(mrc_create_context(host.verbs, &newer), nullptr, EOPNOTSUPP);
  newer = {MRC_API_CURRENT_VERSION, MRC_VENDOR_API_VER(2, 0, 0)};
  EXPECT_FAILS(mrc_create_context(host.verbs, &newer), nullptr, EOPNOTSUPP);
}

TEST(ApiWithoutServer, NullArgumentsAreRefused) {
  EXPECT_FAILS(mrc_query_device(nullptr, nullptr, nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_create_context(nullptr, nullptr), nullptr, EINVAL);
  EXPECT_FAILS(mrc_destroy_context(nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_create_comp_channel(nullptr, nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_get_comp_channel_fd(nullptr, nullptr), -1, EINVAL);
  EXPECT_ERRNO(mrc_destroy_comp_channel(nullptr), EINVAL);
  EXPECT_FAILS(mrc_create_cq(nullptr, 1, nullptr, nullptr, 0), nullptr, EINVAL);
  EXPECT_ERRNO(mrc_destroy_cq(nullptr), EINVAL);
  EXPECT_FAILS(mrc_poll_cq(nullptr, 1, nullptr), -1, EINVAL);
  EXPECT_ERRNO(mrc_req_notify_cq(nullptr, 0), EINVAL);
  EXPECT_FAILS(mrc_get_cq_event(nullptr, nullptr, nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_create_qp_hint(nullptr, nullptr), nullptr, EINVAL);
  EXPECT_FAILS(mrc_modify_qp_hint(nullptr, nullptr, 0), -1, EINVAL);
  EXPECT_FAILS(mrc_query_qp_hint(nullptr, nullptr, 0), -1, EINVAL);
  EXPECT_FAILS(mrc_destroy_qp_hint(nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_create_qp(nullptr, nullptr), nullptr, EINVAL);
  EXPECT_ERRNO(mrc_destroy_qp(nullptr), EINVAL);
  EXPECT_FAILS(mrc_get_qpn(nullptr, nullptr), -1, EINVAL);
  EXPECT_ERRNO(mrc_modify_qp(nullptr, nullptr, 0, nullptr, 0), EINVAL);
  EXPECT_ERRNO(mrc_query_qp(nullptr, nullptr, 0, nullptr, 0, nullptr), EINVAL);
  EXPECT_ERRNO(mrc_post_send(nullptr, nullptr, nullptr), EINVAL);
  EXPECT_ERRNO(mrc_post_recv(nullptr, nullptr, nullptr), EINVAL);
  EXPECT_FAILS(mrc_get_async_event(nullptr, nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_ext_simulated_time(nullptr, nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_ext_get_async_fd(nullptr, nullptr), -1, EINVAL);
  EXPECT_FAILS(ibv_close_device(nullptr), -1, EINVAL);
  EXPECT_FAILS(ibv_get_cq_event(nullptr, nullptr, nullptr), -1, EINVAL);
  mrc_ack_cq_events(nullptr, 1);
  mrc_ack_async_event(nullptr);
}

TEST_F(Api, WhatMrcLacksIsNotSupported) {
  start();
  Host host{0};
  ibv_cq* const cq = must(ibv_create_cq(host.verbs, 1, nullptr, nullptr, 0));
  ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .qp_type = IBV_QPT_UD};
  EXPECT_FAILS(ibv_create_qp(host.pd, &init), nullptr, EOPNOTSUPP);
  init.qp_type = IBV_QPT_RC;
  ibv_qp* const qp = must(ibv_create_qp(host.pd, &init));
  ibv_srq shared{};
  init.srq = &shared;
  EXPECT_FAILS(ibv_create_qp(host.pd, &init), nullptr, EOPNOTSUPP);

  ibv_srq_init_attr srq{};
  ibv_ah_attr path{};
  ibv_ece ece{};
  EXPECT_FAILS(ibv_create_srq(host.pd, &srq), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_create_ah(host.pd, &path), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_reg_dmabuf_mr(host.pd, 0, 1, 0, 0, 0), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_rereg_mr(host.mr, 0, nullptr, nullptr, 0, 0), -1, EOPNOTSUPP);
  EXPECT_FAILS(ibv_import_pd(host.verbs, 0), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_qp_to_qp_ex(qp), nullptr, EOPNOTSUPP);
  EXPECT_ERRNO(ibv_resize_cq(cq, 2), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_attach_mcast(qp, &host.gid, 0), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_query_ece(qp, &ece), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_set_ece(qp, &ece), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_detach_mcast(qp, &host.gid, 0), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_modify_srq(&shared, &srq.attr, 0), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_query_srq(&shared, &srq.attr), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_destroy_srq(&shared), EOPNOTSUPP);
  EXPECT_ERRNO(ibv_destroy_ah(nullptr), EOPNOTSUPP);
  EXPECT_FAILS(ibv_import_device(-1), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_import_mr(host.pd, 0), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_import_dm(host.verbs, 0), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_create_ah_from_wc(host.pd, nullptr, nullptr, 1), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_init_ah_from_wc(host.verbs, 1, nullptr, nullptr, &path), -1, EOPNOTSUPP);
  EXPECT_EQ(ibv_query_qp_data_in_order(qp, IBV_WR_RDMA_WRITE, 0), 0);

  // Every inline call of verbs.h that needs no object which cannot be made.
  ibv_srq_init_attr_ex extended_srq{};
  ibv_wq_init_attr wq{};
  EXPECT_FAILS(ibv_create_srq_ex(host.verbs, &extended_srq), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_create_wq(host.verbs, &wq), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_create_rwq_ind_table(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_create_counters(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_create_flow(qp, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_create_flow_action_esp(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_open_qp(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_open_xrcd(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_alloc_mw(host.pd, IBV_MW_TYPE_1), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_alloc_dm(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_alloc_td(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_alloc_parent_domain(host.verbs, nullptr), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_alloc_null_mr(host.pd), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(ibv_reg_dm_mr(host.pd, nullptr, 0, 0, 0), nullptr, EOPNOTSUPP);
  EXPECT_EQ(ibv_advise_mr(host.pd, IBV_ADVISE_MR_ADVICE_PREFETCH, 0, nullptr, 0), EOPNOTSUPP);
  EXPECT_EQ(ibv_modify_cq(cq, nullptr), EOPNOTSUPP);
  EXPECT_EQ(ibv_modify_qp_rate_limit(qp, nullptr), EOPNOTSUPP);
  EXPECT_EQ(ibv_query_rt_values_ex(host.verbs, nullptr), EOPNOTSUPP);
  ibv_device_attr_ex device{};
  EXPECT_EQ(ibv_query_device_ex(host.verbs, nullptr, &device), 0);
  EXPECT_EQ(device.orig_attr.max_sge, 4);
}

TEST_F(Api, RegionsMustBeRealMemoryWithSoundRights) {
  start();
  Host host{0};
  const auto reg = [&](void* start, size_t length, unsigned access) {
    return ibv_reg_mr_iova2(host.pd, start, length, 0, access);
  };
  uint8_t* const bytes = host.memory.data();
  EXPECT_FAILS(reg(bytes, 1, IBV_ACCESS_REMOTE_WRITE), nullptr, EINVAL);
  EXPECT_FAILS(reg(bytes, 1, 1 << 15), nullptr, EINVAL);
  EXPECT_FAILS(reg(bytes, 1, IBV_ACCESS_ON_DEMAND), nullptr, EOPNOTSUPP);
  EXPECT_FAILS(reg(bytes, SIZE_MAX, 0), nullptr, EINVAL);
  EXPECT_EQ(ibv_dereg_mr(must(reg(nullptr, 0, 0))), 0);

  if (madvise(nullptr, 0, MADV_POPULATE_READ) != 0) GTEST_SKIP() << "the kernel cannot check pages";
  void* const page = mmap(nullptr, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT_FAILS(reg(page, 4096, IBV_ACCESS_LOCAL_WRITE), nullptr, EFAULT);
  EXPECT_EQ(ibv_dereg_mr(must(reg(page, 4096, 0))), 0);
  munmap(page, 4096);
  EXPECT_FAILS(reg(nullptr, 4096, 0), nullptr, EFAULT);
}

TEST_F(Api, ARegionIsAddressedByItsIovaOrFromZero) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  const auto arrives = [&](uint32_t offset, int access, uint64_t remote_address) {
    // The brackets avoid the header's macro, as programs built with an older header do.
    // NOLINTNEXTLINE(readability-redundant-parentheses)
    const ibv_mr* const mr = must((ibv_reg_mr_iova)(b.pd, &b.memory[Host::kHalf + offset], 8,
                                                    0x5000, Host::kWritable | access));
    Write write{a, b, 8, offset};
    write.wr.wr.rdma = {remote_address, mr->rkey};
    must(write.post(link.from) == 0);
    return completion(a.cq).status == IBV_WC_SUCCESS && b.holds(a, offset, 8);
  };
  EXPECT_TRUE(arrives(100, 0, 0x5000));
  EXPECT_TRUE(arrives(200, IBV_ACCESS_ZERO_BASED, 0));
}

TEST_F(Api, ObjectsStayInTheirContextAndOutlastTheirUsers) {
  start();
  Host host{0};
  Host other{0};
  EXPECT_FAILS(mrc_create_cq(host.context, 0, nullptr, nullptr, 0), nullptr, EINVAL);
  EXPECT_FAILS(mrc_create_cq(host.context, INT32_MAX, nullptr, nullptr, 0), nullptr, EINVAL);
  EXPECT_FAILS(mrc_create_cq(host.context, 1, nullptr, nullptr, 1), nullptr, EINVAL);
  EXPECT_FAILS(mrc_create_cq(host.context, 1, nullptr, other.channel, 0), nullptr, EINVAL);
  EXPECT_FAILS(mrc_poll_cq(host.cq, -1, nullptr), -1, EINVAL);
  EXPECT_FAILS(mrc_poll_cq(host.cq, 1, nullptr), -1, EINVAL);
  EXPECT_EQ(mrc_poll_cq(host.cq, 0, nullptr), 0);

  const auto refusal = [&](auto change) {
    mrc_qp_init_attr request = host.qp_request();
    change(request);
    return mrc_create_qp(host.context, &request) == nullptr ? errno : 0;
  };
  using Request = mrc_qp_init_attr&;
  EXPECT_EQ(refusal([&](Request r) { r.pd = other.pd; }), EINVAL);
  EXPECT_EQ(refusal([&](Request r) { r.recv_cq = other.cq; }), EINVAL);
  EXPECT_EQ(refusal([](Request r) { r.send_cq = nullptr; }), EINVAL);
  EXPECT_EQ(refusal([](Request r) { r.cap.max_send_wr = 16385; }), EINVAL);
  EXPECT_EQ(refusal([](Request r) { r.cap.max_send_sge = 5; }), EINVAL);
  EXPECT_EQ(refusal([](Request r) { r.cap.max_inline_data = 97; }), EINVAL);
  EXPECT_EQ(refusal([](Request r) { r.send_ops_flags = IBV_QP_EX_WITH_SEND; }), EOPNOTSUPP);
  EXPECT_EQ(refusal([](Request r) { std::memset(&r.protocol_version, 2, 1); }), EOPNOTSUPP);

  mrc_qp_hint_init_attr hints{{2, 3, -1}};
  EXPECT_FAILS(mrc_create_qp_hint(host.context, &hints), nullptr, EINVAL);
  hints.attr.num_remote_recv_peers = 4;
  mrc_qp_hint* const hint = must(mrc_create_qp_hint(host.context, &hints));
  mrc_qp_hint_attr changed{7, -1, 7};
  EXPECT_FAILS(mrc_modify_qp_hint(hint, &changed, 7), -1, EINVAL);
  EXPECT_FAILS(mrc_modify_qp_hint(hint, &changed, 8), -1, EINVAL);
  EXPECT_EQ(mrc_modify_qp_hint(hint, &changed, MRC_QP_HINT_NUM_REMOTE_RECV_PEERS), 0);
  EXPECT_EQ(mrc_query_qp_hint(hint, &changed, 7), 0);
  EXPECT_THAT(changed, FieldsAre(2, 3, 7, testing::_));

  const Settings hinted{{.qp_hint = hint}, MRC_QP_HINT};
  EXPECT_ERRNO(move_to(other.make_qp(), IBV_QPS_INIT, hinted), EINVAL);
  mrc_qp* const qp = host.make_qp();
  ASSERT_EQ(move_to(qp, IBV_QPS_INIT, hinted), 0);
  EXPECT_FAILS(mrc_destroy_qp_hint(hint), -1, EBUSY);
  ASSERT_EQ(move_to(qp, IBV_QPS_RESET), 0);
  EXPECT_EQ(mrc_destroy_qp_hint(hint), 0);

  EXPECT_ERRNO(mrc_destroy_cq(host.cq), EBUSY);
  EXPECT_ERRNO(mrc_destroy_comp_channel(host.channel), EBUSY);
  EXPECT_EQ(ibv_dereg_mr(host.mr), 0);
  EXPECT_ERRNO(ibv_dealloc_pd(host.pd), EBUSY);
  EXPECT_EQ(mrc_destroy_qp(qp), 0);
  EXPECT_EQ(mrc_destroy_cq(host.cq), 0);
  EXPECT_EQ(mrc_destroy_comp_channel(host.channel), 0);
  EXPECT_EQ(ibv_dealloc_pd(host.pd), 0);
}

TEST_F(Api, EveryQpOfTheSmallNicConnectsAtTheDefaultsAndThenItIsFull) {
  start(kTinyNics);
  Host host{0};
  mrc_qp* last = nullptr;
  for (int count = 0; count < 16; ++count) {
    last = host.make_qp();
    connect(last, host, last);
  }
  mrc_qp_init_attr request = host.qp_request();
  EXPECT_FAILS(mrc_create_qp(host.context, &request), nullptr, ENOMEM);

  ASSERT_EQ(move_to(last, IBV_QPS_RESET), 0);
  ASSERT_EQ(move_to(last, IBV_QPS_INIT), 0);
  ibv_qp_attr attr = towards(host.gid, 1);
  mrc_qp_attr wide{.mpr = {.mpr_dest = 2}};
  EXPECT_ERRNO(mrc_modify_qp(last, &attr, kRtrMask, &wide, MRC_QP_MPR_DEST), ENOMEM);
  EXPECT_EQ(mrc_modify_qp(last, &attr, kRtrMask, nullptr, 0), 0);
}

TEST_F(Api, ARefusedChangeLeavesTheQpAsItWas) {
  start();
  Host host{0};
  mrc_qp* const qp = host.make_qp();
  EXPECT_EQ(state_of(qp), IBV_QPS_RESET);
  EXPECT_ERRNO(post_receive(qp, 1), EINVAL);
  for (const ibv_qp_state state : {IBV_QPS_RTR, IBV_QPS_RTS, IBV_QPS_SQE, IBV_QPS_ERR}) {
    EXPECT_ERRNO(move_to(qp, state), EINVAL);
  }
  const Settings out_of_range[] = {{{.mpr = {0, 1}}, MRC_QP_MPR},
                                   {{.mpr = {1, 33}}, MRC_QP_MPR | MRC_QP_MPR_DEST},
                                   {{.wimm = {4097, 0}}, MRC_QP_MAX_WIMM},
                                   {{.wimm = {0, 4097}}, MRC_QP_MAX_WIMM_DEST},
                                   {{.timeout = 25}, MRC_QP_TIMEOUT},
                                   {{.retry = {8, 0}}, MRC_QP_RETRY_CNT},
                                   {{.retry = {0, 26}}, MRC_QP_RETRY_CNT},
                                   {{.cap = 8}, MRC_QP_CAP},
                                   {{}, 1 << 10}};
  for (const Settings& bad : out_of_range) EXPECT_ERRNO(move_to(qp, IBV_QPS_INIT, bad), EINVAL);
  ASSERT_EQ(move_to(qp, IBV_QPS_INIT, {{.cap = 0}, MRC_QP_CAP}), 0);  // So the MPR is not dynamic.
  EXPECT_ERRNO(Write(host, host, 1).post(qp), EINVAL);

  const auto refusal = [&](int mask, auto change) {
    ibv_qp_attr attr = towards(host.gid, 77);
    change(attr);
    return mrc_modify_qp(qp, &attr, kRtrMask ^ mask, nullptr, 0);
  };
  using Attr = ibv_qp_attr&;
  EXPECT_EQ(refusal(IBV_QP_AV, [](Attr) {}), EINVAL);
  EXPECT_EQ(refusal(IBV_QP_PATH_MTU, [](Attr) {}), EINVAL);
  EXPECT_EQ(refusal(IBV_QP_CUR_STATE, [](Attr) {}), EINVAL);
  EXPECT_EQ(refusal(IBV_QP_RATE_LIMIT, [](Attr) {}), EOPNOTSUPP);
  EXPECT_EQ(refusal(IBV_QP_PKEY_INDEX, [](Attr a) { a.pkey_index = 1; }), EINVAL);
  EXPECT_EQ(refusal(0, [](Attr a) { a.ah_attr.is_global = 0; }), EINVAL);
  EXPECT_EQ(refusal(0, [](Attr a) { a.ah_attr.grh.sgid_index = 4; }), EINVAL);
  EXPECT_EQ(refusal(0, [](Attr a) { a.dest_qp_num = 1 << 24; }), EINVAL);
  EXPECT_EQ(state_of(qp), IBV_QPS_INIT);
  ASSERT_EQ(refusal(0, [](Attr) {}), 0);

  EXPECT_ERRNO(move_to(qp, IBV_QPS_RTS, {{.mpr = {2, 2}}, MRC_QP_MPR | MRC_QP_MPR_DEST}), EINVAL);
  ASSERT_EQ(move_to(qp, IBV_QPS_RTS), 0);
  EXPECT_ERRNO(move_to(qp, IBV_QPS_RTS, {{.timeout = 1}, MRC_QP_TIMEOUT}), EINVAL);
  EXPECT_ERRNO(move_to(qp, IBV_QPS_SQD), EOPNOTSUPP);
  ibv_qp_attr verbs{};
  mrc_qp_attr mrc{};
  mrc_qp_init_attr init{};
  ASSERT_EQ(mrc_query_qp(qp, &verbs, IBV_QP_STATE, &mrc, MRC_QP_MPR, &init), 0);
  EXPECT_EQ(verbs.qp_state, IBV_QPS_RTS);
  EXPECT_EQ(verbs.dest_qp_num, 77);
  // A peer of that number has smaller windows than a first QP.
  EXPECT_THAT(mrc.mpr, FieldsAre(4, 32));
  EXPECT_THAT(mrc.wimm, FieldsAre(64, 256));
  EXPECT_THAT(mrc.retry, FieldsAre(7, 25));
  EXPECT_THAT(init.cap, FieldsAre(128, 128, 4, 4, 96));
}

TEST_F(Api, AListIsPostedUpToItsFirstBadRequest) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b, {{}, MRC_QP_MAX_WIMM}};
  const auto refusal = [&](auto change) {
    Write good{a, b, 8};
    Write bad{a, b, 8};
    change(bad);
    good.wr.next = bad.request();
    const int error = good.post(link.from);
    EXPECT_EQ(good.refused, &bad.wr);
    EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
    return error;
  };
  EXPECT_EQ(refusal([](Write& w) { w.wr.opcode = IBV_WR_RDMA_READ; }), EOPNOTSUPP);
  EXPECT_EQ(refusal([](Write& w) { w.wr.num_sge = 5; }), EINVAL);
  EXPECT_EQ(refusal([](Write& w) { w.sge.length = (1U << 31) + 1; }), EINVAL);
  EXPECT_EQ(refusal([](Write& w) { w.with_immediate(1); }), EINVAL);
  EXPECT_EQ(refusal([](Write& w) {
              w.wr.send_flags = IBV_SEND_INLINE;
              w.sge.length = 97;
            }),
            EINVAL);

  std::vector<Write> writes(130, Write{a, b, 1});
  std::vector<ibv_recv_wr> receives(130);
  for (size_t i = 1; i < 130; ++i) {
    writes[i - 1].wr.next = writes[i].request();
    receives[i - 1].next = &receives[i];
  }
  EXPECT_ERRNO(writes[0].post(link.from), ENOMEM);
  EXPECT_EQ(writes[0].refused, &writes[128].wr);
  EXPECT_EQ(completions(a.cq, 128).back().status, IBV_WC_SUCCESS);
  ibv_recv_wr* refused = nullptr;
  EXPECT_ERRNO(mrc_post_recv(link.to, receives.data(), &refused), ENOMEM);
  EXPECT_EQ(refused, &receives[128]);
}

TEST_F(Api, ABadGatherListIsRefusedEvenWithNowhereToNameItsRequest) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  Write write{a, b, 8};
  for (const auto& [list, count] : {std::pair<ibv_sge*, int>{&write.sge, -1}, {nullptr, 1}}) {
    write.wr.sg_list = list;
    write.wr.num_sge = count;
    ibv_recv_wr receive{.sg_list = list, .num_sge = count};
    EXPECT_ERRNO(mrc_post_send(link.from, &write.wr, nullptr), EINVAL);
    EXPECT_ERRNO(mrc_post_recv(link.from, &receive, nullptr), EINVAL);
  }
  must(post_receive(link.from, 7) == 0 && move_to(link.from, IBV_QPS_ERR) == 0);
  EXPECT_EQ(completion(a.cq).wr_id, 7U);
  ibv_wc wc{};
  EXPECT_EQ(mrc_poll_cq(a.cq, 1, &wc), 0);
}

TEST_F(Api, AnEmptyInlineEntryNeedsNoAddress) {
  start();
  Host a{0};
  Host b{2};
  Write write{a, b, 0};
  ibv_sge parts[] = {{a.address(0), 5}, {0, 0}, {a.address(5), 3}};
  write.wr.sg_list = parts;
  write.wr.num_sge = 3;
  write.wr.send_flags |= IBV_SEND_INLINE;
  ASSERT_EQ(write.post(Link{a, b}.from), 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(b.holds(a, 0, 8));
}

TEST_F(Api, NonBlockingDescriptorsGiveEagain) {
  start();
  const Host host{0};
  for (const int fd : {host.channel_fd(), host.verbs->async_fd}) fcntl(fd, F_SETFL, O_NONBLOCK);
  mrc_cq* cq = nullptr;
  void* cq_context = nullptr;
  mrc_async_event event{};
  ibv_async_event verbs_event{};
  EXPECT_FAILS(mrc_get_cq_event(host.channel, &cq, &cq_context), -1, EAGAIN);
  EXPECT_FAILS(mrc_get_async_event(host.context, &event), -1, EAGAIN);
  EXPECT_FAILS(ibv_get_async_event(host.verbs, &verbs_event), -1, EAGAIN);
}

}  // namespace
}  // namespace mrc::test
