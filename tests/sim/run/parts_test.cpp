// What spreads a run, without NICs.
#include <gmock/gmock.h>

#include <latch>

#include "sim/kernel/thread_team.hpp"
#include "sim/kernel/zero_pages.hpp"
#include "tests/sim/run/ranks_on_threads.hpp"

namespace mrc::sim {
namespace {

TEST(ThreadTeam, DoesEachJobOnce) {
  ThreadTeam team{5};
  for (size_t count = 0; count < 200; ++count) {
    std::vector<int> calls(count);
    team.run(count, [&](size_t job) { ++calls[job]; });
    ASSERT_EQ(std::ranges::count(calls, 1), count);
  }
}

TEST(ThreadTeam, RunsAsManyJobsAtOnceAsItHasThreads) {
  ThreadTeam team{3};
  std::latch all_begun{3};
  team.run(3, [&](size_t) { all_begun.arrive_and_wait(); });
  EXPECT_TRUE(all_begun.try_wait());
}

TEST(Ranks, GatherByKeyAndRouteToTheOwner) {
  on_ranks(3, [](Ranks& ranks) {
    using Items = std::vector<std::pair<uint32_t, std::string>>;
    const uint32_t own = ranks.index();
    EXPECT_EQ(ranks.sum(own + 1), 6);
    EXPECT_EQ(ranks.gather(Items{{2 - own, std::string(own, 'x')}}),
              (Items{{0, "xx"}, {1, "x"}, {2, ""}}));
    EXPECT_THAT(
        ranks.route(std::vector{own, 3 + own, 7 + own}, [](uint32_t item) { return item % 3; }),
        testing::UnorderedElementsAre(own, 3 + own, 7 + (own + 2) % 3));
  });
}

TEST(ZeroPages, ReleasingThemChangesNoByte) {
  std::vector<std::byte> memory(100'000);
  for (const size_t place : {0, 4095, 20'480, 50'001, 99'999}) memory[place] = std::byte{7};
  const std::vector<std::byte> before = memory;
  release_zero_pages(std::span{memory}.subspan(1, 99'998));
  EXPECT_TRUE(memory == before);
}

}  // namespace
}  // namespace mrc::sim
