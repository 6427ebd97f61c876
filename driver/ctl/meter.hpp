#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

#include "driver/ctl/output.hpp"
#include "driver/ctl/stream.hpp"

namespace mrc::ctl {

/// Reads the figures of the stream that a board is running, whoever started it.
class Meter {
 public:
  struct Watching {
    std::chrono::nanoseconds interval = std::chrono::seconds{1};
    std::optional<std::chrono::nanoseconds> duration;
    std::function<void(const Table&)> show;
    std::function<bool()> interrupted = [] { return false; };
  };

  Meter(Instrument& instrument, Nic& nic) : instrument_{instrument}, nic_{nic} {}

  /// Leaves out the resends and bad frames so far.
  void zero();
  /// Shows a row at each interval, and between them leaves the UART idle. It ends with the bytes,
  /// the duration, the connection or an interrupt. It then shows the totals, and throws Error if a
  /// byte was wrong or the stream fell short.
  void watch(const StreamSettings& settings, const Watching& watching);
  /// Shows the totals so far, and throws Error if a byte was wrong or the connection has failed.
  void show_totals(const std::function<void(const Table&)>& show);

 private:
  struct Reading {
    layout::instrument::StreamReport report{};
    uint64_t resent = 0;
    uint64_t duplicates = 0;
    uint64_t bad_frames = 0;
    std::optional<WrongByte> first_wrong;
  };

  Reading read();
  void pause(std::chrono::nanoseconds time, const Watching& watching);
  static Table row(const char* span, const Reading& since, const Reading& now);
  static void judge(const Reading& reading);

  Instrument& instrument_;
  Nic& nic_;
  Reading zero_;
};

}  // namespace mrc::ctl
