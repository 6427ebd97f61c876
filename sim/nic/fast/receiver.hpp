#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/cables.hpp"
#include "sim/nic/fast/parts/dma.hpp"
#include "sim/nic/fast/responder.hpp"

namespace mrc::sim::fast {

struct Core;

/// The receiving side of the lanes: from a frame's last bit until its payload is in memory.
class Receiver {
 public:
  explicit Receiver(Core& core);

  void expect(uint32_t port, Arrival arrival);
  /// Timers kArrival, kRefusal, kWriteRoom and kCommit.
  void take_frame(uint32_t port);
  void refuse_next();
  void start_writes();
  void commit(uint32_t port);

  void warm_for_next_turn() const;

  // For a fence.
  [[nodiscard]] uint64_t landings_ended(uint32_t port) const { return lanes_[port].ended; }
  [[nodiscard]] uint64_t landings_begun(uint32_t port) const {
    return lanes_[port].ended + lanes_[port].landings.size();
  }

 private:
  /// A request that holds a place in its lane.
  struct Landing {
    QueuePair* qp = nullptr;
    uint32_t epoch = 0;
    uint32_t offset = 0;  ///< Of its payload, in the frame.
    uint32_t bytes = 0;
    bool ends_message = false;  ///< A program may poll its last byte.
    Responder::Admission admission;
    Request request;
    Time start = 0;
    Time refusing = 0;  ///< `refusing_` as it arrived.
    Dma::Write write;
    std::vector<uint8_t> frame;
  };
  /// A trimmed packet, or a write that found no room, which waits for its NACK.
  struct Refusal {
    QueuePair* qp = nullptr;
    uint32_t epoch = 0;
    wire::NackReason reason = wire::NackReason::kNoBuffer;
    Request request;
  };
  /// Queue pairs whose numbers are equal modulo this have one share of a lane's places.
  static constexpr uint32_t kShares = 32;

  struct Lane {
    RingQueue<Arrival> arrivals;  ///< In the order of their last bits.
    Time last_arrival = kLongAgo;
    RingQueue<Landing> landings;
    // Each counts from the lane's first landing.
    uint64_t ended = 0;
    uint64_t released = 0;  ///< Their payload has left the buffer.
    uint64_t started = 0;
    uint64_t buffered_bytes = 0;
    std::array<uint16_t, kShares> places_held{};
    RingQueue<Refusal> refusals;
  };

  void plan_arrival(uint32_t port);
  /// The counter that tells why the lane drops the frame, if it does.
  [[nodiscard]] std::optional<uint32_t> fault_of(uint32_t port, const wire::Packet& packet) const;
  QueuePair* addressee(const wire::Packet& packet);
  void take_feedback(QueuePair& qp, const wire::Packet& packet, uint32_t port);
  void take_request(QueuePair& qp, const wire::Packet& packet, uint32_t port, Frame frame);
  bool has_room(Lane& lane, const QueuePair& qp, const wire::Packet& packet) const;
  [[nodiscard]] bool is_behind(const Lane& lane) const;
  void queue_refusal(uint32_t port, const Refusal& refusal);

  Core& core_;
  std::vector<Lane> lanes_;
  RingQueue<uint32_t> unstarted_;  // The lanes of landings, in the order that they came.
  Time transport_free_ = 0;
  Time refusing_ = 0;  // The transport's time on refusals while writes waited, which delays them.
  Time next_refusal_ = 0;
  uint32_t refusing_lane_ = 0;
  Time last_commit_ = 0;
};

}  // namespace mrc::sim::fast
