#pragma once

#include <stdint.h>

namespace mrc::firmware {

/// A counter through MurmurHash3's finaliser, so that neighbouring seeds give unrelated streams.
class Random {
 public:
  constexpr explicit Random(uint32_t seed = 0) : state_{mix(seed)} {}

  /// Makes the stream depend on `value` too.
  constexpr void stir(uint32_t value) { state_ = mix(state_ ^ value); }

  constexpr uint32_t next() { return mix(state_ += 0x9E37'79B9); }
  constexpr uint32_t below(uint32_t bound) {
    return static_cast<uint32_t>(uint64_t{next()} * bound >> 32);
  }

 private:
  static constexpr uint32_t mix(uint32_t value) {
    value = (value ^ value >> 16) * 0x85EB'CA6B;
    value = (value ^ value >> 13) * 0xC2B2'AE35;
    return value ^ value >> 16;
  }

  uint32_t state_;
};

}  // namespace mrc::firmware
