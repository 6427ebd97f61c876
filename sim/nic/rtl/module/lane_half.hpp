// What the stand-ins of scripts/splitting/halves.py call, from inside the Verilated NIC.
#pragma once

#include <verilated.h>

#include <bit>
#include <concepts>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

#include "sim/kernel/zero_pages.hpp"

namespace mrc::sim {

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
    half.eval();
  }
};

/// Sets a pin, and says whether that changed it.
template <std::integral Pin>
bool update(Pin& pin, std::type_identity_t<Pin> value) {
  return std::exchange(pin, value) != value;
}

// Word by word, since memcmp would be a call.
template <size_t Words>
bool update(VlWide<Words>& pin, const VlWide<Words>& value) {
  IData difference = 0;
#pragma GCC unroll 16
  for (size_t word = 0; word < Words; ++word) difference |= pin.at(word) ^ value.at(word);
  if (difference != 0) pin = value;
  return difference != 0;
}

inline IData word_of(QData pin, size_t index) { return static_cast<IData>(pin >> (32 * index)); }

template <size_t Words>
IData word_of(const VlWide<Words>& pin, size_t index) {
  return pin.at(index);
}

}  // namespace mrc::sim
