#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "mrc/device.hpp"
#include "mrc/device_info.hpp"
#include "sim/kernel/time.hpp"
#include "sim/kernel/violations.hpp"
#include "sim/nic/host_memory.hpp"

namespace mrc::sim {

class AccessLog;
class Cables;
class DriverLog;
class FirmwareCore;
class SimulatedNic;
class SlowPath;
struct NicConnectors;

/// A NIC, its firmware and the memory beside it, as the driver's Device. A call that blocks
/// advances the simulation, so none may be made from one of the NIC's actions.
class Host final : public Device {
 public:
  /// Moves everything that shares the scenario's time to its next event, or to `limit` if that is
  /// sooner, and returns whether there was an event.
  using Advance = std::function<bool(Time limit)>;
  using MakeNic = std::function<std::unique_ptr<SimulatedNic>(const NicConnectors&)>;

  struct Settings {
    unsigned dma_address_bits = 0;
    // How long to wait for the NIC follows from these two.
    Time dma_latency = 0;
    uint32_t nic_clock_khz = 0;
    /// With one, firmware also answers ARP, neighbour discovery and ping. It must outlive the host.
    SlowPath* slow_path = nullptr;
  };

  Host(const Settings& settings, const MakeNic& make_nic, Cables& cables, Advance advance,
       AccessLog* log = nullptr);
  ~Host() override;

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  uint64_t map(std::span<std::byte> buffer) override;
  void unmap(uint64_t dma_address) noexcept override;
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override;
  [[nodiscard]] const DeviceInfo* description() const override { return info_ ? &*info_ : nullptr; }
  std::optional<std::chrono::nanoseconds> simulated_clock() override;
  void describe(DeviceInfo info) { info_ = std::move(info); }

  /// Waits until the NIC has taken every register write.
  void flush_writes();

  /// For one who accesses registers on behalf of others, and logs theirs. DMA is still logged.
  void stop_logging_registers();

  /// From now on the NIC is not clocked, and a call that would block throws SimulationError.
  void halt(const std::string& reason);
  [[nodiscard]] const std::optional<std::string>& halted() const { return halted_; }

  /// How long a register access or a command may take before the NIC counts as dead.
  [[nodiscard]] std::chrono::nanoseconds timeout() const {
    return std::chrono::nanoseconds{timeout_ / kNanosecond};
  }

  SimulatedNic& nic() { return *nic_; }
  HostMemory& memory() { return memory_; }
  /// Stray DMA, and the rules of its buses and ports that the NIC broke.
  [[nodiscard]] const Violations& violations() const { return violations_; }

 private:
  bool wait(const std::function<bool()>& done, Time timeout);
  bool advance_alone(Time limit);

  Violations violations_;
  HostMemory memory_;
  std::unique_ptr<SimulatedNic> nic_;
  std::unique_ptr<FirmwareCore> firmware_;
  std::unique_ptr<DriverLog> log_;
  Advance advance_;
  Time timeout_;
  std::optional<std::string> halted_;
  std::optional<DeviceInfo> info_;
};

}  // namespace mrc::sim
