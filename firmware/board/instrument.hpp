#pragma once

#include <stdint.h>

#include "firmware/board/phy.hpp"
#include "firmware/board/stream.hpp"
#include "firmware/platform/capacity.hpp"
#include "firmware/platform/hardware.hpp"

namespace mrc::firmware {

/// What only a board's firmware does: it tends the PHYs, runs a stream, and answers the PC.
class Instrument {
 public:
  Instrument(Hardware& nic, Hardware& ports, uint32_t port_count)
      : ports_{ports}, port_count_{port_count}, stream_{nic, ports} {}

  /// Its bit among the processor's interrupts, which follows the NIC's and the ports'.
  [[nodiscard]] uint32_t interrupt() const { return 2U << port_count_; }
  void service();
  /// Call it whether or not there is an interrupt.
  void poll() {
    if (stream_.running()) stream_.poll();
  }

 private:
  void execute(layout::instrument::Request request);
  void send_frames(const layout::instrument::TestFrames& frames);

  template <typename Record>
  Record take();
  template <typename Record>
  void give(const Record& record);

  Hardware& ports_;
  uint32_t port_count_;
  Stream stream_;
  Phy phys_[kMaxPorts];
};

}  // namespace mrc::firmware
