// Where each field lies in its header. Decoding and encoding walk the same lists, one with a
// FieldReader and the other with a FieldWriter. Bits that no list names are reserved.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

constexpr std::size_t kEthernetBytes = 14;
constexpr std::size_t kVlanTagBytes = 4;
constexpr std::size_t kIpv4Bytes = 20;
constexpr std::size_t kIpv6Bytes = 40;
constexpr std::size_t kSrhBytes = 8;
constexpr std::size_t kSegmentBytes = 16;
constexpr std::size_t kUdpBytes = 8;
constexpr std::size_t kBthBytes = 12;
constexpr std::size_t kMethBytes = 4;
constexpr std::size_t kTimestampBytes = 4;
constexpr std::size_t kRethBytes = 16;
constexpr std::size_t kImmediateBytes = 4;
constexpr std::size_t kSethBytes = 36;
constexpr std::size_t kIcrcBytes = 4;

constexpr std::uint16_t kEtherTypeIpv4 = 0x0800;
constexpr std::uint16_t kEtherTypeIpv6 = 0x86DD;
constexpr std::uint16_t kEtherTypeVlan = 0x8100;
constexpr std::uint8_t kProtocolIpv4 = 4;
constexpr std::uint8_t kProtocolUdp = 17;
constexpr std::uint8_t kProtocolIpv6 = 41;
constexpr std::uint8_t kProtocolSrh = 43;
constexpr std::uint8_t kRoutingTypeSrh = 4;

/// Bits `high` to `low` of the big-endian integer in bytes `first` to `last`.
struct Field {
  unsigned first;
  unsigned last;
  unsigned high = 8 * (last - first) + 7;
  unsigned low = 0;

  [[nodiscard]] constexpr std::uint64_t mask() const { return ~0ULL >> (63 - (high - low)); }
};

constexpr Field kEtherType{12, 13};
constexpr Field kVlanControl{14, 15};
constexpr Field kTaggedEtherType{16, 17};
constexpr Field kIpVersion{0, 0, 7, 4};
constexpr Field kIpv4HeaderWords{0, 0, 3, 0};
constexpr Field kIpv4Fragment{6, 7, 13, 0};
constexpr Field kIpv4DontFragment{6, 7, 14, 14};
constexpr Field kIpv4Protocol{9, 9};
constexpr Field kIpv4Checksum{10, 11};
constexpr Field kIpv6NextHeader{6, 6};
constexpr Field kSrhNextHeader{0, 0};
constexpr Field kSrhLength{1, 1};
constexpr Field kSrhRoutingType{2, 2};
constexpr Field kSrhSegmentsLeft{3, 3};
constexpr Field kSrhLastEntry{4, 4};

/// The caller has made sure that the whole header is there.
class FieldReader {
 public:
  explicit FieldReader(const std::uint8_t* header) : header_{header} {}

  [[nodiscard]] std::uint64_t get(Field field) const {
    std::uint64_t word = 0;
    for (unsigned i = field.first; i <= field.last; ++i) word = word << 8 | header_[i];
    return word >> field.low & field.mask();
  }
  template <class Value>
  void operator()(Field field, Value& value) const {
    value = static_cast<Value>(get(field));
  }
  void bytes(std::size_t first, std::span<std::uint8_t> value) const {
    std::copy_n(header_ + first, value.size(), value.begin());
  }
  [[nodiscard]] FieldReader after(std::size_t size) const { return FieldReader{header_ + size}; }

 private:
  const std::uint8_t* header_;
};

/// Leaves the bits around a field as they are.
class FieldWriter {
 public:
  explicit FieldWriter(std::uint8_t* header) : header_{header} {}

  template <class Value>
  void operator()(Field field, Value value) const {
    std::uint64_t bits = (static_cast<std::uint64_t>(value) & field.mask()) << field.low;
    std::uint64_t mask = field.mask() << field.low;
    for (unsigned i = field.last + 1; i-- > field.first; bits >>= 8, mask >>= 8) {
      header_[i] = static_cast<std::uint8_t>((header_[i] & ~mask) | bits);
    }
  }
  void bytes(std::size_t first, ByteView value) const {
    std::copy_n(value.data(), value.size(), header_ + first);
  }
  [[nodiscard]] FieldWriter after(std::size_t size) const { return FieldWriter{header_ + size}; }

 private:
  std::uint8_t* header_;
};

void ethernet_fields(auto io, auto& eth) {
  io.bytes(0, eth.dst);
  io.bytes(6, eth.src);
}

void ipv4_fields(auto io, auto& ip) {
  io({1, 1, 7, 2}, ip.dscp);
  io({1, 1, 1, 0}, ip.ecn);
  io({2, 3}, ip.length);
  io({4, 5}, ip.id);
  io({8, 8}, ip.hop_limit);
  io.bytes(12, std::span{ip.src}.last(4));
  io.bytes(16, std::span{ip.dst}.last(4));
}

void ipv6_fields(auto io, auto& ip) {
  io({0, 3, 27, 22}, ip.dscp);
  io({0, 3, 21, 20}, ip.ecn);
  io({0, 3, 19, 0}, ip.flow_label);
  io({4, 5}, ip.length);
  io({7, 7}, ip.hop_limit);
  io.bytes(8, ip.src);
  io.bytes(24, ip.dst);
}

