#pragma once

#include <cstdint>

#include "sim/kernel/clock.hpp"
#include "sim/kernel/random.hpp"

namespace mrc::sim {

/// Says which of a bus's five channels pause. The answer depends on the cycle's number alone, so
/// skipping idle cycles cannot change it.
class Stalls {
 public:
  enum Channel : std::uint8_t { kAr = 1, kR = 2, kAw = 4, kW = 8, kB = 16 };

  Stalls() = default;
  Stalls(uint64_t seed, double probability)
      : seed_{mix_bits(seed)}, threshold_{static_cast<uint64_t>(probability * kSteps)} {}

  [[nodiscard]] bool enabled() const { return threshold_ != 0; }
  /// A mask of Channel bits.
  [[nodiscard]] unsigned at(Cycle cycle) const {
    if (threshold_ == 0) return 0;
    uint64_t draws = mix_bits(seed_ + static_cast<uint64_t>(cycle) * 0x9E37'79B9'7F4A'7C15);
    unsigned stalled = 0;
    for (unsigned channel = kAr; channel <= kB; channel <<= 1, draws /= kSteps) {
      if (draws % kSteps < threshold_) stalled |= channel;
    }
    return stalled;
  }

 private:
  static constexpr uint64_t kSteps = 4096;

  uint64_t seed_ = 0;
  uint64_t threshold_ = 0;
};

}  // namespace mrc::sim
