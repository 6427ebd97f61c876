#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <vector>

#include "sim/board/board_model.hpp"
#include "sim/board/phy_model.hpp"
#include "sim/board/uart_line.hpp"

namespace mrc::sim {

/// A board with its two oscillators, its PHYs' management and a PC's UART, but with no cables.
struct ClockedBoard {
  static constexpr uint64_t kFsPerNs = 1'000'000;
  static constexpr std::chrono::nanoseconds kResetTime{2000};

  struct Clock {
    uint64_t step_fs;
    uint64_t next_fs;
  };

  /// It starts in reset. Boards 0 and 1 differ in their clocks, PHY addresses and random bits.
  ClockedBoard(uint32_t ports, uint32_t number);

  /// Call it once it has run for kResetTime.
  void end_power_up();
  // Each runs its clock's next step.
  void step_core();
  void step_transmit();

  std::unique_ptr<BoardModel> model;
  UartLine uart;
  Clock core;      // By cycles.
  Clock transmit;  // By edges.
  std::vector<MdioPhy> phys;
};

}  // namespace mrc::sim
