#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "mrc/vfio_device.hpp"
#include "sim/pci/config_space.hpp"
#include "sim/pci/guest_memory.hpp"
#include "sim/pci/interrupts.hpp"

namespace mrc::sim {

/// What stands behind a function.
class FunctionLogic {
 public:
  virtual ~FunctionLogic() = default;

  virtual uint32_t read_register(uint32_t address) = 0;
  virtual void write_register(uint32_t address, uint32_t value) = 0;
  /// Starts a function-level reset.
  virtual void reset() = 0;
  [[nodiscard]] virtual std::chrono::nanoseconds time() const = 0;

  /// For the log, and for the user.
  virtual void note(const std::string& what) = 0;
  virtual void complain(const std::string& what) = 0;
};

/// What a PCIe bridge adds to a NIC: configuration space, BARs, vectors and the way to memory.
class PciFunction {
 public:
  /// Of one of VFIO's regions. It is 0 for those that the function lacks.
  static uint64_t region_bytes(uint32_t region);

  /// `description` is the text of the simulator's BAR.
  PciFunction(FunctionLogic& logic, std::string_view description);

  // The client's side. These two throw Refusal for bytes that are not all in the region.
  void read(uint32_t region, uint64_t offset, std::span<uint8_t> bytes);
  void write(uint32_t region, uint64_t offset, std::span<const uint8_t> bytes);
  /// It keeps the mappings and the eventfds, which are the client's and not the function's.
  void reset();
  /// The client has gone, and those with it.
  void unplug();
  GuestMemory& memory() { return memory_; }
  Interrupts& interrupts() { return interrupts_; }
  [[nodiscard]] FunctionLogic& logic() const { return *logic_; }

  // The NIC's side. False is a bus error.
  bool dma_read(uint64_t address, std::span<uint8_t> bytes);
  bool dma_write(uint64_t address, std::span<const uint8_t> bytes);
  void interrupt(uint32_t cause);

 private:
  static constexpr size_t kMsixTableBytes = 16 * ConfigSpace::kMsixVectors;

  bool is_whole_registers(std::string_view access, uint64_t offset, size_t count);
  bool may_master(std::string_view access);
  bool succeeded(std::string_view access, uint64_t address, std::string_view fault);

  FunctionLogic* logic_;
  ConfigSpace config_;
  GuestMemory memory_;
  Interrupts interrupts_;
  std::array<uint8_t, kMsixTableBytes> msix_table_{};
  pci::SimulatorPage page_;
  /// Since the last reset. To stop mastering the bus is then no mistake.
  bool has_been_master_ = false;
  uint64_t last_faulty_page_ = UINT64_MAX;
};

}  // namespace mrc::sim
