// What scripts/splitting/tighten.py has Verilator's C++ call, for values of many 32-bit words.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace mrc::sim {

/// The compiler's limits on inlining give out in Verilator's huge functions.
#define MRC_INLINE [[gnu::always_inline]] inline

template <size_t Count, typename To, typename From>
MRC_INLINE void copy_elements(To* to, const From* from) {
  if constexpr (std::is_same_v<To, From>) {
    std::memcpy(to, from, Count * sizeof(To));
  } else {
    std::copy_n(from, Count, to);
  }
}

/// Memories of wide rows are mostly queues, and too large to stay in the processor's caches.
template <typename Row>
MRC_INLINE void prefetch_later_row(const Row& row) {
  constexpr size_t kRowsAhead = 3;
  __builtin_prefetch(
      std::bit_cast<const void*>(std::bit_cast<uintptr_t>(&row) + kRowsAhead * sizeof row));
}

using Vector [[gnu::vector_size(16)]] = uint32_t;
inline constexpr size_t kVectorWords = 4;

MRC_INLINE Vector load_vector(const uint32_t* from) {
  Vector vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

/// The XORs of neighbouring words: two of `a`, and then two of `b`.
MRC_INLINE Vector fold_pairs(Vector a, Vector b) {
  return __builtin_shufflevector(a, b, 0, 2, 4, 6) ^ __builtin_shufflevector(a, b, 1, 3, 5, 7);
}

/// For each mask, the XOR of all the bits of `value & mask`.
template <size_t Words, size_t Masks>
[[gnu::noinline]] auto parities(const uint32_t* value,
                                const std::array<const uint32_t*, Masks>& masks) {
  static_assert(Words % kVectorWords == 0);
  std::array<uint32_t, (Masks + kVectorWords - 1) / kVectorWords * kVectorWords> all;
  for (size_t first = 0; first < Masks; first += kVectorWords) {
    std::array<Vector, kVectorWords> sums{};
#pragma GCC unroll 4
    for (size_t row = 0; row < kVectorWords; ++row) {
      if (Masks % kVectorWords != 0 && first + row >= Masks) continue;
#pragma GCC unroll 8
      for (size_t word = 0; word < Words; word += kVectorWords) {
        sums[row] ^= load_vector(value + word) & load_vector(masks[first + row] + word);
      }
    }
    Vector bits = fold_pairs(fold_pairs(sums[0], sums[1]), fold_pairs(sums[2], sums[3]));
#pragma GCC unroll 5
    for (uint32_t half = 16; half != 0; half /= 2) bits ^= bits >> half;
    bits &= 1;
    std::memcpy(&all[first], &bits, sizeof bits);
  }
  return all;
}

/// The four words from the `first` of `low` on. A load that straddled two fresh stores would wait
/// for every store before it, so shifts load whole vectors and use this.
MRC_INLINE Vector straddle(Vector low, Vector high, uint32_t first) {
  if (first == 0) return low;
  if (first == 1) return __builtin_shufflevector(low, high, 1, 2, 3, 4);
  if (first == 2) return __builtin_shufflevector(low, high, 2, 3, 4, 5);
  return first == 3 ? __builtin_shufflevector(low, high, 3, 4, 5, 6) : high;
}

/// `to` gets `Bits` bits from the `first` on, of `from` with as many zeros on each side.
template <uint32_t Bits>
MRC_INLINE void take_bits(uint32_t* to, const uint32_t* from, uint32_t first) {
  static_assert(Bits % 128 == 0);
  constexpr size_t kVectors = Bits / 128;
  std::array<Vector, 3 * kVectors + 1> padded;
#pragma GCC unroll 64
  for (size_t each = 0; each < padded.size(); ++each) {
    const bool inside = each >= kVectors && each < 2 * kVectors;
    padded[each] = inside ? load_vector(from + (each - kVectors) * kVectorWords) : Vector{};
  }
  const Vector* const source = &padded[first / 128];
  const uint32_t word = first / 32 % kVectorWords;
  const uint32_t bit = first % 32;
#pragma GCC unroll 16
  for (size_t each = 0; each < kVectors; ++each) {
    Vector vector = straddle(source[each], source[each + 1], word);
    if (bit != 0) {
      vector = vector >> bit | straddle(source[each], source[each + 1], word + 1) << (32 - bit);
    }
    std::memcpy(to + each * kVectorWords, &vector, sizeof vector);
  }
}

template <uint32_t Bits, typename To, typename From>
MRC_INLINE void shift_left(To& to, const From& from, uint32_t distance) {
  take_bits<Bits>(&to[0], &from[0], Bits - (distance < Bits ? distance : Bits));
}

template <uint32_t Bits, typename To, typename From>
MRC_INLINE void shift_right(To& to, const From& from, uint32_t distance) {
  take_bits<Bits>(&to[0], &from[0], Bits + (distance < Bits ? distance : Bits));
}

#undef MRC_INLINE

}  // namespace mrc::sim
