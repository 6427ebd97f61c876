// Jobs through the driver and the RTL. tests/sim/job has what needs no NIC.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "sim/run/run.hpp"
#include "tests/support/scratch_folder.hpp"

namespace mrc::sim {
namespace {

class JobRuns : public InScratchFolder {
 protected:
  /// On four leaves of two `1x100g` hosts, unless `settings` say otherwise.
  [[nodiscard]] Result attempt(const std::string& keys, std::vector<std::string> settings = {},
                               const ClusterOptions& options = {}) {
    settings.insert(settings.begin(),
                    {"nic.profile=1x100g", "fabric.hosts_per_leaf=2", "fabric.spines=2"});
    const Scenario scenario =
        parse_scenario("[[job]]\n" + keys, settings, Purpose::kRun, path("in.toml").string());
    Result result = run_scenario(scenario, options);
    summary_ = summarize(scenario, result);
    return result;
  }

  Result finish(const std::string& keys, const std::vector<std::string>& settings = {}) {
    Result result = attempt(keys, settings);
    EXPECT_TRUE(result.succeeded()) << summary_;
    EXPECT_GE(result.completion, result.ideal) << summary_;
    return result;
  }

  static std::string ring(const char* size, const char* hosts = "0, 2, 4, 6") {
    return fmt::format("hosts = [{}]\nsteps = [{{ collective = 'all-reduce', size = '{}' }}]\n",
                       hosts, size);
  }
  static double bus_bandwidth(const Result& result) {
    return result.jobs.at(0).collectives.at(0).bus_bandwidth();
  }