void udp_fields(auto io, auto& udp) {
  io({0, 1}, udp.sport);
  io({2, 3}, udp.dport);
  io({4, 5}, udp.length);
  io({6, 7}, udp.checksum);
}

void bth_fields(auto io, auto& bth) {
  io({0, 0}, bth.opcode);
  io({1, 1, 7, 7}, bth.se);
  io({1, 1, 5, 4}, bth.pad);
  io({1, 1, 3, 0}, bth.tver);
  io({2, 3}, bth.pkey);
  io({4, 4}, bth.var_res);
  io({5, 7}, bth.dqp);
  io({8, 8, 7, 7}, bth.ar);
  io({8, 8, 5, 5}, bth.rtx);
  io({8, 8, 4, 4}, bth.ts);
  io({9, 11}, bth.psn);
}

void timestamp_fields(auto io, auto& timestamp) {
  io({0, 1}, timestamp.tx_timestamp);
  io({2, 3, 15, 15}, timestamp.tsr);
  io({2, 3, 3, 0}, timestamp.ftype);
}

void write_fields(auto io, auto& packet) {
  io({0, 1}, packet.meth.rqmsn);
  io({2, 3}, packet.meth.msn);
  io = io.after(kMethBytes);
  if (packet.bth.ts) {
    timestamp_fields(io, packet.timestamp);
    io = io.after(kTimestampBytes);
  }
  io({0, 7}, packet.reth.va);
  io({8, 11}, packet.reth.rkey);
  io({12, 15}, packet.reth.dmalen);
  if (has_immediate(packet.bth.opcode)) io({16, 19}, packet.immediate);
}

void seth_fields(auto io, auto& seth) {
  io({0, 1, 6, 5}, seth.m);
  io({0, 1, 1, 1}, seth.pr);
  io({2, 3}, seth.ack_psn_offset);
  io({4, 7}, seth.entropy);
  io({8, 9}, seth.spdcid);
  io({10, 11}, seth.dpdcid);
  io({13, 15}, seth.cack_psn);
  io({16, 16, 7, 4}, seth.cc_type);
  io({17, 17}, seth.mpr);
  io({18, 19}, seth.sack_offset);
  io({20, 27}, seth.bitmap);
  io({28, 29}, seth.tx_timestamp);
  io({30, 31, 14, 0}, seth.ooo_count);
  io({32, 32, 7, 7}, seth.restore_cwnd);
  io({32, 32, 6, 0}, seth.rcv_cwnd_pen);
  io({33, 35}, seth.rcvd_bytes);
}

void neth_fields(auto io, auto& neth) {
  io({2, 2}, neth.reason);
  io({3, 3}, neth.vendor_info);
  io({4, 7}, neth.entropy);
  io({8, 9}, neth.spdcid);
  io({10, 11}, neth.dpdcid);
  io({13, 15}, neth.nack_psn);
  io({16, 16, 7, 4}, neth.cc_type);
  io({18, 19}, neth.tx_timestamp);
}

/// The size of the headers between the BTH and the payload; 0 for an opcode that MRC lacks.
constexpr std::size_t body_header_bytes(const Bth& bth) {
  if (is_write(bth.opcode)) {
    return kMethBytes + (bth.ts ? kTimestampBytes : 0) + kRethBytes +
           (has_immediate(bth.opcode) ? kImmediateBytes : 0);
  }
  switch (bth.opcode) {
    case Opcode::kAck:
      return 4;
    case Opcode::kEndpointRequest:
    case Opcode::kProbe:
      return 16;
    case Opcode::kNack:
      return 20;
    case Opcode::kEndpointResponse:
    case Opcode::kSack:
      return kSethBytes;
    default:
      return 0;
  }
}

void body_fields(auto io, auto& packet) {
  switch (packet.bth.opcode) {
    case Opcode::kAck:
      io({0, 0}, packet.aeth.syndrome);
      io({1, 3}, packet.aeth.msn);
      break;
    case Opcode::kEndpointRequest:
      io({0, 1, 1, 0}, packet.erth.op);
      io({3, 3}, packet.erth.vendor_info);
      io({4, 7}, packet.erth.port_status_mask);
      timestamp_fields(io.after(12), packet.timestamp);
      break;
    case Opcode::kEndpointResponse:
      io({0, 1, 3, 2}, packet.eeth.op);
      io({28, 29}, packet.eeth.tx_timestamp);
      break;
    case Opcode::kSack:
      seth_fields(io, packet.seth);
      break;
    case Opcode::kNack:
      neth_fields(io, packet.neth);
      break;
    case Opcode::kProbe:
      io({3, 3}, packet.peth.vendor_info);
      io({4, 5}, packet.peth.probe_id);
      io({8, 9}, packet.peth.spdcid);
      io({10, 11}, packet.peth.dpdcid);
      timestamp_fields(io.after(12), packet.timestamp);
      break;
    default:
      if (is_write(packet.bth.opcode)) write_fields(io, packet);
  }
}

}  // namespace mrc::sim::wire
