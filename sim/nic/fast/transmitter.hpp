#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/fast/parts/route.hpp"
#include "sim/nic/fast/queue_pair.hpp"

namespace mrc::sim::fast {

struct Core;

/// A write packet on its way through the NIC.
struct Job {
  QueuePair* qp = nullptr;
  uint32_t epoch = 0;
  uint32_t payload = 0;
  Position position = 0;
  uint64_t message = 0;
  Time ready = 0;  ///< For its lane, and once it is there, for the wire.
  bool asks = false;
  bool rtx = false;
  bool duplicate = false;  ///< A copy of a packet that is known to have arrived.
};

/// Any other packet. Of the last fields, only those that the opcode calls for have meaning.
struct Control {
  QueuePair* qp = nullptr;
  wire::Opcode opcode = wire::Opcode::kSack;
  uint32_t psn = 0;
  uint32_t epoch = 0;
  Time ready = 0;
  std::optional<uint32_t> uplink;  ///< A reply's is chosen as it leaves.
  Request request;
  wire::Seth seth;
  wire::Aeth aeth;
  wire::NackReason reason = wire::NackReason::kTrimmed;
  wire::Erth erth;
  uint16_t echo = 0;  ///< An endpoint response's timestamp.
};

/// The sending side of the lanes: which takes a packet, how far each reads ahead, and the frames.
class Transmitter {
 public:
  explicit Transmitter(Core& core);

  void queue_resend(const Job& job) { resends_.push(job); }
  /// Timer kLaneRoom, and whenever the requester has more to send.
  void fill_lanes();
  /// Timer kWire.
  void transmit(uint32_t port);

  void send_reply(Control reply, Time delay);
  /// An ACK waits until then, and at 100G so does a SACK for data. Meanwhile they come to cover
  /// more.
  [[nodiscard]] Time room_for_reply(uint32_t port) const;
  /// A refusal waits in its lane until then.
  [[nodiscard]] Time room_for_nack(uint32_t port) const;
  /// A reliability probe, on the QP's next plane or on the given route.
  void send_probe(QueuePair& qp, std::optional<Route> route = std::nullopt);
  void send_endpoint_packet(layout::EndpointSend order);

  void warm_for_next_turn() const;

  // For a fence.
  [[nodiscard]] uint64_t replies_sent(uint32_t port) const { return lanes_[port].replies_sent; }
  [[nodiscard]] uint64_t replies_queued(uint32_t port) const {
    return lanes_[port].replies_sent + lanes_[port].replies.size();
  }

 private:
  struct Lane {
    // In the order of their priority.
    RingQueue<Control> replies;
    RingQueue<Control> nacks;
    RingQueue<Job> writes;
    uint64_t replies_sent = 0;
    uint64_t buffered_bytes = 0;
    uint32_t recent_payload =
        0;  ///< The largest, fading: a short packet may be followed by a long one.
    uint32_t mbps = 0;
    Time wire_free = 0;
    Time next_write = 0;
    Time next_nack = 0;
    Time last_ready = kLongAgo;
    Time read_delay = 0;    ///< How long its latest read queued.
    Time booked_until = 0;  ///< When the wire should have sent all of `writes`.
  };

  static bool is_wanted(const Job& job);
  [[nodiscard]] uint32_t planes_for(const QueuePair& qp, uint32_t allowed) const;
  [[nodiscard]] uint32_t planes_for(const Job& job) const;
  /// Returns when to try again, or nothing if the job is gone. The planes in `kept` are a resend's.
  std::optional<Time> place(const Job& job, uint32_t kept);
  [[nodiscard]] Time room_for(uint32_t port, const Job& job) const;
  [[nodiscard]] bool waits_in_slow_lane(uint32_t port, uint32_t planes, const Job& job) const;
  /// From one packet to the next on a wire of that rate, and from taking a packet to sending it.
  [[nodiscard]] Time spacing_of(const Lane& lane, const Job& job, uint32_t mbps) const;
  [[nodiscard]] Time fetch_of(const Lane& lane, const Job& job) const;
  void enter(uint32_t port, Job job);
  void queue_control(uint32_t port, Control control, Time delay);
  void plan_wire(uint32_t port);

  // frames.cpp
  void send_write(uint32_t port, const Job& job);
  bool read_early(const Job& job, uint64_t offset, std::span<uint8_t> payload);
  layout::CompletionStatus read_payload(uint32_t port, const Job& job, std::span<uint8_t> bytes);
  void send_control(uint32_t port, const Control& control);
  void fill_reply(const Control& reply, wire::Packet& packet);
  void emit(uint32_t port, std::vector<uint8_t> frame);

  Core& core_;
  std::vector<Lane> lanes_;
  size_t queue_length_;
  RingQueue<Job> queue_;  // New packets wait for their lanes in one queue.
  RingQueue<Job> resends_;
  bool waits_for_buffer_ = false;
};

}  // namespace mrc::sim::fast
