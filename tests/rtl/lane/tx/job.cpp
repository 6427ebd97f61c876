#include "tests/rtl/lane/tx/job.hpp"

#include "sim/wire/codec.hpp"

namespace mrc::test::lane_tx {

Outcome Job::outcome() const {
  for (const Fragment& fragment : fragments) {
    if (fragment.outcome != Outcome::kSent) return fragment.outcome;
    if (fragment.faulty_byte) return Outcome::kBusError;
  }
  return Outcome::kSent;
}

std::uint16_t local_qpn_of(const wire::Packet& packet) {
  if (packet.bth.opcode == wire::Opcode::kSack) return packet.seth.dpdcid;
  if (packet.bth.opcode == wire::Opcode::kNack) return packet.neth.dpdcid;
  return packet.peth.spdcid;
}

wire::Bytes control_body(const Job& job, std::uint16_t time) {
  wire::Packet packet = job.packet;
  packet.outer.reset();
  packet.srh.reset();
  packet.seth.spdcid = packet.neth.spdcid = packet.peth.spdcid = 0x5555;
  packet.seth.dpdcid = packet.neth.dpdcid = packet.peth.dpdcid = 0xAAAA;
  if (job.add_time) {
    for (auto* stamp : {&packet.seth.tx_timestamp, &packet.neth.tx_timestamp,
                        &packet.eeth.tx_timestamp, &packet.timestamp.tx_timestamp}) {
      *stamp -= time;
    }
  }
  const wire::Bytes frame = wire::encode(packet);
  wire::Bytes body(frame.begin() + (wire::is_ipv4(packet.ip.dst) ? 54 : 74), frame.end() - 4);
  body.resize(36, 0xEE);
  return body;
}

}  // namespace mrc::test::lane_tx
