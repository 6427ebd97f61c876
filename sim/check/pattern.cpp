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

// Every byte of a run passes here twice, so it is worth the processor's wider vectors.
#if defined(__x86_64__) && defined(__GLIBC__)
__attribute__((target_clones("avx2", "default")))
#endif
void write_block(std::byte* bytes, uint64_t own, uint8_t least) {
  using Words = uint64_t __attribute__((vector_size(32)));
  using Octets = uint8_t __attribute__((vector_size(sizeof(Words))));
  const Octets floor = Octets{} + least;
#pragma GCC unroll 16
  for (size_t done = 0; done < kBlockBytes; done += sizeof(Words)) {
    Words words;
    std::memcpy(&words, &kPlaces[done / kWordBytes], sizeof words);
    auto octets = reinterpret_cast<Octets>(words + own);
    octets = octets > floor ? octets : floor;
    std::memcpy(bytes + done, &octets, sizeof octets);
  }
}

void fill(std::span<std::byte> bytes, uint64_t key, uint64_t position, uint8_t least) {
  while (!bytes.empty()) {
    const size_t size = std::min(kBlockBytes - position % kBlockBytes, bytes.size());
    const uint64_t own = mix_bits(key + position / kBlockBytes);
    if (size == kBlockBytes) {
      write_block(bytes.data(), own, least);
    } else {
      std::array<std::byte, kBlockBytes> block;
      write_block(block.data(), own, least);
      std::memcpy(bytes.data(), &block[position % kBlockBytes], size);
    }
    bytes = bytes.subspan(size);
    position += size;
  }
}

}  // namespace

void fill_pattern(std::span<std::byte> bytes, uint64_t key, uint64_t position) {
  fill(bytes, key, position, 0);
}

void fill_nonzero_pattern(std::span<std::byte> bytes, uint64_t key, uint64_t position) {
  fill(bytes, key, position, 1);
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
