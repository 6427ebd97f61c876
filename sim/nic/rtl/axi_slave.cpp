#include "sim/nic/rtl/axi_slave.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "sim/nic/rtl/pcie_bridge.hpp"

namespace mrc::sim {
namespace {

constexpr uint8_t kOkay = 0;
constexpr uint8_t kSlaveError = 2;
/// Of one master, in a bridge.
constexpr size_t kWaitingReads = 2;

}  // namespace

AxiSlave::AxiSlave(std::string name, const AxiPins& pins, HostMemory& memory,
                   Violations& violations, const Settings& settings)
    : name_{std::move(name)},
      pins_{pins},
      memory_{&memory},
      violations_{&violations},
      settings_{settings} {}

void AxiSlave::drive_channels(Cycle now) {
  unsigned stalled = settings_.stalls.at(now);
  if (settings_.bridge != nullptr) {
    if (!settings_.bridge->takes_writes(now)) stalled |= Stalls::kW;
    if (reads_.size() - sent_reads_ >= kWaitingReads) stalled |= Stalls::kAr;
  }
  *pins_.ar.ready = (stalled & Stalls::kAr) == 0;
  *pins_.aw.ready = (stalled & Stalls::kAw) == 0;
  *pins_.wready = (stalled & Stalls::kW) == 0;
  if (!read_held_) drive_read_data(now, (stalled & Stalls::kR) != 0);

  land_writes(now);
  response_held_ = response_held_ || (!responses_.empty() && responses_.front().due <= now &&
                                      (stalled & Stalls::kB) == 0);
  *pins_.bvalid = response_held_;
  if (response_held_) *pins_.bresp = responses_.front().code;
  settled_ = quiet() && !settings_.stalls.enabled() && settings_.bridge == nullptr;
}

bool AxiSlave::send_read(Cycle now) {
  if (sent_reads_ == reads_.size()) return false;
  Burst& burst = reads_[sent_reads_++];
  const auto data = settings_.bridge->book_read(now, burst.address, burst.beats * pins_.bus_bytes);
  burst.due = data.first;
  burst.last_due = data.last;
  burst.all_beats = burst.beats;
  return true;
}

bool AxiSlave::has_read_data(Cycle now) const {
  if (reads_.empty() || reads_.front().due > now) return false;
  if (settings_.bridge == nullptr) return true;
  const Burst& burst = reads_.front();
  const auto to_come = static_cast<Cycle>(burst.beats - 1);
  const Cycle arrival =
      burst.last_due - (burst.last_due - burst.due) * to_come /
                           std::max<Cycle>(static_cast<Cycle>(burst.all_beats) - 1, 1);
  return arrival <= now && !settings_.bridge->holds_read_data(arrival);
}

void AxiSlave::drive_read_data(Cycle now, bool stalled) {
  read_held_ = !stalled && has_read_data(now);
  *pins_.rvalid = read_held_;
  if (!read_held_) return;
  const Burst& burst = reads_.front();
  if (fetched_taken_ == fetched_.size()) fetch(burst);
  std::memcpy(pins_.rdata, &fetched_[fetched_taken_], pins_.bus_bytes);
  fetched_taken_ += pins_.bus_bytes;
  *pins_.rresp = fetched_okay_ ? kOkay : kSlaveError;
  *pins_.rlast = burst.beats == 1;
}

// The whole burst at once, unless some of its words are to fail.
void AxiSlave::fetch(const Burst& burst) {
  const size_t bytes = burst.beats * pins_.bus_bytes;
  fetched_.resize(memory_->fails(burst.address, bytes) ? pins_.bus_bytes : bytes);
  fetched_taken_ = 0;
  fetched_okay_ = memory_->read(burst.address, fetched_);
  for (const DmaObserver& observer : observers_) {
    observer({name_, false, burst.address, fetched_.size(), fetched_okay_, std::nullopt,
              static_cast<uint32_t>(fetched_.size() / pins_.bus_bytes)});
  }
}

void AxiSlave::land_writes(Cycle now) {
  for (; whole_writes_ > 0 && writes_.front().due <= now; writes_.pop(), --whole_writes_) {
    const Burst& burst = writes_.front();
    bool okay = true;
    for (size_t index = 0; index < burst.beats; ++index) {
      okay &= write_word(burst.address + index * pins_.bus_bytes, beats_[index]);
    }
    okay &= memory_->end_burst();
    if (!observers_.empty()) report_write(burst, okay);
    for (size_t index = 0; index < burst.beats; ++index) beats_.pop();
    whole_beats_ -= burst.beats;
    if (settings_.bridge == nullptr) responses_.push({okay ? kOkay : kSlaveError, now});
    landed_ = true;
  }
}

bool AxiSlave::write_word(uint64_t address, const Beat& beat) {
  static_assert(ByteMask::kPartBytes == HostMemory::kMaxWriteBytes);
  const size_t bytes = std::min(pins_.bus_bytes, ByteMask::kPartBytes);
  bool okay = true;
  for (size_t start = 0; start < pins_.bus_bytes; start += bytes) {
    okay &= memory_->write(address + start, {&beat.data[start], bytes},
                           beat.strobes.parts[start / ByteMask::kPartBytes]);
  }
  return okay;
}

void AxiSlave::report_write(const Burst& burst, bool okay) {
  const size_t skipped = beats_.front().strobes.first() % kMaxBusBytes;
  DmaBurst seen{.bus = name_, .is_write = true, .address = burst.address + skipped, .okay = okay};
  seen.beats = static_cast<uint32_t>(burst.beats);
  for (size_t index = 0; index < burst.beats; ++index) {
    seen.bytes += beats_[index].strobes.count();
  }
  std::array<uint32_t, layout::Completion::kWords> words{};
  const auto bytes = std::as_writable_bytes(std::span{words});
  if (settings_.writes_completions && seen.bytes == bytes.size()) {
    for (size_t index = 0; index < bytes.size(); ++index) {
      const size_t place = skipped + index;
      bytes[index] = std::byte{beats_[place / pins_.bus_bytes].data[place % pins_.bus_bytes]};
    }
    seen.completion = layout::Completion::unpack(words.data());
  }
  for (const DmaObserver& observer : observers_) observer(seen);
}

void AxiSlave::sample_channels(Cycle now) {
  settled_ = false;
  if (read_held_ && *pins_.rready != 0) {
    read_held_ = false;
    Burst& burst = reads_.front();
    burst.address += pins_.bus_bytes;
    if (--burst.beats == 0) {
      reads_.pop();
      if (settings_.bridge != nullptr) --sent_reads_;
    }
  }
  if (response_held_ && *pins_.bready != 0) {
    response_held_ = false;
    responses_.pop();
  }
  const Cycle read_due = settings_.bridge != nullptr ? kNoCycle : now + settings_.read_latency;
  sample_address(pins_.ar, "AR", read_due, ar_offer_, reads_);
  sample_address(pins_.aw, "AW", kNoCycle, aw_offer_, writes_);
  sample_write_data();
  pair_writes_with_data(now);
}

template <typename Payload>
bool AxiSlave::handshake(std::string_view channel, const Payload* offered, bool ready,
                         Offer<Payload>& offer) {
  if (offer.waiting && (offered == nullptr || *offered != offer.payload)) {
    violate(fmt::format("{} changed before it was taken", channel));
  }
  offer.waiting = offered != nullptr && !ready;
  if (offer.waiting) offer.payload = *offered;
  return offered != nullptr && ready;
}

void AxiSlave::sample_address(const AxiAddressPins& pins, std::string_view channel, Cycle due,
                              Offer<Burst>& offer, RingQueue<Burst>& accepted) {
  if (*pins.valid == 0 && !offer.waiting) return;
  Burst burst{.address = pins.addr.get(), .beats = *pins.len + size_t{1}};
  if (!handshake(channel, *pins.valid != 0 ? &burst : nullptr, *pins.ready != 0, offer)) return;

  // AXI lets a burst start inside a word; the whole word is transferred all the same.
  burst.address -= burst.address % pins_.bus_bytes;
  burst.due = due;
  const uint64_t end = burst.address % HostMemory::kPageBytes + burst.beats * pins_.bus_bytes;
  if (end > HostMemory::kPageBytes) {
    violate(fmt::format("{} burst of {} beats at {:#x} crosses 4 KiB", channel, burst.beats,
                        burst.address));
  }
  accepted.push(burst);
}

void AxiSlave::sample_write_data() {
  if (*pins_.wvalid == 0 && !w_offer_.waiting) return;
  Beat beat{.strobes = pins_.wstrb.get(), .last = *pins_.wlast != 0};
  std::memcpy(beat.data.data(), pins_.wdata, pins_.bus_bytes);
  if (handshake("W", *pins_.wvalid != 0 ? &beat : nullptr, *pins_.wready != 0, w_offer_)) {
    beats_.push(beat);
  }
}

// Data may come before or after its address.
void AxiSlave::pair_writes_with_data(Cycle now) {
  for (; whole_writes_ < writes_.size(); ++whole_writes_) {
    Burst& burst = writes_[whole_writes_];
    if (beats_.size() - whole_beats_ < burst.beats) return;
    for (size_t beat = 1; beat <= burst.beats; ++beat) {
      if (beats_[whole_beats_++].last != (beat == burst.beats)) {
        violate(fmt::format("wlast is wrong on beat {} of {} at {:#x}", beat, burst.beats,
                            burst.address));
      }
    }
    burst.due = now + settings_.write_latency;
    if (settings_.bridge != nullptr) post_write(burst, now);
  }
}

// Its beats are the last of the whole ones. Only the bytes with a strobe cross the link.
void AxiSlave::post_write(Burst& burst, Cycle now) {
  const size_t first = whole_beats_ - burst.beats;
  uint64_t bytes = 0;
  for (size_t beat = first; beat < whole_beats_; ++beat) bytes += beats_[beat].strobes.count();
  const size_t skipped = beats_[first].strobes.first() % kMaxBusBytes;
  const auto write = settings_.bridge->book_write(now, burst.address + skipped, bytes);
  burst.due = write.landed;
  responses_.push({kOkay, write.sent});
}

void AxiSlave::violate(std::string_view what) {
  violations_->record(fmt::format("{}: {}", name_, what));
}

}  // namespace mrc::sim
