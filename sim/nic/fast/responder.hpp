#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

#include "sim/nic/fast/queue_pair.hpp"

namespace mrc::sim::fast {

struct Core;

/// The receiving half of every queue pair.
class Responder {
 public:
  /// What is to follow for a request that its lane has taken.
  struct Admission {
    enum Kind : uint8_t { kNothing, kWrite, kDuplicate, kProbe, kNack };

    Kind kind = kNothing;
    uint64_t address = 0;  ///< Of a write's payload.
    wire::NackReason reason = wire::NackReason::kNoBuffer;
  };

  explicit Responder(Core& core) : core_{core} {}

  // responder.cpp: which packets are placed, and what that completes.
  static void load(QueuePair& qp, uint32_t psn, layout::FirstNumbers numbers);
  void ring(QueuePair& qp, uint16_t doorbell);
  void flush(QueuePair& qp);
  /// Fills in the request's position.
  Admission admit(QueuePair& qp, const wire::Packet& packet, Request& request, bool has_room);
  /// Its turn has come, and any payload is in memory unless the bus has failed.
  void commit(QueuePair& qp, Admission::Kind kind, const Request& request, bool bus_failed);

  /// Timer kImmediate.
  void pass_next();

  // replies.cpp
  /// Timer kReply.
  void reply_next();
  /// Those that were held back while the requester had work.
  void release_acks();
  void send_nack(QueuePair& qp, const Request& request, wire::NackReason reason);

 private:
  Admission accept(QueuePair& qp, const wire::Packet& packet, const Request& request);
  void refuse(QueuePair& qp, const Request& request, wire::Syndrome syndrome);
  void pass_committed(QueuePair& qp, const Request& request);
  bool finish_message(QueuePair& qp, const ReceiveHalf::Arrival& last);
  void fail_if_due(QueuePair& qp, const Request& request);

  void owe_sack(QueuePair& qp, const Request& request);
  void owe_ack(QueuePair& qp, const Request& request, bool finishes_message);
  void plan_ack(QueuePair& qp, const Request& request);
  void plan_reply(const QueuePair& qp, Time due);
  void sack_if_due(QueuePair& qp);
  void ack_if_due(QueuePair& qp);
  /// If its lane has none, it puts `due` off.
  bool waits_for_room(const QueuePair& qp, const Request& request, Time& due);
  void send_sack(QueuePair& qp, const Request& request, bool of_probe);
  void send_ack(QueuePair& qp, const Request& request);
  void answer_as_failed(QueuePair& qp, const Request& request);

  Core& core_;
  using Due = std::pair<Time, uint32_t>;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> replies_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> passes_;
  // Of any queue pair.
  Time next_sack_ = 0;
  Time next_ack_ = 0;
  std::vector<uint32_t> holding_;  // The entries that have held an ACK back,
  Time next_release_ = 0;          // and until when.
};

}  // namespace mrc::sim::fast
