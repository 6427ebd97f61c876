#pragma once

#include <cstddef>
#include <span>

namespace mrc::sim {

/// Zeroed memory on a page boundary, which takes room only where it has been written.
class LazyMemory {
 public:
  /// Throws std::system_error.
  explicit LazyMemory(size_t size);
  LazyMemory(const LazyMemory&) = delete;
  LazyMemory& operator=(const LazyMemory&) = delete;
  ~LazyMemory();

  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }
  /// For a part that is about to be written from end to end, which huge pages make cheaper.
  void expect_whole(size_t offset, size_t size);
  /// Zeroes a part, and gives back its whole pages.
  void clear(size_t offset, size_t size);

 private:
  std::span<std::byte> mapping_;
  std::span<std::byte> bytes_;
};

}  // namespace mrc::sim
