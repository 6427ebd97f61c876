// What the child of a fork may do with the objects that it inherits, and that its parent is safe.
#include <sys/socket.h>

#include <array>
#include <thread>

#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class ApiFork : public Api {
 protected:
  /// Its failed expectations are printed, and fail the test.
  static void in_child(const std::function<void()>& body) {
    sim::Process child{[&] {
      body();
      std::fflush(stdout);
      return HasFailure() ? 1 : 0;
    }};
    EXPECT_EQ(child.wait(), 0);
  }
};

TEST_F(ApiFork, AChildThatClosesEverythingLeavesItsParentsDataAndEventsAlone) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  must(mrc_req_notify_cq(a.cq, 0) == 0);
  in_child([&] {
    EXPECT_EQ(mrc_destroy_qp(link.from), 0);
    EXPECT_EQ(mrc_destroy_cq(a.cq), 0);
    EXPECT_EQ(mrc_destroy_comp_channel(a.channel), 0);
    EXPECT_EQ(ibv_dereg_mr(a.mr), 0);
    EXPECT_EQ(ibv_dealloc_pd(a.pd), 0);
    for (const Host* host : {&a, &b}) {
      EXPECT_EQ(mrc_destroy_context(host->context), 0);
      EXPECT_EQ(ibv_close_device(host->verbs), 0);
    }
  });
  for (const int fd : {a.channel_fd(), a.async_fd(), a.verbs->async_fd, b.async_fd()}) {
    EXPECT_FALSE(readable(fd));
  }
  ASSERT_EQ(Write(a, b, 5000).post(link.from), 0);
  mrc_ack_cq_events(a.next_fired(), 1);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(b.holds(a, 0, 5000));
  must(Write{a, b, 8}.with_immediate(1).post(link.from) == 0);  // There is no receive for it.
  mrc_async_event event = b.next_event();
  EXPECT_EQ(event.element.qp, link.to);
  mrc_ack_async_event(&event);
}

TEST_F(ApiFork, AChildCanNeitherPostNorTakeWhatWaitsForItsParent) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  must(mrc_req_notify_cq(a.cq, 0) == 0 && Write{a, b, 8}.post(link.from) == 0);
  ASSERT_TRUE(becomes_readable(a.channel_fd()));
  in_child([&] {
    Write write{a, b, 8, 100};
    ibv_wc wc{};
    mrc_cq* fired = nullptr;
    ibv_async_event event{};
    EXPECT_ERRNO(write.post(link.from), EACCES);
    EXPECT_EQ(write.refused, &write.wr);
    EXPECT_ERRNO(post_receive(link.to, 1), EACCES);
    EXPECT_ERRNO(move_to(link.from, IBV_QPS_ERR), EACCES);
    EXPECT_ERRNO(mrc_req_notify_cq(a.cq, 0), EACCES);
    EXPECT_FAILS(mrc_poll_cq(a.cq, 1, &wc), -1, EACCES);
    EXPECT_FAILS(mrc_get_cq_event(a.channel, &fired, nullptr), -1, EACCES);
    EXPECT_FAILS(ibv_get_async_event(a.verbs, &event), -1, EACCES);
    EXPECT_FAILS(ibv_alloc_pd(a.verbs), nullptr, EACCES);
    EXPECT_FAILS(mrc_create_context(a.verbs, nullptr), nullptr, EACCES);
  });
  ASSERT_TRUE(readable(a.channel_fd()));
  mrc_ack_cq_events(a.next_fired(), 1);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_EQ(state_of(link.from), IBV_QPS_RTS);
  EXPECT_FALSE(b.holds(a, 100, 8));
}

TEST_F(ApiFork, AChildWaitsForNoLockThatAnotherThreadHeld) {
  start();
  Host host{0};
  mrc_qp* const qp = host.make_qp();
  // It holds the lock while it waits for the server, which is nearly all the time.
  const std::jthread busy{[&](const std::stop_token& stop) {
    ibv_port_attr port{};
    while (!stop.stop_requested()) ibv_query_port(host.verbs, 1, &port);
  }};
  for (int round = 0; round < 5; ++round) {
    sim::Process child{[&] { return mrc_destroy_qp(qp) + ibv_close_device(host.verbs); }};
    EXPECT_EQ(child.wait(), 0);
  }
}

TEST_F(ApiFork, AChildsOwnDeviceWritesIntoItsParentsMemoryAndNotItsCopy) {
  start();
  Host parent{2};
  mrc_qp* const to = parent.make_qp();
  const uint32_t qpn = number_of(to);
  std::array<int, 2> ends{};
  must(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()) == 0);
  sim::Process child{[&] {
    Host own{0};
    mrc_qp* const from = own.make_qp();
    ibv_qp_attr attr = towards(own.gid, number_of(from));
    must(send(ends[0], &attr, sizeof attr, 0) > 0 && recv(ends[0], &attr, 1, 0) == 1);
    attr = towards(parent.gid, qpn);
    must(move_to(from, IBV_QPS_INIT) == 0 && mrc_modify_qp(from, &attr, kRtrMask, nullptr, 0) == 0);
    must(move_to(from, IBV_QPS_RTS) == 0 && Write{own, parent, 100}.post(from) == 0);
    return completion(own.cq).status == IBV_WC_SUCCESS && !parent.holds(own, 0, 100) ? 0 : 1;
  }};
  ibv_qp_attr attr{};
  must(becomes_readable(ends[1]) && recv(ends[1], &attr, sizeof attr, 0) == sizeof attr);
  must(move_to(to, IBV_QPS_INIT) == 0 && mrc_modify_qp(to, &attr, kRtrMask, nullptr, 0) == 0);
  must(send(ends[1], &attr, 1, 0) == 1);
  EXPECT_EQ(child.wait(), 0);
  EXPECT_TRUE(parent.holds(Host{0}, 0, 100));
  for (const int end : ends) close(end);
}

}  // namespace
}  // namespace mrc::test
