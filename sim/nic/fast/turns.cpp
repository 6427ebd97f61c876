// The order in which queue pairs send: see "Sharing the sender's link" in
// docs/concepts/congestion.md.
#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

constexpr Position kLongTurnPackets = 8;
constexpr uint64_t kPacketsWithLongTurns = 16384;
constexpr int64_t kLeaderBytes = 2 << 20;
constexpr size_t kMostQpsBesideLeader = 8;

/// What a QP has left of its last message, if it has begun that.
int64_t bytes_left(const QueuePair& qp) {
  const SendHalf& send = qp.send;
  const bool ending =
      qp.sends() && send.next != send.message_end && send.doorbell == send.msn(send.begun);
  return ending ? (send.message_end - send.next) * qp.settings.send_mtu() : INT64_MAX;
}

}  // namespace

// After each packet of the QP at the front of the round.
void Requester::pass_turn(QueuePair& qp, Position packets_sent) {
  if (qp.send.next == qp.send.message_end) {
    if (leader_ == &qp) leader_ = nullptr;
    if (!qp.send.has_unsent()) long_turns_until_ = packets_issued_ + kPacketsWithLongTurns;
  } else if (packets_sent % kTurnPackets != 0 ||
             (leads(qp) && packets_sent % kLongTurnPackets != 0)) {
    return;
  }
  round_.pop();
  round_.push(&qp);
  last_in_turn_ = &qp;
}

// A leader that waits for its window is not in the round, and leads all the same.
bool Requester::leads(const QueuePair& qp) {
  if (packets_issued_ >= long_turns_until_ || round_.size() > kMostQpsBesideLeader ||
      core_.settings.narrow()) {
    return false;
  }
  if (leader_ != nullptr && bytes_left(*leader_) > kLeaderBytes) leader_ = nullptr;
  for (size_t place = 0; place < round_.size(); ++place) {
    const int64_t least = leader_ == nullptr ? kLeaderBytes + 1 : bytes_left(*leader_);
    if (bytes_left(*round_[place]) < least) leader_ = round_[place];
  }
  return leader_ == &qp;
}

}  // namespace mrc::sim::fast
