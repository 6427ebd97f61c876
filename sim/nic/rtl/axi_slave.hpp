#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/kernel/clock.hpp"
#include "sim/kernel/ring_queue.hpp"
#include "sim/kernel/violations.hpp"
#include "sim/nic/dma_burst.hpp"
#include "sim/nic/host_memory.hpp"
#include "sim/nic/rtl/pins.hpp"
#include "sim/nic/rtl/stalls.hpp"

namespace mrc::sim {

class PcieBridge;

/// Answers one AXI4 master from host memory, in order, and checks that the master keeps the bus's
/// rules. Unless it is behind a bridge, any number of bursts may be in flight.
///
/// Like every bus model it is called twice a cycle: drive() sets the NIC's inputs, and sample()
/// sees the handshakes once its outputs have settled, just before the rising edge.
class AxiSlave {
 public:
  struct Settings {
    Cycle read_latency = 0;   // From the address to the first data; the bus needs at least 1.
    Cycle write_latency = 0;  // From the last data to memory and the response; likewise.
    Stalls stalls;
    bool writes_completions = false;
    PcieBridge* bridge = nullptr;  // It then sets the times, in place of the two latencies.
  };

  AxiSlave(std::string name, const AxiPins& pins, HostMemory& memory, Violations& violations,
           const Settings& settings);

  void drive(Cycle now) {
    if (!settled_) drive_channels(now);
  }
  void sample(Cycle now) {
    if (!settled_ || (*pins_.ar.valid | *pins_.aw.valid | *pins_.wvalid) != 0) sample_channels(now);
  }

  void observe(DmaObserver observer) { observers_.push_back(std::move(observer)); }

  /// No burst is in progress.
  [[nodiscard]] bool quiet() const {
    return reads_.empty() && writes_.empty() && beats_.empty() && responses_.empty();
  }
  /// The master has had every answer, though posted writes may be on their way to memory.
  [[nodiscard]] bool answered() const {
    if (settings_.bridge == nullptr) return quiet();
    return reads_.empty() && responses_.empty() && writes_.size() == whole_writes_ &&
           beats_.size() == whole_beats_;
  }
  /// For the bridge: books the oldest read that waits for the link, if there is one.
  bool send_read(Cycle now);
  /// Whether a write has reached memory since the last call.
  bool take_landed() { return std::exchange(landed_, false); }

 private:
  struct Burst {
    uint64_t address = 0;
    size_t beats = 0;
    Cycle due = 0;
    // Behind a bridge, a read's words arrive evenly until `last_due`.
    Cycle last_due = 0;
    size_t all_beats = 0;
    bool operator==(const Burst&) const = default;
  };
  struct Beat {
    std::array<uint8_t, kMaxBusBytes> data{};
    ByteMask strobes;
    bool last = false;
    bool operator==(const Beat&) const = default;
  };
  struct Response {
    uint8_t code = 0;
    Cycle due = 0;
  };
  /// What a channel offered last cycle and was refused.
  template <typename Payload>
  struct Offer {
    bool waiting = false;
    Payload payload;
  };

  void drive_channels(Cycle now);
  void drive_read_data(Cycle now, bool stalled);
  [[nodiscard]] bool has_read_data(Cycle now) const;
  void fetch(const Burst& burst);
  void land_writes(Cycle now);
  bool write_word(uint64_t address, const Beat& beat);
  void report_write(const Burst& burst, bool okay);
  void sample_channels(Cycle now);
  void sample_address(const AxiAddressPins& pins, std::string_view channel, Cycle due,
                      Offer<Burst>& offer, RingQueue<Burst>& accepted);
  void sample_write_data();
  void pair_writes_with_data(Cycle now);
  template <typename Payload>
  bool handshake(std::string_view channel, const Payload* offered, bool ready,
                 Offer<Payload>& offer);
  void post_write(Burst& burst, Cycle now);
  void violate(std::string_view what);

  std::string name_;
  AxiPins pins_;
  HostMemory* memory_;
  Violations* violations_;
  Settings settings_;

  std::vector<DmaObserver> observers_;

  std::vector<uint8_t> fetched_;  // Of the burst being read.
  size_t fetched_taken_ = 0;
  bool fetched_okay_ = false;
  RingQueue<Burst> reads_;
  size_t sent_reads_ = 0;  // The oldest of `reads_`, which a bridge has booked.
  RingQueue<Burst> writes_;
  RingQueue<Beat> beats_;
  RingQueue<Response> responses_;
  size_t whole_writes_ = 0;  // The oldest of `writes_`, whose data has all come,
  size_t whole_beats_ = 0;   // and their share of `beats_`.
  Offer<Burst> ar_offer_, aw_offer_;
  Offer<Beat> w_offer_;
  bool read_held_ = false;
  bool response_held_ = false;
  bool landed_ = false;
  bool settled_ = false;  // The pins are at rest and need no driving.
};

}  // namespace mrc::sim
