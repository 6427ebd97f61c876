#include "sim/nic/rtl/ethernet_port.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

namespace mrc::sim {

EthernetPort::EthernetPort(uint32_t index, const EthernetPins& pins, const Clock& clock,
                           uint32_t mbps, Cables& cables, Violations& violations)
    : index_{index},
      pins_{pins},
      clock_{clock},
      mbps_{mbps},
      cables_{&cables},
      violations_{&violations} {}

void EthernetPort::take_beat(Time now) {
  if (*pins_.tx.valid == 0) {
    violations_->record(fmt::format("port {}: the NIC paused in the middle of a frame", index_));
    return;
  }
  if (leaving_.empty()) {
    first_bit_ = std::max(now, wire_free_);
    leaving_mbps_ = cables_->mbps(index_, first_bit_);
  }
  const ByteMask keep = pins_.tx.keep.get();
  const size_t bytes = keep.count();
  const bool last = *pins_.tx.last != 0;
  if (keep != ByteMask::low(bytes) || bytes == 0 || (!last && bytes != pins_.bus_bytes)) {
    violations_->record(fmt::format("port {}: tkeep 0x{:016x}{:016x} leaves a hole in a frame",
                                    index_, keep.parts[1], keep.parts[0]));
  }
  leaving_.insert(leaving_.end(), pins_.tx.data, pins_.tx.data + bytes);

  const Time lead = clock_.edge(kLeadCycles);
  const Time end = first_bit_ + wire_time(leaving_.size(), leaving_mbps_);
  if (!last) {
    take_from_ = end - wire_time(0, leaving_mbps_) - lead;
    return;
  }
  wire_free_ = std::max(end, now + 1);
  take_from_ = wire_free_ - lead;
  Frame frame{.bytes = leaving_};
  leaving_.clear();
  cables_->sent(index_, std::move(frame), now, wire_free_);
}

void EthernetPort::receive(Arrival arrival) {
  if (arrival.frame.bytes.empty()) return;  // A stream has no way to carry it.
  const auto place = std::ranges::upper_bound(waiting_, arrival.last_bit, {}, &Arrival::last_bit);
  waiting_.insert(place, std::move(arrival));
  if (fed_bytes_ == 0) plan_feed();
}

Time EthernetPort::paced(const Arrival& arrival) const {
  if (!last_arrival_) return arrival.last_bit;
  return std::max(arrival.last_bit, *last_arrival_ + wire_time(arrival.frame.bytes.size(), mbps_));
}

// Beats come on consecutive cycles, timed so that the last meets the frame's last bit.
void EthernetPort::plan_feed() {
  feed_from_ = kNoCycle;
  if (waiting_.empty()) return;
  const Arrival& next = waiting_.front();
  const auto later_beats = static_cast<Cycle>((next.frame.bytes.size() - 1) / pins_.bus_bytes);
  feed_from_ = clock_.cycle_at(paced(next)) - later_beats;
}

void EthernetPort::feed(Cycle cycle, Time now) {
  *pins_.rx.valid = cycle >= feed_from_;
  if (cycle < feed_from_) return;
  if (fed_bytes_ == 0) {
    entering_ = std::move(waiting_.front());
    waiting_.pop_front();
    entering_.last_bit = paced(entering_);
    last_arrival_ = entering_.last_bit;
    cables_->receiving(index_, entering_, now);
  }
  const std::vector<uint8_t>& frame = entering_.frame.bytes;
  const size_t bytes = std::min(pins_.bus_bytes, frame.size() - fed_bytes_);
  std::memcpy(pins_.rx.data, &frame[fed_bytes_], bytes);
  fed_bytes_ += bytes;
  const bool last = fed_bytes_ == frame.size();
  pins_.rx.keep.set(ByteMask::low(bytes));
  *pins_.rx.last = last;
  *pins_.rx_bad_fcs = last && entering_.bad_fcs;
  if (last) {
    fed_bytes_ = 0;
    plan_feed();
  }
}

}  // namespace mrc::sim
