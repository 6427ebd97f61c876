// Host memory that the NIC can reach. Applications need none of this.
#pragma once

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "mrc/device.hpp"
#include "mrc/layout/rings.hpp"

namespace mrc {

static_assert(std::endian::native == std::endian::little, "The rings hold little-endian words");

/// Goes between the driver's accesses to a ring and the doorbell that hands it to the NIC.
inline void barrier_before_doorbell() { std::atomic_thread_fence(std::memory_order_release); }

/// Keeps a buffer mapped. An empty one needs no mapping.
class DmaMapping {
 public:
  DmaMapping(Device& device, std::span<std::byte> buffer)
      : device_{buffer.empty() ? nullptr : &device},
        buffer_{buffer},
        address_{buffer.empty() ? 0 : device.map(buffer)},
        is_copy_{!buffer.empty() && device.has_own_memory()} {}
  DmaMapping(DmaMapping&& other) noexcept
      : device_{std::exchange(other.device_, nullptr)},
        buffer_{other.buffer_},
        address_{other.address_},
        is_copy_{std::exchange(other.is_copy_, false)} {}
  DmaMapping& operator=(DmaMapping&&) = delete;
  ~DmaMapping() {
    if (device_ != nullptr) device_->unmap(address_);
  }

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
  Device* device_;
  std::span<std::byte> buffer_;
  uint64_t address_;
  bool is_copy_;
};

/// A zeroed, mapped ring of 2^`size_log` records.
template <typename Record>
class DmaRing {
 public:
  DmaRing(Device& device, uint32_t size_log)
      : size_log_{size_log},
        storage_((size_t{Record::kSlotWords} << size_log) + kPageBytes / sizeof(uint32_t)),
        words_{align_to_page()},
        mapping_{device, std::as_writable_bytes(words_)} {}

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
  // On a page boundary, the NIC's bursts split in the same places on every run.
  static constexpr size_t kPageBytes = 4096;

  void copy_out(uint32_t first, size_t count);
  void copy_in(uint32_t first, size_t most);

  std::span<uint32_t> align_to_page() {
    const size_t skipped = -reinterpret_cast<uintptr_t>(storage_.data()) % kPageBytes;
    return std::span{storage_}.subspan(skipped / sizeof(uint32_t), Record::kSlotWords << size_log_);
  }

  uint32_t size_log_;
  std::vector<uint32_t> storage_;
  std::span<uint32_t> words_;
  DmaMapping mapping_;
  std::vector<uint32_t> copied_;  // What a device with its own memory holds.
};

template <>
void DmaRing<layout::SendRequest>::copy_out(uint32_t first, size_t count);
template <>
void DmaRing<layout::Completion>::copy_in(uint32_t first, size_t most);

}  // namespace mrc
