#include "tests/sim/job/job_bench.hpp"

namespace mrc::sim {
namespace {

class JobKeysTest : public WithJob {
 protected:
  const std::string steps_ =
      "steps = [{ compute = '1us' }, { collective = 'all-reduce', size = '3GiB' }]\n";
};

TEST_F(JobKeysTest, AJobTakesThePlaceOfTheDefaultWrite) {
  const Scenario scenario = load(steps_ + "hosts = [9, '2-3']");
  EXPECT_THAT(scenario.flows, testing::IsEmpty());
  EXPECT_THAT(active_hosts(scenario), testing::ElementsAre(2, 3, 9));
  EXPECT_EQ(load(steps_).jobs.at(0)->graph.ranks, 16);
  EXPECT_EQ(load(steps_, {"traffic.size=1"}).flows.size(), 1);
}

TEST_F(JobKeysTest, RailsPutTheSameRankOfEachNodeOnNeighbouringHosts) {
  EXPECT_THAT(
      load(steps_ + "hosts = ['8-13']\nranks_per_node = 2\nrails = true").jobs[0]->settings.hosts,
      testing::ElementsAre(8, 11, 9, 12, 10, 13));
}

TEST_F(JobKeysTest, OverridesReachIntoSteps) {
  const auto amounts = [&](const std::vector<std::string>& overrides) {
    const Scenario scenario = load(steps_, overrides);
    std::vector<uint64_t> all;
    all.reserve(scenario.jobs[0]->graph.program(0).operations.size());
    for (const Operation& each : scenario.jobs[0]->graph.program(0).operations) {
      all.push_back(each.amount);
    }
    return all;
  };
  EXPECT_THAT(amounts({}), testing::ElementsAre(kMicrosecond, uint64_t{3} << 30));
  EXPECT_THAT(amounts({"job.steps.size=5", "job.steps.compute=7ps"}), testing::ElementsAre(7, 5));
  EXPECT_THAT(amounts({"job[0].steps[1].size=5", "job.steps.2.compute=9ps"}),
              testing::ElementsAre(kMicrosecond, 5, 9));
  EXPECT_THAT(amounts({R"(job.steps=[{collective = "broadcast", size = 11}])"}),
              testing::ElementsAre(11));
}

TEST_F(JobKeysTest, JobsAndTrafficShareANicsQps) {
  const std::vector<std::string> small{"nic.profile=2x1g", "job.steps.size=1", "job.qps=7"};
  EXPECT_EQ(load(steps_, small).transport.window, 128);
  EXPECT_THAT(refusal(steps_ + "[[traffic]]\nqps = 3", small), testing::HasSubstr("needs 17 QPs"));
  EXPECT_THAT(refusal(steps_ + "[[job]]\n" + steps_, small), testing::HasSubstr("needs 28 QPs"));
}

TEST_F(JobKeysTest, EachSlipIsNamed) {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"job.goal=x", "one of steps, goal and chakra"},
      {"job.steps=[]", "expected a list of tables"},
      {"job.steps=[{sise = 1}]", "did you mean job.steps.size?"},
      {"job.steps=[{}]", "either compute or collective"},
      {"job.steps.0.collective=broadcast", "either compute or collective"},
      {"job.steps=[{collective = 'broadcast'}]", "it needs a size"},
      {"job.steps.5.size=1", "the next new one of job.steps is 2"},
      {"job.steps.collective=allreduce", "expected one of all-reduce, all-gather"},
      {"job.steps.1.group=5", "must divide the job's 16 ranks"},
      {"job.steps.1.stride=3", "must divide the job's 16 ranks"},
      {"job.hosts=3-16", "the hosts are 0 to 15"},
      {"job.ranks=17", "the fabric only 16 hosts"},
      {"job.ranks_per_node=3", "must divide"},
      {"job.scale=0", "expected a number from 1"},
      {"job.iterations=0", "from 1 to 100000"},
      {"job.node_bandwidth=400gb/s", "for bits"},
      {"job.node_latency=10ns", "at least 500 ns"},
      {"job.slice=1001", "multiple of 8"},
      {"job.1.name=job0", "another job has that name"},
  };
  for (const auto& [assignment, cause] : cases) {
    EXPECT_THAT(refusal(steps_, {assignment}), testing::HasSubstr(cause)) << assignment;
  }
  EXPECT_THAT(refusal(steps_ + "buffer = '1MiB'\nslice = '1MiB'"),
              testing::HasSubstr("from 16 to 1024 slices"));
  EXPECT_THAT(refusal("steps = [\n{ compute = 1 },\n{ compute = 'soon' }]"),
              testing::HasSubstr("in.toml:4: job.steps.compute = soon"));
}

}  // namespace
}  // namespace mrc::sim
