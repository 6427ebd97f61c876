// ARP (RFC 826), neighbour discovery (RFC 4861) and echo (RFC 792 and 4443).
#include "firmware/network/neighbours.hpp"

#include "firmware/network/port_registers.hpp"

namespace mrc::firmware {
namespace {

// Where each field is, in halves from the frame's start.
constexpr uint32_t kToMac = 0, kFromMac = 3, kEtherType = 6, kPacket = 7;
constexpr uint32_t kArpOperation = 10, kArpSenderMac = 11, kArpSender = 14, kArpTargetMac = 16,
                   kArpTarget = 19, kArpEnd = 21;
constexpr uint32_t kV4Length = 8, kV4Fragment = 10, kV4TtlProtocol = 11, kV4Checksum = 12,
                   kV4From = 13, kV4To = 15, kV4Icmp = 17;
constexpr uint32_t kV6Length = 9, kV6NextHops = 10, kV6From = 11, kV6To = 19, kV6Icmp = 27;
constexpr uint32_t kNdFlags = 29, kNdTarget = 31, kNdOptions = 39, kNdEnd = 43;

constexpr uint32_t kMacHalves = 3, kV4Halves = 2, kV6Halves = 8, kEchoHalves = 4;

constexpr uint16_t kArpHeader[] = {0x0806, 1, 0x0800, 0x0604};  // From the EtherType on.
constexpr uint16_t kIpv4 = 0x0800, kIpv6 = 0x86DD;
constexpr uint16_t kArpRequest = 1, kArpReply = 2;
constexpr uint16_t kIcmp = 1, kIcmpv6 = 58;
constexpr uint16_t kHops = 64, kNeighbourHops = 255;

// Types, with a code of 0 or a length of 1.
constexpr uint16_t kEchoRequest = 8 << 8, kEchoReply = 0;
constexpr uint16_t kEchoRequest6 = 128 << 8, kEchoReply6 = 129 << 8;
constexpr uint16_t kSolicitation = 135 << 8, kAdvertisement = 136 << 8;
constexpr uint16_t kSourceMacOption = 0x0101, kTargetMacOption = 0x0201;
constexpr uint16_t kSolicited = 0x4000, kOverride = 0x2000;

constexpr uint16_t kUnspecified[kV6Halves] = {};
constexpr uint16_t kAllNodes[kV6Halves] = {0xFF02, 0, 0, 0, 0, 0, 0, 1};

// These are smaller called than inlined.
[[gnu::noinline]] void copy(uint16_t* to, const uint16_t* from, uint32_t halves) {
  for (uint32_t i = 0; i < halves; ++i) to[i] = from[i];
}

[[gnu::noinline]] bool same(const uint16_t* a, const uint16_t* b, uint32_t halves) {
  for (uint32_t i = 0; i < halves; ++i) {
    if (a[i] != b[i]) return false;
  }
  return true;
}

[[gnu::noinline]] void split(uint16_t* to, const uint32_t* words, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    to[2 * i] = static_cast<uint16_t>(words[i] >> 16);
    to[2 * i + 1] = static_cast<uint16_t>(words[i]);
  }
}

bool is_group_mac(const uint16_t* mac) { return (mac[0] & 0x0100) != 0; }
bool is_multicast(const uint16_t* address) { return address[0] >= 0xFF00; }
bool is_unspecified(const uint16_t* address) { return same(address, kUnspecified, kV6Halves); }

/// Sends the frame to the MAC address that it says it is from.
void send_back(SlowFrame& frame, const uint16_t* own_mac) {
  copy(frame.at(kToMac), frame.at(kFromMac), kMacHalves);
  copy(frame.at(kFromMac), own_mac, kMacHalves);
  frame.send();
}

uint16_t icmpv6_checksum(SlowFrame& frame) {
  return frame.checksum_from(kV6From, frame[kV6Length] + kIcmpv6);
}

/// Sends an ICMPv6 message to the address that the frame says it is from.
void send_icmpv6_back(SlowFrame& frame, const uint16_t* own_mac, const uint16_t* own_address,
                      uint16_t type) {
  copy(frame.at(kV6To), frame.at(kV6From), kV6Halves);
  copy(frame.at(kV6From), own_address, kV6Halves);
  if (is_multicast(frame.at(kV6To))) {
    frame[kFromMac] = 0x3333;
    copy(frame.at(kFromMac + 1), frame.at(kV6To + 6), 2);
  }
  frame[kEtherType] = kIpv6;
  frame[kPacket] = 0x6000;
  frame[kPacket + 1] = 0;
  frame[kV6Length] = static_cast<uint16_t>(frame.bytes() - 2 * kV6Icmp);
  frame[kV6NextHops] = kIcmpv6 << 8 | (type == kEchoReply6 ? kHops : kNeighbourHops);
  frame[kV6Icmp] = type;
  frame[kV6Icmp + 1] = 0;
  frame[kV6Icmp + 1] = icmpv6_checksum(frame);
  send_back(frame, own_mac);
}

void end_with_mac_option(SlowFrame& frame, uint16_t option, const uint16_t* mac) {
  frame[kNdOptions] = option;
  copy(frame.at(kNdOptions + 1), mac, kMacHalves);
  frame.resize(2 * kNdEnd);
}

/// The MAC address in this option, or else the frame's source. Null if the options are malformed.
const uint16_t* find_mac(SlowFrame& frame, uint16_t option) {
  const uint16_t* mac = frame.at(kFromMac);
  for (uint32_t half = kNdOptions;
       2 * half < frame.bytes() && half + kMacHalves < SlowFrame::kHeadHalves;) {
    const uint32_t halves = (frame[half] & 0xFFU) * 4;
    if (halves == 0 || 2 * (half + halves) > frame.bytes()) return nullptr;
    if (frame[half] == option) mac = frame.at(half + 1);
    half += halves;
  }
  return mac;
}

}  // namespace

