// A stand-in for Linux's VFIO, with one function whose registers are plain memory. The linker sends
// the driver's system calls here. tests/guest tries the driver on a real kernel.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "mrc/unix_socket.hpp"
#include "mrc/vfio_device.hpp"

namespace mrc::test {

class FakeVfio {
 public:
  static constexpr const char* kAddress = "0000:0a:00.0";

  struct Mapping {
    uintptr_t pages = 0;
    uint64_t size = 0;
    bool writable = false;
  };
  struct Route {
    uint32_t vectors = 0;
    int eventfd = -1;
  };

  /// There can be one at a time.
  FakeVfio();
  FakeVfio(const FakeVfio&) = delete;
  FakeVfio& operator=(const FakeVfio&) = delete;
  ~FakeVfio();

  uint32_t& word(uint32_t region, uint32_t offset);
  uint32_t& reg(uint32_t address) { return word(pci::kRegistersBar, address); }
  pci::SimulatorPage& show_as_simulated(const std::string& description);
  [[nodiscard]] bool is_bus_master();

  int open(const std::string& path);
  int control(unsigned long request, void* argument);
  /// Counts a call, and says whether it is the one to fail.
  bool fails();

  std::map<std::string, std::string> links{
      {"subsystem", "pci"}, {"iommu_group", "7"}, {"driver", "vfio-pci"}};
  bool in_use = false;
  bool viable = true;
  bool lists_addresses = true;
  uint64_t bar_bytes = pci::kRegistersBytes;
  std::map<uint32_t, uint32_t> vectors;  ///< By kind of interrupt.
  uint32_t free_vectors = 32;
  uint64_t most_pinned = UINT64_MAX;
  uintptr_t read_only_pages = 0;
  int calls_before_failure = -1;

  std::map<uint32_t, Route> routes;
  std::map<uint64_t, Mapping> mappings;

 private:
  int describe_iommu(void* answer) const;
  int route(const void* request);
  int map(const void* request);

  protocol::Descriptor regions_;
  std::byte* bytes_;
};

}  // namespace mrc::test
