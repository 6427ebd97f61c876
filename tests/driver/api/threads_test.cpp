// Calls from several threads at once. These run under both sanitizers.
#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "tests/driver/api/controller_api.hpp"
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

using namespace std::chrono_literals;
using ApiThreads = Api;
using ControllerThreads = ControllerApi;

template <typename Body>
auto in_thread(Body body) {
  return std::async(std::launch::async, body);
}

TEST_F(ApiThreads, APollDoesNotWaitForAnotherThreadsCommand) {
  start();
  const Host a{0};
  server().signal(SIGSTOP);
  auto command = in_thread([&] { return ibv_alloc_pd(a.verbs); });
  auto polls = in_thread([&] {
    // For long enough that the command, which cannot end, has begun.
    ibv_wc wc{};
    for (int round = 0; round < 50; ++round) {
      must(mrc_poll_cq(a.cq, 1, &wc) == 0);
      std::this_thread::sleep_for(2ms);
    }
  });
  EXPECT_EQ(polls.wait_for(1min), std::future_status::ready);
  EXPECT_EQ(command.wait_for(0ms), std::future_status::timeout);
  server().signal(SIGCONT);
  EXPECT_NE(command.get(), nullptr);
}

TEST_F(ApiThreads, PostersPollersAndMakersShareOneContext) {
  constexpr uint32_t kEach = 40;
  constexpr uint32_t kBytes = 64;
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  std::atomic<uint32_t> completed = 0;

  const auto post = [&](uint32_t first) {
    for (uint32_t i = first; i < first + kEach; ++i) {
      must(Write{a, b, kBytes, i * kBytes}.post(link.from) == 0);
    }
  };
  const auto take = [&] {
    std::set<uint64_t> ids;
    must(sim::eventually([&] {
      for (ibv_wc wc{}; mrc_poll_cq(a.cq, 1, &wc) == 1; ++completed) {
        if (wc.status == IBV_WC_SUCCESS) ids.insert(wc.wr_id);
      }
      return completed == 3 * kEach;
    }));
    return ids;
  };
  const auto make = [&] {
    for (int round = 0; round < 5; ++round) {
      mrc_cq* const cq = a.make_cq(4);
      const Link own{a, b, {}, cq};
      must(mrc_req_notify_cq(cq, 0) == 0 && Write{a, b, 8, 100'000}.post(own.from) == 0);
      mrc_ack_cq_events(a.next_fired(), 1);
      EXPECT_EQ(completion(cq).status, IBV_WC_SUCCESS);
      EXPECT_EQ(state_of(link.from), IBV_QPS_RTS);
      must(mrc_destroy_qp(own.from) == 0 && mrc_destroy_cq(cq) == 0);
    }
  };
  std::future<void> workers[] = {in_thread(make), in_thread([&] { post(0); }),
                                 in_thread([&] { post(kEach); }),
                                 in_thread([&] { post(2 * kEach); })};
  auto other_poller = in_thread(take);
  std::set<uint64_t> ids = take();
  ids.merge(other_poller.get());
  for (auto& worker : workers) worker.get();
  EXPECT_EQ(ids.size(), 3 * kEach);
  EXPECT_TRUE(b.holds(a, 0, 3 * kEach * kBytes));
}

TEST_F(ApiThreads, DestroyingWaitsForAcknowledgementsAndHoldsNobodyUp) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  Write bad{a, b, 8};
  bad.wr.wr.rdma.remote_addr = 0;
  must(mrc_req_notify_cq(a.cq, 0) == 0 && bad.post(link.from) == 0);

  mrc_cq* const fired = a.next_fired();
  ASSERT_EQ(mrc_destroy_qp(link.from), 0);
  auto cq_destroyed = in_thread([&] { return mrc_destroy_cq(a.cq); });
  mrc_async_event event = b.next_event();
  auto qp_destroyed = in_thread([&] { return mrc_destroy_qp(link.to); });

  EXPECT_EQ(cq_destroyed.wait_for(30ms), std::future_status::timeout);
  EXPECT_EQ(qp_destroyed.wait_for(0ms), std::future_status::timeout);
  ibv_wc wc{};
  EXPECT_EQ(mrc_poll_cq(fired, 1, &wc), 0);
  EXPECT_EQ(mrc_destroy_cq(a.make_cq(1)), 0);
  mrc_ack_cq_events(fired, 1);
  mrc_ack_async_event(&event);
  EXPECT_EQ(cq_destroyed.get() + qp_destroyed.get(), 0);
}

TEST_F(ApiThreads, DestroyingACqWaitsForTheLastOfItsAcknowledgements) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  mrc_ack_cq_events(a.cq, 5);  // These are of no event, and must not count for later ones.
  must(Write{a, b, 8}.post(link.from) == 0);
  for (int i = 0; i < 2; ++i) must(mrc_req_notify_cq(a.cq, 0) == 0 && a.next_fired() == a.cq);
  must(mrc_destroy_qp(link.from) == 0);

  auto destroyed = in_thread([&] { return mrc_destroy_cq(a.cq); });
  mrc_ack_cq_events(a.cq, 1);
  EXPECT_EQ(destroyed.wait_for(50ms), std::future_status::timeout);
  EXPECT_EQ(mrc_req_notify_cq(a.cq, 0), 0);
  mrc_ack_cq_events(a.cq, 1);
  EXPECT_EQ(destroyed.get(), 0);
  EXPECT_FALSE(readable(a.channel_fd()));
}

