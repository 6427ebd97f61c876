// The system calls of Linux's VFIO, for one PCI function.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "driver/devices/vfio/address_pool.hpp"
#include "mrc/unix_socket.hpp"

namespace mrc::vfio {

/// The child of a fork gets none of it, and so cannot keep the function from the next program.
/// Unless it says otherwise, a call throws DeviceError.
class Function {
 public:
  /// The address as Linux spells it, if vfio-pci has that function.
  static std::string find(const std::string& address);

  explicit Function(const std::string& address);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function();

  [[nodiscard]] const std::string& address() const { return address_; }
  /// Whether this is the child of the process that opened it.
  [[nodiscard]] bool inherited() const { return !handles_.device; }

  [[nodiscard]] uint16_t read_config(uint32_t offset) const;
  void set_bus_master(bool on) const;
  /// The first `size` bytes, for as long as this lasts.
  volatile uint32_t* map_bar(uint32_t bar, size_t size);

  /// Every vector signals the one eventfd.
  void route_vectors(bool msix, uint32_t wanted, int eventfd) const;
  /// For an error on the bus, and the kernel's request to have the function back.
  void route_alarms(int eventfd) const;

  [[nodiscard]] std::vector<AddressPool::Range> usable_addresses() const;
  void map_pages(uint64_t address, uintptr_t pages, uint64_t size) const;
  /// False if they may still be mapped.
  [[nodiscard]] bool unmap_pages(uint64_t address, uint64_t size) const noexcept;

 private:
  /// Open ones are on a list, by which the child of a fork closes them.
  struct Handles {
    Handles();
    Handles(const Handles&) = delete;
    Handles& operator=(const Handles&) = delete;
    ~Handles();
    void close();

    protocol::Descriptor container, group, device;
  };

  void open_group();
  [[nodiscard]] off_t region_offset(uint32_t region, size_t least_size) const;
  [[nodiscard]] uint32_t vectors(uint32_t kind) const;
  [[nodiscard]] int route(uint32_t kind, uint32_t count, int eventfd) const;
  [[noreturn]] void fail(int code, std::string_view what) const;
  /// With errno's text.
  [[noreturn]] void fail_to(std::string_view action) const;

  std::string address_;
  Handles handles_;
  off_t config_offset_ = 0;
  std::vector<std::span<std::byte>> bars_;
};

}  // namespace mrc::vfio
