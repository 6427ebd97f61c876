// The numbers that a job sends. A chunk is a vector of 64-bit integers, of which the last may be
// cut short. Each place's input is one pseudo-random vector times a weight of its own, so any sum
// of inputs can be checked in one pass, and no vector is ever held whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace mrc::sim {

/// What a slice should hold.
struct Payload {
  uint64_t key = 0;     ///< Of its chunk.
  uint64_t offset = 0;  ///< In the chunk: a multiple of 8.
  uint64_t weight = 0;
};

/// Of the sum of `terms` inputs, from place `first` on round a ring of `places`.
uint64_t weight_of(uint32_t first, uint32_t terms, uint32_t places);

void fill_payload(std::span<std::byte> bytes, const Payload& payload);
/// Adds it to the numbers that are there.
void add_payload(std::span<std::byte> bytes, const Payload& payload);
/// The position of the first number that differs.
std::optional<size_t> find_wrong_number(std::span<const std::byte> bytes, const Payload& payload);

}  // namespace mrc::sim
