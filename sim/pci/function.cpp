#include "sim/pci/function.hpp"

#include <fmt/core.h>
#include <linux/vfio.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstring>
#include <stdexcept>
#include <utility>

#include "sim/pci/refusal.hpp"

namespace mrc::sim {
namespace {

constexpr uint32_t kRegisterBytes = 4;
constexpr uint64_t kFaultPageBytes = 4096;

uint32_t offset_inside(uint32_t region, uint64_t offset, size_t count) {
  const uint64_t size = PciFunction::region_bytes(region);
  if (count != 0 && offset < size && count <= size - offset) return static_cast<uint32_t>(offset);
  throw Refusal{EINVAL, fmt::format("{} bytes at {:#x} are not inside region {}, which has {}",
                                    count, offset, region, size)};
}

}  // namespace

uint64_t PciFunction::region_bytes(uint32_t region) {
  return region == VFIO_PCI_CONFIG_REGION_INDEX ? ConfigSpace::kBytes
                                                : ConfigSpace::bar_bytes(region);
}

PciFunction::PciFunction(FunctionLogic& logic, std::string_view description) : logic_{&logic} {
  if (description.size() > page_.description.size()) {
    throw std::length_error{"the NIC's description is too long for its BAR"};
  }
  page_.description_bytes = description.copy(page_.description.data(), description.size());
}

bool PciFunction::is_whole_registers(std::string_view access, uint64_t offset, size_t count) {
  if (offset % kRegisterBytes == 0 && (count == kRegisterBytes || count == 2 * kRegisterBytes)) {
    return true;
  }
  logic_->complain(fmt::format("{} of {} bytes at {:#x}, which is not one register or two", access,
                               count, offset));
  return false;
}

void PciFunction::read(uint32_t region, uint64_t asked, std::span<uint8_t> bytes) {
  uint32_t offset = offset_inside(region, asked, bytes.size());
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) return config_.read(offset, bytes);
  if (region == pci::kSimulatorBar) {
    if (offset == offsetof(pci::SimulatorPage, nanoseconds)) {
      page_.nanoseconds = logic_->time().count();
    }
    std::memcpy(bytes.data(), reinterpret_cast<const char*>(&page_) + offset, bytes.size());
  } else if (region == ConfigSpace::kMsixBar) {
    for (uint8_t& byte : bytes) {
      const uint32_t beyond = offset == ConfigSpace::kPendingBitsOffset ? interrupts_.pending() : 0;
      byte = offset < msix_table_.size() ? msix_table_[offset] : static_cast<uint8_t>(beyond);
      ++offset;
    }
  } else if (!is_whole_registers("read", offset, bytes.size())) {
    std::ranges::fill(bytes, UINT8_MAX);
  } else {
    for (uint32_t done = 0; done < bytes.size(); done += kRegisterBytes) {
      const uint32_t value = logic_->read_register(offset + done);
      std::memcpy(&bytes[done], &value, sizeof value);
    }
  }
}

void PciFunction::write(uint32_t region, uint64_t asked, std::span<const uint8_t> bytes) {
  uint32_t offset = offset_inside(region, asked, bytes.size());
  if (region == VFIO_PCI_CONFIG_REGION_INDEX) {
    const bool was_master = config_.is_bus_master();
    if (config_.write(offset, bytes)) return reset();
    if (config_.is_bus_master() == was_master) return;
    has_been_master_ = true;
    logic_->note(was_master ? "bus master off" : "bus master on");
  } else if (region == pci::kSimulatorBar) {
    logic_->complain(fmt::format("write to BAR {}, which can only be read", region));
  } else if (region == ConfigSpace::kMsixBar) {
    for (const uint8_t byte : bytes) {
      if (offset < msix_table_.size()) msix_table_[offset++] = byte;
    }
  } else if (is_whole_registers("write", offset, bytes.size())) {
    for (uint32_t done = 0; done < bytes.size(); done += kRegisterBytes) {
      uint32_t value = 0;
      std::memcpy(&value, &bytes[done], sizeof value);
      logic_->write_register(offset + done, value);
    }
  }
}

void PciFunction::reset() {
  config_ = {};
  msix_table_ = {};
  interrupts_.forget_pending();
  has_been_master_ = false;
  last_faulty_page_ = UINT64_MAX;
  logic_->reset();
}

void PciFunction::unplug() {
  memory_.clear();
  interrupts_ = {};
  reset();
}

bool PciFunction::may_master(std::string_view access) {
  if (config_.is_bus_master()) return true;
  if (!std::exchange(has_been_master_, true)) {
    logic_->complain(fmt::format("{} was lost: the function is not a bus master", access));
  }
  return false;
}

bool PciFunction::succeeded(std::string_view access, uint64_t address, std::string_view fault) {
  if (fault.empty()) return true;
  if (std::exchange(last_faulty_page_, address / kFaultPageBytes) != address / kFaultPageBytes) {
    logic_->complain(fmt::format("DMA {} at {:#x}, {}", access, address, fault));
  }
  return false;
}

bool PciFunction::dma_read(uint64_t address, std::span<uint8_t> bytes) {
  return may_master("a DMA read") && succeeded("read", address, memory_.read(address, bytes));
}

bool PciFunction::dma_write(uint64_t address, std::span<const uint8_t> bytes) {
  return may_master("a DMA write") && succeeded("write", address, memory_.write(address, bytes));
}

void PciFunction::interrupt(uint32_t cause) {
  if (may_master("an interrupt")) interrupts_.raise(cause);
}

}  // namespace mrc::sim
