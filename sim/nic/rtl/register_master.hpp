#pragma once

#include <cstdint>
#include <string>

#include "sim/kernel/clock.hpp"
#include "sim/kernel/ring_queue.hpp"
#include "sim/kernel/violations.hpp"
#include "sim/nic/rtl/pins.hpp"
#include "sim/nic/rtl/stalls.hpp"

namespace mrc::sim {

/// An AXI4-Lite master with PCIe's ordering: writes are posted, up to one a cycle, and a read
/// waits for every write before it.
class RegisterMaster {
 public:
  RegisterMaster(std::string name, const AxiLitePins& pins, Violations& violations,
                 const Stalls& stalls);

  /// The access reaches the NIC no earlier than the cycle `due`.
  void write(uint32_t offset, uint32_t value, Cycle due) {
    queue_.push({offset, value, due, true});
  }
  /// The value is in last_read() once the master is quiet().
  void read(uint32_t offset, Cycle due) { queue_.push({offset, 0, due, false}); }
  [[nodiscard]] uint32_t last_read() const { return last_read_; }
  [[nodiscard]] bool last_read_refused() const { return last_read_refused_; }
  [[nodiscard]] uint64_t reads_answered() const { return reads_answered_; }

  void drive(Cycle now);
  void sample();

  [[nodiscard]] bool quiet() const { return queue_.empty() && unanswered_.empty(); }
  /// The first cycle that needs a clock edge: in the past while an access is on the bus.
  [[nodiscard]] Cycle next_cycle() const {
    if (!unanswered_.empty()) return 0;
    return queue_.empty() ? kNoCycle : queue_.front().due;
  }
  /// When the oldest access was due, if it is a write. Otherwise kNoCycle.
  [[nodiscard]] Cycle oldest_write() const {
    const RingQueue<Access>& accesses = unanswered_.empty() ? queue_ : unanswered_;
    return !accesses.empty() && accesses.front().is_write ? accesses.front().due : kNoCycle;
  }

 private:
  struct Access {
    uint32_t offset = 0;
    uint32_t value = 0;
    Cycle due = 0;
    bool is_write = false;
  };
  enum class Phase : std::uint8_t { kWaiting, kOffered, kTaken };

  [[nodiscard]] bool may_start(const Access& access, Cycle now) const;
  void take_response(uint8_t response, bool is_write);

  std::string name_;
  AxiLitePins pins_;
  Violations* violations_;
  Stalls stalls_;

  RingQueue<Access> queue_;
  RingQueue<Access> unanswered_;
  Phase address_ = Phase::kWaiting;  // Of the access at the front of `queue_`.
  Phase data_ = Phase::kWaiting;
  uint32_t last_read_ = 0;
  bool last_read_refused_ = false;
  uint64_t reads_answered_ = 0;
};

}  // namespace mrc::sim