void Neighbours::on_network(const layout::NetworkArguments& arguments) {
  split(address_, arguments.address, 4);
  split(ipv4_address_, &arguments.ipv4_address, 1);
  for (Port& port : ports_) port.ticks_to_wait = 0;
}

void Neighbours::on_port(uint32_t number, const layout::PortArguments& arguments) {
  if (number >= count_) return;
  Port& port = ports_[number];
  port.mac[0] = static_cast<uint16_t>(arguments.mac_high);
  split(port.mac + 1, &arguments.mac_low, 1);

  // The modified EUI-64 of RFC 4291.
  port.link_local[0] = 0xFE80;
  port.link_local[4] = port.mac[0] ^ 0x0200;
  port.link_local[5] = port.mac[1] | 0x00FF;
  port.link_local[6] = (port.mac[1] & 0x00FF) | 0xFE00;
  port.link_local[7] = port.mac[2];

  split(port.next_hop, arguments.next_hop_address, 4);
  port.protocol = is_ipv4(arguments.next_hop_address) ? Protocol::kArp : Protocol::kDiscovery;
  if (is_unspecified(port.next_hop)) port.protocol = Protocol::kNone;
  port.number = static_cast<uint8_t>(number);
  port.ticks_to_wait = 0;
  port.configured = true;
  port.resolved = false;
  registers_.write_register(number * port::kStride + port::kHoldAddr,
                            port.protocol != Protocol::kNone);
}

void Neighbours::service() {
  for (uint32_t number = 0; number < count_; ++number) {
    Port& port = ports_[number];
    const uint32_t base = number * port::kStride;
    const uint32_t status = registers_.read_register(base + port::kStatusAddr);
    const uint32_t news = status & (port::kTick | port::kLinkChanged);
    if (news != 0) registers_.write_register(base + port::kStatusAddr, news);
    if ((news & port::kTick) != 0 && port.ticks_to_wait != 0) --port.ticks_to_wait;
    if ((news & port::kLinkChanged) != 0) port.ticks_to_wait = 0;

    if (port.protocol != Protocol::kNone && port.ticks_to_wait == 0 &&
        (status & port::kLinkUp) != 0) {
      SlowFrame frame{registers_, base};
      solicit(port, frame);
      port.ticks_to_wait = kRetryTicks;
    }
    if ((status & port::kWaiting) != 0) {
      SlowFrame frame{registers_, base};
      port.head = static_cast<uint16_t>(frame.receive(port.head));
      take(port, frame);
      registers_.write_register(base + port::kHeadAddr, port.head);
    }
  }
}

