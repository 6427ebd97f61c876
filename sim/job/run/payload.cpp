#include "sim/job/run/payload.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

constexpr size_t kNumberBytes = sizeof(uint64_t);
static_assert(std::endian::native == std::endian::little, "a short number keeps its low bytes");

/// Calls `visit` with each number's position, length and value.
void for_each_number(size_t bytes, const Payload& payload, const auto& visit) {
  const auto number_at = [&](size_t position) {
    return (mix_bits(payload.key + payload.offset + position) | 1) * payload.weight;
  };
  size_t position = 0;
  for (; position + kNumberBytes <= bytes; position += kNumberBytes) {
    visit(position, std::integral_constant<size_t, kNumberBytes>{}, number_at(position));
  }
  if (position < bytes) visit(position, bytes - position, number_at(position));
}

}  // namespace

uint64_t weight_of(uint32_t first, uint32_t terms, uint32_t places) {
  // The weights of all the places before one, which makes each place's own weight odd.
  const auto before = [](uint64_t place) { return 2 * mix_bits(place) + place; };
  const uint32_t end = std::min(first + terms, places);
  return before(end) - before(first) + before(first + terms - end) - before(0);
}

void fill_payload(std::span<std::byte> bytes, const Payload& payload) {
  for_each_number(bytes.size(), payload, [&](size_t position, auto length, uint64_t number) {
    std::memcpy(&bytes[position], &number, length);
  });
}

void add_payload(std::span<std::byte> bytes, const Payload& payload) {
  for_each_number(bytes.size(), payload, [&](size_t position, auto length, uint64_t number) {
    uint64_t sum = 0;
    std::memcpy(&sum, &bytes[position], length);
    sum += number;
    std::memcpy(&bytes[position], &sum, length);
  });
}

std::optional<size_t> find_wrong_number(std::span<const std::byte> bytes, const Payload& payload) {
  std::optional<size_t> wrong;
  for_each_number(bytes.size(), payload, [&](size_t position, auto length, uint64_t number) {
    if (std::memcmp(&bytes[position], &number, length) != 0 && !wrong) wrong = position;
  });
  return wrong;
}

}  // namespace mrc::sim
