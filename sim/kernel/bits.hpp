#pragma once

#include <cstddef>
#include <cstdint>

namespace mrc::sim {

/// A mask of the low `count` bits, up to 64.
constexpr uint64_t low_bits(size_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

}  // namespace mrc::sim
