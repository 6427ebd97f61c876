// The paths by which a responder answers (OCP MRC 1.0, section 7.5.2.1).
#include <set>

#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class ReturnPath : public Conformance {
 protected:
  static constexpr std::uint32_t kDead = 2;

  ReturnPath() {
    scenario_.fabric.planes = 1;
    network_.ports.resize(1);
    connection_.paths = kUplinks;
  }

  /// The spine's index, or under ECMP the source port.
  [[nodiscard]] std::uint32_t path_of(const Packet& packet) const {
    if (connection_.routing == mrc::Routing::kEcmp) return packet.udp.sport;
    if (connection_.routing == mrc::Routing::kStructured) return packet.entropy() >> 22;
    return (packet.outer->dst[6] << 8 | packet.outer->dst[7]) & 0x7FF;
  }

  Packet write_from_port(int source_port) {
    Packet packet = write({0, 8});
    packet.udp.sport = static_cast<std::uint16_t>(source_port);
    return packet;
  }
};

TEST_P(ReturnPath, AnswersToAFixedSourcePortTakeEveryPath) {
  using enum layout::Routing;
  for (const auto& [routing, source_port] : {std::pair{kSrv6, 0xC000},
                                             {kSrv6, 0xC002},
                                             {kSrv6Srh, 0},
                                             {kStructured, 4971},
                                             {kEcmp, 0xFFFF}}) {
    for (const bool labelled : {false, true}) {
      SCOPED_TRACE(testing::Message()
                   << name_of(routing) << ", port " << source_port << ", flow label " << labelled);
      connection_.routing = routing;
      connect();
      std::set<std::uint32_t> of_sacks;
      std::set<std::uint32_t> of_acks;
      std::set<std::uint32_t> of_nacks;
      for (std::uint32_t turn = 0; turn < 3 * kUplinks; ++turn) {
        Packet packet = write_from_port(source_port);
        if (!labelled) packet.ip.flow_label = 0;
        const Traffic traffic = exchange(packet);
        of_sacks.insert(path_of(only(traffic.sacks)));
        of_acks.insert(path_of(only(traffic.acks)));
      }
      Packet packet = write_from_port(source_port);
      if (!labelled) packet.ip.flow_label = 0;
      for (std::uint32_t turn = 0; turn < 2 * kUplinks; ++turn) {
        of_nacks.insert(
            path_of(only(exchange(trim(frame(packet), 146, CodePoints{}.trimmed)).nacks)));
      }
      // SACKs and ACKs share one rotation.
      EXPECT_GE(of_sacks.size(), kUplinks / 2);
      EXPECT_GE(of_acks.size(), kUplinks / 2);
      of_sacks.merge(of_acks);
      EXPECT_THAT(of_sacks, SizeIs(kUplinks));
      EXPECT_THAT(of_nacks, SizeIs(kUplinks));
    }
  }
}

TEST_P(ReturnPath, AmongNicsOfThisKindAnAnswerMayTakeThePathOfItsRequest) {
  network_.mirror_replies = true;
  connect();
  post(request(kUplinks * kMtu));
  const std::vector<Seen> sent = by_psn(settle());
  for (const int number : {2, 2, 0, 3, 1}) {
    const Traffic traffic = exchange(write_from_port(sent.at(number).udp.sport));
    EXPECT_EQ(path_of(only(traffic.sacks)), path_of(sent[number]));
    EXPECT_EQ(path_of(only(traffic.acks)), path_of(sent[number]));
  }
}

TEST_P(ReturnPath, NoAnswerTakesAnEvThatIsBadOrDenied) {
  constexpr std::uint8_t kAlwaysSkipVerdict = 2;
  for (const auto& [denied, mirror] :
       {std::pair{false, false}, {false, true}, {true, false}, {true, true}}) {
    SCOPED_TRACE(testing::Message() << "denied " << denied << ", mirror " << mirror);
    network_.mirror_replies = mirror;
    connect();
    post(request(kUplinks * kMtu));
    const std::vector<Seen> sent = by_psn(settle());
    for (const Seen& packet : sent) {
      Packet sack = peer_.sack(packet, packet.bth.psn);
      if (!denied && path_of(packet) == kDead) sack.seth.m = kAlwaysSkipVerdict;
      send(sack);
    }
    exchange(peer_.ack(sent.back().bth.psn, 1));
    if (denied) nic_->deny_uplink({0, kDead});

    // The peer uses the NIC's own entropies, as another of its kind would.
    for (std::uint32_t turn = 0; turn < 3 * kUplinks; ++turn) {
      Packet packet = write_from_port(sent[turn % kUplinks].udp.sport);
      packet.ip.flow_label = sent[turn % kUplinks].ip.flow_label;
      const Traffic traffic = exchange(packet);
      EXPECT_NE(path_of(only(traffic.sacks)), kDead);
      EXPECT_NE(path_of(only(traffic.acks)), kDead);
    }
    if (denied) nic_->allow_uplink({0, kDead});
  }
}

using DeadReturnPath = ReturnPath;

TEST_P(DeadReturnPath, IsLeftByAQpThatOnlyReceives) {
  constexpr int kMostMessages = 1000;
  constexpr int kProof = 16 * kUplinks;  // Messages in a row with no answer on the dead path.
  connection_.base_rtt = period() / 8;
  connection_.reorder.reset();
  connection_.blame = true;
  connect();

  // The peer sends one message at a time, resends it until it hears an ACK, and answers probes.
  int in_a_row = 0;
  for (int number = 0; number < kMostMessages && in_a_row < kProof; ++number, ++in_a_row) {
    Packet packet = write_from_port(0xC000);
    for (int attempt = 0;; ++attempt, packet.bth.rtx = true) {
      ASSERT_LT(attempt, 3);
      send(packet);
      const Traffic traffic = bench_->run_for(to_time(period()) / 8);
      for (const Seen& probe : traffic.others) {
        if (path_of(probe) != kDead) send(peer_.sack(probe, nic_psn(-1)));
      }
      if (path_of(only(traffic.sacks)) == kDead) in_a_row = 0;
      if (path_of(only(traffic.acks)) != kDead) break;
      in_a_row = 0;
    }
  }
  EXPECT_EQ(in_a_row, kProof);
}

// A duplicate draws a SACK and an ACK, so over two paths each could keep to its own.
TEST_P(DeadReturnPath, OfTwoDoesNotTakeEveryAck) {
  network_.uplinks = connection_.paths = 2;
  connection_.base_rtt = period() / 8;
  connection_.reorder.reset();
  connection_.blame = true;
  // The rotation slips at one reply in four, so an ACK changes its path after 2.7 tries on average.
  constexpr int kConnections = 32;
  constexpr int kMostAttempts = 4 * kConnections;
  int attempts = 0;
  for (int each = 0; each < kConnections; ++each) {
    connect();
    const Packet packet = write_from_port(0xC000);
    Traffic traffic = exchange(packet);
    const std::uint32_t dead = path_of(only(traffic.acks));
    while (path_of(only(traffic.acks)) == dead) {
      for (const Seen& probe : traffic.others) {
        if (path_of(probe) != dead) send(peer_.sack(probe, nic_psn(-1)));
      }
      ASSERT_LE(++attempts, kMostAttempts);
      send(resent(packet));
      traffic = bench_->run_for(to_time(period()) / 2);
    }
  }
}

MRC_CONFORMANCE_SUITE_ON(DeadReturnPath, "1x100g", "2x1g");
MRC_CONFORMANCE_SUITE(ReturnPath);

}  // namespace
}  // namespace mrc::sim::wire
