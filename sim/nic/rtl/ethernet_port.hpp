#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "sim/kernel/clock.hpp"
#include "sim/kernel/violations.hpp"
#include "sim/nic/cables.hpp"
#include "sim/nic/rtl/pins.hpp"

namespace mrc::sim {

/// The MAC beside one lane. It holds both directions to the line rate, in picoseconds.
class EthernetPort {
 public:
  EthernetPort(uint32_t index, const EthernetPins& pins, const Clock& clock, uint32_t mbps,
               Cables& cables, Violations& violations);

  /// Queues a frame. It comes later than `last_bit` if the wire is still busy with another.
  void receive(Arrival arrival);

  void drive(Cycle cycle, Time now) {
    *pins_.tx_ready = now >= take_from_;
    if (cycle >= feed_from_ || *pins_.rx.valid != 0) feed(cycle, now);
  }
  void sample(Time now) {
    if (*pins_.tx_ready != 0 && (*pins_.tx.valid != 0 || !leaving_.empty())) take_beat(now);
  }

  /// The first cycle on which it has a beat for the NIC.
  [[nodiscard]] Cycle next_cycle() const { return feed_from_; }

 private:
  /// The MAC takes a beat this many cycles before the wire needs it. That small FIFO is what lets
  /// frames follow each other with no wait for a clock edge.
  static constexpr Cycle kLeadCycles = 3;

  void take_beat(Time now);
  void feed(Cycle cycle, Time now);
  void plan_feed();
  [[nodiscard]] Time paced(const Arrival& arrival) const;

  uint32_t index_;
  EthernetPins pins_;
  Clock clock_;
  uint32_t mbps_;
  Cables* cables_;
  Violations* violations_;

  std::vector<uint8_t> leaving_;
  uint32_t leaving_mbps_ = 0;
  Time first_bit_ = 0;
  Time wire_free_ = 0;
  Time take_from_ = 0;

  std::deque<Arrival> waiting_;  // In order of arrival.
  Arrival entering_;
  size_t fed_bytes_ = 0;
  std::optional<Time> last_arrival_;
  Cycle feed_from_ = kNoCycle;
};

}  // namespace mrc::sim
