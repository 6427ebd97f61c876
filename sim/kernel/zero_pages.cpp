#include "sim/kernel/zero_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>

namespace mrc::sim {

void release_zero_pages(std::span<std::byte> heap_memory) {
  const auto page = static_cast<size_t>(getpagesize());
  const auto is_zero_page = [&](size_t offset) {
    return offset + page <= heap_memory.size() && heap_memory[offset] == std::byte{0} &&
           std::memcmp(&heap_memory[offset], &heap_memory[offset + 1], page - 1) == 0;
  };
  size_t first = (page - reinterpret_cast<uintptr_t>(heap_memory.data()) % page) % page;
  while (first < heap_memory.size()) {
    size_t end = first;
    while (is_zero_page(end)) end += page;
    if (end != first) madvise(&heap_memory[first], end - first, MADV_DONTNEED);
    first = end + page;
  }
}

}  // namespace mrc::sim
