// Three tiers, route convergence, and a fabric in parts.
#include <gmock/gmock.h>

#include <deque>
#include <map>
#include <set>
#include <tuple>

#include "sim/network/clos/link.hpp"
#include "tests/sim/network/bench.hpp"

namespace mrc::sim::test {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Settings = std::vector<std::string>;

// Pods of hosts 0 to 7 and 8 to 15, with spines 0, 1 and 2, 3.
const Settings kTwoPods{"fabric.pods=2", "fabric.spines=2", "fabric.cores=6"};

/// Which of the first `paths` uplinks or source ports lose a frame that is sent at `time`.
std::vector<std::uint32_t> dead_paths(const Settings& settings, std::uint32_t dst,
                                      std::uint32_t paths, Time time = 0) {
  Bench bench{settings};
  std::vector<std::uint32_t> dead;
  for (std::uint32_t way = 0; way < paths; ++way) {
    const Path path{.dst = dst, .spine = way};
    bench.send(path, bench.sack(path), time + way * 5 * kMicrosecond);
    if (bench.drain().empty()) dead.push_back(way);
  }
  EXPECT_EQ(bench.statistics().unroutable, 0) << bench.statistics().unroutable_cause;
  return dead;
}

TEST(ThreeTiers, EveryEnvelopeTakesAShortestPath) {
  for (const auto& envelope : kEnvelopes) {
    Bench bench{with(kTwoPods, envelope)};
    Time time = 0;
    for (const auto& [dst, switches] : {std::pair{8U, 1}, {13U, 3}, {2U, 5}, {7U, 5}}) {
      for (std::uint32_t core = 0; core < 6; ++core) {
        const Path path{.src = 9, .dst = dst, .plane = core, .spine = core};
        bench.send(path, bench.write(path), time += 10 * kMicrosecond);
        const auto deliveries = bench.drain();
        ASSERT_EQ(deliveries.size(), 1) << bench.statistics().unroutable_cause;
        EXPECT_EQ(deliveries[0].host, dst);
        const wire::Packet got = wire::decode(deliveries[0].frame.bytes);
        EXPECT_EQ(got.outcome, wire::Outcome::kOk) << got.problem;
        EXPECT_EQ(got.outermost().hop_limit, 64 - switches);
      }
    }
  }
}

TEST(ThreeTiers, AFaultTakesExactlyThePathsThroughIt) {
  for (const char* routing : {"srv6", "srv6-srh", "structured"}) {
    const auto dead = [&](const Settings& fault, std::uint32_t dst = 12) {
      return dead_paths(with(with(kTwoPods, fault), {std::string{"transport.routing="} + routing}),
                        dst, 6);
    };
    EXPECT_THAT(dead({"fault.core=4"}), ElementsAre(4));
    EXPECT_THAT(dead({"fault.core=4"}, 5), IsEmpty());
    EXPECT_THAT(dead({"fault.core=3", "fault.spine=3"}), ElementsAre(3));
    EXPECT_THAT(dead({"fault.spine=2"}), ElementsAre(0, 2, 4));
    EXPECT_THAT(dead({"fault.spine=2"}, 5), IsEmpty());
    EXPECT_THAT(dead({"fault.spine=3", "fault.leaf=3"}), ElementsAre(1, 3, 5));
    EXPECT_THAT(dead({"fault.spine=3", "fault.leaf=2"}), IsEmpty());
  }
}

TEST(ThreeTiers, HashingSpreadsOverEveryCore) {
  for (int core = 0; core < 6; ++core) {
    const Settings settings{"transport.routing=ecmp", "fault.core=" + std::to_string(core)};
    EXPECT_NEAR(static_cast<double>(dead_paths(with(kTwoPods, settings), 12, 600).size()), 100, 35);
  }
}

TEST(Convergence, HashingAvoidsARemoteFailureOnlyAfterTheDelay) {
  for (const Settings& fault :
       {Settings{"fault.leaf=3", "fault.spine=1"},
        Settings{"fault.leaf=3", "fault.spine=1", "fault.kind=down"}, Settings{"fault.spine=2"},
        with(kTwoPods, {"fault.core=1"}), with(kTwoPods, {"fault.leaf=3", "fault.spine=3"}),
        with(kTwoPods, {"fault.spine=2", "fault.kind=down"})}) {
    SCOPED_TRACE(::testing::PrintToString(fault));
    const Settings never = with(fault, {"transport.routing=ecmp", "fault.at=1ms"});
    const Settings soon = with(never, {"fabric.convergence=300us"});
    const auto dead = dead_paths(never, 12, 50, kSecond);
    EXPECT_FALSE(dead.empty());
    EXPECT_EQ(dead_paths(soon, 12, 50, kMillisecond), dead);
    EXPECT_THAT(dead_paths(soon, 12, 50, 1300 * kMicrosecond), IsEmpty());
    const Settings flapping = with(soon, {"fault.until=2ms", "fault.every=5ms"});
    EXPECT_EQ(dead_paths(flapping, 12, 50, 6 * kMillisecond), dead);
  }
}

TEST(Convergence, DoesNotMoveASourceRoute) {
  EXPECT_THAT(dead_paths({"fault.spine=2", "fabric.convergence=0"}, 12, 4), ElementsAre(2));
}

TEST(FullFabric, HasTwoThousandAndFortyEightPathsBetweenFarHosts) {
  class Spines final : public Observer, LinkObserver {
   public:
    LinkObserver& link(const LinkEnds& ends) override {
      if (ends.from.kind == NodeKind::kSpine) used.emplace(ends.plane, ends.from.index);
      return *this;
    }
    HostObserver& host(std::uint32_t) override { throw std::logic_error{"no hosts"}; }
    [[nodiscard]] std::string pack() const override { return {}; }
    void merge(std::string_view) override {}
    void carried(Time, std::uint64_t, bool) override {}
    void queued(Time, std::uint64_t) override {}
    void overflowed(bool) override {}

    std::set<std::pair<std::uint32_t, std::uint32_t>> used;
  } spines;
  const Bench bench{{"fabric.leaves=512", "fabric.hosts_per_leaf=256", "fabric.spines=256"}};
  Fabric fabric{clos_settings(bench.scenario), &spines};
  for (std::uint32_t way = 0; way < 2048; ++way) {
    const Path path{.src = 77'777, .dst = 131'071, .plane = way % 8, .spine = way / 8};
    fabric.send(path.src, path.plane, {wire::encode(bench.sack(path))}, way * kMicrosecond);
  }
  std::vector<Delivery> deliveries;
  fabric.run_until(kNever, deliveries);
  EXPECT_EQ(std::ranges::count(deliveries, 131'071, &Delivery::host), 2048);
  EXPECT_EQ(spines.used.size(), 2048);
}

/// An incast with loss, on a fabric in `count` parts: every frame that arrives, and the totals.
auto run_in_parts(std::uint32_t count) {
  const Bench bench{with(kTwoPods, {"fault.rate=25%", "fault.core=1", "fault.until=20us"})};
  std::deque<Fabric> parts;
  for (std::uint32_t index = 0; index < count; ++index) {
    parts.emplace_back(clos_settings(bench.scenario), nullptr, FabricPart{index, count});
  }
  for (std::uint32_t frame = 0; frame < 800; ++frame) {
    const Path path{.src = frame % 8, .dst = 12 + frame % 2, .spine = frame / 8 % 6};
    parts[path.src % count].send(path.src, 0, {wire::encode(bench.write(path, frame))},
                                 frame / 8 * bench.packet_time());
  }
  std::vector<Delivery> deliveries;
  for (Time time = 0; time < 200 * kMicrosecond; time += bench.scenario.fabric.link_latency) {
    for (Fabric& part : parts) {
      for (auto& [to, ticket, frame] : part.take_crossings()) {
        parts[to].accept(ticket, std::move(frame));
      }
    }
    for (Fabric& part : parts) part.run_until(time, deliveries);
  }
  std::map<std::pair<std::uint32_t, Time>, std::vector<std::uint8_t>> frames;
  for (const Delivery& got : deliveries) frames[{got.host, got.arrival}] = got.frame.bytes;
  FabricStatistics all = parts[0].statistics();
  for (std::uint32_t index = 1; index < count; ++index) all.add(parts[index].statistics());
  EXPECT_GT(all.packets.trimmed, 0);
  EXPECT_GT(all.packets.lost, 0);
  return std::tuple{frames,
                    all.packets.trimmed,
                    all.packets.lost,
                    all.packets.ecn_marked,
                    all.planes[0].bytes,
                    all.faults[0].last_data_lost,
                    all.faults[0].first_reuse};
}

TEST(Parts, TheirNumberChangesNothing) {
  const auto whole = run_in_parts(1);
  EXPECT_TRUE(run_in_parts(2) == whole);
  EXPECT_TRUE(run_in_parts(5) == whole);
}

}  // namespace
}  // namespace mrc::sim::test
