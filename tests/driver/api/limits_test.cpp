// Every limit that a query reports can be had.
#include <fmt/core.h>

#include <list>

#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

class ApiLimits : public Api {
 protected:
  static std::string nics(std::string_view profile) {
    return fmt::format("nic.profile = '{}'\nfabric = {{leaves = 2, hosts_per_leaf = 2}}\n",
                       profile);
  }
  static ibv_device_attr limits_of(const Host& host) {
    ibv_device_attr device{};
    must(ibv_query_device(host.verbs, &device) == 0);
    return device;
  }
  /// Connects QPs at the defaults until the NIC refuses a step.
  static int connect_all(const Host& host) {
    for (int count = 0;; ++count) {
      mrc_qp_init_attr request{.send_cq = host.cq, .recv_cq = host.cq, .pd = host.pd};
      mrc_qp* const qp = mrc_create_qp(host.context, &request);
      ibv_qp_attr attr = towards(host.gid, 5000 + count);
      if (qp == nullptr || move_to(qp, IBV_QPS_INIT) != 0 ||
          mrc_modify_qp(qp, &attr, kRtrMask, nullptr, 0) != 0 || move_to(qp, IBV_QPS_RTS) != 0) {
        EXPECT_EQ(errno, ENOMEM);
        return count;
      }
    }
  }
};

TEST_F(ApiLimits, MaxQpIsHowManyConnectAtTheDefaults) {
  const std::pair<std::string, int> cases[] = {
      {nics("2x1g"), 16},
      {nics("1x100g"), 128},
      {nics("1x100g") + "transport = {window = 384, max_wimm = 48}", 256}};
  for (const auto& [scenario, most] : cases) {
    start(scenario);
    const Host host{0};
    EXPECT_EQ(limits_of(host).max_qp, most) << scenario;
    EXPECT_EQ(connect_all(host), most) << scenario;
  }
}

TEST_F(ApiLimits, MaxQpFollowsTheScarcerPool) {
  for (const auto& [transport, most] : {std::pair{"window = 128", 128},
                                        {"max_wimm = 16", 128},
                                        {"window = 128, max_wimm = 32", 512},
                                        {"window = 128, max_wimm = 16", 1024}}) {
    start(nics("1x100g") + fmt::format("transport = {{{}}}", transport));
    EXPECT_EQ(limits_of(Host{0}).max_qp, most) << transport;
  }
}

TEST_F(ApiLimits, OneQpCanHaveTheLargestOfEverythingOnEachProfile) {
  for (const char* profile : {"2x1g", "1x100g", "8x100g"}) {
    SCOPED_TRACE(profile);
    start(nics(profile));
    Host host{0};
    const ibv_device_attr device = limits_of(host);
    mrc_device_attr mrc{};
    int supported = 0;
    must(mrc_query_device(host.verbs, &mrc, &supported) == 0);

    mrc_cq* const cq = host.make_cq(device.max_cqe);
    const auto depth = static_cast<uint32_t>(device.max_qp_wr);
    const auto entries = static_cast<uint32_t>(device.max_sge);
    mrc_qp_init_attr request{
        .send_cq = cq, .recv_cq = cq, .cap = {depth, depth, entries, entries}, .pd = host.pd};
    mrc_qp* const qp = must(mrc_create_qp(host.context, &request));
    // What it can receive rises with what it sends, as far as the NIC allows.
    connect(qp, host, qp,
            {{.mpr = {mrc.mpr_attr.max_mpr}, .wimm = {mrc.wimm_attr.max_wimm}},
             MRC_QP_MPR | MRC_QP_MAX_WIMM});
    const mrc_qp_attr got = attributes_of(qp);
    EXPECT_THAT(got.mpr, testing::FieldsAre(mrc.mpr_attr.max_mpr, mrc.mpr_attr.max_mpr));
    EXPECT_THAT(got.wimm, testing::FieldsAre(mrc.wimm_attr.max_wimm, mrc.wimm_attr.max_wimm_dest));
    must(Write{host, host, 100}.post(qp) == 0);
    EXPECT_EQ(completion(cq).status, IBV_WC_SUCCESS);
  }
}

TEST_F(ApiLimits, TheServerKeepsNoDomainForItself) {
  start();
  const Host host{0};  // It has one.
  const int most = limits_of(host).max_pd;
  for (int count = 1; count < most; ++count) ASSERT_NE(ibv_alloc_pd(host.verbs), nullptr) << count;
  end_server();  // That is quicker than destroying them all.
}

TEST_F(ApiLimits, MoreProgramsThanCcProfilesShareANic) {
  start();
  std::list<Host> programs;
  mrc_qp* last = nullptr;
  for (int count = 0; count < 20; ++count) {
    const Host& program = programs.emplace_back(0);
    last = program.make_qp();
    connect(last, program, last);
  }
  while (programs.size() > 1) programs.pop_front();
  const Host& program = programs.back();
  must(Write{program, program, 20'000}.post(last) == 0);
  EXPECT_EQ(completion(program.cq).status, IBV_WC_SUCCESS);
}

}  // namespace
}  // namespace mrc::test
