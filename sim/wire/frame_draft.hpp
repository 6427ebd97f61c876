#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "sim/wire/packet.hpp"

namespace mrc::sim::wire {

/// What encode() makes, in two steps, so that a payload can be written straight into its frame.
class FrameDraft {
 public:
  explicit FrameDraft(const Packet& packet);

  /// Keeps a frame that has served, so that a draft on this thread can use its memory.
  static void recycle(Bytes frame);

  /// It holds anything at all until it is written.
  [[nodiscard]] std::span<std::uint8_t> payload() {
    return std::span{frame_}.subspan(payload_offset_, payload_size_);
  }
  /// Adds the iCRC.
  [[nodiscard]] Bytes seal() &&;

 private:
  Bytes frame_;
  std::size_t ip_offset_ = 0;
  std::size_t payload_offset_ = 0;
  std::size_t payload_size_ = 0;
};

}  // namespace mrc::sim::wire
