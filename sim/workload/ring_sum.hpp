#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "sim/scenario/scenario.hpp"

namespace mrc::sim {

/// The arithmetic of a ring all-reduce. Each host has two vectors: its own, to which it adds
/// during the reduce-scatter, and the total. So no bytes change once they have been sent.
class RingSum {
 public:
  /// `vectors` has room for both at each place in the ring. The first gets the host's numbers.
  /// A place that is on another rank has none.
  RingSum(const Ring& ring, uint64_t key, std::vector<std::span<std::byte>> vectors);

  /// What a flow of the ring sends. It is ready once the step before has been received.
  [[nodiscard]] std::span<std::byte> source(uint32_t flow) const;
  /// The flow's receiver adds the chunk to its own, or keeps it if it is a total.
  void receive(uint32_t flow, std::span<const std::byte> chunk);
  /// Compares every host's total with the sum of the numbers that they started with.
  /// Gives the places that differ, and how.
  [[nodiscard]] std::map<uint32_t, std::string> find_wrong_totals() const;

 private:
  [[nodiscard]] std::span<std::byte> chunk_at(uint32_t place, uint32_t chunk, bool total) const;
  [[nodiscard]] uint64_t key_of(uint32_t place) const;

  Ring ring_;
  uint64_t key_;
  std::vector<std::span<std::byte>> vectors_;
};

}  // namespace mrc::sim
