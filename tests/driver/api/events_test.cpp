// Which event each fault raises, for programs of the OCP API and of verbs alike.
#include <fcntl.h>

#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

using testing::FieldsAre;
using testing::UnorderedElementsAre;
using ApiEvents = Api;

ibv_async_event acknowledged_verbs_event(const Host& host) {
  ibv_async_event event{};
  must(becomes_readable(host.verbs->async_fd) && ibv_get_async_event(host.verbs, &event) == 0);
  ibv_ack_async_event(&event);
  return event;
}

mrc_async_event acknowledged_event(const Host& host) {
  mrc_async_event event = host.next_event();
  mrc_ack_async_event(&event);
  return event;
}

/// An MRC QP on `a` that can write to a verbs QP on `b`, whose CQ has one entry and no channel.
struct VerbsLink {
  VerbsLink(const Host& a, const Host& b, ibv_mtu mtu_at_b = IBV_MTU_4096)
      : from{a.make_qp()}, cq{must(ibv_create_cq(b.verbs, 1, nullptr, nullptr, 0))} {
    ibv_qp_init_attr init{.send_cq = cq, .recv_cq = cq, .cap = {1, 16}, .qp_type = IBV_QPT_RC};
    to = must(ibv_create_qp(b.pd, &init));
    ibv_qp_attr attr = verbs_towards(a.gid, number_of(from));
    attr.path_mtu = mtu_at_b;
    bring_to(to, IBV_QPS_RTR, attr);
    attr = towards(b.gid, to->qp_num);
    must(move_to(from, IBV_QPS_INIT) == 0 && mrc_modify_qp(from, &attr, kRtrMask, nullptr, 0) == 0);
    must(move_to(from, IBV_QPS_RTS) == 0);
  }

  mrc_qp* from;
  ibv_cq* cq;
  ibv_qp* to = nullptr;
};

// In these tests a destruction would wait for ever if an acknowledgement had not counted.

TEST_F(ApiEvents, APacketAboveTheMtuIsARequestErrorOfAnMrcQp) {
  start();
  Host a{0};
  Host b{2};
  mrc_qp* const from = a.make_qp();
  mrc_qp* const to = b.make_qp();
  ibv_qp_attr small{.qp_state = IBV_QPS_INIT, .path_mtu = IBV_MTU_256};
  must(mrc_modify_qp(to, &small, IBV_QP_STATE | IBV_QP_PATH_MTU, nullptr, 0) == 0);
  connect(from, b, to);
  connect(to, a, from);
  must(Write{a, b, 300}.post(from) == 0);

  EXPECT_EQ(completion(a.cq).status, IBV_WC_REM_INV_REQ_ERR);
  const mrc_async_event event = acknowledged_event(b);
  EXPECT_EQ(event.event_type, IBV_EVENT_QP_REQ_ERR);
  EXPECT_EQ(event.element.qp, to);
  EXPECT_EQ(mrc_destroy_qp(to), 0);
}

TEST_F(ApiEvents, AVerbsQpTellsABadRequestFromABadAddress) {
  start();
  Host a{0};
  Host b{2};
  const auto event_for = [&](Write write) {
    const VerbsLink link{a, b, IBV_MTU_256};
    must(write.post(link.from) == 0);
    const ibv_async_event event = acknowledged_verbs_event(b);
    EXPECT_EQ(event.element.qp, link.to);
    EXPECT_EQ(ibv_destroy_qp(link.to), 0);
    return event.event_type;
  };
  EXPECT_EQ(event_for({a, b, 300}), IBV_EVENT_QP_REQ_ERR);
  EXPECT_EQ(event_for({a, b, 8, Host::kHalf - 4}), IBV_EVENT_QP_ACCESS_ERR);
  EXPECT_FALSE(readable(b.async_fd()));
}

