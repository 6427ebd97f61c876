// ARP, ICMP and neighbour discovery frames, built byte by byte from their RFCs.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <vector>

#include "firmware/platform/hardware.hpp"
#include "mrc/layout/commands.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc::test::frames {

using Bytes = std::vector<uint8_t>;

struct Host {
  Bytes mac;
  Bytes ipv6;
  Bytes ipv4;
};

inline const Host kBoard{{0x02, 0x4D, 0x52, 0x43, 0x10, 0x07},
                         {0xFD, 0, 0x6D, 0x72, 0x63, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10, 0x02},
                         {10, 1, 2, 3}};
inline const Host kRouter{{0x00, 0x1B, 0x21, 0xAA, 0xBB, 0xCC},
                          {0xFD, 0, 0x6D, 0x72, 0x63, 0, 0, 0, 0, 0, 0, 0, 0x12, 0x34, 0x56, 0x78},
                          {10, 1, 2, 254}};
inline const Bytes kBroadcast(6, 0xFF);

inline Bytes join(std::initializer_list<Bytes> parts) {
  Bytes whole;
  for (const Bytes& part : parts) {
    for (const uint8_t byte : part) whole.push_back(byte);
  }
  return whole;
}

inline Bytes two_bytes(size_t value) {
  return {static_cast<uint8_t>(value >> 8), static_cast<uint8_t>(value)};
}

inline uint32_t number(const Bytes& bytes, size_t first, size_t count = 4) {
  uint32_t value = 0;
  for (size_t i = 0; i < count; ++i) value = value << 8 | bytes.at(first + i);
  return value;
}

/// Fills in the checksum at `at`, which also covers `prefix`.
inline Bytes with_checksum(Bytes bytes, size_t at, const Bytes& prefix = {}) {
  const Bytes covered = join({prefix, bytes});
  uint32_t sum = 0;
  for (size_t i = 0; i < covered.size(); ++i) sum += covered[i] << (i % 2 == 0 ? 8 : 0);
  const Bytes checksum = two_bytes(0xFFFF - ((sum - 1) % 0xFFFF + 1));
  bytes.at(at) = checksum[0];
  bytes.at(at + 1) = checksum[1];
  return bytes;
}

inline Bytes echo(uint8_t type, size_t data_bytes) {
  Bytes message{type, 0, 0, 0, 0x12, 0x34, 0, 9};
  for (size_t i = 0; i < data_bytes; ++i) message.push_back(static_cast<uint8_t>(i * 37 + 201));
  return message;
}

inline Bytes arp(const Bytes& to_mac, uint8_t operation, const Host& sender, const Host& target) {
  return join({to_mac,
               sender.mac,
               {0x08, 0x06, 0, 1, 0x08, 0, 6, 4, 0, operation},
               sender.mac,
               sender.ipv4,
               target.mac,
               target.ipv4});
}

inline Bytes echo4(const Host& from, const Host& to, uint8_t type, size_t data_bytes,
                   uint16_t fragment = 0x4000) {
  const Bytes header = join({{0x45, 0},
                             two_bytes(28 + data_bytes),
                             {0xBE, 0xEF},
                             two_bytes(fragment),
                             {static_cast<uint8_t>(type == 0 ? 64 : 3), 1, 0, 0},
                             from.ipv4,
                             to.ipv4});
  return join({to.mac,
               from.mac,
               {0x08, 0},
               with_checksum(header, 10),
               with_checksum(echo(type, data_bytes), 2)});
}

inline Bytes icmpv6(const Host& from, const Host& to, uint8_t hops, const Bytes& message) {
  const Bytes length = two_bytes(message.size());
  const Bytes pseudo_header = join({from.ipv6, to.ipv6, {0, 0}, length, {0, 0, 0, 58}});
  return join({to.mac,
               from.mac,
               {0x86, 0xDD, 0x60, 0, 0, 0},
               length,
               {58, hops},
               from.ipv6,
               to.ipv6,
               with_checksum(message, 2, pseudo_header)});
}

inline Bytes echo6(const Host& from, const Host& to, uint8_t type, size_t data_bytes) {
  return icmpv6(from, to, type == 129 ? 64 : 3, echo(type, data_bytes));
}

inline Host solicited_node(const Bytes& address) {
  const Bytes low{0xFF, address[13], address[14], address[15]};
  return {join({{0x33, 0x33}, low}), join({{0xFF, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, low})};
}

inline Bytes discovery(uint8_t type, uint8_t flags, const Bytes& target, const Bytes& options) {
  return join({{type, 0, 0, 0, flags, 0, 0, 0}, target, options});
}

inline Bytes solicitation(const Host& from, const Bytes& target) {
  return icmpv6(from, solicited_node(target), 255,
                discovery(135, 0, target, join({{1, 1}, from.mac})));
}

inline Bytes advertisement(const Host& from, const Host& to, uint8_t flags = 0x60) {
  return icmpv6(from, to, 255, discovery(136, flags, from.ipv6, join({{2, 1}, from.mac})));
}

inline layout::NetworkArguments network_arguments() {
  const Bytes& own = kBoard.ipv6;
  return {.address = {number(own, 0), number(own, 4), number(own, 8), number(own, 12)},
          .ipv4_address = number(kBoard.ipv4, 0),
          .fabric = {.planes = 1, .uplinks = 1},
          .options = layout::NetworkOptions{}.pack()};
}

inline layout::PortArguments port_arguments(const Host& own, const Bytes& next = Bytes(16)) {
  return {
      .mac_high = number(own.mac, 0, 2),
      .mac_low = number(own.mac, 2),
      .next_hop_address = {number(next, 0), number(next, 4), number(next, 8), number(next, 12)}};
}

/// Stands for the NIC, of which Neighbours only writes the next hops.
class RecordingHardware final : public firmware::Hardware {
 public:
  uint32_t read_register(uint32_t address) override { return words_[address]; }
  void write_register(uint32_t address, uint32_t value) override { words_[address] = value; }

  Bytes next_hop(uint32_t port) {
    const uint32_t offset = port * layout::kControlPortStride;
    const uint32_t low = words_[layout::kControlPortNextHopLowAddr + offset];
    return join({two_bytes(words_[layout::kControlPortNextHopHighAddr + offset]),
                 two_bytes(low >> 16), two_bytes(low)});
  }

 private:
  std::map<uint32_t, uint32_t> words_;
};

}  // namespace mrc::test::frames
