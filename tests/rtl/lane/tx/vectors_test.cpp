// The lane against frames that other implementations made.
#include "tests/support/vectors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <map>

#include "sim/wire/codec.hpp"
#include "tests/rtl/lane/tx/bench.hpp"
#include "tests/rtl/lane/tx/traffic.hpp"

namespace mrc::test::lane_tx {
namespace {

using wire::Opcode;

/// Why no setting makes the lane send this packet; empty if one does.
std::string obstacle(const wire::Packet& packet) {
  const Opcode opcode = packet.bth.opcode;
  const auto peer = static_cast<std::uint16_t>(packet.bth.dqp);
  if (packet.srh && (packet.srh->segments.size() != 1 || !packet.srh->tlvs.empty())) {
    return "an SRH with more than one segment";
  }
  if (packet.ip.id != 0) return "an IPv4 id";
  if (packet.bth.ts && packet.timestamp.tsr) return "a private time unit";
  if (!wire::is_write(opcode) && (packet.bth.ar || packet.bth.se)) return "ar or se in control";
  if ((opcode == Opcode::kSack && packet.seth.spdcid != peer) ||
      (opcode == Opcode::kNack && packet.neth.spdcid != peer) ||
      (opcode == Opcode::kProbe && packet.peth.dpdcid != peer)) {
    return "a PDC id that is not the peer's QP";
  }
  return "";
}

/// Clears the bits that the lane never varies and the iCRC does not cover.
wire::Bytes without_free_bits(wire::Bytes frame, const wire::Packet& packet) {
  std::size_t ip = 14;
  if (packet.outer) {
    if (packet.outer->dscp != packet.ip.dscp) {
      frame[ip] &= 0xF0;
      frame[ip + 1] &= 0x3F;
    }
    frame[ip + 1] &= 0xC0;  // ECN and the top of the flow label.
    if (!wire::is_ipv4(packet.ip.dst) && packet.outer->flow_label != packet.ip.flow_label) {
      frame[ip + 2] = frame[ip + 3] = 0;
    }
    if (packet.outer->hop_limit != packet.ip.hop_limit) frame[ip + 7] = 0;
    ip += packet.srh ? 64 : 40;
  }

  std::size_t udp = ip + 40;
  if (wire::is_ipv4(packet.ip.dst)) {
    const bool data = wire::is_write(packet.bth.opcode) || packet.bth.opcode == Opcode::kProbe;
    if (packet.ip.ecn != (data ? wire::Ecn::kEct0 : wire::Ecn::kNotCapable)) {
      frame[ip + 1] &= 0xFC;
      frame[ip + 10] = frame[ip + 11] = 0;  // The header's checksum covers ECN.
    }
    udp = ip + 20;
  } else {
    frame[ip + 1] &= 0xC0;
  }
  if (packet.udp.checksum != 0) frame[udp + 6] = frame[udp + 7] = 0;
  if (packet.bth.var_res != 0) frame[udp + 12] = 0;
  return frame;
}

class LaneTxVectors : public testing::TestWithParam<std::size_t> {};
INSTANTIATE_TEST_SUITE_P(Bytes, LaneTxVectors, testing::Values(4, 64, 128),
                         testing::PrintToStringParamName());

TEST_P(LaneTxVectors, ReproducesEveryFrameThatItCouldSend) {
  const auto vectors = load_vectors();
  if (!vectors) GTEST_SKIP() << "MRC_REFERENCE_DIR is not set";

  const auto bench = Bench::make(GetParam(), 1);
  Traffic traffic{1};
  std::map<int, int> by_opcode;
  std::map<int, int> by_envelope;
  std::map<std::string, int> tally;
  for (const Vector& vector : *vectors) {
    const std::string kind = vector.fields.at("kind");
    if (kind != "ok" && kind != "in_transit") continue;
    const wire::Packet packet =
        wire::decode(vector.bytes, {vector.fields.at("udp.dport"), std::nullopt, std::nullopt});
    if (const std::string reason = obstacle(packet); !reason.empty()) {
      ++tally[reason];
      continue;
    }

    const std::uint8_t dscp = packet.ip.dscp;
    bench->configure({packet.eth, packet.ip.src, packet.outermost().src, packet.udp.dport,
                      packet.ip.hop_limit, wire::CodePoints{dscp, dscp, dscp, 0, 0, dscp}});
    bench->conditions.time = packet.bth.ts ? packet.timestamp.tx_timestamp : traffic.time();
    const Job job{.packet = packet, .add_time = true};
    bench->send(job.is_write() ? traffic.scatter(job) : job);
    bench->drain();

    const wire::Bytes& sent = bench->record.frames.back().bytes;
    ASSERT_EQ(sent.size(), vector.bytes.size()) << vector.name;
    EXPECT_EQ(without_free_bits(sent, packet), without_free_bits(vector.bytes, packet))
        << vector.name;
    ++tally[sent == vector.bytes ? "identical" : "identical but for free bits"];
    ++by_opcode[static_cast<int>(packet.bth.opcode)];
    ++by_envelope[static_cast<int>(envelope_of(packet))];
  }

  RecordProperty("tally", fmt::format("{} {} {}", tally, by_opcode, by_envelope));
  EXPECT_GE(tally["identical"], 28);
  EXPECT_EQ(by_opcode.size(), 12U);
  for (const auto& [opcode, count] : by_opcode) EXPECT_GE(count, 6) << opcode;
  for (int envelope = 0; envelope < static_cast<int>(kEnvelopes); ++envelope) {
    const bool rare = envelope >= static_cast<int>(Envelope::kSrv6Ipv4);
    EXPECT_GE(by_envelope[envelope], rare ? 1 : 29) << envelope;
  }
}

}  // namespace
}  // namespace mrc::test::lane_tx
