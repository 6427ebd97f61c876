// The rules of docs/concepts/reliability.md. A queue pair is reviewed only when one could apply.
#include <algorithm>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {
namespace {

constexpr uint32_t kRetryForever = 25;
constexpr uint32_t kLongestTimeoutLog = 24;
constexpr uint32_t kResendsThatProbesExcuse = 31;
constexpr uint32_t kRoundsWithoutBlame = 4;
/// The middle of the manual's range.
constexpr Position kEagerPackets = 24576;
/// A stall of this many times `fast_loss` is a long one.
constexpr Time kLongStall = 4;

bool has_retries(const QueuePair& qp, uint32_t spent) {
  const layout::RetrySettings retry = qp.settings.retry();
  return retry.exponential == kRetryForever || spent < retry.linear + retry.exponential;
}

/// After so many resends, of which the timer caused the latest.
Time backed_off(const QueuePair& qp, uint32_t resends) {
  const layout::RetrySettings retry = qp.settings.retry();
  const uint32_t doublings = resends - std::min(resends, retry.linear);
  return kTimeoutUnit << std::min(retry.timeout + doublings, kLongestTimeoutLog);
}

}  // namespace

Time Requester::timeout_of(const QueuePair& qp, const Slot& slot) {
  return backed_off(qp, slot.cause == Slot::kTimeout ? slot.resends : 0);
}

bool Requester::is_overloaded(const SendHalf& send) {
  const OverloadWindow& window = send.overload;
  return window.packets != 0 && (window.trimmed || send.calm_sacks < kSacksToCalm) &&
         (window.clean_rounds < kRoundsWithoutBlame || send.cack < window.backlog_end);
}

bool Requester::is_calm(const QueuePair& qp) {
  return qp.settings.reorder() != 0 && qp.send.calm_sacks >= kSacksToCalm;
}

// The age of an unanswered packet that calls for a probe.
Time Requester::probe_age(const QueuePair& qp, bool first_copy) {
  const Time fast_loss = qp.settings.fast_loss();
  if (qp.settings.reorder() == 0) return kLongStall * fast_loss;
  return std::min((first_copy && is_calm(qp) ? 1 : 4) * qp.settings.calm(), fast_loss);
}

bool Requester::is_eager(const QueuePair& qp) const {
  return qp.send.next < qp.send.eager_until && !core_.settings.narrow() && is_calm(qp);
}

// 0 unless it is stalled.
Time Requester::stall_of(const QueuePair& qp) const {
  const Time still = core_.now - qp.send.moved;
  return still >= qp.settings.fast_loss() / 2 ? still : 0;
}

bool Requester::is_trying(const QueuePair& qp) const {
  return qp.sends() && qp.send.cack != qp.send.next &&
         stall_of(qp) < kLongStall * qp.settings.fast_loss();
}

// A cut to under half of what is outstanding follows heavy trimming, which holds probes back.
bool Requester::may_probe_paths(const QueuePair& qp) const {
  const SendHalf& send = qp.send;
  const bool collapsed =
      send.congestion && send.in_flight() + send.bytes_to_resend > 2 * send.congestion->window();
  return !(collapsed || is_overloaded(send)) ||
         core_.now - send.probed < qp.settings.fast_loss() / 4;
}

void Requester::on_sent(const Job& job, Path path, uint32_t entropy) {
  QueuePair& qp = *job.qp;
  SendHalf& send = qp.send;
  core_.count(job.rtx ? layout::kCountersTxResentAddr : layout::kCountersTxDataAddr);
  if (job.duplicate) return core_.count(layout::kCountersResendFastAddr);

  Slot& slot = send.slot(job.position);
  slot.state = Slot::kSent;
  slot.sent = send.last_sent = core_.now - core_.timing.route;
  slot.entropy = entropy;
  slot.plane = static_cast<uint8_t>(path.plane);
  slot.ev = static_cast<uint8_t>(path.ev);
  qp.next_probe_plane = path.plane + 1;
  if (job.position == send.cack && !job.rtx) send.moved = core_.next_sweep(core_.now);
  if (job.rtx) {
    constexpr std::array kCounters{layout::kCountersResendNackAddr, layout::kCountersResendFastAddr,
                                   layout::kCountersResendTimeoutAddr};
    core_.count(kCounters[slot.cause]);
  }
  const bool is_tail = job.asks && send.next < send.eager_until;
  review_by(qp,
            core_.now + (is_tail ? 0 : std::min(probe_age(qp, !job.rtx), qp.settings.timeout())));
}

