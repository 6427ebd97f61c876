// Host memory that the NIC can reach. Applications need none of this.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "mrc/barriers.hpp"
#include "mrc/device.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc {

static_assert(std::endian::native == std::endian::little, "The rings hold little-endian words");

/// Keeps a buffer mapped. An empty one needs no mapping.
class DmaMapping {
 public:
  DmaMapping(Device& device, std::span<std::byte> buffer)
      : device_{buffer.empty() ? nullptr : &device},
        buffer_{buffer},
        address_{buffer.empty() ? 0 : device.map(buffer)},
        is_copy_{!buffer.empty() && device.has_own_memory()} {}
  /// Of zeroed memory that the device allocates, and takes back at the end.
  DmaMapping(Device& device, size_t size) : DmaMapping{device, device.allocate(size)} {}
  DmaMapping(DmaMapping&& other) noexcept
      : device_{std::exchange(other.device_, nullptr)},
        buffer_{other.buffer_},
        address_{other.address_},
        is_copy_{std::exchange(other.is_copy_, false)},
        allocated_{other.allocated_} {}
  DmaMapping& operator=(DmaMapping&&) = delete;
  ~DmaMapping() {
    if (device_ == nullptr) return;
    allocated_ ? device_->release({buffer_, address_}) : device_->unmap(address_);
  }

  [[nodiscard]] std::span<std::byte> buffer() const noexcept { return buffer_; }
  [[nodiscard]] uint64_t address() const noexcept { return address_; }

  /// Whether the NIC sees a copy of the buffer. If not, the next two do nothing.
  [[nodiscard]] bool is_copy() const noexcept { return is_copy_; }
  void copy_to_device(size_t offset, size_t length) const {
    if (is_copy_) device_->copy_to_device(address_ + offset, buffer_.subspan(offset, length));
  }
  void copy_from_device(size_t offset, size_t length) const {
    if (is_copy_) device_->copy_from_device(address_ + offset, buffer_.subspan(offset, length));
  }

 private:
  DmaMapping(Device& device, const DmaBlock& block)
      : device_{&device},
        buffer_{block.bytes},
        address_{block.address},
        is_copy_{device.has_own_memory()},
        allocated_{true} {}

  Device* device_;
  std::span<std::byte> buffer_;
  uint64_t address_;
  bool is_copy_;
  bool allocated_ = false;
};

/// A zeroed, mapped ring of 2^`size_log` records.
template <typename Record>
class DmaRing {
 public:
  DmaRing(Device& device, uint32_t size_log)
      : size_log_{size_log},
        mapping_{device, sizeof(uint32_t) * Record::kSlotWords << size_log},
        words_{reinterpret_cast<uint32_t*>(mapping_.buffer().data()),
               size_t{Record::kSlotWords} << size_log} {}

  [[nodiscard]] uint32_t size_log() const noexcept { return size_log_; }
  [[nodiscard]] uint32_t size() const noexcept { return 1U << size_log_; }
  [[nodiscard]] uint64_t address() const noexcept { return mapping_.address(); }

  /// The words of record `index` mod the size.
  [[nodiscard]] uint32_t* at(uint32_t index) noexcept {
    return &words_[(index & (size() - 1)) * Record::kSlotWords];
  }

  /// The phase bit of record `index` once the NIC has written it.
  [[nodiscard]] bool phase_at(uint32_t index) const noexcept { return (index & size()) == 0; }

  /// Hands `count` requests from `first` to the NIC, ahead of their doorbell.
  void sync_for_device(uint32_t first, size_t count) {
    if (mapping_.is_copy()) [[unlikely]]
      copy_out(first, count);
  }
  /// Makes up to `most` new completions from `first` visible.
  void sync_for_cpu(uint32_t first, size_t most) {
    if (mapping_.is_copy()) [[unlikely]]
      copy_in(first, most);
  }

 private:
  void copy_out(uint32_t first, size_t count);
  void copy_in(uint32_t first, size_t most);

  uint32_t size_log_;
  DmaMapping mapping_;
  std::span<uint32_t> words_;
  std::vector<uint32_t> copied_;  // What a device with its own memory holds.
};

template <>
void DmaRing<layout::SendRequest>::copy_out(uint32_t first, size_t count);
template <>
void DmaRing<layout::Completion>::copy_in(uint32_t first, size_t most);

}  // namespace mrc
