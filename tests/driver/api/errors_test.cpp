// The errno of a NIC that is full or refuses, and the words that MRC_DEBUG adds.
#include <fcntl.h>

#include <list>
#include <new>
#include <system_error>

#include "driver/api/guard.hpp"
#include "mrc/congestion.hpp"
#include "mrc/nic.hpp"
#include "mrc/socket_device.hpp"
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

using namespace std::chrono_literals;
using ApiErrors = Api;

template <typename Thrown>
int errno_for(const Thrown& error) {
  return api::errno_of([&] { throw error; });
}

// A served NIC gives these only slowly, or never through this library.
TEST(ApiErrno, FollowsTheCauseOfTheFailure) {
  using enum layout::CommandStatus;
  for (const auto& [status, code] : {std::pair{kOutOfDomains, ENOMEM},
                                     {kDenylistFull, ENOMEM},
                                     {kNotPermitted, EPERM},
                                     {kBadOpcode, EOPNOTSUPP},
                                     {kHardwareFault, EIO}}) {
    EXPECT_ERRNO(errno_for(CommandError{"refused", status}), code);
  }
  EXPECT_ERRNO(errno_for(std::system_error{EMFILE, std::generic_category()}), EMFILE);
  EXPECT_ERRNO(errno_for(std::bad_alloc{}), ENOMEM);
}

TEST_F(ApiErrors, ANicOutOfCqsOrKeysHasRoomAgainOnceOneGoes) {
  start(kTinyNics);
  Host host{0};
  ibv_device_attr device{};
  must(ibv_query_device(host.verbs, &device) == 0);

  const auto make_cq = [&] { return mrc_create_cq(host.context, 1, nullptr, nullptr, 0); };
  for (int count = 1; count < device.max_cq; ++count) must(make_cq());
  EXPECT_FAILS(make_cq(), nullptr, ENOMEM);
  must(mrc_destroy_cq(host.cq) == 0);
  EXPECT_NE(make_cq(), nullptr);

  const auto make_key = [&] { return ibv_reg_mr_iova2(host.pd, host.memory.data(), 1, 0, 0); };
  for (int count = 1; count < device.max_mr; ++count) must(make_key());
  EXPECT_FAILS(make_key(), nullptr, ENOMEM);
  must(ibv_dereg_mr(host.mr) == 0);
  EXPECT_NE(make_key(), nullptr);
}

TEST_F(ApiErrors, ANicOutOfRoomForImmediatesStillConnectsAQpThatTakesNone) {
  start(kTinyNics);
  Host host{0};
  mrc_qp* const greedy = host.make_qp();
  connect(greedy, host, greedy, {{.wimm = {0, 512}}, MRC_QP_MAX_WIMM_DEST});
  mrc_qp* const qp = host.make_qp();
  must(move_to(qp, IBV_QPS_INIT) == 0);
  ibv_qp_attr attr = towards(host.gid, 1);
  EXPECT_ERRNO(mrc_modify_qp(qp, &attr, kRtrMask, nullptr, 0), ENOMEM);
  EXPECT_EQ(state_of(qp), IBV_QPS_INIT);
  mrc_qp_attr none{};
  EXPECT_EQ(mrc_modify_qp(qp, &attr, kRtrMask, &none, MRC_QP_MAX_WIMM_DEST), 0);
}

TEST_F(ApiErrors, ANicOutOfCcProfilesLeavesAQpInRtr) {
  start();
  Host host{0};
  SocketDevice device{socket(), 0};
  Nic nic{device};
  std::list<CongestionProfile> taken;
  const auto nscc = NsccParameters::defaults({.mbps = 100'000, .base_rtt = 6us, .mtu = 4096});
  for (int count = 0; count < 16; ++count) taken.emplace_back(nic, nscc);

  mrc_qp* const qp = host.make_qp();
  ibv_qp_attr attr = towards(host.gid, 1);
  must(move_to(qp, IBV_QPS_INIT, {{.cap = MRC_QP_CAP_DYNAMIC_MPR}, MRC_QP_CAP}) == 0);
  must(mrc_modify_qp(qp, &attr, kRtrMask, nullptr, 0) == 0);
  const Settings narrower{{.mpr = {0, 1}}, MRC_QP_MPR_DEST};
  EXPECT_ERRNO(move_to(qp, IBV_QPS_RTS, narrower), ENOMEM);
  EXPECT_EQ(state_of(qp), IBV_QPS_RTR);
  EXPECT_EQ(attributes_of(qp).mpr.mpr_dest, 32);
  taken.pop_back();
  EXPECT_EQ(move_to(qp, IBV_QPS_RTS, narrower), 0);
}

TEST_F(ApiErrors, MrcDebugSaysWhyACallFailsButNotThatNoEventHasCome) {
  start();
  const Host host{0};
  fcntl(host.channel_fd(), F_SETFL, O_NONBLOCK);
  const auto said_under = [&](const char* value) {
    setenv("MRC_DEBUG", value, 1);
    testing::internal::CaptureStderr();
    mrc_cq* fired = nullptr;
    EXPECT_FAILS(mrc_create_cq(host.context, 0, nullptr, nullptr, 0), nullptr, EINVAL);
    EXPECT_FAILS(mrc_get_cq_event(host.channel, &fired, nullptr), -1, EAGAIN);
    unsetenv("MRC_DEBUG");
    return testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(said_under("1"), "mrc0: a CQ needs at least one entry\n");
  EXPECT_EQ(said_under("0"), "");
  EXPECT_EQ(said_under(""), "");
}

}  // namespace
}  // namespace mrc::test
