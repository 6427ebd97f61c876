// The first seeds of the soak on the fabric, and proof that its judge objects to what it should.
#include <gmock/gmock.h>

#include "tests/system/liveness/fabric_case.hpp"
#include "tests/system/liveness/liveness.hpp"

namespace mrc::sim::trial {
namespace {

using testing::HasSubstr;

using OnTheFabric = testing::TestWithParam<uint64_t>;
INSTANTIATE_TEST_SUITE_P(Seeds, OnTheFabric, testing::Range<uint64_t>(1, 6),
                         testing::PrintToStringParamName{});

TEST_P(OnTheFabric, Scenario) {
  const FabricCase drawn = draw_fabric_case(GetParam());
  EXPECT_EQ(run_and_judge(drawn.load(), {.dead_host = drawn.dead_host}).failure, "")
      << drawn.describe();
}

TEST(SeedsOnTheFabric, PassWithTheFastModelAndWithMixedEnds) {
  for (uint64_t seed = 6; seed <= 60; ++seed) {
    const FabricCase drawn = draw_fabric_case(seed, {}, seed <= 8 ? Models::kMixed : Models::kFast);
    EXPECT_EQ(run_and_judge(drawn.load(), {.dead_host = drawn.dead_host}).failure, "")
        << drawn.describe();
  }
}

TEST(FabricJudge, ObjectsToAFailedFlow) {
  const Scenario scenario = scenario_with(
      "nic.profile=2x1g traffic.size=8 transport.retries=0 fault.host=5 fault.until=10ms");
  EXPECT_THAT(run_and_judge(scenario).failure, HasSubstr("ended as IBV_WC_RETRY_EXC_ERR"));
}

TEST(FabricJudge, ObjectsToARunThatNeverEnds) {
  const Scenario scenario = scenario_with("nic.profile=2x1g traffic.size=8 fault.host=5");
  EXPECT_THAT(run_and_judge(scenario).failure, HasSubstr("unfinished"));
}

// Every run would pass if the attainable time were far too long.
TEST(FabricJudge, ObjectsToAPlainWriteIfAQuarterLessTimeIsAllowed) {
  for (const std::string keys :
       {"nic.profile=1x100g traffic.size=512KiB", "nic.profile=2x1g traffic.size=64KiB",
        "nic.profile=1x100g traffic.size=8 traffic.count=20 traffic.depth=1"}) {
    EXPECT_THAT(run_and_judge(scenario_with(keys), {.most_slowdown = 0.75}).failure,
                HasSubstr("it took"))
        << keys;
  }
}

}  // namespace
}  // namespace mrc::sim::trial
