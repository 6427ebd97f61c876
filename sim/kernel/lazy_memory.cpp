#include "sim/kernel/lazy_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <system_error>

namespace mrc::sim {
namespace {

constexpr size_t kHugePage = 2 << 20;

size_t whole_huge_pages(size_t size) { return (size + kHugePage - 1) / kHugePage * kHugePage; }

}  // namespace

// A large one starts on a huge page, and has room to end on one.
LazyMemory::LazyMemory(size_t size) {
  const size_t room = size < kHugePage ? size : whole_huge_pages(size) + kHugePage;
  void* const start = mmap(nullptr, room, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (start == MAP_FAILED) throw std::system_error{errno, std::generic_category(), "mmap"};
  mapping_ = {static_cast<std::byte*>(start), room};
  bytes_ = mapping_.subspan(size < kHugePage ? 0 : -reinterpret_cast<uintptr_t>(start) % kHugePage,
                            size);
  // One guard byte would otherwise bring in a huge page.
  madvise(start, room, MADV_NOHUGEPAGE);
}

LazyMemory::~LazyMemory() { munmap(mapping_.data(), mapping_.size()); }

// Up to a quarter of a huge page at each end may be taken and not used.
void LazyMemory::expect_whole(size_t offset, size_t size) {
  if (size < kHugePage) return;
  const size_t first = (offset + kHugePage * 3 / 4) / kHugePage * kHugePage;
  const size_t end = (offset + size + kHugePage / 4) / kHugePage * kHugePage;
  if (first < end) madvise(bytes_.data() + first, end - first, MADV_HUGEPAGE);
}

void LazyMemory::clear(size_t offset, size_t size) {
  const auto page = static_cast<size_t>(getpagesize());
  const size_t first = (offset + page - 1) / page * page;
  const size_t end = (offset + size) / page * page;
  if (first < end && madvise(&bytes_[first], end - first, MADV_DONTNEED) == 0) {
    std::fill_n(bytes_.data() + offset, first - offset, std::byte{0});
    std::fill_n(bytes_.data() + end, offset + size - end, std::byte{0});
  } else {
    std::ranges::fill(bytes_.subspan(offset, size), std::byte{0});
  }
}

}  // namespace mrc::sim
