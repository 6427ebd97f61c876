// What each rank sends and receives in a collective, slice by slice.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace mrc::sim {

enum class Collective : uint8_t {
  kAllReduce,
  kAllGather,
  kReduceScatter,
  kAllToAll,
  kBroadcast,
  kReduce,
  kGather,
  kScatter,
  kBarrier,
};

inline constexpr std::array<std::string_view, 9> kCollectiveNames{
    "all-reduce", "all-gather", "reduce-scatter", "all-to-all", "broadcast",
    "reduce",     "gather",     "scatter",        "barrier"};

inline std::string_view name_of(Collective kind) {
  return kCollectiveNames.at(static_cast<size_t>(kind));
}

/// Bus bandwidth over algorithm bandwidth, as nccl-tests has it.
double bus_factor(Collective kind, uint32_t ranks);

/// How a job's library cuts up and stages what it sends.
struct Pipelining {
  uint32_t slice_bytes = 128 << 10;  ///< A multiple of 8.
  uint32_t slots = 128;              ///< Slices that the staging buffer from one peer holds.
  uint32_t qps = 1;                  ///< To each peer.
  uint32_t ranks_per_node = 1;

  [[nodiscard]] bool same_node(uint32_t rank, uint32_t other) const {
    return rank / ranks_per_node == other / ranks_per_node;
  }
  /// For each of several peers that divide `buffers` staging buffers among them.
  [[nodiscard]] uint32_t shared_slots(uint32_t peers, uint32_t buffers = 1) const;
};

/// Part of a chunk. It holds the sum of the inputs of `terms` places, from place `chunk` on.
struct Slice {
  uint32_t chunk = 0;
  uint32_t terms = 1;
  uint64_t offset = 0;
  uint32_t bytes = 0;
};

/// One rank's place in a ring, or in a chain from a root. A direct transfer is a chain of two.
///
/// In a ring every place starts a chunk, and passes on the others' for `steps` steps. It does so
/// in rounds of half a staging buffer, so that a full buffer never waits for a full buffer.
struct Pipe {
  /// Slices cross each link in the order of round, step and slice.
  struct Cursor {
    uint64_t round = 0;
    uint32_t step = 0;
    uint64_t slice = 0;
  };

  std::optional<uint32_t> from;  ///< Ranks.
  std::optional<uint32_t> to;
  uint32_t id = 0;    ///< The same at all its places, and unique within the collective.
  uint32_t ring = 0;  ///< Of those that share the vector.
  uint32_t place = 0;
  uint32_t places = 2;
  bool closed = false;  ///< A ring, and not a chain.
  bool sums = false;
  uint32_t steps = 1;
  uint64_t bytes = 0;  ///< Of all its chunks.
  uint32_t slice_bytes = 0;
  uint64_t slices = 1;  ///< Of each chunk.
  uint64_t rounds = 1;
  uint32_t slots = 0;  ///< That it needs at `to`.

  void advance(Cursor& cursor) const;
  [[nodiscard]] bool ended(const Cursor& cursor) const { return cursor.round == rounds; }
  /// What it sends there is its own input, and waits for no other slice.
  [[nodiscard]] bool starts(const Cursor& sent) const { return closed ? sent.step == 0 : !from; }
  /// What it receives there goes no further.
  [[nodiscard]] bool keeps(const Cursor& received) const {
    return closed ? received.step + 1 == steps : !to;
  }
  [[nodiscard]] Slice sent(const Cursor& cursor) const { return sent_by(place, cursor); }
  [[nodiscard]] Slice received(const Cursor& cursor) const {
    return sent_by((place + places - 1) % places, cursor);
  }
  [[nodiscard]] uint64_t bytes_sent() const;

 private:
  [[nodiscard]] uint32_t chunk_sent(uint32_t sender, uint32_t step) const;
  [[nodiscard]] uint64_t chunk_bytes(uint32_t chunk) const;
  [[nodiscard]] Slice sent_by(uint32_t sender, const Cursor& cursor) const;
};

/// `size` is the whole vector, as nccl-tests counts it. The first member is the root. No two of a
/// rank's pipes send to the same rank, unless they are different rings inside a node.
std::vector<Pipe> pipes_of(Collective kind, uint64_t size, std::span<const uint32_t> members,
                           uint32_t rank, const Pipelining& pipelining);

/// The end at `rank` of a transfer from `from` to `to`.
Pipe direct_pipe(uint32_t from, uint32_t to, uint32_t rank, uint64_t bytes,
                 const Pipelining& pipelining);

}  // namespace mrc::sim
