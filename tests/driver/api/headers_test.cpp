// What a QP's attributes do to its frames.
#include <set>

#include "sim/capture/capture_reader.hpp"
#include "sim/wire/codec.hpp"
#include "tests/driver/api/host.hpp"

namespace mrc::test {
namespace {

namespace wire = sim::wire;

class ApiHeaders : public Api {
 protected:
  void start_capturing(const std::string& scenario) { start(scenario, {"--pcap", "c.pcapng"}); }

  /// Ends the server. Each packet is there as it left its NIC, and again if it arrived.
  std::vector<wire::Packet> captured() {
    end_server();
    std::vector<wire::Packet> packets;
    for (const auto& frame : sim::read_capture(path("c.pcapng"))) {
      packets.push_back(wire::decode(frame.bytes));
    }
    return packets;
  }
};

TEST_F(ApiHeaders, DataHasItsQpsTrafficClassAndHopLimit) {
  struct Case {
    uint8_t traffic_class, hop_limit;
    int dscp, hops;
  };
  constexpr Case kCases[] = {{0x20, 9, 8, 9}, {106, 255, 26, 255}, {0, 0, 26, 64}, {2, 1, 26, 64}};
  for (const char* transport : {"", "transport = {routing = 'ecmp', ip_version = 4}"}) {
    SCOPED_TRACE(transport);
    start_capturing(std::string{kSmallFabric} + transport);
    Host a{0};
    Host b{2};
    std::vector<uint32_t> targets;
    for (const Case& asked : kCases) {
      mrc_qp* const from = a.make_qp();
      mrc_qp* const to = b.make_qp();
      ibv_qp_attr attr = towards(b.gid, targets.emplace_back(number_of(to)));
      attr.ah_attr.grh.traffic_class = asked.traffic_class;
      attr.ah_attr.grh.hop_limit = asked.hop_limit;
      connect(from, attr);
      connect(to, a, from);
      must(Write{a, b, 5000}.post(from) == 0);
      EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
    }
    const std::vector<wire::Packet> packets = captured();
    for (size_t i = 0; i < targets.size(); ++i) {
      std::set<int> dscps;
      int most_hops = 0;
      for (const wire::Packet& packet : packets) {
        if (!wire::is_write(packet.bth.opcode) || packet.bth.dqp != targets[i]) continue;
        dscps.insert({packet.ip.dscp, packet.outermost().dscp});
        most_hops = std::max<int>(most_hops, packet.outermost().hop_limit);
      }
      EXPECT_THAT(dscps, testing::ElementsAre(kCases[i].dscp));
      EXPECT_EQ(most_hops, kCases[i].hops);
    }
  }
}

TEST_F(ApiHeaders, AClassOfTrimmedPacketsOrALateChangeIsRefused) {
  start();
  Host host{0};
  mrc_qp* const qp = host.make_qp();
  must(move_to(qp, IBV_QPS_INIT) == 0);
  const auto give = [&](ibv_qp_state state, uint8_t traffic_class, uint8_t hop_limit) {
    ibv_qp_attr attr = towards(host.gid, 5000);
    attr.qp_state = state;
    attr.ah_attr.grh.traffic_class = traffic_class;
    attr.ah_attr.grh.hop_limit = hop_limit;
    return mrc_modify_qp(qp, &attr, kRtrMask, nullptr, 0);
  };
  EXPECT_EQ(give(IBV_QPS_RTR, wire::CodePoints{}.trimmed << 2, 9), EINVAL);
  ASSERT_EQ(give(IBV_QPS_RTR, 32, 9), 0);
  EXPECT_EQ(give(IBV_QPS_RTS, 36, 9), EINVAL);
  EXPECT_EQ(give(IBV_QPS_RTS, 32, 10), EINVAL);
  EXPECT_EQ(give(IBV_QPS_RTS, 32, 9), 0);
}

TEST_F(ApiHeaders, AQpWhosePeerSendsNoTrimNacksStillSendsItsOwn) {
  start(kCongestedFabric);
  Host a{0};
  Host b{2};
  mrc_qp* const from = a.make_qp();
  mrc_qp* const to = b.make_qp();
  connect(from, b, to);
  connect(to, a, from, {{.cap = MRC_QP_CAP_TRIM_NACK_DEST_UNSUPPORTED}, MRC_QP_CAP});
  must(Write{a, b, Host::kHalf}.post(from) == 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  EXPECT_GT(counter(2, "rx_trimmed"), 0U);
  EXPECT_EQ(counter(0, "rx_nack"), counter(2, "rx_trimmed"));

  must(Write{b, a, Host::kHalf}.post(to) == 0);
  EXPECT_EQ(completion(b.cq).status, IBV_WC_SUCCESS);
  EXPECT_TRUE(a.holds(b, 0, Host::kHalf) && b.holds(a, 0, Host::kHalf));
}

// A SACK echoes its packet's timestamp, moved on by the time for which the responder held it.
TEST_F(ApiHeaders, AQpWhosePeerReportsNoServiceTimeStillReportsItsOwn) {
  start_capturing(kSmallFabric);
  Host a{0};
  Host b{2};
  const Link link{a, b, {{.cap = MRC_QP_CAP_SVC_TIME_DEST_UNSUPPORTED}, MRC_QP_CAP}};
  must(Write{a, b, 4096}.post(link.from) == 0);
  EXPECT_EQ(completion(a.cq).status, IBV_WC_SUCCESS);
  std::set<uint16_t> sent;
  std::set<uint16_t> echoed;
  for (const wire::Packet& packet : captured()) {
    if (wire::is_write(packet.bth.opcode)) sent.insert(packet.timestamp.tx_timestamp);
    if (packet.bth.opcode == wire::Opcode::kSack) echoed.insert(packet.seth.tx_timestamp);
  }
  ASSERT_FALSE(echoed.empty());
  EXPECT_THAT(echoed, testing::Each(testing::Not(testing::AnyOfArray(sent))));
}

}  // namespace
}  // namespace mrc::test
