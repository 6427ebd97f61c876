#include "sim/workload/ring_sum.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "sim/check/pattern.hpp"
#include "sim/kernel/random.hpp"

namespace mrc::sim {
namespace {

void add(std::span<std::byte> sums, std::span<const std::byte> terms) {
  for (size_t place = 0; place < sums.size(); place += Ring::kElementBytes) {
    uint32_t sum = 0;
    uint32_t term = 0;
    std::memcpy(&sum, &sums[place], sizeof sum);
    std::memcpy(&term, &terms[place], sizeof term);
    sum += term;
    std::memcpy(&sums[place], &sum, sizeof sum);
  }
}

}  // namespace

RingSum::RingSum(const Ring& ring, uint64_t key, std::vector<std::span<std::byte>> vectors)
    : ring_{ring}, key_{key}, vectors_{std::move(vectors)} {
  for (uint32_t place = 0; place < ring_.places; ++place) {
    if (!vectors_[place].empty()) fill_pattern(vectors_[place].first(ring_.bytes), key_of(place));
  }
}

uint64_t RingSum::key_of(uint32_t place) const { return mix_bits(key_ + place); }

std::span<std::byte> RingSum::chunk_at(uint32_t place, uint32_t chunk, bool total) const {
  const uint64_t start = ring_.chunk_start(chunk);
  return vectors_[place].subspan((total ? ring_.bytes : 0) + start,
                                 ring_.chunk_start(chunk + 1) - start);
}

std::span<std::byte> RingSum::source(uint32_t flow) const {
  const uint32_t step = (flow - ring_.first_flow) / ring_.places;
  const uint32_t place = (flow - ring_.first_flow) % ring_.places;
  return chunk_at(place, ring_.chunk_sent(place, step), step >= ring_.steps() / 2);
}

void RingSum::receive(uint32_t flow, std::span<const std::byte> chunk) {
  const uint32_t next_step = (flow - ring_.first_flow) / ring_.places + 1;
  const uint32_t place = (flow - ring_.first_flow + 1) % ring_.places;
  const uint32_t index = ring_.chunk_sent(place, next_step);
  const uint32_t additions = ring_.steps() / 2;
  if (next_step <= additions) {
    const std::span<std::byte> own = chunk_at(place, index, false);
    add(own, chunk);
    chunk = own;
  }
  if (next_step >= additions) std::ranges::copy(chunk, chunk_at(place, index, true).begin());
}

std::map<uint32_t, std::string> RingSum::find_wrong_totals() const {
  std::vector<std::byte> sum(ring_.bytes);
  std::vector<std::byte> numbers(ring_.bytes);
  for (uint32_t place = 0; place < ring_.places; ++place) {
    fill_pattern(numbers, key_of(place));
    add(sum, numbers);
  }
  std::map<uint32_t, std::string> found;
  for (uint32_t place = 0; place < ring_.places; ++place) {
    if (vectors_[place].empty()) continue;
    const auto wrong = std::ranges::mismatch(sum, vectors_[place].subspan(ring_.bytes)).in1;
    if (wrong == sum.end()) continue;
    found[place] = fmt::format("element {} of the sum is wrong at place {} in the ring",
                               (wrong - sum.begin()) / Ring::kElementBytes, place);
  }
  return found;
}

}  // namespace mrc::sim
