#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

namespace mrc {

/// A line to a board. It keeps bytes in order, but may lose or damage them.
class ByteStream {
 public:
  ByteStream() = default;
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  virtual void write(std::span<const uint8_t> bytes) = 0;

  /// Returns as soon as there are bytes, with their number; or with 0 after `timeout`.
  virtual size_t read(std::span<uint8_t> bytes, std::chrono::nanoseconds timeout) = 0;

  /// The clock by which timeouts run.
  [[nodiscard]] virtual std::chrono::nanoseconds now() const = 0;
};

}  // namespace mrc
