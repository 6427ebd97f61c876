#pragma once

#include <cstdint>
#include <initializer_list>

namespace mrc::sim {

/// SplitMix64's finaliser: every input bit affects every output bit.
constexpr std::uint64_t mix_bits(std::uint64_t value) {
  value = (value ^ (value >> 30)) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ (value >> 27)) * 0x94D0'49BB'1331'11EB;
  return value ^ (value >> 31);
}

/// The random numbers of one part of a simulation. Unlike the standard distributions it gives the
/// same values with every C++ library, and it is small enough for each link to have one.
class RandomStream {
 public:
  /// `part` is any list of numbers that no other part uses.
  constexpr RandomStream(std::uint64_t seed, std::initializer_list<std::uint64_t> part)
      : state_{mix_bits(seed + kStep)} {
    for (const std::uint64_t number : part) state_ = mix_bits((state_ + kStep) ^ number);
  }

  constexpr std::uint64_t next() { return mix_bits(state_ += kStep); }
  constexpr std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  constexpr bool chance(double probability) {
    return static_cast<double>(next() >> 11) * 0x1p-53 < probability;
  }

 private:
  static constexpr std::uint64_t kStep = 0x9E37'79B9'7F4A'7C15;
  std::uint64_t state_;
};

}  // namespace mrc::sim
