#include "mrc/memory.hpp"

#include <fmt/core.h>

#include <utility>

#include "driver/core/words.hpp"

namespace mrc {

using layout::CommandOpcode;

ProtectionDomain::ProtectionDomain(Nic& nic) : nic_{nic} {
  nic_.run(CommandOpcode::kCreateDomain, 0);
  number_ = nic_.returned_value();
}

ProtectionDomain::~ProtectionDomain() { nic_.destroy(CommandOpcode::kDestroyDomain, number_); }

MemoryRegion::MemoryRegion(ProtectionDomain& domain, std::span<std::byte> buffer,
                           const RegionOptions& options)
    : nic_{&domain.nic()},
      mapping_{nic_->device_, buffer},
      address_{options.iova.value_or(reinterpret_cast<uintptr_t>(buffer.data()))},
      size_{buffer.size()} {
  create_key(domain, options, mapping_.address());
}

MemoryRegion::MemoryRegion(ProtectionDomain& domain, DeviceRange range,
                           const RegionOptions& options)
    : nic_{&domain.nic()},
      mapping_{nic_->device_, std::span<std::byte>{}},
      address_{options.iova.value_or(0)},
      size_{range.size} {
  create_key(domain, options, range.dma_address);
}

void MemoryRegion::create_key(const ProtectionDomain& domain, const RegionOptions& options,
                              uint64_t dma) {
  const layout::KeyArguments arguments{.request = {.exact = options.key.has_value(),
                                                   .remote_write = options.remote_write,
                                                   .domain = domain.number()},
                                       .key = options.key.value_or(0),
                                       .start_low = low_word(address_),
                                       .start_high = high_word(address_),
                                       .length_low = low_word(size_),
                                       .length_high = high_word(size_),
                                       .dma_low = low_word(dma),
                                       .dma_high = high_word(dma)};
  nic_->run_with(CommandOpcode::kCreateKey, 0, arguments);
  key_ = nic_->returned_value();
}

MemoryRegion::MemoryRegion(MemoryRegion&& other) noexcept
    : nic_{std::exchange(other.nic_, nullptr)},
      mapping_{std::move(other.mapping_)},
      address_{other.address_},
      size_{other.size_},
      key_{other.key_} {}

MemoryRegion::~MemoryRegion() {
  if (nic_ != nullptr) nic_->destroy(CommandOpcode::kDestroyKey, 0, {&key_, 1});
}

void MemoryRegion::check_inside(uint64_t offset, uint64_t length) const {
  if (offset > size_ || length > size_ - offset) {
    throw Error{fmt::format("{} bytes at offset {} are not inside a region of {} bytes", length,
                            offset, size_)};
  }
}

void MemoryRegion::copy_to_device(uint64_t offset, uint64_t length) const {
  check_inside(offset, length);
  mapping_.copy_to_device(offset, length);
}

void MemoryRegion::copy_from_device(uint64_t offset, uint64_t length) const {
  check_inside(offset, length);
  mapping_.copy_from_device(offset, length);
}

GatherEntry MemoryRegion::slice(uint64_t offset, uint64_t length) const {
  check_inside(offset, length);
  return {.address = address_ + offset,
          .length = in_range("a gather entry's length", length, 0, kMaxMessageBytes),
          .key = key_};
}

}  // namespace mrc
