#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>

#include "sim/kernel/random.hpp"

namespace mrc::sim::trial {

/// Draws that favour the values where faults live. Ranges include both ends.
class Rng : public RandomStream {
 public:
  using RandomStream::RandomStream;

  bool one_in(uint64_t count) { return below(count) == 0; }

  template <typename Number = uint32_t>
  Number between(uint64_t least, uint64_t most) {
    return static_cast<Number>(least + below(most - least + 1));
  }

  /// Each power of two is as likely as the next.
  template <typename Number = uint32_t>
  Number scaled(uint64_t least, uint64_t most) {
    const auto bits = between(0, std::bit_width(most - least));
    return between<Number>(least, std::min(most, least + (uint64_t{1} << bits) - 1));
  }

  template <typename Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

  void fill(std::span<uint8_t> bytes) {
    for (size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
      const uint64_t word = next();
      std::memcpy(&bytes[at], &word, std::min(sizeof(word), bytes.size() - at));
    }
  }
};

}  // namespace mrc::sim::trial
