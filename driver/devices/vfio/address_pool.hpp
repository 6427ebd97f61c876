#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

namespace mrc::vfio {

/// Gives out an IOMMU's addresses, in whole pages. An unused page follows each block, and addresses
/// come round again as late as possible, so that stray DMA faults.
class AddressPool {
 public:
  struct Range {
    uint64_t first = 0;
    uint64_t last = 0;
  };

  /// It takes the part of `usable` that a NIC with so many address bits can reach.
  AddressPool(const std::vector<Range>& usable, uint32_t address_bits, uint64_t page_bytes);

  /// Nothing if there is no room. `size` is a number of pages, in bytes. A large block has the
  /// offset of `memory` within a huge page, so that the IOMMU can map such pages whole.
  std::optional<uint64_t> take(uint64_t size, uintptr_t memory = 0);
  /// The block's size, or 0 if none starts there.
  [[nodiscard]] uint64_t size_at(uint64_t address) const;
  void give_back(uint64_t address) { taken_.erase(address); }

 private:
  [[nodiscard]] std::optional<uint64_t> find_from(uint64_t from, uint64_t size,
                                                  uintptr_t memory) const;

  std::vector<Range> ranges_;
  uint64_t page_bytes_;
  uint64_t next_ = 0;
  std::map<uint64_t, uint64_t> taken_;  // Sizes, by address.
};

}  // namespace mrc::vfio
