// One engine takes the NACKs and orders the resends of all queue pairs, one at a time.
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

// A SACK or a timer takes a turn among the NACKs.
void Requester::delay_resender() {
  resender_free_ = std::max(resender_free_, core_.now) + core_.timing.nack_spacing;
  plan_resender();
}

void Requester::resend_next() {
  if (!nacks_.empty()) {
    const Nack nack = nacks_.front();
    nacks_.pop();
    resender_free_ = core_.now + core_.timing.nack_spacing;
    if (nack.epoch == nack.qp->send_epoch) {
      --nack.qp->send.nacks_waiting;
      if (nack.qp->sends()) take_nack(nack);
    }
  } else if (QueuePair& qp = *scans_.front(); qp.sends() && resend_oldest(qp)) {
    resender_free_ = core_.now + core_.timing.resend_spacing;
  } else {
    qp.send.scanning = false;
    scans_.pop();
  }
  plan_resender();
}

void Requester::scan(QueuePair& qp) {
  if (qp.send.to_resend.empty() || std::exchange(qp.send.scanning, true)) return;
  scans_.push(&qp);
  plan_resender();
}

// A scan goes on from the cumulative PSN. It ends at a first copy that is still under way, unless a
// later packet has overtaken that.
bool Requester::resend_oldest(QueuePair& qp) {
  SendHalf& send = qp.send;
  for (; !send.to_resend.empty(); send.to_resend.pop()) {
    const Position position = send.to_resend.top();
    const Slot* slot = send.find(position);
    if (slot == nullptr || slot->state != Slot::kToResend) continue;
    for (send.scanned = std::max(send.scanned, send.cack); send.scanned < position;
         ++send.scanned) {
      const Slot& earlier = send.slot(send.scanned);
      if (earlier.resends == 0 && earlier.state == Slot::kSent &&
          earlier.sent >= send.latest_arrived) {
        return false;
      }
    }
    if (!resend(qp, position, core_.now, 0)) return false;
    send.to_resend.pop();
    return true;
  }
  return false;
}

// False if it must wait.
bool Requester::resend(QueuePair& qp, Position position, Time start, int64_t reserved) {
  constexpr Time kLongestHold = 128;
  constexpr Time kLongestOverloadHold = 8;
  SendHalf& send = qp.send;
  Slot& slot = send.slot(position);
  if (!fits_mpr(qp, position) || !window_allows(qp, position, slot.bytes, reserved)) return false;
  const Time stall = stall_of(qp);
  const Time fast_loss = qp.settings.fast_loss();
  Time hold = std::min(stall / 8, kLongestHold * fast_loss);
  if (send.overload.packets != 0) {
    hold = std::max(hold, std::min(stall / 2, kLongestOverloadHold * fast_loss));
  }
  if (slot.cause != Slot::kTimeout && slot.sent + hold > core_.now) {
    // The peer is not silent while it has nothing to answer.
    if (slot.cause == Slot::kNack && send.under_way == 0) send.answered = slot.sent + hold;
    review_by(qp, slot.sent + hold);
    return false;
  }
  slot.state = Slot::kInNic;
  if (slot.resends != UINT16_MAX) ++slot.resends;
  send.bytes_to_resend -= slot.bytes;
  ++send.under_way;
  send.asked_with = position;
  queue_copy(qp, position, start, false);
  core_.transmitter.fill_lanes();
  return true;
}

}  // namespace mrc::sim::fast
