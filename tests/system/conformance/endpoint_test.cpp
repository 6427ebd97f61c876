// EV probes and port status updates on the wire (OCP MRC 1.0, sections 7.3, 7.4.7 and 7.4.8).
#include "tests/system/conformance/conformance.hpp"

namespace mrc::sim::wire {
namespace {

class EndpointRequests : public Conformance {
 protected:
  static constexpr std::uint8_t kPortStatus = 0;
  static constexpr std::uint8_t kEvProbe = 1;

  Packet endpoint_request(std::uint8_t op, std::uint16_t id, std::uint32_t mask = 0) {
    Packet packet = stamped(peer_.probe(0), 0x1234, true);
    packet.bth = {.opcode = Opcode::kEndpointRequest, .dqp = 2, .psn = id};
    packet.erth = {.op = op, .port_status_mask = mask};
    return packet;
  }

  /// Firmware answers, so it may take longer than settle() waits.
  Traffic answers_to(const Bytes& bytes) {
    bench_->send(bytes, 0, false);
    return bench_->run_for(to_time(period()));
  }

  void expect_answered(const Bytes& bytes) {
    const Packet asked = decode(bytes);
    const Traffic traffic = answers_to(bytes);
    EXPECT_THAT(traffic, SizeIs(1));
    const Seen answer = only(traffic.others);
    EXPECT_EQ(answer.bth.opcode, Opcode::kEndpointResponse);
    EXPECT_EQ(answer.ip.dst, asked.ip.src);
    EXPECT_EQ(answer.bth.dqp, 2);
    EXPECT_EQ(answer.bth.psn, asked.bth.psn);
    EXPECT_EQ(answer.eeth.op, asked.erth.op);
    EXPECT_EQ(answer.eeth.tx_timestamp, 0x1234);
  }

  /// Bit n is set if a message's packets use port n.
  std::uint32_t ports_in_use() {
    post(request(2 * network_.ports.size() * kMtu));
    const std::vector<Seen> sent = by_psn(settle());
    exchange(peer_.ack(sent.back().bth.psn, sent.back().meth.msn));
    std::uint32_t ports = 0;
    for (const Seen& packet : sent) ports |= 1U << packet.port;
    return ports;
  }

  [[nodiscard]] std::uint32_t all_ports() const { return (1U << network_.ports.size()) - 1; }
};

TEST_P(EndpointRequests, AreAnsweredWithTheirIdEvenIfTrimmed) {
  connect();
  expect_answered(frame(endpoint_request(kEvProbe, 0xBEEF)));
  expect_answered(frame(endpoint_request(kPortStatus, 7, ~0U)));
  expect_answered(trim(frame(endpoint_request(kEvProbe, 8)), 146, CodePoints{}.trimmed));
}

TEST_P(EndpointRequests, AStrangersEvProbeIsAnswered) {
  connect();
  Packet probe = endpoint_request(kEvProbe, 5);
  probe.ip.src[14] ^= 0x40;
  expect_answered(frame(probe));
  qp_.reset();
  expect_answered(frame(endpoint_request(kEvProbe, 6)));
}

TEST_P(EndpointRequests, ForAnyQpButNumberTwoAreDropped) {
  connect();
  for (const std::uint32_t qpn : {0U, 3U, 0x1'0002U, 0x80'0002U, kQpn}) {
    for (const std::uint8_t op : {kEvProbe, kPortStatus}) {
      Packet packet = endpoint_request(op, 1, 0b10);
      packet.bth.dqp = qpn;
      EXPECT_THAT(answers_to(frame(packet)), IsEmpty()) << qpn;
    }
  }
  EXPECT_EQ(ports_in_use(), all_ports());
}

using PortMask = EndpointRequests;

TEST_P(PortMask, HasTheFirstPortInBitOneBothWays) {
  connect();
  expect_answered(frame(endpoint_request(kPortStatus, 1, (all_ports() - 1) << 1)));
  EXPECT_EQ(ports_in_use(), all_ports() - 1);
  expect_answered(frame(endpoint_request(kPortStatus, 2, all_ports() << 1)));
  EXPECT_EQ(ports_in_use(), all_ports());

  nic_->disable_port(0);
  const std::vector<Seen> updates = bench_->run_for(to_time(period())).others;
  ASSERT_THAT(updates, testing::Not(IsEmpty()));
  EXPECT_EQ(updates[0].erth.op, kPortStatus);
  EXPECT_EQ(updates[0].erth.port_status_mask, (all_ports() - 1) << 1);
}

MRC_CONFORMANCE_SUITE(EndpointRequests);
MRC_CONFORMANCE_SUITE_ON(PortMask, "8x100g", "2x1g");

}  // namespace
}  // namespace mrc::sim::wire
