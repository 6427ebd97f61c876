#include "sim/check/format_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "sim/wire/codec.hpp"
#include "sim/wire/layout.hpp"

namespace mrc::sim::wire {
namespace {

/// Binds a frame's errors, so that a rule takes one line.
class Rules {
 public:
  explicit Rules(RuleErrors& errors) : errors_{errors} {}
  void require(bool holds, const char* otherwise) const {
    if (!holds) errors_.emplace_back(otherwise);
  }

 private:
  RuleErrors& errors_;
};

/// Decoding drops reserved bits, so encoding again shows any that were set.
void check_bytes(const Packet& packet, ByteView frame, RuleErrors& errors) {
  const Bytes headers = encode_headers(packet);
  if (std::memcmp(headers.data(), frame.data(), std::min(headers.size(), frame.size())) != 0) {
    const auto [ours, theirs] = std::ranges::mismatch(headers, frame);
    errors.push_back(fmt::format(
        "byte {} is {:#04x}, not {:#04x}: a reserved bit, the pad count or the IPv4 checksum",
        ours - headers.begin(), *theirs, *ours));
  }

  const Rules rules{errors};
  const std::size_t pad = is_write(packet.bth.opcode) ? packet.bth.pad : 0;
  const std::size_t payload_end = packet.payload_offset + packet.payload_size();
  rules.require(std::ranges::all_of(frame.subspan(payload_end, pad),
                                    [](std::uint8_t byte) { return byte == 0; }),
                "the pad is not zero");
  rules.require(frame.size() == payload_end + pad + kIcrcBytes, "bytes follow the iCRC");
}

void check_envelope(const Packet& packet, Rules rules) {
  const IpHeader& ip = packet.ip;
  rules.require(!packet.eth.vlan, "it has a VLAN tag");
  rules.require(ip.flow_label >> 16 == 0, "the flow label's top four bits are not 0");
  rules.require(ip.id == 0, "the IPv4 id is not 0");
  rules.require(ip.hop_limit != 0 && packet.outermost().hop_limit != 0, "the hop limit is 0");
  rules.require(packet.udp.checksum == 0, "the UDP checksum is not 0");
  rules.require(packet.bth.var_res == 0, "the BTH's variant byte is not 0");
  if (!packet.outer) return;

  const IpHeader& outer = *packet.outer;
  rules.require(outer.dscp == ip.dscp && outer.ecn == ip.ecn,
                "the two IP headers differ in DSCP or ECN");
  rules.require(is_ipv4(ip.dst) || outer.flow_label == ip.flow_label, "the two flow labels differ");
  if (!packet.srh) return;

  const Srh& srh = *packet.srh;
  if (srh.segments.size() != 1 || !srh.tlvs.empty() || srh.segments_left > 1) {
    rules.require(false, "the SRH is not of one segment");
  } else {
    rules.require(srh.segments_left == 1 || srh.segments[0] == outer.dst,
                  "the SRH records another path than the outer destination");
  }
}

void check_class(const Packet& packet, const CodePoints& dscp, Rules rules) {
  const IpHeader& ip = packet.ip;
  const Opcode opcode = packet.bth.opcode;
  if (opcode == Opcode::kEndpointRequest) return;  // An EV probe may use any class.
  if (is_write(opcode) || opcode == Opcode::kProbe) {
    rules.require(ip.dscp == dscp.no_trim || ip.dscp == dscp.trimmable ||
                      (packet.bth.rtx && ip.dscp == dscp.resend),
                  "the DSCP is not one for this data packet");
    rules.require(ip.ecn == Ecn::kEct0, "a data packet is not ECT(0)");
  } else {
    rules.require(ip.dscp == dscp.control, "the DSCP is not the control class");
    rules.require(ip.ecn == Ecn::kNotCapable, "a control packet is ECN-capable");
  }
}

void check_write(const Packet& packet, Rules rules) {
  const Bth& bth = packet.bth;
  rules.require(!bth.se || has_immediate(bth.opcode), "se is set without an immediate");
  rules.require(!bth.ts || packet.timestamp.ftype == 1, "the TSETH carries no timestamp");
  rules.require(packet.reth.dmalen <= 1U << 31, "the message is longer than 2 GiB");
}

void check_sack(const Packet& packet, Rules rules) {
  const Seth& seth = packet.seth;
  rules.require(seth.cc_type == 0, "a SACK's cc_type is not 0");
  rules.require(seth.m != 3, "m has the reserved value");
  if (seth.pr) {
    rules.require(packet.bth.psn == 0, "the answer to a probe has a PSN");
  } else {
    rules.require(packet.bth.psn == seth.cack_psn, "the BTH's PSN is not cack_psn");
  }
}

void check_nack(const Packet& packet, Rules rules) {
  using enum NackReason;
  constexpr std::uint16_t kUdpLength = 44;
  const Neth& neth = packet.neth;
  rules.require(neth.cc_type == 2, "a NACK's cc_type is not 2");
  rules.require(packet.bth.psn == neth.nack_psn, "the BTH's PSN is not nack_psn");
  if (is_trim(neth.reason)) return;
  rules.require(packet.udp.length == kUdpLength, "the UDP length of a NACK is not 44");
  rules.require(neth.reason == kNoBitmap || neth.reason == kNoBuffer ||
                    neth.reason == kNoResource || neth.reason == kBeyondWindow ||
                    neth.reason == kUnexpectedEvent,
                "the reason is reserved");
}

void check_control(const Packet& packet, Rules rules) {
  const Bth& bth = packet.bth;
  rules.require(packet.payload_size() == 0, "a control packet is too long");
  rules.require(!bth.ar && !bth.ts && !bth.se && bth.pad == 0,
                "ar, ts, se or pad is set outside a write");
  if (bth.opcode == Opcode::kSack) return check_sack(packet, rules);
  if (bth.opcode == Opcode::kNack) return check_nack(packet, rules);

  rules.require(!bth.rtx, "rtx is set where nothing is resent or reflected");
  if (bth.opcode == Opcode::kProbe) rules.require(bth.psn == 0, "a probe has a PSN");
  if (bth.opcode == Opcode::kAck) {
    const Syndrome syndrome = packet.aeth.syndrome;
    rules.require(syndrome == Syndrome::kAck || (syndrome >= Syndrome::kInvalidRequest &&
                                                 syndrome <= Syndrome::kOperationError),
                  "MRC has no such syndrome");
  }
}

}  // namespace

void check_format(const Packet& packet, ByteView frame, const Network& network,
                  std::optional<std::uint8_t> own_dscp, RuleErrors& errors) {
  const Rules rules{errors};
  check_bytes(packet, frame, errors);
  check_envelope(packet, rules);
  CodePoints dscp = network.dscp;
  if (own_dscp) dscp.no_trim = dscp.trimmable = dscp.resend = *own_dscp;
  check_class(packet, dscp, rules);
  if (is_write(packet.bth.opcode)) {
    check_write(packet, rules);
  } else {
    check_control(packet, rules);
  }
}

void check_addressing(const Packet& packet, const Terms& terms, RuleErrors& errors) {
  const Rules rules{errors};
  const std::optional<Routing> routing = terms.self.routing;
  rules.require(packet.ip.src == terms.self.address, "the source is not this NIC's address");
  if (terms.network.sends_control_pkey && !is_write(packet.bth.opcode)) {
    rules.require(packet.bth.pkey == terms.network.control_pkey,
                  "the P_Key is not that of control packets");
  } else {
    rules.require(packet.bth.pkey == terms.pkey, "the P_Key is not the connection's");
  }
  rules.require(!routing || (packet.outer.has_value() ==
                                 (routing == Routing::kSrv6 || routing == Routing::kSrv6Srh) &&
                             packet.srh.has_value() == (routing == Routing::kSrv6Srh)),
                "the envelope is not that of the QP's routing");

  const auto check_ids = [&](const auto& header, bool own_first) {
    const auto own = static_cast<std::uint16_t>(terms.self.qpn);
    const auto peer = static_cast<std::uint16_t>(terms.peer.qpn);
    if (own_first) {
      rules.require(header.spdcid == own && header.dpdcid == peer,
                    "the PDC ids are not this QP and then its peer");
    } else {
      rules.require(header.spdcid == peer && header.dpdcid == own,
                    "the PDC ids are not the peer and then this QP");
    }
  };
  if (packet.bth.opcode == Opcode::kSack) check_ids(packet.seth, terms.network.swap_pdcids);
  if (packet.bth.opcode == Opcode::kNack) check_ids(packet.neth, terms.network.swap_pdcids);
  if (packet.bth.opcode == Opcode::kProbe) check_ids(packet.peth, true);
}

}  // namespace mrc::sim::wire
