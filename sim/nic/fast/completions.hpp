#pragma once

#include <array>
#include <cstdint>

#include "mrc/layout/rings.hpp"
#include "sim/kernel/ring_queue.hpp"
#include "sim/nic/fast/parts/tables.hpp"

namespace mrc::sim::fast {

struct Core;

/// All that the NIC writes to rings in host memory: completions, and the two kinds of event.
class Completions {
 public:
  enum Ring : uint8_t { kCompletionEvents, kAsyncEvents };

  explicit Completions(Core& core);

  void post(uint32_t number, layout::Completion completion, Time delay);
  /// Timer kRingWrite. True if a completion has reached memory.
  bool land();
  /// For a fence.
  [[nodiscard]] uint64_t writes_begun() const { return writes_ended_ + writes_.size(); }
  [[nodiscard]] uint64_t writes_ended() const { return writes_ended_; }

  void configure(uint32_t number, uint32_t address, uint32_t value);
  void restart(uint32_t number);
  void set_consumer(uint32_t number, uint32_t consumer);
  void arm(uint32_t number, layout::CqArm arm);

  /// After a write of the register that opens and closes the event rings.
  void on_event_rings_changed();
  [[nodiscard]] bool events_open() const;
  void post_event(Ring ring, uint32_t word);
  void set_events_read(Ring ring, uint32_t count);
  [[nodiscard]] uint32_t events_read(Ring ring) const { return rings_[ring].read; }
  [[nodiscard]] bool has_unread(Ring ring) const {
    return rings_[ring].landed != rings_[ring].read;
  }

 private:
  struct Queue {
    Words<layout::kCqsAddr, layout::kCqsStride> settings;
    uint32_t posted = 0;
    uint32_t landed = 0;
    uint32_t consumer = 0;
    std::optional<uint32_t> after_solicited;  ///< One past the latest that landed.
    std::optional<layout::CqArm> armed;
    bool failed = false;
    bool fired = false;  ///< Its event waits for room.
  };
  struct EventRing {
    uint8_t posted = 0;
    uint8_t landed = 0;
    uint8_t read = 0;
  };
  struct Write {
    Time lands = 0;
    uint64_t address = 0;
    uint32_t target = 0;  ///< A CQ, or an event's ring.
    std::optional<layout::Completion> completion;
    uint32_t event = 0;
  };

  void begin(Write write, uint64_t bytes, Time delay);
  void land_completion(const Write& write);
  void fail(uint32_t number, layout::HardwareEventKind kind);
  void fire_if_due(uint32_t number);
  void post_fired();

  Core& core_;
  Table<Queue> queues_;
  std::array<EventRing, 2> rings_;
  RingQueue<uint32_t> fired_;
  RingQueue<Write> writes_;
  uint64_t writes_ended_ = 0;
};

}  // namespace mrc::sim::fast