void Requester::review_by(QueuePair& qp, Time time) {
  if (time >= qp.send.review_at) return;
  const Time sweep = core_.next_sweep(time);
  if (sweep >= qp.send.review_at) return;
  qp.send.review_at = sweep;
  reviews_.emplace(sweep, qp.entry);
  core_.agenda.set_by(kReview, sweep);
}

void Requester::plan_reviews() {
  while (!reviews_.empty() &&
         core_.qp(reviews_.top().second).send.review_at != reviews_.top().first) {
    reviews_.pop();
  }
  core_.agenda.set(kReview, reviews_.empty() ? kNever : reviews_.top().first);
}

void Requester::review_next() {
  const auto [time, entry] = reviews_.top();
  reviews_.pop();
  if (QueuePair& qp = core_.qp(entry); qp.send.review_at == time) {
    qp.send.review_at = kNever;
    review(qp);
  }
  plan_reviews();
}

void Requester::review(QueuePair& qp) {
  SendHalf& send = qp.send;
  if (!qp.sends() || send.begun == send.completed) return;
  Deadlines deadlines{.now = core_.now};
  if (send.failure && deadlines.reached(send.failure->deadline)) {
    return fail(qp, send.failure->message, send.failure->status);
  }
  if (qp.settings.give_up() != 0 && deadlines.reached(send.answered + qp.settings.give_up())) {
    return fail(qp, send.completed, layout::CompletionStatus::kRetryExceeded);
  }
  // With all of its packets marked, the QP still needs to hear the cumulative PSN.
  if (send.under_way == 0 && send.bytes_to_resend == 0 && send.cack != send.next) {
    probe_if_due(qp, send.last_sent, false, deadlines);
  }
  draw_ack_if_due(qp, deadlines);
  if (deadlines.next != kNever) review_by(qp, deadlines.next);
  begin_scan(qp);
}

// Section 7.4.5 allows only one resend on the evidence of later data.
void Requester::declare_if_lost(QueuePair& qp, Position position, Deadlines& deadlines) {
  const Slot& slot = qp.send.slot(position);
  const bool overtaken = slot.resends == 0 ? is_overtaken_for_good(qp, position, deadlines)
                                           : is_lost_by_probe(qp, slot, deadlines);
  if (overtaken && may_resend(qp, slot, deadlines)) {
    declare_lost(qp, position, Slot::kOvertaken);
  } else if (deadlines.reached(slot.sent + timeout_of(qp, slot))) {
    declare_lost(qp, position, Slot::kTimeout);
  } else if (!overtaken) {
    probe_if_due(qp, slot.sent, slot.resends == 0, deadlines);
  }
}

bool Requester::is_overtaken_for_good(QueuePair& qp, Position position, Deadlines& deadlines) {
  SendHalf& send = qp.send;
  const Slot& slot = send.slot(position);
  const Time lead = send.latest_arrived - slot.sent;
  if (lead <= 0) return false;
  const Time reorder = qp.settings.reorder();
  // A packet whose NACK is still waiting only looks overtaken.
  const bool calm = is_calm(qp) && send.nacks_waiting == 0;
  if ((calm && lead >= reorder) || deadlines.reached(slot.sent + qp.settings.fast_loss()) ||
      is_lost_by_probe(qp, slot, deadlines)) {
    if (calm) send.eager_until = send.next + kEagerPackets;
    return true;
  }
  const bool all_sent =
      send.next == send.message_end || position < send.message(send.begun - 1).first;
  if (!all_sent || !calm || !is_eager(qp) || position > send.highest_arrived) return false;
  const Time age = qp.settings.calm();
  return deadlines.reached(slot.sent + (lead >= reorder / 4 ? age * 7 / 8 : age));
}

