#pragma once

#include <stdint.h>

#include "firmware/network/network.hpp"
#include "firmware/network/slow_frame.hpp"
#include "firmware/platform/capacity.hpp"
#include "firmware/platform/hardware.hpp"

namespace mrc::firmware {

/// Makes a NIC a host on an ordinary switch. It answers neighbour solicitation, ARP and ping, and
/// finds each port's next hop. The NIC sees a link as down until its next hop has first answered.
class Neighbours final : public AddressListener {
 public:
  /// In the ports' ticks, of 0.5 to 1 s: between tries, and from an answer to the next try.
  static constexpr uint8_t kRetryTicks = 2;
  static constexpr uint8_t kRefreshTicks = 32;

  /// `ports` reaches the registers of `count` ports, laid out as in port_registers.hpp.
  constexpr Neighbours(Hardware& nic, Hardware& ports, uint32_t count)
      : nic_{nic}, registers_{ports}, count_{count < kMaxPorts ? count : kMaxPorts} {}

  void on_network(const layout::NetworkArguments& arguments) override;
  void on_port(uint32_t number, const layout::PortArguments& arguments) override;

  /// Call it after Firmware::service() and on a port's interrupt. It takes one frame a port at
  /// most, so that a flood cannot keep firmware from the NIC.
  void service();

 private:
  enum class Protocol : uint8_t { kNone, kArp, kDiscovery };

  // Addresses are 16-bit numbers, the most significant first.
  struct Port {
    uint16_t mac[3]{};
    uint16_t link_local[8]{};
    uint16_t next_hop[8]{};
    uint16_t next_hop_mac[3]{};  // Once it is resolved.
    uint16_t head = 0;           // Of its ring.
    uint8_t number = 0;
    uint8_t ticks_to_wait = 0;
    Protocol protocol = Protocol::kNone;  // By which the next hop is found.
    bool configured = false;
    bool resolved = false;
  };

  void solicit(const Port& port, SlowFrame& frame);
  void take(Port& port, SlowFrame& frame);
  void take_arp(Port& port, SlowFrame& frame);
  void take_icmp(const Port& port, SlowFrame& frame);
  void take_icmpv6(Port& port, SlowFrame& frame);
  void take_discovery(Port& port, SlowFrame& frame);
  void send_arp(const Port& port, SlowFrame& frame, uint16_t operation);
  void learn(Port& port, const uint16_t* mac);
  /// Our own copy of the address, or null if it is not ours.
  const uint16_t* find_own(const Port& port, const uint16_t* address) const;
  [[nodiscard]] bool is_own_ipv4(const uint16_t* address) const;

  Hardware& nic_;
  Hardware& registers_;
  uint32_t count_;
  uint16_t address_[8]{};
  uint16_t ipv4_address_[2]{};
  Port ports_[kMaxPorts];
};

}  // namespace mrc::firmware
