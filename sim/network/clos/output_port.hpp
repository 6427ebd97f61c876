#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "sim/kernel/ring_queue.hpp"
#include "sim/network/clos/link.hpp"

namespace mrc::sim {

/// A switch's output: a data queue that marks and trims, a queue of strict priority for control
/// packets and trimmed headers, and the link. Where the trimmed headers' share is limited, they
/// have a third queue, which takes turns with the data. The packet being sent is in no queue.
class OutputPort {
 public:
  OutputPort(const ClosSettings& settings, const LinkEnds& ends, FabricStatistics& statistics,
             Observer* observer);

  /// The packet must have a valid IP header.
  void enqueue(Packet packet, Time now);

  /// Starts sending the next packet; the port must be free and not empty. Gives the packet, whose
  /// last bit leaves at `free_at`, unless the link swallows it.
  std::optional<Packet> transmit(Time now);

  [[nodiscard]] bool empty() const {
    return priority_.packets.empty() && trimmed_.packets.empty() && data_.packets.empty();
  }
  [[nodiscard]] Time free_at() const { return free_at_; }
  [[nodiscard]] const LinkEnds& ends() const { return ends_; }

  void prefetch_queues() const;
  void prefetch_next_frames() const;

  /// The serial numbers of the frames that it has dropped since the last call.
  std::vector<std::uint64_t> take_drops() { return std::exchange(drops_, {}); }
  /// Appends those of the frames in its queues.
  void list_queued(std::vector<std::uint64_t>& serials) const;

 private:
  struct Queue {
    RingQueue<Packet> packets;
    std::uint64_t bytes = 0;

    void push(Packet packet);
    Packet take_first();
    Packet take_last();
  };

  void enqueue_data(Packet packet, Time now);
  void enqueue_priority(Queue& queue, Packet packet);
  Queue& trimmed_queue() { return settings_->fabric.trimmed_share < 1 ? trimmed_ : priority_; }
  Queue& take_turn();
  void trim_or_drop(Packet packet);
  void drop(const Packet& packet);
  bool should_mark(double factor);
  [[nodiscard]] bool last_hop() const { return ends_.to.kind == NodeKind::kHost; }

  const ClosSettings* settings_;
  FabricStatistics* statistics_;
  LinkEnds ends_;
  Link link_;
  RandomStream random_;
  std::vector<std::uint64_t> drops_;
  Queue data_;
  Queue priority_;
  Queue trimmed_;
  double trimmed_lead_ = 0;  ///< The time by which trimmed headers have exceeded their share.
  Time free_at_ = std::numeric_limits<Time>::min();
};

}  // namespace mrc::sim
