#include "sim/kernel/lazy_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace mrc::sim {

LazyMemory::LazyMemory(size_t size) {
  void* const start = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::system_error{errno, std::generic_category(), "mmap"};
  bytes_ = {static_cast<std::byte*>(start), size};
  // One guard byte would otherwise bring in a huge page.
  madvise(start, size, MADV_NOHUGEPAGE);
}

LazyMemory::~LazyMemory() { munmap(bytes_.data(), bytes_.size()); }

void LazyMemory::clear(size_t offset, size_t size) {
  std::ranges::fill(bytes_.subspan(offset, size), std::byte{0});
  const auto page = static_cast<size_t>(getpagesize());
  const size_t first = (offset + page - 1) / page * page;
  const size_t end = (offset + size) / page * page;
  if (first < end) madvise(&bytes_[first], end - first, MADV_DONTNEED);
}

}  // namespace mrc::sim
