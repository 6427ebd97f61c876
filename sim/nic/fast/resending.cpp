// One engine takes the NACKs of all queue pairs, and scans each one's missing packets for those to
// resend. It does one thing at a time.
#include <algorithm>
#include <utility>

#include "sim/nic/fast/core.hpp"

namespace mrc::sim::fast {

void Requester::on_nack(QueuePair& qp, const wire::Packet& packet) {
  ++qp.send.nacks_waiting;
  nacks_.push({&qp, qp.send_epoch, packet.neth, packet.bth.rtx});
  plan_resender();
}

void Requester::plan_resender() {
  const bool has_work = !nacks_.empty() || !scans_.empty();
  core_.agenda.set(kResender, has_work ? std::max(resender_free_, core_.now) : kNever);
}

void Requester::begin_scan(QueuePair& qp) {
  if (qp.send.cack == qp.send.next) return;
  if (qp.send.scans_due == 2) return;
  if (++qp.send.scans_due == 2) return;
  scans_.push(&qp);
  if (resender_free_ <= core_.now) return resend_next();
  plan_resender();
}

void Requester::resend_next() {
  constexpr uint32_t kNacksPerScanStep = 7;
  // A NACK that comes meanwhile waits for them all.
  constexpr uint32_t kPacketsPerEvent = 4;
  resender_free_ = core_.now;
  if (!nacks_.empty() && (scans_.empty() || nacks_in_row_ < kNacksPerScanStep)) {
    const Nack nack = nacks_.front();
    nacks_.pop();
    ++nacks_in_row_;
    resender_free_ += core_.timing.nack_spacing;
    if (std::exchange(sack_waits_, false)) resender_free_ += core_.timing.scan_spacing;
    if (nack.epoch == nack.qp->send_epoch) {
      --nack.qp->send.nacks_waiting;
      if (nack.qp->sends() && take_nack(nack)) resender_free_ += core_.timing.cycle;
    }
  } else {
    nacks_in_row_ = 0;
    if (QueuePair& qp = *scans_.front(); !scan(qp, nacks_.empty() ? kPacketsPerEvent : 1)) {
      scans_.pop();
      if (--qp.send.scans_due != 0) scans_.push(&qp);
      scan_ = {};
    }
  }
  plan_resender();
}

// A scan starts at the cumulative PSN, and covers as many missing packets as the window holds,
// whether or not they are under way. It ends sooner at a first copy that is not yet lost.
// Returns whether there is more to do.
bool Requester::scan(QueuePair& qp, uint32_t most_packets) {
  SendHalf& send = qp.send;
  Deadlines deadlines{.now = core_.now};
  bool more = qp.sends();
  send.has_backlog = false;
  for (uint32_t packets = 0; more && packets < most_packets; ++packets) {
    Position position = std::max(scan_.next, send.cack);
    while (position < send.next && send.slot(position).state == Slot::kArrived) ++position;
    if (position == send.next) {
      more = false;
      break;
    }
    Slot& slot = send.slot(position);
    resender_free_ += core_.timing.scan_spacing;
    if (scan_.bytes != 0 &&
        (!fits_mpr(qp, position) || send.overload.excludes(position - send.cack) ||
         !window_has_room(qp, scan_.bytes))) {
      send.has_backlog = true;
      more = false;
      break;
    }
    scan_ = {position + 1, scan_.bytes + slot.bytes};
    if (slot.state == Slot::kSent) declare_if_lost(qp, position, deadlines);
    if (slot.state == Slot::kToResend && may_resend(qp, slot, deadlines)) {
      resend(qp, position, resender_free_ + core_.timing.scan_to_read);
      resender_free_ += 2 * core_.timing.cycle;
      break;
    }
    more = qp.sends() && (slot.resends != 0 || slot.state == Slot::kToResend);
  }
  if (qp.sends() && deadlines.next != kNever) review_by(qp, deadlines.next);
  return more;
}

// A stalled QP spaces the copies of a packet whose timer has not run out.
bool Requester::may_resend(QueuePair& qp, const Slot& slot, Deadlines& deadlines) {
  constexpr Time kLongestHold = 128;
  constexpr Time kLongestOverloadHold = 8;
  SendHalf& send = qp.send;
  const bool waits = slot.state == Slot::kToResend;
  if (waits && slot.cause == Slot::kTimeout) return true;
  const Time stall = stall_of(qp);
  const Time fast_loss = qp.settings.fast_loss();
  Time hold = std::min(stall / 8, kLongestHold * fast_loss);
  if (is_overloaded(send)) {
    hold = std::max(hold, std::min(stall / 2, kLongestOverloadHold * fast_loss));
  }
  hold = std::min(hold, timeout_of(qp, slot));
  if (deadlines.reached(slot.sent + hold)) return true;
  // The peer is not silent while it has nothing to answer.
  if (waits && send.under_way == 0) send.answered = slot.sent + hold;
  return false;
}

void Requester::resend(QueuePair& qp, Position position, Time start) {
  SendHalf& send = qp.send;
  Slot& slot = send.slot(position);
  slot.state = Slot::kInNic;
  if (slot.resends != UINT16_MAX) ++slot.resends;
  send.bytes_to_resend -= slot.bytes;
  ++send.under_way;
  queue_copy(qp, position, start, false);
  core_.transmitter.fill_lanes();
}

}  // namespace mrc::sim::fast
