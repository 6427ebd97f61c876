#include "tests/rtl/lane/rx/frames.hpp"

#include <zlib.h>

#include <algorithm>
#include <map>

namespace mrc::test {
namespace {

constexpr Network kNetwork;

void put(Bytes& frame, std::size_t count, std::uint64_t value) {
  while (count-- > 0) frame.push_back(static_cast<std::uint8_t>(value >> (8 * count)));
}

void put(Bytes& frame, std::span<const std::uint8_t> bytes) {
  frame.insert(frame.end(), bytes.begin(), bytes.end());
}

void set16(Bytes& frame, std::size_t offset, std::size_t value) {
  frame.at(offset) = static_cast<std::uint8_t>(value >> 8);
  frame.at(offset + 1) = static_cast<std::uint8_t>(value);
}

void put_outer_headers(Bytes& frame, const Packet& packet, std::size_t inner_length) {
  const Envelope& envelope = packet.envelope;
  const unsigned inner_protocol = envelope.ipv4 ? 4 : 41;
  const std::size_t srh_bytes = envelope.ip_offset() - envelope.outermost_offset() - 40;
  put(frame, 4, 0x6001'2345U | packet.dscp << 22 | packet.outer_ecn << 20);
  put(frame, 2, srh_bytes + inner_length);
  put(frame, 1, envelope.srh_length ? 43 : inner_protocol);
  put(frame, 1, 61);
  put(frame, Bytes(16, 0x5A));
  put(frame, 8, kNetwork.outer_prefix | 0xAB'CDEF);
  put(frame, 8, 0x77);
  if (envelope.srh_length) {
    put(frame, 1, inner_protocol);
    put(frame, 1, *envelope.srh_length);
    put(frame, 2, 0x0400);
    put(frame, Bytes(srh_bytes - 4, 0x2B));
  }
}

void put_inner_header(Bytes& frame, const Packet& packet, std::size_t udp_bytes) {
  const unsigned traffic_class = (packet.envelope.srv6 ? 26 : packet.dscp) << 2 | packet.ecn;
  if (packet.envelope.ipv4) {
    put(frame, 2, 0x4500 | traffic_class);
    put(frame, 2, 20 + udp_bytes);
    put(frame, 2, packet.flow_label);  // Any identification will do.
    put(frame, 6, 0x4000'3F'11'0000);
    put(frame, std::span{packet.source}.last(4));
    put(frame, 4, kNetwork.ipv4_address);
    redo_checksum(frame, packet.envelope);
  } else {
    put(frame, 4, 0x6009'0000U | traffic_class << 20 | packet.flow_label);
    put(frame, 2, udp_bytes);
    put(frame, 2, 0x11'3F);
    put(frame, packet.source);
    put(frame, kNetwork.address);
  }
}

void put_icrc(Bytes& frame, const Envelope& envelope) {
  Bytes masked = frame;
  const std::size_t ip = envelope.ip_offset();
  if (envelope.ipv4) {
    for (const std::size_t offset : {1, 8, 10, 11}) masked[ip + offset] = 0xFF;
  } else {
    masked[ip] |= 0x0F;
    for (const std::size_t offset : {1, 2, 3, 7}) masked[ip + offset] = 0xFF;
  }
  for (const std::size_t offset : {6, 7, 12}) masked[envelope.udp_offset() + offset] = 0xFF;
  std::fill_n(&masked[ip - 8], 8, 0xFF);
  const auto crc = crc32_z(0, &masked[ip - 8], masked.size() - ip + 8);
  for (int shift = 0; shift < 32; shift += 8) put(frame, 1, crc >> shift);
}

Packet make_packet(Random& random, Envelope envelope, std::uint8_t opcode) {
  Packet packet{.envelope = envelope,
                .ecn = static_cast<std::uint8_t>(random() % 4),
                .outer_ecn = static_cast<std::uint8_t>(random() % 4),
                .flow_label = static_cast<std::uint16_t>(random()),
                .source_port = static_cast<std::uint16_t>(random())};
  std::ranges::copy(random_bytes(random, 16), packet.source.begin());
  if (envelope.ipv4) {
    std::fill_n(packet.source.begin(), 10, 0);
    packet.source[10] = packet.source[11] = 0xFF;
  }
  std::ranges::copy(random_bytes(random, 12), packet.bth.begin());
  packet.bth[0] = opcode;
  packet.bth[1] &= 0xF0;
  return packet;
}

}  // namespace

std::size_t Envelope::ip_offset() const {
  return outermost_offset() + (srv6 ? 40 : 0) + (srh_length ? 8 * (*srh_length + 1) : 0);
}

Bytes random_bytes(Random& random, std::size_t count) {
  Bytes bytes(count);
  for (auto& byte : bytes) byte = static_cast<std::uint8_t>(random());
  return bytes;
}

std::uint64_t big_endian(std::span<const std::uint8_t> bytes) {
  std::uint64_t value = 0;
  for (const std::uint8_t byte : bytes) value = value << 8 | byte;
  return value;
}

bool is_write(std::uint8_t opcode) { return opcode >= 0xC6 && opcode <= 0xCB; }

bool has_immediate(std::uint8_t opcode) { return opcode == 0xC9 || opcode == 0xCB; }

Packet make_write(Random& random, Envelope envelope, std::size_t length,
                  std::optional<std::uint8_t> opcode, std::optional<bool> ts) {
  Packet packet = make_packet(random, envelope, opcode.value_or(0xC6 + random() % 6));
  packet.bth[1] = static_cast<std::uint8_t>((packet.bth[1] & 0xC0) | (-length % 4) << 4);
  if (ts) packet.bth[8] = *ts ? packet.bth[8] | 0x10 : packet.bth[8] & 0xEF;
  packet.headers =
      random_bytes(random, 20 + (packet.ts() ? 4 : 0) + (has_immediate(packet.bth[0]) ? 4 : 0));
  packet.payload = random_bytes(random, length);
  return packet;
}

Packet make_control(Random& random, Envelope envelope, std::uint8_t opcode) {
  const std::map<std::uint8_t, std::size_t> sizes{{kAck, 4},   {kEndpointRequest, 16},
                                                  {kSack, 36}, {kEndpointResponse, 36},
                                                  {kNack, 20}, {kProbe, 16}};
  Packet packet = make_packet(random, envelope, opcode);
  packet.headers = random_bytes(random, sizes.contains(opcode) ? sizes.at(opcode) : 0);
  return packet;
}

Bytes encode(const Packet& packet) {
  const Envelope& envelope = packet.envelope;
  const std::size_t pad = -packet.payload.size() % 4;
  const std::size_t udp_bytes = 24 + packet.headers.size() + packet.payload.size() + pad;

  Bytes frame;
  put(frame, 6, kNetwork.mac);
  put(frame, 6, 0x02'66'77'88'99'AA);
  if (envelope.vlan) put(frame, 4, 0x8100'0000U | *envelope.vlan);
  put(frame, 2, envelope.ipv4 && !envelope.srv6 ? 0x0800 : 0x86DD);
  if (envelope.srv6) put_outer_headers(frame, packet, udp_bytes + (envelope.ipv4 ? 20 : 40));
  put_inner_header(frame, packet, udp_bytes);
  put(frame, 2, packet.source_port);
  put(frame, 2, kNetwork.udp_port);
  put(frame, 2, packet.udp_length.value_or(udp_bytes));
  put(frame, 2, 0);
  put(frame, packet.bth);
  put(frame, packet.headers);
  put(frame, packet.payload);
  put(frame, pad, 0);
  put_icrc(frame, envelope);
  return frame;
}

void redo_checksum(Bytes& frame, const Envelope& envelope) {
  if (!envelope.ipv4) return;
  const std::size_t ip = envelope.ip_offset();
  set16(frame, ip + 10, 0);
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < 20; i += 2) sum += big_endian(std::span{frame}.subspan(ip + i, 2));
  while (sum > 0xFFFF) sum = (sum & 0xFFFF) + (sum >> 16);
  set16(frame, ip + 10, ~sum);
}

void set_outermost_length(Bytes& frame, const Envelope& envelope, std::size_t size) {
  const std::size_t start = envelope.outermost_offset();
  if (envelope.ipv4 && !envelope.srv6) {
    set16(frame, start + 2, size - start);
    redo_checksum(frame, envelope);
  } else {
    set16(frame, start + 4, size - start - 40);
  }
}

}  // namespace mrc::test
