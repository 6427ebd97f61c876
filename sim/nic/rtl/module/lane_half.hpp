// What the stand-ins of scripts/splitting/halves.py call, from inside the Verilated NIC.
#pragma once

#include <verilated.h>

#include <array>
#include <bit>
#include <concepts>
#include <cstring>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "sim/kernel/zero_pages.hpp"

namespace mrc::sim {

template <typename Half>
void evaluate(Half& half) {
  half.eval();
}

/// A Verilated half of a lane. The stand-in keeps its addresses in 64-bit variables.
template <typename Half>
struct LaneHalf {
  using Pins = std::remove_pointer_t<decltype(Half::rootp)>;

  /// The half shares the NIC's context, and so its time and its failed assertions.
  static QData make(const std::string& name) {
    auto* const half = new Half{Verilated::threadContextp(), name.c_str()};
    half->eval();
    release_zero_pages(std::as_writable_bytes(std::span{half->rootp, 1}));
    return std::bit_cast<QData>(half);
  }
  static void destroy(QData handle) { delete std::bit_cast<Half*>(handle); }

  static QData pins_of(QData handle) {
    return std::bit_cast<QData>(std::bit_cast<Half*>(handle)->rootp);
  }
  static Pins& pins(QData address) { return *std::bit_cast<Pins*>(address); }

  static void clock(QData handle) {
    Half& half = *std::bit_cast<Half*>(handle);
    half.tick_i ^= 1;
    evaluate(half);
  }
};

/// Sets a pin, and says whether that changed it.
template <std::integral Pin>
bool update(Pin& pin, std::type_identity_t<Pin> value) {
  return std::exchange(pin, value) != value;
}

inline QData pair_at(const IData* words) {
  QData pair = 0;
  std::memcpy(&pair, words, sizeof pair);
  return pair;
}

// One copy serves every lane. By pairs of words, since memcmp would be a further call.
template <size_t Words>
[[gnu::noinline]] bool update(VlWide<Words>& pin, const VlWide<Words>& value) {
  QData difference = pin.at(Words - 1) ^ value.at(Words - 1);
#pragma GCC unroll 16
  for (size_t word = 1; word < Words; word += 2) {
    difference |= pair_at(&pin.at(word - 1)) ^ pair_at(&value.at(word - 1));
  }
  if (difference != 0) pin = value;
  return difference != 0;
}

inline std::array<IData, 2> words_of(QData pin) { return std::bit_cast<std::array<IData, 2>>(pin); }

template <size_t Words>
const VlWide<Words>& words_of(const VlWide<Words>& pin) {
  return pin;
}

}  // namespace mrc::sim
