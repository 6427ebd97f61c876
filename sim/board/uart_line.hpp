#pragma once

#include <cstdint>
#include <deque>

namespace mrc::sim {

/// A PC's UART, at 8N1 and on a clock of its own.
class UartLine {
 public:
  explicit UartLine(uint64_t bit_fs) : bit_fs_{bit_fs} {}

  /// The level of the board's receive pin.
  bool drive(uint64_t time_fs);
  /// Call it whenever the board's transmit pin may have changed.
  void sample(uint64_t time_fs, bool level);

  [[nodiscard]] bool busy() const { return !to_board.empty() || sending_ != 0 || bits_left_ != 0; }

  std::deque<uint8_t> to_board;
  std::deque<uint8_t> from_board;

 private:
  uint64_t bit_fs_;
  uint32_t sending_ = 0;  // The bits still to go, the present one lowest.
  uint64_t bit_end_fs_ = 0;
  uint32_t received_ = 0;
  uint32_t bits_left_ = 0;
  uint64_t next_sample_fs_ = 0;
};

}  // namespace mrc::sim
