#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "sim/board/cable.hpp"
#include "sim/board/clocked_board.hpp"
#include "sim/network/tap/tap_interface.hpp"

namespace mrc::sim {

/// One whole board design, each port cabled to a TAP interface. It stands for a switch's port too:
/// the board runs a thousand times slower than the network, and so frames queue here.
class TapBoard {
 public:
  explicit TapBoard(std::vector<TapInterface> taps);

  /// Takes the frames that have come, and then runs.
  void run_for(std::chrono::nanoseconds time);
  /// Nothing has happened for so long that the board need not run at full speed.
  [[nodiscard]] bool quiet() const { return time_fs_ > busy_until_fs_; }

  UartLine& uart() { return board_.uart; }
  [[nodiscard]] std::span<const TapInterface> taps() const { return taps_; }

 private:
  using Frames = std::deque<std::vector<uint8_t>>;

  struct Port {
    explicit Port(const PortPins& pins);
    Port(const Port&) = delete;
    Port& operator=(const Port&) = delete;

    // The pins of a far end that sends nothing of its own, and runs on the board's clock.
    uint8_t low = 0;
    uint8_t ignored = 0;
    Cable outward;
    Cable inward;
    Frames to_one;
    Frames to_group;
    uint64_t wire_free_fs = 0;
    uint64_t next_group_fs = 0;
  };

  void read(uint32_t number);
  void feed(Port& port);
  void step();
  void stay_busy(std::chrono::nanoseconds time);

  InterfaceWatch interfaces_;
  std::vector<TapInterface> taps_;
  ClockedBoard board_;
  std::deque<Port> ports_;
  uint64_t time_fs_ = 0;
  uint64_t busy_until_fs_ = 0;
};

}  // namespace mrc::sim
