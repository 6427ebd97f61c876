// Congestion control takes the signals of all queue pairs one at a time. So in a burst of them a
// window lags behind, some losses are never weighed, and resends go out that it would have stopped.
#include <algorithm>
#include <utility>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {

// A SACK merges with one that is still waiting: see docs/concepts/congestion.md.
void Requester::signal_sack(QueuePair& qp, const SackSignal& sack) {
  if (!qp.send.congestion) return;
  const std::optional<SackSignal> earlier = std::exchange(qp.send.unweighed, sack);
  if (!earlier) return queue_signal({&qp, qp.send_epoch});
  SackSignal& merged = *qp.send.unweighed;
  if (earlier->marked && !sack.marked) merged = *earlier;
  merged.delivered = earlier->delivered + sack.delivered;
  merged.penalty = sack.penalty != 0 || sack.restore ? sack.penalty : earlier->penalty;
  merged.restore = sack.restore || (earlier->restore && sack.penalty == 0);
}

void Requester::signal_loss(QueuePair& qp, uint32_t bytes, bool trimmed) {
  constexpr size_t kMostWaiting = 16;
  if (!qp.send.congestion || signals_.size() >= kMostWaiting) return;
  if (signals_.empty()) {
    congestion_free_ = std::max(congestion_free_, core_.now + core_.timing.loss_to_cut);
  }
  queue_signal({&qp, qp.send_epoch,
                LossSignal{.bytes = bytes,
                           .in_flight = std::max<int64_t>(qp.send.in_flight(), 0),
                           .to_resend = qp.send.bytes_to_resend,
                           .trimmed = trimmed}});
}

void Requester::queue_signal(const Signal& signal) {
  if (signals_.empty() && congestion_free_ <= core_.now) return weigh(signal);
  signals_.push(signal);
  core_.agenda.set(kCongestion, congestion_free_);
}

void Requester::weigh_next() {
  const Signal signal = signals_.front();
  signals_.pop();
  weigh(signal);
  core_.agenda.set(kCongestion, signals_.empty() ? kNever : congestion_free_);
  QueuePair& qp = *signal.qp;
  if (signal.loss || !qp.sends()) return;
  if (qp.send.has_backlog) review_by(qp, core_.now);
  wake(qp, core_.timing.arrival_to_feedback);
}

void Requester::weigh(const Signal& signal) {
  congestion_free_ = core_.now + core_.timing.signal_spacing;
  SendHalf& send = signal.qp->send;
  if (signal.epoch != signal.qp->send_epoch) return;
  if (std::optional<LossSignal> loss = signal.loss) {
    loss->now = core_.now;
    return send.congestion->on_loss(*loss);
  }
  SackSignal sack = *std::exchange(send.unweighed, std::nullopt);
  sack.now = core_.now;
  sack.in_flight = std::max<int64_t>(send.in_flight(), 0);
  sack.to_resend = send.bytes_to_resend;
  send.congestion->on_sack(sack);
}

}  // namespace mrc::sim::fast
