#include "sim/board/uart_line.hpp"

namespace mrc::sim {

bool UartLine::drive(uint64_t time_fs) {
  if (sending_ == 0) {
    bit_end_fs_ = time_fs + bit_fs_;
  } else if (time_fs >= bit_end_fs_) {
    sending_ >>= 1;
    bit_end_fs_ += bit_fs_;
  }
  if (sending_ == 0 && !to_board.empty()) {
    sending_ = 1U << 9 | uint32_t{to_board.front()} << 1;
    to_board.pop_front();
  }
  return sending_ == 0 || (sending_ & 1) != 0;
}

void UartLine::sample(uint64_t time_fs, bool level) {
  if (bits_left_ == 0) {
    bits_left_ = level ? 0 : 9;
    next_sample_fs_ = time_fs + bit_fs_ * 3 / 2;
  } else if (time_fs >= next_sample_fs_) {
    next_sample_fs_ += bit_fs_;
    if (--bits_left_ != 0) {
      received_ = received_ >> 1 | (level ? 0x80 : 0);
    } else if (level) {
      from_board.push_back(static_cast<uint8_t>(received_));
    }
  }
}

}  // namespace mrc::sim
