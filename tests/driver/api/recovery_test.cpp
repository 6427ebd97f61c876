// Lost answers, denied paths and changing windows, as a program on the API meets them.
#include <fmt/core.h>

#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class ApiRecovery : public Api {
 protected:
  static std::string outage_at_host_0(int from_ns, int until_ns) {
    return fmt::format("{}fault = {{host = 0, at = {}, until = {}}}\n", kSmallFabric, from_ns,
                       until_ns);
  }
};

// With more than 32 uplinks, a plane's EVs fall into several groups.
TEST_F(ApiRecovery, NoPacketTakesADeniedUplinkAmongMany) {
  constexpr uint32_t kSpines = 34;
  std::string scenario = fmt::format(
      "nic.profile = '1x100g'\ntransport.mtu = 256\n"
      "fabric = {{leaves = 2, hosts_per_leaf = 1, spines = {}}}\n",
      kSpines);
  for (uint32_t spine = 1; spine < kSpines; spine += 2) {
    scenario += fmt::format("[[fault]]\nspine = {}\n", spine);
  }
  start(scenario);
  SocketDevice device{socket(), 0};
  Nic controller{device};
  for (uint32_t spine = 1; spine < kSpines; spine += 2) controller.deny_uplink({0, spine});
  Host a{0};
  Host b{1};
  must(Write{a, b, 50'000}.post(Link{a, b}.from) == 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_EQ(counter(0, "tx_resent"), 0U);
}

TEST_F(ApiRecovery, AFailedQpRepeatsTheNakThatWasLost) {
  start(outage_at_host_0(4000, 9000));
  Host a{0};
  Host b{2};
  Write bad{a, b, 8};
  bad.wr.wr.rdma.rkey ^= 1U << 20;
  must(bad.post(Link{a, b}.from) == 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_REM_ACCESS_ERR);
  EXPECT_GT(counter(0, "tx_resent") + counter(0, "tx_probe"), 0U);
}

TEST_F(ApiRecovery, APeerWhoseCqHasOverrunSaysSo) {
  start();
  Host a{0};
  Host b{2};
  const Link link{a, b, {}, nullptr, b.make_cq(1)};
  ibv_wc_status status = IBV_WC_SUCCESS;
  for (int count = 0; count < 64 && status == IBV_WC_SUCCESS; ++count) {
    must(post_receive(link.to, count) == 0 &&
         Write{a, b, 0}.with_immediate(0).post(link.from) == 0);
    status = completion(a.cq).status;
  }
  EXPECT_EQ(status, IBV_WC_REM_OP_ERR);
}

// A round trip takes 7 us, and the timeout a second. One of the outages takes the first ACK.
TEST_F(ApiRecovery, ALostAckCostsAFewRoundTripsWhateverTheTimeout) {
  double slowest = 0;
  for (const int from_ns : {4500, 5000, 5500}) {
    start_logging(outage_at_host_0(from_ns, from_ns + 600));
    Host a{0};
    Host b{2};
    const Link link{a, b, {{.timeout = 20}, MRC_QP_TIMEOUT}};
    Write first{a, b, 8};
    Write second{a, b, Host::kHalf};
    Write third = second;
    first.wr.next = second.request();
    second.wr.next = third.request();
    must(first.post(link.from) == 0);
    EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
    slowest = std::max(slowest, send_times().at(0));
  }
  EXPECT_THAT(slowest, testing::AllOf(testing::Gt(10), testing::Lt(35)));
}

TEST_F(ApiRecovery, AWindowGrowsBackWhenThePeerOffersMoreThanTheRequesterHas) {
  start_logging(std::string{kSmallFabric} + "transport.mtu = 256\n",
                {"--set", "fabric.link_latency=2us"});
  Host a{0};
  Host b{2};
  const Link link{
      a,
      b,
      {{.mpr = {8, 32}, .cap = MRC_QP_CAP_DYNAMIC_MPR}, MRC_QP_CAP | MRC_QP_MPR | MRC_QP_MPR_DEST}};
  for (const uint8_t offer : std::array<uint8_t, 3>{32, 1, 32}) {
    must(move_to(link.to, IBV_QPS_RTS, {{.mpr = {0, offer}}, MRC_QP_MPR_DEST}) == 0);
    for (const uint32_t length : {8U, Host::kHalf / 2}) {  // The first brings the offer.
      must(Write{a, b, length}.post(link.from) == 0);
      ASSERT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
    }
  }
  const std::vector<double> times = send_times();
  EXPECT_GT(times.at(3), 1.5 * times.at(1));
  EXPECT_LT(times.at(5), 1.2 * times.at(1));
}

}  // namespace
}  // namespace mrc::test
