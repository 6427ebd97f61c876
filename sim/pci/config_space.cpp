#include "sim/pci/config_space.hpp"

#include <linux/pci_regs.h>

#include <algorithm>
#include <bit>

#include "mrc/vfio_device.hpp"

namespace mrc::sim {
namespace {

constexpr uint32_t kEthernetClass = 0x02'00'00;
constexpr uint32_t kExpressAt = 0x40;
constexpr uint32_t kMsiAt = 0x80;
constexpr uint32_t kMsixAt = 0x90;
constexpr uint32_t kExpressVersion = 2;
constexpr uint32_t kGen3x16 = PCI_EXP_LNKSTA_CLS_8_0GB | 16 << PCI_EXP_LNKSTA_NLW_SHIFT;

}  // namespace

uint32_t ConfigSpace::bar_bytes(uint32_t bar) {
  if (bar == pci::kRegistersBar) return pci::kRegistersBytes;
  if (bar == kMsixBar) return kMsixBarBytes;
  return bar == pci::kSimulatorBar ? sizeof(pci::SimulatorPage) : 0;
}

ConfigSpace::ConfigSpace() {
  define(PCI_VENDOR_ID, 2, pci::kVendorId);
  define(PCI_DEVICE_ID, 2, pci::kDeviceId);
  define(PCI_COMMAND, 2, 0, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE);
  define(PCI_STATUS, 2, PCI_STATUS_CAP_LIST);
  define(PCI_CLASS_PROG, 3, kEthernetClass);
  define(PCI_CACHE_LINE_SIZE, 1, 0, UINT8_MAX);
  for (uint32_t bar = 0; bar < PCI_STD_NUM_BARS; bar += 2) {
    define(PCI_BASE_ADDRESS_0 + 4 * bar, 8, PCI_BASE_ADDRESS_MEM_TYPE_64,
           -uint64_t{bar_bytes(bar)});
  }
  define(PCI_SUBSYSTEM_VENDOR_ID, 2, pci::kVendorId);
  define(PCI_SUBSYSTEM_ID, 2, pci::kSimulatedSubsystem);
  define(PCI_CAPABILITY_LIST, 1, kExpressAt);
  define(PCI_INTERRUPT_LINE, 1, 0, UINT8_MAX);

  define(kExpressAt, 2, PCI_CAP_ID_EXP | kMsiAt << 8);
  define(kExpressAt + PCI_EXP_FLAGS, 2, kExpressVersion);
  define(kExpressAt + PCI_EXP_DEVCAP, 4, PCI_EXP_DEVCAP_FLR | PCI_EXP_DEVCAP_RBER);
  define(kExpressAt + PCI_EXP_DEVCTL, 2, 0, PCI_EXP_DEVCTL_BCR_FLR - 1);
  define(kExpressAt + PCI_EXP_LNKCAP, 4, kGen3x16);
  define(kExpressAt + PCI_EXP_LNKSTA, 2, kGen3x16);

  define(kMsiAt, 2, PCI_CAP_ID_MSI | kMsixAt << 8);
  define(kMsiAt + PCI_MSI_FLAGS, 2, PCI_MSI_FLAGS_64BIT | std::countr_zero(kMsiVectors) << 1,
         PCI_MSI_FLAGS_ENABLE | PCI_MSI_FLAGS_QSIZE);
  define(kMsiAt + PCI_MSI_ADDRESS_LO, 8, 0, ~uint64_t{3});
  define(kMsiAt + PCI_MSI_DATA_64, 2, 0, UINT16_MAX);

  define(kMsixAt, 2, PCI_CAP_ID_MSIX);
  define(kMsixAt + PCI_MSIX_FLAGS, 2, kMsixVectors - 1,
         PCI_MSIX_FLAGS_ENABLE | PCI_MSIX_FLAGS_MASKALL);
  define(kMsixAt + PCI_MSIX_TABLE, 4, kMsixBar);
  define(kMsixAt + PCI_MSIX_PBA, 4, kPendingBitsOffset | kMsixBar);
}

void ConfigSpace::define(uint32_t offset, uint32_t width, uint64_t value, uint64_t writable) {
  for (uint32_t i = 0; i < width; ++i) {
    bytes_[offset + i] = static_cast<uint8_t>(value >> 8 * i);
    writable_[offset + i] = static_cast<uint8_t>(writable >> 8 * i);
  }
}

void ConfigSpace::read(uint32_t offset, std::span<uint8_t> bytes) const {
  std::ranges::copy(std::span{bytes_}.subspan(offset, bytes.size()), bytes.begin());
}

bool ConfigSpace::write(uint32_t offset, std::span<const uint8_t> bytes) {
  bool resets = false;
  for (const uint8_t byte : bytes) {
    bytes_[offset] = (bytes_[offset] & ~writable_[offset]) | (byte & writable_[offset]);
    resets |=
        offset == kExpressAt + PCI_EXP_DEVCTL + 1 && (byte << 8 & PCI_EXP_DEVCTL_BCR_FLR) != 0;
    ++offset;
  }
  return resets;
}

bool ConfigSpace::is_bus_master() const { return (bytes_[PCI_COMMAND] & PCI_COMMAND_MASTER) != 0; }

}  // namespace mrc::sim
