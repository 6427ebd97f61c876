#include <fmt/core.h>

#include <numeric>
#include <set>

#include "tests/sim/job/job_bench.hpp"

namespace mrc::sim {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Collectives : public WithJob {
 protected:
  /// What all the ranks send together, by the textbook.
  static uint64_t bytes_of(Collective kind, uint64_t ranks, uint64_t size) {
    using enum Collective;
    if (kind == kBarrier) return 0;
    if (kind == kGather || kind == kScatter) return size - (size + ranks - 1) / ranks;
    return (kind == kAllReduce ? 2 : 1) * (ranks - 1) * size;
  }
};

TEST_F(Collectives, MoveTheRightBytesForAnySizeRanksAndNodes) {
  for (size_t index = 0; index < kCollectiveNames.size(); ++index) {
    for (const auto& [ranks, per_node] :
         {std::pair{1, 1}, {2, 1}, {3, 1}, {7, 7}, {8, 2}, {9, 3}}) {
      // The last is many rounds of the smallest buffer.
      for (const uint64_t size : {0, 1, 13, 4099, 70'001}) {
        const std::string keys = fmt::format(
            "ranks = {}\nranks_per_node = {}\nbuffer = 4096\niterations = 2\n"
            "steps = [{{ collective = '{}', size = {} }}]",
            ranks, per_node, kCollectiveNames.at(index), size);
        const JobResult result = run(keys);
        EXPECT_EQ(result.bytes, 2 * bytes_of(static_cast<Collective>(index), ranks, size)) << keys;
        EXPECT_EQ(result.collectives.size(), 2) << keys;
      }
    }
  }
}

TEST_F(Collectives, OfEveryKindAndGroupShareChannelsWithoutDeadlock) {
  const JobResult result = run(R"(ranks = 12
    ranks_per_node = 4
    buffer = 4096
    iterations = 3
    steps = [
      { collective = "broadcast", size = 50000 },
      { collective = "all-to-all", size = 90000, group = 6, overlap = true },
      { compute = "3us" },
      { collective = "all-reduce", size = 70000, stride = 4 },
      { collective = "gather", size = 90000, group = 2, stride = 3 },
      { collective = "reduce-scatter", size = 70000, group = 3 },
    ])");
  EXPECT_EQ(result.collectives.size(), 3 * (1 + 2 + 4 + 6 + 4));
}

TEST_F(Collectives, AWrongByteInAnyOneSliceIsSeen) {
  for (const char* kind :
       {"all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast"}) {
    const Scenario scenario = load(fmt::format(
        "ranks = 4\nslice = 256\nsteps = [{{ collective = '{}', size = 4003 }}]", kind));
    for (uint64_t victim = 0; victim < 4; ++victim) {
      JobBench bench{*scenario.jobs[0], [&](uint32_t rank, uint64_t number, auto bytes) {
                       if (rank == 1 && number == victim) bytes.back() ^= std::byte{0x80};
                     }};
      bench.run();
      EXPECT_THAT(bench.violations, Contains(HasSubstr("from rank 1 is wrong"))) << kind << victim;
    }
  }
}

TEST_F(Collectives, AReductionAddsToWhatCame) {
  const Scenario scenario = load("ranks = 4\nsteps = [{ collective = 'reduce', size = 8 }]");
  JobBench bench{*scenario.jobs[0], [](uint32_t rank, uint64_t /*number*/, auto bytes) {
                   if (rank == 1) bytes[0] ^= std::byte{1};
                 }};
  bench.run();
  EXPECT_THAT(bench.violations, Contains(HasSubstr("the total with rank 3 is wrong")));
}

TEST_F(Collectives, APipelinedRingRunsAtTheLinksRate) {
  for (const char* kind : {"all-reduce", "all-gather", "reduce-scatter", "all-to-all"}) {
    const JobResult result = run(
        fmt::format("ranks = 4\nranks_per_node = 4\nnode_bandwidth = '80Gb/s'\nbuffer = '256KiB'\n"
                    "steps = [{{ collective = '{}', size = '4MiB' }}]",
                    kind));
    EXPECT_THAT(result.collectives.at(0).bus_bandwidth(),
                testing::AllOf(testing::Gt(9.85), testing::Le(10)))
        << kind;
    EXPECT_EQ(result.fabric_bytes, 0);
  }
}

TEST_F(Collectives, StagingDoesNotDependOnTheVector) {
  const auto staging = [&](const char* size) {
    const Scenario scenario = load(
        fmt::format("ranks = 8\nsteps = [{{ collective = 'all-reduce', size = '{}' }}]", size));
    return scenario.jobs[0]->ranks[0].send_bytes + scenario.jobs[0]->ranks[0].receive_bytes;
  };
  EXPECT_EQ(staging("1MiB"), 24 << 20);
  EXPECT_EQ(staging("512GiB"), 24 << 20);
}

TEST(Pipes, CountPastFourGibibytes) {
  constexpr uint64_t kSize = (uint64_t{40} << 30) + 1;
  const std::vector<uint32_t> members{0, 1};
  const Pipe pipe = pipes_of(Collective::kAllReduce, kSize, members, 0, {}).at(0);
  uint64_t bytes = 0;
  uint64_t end = 0;
  for (Pipe::Cursor cursor; !pipe.ended(cursor); pipe.advance(cursor)) {
    bytes += pipe.sent(cursor).bytes;
    end = std::max(end, pipe.sent(cursor).offset + pipe.sent(cursor).bytes);
  }
  EXPECT_EQ(bytes, kSize);
  EXPECT_EQ(end, kSize / 2 + 1);
}

TEST(Pipes, RingsUseEveryNicOnceAndKeepToTheirRails) {
  std::vector<uint32_t> members(16);
  std::iota(members.begin(), members.end(), 0);
  const Pipelining pipelining{.ranks_per_node = 4};
  for (const uint32_t rank : members) {
    std::vector<uint32_t> far;
    for (const Pipe& pipe : pipes_of(Collective::kAllReduce, 1 << 20, members, rank, pipelining)) {
      if (!pipelining.same_node(rank, pipe.to.value())) far.push_back(*pipe.to);
    }
    EXPECT_THAT(far, testing::ElementsAre((rank + 4) % 16));
  }
}

TEST_F(Collectives, OneThatOverlapsIsHiddenByCompute) {
  const auto exposed = [&](const char* overlap) {
    return run(fmt::format("ranks = 4\nsteps = [{{ collective = 'all-reduce', size = 4096, "
                           "overlap = {} }}, {{ compute = '50us' }}]",
                           overlap))
        .exposed();
  };
  EXPECT_EQ(exposed("true"), 0);
  EXPECT_GT(exposed("false"), 6 * kMicrosecond);
}

}  // namespace
}  // namespace mrc::sim
