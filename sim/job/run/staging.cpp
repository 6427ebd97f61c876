#include "sim/job/run/staging.hpp"

#include <algorithm>

namespace mrc::sim {

ChannelSender::ChannelSender(const Job& job, uint32_t channel, LazyMemory& memory, RankHost& host)
    : channel_{channel},
      host_{&host},
      memory_{memory.bytes().subspan(job.channels[channel].send_offset)},
      slice_bytes_{job.settings.pipelining.slice_bytes},
      credits_{job.channels[channel].slots},
      posted_(job.channels[channel].send_slots()) {
  for (auto slot = static_cast<uint32_t>(posted_.size()); slot != 0; --slot) {
    free_slots_.push_back(slot - 1);
  }
}

std::span<std::byte> ChannelSender::next(uint32_t bytes) const {
  return memory_.subspan(uint64_t{free_slots_.back()} * slice_bytes_, bytes);
}

void ChannelSender::post(uint32_t bytes, uint32_t label, Transfer& transfer) {
  const OutgoingSlice slice{channel_, slices_posted_++, free_slots_.back(), label, next(bytes)};
  free_slots_.pop_back();
  --credits_;
  posted_[slice.send_slot] = {&transfer, host_->now()};
  bytes_posted_ += bytes;
  host_->send(slice);
}

ChannelSender::Posted ChannelSender::on_sent(uint32_t send_slot) {
  free_slots_.push_back(send_slot);
  return posted_.at(send_slot);
}

ChannelReceiver::ChannelReceiver(const Job& job, uint32_t channel, LazyMemory& memory,
                                 RankHost& host)
    : index_{channel},
      channel_{&job.channels[channel]},
      host_{&host},
      memory_{&memory},
      slice_bytes_{job.settings.pipelining.slice_bytes},
      arrivals_(channel_->slots) {}

uint64_t ChannelReceiver::offset_of(uint64_t number) const {
  return channel_->receive_offset + number % arrivals_.size() * slice_bytes_;
}

std::span<std::byte> ChannelReceiver::slot(uint64_t number) const {
  return memory_->bytes().subspan(offset_of(number), slice_bytes_);
}

bool ChannelReceiver::on_arrived(uint64_t number, Arrival arrival) {
  if (number - consumed_ >= arrivals_.size()) return false;
  arrivals_[number % arrivals_.size()] = arrival;
  return true;
}

void ChannelReceiver::pop() {
  std::optional<Arrival>& arrival = arrivals_[consumed_ % arrivals_.size()];
  // So the simulator holds only the slices that are under way, and not the whole buffer.
  memory_->clear(offset_of(consumed_), std::min(arrival.value().bytes, slice_bytes_));
  arrival.reset();
  const uint32_t batch = channel_->credit_batch();
  if (++consumed_ % batch == 0) host_->return_credits(index_, batch);
}

}  // namespace mrc::sim
