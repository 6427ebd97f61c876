#include <fmt/core.h>

#include <array>

#include "sim/wire/codec.hpp"

namespace mrc::sim::wire {
namespace {

std::string describe_write(const Packet& packet) {
  constexpr std::array kNames{
      "First", "Middle", "Last", "Last with Immediate", "Only", "Only with Immediate"};
  const Bth& bth = packet.bth;
  const bool trimmed = packet.outcome == Outcome::kTrimmed;
  const std::string text =
      fmt::format("{}Write {} to QP {}: PSN {}{}{}", trimmed ? "trimmed " : "",
                  kNames[static_cast<int>(bth.opcode) - static_cast<int>(Opcode::kWriteFirst)],
                  bth.dqp, bth.psn, bth.ar ? ", ar" : "", bth.rtx ? ", rtx" : "");
  return trimmed ? text
                 : fmt::format("{}, MSN {}, RQMSN {}, {} of {} bytes at {:#x}", text,
                               packet.meth.msn, packet.meth.rqmsn, packet.payload_size(),
                               packet.reth.dmalen, packet.reth.va);
}

std::string describe_sack(const Packet& packet) {
  const Seth& seth = packet.seth;
  return fmt::format(
      "SACK to QP {}: cack {}, {} {}, bitmap {:#x} at {:+}, ooo {}, rcvd {}, m {}, entropy {:#x}{}",
      packet.bth.dqp, seth.cack_psn, seth.pr ? "probe" : "offset", seth.ack_psn_offset, seth.bitmap,
      seth.sack_offset, seth.ooo_count, seth.rcvd_bytes, seth.m, seth.entropy,
      packet.bth.rtx ? ", rtx" : "");
}

}  // namespace

std::string describe(const Packet& packet) {
  const Bth& bth = packet.bth;
  if (packet.outcome == Outcome::kNotMrc || packet.outcome == Outcome::kMalformed) {
    return "unreadable frame";
  }
  if (is_write(bth.opcode)) return describe_write(packet);
  switch (bth.opcode) {
    case Opcode::kAck:
      if (packet.aeth.syndrome == Syndrome::kAck) {
        return fmt::format("ACK to QP {}: PSN {}, MSN {}", bth.dqp, bth.psn, packet.aeth.msn);
      }
      return fmt::format("NAK {:#04x} to QP {}: PSN {}, MSN {}",
                         static_cast<unsigned>(packet.aeth.syndrome), bth.dqp, bth.psn,
                         packet.aeth.msn);
    case Opcode::kSack:
      return describe_sack(packet);
    case Opcode::kNack:
      return fmt::format("NACK {:#04x} to QP {}: PSN {}, entropy {:#x}{}",
                         static_cast<unsigned>(packet.neth.reason), bth.dqp, packet.neth.nack_psn,
                         packet.neth.entropy, bth.rtx ? ", rtx" : "");
    case Opcode::kProbe:
      return fmt::format("{}probe {} to QP {}",
                         packet.outcome == Outcome::kTrimmed ? "trimmed " : "",
                         packet.peth.probe_id, bth.dqp);
    default:
      return fmt::format("opcode {:#04x} to QP {}: PSN {}", static_cast<unsigned>(bth.opcode),
                         bth.dqp, bth.psn);
  }
}

}  // namespace mrc::sim::wire
