#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/fast/parts/tables.hpp"
#include "sim/wire/packet.hpp"

namespace mrc::sim::fast {

struct Core;

/// The register map of docs/reference/registers.md, and the two interrupts.
class Registers {
 public:
  explicit Registers(Core& core) : core_{core} {}

  static bool is_for_firmware(uint32_t address);
  uint32_t read(uint32_t address);
  void write(uint32_t address, uint32_t value, bool by_firmware);

  [[nodiscard]] bool firmware_interrupt() const {
    return attention_ != 0 || commands_posted_ != commands_done_ || !hardware_events_.empty() ||
           !path_events_.empty() || !endpoint_packets_.empty();
  }
  /// As layout::InterruptCauses.
  [[nodiscard]] uint32_t vectors() const { return causes() & enabled_ & ~lowered_; }
  /// A vector that a write has lowered rises again once it has been low at the end of an event.
  void begin_event() { lowered_ &= ~std::exchange(seen_low_, 0); }
  void end_event();
  /// Whether a fence has still to end.
  [[nodiscard]] bool fencing() const { return fencing_; }

  void attend(layout::Attention causes) { attention_ |= causes.pack(); }
  void raise(layout::HardwareEventKind kind, uint32_t index);
  void raise(layout::PathEvent event) { path_events_.push(event.pack()); }
  void take_endpoint_packet(const wire::Packet& packet, uint32_t port);

 private:
  struct EndpointPacket {
    uint32_t arrival = 0;
    uint32_t tag = 0;
    uint32_t mask = 0;
    uint32_t ticks = 0;
    wire::IpAddress source{};
  };
  /// How much of each kind of work had begun.
  struct Fence {
    uint64_t ring_writes = 0;
    std::array<uint64_t, kMostPorts> landings{};
    std::array<uint64_t, kMostPorts> replies{};
  };

  [[nodiscard]] uint32_t causes() const;
  void lower(layout::InterruptCauses causes);
  uint32_t read_device(uint32_t address);
  uint32_t read_counter(uint32_t address);
  uint32_t read_control(uint32_t address);
  [[nodiscard]] uint32_t read_endpoint_packet(uint32_t address) const;
  void write_device(uint32_t address, uint32_t value, bool by_firmware);
  void write_doorbell(uint32_t address, uint32_t value);
  void write_control(uint32_t address, uint32_t value);
  void write_table(uint32_t address, uint32_t value);
  void operate(layout::Operation operation);
  [[nodiscard]] bool fence_has_ended() const;

  Core& core_;
  std::array<uint32_t, layout::kMailboxCount> mailbox_{};
  uint8_t commands_posted_ = 0;
  uint8_t commands_done_ = 0;
  bool command_finished_ = false;
  uint32_t enabled_ = 0;
  uint32_t lowered_ = 0;
  uint32_t seen_low_ = 0;
  uint32_t attention_ = 0;
  uint32_t latched_high_word_ = 0;
  uint32_t path_result_ = 0;
  RingQueue<uint32_t> hardware_events_;
  RingQueue<uint32_t> path_events_;
  RingQueue<EndpointPacket> endpoint_packets_;
  Fence fence_;
  bool fencing_ = false;
};

}  // namespace mrc::sim::fast
