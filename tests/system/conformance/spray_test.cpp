// How a requester spreads packets over its paths (OCP MRC 1.0, section 9).
#include <map>
#include <set>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class Spray : public Conformance {
 protected:
  [[nodiscard]] std::uint32_t evs() const { return scenario_.profile.ports * kUplinks; }

  /// Each turn of the rotation takes every uplink of every plane once, under the same entropy.
  void expect_rotation(const auto& uplink_of) {
    connection_.paths = evs();
    connect();
    ASSERT_EQ(qp_->query().evs, evs());
    std::map<std::uint32_t, std::pair<std::uint32_t, std::uint32_t>> path_of_entropy;
    for (int turn = 0; turn < 3; ++turn) {
      post(request(evs() * kMtu));
      std::set<std::pair<std::uint32_t, std::uint32_t>> paths;
      for (const Seen& packet : settle().writes) {
        const std::pair<std::uint32_t, std::uint32_t> path{packet.port, uplink_of(packet)};
        EXPECT_LT(path.second, kUplinks);
        EXPECT_NE(packet.udp.sport, 0);
        EXPECT_EQ(packet.eth.src, network_.ports[packet.port].mac);
        EXPECT_EQ(packet.eth.dst, network_.ports[packet.port].next_hop);
        EXPECT_EQ(path_of_entropy.emplace(packet.entropy(), path).first->second, path);
        paths.insert(path);
      }
      EXPECT_THAT(paths, SizeIs(evs())) << "turn " << turn;
    }
    EXPECT_THAT(path_of_entropy, SizeIs(evs()));
  }

  /// Checks the container: the block, this leaf, a spine, the peer's leaf and its downlink.
  static std::uint32_t uplink_in_container(const Seen& packet) {
    const IpAddress& container = packet.outermost().dst;
    std::vector<std::uint32_t> groups;
    for (std::size_t i = 0; i < container.size(); i += 2) {
      groups.push_back(container[i] << 8 | container[i + 1]);
    }
    const std::uint32_t plane = packet.port << 11;
    const std::uint32_t uplink = groups[3] & 0x7FF;
    EXPECT_THAT(groups, ElementsAre(0xFCBB, 0xBB00, 0x4001 | plane, 0x8000 | plane | uplink,
                                    0x4003 | plane, 0xC001 | plane, 0, 0));
    return uplink;
  }
};

TEST_P(Spray, Srv6TakesEveryPathInTurn) { expect_rotation(uplink_in_container); }

TEST_P(Spray, Srv6WithAnSrhTakesEveryPathInTurn) {
  connection_.routing = mrc::Routing::kSrv6Srh;
  expect_rotation(uplink_in_container);
}

TEST_P(Spray, StructuredEvsTakeEveryPathInTurn) {
  connection_.routing = mrc::Routing::kStructured;
  for (const bool swapped : {false, true}) {
    network_.options.swap_entropy = swapped;
    expect_rotation([&](const Seen& packet) { return packet.entropy(swapped) >> 22; });
  }
}

TEST_P(Spray, EcmpVariesTheSourcePortAndFlowLabelAndLoadsThePlanesEqually) {
  connection_.routing = mrc::Routing::kEcmp;
  connection_.paths = evs();
  for (const bool ipv4 : {false, true}) {
    if (ipv4) connection_.peer_address = map_ipv4(0x0A00'0000 | kPeerPlace);
    connect();
    post(request(evs() * kMtu));
    std::set<std::uint16_t> source_ports;
    std::set<std::uint32_t> flow_labels;
    std::vector<std::uint32_t> load(scenario_.profile.ports);
    for (const Seen& packet : settle().writes) {
      source_ports.insert(packet.udp.sport);
      flow_labels.insert(packet.ip.flow_label);
      ++load[packet.port];
    }
    EXPECT_THAT(source_ports, SizeIs(evs()));
    EXPECT_THAT(flow_labels, SizeIs(ipv4 ? 1 : evs()));
    EXPECT_THAT(load, testing::Each(kUplinks));
  }
}

TEST_P(Spray, OnePathMeansOnePortAndOneEntropy) {
  connection_.routing = mrc::Routing::kEcmp;
  connection_.paths = 1;
  connection_.trimmable = false;
  connect();
  post(request(6 * kMtu));
  std::vector<Seen> sent = settle().writes;
  ASSERT_THAT(sent, SizeIs(6));
  sent.push_back(only(exchange(peer_.nack(sent[1], NackReason::kNoBuffer)).writes));
  for (const Seen& packet : sent) {
    EXPECT_EQ(packet.port, sent[0].port);
    EXPECT_EQ(packet.entropy(), sent[0].entropy());
    EXPECT_EQ(packet.ip.dscp, CodePoints{}.no_trim);
  }
}

TEST_P(Spray, AnswersTakeARouteOfTheirOwnPlaneToThePeer) {
  connect();
  for (std::uint32_t port = 0; port < scenario_.profile.ports; ++port) {
    const Traffic traffic = exchange(write({0, 4}), port);
    EXPECT_LT(uplink_in_container(only(traffic.sacks)), kUplinks);
    EXPECT_LT(uplink_in_container(only(traffic.acks)), kUplinks);
  }
}

MRC_CONFORMANCE_SUITE(Spray);

}  // namespace
}  // namespace mrc::sim::wire
