#include "sim/job/run/transfer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "sim/kernel/random.hpp"

namespace mrc::sim {

Transfer::Transfer(const Pipe& pipe, Identity identity, ChannelReceiver* receiver,
                   ChannelSender* sender, Complain complain)
    : pipe_{pipe},
      identity_{identity},
      receiver_{receiver},
      sender_{sender},
      complain_{std::move(complain)} {}

// A round's first slices go out without waiting for the last of the round before, which would
// leave the link idle for a trip.
void Transfer::advance() {
  while (try_to_keep() || try_to_send()) {
  }
}

void Transfer::on_sent(Time taken) {
  --under_way_;
  backlog_ += static_cast<double>(taken);
}

bool Transfer::try_to_keep() {
  if (all_received() || !pipe_.keeps(received_) || !receiver_->front()) return false;
  take();
  release();
  return true;
}

bool Transfer::try_to_send() {
  if (all_posted() || !sender_->has_room()) return false;
  const Slice slice = pipe_.sent(sent_);
  if (pipe_.starts(sent_)) {
    fill_payload(sender_->next(slice.bytes), payload(slice, pipe_.place, 1));
  } else if (receiver_->front() && !pipe_.keeps(received_)) {
    std::ranges::copy(take(), sender_->next(slice.bytes).begin());
    release();
  } else {
    return false;
  }
  sender_->post(slice.bytes, identity_.label, *this);
  ++under_way_;
  pipe_.advance(sent_);
  return true;
}

Payload Transfer::payload(const Slice& slice, uint32_t first, uint32_t terms) const {
  return {.key = RandomStream{identity_.key, {pipe_.id, slice.chunk}}.next(),
          .offset = slice.offset,
          .weight = weight_of(first, terms, pipe_.places)};
}

std::span<const std::byte> Transfer::take() {
  Slice slice = pipe_.received(received_);
  const auto [label, length] = receiver_->front().value();
  if (label != identity_.label || length != slice.bytes) {
    complain_(fmt::format("a slice from rank {} has label {} and {} bytes, not {} and {}",
                          *pipe_.from, label, length, identity_.label, slice.bytes));
  }
  const std::span<std::byte> bytes = receiver_->front_slot().first(slice.bytes);
  check(bytes, slice, "what came from");
  if (pipe_.sums && slice.terms < pipe_.places) {
    add_payload(bytes, payload(slice, pipe_.place, 1));
    if (++slice.terms == pipe_.places) check(bytes, slice, "the total with");
  }
  return bytes;
}

void Transfer::check(std::span<const std::byte> bytes, const Slice& slice,
                     std::string_view what) const {
  if (const auto wrong = find_wrong_number(bytes, payload(slice, slice.chunk, slice.terms))) {
    complain_(fmt::format("{} rank {} is wrong at byte {} of chunk {}", what, *pipe_.from,
                          slice.offset + *wrong, slice.chunk));
  }
}

void Transfer::release() {
  receiver_->pop();
  pipe_.advance(received_);
}

}  // namespace mrc::sim
