#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "mrc/device.hpp"
#include "sim/host/access_log.hpp"
#include "sim/nic/rtl/nic_harness.hpp"

namespace mrc::sim {

class FirmwareCore;

/// A NIC, its firmware and the memory beside it, as the driver's Device. A call that blocks
/// advances the simulation, so none may be made from one of the harness's actions.
class Host final : public Device {
 public:
  /// Moves everything that shares the scenario's time to its next event, or to `limit` if that is
  /// sooner, and returns whether there was an event.
  using Advance = std::function<bool(Time limit)>;

  struct Options {
    bool skip_idle = true;
    Trace* trace = nullptr;
    AccessLog* log = nullptr;
    /// Makes the NIC, for a test that stands between it and its buses. Default: the profile's.
    std::function<std::unique_ptr<NicModel>()> make_model;
  };

  Host(const Scenario& scenario, uint32_t index, Cables& cables, Advance advance,
       const Options& options);
  ~Host() override;

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  uint64_t map(std::span<std::byte> buffer) override;
  void unmap(uint64_t dma_address) noexcept override;
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override;

  /// Waits until the NIC has taken every register write.
  void flush_writes();

  /// For one who accesses registers on behalf of others, and logs theirs. DMA is still logged.
  void stop_logging_registers() { log_.reset(); }

  /// From now on the NIC is not clocked, and a call that would block throws SimulationError.
  void halt(const std::string& reason);
  [[nodiscard]] const std::optional<std::string>& halted() const { return halted_; }

  /// How long a register access or a command may take before the NIC counts as dead.
  [[nodiscard]] std::chrono::nanoseconds timeout() const {
    return std::chrono::nanoseconds{timeout_ / kNanosecond};
  }

  NicHarness& harness() { return harness_; }
  HostMemory& memory() { return harness_.memory(); }

 private:
  bool wait(const std::function<bool()>& done, Time timeout);
  bool advance_alone(Time limit);

  NicHarness harness_;
  std::unique_ptr<FirmwareCore> firmware_;
  std::optional<DriverLog> log_;
  Advance advance_;
  Time timeout_;
  std::optional<std::string> halted_;
};

}  // namespace mrc::sim
