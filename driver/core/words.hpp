// Conversions between the driver's types and the NIC's words.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "mrc/error.hpp"

namespace mrc {

constexpr uint32_t low_word(uint64_t value) { return static_cast<uint32_t>(value); }
constexpr uint32_t high_word(uint64_t value) { return static_cast<uint32_t>(value >> 32); }
constexpr uint64_t join_words(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

constexpr uint32_t big_endian(std::span<const uint8_t> bytes) {
  uint32_t word = 0;
  for (const uint8_t byte : bytes) word = word << 8 | byte;
  return word;
}

/// Fills `words` from the start of an address.
inline void copy_address(std::span<const uint8_t> address, std::span<uint32_t> words) {
  for (size_t i = 0; i < words.size(); ++i) words[i] = big_endian(address.subspan(4 * i, 4));
}

/// The reverse.
template <size_t Words>
std::array<uint8_t, 4 * Words> bytes_of(const uint32_t (&words)[Words]) {
  std::array<uint8_t, 4 * Words> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<uint8_t>(words[i / 4] >> 8 * (3 - i % 4));
  }
  return bytes;
}

/// Returns `value`, which packing would otherwise cut short in silence.
inline uint32_t in_range(std::string_view name, uint64_t value, uint32_t least, uint32_t most) {
  if (value < least || value > most) {
    throw Error{fmt::format("{} is {}, but must be from {} to {}", name, value, least, most)};
  }
  return static_cast<uint32_t>(value);
}

}  // namespace mrc
