#include "tests/system/peer/model_requester.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim::trial {

using wire::Packet;
using wire::Position;

ModelRequester::ModelRequester(ModelContext& context, wire::ByteView source, RemoteRegion target,
                               Time gap)
    : context_{&context},
      liberties_{&context.plan->requester},
      maker_{context.model, context.nic, context.plan->terms.mtu},
      space_{context.model.first_psn},
      gap_{gap} {
  const PeerFlow& flow = context.plan->to_nic;
  size_t offset = 0;
  size_t immediates = 0;
  for (size_t index = 0; index < flow.messages.size(); ++index) {
    const PeerMessage& message = flow.messages[index];
    const auto noise = context.rng.between<uint16_t>(0, 0xFFFF);
    for (Packet& packet :
         maker_.message(source.subspan(offset, message.length), target.address + offset,
                        target.key ^ (flow.bad_key == index ? kKeyError : 0),
                        message.immediate ? std::optional{immediate_of(index)} : std::nullopt)) {
      if (!message.immediate && liberties_->noise_in_rqmsn) packet.meth.rqmsn = noise;
      slots_.push_back({std::move(packet), index, immediates});
    }
    offset += message.length;
    immediates += message.immediate ? 1 : 0;
  }
}

size_t ModelRequester::messages_through(uint32_t psn) const {
  const Position after = std::max<Position>(space_.position(psn, cack_) + 1, 0);
  return after < end() ? slots_[after].message : context_->plan->to_nic.messages.size();
}

void ModelRequester::receive(const Packet& packet, Time now) {
  if (finished()) return;
  if (packet.bth.opcode == wire::Opcode::kSack) return on_sack(packet.seth, now);

  const Position position = space_.position(packet.bth.psn, cack_);
  const bool nack = packet.bth.opcode == wire::Opcode::kNack;
  if (nack ? packet.neth.reason == wire::NackReason::kUnexpectedEvent
           : packet.aeth.syndrome != wire::Syndrome::kAck) {
    failure_ = packet;
  } else if (nack) {
    if (position > cack_ && position < next_ && !slots_[position].arrived)
      resends_.insert(position);
  } else if (position > acked_ && position < next_) {
    acked_ = position;
    timer_start_ = std::max(timer_start_, now);
    advance(position, now);
  }
}

void ModelRequester::on_sack(const wire::Seth& seth, Time now) {
  const Position cack = space_.position(seth.cack_psn, cack_);
  advance(cack, now);
  if (!seth.pr) mark_arrived(cack + seth.ack_psn_offset, now);
  for (int bit = 0; bit < 64; ++bit) {
    if ((seth.bitmap >> bit & 1) != 0) mark_arrived(cack + seth.sack_offset + bit, now);
  }
}

void ModelRequester::mark_arrived(Position position, Time now) {
  if (position < 0 || position >= next_ || std::exchange(slots_[position].arrived, true)) return;
  resends_.erase(position);
  timer_start_ = std::max(timer_start_, now);
}

void ModelRequester::advance(Position cack, Time now) {
  while (cack_ < std::min(cack, next_ - 1)) mark_arrived(++cack_, now);
}

bool ModelRequester::may_send_new() const {
  if (next_ == end()) return false;
  if (next_ - (liberties_->window_follows_acks ? acked_ : cack_) > liberties_->window) return false;
  const Slot& slot = slots_[next_];
  if (!starts_message(slot.packet.bth.opcode)) return true;
  const PeerMessage& message = context_->plan->to_nic.messages[slot.message];
  const size_t held = slot.immediates_before - slots_[acked_ + 1].immediates_before;
  return (!message.waits || acked_ + 1 == next_) &&
         (!message.immediate || held < context_->nic.max_wimm);
}

Time ModelRequester::next_event() const {
  if (finished()) return kNever;
  return has_work() ? next_send_ : timer_start_ + kTimeoutInRoundTrips * context_->round_trip;
}

void ModelRequester::step(Time now) {
  if (now < next_event()) return;
  if (!has_work()) time_out();

  const bool resend = !resends_.empty();
  Packet packet = slots_[resend ? resends_.extract(resends_.begin()).value() : next_++].packet;
  packet.bth.rtx = resend;
  packet.bth.ar = !has_work() || volunteers_ar(packet);
  if (resend && liberties_->resend_code_point) packet.ip.dscp = wire::CodePoints{}.resend;
  context_->count(resend ? "resends by the model" : "packets from the model");
  send(std::move(packet), now);

  if (!context_->rng.chance(liberties_->probes)) return;
  Packet probe = maker_.probe(context_->rng.between<uint16_t>(0, 0xFFFF));
  probe.bth.psn = context_->rng.between(0, wire::kPsnMask);  // Reserved (section 7.4.6).
  send(std::move(probe), now);
}

// The newest packet always goes, since a duplicate draws the ACK that may have been lost.
void ModelRequester::time_out() {
  ++timeouts_;
  context_->count("timeouts at the model");
  for (Position position = acked_ + 1; position < next_; ++position) {
    if (!slots_[position].arrived || liberties_->resends_sacked) resends_.insert(position);
  }
  resends_.insert(next_ - 1);
}

bool ModelRequester::volunteers_ar(const Packet& packet) {
  return liberties_->ar == ArPolicy::kEveryPacket ||
         (liberties_->ar == ArPolicy::kEveryMessage && ends_message(packet.bth.opcode)) ||
         (liberties_->ar == ArPolicy::kAtRandom && context_->rng.one_in(5));
}

void ModelRequester::send(Packet packet, Time now) {
  if (liberties_->stamps != Stamps::kNone) {
    const bool private_unit = liberties_->stamps == Stamps::kPrivateUnit;
    const Time unit = (private_unit ? 3 : 128) * kNanosecond;
    packet = stamped(std::move(packet), static_cast<uint16_t>(now / unit), private_unit);
  }
  next_send_ = std::max(context_->send(std::move(packet)), std::max(next_send_, now) + gap_);
  timer_start_ = next_send_;
}

}  // namespace mrc::sim::trial
