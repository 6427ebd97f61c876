#include "sim/check/pattern.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
constexpr size_t kBlockWords = 64;
constexpr size_t kBlockBytes = kBlockWords * kWordBytes;

// A word is the sum of two random numbers, one for its block and one for its place in any block.
// That tells every misplaced word as well as a number of its own would, at the speed of a copy.
constexpr auto kPlaces = [] {
  std::array<uint64_t, kBlockWords> places{};
  for (size_t word = 0; word < places.size(); ++word) places[word] = mix_bits(word + 1);
  return places;
}();

void write_block(std::byte* bytes, uint64_t key, uint64_t number) {
  const uint64_t own = mix_bits(key + number);
  for (size_t word = 0; word < kBlockWords; ++word) {
    const uint64_t value = kPlaces[word] + own;
    std::memcpy(bytes + word * kWordBytes, &value, kWordBytes);
  }
}

}  // namespace

void fill_pattern(std::span<std::byte> bytes, uint64_t key, uint64_t position) {
  while (!bytes.empty()) {
    const size_t size = std::min(kBlockBytes - position % kBlockBytes, bytes.size());
    if (size == kBlockBytes) {
      write_block(bytes.data(), key, position / kBlockBytes);
    } else {
      std::array<std::byte, kBlockBytes> block;
      write_block(block.data(), key, position / kBlockBytes);
      std::memcpy(bytes.data(), &block[position % kBlockBytes], size);
    }
    bytes = bytes.subspan(size);
    position += size;
  }
}

uint64_t digest(std::span<const std::byte> bytes) {
  uint64_t sum = 0;
  for (size_t done = 0; done < bytes.size(); done += kWordBytes) {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[done], std::min(kWordBytes, bytes.size() - done));
    sum += mix_bits(word ^ mix_bits(done));
  }
  return sum;
}

}  // namespace mrc::sim
