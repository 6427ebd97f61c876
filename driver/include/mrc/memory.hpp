#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "mrc/dma.hpp"
#include "mrc/nic.hpp"

namespace mrc {

inline constexpr uint64_t kMaxMessageBytes = uint64_t{1} << 31;

/// A QP may use only the regions of its own domain. It must outlive them and its QPs.
class ProtectionDomain {
 public:
  explicit ProtectionDomain(Nic& nic);
  ProtectionDomain(const ProtectionDomain&) = delete;
  ProtectionDomain& operator=(const ProtectionDomain&) = delete;
  ~ProtectionDomain();

  [[nodiscard]] Nic& nic() const noexcept { return nic_; }
  [[nodiscard]] uint32_t number() const noexcept { return number_; }

 private:
  Nic& nic_;
  uint32_t number_ = 0;
};

/// Part of a region, as a request names it. The NIC checks it against the key.
struct GatherEntry {
  uint64_t address = 0;
  uint32_t length = 0;
  uint32_t key = 0;
};

struct RegionOptions {
  bool remote_write = false;
  /// The address by which requests name the first byte. Default: the buffer's own.
  std::optional<uint64_t> iova;
  /// Exactly this key. Default: firmware chooses.
  std::optional<uint32_t> key;
};

/// Addresses that the NIC reaches with no mapping, such as a board's pattern region.
struct DeviceRange {
  /// There is no default, so that `{}` still means an empty buffer.
  DeviceRange(uint64_t first, uint64_t bytes) : dma_address{first}, size{bytes} {}

  uint64_t dma_address;
  uint64_t size;
};

/// Keeps a buffer, of any alignment and size, registered with the NIC. The buffer must outlive it.
class MemoryRegion {
 public:
  MemoryRegion(ProtectionDomain& domain, std::span<std::byte> buffer,
               const RegionOptions& options = {});
  /// Its first byte's address is 0 by default.
  MemoryRegion(ProtectionDomain& domain, DeviceRange range, const RegionOptions& options);
  MemoryRegion(MemoryRegion&& other) noexcept;
  MemoryRegion& operator=(MemoryRegion&&) = delete;
  /// Waits for DMA in flight, so the buffer may be freed straight afterwards.
  ~MemoryRegion();

  /// Serves as both the local and the remote key.
  [[nodiscard]] uint32_t key() const noexcept { return key_; }
  [[nodiscard]] uint64_t address() const noexcept { return address_; }
  [[nodiscard]] uint64_t size() const noexcept { return size_; }

  /// Throws if the bytes are not all inside the region, or are more than one message holds.
  [[nodiscard]] GatherEntry slice(uint64_t offset, uint64_t length) const;

  /// On a device with its own memory, the NIC has a copy of the buffer as it was when registered.
  /// These copy part of it again: after the program has changed it, or before the program reads
  /// what a peer wrote. On other devices they do nothing.
  void copy_to_device(uint64_t offset, uint64_t length) const;
  void copy_from_device(uint64_t offset, uint64_t length) const;

 private:
  void create_key(const ProtectionDomain& domain, const RegionOptions& options, uint64_t dma);
  void check_inside(uint64_t offset, uint64_t length) const;

  Nic* nic_;
  DmaMapping mapping_;
  uint64_t address_;
  uint64_t size_;
  uint32_t key_ = 0;
};

}  // namespace mrc
