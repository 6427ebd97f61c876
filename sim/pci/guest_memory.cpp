#include "sim/pci/guest_memory.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

#include "sim/pci/refusal.hpp"

namespace mrc::sim {
namespace {

// One client must not use up this process's mappings or addresses.
constexpr size_t kMostFiles = 256;
constexpr uint64_t kMostFileBytes = uint64_t{1} << 42;

uint64_t last_of_range(uint64_t address, uint64_t size) {
  if (size != 0 && size - 1 <= ~address) return address + (size - 1);
  throw Refusal{EINVAL, fmt::format("{} bytes at {:#x} are no range of addresses", size, address)};
}

}  // namespace

/// Behind an IOMMU each page comes as a window of its own, so they share one mapping of the file.
struct GuestMemory::File {
  File(int descriptor, const struct stat& about, bool may_write)
      : status{about},
        writable{may_write},
        start{mmap(nullptr, size(), PROT_READ | (may_write ? PROT_WRITE : 0),
                   MAP_SHARED | MAP_NORESERVE, descriptor, 0)} {
    if (start != MAP_FAILED) return;
    const int code = errno;
    throw Refusal{code, fmt::format("its memory cannot be mapped: {}", std::strerror(code))};
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() { munmap(start, size()); }

  [[nodiscard]] uint64_t size() const { return status.st_size; }

  struct stat status;
  bool writable;
  void* start;
};

std::shared_ptr<const GuestMemory::File> GuestMemory::share(const Window& window,
                                                            const protocol::Descriptor& file) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw Refusal{EINVAL, "the descriptor of a mapping is not that of a file"};
  }
  uint64_t total = status.st_size;
  if (window.file_offset > total || window.size > total - window.file_offset) {
    throw Refusal{EINVAL, fmt::format("{} bytes at offset {} are not inside a file of {} bytes",
                                      window.size, window.file_offset, total)};
  }
  std::erase_if(files_, [](const auto& known) { return known.expired(); });
  for (const auto& known : files_) {
    std::shared_ptr<const File> found = known.lock();
    if (found->status.st_dev == status.st_dev && found->status.st_ino == status.st_ino &&
        found->status.st_size >= status.st_size && found->writable == window.writable) {
      return found;
    }
    total += found->size();
  }
  if (files_.size() == kMostFiles || total > kMostFileBytes) {
    throw Refusal{ENOSPC, fmt::format("a client may map at most {} files, of {} TiB in all",
                                      kMostFiles, kMostFileBytes >> 40)};
  }
  auto made = std::make_shared<const File>(file.get(), status, window.writable);
  files_.push_back(made);
  return made;
}

void GuestMemory::map(const Window& window, const protocol::Descriptor& file) {
  const uint64_t last = last_of_range(window.address, window.size);
  if (const auto after = mappings_.upper_bound(last);
      after != mappings_.begin() && std::prev(after)->second.last() >= window.address) {
    throw Refusal{EEXIST, fmt::format("{} bytes at {:#x} overlap another mapping", window.size,
                                      window.address)};
  }
  if (mappings_.size() == kMostMappings) {
    throw Refusal{ENOSPC, fmt::format("a client may have at most {} mappings", kMostMappings)};
  }
  mappings_.emplace(window.address, Mapping{window, file ? share(window, file) : nullptr});
}

void GuestMemory::unmap(uint64_t address, uint64_t size) {
  const uint64_t last = last_of_range(address, size);
  const Mapping* const first = find(address);
  const Mapping* const final = find(last);
  if ((first != nullptr && first->window.address != address) ||
      (final != nullptr && final->last() != last)) {
    throw Refusal{EINVAL, fmt::format("unmapping {} bytes at {:#x} would cut a mapping in two",
                                      size, address)};
  }
  mappings_.erase(mappings_.lower_bound(address), mappings_.upper_bound(last));
}

const GuestMemory::Mapping* GuestMemory::find(uint64_t address) const {
  const auto after = mappings_.upper_bound(address);
  if (after == mappings_.begin()) return nullptr;
  const Mapping& mapping = std::prev(after)->second;
  return address <= mapping.last() ? &mapping : nullptr;
}

std::string_view GuestMemory::read(uint64_t address, std::span<uint8_t> bytes) const {
  return copy(address, bytes, false);
}

// A driver that polls the last byte, as for a completion's phase, then finds the others there.
std::string_view GuestMemory::write(uint64_t address, std::span<const uint8_t> bytes) const {
  const std::span source{const_cast<uint8_t*>(bytes.data()), bytes.size()};
  if (source.empty()) return {};
  const std::string_view fault = copy(address, source.first(source.size() - 1), true);
  std::atomic_thread_fence(std::memory_order_release);
  return fault.empty() ? copy(address + source.size() - 1, source.last(1), true) : fault;
}

// The kernel does the copying, so a file that has shrunk gives an error and not SIGBUS.
std::string_view GuestMemory::copy(uint64_t address, std::span<uint8_t> bytes, bool writes) const {
  while (!bytes.empty()) {
    const Mapping* const mapping = find(address);
    if (mapping == nullptr) return "outside any mapping";
    const Window& window = mapping->window;
    if (!(writes ? window.writable : window.readable)) return "which its mapping does not allow";
    if (!mapping->file) return "in memory that the client does not share: QEMU needs share=on";

    const uint64_t offset = address - window.address;
    const size_t count = std::min<uint64_t>(bytes.size(), window.size - offset);
    const iovec ours{bytes.data(), count};
    const iovec theirs{static_cast<char*>(mapping->file->start) + window.file_offset + offset,
                       count};
    const auto call = writes ? process_vm_writev : process_vm_readv;
    if (call(getpid(), &ours, 1, &theirs, 1, 0) != static_cast<ssize_t>(count)) {
      return errno == EPERM || errno == ENOSYS ? "since this system forbids process_vm_readv"
                                               : "beyond the end of the client's file";
    }
    address += count;
    bytes = bytes.subspan(count);
  }
  return {};
}

}  // namespace mrc::sim
