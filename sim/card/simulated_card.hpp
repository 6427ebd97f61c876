#pragma once

#include <array>
#include <functional>
#include <memory>
#include <vector>

#include "mrc/device.hpp"
#include "sim/card/bridge_registers.hpp"

class VerilatedContext;
class Vmrc_card;  // NOLINT(readability-identifier-naming): Verilator's name.

namespace mrc::sim {

/// `mrc_card` at its pins, with the firmware in its RAM and every other bit random. It has a PCIe
/// bridge and two MACs, on five unrelated clocks, and each port's frames come back to it. Time
/// passes while the driver waits, and in run_for().
class SimulatedCard final : public Device, private Clocked {
 public:
  static constexpr uint32_t kPorts = 2;

  struct Port {
    MacTransmitter transmitter;
    MacReceiver receiver;
    std::array<Clocks::Clock*, 2> clocks{};
    bool plugged = false;
  };

  /// The ports start unplugged.
  SimulatedCard();
  ~SimulatedCard() override;

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  uint64_t map(std::span<std::byte> buffer) override { return memory_.map(buffer); }
  void unmap(uint64_t dma_address) noexcept override { memory_.unmap(dma_address); }
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override;
  std::optional<std::chrono::nanoseconds> simulated_clock() override;

  [[nodiscard]] Time now() const { return clocks_.now(); }
  void run_for(Time time) { clocks_.run_for(time); }
  /// False if it does not hold within `most`.
  bool run_until(const std::function<bool()>& holds, Time most);

  /// Waits for the old link to empty. Each channel then pauses in that share of its cycles.
  void use_bus(HostBus bus, uint32_t stall_percent = 0);
  /// An unplugged port's MAC is in reset, and its clocks stop.
  void set_plugged(uint32_t port, bool plugged);
  /// Resets the card and the bridge, and not the MACs.
  void press_reset();
  /// Through the card's pins. False if it never says that it is done.
  bool reset_function();

  Port& port(uint32_t number) { return ports_.at(number); }
  BridgeMemory& dma() { return dma_; }
  BridgeRegisters& registers() { return registers_; }
  HostMemory& memory() { return memory_; }
  /// Of the buses' rules, by the card.
  [[nodiscard]] const Violations& violations() const { return bridge_.violations; }
  [[nodiscard]] bool interrupt_level() const;
  [[nodiscard]] bool firmware_stopped() const;

  /// Sees each frame that a port sends. It comes back only if this returns true.
  std::function<bool(uint32_t port, const MacFrame& frame)> on_frame;

 private:
  void sample(Time now) override;
  void drive(Time now) override;
  void add_port(uint32_t number);

  std::unique_ptr<VerilatedContext> context_;
  std::unique_ptr<Vmrc_card> model_;
  Clocks clocks_;
  BridgeState bridge_;
  HostMemory memory_;
  BridgeMemory dma_;
  BridgeRegisters registers_;
  std::deque<Port> ports_;
  bool in_reset_ = true;
  uint32_t messages_taken_ = 0;
};

}  // namespace mrc::sim
