#include "sim/nic/rtl/module/wide_values.hpp"

#include <gtest/gtest.h>

#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

template <size_t Words>
std::array<uint32_t, Words> random_words(uint64_t seed) {
  RandomStream random{seed, {Words}};
  std::array<uint32_t, Words> words{};
  for (uint32_t& word : words) word = static_cast<uint32_t>(random.next());
  return words;
}

template <size_t Words>
bool bit_or_zero(const std::array<uint32_t, Words>& words, int64_t bit) {
  return bit >= 0 && bit < int64_t{32 * Words} && (words.at(bit / 32) >> bit % 32 & 1) != 0;
}

template <uint32_t Bits>
void expect_shifts_by(uint32_t distance) {
  const auto value = random_words<Bits / 32>(distance);
  auto left = value;
  auto right = value;
  shift_left<Bits>(left, value, distance);
  shift_right<Bits>(right, value, distance);
  for (int64_t bit = 0; bit < Bits; ++bit) {
    ASSERT_EQ(bit_or_zero(left, bit), bit_or_zero(value, bit - distance)) << distance;
    ASSERT_EQ(bit_or_zero(right, bit), bit_or_zero(value, bit + distance)) << distance;
  }
}

TEST(WideValues, ShiftsByEveryDistance) {
  for (uint32_t distance = 0; distance <= 520; ++distance) {
    expect_shifts_by<128>(distance);
    expect_shifts_by<512>(distance);
  }
  expect_shifts_by<512>(UINT32_MAX);
}

TEST(WideValues, GivesTheParityUnderEachMask) {
  constexpr size_t kWords = 8;
  const std::array rows{random_words<kWords>(1), random_words<kWords>(2), random_words<kWords>(3),
                        random_words<kWords>(4), random_words<kWords>(5)};
  const std::array masks{rows[0].data(), rows[1].data(), rows[2].data(), rows[3].data(),
                         rows[4].data()};
  for (uint64_t seed = 10; seed < 50; ++seed) {
    const auto value = random_words<kWords>(seed);
    const auto found = parities<kWords>(value.data(), masks);
    for (size_t row = 0; row < rows.size(); ++row) {
      int ones = 0;
      for (size_t word = 0; word < kWords; ++word) {
        ones += std::popcount(value.at(word) & rows.at(row).at(word));
      }
      EXPECT_EQ(found.at(row), ones % 2) << seed << " " << row;
    }
  }
}

}  // namespace
}  // namespace mrc::sim
