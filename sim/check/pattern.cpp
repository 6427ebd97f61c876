#include "sim/check/pattern.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);

void fill(std::span<std::byte> bytes, uint64_t key, uint64_t position, uint64_t flip) {
  for (size_t done = 0; done < bytes.size();) {
    const uint64_t word = mix_bits(key + (position + done) / kWordBytes) ^ flip;
    const size_t skipped = (position + done) % kWordBytes;
    if (skipped == 0 && bytes.size() - done >= kWordBytes) {
      std::memcpy(&bytes[done], &word, kWordBytes);
      done += kWordBytes;
    } else {
      bytes[done++] = static_cast<std::byte>(word >> (8 * skipped));
    }
  }
}

}  // namespace

void fill_pattern(std::span<std::byte> bytes, uint64_t key, uint64_t position) {
  fill(bytes, key, position, 0);
}

void fill_poison(std::span<std::byte> bytes, uint64_t key) { fill(bytes, key, 0, ~uint64_t{0}); }

std::optional<size_t> find_wrong_byte(std::span<const std::byte> bytes, uint64_t key) {
  std::array<std::byte, 4096> expected;
  for (size_t done = 0; done < bytes.size(); done += expected.size()) {
    const auto part = bytes.subspan(done, std::min(expected.size(), bytes.size() - done));
    fill_pattern({expected.data(), part.size()}, key, done);
    if (std::memcmp(part.data(), expected.data(), part.size()) != 0) {
      return done + (std::ranges::mismatch(part, expected).in1 - part.begin());
    }
  }
  return std::nullopt;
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