  std::string summary_;
};

TEST_F(JobRuns, EveryCollectiveSurvivesLossOnEveryProfile) {
  const std::string keys = R"(hosts = [0, 3, 4]
    buffer = '8KiB'
    qps = 2
    steps = [
      { collective = "all-reduce", size = 30001 }, { collective = "all-to-all", size = 20000 },
      { collective = "all-gather", size = 5 }, { collective = "reduce-scatter", size = 9000 },
      { collective = "broadcast", size = 9000 }, { collective = "barrier" },
    ])";
  for (const std::string profile : {"8x100g", "1x100g", "2x1g"}) {
    const Result result = finish(keys, {"nic.profile=" + profile, "fault.rate=2%"});
    EXPECT_EQ(result.jobs[0].bytes, 2 * (2 * 30001 + 20000 + 5 + 9000 + 9000));
    EXPECT_GT(result.fabric.packets.resent, 0);
  }
}

TEST_F(JobRuns, ComputeTakesExactlyItsTimeBetweenAnyClocksEdges) {
  const Result result =
      finish("ranks = 2\nstart = '1ns'\niterations = 1000\nsteps = [{ compute = 1000003 }]",
             {"nic.profile=2x1g", "run.no_progress=1us"});
  EXPECT_EQ(result.jobs[0].finish, 1'000'003'001 * kNanosecond);
  EXPECT_EQ(result.completion, result.ideal);
  EXPECT_EQ(result.jobs[0].exposed(), 0);
  EXPECT_EQ(result.fabric.packets.data, 0);
}

TEST_F(JobRuns, LongComputeIsNoStallButADeadPathIs) {
  const std::string keys =
      "hosts = [0, 2]\niterations = 2\n"
      "steps = [{ compute = '50ms' }, { collective = 'all-gather', size = 64 }]";
  finish(keys, {"run.no_progress=100us"});
  const Result result = attempt(keys, {"run.no_progress=100us", "fault.at=60ms"});
  EXPECT_EQ(result.jobs[0].status, "unfinished");
  EXPECT_EQ(result.jobs[0].iteration_ends.size(), 1);
  EXPECT_THAT(summary_, testing::HasSubstr("rank 1 on host2 has been in step 1 of iteration 1"));
  EXPECT_THAT(summary_, testing::HasSubstr("rank 0 to rank 1: 1 writes outstanding"));
}

TEST_F(JobRuns, AFailedConnectionEndsItsJobAndNoOther) {
  const Result result = attempt(ring("64KiB", "0, 2, 4") + "[[job]]\n" + ring("64KiB", "1, 3"),
                                {"fault.host=2", "transport.give_up=50us"});
  EXPECT_EQ(result.jobs[0].status, "IBV_WC_RETRY_EXC_ERR");
  EXPECT_EQ(result.jobs[1].status, "ok");
  EXPECT_THAT(result.stuck, testing::IsEmpty());
  EXPECT_FALSE(result.succeeded());
}

TEST_F(JobRuns, APipelinedRingFillsItsLinksEvenUnderLoss) {
  const double lossless = bus_bandwidth(finish(ring("4MiB", "0, 2, 4")));
  EXPECT_GT(lossless, 11.4);
  EXPECT_GT(bus_bandwidth(finish(ring("4MiB", "0, 2, 4"), {"fault.rate=1%"})), 0.85 * lossless);
}

TEST_F(JobRuns, TheFlowThatWasWaitedForCrossesTheSlowLink) {
  for (const uint32_t leaf : {1, 3}) {
    const Result result =
        finish(ring("512KiB"), {fmt::format("fault.host={}", 2 * leaf), "fault.factor=0.25"});
    const CriticalPath::Flow flow = result.jobs[0].critical_path.flow.value();
    EXPECT_THAT(leaf, testing::AnyOf(flow.from, flow.to));
  }
}

TEST_F(JobRuns, TrafficInsideANodeStaysOffTheFabric) {
  const std::string keys =
      "ranks = 4\nranks_per_node = 2\nnode_bandwidth = '50GB/s'\n"
      "steps = [{ collective = 'all-reduce', size = '1MiB', group = 2 }]";
  const Result inside = finish(keys);
  EXPECT_EQ(inside.fabric.planes.at(0).frames, 0);
  EXPECT_THAT(bus_bandwidth(inside), testing::AllOf(testing::Gt(45), testing::Le(50)));

  // Across nodes both NICs of each carry a ring.
  const Result across = finish(keys, {"job.steps.group=4"});
  EXPECT_EQ(2 * across.jobs[0].fabric_bytes, across.jobs[0].bytes);
  EXPECT_GT(bus_bandwidth(across), 20);
}

TEST_F(JobRuns, ThePublicSamplesRunAsTheyAre) {
  const char* root = std::getenv("MRC_REFERENCE_DIR");
  if (root == nullptr) GTEST_SKIP() << "MRC_REFERENCE_DIR is not set";
  const auto sample = [&](std::string_view key, std::string_view name,
                          const std::vector<std::string>& settings) {
    return finish(fmt::format("{0} = '{1}/workloads/{0}/{2}'", key, root, name), settings)
        .jobs.at(0);
  };
  constexpr uint64_t kEach = 1 << 16;
  EXPECT_EQ(sample("chakra", "all_reduce", {"job.scale=16"}).bytes, 6 * kEach);
  EXPECT_EQ(sample("chakra", "all_gather", {"job.scale=16"}).bytes, 12 * kEach);
  EXPECT_EQ(sample("chakra", "reduce_scatter", {"job.scale=16"}).bytes, 3 * kEach);
  EXPECT_EQ(sample("chakra", "all_to_all", {"job.scale=16"}).bytes, 3 * kEach);
  EXPECT_EQ(sample("chakra", "custom_allreduce", {"job.scale=16"}).bytes, 8 * 14 * 8192);
  EXPECT_EQ(sample("goal", "binary_tree_32.goal", {"fabric.leaves=16"}).bytes, 31);
  const JobResult recorded = sample("chakra", "recorded.0.et.gz", {"job.ranks=4", "job.scale=200"});
  EXPECT_EQ(recorded.collectives.size(), 7);
  EXPECT_GT(recorded.ranks.at(3).compute_time(), 292'828 * kMicrosecond / 200);
}

}  // namespace
}  // namespace mrc::sim
