#pragma once

#include <stdint.h>

#include "firmware/platform/hardware.hpp"

namespace mrc::firmware {

/// A frame on a port's slow path, as 16-bit numbers. Only its head is in RAM. The rest stays in the
/// port's ring, from where an answer made in place copies it.
class SlowFrame {
 public:
  static constexpr uint32_t kHeadHalves = 64;

  /// An empty frame for the port whose registers start at `base`.
  SlowFrame(Hardware& ports, uint32_t base) : ports_{ports}, base_{base} {}

  /// Becomes the frame at this index of the ring, and returns the index of the next.
  uint32_t receive(uint32_t index);
  /// Gives up if the port never finishes with the frame before.
  void send();

  [[nodiscard]] uint32_t bytes() const { return bytes_; }
  /// It may grow only within the head.
  void resize(uint32_t bytes);

  uint16_t& operator[](uint32_t half) { return head_[half]; }
  uint16_t* at(uint32_t half) { return head_ + half; }

  /// The Internet checksum of `extra` and the halves from `first` up to `end`.
  [[nodiscard]] uint16_t checksum(uint32_t first, uint32_t end, uint32_t extra) const;
  /// The same, to the end that resize() gave.
  [[nodiscard]] uint16_t checksum_from(uint32_t first, uint32_t extra) const {
    return checksum(first, kHeadHalves, extra + tail_sum_);
  }

 private:
  uint32_t ring_word(uint32_t word);

  Hardware& ports_;
  uint32_t base_;
  uint32_t first_ = 0;  // In the ring.
  uint32_t bytes_ = 0;
  uint32_t tail_sum_ = 0;
  uint16_t head_[kHeadHalves]{};
};

}  // namespace mrc::firmware