// A question is made as the answer to a frame from the group that it goes to.
void Neighbours::solicit(const Port& port, SlowFrame& frame) {
  if (port.protocol == Protocol::kArp) {
    frame[kFromMac] = frame[kFromMac + 1] = frame[kFromMac + 2] = 0xFFFF;
    copy(frame.at(kArpSender), port.next_hop + 6, kV4Halves);
    send_arp(port, frame, kArpRequest);
    return;
  }
  frame[kV6From] = kAllNodes[0];
  frame[kV6From + 5] = 1;
  frame[kV6From + 6] = port.next_hop[6] | 0xFF00;
  frame[kV6From + 7] = port.next_hop[7];
  copy(frame.at(kNdTarget), port.next_hop, kV6Halves);
  end_with_mac_option(frame, kSourceMacOption, port.mac);
  send_icmpv6_back(frame, port.mac, is_unspecified(address_) ? port.link_local : address_,
                   kSolicitation);
}

void Neighbours::take(Port& port, SlowFrame& frame) {
  const bool for_us =
      is_group_mac(frame.at(kToMac)) || same(frame.at(kToMac), port.mac, kMacHalves);
  if (!port.configured || !for_us || is_group_mac(frame.at(kFromMac))) return;
  if (frame[kEtherType] == kIpv6) {
    take_icmpv6(port, frame);
  } else if (frame[kEtherType] == kIpv4) {
    take_icmp(port, frame);
  } else if (same(frame.at(kEtherType), kArpHeader, 4)) {
    take_arp(port, frame);
  }
}

void Neighbours::take_arp(Port& port, SlowFrame& frame) {
  if (port.protocol == Protocol::kArp && same(frame.at(kArpSender), port.next_hop + 6, kV4Halves)) {
    learn(port, frame.at(kArpSenderMac));
  }
  if (frame[kArpOperation] == kArpRequest && is_own_ipv4(frame.at(kArpTarget))) {
    send_arp(port, frame, kArpReply);
  }
}

void Neighbours::send_arp(const Port& port, SlowFrame& frame, uint16_t operation) {
  copy(frame.at(kEtherType), kArpHeader, 4);
  frame[kArpOperation] = operation;
  copy(frame.at(kArpTargetMac), frame.at(kArpSenderMac), kMacHalves + kV4Halves);
  copy(frame.at(kArpSenderMac), port.mac, kMacHalves);
  copy(frame.at(kArpSender), ipv4_address_, kV4Halves);
  frame.resize(2 * kArpEnd);
  send_back(frame, port.mac);
}

// A packet with options, or a fragment, gets no answer.
void Neighbours::take_icmp(const Port& port, SlowFrame& frame) {
  constexpr uint16_t kFirstGroupAddress = 224 << 8;
  const uint32_t bytes = 2 * kPacket + frame[kV4Length];
  if (frame[kPacket] >> 8 != 0x45 || (frame[kV4Fragment] & 0x3FFF) != 0 ||
      (frame[kV4TtlProtocol] & 0xFF) != kIcmp || frame[kV4Icmp] != kEchoRequest ||
      bytes < 2 * (kV4Icmp + kEchoHalves) || bytes > frame.bytes() ||
      frame[kV4From] >= kFirstGroupAddress || !is_own_ipv4(frame.at(kV4To)) ||
      frame.checksum(kPacket, kV4Icmp, 0) != 0) {
    return;
  }
  frame.resize(bytes);
  if (frame.checksum_from(kV4Icmp, 0) != 0) return;

  copy(frame.at(kV4To), frame.at(kV4From), kV4Halves);
  copy(frame.at(kV4From), ipv4_address_, kV4Halves);
  frame[kV4TtlProtocol] = kHops << 8 | kIcmp;
  frame[kV4Icmp] = kEchoReply;
  frame[kV4Checksum] = frame[kV4Icmp + 1] = 0;
  frame[kV4Checksum] = frame.checksum(kPacket, kV4Icmp, 0);
  frame[kV4Icmp + 1] = frame.checksum_from(kV4Icmp, 0);
  send_back(frame, port.mac);
}