TEST_F(ApiThreads, EverySleeperWakesWhenTheServerDies) {
  start(std::string{kSmallFabric} + kBlackhole);
  Host a{0};
  Host b{2};
  const Link link{a, b};
  auto on_channel = in_thread([&] {
    mrc_cq* fired = nullptr;
    return mrc_get_cq_event(a.channel, &fired, nullptr) == -1 ? errno : 0;
  });
  auto on_events = in_thread([&] {
    mrc_async_event event{};
    must(mrc_get_async_event(a.context, &event) == 0);
    return event.event_type;
  });
  must(Write{a, b, 8}.post(link.from) == 0);
  auto polling = in_thread([&] { return completion(a.cq).status; });
  auto commanding = in_thread([&] {
    while (ibv_pd* pd = ibv_alloc_pd(a.verbs)) must(ibv_dealloc_pd(pd) == 0);
    return errno;
  });
  EXPECT_EQ(on_channel.wait_for(30ms), std::future_status::timeout);
  server().end(SIGKILL);
  EXPECT_EQ(on_channel.get(), EIO);
  EXPECT_EQ(on_events.get(), IBV_EVENT_DEVICE_FATAL);
  EXPECT_EQ(polling.get(), IBV_WC_WR_FLUSH_ERR);
  EXPECT_EQ(commanding.get(), EIO);
}

TEST_F(ControllerThreads, DenialsProbesAndEventsRunBesideTraffic) {
  constexpr uint16_t kRounds = 6;
  constexpr uint32_t kBytes = 16 * 1024;
  open(std::string{kFourSpines} + "[[fault]]\nspine = 1\n");
  make_profile();
  mrc_cq* const events = must(mrc_ctl_create_ev_event_cq(context_, 64, nullptr, nullptr, 0));
  const Host peer{1};
  mrc_qp* const qp = own_->make_qp();
  mrc_qp* const peer_qp = peer.make_qp();
  connect(qp, peer, peer_qp, with_profile());
  connect(peer_qp, *own_, qp);

  const auto deny_and_allow = [&] {
    for (int round = 0; round < kRounds; ++round) {
      for (const mrc_ctl_ev_state state : {MRC_CTL_EV_DENIED, MRC_CTL_EV_GOOD}) {
        must(operate(MRC_CTL_EV_OP_MODIFY_EV_STATE, {{.ev = by_spine(3), .state = state}}) == 0);
        EXPECT_EQ(states()[3], state);
      }
    }
  };
  const auto probe = [&](uint16_t first_id) {
    for (uint16_t id = first_id; id < first_id + kRounds; ++id) {
      mrc_ctl_ep_req request{id, own_->gid, peer.gid, MRC_CTL_EV_FMT_MODE_STEV, by_spine(0)};
      mrc_ctl_ep_rsp reply{};
      int count = 0;
      EXPECT_EQ(mrc_ctl_ep_batch_send_wait(context_, 48, MRC_CTL_EP_OP_EV_PROBE, &request, 1,
                                           1'000'000, &reply, &count),
                0);
      EXPECT_EQ(reply.req_id, id);
    }
  };
  auto failed = in_thread([&] {
    mrc_ctl_ev_event event{};
    must(sim::eventually([&] {
      return mrc_ctl_poll_ev_event(events, 1, &event) == 1 && event.state == MRC_CTL_EV_ASSUMED_BAD;
    }));
    return event.ev.val[3];
  });
  std::future<void> workers[] = {in_thread(deny_and_allow), in_thread([&] { probe(100); }),
                                 in_thread([&] { probe(200); })};
  do {
    must(Write{*own_, peer, kBytes}.post(qp) == 0);
    EXPECT_EQ(completion(own_->cq).status, IBV_WC_SUCCESS);
  } while (failed.wait_for(0ms) != std::future_status::ready);
  for (auto& worker : workers) worker.get();
  EXPECT_EQ(failed.get(), 1);
  EXPECT_TRUE(peer.holds(*own_, 0, kBytes));
}

}  // namespace
}  // namespace mrc::test
