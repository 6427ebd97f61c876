#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "mrc/device.hpp"
#include "mrc/device_info.hpp"
#include "mrc/error.hpp"

namespace mrc {

/// How the NIC shows itself on a PCI bus. docs/reference/pci.md describes it.
namespace pci {

/// Of the simulated function. The vendor is the one that QEMU's own example devices use.
inline constexpr uint16_t kVendorId = 0x1234;
inline constexpr uint16_t kDeviceId = 0x4D52;
inline constexpr uint16_t kSimulatedSubsystem = 0x5349;

inline constexpr uint32_t kRegistersBar = 0;
inline constexpr uint32_t kRegistersBytes = 1 << 20;
inline constexpr uint32_t kSimulatorBar = 4;

/// That BAR, which only a simulated function has.
struct SimulatorPage {
  uint64_t nanoseconds = 0;  ///< A read of its first byte brings it up to date.
  uint64_t description_bytes = 0;
  std::array<char, 16 * 1024 - 16> description{};  ///< Lines of "name=value".
};

}  // namespace pci

/// The operating system would not give a program a device, or something for it. value() is an
/// errno.
class DeviceError : public Error, public std::error_code {
 public:
  DeviceError(int code, const std::string& why)
      : Error{why}, std::error_code{code, std::generic_category()} {}
};

/// The NIC's place in its network, from a file that docs/reference/pci.md describes. Throws Error,
/// which names the line that is wrong.
DeviceInfo read_settings(const std::string& path);

struct VfioOptions {
  /// They are applied when the function is opened. Default: those that a simulated function
  /// describes. A card has none, so the program must then call Nic::configure_network.
  std::optional<DeviceInfo> settings;
  bool msix = true;  ///< False takes MSI even from a function that has MSI-X.
};

/// A PCI function that is bound to Linux's vfio-pci, behind an IOMMU. One program at a time can
/// have it, and it is reset both when it is opened and when it is closed. Calls throw DeviceLost
/// once it has left the bus, or the kernel wants it back.
class VfioDevice final : public Device {
 public:
  /// `address` is as in "0000:00:05.0". Throws DeviceError, whose message says what to do.
  explicit VfioDevice(const std::string& address, VfioOptions options = {});
  ~VfioDevice() override;

  /// Returns the address as Linux spells it. Throws DeviceError unless vfio-pci has that function.
  static std::string find(const std::string& address);

  uint32_t read_register(uint32_t address) override;
  void write_register(uint32_t address, uint32_t value) override;
  [[nodiscard]] bool takes_concurrent_writes() const noexcept override { return true; }

  /// Pins the buffer's pages, which count against RLIMIT_MEMLOCK. The NIC can only read those that
  /// the program can only read.
  uint64_t map(std::span<std::byte> buffer) override;
  void unmap(uint64_t dma_address) noexcept override;
  /// On pages that hold nothing else.
  DmaBlock allocate(size_t size) override;
  void release(const DmaBlock& block) noexcept override;

  /// `timeout` is wall time. On a simulated function it does not end while a command is running.
  bool wait_for_interrupt(std::chrono::nanoseconds timeout) override;
  [[nodiscard]] int interrupt_fd() const override;

  [[nodiscard]] const DeviceInfo* description() const override { return info_ ? &*info_ : nullptr; }
  std::optional<std::chrono::nanoseconds> simulated_clock() override;

 private:
  struct Parts;

  [[noreturn]] void lose(const char* why) const;
  [[nodiscard]] DeviceInfo read_description() const;

  std::unique_ptr<Parts> parts_;
  std::optional<DeviceInfo> info_;
};

}  // namespace mrc
