#include "sim/nic/rtl/register_master.hpp"

#include <gmock/gmock.h>

#include "tests/sim/nic/register_file.hpp"

namespace mrc::sim {
namespace {

struct MasterBench {
  explicit MasterBench(const Stalls& stalls = {})
      : master{"bus", file.wires.pins(), violations, stalls} {}

  void tick() {
    master.drive(now++);
    master.sample();
    file.clock();
  }
  void drain() {
    for (int left = 10'000; left > 0 && !master.quiet(); --left) tick();
    ASSERT_TRUE(master.quiet());
  }

  RegisterFile file;
  Violations violations;
  RegisterMaster master;
  Cycle now = 0;
};

TEST(RegisterMaster, PostsOneWriteACycleFromWhenTheyAreDue) {
  MasterBench bench;
  for (uint32_t word = 0; word < 20; ++word) bench.master.write(4 * word, word, 10);
  EXPECT_EQ(bench.master.next_cycle(), 10);
  while (bench.now < 30) {
    bench.tick();
    ASSERT_EQ(bench.file.words.size(), std::max<Cycle>(bench.now - 10, 0));
  }
  bench.drain();
  EXPECT_EQ(bench.master.next_cycle(), kNoCycle);
}

TEST(RegisterMaster, ReadSeesEveryEarlierWriteDespiteStalls) {
  MasterBench bench{{3, 0.5}};
  for (uint32_t round = 1; round <= 200; ++round) {
    bench.master.write(8, 0, 0);
    bench.master.write(8, round, 0);
    bench.master.read(8, 0);
    bench.master.write(8, 0, 0);
    bench.drain();
    ASSERT_EQ(bench.master.last_read(), round);
  }
  EXPECT_EQ(bench.violations.count(), 0);
}

TEST(RegisterMaster, ReportsRefusalsAndStrayResponses) {
  MasterBench bench;
  bench.file.wires.bresp = 2;
  bench.master.write(0x8000, 1, 0);
  bench.drain();
  bench.file.wires.rvalid = 1;
  bench.tick();
  EXPECT_THAT(
      bench.violations.first(),
      testing::ElementsAre("bus: the NIC refused a write at 0x8000", "bus: a response to no read"));
}

}  // namespace
}  // namespace mrc::sim
