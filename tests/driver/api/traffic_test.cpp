// Data, events and teardown between two hosts.
#include <filesystem>
#include <functional>
#include <random>

#include "mrc/nic.hpp"
#include "mrc/socket_device.hpp"
#include "tests/driver/api/host.hpp"

// NOLINTNEXTLINE(bugprone-reserved-identifier): GCC has the call, but not its header.
extern "C" size_t __sanitizer_get_current_allocated_bytes();

namespace mrc::test {
namespace {

using testing::FieldsAre;

using ApiTraffic = Api;

bool is_empty(mrc_cq* cq) {
  ibv_wc wc{};
  return mrc_poll_cq(cq, 1, &wc) == 0;
}

TEST_F(ApiTraffic, GatheredInlineAndEmptyWritesArriveWithTheirImmediates) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  for (const int id : {1, 2, 3}) ASSERT_EQ(post_receive(link.to, id), 0);

  Write gathered{a, b, 0};
  ibv_sge parts[] = {{a.address(0), 5000, a.mr->lkey},
                     {0, 0, 0},
                     {a.address(5000), 1, a.mr->lkey},
                     {a.address(5001), 4000, a.mr->lkey}};
  gathered.wr.sg_list = parts;
  gathered.wr.num_sge = 4;
  ASSERT_EQ(gathered.with_immediate(0x0102'0304).post(link.from), 0);

  Write copied{a, b, 0, 10'000};
  std::vector<uint8_t> unregistered(&a.memory[10'000], &a.memory[10'096]);
  const auto start = reinterpret_cast<uintptr_t>(unregistered.data());
  ibv_sge halves[] = {{start, 40}, {start + 40, 56}};
  copied.wr.sg_list = halves;
  copied.wr.num_sge = 2;
  copied.wr.send_flags = IBV_SEND_INLINE;
  ASSERT_EQ(copied.with_immediate(2).post(link.from), 0);
  std::ranges::fill(unregistered, 0);

  Write empty{a, b, 0, 20'000};
  empty.wr.num_sge = 0;
  ASSERT_EQ(empty.with_immediate(3).post(link.from), 0);

  const std::vector<ibv_wc> received = completions(b.cq, 3);
  const auto summary = [](const ibv_wc& wc) {
    return std::tuple{wc.wr_id, wc.status, wc.byte_len, ntohl(wc.imm_data)};
  };
  EXPECT_THAT(summary(received[0]), FieldsAre(1, IBV_WC_SUCCESS, 9001, 0x0102'0304));
  EXPECT_THAT(summary(received[1]), FieldsAre(2, IBV_WC_SUCCESS, 96, 2));
  EXPECT_THAT(summary(received[2]), FieldsAre(3, IBV_WC_SUCCESS, 0, 3));
  EXPECT_EQ(received[0].opcode, IBV_WC_RECV_RDMA_WITH_IMM);
  EXPECT_EQ(received[0].wc_flags, IBV_WC_WITH_IMM);
  EXPECT_EQ(received[0].qp_num, number_of(link.to));
  EXPECT_TRUE(b.holds(a, 0, 9001) && b.holds(a, 10'000, 96));
  EXPECT_EQ(completions(a.cq, 2)[1].wr_id, 20'000);
  EXPECT_TRUE(is_empty(a.cq));
}

// It passes attributes that MRC lacks, gives no MRC attribute, and signals one write in 64.
TEST_F(ApiTraffic, ACallerLikeThePublishedBenchmarkWorks) {
  start();
  Host a{0};
  Host b{2};
  b.mr = must(ibv_reg_mr_iova2(b.pd, b.memory.data(), b.memory.size(), b.address(0),
                               Host::kWritable | IBV_ACCESS_RELAXED_ORDERING));
  const auto bring_up = [](mrc_qp* qp, uint32_t psn, Host& peer, mrc_qp* far, uint32_t far_psn) {
    mrc_qp_attr none{};
    ibv_qp_attr attr = towards(peer.gid, number_of(far));
    attr.ah_attr.grh.sgid_index = 3;
    attr.path_mtu = IBV_MTU_1024;
    attr.rq_psn = far_psn;
    attr.sq_psn = psn;
    attr.port_num = 1;
    attr.qp_access_flags = IBV_ACCESS_REMOTE_WRITE;
    attr.timeout = 7;
    attr.retry_cnt = attr.rnr_retry = 14;
    const std::pair<ibv_qp_state, int> steps[] = {
        {IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS},
        {IBV_QPS_RTR, kRtrMask | IBV_QP_RQ_PSN | IBV_QP_PATH_MTU},
        {IBV_QPS_RTS, IBV_QP_SQ_PSN | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT}};
    for (const auto& [state, mask] : steps) {
      attr.qp_state = state;
      must(mrc_modify_qp(qp, &attr, IBV_QP_STATE | mask, &none, 0) == 0);
    }
  };
  mrc_qp* const from = a.make_qp();
  mrc_qp* const to = b.make_qp();
  bring_up(from, 0xABFF'FFC0, b, to, 5);  // Wider than a PSN, and about to wrap.
  bring_up(to, 5, a, from, 0xABFF'FFC0);

  constexpr uint32_t kWrites = 192;
  for (uint32_t posted = 0, done = 0; done < kWrites; done += 64) {
    for (; posted < kWrites && posted < done + 128; ++posted) {
      Write write{a, b, 1100, posted * 1100};
      if (posted % 64 != 63) write.wr.send_flags = 0;
      ASSERT_EQ(write.post(from), 0);
    }
    const ibv_wc wc = completion(a.cq);
    ASSERT_EQ(wc.status, IBV_WC_SUCCESS);
    EXPECT_EQ(wc.wr_id, (done + 63) * 1100);
  }
  EXPECT_TRUE(b.holds(a, 0, kWrites * 1100));
  EXPECT_EQ(counter(0, "tx_data"), 2 * kWrites);
}

// The first is the published guide's: requester attributes at RTR, too.
TEST_F(ApiTraffic, WhicheverLimitsAreGivenTheSenderKeepsWithinTheReceiver) {
  start();
  Host a{0};
  Host b{2};
  constexpr int kRequester = MRC_QP_MPR | MRC_QP_MAX_WIMM;
  constexpr int kResponder = MRC_QP_MPR_DEST | MRC_QP_MAX_WIMM_DEST;
  const Settings cases[] = {{{.mpr = {8, 8}, .wimm = {128, 128}, .timeout = 8, .retry = {7, 25}},
                             kRequester | kResponder | MRC_QP_TIMEOUT | MRC_QP_RETRY_CNT},
                            {{.mpr = {1, 1}, .wimm = {2, 2}}, kResponder},
                            {{.mpr = {16, 16}, .wimm = {512, 512}}, kRequester}};
  for (const Settings& settings : cases) {
    const Link link{a, b, settings};
    const mrc_qp_attr got = attributes_of(link.from);
    EXPECT_THAT(got.mpr, FieldsAre(settings.attr.mpr.mpr, settings.attr.mpr.mpr));
    EXPECT_THAT(got.wimm, FieldsAre(settings.attr.wimm.max_wimm, settings.attr.wimm.max_wimm));
    for (uint32_t i = 0; i < 8; ++i) must(post_receive(link.to, i) == 0);
    for (uint32_t i = 0; i < 8; ++i) must(Write{a, b, 8}.with_immediate(i).post(link.from) == 0);
    EXPECT_EQ(completions(a.cq, 8).back().status, IBV_WC_SUCCESS);
    EXPECT_EQ(ntohl(completions(b.cq, 8).back().imm_data), 7);
  }
}

TEST_F(ApiTraffic, UnderDynamicMprAShrunkenWindowStillCarriesData) {
  start();
  Host a{0};
  Host b{2};
  const Link link{
      a, b, {{.mpr = {0, 8}, .cap = MRC_QP_CAP_DYNAMIC_MPR}, MRC_QP_CAP | MRC_QP_MPR_DEST}};
  EXPECT_ERRNO(move_to(link.to, IBV_QPS_RTS, {{.mpr = {0, 9}}, MRC_QP_MPR_DEST}), EINVAL);
  ASSERT_EQ(move_to(link.to, IBV_QPS_RTS, {{.mpr = {0, 1}}, MRC_QP_MPR_DEST}), 0);
  EXPECT_EQ(attributes_of(link.to).mpr.mpr_dest, 1);
  ASSERT_EQ(Write(a, b, 50'000).post(link.from), 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(b.holds(a, 0, 50'000));
}

// Nothing is acknowledged, so the packets sent are the first window.
TEST_F(ApiTraffic, AHintSharesOutTheFirstWindowAndRetriesRunOut) {
  start(std::string{kSmallFabric} + "transport.congestion_window = '128KiB'\n" + kBlackhole);
  Host a{0};
  Host b{2};
  const auto first_window = [&](mrc_qp_hint_init_attr hints) {
    const uint64_t before = counter(0, "tx_data") - counter(0, "tx_resent");
    const Settings settings{{.timeout = 5, .qp_hint = mrc_create_qp_hint(a.context, &hints)},
                            MRC_QP_TIMEOUT | MRC_QP_RETRY_CNT | MRC_QP_HINT};
    mrc_qp* const qp = a.make_qp();
    connect(qp, b, b.make_qp(), settings);
    must(Write{a, b, Host::kHalf}.post(qp) == 0);
    EXPECT_EQ(completion(a.cq).status, IBV_WC_RETRY_EXC_ERR);
    return static_cast<double>(counter(0, "tx_data") - counter(0, "tx_resent") - before);
  };
  EXPECT_NEAR(first_window({}), 32, 1);
  EXPECT_NEAR(first_window({{2, 2, 1}}), 8, 1);
  EXPECT_NEAR(first_window({{2, 2, 8}}), 4, 1);
}

TEST_F(ApiTraffic, ASolicitedWaitSleepsThroughOtherCompletions) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  const auto deliver = [&](unsigned flags) {
    Write write{a, b, 8};
    write.wr.send_flags |= flags;
    must(post_receive(link.to, 0) == 0 && write.with_immediate(0).post(link.from) == 0);
    EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  };
  ASSERT_EQ(mrc_req_notify_cq(b.cq, 1), 0);
  deliver(0);
  completion(b.cq);
  EXPECT_FALSE(readable(b.channel_fd(), 20));
  deliver(IBV_SEND_SOLICITED);
  mrc_ack_cq_events(b.next_fired(), 1);
  completion(b.cq);

  // A narrower request does not undo a wider one.
  ASSERT_EQ(mrc_req_notify_cq(b.cq, 0), 0);
  ASSERT_EQ(mrc_req_notify_cq(b.cq, 1), 0);
  deliver(0);
  mrc_ack_cq_events(b.next_fired(), 1);
  EXPECT_FALSE(readable(b.channel_fd()));
}

TEST_F(ApiTraffic, APartlyDrainedCqFiresAgainAndAnEmptyOneDoesNot) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  for (int i = 0; i < 3; ++i) must(Write{a, b, 8}.post(link.from) == 0);
  for (int i = 0; i < 3; ++i) {
    ASSERT_EQ(mrc_req_notify_cq(a.cq, 0), 0);
    EXPECT_EQ(a.next_fired(), a.cq);
    ibv_wc wc{};
    EXPECT_EQ(mrc_poll_cq(a.cq, 1, &wc), 1);
  }
  mrc_ack_cq_events(a.cq, 3);
  ASSERT_EQ(mrc_req_notify_cq(a.cq, 0), 0);
  EXPECT_FALSE(readable(a.channel_fd(), 20));

  // An event that nobody took goes with its CQ.
  must(Write{a, b, 8}.post(link.from) == 0);
  ASSERT_TRUE(becomes_readable(a.channel_fd()));
  EXPECT_EQ(mrc_destroy_qp(link.from), 0);
  EXPECT_EQ(mrc_destroy_cq(a.cq), 0);
  EXPECT_FALSE(readable(a.channel_fd()));
}

TEST_F(ApiTraffic, ABadKeyFailsBothEndsAndResetMendsThem) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  ASSERT_EQ(post_receive(link.to, 9), 0);
  Write bad{a, b, 8};
  bad.wr.wr.rdma.rkey ^= 1U << 31;
  ASSERT_EQ(bad.post(link.from), 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_REM_ACCESS_ERR);
  mrc_async_event event = b.next_event();
  EXPECT_EQ(event.event_type, IBV_EVENT_QP_ACCESS_ERR);
  EXPECT_EQ(event.element.qp, link.to);
  mrc_ack_async_event(&event);
  EXPECT_EQ(completion(b.cq).status, IBV_WC_WR_FLUSH_ERR);
  ASSERT_EQ(Write(a, b, 8).post(link.from), 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_WR_FLUSH_ERR);

  for (mrc_qp* qp : {link.from, link.to}) {
    EXPECT_EQ(state_of(qp), IBV_QPS_ERR);
    ASSERT_EQ(move_to(qp, IBV_QPS_RESET), 0);
  }
  connect(link.from, b, link.to);
  connect(link.to, a, link.from);
  ASSERT_EQ(Write(a, b, 8).post(link.from), 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_FALSE(readable(a.async_fd()));
  EXPECT_EQ(mrc_destroy_qp(link.to), 0);
}

TEST_F(ApiTraffic, AnOverrunFailsTheCqAndItsQpsAlone) {
  start();
  Host a{0};
  Host b{2};
  mrc_cq* const small = a.make_cq(1);
  const Link doomed{a, b, {}, small};
  const Link sound{a, b};
  for (int i = 0; i < 16; ++i) must(Write{a, b, 8}.post(doomed.from) == 0);

  std::vector<std::pair<ibv_event_type, void*>> events;
  for (int i = 0; i < 2; ++i) {
    mrc_async_event event = a.next_event();
    events.emplace_back(event.event_type, event.element.cq);
    mrc_ack_async_event(&event);
  }
  EXPECT_THAT(events, testing::UnorderedElementsAre(FieldsAre(IBV_EVENT_CQ_ERR, small),
                                                    FieldsAre(IBV_EVENT_QP_FATAL, doomed.from)));
  ibv_wc kept[16];
  EXPECT_GE(mrc_poll_cq(small, 16, kept), 1);
  EXPECT_FAILS(mrc_poll_cq(small, 16, kept), -1, EOVERFLOW);
  EXPECT_EQ(state_of(doomed.from), IBV_QPS_ERR);
  EXPECT_EQ(mrc_destroy_qp(doomed.from), 0);
  EXPECT_EQ(mrc_destroy_cq(small), 0);

  ASSERT_EQ(Write(a, b, 8).post(sound.from), 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
}

TEST_F(ApiTraffic, VerbsQpsHaveChannelsAndEventsToo) {
  start();
  Host a{0};
  Host b{2};
  ibv_comp_channel* const channel = must(ibv_create_comp_channel(b.verbs));
  ibv_cq* const cq = must(ibv_create_cq(b.verbs, 4, &b, channel, 0));
  ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .cap = {1, 1}, .qp_type = IBV_QPT_RC};
  ibv_qp* const qp = must(ibv_create_qp(b.pd, &init));
  mrc_qp* const from = a.make_qp();
  bring_to(qp, IBV_QPS_RTR, verbs_towards(a.gid, number_of(from)));
  connect(from, towards(b.gid, qp->qp_num));
  ibv_recv_wr receive{.wr_id = 5};
  ASSERT_EQ(ibv_post_recv(qp, &receive, nullptr), 0);
  ASSERT_EQ(ibv_req_notify_cq(cq, 0), 0);
  ASSERT_EQ(Write(a, b, 8).with_immediate(1).post(from), 0);

  ibv_cq* fired = nullptr;
  void* cq_context = nullptr;
  ASSERT_TRUE(becomes_readable(channel->fd));
  ASSERT_EQ(ibv_get_cq_event(channel, &fired, &cq_context), 0);
  EXPECT_EQ(cq_context, &b);
  ibv_ack_cq_events(fired, 1);
  ibv_wc wc{};
  ASSERT_EQ(ibv_poll_cq(cq, 1, &wc), 1);
  EXPECT_EQ(wc.wr_id, 5);

  ASSERT_EQ(Write(a, b, 8).with_immediate(2).post(from), 0);  // There is no receive for it.
  ibv_async_event event{};
  ASSERT_TRUE(becomes_readable(b.verbs->async_fd));
  ASSERT_EQ(ibv_get_async_event(b.verbs, &event), 0);
  EXPECT_EQ(event.element.qp, qp);
  ibv_ack_async_event(&event);
  ibv_qp_attr attr{};
  ASSERT_EQ(ibv_query_qp(qp, &attr, IBV_QP_STATE, &init), 0);
  EXPECT_EQ(qp->state, IBV_QPS_ERR);
  EXPECT_EQ(ibv_destroy_qp(qp) + ibv_destroy_cq(cq) + ibv_destroy_comp_channel(channel), 0);
}

TEST_F(ApiTraffic, ALinkThatFailsIsReportedAndSimulatedTimeMoves) {
  start(std::string{kTinyNics} + "[fault]\nkind = 'down'\nhost = 0\nplane = 1\nat = '1ms'\n");
  Host a{0};
  Host b{2};
  const Link link{a, b};
  uint64_t now = 0;
  while (now < 1'100'000) {
    must(Write{a, b, 16'384}.post(link.from) == 0);
    ASSERT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
    const uint64_t before = now;
    ASSERT_EQ(mrc_ext_simulated_time(a.verbs, &now), 0);
    ASSERT_GT(now - before, 16'384 * 8 / 2);  // Two ports of 1 Gb/s.
  }
  const mrc_async_event event = a.next_event();
  EXPECT_EQ(event.event_type, IBV_EVENT_PORT_ERR);
  EXPECT_EQ(event.element.port_num, 2);
  ibv_port_attr port{};
  ASSERT_EQ(ibv_query_port(a.verbs, 2, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_DOWN);

  SocketDevice controller{socket(), 2};
  Nic{controller}.disable_port(0);
  ASSERT_EQ(ibv_query_port(b.verbs, 1, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_DOWN);
  ASSERT_EQ(ibv_query_port(b.verbs, 2, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
}

TEST_F(ApiTraffic, ADeadServerIsFatalAndFlushesEverything) {
  start(std::string{kSmallFabric} + kBlackhole);
  Host a{0};
  Host b{2};
  const Link link{a, b};
  Write unsignalled{a, b, 8, 1};
  unsignalled.wr.send_flags = 0;
  must(unsignalled.post(link.from) == 0 && post_receive(link.from, 2) == 0);
  ASSERT_EQ(mrc_req_notify_cq(a.cq, 1), 0);
  server().end(SIGKILL);
  ASSERT_EQ(Write(a, b, 8, 3).post(link.from), 0);

  mrc_async_event event = a.next_event();
  EXPECT_EQ(event.event_type, IBV_EVENT_DEVICE_FATAL);
  EXPECT_FAILS(mrc_get_async_event(a.context, &event), -1, EIO);
  ibv_async_event verbs_event{};
  ASSERT_EQ(ibv_get_async_event(b.verbs, &verbs_event), 0);
  EXPECT_EQ(verbs_event.event_type, IBV_EVENT_DEVICE_FATAL);
  mrc_cq* fired = a.next_fired();
  mrc_ack_cq_events(fired, 1);
  EXPECT_EQ(mrc_req_notify_cq(a.cq, 0), 0);
  EXPECT_FAILS(mrc_get_cq_event(a.channel, &fired, nullptr), -1, EIO);

  ASSERT_EQ(Write(a, b, 8, 4).post(link.from), 0);
  std::vector<uint64_t> flushed;
  for (const ibv_wc& wc : completions(a.cq, 4)) {
    if (wc.status == IBV_WC_WR_FLUSH_ERR) flushed.push_back(wc.wr_id);
  }
  EXPECT_THAT(flushed, testing::ElementsAre(1, 3, 4, 2));
  EXPECT_TRUE(is_empty(a.cq));
  EXPECT_EQ(state_of(link.from), IBV_QPS_ERR);
  EXPECT_ERRNO(move_to(link.from, IBV_QPS_RESET), EIO);
  EXPECT_FAILS(ibv_alloc_pd(a.verbs), nullptr, EIO);
  EXPECT_FAILS(mrc_create_context(a.verbs, nullptr), nullptr, EIO);
  EXPECT_EQ(mrc_destroy_qp(link.from) + mrc_destroy_cq(a.cq) + ibv_dereg_mr(a.mr), 0);
}

TEST_F(ApiTraffic, TeardownUnderTrafficWorksInAnyOrder) {
  start();
  Host peer{2};
  std::mt19937 random{1};
  for (int round = 0; round < 12; ++round) {
    Host host{0};
    const Link link{host, peer};
    for (uint32_t i = 0; i < 4; ++i) {
      must(Write{host, peer, 32'768, i * 32'768}.post(link.from) == 0);
      must(Write{peer, host, 32'768, i * 32'768}.post(link.to) == 0);
    }
    must(mrc_req_notify_cq(host.cq, 0) == 0);

    // A step whose object went with its context has nothing to do.
    const auto close = [&] { return ibv_close_device(std::exchange(host.verbs, nullptr)); };
    std::vector<std::function<int()>> steps{
        [&] { return host.context != nullptr ? mrc_destroy_qp(link.from) : 0; },
        [&] { return host.context != nullptr ? mrc_destroy_cq(host.cq) : 0; },
        [&] { return host.context != nullptr ? mrc_destroy_comp_channel(host.channel) : 0; },
        [&] { return host.verbs != nullptr ? ibv_dereg_mr(host.mr) : 0; },
        [&] { return host.verbs != nullptr ? ibv_dealloc_pd(host.pd) : 0; },
        [&] { return mrc_destroy_context(std::exchange(host.context, nullptr)); },
        close,
        [&] { return mrc_destroy_qp(link.to); }};
    while (!steps.empty()) {
      const size_t choice = random() % steps.size();
      const int result = steps[choice]();
      ASSERT_TRUE(result == 0 || result == EBUSY) << result;
      if (result == 0) steps.erase(steps.begin() + static_cast<int>(choice));
    }
  }
  Host host{0};
  ASSERT_EQ(Write(host, peer, 8).post(Link{host, peer}.from), 0);
  EXPECT_EQ(completion(host.cq).status, IBV_WC_SUCCESS);
}

// This NIC has room for 16 QPs, so anything left on it would soon show.
TEST_F(ApiTraffic, AThousandRoundsLeaveNothingBehind) {
  start(std::string{kTinyNics} + "host.dma_latency = '20ns'\n");
  Host host{0};
  const auto round = [&](bool connects) {
    ibv_pd* const pd = must(ibv_alloc_pd(host.verbs));
    ibv_mr* const mr = must(ibv_reg_mr(pd, host.memory.data(), 64, 0));
    mrc_context* const context = must(mrc_create_context(host.verbs, nullptr));
    mrc_comp_channel* channel = nullptr;
    must(mrc_create_comp_channel(context, &channel) == 0);
    mrc_cq* const cq = must(mrc_create_cq(context, 1, nullptr, channel, 0));
    mrc_qp_init_attr request{.send_cq = cq, .recv_cq = cq, .pd = pd};
    mrc_qp* const qp = must(mrc_create_qp(context, &request));
    mrc_qp_hint_init_attr hints{};
    mrc_qp_hint* const hint = must(mrc_create_qp_hint(context, &hints));
    if (connects) connect(qp, host, qp, {{.qp_hint = hint}, MRC_QP_HINT});
    must(mrc_destroy_context(context) == 0 && ibv_dereg_mr(mr) == 0 && ibv_dealloc_pd(pd) == 0);
  };
  const auto descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator{"/proc/self/fd"});
  };
  round(true);
  const auto descriptors_before = descriptors();
  const size_t bytes_before = __sanitizer_get_current_allocated_bytes();
  for (int count = 0; count < 1000; ++count) round(count % 10 == 0);  // Connecting is slow.
  EXPECT_LT(__sanitizer_get_current_allocated_bytes(), bytes_before + 1000);
  EXPECT_EQ(descriptors(), descriptors_before);
}

}  // namespace
}  // namespace mrc::test
