#include "tests/system/peer/model_responder.hpp"

#include <algorithm>
#include <utility>

namespace mrc::sim::trial {

using wire::NackReason;
using wire::Packet;
using wire::Position;

ModelResponder::ModelResponder(ModelContext& context, size_t region_bytes)
    : context_{&context},
      liberties_{&context.plan->responder},
      maker_{context.model, context.nic, context.plan->terms.mtu},
      space_{context.nic.first_psn},
      memory_(region_bytes),
      last_msn_{static_cast<uint16_t>(context.nic.first_msn - 1)},
      bytes_{liberties_->bytes.first},
      offer_{context.model.mpr} {}

bool ModelResponder::happens(double chance, Time now) {
  return now < context_->calm_from && context_->rng.chance(chance);
}

void ModelResponder::receive(const Packet& packet, Time now) {
  if (failed_) return answer_after_failure(packet, now);
  if (packet.outcome == wire::Outcome::kTrimmed) return answer_trim(packet, now);
  if (packet.bth.opcode == wire::Opcode::kProbe) return owe(Kind::kProbeSack, packet, now);

  const Position position = space_.position(packet.bth.psn, cack_);
  if (position <= cack_ || held_.contains(position)) {
    context_->count("duplicates at the model");
    if (liberties_->bytes.duplicates) count_bytes(packet);
    owe(Kind::kSack, packet, now);
    owe(Kind::kAck, packet, now);
  } else if (takes(packet, position, now)) {
    accept(packet, position, now);
  }
}

void ModelResponder::answer_trim(const Packet& packet, Time now) {
  if (!is_write(packet.bth.opcode) || liberties_->trims == TrimAnswer::kNothing) return;
  if (liberties_->trims == TrimAnswer::kSack) {
    context_->count("trims answered by a SACK");
    return owe(Kind::kSack, packet, now);
  }
  const bool last_hop = liberties_->trims == TrimAnswer::kNack &&
                        packet.outermost().dscp == wire::CodePoints{}.trimmed_last_hop;
  send_nack(packet, last_hop ? NackReason::kTrimmedLastHop : NackReason::kTrimmed);
}

void ModelResponder::answer_after_failure(const Packet& packet, Time now) {
  if (liberties_->after_failure == AfterFailure::kNak) owe(Kind::kNak, packet, now);
  // A probe has no PSN for a NACK to name.
  if (liberties_->after_failure == AfterFailure::kUnexpectedEvent && is_write(packet.bth.opcode)) {
    send_nack(packet, NackReason::kUnexpectedEvent);
  }
}

bool ModelResponder::takes(const Packet& packet, Position position, Time now) {
  if (liberties_->enforces_offer && now < context_->calm_from &&
      position - cack_ > Position{offer_} * wire::kMprUnit) {
    context_->count("packets beyond a shrunk MPR");
    if (liberties_->nacks_beyond_window) send_nack(packet, NackReason::kBeyondWindow);
    return false;
  }
  if (!happens(liberties_->shortage, now)) return true;
  context_->count("NACKs for want of resources");
  send_nack(packet, context_->rng.pick(
                        {NackReason::kNoBitmap, NackReason::kNoBuffer, NackReason::kNoResource}));
  return false;
}

void ModelResponder::accept(const Packet& packet, Position position, Time now) {
  const wire::Opcode opcode = packet.bth.opcode;
  // A refused packet is recorded all the same: it may be SACKed, and yet NAKed (section 7.2).
  if (!place(packet)) refused_ = std::min(position, refused_.value_or(position));
  count_bytes(packet);
  Held& held = held_[position] = {packet.bth.ar, ends_message(opcode), packet.meth.msn, {}};
  if (has_immediate(opcode)) held.immediate = {packet.immediate, packet.reth.dmalen};

  bool sack = volunteers_sack(packet);
  bool ack = false;
  while (const auto next = held_.extract(cack_ + 1)) {
    const Held& passed = next.mapped();
    ++cack_;
    sack |= passed.ar;
    if (refused_ && cack_ >= *refused_) continue;
    ack |= passed.ar || liberties_->acks == AckPolicy::kEveryAdvance ||
           (passed.ends_message && liberties_->acks == AckPolicy::kEveryMessage);
    if (!passed.ends_message) continue;
    ++messages_;
    last_msn_ = passed.msn;
    if (passed.immediate) received_.push_back(*passed.immediate);
  }
  if (sack) owe(Kind::kSack, packet, now);
  if (ack) owe(Kind::kAck, packet, now);

  if (refused_ && (liberties_->naks_at_once || cack_ >= *refused_)) {
    context_->count(cack_ >= *refused_ ? "NAKs by the model" : "NAKs by the model above a hole");
    failed_ = true;
    owe(Kind::kNak, packet, now);
  }
}

bool ModelResponder::place(const Packet& packet) {
  if (packet.payload.empty()) return true;
  const uint64_t offset = packet.reth.va - kRegion.address;
  if (packet.reth.rkey != kRegion.key || offset > memory_.size() ||
      packet.payload.size() > memory_.size() - offset) {
    return false;
  }
  std::ranges::copy(packet.payload, &memory_[offset]);
  return true;
}

void ModelResponder::count_bytes(const Packet& packet) {
  const ByteCounting& counting = liberties_->bytes;
  const auto size = static_cast<uint32_t>(
      counting.payload_only ? packet.payload.size() : packet.udp.length + counting.header_bytes);
  bytes_ += counting.rounds_each_packet ? (size + 255) / 256 * 256 : size;
}

bool ModelResponder::volunteers_sack(const Packet& packet) {
  if (liberties_->sacks != SackPolicy::kRecommended) {
    return liberties_->sacks == SackPolicy::kEveryPacket;
  }
  unsacked_bytes_ += std::max<size_t>(packet.payload.size(), 1024);
  if (unsacked_bytes_ <= liberties_->sack_bytes && !packet.bth.ar && !packet.bth.rtx &&
      !packet.congested()) {
    return false;
  }
  unsacked_bytes_ = 0;
  return true;
}

void ModelResponder::owe(Kind kind, const Packet& cause, Time now) {
  const auto waiting =
      std::ranges::find(answers_, kind, [](const auto& entry) { return entry.second.kind; });
  if (liberties_->merges && kind != Kind::kProbeSack && waiting != answers_.end()) {
    context_->count("answers merged");
    waiting->second = {kind, cause, now};
    return;
  }
  const bool sack = kind == Kind::kSack || kind == Kind::kProbeSack;
  answers_.emplace(now + (sack ? liberties_->sack_delay : liberties_->ack_delay),
                   Answer{kind, cause, now});
}

Time ModelResponder::next_event() const {
  return answers_.empty() ? kNever : answers_.begin()->first;
}

void ModelResponder::step(Time now) {
  while (next_event() <= now) {
    const Answer answer = std::move(answers_.extract(answers_.begin()).mapped());
    if (answer.kind == Kind::kAck) {
      const Position done = refused_ ? std::min(cack_, *refused_ - 1) : cack_;
      context_->send(maker_.ack(space_.psn(done), ack_msn()));
    } else if (answer.kind == Kind::kNak) {
      context_->send(maker_.ack(space_.psn(*refused_), ack_msn(), wire::Syndrome::kAccessError));
    } else {
      send_sack(answer, now);
    }
  }
}

uint32_t ModelResponder::ack_msn() const {
  if (liberties_->msn == AckMsn::kZero) return 0;
  if (liberties_->msn == AckMsn::kOfTheMeth) return last_msn_;
  return (messages_ + liberties_->msn_offset) & wire::kPsnMask;
}

void ModelResponder::send_nack(const Packet& cause, NackReason reason) {
  Packet nack = maker_.nack(cause, reason);
  if (liberties_->swaps_pdcids) std::swap(nack.neth.spdcid, nack.neth.dpdcid);
  context_->send(nack);
}

// Section 7.5.2.2 puts it anywhere from cack to 64 short of the window's end.
Position ModelResponder::bitmap_base(const Packet& cause) {
  const Position last = cack_ + Position{context_->model.mpr} * wire::kMprUnit - 64;
  Position base = cack_;
  if (liberties_->base == BitmapBase::kCause && is_write(cause.bth.opcode)) {
    base = space_.position(cause.bth.psn, cack_) - context_->rng.between<Position>(0, 63);
  } else if (liberties_->base == BitmapBase::kHighest && !held_.empty()) {
    base = held_.rbegin()->first - 64;
  } else if (liberties_->base == BitmapBase::kAnywhere) {
    base += context_->rng.between<Position>(0, last - cack_);
  }
  return std::clamp(base, cack_, last);
}

void ModelResponder::send_sack(const Answer& answer, Time now) {
  constexpr Time kTick = 128 * kNanosecond;
  constexpr uint8_t kAlwaysSkip = 2;
  Rng& rng = context_->rng;
  Packet sack = maker_.sack(answer.cause, space_.psn(cack_));
  wire::Seth& seth = sack.seth;

  const Position base = bitmap_base(answer.cause);
  seth.sack_offset = static_cast<int16_t>(base - cack_);
  seth.bitmap = base == cack_ ? 1 : 0;
  for (auto held = held_.lower_bound(base); held != held_.lower_bound(base + 64); ++held) {
    seth.bitmap |= uint64_t{1} << (held->first - base);
  }
  seth.ooo_count = static_cast<uint16_t>(held_.size());
  const uint64_t counted = bytes_ % (uint64_t{1} << liberties_->bytes.bits);
  seth.rcvd_bytes = (counted + 255) / 256 & wire::kPsnMask;

  if (liberties_->service_time)
    seth.tx_timestamp += static_cast<uint16_t>((now - answer.arrived) / kTick);
  if (liberties_->swaps_pdcids) std::swap(seth.spdcid, seth.dpdcid);
  if (happens(liberties_->verdict, now)) seth.m = kAlwaysSkip;
  if (happens(liberties_->penalty, now)) {
    seth.rcv_cwnd_pen = rng.scaled<uint8_t>(1, 127);
    seth.restore_cwnd = rng.one_in(2);
  }
  if (context_->model.dynamic_mpr) {
    if (rng.one_in(liberties_->offer_sacks)) {
      context_->count("MPR offers");
      offer_ = rng.scaled(1, liberties_->largest_offer);
    }
    seth.mpr = static_cast<uint8_t>(offer_);
  }
  context_->send(sack);
}

}  // namespace mrc::sim::trial
