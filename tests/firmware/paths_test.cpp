#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <set>

#include "firmware/network/ev_template.hpp"

namespace mrc::firmware {
namespace {

using layout::Routing;
using testing::ElementsAre;

constexpr uint32_t host(uint32_t leaf, uint32_t downlink) { return leaf << 12 | downlink; }

constexpr address_plan::Route route_to(uint32_t peer) {
  return address_plan::route_between(0xFCBB'BB00, host(1, 2), peer);
}

constexpr Fabric kFabric{.planes = 0xFF, .uplinks = 4, .uplink_shift = 22};

PathPlan plan(Routing routing, uint32_t peer, uint32_t evs, const Fabric& fabric = kFabric) {
  Random random{1};
  return plan_paths(fabric, {.routing = routing, .evs = evs, .route = route_to(peer)}, random);
}

TEST(Paths, Srv6CrossesASpine) {
  const PathPlan across = plan(Routing::kSrv6, host(3, 5), 256);
  EXPECT_THAT(across.container, ElementsAre(0xFCBB'BB00, 0x4001'8000, 0x4003'C005, 0));
  EXPECT_EQ(across.usid_groups.pack(), 0x0008'003CU);
  EXPECT_EQ(across.paths.last_ev, 3U);
}

TEST(Paths, Srv6TurnsRoundInALeaf) {
  const PathPlan local = plan(Routing::kSrv6, host(1, 7), 256);
  EXPECT_THAT(local.container, ElementsAre(0xFCBB'BB00, 0x4001'C007, 0, 0));
  EXPECT_EQ(local.usid_groups.pack(), 0x0000'000CU);
  EXPECT_EQ(local.paths.last_ev, 0U);
}

TEST(Paths, TheSrhRecordsTheContainer) {
  const PathPlan recorded = plan(Routing::kSrv6Srh, host(3, 5), 256);
  EXPECT_THAT(recorded.segment, testing::ElementsAreArray(recorded.container));
  EXPECT_EQ(recorded.usid_groups.pack(), 0x0808'3C3CU);
}

TEST(Paths, TheLastPlaceGivesWellFormedUsids) {
  EXPECT_THAT(plan(Routing::kSrv6, host(2047, 2047), 256).container,
              ElementsAre(0xFCBB'BB00, 0x4001'8000, 0x47FF'C7FF, 0));
}

TEST(Paths, FewPathsLandOnEveryPlaneAndUplinkInTime) {
  Random random{1};
  std::set<uint32_t> planes;
  std::set<uint32_t> uplinks;
  for (int qp = 0; qp < 200; ++qp) {
    const PathPlan one =
        plan_paths(kFabric, {Routing::kSrv6, false, 1, {}, route_to(host(3, 5))}, random);
    planes.insert(one.planes);
    uplinks.insert(one.paths.first_uplink);
  }
  EXPECT_THAT(planes, ElementsAre(1, 2, 4, 8, 16, 32, 64, 128));
  EXPECT_THAT(uplinks, ElementsAre(0, 1, 2, 3));
}

TEST(Paths, FollowFromTheSeed) {
  const auto entropy = [](uint32_t seed) {
    Random random{seed};
    return plan_paths(kFabric, {Routing::kSrv6, false, 8, {}, route_to(host(3, 5))}, random)
        .entropy;
  };
  EXPECT_EQ(entropy(1), entropy(1));
  EXPECT_NE(entropy(1), entropy(2));
}

TEST(Paths, HealthSuitsTheRouting) {
  const auto health = [](Routing routing, uint32_t evs, Fabric fabric) {
    Random random{1};
    fabric.uplinks = 64;
    const PathRequest request{
        routing, false, evs, {.blame = true, .min_active = 17}, route_to(host(3, 5))};
    const layout::HealthSettings got = plan_paths(fabric, request, random).health;
    return std::array<uint32_t, 5>{got.step, got.min_active, got.spares, got.mirror, got.blame};
  };
  EXPECT_THAT(health(Routing::kSrv6, 64, kFabric), ElementsAre(1, 3, 1, 1, 1));
  EXPECT_THAT(health(Routing::kSrv6, 256, kFabric), ElementsAre(4, 3, 1, 1, 1));
  EXPECT_THAT(health(Routing::kSrv6, 256, {.planes = 1}), ElementsAre(8, 9, 0, 1, 1));
  EXPECT_THAT(health(Routing::kEcmp, 16, kFabric), ElementsAre(4, 2, 1, 1, 1));
  EXPECT_THAT(health(Routing::kEcmp, 1, kFabric), ElementsAre(4, 1, 0, 0, 0));
  EXPECT_THAT(
      health(Routing::kStructured, 8, {.planes = 1, .uplink_shift = 22, .swap_entropy = true}),
      ElementsAre(1, 8, 1, 0, 1));
}

// Expands each template as the NIC does.
TEST(Paths, EverySetIsAsLargeAsAllowedAndItsEvsAreDistinct) {
  Random random{7};
  for (int round = 0; round < 3000 && !HasFailure(); ++round) {
    Fabric fabric = kFabric;
    fabric.planes = 1 + random.below(255);
    fabric.uplinks = 1 + random.below(round % 2 == 0 ? 8 : kMaxUplinks);
    const auto routing = static_cast<Routing>(random.below(4));
    const bool structured = routing == Routing::kStructured;
    const bool local = random.below(4) == 0;
    const PathRequest request{.routing = routing,
                              .ipv4 = !structured && random.below(2) == 0,
                              .evs = 1 + random.below(round % 3 == 0 ? 12 : 400),
                              .route = route_to(host(local ? 1 : 9, 3))};
    const PathPlan set = plan_paths(fabric, request, random);

    const uint32_t planes = std::min<uint32_t>(std::popcount(fabric.planes), request.evs);
    uint32_t per_plane = std::min(request.evs, 256U) / planes;
    if (routing != Routing::kEcmp) per_plane = std::min(per_plane, local ? 1 : fabric.uplinks);
    const uint32_t groups = 1U << set.health.group_log;
    per_plane = std::min(per_plane, 256 / std::bit_ceil<uint32_t>(std::bit_width(set.planes)));
    EXPECT_LT(per_plane - (set.paths.last_ev + 1), std::bit_ceil((per_plane + 31) / 32));
    per_plane = set.paths.last_ev + 1;
    EXPECT_EQ(per_plane % groups, 0U);
    EXPECT_LE(per_plane / groups, 32U);
    EXPECT_TRUE(groups == 1 || per_plane / groups > 16);
    EXPECT_LT(set.planes, 1U << 8 / groups);
    EXPECT_TRUE(!set.health.spares || 2 * per_plane <= set.paths.uplinks);
    EXPECT_EQ(set.entropy & 0xFFFF, 0xC000U);
    EXPECT_EQ(set.planes & ~fabric.planes, 0U);
    EXPECT_EQ(std::popcount(set.planes), static_cast<int>(planes));
    EXPECT_LT(set.paths.last_ev, set.paths.uplinks);
    EXPECT_LT(set.paths.first_uplink, set.paths.uplinks);

    std::set<uint32_t> evs;
    for (uint32_t plane = 0; plane < 8; ++plane) {
      for (uint32_t k = 0; k <= set.paths.last_ev && (set.planes >> plane & 1) != 0; ++k) {
        const uint32_t uplink = (set.paths.first_uplink + k) % set.paths.uplinks;
        const uint32_t ev = set.entropy | uplink | plane << 11 | (structured ? uplink << 22 : 0);
        evs.insert(ev);
        EXPECT_NE(ev & 0xFFFF, 0U);
        EXPECT_TRUE(routing == Routing::kEcmp || uplink < fabric.uplinks);
        EXPECT_TRUE(!structured || ev >> 22 == uplink);
        EXPECT_TRUE((routing != Routing::kEcmp && !request.ipv4) || ev >> 16 == 0);
      }
    }
    EXPECT_EQ(evs.size(), planes * per_plane);
  }
}

}  // namespace
}  // namespace mrc::firmware
