// Reads and writes parts of Verilated signals, whether they are integers or VlWide arrays.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

namespace mrc::test {

static_assert(std::endian::native == std::endian::little, "A signal's bytes are read in place");

/// The signal's storage, in which byte 0 is bits 7:0.
template <typename Signal>
std::span<std::uint8_t, sizeof(Signal)> bytes_of(Signal& signal) {
  return std::span<std::uint8_t, sizeof(Signal)>{reinterpret_cast<std::uint8_t*>(&signal),
                                                 sizeof(Signal)};
}

template <typename Signal>
std::span<const std::uint8_t, sizeof(Signal)> bytes_of(const Signal& signal) {
  return std::span<const std::uint8_t, sizeof(Signal)>{
      reinterpret_cast<const std::uint8_t*>(&signal), sizeof(Signal)};
}

/// Returns signal[low +: width], for a width of at most 64.
template <typename Signal>
std::uint64_t get_bits(const Signal& signal, std::size_t low, std::size_t width) {
  const auto bytes = bytes_of(signal);
  std::uint64_t value = 0;
  for (std::size_t bit = low + width; bit-- > low;) {
    value = (value << 1U) | ((bytes[bit / 8] >> (bit % 8)) & 1U);
  }
  return value;
}

/// Sets signal[low +: width], for a width of at most 64.
template <typename Signal>
void set_bits(Signal& signal, std::size_t low, std::size_t width, std::uint64_t value) {
  const auto bytes = bytes_of(signal);
  for (std::size_t bit = low; bit < low + width; ++bit, value >>= 1U) {
    const unsigned others = bytes[bit / 8] & ~(1U << (bit % 8));
    bytes[bit / 8] = static_cast<std::uint8_t>(others | ((value & 1U) << (bit % 8)));
  }
}

/// Sets signal[low +: 8 * size] to bytes in network order, as for an address.
template <typename Signal>
void set_big_endian(Signal& signal, std::size_t low, std::span<const std::uint8_t> bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    set_bits(signal, low + 8 * (bytes.size() - 1 - i), 8, bytes[i]);
  }
}

/// Fills bytes, in network order, from signal[low +: 8 * size].
template <typename Signal>
void get_big_endian(const Signal& signal, std::size_t low, std::span<std::uint8_t> bytes) {
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    bytes[i] = static_cast<std::uint8_t>(get_bits(signal, low + 8 * (bytes.size() - 1 - i), 8));
  }
}

}  // namespace mrc::test
