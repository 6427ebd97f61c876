#include "sim/plan/plan.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "sim/kernel/input_error.hpp"

namespace mrc::sim {
namespace {

TEST(Plan, DerivesThePapersFabrics) {
  const Plan plan = make_plan({.radix = 512, .planes = 8});
  const Clos& eight = plan.fabric;
  EXPECT_EQ(eight.hosts, 131'072);
  EXPECT_EQ(eight.switches, 8 * (512 + 256));
  EXPECT_EQ(eight.hops, 3);
  EXPECT_EQ(eight.paths, 2'048);
  EXPECT_EQ(eight.uplink_loss, 1.0 / 256);
  EXPECT_EQ(eight.host_link_loss, 0.125);

  ASSERT_EQ(plan.single_plane.size(), 2);
  const Clos& one = plan.single_plane[0];
  EXPECT_EQ(one.radix, 64);
  EXPECT_EQ(one.hosts, 65'536);
  EXPECT_EQ(one.hops, 5);
  EXPECT_EQ(one.uplink_loss, 1.0 / 32);
  EXPECT_EQ(5 * eight.switches * one.hosts, 3 * one.switches * eight.hosts);
  EXPECT_EQ(3 * eight.optics * one.hosts, 2 * one.optics * eight.hosts);
  EXPECT_EQ(plan.single_plane[1].hops, 7);
}

TEST(Plan, CountsTheSmallestFatTree) {
  // Four pods of two leaves and two spines, under four cores.
  const Plan plan =
      make_plan({.radix = 4, .planes = 1, .tiers = 3, .switch_watts = 100, .optic_watts = 0.5});
  EXPECT_EQ(plan.fabric.hosts, 16);
  EXPECT_EQ(plan.fabric.switches, 20);
  EXPECT_EQ(plan.fabric.links, 48);
  EXPECT_EQ(plan.fabric.paths, 4);
  EXPECT_EQ(plan.fabric.watts, 2'048);
  EXPECT_EQ(plan.fabric.prefix_routes, 2 + 7);
  EXPECT_EQ(plan.fabric.prefix_next_hops, 2 + 7 * 2);
  EXPECT_TRUE(plan.single_plane.empty());
}

TEST(Plan, EveryPortOfEverySwitchHasALink) {
  for (const std::uint32_t radix : {4, 6, 64, 510, 2048}) {
    for (const std::uint32_t planes : {1, 3, 8, 64}) {
      for (const std::uint32_t tiers : {1, 2, 3, 4}) {
        Plan plan = make_plan({radix, planes, tiers});
        plan.single_plane.push_back(plan.fabric);
        for (const Clos& clos : plan.single_plane) {
          EXPECT_EQ(clos.switches * clos.radix + clos.hosts * clos.planes, 2 * clos.links);
        }
      }
    }
  }
}

TEST(Plan, RefusesWhatCannotBeBuilt) {
  for (const PlanRequest& request : {PlanRequest{2, 1},
                                     {63, 1},
                                     {4096, 1},
                                     {64, 0},
                                     {64, 65},
                                     {64, 1, 0},
                                     {64, 1, 5},
                                     {64, 1, 2, -1},
                                     {64, 1, 2, 1, NAN}}) {
    EXPECT_THROW(make_plan(request), InputError);
  }
}

}  // namespace
}  // namespace mrc::sim
