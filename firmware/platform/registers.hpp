#pragma once

#include <stdint.h>

#include "firmware/platform/hardware.hpp"
#include "mrc/layout/commands.hpp"
#include "mrc/layout/registers.hpp"

namespace mrc::firmware {

using Status = layout::CommandStatus;

/// Packets in the smallest window, which is also the unit of an MPR.
inline constexpr uint32_t kWindowUnit = 128;

struct Sizes {
  uint32_t ports = 0;
  uint32_t dma_address_bits = 0;
  uint32_t qps = 0;
  uint32_t cqs = 0;
  uint32_t keys = 0;
  uint32_t window_slots = 0;
  uint32_t cache_entries = 0;
  uint32_t stash_entries = 0;
  uint32_t pool_evs = 0;
};

/// The NIC's registers, with the waits that they need. No wait is endless.
class Registers {
 public:
  /// Far more reads of a busy flag than the slowest fence takes.
  static constexpr uint32_t kMaxPolls = 1U << 20;

  constexpr explicit Registers(Hardware& hardware) : hardware_{hardware} {}

  /// Waits for the NIC and reads its sizes. It stays faulty if firmware's tables cannot hold them.
  void start();

  /// Once set, nothing says that DMA has stopped, so no command may succeed.
  [[nodiscard]] bool faulty() const { return faulty_; }
  [[nodiscard]] const Sizes& sizes() const { return sizes_; }
  [[nodiscard]] layout::Omitted omitted() const { return omitted_; }

  uint32_t read(uint32_t address) { return hardware_.read_register(address); }
  void write(uint32_t address, uint32_t value) { hardware_.write_register(address, value); }

  template <uint32_t Count>
  void write(uint32_t address, const uint32_t (&words)[Count]) {
    for (uint32_t i = 0; i < Count; ++i) write(address + 4 * i, words[i]);
  }

  /// Runs an operation to its end.
  void operate(layout::Operation operation);
  void fence() { operate({.fence = true}); }

  /// Returns the EV as the operation found it.
  layout::PathResult operate_on_path(layout::PathOperation operation);
  /// Sends with the tag and mask last written.
  void send_endpoint_packet(layout::EndpointSend packet);

  /// Adds an event to the asynchronous ring. A fence waits for it to land.
  void post_event(layout::EventWord event) {
    run(layout::kControlPostEventAddr, event.pack(), layout::kControlPostEventAddr);
  }

  /// Whether the NIC can address all of these bytes.
  [[nodiscard]] bool can_reach(uint64_t dma_address, uint64_t length) const;

 private:
  /// Starts a job by one register, and waits for the top bit of another to clear.
  void run(uint32_t address, uint32_t value, uint32_t busy_address);
  bool wait_until(uint32_t address, uint32_t mask, uint32_t value);

  Hardware& hardware_;
  Sizes sizes_;
  layout::Omitted omitted_;
  bool faulty_ = true;
};

}  // namespace mrc::firmware