TEST_F(ApiEvents, AVerbsCqThatOverrunsFailsItsQpButNotOneInReset) {
  start();
  Host a{0};
  Host b{2};
  const VerbsLink link{a, b};
  ibv_qp_init_attr init{.send_cq = link.cq, .recv_cq = link.cq, .qp_type = IBV_QPT_RC};
  ibv_qp* const idle = must(ibv_create_qp(b.pd, &init));
  for (uint32_t i = 0; i < 16; ++i) {
    ibv_recv_wr receive{};
    must(ibv_post_recv(link.to, &receive, nullptr) == 0);
  }
  for (uint32_t i = 0; i < 16; ++i) must(Write{a, b, 8}.with_immediate(i).post(link.from) == 0);

  std::vector<std::pair<ibv_event_type, void*>> events;
  for (int i = 0; i < 2; ++i) {
    const ibv_async_event event = acknowledged_verbs_event(b);
    events.emplace_back(event.event_type, event.element.cq);
  }
  EXPECT_THAT(events, UnorderedElementsAre(FieldsAre(IBV_EVENT_CQ_ERR, link.cq),
                                           FieldsAre(IBV_EVENT_QP_FATAL, link.to)));
  ASSERT_EQ(ibv_destroy_qp(link.to), 0);
  ibv_qp_attr attr{};
  ASSERT_EQ(ibv_query_qp(idle, &attr, IBV_QP_STATE, nullptr), 0);
  EXPECT_EQ(attr.qp_state, IBV_QPS_RESET);
  EXPECT_FALSE(readable(b.verbs->async_fd));
  ASSERT_EQ(ibv_destroy_qp(idle), 0);
  EXPECT_EQ(ibv_destroy_cq(link.cq), 0);
}

TEST_F(ApiEvents, BothContextsHearOfALinkThatComesBack) {
  start(std::string{kTinyNics} +
        "[fault]\nkind = 'down'\nhost = 0\nplane = 1\nat = '900us'\nuntil = '1ms'\n");
  Host a{0};
  Host b{2};
  const Link link{a, b};
  for (uint64_t now = 0; now < 1'100'000; must(mrc_ext_simulated_time(a.verbs, &now) == 0)) {
    must(Write{a, b, 16'384}.post(link.from) == 0 && completion(a.cq).status == IBV_WC_SUCCESS);
  }
  for (const ibv_event_type type : {IBV_EVENT_PORT_ERR, IBV_EVENT_PORT_ACTIVE}) {
    const mrc_async_event event = acknowledged_event(a);
    const ibv_async_event verbs_event = acknowledged_verbs_event(a);
    EXPECT_EQ(std::pair(event.event_type, event.element.port_num), std::pair(type, 2));
    EXPECT_EQ(std::pair(verbs_event.event_type, verbs_event.element.port_num), std::pair(type, 2));
  }
  ibv_port_attr port{};
  ASSERT_EQ(ibv_query_port(a.verbs, 2, &port), 0);
  EXPECT_EQ(port.state, IBV_PORT_ACTIVE);
}

TEST_F(ApiEvents, ASecondRequestWidensASolicitedWait) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b};
  ASSERT_EQ(mrc_req_notify_cq(a.cq, 1), 0);
  ASSERT_EQ(mrc_req_notify_cq(a.cq, 0), 0);
  must(Write{a, b, 8}.post(link.from) == 0);
  EXPECT_EQ(a.next_fired(), a.cq);
}

TEST_F(ApiEvents, AFailedWaitLeavesTheCallersCqAlone) {
  start();
  const Host host{0};
  ibv_comp_channel* const channel = must(ibv_create_comp_channel(host.verbs));
  ibv_cq* const cq = must(ibv_create_cq(host.verbs, 1, nullptr, channel, 0));
  fcntl(channel->fd, F_SETFL, O_NONBLOCK);
  ibv_cq* fired = cq;
  EXPECT_FAILS(ibv_get_cq_event(channel, &fired, nullptr), -1, EAGAIN);
  EXPECT_EQ(fired, cq);
}

TEST_F(ApiEvents, ADeadServerSparesAQpInResetAndACqWithoutAChannel) {
  start();
  Host host{0};
  mrc_cq* const cq = must(mrc_create_cq(host.context, 1, nullptr, nullptr, 0));
  mrc_qp* const qp = host.make_qp(cq);
  must(mrc_req_notify_cq(cq, 0) == 0);
  server().end(SIGKILL);
  EXPECT_EQ(acknowledged_event(host).event_type, IBV_EVENT_DEVICE_FATAL);
  EXPECT_EQ(state_of(qp), IBV_QPS_RESET);
  mrc_ack_cq_events(cq, 1);
  EXPECT_EQ(mrc_destroy_qp(qp), 0);
  EXPECT_EQ(mrc_destroy_cq(cq), 0);
}

}  // namespace
}  // namespace mrc::test
