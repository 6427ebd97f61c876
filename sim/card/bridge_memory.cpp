#include "sim/card/bridge_memory.hpp"

#include <bit>
#include <cstring>

namespace mrc::sim {
namespace {

constexpr uint8_t kIncrementing = 1, kBufferable = 1, kSlaveError = 2;

}  // namespace

template <typename Offer>
std::optional<Offer> BridgeMemory::handshake(std::optional<Offer> offer, bool ready,
                                             std::optional<Offer>& refused) {
  if (refused && offer != refused) state_->violations.record("DMA changed what it had on offer");
  refused = ready ? std::nullopt : offer;
  return ready ? offer : std::nullopt;
}

std::optional<BridgeMemory::Burst> BridgeMemory::sample_address(const CardAddressPins& pins,
                                                                std::optional<Burst>& refused) {
  std::optional<Burst> offer;
  if (*pins.valid != 0) {
    offer = {.address = *pins.address, .beats = *pins.length + 1U, .id = *pins.id};
    const uint64_t offset = offer->address % HostMemory::kPageBytes;
    if (1U << *pins.size != kCardBeatBytes || *pins.burst != kIncrementing || *pins.lock != 0 ||
        (*pins.cache & kBufferable) != 0 || offset % kCardBeatBytes != 0 ||
        offset + offer->beats * kCardBeatBytes > HostMemory::kPageBytes) {
      state_->violations.record("a burst was not plain, or crossed 4 KiB");
    }
  }
  return handshake(offer, *pins.ready != 0, refused);
}

void BridgeMemory::sample(Time now) {
  if (const auto read = sample_address(pins_.ar, refused_read_)) begin_read(*read, now);
  if (const auto write = sample_address(pins_.aw, refused_write_)) writes_.push_back(*write);

  std::optional<Beat> offer;
  if (*pins_.wvalid != 0) {
    offer = {.data = {}, .strobes = *pins_.wstrb, .last = *pins_.wlast != 0};
    std::memcpy(offer->data.data(), pins_.wdata, kCardBeatBytes);
  }
  if (const auto beat = handshake(offer, *pins_.wready != 0, refused_beat_)) {
    beats_.push_back(*beat);
  }
  while (!writes_.empty() && beats_.size() >= writes_.front().beats) post_write(now);

  data_held_ = *pins_.rvalid != 0 && *pins_.rready == 0;
  if (*pins_.rvalid != 0 && !data_held_ && *pins_.rlast != 0) --reads_outstanding_;
  answer_held_ = *pins_.bvalid != 0 && *pins_.bready == 0;
  if (*pins_.bvalid != 0 && !answer_held_) answers_.pop_front();
}

void BridgeMemory::begin_read(const Burst& burst, Time now) {
  std::vector<uint8_t> data(burst.beats * kCardBeatBytes);
  const bool okay = memory_->read(burst.address, data);
  const PcieLink::ReadData arrives = state_->link.read(now, burst.address, data.size());
  reads_.at(burst.id).push_back({.data = std::move(data), .okay = okay, .arrives = arrives});
  most_reads_outstanding = std::max(most_reads_outstanding, ++reads_outstanding_);
  ++bursts;
}

void BridgeMemory::post_write(Time now) {
  const Burst burst = writes_.front();
  writes_.pop_front();
  uint64_t bytes = 0;
  for (size_t i = 0; i < burst.beats; ++i) bytes += std::popcount(beats_[i].strobes);
  const uint64_t start = burst.address + std::countr_zero(beats_.front().strobes);
  const auto [sent, lands] = state_->link.write(now, start, bytes);
  for (size_t i = 0; i < burst.beats; ++i) {
    if (beats_.front().last != (i + 1 == burst.beats)) {
      state_->violations.record("a write's data did not match its length");
    }
    posted_.push_back({burst.address + i * kCardBeatBytes, beats_.front(), lands});
    beats_.pop_front();
  }
  answers_.push_back({burst.id, sent});
  ++bursts;
}

void BridgeMemory::drive(Time now) {
  for (; !posted_.empty() && posted_.front().lands <= now; posted_.pop_front()) {
    const PostedBeat& write = posted_.front();
    memory_->write(write.address, write.beat.data, write.beat.strobes);
  }
  *pins_.ar.ready = state_->stalls() ? 0 : 1;
  *pins_.aw.ready = state_->stalls() ? 0 : 1;
  *pins_.wready = now < state_->link.next_write() || state_->stalls() ? 0 : 1;
  if (!answer_held_) {
    *pins_.bvalid = answers_.empty() || now < answers_.front().due || state_->stalls() ? 0 : 1;
    *pins_.bid = answers_.empty() ? 0 : answers_.front().id;
    *pins_.bresp = 0;
  }
  if (!data_held_) drive_read_data(now);
}

void BridgeMemory::drive_read_data(Time now) {
  *pins_.rvalid = 0;
  if (reads_outstanding_ == 0 || withhold_read_data || state_->writing_register ||
      state_->stalls()) {
    return;
  }
  const size_t first_id = state_->random();
  for (size_t turn = 0; turn < reads_.size(); ++turn) {
    const size_t id = (first_id + turn) % reads_.size();
    if (reads_[id].empty()) continue;
    Read& read = reads_[id].front();
    const auto [first, last] = read.arrives;
    const auto through = static_cast<Time>(read.given + kCardBeatBytes);
    if (now < first + (last - first) * through / std::ssize(read.data)) continue;

    std::memcpy(pins_.rdata, &read.data[read.given], kCardBeatBytes);
    read.given += kCardBeatBytes;
    *pins_.rid = static_cast<uint8_t>(id);
    *pins_.rresp = read.okay ? 0 : kSlaveError;
    *pins_.rlast = read.given == read.data.size() ? 1 : 0;
    *pins_.rvalid = 1;
    if (*pins_.rlast != 0) reads_[id].pop_front();
    return;
  }
}

void BridgeMemory::reset() {
  refused_read_ = refused_write_ = std::nullopt;
  refused_beat_.reset();
  for (auto& reads : reads_) reads.clear();
  reads_outstanding_ = 0;
  writes_.clear();
  beats_.clear();
  answers_.clear();
  data_held_ = answer_held_ = false;
}

}  // namespace mrc::sim