bool Requester::is_lost_by_probe(const QueuePair& qp, const Slot& slot, Deadlines& deadlines) {
  const SendHalf& send = qp.send;
  return (send.latest_probe_answered > slot.sent &&
          deadlines.reached(slot.sent + qp.settings.fast_loss())) ||
         (send.latest_quick_probe > slot.sent &&
          deadlines.reached(slot.sent + 4 * qp.settings.calm()));
}

// For a packet that left at `sent`.
void Requester::probe_if_due(QueuePair& qp, Time sent, bool first_copy, Deadlines& deadlines) {
  SendHalf& send = qp.send;
  Time spacing = std::max(stall_of(qp) / 4, qp.settings.fast_loss() / 2);
  if (qp.settings.give_up() != 0) spacing = std::min(spacing, qp.settings.give_up() / 32);
  Time due = sent + probe_age(qp, first_copy);
  if (!first_copy) due = std::max(due, send.moved + qp.settings.fast_loss() / 2);
  // Each first copy that falls due has a probe of its own.
  if (!first_copy || send.probed >= due) {
    if (send.latest_probe_answered > sent && send.under_way != 0) return;
    due = std::max(due, send.probed + spacing);
  }
  if (!deadlines.reached(due)) return;
  send.probed = core_.now;
  core_.transmitter.send_probe(qp);
  deadlines.reached(core_.now + spacing);
}

// Only a duplicate draws a new ACK.
void Requester::draw_ack_if_due(QueuePair& qp, Deadlines& deadlines) {
  SendHalf& send = qp.send;
  if (send.messages.front().end > send.cack) return;
  if (!send.awaits_ack_since) {
    send.awaits_ack_since = send.ack_asked = send.ack_timer_began = core_.now;
  }
  const auto timer = [&] { return send.ack_timer_began + backed_off(qp, send.ack_timeouts); };
  const auto early = [&] {
    return send.ack_asked +
           std::max(qp.settings.fast_loss() / 2, send.ack_asked - *send.awaits_ack_since);
  };
  if (deadlines.reached(timer())) {
    if (!has_retries(qp, send.ack_timeouts++)) {
      return fail(qp, send.completed, layout::CompletionStatus::kRetryExceeded);
    }
    send.ack_timer_began = core_.now;
  } else if (!deadlines.reached(early())) {
    return;
  }
  send.ack_asked = core_.now;
  deadlines.reached(std::min(timer(), early()));
  queue_copy(qp, send.cack - 1, core_.now, true);
  core_.transmitter.fill_lanes();
}

void Requester::declare_lost(QueuePair& qp, Position position, Slot::Cause cause) {
  SendHalf& send = qp.send;
  Slot& slot = send.slot(position);
  if (!is_overloaded(send)) {
    core_.health.on_loss(qp, {slot.plane, slot.ev}, is_calm(qp));
  } else if (slot.resends != 0) {
    cut_overload(qp);
  }
  ++send.losses_since_sack;
  if (order_resend(qp, position, cause)) signal_loss(qp, slot.bytes, false);
}

// False if it has no retries left, which fails the QP.
bool Requester::order_resend(QueuePair& qp, Position position, Slot::Cause cause) {
  SendHalf& send = qp.send;
  Slot& slot = send.slot(position);
  if (!has_retries(qp, slot.resends)) {
    fail(qp, send.completed, layout::CompletionStatus::kRetryExceeded);
    return false;
  }
  if (slot.resends >= kResendsThatProbesExcuse) send.probes_count_as_answers = false;
  slot.state = Slot::kToResend;
  slot.cause = cause;
  --send.under_way;
  send.bytes_to_resend += slot.bytes;
  return true;
}

}  // namespace mrc::sim::fast