void Neighbours::take_icmpv6(Port& port, SlowFrame& frame) {
  const uint32_t bytes = 2 * kV6Icmp + frame[kV6Length];
  const uint16_t* own = find_own(port, frame.at(kV6To));
  if (frame[kPacket] >> 12 != 6 || frame[kV6NextHops] >> 8 != kIcmpv6 ||
      bytes < 2 * (kV6Icmp + kEchoHalves) || bytes > frame.bytes() ||
      is_multicast(frame.at(kV6From)) || (own == nullptr && !is_multicast(frame.at(kV6To)))) {
    return;
  }
  frame.resize(bytes);
  if (icmpv6_checksum(frame) != 0) return;

  if (frame[kV6Icmp] == kSolicitation || frame[kV6Icmp] == kAdvertisement) {
    take_discovery(port, frame);
  } else if (frame[kV6Icmp] == kEchoRequest6 && !is_unspecified(frame.at(kV6From))) {
    if (same(frame.at(kV6To), kAllNodes, kV6Halves)) own = port.link_local;
    if (own != nullptr) send_icmpv6_back(frame, port.mac, own, kEchoReply6);
  }
}

void Neighbours::take_discovery(Port& port, SlowFrame& frame) {
  const bool asks = frame[kV6Icmp] == kSolicitation;
  const uint16_t* mac = find_mac(frame, asks ? kSourceMacOption : kTargetMacOption);
  // Only a neighbour's packet can still have all its hops.
  if ((frame[kV6NextHops] & 0xFF) != kNeighbourHops || frame.bytes() < 2 * kNdOptions ||
      mac == nullptr) {
    return;
  }
  if (port.protocol == Protocol::kDiscovery &&
      same(frame.at(asks ? kV6From : kNdTarget), port.next_hop, kV6Halves) &&
      (asks || !port.resolved || (frame[kNdFlags] & (kSolicited | kOverride)) != 0)) {
    learn(port, mac);
  }

  const uint16_t* target = find_own(port, frame.at(kNdTarget));
  if (!asks || target == nullptr) return;
  frame[kNdFlags] = kSolicited | kOverride;
  frame[kNdFlags + 1] = 0;
  if (is_unspecified(frame.at(kV6From))) {  // It is about to take our address.
    frame[kNdFlags] = kOverride;
    copy(frame.at(kV6From), kAllNodes, kV6Halves);
  }
  end_with_mac_option(frame, kTargetMacOption, port.mac);
  send_icmpv6_back(frame, port.mac, target, kAdvertisement);
}

void Neighbours::learn(Port& port, const uint16_t* mac) {
  if (is_group_mac(mac)) return;
  port.ticks_to_wait = kRefreshTicks;
  if (port.resolved && same(mac, port.next_hop_mac, kMacHalves)) return;
  copy(port.next_hop_mac, mac, kMacHalves);
  const uint32_t offset = port.number * layout::kControlPortStride;
  nic_.write_register(layout::kControlPortNextHopHighAddr + offset, mac[0]);
  nic_.write_register(layout::kControlPortNextHopLowAddr + offset, uint32_t{mac[1]} << 16 | mac[2]);
  registers_.write_register(port.number * port::kStride + port::kHoldAddr, 0);
  port.resolved = true;
}

const uint16_t* Neighbours::find_own(const Port& port, const uint16_t* address) const {
  if (same(address, port.link_local, kV6Halves)) return port.link_local;
  return same(address, address_, kV6Halves) && !is_unspecified(address) ? address_ : nullptr;
}

bool Neighbours::is_own_ipv4(const uint16_t* address) const {
  return same(address, ipv4_address_, kV4Halves) && (address[0] | address[1]) != 0;
}

}  // namespace mrc::firmware
