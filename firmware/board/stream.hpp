#pragma once

#include <stdint.h>

#include "firmware/platform/hardware.hpp"
#include "mrc/layout/instrument.hpp"

namespace mrc::firmware {

/// Keeps one QP busy with no help from the PC. The send ring's contents never change, so refilling
/// it is only a doorbell.
class Stream {
 public:
  constexpr Stream(Hardware& nic, Hardware& ports) : nic_{nic}, ports_{ports} {}

  void start(const layout::instrument::StreamQueues& queues);
  void stop() { report_.running = 0; }
  [[nodiscard]] bool running() const { return report_.running != 0; }

  /// Takes at most a lap of sends, and one receive. While it runs, call it as often as possible.
  void poll();
  /// While it runs, call it every few seconds, since the time and the count of errors wrap.
  const layout::instrument::StreamReport& report();

 private:
  /// Returns how many requests have completed.
  uint32_t refill(layout::instrument::Refill& queue);
  void advance(layout::instrument::Progress& progress, uint64_t& start, uint64_t bytes);
  void read_clock();

  Hardware& nic_;
  Hardware& ports_;
  layout::instrument::StreamQueues queues_{};
  layout::instrument::StreamReport report_{};
  uint64_t send_start_ = 0;
  uint64_t receive_start_ = 0;
  uint32_t time_ = 0;  // As last read.
};

}  // namespace mrc::firmware
