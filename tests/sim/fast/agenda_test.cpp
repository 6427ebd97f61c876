#include "sim/nic/fast/parts/agenda.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "sim/kernel/random.hpp"

namespace mrc::sim::fast {
namespace {

TEST(Agenda, TheFirstIsTheEarliestAndOfThoseTheLowest) {
  Agenda agenda;
  std::vector<Time> due(kTimers, kNever);
  RandomStream random{1, {}};
  for (int change = 0; change < 10'000; ++change) {
    const auto timer = static_cast<uint32_t>(random.below(kTimers));
    due[timer] = random.chance(0.5) ? kNever : static_cast<Time>(random.below(20));
    agenda.set(timer, due[timer]);
    ASSERT_EQ(agenda.first(), std::ranges::min_element(due) - due.begin());
  }
}

}  // namespace
}  // namespace mrc::sim::fast
