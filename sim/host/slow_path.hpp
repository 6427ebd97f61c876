#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "firmware/network/port_registers.hpp"
#include "firmware/platform/hardware.hpp"
#include "sim/network/frame.hpp"

namespace mrc::sim {

/// What a board's Ethernet ports have beside the NIC: the frames that firmware answers itself, and
/// the registers of firmware/network/port_registers.hpp. It takes no simulated time.
class SlowPath final : public firmware::Hardware {
 public:
  /// The longest frame that a port's ring can hold.
  static constexpr size_t kLongestFrame = size_t{4} * (firmware::port::kBufferWords - 2);
  /// Frames come in batches here, where a wire would spread them out, so this many may wait.
  static constexpr size_t kBacklog = 2048;

  explicit SlowPath(uint32_t ports) : ports_(ports) {}

  /// Whether a frame is ARP, ICMP or ICMPv6, after at most one VLAN tag. The NIC gets all others.
  static bool is_for_firmware(std::span<const uint8_t> frame);

  [[nodiscard]] uint32_t ports() const { return static_cast<uint32_t>(ports_.size()); }

  /// Queues such a frame for a port's ring, without its VLAN tag, or drops it if there is no room.
  void receive(uint32_t port, std::span<const uint8_t> frame);
  /// What firmware has sent from this port since the last call.
  std::vector<Frame> take_sent(uint32_t port);

  /// Bit n is set when port n has a signal.
  void set_links(uint32_t up);
  /// Those that firmware does not hide from the NIC.
  [[nodiscard]] uint32_t links_for_nic() const;
  /// Firmware expects one every 0.5 to 1 s.
  void tick();
  [[nodiscard]] bool interrupt() const;

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;

 private:
  using Words = std::array<uint32_t, firmware::port::kBufferWords>;

  struct Port {
    void count(firmware::port::Counter counter) { ++counters.at(static_cast<size_t>(counter)); }
    [[nodiscard]] bool waiting() const { return head != tail; }
    void fill_ring();

    std::deque<std::vector<uint8_t>> backlog;
    uint32_t status = firmware::port::kPhyFound;  ///< Without kWaiting.
    Words ring{};
    uint32_t head = 0;
    uint32_t tail = 0;
    Words to_send{};
    std::vector<Frame> sent;
    std::array<uint32_t, 8> counters{};
  };

  std::vector<Port> ports_;
};

}  // namespace mrc::sim
