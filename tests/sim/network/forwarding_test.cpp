#include <gmock/gmock.h>

#include <set>
#include <tuple>

#include "sim/kernel/random.hpp"
#include "sim/scenario/timing.hpp"
#include "tests/sim/network/bench.hpp"

namespace mrc::sim::test {
namespace {

using ::testing::HasSubstr;

TEST(Forwarding, EveryEnvelopeReachesEveryHostIntact) {
  for (const auto& envelope : kEnvelopes) {
    SCOPED_TRACE(::testing::PrintToString(envelope));
    for (std::uint32_t dst = 0; dst < 16; ++dst) {
      if (dst == 6) continue;
      Bench bench{envelope};
      const Path path{.src = 6, .dst = dst, .plane = dst % 8, .spine = dst % 4};
      const wire::Packet sent = bench.write(path, 77);
      bench.send(path, sent, 0);

      const auto deliveries = bench.drain();
      ASSERT_EQ(deliveries.size(), 1);
      EXPECT_EQ(deliveries[0].host, dst);
      EXPECT_EQ(deliveries[0].plane, path.plane);
      EXPECT_EQ(deliveries[0].frame.bytes.size(), full_frame_bytes(bench.scenario.transport));
      const wire::Packet got = wire::decode(deliveries[0].frame.bytes);
      EXPECT_EQ(got.outcome, wire::Outcome::kOk) << got.problem;
      EXPECT_EQ(got.payload, sent.payload);
      EXPECT_EQ(got.eth.dst, host_mac(dst, path.plane));
      EXPECT_EQ(got.eth.src, next_hop_mac(bench.scenario.fabric, dst, path.plane));
      EXPECT_EQ(got.outermost().hop_limit, dst / 4 == 1 ? 63 : 61);
      if (got.outer) {
        EXPECT_EQ(got.outer->dst, container({}));
        EXPECT_EQ(got.ip.hop_limit, 64);
      }
    }
  }
}

TEST(Forwarding, AddressesFollowThePlan) {
  const FabricSettings fabric{.leaves = 2048, .hosts_per_leaf = 64};
  EXPECT_EQ(host_address(fabric, 2047 * 64 + 5, 4), wire::map_ipv4(0x0A7F'F005));
  EXPECT_EQ(host_address(fabric, 65, 6),
            (IpAddress{0xfd, 0, 0x6d, 0x72, 0x63, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10, 1}));
  EXPECT_EQ(make_usid(UsidRole::kSpine, 5, 0x123), 0xA923);
}

TEST(Forwarding, EachSwitchStoresTheWholeFrameBeforeForwardingIt) {
  Bench bench{{"fabric.switch_latency=70ns"}};
  constexpr Time kPacket = 4262 * 80;
  bench.stream({.dst = 5}, 1);
  bench.stream({.src = 8, .dst = 9}, 1);
  const auto deliveries = bench.drain();
  ASSERT_EQ(deliveries.size(), 2);
  EXPECT_EQ(deliveries[0].arrival, kPacket + (2 * 500 + 70) * kNanosecond);
  EXPECT_EQ(deliveries[1].arrival, 3 * kPacket + (4 * 500 + 3 * 70) * kNanosecond);
}

TEST(Forwarding, BaseRttIsWhatAPacketAndItsSackTakePlusTheNics) {
  Bench bench{{"fabric.switch_latency=30ns"}};
  bench.stream({}, 1, bench.packet_time());
  const Time there = bench.drain().at(0).arrival;
  const Path back{.src = 5, .dst = 0};
  bench.send(back, bench.sack(back), there + 178 * 80);
  const Time nics = (kNicPipelineCycles + 2 * 67) * 4 * kNanosecond;
  EXPECT_EQ(bench.drain().at(0).arrival + nics, bench.scenario.base_rtt);
}

TEST(Forwarding, ALineRateStreamNeverQueues) {
  Bench bench;
  bench.stream({}, 200);
  const auto deliveries = bench.drain();
  ASSERT_EQ(deliveries.size(), 200);
  EXPECT_EQ(deliveries.back().arrival - deliveries.front().arrival, 199 * bench.packet_time());
  EXPECT_EQ(bench.packets().ecn_marked, 0);
  EXPECT_EQ(bench.statistics().planes[0].bytes, 200 * 4238);
  EXPECT_EQ(bench.statistics().planes[1].bytes, 0);
}

/// Which spine a packet crosses, found by killing each in turn.
template <typename Edit>
std::uint32_t spine_taken(const std::vector<std::string>& settings, const Path& path, Edit edit) {
  for (std::uint32_t spine = 0; spine < 4; ++spine) {
    Bench bench{with(settings, {"fault.spine=" + std::to_string(spine)})};
    wire::Packet packet = bench.write(path);
    edit(packet);
    bench.send(path, packet, 0);
    if (bench.drain().empty() && bench.statistics().unroutable == 0) return spine;
  }
  return 99;
}

TEST(Forwarding, TheUsidOrStructuredEvNamesTheSpine) {
  const auto as_built = [](wire::Packet&) {};
  for (std::uint32_t spine = 0; spine < 4; ++spine) {
    EXPECT_EQ(spine_taken({}, {.spine = spine}, as_built), spine);
    EXPECT_EQ(spine_taken({"transport.routing=structured"}, {.spine = spine + 1020}, as_built),
              spine);
    EXPECT_EQ(spine_taken({"transport.routing=structured", "transport.swap_entropy=true"}, {},
                          [&](wire::Packet& packet) {
                            packet.udp.sport = static_cast<std::uint16_t>(spine << 6 | 0x3F);
                          }),
              spine);
  }
}

TEST(Forwarding, EcmpKeepsAFlowOnOneSpineAndSpreadsSourcePorts) {
  for (const char* version : {"transport.ip_version=4", "transport.ip_version=6"}) {
    Bench bench{{"transport.routing=ecmp", version, "transport.mtu=256", "fault.spine=2"}};
    for (std::uint32_t port = 0; port < 400; ++port) {
      bench.stream({.spine = port}, 2, port * kMicrosecond);
    }
    std::multiset<std::uint16_t> arrived;
    for (const wire::Packet& packet : decoded(bench.drain())) arrived.insert(packet.udp.sport);
    for (const std::uint16_t port : arrived) EXPECT_EQ(arrived.count(port), 2);
    EXPECT_NEAR(static_cast<double>(arrived.size()), 600, 60);
  }
}

TEST(Forwarding, APathGoesOnInTheSrh) {
  const std::vector<std::uint16_t> usids{0x4000, 0x8002, 0x4001, 0xC001};
  for (std::ptrdiff_t cut = 1; cut < 4; ++cut) {
    Bench bench{{"transport.routing=srv6-srh"}};
    wire::Packet packet = bench.write({});
    packet.outer = {.dst = container({usids.begin(), usids.begin() + cut})};
    packet.srh = {.segments_left = 1, .segments = {container({usids.begin() + cut, usids.end()})}};
    bench.send({}, packet, 0);
    const auto deliveries = bench.drain();
    ASSERT_EQ(deliveries.size(), 1) << cut;
    EXPECT_EQ(deliveries[0].host, 5);
    EXPECT_EQ(decoded(deliveries)[0].outcome, wire::Outcome::kOk);
  }
}

TEST(Forwarding, AFrameWithNoRouteIsCountedWithItsCause) {
  const auto cause = [](const std::vector<std::string>& settings, auto edit) {
    Bench bench{settings};
    wire::Packet packet = bench.write({});
    edit(packet);
    bench.send({}, packet, 0);
    EXPECT_TRUE(bench.drain().empty());
    EXPECT_EQ(bench.statistics().unroutable, 1);
    return bench.statistics().unroutable_cause;
  };
  const auto routed = [&](const std::vector<std::uint16_t>& usids) {
    return cause({}, [&](wire::Packet& packet) { packet.outer = {.dst = container(usids)}; });
  };
  EXPECT_THAT(routed({0x4001, 0xC001}), HasSubstr("active uSID"));
  EXPECT_THAT(routed({0x4000, 0x8004, 0x4001, 0xC001}), HasSubstr("at leaf 0 of plane 0"));
  EXPECT_THAT(routed({0x4000, 0x8800, 0x4001, 0xC001}), HasSubstr("no neighbour"));
  EXPECT_THAT(routed({0x4000, 0x8003}), HasSubstr("at spine 3"));
  EXPECT_THAT(routed({0x4000, 0xC004}), HasSubstr("no neighbour"));

  const std::vector<std::string> ecmp{"transport.routing=ecmp"};
  EXPECT_THAT(cause(ecmp, [](wire::Packet& packet) { packet.eth.dst[5] ^= 1; }), HasSubstr("MAC"));
  EXPECT_THAT(cause(ecmp, [](wire::Packet& packet) { packet.ip.hop_limit = 3; }),
              HasSubstr("hop limit"));
  EXPECT_THAT(cause(ecmp, [](wire::Packet& packet) { packet.ip.dst[15] = 4; }),
              HasSubstr("no host"));
  EXPECT_THAT(cause(ecmp, [](wire::Packet& packet) { packet.ip.dst[0] = 0x20; }),
              HasSubstr("no host"));
}

TEST(Forwarding, MangledFramesAreAllAccountedFor) {
  RandomStream random{1, {}};
  for (const auto& envelope : kEnvelopes) {
    Bench bench{with(envelope, {"transport.mtu=256", "fault.kind=corrupt", "fault.rate=0.5"})};
    constexpr std::uint32_t kFrames = 2000;
    for (std::uint32_t i = 0; i < kFrames; ++i) {
      wire::Bytes bytes = wire::encode(bench.write({}));
      bytes[random.below(140)] = static_cast<std::uint8_t>(random.next());
      if (random.chance(0.5)) bytes.resize(random.below(160));
      bytes.shrink_to_fit();
      bench.fabric.send(0, 0, {std::move(bytes)}, i * kMicrosecond);
    }
    const auto intact = std::ranges::count_if(
        bench.drain(), [](const Delivery& delivery) { return !delivery.frame.corrupted; });
    EXPECT_EQ(intact + bench.packets().lost + bench.statistics().control_lost, kFrames);
  }
}

TEST(Forwarding, TwoHostsOfTheLargestFabricMeet) {
  Bench bench{{"fabric.leaves=2048", "fabric.hosts_per_leaf=64", "fabric.spines=2048"}};
  bench.stream({.src = 131071, .dst = 63, .plane = 7, .spine = 2047}, 1);
  EXPECT_EQ(bench.drain().at(0).host, 63);
}

TEST(Forwarding, RefusesAFrameForThePastOrForNoPort) {
  Bench bench{{"fabric.planes=2"}};
  std::vector<Delivery> deliveries;
  bench.fabric.run_until(10 * kMicrosecond, deliveries);
  EXPECT_THROW(bench.stream({}, 1, 9 * kMicrosecond), std::logic_error);
  EXPECT_THROW(bench.stream({.plane = 2}, 1, 11 * kMicrosecond), std::logic_error);
  EXPECT_EQ(bench.fabric.next_event(), kNever);
  EXPECT_EQ(bench.fabric.links_up(0, 0), 0b11);
}

using Trace = std::set<std::tuple<std::uint32_t, Time, wire::Bytes>>;

/// An incast with loss in which every sender keeps the same beat, so that ties abound.
Trace lossy_incast(const std::string& seed, bool stepwise) {
  Bench bench{{seed, "transport.mtu=1024", "fault.kind=loss", "fault.rate=0.1", "fault.spine=1"}};
  const Time beat = bench.packet_time();
  const auto send = [&](std::uint32_t src, std::uint32_t psn) {
    const Path path{.src = src, .dst = 0, .spine = psn % 4};
    bench.send(path, bench.write(path, psn), psn * beat);
  };
  std::vector<Delivery> deliveries;
  if (stepwise) {
    for (std::uint32_t psn = 0; psn < 100; ++psn) {
      for (std::uint32_t src = 15; src > 0; --src) send(src, psn);
      const std::size_t known = deliveries.size();
      bench.fabric.run_until(psn * beat, deliveries);
      // Nothing turns up that the last call should have handed over.
      for (std::size_t i = known; i < deliveries.size(); ++i) {
        EXPECT_GT(deliveries[i].arrival, (psn - 1) * beat + bench.scenario.fabric.link_latency);
      }
    }
  } else {
    for (std::uint32_t src = 1; src < 16; ++src) {
      for (std::uint32_t psn = 0; psn < 100; ++psn) send(src, psn);
    }
  }
  bench.fabric.run_until(kNever, deliveries);
  Trace trace;
  for (const Delivery& each : deliveries) trace.emplace(each.host, each.arrival, each.frame.bytes);
  return trace;
}

TEST(Determinism, OnlyTheSeedChangesTheOutcome) {
  const Trace trace = lossy_incast("seed=1", false);
  EXPECT_GT(trace.size(), 500);
  EXPECT_TRUE(trace == lossy_incast("seed=1", true));
  EXPECT_FALSE(trace == lossy_incast("seed=2", false));
}

}  // namespace
}  // namespace mrc::sim::test
