#include "sim/card/mac_model.hpp"

#include <bit>
#include <cstring>

#include "sim/kernel/bits.hpp"

namespace mrc::sim {
namespace {

constexpr Time kByteTime = 80;  // At 100 Gb/s.
constexpr size_t kShortestFrame = 60;
/// How far ahead of the wire the transmitter takes data.
constexpr Time kLookAhead = 2 * kCardBeatBytes * kByteTime;
constexpr uint8_t kBeyondTheFrame = 0xEE;

Time beat_time(size_t bytes, bool last) {
  return static_cast<Time>(bytes + (last ? kWireOverheadBytes : 0)) * kByteTime;
}

}  // namespace

void MacTransmitter::sample(Time now) {
  if (*reset_ != 0) {
    frame_.clear();
    refused_.reset();
    return;
  }
  if (*pins_.valid == 0) {
    if (refused_) violations_->record("a beat for the MAC was withdrawn");
    if (within_frame()) violations_->record("a frame for the MAC had a gap");
    refused_.reset();
    return;
  }
  Offer offer{.data = {}, .keep = *pins_.keep, .last = *pins_.last != 0, .user = *pins_.user != 0};
  std::memcpy(offer.data.data(), pins_.data, kCardBeatBytes);
  if (refused_ && offer != *refused_) violations_->record("a beat for the MAC changed");
  refused_.reset();
  if (*ready_ != 0) {
    take(offer, now);
  } else {
    refused_ = offer;
  }
}

void MacTransmitter::take(const Offer& offer, Time now) {
  const size_t bytes = std::popcount(offer.keep);
  if (bytes == 0 || offer.keep != low_bits(offer.last ? bytes : kCardBeatBytes)) {
    violations_->record("a beat for the MAC had a hole");
  }
  frame_.insert(frame_.end(), offer.data.begin(), offer.data.begin() + std::popcount(offer.keep));
  wire_free_ = std::max(wire_free_, now) + beat_time(bytes, offer.last);
  if (!offer.last) return;

  if (frame_.size() < kShortestFrame) violations_->record("a frame for the MAC was too short");
  if (offer.user) {
    ++aborted;
  } else if (on_frame) {
    on_frame(frame_);
  }
  frame_.clear();
}

void MacTransmitter::drive(Time now) {
  *reset_ = in_reset ? 1 : 0;
  *ready_ = !in_reset && !stalled && wire_free_ - now < kLookAhead ? 1 : 0;
}

void MacReceiver::drive(Time now) {
  *reset_ = in_reset ? 1 : 0;
  *pins_.valid = 0;
  if (in_reset) lose_frames();
  if (idle()) wire_free_ = std::max(wire_free_, now);
  if (idle() || wire_free_ > now) return;

  const auto& [frame, bad] = waiting_.front();
  const size_t bytes = std::min(kCardBeatBytes, frame.size() - given_);
  const bool last = given_ + bytes == frame.size();
  std::memset(pins_.data, kBeyondTheFrame, kCardBeatBytes);
  std::memcpy(pins_.data, &frame[given_], bytes);
  *pins_.keep = low_bits(bytes);
  *pins_.last = last ? 1 : 0;
  *pins_.user = last && bad ? 1 : 0;
  *pins_.valid = 1;
  wire_free_ += beat_time(bytes, last);
  given_ = last ? 0 : given_ + bytes;
  if (last) waiting_.pop_front();
}

void MacReceiver::lose_frames() {
  waiting_.clear();
  given_ = 0;
}

}  // namespace mrc::sim
