// Small arithmetic, since the RISC-V toolchain has no C++ library. The core cannot count bits, and
// these loops are 400 bytes smaller than the compiler's routines for that.
#pragma once

#include <stdint.h>

namespace mrc::firmware {

constexpr uint32_t min(uint32_t a, uint32_t b) { return a < b ? a : b; }
constexpr uint32_t max(uint32_t a, uint32_t b) { return a > b ? a : b; }

/// Of a value above 0.
constexpr uint32_t floor_log2(uint32_t value) {
  uint32_t log = 0;
  while ((value >>= 1) != 0) ++log;
  return log;
}
constexpr uint32_t ceil_log2(uint32_t value) { return value <= 1 ? 0 : floor_log2(value - 1) + 1; }
constexpr uint32_t count_ones(uint32_t value) {
  uint32_t ones = 0;
  for (; value != 0; value >>= 1) ones += value & 1;
  return ones;
}
constexpr bool is_power_of_two(uint32_t value) { return count_ones(value) == 1; }

constexpr bool has_bit(uint32_t bits, uint32_t index) { return (bits >> index & 1) != 0; }

constexpr uint64_t join(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

}  // namespace mrc::firmware
