#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <functional>
#include <utility>

#include "sim/kernel/time.hpp"

namespace mrc::sim {

/// A model at some of a design's pins, on one of its clocks.
class Clocked {
 public:
  virtual ~Clocked() = default;
  /// Just before a rising edge: sees which handshakes it will complete.
  virtual void sample(Time now) = 0;
  /// Just after it: sets the design's inputs for the next cycle.
  virtual void drive(Time now) = 0;
};

/// Unrelated clocks for a design that acts only on rising edges, and whose outputs are registers.
class Clocks {
 public:
  struct Clock {
    uint8_t* pin;
    Clocked* model;
    uint64_t period_fs;
    uint64_t next_fs;
    bool running = true;
  };

  explicit Clocks(std::function<void()> evaluate) : evaluate_{std::move(evaluate)} {}

  /// The reference lasts. At least one clock must be left running.
  Clock& add(uint8_t* pin, Clocked& model, double megahertz) {
    const auto period_fs = static_cast<uint64_t>(1e9 / megahertz);
    *pin = 0;
    model.drive(now());
    return clocks_.emplace_back(pin, &model, period_fs, now_fs_ + period_fs / (clocks_.size() + 1));
  }

  [[nodiscard]] Time now() const { return static_cast<Time>(now_fs_ / kFsPerPs); }

  /// Runs the next edge.
  void step() {
    Clock& clock = *std::ranges::min_element(clocks_, {}, &Clock::next_fs);
    now_fs_ = clock.next_fs;
    clock.next_fs += clock.running ? clock.period_fs : kStoppedPeriods * clock.period_fs;
    if (!clock.running) return;

    // A falling edge needs no evaluation of its own if another clock's comes first.
    if (std::exchange(latest_, &clock) == &clock) evaluate_();
    clock.model->sample(now());
    *clock.pin = 1;
    evaluate_();
    *clock.pin = 0;
    clock.model->drive(now());
  }

  void run_for(Time time) {
    for (const Time end = now() + time; now() < end;) step();
  }

 private:
  static constexpr uint64_t kFsPerPs = 1000;
  static constexpr uint64_t kStoppedPeriods = 16;  // Between looks at a stopped clock.

  std::function<void()> evaluate_;
  std::deque<Clock> clocks_;
  const Clock* latest_ = nullptr;
  uint64_t now_fs_ = 0;
};

}  // namespace mrc::sim
