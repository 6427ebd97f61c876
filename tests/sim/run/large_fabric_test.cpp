// Real NICs in three tiers, and in the full fabric.
#include <gmock/gmock.h>

#include <set>

#include "sim/run/run.hpp"
#include "sim/wire/codec.hpp"

namespace mrc::sim {
namespace {

Result deliver(std::string_view text, const std::vector<std::string>& settings,
               const ClusterOptions& options = {}) {
  const Scenario scenario = parse_scenario(text, settings);
  Result result = run_scenario(scenario, options);
  EXPECT_TRUE(result.succeeded()) << summarize(scenario, result);
  return result;
}

double slowdown(const Result& result) {
  return static_cast<double>(result.completion) / static_cast<double>(result.ideal);
}

constexpr std::string_view kBetweenPods = R"(
  nic.profile = "1x100g"
  fabric = {pods = 2, leaves = 4, hosts_per_leaf = 2, spines = 2}
  traffic = [{src = 0, dst = 7, size = "512KiB"}])";

TEST(ThreeTiers, EveryRoutingComesNearTheIdealAndSurvivesADeadCore) {
  for (const std::string routing : {"srv6", "srv6-srh", "structured", "ecmp"}) {
    SCOPED_TRACE(routing);
    const Result healthy = deliver(kBetweenPods, {"transport.routing=" + routing});
    EXPECT_GE(slowdown(healthy), 1);
    EXPECT_LT(slowdown(healthy), 1.1);
    const Result hurt = deliver(kBetweenPods, {"transport.routing=" + routing, "fault.core=3"});
    EXPECT_GT(hurt.fabric.packets.lost, 0);
  }
}

TEST(ThreeTiers, AnOversubscribedCoreSetsThePace) {
  const Result result =
      deliver(kBetweenPods, {"fabric.spines=1", "fabric.cores=1", "traffic.1.src=2",
                             "traffic.1.dst=4", "traffic.size=512KiB"});
  EXPECT_GT(result.ideal, 2 * 128 * wire_time(4096, 100'000));
  EXPECT_GE(slowdown(result), 1);
  EXPECT_LT(slowdown(result), 1.25);
}

TEST(Convergence, ASinglePathWaitsForIt) {
  const auto completion = [](int spine, const std::string& delay) {
    return deliver("nic.profile = '1x100g'\ntransport = {routing = 'ecmp', paths = 1}",
                   {"traffic.size=1", "fabric.spines=2", "fabric.convergence=" + delay,
                    "fault.spine=" + std::to_string(spine)})
        .completion;
  };
  EXPECT_LT(std::max(completion(0, "0"), completion(1, "0")), 10 * kMicrosecond);
  const Time late = std::max(completion(0, "100us"), completion(1, "100us"));
  EXPECT_GT(late, 100 * kMicrosecond);
  EXPECT_LT(late, 200 * kMicrosecond);
}

TEST(FullFabric, AJobAnywhereInItUsesItsRealAddressesAndPaths) {
  std::set<IpAddress> routes;
  std::set<IpAddress> destinations;
  const auto watch = [&](const TappedFrame& frame) {
    const wire::Packet packet = wire::decode(frame.bytes);
    if (frame.outbound && wire::is_write(packet.bth.opcode)) {
      routes.insert(packet.outermost().dst);
      destinations.insert(packet.ip.dst);
    }
    return true;
  };
  deliver(R"(fabric = {leaves = 512, hosts_per_leaf = 256, spines = 256}
             traffic = [{pattern = "permutation", hosts = [70000, 131071], size = 1, count = 256}])",
          {}, {.tap = watch});
  EXPECT_EQ(routes.size(), 2 * 256);
  // Leaf 273, downlink 112; and leaf 511, downlink 255.
  EXPECT_THAT(destinations, testing::ElementsAre(parse_ip_address("fd00:6d72:6300::11:1070"),
                                                 parse_ip_address("fd00:6d72:6300::1f:f0ff")));
}

}  // namespace
}  // namespace mrc::sim
